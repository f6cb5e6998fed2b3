"""Judges answers, whether they came from a row's own passage or from the stored documents."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from everlearn.core.priority import yield_to_requests
from everlearn.core.wire.evaluations import RIGHT, Outcome
from everlearn.qa.metrics import answer_f1, holds_answer, is_exact_match
from service.evaluation.spec import Answered, EvaluationSpec, Json, Judgement
from service.evaluation.statistics import mean_interval


def _request(row: Json) -> Json:
    return {name: row[name] for name in ("question", "context") if name in row}


def _references(row: Json) -> list[str]:
    references: list[str] = row["answers"]["text"] if "context" in row else row["answers"]
    return references


def _kept(reply: Json) -> Json:
    kept = {name: reply[name] for name in ("answer", "score", "no_answer")}
    if source := reply.get("source"):
        kept |= {"source_id": source["id"], "title": source["title"]}
    return kept


def _judge(rows: Sequence[Json], replies: Sequence[Json], options: Mapping[str, str]) -> Judgement:
    judgement, f1s, exact = Judgement(), [], 0
    for row, reply in yield_to_requests(zip(rows, replies, strict=True)):
        references = _references(row)
        f1s.append(answer_f1(reply["answer"], references))
        exact += is_exact_match(reply["answer"], references)
        judgement.outcomes.append(
            Outcome(
                verdict=_verdict(reply, references),
                given=reply["answer"],
                score=reply["score"],
                detail=f"from {reply['title']}" if reply.get("title") else "",
                source_id=reply.get("source_id"),
            )
        )
    judgement.answered = [
        Answered(reply["score"], outcome.verdict == RIGHT)
        for reply, outcome in zip(replies, judgement.outcomes, strict=True)
        if not reply["no_answer"]
    ]
    judgement.scores["f1"], judgement.intervals["f1"] = 100 * fmean(f1s), mean_interval(f1s)
    judgement.add_share("exact_match", exact, len(rows))
    judgement.add_share("no_answer", len(rows) - len(judgement.answered), len(rows))
    declined = [one["no_answer"] for row, one in zip(rows, replies, strict=True) if not _references(row)]
    if declined:
        judgement.add_share("no_answer_recall", sum(declined), len(declined))
    return judgement


def _verdict(reply: Json, references: Sequence[str]) -> str:
    if not references:
        return RIGHT if reply["no_answer"] else "unwanted_answer"
    if reply["no_answer"]:
        return "missed_answer"
    if any(holds_answer(reply["answer"], reference) for reference in references):
        return RIGHT
    is_part = any(holds_answer(reference, reply["answer"]) for reference in references)
    return "partial_answer" if is_part else "wrong_answer"


SPEC = EvaluationSpec("answer", _request, _kept, _judge, "f1", ("adaptation",))
