"""A bot's examples and lists of values, as a reader gathers them, and the rows that they make."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Any

from everlearn.classification.mentions import ROLE_MARK
from everlearn.core.errors import InvalidInput, TooLarge, excerpt
from everlearn.core.json_text import json_type, scalar_text
from everlearn.core.settings import Limits
from everlearn.core.text import folded
from everlearn.ingest.bots.matching import ValueMatcher
from everlearn.ingest.record import Record, Records, Remark
from everlearn.ingest.spans import Span, in_our_form

_SYNONYMS_IN_A_ROW = 100
_MAX_SPELLING_CHARS = 1_000

Spellings = dict[str, tuple[str, str | None]]  # by folded text: as it was written, and its canonical value
_Shown = dict[tuple[str, str], dict[str, str | None]]  # by entity and list: the rows' spellings, with values


class Bot:
    """Holds a whole export, since its lists of values may come after the examples that use them."""

    def __init__(self, format_name: str) -> None:
        # The framework finds their values itself, so no example marks them.
        self.matched_lists: set[str] = set()
        self.left_out: Counter[str] = Counter()  # what we have no use for, by its name in the plural
        self._format_name = format_name
        self._examples: list[Record] = []
        self._literal: set[int] = set()  # the places of the examples that the lists must not change
        self._lists: defaultdict[str | None, Spellings] = defaultdict(dict)

    def add(self, text: Any, label: Any, spans: Any = None, line: int | None = None, **more: Any) -> None:
        """Adds an example, whose spans may be in any framework's form."""
        row: Any = {"text": text, "label": label, "entities": spans} | more
        try:
            if isinstance(text, str) and isinstance(spans, list | None):
                row["entities"] = in_our_form(spans or [], text)
        except InvalidInput as error:
            row = error
        where = excerpt(text) if text and isinstance(text, str) and line is None else ""
        self._examples.append(Record(row, line, True, where))

    def add_literal(self, row: dict[str, Any], line: int) -> None:
        """Adds an example that is already one of our rows."""
        self._literal.add(len(self._examples))
        self._examples.append(Record(row, line, True))

    def skip(self, reason: str, line: int | None = None) -> None:
        self._examples.append(Record(InvalidInput(reason), line))

    def define(self, list_name: str | None, value: Any, texts: Iterable[Any]) -> None:
        """Adds the spellings of a value. With no `list_name`, they hold for any entity."""
        canonical = None if value is None else scalar_text(value, "an entity's value").strip() or None
        for text in (scalar_text(one, "a synonym").strip() for one in texts if one is not None):
            if text:
                self._lists[list_name].setdefault(folded(text), (text, canonical))

    def records(self, limits: Limits) -> Records:
        yield Remark(self._format_name)
        literal = [self._examples[at].fields for at in sorted(self._literal)]
        others = (record.fields for at, record in enumerate(self._examples) if at not in self._literal)
        rows = list(filter(_is_whole, others))
        self._mark_listed_values(rows)
        for row in rows:
            for span in row["entities"]:
                self._set_value(span, folded(_words(row, span)))
        self._attach_unused_values(rows, literal, limits)
        if not any(row["entities"] for row in rows):
            for row in rows:  # such a bot says nothing of the entities that another task teaches
                del row["entities"]
        if left_out := +self.left_out:
            yield Remark(
                "without its " + " and ".join(f"{what} ({count:,})" for what, count in left_out.items())
            )
        yield from self._examples

    def _mark_listed_values(self, rows: list[dict[str, Any]]) -> None:
        if not self.matched_lists:
            return
        matcher = ValueMatcher({name: self._lists[name] for name in sorted(self.matched_lists)})
        for row in rows:
            marked = set(map(_list_of, row["entities"]))
            row["entities"] += [
                span for span in matcher.spans_in(row["text"]) if span["entity"] not in marked
            ]

    def _set_value(self, span: Span, spelling: str) -> None:
        for name in (_list_of(span), None):
            if span.get("value") is None or folded(str(span["value"])) == spelling:
                _, value = self._lists[name].get(spelling, ("", None))
                span["value"] = value or span.get("value")

    def _attach_unused_values(
        self, rows: list[dict[str, Any]], literal: list[dict[str, Any]], limits: Limits
    ) -> None:
        """Stores with some of the rows the spellings that no row shows, since a task holds only rows."""
        held = {folded(str(one.get("text"))) for row in literal for one in objects_in(row, "synonyms")}
        rows = rows + [row for row in literal if _is_whole(row | {"entities": row["entities"] or []})]
        shown = _shown_values(rows)
        used = {None, *self.matched_lists, *(name for _, name in shown)}
        self.left_out["values of lists that no example marks"] = sum(
            len(spellings.keys() - held) for name, spellings in self._lists.items() if name not in used
        )
        unused = (one for one in self._unused_values(shown) if folded(one["text"]) not in held)
        # Of two rows with one text, only the later is in use.
        counts = Counter(folded(row["text"]) for row in rows)
        usable = [row for row in rows if counts[folded(row["text"])] == 1] or rows[-1:]
        # From the end, so that a changed value also comes after the old one in a download.
        carriers = cycle(reversed([row for row in usable if row["entities"]] or usable))
        row = None
        for count, synonym in enumerate(unused if rows else ()):
            if count >= limits.max_json_values:
                raise TooLarge(f"the bot's entities have more values than {limits.cite('max_json_values')}")
            if row is None or count % _SYNONYMS_IN_A_ROW == 0:
                row = next(carriers)
            row.setdefault("synonyms", []).append(synonym)

    def _unused_values(self, shown: _Shown) -> Iterator[dict[str, str]]:
        unmarked = sorted(self.matched_lists - {name for _, name in shown})
        shown = shown | {(name, name): {} for name in unmarked}
        by_value: defaultdict[str, Spellings] = defaultdict(dict)
        for spelling, (text, value) in self._lists[None].items():
            by_value[folded(value or "")][spelling] = (text, value)
        values: defaultdict[str, list[str]] = defaultdict(list)  # by list, so that roles share them
        for (_, name), own in shown.items():
            values[name] += (folded(value or spelling) for spelling, value in own.items())
        for (entity, name), own in shown.items():
            spellings = dict(self._lists[name])
            # Rasa's synonyms name no entity, so each counts for those that have its value.
            for known in dict.fromkeys((*spellings, *values[name])):
                spellings |= by_value.get(known, {})
            for spelling, (text, value) in spellings.items():
                if spelling not in own or (value and not own[spelling]):
                    yield {"entity": entity, "text": text} | ({"value": value} if value else {})
        # A row that shows one of these gives its value only to its own entity.
        yield from ({"text": text, "value": value} for text, value in self._lists[None].values() if value)


