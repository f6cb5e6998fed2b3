"""Keeps each model's live version loaded. A swap replaces one reference, once the new version is warm."""

import asyncio
import logging
import threading
import time
import weakref
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from everlearn.core.errors import (
    Conflict,
    DamagedArtifact,
    DatabaseUnavailable,
    EverlearnError,
    Outage,
    Unavailable,
    safe_message,
)
from everlearn.core.examples import Kind
from everlearn.core.priority import background_priority
from everlearn.core.settings import Settings
from everlearn.kinds import DEFAULT_MODELS
from everlearn.nn.device import one_thread, set_up
from memory_store import scope
from memory_store.models import all_models, find_model, get_model
from memory_store.records import Model
from memory_store.store import Store
from memory_store.versions import find_version, usable_version
from service import metrics
from service.runtime.base import Runtime
from service.runtime.context import RuntimeContext
from service.runtime.kinds import SERVING

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25  # while a load fails, plus five times as long as it took
_NUMBERED_VERSIONS_KEPT = 2
# The default models answer before any task has created them.
_PLACEHOLDERS = {name: Model(0, name, kind, 0, 0) for name, kind in DEFAULT_MODELS.items()}


@dataclass(frozen=True)
class LoadedVersion:
    model_id: int
    kind: Kind
    version: int
    runtime: Runtime

    @property
    def can_answer(self) -> bool:
        return SERVING[self.kind].can_answer(self.runtime)


@dataclass(frozen=True)
class LoadFailure:
    model_id: int
    version: int
    reason: str
    is_outage: bool
    is_damage: bool  # of this version, so that another may load
    retry_at: float


