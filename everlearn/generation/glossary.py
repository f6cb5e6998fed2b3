"""What a domain's stored rows teach the checker: which words go with which slot, and which are values."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from everlearn.generation.english import FUNCTION_WORDS, englishness, states_nothing, word_set
from everlearn.generation.intents import Role, role_of
from everlearn.generation.senses import name_senses, senses, split_name
from everlearn.generation.shapes import PLACEHOLDER, Form, Part, Shape
from everlearn.generation.templates import Aligned
from everlearn.generation.words import is_placeholder, is_word, stem, without_intent, words

Side = Literal["before", "after", "both", "label", "unit"]

_OWNING_SHARE = 0.9  # of a word's rows, which a topic must be in to own the word
_RARE_ROWS = 3
_LINKS = word_set(": 's a an are as at be been by for has have in is it of on the was will with would")


def topic(part: Part) -> str:
    """The slot, or the intent of an item that has none."""
    return part.slot or f"{part.intent}()"


def neighbours(tokens: Sequence[str], at: int) -> Iterator[tuple[Side, str]]:
    """In "the fare is [price] dollars", the value's label is "fare" and its unit "dollars"."""
    end = at + 1
    while skip := next((n for n in (1, 2) if _lists_on(tokens, at, end, n)), 0):  # a list stands as one value
        end += skip + 1
    before, after = tokens[at - 1] if at else ".", tokens[end] if end < len(tokens) else "."
    left, right = without_intent(before), without_intent(after)
    yield from (("before", left), ("after", right), ("both", f"{left} {right}"))
    label = next((token for token in reversed(tokens[:at]) if token not in _LINKS), ".")
    if is_word(label) and (label not in FUNCTION_WORDS or label in ("from", "to")):
        yield "label", stem(label)
    if is_word(after) and after not in FUNCTION_WORDS:
        yield "unit", stem(after)


def _lists_on(tokens: Sequence[str], first: int, end: int, links: int) -> bool:
    is_again = end + links < len(tokens) and tokens[end + links] == tokens[first]
    return is_again and set(tokens[end : end + links]) <= {",", "、", "and", "or"}


def word_pairs(template: str) -> Iterator[tuple[str, str]]:
    """Neighbours, with every value as `_`, "an" as "a" and "!" as "."."""
    alike = {"an": "a", "!": "."}
    return pairwise(
        [".", *("_" if is_placeholder(token) else alike.get(token, token) for token in words(template))]
    )


