"""`/models`: look at models and versions, and choose what is live."""

import logging
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field

from everlearn.core.errors import Unavailable
from everlearn.core.validation import Strict
from everlearn.core.wire.base import Page
from everlearn.core.wire.keys import Role
from everlearn.core.wire.models import Domain, Model, Version
from everlearn.core.wire.tasks import Task
from everlearn.kinds import KINDS
from memory_store import erasure, models, tasks, versions
from memory_store.classification import labels_in_memory
from memory_store.domains import list_domains
from memory_store.purging import holds_forgotten
from memory_store.sweeping import sweep_folder
from service.http.access import allow
from service.http.bodies import documented, json_form
from service.http.context import Context, path_id
from service.http.paging import PAGE_SIZE, Cursor, Limit, page_of
from service.http.task_routes import announce_tasks

log = logging.getLogger(__name__)
router = APIRouter(prefix="/models", tags=["learning"])


class Rollback(Strict):
    expected_live: int | None = Field(None, description="A 409 if another version is live")


class Promotion(Rollback):
    force: bool = Field(False, description="Even if that drops a later task, or restores a rolled-back one")


class Retraining(Strict):
    stage: bool | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    purge: bool = Field(False, description="Once the new version is live, prunes all older ones")


@router.get("")
@allow(Role.REVIEWER)
def list_models(services: Context, cursor: Cursor = None, limit: Limit = PAGE_SIZE) -> Page[Model]:
    with services.store.database.read() as connection:
        later = [model for model in models.all_models(connection) if model.id > (cursor or 0)]
    page = page_of(later, limit)
    return Page(items=[get_model(services, model.name) for model in page.items], next=page.next)


@router.get("/{name}")
@allow(Role.REVIEWER)
def get_model(services: Context, name: str) -> Model:
    with services.store.database.read() as connection:
        model = models.get_model(connection, name)
        live = versions.find_version(connection, model.id, model.live_version)
        domains = versions.domains_in_use(connection, model.id, model.live_version)
        labels = labels_in_memory(connection, model)
        is_unpurged = holds_forgotten(connection, model)
    services.registry.sync(name)
    loaded, failure = services.registry.live(name), services.registry.failure(name)
    return Model(
        name=name,
        kind=model.kind,
        live_version=model.live_version,
        serving_version=loaded.version if loaded else None,
        error=failure.reason if failure else None,
        memory_revision=model.memory_revision,
        backbone=live.options["backbone"] if live else None,
        domains=list(domains),
        labels=labels,
        sources=list(model.sources) if model.sources else None,
        holds_forgotten=is_unpurged,
    )


@router.get("/{name}/versions")
@allow(Role.REVIEWER)
def list_versions(
    services: Context, name: str, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[Version]:
    """Oldest first, each with its score on every task so far."""
    with services.store.database.read() as connection:
        model = models.get_model(connection, name)
        later = versions.list_versions(connection, model, cursor or 0, limit + 1)
    items = [
        Version(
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
        for version in later
    ]
    return page_of(items, limit, lambda version: version.version)


@router.post("/{name}/rollback", openapi_extra=documented(Rollback, required=False))
@allow(Role.ADMIN)
def roll_back(
    services: Context, name: str, form: Annotated[Rollback, json_form(Rollback, required=False)]
) -> Model:
    """Makes the live version's parent live."""
    services.store.change(versions.roll_back, name, form.expected_live)
    return get_model(services, name)


@router.post("/{name}/versions/{number}/promote", openapi_extra=documented(Promotion, required=False))
@allow(Role.ADMIN)
def promote(
    services: Context,
    name: str,
    number: str,
    form: Annotated[Promotion, json_form(Promotion, required=False)],
) -> Model:
    """Makes a version live."""
    version = path_id(number, "version")
    services.store.change(versions.promote, name, version, form.expected_live, form.force)
    return get_model(services, name)


@router.post("/{name}/retrain", status_code=202, openapi_extra=documented(Retraining, required=False))
@allow(Role.ADMIN)
def retrain(
    services: Context, name: str, form: Annotated[Retraining, json_form(Retraining, required=False)]
) -> Task:
    """Queues a task that trains afresh on all the rows in use."""

    def submit(connection: Any) -> Task:
        model = models.get_model(connection, name, lock=True)
        options = KINDS[model.kind].given_options(form.options, services.settings)
        stage = services.settings.stage_versions if form.stage is None else form.stage
        return tasks.submit_retraining(connection, model, options, stage, form.purge)

    task = services.store.database.apply(submit)
    return announce_tasks(services, [task.id])[0]


@router.get("/{name}/domains")
@allow(Role.REVIEWER)
def get_domains(
    services: Context, name: str, cursor: Cursor = None, limit: Limit = PAGE_SIZE
) -> Page[Domain]:
    """The live version's domains, oldest first, each with its rows and labels counted."""
    with services.store.database.read() as connection:
        found = list_domains(connection, models.get_model(connection, name))
    return page_of([one for one in found if one.tasks[0] > (cursor or 0)], limit, lambda one: one.tasks[0])


@router.delete("/{name}/domains/{task_name}")
@allow(Role.ADMIN)
def retire_domain(services: Context, name: str, task_name: str) -> Model:
    """Takes the rows of one task name out of use. Retrain to take them out of the weights too."""
    services.store.change(tasks.retire, name, task_name)
    return get_model(services, name)


@router.delete("/{name}", status_code=204)
@allow(Role.ADMIN)
def delete_model(services: Context, name: str) -> None:
    """Removes a model with its tasks, rows and weights: all of them, or none."""
    store = services.store
    model_id = store.change(models.delete_model, name)
    # That commit has decided it. What fails from here on is left to the next sweep.
    for step in (
        partial(services.registry.sync, name),
        partial(sweep_folder, store, model_id),
        services.watcher.replica.catch_up_everywhere,
        partial(erasure.vacuum, store.database),
        store.database.scrub,
    ):
        try:
            step()
        except Unavailable as error:
            log.warning("a model is deleted, but not yet swept away: %s", error)
