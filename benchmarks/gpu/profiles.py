"""Shows which of torch's operations a batch of each route spends its time in."""

from collections.abc import Iterator
from contextlib import closing

from torch.profiler import profile

from benchmarks.gpu.course import requests
from everlearn.core.settings import Settings
from everlearn.kinds import KINDS
from memory_store.store import open_store
from service.runtime.kinds import SERVING
from service.runtime.registry import Registry

_ROWS = 12


def profiles(settings: Settings, batch: int) -> Iterator[str]:
    store = open_store(settings)
    with closing(store.database):
        registry = Registry(store, settings)
        for kind, spec in SERVING.items():
            runtime = registry.fetch(KINDS[kind].default_model, None).runtime
            queries = [spec.request(**one).query(settings) for one in requests(f"/{spec.route}", 2 * batch)]
            runtime.predict(queries[:batch], lambda: None)  # only warms up
            with profile() as profiled:
                runtime.predict(queries[batch:], lambda: None)
            table = profiled.key_averages().table("self_cpu_time_total", _ROWS, max_name_column_width=40)
            yield f"A batch of {batch} on /{spec.route}\n{table}"
