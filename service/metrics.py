"""What `/metrics` shows. No label holds users' text."""

from collections.abc import Callable, Iterator

from prometheus_client import Counter, Gauge, Histogram, Metric
from prometheus_client.core import GaugeMetricFamily

from everlearn.core.errors import Outage
from everlearn.core.wire.tasks import Status
from memory_store.models import all_models
from memory_store.store import Store
from memory_store.tasks import count_by_status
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


def forget_model(name: str) -> None:
    """Drops a deleted model's series."""
    for metric in (STAGE_SECONDS, BATCH_SIZE, WAITING, GENERATED):
        metric.remove_by_labels({"model": name})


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
