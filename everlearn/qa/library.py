"""A model's passages and FAQ entries in RAM, and the taught questions that point into them."""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from everlearn.core.episodes import Array, Vectors
from everlearn.core.errors import InvalidInput, unknown
from everlearn.core.examples import Row
from everlearn.core.priority import yield_to_requests
from everlearn.nn.encoder import Encoder
from everlearn.qa.anchors import carried_over, differs_only_in_numbers, is_edit_of, kept_share
from everlearn.qa.editions import overshadowed, superseded_in_memory
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.hybrid import HybridIndex, MakeIndex, Match, terms_of
from everlearn.qa.messages import question_key
from everlearn.qa.rows import FaqEntry, Passage, Reference, Tie
from everlearn.qa.sentences import words

_TOKENS_ENCODED = 256
_BELOW_ONE = 0.999  # a cosine of 1 is kept for the very same question
_PLACES_TRIED = 8
_HEADING_CHARS = 1_000
_CHARS_COMPARED = 5_000

Source = Row[Passage] | Row[FaqEntry]
Pointer = Row[Tie] | Row[QaExample]


class Target(NamedTuple):
    """Where a taught question leads now."""

    source: Source
    answer: Answer | None = None


class Hit(NamedTuple):
    """A row that a search found, with its scores. A passage has no question, and a taught row no text."""

    row: Row[Any]
    by_question: Match | None
    by_text: Match | None


def belongs_in_library(row: Row[Any]) -> bool:
    return isinstance(row.example, Reference) or bool(row.taught_at)


def text_of(source: Source) -> str:
    """Gives what a reply quotes from."""
    return source.example.passage if isinstance(source.example, Passage) else source.example.answer


def heading_of(source: Source) -> str:
    example = source.example
    return example.heading if isinstance(example, Passage) else f"{example.title} {example.question}".strip()


def _searched_text(source: Source) -> str:
    return f"{heading_of(source)}\n{text_of(source)[:_CHARS_COMPARED]}".strip()


def _question(row: Row[Any]) -> str:
    question: str = row.example.question[:_CHARS_COMPARED]
    return question


def _is_source(row: Row[Any]) -> bool:
    return isinstance(row.example, Passage | FaqEntry)


def _has_question(row: Row[Any]) -> bool:
    return not isinstance(row.example, Passage)


def encode_texts(encoder: Encoder, texts: Sequence[str]) -> Array:
    """Gives each text's vector, of length 1."""
    pooled = Encoder(encoder.pretrained, _TOKENS_ENCODED).encode(texts).pooled[:, -1].float().cpu().numpy()
    unit: Array = pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-6)
    return unit


class Encoded(NamedTuple):
    """What one of the two indexes takes."""

    ids: list[int]
    vectors: Array
    terms: list[Any]


def vectors_of(
    encoder: Encoder, rows: Sequence[Row[Any]], vectors: Vectors
) -> list[tuple[list[Row[Any]], Array]]:
    """Gives the rows that have a question, and then those with a text, each with its cached vectors."""
    found = []
    for name, is_wanted, text in (
        ("question", _has_question, _question),
        ("text", _is_source, _searched_text),
    ):
        wanted = list(filter(is_wanted, rows))
        compute = partial(lambda text, part: encode_texts(encoder, list(map(text, part))), text)
        key = f"{name}-1:{encoder.pretrained.cache_key}"
        found.append((wanted, vectors.get(key, wanted, compute) if wanted else np.empty((0, 0))))
    return found


