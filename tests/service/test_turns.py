"""Long work is done a piece at a time, and holds up no one."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from everlearn.core.priority import serving_request
from everlearn.core.settings import Settings
from everlearn.qa.example import QaExample
from everlearn.qa.reader import Reader
from service.runtime import turns
from service.runtime.batching import CallerGone
from service.runtime.classification.runtime import ClassificationRuntime
from service.runtime.turns import Turns, Usage
from tests.harness import Site, eventually

pytestmark = pytest.mark.threads

FILLER = "The weather stayed mild for the rest of that week, and nothing of note took place. "


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as threads:
        yield threads


def test_long_requests_get_equal_time_and_one_stops_when_its_caller_leaves(threads, monkeypatch):
    clock, begun, stopped = [0.0], threading.Event(), threading.Event()
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: clock[0]))

    def endless(check):
        begun.set()
        with pytest.raises(CallerGone):
            while True:
                clock[0] += 10
                check()
        stopped.set()

    def in_small_pieces(check):
        started = clock[0]
        for _ in range(100):
            clock[0] += 1
            check()
        return clock[0] - started

    async def run():
        one_at_a_time = Turns(1)
        first = asyncio.create_task(one_at_a_time.run(threads, endless, Usage()))
        try:
            await asyncio.to_thread(begun.wait)
            return await asyncio.wait_for(one_at_a_time.run(threads, in_small_pieces, Usage()), 60)
        finally:
            first.cancel()

    assert asyncio.run(run()) == pytest.approx(200, abs=10)
    assert stopped.wait(60)


@pytest.mark.parametrize(("patience", "starts"), [(600, False), (0.01, True)])
def test_long_work_waits_for_a_short_request_but_not_for_ever(threads, monkeypatch, patience, starts):
    monkeypatch.setattr(turns, "_LONGEST_WAIT_SECONDS", patience)

    async def run():
        with serving_request():
            work = asyncio.create_task(Turns(1).run(threads, lambda check: "done", Usage()))
            await asyncio.wait([work], timeout=60 if starts else 0.2)
            assert work.done() == starts
        return await asyncio.wait_for(work, 60)

    assert asyncio.run(run()) == "done"


def test_long_arrays_fill_only_their_own_queue_and_hold_up_no_short_request(tmp_path, monkeypatch, encoder):
    predict, gate = ClassificationRuntime.predict, threading.Event()
    sizes = []

    def held(self, queries, check):
        if queries[0].example.text.startswith("long"):
            sizes.append(len(queries))
            while not gate.wait(0.01):
                check()
        return predict(self, queries, check)

    monkeypatch.setattr(ClassificationRuntime, "predict", held)
    array = [{"text": f"long {number}" if number % 16 == 0 else "bye"} for number in range(40)]
    with Site(Settings(data_dir=tmp_path, max_waiting=8)) as site, ThreadPoolExecutor(1) as caller:
        site.teach({"text": "hello", "label": "greeting"}, {"text": "bye", "label": "leaving"})
        try:
            sent = caller.submit(site.post, "/classify", array)
            eventually(lambda: sizes)
            assert site.classify("hello")["label"] == "greeting"
            assert "EVERLEARN_MAX_WAITING" in site.refusal(429, "POST", "/classify", array)
        finally:
            gate.set()
        scores = [reply["score"] for reply in sent.result()]
        assert scores == pytest.approx([site.post("/classify", one)["score"] for one in array])
        assert sorted(sizes[:3]) == [8, 16, 16]


def test_a_long_passage_is_read_in_pieces_and_no_further_once_its_caller_has_left(
    sqlite_site, monkeypatch, reader
):
    states, read = Reader._states, []

    def counted(self, ids, types):
        read.append(sum(map(len, ids)))
        return states(self, ids, types)

    sqlite_site.answer("Who?", "Ada.")
    monkeypatch.setattr(Reader, "_states", counted)
    body = {"question": "Who wrote it?", "context": (FILLER * 3_000)[:200_000], "timeout_ms": 300}
    assert sqlite_site.refusal(504, "POST", "/answer", body)
    left_at = len(read)
    assert sqlite_site.answer("Who wrote it?", FILLER * 40 + "Ada wrote it.")["answer"] == "Ada"
    assert len(read) <= left_at + 4 and max(read) < 2 * 384


@pytest.mark.parametrize("gap", [" ", "  ", "\n"])
def test_tokenizing_in_parts_changes_no_token(reader, gap):
    context = f"It cost £12.50,{gap}café included. " * 800
    whole = reader.tokenizer.encode(context, add_special_tokens=False)
    windows = list(Reader(reader).windows(QaExample("How much?", context, ())))
    by_place = {}
    for at, window in enumerate(windows):
        start = at * (len(windows[0].offsets) - 64)
        by_place |= enumerate(zip(window.ids[window.passage], window.offsets, strict=True), start)
    assert [token for token, _ in by_place.values()] == whole.ids
    assert [context[slice(*chars)].strip() for _, chars in by_place.values()] == [
        context[slice(*chars)].strip() for chars in whole.offsets
    ]
