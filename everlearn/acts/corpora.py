"""Dialogue corpora: their JSON notations for acts, and the system's turns in their dialogues."""

from collections.abc import Iterator
from typing import Any

from everlearn.core.errors import InvalidInput, excerpt

_CONVLAB3_GROUPS = ("categorical", "non-categorical", "binary")


def as_entries(written: list[Any] | dict[str, Any]) -> list[Any]:
    """Rewrites an act in any corpus's JSON notation as a list of our own entries."""
    if isinstance(written, list):
        entries = []
        for entry in written:
            entries += _frame(entry) if _is_frame(entry) else [_entry(entry)]
        return entries
    if _is_frame(written):
        return _frame(written)
    if written and all(isinstance(group, list) for group in written.values()):
        if written.keys() <= set(_CONVLAB3_GROUPS):
            return [_convlab3(entry) for name in _CONVLAB3_GROUPS for entry in written.get(name, [])]
        if all("-" in name for name in written):
            return list(_multiwoz(written))
    return [_entry(written)] if written else []


def _is_frame(written: Any) -> bool:
    return isinstance(written, dict) and isinstance(written.get("actions"), list)


def _frame(written: dict[str, Any]) -> list[Any]:
    """Reads a Schema-Guided frame, which is one service's part of a turn."""
    domain = _service_domain(written.get("service"))
    entries = map(_entry, written["actions"])
    return [entry | {"domain": domain} if isinstance(entry, dict) and domain else entry for entry in entries]


def _service_domain(service: Any) -> Any:
    """Drops a service's number, so that `Hotels_1` and `Hotels_2` are one domain."""
    if not isinstance(service, str):
        return service
    name, _, number = service.rpartition("_")
    return (name if name and number.isdecimal() else service).lower()


def _entry(entry: Any) -> Any:
    if isinstance(entry, list) and len(entry) == 4:  # ConvLab-2, where the intent comes first
        intent, domain, slot, value = entry
        return _without_nones(domain, intent, slot, value)
    if isinstance(entry, dict) and "act" in entry and "intent" not in entry:  # Schema-Guided
        return {"intent": entry["act"], "slot": entry.get("slot"), "value": entry.get("values")}
    return entry


def _convlab3(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    return {field: entry.get(field) for field in ("domain", "intent", "slot", "value")}


def _multiwoz(written: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    for name, pairs in written.items():
        domain, _, intent = name.partition("-")
        for pair in pairs or [[None, None]]:
            if not isinstance(pair, list) or len(pair) != 2:
                raise InvalidInput(f"{excerpt(name)} must hold pairs of a slot and a value")
            yield _without_nones(domain, intent, *pair)


def _without_nones(domain: Any, intent: Any, slot: Any, value: Any) -> dict[str, Any]:
    """Drops the fields for which MultiWOZ writes `none`: ["Parking", "none"] does not deny parking."""
    fields = {"domain": domain, "slot": slot, "value": value}
    return {"intent": intent} | {name: given for name, given in fields.items() if given != "none"}


def _multiwoz_turns(dialogue: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for turn in dialogue["log"][1::2]:
        if turn.get("dialog_act"):  # some turns were never annotated
            yield {"act": turn["dialog_act"], "text": turn["text"]}


def _system_turns(dialogue: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for turn in dialogue["turns"]:
        if turn["speaker"].lower() == "system":
            notations = [turn["dialogue_acts"]] if "dialogue_acts" in turn else turn["frames"]
            if act := [entry for written in notations for entry in as_entries(written)]:
                yield {"act": act, "text": turn["utterance"]}


DIALOGUES = {
    "log": ("MultiWOZ dialogue", _multiwoz_turns),
    "turns": ("Schema-Guided dialogue", _system_turns),
}
