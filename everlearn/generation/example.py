"""An act, and a sentence that says it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from everlearn.acts import Act, Item, parse_act, with_domain
from everlearn.core.errors import InvalidInput
from everlearn.core.fields import required, text_field
from everlearn.core.json_text import scalar_text
from everlearn.core.settings import Limits

# Booking and closing are part of a turn about a hotel or a train, and a domain only where they stand alone.
_DOMAIN_RANKS = {"booking": 1, "general": 2}


@dataclass(frozen=True, slots=True)
class GenerationExample:
    """A dialog act, and a sentence that a person wrote for it."""

    act: Act
    text: str
    label = None

    @property
    def query(self) -> Act:
        return self.act

    def domains(self) -> list[str]:
        """Lists the domains that the act names, with the one that it is mainly about first."""
        named = [item.domain for item in self.act if item.domain]
        return sorted(named, key=lambda domain: _DOMAIN_RANKS.get(domain.lower(), 0))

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
