"""Learns from a domain's rows which words stand around each slot's value, by logistic regression."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, takewhile

import numpy as np

from everlearn.core.priority import yield_to_requests
from everlearn.generation.lang import Language, Term
from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.regression import Floats, fit, indicators, softmax
from everlearn.generation.words import is_placeholder

Context = tuple[tuple[str, str], ...]  # each cue's place, such as "before", and its stem

_L2 = 0.3
_HARDLY_EVER = 0.03
_FOLDS, _SURELY_EXCHANGED = 3, 3.0  # in log-odds
_NAME_WEIGHTS = {"label": 2.0, "unit": 2.0, "lead": 1.5, "near": 0.5}  # of a word of the slot's own name
_LEAD, _REACH, _WIDE_REACH = 3, 4, 8  # tokens from the value
_MAX_LINK = 2  # tokens between two values of one list


class RoleModel:
    """Scores how well the words around a value suit each slot."""

    def __init__(self, rows: Sequence[Aligned], language: Language) -> None:
        self._language = language
        seen = [found for row in yield_to_requests(rows) for found in self.contexts(row.template, row.shape)]
        self.slots = Counter(slot for slot, _ in seen)
        self._seen = Counter((slot, cue) for slot, cues in seen for cue in cues)
        self._cues = {cue: at for at, cue in enumerate(dict.fromkeys(c for _, cues in seen for c in cues))}
        self._weights: Floats = np.zeros((len(self._cues), len(self.slots)))
        if seen:
            self._fit(seen)

    def scores(self, context: Context, others: Sequence[str] = ()) -> dict[str, float]:
        """Gives each slot's logit, leaving aside how common it is. `others` may be slots that no row has."""
        known = [self._cues[cue] for cue in context if cue in self._cues]
        logits = dict(zip(self.slots, self._weights[known].sum(0).tolist(), strict=True))
        return {slot: logits.get(slot, 0) + self._named(slot, context) for slot in (*self.slots, *others)}

    def foreign(self, slot: str, context: Context) -> Context:
        """Gives the cues that the slot's own rows hardly ever have."""
        return tuple(cue for cue in context if self._seen[slot, cue] <= _HARDLY_EVER * self.slots[slot])

    def exchanges(self, template: str, shape: Shape) -> list[tuple[float, str, str]]:
        """Gives, for each two slots, the log-odds that their values are not in each other's places."""
        slots = [part.slot for part in shape if part.placeholder]
        scored = [(slot, self.scores(context, slots)) for slot, context in self.contexts(template, shape)]
        return [
            (here[one] + there[other] - there[one] - here[other], one, other)
            for (one, here), (other, there) in combinations(scored, 2)
            if one != other
        ]

    def _named(self, slot: str, context: Context) -> float:
        names = self._language.name_stems(slot)
        found = ([_NAME_WEIGHTS.get(place, 0) for place, stem in context if stem == name] for name in names)
        return sum(max(weights, default=0) for weights in found)

    def _fit(self, seen: list[tuple[str, Context]]) -> None:
        """The names and the slots' frequencies are fixed offsets, so the weights learn the rest."""
        offsets = np.array(
            [[self._named(slot, context) for slot in self.slots] for _, context in yield_to_requests(seen)]
        )
        offsets = offsets + np.log(list(self.slots.values()))
        inputs = indicators([context for _, context in seen], self._cues)
        targets = indicators([[slot] for slot, _ in seen], {slot: at for at, slot in enumerate(self.slots)})
        self._weights = fit(inputs, targets, self._weights, _L2, lambda logits: softmax(logits + offsets))

    def contexts(self, template: str, shape: Shape) -> list[tuple[str, Context]]:
        """Gives each value's slot and neighbours. A list stands as one value."""
        slots = {part.placeholder: part.slot for part in shape}
        terms = self._language.terms(template)
        found, end = [], 0
        for at, term in enumerate(terms):
            if at >= end and is_placeholder(term.text) and term.text in slots:
                end = _end_of_list(terms, at)
                found.append((slots[term.text], _context(terms, at, end)))
        return found


def exchanged_rows(rows: Sequence[Aligned], language: Language) -> dict[str, tuple[str, str]]:
    """Finds the templates whose two values the other rows put the other way round.

    A model that has seen a row believes it, so each is judged by one that has not.
    """
    found = {}
    for fold in range(_FOLDS):
        model = RoleModel([row for at, row in enumerate(rows) if at % _FOLDS != fold], language)
        for row in yield_to_requests(rows[fold::_FOLDS]):
            lead, one, other = min(model.exchanges(row.template, row.shape), default=(0.0, "", ""))
            if lead < -_SURELY_EXCHANGED:
                found[row.template] = one, other
    return found


def _end_of_list(terms: Sequence[Term], at: int) -> int:
    end = at + 1
    while True:
        following = terms[end : end + _MAX_LINK + 1]
        gap = next((gap for gap, term in enumerate(following) if is_placeholder(term.text)), None)
        if (
            gap is None
            or following[gap].text != terms[at].text
            or following[gap].sentence != terms[at].sentence
        ):
            return end
        end += gap + 1


def _context(terms: Sequence[Term], start: int, end: int) -> Context:
    sentence = terms[start].sentence
    before = [term for term in reversed(terms[max(start - _REACH, 0) : start]) if term.sentence == sentence]
    after = [term for term in terms[end : end + 2] if term.sentence == sentence]
    left = [*map(_stem, before), "", ""]
    cues = [
        ("before", left[0]),
        ("two before", f"{left[1]} {left[0]}"),
        ("after", [*map(_stem, after), "."][0]),
    ]
    cues += [("lead", stem) for stem in takewhile("_".__ne__, left[:_LEAD]) if stem]
    cues += [("label", stem) for stem in _content(before, terms[start].clause)[:2]]
    # In "[origin] to London" the noun is not the value's.
    if after and after[0].is_content:
        cues += [("unit", stem) for stem in _content(after, terms[start].clause)]
    wide = (term for term in terms[max(start - _WIDE_REACH, 0) : start] if term.sentence == sentence)
    cues += [("near", term.stem) for term in wide if term.is_content]
    cues += [("later", _stem(term)) for term in terms[end : end + _REACH] if term.sentence == sentence]
    return tuple(dict.fromkeys(cues))


def _stem(term: Term) -> str:
    return "_" if is_placeholder(term.text) else term.stem


def _content(terms: Sequence[Term], clause: int) -> list[str]:
    """Gives the content words up to the next value or clause."""
    found: list[str] = []
    for term in terms:
        if is_placeholder(term.text) or (term.clause != clause and term.text != ":" and found):
            break
        found += [term.stem] if term.is_content else []
    return found
