"""What `/metrics` shows. No label holds a request's text."""

import threading
from collections.abc import Callable, Iterable, Iterator
from copy import copy

from prometheus_client import Counter, Gauge, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from everlearn.core.errors import Outage
from everlearn.core.wire.tasks import Status
from memory_store import scope
from memory_store.models import all_models
from memory_store.store import Store
from memory_store.tasks import count_by_status
from memory_store.traffic import LABEL_CHARS
from memory_store.versions import find_version

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)

REQUESTS = Counter("everlearn_requests", "Requests that were answered", ["route", "status"])
REQUEST_SECONDS = Histogram(
    "everlearn_request_seconds", "Until the reply was sent", ["route"], buckets=_SECONDS
)
STAGE_SECONDS = Histogram(
    "everlearn_stage_seconds",
    "A query's wait for its batch, and a batch's compute",
    ["model", "stage"],
    buckets=_SECONDS,
)
BATCH_SIZE = Histogram("everlearn_batch_size", "Queries in a batch", ["model"], buckets=(1, 2, 4, 8, 16, 32))
WAITING = Gauge("everlearn_waiting_requests", "Queries that wait for a batch", ["model"])
GENERATED = Counter("everlearn_generated", "Replies to /generate, by their source", ["model", "source"])
REPLIES = Counter("everlearn_replies", "Live replies", ["model", "version", "outcome", "label"])

_VERSIONS_COUNTED = 3  # of each model
_LABELS_COUNTED = 200  # of each version
_OTHER_LABELS = "(other)"
_counted: dict[str, dict[int, set[str]]] = {}  # each model's versions that have series, and their labels
_counting = threading.Lock()


def count_reply(model: str, version: int, outcome: str, label: str | None) -> None:
    """Counts a live reply. Only a model's last few versions keep series, each for a bounded set of labels."""
    with _counting:
        versions = _counted.setdefault(model, {})
        labels = versions[version] = versions.pop(version, set())  # so that the last to answer is the last
        if len(versions) > _VERSIONS_COUNTED:
            oldest = next(iter(versions))
            del versions[oldest]
            REPLIES.remove_by_labels({"model": model, "version": str(oldest)})
        if label and len(labels) < _LABELS_COUNTED:
            labels.add(label)
        shown = label if not label or label in labels else _OTHER_LABELS
        REPLIES.labels(model, version, outcome, shown or "").inc()


def keep_labels(model: str, labels: Iterable[str]) -> None:
    """Drops the series of a model's other labels. A label can be text that was forgotten."""
    kept = {label[:LABEL_CHARS] for label in labels}
    with _counting:
        for counted in _counted.get(model, {}).values():
            for label in counted - kept:
                REPLIES.remove_by_labels({"model": model, "label": label})
            counted &= kept


def forget_model(name: str) -> None:
    """Drops a deleted model's series."""
    with _counting:
        _counted.pop(name, None)
        for metric in (STAGE_SECONDS, BATCH_SIZE, WAITING, GENERATED, REPLIES):
            metric.remove_by_labels({"model": name})


class ScopedCollector:
    """The series that the caller may see. One with no `model` label counts every team's work."""

    def __init__(self, *collectors: Collector) -> None:
        self._collectors = collectors

    def collect(self) -> Iterator[Metric]:
        names = scope.names()
        for family in (family for collector in self._collectors for family in collector.collect()):
            if names is None:
                yield family
            elif samples := [sample for sample in family.samples if sample.labels.get("model") in names]:
                own = copy(family)
                own.samples = samples
                yield own


class DatabaseCollector:
    """Figures that are read from SQL at each scrape."""

    def __init__(self, store: Store, serving: Callable[[], dict[str, int]]) -> None:
        self._store = store
        self._serving = serving

    def collect(self) -> Iterator[Metric]:
        serving = GaugeMetricFamily(
            "everlearn_serving_version", "What this server answers from", labels=["model"]
        )
        for name, number in self._serving().items():
            serving.add_metric([name], number)
        try:
            stored = self._from_sql()
        except Outage:
            stored = []
        yield serving
        yield from stored
        yield GaugeMetricFamily("everlearn_database_up", "1 if SQL answered", bool(stored))

    def _from_sql(self) -> list[Metric]:
        tasks = GaugeMetricFamily("everlearn_tasks", "Tasks by status", labels=["status"])
        live = GaugeMetricFamily("everlearn_live_version", "What SQL says is live", labels=["model"])
        scores = GaugeMetricFamily(
            "everlearn_task_score", "The live version's scores", labels=["model", "task", "score"]
        )
        with self._store.database.read() as connection:
            counts = count_by_status(connection)
            for status in Status:
                tasks.add_metric([status], counts.get(status, 0))
            for model in all_models(connection):
                live.add_metric([model.name], model.live_version)
                version = find_version(connection, model.id, model.live_version)
                for task in version.report.tasks if version else ():
                    for name, value in (task.after or {}).items():
                        if value is not None:
                            scores.add_metric([model.name, task.name, name], value)
        return [tasks, live, scores]
