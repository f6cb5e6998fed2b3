"""Chooses the rows that train and score the tagger, and works out which entities each speaks of."""

import hashlib
import zlib
from collections import Counter, defaultdict
from functools import cached_property

from everlearn.classification.classifier import Rows
from everlearn.classification.entities.tagger import EntityClass
from everlearn.classification.example import ClassificationExample
from everlearn.core.examples import Row
from learner.classification.heads import ClassificationInput
from learner.mbpa.writing import distinct_rows
from memory_store.records import Exemplar

_MAX_CLASSES = 500
_MIN_ROWS_TO_SPARE, _SPARED = 15, 5  # a task with no held-out rows is scored on one row in five
_MISSING_FOR_PARTIAL = 5

_Group = tuple[str | None, str]  # a task, or None for the taught rows, and a label


def classes_in(example: ClassificationExample) -> dict[tuple[int, int], EntityClass]:
    """Gives the class of each marked span."""
    classes: dict[tuple[int, int], EntityClass] = defaultdict(tuple)
    for mention in example.entities or ():
        classes[mention.start, mention.end] += (mention.entity,)
    return classes


def spans_by_entity(rows: Rows) -> Counter[str]:
    return Counter(one.entity for row in rows for one in row.example.entities or ())


class EntityRows:
    """The rows of a new version that say something of entities."""

    def __init__(self, inputs: ClassificationInput, exemplars: list[Exemplar]) -> None:
        self._inputs = inputs
        self._domains = {row.id: domain.name for domain in inputs.domains for row in domain.rows}
        kept = {exemplar.example_id for exemplar in exemplars}
        taught = [row for row in inputs.parent_memory if row.taught_at]
        stored = [row for domain in inputs.domains for row in domain.rows if row.id in kept]
        self.memory = self._completed(distinct_rows(stored, taught))
        self.uploaded = _annotated(self._completed(inputs.uploaded_rows))
        self.annotated = distinct_rows(_annotated(self.memory), self.uploaded)

    @cached_property
    def entity_sizes(self) -> Counter[str]:
        return spans_by_entity(self.annotated)

    @cached_property
    def dropped(self) -> frozenset[str]:
        """The entities that only rows outside the memory mark."""
        return frozenset(self.entity_sizes.keys() - spans_by_entity(self.memory).keys())

    @property
    def are_some_dropped(self) -> bool:
        """Whether the parent was trained on rows that its memory had no room for."""
        return any(domain.size - len(domain.new) > len(domain.remembered) for domain in self._inputs.domains)

    @cached_property
    def classes(self) -> list[EntityClass]:
        sizes = Counter(names for row in self.annotated for names in classes_in(row.example).values())
        return sorted(names for names, _ in sizes.most_common(_MAX_CLASSES))

    @cached_property
    def digest(self) -> str:
        """Changes with the rows that a tagger would be trained on, and tells nothing of their texts."""
        ids = [(row.id, len(row.example.entities or ())) for row in self.annotated]
        return hashlib.sha256(repr(ids).encode()).hexdigest()

    @cached_property
    def scored(self) -> Rows:
        """The rows that the scored fit is not trained on. A row stays among them from task to task."""
        scored: list[Row[ClassificationExample]] = []
        for domain in self._inputs.domains:
            if held_out := [*domain.held_out, *domain.newly_scored]:
                scored += _annotated(self._completed(held_out))
            elif len(rows := _annotated(self._completed(domain.rows))) >= _MIN_ROWS_TO_SPARE:
                scored += [row for row in rows if zlib.crc32(row.example.text.encode()) % _SPARED == 0]
        return [row for row in distinct_rows(scored) if not row.taught_at]

    @cached_property
    def new_ids(self) -> set[int]:
        """The rows that the parent's tagger may not have seen."""
        return {row.id for row in self.uploaded} | {row.id for row in self.annotated if row.taught_at}

    def unmarked_in(self, row: Row[ClassificationExample]) -> frozenset[str]:
        """Gives the entities that the row may have, though it does not mark them."""
        return self._unmarked.get(self._group_of(row), frozenset())

    @cached_property
    def partial(self) -> frozenset[str]:
        return frozenset[str]().union(*self._unmarked.values())

    @cached_property
    def _unmarked(self) -> dict[_Group, frozenset[str]]:
        """A task was not marked for an entity that it never has, where other rows of its labels often do."""
        sizes = Counter[_Group]()
        counts: dict[_Group, Counter[str]] = defaultdict(Counter)
        marked: dict[str | None, set[str]] = defaultdict(set)
        for row in self.annotated:
            group, names = self._group_of(row), {one.entity for one in row.example.entities or ()}
            sizes[group] += 1
            counts[group].update(names)
            marked[group[0]] |= names
        # By label: the highest percentage of a task's rows that have each entity.
        rates: dict[str, Counter[str]] = defaultdict(Counter)
        for group, of_group in counts.items():
            rates[group[1]] |= Counter(
                {name: 100 * count // sizes[group] for name, count in of_group.items()}
            )
        return {
            (domain, label): frozenset(
                name
                for name, rate in rates[label].items()
                if name not in marked[domain] and rate * size >= 100 * _MISSING_FOR_PARTIAL
            )
            for (domain, label), size in sizes.items()
            if domain is not None and marked[domain]  # corrections, and a task of `[]`, mean what they say
        }

    def _group_of(self, row: Row[ClassificationExample]) -> _Group:
        return None if row.taught_at else self._domains[row.id], row.example.label

    def _completed(self, rows: Rows) -> Rows:
        return [self._inputs.completed.get(row.id, row) for row in rows]


def _annotated(rows: Rows) -> Rows:
    return [row for row in rows if row.example.entities is not None]
