"""Models. Whatever changes a model locks its row first, which puts all its changes in one order."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from everlearn.core.errors import Conflict, NotFound, unknown
from everlearn.core.examples import Kind
from everlearn.core.validation import is_name
from everlearn.kinds import DEFAULT_MODELS
from memory_store import audit, scope
from memory_store.database import Database, now, upsert
from memory_store.records import Model, from_row
from memory_store.tables import memory_changes, models, unswept, versions


def all_models(connection: sa.Connection) -> list[Model]:
    """Lists the models in the caller's scope."""
    query = sa.select(models).where(scope.has_name(models.c.name)).order_by(models.c.id)
    return [from_row(Model, row) for row in connection.execute(query)]


def find_model(connection: sa.Connection, key: str | int, lock: bool = False) -> Model | None:
    """Finds a model by id, or by a name in the caller's scope, and locks its row if asked to."""
    if isinstance(key, str) and not (is_name(key) and scope.includes(key)):
        return None
    query = sa.select(models).where((models.c.name if isinstance(key, str) else models.c.id) == key)
    # FOR NO KEY UPDATE, which lets others insert rows that refer to this one.
    row = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    return from_row(Model, row) if row else None


def of_model(connection: sa.Connection, model_id: sa.Column[int], name: str | None) -> sa.ColumnElement[bool]:
    """Makes a condition on a table's `model_id`: the named model's rows, or for None all in the scope."""
    if name is None:
        return scope.has_id(model_id)
    model = find_model(connection, name)
    return model_id == model.id if model else sa.false()


def delete_by_model(database: Database, table: sa.Table, wanted: sa.ColumnElement[bool]) -> None:
    """Deletes a table's rows one model at a time, each under that model's lock."""
    with database.read() as connection:
        owners = connection.scalars(sa.select(table.c.model_id).where(wanted).distinct()).all()
    for model_id in owners:
        with database.write() as connection:
            find_model(connection, model_id, lock=True)
            connection.execute(sa.delete(table).where(table.c.model_id == model_id, wanted))


def get_model(connection: sa.Connection, name: str, lock: bool = False) -> Model:
    scope.check(name)
    if model := find_model(connection, name, lock):
        return model
    raise NotFound(unknown("model", name, (model.name for model in all_models(connection))))


def lock_or_create_model(connection: sa.Connection, name: str, kind: Kind) -> Model:
    scope.check(name)
    for default_name, other_kind in DEFAULT_MODELS.items():
        if name == default_name and kind is not other_kind:
            raise Conflict(f"the name {name!r} is kept for a {other_kind} model, and these are {kind} rows")
    while (model := find_model(connection, name, lock=True)) is None:
        fresh = {"name": name, "kind": kind, "live_version": 0, "last_version": 0, "memory_revision": 0}
        try:
            with connection.begin_nested():
                connection.execute(sa.insert(models).values(fresh))
        except sa.exc.IntegrityError:
            continue  # another request has just made it
    if model.kind is not kind:
        raise Conflict(f"{name!r} is a {model.kind} model, and these are {kind} rows; name another model")
    return model


def update_model(connection: sa.Connection, model_id: int, **values: Any) -> None:
    connection.execute(sa.update(models).where(models.c.id == model_id).values(**values))


def log_memory_change(connection: sa.Connection, locked: Model, ids: Iterable[int | None]) -> int:
    """Logs that these rows changed, or any row for None. Returns the memory's new revision."""
    revision = locked.memory_revision + 1
    update_model(connection, locked.id, memory_revision=revision)
    changes = [{"model_id": locked.id, "revision": revision, "example_id": example_id} for example_id in ids]
    connection.execute(sa.insert(memory_changes), changes)
    return revision


def mark_unswept(connection: sa.Connection, model_id: int) -> None:
    """Notes that the model's folder may come to have files that no version holds."""
    insert = upsert(connection, unswept).values(model_id=model_id, since=now())
    connection.execute(insert.on_conflict_do_update(index_elements=["model_id"], set_={"since": now()}))


def delete_model(connection: sa.Connection, name: str) -> int:
    """Deletes a model with all that it has in SQL, and leaves its files to a sweep. Returns its id."""
    model = get_model(connection, name, lock=True)
    files = connection.scalars(sa.select(versions.c.files).where(versions.c.model_id == model.id)).all()
    connection.execute(sa.delete(models).where(models.c.id == model.id))
    mark_unswept(connection, model.id)
    connection.execute(sa.update(unswept).where(unswept.c.model_id == model.id).values(files=files))
    audit.record(connection, "delete_model", name)
    return model.id
