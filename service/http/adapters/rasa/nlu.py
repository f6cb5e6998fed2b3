"""`/rasa/model/parse`: a classifier as a Rasa bot's NLU server."""

import re
from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from everlearn.classification.mentions import ROLE_MARK
from everlearn.core.errors import InvalidInput
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.core.validation import Strict
from everlearn.core.wire.inference import Classification, Entity, LabelScore
from everlearn.core.wire.keys import Role
from service.http.access import allow
from service.http.adapters.translating import envelope, replies_to
from service.http.bodies import documented, json_body
from service.http.context import Context
from service.runtime.classification.runtime import ClassifyRequest

router = APIRouter(tags=["adapters"])

_FALLBACK = "nlu_fallback"
_RANKING_LENGTH = 10
# /book, /book@0.9 and /book{"area": "north"}
_PAYLOAD = re.compile(r"/([^\s{@/]++(?:/[^\s{@/]++)?)(?:@(\d*\.?\d+))?\s*+(\{.*\})?", re.DOTALL)
_MAX_PAYLOAD_CHARS = 16 * 1024  # it is parsed on the event loop


def _is_none(value: Any) -> bool:
    return value is None


class ParseRequest(Strict, json_schema_extra={"additionalProperties": True}):
    text: str = Field(examples=["my card hasn't arrived"])
    token: str | None = Field(None, description="A key, in the body's first 16 KiB")


class RasaIntent(BaseModel):
    name: str
    confidence: float


class RasaEntity(BaseModel):
    entity: str
    value: Any
    start: int
    end: int
    role: str | None = Field(default=None, exclude_if=_is_none)
    confidence_entity: float | None = Field(default=None, exclude_if=_is_none)


class ParseReply(BaseModel):
    text: str
    intent: RasaIntent
    intent_ranking: list[RasaIntent]
    entities: list[RasaEntity] = []
    response_selector: dict[str, Any] | None = Field(
        default=None, description="Only if the model has retrieval intents", exclude_if=_is_none
    )


@router.post("/rasa/model/parse", openapi_extra=documented(ParseRequest))
@allow(Role.INFERENCE)
async def rasa_parse(request: Request, services: Context) -> ParseReply:
    """Gives a message's intent and entities, as Rasa's NLU server does."""
    return await _parse(request, None, services.settings)


@router.post("/rasa/{model}/model/parse", openapi_extra=documented(ParseRequest))
@allow(Role.INFERENCE)
async def rasa_parse_with_model(request: Request, services: Context, model: str) -> ParseReply:
    """Does the same with a classifier of another name than `classifier`."""
    return await _parse(request, model, services.settings)


async def _parse(request: Request, model: str | None, limits: Limits) -> ParseReply:
    text = envelope(ParseRequest, await json_body(request, limits)).text
    if not text.strip():  # as a channel sends for a picture
        return _reply(text, [], is_out_of_scope=True)
    if reply := _from_payload(text, limits):
        return reply
    body = {"text": text, "model": model, "top_k": limits.max_labels}
    found: Classification = (await replies_to(request, ClassifyRequest, [body]))[0]
    reply = _reply(text, found.scores, found.out_of_scope)
    reply.entities = list(map(_entity, found.entities))
    return reply


def _reply(text: str, scores: list[LabelScore], is_out_of_scope: bool = False) -> ParseReply:
    """Ranks the intents. Rasa knows `faq/fees` as `faq`, and takes the rest from `response_selector`."""
    by_intent: defaultdict[str, list[LabelScore]] = defaultdict(list)
    for one in scores:
        by_intent[one.label.partition("/")[0] or one.label].append(one)
    ranking = [
        RasaIntent(name=name, confidence=min(sum(one.score for one in own), 1.0))
        for name, own in by_intent.items()
    ]
    ranking.sort(key=lambda intent: -intent.confidence)
    if is_out_of_scope:
        ranking.insert(0, RasaIntent(name=_FALLBACK, confidence=1.0))
    reply = ParseReply(text=text, intent=ranking[0], intent_ranking=ranking[:_RANKING_LENGTH])
    # A story may run `utter_faq` after any intent, and Rasa fails if there is no selection then.
    if selections := {name: _selection(own) for name, own in by_intent.items() if own[0].label != name}:
        reply.response_selector = selections | {"all_retrieval_intents": list(selections)}
    return reply


def _selection(scores: list[LabelScore]) -> dict[str, Any]:
    ranking = [
        {"intent_response_key": one.label, "confidence": one.score} for one in scores[:_RANKING_LENGTH]
    ]
    return {"response": ranking[0] | {"utter_action": f"utter_{scores[0].label}"}, "ranking": ranking}


def _entity(found: Entity) -> RasaEntity:
    entity, _, role = found.entity.partition(ROLE_MARK)
    place = {"start": found.start, "end": found.end}
    return RasaEntity(
        entity=entity, role=role or None, value=found.value, confidence_entity=found.score, **place
    )


def _from_payload(text: str, limits: Limits) -> ParseReply | None:
    """Reads a button's payload, which Rasa leaves to its NLU server like any other message."""
    payload = _PAYLOAD.fullmatch(text.strip()) if len(text) <= _MAX_PAYLOAD_CHARS else None
    if not payload:
        return None
    try:
        given = parse_json(payload[3] or "{}", limits)
    except InvalidInput:
        given = {}  # as in Rasa, the intent still holds
    reply = _reply(text, [LabelScore(label=payload[1], score=min(float(payload[2] or 1), 1.0))])
    start, end = text.find("{"), text.rfind("}") + 1
    reply.entities = [
        RasaEntity(entity=entity, value=value, start=start, end=end)
        for entity, values in given.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return reply
