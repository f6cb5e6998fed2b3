"""`everlearn review`: list, label, answer and dismiss the requests in the review queue, and undo that."""

from typing import TYPE_CHECKING, Annotated

import typer

from service.cli.display import inert, print_json, print_table
from service.cli.options import DEFAULT_URL, AsJson, ModelName, Url, connect

if TYPE_CHECKING:
    from everlearn.core.wire.review import Dismissed, Reviewed

commands = typer.Typer(help="Work through the review queue.", no_args_is_help=True)

Ids = Annotated[list[int], typer.Argument(metavar="ID...", help="As `everlearn review list` shows them.")]


@commands.command("list")
def list_(
    model: ModelName = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000, help="How many groups to list.")] = 20,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """List the waiting requests, in groups of like ones, commonest first."""
    groups = connect(url).review(model, limit=limit)
    if as_json:
        print_json(groups)
    elif not groups:
        print("Nothing waits. The queue is on only where EVERLEARN_REVIEW_SIZE is set.")
    else:
        rows = (
            [place, one.id, group.model, one.count, one.text, ", ".join(s.label for s in group.suggestions)]
            for place, group in enumerate(groups, 1)
            for one in group.requests
        )
        print_table(["group", "id", "model", "times", "text", "suggestions"], rows)


@commands.command()
def label(
    ids: Ids,
    label: Annotated[str, typer.Option(help="Their right label.")],
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Teach a classifier these requests."""
    _print_settled("Taught", connect(url).label_requests(ids, label, undoable=True), as_json)


@commands.command()
def answer(
    ids: Ids,
    answer: Annotated[str | None, typer.Option(help="A new answer, or some words of the source.")] = None,
    source: Annotated[int | None, typer.Option(help="The id of a passage or an FAQ entry.")] = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Teach a reader the answer to these questions."""
    _print_settled("Taught", connect(url).answer_requests(ids, answer, source=source, undoable=True), as_json)


@commands.command()
def dismiss(ids: Ids, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Take these requests out of the queue."""
    _print_settled("Dismissed", connect(url).dismiss_requests(ids, undoable=True), as_json)


@commands.command()
def undo(undo_id: int, url: Url = DEFAULT_URL, as_json: AsJson = False) -> None:
    """Take back a label, an answer or a dismissal of the last 10 minutes."""
    restored = connect(url).undo_review(undo_id)
    if as_json:
        print_json(restored)
    else:
        print(f"In the queue again: {', '.join(map(str, restored.ids))}")


def _print_settled(verb: str, reply: "Dismissed | Reviewed", as_json: bool) -> None:
    if as_json:
        print_json(reply)
        return
    print(f"{verb} {len(reply.ids)}. To take that back: everlearn review undo {reply.undo_id}")
    for note in getattr(reply, "notes", ()):
        print(f"note: {inert(note)}")
