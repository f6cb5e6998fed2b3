"""Finds which column, or which field of a JSON row, holds what."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

from everlearn.core.errors import InvalidInput, excerpt, unknown
from everlearn.core.examples import Kind, kind_named
from everlearn.core.spec import KindSpec
from everlearn.kinds import KINDS

_SPECS = sorted(KINDS.values(), key=lambda spec: spec.precedence)
# Our fields, each with its other names. Any kind of row may have a domain.
_ALIASES: dict[str, tuple[str, ...]] = {}
for _spec in _SPECS:
    _ALIASES |= {**_spec.fields, **_spec.optional_fields}
_ALIASES["domain"] = ()
_VAGUE = {name for spec in _SPECS for name in spec.vague_names}
_SETTINGS = ("sheet", "default_label")
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)
_DECORATION = re.compile(r"[\s_\-.:*#'\"\ufeff\u200b]+")
NEEDED = ", or ".join(" and ".join(spec.fields) for spec in KINDS.values())
HOW_TO_NAME = (
    "set `columns` (--columns), as in 'text=Comment,label=Topic', or as in 'label,text' if there is no header"
)

Places = dict[str, tuple[int, ...]]
_CACHED_CHARS = 10_000


def plain_name(name: str) -> str:
    """Strips a name's case and punctuation, so that `Answer start:` and `answer_start` are one."""
    return _DECORATION.sub("", name.lower()) or name.strip()


_FIELD_BY_NAME = {plain_name(name): field for field, names in _ALIASES.items() for name in (field, *names)}


@dataclass(frozen=True)
class Columns:
    """What the user has said about a file's columns, which may be nothing."""

    by_name: tuple[tuple[str, str], ...] = ()  # our field, and the file's name for it
    in_order: tuple[str, ...] = ()  # for a table with no header
    ignored: tuple[str, ...] = ()  # our fields whose names the file uses for something else
    sheets: tuple[str, ...] = ()
    kind: Kind | None = None  # settles a file that has the columns of two
    default_label: str | None = None  # for the rows that have none

    @classmethod
    def parse(cls, written: str | None, kind: str | None = None) -> Self:
        pairs, sheets, label = [], [], None
        for field, name in _assignments(written or ""):
            if field in (*_ALIASES, "", "-"):
                pairs.append((field, name))
            elif field not in _SETTINGS:
                advice = "; quote a name that has a comma in it" if pairs else ""
                raise InvalidInput(f"`columns`: {unknown('field', field, (*_ALIASES, *_SETTINGS))}{advice}")
            elif field == "default_label":
                label, kind = name, kind or Kind.CLASSIFICATION
            elif name:
                sheets.append(name.lower())
        common = cls(sheets=tuple(sheets), kind=kind_named(kind) if kind else None, default_label=label)
        if not any(name for _, name in pairs):
            return replace(common, in_order=tuple(field for field, _ in pairs))
        if not all(field in _ALIASES and name for field, name in pairs):
            raise InvalidInput(f"`columns` can't be read; {HOW_TO_NAME}")
        by_name = tuple((field, plain_name(name)) for field, name in pairs if name != "-")
        return replace(common, by_name=by_name, ignored=tuple(field for field, name in pairs if name == "-"))

    def places(self, names: Sequence[str]) -> Places:
        """Finds where each of our fields is among a header's names. Some that a row needs may be missing."""
        is_small = len(names) + sum(map(len, names)) <= _CACHED_CHARS
        places = (_places if is_small else _places.__wrapped__)(self, tuple(names))
        return {"label": ()} | places if self.default_label else places

    def lacking(self, names: Sequence[str]) -> str:
        """Says which columns a header lacks, for the kinds of row that it comes closest to."""
        plain = set(map(plain_name, names))
        if absent := [name for _, name in self.by_name if name not in plain]:
            return f"no column is called {listed(absent)}, as in `columns`"
        present = known_fields(names) | {field for field, _ in self.by_name}
        present |= {"label"} if self.default_label else set()
        specs = [KINDS[self.kind]] if self.kind else list(KINDS.values())
        forms = [form for spec in specs for form in (tuple(spec.fields), *spec.other_forms[:1])]
        most = max(len(present.intersection(form)) for form in forms)
        closest = [form for form in forms if len(present.intersection(form)) == most]
        fewest = [form for form in closest if not any(set(other) < set(form) for other in closest)]
        missing = (" and ".join(repr(field) for field in form if field not in present) for form in fewest)
        return "no column is called " + ", or ".join(dict.fromkeys(missing))


NO_COLUMNS = Columns()


