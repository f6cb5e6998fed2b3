"""Judges a classifier's labels, its out-of-scope flags and its entities."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from everlearn.classification.entities.scores import Place, entity_scores
from everlearn.classification.example import OUT_OF_SCOPE
from everlearn.core.priority import yield_to_requests
from everlearn.core.wire.evaluations import RIGHT, ClassScores, Confusion, Outcome
from service.evaluation.spec import COMMONEST, Answered, EvaluationSpec, Json, Judgement
from service.evaluation.statistics import share, share_interval


def _request(row: Json) -> Json:
    return {name: row[name] for name in ("text", "expecting") if name in row} | {"top_k": 1}


def _kept(reply: Json) -> Json:
    places = [{name: one[name] for name in ("entity", "start", "end")} for one in reply["entities"]]
    return {name: reply[name] for name in ("label", "score", "out_of_scope")} | {"entities": places}


def _judge(rows: Sequence[Json], replies: Sequence[Json], options: Mapping[str, str]) -> Judgement:
    outside = options.get("out_of_scope_label", OUT_OF_SCOPE)
    pairs = list(zip(rows, replies, strict=True))
    # A file with no such rows could only count against the flag, so there it is reported and not judged.
    tests_scope = any(row["label"] == outside for row in rows)
    given = [outside if tests_scope and reply["out_of_scope"] else reply["label"] for reply in replies]
    judgement = Judgement(
        outcomes=[
            _outcome(row, reply, label, outside)
            for (row, reply), label in yield_to_requests(zip(pairs, given, strict=True))
        ],
        answered=[
            Answered(reply["score"], reply["label"] == row["label"])
            for row, reply in pairs
            if not reply["out_of_scope"] and reply["label"] != outside
        ],
    )
    _add_labels(judgement, [row["label"] for row in rows], given)
    judgement.add_share("out_of_scope", sum(reply["out_of_scope"] for reply in replies), len(replies))
    if tests_scope:
        _add_scope(judgement, pairs, outside)
    _add_entities(judgement, [(_places(row), _places(reply)) for row, reply in pairs if "entities" in row])
    return judgement


def _outcome(row: Json, reply: Json, given: str, outside: str) -> Outcome:
    notes = [f"flagged as out of scope, and labelled {reply['label']}"] if reply["out_of_scope"] else []
    marked, found = (_places(row), _places(reply)) if "entities" in row else (set(), set())
    for what, places in (("missed", marked - found), ("extra", found - marked)):
        notes += [f"{what} {entity}: {row['text'][start:end]}" for start, end, entity in sorted(places)]
    if given == row["label"]:
        verdict = RIGHT if marked == found else "wrong_entities"
    elif outside == row["label"]:
        verdict = "missed_out_of_scope"
    else:
        verdict = "wrongly_out_of_scope" if given == outside else "wrong_label"
    return Outcome(verdict=verdict, given=given, score=reply["score"], detail="; ".join(notes))


def _add_labels(judgement: Judgement, expected: list[str], given: list[str]) -> None:
    counts = Counter(zip(expected, given, strict=True))
    right = Counter({label: count for (label, other), count in counts.items() if label == other})
    labels = _class_scores(expected, given, right.elements())
    judgement.add_share("accuracy", right.total(), len(expected))
    judgement.scores["macro_f1"] = fmean(label.f1 for label in labels if label.expected)
    confusions = [
        Confusion(expected=label, given=other, count=count)
        for (label, other), count in counts.most_common()
        if label != other
    ]
    judgement.tables |= {"labels": labels, "confusions": confusions[:COMMONEST]}


def _add_scope(judgement: Judgement, pairs: list[tuple[Json, Json]], outside: str) -> None:
    is_flagged = [reply["out_of_scope"] or reply["label"] == outside for _, reply in pairs]
    counts = Counter(zip((row["label"] == outside for row, _ in pairs), is_flagged, strict=True))
    inside = counts[False, True] + counts[False, False]
    judgement.add_share("out_of_scope_recall", counts[True, True], len(pairs) - inside)
    judgement.add_share("in_scope_flagged", counts[False, True], inside)
    labelled_right = sum(row["label"] == reply["label"] != outside for row, reply in pairs)
    judgement.add_share("in_scope_accuracy", labelled_right, inside)


def _add_entities(judgement: Judgement, places: list[tuple[set[Place], set[Place]]]) -> None:
    if places:
        judgement.scores |= entity_scores(places)
        judgement.tables["entities"] = _class_scores(
            (entity for marked, _ in places for *_, entity in marked),
            (entity for _, found in places for *_, entity in found),
            (entity for marked, found in places for *_, entity in marked & found),
        )


def _places(marked: Json) -> set[Place]:
    return {(one["start"], one["end"], one["entity"]) for one in marked["entities"]}


def _class_scores(expected: Iterable[str], given: Iterable[str], right: Iterable[str]) -> list[ClassScores]:
    wanted, found, hits = Counter(expected), Counter(given), Counter(right)
    scores = (
        ClassScores(
            name=name,
            expected=wanted[name],
            given=found[name],
            right=hits[name],
            precision=share(hits[name], found[name]),
            recall=share(hits[name], wanted[name]),
            f1=200 * hits[name] / (wanted[name] + found[name]),
            precision_interval=share_interval(hits[name], found[name]),
            recall_interval=share_interval(hits[name], wanted[name]),
        )
        for name in wanted | found
    )
    # Those that the file lacks come last: their F1 is 0 whatever the model does.
    return sorted(scores, key=lambda one: (not one.expected, one.f1, one.name))


SPEC = EvaluationSpec("classify", _request, _kept, _judge, "accuracy", ("adaptation", "out_of_scope_label"))
