"""`/memory`: teach with no training, look through the stored rows, and forget."""

from typing import Annotated, Any

from fastapi import APIRouter, Request
from fastapi import Query as Parameter
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from everlearn.core.entries import Entry
from everlearn.core.errors import InvalidInput, Unavailable
from everlearn.core.examples import Kind, kind_named
from everlearn.core.settings import Limits
from everlearn.core.validation import Name, Strict, validated
from everlearn.generation.example import GenerationExample
from everlearn.generation.pins import refusal
from everlearn.generation.template_index import TemplateIndex
from everlearn.ingest.upload import parse_row
from everlearn.kinds import KINDS
from memory_store import memory
from memory_store.records import StoredExample
from service.http.bodies import documented, json_body
from service.http.context import Context, Parts, path_id
from service.http.paging import PAGE_SIZE, Cursor, Limit, Page, cut
from service.runtime.generation import GenerationRuntime

router = APIRouter(prefix="/memory", tags=["memory"])


class Teaching(Strict):
    examples: list[Any] = Field(min_length=1, examples=[[{"text": "Get me a human", "label": "human_agent"}]])
    model: Name | None = None
    kind: str | None = Field(None, description="Inferred from the rows if left out", examples=list(Kind))


class Forgetting(Strict):
    text: str = Field(min_length=1, examples=["Get me a human"])
    model: Name | None = None


class Changed(BaseModel):
    ids: list[int]


class Taught(Changed):
    model: str
    memory_revision: int


@router.post("", openapi_extra=documented(Teaching))
async def teach(request: Request, parts: Context) -> Taught:
    """Stores examples that the very next request uses. All are stored, or none."""
    form = validated(Teaching, await json_body(request, parts.settings))
    return await run_in_threadpool(_teach, parts, form)


@router.get("")
def list_examples(
    parts: Context,
    model: str | None = None,
    q: Annotated[str | None, Parameter(description="Part of the text or the question, in any case")] = None,
    label: str | None = None,
    taught: bool | None = None,
    cursor: Cursor = None,
    limit: Limit = PAGE_SIZE,
) -> Page[StoredExample]:
    """Every stored row, newest first."""
    with parts.store.database.read() as connection:
        found = memory.search(connection, memory.Search(model, q, label, taught), cursor, limit + 1)
    items, following = cut(found, limit, lambda stored: stored.id)
    return Page(items=items, next=following)


@router.get("/{example_id}")
def get_example(parts: Context, example_id: str) -> StoredExample:
    with parts.store.database.read() as connection:
        return memory.get_example(connection, path_id(example_id, "example"))


@router.delete("/{example_id}")
def forget_example(parts: Context, example_id: str) -> Changed:
    """Deletes a row from every version, for good."""
    return _forgotten(parts, parts.store.change(memory.forget_id, path_id(example_id, "example")))


@router.post("/forget", openapi_extra=documented(Forgetting))
async def forget_text(request: Request, parts: Context) -> Changed:
    """Deletes every row with this text, question or passage, from one model or from all."""
    form = validated(Forgetting, await json_body(request, parts.settings))
    ids_by_model = await run_in_threadpool(parts.store.change, memory.forget_text, form.text, form.model)
    return await run_in_threadpool(_forgotten, parts, ids_by_model)


def _teach(parts: Parts, form: Teaching) -> Taught:
    named = kind_named(form.kind) if form.kind else None
    kind, entries = parsed_entries(form.examples, named, parts.settings, _phrasebook(parts, form.model))
    name = form.model or KINDS[kind].default_model
    return once_in_use(parts, name, *parts.store.change(memory.teach, name, kind, entries))


def once_in_use(parts: Parts, name: str, ids: list[int], revision: int) -> Taught:
    parts.registry.sync_memory(name)
    loaded, failure = parts.registry.live(name), parts.registry.failure(name)
    if failure and (loaded is None or loaded.runtime.memory_revision < revision):
        raise Unavailable(f"the examples are stored, but not yet in use: {failure.reason}", ids=ids)
    return Taught(ids=ids, model=name, memory_revision=revision)


def _phrasebook(parts: Parts, model: str | None) -> TemplateIndex:
    """The rows against which a pin is checked."""
    loaded = parts.registry.live(model or KINDS[Kind.GENERATION].default_model)
    return (
        loaded.runtime.phrasebook
        if loaded and isinstance(loaded.runtime, GenerationRuntime)
        else TemplateIndex([])
    )


def parsed_entries(
    rows: list[Any], kind: Kind | None, limits: Limits, phrasebook: TemplateIndex | None = None
) -> tuple[Kind, list[Entry]]:
    """With a phrasebook, generation rows are checked as pins."""
    entries = []
    for number, row in enumerate(rows, 1):
        try:
            kind, example = parse_row(row, kind, limits)
            if (
                phrasebook
                and isinstance(example, GenerationExample)
                and (reason := refusal(example, phrasebook))
            ):
                raise InvalidInput(f"this wording can't be served for its act: {reason}")
        except InvalidInput as error:
            raise InvalidInput(f"row {number}: {error}") from None
        entries.append(Entry.of(example))
    assert kind  # there is at least one row
    return kind, entries


def _forgotten(parts: Parts, ids_by_model: dict[str, list[int]]) -> Changed:
    for name in ids_by_model:
        parts.registry.sync_memory(name)
    parts.store.database.scrub()
    return Changed(ids=[example_id for ids in ids_by_model.values() for example_id in ids])
