"""Recognises the exports that are one JSON object, and reads the format of chatbot tutorials."""

from collections.abc import Callable
from typing import Any

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.ingest.bots import luis, rasa, watson
from everlearn.ingest.bots.bot import Bot, list_in, objects_in
from everlearn.ingest.record import Records

Reader = Callable[[dict[str, Any], Bot], None]


def format_of(export: dict[str, Any]) -> tuple[str, Reader] | None:
    """Gives the name of an export's format, and its reader."""
    match export:
        case {"rasa_nlu_data": dict()}:
            return "Rasa NLU data", rasa.read_json
        case {"luis_schema_version": _}:
            return "LUIS app", luis.read_luis
        case {"utterances": [{"text": _, "intent": _}, *_]} if "intents" in export or "entities" in export:
            return "LUIS app", luis.read_luis
        case {"assets": {"utterances": list()}}:
            return "CLU project", luis.read_clu
        case {"workspace": {"intents": list()}} | {"intents": list(), "counterexamples": list()}:
            return "Watson Assistant skill", watson.read
        case {"intents": [{"intent": _, "examples": [] | [dict(), *_]}, *_]}:
            return "Watson Assistant skill", watson.read
        case {"intents": list(intents)} if any(map(_is_tutorial_intent, intents)):
            return "intents with patterns", _read_tutorial
        case _ if _is_tutorial_intent(export):  # one of a list with another name, or with none
            return "intents with patterns", lambda intent, bot: _read_tutorial({"intents": [intent]}, bot)
    return None


def records(export: dict[str, Any], format_name: str, read: Reader, limits: Limits) -> Records:
    bot = Bot(format_name)
    try:
        read(export, bot)
    except InvalidInput as error:
        raise InvalidInput(f"read as {format_name}: {error}") from None
    return bot.records(limits)


def _is_tutorial_intent(intent: Any) -> bool:
    match intent:
        case {"patterns": list(), "tag": _} | {"patterns": list(), "intent": _}:
            return True
    return False


def _read_tutorial(export: dict[str, Any], bot: Bot) -> None:
    for intent in objects_in(export, "intents"):
        # A fallback has no patterns, or one that is empty.
        patterns = [one for one in list_in(intent, "patterns") if not isinstance(one, str) or one.strip()]
        bot.left_out["intents that have no patterns"] += not patterns
        for pattern in patterns:
            bot.add(pattern, intent.get("tag", intent.get("intent")))
