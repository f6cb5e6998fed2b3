"""`/memory`: teach with no training, look through the stored rows, and forget."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any

from fastapi import APIRouter
from fastapi import Query as Parameter
from pydantic import Field

from everlearn.core.entries import Entry
from everlearn.core.errors import InvalidInput, Unavailable
from everlearn.core.examples import Example, Kind, kind_named
from everlearn.core.settings import Limits
from everlearn.core.text import checked_unicode
from everlearn.core.validation import Name, Strict
from everlearn.core.wire.base import Page
from everlearn.core.wire.keys import Role
from everlearn.core.wire.memory import Erasure, StoredExample, Taught
from everlearn.ingest.upload import kind_of_row, parse_or_cut
from everlearn.kinds import KINDS
from memory_store import memory
from memory_store.erasure import Wanted
from service.http import forgetting
from service.http.access import allow
from service.http.bodies import documented, json_form
from service.http.context import Context, Services, path_id
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of
from service.runtime.base import Runtime
from service.runtime.kinds import SERVING

router = APIRouter(prefix="/memory", tags=["memory"])

_MIN_PHRASE_CHARS = 2  # as in a Chinese name


class Teaching(Strict):
    examples: list[Any] = Field(min_length=1, examples=[[{"text": "Get me a human", "label": "human_agent"}]])
    model: Name | None = None
    kind: str | None = Field(None, description="Inferred from the rows if left out", examples=list(Kind))
    force: bool = Field(False, description="Pins a wording even if the verifier refuses it")


class Forgetting(Strict):
    text: str | None = Field(
        None, min_length=1, description="A row's whole text, question or passage", examples=["Get me a human"]
    )
    contains: str | None = Field(None, description="Or else whole words, in any stored text")
    model: Name | None = None
    dry_run: bool = Field(False, description="Only says what would be forgotten")
    purge: bool = Field(False, description="Retrains the `trained_models`, and prunes their older versions")

    def wanted(self, limits: Limits) -> Wanted:
        if (self.text is None) == (self.contains is None):
            raise InvalidInput("give either 'text' or 'contains'")
        if len(self.contains or "") > limits.max_text_chars:
            raise InvalidInput(f"'contains' is longer than {limits.cite('max_text_chars')}")
        wanted = Wanted(checked_unicode(self.text or self.contains or ""), self.text is None, self.model)
        if wanted.is_phrase and len(wanted.phrase.text) < _MIN_PHRASE_CHARS:
            raise InvalidInput(
                f"'contains' needs {_MIN_PHRASE_CHARS} characters, or it would match most rows"
            )
        return wanted


@router.post("", openapi_extra=documented(Teaching))
@allow(Role.REVIEWER)
def teach(services: Context, form: Annotated[Teaching, json_form(Teaching)]) -> Taught:
    """Stores examples that the very next request uses. All are stored, or none."""
    named = kind_named(form.kind) if form.kind else None
    kind, entries = checked_teaching(services, form.examples, form.model, named, form.force)
    name = form.model or KINDS[kind].default_model
    labels = [entry.label for entry in entries if entry.label is not None]
    loaded = services.registry.live(name)
    notes = SERVING[kind].notes_on_labels(labels, loaded.runtime if loaded else None)
    return wait_until_served(services, name, *services.store.change(memory.teach, name, kind, entries), notes)


@router.get("")
@allow(Role.REVIEWER)
def list_examples(
    services: Context,
    model: str | None = None,
    q: Annotated[str | None, Parameter(description="A phrase in any of the row's texts")] = None,
    label: str | None = None,
    taught: bool | None = None,
    lapsed: Annotated[bool, Parameter(description="Only the taught rows that have lapsed")] = False,
    cursor: Cursor = None,
    limit: Limit = PAGE_SIZE,
) -> Page[StoredExample]:
    """Every stored row, newest first."""
    ids = None
    if lapsed:
        served = filter(None, map(services.registry.live, [model] if model else services.registry.serving()))
        ids = [one for loaded in served for one in SERVING[loaded.kind].lapsed(loaded.runtime)]
    with services.store.database.read() as connection:
        found = memory.search(connection, memory.Search(model, q, label, taught, ids), cursor, limit + 1)
    return page_of(_as_served(services, found), limit)


def _as_served(services: Services, rows: list[StoredExample]) -> list[StoredExample]:
    """Adds what only a model's live version knows of its rows."""
    changes: dict[int, dict[str, Any]] = {}
    for name in {row.model for row in rows}:
        if loaded := services.registry.live(name):
            spec, own = SERVING[loaded.kind], [row for row in rows if row.model == name]
            lapsed = set(spec.lapsed(loaded.runtime)) if any(row.taught for row in own) else set()
            for row in own:
                in_use = spec.is_quoted(loaded.runtime, row.id, row.example)
                changes[row.id] = {"in_use": in_use, "lapsed": row.id in lapsed}
    return [row.model_copy(update=changes.get(row.id)) for row in rows]


