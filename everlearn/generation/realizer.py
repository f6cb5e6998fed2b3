"""The served path of generation: gather candidates, keep those that the checker passes, and rank them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from everlearn.generation.checker import has_lone_words
from everlearn.generation.composition import compose, resized, subshapes
from everlearn.generation.fluency import reads_well
from everlearn.generation.networks.generator import Generator
from everlearn.generation.shapes import Shape
from everlearn.generation.surface import polished
from everlearn.generation.template_index import Piece, TemplateIndex

Origin = Literal["model", "memory", "composed"]

MAX_WORDINGS = 16
_HANDICAPS: dict[Origin, float] = {"memory": 1.0, "model": 1.0, "composed": 0.9}
_ENOUGH = 3  # stored wordings. With as many, the network adds a hundred milliseconds and hardly any quality
_BEAM_BONUS = 1.0
_FAR_BEHIND = 0.25  # of the best score. Wordings below it pass the checks, but tend to be garbled
_MAX_CHECKED = 60


class Choice(NamedTuple):
    template: str
    source: Origin


class Realizer:
    def __init__(self, generator: Generator, phrasebook: TemplateIndex) -> None:
        self._generator = generator
        self._phrasebook = phrasebook

    def choices(
        self, shapes: Sequence[Shape], check: Callable[[], None] = lambda: None
    ) -> list[list[Choice]]:
        """For each shape, the templates that may be served, best first. There may be none."""
        placed = [self._phrasebook.placed(shape) for shape in shapes]
        searches = {shape: _Search(shape, self._phrasebook) for shape in placed}
        self._ask_the_network(
            {search: [search.shape] for search in searches.values() if len(search.passed) < _ENOUGH}
        )
        for search in searches.values():
            check()
            search.put_together()
        stuck = [search for search in searches.values() if not search.passed]
        self._ask_the_network({search: subshapes(search.shape) for search in stuck})
        for search in stuck:
            check()
            search.put_together()
        return [searches[shape].ranked() for shape in placed]

    def _ask_the_network(self, wanted: dict["_Search", list[Shape]]) -> None:
        shapes = list(dict.fromkeys(shape for asked in wanted.values() for shape in asked))
        beams = dict(zip(shapes, self._generator.propose(shapes), strict=True))
        for search, asked in wanted.items():
            for shape in asked:
                search.hear(shape, beams[shape])


class _Search:
    def __init__(self, shape: Shape, phrasebook: TemplateIndex) -> None:
        self.shape = shape
        self.passed: dict[str, Origin] = {}
        self._chapter = phrasebook.chapter(shape)
        self._borrow = phrasebook.borrowed
        self._judge = self._chapter.usage.judge(shape)
        self._beam: list[str] = []
        self._drafts: list[tuple[str, Shape]] = []
        self._offer(sorted(self._chapter.stored(shape), key=self._judge, reverse=True), "memory")

    def hear(self, shape: Shape, beam: list[str]) -> None:
        templates = [
            polished(self._chapter.with_names_spaced(template, shape), shape[-1].asks) for template in beam
        ]
        self._drafts += [(template, shape) for template in templates]
        if shape == self.shape:
            self._beam = templates
            self._offer((one for one in templates if reads_well(one, shape, self._chapter.glossary)), "model")

    def put_together(self) -> None:
        if "memory" in self.passed.values():
            return
        chapter = self._chapter
        pieces: list[Piece] = list(chapter.stored_pieces(self.shape))
        pieces += [
            piece
            for draft in self._drafts
            for piece in chapter.pieces_of(*draft)
            if reads_well(piece.sentence, piece.shape, chapter.glossary)
        ]
        for part in self.shape:
            pieces += [piece for text in self._borrow(part) for piece in chapter.pieces_of(text, (part,))]
        self._offer((template for row in chapter.rows for template in resized(row, self.shape)), "composed")
        self._offer(compose(self.shape, pieces, self._judge, chapter.check_back), "composed")

    def ranked(self) -> list[Choice]:
        glossary = self._chapter.glossary
        sure = [template for template in self.passed if not has_lone_words(template, self.shape, glossary)]
        scores = {one: self._judge(one) * _HANDICAPS[self.passed[one]] for one in sure or self.passed}
        # A network's beam and the stored rows each come in the order of its liking.
        liked = [
            template for template in self._beam or self._chapter.stored(self.shape) if template in scores
        ]
        for rank, template in enumerate(liked):
            scores[template] *= 1 + _BEAM_BONUS / (1 + rank)
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:MAX_WORDINGS]
        return [
            Choice(template, self.passed[template])
            for template in best
            if self.passed[template] == "memory" or scores[template] >= _FAR_BEHIND * scores[best[0]]
        ]

    def _offer(self, templates: Iterable[str], source: Origin) -> None:
        fresh = (template for template in islice(templates, _MAX_CHECKED) if template not in self.passed)
        passing = (template for template in fresh if self._chapter.passes(template, self.shape))
        self.passed |= dict.fromkeys(islice(passing, MAX_WORDINGS), source)
