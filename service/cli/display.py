"""How commands show tables, rows and previews. Users' text is never read as markup."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from everlearn.core.errors import InvalidInput

if TYPE_CHECKING:
    from everlearn.core.reports import Preview, RowCounts
    from everlearn.core.wire.inference import Neighbour, Source

_PROBLEMS_SHOWN = 10
_NAMES_SHOWN = 20
_SHOWN_CHARS = 100


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, default=lambda reply: reply.model_dump(mode="json")))


def inert(text: object) -> str:
    """Blanks the control characters of a text, which could command a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if text is None else str(text))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(title, overflow="fold") for title in titles), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(inert, row))
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Shows a bar on a terminal. Gives the function that sets its words and its fraction."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = [TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()]
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task("queued", total=1.0)
        yield lambda words, fraction: bar.update(line, description=words, completed=fraction)


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InvalidInput(f"can't write {path}: {error.strerror}") from None


def example_cells(example: dict[str, Any]) -> list[str]:
    """Gives an example's text or question, and its label and entities or its answer."""
    if "passage" in example:
        return [example["passage"][:_SHOWN_CHARS], _place(example)[:_SHOWN_CHARS]]
    outcome = example.get("label") or example.get("answer") or example.get("tied_to")
    outcome = outcome or next(iter(example.get("answers", {}).get("text", [])), "")
    for one in example.get("entities", ()):
        outcome += f", {one['entity']}={example['text'][one['start'] : one['end']]}"
    return [(example.get("text") or example["question"])[:_SHOWN_CHARS], outcome[:_SHOWN_CHARS]]


def _place(passage: dict[str, Any]) -> str:
    page = passage.get("page") and f"page {passage['page']}"
    return ", ".join(filter(None, [passage.get("title"), passage.get("section"), page])) or "untitled"


def describe_source(source: "Source") -> str:
    return inert(" ".join(filter(None, [f"{_place(dict(source))} ({source.kind} {source.id})", source.url])))


def print_neighbours(neighbours: "list[Neighbour] | None") -> None:
    if neighbours:
        titles = ["id", "distance"]
        if neighbours[0].example:  # an inference key is shown no examples
            titles += ["text", "label or answer"]
        rows = (
            [near.id, f"{near.distance:.3f}", *(example_cells(near.example) if near.example else ())]
            for near in neighbours
        )
        print_table(titles, rows)


def describe_rows(rows: "RowCounts") -> str:
    lines = [f"{rows.accepted} rows accepted, {rows.duplicates} duplicates, {rows.skipped} skipped"]
    lines += [f"  {inert(problem)}" for problem in rows.problems[:_PROBLEMS_SHOWN]]
    if rows.skipped > _PROBLEMS_SHOWN:
        lines.append(f"  and {rows.skipped - _PROBLEMS_SHOWN} more; --json lists more of them")
    return "\n".join(lines)


def describe_preview(preview: "Preview") -> str:
    lines = [f"{preview.kind}: {describe_rows(preview.rows)}", f"read as {inert(preview.format)}"]
    if preview.labels:
        lines.append(f"labels: {_describe_counts(preview.labels)}")
    if len(preview.domains) > 1:
        lines.append(f"domains: {_describe_counts(preview.domains)}")
    if old := preview.replaces:
        lost = f", and the labels {_describe_counts(old.labels)}" if old.labels else ""
        lines.append(f"it drops {old.dropped} of the {old.rows} rows of {inert(old.name)}{lost}")
    if preview.documents:
        lines.append(f"documents: {_describe_counts(preview.documents)}")
        for row in filter(lambda row: "passage" in row, preview.examples):
            lines += ["", f"[{inert(_place(row))}]", *map(inert, row["passage"].splitlines())]
        if preview.rows.accepted > len(preview.examples):
            lines += ["", "--rows prints all of them"]
    return "\n".join(lines)


def _describe_counts(counts: dict[str, int]) -> str:
    names = [f"{inert(name)[:_SHOWN_CHARS]} ({count})" for name, count in counts.items()]
    return ", ".join([*names[:_NAMES_SHOWN], "…"] if len(names) > _NAMES_SHOWN else names)
