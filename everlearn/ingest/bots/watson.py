"""Watson Assistant's workspaces and skills."""

import re
from collections.abc import Iterator
from itertools import cycle
from typing import Any

from everlearn.classification.example import OUT_OF_SCOPE
from everlearn.ingest.bots.bot import Bot, list_in, objects_in
from everlearn.ingest.spans import Span

# @city, @city:York and @city:(New York)
_REFERENCE = re.compile(r"(?<!\w)@([\w-]++)(?::(?:\(([^()]{1,64})\)|([\w-]++)))?")
_MAX_VALUE_CHARS = 64  # Watson's own limit


def read(skill: dict[str, Any], bot: Bot) -> None:
    workspace = skill["workspace"] if isinstance(skill.get("workspace"), dict) else skill
    values = _read_entities(workspace, bot)
    for intent in objects_in(workspace, "intents"):
        for example in objects_in(intent, "examples"):
            text, spans = example.get("text"), objects_in(example, "mentions")
            # Once an entity has a mention, Watson learns it from context, and no longer matches its values.
            bot.matched_lists -= {str(mention.get("entity")) for mention in spans}
            if isinstance(text, str) and not spans:
                text, spans = _with_values(text, values)
            bot.add(text, intent.get("intent"), spans)
    for example in objects_in(workspace, "counterexamples"):
        bot.add(example.get("text"), OUT_OF_SCOPE)


def _read_entities(workspace: dict[str, Any], bot: Bot) -> dict[str, Iterator[str]]:
    """Defines the entities' lists, and gives each one's values in endless turn."""
    values: dict[str, Iterator[str]] = {}
    for entity in objects_in(workspace, "entities"):
        name, entries = str(entity.get("entity")), objects_in(entity, "values")
        listed = [entry for entry in entries if entry.get("type") != "patterns"]
        bot.left_out["patterns"] += len(entries) - len(listed)
        bot.left_out["system entities"] += name.startswith("sys-")
        for entry in listed:
            bot.define(name, entry.get("value"), [entry.get("value"), *list_in(entry, "synonyms")])
        if given := [str(entry["value"])[:_MAX_VALUE_CHARS] for entry in listed if entry.get("value")]:
            bot.matched_lists.add(name)
            values[name] = cycle(given)
    return values


def _with_values(example: str, values: dict[str, Iterator[str]]) -> tuple[str, list[Span]]:
    """Puts a value in place of each reference to an entity, since no user would write `@city`."""
    spans: list[Span] = []
    growth = 0

    def value_for(reference: re.Match[str]) -> str:
        nonlocal growth
        if reference[1] not in values:
            return reference[0]
        value = reference[2] or reference[3] or next(values[reference[1]])
        start = reference.start() + growth
        spans.append({"entity": reference[1], "start": start, "end": start + len(value)})
        growth += len(value) - len(reference[0])
        return value

    return _REFERENCE.sub(value_for, example), spans
