"""Stores an upload and queues its tasks.

Most uploads take one transaction. A large one takes many short ones, so that no other writer waits long.
Meanwhile its tasks keep their places in the queue under the upload's own lease, and no learner takes them.
"""

import hashlib
import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import zip_longest
from typing import Any

import sqlalchemy as sa

from everlearn.core.entries import Entry, Upload
from everlearn.core.errors import Conflict, InvalidInput, Unavailable
from everlearn.core.examples import Kind
from everlearn.core.reports import Progress
from everlearn.core.settings import MIB
from everlearn.core.wire.tasks import Mode, Status
from memory_store import scope
from memory_store.database import Database, end_if_frozen, now
from memory_store.examples import ids_by_digest, store_rows
from memory_store.holdout import choose_held_out
from memory_store.models import find_model, lock_or_create_model
from memory_store.records import Model, Task
from memory_store.sweeping import sweep_uploads
from memory_store.tables import tasks
from memory_store.tasks import (
    check_backbone,
    fail_uploads,
    get_task,
    insert_task,
    is_abandoned_upload,
    name_to_replace,
)

TRANSACTION_SECONDS = 0.5
_RETRY_POLL_SECONDS = 0.1
_ROW_BYTES = 250  # of its indexes and its link, beside its text
_LOG_BYTES = 32 * MIB  # about the most that one transaction logs
_SPARE_BYTES = MIB  # so that a deletion still finds room
_LEASE_SECONDS = 30


@dataclass(frozen=True)
class Submission:
    """The uploads of one request, and how their tasks are to be learned."""

    model: str
    uploads: Mapping[str, Upload]  # a task for each, by its name
    mode: Mode
    options: dict[str, Any]
    idempotency_key: str | None = None
    stage: bool = False

    @property
    def kind(self) -> Kind:
        return next(iter(self.uploads.values())).kind

    def batches(self) -> Iterator[tuple[str, list[Entry]]]:
        for name, upload in self.uploads.items():
            yield from ((name, batch) for batch in upload.entries.batches())

    def keys(self) -> list[str]:
        """Gives each task an idempotency key. The later ones hold a line break, which no header can."""
        key = self.idempotency_key and scope.own_token(self.idempotency_key)
        return [key, *(f"{key}\n{number}" for number in range(1, len(self.uploads)))] if key else []

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, upload in self.uploads.items():
            fields = [name, self.model, self.mode, self.options, self.stage]
            digest.update(json.dumps(fields, sort_keys=True).encode())
            for entry in upload.entries:
                digest.update(entry.digest.encode())
        return digest.hexdigest()


def submit(database: Database, submission: Submission) -> list[Task]:
    """Queues all of its tasks or none. A retry gets the first try's tasks, once their rows are stored."""
    intake = _Intake(database, submission)
    try:
        while (queued := database.apply(intake.store_next)) is None:
            if intake.ids:
                database.let_others_write()
            else:  # the first try is still storing them
                time.sleep(_RETRY_POLL_SECONDS)
    except Exception:
        if intake.ids:
            with suppress(Unavailable):  # then the lease runs out, and a server sweeps
                database.apply(fail_uploads, intake.is_held)
                sweep_uploads(database)
                database.trim_log()
        raise
    return queued


