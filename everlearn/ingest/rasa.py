"""Rasa's NLU data, in YAML."""

import re
from collections.abc import Iterator
from typing import IO, Any

import yaml

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.core.text import checked_unicode
from everlearn.ingest.record import Record, Records, Remark

_TOP_KEY = re.compile(r"(?:nlu|version):(?:\s|$)")
_ANCHOR = re.compile(r"[\w-]+: +&\w")
# [Ely](city), [Ely]{"entity": "city"}, and [Ely][{"entity": "city"}, {"entity": "stop"}]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\{[^\[\]]+\}\])")
_LOADER = getattr(
    yaml, "CBaseLoader", yaml.BaseLoader
)  # every scalar stays text: an intent may be called `no`


def recognises(first_lines: list[str]) -> bool:
    lines = [line for line in first_lines if not line.startswith(("#", "---"))]
    return any(line.startswith("nlu:") for line in lines) or any(
        _TOP_KEY.match(line) or _ANCHOR.match(line) for line in lines[:1]
    )


def records(text: IO[str], limits: Limits) -> Records:
    yield Remark("Rasa NLU YAML")
    blocks = _field(_composed(checked_unicode(text.read()), limits), "nlu")
    if not isinstance(blocks, yaml.SequenceNode):
        raise InvalidInput("the YAML has no list called `nlu`, as Rasa's training data does")
    for block in blocks.value:
        intent, examples = _field(block, "intent"), _field(block, "examples")
        if isinstance(intent, yaml.ScalarNode):  # synonyms, regexes and lookups are not examples
            for line, example in _examples(examples):
                fields = (
                    example
                    if isinstance(example, InvalidInput)
                    else {"text": _ENTITY.sub(r"\1", example), "label": intent.value}
                )
                yield Record(fields, line, True)


def _composed(content: str, limits: Limits) -> Any:
    """The events are checked first, since composing recurses, and aliases can stand for billions of rows."""
    try:
        depth = 0
        for event in yaml.parse(content, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.max_nesting:
                raise InvalidInput(f"the YAML is nested deeper than {limits.cite('max_nesting')}")
            if isinstance(event, yaml.AliasEvent) and event.start_mark:
                raise InvalidInput(
                    f"line {event.start_mark.line + 1}: YAML aliases are not read; write it out"
                )
        return yaml.compose(content, _LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = (
            f"{getattr(error, 'problem', '')} at line {mark.line + 1}"
            if mark
            else "it holds a control character"
        )
        raise InvalidInput(f"not valid YAML: {cause}") from None


def _field(node: Any, name: str) -> Any:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for key, value in pairs if key.value == name), None)


def _examples(node: Any) -> Iterator[tuple[int, str | InvalidInput]]:
    if isinstance(node, yaml.ScalarNode):
        for number, line in enumerate(node.value.split("\n"), node.start_mark.line + 1 + bool(node.style)):
            if line.strip().startswith("-"):
                yield number, line.strip()[1:]
            elif line.strip():
                yield number, InvalidInput("an example must start with '- '")
    for entry in node.value if isinstance(node, yaml.SequenceNode) else ():
        text = _field(entry, "text") or entry
        yield (
            entry.start_mark.line + 1,
            text.value if isinstance(text, yaml.ScalarNode) else InvalidInput("'text' is missing"),
        )
