"""`/models`: look at models and versions, and choose what is live."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from everlearn.core.errors import InvalidInput
from everlearn.core.examples import Kind
from everlearn.core.fields import checked_label
from everlearn.core.reports import Report
from everlearn.core.validation import Strict, validated
from everlearn.kinds import KINDS
from memory_store import models, tasks, versions
from memory_store.classification import labels_in_memory
from memory_store.classification import rename_label as rename_stored_label
from memory_store.records import Task
from service.http.bodies import documented, json_body, optional_form
from service.http.context import Context, path_id
from service.http.paging import PAGE_SIZE, Cursor, Limit, Page, cut
from service.http.task_routes import TaskReply, announced
from service.runtime.generation import GenerationRuntime
from service.runtime.plain_shapes import PlainShape

router = APIRouter(prefix="/models", tags=["learning"])


class ModelReply(BaseModel):
    name: str
    kind: Kind
    live_version: int
    serving_version: int | None = Field(description="What this server answers from")
    error: str | None = Field(description="Why that is not the live version")
    memory_revision: int
    backbone: str | None
    domains: list[str]
    labels: list[str]


class VersionReply(BaseModel):
    version: int
    parent: int
    live: bool
    pruned: bool
    task_id: int
    options: dict[str, Any]
    checksums: dict[str, str]
    report: Report
    created_at: datetime


class Rollback(Strict):
    expected_live: int | None = Field(None, description="A 409 if another version is live")


class Promotion(Rollback):
    force: bool = Field(False, description="Even if that drops a later task")


class Renaming(Strict):
    old: str = Field(alias="from", examples=["card_late"])
    to: str = Field(examples=["card_arrival"])


class Retraining(Strict):
    stage: bool | None = None
    options: dict[str, Any] = Field(default_factory=dict)


@router.get("")
def list_models(parts: Context, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Page[ModelReply]:
    with parts.store.database.read() as connection:
        later = [model for model in models.all_models(connection) if model.id > (cursor or 0)]
    found, following = cut(later, limit, lambda model: model.id)
    return Page(items=[get_model(parts, model.name) for model in found], next=following)


@router.get("/{name}")
def get_model(parts: Context, name: str) -> ModelReply:
    with parts.store.database.read() as connection:
        model = models.get_model(connection, name)
        live = versions.find_version(connection, model.id, model.live_version)
        domains = versions.domains_in_use(connection, model.id, model.live_version)
        labels = labels_in_memory(connection, model)
    parts.registry.sync(name)
    loaded, failure = parts.registry.live(name), parts.registry.failure(name)
    return ModelReply(
        name=name,
        kind=model.kind,
        live_version=model.live_version,
        serving_version=loaded.version if loaded else None,
        error=failure.reason if failure else None,
        memory_revision=model.memory_revision,
        backbone=live.options["backbone"] if live else None,
        domains=list(domains),
        labels=labels,
    )


@router.get("/{name}/versions")
def list_versions(
    parts: Context, name: str, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[VersionReply]:
    """Oldest first, each with its score on every task so far."""
    with parts.store.database.read() as connection:
        model = models.get_model(connection, name)
        later = versions.list_versions(connection, model.id, cursor or 0, limit + 1)
    found, following = cut(later, limit, lambda version: version.number)
    items = [
        VersionReply(
            version=version.number,
            parent=version.parent,
            live=version.number == model.live_version,
            pruned=version.pruned,
            task_id=version.task_id,
            options=version.options,
            checksums=version.files,
            report=version.report,
            created_at=version.created_at,
        )
        for version in found
    ]
    return Page(items=items, next=following)


@router.get("/{name}/plain")
def list_plain_shapes(parts: Context, name: str, limit: Limit = PAGE_SIZE) -> Page[PlainShape]:
    """The acts that fell to plain wording on this server, commonest first: the examples to write next."""
    runtime = parts.registry.fetch(name, None).runtime
    if not isinstance(runtime, GenerationRuntime):
        raise InvalidInput(f"{name!r} is not a generation model")
    return Page(items=runtime.plain_shapes.commonest(limit), next=None)


@router.post("/{name}/rollback", openapi_extra=documented(Rollback, required=False))
async def roll_back(request: Request, parts: Context, name: str) -> ModelReply:
    """Makes the live version's parent live."""
    form = await optional_form(request, Rollback, parts.settings)
    await run_in_threadpool(parts.store.change, versions.roll_back, name, form.expected_live)
    return await run_in_threadpool(get_model, parts, name)


@router.post("/{name}/versions/{number}/promote", openapi_extra=documented(Promotion, required=False))
async def promote(request: Request, parts: Context, name: str, number: str) -> ModelReply:
    """Makes a version live."""
    form = await optional_form(request, Promotion, parts.settings)
    version = path_id(number, "version")
    await run_in_threadpool(
        parts.store.change, versions.promote, name, version, form.expected_live, form.force
    )
    return await run_in_threadpool(get_model, parts, name)


@router.post("/{name}/retrain", status_code=202, openapi_extra=documented(Retraining, required=False))
async def retrain(request: Request, parts: Context, name: str) -> TaskReply:
    """Queues a task that trains afresh on all the rows in use."""
    form = await optional_form(request, Retraining, parts.settings)

    def submit(connection: Any) -> Task:
        model = models.get_model(connection, name, lock=True)
        options = KINDS[model.kind].given_options(form.options, parts.settings)
        stage = parts.settings.stage_versions if form.stage is None else form.stage
        return tasks.submit_retraining(connection, model, options, stage)

    task = await run_in_threadpool(parts.store.database.apply, submit)
    return (await run_in_threadpool(announced, parts, [task.id]))[0]


@router.patch("/{name}/labels", openapi_extra=documented(Renaming))
async def rename_label(request: Request, parts: Context, name: str) -> ModelReply:
    """Renames a label in every row and version, or merges it into another."""
    form = validated(Renaming, await json_body(request, parts.settings))
    new = checked_label(form.to, "to", parts.settings)
    await run_in_threadpool(parts.store.change, rename_stored_label, name, form.old, new)
    return await run_in_threadpool(get_model, parts, name)


@router.delete("/{name}/domains/{task_name}")
def retire_domain(parts: Context, name: str, task_name: str) -> ModelReply:
    """Takes the rows of one task name out of use. Retrain to take them out of the weights too."""
    parts.store.change(tasks.retire, name, task_name)
    return get_model(parts, name)


@router.delete("/{name}", status_code=204)
def delete_model(parts: Context, name: str) -> None:
    """Removes a model with its tasks, rows and weights."""
    with parts.store.database.read() as connection:
        model_id = models.get_model(connection, name).id
    # First, so that a failure can be tried again, and last, for what a learner has stored meanwhile.
    parts.store.artifacts.delete_model(model_id)
    model_id = parts.store.change(models.delete_model, name)
    parts.registry.sync(name)
    parts.store.database.scrub()
    parts.store.artifacts.delete_model(model_id)
