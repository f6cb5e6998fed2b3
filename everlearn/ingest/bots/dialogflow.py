"""Dialogflow ES: a zip with a JSON file for each intent and entity, and one for each of their languages."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from everlearn.classification.example import OUT_OF_SCOPE
from everlearn.core.errors import InvalidInput, TooLarge, excerpt
from everlearn.core.json_text import parse_json, scalar_text
from everlearn.core.settings import Limits
from everlearn.ingest.archives import Archive
from everlearn.ingest.bots.bot import Bot, list_in, objects_in
from everlearn.ingest.record import Records
from everlearn.ingest.spans import Span
from everlearn.ingest.streams import decoded

_IN_A_LANGUAGE = re.compile(r"(.+)_(?:usersays|entries)_([A-Za-z0-9-]+)", re.DOTALL)

# Takes an intent or an entity, a list of its phrases or entries, and its language if there are several.
_PartReader = Callable[[Bot, dict[str, Any], list[dict[str, Any]], str | None], None]


def recognises(archive: Archive) -> bool:
    return any(path.name == "agent.json" or "_usersays_" in path.name for path in archive.paths)


def records(archive: Archive, limits: Limits, encoding: str | None) -> Records:
    if any(path.parent.name == "trainingPhrases" for path in archive.paths):
        raise InvalidInput("the zip is a Dialogflow CX agent, and only Dialogflow ES is read")
    bot = Bot("Dialogflow ES agent")
    languages = {parts[2] for path in archive.paths if (parts := _IN_A_LANGUAGE.fullmatch(path.stem))}

    def read_folder(folder: str, list_name: str, read: _PartReader) -> None:
        for name, files in _files_by_name(archive, folder).items():
            definition = {"name": name}
            for language, path in files:
                try:
                    content = _content(archive, path, limits, encoding)
                    if language is None and isinstance(content, dict):
                        definition |= content
                        content = content.get(list_name)  # as exports of 2017 have it
                    if parts := objects_in({list_name: content}, list_name):
                        read(bot, definition, parts, language if len(languages) > 1 else None)
                except (InvalidInput, TooLarge) as error:
                    raise (TooLarge if isinstance(error, TooLarge) else InvalidInput)(
                        f"{excerpt(str(path), 200)}: {error}"
                    ) from None

    read_folder("intents", "userSays", _read_phrases)
    read_folder("entities", "entries", _read_entries)
    return bot.records(limits)


def _files_by_name(archive: Archive, folder: str) -> dict[str, list[tuple[str | None, PurePosixPath]]]:
    """Groups files by intent or entity, each with its language. The definition, with none, is first."""
    groups: defaultdict[str, list[tuple[str | None, PurePosixPath]]] = defaultdict(list)
    for path in archive.paths:
        if path.parent.name == folder and path.suffix == ".json":
            if parts := _IN_A_LANGUAGE.fullmatch(path.stem):
                groups[parts[1]].append((parts[2], path))
            else:
                groups[path.stem].insert(0, (None, path))
    return groups


def _content(archive: Archive, path: PurePosixPath, limits: Limits, encoding: str | None) -> Any:
    with (
        archive.unpacked(path) as file,
        decoded(file, encoding or json.detect_encoding(file.read(4))) as text,
    ):
        content = text.read(limits.max_row_chars + 1)
    if len(content) > limits.max_row_chars:
        raise TooLarge(f"it has more characters than {limits.cite('max_row_chars')}")
    return parse_json(content.lstrip("\ufeff"), limits)


def _read_phrases(
    bot: Bot, intent: dict[str, Any], phrases: list[dict[str, Any]], language: str | None
) -> None:
    if isinstance(priority := intent.get("priority"), int) and priority < 0:
        bot.left_out["phrases of ignored intents"] += len(phrases)
        return
    label = OUT_OF_SCOPE if intent.get("fallbackIntent") else intent["name"]
    for phrase in phrases:
        text, spans = _joined(objects_in(phrase, "data"))
        if phrase.get("isTemplate") and "@" in text:  # it has entities' names where their values would be
            bot.left_out["templates"] += 1
        else:
            bot.add(text, label, spans, domain=language)


def _joined(parts: list[dict[str, Any]]) -> tuple[str, list[Span]]:
    """Joins a phrase's parts. An entity is named by its parameter, which tells `from` from `to`."""
    text, spans = "", []
    for part in parts:
        words = scalar_text(part.get("text", ""), "a part's 'text'")
        entity_type = str(part.get("meta") or "").removeprefix("@")
        entity = str(part.get("alias") or entity_type)
        if entity and entity_type != "sys.ignore" and words.strip():
            place = {"start": len(text), "end": len(text) + len(words)}
            spans.append({"entity": entity, "list": entity_type, **place})
        text += words
    return text, spans


def _read_entries(bot: Bot, entity: dict[str, Any], entries: list[dict[str, Any]], _: str | None) -> None:
    if entity.get("isRegexp"):
        bot.left_out["regexes"] += len(entries)
        return
    for entry in entries:
        value = entry.get("value")
        if entity.get("isEnum") and "@" in str(value):  # a pattern of other entities
            bot.left_out["composite entries"] += 1
        else:
            bot.define(str(entity["name"]), value, [*list_in(entry, "synonyms"), value])
