"""Rasa's NLU data, in YAML."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

import yaml

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.settings import Limits
from everlearn.core.text import checked_unicode
from everlearn.ingest.bots.bot import Bot
from everlearn.ingest.bots.rasa import METADATA_KEY, SECTIONS, Item, read_exported, read_section, whole_text
from everlearn.ingest.record import Records

_TOP_KEY = re.compile(r"(?:nlu|version):(?:\s|$)")
_ANCHOR = re.compile(r"[\w-]+: +&\w")
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # as a chat or a web page puts around it
# With this loader every scalar stays text: an intent may be called `no`.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def recognises(first_lines: list[str]) -> bool:
    lines = [line for line in first_lines if not line.startswith(("#", "---"))]
    starts_so = any(_TOP_KEY.match(line) or _ANCHOR.match(line) for line in lines[:1])
    return starts_so or any(line.startswith("nlu:") for line in lines)


def records(text: IO[str], limits: Limits) -> Records:
    # A bot's files may be joined into one, which then has several lists.
    lists = [value for node in _composed(text, limits) for key, value in _pairs(node) if key.value == "nlu"]
    lists = [blocks for blocks in lists if isinstance(blocks, yaml.SequenceNode)]
    if not lists:
        raise InvalidInput("the YAML has no list called `nlu`, as Rasa's training data does")
    bot = Bot("Rasa NLU YAML")
    for block in (block for blocks in lists for block in blocks.value):
        _read_block(block, bot, limits)
    return bot.records(limits)


def _read_block(block: Any, bot: Bot, limits: Limits) -> None:
    keys = [key.value for key, _ in _pairs(block)]
    sections = [key for key in keys if key in SECTIONS and isinstance(_field(block, key), yaml.ScalarNode)]
    if len(sections) != 1 or (keys != sections and keys.count("examples") != 1):
        form = f"one of {', '.join(SECTIONS)}, and one 'examples'"
        bot.skip(f"a block needs its own '- ', {form}", block.start_mark.line + 1)
        return
    name, examples = _field(block, sections[0]).value, _examples(_field(block, "examples"))
    ours = _field(_field(block, "metadata"), METADATA_KEY)
    if sections == ["intent"] and isinstance(ours, yaml.ScalarNode):
        read_exported(bot, name, ours.value, examples, limits)
    else:
        read_section(bot, sections[0], name, examples, limits)


def _composed(text: IO[str], limits: Limits) -> list[Any]:
    """Parses YAML to nodes, which are all in memory at once."""
    content = _FENCE.sub("", whole_text(text, "YAML", limits))
    if not content.isascii():
        for number, line in enumerate(io.StringIO(content), 1):
            checked_unicode(line, f"line {number}")
    try:
        _check_events(content, limits)
        return list(yaml.compose_all(content, _LOADER))
    except yaml.MarkedYAMLError as error:
        place = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInput(f"not valid YAML: {error.problem}{place}") from None
    except yaml.YAMLError:
        raise InvalidInput("not valid YAML: it holds a control character") from None


def _check_events(content: str, limits: Limits) -> None:
    """Checks the depth and the count of values, and refuses aliases, which can stand for billions."""
    depth = 0
    for count, event in enumerate(yaml.parse(content, _LOADER)):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent) and event.start_mark:
            raise InvalidInput(f"line {event.start_mark.line + 1}: YAML aliases are not read; write it out")
        if depth > limits.max_nesting:
            raise InvalidInput(f"the YAML is nested deeper than {limits.cite('max_nesting')}")
        if count > limits.max_json_values:
            raise TooLarge(f"the YAML has more values than {limits.cite('max_json_values')}; split it")


def _pairs(node: Any) -> list[tuple[Any, Any]]:
    return list(node.value) if isinstance(node, yaml.MappingNode) else []


def _field(node: Any, name: str) -> Any:
    return next((value for key, value in _pairs(node) if key.value == name), None)


def _examples(node: Any) -> Iterator[Item]:
    if isinstance(node, yaml.ScalarNode):
        first_line = node.start_mark.line + (2 if node.style else 1)  # a block starts below its `|`
        for number, line in enumerate(node.value.split("\n"), first_line):
            if line.strip().startswith("-"):
                yield number, line.strip()[1:]
            elif line.strip():
                yield number, InvalidInput("an example must start with '- '")
    for entry in node.value if isinstance(node, yaml.SequenceNode) else ():
        text = _field(entry, "text") or entry
        example = text.value if isinstance(text, yaml.ScalarNode) else InvalidInput("'text' is missing")
        yield entry.start_mark.line + 1, example
