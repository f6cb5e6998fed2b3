"""Counts wrong values in served text. It shares no code with the product, whose verifier it checks."""

import re
from collections import Counter
from typing import Any

Act = list[dict[str, Any]]

_NOT_QUOTED = {"yes", "no", "true", "false", "none", "dontcare", "dont_care", "?"}
_EVERYDAY_WORDS = {"a", "an", "the", "one", "it", "that", "there", "any"}  # as values, too common to count


def quoted_values(act: Act) -> list[str]:
    values = [item["value"].strip() for item in act if "value" in item and item["intent"] != "offer_intent"]
    return [value for value in values if value.lower() not in _NOT_QUOTED]


def names_in(rows: list[dict[str, Any]]) -> re.Pattern[str]:
    """Finds the data set's names: values with a capital or several words, unless its writers mostly use
    them as ordinary words, as they do "the area".
    """
    as_value = Counter(value for row in rows for value in quoted_values(row["act"]))
    texts = "\n".join(row["text"] for row in rows)
    distinctive = (value for value in as_value if " " in value or value != value.lower())
    names = [
        value for value in distinctive if value != value.lower() or texts.count(value) < 2 * as_value[value]
    ]
    names.sort(key=len, reverse=True)
    return re.compile(rf"(?<![\w'])(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?![\w'])")


def value_errors(act: Act, text: str, names: re.Pattern[str], expressed: Act | None = None) -> list[str]:
    """The `expressed` items may be put in other words, so their values are neither needed nor invented."""
    errors, rest = [], text
    wanted = Counter(quoted_values([item for item in act if item not in (expressed or [])]))
    allowed = ", ".join(quoted_values(expressed or []))
    for value in sorted(wanted, key=len, reverse=True):
        spoken = rf"(?<!\w)(?<!\d[:.,]){re.escape(value)}(?:e?s|ly)?(?!\w)(?![:.,]\d)"
        rest, count = re.subn(spoken, "§", rest)
        if count < wanted[value]:
            errors.append(f"missing {value}")
        elif count > wanted[value] and value not in _EVERYDAY_WORDS:
            errors.append(f"repeated {value}")
    errors += [f"invented {number}" for number in re.findall(r"\d+", rest)]
    errors += [f"leaked {mark}" for mark in re.findall("[\\[\\]\ue000-\uf8ff]", rest)]
    for name in names.finditer(rest):
        opens_a_sentence = re.search(r"(?:^|[.!?:] )$", rest[: name.start()]) and " " not in name[0]
        if not opens_a_sentence and not all(part in allowed for part in name[0].split(", ")):
            errors.append(f"invented {name[0]}")
    return errors