class Registry:
    """Loads versions, and holds the one that each model answers from."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self.device = set_up(settings)
        self._live: dict[str, LoadedVersion] = {}
        self._failures: dict[str, LoadFailure] = {}
        self._numbered: dict[tuple[int, int], LoadedVersion] = {}  # those that requests asked for by number
        self._load_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._memory_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._numbered_lock = threading.Lock()

    def live(self, name: str) -> LoadedVersion | None:
        """Gives the version that is being served, and never waits."""
        return self._live.get(name) if scope.includes(name) else None

    def serving(self) -> dict[str, int]:
        return {name: loaded.version for name, loaded in self._live.copy().items() if scope.includes(name)}

    def failure(self, name: str) -> LoadFailure | None:
        return self._failures.get(name) if scope.includes(name) else None

    async def version(self, name: str, number: int | None = None) -> LoadedVersion:
        """Does `fetch` from the event loop, with a thread only if there is something to load."""
        loaded = self.live(name)
        # One that knows nothing yet is checked against SQL, where its first rows or version may be.
        if loaded and (number == loaded.version or (number is None and loaded.can_answer)):
            return loaded
        return await asyncio.to_thread(self.fetch, name, number)

    def fetch(self, name: str, number: int | None) -> LoadedVersion:
        """Gives the live or a numbered version, and loads it if need be."""
        scope.check(name)
        with self._store.database.read() as connection:
            model = find_model(connection, name) or _PLACEHOLDERS.get(name) or get_model(connection, name)
        if number not in (None, model.live_version):
            return self._fetch_numbered(model, number or 0)
        self.sync(name, wanted=True)
        loaded, failure = self.live(name), self.failure(name)
        if failure and (loaded is None or not loaded.can_answer or number is not None):
            raise Unavailable(failure.reason)
        if loaded is None or number not in (None, loaded.version):
            return self.fetch(name, number)  # the model changed under us
        return loaded

    def sync(self, name: str, wanted: bool = False) -> None:
        """Returns once this server answers from what SQL says is live, or has failed to load it."""
        self.catch_up(name)
        with self._load_locks[name]:
            model, loaded = self._stored(name), self.live(name)
            if model is None and (wanted or loaded):
                model = _PLACEHOLDERS.get(name)
            if model and not _is_of_live_version(loaded, model):
                self._swap(model, loaded)
            else:
                self._failures.pop(name, None)

    def sync_memory(self, name: str) -> None:
        """Returns once this server's answers show every write to the memory. It waits for no swap."""
        if not self.catch_up(name):
            self.sync(name)

    def is_store_unusable(self) -> bool:
        """Tells whether models can't be loaded for a common cause, such as a missing volume."""
        live, failures = self._live.copy(), self._failures.copy()
        unloaded = [one for name, one in failures.items() if name not in live and not one.is_damage]
        if any(one.is_outage and one.version for one in unloaded):
            return True
        if not unloaded or any(loaded.version for loaded in live.values()):  # others' weights were there
            return False
        return len(unloaded) > 1 or not any(loaded.model_id for loaded in live.values())

    def _stored(self, name: str) -> Model | None:
        scope.check(name)  # or a model that the caller can't see would be unloaded as a deleted one
        with self._store.database.read() as connection:
            return find_model(connection, name)

    def catch_up(self, name: str, successor: LoadedVersion | None = None) -> bool:
        """Brings the served memory up to date, or that of a `successor`, which is then served.

        False if no version of the stored model is served.
        """
        with self._memory_locks[name]:
            model = self._stored(name)
            loaded = successor or self.live(name)
            if loaded is None:
                return False
            is_same_model = model is not None and model.id == loaded.model_id
            is_gone = bool(loaded.model_id) and not is_same_model
            is_behind = model and is_same_model and model.memory_revision > loaded.runtime.memory_revision
            if is_gone or is_behind or successor:  # copies loaded by number may hold what was deleted
                copies = self._numbered.copy()
                self._numbered = {key: one for key, one in copies.items() if one.model_id != loaded.model_id}
            if is_gone:
                self._live.pop(name, None)
                metrics.forget_model(name)
                return False
            if model and is_behind:
                loaded.runtime.catch_up(model.memory_revision)
            self._live[name] = loaded
            return bool(loaded.model_id)

    @scope.limited_to(None)
    def catch_up_all(self) -> None:
        for name in self._live.copy():
            self.catch_up(name)
            if loaded := self._live.get(name):
                metrics.keep_labels(name, SERVING[loaded.kind].labels_of(loaded.runtime))

    def out_of_date(self) -> set[str]:
        """Names the models whose served version or memory is not what SQL has."""
        with self._store.database.read() as connection:
            stored = {model.name: model for model in all_models(connection)}
        names = set(self._failures)
        live = self._live.copy()
        for name in stored.keys() | live.keys():
            model, loaded = stored.get(name) or _PLACEHOLDERS.get(name), live.get(name)
            wanted = model and (model.id, model.live_version, model.memory_revision)
            if wanted != (loaded and (loaded.model_id, loaded.version, loaded.runtime.memory_revision)):
                names.add(name)
        return names

    def _swap(self, model: Model, old: LoadedVersion | None) -> None:
        failure = self.failure(model.name)
        if failure and _is_of_live_version(failure, model) and time.monotonic() < failure.retry_at:
            return
        failure = self._serve_live_version(model, old)
        if failure and failure.is_damage and old is None:
            self._serve_an_ancestor(model)

    def _serve_live_version(self, model: Model, old: LoadedVersion | None) -> LoadFailure | None:
        started = time.monotonic()
        try:
            with background_priority() if old else nullcontext(), one_thread() if old else nullcontext():
                new = self._load(model, model.live_version)
                if old and old.model_id == model.id:
                    _warm_up(new, old)
            self.catch_up(model.name, new)
        except DatabaseUnavailable:
            raise
        except Exception as error:
            reason = f"version {model.live_version} of {model.name!r} can't be loaded: {safe_message(error)}"
            earlier = self.failure(model.name)
            if earlier is None or earlier.reason != reason:
                log.error("%s", reason, exc_info=not isinstance(error, EverlearnError))
            ended = time.monotonic()
            is_outage = isinstance(error, Outage)
            is_damage = isinstance(error, DamagedArtifact) or not isinstance(error, Unavailable)
            retry_at = ended + _RETRY_SECONDS + (0 if is_outage else 5 * (ended - started))
            failure = LoadFailure(model.id, model.live_version, reason, is_outage, is_damage, retry_at)
            self._failures[model.name] = failure
            return failure
        self._failures.pop(model.name, None)
        log.info("serving version %d of %r", model.live_version, model.name)
        return None

    def _serve_an_ancestor(self, model: Model) -> None:
        """Serves the nearest ancestor that loads. After a start on damaged weights, that beats nothing."""
        number = model.live_version
        while number:
            with self._store.database.read() as connection:
                version = find_version(connection, model.id, number)
            number = version.parent if version else 0
            with suppress(Unavailable, Conflict):
                self.catch_up(model.name, self._load(model, number))
                return

    def _fetch_numbered(self, model: Model, number: int) -> LoadedVersion:
        with self._numbered_lock:
            key = (model.id, number)
            loaded = self._numbered.pop(key, None)
            with self._store.database.read() as connection:
                usable_version(connection, model, number)  # it may have been pruned since it was loaded
            if loaded is None:
                with background_priority(), one_thread():  # any key can ask for one version after another
                    loaded = self._load(model, number)
            self._numbered = dict([*self._numbered.items(), (key, loaded)][-_NUMBERED_VERSIONS_KEPT:])
            loaded.runtime.catch_up(model.memory_revision)
            return loaded

    def _load(self, model: Model, number: int) -> LoadedVersion:
        with self._store.database.read() as connection:
            version = usable_version(connection, model, number)
        context = RuntimeContext(self._store, self._settings, self.device, model, version)
        if (live := self._live.get(model.name)) and live.model_id == model.id:
            context = replace(context, predecessor=weakref.ref(live.runtime))
        return LoadedVersion(model.id, model.kind, number, SERVING[model.kind].load(context))


def _is_of_live_version(one: LoadedVersion | LoadFailure | None, model: Model) -> bool:
    return one is not None and (one.model_id, one.version) == (model.id, model.live_version)


def _warm_up(new: LoadedVersion, old: LoadedVersion) -> None:
    try:
        new.runtime.warm_up(old.runtime)
    except Exception as error:  # one odd request of the past must not keep a version out
        log.warning("version %d goes live cold: %s", new.version, safe_message(error), exc_info=True)
