"""Learns from a domain's rows which words each item brings to a sentence.

Each word of a row has one cause: an item, its slot, an intent, or the domain at large. Expectation
maximization shares the words out among the causes, as IBM Model 1 aligns a translation.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from everlearn.core.priority import yield_to_requests
from everlearn.generation.intents import BAD_NEWS, role_of
from everlearn.generation.lang import Language, Term
from everlearn.generation.shapes import Form, Part, Shape
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.regression import Floats
from everlearn.generation.words import is_placeholder

Feature = tuple[str, bool]  # a stem, and whether its clause denies


class Cause(NamedTuple):
    """What can bring words to a sentence."""

    kind: str  # domain, intent, slot, value (quoted), question, or statement (with no quoted value)
    name: str = ""
    value: str = ""


DOMAIN = Cause("domain")

_ITERATIONS = 25
_UNSEEN_ROWS = 2.0  # added to each cause's rows, so that a word that fits several goes to the commonest
_NAME_ROWS = 1.0  # how many rows a name is worth, as evidence that its words say the item
_CUE, _MIN_RATE = 0.55, 0.01  # an item's share of a word's rate in the act, and its least rate
_SHARED, _SHARED_ROWS = (
    0.1,
    2.5,
)  # a share of a word's uses, or a count. Causes that brought as many may use it
_USUAL_RATE = 0.06
_OWNING = 0.7  # of a word's rows, which its owner is in
_NEAR, _ELSEWHERE = 3, 0.05  # a quoted value causes the words near it, and hardly those of other sentences
_OPPOSITES = {Form.YES: Form.NO, Form.NO: Form.YES, Form.NONE: Form.YES}


def cause_of(part: Part) -> Cause:
    """Gives the item's own cause, which is the same under every intent. With no slot, it is the intent."""
    if not part.slot:
        return Cause("intent", part.intent)
    if part.placeholder:
        return Cause("value", part.slot)
    if part.asks and part.form in (Form.BARE, Form.ASKED):
        return Cause("question", part.slot)
    return Cause(
        "statement", part.slot, part.value.lower() or (Form.NO if part.form is Form.NONE else part.form)
    )


def causes_of(shape: Shape) -> list[Cause]:
    """Gives all that the shape may say, each once."""
    found = [DOMAIN]
    for part in shape:
        found += [Cause("intent", part.intent), cause_of(part)]
        found += [Cause("slot", part.slot)] if part.slot else []
    return list(dict.fromkeys(found))


def features(terms: Iterable[Term]) -> dict[Feature, list[Term]]:
    """Gives the terms of each feature. A value counts only where it is denied."""
    found: dict[Feature, list[Term]] = {}
    for term in terms:
        if not is_placeholder(term.text):
            is_marked = term.is_negated and term.is_content
            found.setdefault((term.stem, is_marked), []).append(term)
        elif term.is_negated:
            found.setdefault(("_", True), []).append(term._replace(text="a value", is_content=True))
    return found


