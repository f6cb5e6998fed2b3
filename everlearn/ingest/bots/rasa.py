"""What Rasa's three formats of NLU data share, and the two of Rasa 1: JSON and Markdown."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from everlearn.classification.example import OUT_OF_SCOPE
from everlearn.core.errors import InvalidInput, TooLarge, excerpt
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits
from everlearn.ingest.annotations import unambiguous_label
from everlearn.ingest.bots.bot import Bot, list_in, objects_in
from everlearn.ingest.record import Records
from everlearn.ingest.spans import Span, in_our_form

SECTIONS = ("intent", "synonym", "lookup", "regex")
FALLBACK_INTENT = "nlu_fallback"
METADATA_KEY = "everlearn"  # in the `metadata` of an intent that we exported

# [Ely](city), [Ely](city:ELY), [Ely]{"entity": "city"}, and [Ely][{"entity": "city"}, {"entity": "stop"}]
_ENTITY = re.compile(r"\[([^\[\]]++)\](?:\(([^()]++)\)|(\{[^{}]++\}|\[\s*+\{[^\[\]]++\]))")
_HEADING = re.compile(rf"\s*+##\s*+({'|'.join(SECTIONS)})\s*+:(.*)", re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)

Item = tuple[int, str | InvalidInput]  # an entry of a section, with its line


def whole_text(text: IO[str], what: str, limits: Limits) -> str:
    content = text.read(limits.max_row_chars + 1)
    if len(content) > limits.max_row_chars:
        raise TooLarge(f"the {what} has more characters than {limits.cite('max_row_chars')}; split it")
    return content.replace("\ufeff", "")  # files that were joined carry a mark at each seam


def read_section(bot: Bot, section: str, name: str, items: Iterable[Item], limits: Limits) -> None:
    """Reads the entries under one of `SECTIONS`."""
    if section == "regex":
        bot.left_out["regexes"] += sum(1 for _ in items)
        return
    for line, item in items:
        try:
            if isinstance(item, InvalidInput):
                raise item
            if section == "intent":
                _add(bot, *_without_markup(item, limits), name, line)
            elif section == "synonym":
                bot.define(None, name, [item])
            else:
                bot.define(name, None, [item])
        except InvalidInput as error:
            bot.skip(str(error), line)


def read_exported(bot: Bot, intent: str, metadata: str, items: Iterable[Item], limits: Limits) -> None:
    """Reads an intent that we exported. Each example is a row as it stands, with the metadata's fields."""
    if not isinstance(fields := parse_json(metadata, limits), dict):
        raise InvalidInput(f"the metadata {METADATA_KEY!r} of {excerpt(intent)} must be a JSON object")
    label = unambiguous_label(intent, is_table=False)
    for line, item in items:
        try:
            if isinstance(item, InvalidInput):
                raise item
            bot.add_literal(literal_row(item.strip(), fields, limits) | {"label": label}, line)
            fields.pop("synonyms", None)  # they are the first row's
        except InvalidInput as error:
            bot.skip(str(error), line)


def literal_row(example: str, metadata: dict[str, Any], limits: Limits) -> dict[str, Any]:
    """Reads one exported example. What a person has since changed in it wins over the metadata."""
    row = {name: metadata[name] for name in ("expecting", "synonyms") if name in metadata}
    if metadata.get("example") == example:
        return row | {"text": metadata.get("text"), "entities": metadata.get("entities")}
    text, spans = _without_markup(example, limits)
    is_unmarked = not spans and metadata.get("entities", []) is None
    return row | {"text": text, "entities": None if is_unmarked else in_our_form(spans, text)}


def _without_markup(example: str, limits: Limits) -> tuple[str, list[Span]]:
    spans: list[Span] = []
    removed = 0
    for marked in _ENTITY.finditer(example):
        start = marked.start() - removed
        removed += len(marked[0]) - len(marked[1])
        spans += [
            one | {"start": start, "end": start + len(marked[1])} for one in _entities_of(marked, limits)
        ]
    return _ENTITY.sub(r"\1", example), spans


def _entities_of(marked: re.Match[str], limits: Limits) -> list[dict[str, Any]]:
    if marked[2]:
        entity, _, value = marked[2].partition(":")
        return [{"entity": entity.strip(), "value": value.strip() or None}]
    try:
        given = parse_json(marked[3], limits)
    except InvalidInput:
        given = None
    entities = given if isinstance(given, list) else [given]
    if not all(isinstance(one, dict) for one in entities):
        raise InvalidInput(f"the entity's markup {excerpt(marked[0])} is not valid JSON")
    return entities


def _add(bot: Bot, text: Any, spans: list[Span], intent: Any, line: int | None = None) -> None:
    for span in spans:
        bot.left_out["entities' groups"] += span.get("group") is not None
        match span:
            case {"value": str(value), "start": int(start), "end": int(end)} if isinstance(text, str):
                if value != text[start:end]:  # Rasa takes it for a synonym everywhere
                    bot.define(None, value, [text[start:end]])
    bot.add(text, OUT_OF_SCOPE if intent == FALLBACK_INTENT else intent, spans, line)


def read_json(export: dict[str, Any], bot: Bot) -> None:
    data = export["rasa_nlu_data"]
    for entry in objects_in(data, "entity_synonyms"):
        bot.define(None, entry.get("value"), list_in(entry, "synonyms"))
    for table in objects_in(data, "lookup_tables"):
        if isinstance(table.get("elements"), str):
            bot.left_out["lookup tables in other files"] += 1
        else:
            bot.define(str(table.get("name")), None, list_in(table, "elements"))
    bot.left_out["regexes"] += len(list_in(data, "regex_features"))
    for example in objects_in(data, "common_examples"):
        _add(bot, example.get("text"), objects_in(example, "entities"), example.get("intent"))


def is_markdown(first_lines: list[str]) -> bool:
    return any(map(_HEADING.match, first_lines))


def markdown_records(text: IO[str], limits: Limits) -> Records:
    bot = Bot("Rasa NLU Markdown")
    content = _COMMENT.sub(
        lambda comment: "\n" * comment[0].count("\n"), whole_text(text, "Markdown", limits)
    )
    for section, name, line, entry in _markdown_entries(content):
        if entry.startswith(("-", "*", "+")):
            read_section(bot, section, name, [(line, entry[1:])], limits)
        elif section == "lookup":
            bot.left_out["lookup tables in other files"] += 1
        else:
            bot.skip("an example must start with '- '", line)
    return bot.records(limits)


def _markdown_entries(content: str) -> Iterator[tuple[str, str, int, str]]:
    """Yields each line under one of `SECTIONS`. Any other heading, such as a story's, ends the section."""
    heading = None
    for number, line in enumerate(map(str.strip, content.split("\n")), 1):
        if line.startswith("##"):
            heading = _HEADING.match("##" + line.lstrip("#"))
        elif heading and line.strip("-") and not line.startswith(("#", "```")):
            yield heading[1].lower(), heading[2].strip(), number, line
