"""Carries a deletion from SQL to every server and to the disk. Its errors say how far it got."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from everlearn.core.errors import DatabaseUnavailable, NotFound, Unavailable
from everlearn.core.wire.memory import Erasure
from memory_store import erasure
from memory_store.database import Connection
from memory_store.models import find_model
from memory_store.sweeping import sweep_folder
from service.http.context import Services


def forget_id(services: Services, example_id: int) -> Erasure:
    services.flush_counts()
    try:
        erased = _commit(services, partial(erasure.forget_id, example_id=example_id))
    except NotFound:
        _finish(services, Erasure(ids=[]), vacuum=False)  # this may be the retry of one that did not finish
        raise
    _finish(services, erased, vacuum=False)
    return erased


def forget(services: Services, wanted: erasure.Wanted, dry_run: bool, purge: bool) -> Erasure:
    store = services.store
    services.flush_counts()
    with store.database.read() as connection:
        if dry_run:
            return erasure.preview(connection, wanted)
        erasure.search_ahead(connection, wanted)
    stage = services.settings.stage_versions
    erased = _commit(services, partial(erasure.forget, wanted=wanted, purge=purge, stage=stage))
    for task_id in erased.tasks:
        store.signals.task_queued(task_id)
    for name in erased.trained_models if purge else ():  # one with no row left is at version 0 already
        services.registry.sync(name)
        if model := store.database.apply(find_model, name):
            sweep_folder(store, model.id)
    _finish(services, erased, vacuum=wanted.is_phrase)
    if wanted.is_phrase or not wanted.phrase.text:
        return erased
    with store.database.read() as connection:
        remaining = erasure.preview(connection, replace(wanted, is_phrase=True)).counts
    return erased.model_copy(update={"remaining": remaining})


def _commit(services: Services, change: Callable[[Connection], Erasure]) -> Erasure:
    try:
        return services.store.change(change)
    except DatabaseUnavailable as error:
        raise Unavailable(f"the text is not forgotten, since {error}") from error


def _finish(services: Services, erased: Erasure, vacuum: bool) -> None:
    """Takes every step even if one fails. None depends on what was deleted, so a retry can finish them."""
    database = services.store.database
    steps = [services.watcher.replica.catch_up_everywhere, database.scrub]
    if vacuum:
        steps.insert(1, partial(erasure.vacuum, database))
    failures = []
    for step in steps:
        try:
            step()
        except Unavailable as error:
            failures.append(str(error))
    if failures:
        detail = f"the text is deleted, but not yet gone: {'; '.join(failures)}. Send the request again"
        raise Unavailable(detail, ids=erased.ids)
