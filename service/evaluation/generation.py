"""Judges a generator's sentences by the verifier's verdicts, since an act has many right wordings."""

from collections import Counter
from collections.abc import Mapping, Sequence

from everlearn.core.priority import yield_to_requests
from everlearn.core.reports import Scores
from everlearn.core.wire.evaluations import RIGHT, Outcome, RefusalCount
from service.evaluation.spec import COMMONEST, REFUSED, EvaluationSpec, Json, Judgement


def _request(row: Json) -> Json:
    return {"act": row["act"], "explain": True}


def _kept(reply: Json) -> Json:
    items = reply["explanation"]["items"]
    confidences = [item["confidence"] for item in items if item["confidence"] is not None]
    return {
        "text": reply["text"],
        "source": reply["source"],
        "confidence": min(confidences, default=None),
        "plain": [f"{one['intent']}({one['slot'] or ''})" for one in items if one["confidence"] is None],
        "reasons": list(dict.fromkeys(one["reason"] for one in reply["explanation"].get("refused", ()))),
    }


def _judge(rows: Sequence[Json], replies: Sequence[Json], options: Mapping[str, str]) -> Judgement:
    judgement = Judgement(outcomes=list(map(_outcome, replies)), scores=_text_scores(rows, replies))
    judgement.add_share("plain", sum(reply.get("source") == "plain" for reply in replies), len(replies))
    reasons = Counter(reason for reply in replies for reason in reply.get("reasons", ()))
    judgement.tables["refusals"] = [
        RefusalCount(reason=reason, count=count) for reason, count in reasons.most_common(COMMONEST)
    ]
    return judgement


def _outcome(reply: Json) -> Outcome:
    if REFUSED in reply:
        return Outcome(verdict="unworded", given="", detail=reply[REFUSED])
    verdict, notes = RIGHT, [f"source: {reply['source']}"]
    if reply["source"] == "plain":
        verdict = "plain"
    elif reply["plain"]:
        verdict = "partly_plain"
        notes.append(f"in plain wording: {', '.join(reply['plain'])}")
    notes += [f"the best candidate was refused: {reason}" for reason in reply["reasons"][:1]]
    return Outcome(verdict=verdict, given=reply["text"], score=reply["confidence"], detail="; ".join(notes))


def _text_scores(rows: Sequence[Json], replies: Sequence[Json]) -> Scores:
    # These are slow to import, and the process that reads an upload needs none of them.
    from everlearn.generation.delexicalizer import Delexicalizer
    from everlearn.generation.example import GenerationExample
    from everlearn.generation.metrics import bleu, slot_error_rate

    examples = [GenerationExample.from_json(row) for row in rows]
    # Values that the file's own rows reword are not counted as missing.
    delexicalizer = Delexicalizer.learned([("", example) for example in examples])
    wanted = delexicalizer.rows(("", example) for example in examples)
    served = [
        "" if REFUSED in reply else delexicalizer.row(example.act, reply["text"], "").template
        for example, reply in yield_to_requests(zip(examples, replies, strict=True))
    ]
    shapes = [row.shape for row in wanted]
    return {
        "ser": slot_error_rate(served, shapes),
        "bleu": bleu(served, shapes, [row.template for row in wanted]),
    }


SPEC = EvaluationSpec(
    "generate", _request, _kept, _judge, RIGHT, is_about_row=lambda error: "unworded" in error.members
)