class WordModel:
    """Knows the rate at which each cause brings each word."""

    def __init__(self, rows: Sequence[Aligned], language: Language) -> None:
        self._language = language
        self.rows_with = Counter(cause for row in rows for cause in causes_of(row.shape))
        parts = {cause_of(part): part for row in rows for part in row.shape}
        opposites = [p._replace(form=_OPPOSITES[p.form]) for p in parts.values() if p.is_flag]
        parts = {cause_of(part): part for part in opposites} | parts
        self.causes = list(dict.fromkeys([DOMAIN, *self.rows_with, *parts]))
        self._place = {cause: at for at, cause in enumerate(self.causes)}
        self.columns: dict[Feature, int] = {}
        named = [
            (cause, feature) for cause in self.causes for feature in self._named(cause, parts.get(cause))
        ]
        domains = {part.domain for row in rows for part in row.shape}
        named += [
            (DOMAIN, (stem, False)) for domain in sorted(domains) for stem in language.name_stems(domain)
        ]
        self._names: dict[Cause, list[Feature]] = defaultdict(list)
        for cause, feature in named:
            self._names[cause].append(feature)
        self.rows_saying = Counter[Feature]()
        self._together: dict[Feature, Counter[Cause]] = defaultdict(Counter)
        self._fit(rows, named)

    def shares(self, causes: Iterable[Cause]) -> Floats:
        """Gives [causes, `columns`]: the share of each word's uses that each cause brought."""
        shares: Floats = self._counts[self._places(causes)] / (self._counts.sum(0) + 1)
        return shares

    def brought(self, feature: Feature, causes: Iterable[Cause]) -> float:
        """Gives how many rows had the word for the sake of these causes. A name counts too."""
        if feature not in self.columns:
            return 0.0
        return float(self._counts[self._places(causes), self.columns[feature]].sum())

    def is_unusual(self, feature: Feature, causes: Iterable[Cause]) -> bool:
        """Tells whether none of the causes brings a word to more than a few of its rows."""
        if feature not in self.columns:
            return True
        return bool(self._rates[self._places(causes), self.columns[feature]].max(initial=0) < _USUAL_RATE)

    def cues(self, part: Part, shape: Shape, said: dict[Feature, list[Term]]) -> list[Term]:
        """Gives the terms that the item explains better than the rest of the shape does."""
        is_alone = all(cause_of(other) == cause_of(part) for other in shape if other.slot == part.slot)
        own = self._places([cause_of(part), *([Cause("slot", part.slot)] if is_alone else [])])
        everything, found = self._places(causes_of(shape)), []
        for feature, terms in said.items():
            if feature in self.columns:
                rates = self._rates[:, self.columns[feature]]
                found += terms if rates[own].sum() > max(_CUE * rates[everything].sum(), _MIN_RATE) else []
        return found

    def _places(self, causes: Iterable[Cause]) -> list[int]:
        return [self._place[cause] for cause in causes if cause in self._place]

    def names(self, causes: Iterable[Cause]) -> set[Feature]:
        """Gives the words of these causes' names."""
        return {feature for cause in causes for feature in self._names.get(cause, ())}

    def owner(self, feature: Feature, present: Sequence[Cause]) -> Cause | None:
        """Finds the absent cause that a word belongs to. The present ones must hardly ever bring it."""
        if feature not in self.columns:
            return None
        counts = self._counts[:, self.columns[feature]]
        own = counts[self._places(present)].sum()
        best = self.causes[int(counts.argmax())]
        if best in present or own >= min(_SHARED * counts.sum(), _SHARED_ROWS):
            return None
        together = self._together[feature]
        kin = [cause for cause in together if cause.name == best.name and cause not in present]
        is_tied = max((together[cause] for cause in kin), default=0) >= _OWNING * self.rows_saying[feature]
        is_named = feature in self._names.get(best, ())
        return best if is_tied and (is_named or self.rows_saying[feature] > 1) else None

    def marks(self, feature: Feature, cause: Cause) -> bool:
        """Tells whether a word is the cause's name, or comes in several rows and hardly ever without it."""
        together = self._together[feature][cause] if feature in self._together else 0
        is_tied = together > 1 and together >= _OWNING * self.rows_saying[feature]
        return feature in self._names.get(cause, ()) or is_tied

    def name_features(self, part: Part) -> list[Feature]:
        """Gives the words that would state an item by its name alone."""
        return self._named(cause_of(part), part)

    def _named(self, cause: Cause, part: Part | None) -> list[Feature]:
        stems = self._language.name_stems
        if cause.kind == "intent" and role_of(cause.name) in BAD_NEWS:
            return [(stem, is_negated) for stem in stems(cause.name) for is_negated in (False, True)]
        if cause.kind != "statement" or part is None:
            return [(stem, False) for stem in stems(cause.name)]
        if part.form is Form.EXPRESSED:
            return [(stem, False) for stem in stems(part.value)]
        if part.form is Form.ACTION:
            return [(stem, False) for stem in stems(part.slot)]
        said = features(self._language.terms(self._language.statement(part) or ""))
        return [feature for feature, terms in said.items() if terms[0].is_content]

    def _fit(self, rows: Sequence[Aligned], named: list[tuple[Cause, Feature]]) -> None:
        # One entry for each word of each row, and each cause that the row has.
        words, cells, weights = list[int](), list[tuple[int, int]](), list[float]()
        for row in yield_to_requests(rows):
            terms = self._language.terms(row.template)
            causes = [
                (self._place[cause], _nearness(cause, row.shape, terms)) for cause in causes_of(row.shape)
            ]
            for feature, own in features(terms).items():
                self.rows_saying[feature] += 1
                self._together[feature].update(self.causes[place] for place, _ in causes)
                column = self.columns.setdefault(feature, len(self.columns))
                words += [words[-1] + 1 if words else 0] * len(causes)
                cells += [(place, column) for place, _ in causes]
                weights += [
                    max(near.get(term, _ELSEWHERE) for term in own) if near else 1 for _, near in causes
                ]
        for _, feature in named:
            self.columns.setdefault(feature, len(self.columns))
        size = len(self.causes), len(self.columns)
        prior = np.zeros(size)
        for cause, feature in named:
            prior[self._place[cause], self.columns[feature]] = _NAME_ROWS
        exposure = np.array([[self.rows_with[cause] + _UNSEEN_ROWS] for cause in self.causes])
        flat = np.array([place * size[1] + column for place, column in cells], dtype=np.int64)
        word_of, weight_of = np.array(words, dtype=np.int64), np.array(weights)
        rates, counts = np.ones(size), np.zeros(size)
        for _ in yield_to_requests(range(_ITERATIONS)):
            shares = weight_of * rates.ravel()[flat]
            shares /= np.bincount(word_of, shares)[word_of]
            counts = np.bincount(flat, shares, prior.size).reshape(size).astype(np.float64)
            rates = (counts + prior) / exposure
        self._rates, self._counts = rates, counts + 2 * prior


def _nearness(cause: Cause, shape: Shape, terms: Sequence[Term]) -> dict[Term, float]:
    """Weighs the terms of a quoted value's sentence by their distance from it. Empty for other causes."""
    own = {part.placeholder for part in shape if part.slot == cause.name}
    if cause.kind not in ("value", "slot") or (cause.kind == "slot" and "" in own):
        return {}
    weights: dict[Term, float] = {}
    for at in (at for at, term in enumerate(terms) if term.text in own):
        for place, term in enumerate(terms):
            if term.sentence == terms[at].sentence:
                weights[term] = max(weights.get(term, 0), min(1, (_NEAR / max(abs(place - at), 1)) ** 2))
    return weights
