"""Decides which items of an act may be said in the rows' words, given the act's other items.

A row takes things for granted. "We'll refund [amount]" is right by itself, and wrong beside
`refund_approved=no`, `status=FAILED` or `notify_failure()`.
"""

from itertools import product

from everlearn.generation.intents import BAD_NEWS, Role, role_of
from everlearn.generation.shapes import Form, Part, Shape
from everlearn.generation.verifier.reading import Knowledge, Reading
from everlearn.generation.verifier.word_model import cause_of

_MAX_CONTRADICTION = 0.5


class Compatibility:
    """Knows which items the rows have together."""

    def __init__(self, known: Knowledge) -> None:
        self._known = known
        self._together = {pair for row in known.rows for pair in product(map(cause_of, row.shape), repeat=2)}
        expressed = [[part.slot for part in row.shape if part.value] for row in known.rows]
        self._lists = {slot for slots in expressed for slot in slots if slots.count(slot) > 1}

    def wordable(self, shape: Shape) -> Shape:
        """Gives the items whose rows nothing else in the shape may contradict."""
        distinct = list(dict.fromkeys(shape))
        known = [part for part in distinct if self._known.words.rows_with[cause_of(part)]]
        # A failure bears on the items of other intents, whatever its own items are.
        failures = {
            Part(p.domain, p.intent, "", Form.BARE) for p in distinct if role_of(p.intent) in BAD_NEWS
        }
        others = [*distinct, *sorted(failures)]
        safe = {part for part in known if all(self._allows(other, part) for other in others)}
        return tuple(part for part in shape if part in safe)

    def _allows(self, other: Part, part: Part) -> bool:
        if other.slot == part.slot or not part.slot or part.asks or other.asks or other.domain != part.domain:
            return True
        role = role_of(other.intent)
        is_bad_news = role in BAD_NEWS and not other.slot and other.intent != part.intent
        if not self._known.words.rows_with[cause_of(other)] and not is_bad_news:
            return not other.slot and role is not Role.OTHER  # nothing is known of what it might deny
        is_a_state = other.is_flag or is_bad_news or (other.value and other.slot not in self._lists)
        if not is_a_state or not part.placeholder or (cause_of(part), cause_of(other)) in self._together:
            return True
        stems = self._known.language.name_stems
        if is_bad_news or not set(stems(part.slot)).isdisjoint(stems(other.slot)):
            return False
        contradiction = self._contradiction(part, other)
        return other.is_flag if contradiction is None else contradiction < _MAX_CONTRADICTION

    def _contradiction(self, part: Part, state: Part) -> float | None:
        """Asks whether the shortest row that has the item contradicts the state. None if nothing can tell."""
        rows = [row for row in self._known.rows if cause_of(part) in map(cause_of, row.shape)]
        row = min(
            rows, key=lambda row: (any(other.slot == state.slot for other in row.shape), len(row.shape))
        )
        reading = Reading(self._known, row.template, row.shape)
        inference = reading.infer(row.template, self._known.language.statement(state))
        return None if inference is None else inference.contradiction
