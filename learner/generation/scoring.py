"""Scores a generation version on held-out rows, and on must-pass cases."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import torch

from everlearn.acts import with_domain
from everlearn.core.examples import Row
from everlearn.core.reports import Scores
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.realizer import Networks, Query, Realizer
from everlearn.generation.shapes import Shape
from learner.training import Scorer

StoredRow = tuple[str, Row[GenerationExample]]  # with its task's name


class _Attempt(NamedTuple):
    shape: Shape
    reference: str
    own: str  # the network's first template
    served: str
    is_plain: bool


def scorer(
    files: Mapping[str, bytes], stored: Sequence[StoredRow], device: torch.device
) -> Scorer[GenerationExample]:
    """`ser` and `bleu` are the network's own: the verifier keeps the served SER at 0, hiding forgetting."""
    known: dict[tuple[str, int], _Attempt] = {}

    @cache
    def networks() -> Networks:
        return Networks.load(files, device)

    @cache
    def realizer(is_served: bool) -> Realizer:
        """Cases get all the stored wordings. Held-out rows must not find their own."""
        rows = [(name, row.example) for name, row in stored if is_served or not row.held_out]
        return Realizer(networks(), rows)

    def score(rows: Sequence[Row[GenerationExample]], domain: str) -> Scores:
        if missing := [row for row in rows if (domain, row.id) not in known]:
            attempts = _attempts(networks(), realizer(not domain), missing, domain)
            known.update(zip(((domain, row.id) for row in missing), attempts, strict=True))
        shapes, references, own, served, are_plain = zip(
            *(known[domain, row.id] for row in rows), strict=True
        )
        return {
            "ser": slot_error_rate(own, shapes),
            "bleu": bleu(own, shapes, references),
            "served_bleu": bleu(served, shapes, references),
            "plain": 100 * sum(are_plain) / len(rows),
        }

    return score


def _attempts(
    networks: Networks, realizer: Realizer, rows: Sequence[Row[GenerationExample]], domain: str
) -> list[_Attempt]:
    assert networks.generator
    aligned = realizer.index.delexicalizer.rows((domain, row.example) for row in rows)
    distinct = list(dict.fromkeys(row.shape for row in aligned))
    greedy = dict(zip(distinct, networks.generator.greedy(distinct), strict=True))
    replies = realizer.realize([Query(with_domain(row.example.act, domain)) for row in rows])
    served = [next(iter(reply.wordings.values())) for reply in replies]
    return [
        _Attempt(row.shape, row.template, greedy[row.shape], choice.template, choice.source == "plain")
        for row, choice in zip(aligned, served, strict=True)
    ]
