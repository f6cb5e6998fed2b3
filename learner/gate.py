"""Decides whether a trained version may go live."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from everlearn.core.examples import Kind, Row
from everlearn.core.reports import Report, Scores, TaskScores, Verdict
from everlearn.generation.metrics import bleu
from everlearn.generation.plain import plain_wording
from everlearn.generation.shapes import PLACEHOLDER, placeholders
from everlearn.generation.templates import align, tidied
from learner.training import Domain, Scorer

_STANDARD_ERRORS = 2.0
_MIN_ROWS_TO_JUDGE_LEARNING = 20
_MIN_STRAY_TEXTS = 5
_SAMPLE = 1_000
_F1_BY_CHANCE = 10.0  # common words give any span a little


class Measure(NamedTuple):
    """A score of the served path, as points from 0 to 100 of which more is better."""

    name: str
    factor: float = 1.0
    offset: float = 0.0

    def points(self, scores: Scores | None) -> float | None:
        value = (scores or {}).get(self.name)
        return None if value is None else self.offset + self.factor * value

    def shown(self, points: float) -> str:
        return f"{(points - self.offset) / self.factor:.{3 if self.factor == 100 else 1}f}"


class Guess(NamedTuple):
    """What a model that had learned nothing would score, as a mean over groups of held-out rows."""

    score: str
    groups: list[list[Row[Any]]]
    points: float
    way: str = "guessing, at"
    is_luck: bool = True


_MEASURES = {
    Kind.GENERATION: [Measure("served_bleu", 100), Measure("plain", -1, 100)],
    Kind.CLASSIFICATION: [Measure("accuracy")],
    Kind.QA: [Measure("f1")],
}


def judge(
    kind: Kind,
    scored: Sequence[tuple[Domain[Any], TaskScores]],
    ancestors: Sequence[Report],
    cases: Sequence[Row[Any]],
    scorer: Scorer[Any],
    margin: float,
) -> Verdict:
    """`ancestors` runs from the parent back."""
    reasons: list[str] = []
    for domain, scores in scored:
        # A domain with no past has no `before` to keep: its score is from before it was taught.
        if ancestors and any(task.name == domain.name for task in ancestors[0].tasks):
            reasons += _setbacks(kind, scores, [] if domain.new else _past_scores(scores, ancestors), margin)
        reasons += _no_better_than_guessing(kind, domain, scores, scorer)
        if kind is Kind.GENERATION:
            reasons += _texts_of_other_acts(domain)
    failed = [case.id for case in cases if not _is_right(kind, scorer(Domain("", 0, [], [], [case])))]
    reasons += [f"it fails the must-pass case {example_id}" for example_id in failed]
    return Verdict(passed=not reasons, reasons=reasons)


def _setbacks(kind: Kind, scores: TaskScores, past: list[Scores | None], margin: float) -> Iterator[str]:
    for measure in _MEASURES[kind]:
        now = measure.points(scores.after)
        best = max((points for points in map(measure.points, past) if points is not None), default=None)
        for whose, then in (("its parent's", measure.points(scores.before)), ("its best of", best)):
            if now is None or then is None:
                continue
            noise = _STANDARD_ERRORS * math.hypot(_error(now, scores.held_out), _error(then, scores.held_out))
            if then - now > max(margin, noise):
                yield (
                    f"{measure.name} on {scores.name!r} is {measure.shown(now)}, against {whose} "
                    f"{measure.shown(then)}: {then - now:.1f} points worse. The margin is {margin:g}, and "
                    f"the noise of {scores.held_out} rows is {noise:.1f}"
                )
                break


def _past_scores(scores: TaskScores, ancestors: Sequence[Report]) -> list[Scores | None]:
    """As far back as the rows were the same, or to a version that an operator promoted for all its faults."""
    past = []
    for report in ancestors:
        same = (task for task in report.tasks if (task.name, task.held_out) == (scores.name, scores.held_out))
        if (earlier := next(same, None)) is None:
            break
        past.append(earlier.after)
        if earlier.trained or (report.gate and not report.gate.passed):
            break
    return past


def _no_better_than_guessing(
    kind: Kind, domain: Domain[Any], scores: TaskScores, scorer: Scorer[Any]
) -> Iterator[str]:
    """On the task's own rows, or the earlier ones of its name would carry it."""
    measure, guess = _MEASURES[kind][0], _GUESSES[kind](domain)
    if (rows := sum(map(len, guess.groups))) < _MIN_ROWS_TO_JUDGE_LEARNING:
        return
    found = (
        scores.after if group == domain.held_out else scorer(replace(domain, held_out=group))
        for group in guess.groups
    )
    points = fmean(measure.points(one) or 0 for one in found)
    errors = [_error(guess.points, len(group)) for group in guess.groups if guess.is_luck]
    noise = _STANDARD_ERRORS * math.hypot(*errors) / len(guess.groups)
    can_tell = noise < (100 - guess.points) / 2
    if can_tell and points <= guess.points + noise:
        yield (
            f"{guess.score} on the new rows of {domain.name!r} is {measure.shown(points)}, which on {rows} "
            f"rows is no better than {guess.way} {measure.shown(guess.points)}"
        )


def _guessed_labels(domain: Domain[Any]) -> Guess:
    """Each label counts alike, so that always giving the commonest is guessing too."""
    groups = defaultdict(list)
    for row in domain.newly_held_out:
        groups[row.example.label].append(row)
    return Guess("balanced accuracy", list(groups.values()), 100 / max(len(groups), 1))


def _guessed_spans(domain: Domain[Any]) -> Guess:
    """Never answering is right on the rows with no answer."""
    return Guess("f1", [[row for row in domain.newly_held_out if row.example.answers]], _F1_BY_CHANCE)


def _guessed_sentences(domain: Domain[Any]) -> Guess:
    """Halved: rows written in nearly plain words are not at fault, and shuffled ones score nothing."""
    rows = list(domain.newly_held_out)
    points = _plain_bleu(rows, domain.name) / 2 if rows else 0.0
    return Guess("served_bleu", [rows], points, "half of what plain wording gets,", is_luck=False)


_GUESSES = {
    Kind.GENERATION: _guessed_sentences,
    Kind.CLASSIFICATION: _guessed_labels,
    Kind.QA: _guessed_spans,
}


def _texts_of_other_acts(domain: Domain[Any]) -> Iterator[str]:
    """Such rows are not trained on. But those with no value to tell by are then likely to be wrong too."""
    rows = [align(row.example.act, row.example.text) for row in domain.new[:: len(domain.new) // _SAMPLE + 1]]
    with_values = [row for row in rows if placeholders(row.shape)]
    strays = sum(not PLACEHOLDER.search(row.template) for row in with_values)
    if strays >= _MIN_STRAY_TEXTS and 2 * strays > len(with_values):
        yield (
            f"in {strays} of {len(with_values)} rows of {domain.name!r} that have values, the text says "
            "none of them; was one column sorted or shifted?"
        )


def _plain_bleu(rows: Sequence[Row[Any]], domain: str) -> float:
    acts = [row.example.act for row in rows]
    own = [tidied(row.example.act, row.example.text, domain) for row in rows]
    plain = [tidied(act, plain_wording(act), domain).template for act in acts]
    return 100 * bleu(plain, [row.shape for row in own], [row.template for row in own])


def _is_right(kind: Kind, scores: Scores) -> bool:
    return (_MEASURES[kind][-1].points(scores) or 0) > 99.9


def _error(points: float, rows: int) -> float:
    """The largest standard error that a mean of values from 0 to 100 can have."""
    return math.sqrt(max(points * (100 - points), 0) / rows)
