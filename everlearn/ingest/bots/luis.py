"""LUIS, and its successor, Azure's conversational language understanding (CLU)."""

from typing import Any

from everlearn.classification.example import OUT_OF_SCOPE
from everlearn.ingest.bots.bot import Bot, list_in, objects_in

_UNUSED_IN_LUIS = {
    "patterns": "patterns",
    "regex_entities": "regex entities",
    "prebuiltEntities": "prebuilt entities",
    "bing_entities": "prebuilt entities",
}


def read_luis(app: dict[str, Any], bot: Bot) -> None:
    _read_utterances(app, bot)
    for entity in objects_in(app, "closedLists"):
        bot.matched_lists.add(name := str(entity.get("name")))
        for entry in objects_in(entity, "subLists"):
            value = entry.get("canonicalForm")
            bot.define(name, value, [value, *list_in(entry, "list")])
    for field, what in _UNUSED_IN_LUIS.items():
        bot.left_out[what] += len(list_in(app, field))


def read_clu(project: dict[str, Any], bot: Bot) -> None:
    _read_utterances(project["assets"], bot)
    for entity in objects_in(project["assets"], "entities"):
        name = str(entity.get("category"))
        for entry in objects_in(entity["list"], "sublists") if isinstance(entity.get("list"), dict) else ():
            for synonyms in objects_in(entry, "synonyms"):  # one for each language
                bot.define(name, entry.get("listKey"), list_in(synonyms, "values"))
            if "learned" not in list_in(entity, "requiredComponents"):
                bot.matched_lists.add(name)
        bot.left_out["regex entities"] += bool(entity.get("regex"))
        bot.left_out["prebuilt entities"] += bool(entity.get("prebuilts"))


def _read_utterances(parent: dict[str, Any], bot: Bot) -> None:
    for utterance in objects_in(parent, "utterances"):
        intent = utterance.get("intent")
        bot.add(
            utterance.get("text"), OUT_OF_SCOPE if intent == "None" else intent, utterance.get("entities")
        )
