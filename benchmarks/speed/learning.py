"""The time from an upload of 300 generation rows until it is live, and the quality that it reaches."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.generation import schema_guided, served_bleu
from benchmarks.running import ask
from benchmarks.speed.side_by_side import Figures
from benchmarks.speed.workloads import Workloads
from service.local_server import LocalServer

_DOMAINS = ("hotels", "flights")  # in turn, so that the second is learned with replay


def measure(loads: Workloads, checkout: Path | None) -> Figures:
    """With a `checkout`, its code is run in this environment."""
    domains, seconds, bleu = schema_guided(loads.data, 300, "test"), {}, {}
    environment = {"PYTHONPATH": str(checkout.resolve()), "PYTHONSAFEPATH": "1"} if checkout else {}
    with TemporaryDirectory() as folder, LocalServer(Path(folder), [], environment) as server:
        server.wait_for_log("waiting for tasks")
        for name in _DOMAINS:
            started = time.perf_counter()
            server.learn(name, domains[name][0])
            seconds[name] = time.perf_counter() - started
        for name in _DOMAINS:
            test = domains[name][1]
            replies = ask(server, "/generate", [{"act": row["act"], "domain": name} for row in test])
            bleu[name] = served_bleu(name, test, replies)
    return {"seconds_until_live": seconds, "bleu": bleu}
