"""Knows the runs of words that a domain's rows have. A network may join them, but not make up its own.

Each of its words can be the rows' own and the sentence still wrong: "we owe" for "you owe".
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from everlearn.core.priority import yield_to_requests
from everlearn.generation.lang import Language
from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from everlearn.generation.words import is_placeholder, is_word, without_intent

Run = tuple[str, ...]

_JOINT = "|"  # between two clauses, where any clause may follow any other
_VALUE, _EXPRESSED = "\ue000", "="  # before a slot's name


class PhraseModel:
    """Has each clause's first word, last word and runs of three, and the words beside each slot's value."""

    def __init__(self, rows: Sequence[Aligned], language: Language) -> None:
        self._language = language
        self._runs = {
            run for row in yield_to_requests(rows) for run in self._runs_of(row.template, row.shape)
        }
        self._repeats = Counter[str]()  # the most times that a sentence has each word
        for row in yield_to_requests(rows):
            self._repeats |= self._word_counts(row.template)

    def unattested(self, template: str, shape: Shape) -> str | None:
        """Finds a run of words that no row has, or a word that comes more often than in any."""
        for run in self._runs_of(template, shape):
            if run not in self._runs:
                return " ".join(f"[{token[1:]}]" if token.startswith(_VALUE) else token for token in run)
        slots = Counter(
            stem for slot in {part.slot for part in shape} for stem in self._language.name_stems(slot)
        )
        repeated = self._word_counts(template) - (self._repeats | slots)
        return next((f"{stem} ... {stem}" for stem in repeated if self._repeats[stem]), None)

    def _runs_of(self, template: str, shape: Shape) -> Iterator[Run]:
        """Also gives each value's tense, since "was paid on [due_date]" misleads in the rows' own words."""
        tokens, tense = self._tokens(template, shape), None
        yield from _runs(tokens)
        for token in tokens:
            tense = None if token == _JOINT else self._language.tense(token) or tense
            if tense and token.startswith(_VALUE):
                yield tense, "...", token

    def _tokens(self, template: str, shape: Shape) -> list[str]:
        """Gives the words, with a slot's name in place of its value or its list of expressed values."""
        slots = {
            stem: part.slot for part in shape if part.value for stem in self._language.name_stems(part.value)
        }
        found, clause = [_JOINT], 0
        for term in self._language.terms(template):
            if term.clause != clause or not (is_word(term.text) or is_placeholder(term.text)):
                found.append(_JOINT)
            if is_placeholder(term.text):
                found.append(_VALUE + without_intent(term.text)[:-1])
            elif is_word(term.text) and not self._language.is_link(term.text):
                found.append(
                    _EXPRESSED + slots[term.stem]
                    if term.stem in slots
                    else "a"
                    if term.text == "an"
                    else term.text
                )
            clause = term.clause
        # A list of values counts as one value. A word that comes twice is kept twice.
        pairs = pairwise(["", *found, _JOINT])
        return [one for last, one in pairs if one != last or not one.startswith((_JOINT, _VALUE, _EXPRESSED))]

    def _word_counts(self, template: str) -> Counter[str]:
        counts = Counter[str]()
        for _, terms in groupby(self._language.terms(template), key=lambda term: term.sentence):
            counts |= Counter(term.stem for term in terms if term.is_content and not term.is_polar)
        return counts


def _runs(tokens: list[str]) -> Iterator[Run]:
    for pair in pairwise(tokens):
        # An expressed value may open or end a clause wherever the rows have it.
        if _JOINT not in pair or not any(token.startswith(_EXPRESSED) for token in pair):
            yield pair
    # An expressed value may stand in many frames, as an adjective does, so its neighbours suffice.
    for triple in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if triple[1] != _JOINT and not any(token.startswith(_EXPRESSED) for token in triple):
            yield triple
    for at, token in enumerate(tokens):
        if token.startswith(_VALUE):
            yield tuple(tokens[at - 1 if tokens[at - 1] == _JOINT else at - 2 : at + 1])
            yield tuple(tokens[at : at + 2 if tokens[at + 1] == _JOINT else at + 3])
