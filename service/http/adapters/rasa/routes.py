"""`/rasa/nlg`. Any error would leave the bot silent, so whatever can be said instead is said with a 200."""

import logging

from fastapi import APIRouter, FastAPI, Request
from prometheus_client import Counter
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from everlearn.core.errors import EverlearnError, InvalidInput, excerpt
from everlearn.core.wire.inference import Generation
from everlearn.core.wire.keys import Role
from memory_store import scope
from service.http.access import allow
from service.http.adapters.rasa import nlu
from service.http.adapters.rasa.filling import Unspeakable, filled_act
from service.http.adapters.rasa.mapping import Bot, BotFiles
from service.http.adapters.rasa.turns import NlgRequest, Turn, read_turn
from service.http.adapters.rasa.variations import Message, one_of, suitable
from service.http.adapters.translating import replies_to
from service.http.bodies import documented
from service.http.context import Context
from service.runtime.batching import CallerGone
from service.runtime.generation.runtime import GenerateRequest

log = logging.getLogger(__name__)

router = APIRouter(tags=["adapters"])

_REPLIES = Counter("everlearn_rasa_replies", "Replies to Rasa, by where their text came from", ["source"])
# Rasa asks for these at /restart and /back, whether or not the bot has them.
_UNSAID_BY_DEFAULT = ("utter_restart", "utter_back")
_REFUSED = "the act is past a limit, or the model is no generator"
_TOKEN = {"name": "token", "in": "query", "description": "A key", "schema": {"type": "string"}}


class Provenance(BaseModel):
    source: str = Field(description="One of `/generate`'s, `domain`, `fallback` or `nothing`")
    version: int | None = None
    reason: str | None = Field(default=None, description="Why the generator's sentence was not used")


class NlgReply(Message):
    everlearn: Provenance = Field(description="Rasa keeps it in the metadata of the bot's event")


def install(app: FastAPI) -> None:
    """Adds the routes and reads the mapping, so that a bad one stops the server from starting."""
    settings = app.state.services.settings
    app.state.rasa_files = settings.rasa_mapping and BotFiles(settings.rasa_mapping, settings)
    app.include_router(router)
    app.include_router(nlu.router)


@router.post(
    "/rasa/nlg",
    response_model_exclude_none=True,
    openapi_extra=documented(NlgRequest) | {"parameters": [_TOKEN]},
)
@allow(Role.INFERENCE)
async def rasa_nlg(request: Request, services: Context) -> NlgReply:
    """Words a Rasa bot's response: from its act, or else as the bot's domain has it, or else a fallback."""
    files: BotFiles | None = request.app.state.rasa_files
    mapped = await run_in_threadpool(files.current) if files else None
    # The mapping and the bot's texts belong to whoever has its models. To other keys there is none.
    own = mapped if mapped and all(map(scope.includes, mapped.models)) else None
    bot = own or Bot()
    try:
        turn = await read_turn(request, services.settings)
        if not own:
            for_key = "" if scope.names() is None else ", or it names a model that this key is not for"
            raise Unspeakable(f"EVERLEARN_RASA_MAPPING is not set{for_key}")
        reply = await _reply(request, bot, turn)
    except Unspeakable as error:
        reply = NlgReply(text=bot.file.fallback, everlearn=Provenance(source="fallback", reason=str(error)))
    _REPLIES.labels(reply.everlearn.source).inc()
    if reply.everlearn.reason:
        log.warning("Rasa got the %s's text: %s", reply.everlearn.source, reply.everlearn.reason)
    return reply


async def _reply(request: Request, bot: Bot, turn: Turn) -> NlgReply:
    # In threads, since a condition or a template may go through all of a long slot.
    variations = await run_in_threadpool(suitable, bot.responses.get(turn.response, []), turn)
    name = excerpt(turn.response)
    has_act = turn.response in bot.acts
    generated = reason = None
    if turn.response in _UNSAID_BY_DEFAULT and not has_act and not variations:
        return NlgReply(everlearn=Provenance(source="nothing"))
    # The act knows nothing of a condition or a language, under which the bot has something else to say.
    if has_act and not any(one.condition or turn.language in one.translation for one in variations):
        try:
            generated = await _generate(request, bot, turn)
        except Unspeakable as error:
            reason = f"the act of {name}: {error}"

    # What the bot's author wrote reads better than plain wording.
    if generated is None or _has_plain_words(generated):
        own = [variation for variation in variations if variation.text or generated is None]
        try:
            message = await run_in_threadpool(one_of, own, turn)
            return NlgReply(**message, everlearn=Provenance(source="domain", reason=reason))
        except Unspeakable as error:
            if generated is None:
                reasons = filter(None, [reason, f"the domain, for {name}: {error}"])
                raise Unspeakable("; ".join(reasons)) from None
    try:
        message = await run_in_threadpool(one_of, variations, turn, generated.text)  # for buttons and images
    except Unspeakable:
        message = {"text": generated.text}
    return NlgReply(**message, everlearn=Provenance(source=generated.source, version=generated.version))


def _has_plain_words(generated: Generation) -> bool:
    """Tells whether the reply is plain wording, or is composed with some."""
    items = generated.explanation.items if generated.explanation and generated.source == "composed" else []
    return generated.source == "plain" or any(item.confidence is None for item in items)


async def _generate(request: Request, bot: Bot, turn: Turn) -> Generation:
    mapped = bot.acts[turn.response]
    act = filled_act(mapped.act, turn.values)
    body = {
        "act": act,
        "model": mapped.model,
        "sources": mapped.sources,
        "explain": True,
        "timeout_ms": bot.file.timeout_ms,
    }
    try:
        reply: Generation = (await replies_to(request, GenerateRequest, [body]))[0]
    except CallerGone:
        raise
    except EverlearnError as error:
        # A refusal's message may quote a value, which is a user's text.
        cause = _REFUSED if isinstance(error, InvalidInput) else error
        raise Unspeakable(f"/generate answered {error.status}: {cause}") from None
    except Exception as error:
        log.exception("can't word a response for Rasa")
        raise Unspeakable(f"the server met {type(error).__name__}") from None
    return reply