@router.get("/{example_id}")
@allow(Role.REVIEWER)
def get_example(services: Context, example_id: str) -> StoredExample:
    with services.store.database.read() as connection:
        found = memory.get_example(connection, path_id(example_id, "example"))
    return _as_served(services, [found])[0]


@router.delete("/{example_id}")
@allow(Role.ADMIN)
def forget_example(services: Context, example_id: str) -> Erasure:
    """Deletes a row from every version, for good, and its text from the review queue."""
    return forgetting.forget_id(services, path_id(example_id, "example"))


@router.post("/forget", openapi_extra=documented(Forgetting))
@allow(Role.ADMIN)
def forget_text(services: Context, form: Annotated[Forgetting, json_form(Forgetting)]) -> Erasure:
    """Deletes every row with a text, or all that holds a phrase. Answers once no server has it any more."""
    return forgetting.forget(services, form.wanted(services.settings), form.dry_run, form.purge)


def wait_until_served(
    services: Services, name: str, ids: list[int], revision: int, notes: list[str]
) -> Taught:
    """Returns once this server's replies use the taught examples, or raises with the reason they can't."""
    services.registry.sync_memory(name)
    loaded, failure = services.registry.live(name), services.registry.failure(name)
    if failure and (loaded is None or loaded.runtime.memory_revision < revision):
        raise Unavailable(f"the examples are stored, but not yet in use: {failure.reason}", ids=ids)
    return Taught(ids=ids, model=name, memory_revision=revision, notes=notes)


def checked_teaching(
    services: Services, rows: list[Any], model: str | None, kind: Kind | None, force: bool = False
) -> tuple[Kind, list[Entry]]:
    """Parses rows that are to be taught, against what the model serves now."""

    def check(kind: Kind, example: Example) -> None:
        loaded = services.registry.live(model or KINDS[kind].default_model)
        SERVING[kind].check_taught(example, loaded.runtime if loaded else None, force)

    def resolve(kind: Kind, row: Any) -> Any:
        return SERVING[kind].resolve_taught(row, partial(caught_up, model or KINDS[kind].default_model))

    @cache
    def caught_up(name: str) -> Runtime | None:
        services.registry.sync_memory(name)
        loaded = services.registry.live(name)
        return loaded.runtime if loaded else None

    return parsed_entries(rows, kind, services.settings, check, resolve)


def parsed_entries(
    rows: list[Any],
    kind: Kind | None,
    limits: Limits,
    check: Callable[[Kind, Example], None] = lambda kind, example: None,
    resolve: Callable[[Kind, Any], Any] = lambda kind, row: row,
) -> tuple[Kind, list[Entry]]:
    """Parses a request's rows. The first that is bad, or that `check` refuses, raises with its number."""
    entries: list[Entry] = []
    for number, row in enumerate(rows, 1):
        try:
            kind = kind_of_row(row, kind)
            examples = parse_or_cut(resolve(kind, row), kind, limits)
            for example in examples:
                check(kind, example)
        except InvalidInput as error:
            raise InvalidInput(f"row {number}: {error}", **error.members) from None
        entries += map(Entry.of, examples)
    assert kind  # there is at least one row
    return kind, entries
