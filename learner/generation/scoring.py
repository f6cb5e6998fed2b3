"""Scores a generation version on held-out rows."""

from collections.abc import Mapping, Sequence

import torch

from everlearn.core.examples import Row
from everlearn.core.reports import Scores
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.networks.generator import load_generator
from everlearn.generation.plain import plain_wording
from everlearn.generation.realizer import Realizer
from everlearn.generation.template_index import TemplateIndex
from everlearn.generation.templates import Aligned, tidied
from learner.generation.domain_rows import aligned
from learner.training import Scorer


def scorer(
    files: Mapping[str, bytes], wordings: Sequence[Aligned], device: torch.device
) -> Scorer[GenerationExample]:
    """`ser` and `bleu` are the network's own: the checker keeps the served SER at 0, hiding forgetting."""
    generator = load_generator(files, device)
    generator.settle()
    realizer = Realizer(generator, TemplateIndex(wordings))

    def score(held_out: Sequence[Row[GenerationExample]], domain: str) -> Scores:
        rows = [aligned(row, domain) for row in held_out]
        shapes, references = [row.shape for row in rows], [row.template for row in rows]
        distinct = list(dict.fromkeys(shapes))
        greedy = dict(zip(distinct, generator.greedy(distinct), strict=True))
        own, passed = [greedy[shape] for shape in shapes], realizer.choices(shapes)
        acts = [row.example.act for row in held_out]
        served = [
            choices[0].template if choices else tidied(act, plain_wording(act), domain).template
            for act, choices in zip(acts, passed, strict=True)
        ]
        return {
            "ser": slot_error_rate(own, shapes),
            "bleu": bleu(own, shapes, references),
            "served_bleu": bleu(served, shapes, references),
            "plain": 100 * sum(not choices for choices in passed) / len(passed),
        }

    return score