class Library:
    """Finds the rows that may answer a question. Threads may search it while one thread changes it."""

    def __init__(self, make_index: MakeIndex, tasks: Mapping[str, Collection[int]] | None = None) -> None:
        self._tasks = tasks or {}  # the ids of the rows that were uploaded under each name
        self._rows: dict[int, Row[Any]] = {}  # the superseded too, since deleting a taught row undoes it
        self._in_use: dict[int, Row[Any]] = {}
        self._questions, self._texts = HybridIndex(make_index), HybridIndex(make_index)
        self._by_question: defaultdict[str, set[int]] = defaultdict(set)
        self._targets: dict[int, Target | None] = {}  # of taught rows, as they are needed
        self._successors: dict[int, int] = {}
        self._later_pages: dict[int, set[int]] = {}
        self._latest: set[int] = set()  # the rows with no later page, once any row has one
        self._lock = threading.RLock()

    @property
    def has_sources(self) -> bool:
        return len(self._texts) > 0

    @property
    def has_questions(self) -> bool:
        return len(self._questions) > 0

    def change(
        self, removed: Iterable[int], added: Sequence[Row[Any]], encoder: Encoder, vectors: Vectors
    ) -> None:
        """Applies a change of the memory. The slow part is done before searches are held up."""
        gone = self._rows.keys() & set(removed)
        new = {row.id: row for row in added if belongs_in_library(row)}
        if not gone and not new:
            return
        moves_sources = any(map(_is_source, [*new.values(), *(self._rows[one] for one in gone)]))
        rows = {one: row for one, row in self._rows.items() if one not in gone} | new
        out = superseded_in_memory(list(rows.values())) if moves_sources else self._successors
        in_use = {one: row for one, row in rows.items() if one not in out}
        later_pages = overshadowed(in_use.values(), self._tasks) if moves_sources else self._later_pages
        leaving = [one for one in self._in_use if one not in in_use]
        entering = [row for one, row in in_use.items() if one not in self._in_use]
        encoded = [
            Encoded([row.id for row in part], keys, [terms_of(text(row)) for row in yield_to_requests(part)])
            for (part, keys), text in zip(
                vectors_of(encoder, entering, vectors), (_question, _searched_text), strict=True
            )
        ]
        with self._lock:
            for index, additions in zip((self._questions, self._texts), encoded, strict=True):
                index.remove(leaving)
                index.add(*additions)
            for row in filter(_has_question, map(self._in_use.__getitem__, leaving)):
                self._by_question[key := question_key(row.example.question)].discard(row.id)
                if not self._by_question[key]:
                    del self._by_question[key]
            for row in filter(_has_question, entering):
                self._by_question[question_key(row.example.question)].add(row.id)
            self._rows, self._in_use, self._successors = rows, in_use, out
            self._later_pages = later_pages
            self._latest = in_use.keys() - later_pages.keys() if later_pages else set()
            self._targets = (
                {} if moves_sources else {one: self._targets[one] for one in self._targets.keys() - gone}
            )

    def rows_of(self, names: Iterable[str]) -> set[int]:
        """Gives the ids that were uploaded under these names, and those taught since in their place."""
        if missing := [name for name in names if name not in self._tasks]:
            raise InvalidInput(unknown("task", missing[0], self._tasks))
        ids = set[int]().union(*(self._tasks[name] for name in names))
        with self._lock:
            later = [self._rows[new] for old, new in self._successors.items() if old in ids]
            editions = {row.example.edition for row in later if isinstance(row.example, Passage)}
            passages = self._in_use.values() if editions else ()
            later += [row for row in passages if getattr(row.example, "edition", None) in editions]
        return ids.union(row.id for row in later)

    def source(self, row_id: int) -> Source | None:
        row = self._in_use.get(row_id)
        return row if row and _is_source(row) else None

    def source_with_text(self, text: str) -> Source | None:
        with self._lock:
            near = map(
                self._in_use.__getitem__,
                self._texts.with_words(terms_of(text[:_CHARS_COMPARED]), _PLACES_TRIED),
            )
            return next((row for row in near if text_of(row) == text), None)

    def is_searched(self, source_id: int, among: Collection[int] | None) -> bool:
        """Tells whether a search covers the source, and no later page that reads the same."""
        later = self._later_pages.get(source_id, ())
        return not later if among is None else source_id in among and not any(one in among for one in later)

    def _searched(self, among: Collection[int] | None) -> Collection[int] | None:
        if not self._later_pages:
            return among
        return self._latest if among is None else [one for one in among if self.is_searched(one, among)]

    def search(self, question: str, vector: Array, among: Collection[int] | None = None) -> list[Hit]:
        """Finds passages, FAQ entries and taught questions, in no order. `among` limits the first two."""
        terms = terms_of(question)
        with self._lock:
            asked = self.like_questions(question, vector, among)
            entries = [hit.row.id for hit in asked if _is_source(hit.row)]
            matches = self._texts.search(vector, terms, self._searched(among), entries)
            by_text = {match.id: match for match in matches}
            found = [hit._replace(by_text=by_text.pop(hit.row.id, None)) for hit in asked]
            return found + [Hit(self._in_use[one], None, match) for one, match in by_text.items()]

    def like_questions(self, question: str, vector: Array, among: Collection[int] | None = None) -> list[Hit]:
        """Finds FAQ entries and taught rows by their questions."""
        with self._lock:
            same = self._by_question.get(question_key(question), set())
            if among is not None:
                among = {*among, *(one for one, row in self._in_use.items() if not _is_source(row))}
                same = same & among
            matches = self._questions.search(vector, terms_of(question), among, same)
            matches = [match._replace(meaning=min(match.meaning, _BELOW_ONE)) for match in matches]
            exact = (
                match._replace(meaning=1.0, words=1.0) if match.id in same else match for match in matches
            )
            return [Hit(self._in_use[match.id], match, None) for match in exact]

    def target_of(self, taught: Pointer, among: Collection[int] | None = None) -> Target | None:
        """Finds what a taught row points at. None if it has lapsed, or was never about these documents.

        If a search of `among` takes a later page in place of the row's own, the row must hold on that page.
        It can't tell pages with the same headings apart, so it holds on the one that is searched.
        """
        with self._lock:
            target = self._target_anywhere(taught)
            if target is None or self.is_searched(target.source.id, among):
                return target
            later = self._later_pages.get(target.source.id, ())
            is_replaced = any(among is None or one in among for one in later)
            found = self._find(taught, self._searched(among))
            is_namesake = found and place_of(found.source) == place_of(target.source)
            return found if is_replaced or is_namesake else target

    def lapsed(self) -> list[int]:
        """Lists the taught rows that pointed into the documents, and whose words are no longer there."""
        pointers = (row for row in self._in_use.values() if points_into_documents(row))
        return [row.id for row in pointers if not self.target_of(row)]

    def _target_anywhere(self, taught: Pointer) -> Target | None:
        if taught.id not in self._in_use:
            return None
        if taught.id not in self._targets:
            self._targets[taught.id] = self._find(taught, None)
        return self._targets[taught.id]

    def _find(self, pointer: Pointer, among: Collection[int] | None) -> Target | None:
        taught = pointer.example
        old = taught.tied_to if isinstance(taught, Tie) else taught.context
        if isinstance(taught, Tie):
            named = map(self._in_use.__getitem__, sorted(self._by_question.get(question_key(old), ())))
            if entries := [row for row in named if _is_source(row)]:
                return _tied_entry(taught, entries)
        ids = self._texts.with_words(
            terms_of(f"{taught.source_heading}\n{old[:_CHARS_COMPARED]}"), _PLACES_TRIED, among
        )
        found = [self._in_use[one] for one in ids]
        near = [row for row in found if place_of(row) == taught.source_heading]
        near = near or [row for row in found if _may_have_moved_to(row, pointer, old)]
        near.sort(key=lambda row: (text_of(row) != old, -kept_share(old, text_of(row)), -row.recency))
        return next(filter(None, (_target_in(source, taught) for source in near)), None)


