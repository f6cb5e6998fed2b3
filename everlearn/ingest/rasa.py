"""Rasa's NLU data, in YAML."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

import yaml

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.settings import Limits
from everlearn.core.text import checked_unicode
from everlearn.ingest.record import Record, Records, Remark

_TOP_KEY = re.compile(r"(?:nlu|version):(?:\s|$)")
_ANCHOR = re.compile(r"[\w-]+: +&\w")
# [Ely](city), [Ely]{"entity": "city"}, and [Ely][{"entity": "city"}, {"entity": "stop"}]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\{[^\[\]]+\}\])")
# With this loader every scalar stays text: an intent may be called `no`.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def recognises(first_lines: list[str]) -> bool:
    lines = [line for line in first_lines if not line.startswith(("#", "---"))]
    starts_so = any(_TOP_KEY.match(line) or _ANCHOR.match(line) for line in lines[:1])
    return starts_so or any(line.startswith("nlu:") for line in lines)


def records(text: IO[str], limits: Limits) -> Records:
    yield Remark("Rasa NLU YAML")
    blocks = _field(_composed(text, limits), "nlu")
    if not isinstance(blocks, yaml.SequenceNode):
        raise InvalidInput("the YAML has no list called `nlu`, as Rasa's training data does")
    for block in blocks.value:
        intent, examples = _field(block, "intent"), _field(block, "examples")
        if isinstance(intent, yaml.ScalarNode):  # synonyms, regexes and lookups are not examples
            for line, example in _examples(examples):
                if isinstance(example, InvalidInput):
                    yield Record(example, line)
                else:
                    yield Record({"text": _ENTITY.sub(r"\1", example), "label": intent.value}, line, True)


def _composed(text: IO[str], limits: Limits) -> Any:
    """Parses YAML to nodes, which are all in memory at once."""
    content = text.read(limits.max_row_chars + 1)
    if len(content) > limits.max_row_chars:
        raise TooLarge(f"the YAML has more characters than {limits.cite('max_row_chars')}; split it")
    if not content.isascii():
        for number, line in enumerate(io.StringIO(content), 1):
            checked_unicode(line, f"line {number}")
    try:
        _check_events(content, limits)
        return yaml.compose(content, _LOADER)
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


def _field(node: Any, name: str) -> Any:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _examples(node: Any) -> Iterator[tuple[int, str | InvalidInput]]:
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
