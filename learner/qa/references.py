"""Takes a task's passages and FAQ entries into the memory, and the ones that they supersede out of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from everlearn.core.examples import Row
from everlearn.core.reports import cite
from everlearn.core.text import folded
from everlearn.qa.editions import (
    Edition,
    editions_of,
    faq_key,
    lookalikes,
    removed,
    succeeded,
    superseded_in_memory,
)
from everlearn.qa.rows import FaqEntry, Passage, Reference
from learner import chance
from learner.qa.heads import QaInput
from learner.training import Audit
from memory_store.records import Exemplar

_NOTES_LISTED = 10
_MIN_ENTRIES_JUDGED = 20
_MAX_COMPARED = 1_000
_REWORDED = 0.3  # the overlap from which two entries count as one
_EDITION_MARK = re.compile(r"v?\d+|[\W_]")  # such as the date in `faq-2026-03`


@dataclass(frozen=True)
class References:
    """The references of a version. No budget drops any, since each may be the only answer to a question."""

    exemplars: list[Exemplar]
    rows: list[Row[Any]]  # with the taught ones
    notes: list[str]

    def ids_by_task_name(self) -> dict[str, set[int]]:
        found = defaultdict(set)
        for row_id, name, _ in self.exemplars:
            found[name].add(row_id)
        return dict(found)

    def counts(self) -> dict[str, int]:
        out = superseded_in_memory(self.rows)
        in_use = [row for row in self.rows if row.id not in out]
        counts = {
            "documents": len(editions_of(in_use)),
            "passages": sum(isinstance(row.example, Passage) for row in in_use),
            "faq_entries": sum(isinstance(row.example, FaqEntry) for row in in_use),
        }
        return counts if in_use else {}


def is_reference(row: Row[Any]) -> bool:
    return isinstance(row.example, Reference)


def without_references(inputs: QaInput) -> QaInput:
    """Gives what the reader learns from."""
    domains = []
    for domain in inputs.domains:
        ids = {row.id for row in domain.rows if is_reference(row)}
        domains.append(replace(domain.without(ids), size=max(domain.size - len(ids), 0)))
    return replace(
        inputs,
        domains=domains,
        parent_memory=[row for row in inputs.parent_memory if not is_reference(row)],
        cases=[row for row in inputs.cases if not is_reference(row)],
    )


def next_references(inputs: QaInput) -> References:
    names: defaultdict[int, set[str]] = defaultdict(set)
    rows: dict[int, Row[Any]] = {}
    for domain in inputs.domains:
        for row in filter(is_reference, [*(row for row, _ in domain.remembered), *domain.uploaded]):
            names[row.id].add(domain.name)
            rows[row.id] = row
    uploaded: list[Row[Any]] = [row for row in inputs.uploaded_rows if is_reference(row)]
    new_ids = {row.id for row in uploaded}
    old = [row for row in rows.values() if row.id not in new_ids]
    earlier, later = editions_of(old, names), editions_of(uploaded, names)
    editions, entries = succeeded(earlier, later), _succeeded_entries(old, uploaded)
    left_entries = [row for row in old if row.id not in entries]
    entries |= _reworded_entries(left_entries, uploaded, inputs.parent_memory, names)
    lost = _lost_by_folders(inputs, [one for one in earlier if one not in editions], later)
    out = {*entries, *(row.id for edition in (*editions, *lost) for row in edition.rows)}
    kept = sorted(rows.keys() - out)

    notes = [
        f"{cite(new.rows[0].id)} supersedes the earlier {cite(one.rows[0].id)}"
        for one, new in editions.items()
    ]
    notes += [f"{cite(new)} supersedes another answer to that question" for new in set(entries.values())]
    notes += [f"{cite(one.rows[0].id)} is out of use, since its folder no longer has it" for one in lost]
    known = {row.id for row in inputs.parent_memory}
    matched = set(editions.values())
    unmatched = [one for one in later if one not in matched and one.rows[0].id not in known]
    left = [one for one in earlier if one not in editions and one not in lost]
    titled = {one.first.title: one for one in left if one.first.title}
    alike = {new: titled[new.first.title] for new in unmatched if new.first.title in titled}
    alike |= {new: one for one, new in lookalikes(left, unmatched)}
    doubts = [
        f"{cite(new.rows[0].id)} reads like {cite(one.rows[0].id)}, and both documents are in use: if one is "
        "outdated, forget it, or upload with `replace`"
        for new, one in alike.items()
    ]
    taught = [row for row in inputs.parent_memory if row.taught_at and is_reference(row)]
    return References(
        [Exemplar(row_id, name, 0.0) for row_id in kept for name in sorted(names[row_id])],
        list(({one: rows[one] for one in kept} | {row.id: row for row in taught}).values()),
        [*_listed(notes, "are superseded"), *_listed(doubts, "read like others"), *_left_in_use(inputs, out)],
    )


def _lost_by_folders(inputs: QaInput, earlier: Sequence[Edition], later: Sequence[Edition]) -> list[Edition]:
    """Finds those of the `earlier` editions whose files have left a folder that is uploaded again."""
    lost = set()
    for domain in (one for one in inputs.domains if one.uploaded):
        known = editions_of(row for row, _ in domain.remembered)
        lost |= {(domain.name, one.first.edition) for one in removed(known, later)}
    return [one for one in earlier if all((name, one.first.edition) in lost for name in one.tasks)]


def _succeeded_entries(old: Sequence[Row[Any]], new: Sequence[Row[Any]]) -> dict[int, int]:
    last = {faq_key(row.example): row.id for row in new if isinstance(row.example, FaqEntry)}
    entries = (row for row in (*old, *new) if isinstance(row.example, FaqEntry))
    return {row.id: later for row in entries if (later := last.get(faq_key(row.example), row.id)) != row.id}


def _reworded_entries(
    left: Sequence[Row[Any]],
    uploaded: Sequence[Row[Any]],
    earlier: Sequence[Row[Any]],
    names: Mapping[int, set[str]],
) -> dict[int, int]:
    """Where an FAQ is uploaded again, maps each entry that it lacks to a new one that is worded like it."""

    def series(row: Row[Any]) -> set[str]:
        return {_EDITION_MARK.sub("", name) for name in names[row.id]}

    entries = [row for row in uploaded if isinstance(row.example, FaqEntry)]
    own = set[str]().union(*map(series, entries))
    known = {faq_key(row.example) for row in earlier if isinstance(row.example, FaqEntry)}
    new = [row for row in entries if faq_key(row.example) not in known]
    lacking = [row for row in left if isinstance(row.example, FaqEntry) and series(row) & own]
    if not new or not lacking or max(len(new), len(lacking)) > len(entries) - len(new):
        return {}  # it repeats too little of the FAQ, so it adds to it
    lacking, new = lacking[:_MAX_COMPARED], new[:_MAX_COMPARED]
    old_texts, new_texts = (
        [f"{one.example.question} {one.example.answer}" for one in side] for side in (lacking, new)
    )
    overlaps = chance.overlaps(old_texts, new_texts, with_rare=True)
    return {
        lacking[place].id: new[best].id
        for place, best in enumerate(overlaps.argmax(1).tolist())
        if overlaps[place, best] >= _REWORDED
        and overlaps[:, best].argmax() == place
        and folded(lacking[place].example.title) == folded(new[best].example.title)
    }


def _listed(notes: list[str], what: str) -> list[str]:
    rest = len(notes) - _NOTES_LISTED
    return notes[:_NOTES_LISTED] + [f"{rest} more {what}"] * (rest > 0)


def _left_in_use(inputs: QaInput, superseded: set[int]) -> Iterator[str]:
    """An upload that repeats much of its domain was likely meant to take its place."""
    for domain in inputs.domains:
        known = [row for row, _ in domain.remembered if is_reference(row)]
        gone = superseded | {row.id for row in domain.uploaded}
        left = [row for row in known if row.id not in gone]
        if left and len(left) < len(known):
            first = [one.rows[0].id for one in editions_of(left)]
            first += [row.id for row in left if not isinstance(row.example, Passage)]
            yield (
                f"this upload lacks {len(first)} of the documents and entries of {domain.name!r}, such as "
                f"{cite(first[0])}. They stay in use: upload with `replace` to retire them"
            )


def audit_entries(inputs: QaInput) -> Audit:
    """Rejects an FAQ whose answers fit its questions only by chance, as after sorting one column."""
    rows: list[Row[Any]] = [row for row in inputs.audited_rows if isinstance(row.example, FaqEntry)]
    rows = rows[:: len(rows) // chance.MAX_ROWS + 1]
    questions, answers = [row.example.question for row in rows], [row.example.answer for row in rows]
    if len(set(answers)) < _MIN_ENTRIES_JUDGED:
        return Audit()
    overlaps = chance.overlaps(questions, answers)
    if chance.beats_chance(chance.own_fit(overlaps), len(rows), level=0.05):
        return Audit(is_conclusive=True)
    # Answers such as "Yes." share no word with any question, and show nothing.
    misplaced = (overlaps.amax(1) > overlaps.diagonal() + 0.1).nonzero()[:, 0].tolist()
    if 2 * len(misplaced) < len(rows):
        return Audit()
    reason = (
        f"the answers of these {len(rows)} FAQ entries fit their questions no better than chance, as in "
        f"{cite(*(rows[at].id for at in misplaced))}: check that the answers belong to these questions"
    )
    return Audit(reasons=[reason], is_conclusive=True)
