"""Scores a generation version on held-out rows."""

from collections.abc import Mapping

import torch

from everlearn.acts import with_domain
from everlearn.examples import GenerationExample
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.plain import plain_wording
from everlearn.generation.templates import align
from everlearn.models.generation.speaker import Speaker
from everlearn.reports import Scores
from learner.lesson import Domain, Scorer


def scorer(files: Mapping[str, bytes], device: torch.device) -> Scorer[GenerationExample]:
    """`ser` and `bleu` are the network's own: the checker keeps the served SER at 0, hiding forgetting."""
    speaker = Speaker(files, device)

    def score(domain: Domain[GenerationExample]) -> Scores:
        acts = [with_domain(row.example.act, domain.name) for row in domain.held_out]
        rows = [align(act, row.example.text) for act, row in zip(acts, domain.held_out, strict=True)]
        shapes, references = [row.shape for row in rows], [row.template for row in rows]
        own, passed = speaker.unchecked(shapes), speaker.templates(shapes)
        served = [
            templates[0] if templates else align(act, plain_wording(act)).template
            for act, templates in zip(acts, passed, strict=True)
        ]
        return {
            "ser": slot_error_rate(own, shapes),
            "bleu": bleu(own, shapes, references),
            "served_bleu": bleu(served, shapes, references),
            "plain": 100 * sum(not templates for templates in passed) / len(passed),
        }

    return score
