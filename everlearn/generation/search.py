"""Finds the templates that may be served for a shape: gathers candidates, verifies them and ranks them."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Literal, NamedTuple, get_args

from everlearn.generation.composition import GOING_ON, Composer, groups_of, resized
from everlearn.generation.intents import Role, role_of
from everlearn.generation.networks.generator import Generator
from everlearn.generation.shapes import Names, Part, Shape, has_records, records, respelled, with_intent
from everlearn.generation.template_index import Piece, TemplateIndex
from everlearn.generation.verifier.reading import Author

Source = Literal["model", "memory", "composed", "plain"]
ALL_SOURCES: frozenset[Source] = frozenset(get_args(Source))

MAX_WORDINGS = 16
_ENOUGH = 3  # stored wordings. With as many, the network adds a hundred milliseconds and hardly any quality
_BEAM_BONUS = 1.0
_FAR_BEHIND = 0.25  # of the best score. Wordings below it pass the verifier, but tend to be garbled
_UNUSUAL_WORD, _MAX_UNUSUAL_WORDS = 0.8, 1  # what is left of a score for each, and how many a machine may use
_MAX_VERIFIED = 40
_MAX_REFUSALS = 5
_MAX_NETWORK_ITEMS, _MAX_SECOND_PROMPTS = 16, 8


class Key(NamedTuple):
    """All of a request that decides its templates."""

    shape: Shape
    sources: frozenset[Source]
    names: Names  # for plain wording


class Choice(NamedTuple):
    """A template that may be served. An item with no confidence is in plain words."""

    template: str
    source: Source
    confidences: dict[Part, float]


class Refused(NamedTuple):
    """A candidate that the verifier refused, and why."""

    template: str
    source: Source
    reason: str


class Found(NamedTuple):
    """A shape's choices, best first, and the best of the refused candidates."""

    choices: list[Choice]
    refused: list[Refused]


def find_wordings(
    wanted: Sequence[Key],
    index: TemplateIndex,
    generator: Generator | None,
    check: Callable[[], None],
) -> list[Found]:
    """Searches the allowed sources for each shape. The network's work is done in a few batches."""
    searches = [_Search(key, index, check) for key in wanted]
    for search in searches:
        search.recall()
    _propose(generator, check, {search: search.first_prompts() for search in searches})
    for search in searches:
        search.compose()
    stuck = {search: prompts for search in searches if (prompts := search.second_prompts())}
    _propose(generator, check, {search: search.first_prompts() for search in stuck}, is_wide=True)
    _propose(generator, check, {search: prompts for search, prompts in stuck.items() if not search.is_done})
    for search in stuck if generator else ():
        search.compose()
    return [search.result() for search in searches]


def _propose(
    generator: Generator | None,
    check: Callable[[], None],
    wanted: dict["_Search", list[Shape]],
    is_wide: bool = False,
) -> None:
    shapes = list(dict.fromkeys(shape for prompts in wanted.values() for shape in prompts))
    if not (generator and shapes):
        return
    beams = dict(zip(shapes, generator.propose(shapes, is_wide, check), strict=True))
    for search, prompts in wanted.items():
        for shape in prompts:
            search.add_beam(shape, beams[shape])


