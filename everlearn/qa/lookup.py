"""Answers a question that comes with no passage: from what was taught, from an FAQ, or from a document."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from operator import itemgetter
from typing import Any

from everlearn.core.episodes import Array
from everlearn.core.examples import Row
from everlearn.nn.encoder import Encoder
from everlearn.qa.anchors import carried_over, differs_only_in_numbers, kept_share, vocabulary
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.judges import Judges
from everlearn.qa.library import (
    Hit,
    Library,
    Source,
    Target,
    encode_texts,
    place_of,
    points_into_documents,
    text_of,
)
from everlearn.qa.messages import in_usual_case, likeliest_parts, parts_that_may_ask
from everlearn.qa.outdated import overlap
from everlearn.qa.paraphrases import NEAR, paraphrase_chance, second_cosines
from everlearn.qa.passage_search import CHARS_READ, ENOUGH, SURE, Found, PassageSearch, Read, text_score
from everlearn.qa.rows import FaqEntry, Passage
from everlearn.qa.spans import Span

# benchmarks/README.md says on what data these were chosen.
_WORDS_IN_QUESTION, _TEXT_IN_ENTRY = 0.2, 0.4
_HOPELESS_MARGIN = -6
_ENTRIES_COMPARED, _ENTRIES_JUDGED, _ENTRY_BEHIND = 6, 3, 0.12
_SECOND_IN_ENTRY, _CHANCE_IN_ENTRY = 2.0, 0.2  # E5's cosines lie close together
_SAME_AS_TAUGHT = 0.6
_QUESTIONS_JUDGED, _NEAREST_SHOWN = 5, 8


@dataclass
class Outcome:
    """The best answers to a question, best first, whether or not any is good enough."""

    question: str  # the part of the message that was read
    vector: Array
    answers: list[Found] = field(default_factory=list)
    taught_by: int | None = None
    lapsed: list[int] = field(default_factory=list)
    nearest: list[tuple[float, Row[Any]]] = field(default_factory=list)  # each with its cosine

    @property
    def score(self) -> float:
        return self.answers[0].score if self.answers else 0.0

    @property
    def no_answer(self) -> bool:
        return self.score < ENOUGH


def entry_score(hit: Hit) -> float:
    by_question = (
        hit.by_question.meaning + _WORDS_IN_QUESTION * hit.by_question.words if hit.by_question else 0
    )
    return by_question + _TEXT_IN_ENTRY * (hit.by_text.meaning if hit.by_text else 0)


def _cosine(hit: Hit) -> float:
    return hit.by_question.meaning if hit.by_question else 0.0


def _within(ranked: list[Hit], score: Callable[[Hit], float], distance: float) -> list[Hit]:
    return [hit for hit in ranked if score(hit) > score(ranked[0]) - distance]


def _copies(source: Source, hits: Sequence[Hit]) -> list[int]:
    """Finds the hits that have the source's text under its heading, as on another country's page."""
    rows = (hit.row for hit in hits if hit.by_text)
    return [row.id for row in rows if (place_of(row), text_of(row)) == (place_of(source), text_of(source))]


def _of_first_questions(hits: list[Hit]) -> list[Hit]:
    """Limits the questions to judge, and not the rows, since one question may rule many sources out."""
    first = list(dict.fromkeys(hit.row.example.question for hit in hits))[:_QUESTIONS_JUDGED]
    return [hit for hit in hits if hit.row.example.question in first]


def _nearest_first(hits: Sequence[Hit]) -> list[Hit]:
    """Gives the hits whose questions are near. Of those that are as near, the newest comes first."""
    return sorted(
        (hit for hit in hits if _cosine(hit) >= NEAR), key=lambda hit: (-_cosine(hit), -hit.row.recency)
    )


@dataclass(frozen=True)
class Lookup:
    """The way from a message to its answer. Make one for each batch, since it keeps its verdicts."""

    library: Library
    encoder: Encoder
    judges: Judges
    read: Read
    check: Callable[[], None] = lambda: None
    _judged: defaultdict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))

    def answer(self, message: str, among: Collection[int] | None = None, wanted: int = 1) -> Outcome:
        """Tries the parts of the message that may be its question, until one is answered."""
        parts = parts_that_may_ask(message)
        vectors = dict(
            zip(parts, encode_texts(self.encoder, [in_usual_case(part, "") for part in parts]), strict=True)
        )
        hits = {part: self.library.search(part, vector, among) for part, vector in vectors.items()}

        def fit(part: str) -> float:
            return max((max(text_score(hit), entry_score(hit)) for hit in hits[part]), default=0)

        outcomes = []
        for part in likeliest_parts(message, parts, fit):
            outcome = Outcome(part, vectors[part])
            outcomes.append(self._answered(outcome, hits[part], among, wanted))
            if not outcome.no_answer:
                return outcome
            if outcome.taught_by:
                break
        return outcomes[0]

    def taught_for(self, asked: QaExample, vector: Array) -> tuple[int, Answer | None] | None:
        """Finds a taught row for this question and this passage. Gives its id, and its answer there."""
        hits = self.library.like_questions(asked.question, vector) if self.library.has_questions else []
        rows = [hit for hit in _nearest_first(hits) if isinstance(hit.row.example, QaExample)]
        known = vocabulary(asked.context) if rows else set()
        for hit in [hit for hit in rows if kept_share(hit.row.example.context, known)][:_QUESTIONS_JUDGED]:
            taught = hit.row.example
            answer = carried_over(taught, asked.context) if taught.answers else None
            is_about = answer or (
                not taught.answers and differs_only_in_numbers(taught.context, asked.context)
            )
            is_same = is_about and self._chance(asked.question, hit) >= _SAME_AS_TAUGHT
            if is_same and not self._reader_objects(asked.question, hit, asked.context, answer):
                return hit.row.id, answer
        return None

    def _reader_objects(self, question: str, hit: Hit, text: str, answer: Answer | None) -> bool:
        """Tells whether the reader answers a question so unlike the taught one that it must be another."""
        if _cosine(hit) >= 1 or answer is None:
            return False
        start = max(answer.start - CHARS_READ // 3, 0)
        text, taught = text[start : start + CHARS_READ], Span(0, answer.start - start, answer.end - start)
        [spans], null_margin = self.read(QaExample(in_usual_case(question, text), text, ()), 0)
        if not spans or (overlap(spans[0], taught) and -null_margin > _HOPELESS_MARGIN):
            return False
        [own], own_margin = self.read(QaExample(hit.row.example.question[:CHARS_READ], text, ()), 0)
        is_lost = -null_margin < _HOPELESS_MARGIN and own_margin < 0
        return is_lost or (null_margin < 0 and not overlap(spans[0], own[0]))

    def _chance(self, question: str, hit: Hit) -> float:
        """Scores whether the hit's question is this one in other words."""
        if (own := hit.row.example.question) not in (judged := self._judged[question]):
            asked, stored = in_usual_case(question, ""), in_usual_case(own, "")
            judged[own] = paraphrase_chance(self.judges, asked, stored, _cosine(hit))
            self.check()
        return judged[own]

    def _answered(
        self, outcome: Outcome, hits: list[Hit], among: Collection[int] | None, wanted: int
    ) -> Outcome:
        cosines = ((max(match.meaning for match in hit[1:] if match), hit.row) for hit in hits)
        outcome.nearest = nlargest(_NEAREST_SHOWN, cosines, key=itemgetter(0))
        found, ruled_out = self._taught(outcome, hits, among)
        hits = [hit for hit in hits if hit.row.id not in ruled_out]
        if len(found) < wanted:
            found += self._from_entries(outcome.question, hits, wanted)
        if max((one.score for one in found), default=0) < SURE:
            found += self._from_texts(outcome.question, hits)
        elif wanted > 1:  # they are listed, but must not change the answer
            most = min(SURE, max(one.score for one in found))
            found += [
                one._replace(score=one.score * most) for one in self._from_texts(outcome.question, hits)
            ]
        distinct: dict[tuple[int, int, int], Found] = {}
        for one in sorted(found, key=lambda one: -one.score):
            distinct.setdefault((one.source.id, one.start, one.end), one)
        outcome.answers = list(distinct.values())[:wanted]
        return outcome

    def _taught(
        self, outcome: Outcome, hits: list[Hit], among: Collection[int] | None
    ) -> tuple[list[Found], set[int]]:
        """Gives the nearest taught question's answer, and the sources that were taught to have none."""
        ruled_out: set[int] = set()
        near = _of_first_questions(_nearest_first(hits))
        while near and isinstance(near[-1].row.example, FaqEntry):
            near.pop()
        for hit in near:
            if hit.row.id in ruled_out or self._chance(outcome.question, hit) < _SAME_AS_TAUGHT:
                continue
            if isinstance(hit.row.example, FaqEntry):
                break  # it is nearer, or newer, than any taught question that is left
            target = self.library.target_of(hit.row, among)
            if target is None or not self.library.is_searched(target.source.id, among):
                outcome.lapsed += [hit.row.id] if not target and points_into_documents(hit.row) else []
            elif isinstance(hit.row.example, QaExample) and not target.answer:
                outcome.taught_by = hit.row.id
                ruled_out |= {target.source.id, *_copies(target.source, hits)}
            elif target.source.id not in ruled_out and not self._reader_objects(
                outcome.question, hit, text_of(target.source), target.answer
            ):
                outcome.taught_by = hit.row.id
                return [self._at(target, hit.row.example.question)], ruled_out
        return [], ruled_out

    def _at(self, target: Target, question: str) -> Found:
        """Gives the taught words. A passage that was tied with none is read, or else given whole."""
        source, answer = target
        if isinstance(source.example, Passage):
            if answer:
                return Found(1.0, source, answer.start, answer.end)
            if found := self._passages.best_words(question, source):
                return found._replace(score=1.0)
        return Found(1.0, source, 0, len(text_of(source)))

    def _from_entries(self, question: str, hits: Sequence[Hit], wanted: int) -> list[Found]:
        """Judges the best entry's question, and those of the ones close behind, which may pass it."""
        entries = (hit for hit in hits if isinstance(hit.row.example, FaqEntry))
        ranked = sorted(entries, key=lambda hit: (_cosine(hit) < 1, -entry_score(hit)))
        close = ranked[:1]
        if ranked and _cosine(ranked[0]) < 1:
            rivals = _within(ranked[:_ENTRIES_COMPARED], entry_score, 2 * _ENTRY_BEHIND)
            scores = {hit.row.id: entry_score(hit) for hit in rivals}
            if len(rivals) > 1 and entry_score(rivals[0]) > NEAR:
                asked, stored = in_usual_case(question, ""), [hit.row.example.question for hit in rivals]
                for hit, cosine in zip(rivals, second_cosines(self.judges, asked, stored), strict=True):
                    scores[hit.row.id] += _SECOND_IN_ENTRY * cosine
            rivals.sort(key=lambda hit: -scores[hit.row.id])
            close = _within(rivals[:_ENTRIES_JUDGED], lambda hit: scores[hit.row.id], _ENTRY_BEHIND)
            close.sort(key=lambda hit: -scores[hit.row.id] - _CHANCE_IN_ENTRY * self._chance(question, hit))
            ranked[: len(rivals)] = close + rivals[len(close) :]
        found, most = [], 1.0
        for hit in ranked[:wanted]:
            most = min(most, self._chance(question, hit) if hit in close else most / 2)
            found.append(Found(most, hit.row, 0, len(text_of(hit.row))))
        return found

    def _from_texts(self, question: str, hits: Sequence[Hit]) -> list[Found]:
        """An FAQ's answers are read too, for what they say in passing, if none of its questions is near."""
        is_decided = any(_cosine(hit) >= NEAR for hit in hits if isinstance(hit.row.example, FaqEntry))
        texts = (hit for hit in hits if not (is_decided and isinstance(hit.row.example, FaqEntry)))
        return self._passages.answers(question, [hit for hit in texts if hit.by_text])

    @property
    def _passages(self) -> PassageSearch:
        return PassageSearch(self.encoder, self.judges, self.read, self.check)
