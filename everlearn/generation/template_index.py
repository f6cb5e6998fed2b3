"""A version's stored rows as wordings, and what is learned from them, domain by domain."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

from everlearn.acts import Act
from everlearn.generation.caching import MIB, BoundedCache, memoized
from everlearn.generation.delexicalizer import Delexicalizer, TaskRow
from everlearn.generation.expressed import Slot
from everlearn.generation.frames import FrameIndex
from everlearn.generation.intents import Role, role_of
from everlearn.generation.lang import Language, Spellings
from everlearn.generation.lists import ValueLists, matched
from everlearn.generation.ranking import Usage
from everlearn.generation.shapes import PLACEHOLDER, Part, Shape, has_records, items_of, shape_of
from everlearn.generation.surface import is_question, joined, sentences
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.entailment import EntailmentModel
from everlearn.generation.verifier.verifier import Verifier
from everlearn.generation.words import words

_MAX_SENTENCES = 5
_CORE = 0.7  # of an intent's rows
_BYTES_A_ROW = 10_000  # of all that is learned from a domain, roughly
_MAX_TRAINING_ROWS = 1_500  # of a verifier, whose matrices grow with rows times words


class Piece(NamedTuple):
    """Whole sentences of one intent, and the items that they seem to state. It is not verified yet."""

    template: str
    shape: Shape
    is_whole_row: bool = False


class DomainTemplates:
    """The rows that bear on one set of domains."""

    def __init__(
        self, rows: Sequence[Aligned], language: Language, entailment: EntailmentModel | None
    ) -> None:
        self.rows = rows
        self.language = language
        self.verifier = Verifier(_sample(rows), language, entailment)
        self.usage = Usage(rows)
        self._pieces_of = cache(self._cut_row)
        self._by_items: dict[Shape, dict[str, None]] = defaultdict(dict)
        for row in rows:
            self._by_items[items_of(row.shape)][row.template] = None

    def stored(self, shape: Shape) -> list[str]:
        """Gives the templates of the rows with the same items, in any order. They are not verified yet."""
        return list(self._by_items.get(items_of(shape), ()))

    def core(self, group: Shape) -> Shape:
        """Gives those of an intent's items whose slots nearly all of its rows have."""
        intent = group[0].intent
        rows = [slots for row in self.rows if (slots := {p.slot for p in row.shape if p.intent == intent})]
        return tuple(part for part in group if sum(part.slot in slots for slots in rows) > _CORE * len(rows))

    def cut(self, template: str, shape: Shape) -> Iterator[Piece]:
        """Gives each run of sentences that states items of just one intent."""
        parts = sentences(template)[:_MAX_SENTENCES]
        for start, end in combinations(range(len(parts) + 1), 2):
            text = joined(parts[start:end])
            stated = self.verifier.stated(text, shape)
            if len({part[:2] for part in stated}) == 1:
                yield Piece(text, stated)

    def pieces(self, shape: Shape) -> list[Piece]:
        """Gives the stored rows that have one of the shape's slots or bare intents, whole and cut up."""
        topics = {part.slot or part.intent for part in shape}
        rows = (row for row in self.rows if any((part.slot or part.intent) in topics for part in row.shape))
        return list(
            dict.fromkeys(piece for row in rows for piece in self._pieces_of(row.template, row.shape))
        )

    def _cut_row(self, template: str, shape: Shape) -> list[Piece]:
        if has_records(shape):
            return []
        whole = [Piece(template, shape, is_whole_row=True)] if len({part[:2] for part in shape}) == 1 else []
        quoted = [part for part in shape if part.placeholder]
        rest = tuple(part for part in shape if not part.placeholder)
        is_a_state = whole and len(quoted) == 1 and rest and all(part.value for part in rest)
        if is_a_state and (text := self.language.without_value(template, quoted[0])):
            whole.append(Piece(text, rest, is_whole_row=True))
        cut = list(self.cut(template, shape)) if len(sentences(template)) > 1 else []
        # Unless each item is found, there is no telling which sentence has the words for it.
        if {part for piece in cut for part in piece.shape} != set(shape):
            return whole
        return whole + [piece for piece in cut if piece.template != template]

    def reworded(self, shape: Shape) -> Iterator[Piece]:
        """Gives the rows that state some of the shape's items once its expressed values replace their own."""
        if has_records(shape) or not any(part.value for part in shape):
            return
        intents = {part.intent for part in shape}
        for template, key in self._opened:
            if key[0].intent in intents and (
                items := matched(key, [p for p in shape if p.intent == key[0].intent])
            ):
                yield Piece(self._lists.filled(template, items), items)

    @cached_property
    def _opened(self) -> list[tuple[str, Shape]]:
        """The rows and their pieces whose lists can be replaced. Only a known language can fit them in."""
        rows = _sample(self.rows) if self.language.has_plain_sentences else ()
        listing = (row for row in rows if any(part.value for part in row.shape))
        pieces = (piece for row in listing for piece in self._pieces_of(row.template, row.shape))
        opened = ((piece.shape, self._lists.opened(piece.template, piece.shape)) for piece in pieces)
        return list(dict.fromkeys(one for shape, one in opened if one[1] != shape))

    @cached_property
    def _lists(self) -> ValueLists:
        return ValueLists(_sample(self.rows), self.language)

    @cached_property
    def frames(self) -> FrameIndex:
        return FrameIndex(_sample(self.rows), self.language, self.verifier, self._lists)

    @cached_property
    def check_back(self) -> str:
        """The question with which most rows close a confirmation, such as "Is that right?", if any."""
        confirming = (row for row in self.rows if role_of(row.shape[-1].intent) is Role.CONFIRM)
        closings = Counter(sentences(row.template)[-1] for row in confirming)
        bare = (
            text for text, _ in closings.most_common() if is_question(text) and not PLACEHOLDER.search(text)
        )
        return next(bare, "")

    @cached_property
    def spellings(self) -> Spellings:
        """The words that the rows write with a capital, such as "Steam", or in full: "expected" for "exp"."""
        terms = [term for row in self.rows for term in self.language.terms(row.template) if term.is_content]
        uses, capitals = Counter(term.text for term in terms), Counter(t.text for t in terms if t.is_name)
        names = {word: word.capitalize() for word, count in capitals.items() if 2 * count > uses[word]}
        return dict(self._short_forms()) | names

    def _short_forms(self) -> Iterator[tuple[str, str]]:
        """Finds the words of slots' names that only begin a word of those slots' rows."""
        said: dict[str, Counter[str]] = defaultdict(Counter)
        for row in self.rows:
            for word in {word for part in row.shape for word in part.slot.split("_")}:
                if len(word) > 2 and not self.language.is_known(word):
                    said[word].update(one for one in words(row.template) if one.startswith(word))
        for word, counts in said.items():
            full, count = max(counts.items(), key=lambda entry: entry[1], default=(word, 0))
            if count > 1 and word not in counts and self.language.is_known(full):
                yield word, full