def _list_of(span: Span) -> str:
    """Names the list that a span's value comes from. It is the entity's own, unless the span has a `list`."""
    return str(span.get("list") or span["entity"].partition(ROLE_MARK)[0])


def _shown_values(rows: list[dict[str, Any]]) -> _Shown:
    shown: _Shown = {}
    for row in rows:
        for span in row["entities"] or ():
            spelling = folded(words := _words(row, span))
            value = None if span.get("value") in (None, words) else str(span["value"])  # as the row is stored
            own = shown.setdefault((span["entity"], _list_of(span)), {})
            own[spelling] = value or own.get(spelling)
    return shown


def _words(row: dict[str, Any], span: Span) -> str:
    """Gives a span's words, or enough of them to tell that they are no listed value."""
    return str(row["text"][span["start"] : min(span["end"], span["start"] + _MAX_SPELLING_CHARS)]).strip()


def _is_whole(row: Any) -> bool:
    """Tells whether an example has the right form. Any other goes on as it is, to be reported."""
    match row:
        case {"text": str(text), "label": str(label), "entities": list(spans)} if (
            text.strip() and label.strip()
        ):
            return all(_is_in(text, span) for span in spans)
    return False


def _is_in(text: str, span: Any) -> bool:
    match span:
        case {"entity": str(entity), "start": int(start), "end": int(end)}:
            return bool(entity) and 0 <= start < end <= len(text)
    return False


def list_in(parent: dict[str, Any], name: str) -> list[Any]:
    """Takes an export's list, which may be left out."""
    found = parent.get(name)
    if not isinstance(found, list | None):
        raise InvalidInput(f"{name!r} must be a list, not {json_type(found)}")
    return found or []


def objects_in(parent: dict[str, Any], name: str) -> list[dict[str, Any]]:
    for number, one in enumerate(found := list_in(parent, name), 1):
        if not isinstance(one, dict):
            raise InvalidInput(f"entry {number} of {name!r} must be an object, not {json_type(one)}")
    return found
