"""The operator's file that gives each response its act, and the bot's own files that it points to."""

import logging
import re
import threading
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import yaml
from pydantic import Field, ValidationError

from everlearn.acts import Act, parse_act, with_domain
from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.json_text import Number
from everlearn.core.settings import Limits
from everlearn.core.validation import Name, Strict, validated
from everlearn.generation.search import Source
from everlearn.kinds import KINDS
from service.http.adapters.rasa.filling import has_stray_braces
from service.http.adapters.rasa.variations import Variation

log = logging.getLogger(__name__)

_PATTERNS = Path(__file__).with_name("patterns.yaml")


class _Loader(yaml.SafeLoader):
    """Reads YAML 1.2 as Rasa does, where `no` and `14:40` are text. Numbers keep their digits."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "0|-?[1-9][0-9]*",
    "float": r"-?[0-9]+\.[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: Number(node.value))


class _Choices(Strict):
    model: Name | None = None
    domain: str | None = None
    sources: list[Source] | None = Field(default=None, min_length=1)


class _Entry(_Choices):
    act: Any


class MappingFile(_Choices):
    acts: dict[str, Any] = Field(default_factory=dict)
    responses_from: str | list[str] = Field(default_factory=list)
    fallback: str = Field(default="Sorry, I can't answer that right now.", min_length=1)
    timeout_ms: float = Field(default=5000, gt=0)


class MappedAct(NamedTuple):
    act: Act
    model: str | None
    sources: list[Source] | None


@dataclass(frozen=True)
class Bot:
    """What the mapping and the bot's files said when they were last read."""

    file: MappingFile = field(default_factory=MappingFile)
    acts: dict[str, MappedAct] = field(default_factory=dict)
    responses: dict[str, list[Variation]] = field(default_factory=dict)

    @cached_property
    def models(self) -> set[str]:
        """Names the generators that speak for the bot."""
        named = {mapped.model for mapped in self.acts.values()} or {self.file.model}
        return {name or KINDS[Kind.GENERATION].default_model for name in named}


class BotFiles:
    """Reads the mapping and the bot's files again when they change, so a correction needs no restart."""

    def __init__(self, mapping: Path, limits: Limits) -> None:
        self._mapping = mapping
        self._limits = limits
        self._lock = threading.Lock()
        self._bot = Bot()
        self._read()

    def current(self) -> Bot:
        with self._lock:
            if self._stamps() != self._stamps_read:
                try:
                    self._read()
                except InvalidInput as error:
                    log.error("%s; what was read before stays in use", error)
            return self._bot

    def _read(self) -> None:
        self._file = self._bot.file
        source = self._mapping
        self._stamps_read = self._stamps()
        try:
            self._file = validated(MappingFile, _document(source))
            self._stamps_read = self._stamps_read[:1] + self._stamps()[1:]  # it may point to other files now
            acts = {name: self._act(name, entry) for name, entry in self._file.acts.items()}
            responses: dict[str, list[Variation]] = {}
            for source in [*self._response_files(), _PATTERNS]:
                responses = _responses(_document(source)) | responses
        except InvalidInput as error:
            raise InvalidInput(f"EVERLEARN_RASA_MAPPING: {source}: {error}") from None
        self._bot = Bot(self._file, acts, responses)

    def _act(self, name: str, written: Any) -> MappedAct:
        try:
            entry = validated(_Entry, written if isinstance(written, dict) else {"act": written})
            act = parse_act(entry.act, self._limits)
            if any(map(has_stray_braces, act)):
                raise InvalidInput("braces belong in a value, as {name}, {name?} or {name:.2f}")
        except InvalidInput as error:
            raise InvalidInput(f"{name}: {error}") from None
        act = with_domain(act, entry.domain or self._file.domain)
        return MappedAct(act, entry.model or self._file.model, entry.sources or self._file.sources)

    def _response_files(self) -> list[Path]:
        named = self._file.responses_from
        files = []
        for name in [named] if isinstance(named, str) else named:
            path = self._mapping.parent / name
            files += sorted([*path.rglob("*.yml"), *path.rglob("*.yaml")]) if path.is_dir() else [path]
        return files

    def _stamps(self) -> list[object]:
        return [_stamp(path) for path in (self._mapping, *self._response_files())]


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return path
    return path, status.st_ino, status.st_mtime_ns, status.st_size


def _document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as content:
            document = yaml.load(content, _Loader) or {}
    except OSError as error:
        raise InvalidInput(f"can't be read: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InvalidInput(f"not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise InvalidInput("expected names with their values, as in `acts:` or `responses:`")
    return {str(name): value for name, value in document.items()}


def _responses(document: dict[str, Any]) -> dict[str, list[Variation]]:
    written = document.get("responses") or {}
    responses = {}
    if not isinstance(written, dict) or not all(isinstance(listed, list) for listed in written.values()):
        raise InvalidInput("`responses` must give each name a list of variations")
    for name, variations in written.items():
        try:
            responses[name] = [Variation.model_validate(variation) for variation in variations]
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            raise InvalidInput(f"{'.'.join(map(str, (name, *first['loc'])))}: {cause}") from None
    return responses
