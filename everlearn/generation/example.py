"""An act, and a sentence that says it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from everlearn.acts import Act, Item, parse_act, with_domain
from everlearn.core.errors import InvalidInput
from everlearn.core.fields import required, text_field
from everlearn.core.json_text import scalar_text
from everlearn.core.settings import Limits


@dataclass(frozen=True, slots=True)
class GenerationExample:
    marker: ClassVar[str] = "act"  # the field that tells this kind of row from the others

    act: Act
    text: str

    @classmethod
    def parse(cls, row: Mapping[str, Any], limits: Limits) -> Self:
        act = parse_act(required(row, "act"), limits)
        domain = scalar_text(row.get("domain") or "", "'domain'").strip()
        if len(domain) > limits.max_value_chars:
            raise InvalidInput(f"'domain' is longer than {limits.cite('max_value_chars')}")
        return cls(with_domain(act, domain), text_field(row, "text", limits).strip())

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(tuple(Item(**item) for item in stored["act"]), stored["text"])

    def to_json(self) -> dict[str, Any]:
        return {"act": [item.to_json() for item in self.act], "text": self.text}
