"""Decides which documents and FAQ entries a later one supersedes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from everlearn.core.examples import Row
from everlearn.core.text import folded
from everlearn.qa.messages import question_key
from everlearn.qa.rows import FaqEntry, Passage
from everlearn.qa.sentences import sentences

_SHARED_SENTENCES = 0.5
_SAME_PATH = 10  # outweighs all other signs
_BOILERPLATE_FROM = 20  # documents that have the same sentence
_NAMESAKES_COMPARED = 20
_NUMBER = re.compile(r"\d[\d.,:]*")


@dataclass(eq=False)
class Edition:
    """The passages of one state of a document."""

    rows: list[Row[Passage]] = field(default_factory=list)
    tasks: set[str] = field(default_factory=set)  # the names of those that brought it

    @property
    def first(self) -> Passage:
        return self.rows[0].example

    @cached_property
    def recency(self) -> int:
        return max(row.recency for row in self.rows)

    @cached_property
    def names(self) -> set[tuple[str, str]]:
        """What the document is known by. An empty title counts, so that untitled ones are compared."""
        first = self.first
        named = {("url", first.url), ("file", PurePosixPath(first.file).stem.casefold())}
        return {("title", folded(first.title)), *((kind, name) for kind, name in named if name)}

    @cached_property
    def wording(self) -> set[int]:
        """Its sentences, less their numbers, which are what changes most often."""
        texts = (sentence for row in self.rows for sentence in sentences(row.example.passage))
        return {hash(_NUMBER.sub("#", folded(text))) for text in texts}

    def is_worded_like(self, other: "Edition") -> bool:
        shared = len(self.wording & other.wording)
        return shared >= _SHARED_SENTENCES * max(len(self.wording), len(other.wording))


def editions_of(rows: Iterable[Row[Any]], tasks: Mapping[int, Iterable[str]] | None = None) -> list[Edition]:
    """Groups the passages among `rows`. `tasks` gives the names that each row was uploaded under."""
    found: defaultdict[str, Edition] = defaultdict(Edition)
    for row in rows:
        if isinstance(row.example, Passage):
            found[row.example.edition].rows.append(row)
            found[row.example.edition].tasks.update((tasks or {}).get(row.id, ()))
    return list(found.values())


def succeeded(old: Sequence[Edition], new: Sequence[Edition]) -> dict[Edition, Edition]:
    """Maps each old edition to the new one of the same document, if there is one."""
    by_name = _by_name(old)
    untitled = [[one for one in side if not one.first.title] for side in (old, new)]
    alike = defaultdict(list)
    for earlier, later in lookalikes(*untitled):
        alike[later].append(earlier)
    found: dict[Edition, Edition] = {}
    for later in new:
        named = (one for name in later.names for one in by_name.get(name, ()))
        ranks = {one: _likeness(one, later) for one in (*named, *alike[later])}
        best = max(ranks.values(), default=0)
        likest = [one for one, rank in ranks.items() if rank == best > 0]
        # A file that is as like two others is one more of their family, such as another country's page.
        if best == _SAME_PATH or len({one.first.file for one in likest}) == 1 or not later.first.file:
            found |= dict.fromkeys(likest, later)
    return found


def removed(known: Sequence[Edition], new: Sequence[Edition]) -> Iterator[Edition]:
    """Yields the documents that a folder has lost. With up to half of its files, an upload only adds."""
    by_folder = defaultdict(list)
    for edition in known:
        folder, slash, _ = edition.first.file.partition("/")
        if slash:
            by_folder[folder].append(edition)
    paths = {one.first.file for one in new}
    for editions in by_folder.values():
        lacking = [one for one in editions if one.first.file not in paths]
        if 2 * len(lacking) < len(editions):
            yield from lacking


def _by_name(editions: Sequence[Edition]) -> dict[tuple[str, str], list[Edition]]:
    found = defaultdict(list)
    for edition in editions:
        for name in edition.names - {("title", "")}:
            found[name].append(edition)
    return found


def _likeness(old: Edition, new: Edition) -> int:
    """Counts the signs that two editions are of one document, or gives 0 if they are too few."""
    before, after = old.first, new.first
    shared = {kind for kind, _ in old.names & new.names}
    is_same_task = bool(old.tasks & new.tasks)
    is_same_path = bool(before.file) and before.file == after.file
    if is_same_path and (is_same_task or "/" in before.file):
        return _SAME_PATH
    are_in_other_folders = "/" in before.file and "/" in after.file and not is_same_task
    if are_in_other_folders or (before.url and after.url and "url" not in shared):
        return 0
    if not before.file or not after.file:  # such a row has nothing else to be known by
        is_titled_alike = "title" in shared and bool(after.title or is_same_task)
        return 2 * ("url" in shared) + is_titled_alike
    # Files often have their site's or their template's title, so that is weak alone.
    is_revised = "title" in shared and is_same_task and not old.wording.isdisjoint(new.wording)
    signs = len(shared) + (is_revised or old.is_worded_like(new))
    return signs if signs > 1 else 0


def lookalikes(old: Sequence[Edition], new: Sequence[Edition]) -> Iterator[tuple[Edition, Edition]]:
    """Yields the pairs of an old and a new document that have most of their sentences in common."""
    holders = defaultdict(list)
    for edition in old if new else ():
        for sentence in edition.wording:
            holders[sentence].append(edition)
    for later in new if old else ():
        lists = (holders.get(sentence, []) for sentence in later.wording)
        near = Counter(one for listed in lists if len(listed) < _BOILERPLATE_FROM for one in listed)
        yield from ((one, later) for one, _ in near.most_common(1) if one.is_worded_like(later))


def overshadowed(rows: Iterable[Row[Any]], tasks: Mapping[str, Collection[int]]) -> dict[int, set[int]]:
    """Maps the ids of passages to those of later pages which read the same, under other tasks' names.

    That may be a new edition in a renamed folder, or another country's page. So both stay in use, but a
    search that covers both takes the later, and never quotes an old price.
    """
    found = defaultdict(set)
    for old, new in _namesakes(editions_of(rows)):
        ids = old.rows[0].id, new.rows[0].id
        came_together = any(ids[0] in own and ids[1] in own for own in tasks.values())
        if not came_together and old.first.url == new.first.url and old.is_worded_like(new):
            for row in old.rows:
                found[row.id].add(ids[1])
    return dict(found)


def _namesakes(editions: Iterable[Edition]) -> set[tuple[Edition, Edition]]:
    """Pairs each page with the newest, and the next few, of those that have its file name and title."""
    by_page = defaultdict(list)
    for edition in sorted(editions, key=lambda one: one.recency):
        parts = PurePosixPath(edition.first.file).parts
        # By its path in its folder too, since all of a site's pages may be an `index.html` with one title.
        for path in {parts[-1:], parts[1:]} - {()}:
            by_page[path, folded(edition.first.title)].append(edition)
    return {
        (old, new)
        for alike in by_page.values()
        for at, old in enumerate(alike[:-1], 1)
        for new in (*alike[at : at + _NAMESAKES_COMPARED], alike[-1])
    }


def faq_key(entry: FaqEntry) -> tuple[str, str]:
    return question_key(entry.question), folded(entry.title)


def superseded_in_memory(rows: Sequence[Row[Any]]) -> dict[int, int]:
    """Maps the ids of a memory's superseded rows to that of a row which takes their place.

    The learner has settled this among uploads, so one of each pair is taught. The later wins.
    """
    found: dict[int, int] = {}
    editions = editions_of(rows)
    taught = dict.fromkeys(one for one in editions if any(row.taught_at for row in one.rows))
    by_name = _by_name(editions if taught else [])
    for one in sorted(taught, key=lambda one: one.recency):
        named = dict.fromkeys(other for name in one.names for other in by_name.get(name, ()))
        earlier = [other for other in named if other.recency < one.recency]
        later = [other for other in named if other.recency > one.recency and other not in taught]
        for old, new in (succeeded(earlier, [one]) | succeeded([one], later)).items():
            found |= {row.id: new.rows[0].id for row in old.rows}
    return found | _superseded_entries([row for row in rows if isinstance(row.example, FaqEntry)])


def _superseded_entries(entries: Sequence[Row[FaqEntry]]) -> dict[int, int]:
    """An entry that is taught with no title takes its question's title, if that has only one."""
    keys = {row.id: faq_key(row.example) for row in entries}
    titles: defaultdict[str, set[str]] = defaultdict(set)
    for question, title in keys.values():
        titles[question] |= {title} - {""}
    found = {}
    latest: dict[tuple[str, str], int] = {}
    for row in sorted(entries, key=lambda row: -row.recency):
        question, title = keys[row.id]
        is_correction = row.taught_at and not title and len(titles[question]) == 1
        own = [(question, one) for one in (title, *(titles[question] if is_correction else ()))]
        if later := next((latest[key] for key in own if key in latest), None):
            found[row.id] = later
        else:
            latest |= dict.fromkeys(own, row.id)
    return found
