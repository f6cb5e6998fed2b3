"""Versions, the tasks that each one holds, and which one is live."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import Conflict, NotFound
from everlearn.core.reports import Progress, Report
from everlearn.core.wire.tasks import Status
from memory_store import audit
from memory_store.citations import Citations
from memory_store.models import get_model, update_model
from memory_store.pruning import prune_trained_before
from memory_store.records import Model, Version, from_row
from memory_store.tables import tasks, version_tasks, versions

MAX_VERSION = 2**31 - 1


def find_version(connection: sa.Connection, model_id: int, number: int) -> Version | None:
    """Finds a version. Version 0 has no record, and gives None."""
    query = sa.select(versions).where(versions.c.model_id == model_id, versions.c.number == number)
    row = connection.execute(query).first() if 0 < number <= MAX_VERSION else None
    return from_row(Version, row) if row else None


def usable_version(connection: sa.Connection, model: Model, number: int) -> Version | None:
    """Finds a version that can be served, or None for version 0. Refuses any other."""
    version = find_version(connection, model.id, number)
    if number and version is None:
        raise NotFound(f"{model.name!r} has no version {number}")
    if version and version.pruned:
        raise Conflict(
            f"version {number} of {model.name!r} has been pruned, by EVERLEARN_KEEP_VERSIONS or a purge"
        )
    return version


def ancestry(connection: sa.Connection, model_id: int, number: int) -> list[Report]:
    """Lists the reports of a version and of its ancestors, newest first."""
    return list(map(Report.model_validate, lineage(connection, model_id, number, versions.c.report)))


def list_versions(connection: sa.Connection, model: Model, after: int, limit: int) -> list[Version]:
    """Lists versions for an operator, with the rows that their reports cite filled in."""
    query = sa.select(versions).where(
        versions.c.model_id == model.id, versions.c.number > min(after, MAX_VERSION)
    )
    rows = connection.execute(query.order_by(versions.c.number).limit(limit)).all()
    return [
        replace(one, report=Citations(connection, model.kind, one.task_id, one.report).report())
        for one in (from_row(Version, row) for row in rows)
    ]


def tasks_in_use(model_id: int, version: int) -> sa.Select[int]:
    """Selects the ids of a version's tasks that have not been retired."""
    return (
        sa.select(version_tasks.c.task_id)
        .join_from(version_tasks, tasks)
        .where(version_tasks.c.model_id == model_id, version_tasks.c.version == version, ~tasks.c.retired)
    )


def domains_in_use(connection: sa.Connection, model_id: int, version: int) -> dict[str, list[int]]:
    """Groups the ids of a version's tasks by their name, oldest first."""
    query = tasks_in_use(model_id, version).add_columns(tasks.c.name).order_by(tasks.c.id)
    domains = defaultdict(list)
    for task_id, name in connection.execute(query):
        domains[name].append(task_id)
    return dict(domains)


def roll_back(connection: sa.Connection, name: str, expected_live: int | None) -> None:
    model = _lock_expecting(connection, name, expected_live)
    live = find_version(connection, model.id, model.live_version)
    if live is None:
        raise Conflict(f"{name!r} is at version 0, and there is nothing before it")
    usable_version(connection, model, live.parent)
    update_model(connection, model.id, live_version=live.parent)
    audit.record(connection, "rollback", name, version=live.parent, was=live.number)


def promote(
    connection: sa.Connection, name: str, number: int, expected_live: int | None, force: bool
) -> None:
    """Makes a version live. One that drops a live task, or brings back a rolled-back one, needs `force`."""
    model = _lock_expecting(connection, name, expected_live)
    version = usable_version(connection, model, number)
    dropped = _domains_beyond(connection, model.id, model.live_version, number)
    own_task = version.task_id if version else None
    restored = _domains_beyond(connection, model.id, number, model.live_version, own_task)
    effects = []
    if dropped:
        effects.append(f"lacks what the live version learned from {', '.join(map(repr, dropped))}")
    if restored:
        effects.append(f"brings back the rolled-back rows of {', '.join(map(repr, restored))}")
    if effects and not force:
        raise Conflict(f"version {number} {', and '.join(effects)}; send force to promote it anyway")
    update_model(connection, model.id, live_version=number)
    if version:
        progress = Progress(stage=Status.PUBLISHED, fraction=1.0).model_dump()
        its_task = sa.update(tasks).where(tasks.c.id == version.task_id)
        connection.execute(its_task.values(status=Status.PUBLISHED, error=None, progress=progress))
    audit.record(connection, "promote", name, version=number, was=model.live_version, dropped=dropped)
    if version and connection.scalar(sa.select(tasks.c.purge).where(tasks.c.id == version.task_id)):
        prune_trained_before(connection, model, version.task_id)


def _domains_beyond(
    connection: sa.Connection, model_id: int, number: int, other: int, ignored_task: int | None = None
) -> list[str]:
    """Names the domains in which a version uses a task that the `other` version never learned."""
    learned = {ignored_task, *lineage(connection, model_id, other, versions.c.task_id)}
    domains = domains_in_use(connection, model_id, number)
    return [name for name, task_ids in domains.items() if not learned.issuperset(task_ids)]


def lineage(connection: sa.Connection, model_id: int, number: int, column: sa.Column[Any]) -> Iterator[Any]:
    """One column of a version and of its ancestors, newest first."""
    query = sa.select(versions.c.number, versions.c.parent, column).where(versions.c.model_id == model_id)
    by_number = {row.number: row for row in connection.execute(query)}
    while number in by_number:
        _, number, value = by_number[number]
        yield value


def _lock_expecting(connection: sa.Connection, name: str, expected_live: int | None) -> Model:
    model = get_model(connection, name, lock=True)
    if expected_live not in (None, model.live_version):
        raise Conflict(f"version {model.live_version} of {name!r} is live, not {expected_live}")
    return model