class _Search:
    def __init__(self, key: Key, index: TemplateIndex, check: Callable[[], None]) -> None:
        check()
        self._check, shape = check, key.shape
        self._key, self._shape, self._sources = key, shape, key.sources
        self._domain = index.templates(shape)
        self._score = self._domain.usage.scorer(shape)
        # A network would word an item that no row has in another's frame, so it is never shown one.
        self._wordable = self._domain.verifier.wordable(shape)
        self._known = tuple(filter(self._domain.verifier.knows, self._wordable))[:_MAX_NETWORK_ITEMS]
        self._passed: dict[str, Choice] = {}
        self._with_rare_words: set[str] = set()
        self._unusual_words: dict[str, int] = {}
        self._composed: list[Choice] = []
        self._refused: dict[Refused, None] = {}
        self._beam: list[str] = []
        self._tried: set[tuple[str, Source]] = set()
        self._composer: Composer | None = None
        self._drafts: list[Piece] = []

    @property
    def is_done(self) -> bool:
        return bool(self._passed)

    def recall(self) -> None:
        self._offer(sorted(self._domain.stored(self._shape), key=self._score, reverse=True), "memory")

    def first_prompts(self) -> list[Shape]:
        needs_more = len(self._passed) < _ENOUGH and "model" in self._sources
        is_of_use = self._known == self._shape or "composed" in self._sources
        return [self._known] if needs_more and is_of_use and self._known else []

    def second_prompts(self) -> list[Shape]:
        """Gives smaller acts, if the first round has left an item that the rows know in plain words."""
        stated = self._composed[0].confidences if self._composed else {}
        left = set(self._wordable) - stated.keys()
        is_left = any(self._is_known(part) and not (stated and part.is_name) for part in left)
        if self._passed or not is_left or not {"model", "composed"} <= self._sources:
            return []
        found: list[Shape] = []
        for group in (record for whole in groups_of(self._wordable) for record in records(whole)):
            role, rest = role_of(group[0].intent), tuple(part for part in group if part not in stated)
            if len(rest) == len(group):
                head = _as_statement(group) if role is Role.INFORM else group
                core = self._domain.core(head)
                found += [head, core, *_halves(head)]
                rest = tuple(part for part in head if part not in core) if core else ()
            if role in GOING_ON:
                found.append(_as_statement(rest))
        known = (tuple(filter(self._domain.verifier.knows, shape))[:_MAX_NETWORK_ITEMS] for shape in found)
        return [shape for shape in dict.fromkeys(known) if shape and shape != self._known][
            :_MAX_SECOND_PROMPTS
        ]

    def _is_known(self, part: Part) -> bool:
        return any(map(self._domain.verifier.knows, (part, *_as_statement((part,)))))

    def add_beam(self, shape: Shape, beam: list[str]) -> None:
        language = self._domain.language
        templates = [language.polished(template, shape[-1].asks) for template in beam]
        if shape == self._shape:
            self._beam = templates
            self._offer(templates, "model")
        if not has_records(shape) and not self._passed:
            pieces = (piece for template in templates for piece in self._domain.cut(template, shape))
            self._drafts += [piece for piece in pieces if not self._domain.verifier.garbled(*piece[:2])]

    def compose(self) -> None:
        if "composed" not in self._sources or any(one.source == "memory" for one in self._passed.values()):
            return
        if self._composer is None and len(set(self._shape)) < len(self._shape):
            rows = self._domain.rows
            self._offer(
                (one for row in rows for one in resized(row.template, row.shape, self._shape)), "composed"
            )
        if self._composer is None and not self._passed and self._wordable == self._shape:
            whole = {
                one.template
                for one in self._domain.reworded(self._shape)
                if len(one.shape) == len(self._shape)
            }
            self._offer(sorted(sorted(whole), key=self._score, reverse=True), "composed")
        if not self._passed:
            self._composer = self._composer or Composer(
                self._shape,
                self._domain,
                self._wordable,
                self._key.names,
                "plain" in self._sources,
                self._check,
            )
            wordings = self._composer.wordings(self._drafts)
            self._composed = [Choice(one.template, "composed", one.confidences) for one in wordings]

    def result(self) -> Found:
        sure = [template for template in self._passed if template not in self._with_rare_words]
        scores = {
            one: self._score(one) * _UNUSUAL_WORD ** self._unusual_words[one] for one in sure or self._passed
        }
        for rank, template in enumerate(one for one in self._beam if one in scores):
            scores[template] *= 1 + _BEAM_BONUS / (1 + rank)
        ranked = [self._passed[template] for template in sorted(scores, key=scores.__getitem__, reverse=True)]
        bar = _FAR_BEHIND * max(scores.values(), default=0)
        kept = [one for one in ranked if one.source == "memory" or scores[one.template] >= bar]
        return Found(
            (kept or self._composed or self._plain())[:MAX_WORDINGS], list(self._refused)[:_MAX_REFUSALS]
        )

    def _plain(self) -> list[Choice]:
        if "plain" not in self._sources:
            return []
        shape, domain = respelled(self._shape, self._key.names), self._domain
        return [
            Choice(domain.language.plain(shape, domain.spellings, domain.frames.namings(shape)), "plain", {})
        ]

    def _offer(self, templates: Iterable[str], source: Source) -> None:
        author = Author.ROW if source == "memory" else Author.MACHINE
        for template in islice(templates, _MAX_VERIFIED) if source in self._sources else ():
            if (
                template in self._passed
                or (template, source) in self._tried
                or len(self._passed) >= MAX_WORDINGS
            ):
                continue
            self._check()
            self._tried.add((template, source))
            verdict = self._domain.verifier.verify(template, self._shape, author, is_needed=not self._passed)
            reason = verdict.reason
            if not reason and source == "model":
                reason = self._domain.verifier.garbled(template, self._shape)
            if not reason and source != "memory" and verdict.unusual_words > _MAX_UNUSUAL_WORDS:
                reason = "it has several words that the rows seldom use for these items"
            if reason:
                self._refused[Refused(template, source, reason)] = None
                continue
            self._passed[template] = Choice(
                template, source, dict(zip(self._shape, verdict.confidences, strict=True))
            )
            self._unusual_words[template] = verdict.unusual_words
            if verdict.has_rare_words:
                self._with_rare_words.add(template)


def _as_statement(items: Shape) -> Shape:
    return tuple(part if part.asks else with_intent(part, "inform") for part in items)


def _halves(group: Shape) -> list[Shape]:
    """Cuts an intent's items in two, between slots."""
    slots = list(dict.fromkeys(part.slot for part in group))
    if len(slots) < 2 or role_of(group[0].intent) in (Role.SELECT, Role.PROPOSE):
        return []
    first = slots[: (len(slots) + 1) // 2]
    return [tuple(part for part in group if (part.slot in first) == is_first) for is_first in (True, False)]
