"""An act is an ordered list of items: slots repeat, and a closing question must come last."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True, slots=True)
class Item:
    """One thing that an act says or asks, such as `inform(area=north)`."""

    intent: str
    slot: str | None = None
    value: str | None = None
    domain: str | None = None
    literal: bool = False  # quote the value even if it reads as yes, no or none

    def to_json(self) -> dict[str, Any]:
        fields = {"domain": self.domain, "intent": self.intent, "slot": self.slot, "value": self.value}
        present: dict[str, Any] = {name: text for name, text in fields.items() if text is not None}
        return present | {"literal": True} if self.literal else present


Act = tuple[Item, ...]


def with_domain(act: Act, domain: str | None) -> Act:
    """Gives `domain` to the items that name none."""
    if not domain:
        return act
    return tuple(item if item.domain else replace(item, domain=domain) for item in act)
