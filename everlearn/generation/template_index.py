"""A version's stored rows as wordings: whole, and in pieces that can be put together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

from everlearn.generation.checker import names_each_switch, objection
from everlearn.generation.glossary import Glossary, topic, word_pairs
from everlearn.generation.intents import DESCRIBING, Role, role_of
from everlearn.generation.phrases import as_sentences, heads, phrases
from everlearn.generation.ranking import Usage
from everlearn.generation.shapes import PLACEHOLDER, Part, Shape, has_records, items_of, placeholders_in
from everlearn.generation.surface import is_question, joined, sentences
from everlearn.generation.templates import Aligned

_MAX_SENTENCES = 5
_MAX_BORROWED = 50


class Piece(NamedTuple):
    """Checked sentences, and the items that they state."""

    template: str
    shape: Shape
    is_phrase: bool = False  # no sentence yet, such as "in the [area] area"

    @property
    def sentence(self) -> str:
        return as_sentences([self.template])[0] if self.is_phrase else self.template


class DomainTemplates:
    """The rows that bear on one set of domains."""

    def __init__(self, rows: Sequence[Aligned], pairs: set[tuple[str, str]]) -> None:
        self.rows = rows
        self.glossary = Glossary(rows, pairs)
        self.usage = Usage(rows)
        self._by_items: dict[Shape, dict[str, None]] = defaultdict(dict)
        for row in rows:
            self._by_items[items_of(row.shape)][row.template] = None
        self._stored_pieces = lru_cache(None)(self._cut_up)

    def passes(self, template: str, shape: Shape) -> bool:
        return objection(template, shape, self.glossary) is None

    def stored(self, shape: Shape) -> list[str]:
        """The unchecked templates of the rows with the same items, in any order."""
        return list(self._by_items.get(items_of(shape), ()))

    def stored_pieces(self, shape: Shape) -> Iterator[Piece]:
        wanted, slots = Counter(shape), set(map(topic, shape))
        rows = (row for row, topics in self._topics if not slots.isdisjoint(topics))
        for piece in (piece for row in rows for piece in self._stored_pieces(row)):
            fitted = _for_the_intents_of(shape, piece) if piece.is_phrase else piece
            if all(fitted.shape.count(part) <= wanted.get(part, 0) for part in fitted.shape):
                yield fitted

    @cached_property
    def _topics(self) -> list[tuple[Aligned, set[str]]]:
        return [(row, set(map(topic, row.shape))) for row in self.rows]

    @cached_property
    def check_back(self) -> str:
        """The question with which the rows close a confirmation, such as "Is that right?", if any."""
        closings = Counter(
            sentences(row.template)[-1] for row in self.rows if role_of(row.shape[-1].intent) is Role.CONFIRM
        )
        bare = (
            text for text, _ in closings.most_common() if is_question(text) and not PLACEHOLDER.search(text)
        )
        return next(bare, "Is that right?" if self.glossary.english else "")

    def with_names_spaced(self, template: str, shape: Shape) -> str:
        """A network copies `pricerange` from its prompt as it stands."""
        for slot in {
            part.slot for part in shape if part.slot.isalpha() and not self.glossary.has_seen(part.slot)
        }:
            template = re.sub(rf"(?<= ){slot}\b", " ".join(self.glossary.name_words(slot)), template)
        return template

    def pieces_of(self, template: str, shape: Shape) -> Iterator[Piece]:
        """Each run of sentences, head and phrase that states some of the items, and nothing else."""
        parts = sentences(template)[:_MAX_SENTENCES]
        texts = [joined(parts[start:end]) for start, end in combinations(range(len(parts) + 1), 2)]
        is_cut = self.glossary.english and all(role_of(part.intent) in DESCRIBING for part in shape)
        for text in [*texts, *(heads(template) if is_cut else ())]:
            if stated := self._stated(text, shape):
                yield Piece(text, stated)
        is_plural = role_of(shape[0].intent) in (Role.COUNT, Role.FAILURE)
        for phrase in phrases(template) if is_cut else ():
            if phrase.startswith("that ") and not is_plural:
                continue
            informing = _for_the_intents_of(
                tuple(part._replace(intent="inform") for part in shape), Piece(phrase, shape)
            )
            stated = self._stated(as_sentences([informing.template])[0], informing.shape)
            if stated and all(part.slot for part in stated):
                yield _for_the_intents_of(shape, Piece(informing.template, stated, is_phrase=True))

    def _cut_up(self, row: Aligned) -> list[Piece]:
        """A piece may leave an item out only where it is clear that its words are left out too."""
        if has_records(row.shape):
            return []
        pieces = list(self.pieces_of(row.template, row.shape))
        if self.glossary.english and names_each_switch(row.template, row.shape, self.glossary):
            return pieces
        unseen = {part for part in row.shape if not part.placeholder}
        bare = [
            text
            for text in sentences(row.template)
            if not (self.glossary.english or PLACEHOLDER.search(text))
        ]
        return [
            piece
            for piece in pieces
            if len(unseen.difference(piece.shape)) <= sum(text not in piece.template for text in bare)
        ]

    def _stated(self, text: str, shape: Shape) -> Shape | None:
        passing = (
            one for one in _readings(text, shape) if not objection(text, one, self.glossary, is_piece=True)
        )
        return next(passing, None)


class TemplateIndex:
    def __init__(self, rows: Iterable[Aligned]) -> None:
        self._by_domain: dict[str, list[Aligned]] = defaultdict(list)
        self._pairs: set[tuple[str, str]] = set()
        for row in rows:
            self._pairs.update(word_pairs(row.template))
            for domain in dict.fromkeys(part.domain for part in row.shape):
                self._by_domain[domain].append(row)
        self._chapter = lru_cache(256)(self._read_chapter)

    def chapter(self, shape: Shape) -> DomainTemplates:
        return self._chapter(tuple(sorted({part.domain for part in shape} & self._by_domain.keys())))

    def borrowed(self, part: Part) -> list[str]:
        """Other domains' sentences for an item with no slot that its own rows lack, such as an apology."""
        if part.slot or part in self._items:
            return []
        rows = (row for rows in self._by_domain.values() for row in rows)
        having = (
            row for row in rows if any((other.intent, other.slot) == (part.intent, "") for other in row.shape)
        )
        found = Counter(
            text for row in having for text in sentences(row.template) if not PLACEHOLDER.search(text)
        )
        return [text for text, _ in found.most_common(_MAX_BORROWED)]

    def placed(self, shape: Shape) -> Shape:
        """Gives the items that name no domain the one whose rows know most of them."""
        homeless = {part for part in shape if not part.domain}
        if not homeless or not self._by_domain:
            return shape

        def fitness(domain: str) -> tuple[int, int, bool, int]:
            counts = [self._items[part._replace(domain=domain)] for part in homeless]
            slots = sum((domain, part.slot) in self._slots for part in homeless)
            return sum(map(bool, counts)), slots, any(part.domain == domain for part in shape), min(counts)

        home = max(self._by_domain, key=fitness)
        return tuple(part if part.domain else part._replace(domain=home) for part in shape)

    @cached_property
    def _items(self) -> Counter[Part]:
        return Counter(
            part
            for domain, rows in self._by_domain.items()
            for row in rows
            for part in row.shape
            if part.domain == domain
        )

    @cached_property
    def _slots(self) -> set[tuple[str, str]]:
        return {(part.domain, part.slot) for part in self._items}

    def _read_chapter(self, domains: tuple[str, ...]) -> DomainTemplates:
        rows = {id(row): row for domain in domains for row in self._by_domain[domain]}
        return DomainTemplates(list(rows.values()), self._pairs)