class Glossary:
    def __init__(self, rows: Sequence[Aligned] = (), pairs: Set[tuple[str, str]] = frozenset()) -> None:
        votes = [englishness(row.template) for row in rows]
        self.english = sum(vote < 0 for vote in votes) <= sum(vote > 0 for vote in votes)
        self.is_empty = not rows
        self._topics: Counter[str] = Counter()
        self._rows_with: Counter[str] = Counter()  # this and the next are by stem
        self._topics_with: dict[str, Counter[str]] = defaultdict(Counter)
        self._beside: dict[tuple[Side, str], Counter[str]] = defaultdict(Counter)
        self.pairs = pairs  # of words that a row of any domain has side by side
        self._lower_case: set[str] = set()
        self._templates: dict[Part, list[str]] = defaultdict(list)
        self._vouched: dict[Part, set[str]] = defaultdict(set)
        tokenized = [words(row.template) for row in rows]
        for row, tokens in zip(rows, tokenized, strict=True):
            self._read(row, tokens)
        self.requests = sorted(
            {part for row in rows for part in row.shape if part.asks and not part.placeholder}
        )
        self.switches = {part.slot for row in rows for part in row.shape if part.form in (Form.YES, Form.NO)}
        self.marks = {token for tokens in tokenized for token in tokens if not is_word(token)}
        self._values = _values(rows, tokenized)
        self.name_words = lru_cache(4096)(lambda name: split_name(name, self.has_seen))
        self.name_senses = lru_cache(4096)(lambda name: name_senses(self.name_words(name)))
        self._own_words = lru_cache(4096)(self._find_own_words)
        self.owners = lru_cache(20_000)(self._owners)

    def has_seen(self, word: str) -> bool:
        return stem(word) in self._rows_with

    def names(self, word: str, name: str) -> bool:
        """Whether the word says a part of the name."""
        is_spelled = word not in _LINKS and stem(word) in map(stem, (name, *self.name_words(name)))
        return is_spelled or any(senses(word) & part for part in self.name_senses(name))

    def is_common_noun(self, word: str) -> bool:
        return stem(word) in self._lower_case

    def is_attested(self, word: str, shape: Shape) -> bool:
        """One row may say anything. It is believed only of an item that has hardly any other row."""
        topics = self._topics_with.get(stem(word), ())
        rare = (topic(part) for part in shape if self._topics[topic(part)] <= _RARE_ROWS)
        return self._rows_with[stem(word)] > 1 or any(name in topics for name in rare)

    def is_the_usual_word(self, word: str, shape: Shape) -> bool:
        """Most rows of one of the items say it, as they say "free" of an open hour."""
        counts = self._topics_with.get(stem(word)) or Counter()
        return any(counts[name] > max(2, self._topics[name] / 2) for name in map(topic, shape))

    def slots_beside(self, side: Side, word: str) -> Counter[str]:
        return self._beside.get((side, word)) or Counter()

    def vouches(self, part: Part, template: str) -> bool:
        """Whether the template holds a whole stored row that can only have meant this item."""
        return any(stored in template for stored in self._vouched.get(part, ()))

    def has_own_words(self, part: Part, template: str) -> bool:
        """Whether it holds a stored row that words a yes or a no as its rows do, such as "sold out"."""
        rows = self._templates.get(part, [])
        return any(row in template and not self._own_words(part).isdisjoint(words(row)) for row in rows)

    def is_lone(self, word: str) -> bool:
        return self._rows_with[stem(word)] < 2

    def _find_own_words(self, part: Part) -> frozenset[str]:
        """Those that most of the item's rows have, and no others."""
        rows = self._templates[part]
        counts = Counter(word for row in rows for word in set(words(row)) if is_word(word))
        usual = (word for word, count in counts.items() if count >= max(2, len(rows) / 2))
        own = (word for word in usual if self._rows_with[stem(word)] == counts[word])
        return frozenset(word for word in own if not states_nothing(word))

    def values_in(self, tokens: Sequence[str]) -> Iterator[tuple[str, ...]]:
        """Phrases that other rows hold as values."""
        return _phrases_in(tokens, self._values)

    def _owners(self, word: str) -> frozenset[str]:
        """The topics that the word hardly ever comes without."""
        rows = self._rows_with[stem(word)]
        if rows < 2 or (self.english and word in FUNCTION_WORDS):
            return frozenset()
        owners = [
            name for name, count in self._topics_with[stem(word)].items() if count >= _OWNING_SHARE * rows
        ]
        named = [name for name in owners if self.names(word, name)]
        return frozenset(named or self.switches.intersection(owners) or owners)

    def _read(self, row: Aligned, tokens: list[str]) -> None:
        topics = set(map(topic, row.shape))
        self._topics.update(topics)
        for word_stem in {stem(token) for token in tokens if is_word(token)}:
            self._rows_with[word_stem] += 1
            self._topics_with[word_stem].update(topics)
        slots = {part.placeholder: part.slot for part in row.shape}
        for at, token in enumerate(tokens):
            if token in slots:
                for neighbour in neighbours(tokens, at):
                    self._beside[neighbour][slots[token]] += 1
        lower = " ".join(word for word in PLACEHOLDER.sub(" ", row.template).split() if word == word.lower())
        self._lower_case.update(map(stem, words(lower)))
        for part in row.shape:
            self._templates[part].append(row.template)
            if len(row.shape) == 1 or not self.english or role_of(part.intent) is Role.OTHER:
                self._vouched[part].add(row.template)


def _values(rows: Sequence[Aligned], tokenized: list[list[str]]) -> dict[str, set[tuple[str, ...]]]:
    """By their first word. "Hotel" is left out where it is far more often a plain word than a value."""
    as_value = Counter(tuple(words(value)) for row in rows for value in row.values)
    values = defaultdict(set)
    for phrase in as_value:
        is_telling = any(not states_nothing(word) for word in filter(is_word, phrase))
        if is_telling and len("".join(phrase)) > 1:
            values[phrase[0]].add(phrase)
    as_text = Counter(phrase for tokens in tokenized for phrase in _phrases_in(tokens, values))
    for phrase, count in as_text.items():
        if count > 3 * as_value[phrase] and len(phrase) == 1:
            values[phrase[0]].remove(phrase)
    return values


def _phrases_in(tokens: Sequence[str], phrases: dict[str, set[tuple[str, ...]]]) -> Iterator[tuple[str, ...]]:
    for at, token in enumerate(tokens):
        for phrase in phrases.get(token, ()):
            if tuple(tokens[at : at + len(phrase)]) == phrase:
                yield phrase
