"""An evaluation's figures, from replies that are made up so that each can be counted by eye."""

import json

import pytest

from everlearn.core.entries import Entry
from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.qa.metrics import holds_answer
from service.cli.thresholds import parse_thresholds, unmet
from service.evaluation.kinds import EVALUATIONS
from service.evaluation.results import judged
from service.evaluation.statistics import difference_interval, mcnemar, mean_interval, share_interval


def judge(kind, cases, **options):
    """Each case is a row, and the reply of each version."""
    entries = [Entry("", json.dumps(row), "", None, at) for at, (row, *_) in enumerate(cases, 1)]
    return judged(EVALUATIONS[kind], entries, [replies for _, *replies in cases], options)


def row(label, **more):
    return {"text": "4 at 7", "label": label, **more}


def reply(label, score=0.9, flagged=False, entities=()):
    return {"label": label, "score": score, "out_of_scope": flagged, "entities": entities}


def test_the_statistics_give_the_known_values():
    assert mcnemar(5, 0) == pytest.approx(2 / 2**5)
    assert mcnemar(2, 8) == pytest.approx(2 * (1 + 10 + 45) / 2**10)
    assert mcnemar(0, 0) == mcnemar(7, 7) == 1
    assert 0 < mcnemar(100_900, 99_100) < 1e-4
    # Newcombe (1998), "Two-sided confidence intervals for the single proportion".
    assert share_interval(81, 263) == pytest.approx((25.53, 36.62), abs=0.01)
    assert share_interval(0, 20) == pytest.approx((0, 16.11), abs=0.01)
    assert difference_interval(5, 0, 100)[0] < 0 < difference_interval(6, 0, 100)[0]
    low, high = mean_interval([1.0] * 10)
    assert low < 70 and high == 100


def test_labels_confusions_and_the_curve():
    cases = [(row("a"), reply("a", 0.9)), (row("a"), reply("b", 0.4)), (row("a"), reply("b", 0.6))]
    results, rows = judge(Kind.CLASSIFICATION, [*cases, (row("b"), reply("b", 0.8, flagged=True))])
    assert (results.scores["accuracy"], results.scores["out_of_scope"], results.failing) == (50, 25, 2)
    shown = [(one.name, one.precision, one.recall) for one in results.labels]
    assert shown == [("a", 100, pytest.approx(100 / 3)), ("b", pytest.approx(100 / 3), 100)]
    assert [one.model_dump() for one in results.confusions] == [{"expected": "a", "given": "b", "count": 2}]
    curve = {one.threshold: (one.answered, one.precision) for one in results.curve}
    assert [curve[at] for at in (0.6, 0.61, 0.91)] == [(50, 50), (25, 100), (0, None)]
    assert [one.fails for one in rows] == [False, True, True, False]


def test_out_of_scope_rows_are_judged_by_the_flag():
    cases = [
        (row("oos"), reply("a", flagged=True)),
        (row("oos"), reply("a")),
        (row("a"), reply("a", flagged=True)),
        (row("a"), reply("a")),
        (row("a"), reply("a")),
    ]
    results, rows = judge(Kind.CLASSIFICATION, cases, out_of_scope_label="oos")
    assert [one.outcome.verdict for one in rows[:3]] == [
        "right",
        "missed_out_of_scope",
        "wrongly_out_of_scope",
    ]
    names = ("accuracy", "out_of_scope_recall", "in_scope_flagged", "in_scope_accuracy")
    assert [round(results.scores[name]) for name in names] == [60, 50, 33, 100]
    assert (results.curve[0].answered, round(results.curve[0].precision)) == (60, 67)


def test_entities_count_only_in_rows_that_mark_them():
    people, time = ({"entity": name, "start": at, "end": at + 1} for name, at in (("people", 0), ("time", 5)))
    cases = [
        (row("a", entities=[people, time]), reply("a", entities=[people, time | {"entity": "people"}])),
        (row("a"), reply("a", entities=[time])),
    ]
    results, (marked, unmarked) = judge(Kind.CLASSIFICATION, cases)
    assert [(one.name, one.precision, one.recall) for one in results.entities] == [
        ("time", None, 0),
        ("people", 50, 100),
    ]
    assert (marked.outcome.verdict, marked.outcome.detail) == (
        "wrong_entities",
        "missed time: 7; extra people: 7",
    )
    assert not unmarked.fails
    assert (results.scores["accuracy"], results.scores["right"]) == (100, 50)


@pytest.mark.parametrize(
    ("mended", "broken", "verdict"),
    [(5, 0, "unclear"), (6, 0, "better"), (1, 9, "worse"), (30, 20, "unclear")],
)
def test_a_comparison_tells_a_change_from_noise(mended, broken, verdict):
    right, wrong = reply("a"), reply("b")
    pairs = [(right, wrong)] * mended + [(wrong, right)] * broken + [(right, right), (wrong, wrong)] * 10
    results, _ = judge(Kind.CLASSIFICATION, [(row("a"), *pair) for pair in pairs])
    comparison = results.comparison
    assert (comparison.mended, comparison.broken, comparison.verdict) == (mended, broken, verdict)
    assert results.scores["right"] - comparison.scores["right"] == pytest.approx(comparison.difference)
    assert bool(unmet([], results, if_worse=True)) == (verdict == "worse")


@pytest.mark.parametrize(
    ("answer", "reference", "is_right"),
    [
        ("Within 30 days.", "30 days", True),
        ("Thames", "the Thames", True),
        ("東京都です", "東京", True),
        ("14 days", "30 days", False),
        ("130 days", "30 days", False),
        ("1.5", "15", False),
        ("$5", "£5", False),
        ("-5", "5", False),
        ("refundable", "not refundable", False),
        ("anything", "?", False),
    ],
)
def test_an_answer_is_right_only_with_all_of_a_reference(answer, reference, is_right):
    assert holds_answer(answer, reference) == is_right


def test_each_way_in_which_an_answer_fails():
    cases = [
        (
            {"question": "?", "answers": wanted},
            {"answer": given, "score": 0.5, "no_answer": not given},
        )
        for wanted, given in [
            (["x", "a b c"], "b c"),
            (["b c"], "c"),
            (["b"], "d"),
            (["b"], ""),
            ([], "b"),
            ([], ""),
        ]
    ]
    results, rows = judge(Kind.QA, cases)
    verdicts = ["right", "partial_answer", "wrong_answer", "missed_answer", "unwanted_answer", "right"]
    assert [one.outcome.verdict for one in rows] == verdicts
    assert results.scores["f1"] == pytest.approx(100 * (1 + 2 / 3 + 1) / 6)
    assert (results.scores["no_answer_recall"], results.curve[0].precision) == (50, 25)


def test_thresholds():
    results, _ = judge(Kind.CLASSIFICATION, [(row("a"), reply(label)) for label in "aaab"])

    def reasons(under=(), over=()):
        return unmet(parse_thresholds(under, over), results, if_worse=False)

    assert reasons(["75", "0.75", "right=75%"], ["out_of_scope=0"]) == []
    assert reasons(["0.9"]) == reasons(["90"]) == ["accuracy is 75, which is under 90"]
    assert reasons(["1.0"]) == ["accuracy is 75, which is under 100"] and reasons(["1%"]) == []
    assert reasons(over=["right=50"]) == ["right is 75, which is over 50"]
    assert "did you mean 'accuracy'" in reasons(["acuracy=1"])[0]
    for under, over in ((["nan"], []), (["high"], []), ([], ["5"])):
        with pytest.raises(InvalidInput, match="SCORE=NUMBER"):
            parse_thresholds(under, over)