class _Intake:
    def __init__(self, database: Database, submission: Submission) -> None:
        self._database = database
        self._submission = submission
        entries = (entry for upload in submission.uploads.values() for entry in upload.entries)
        self._bytes = sum(map(_bytes_of, entries)) if database.embedded else 0
        self._fingerprint = submission.fingerprint() if submission.idempotency_key else None
        self._held_out = {
            name: choose_held_out(_unseen(database, submission.model, upload))
            for name, upload in submission.uploads.items()
        }
        self._counts = {name: upload.counts() for name, upload in submission.uploads.items()}
        self._batches = submission.batches()
        self._left = self._total = sum(len(upload.entries) for upload in submission.uploads.values())
        self._token = uuid.uuid4().hex
        self._model_id = 0
        self.ids: dict[str, int] = {}
        self.is_held = (tasks.c.status == Status.QUEUED) & (tasks.c.lease_token == self._token)

    def store_next(self, connection: sa.Connection) -> list[Task] | None:
        """Stores rows for one short transaction. Returns the tasks once all are stored, or else None."""
        deadline = time.monotonic() + TRANSACTION_SECONDS
        end_if_frozen(connection, _LEASE_SECONDS)
        if self.ids:
            model = self._resume(connection)
        else:
            model = lock_or_create_model(connection, self._submission.model, self._submission.kind)
            if earlier := self._earlier_tasks(connection):
                is_storing = any(row.status == Status.QUEUED and row.lease_token for row in earlier)
                return None if is_storing else [get_task(connection, row.id) for row in earlier]
            self._begin(connection, model)

        self._check_room(connection)
        wanted = set(connection.scalars(sa.select(tasks.c.id).where(self.is_held).with_for_update()))
        for name, batch in self._batches:
            if self.ids[name] in wanted:  # or it was cancelled
                held = store_rows(connection, model, self.ids[name], batch, self._held_out[name])
                self._counts[name].accepted -= held
                self._counts[name].duplicates += held
            self._left -= len(batch)
            if self._left and time.monotonic() > deadline:
                self._renew(connection)
                return None
        return self._release(connection)

    def _earlier_tasks(self, connection: sa.Connection) -> list[sa.Row[*tuple[Any, ...]]]:
        if not (keys := self._submission.keys()):
            return []
        same_key = tasks.c.idempotency_key.in_(keys)
        fail_uploads(connection, same_key & is_abandoned_upload())
        earlier = list(connection.execute(sa.select(tasks).where(same_key).order_by(tasks.c.id)))
        if earlier and earlier[0].fingerprint != self._fingerprint:
            task_id = earlier[0].id
            raise InvalidInput(f"this Idempotency-Key was used for task {task_id}, which is another upload")
        return earlier

    def _begin(self, connection: sa.Connection, model: Model) -> None:
        submission = self._submission
        check_backbone(connection, model, submission.options)
        columns: dict[str, Any] = {"options": submission.options, "stage": submission.stage}
        columns |= {"lease_token": self._token, "fingerprint": self._fingerprint}
        names = {name: name for name in submission.uploads}
        if submission.mode is Mode.REPLACE:
            names = {name: name_to_replace(connection, model, name) for name in names}
        try:
            self.ids = {
                name: insert_task(
                    connection, model, names[name], submission.mode, idempotency_key=key, **columns
                )
                for name, key in zip_longest(submission.uploads, submission.keys())
            }
        except sa.exc.IntegrityError:
            raise InvalidInput("this Idempotency-Key was used for an upload to another model") from None
        self._model_id = model.id

    def _resume(self, connection: sa.Connection) -> Model:
        if (model := find_model(connection, self._model_id, lock=True)) is None:
            raise Conflict(f"{self._submission.model!r} was deleted while the upload was being stored")
        statuses = sa.select(tasks.c.status).where(tasks.c.id.in_(self.ids.values())).with_for_update()
        if Status.FAILED in connection.scalars(statuses).all():
            raise Unavailable("storing the upload stood still for too long; send it again")
        return model

    def _check_room(self, connection: sa.Connection) -> None:
        """Stops before the disk fills. After that, SQLite can't move its log, and so can't free its room."""
        if not self._database.embedded:
            return
        left = self._bytes * self._left // self._total
        needed, room = left + min(left, _LOG_BYTES) + _SPARE_BYTES, self._database.room(connection)
        if needed > room:
            raise Unavailable(
                f"the database's disk is nearly full: this upload needs about {needed / MIB:,.1f} MiB, "
                f"and there is room for {max(room, 0) / MIB:,.1f}"
            )

    def _renew(self, connection: sa.Connection) -> None:
        progress = Progress(stage="storing", fraction=1 - self._left / self._total)
        expiry = now() + timedelta(seconds=_LEASE_SECONDS)
        renewal = sa.update(tasks).where(self.is_held)
        connection.execute(renewal.values(progress=progress.model_dump(), lease_expires_at=expiry))

    def _release(self, connection: sa.Connection) -> list[Task]:
        release = sa.update(tasks).where(self.is_held)
        connection.execute(release.values(progress=Progress().model_dump(), lease_token=None))
        for name, task_id in self.ids.items():
            counts = self._counts[name].model_dump()
            connection.execute(sa.update(tasks).where(tasks.c.id == task_id).values(row_counts=counts))
        return [get_task(connection, task_id) for task_id in self.ids.values()]


def _bytes_of(entry: Entry) -> int:
    return len(entry.content.encode()) + len(entry.text.encode()) + _ROW_BYTES


def _unseen(database: Database, model_name: str, upload: Upload) -> Iterator[Entry]:
    with database.read() as connection:
        model = find_model(connection, model_name)
        for batch in upload.entries.batches():
            stored = ids_by_digest(connection, model.id, [entry.digest for entry in batch]) if model else {}
            yield from (entry for entry in batch if entry.digest not in stored)
