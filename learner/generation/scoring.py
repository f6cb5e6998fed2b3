"""Scores a generation version on held-out rows."""

from collections.abc import Mapping, Sequence
from functools import cache

import torch

from everlearn.acts import with_domain
from everlearn.core.examples import Row
from everlearn.core.reports import Scores
from everlearn.generation.delexicalizer import TaskRow
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.realizer import Networks, Query, Realizer
from learner.training import Scorer


def scorer(
    files: Mapping[str, bytes], stored: Sequence[TaskRow], device: torch.device
) -> Scorer[GenerationExample]:
    """`ser` and `bleu` are the network's own: the verifier keeps the served SER at 0, hiding forgetting."""

    @cache
    def loaded() -> tuple[Networks, Realizer]:
        networks = Networks.load(files, device)
        return networks, Realizer(networks, stored)

    def score(held_out: Sequence[Row[GenerationExample]], domain: str) -> Scores:
        networks, realizer = loaded()
        assert networks.generator
        rows = realizer.index.delexicalizer.rows((domain, row.example) for row in held_out)
        shapes, references = [row.shape for row in rows], [row.template for row in rows]
        distinct = list(dict.fromkeys(shapes))
        greedy = dict(zip(distinct, networks.generator.greedy(distinct), strict=True))
        own = [greedy[shape] for shape in shapes]
        replies = realizer.realize([Query(with_domain(row.example.act, domain)) for row in held_out])
        served = [next(iter(reply.wordings.values())) for reply in replies]
        return {
            "ser": slot_error_rate(own, shapes),
            "bleu": bleu(own, shapes, references),
            "served_bleu": bleu([choice.template for choice in served], shapes, references),
            "plain": 100 * sum(choice.source == "plain" for choice in served) / len(served),
        }

    return score