def _assignments(written: str) -> list[tuple[str, str]]:
    """Splits `columns` into fields and their names, at each comma that is not inside a name."""
    pairs: list[tuple[str, str]] = []
    for part in written.split(",") if written else ():
        field, equals, name = part.partition("=")
        field = _FIELD_BY_NAME.get(plain_name(field), field.strip().lower())
        last_field, last_name = pairs[-1] if pairs else ("", "")
        is_in_quotes = last_name[:1] in ('"', "'") and last_name.count(last_name[0]) == 1
        # Only a setting may be followed by the fields of a table with no header.
        goes_on = last_field in _ALIASES or field not in (*_ALIASES, "", "-")
        if last_name and (is_in_quotes or (goes_on and field and not equals)):
            pairs[-1] = (last_field, f"{last_name},{part}")
        else:
            pairs.append((field, name.lstrip()))
    return [
        (field, quoted[2] if (quoted := _QUOTED.fullmatch(name.strip())) else name.strip())
        for field, name in pairs
    ]


def known_fields(names: Sequence[str]) -> set[str]:
    """Gives those of our fields that a header has, under any of their names."""
    return {_FIELD_BY_NAME[name] for name in map(plain_name, names) if name in _FIELD_BY_NAME}


def is_complete(places: Places) -> bool:
    """Tells whether the places cover all the fields that some kind of row needs."""
    return any(places.keys() >= form for spec in _SPECS for form in spec.forms)


def picked(places: Places, cells: Sequence[Any]) -> dict[str, Any]:
    """Takes our fields from a row's cells. Columns given to one field are joined with a space."""
    return {
        field: cells[where[0]]
        if len(where) == 1
        else " ".join(str(cells[at]).strip() for at in where if cells[at] not in (None, ""))
        for field, where in places.items()
    }


def source_names(places: Places, names: Sequence[str] | None) -> dict[str, str]:
    """Names the columns of each field, or gives their numbers if they have no names."""
    return {
        field: " and ".join(listed([names[at]]) if names else f"column {at + 1}" for at in where)
        for field, where in places.items()
        if where
    }


def sources(places: Places, names: Sequence[str] | None) -> str:
    """Says where each field was taken from."""
    return ", ".join(f"{field} from {source}" for field, source in source_names(places, names).items())


def listed(names: Sequence[str]) -> str:
    return ", ".join(excerpt(name, 30) for name in names[:12]) or "none"


@lru_cache(maxsize=64)
def _places(columns: Columns, names: tuple[str, ...]) -> Places:
    plain = [plain_name(name) for name in names]
    if any(name not in plain for _, name in columns.by_name):
        return {}
    given = [(field, plain.index(name)) for field, name in columns.by_name]
    given += [(field, at) for at, field in enumerate(columns.in_order) if field in _ALIASES]
    places: Places = {}
    for field, at in given:
        places[field] = (*places.get(field, ()), at)
    if columns.in_order:
        return places

    taken = {at for _, at in given}
    found: dict[str, list[int]] = {}
    for at, name in enumerate(plain):
        if _FIELD_BY_NAME.get(name) not in (None, *columns.ignored) and at not in taken:
            found.setdefault(_FIELD_BY_NAME[name], []).append(at)
    sure = {field for field, where in found.items() if any(plain[at] not in _VAGUE for at in where)}
    present = {*places, *found}
    spec = KINDS[columns.kind] if columns.kind else _likeliest_kind(places.keys(), present, {*places, *sure})
    for field in (*spec.fields, *spec.optional_fields, "domain") if spec else ("text",):
        candidates = found.get(field) or found.get(spec.substitutes.get(field, "") if spec else "")
        if candidates and field not in places:
            places[field] = (_only_column(field, candidates, names),)
    return places


def _likeliest_kind(given: Collection[str], present: set[str], sure: set[str]) -> KindSpec | None:
    """Prefers a kind whose marker the user named, then one with all its markers, then one with its first.

    A marker with a vague name, such as an FAQ's `category`, gives way to another kind's whole row.
    """
    named = [spec for spec in _SPECS if any(marker in given for marker in spec.markers)]
    marked = [spec for spec in _SPECS if present.issuperset(spec.markers)]
    hinted = [spec for spec in _SPECS if spec.markers[0] in present]
    surely = [spec for spec in marked if sure.issuperset(spec.markers) or present >= spec.fields.keys()]
    whole = [spec for spec in _SPECS if any(present >= form for form in spec.forms)]
    return next(iter(named + surely + whole + marked + hinted), None)


def _only_column(field: str, candidates: list[int], names: Sequence[str]) -> int:
    """Chooses among columns that could hold a field. Our own name for it wins over the others."""
    best = [at for at in candidates if plain_name(names[at]) == plain_name(field)] or candidates
    if len(best) > 1:
        raise InvalidInput(f"{listed([names[at] for at in best])} could each be the {field}; {HOW_TO_NAME}")
    return best[0]


def names_its_fields(fields: dict[str, Any]) -> bool:
    """Tells whether a row is a header, in a table that was said to have none."""
    return all(
        isinstance(cell, str) and len(cell) < 100 and _FIELD_BY_NAME.get(plain_name(cell)) == field
        for field, cell in fields.items()
    )
