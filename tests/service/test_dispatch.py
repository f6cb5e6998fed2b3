import asyncio
import threading

import pytest

from everlearn.core.errors import Overloaded, TimedOut
from everlearn.core.settings import Limits
from service.runtime.batching import Batcher, CallerGone
from service.runtime.dispatch import Caller, Dispatcher
from service.runtime.generation.runtime import GenerateRequest

pytestmark = pytest.mark.threads


class Echo:
    """Answers once its gate opens, and notes each batch."""

    memory_revision, caches_replies = 0, False

    def batch_share(self, query):
        return len(query) / 10

    def __init__(self):
        self.batches, self.entered, self.gate = [], threading.Event(), threading.Event()

    def predict(self, queries, check):
        self.entered.set()
        self.gate.wait()
        self.batches.append(list(queries))
        check()
        if "bad" in queries:
            raise ValueError("bad")
        return queries


def behind_a_busy_batch(steps, **limits):
    """Runs `steps` while the batcher is busy, and returns the batches that followed and their results."""

    async def run():
        batcher, echo = Batcher("echo", Limits(**limits)), Echo()
        first = batcher.submit(echo, "first")
        await asyncio.to_thread(echo.entered.wait)
        try:
            futures = steps(batcher, echo)
        finally:
            echo.gate.set()
        results = await asyncio.gather(first, *futures, return_exceptions=True)
        return echo.batches[1:], results[1:]

    return asyncio.run(run())


def test_what_waits_becomes_one_batch_without_those_who_left():
    def steps(batcher, echo):
        batcher.submit(echo, "gone").cancel()
        return [batcher.submit(echo, query) for query in "abc"]

    assert behind_a_busy_batch(steps) == ([["a", "b", "c"]], ["a", "b", "c"])


def test_long_queries_fill_a_batch_sooner():
    queries = ["aaaa", "bbbb", "cccc", "d" * 20, "e"]
    batches, _ = behind_a_busy_batch(lambda batcher, echo: [batcher.submit(echo, query) for query in queries])
    assert batches == [queries[:2], *([query] for query in queries[2:])]


def test_equal_queries_share_one_computation_even_if_the_first_to_ask_leaves():
    def steps(batcher, echo):
        batcher.submit(echo, "a").cancel()
        return [batcher.submit(echo, query) for query in ("a", "first", "a")]

    assert behind_a_busy_batch(steps) == ([["a"]], ["a", "first", "a"])


def test_a_query_shares_nothing_that_began_before_a_write_to_the_memory():
    def steps(batcher, echo):
        echo.memory_revision += 1
        return [batcher.submit(echo, "first")]

    assert behind_a_busy_batch(steps) == ([["first"]], ["first"])


def test_a_batch_never_spans_two_versions():
    newer = Echo()
    newer.gate.set()
    batches, _ = behind_a_busy_batch(
        lambda batcher, echo: [batcher.submit(echo, "old"), batcher.submit(newer, "new")]
    )
    assert (batches, newer.batches) == ([["old"]], [["new"]])


def test_one_failure_spares_the_rest_of_its_batch():
    _, (good, bad) = behind_a_busy_batch(
        lambda batcher, echo: [batcher.submit(echo, query) for query in ("a", "bad")]
    )
    assert (good, type(bad)) == ("a", ValueError)


def test_a_batch_that_all_have_left_is_not_run_again():
    async def run():
        batcher, echo = Batcher("echo", Limits()), Echo()
        futures = [batcher.submit(echo, query) for query in "ab"]
        await asyncio.to_thread(echo.entered.wait)
        for future in futures:
            future.cancel()
        echo.gate.set()
        await batcher.submit(echo, "next")
        return echo.batches

    assert asyncio.run(run()) == [["a", "b"], ["next"]]


def test_a_full_line_refuses_at_once():
    with pytest.raises(Overloaded, match="EVERLEARN_MAX_WAITING"):
        behind_a_busy_batch(
            lambda batcher, echo: [batcher.submit(echo, query) for query in "abc"], max_waiting=2
        )


@pytest.mark.parametrize("count", [1, 40], ids=["short", "long"])
@pytest.mark.parametrize(
    ("fields", "waits", "error", "named"),
    [
        ({"timeout_ms": 1}, 60, TimedOut, "timeout_ms"),
        ({"timeout_ms": 60_000}, 60, TimedOut, "EVERLEARN_MAX_REQUEST_SECONDS"),
        ({}, 0, CallerGone, None),
    ],
)
def test_nobody_waits_for_a_stuck_model_past_a_timeout_or_a_hangup(
    sqlite_site, monkeypatch, count, fields, waits, error, named
):
    sqlite_site.generate("hello")
    registry, stuck = sqlite_site.app.state.services.registry, Echo()
    monkeypatch.setattr(registry.live("generator").runtime, "predict", stuck.predict)
    inference = Dispatcher(registry, Limits(max_request_seconds=1), lambda *_: None).infer(
        GenerateRequest, [{"act": "bye", **fields}] * count, Caller(lambda: asyncio.sleep(waits))
    )
    try:
        with pytest.raises(error, match=named):
            asyncio.run(inference)
    finally:
        stuck.gate.set()


def test_a_second_worker_passes_a_stuck_batch_and_does_not_repeat_it():
    async def run():
        batcher, stuck, free = Batcher("echo", Limits(), workers=2), Echo(), Echo()
        first = batcher.submit(stuck, "a")
        await asyncio.to_thread(stuck.entered.wait)
        free.gate.set()
        try:
            again, passing = batcher.submit(stuck, "a"), await asyncio.wait_for(batcher.submit(free, "b"), 30)
        finally:
            stuck.gate.set()
        return passing, await first, await again, stuck.batches

    assert asyncio.run(run()) == ("b", "a", "a", [["a"]])