def points_into_documents(row: Row[Any]) -> bool:
    example = row.example
    return isinstance(example, Tie) or (isinstance(example, QaExample) and bool(example.source_heading))


def place_of(source: Source) -> str:
    """Names a source in a taught row, so that the row does not pass to a like passage of another document."""
    return heading_of(source)[:_HEADING_CHARS].strip() or "untitled"


def _tied_entry(tie: Tie, entries: Sequence[Source]) -> Target | None:
    """Chooses among the entries with the tied question. Another title makes it another entry."""
    place = question_key(tie.source_heading or tie.tied_to)
    own = [row for row in entries if question_key(place_of(row)) == place]
    if not own and len(entries) == 1 and (place == question_key(tie.tied_to) or not entries[0].example.title):
        return Target(entries[0])
    return Target(own[0]) if own else None


def _may_have_moved_to(source: Source, pointer: Pointer, old: str) -> bool:
    """Tells a source whose heading was edited from another product's, which may have the same words."""
    heading, place = pointer.example.source_heading, place_of(source)
    if not heading:
        return bool(kept_share(old, text_of(source)))
    subject = set(words(heading)).intersection(words(pointer.example.question))
    is_renamed = source.recency > pointer.recency and subject.issubset(words(place))
    # An edit may have changed the heading or the text, but hardly both.
    return is_renamed and text_of(source) == old and bool(kept_share(heading, place))


def _target_in(source: Source, taught: Tie | QaExample) -> Target | None:
    text = text_of(source)
    if isinstance(taught, Tie):
        is_edit = isinstance(source.example, Passage) and is_edit_of(taught.tied_to, text)
        return Target(source) if is_edit else None
    if not taught.answers:
        return Target(source) if differs_only_in_numbers(taught.context, text) else None
    answer = carried_over(taught, text)
    return Target(source, answer) if answer else None
