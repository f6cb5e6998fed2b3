"""The served path of generation: a network proposes templates, and the checker chooses among them."""

import math
from collections.abc import Mapping, Sequence

import torch

from everlearn.generation.checker import objection
from everlearn.generation.shapes import Shape
from everlearn.models.generation.generator import Generator, Proposal

BEAM_WIDTH = 16
_MAX_LOG_ODDS = math.log(10)


class Speaker:
    def __init__(self, files: Mapping[str, bytes], device: torch.device) -> None:
        self._generator = Generator.load(files, device)
        # Rounding differs with a batch's size. In double precision it is too small to change a word.
        self._generator.network.double()

    def templates(self, shapes: Sequence[Shape]) -> list[list[str]]:
        """For each shape, the templates that may be served, best first. There may be none."""
        lexicon = self._generator.lexicon
        placed = [lexicon.placed(shape) for shape in shapes]
        known = [shape for shape in dict.fromkeys(placed) if lexicon.covers(shape)]
        passed = {
            shape: _likely([proposal for proposal in beam if objection(proposal.template, shape) is None])
            for shape, beam in zip(known, self._generator.propose(known, BEAM_WIDTH), strict=True)
        }
        return [passed.get(shape, []) for shape in placed]

    def unchecked(self, shapes: Sequence[Shape]) -> list[str]:
        """The network's own greedy template for each shape: for scoring it, never for serving."""
        distinct = list(dict.fromkeys(shapes))
        greedy = dict(zip(distinct, self._generator.propose(distinct, 1), strict=True))
        return [greedy[shape][0].template if greedy[shape] else "" for shape in shapes]

    def warm(self) -> None:
        self._generator.propose([()], BEAM_WIDTH)


def _likely(passed: list[Proposal]) -> list[str]:
    """The best, and those nearly as likely. The rest of a beam passes the checks, but is mostly garbled."""
    floor = passed[0].log_prob - _MAX_LOG_ODDS if passed else 0
    return list(dict.fromkeys(template for template, log_prob in passed if log_prob >= floor))