class TemplateIndex:
    """All of a version's stored rows. A domain's verifier is trained when it is first needed."""

    def __init__(
        self, rows: Sequence[TaskRow], slots: Mapping[Slot, bool], entailment: EntailmentModel | None
    ) -> None:
        self.delexicalizer = Delexicalizer(rows, slots)
        self._entailment = entailment
        self._by_domain: dict[str, list[Aligned]] = defaultdict(list)
        self._items = Counter[tuple[str, str, str]]()
        for row in (row for row in self.delexicalizer.rows(rows) if not row.fault):
            self._items.update(part[:3] for part in row.shape)
            for domain in dict.fromkeys(part.domain for part in row.shape):
                self._by_domain[domain].append(row)
        self._slots = {(domain, slot) for domain, _, slot in self._items}
        self._of_one_domain = cache(self._read_domains)
        self._of_several = BoundedCache[tuple[tuple[str, ...], Language], DomainTemplates](64 * MIB, 1)
        self._placed = memoized(8 * MIB)(self._place)

    def resolved(self, act: Act) -> tuple[Act, Shape]:
        """Gives a request's shape, with its domains and expressed values, and the act item for item."""
        return self.delexicalizer.expressed.applied(act, self._placed(shape_of(act)))

    def templates(self, shape: Shape, language: Language | None = None) -> DomainTemplates:
        """Gives the rows of the shape's domains. There are none for another `language` than theirs."""
        own = self.delexicalizer.language(shape)
        if language not in (None, own):
            return self._of_one_domain((), language)
        domains = tuple(sorted({part.domain for part in shape} & self._by_domain.keys()))
        if len(domains) < 2:
            return self._of_one_domain(domains, own)
        if found := self._of_several.get((domains, own)):
            return found
        found = self._read_domains(domains, own)
        return self._of_several.put((domains, own), found, _BYTES_A_ROW * len(found.rows))

    def _place(self, shape: Shape) -> Shape:
        """Gives the items that name no domain the one whose rows know most of them."""
        unplaced = {part for part in shape if not part.domain}
        if not unplaced or not self._by_domain:
            return shape

        def fitness(domain: str) -> tuple[int, int, bool, int]:
            counts = [self._items[domain, part.intent, part.slot] for part in unplaced]
            slots = sum((domain, part.slot) in self._slots for part in unplaced)
            return sum(map(bool, counts)), slots, any(part.domain == domain for part in shape), min(counts)

        best = max(self._by_domain, key=fitness)
        return tuple(part if part.domain else part._replace(domain=best) for part in shape)

    def _read_domains(self, domains: tuple[str, ...], language: Language) -> DomainTemplates:
        rows = {id(row): row for domain in domains for row in self._by_domain[domain]}
        return DomainTemplates(list(rows.values()), language, self._entailment)


def _sample(rows: Sequence[Aligned]) -> Sequence[Aligned]:
    """Bounds what a verifier learns from. The rows of the commonest items give way first."""
    if len(rows) <= _MAX_TRAINING_ROWS:
        return rows
    seen, ranks = Counter[Part](), []
    for row in rows:
        ranks.append(min(seen[part] for part in row.shape))
        seen.update(row.shape)
    return [rows[at] for at in sorted(sorted(range(len(rows)), key=ranks.__getitem__)[:_MAX_TRAINING_ROWS])]
