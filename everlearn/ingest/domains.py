"""Which task a row joins when an upload is split by domain."""

from functools import lru_cache
from typing import Any

from everlearn.core.examples import Example
from everlearn.core.json_text import Number
from everlearn.core.validation import MAX_NAME_CHARS, is_name
from everlearn.generation.example import GenerationExample

MAX_DOMAINS = 64
NO_DOMAIN = ""
# Booking and closing are part of a turn about a hotel or a train, and a domain only where they stand alone.
_RANKS = {"booking": 1, "general": 2}


def domain_of(example: Example, column: Any) -> str:
    """The row's `domain`, or else the first that its act is about."""
    if isinstance(column, str | int | Number) and (name := _task_name(str(column))):
        return name
    act = example.act if isinstance(example, GenerationExample) else ()
    names = [_task_name(item.domain) for item in act if item.domain]
    return min(filter(None, names), key=lambda name: _RANKS.get(name, 0), default=NO_DOMAIN)


@lru_cache(maxsize=256)
def _task_name(domain: str) -> str:
    printable = "".join(char if char.isprintable() else " " for char in domain[:MAX_NAME_CHARS])
    name: str = " ".join(printable.lower().replace("/", "-").split())[:MAX_NAME_CHARS].strip()
    return name if is_name(name) else NO_DOMAIN