def _readings(text: str, shape: Shape) -> Iterator[Shape]:
    """What the text might state: its values, with as many of the other items as possible."""
    spoken, quoted = placeholders_in(text), []
    for at, part in enumerate(shape):
        if spoken[part.placeholder] > 0:
            spoken[part.placeholder] -= 1
            quoted.append(at)
    if spoken.total():
        return
    others = [at for at, part in enumerate(shape) if not part.placeholder]
    choices = [
        others,
        *([at for at in others if at != left] for left in others),
        *([at] for at in others),
        [],
    ]
    for chosen in dict.fromkeys(tuple(sorted(quoted + choice)) for choice in choices):
        if chosen:
            yield tuple(shape[at] for at in chosen)


def _for_the_intents_of(shape: Shape, piece: Piece) -> Piece:
    """A phrase describes a thing in the same words, whether the act offers it or counts it."""
    intents = {(part.domain, part.slot): part.intent for part in shape if role_of(part.intent) in DESCRIBING}
    template, parts = piece.template, []
    for part in piece.shape:
        intent = intents.get((part.domain, part.slot), part.intent)
        placeholder = part.placeholder.replace(f"{part.intent}:", f"{intent}:", 1)
        template = template.replace(part.placeholder, placeholder)
        parts.append(part._replace(intent=intent, placeholder=placeholder))
    return piece._replace(template=template, shape=tuple(parts))
