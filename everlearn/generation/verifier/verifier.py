"""Passes a template only on evidence that it states every item, in its role, and adds nothing."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from everlearn.generation.lang import Language
from everlearn.generation.shapes import PLACEHOLDER, Part, Shape, readable
from everlearn.generation.surface import sentences
from everlearn.generation.templates import Aligned
from everlearn.generation.verifier.checks import additions, flags, intents, items
from everlearn.generation.verifier.compatibility import Compatibility
from everlearn.generation.verifier.entailment import EntailmentModel
from everlearn.generation.verifier.reading import Author, Knowledge, Reading, Refusal
from everlearn.generation.verifier.values import misquoted

_SURELY_ABSENT = -2.0  # log-odds


class Verdict(NamedTuple):
    """Why a template is refused, or None. If it passed, also how sure the verifier is of each item."""

    reason: str | None
    confidences: tuple[float, ...] = ()
    has_rare_words: bool = False  # which one row alone has. They may state a fact that its act lacks
    unusual_words: int = 0


class Verifier:
    """Learned from the rows of one domain."""

    def __init__(
        self, rows: Sequence[Aligned], language: Language, entailment: EntailmentModel | None
    ) -> None:
        self._known = Knowledge(rows, language, entailment)
        self._compatibility = Compatibility(self._known)

    def knows(self, part: Part) -> bool:
        """Tells whether the rows show how the item is worded. If not, no network may word it."""
        return self._known.knows(part)

    def wordable(self, shape: Shape) -> Shape:
        """Gives the items that may be said in the rows' words, beside the shape's others."""
        return self._compatibility.wordable(shape)

    def garbled(self, template: str, shape: Shape) -> str | None:
        """Says why a network's sentence is not made of the rows' phrases."""
        if run := self._known.phrases.unattested(template, shape):
            return f"no row has the words {run!r}"
        return self.flaw(template, shape)

    def flaw(self, template: str, shape: Shape) -> str | None:
        """Says why a sentence would not read well beside others, whoever wrote it."""
        language = self._known.language
        for sentence in sentences(template):
            if flaw := language.flaw(sentence, shape):
                return f"{readable(flaw)!r} is garbled"
            if len(shape) > 1 and language.is_equation(sentence):
                slots = (part.slot for part in shape if part.placeholder and part.placeholder in sentence)
                names = {stem for slot in slots for stem in language.name_stems(slot)}
                if names.isdisjoint(term.stem for term in language.terms(sentence)):
                    return f"{readable(sentence)!r} does not say what its value is"
        return None

    def verify(
        self,
        template: str,
        shape: Shape,
        author: Author,
        beside: Shape = (),
        shows_intent: bool = True,
        is_needed: bool = True,
    ) -> Verdict:
        """Checks a template, or a piece that has the reply's other items `beside` it.

        Unless it `is_needed`, no time is spent on showing that its rare words are harmless.
        """
        if reason := misquoted(template, shape) or self._known.values.invented(template, shape):
            return Verdict(reason)
        reading = Reading(self._known, template, shape, author, beside, shows_intent)
        try:
            leads = items.check_roles(reading)
            odds = [
                leads[part.slot] if part.placeholder else items.check_item(part, reading) for part in shape
            ]
            items.check_records(reading)
            unattested = additions.check_other_items(reading)
            intents.check_intents(reading)
            intents.check_questions(reading)
            flags.check_flags(reading)
            has_rare_words = additions.check_unattested(unattested, reading, is_needed)
        except Refusal as refusal:
            return Verdict(str(refusal))
        confidences = tuple(0.5 + math.tanh(one / 2) / 2 for one in odds)
        return Verdict(None, confidences, has_rare_words, reading.unusual_words())

    def stated(self, text: str, shape: Shape) -> Shape:
        """Guesses which items a part of the shape's template states. None, if an item is half there."""
        spoken, reading = Counter(PLACEHOLDER.findall(text)), Reading(self._known, text, shape)
        found = []
        for part in shape:
            if spoken[part.placeholder] > 0 or (not part.placeholder and reading.shows(part)):
                spoken[part.placeholder] -= 1
                found.append(part)
            elif part.slot and not part.placeholder and self._is_hinted(part, reading):
                return ()
        return tuple(found)

    def _is_hinted(self, part: Part, reading: Reading) -> bool:
        has_a_cue = any(cue.is_content and not cue.is_polar for cue in reading.cues(part))
        return has_a_cue or reading.evidence(part) > _SURELY_ABSENT
