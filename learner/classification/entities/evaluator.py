"""Puts rows that a tagger has not seen through the served path."""

from collections.abc import Iterable
from typing import NamedTuple

from everlearn.classification.classifier import Rows
from everlearn.classification.entities.extraction import Extractor
from everlearn.classification.entities.scores import Place
from everlearn.classification.entities.tagger import Tagger
from everlearn.classification.entities.values import KnownValues
from learner.classification.entities.encoding import PassageEncoder
from learner.classification.entities.rows import EntityRows
from learner.mbpa.writing import without

_ROWS_AT_ONCE = 64


class Outcome(NamedTuple):
    """The spans that a row marks, and those that were found in it."""

    marked: set[Place]
    found: set[Place]

    def of(self, entities: Iterable[str]) -> "Outcome":
        wanted = set(entities)
        return Outcome(*({place for place in places if place[2] in wanted} for places in self))

    @property
    def errors(self) -> int:
        return len(self.marked ^ self.found)


def outcomes(tagger: Tagger | None, memory: Rows, rows: Rows, encoder: PassageEncoder) -> dict[int, Outcome]:
    """Finds the entities of `rows`, as a version with this tagger and this memory would."""
    if not rows:
        return {}
    values = KnownValues()
    values.update([], memory)
    stored = {row.example.query: row for row in memory}
    results = {}
    for part in (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE)):
        examples = [row.example for row in part]
        exact = [stored.get(example.query) for example in examples]
        extracted = Extractor(tagger, values).extract(examples, encoder.passages(part), exact)
        for row, found in zip(part, extracted, strict=True):
            marked = {mention[:3] for mention in row.example.entities or ()}
            results[row.id] = Outcome(marked, {one[:3] for one in found})
    return results


def scored_outcomes(
    tagger: Tagger | None, memory: Rows, rows: EntityRows, encoder: PassageEncoder
) -> dict[int, Outcome]:
    """Gives the scored rows' outcomes, without the entities that a row was not marked for."""
    results = outcomes(tagger, without(memory, rows.scored), rows.scored, encoder)
    for row in rows.scored:
        marked, found = results[row.id]
        results[row.id] = Outcome(marked, {place for place in found if place[2] not in rows.unmarked_in(row)})
    return results
