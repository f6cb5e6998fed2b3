import asyncio
import json
import os
import pickle
import socket
import threading
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime
from itertools import pairwise

import httpx
import numpy as np
import pytest

import everlearn
from everlearn import AsyncClient, Client
from everlearn.client import steps
from tests.clients.conftest import ADMIN_KEY, PASSAGE, USER_KEY
from tests.clients.serving import lost_reply, lost_request, refusing
from tests.harness import BARELY, SAMPLES, sample

PIN = {"act": "inform(fee=£5)", "text": "It comes to £5."}


class Awaited:
    """An `AsyncClient`, called as a `Client` is, so that each test runs on both."""

    def __init__(self, runner, *arguments, **options):
        self._runner, self._client = runner, AsyncClient(*arguments, **options)

    def __getattr__(self, name):
        return lambda *args, **kwargs: self._runner.run(getattr(self._client, name)(*args, **kwargs))


@pytest.fixture(params=["Client", "AsyncClient"])
def connect(request, monkeypatch):
    monkeypatch.setattr(steps, "_FIRST_PAUSE", 0.002)
    made = []

    def make(*arguments, **options):
        is_async = request.param == "AsyncClient"
        made.append(Awaited(runner, *arguments, **options) if is_async else Client(*arguments, **options))
        return made[-1]

    with asyncio.Runner() as runner:
        yield make
        for client in made:
            client.close()


@pytest.fixture
def client(connect, proxy):
    return connect(proxy.url)


@pytest.fixture(scope="module")
def three_versions(admin):
    for part in range(3):
        admin.learn(sample("trains")[part * 4 :][:4], f"part{part}", model="moving", options=BARELY)


@pytest.fixture
def at_three(three_versions, admin):
    admin.promote("moving", 3)


def changing(**fields):
    return lambda forward: httpx.Response(200, json=forward().json() | fields)


def test_the_two_clients_have_the_same_methods():
    public = [{name for name in vars(kind) if not name.startswith("_")} for kind in (Client, AsyncClient)]
    assert public[0] == public[1] > {"learn", "rollback"}


def test_learn_stage_promote_and_roll_back(connect, locked_url, name):
    client, seen = connect(locked_url, ADMIN_KEY), []
    task = client.learn(
        iter(sample("hotels", 8)), "inns", model=name, options=BARELY, on_progress=seen.append
    )
    assert (task.status, task.version, task.rows.accepted, task.report.gate.passed) == (
        "published",
        1,
        8,
        True,
    )
    assert seen[-1] == task and all(one != other for one, other in pairwise(seen))

    queued = client.learn(sample("trains", 4), "rail", model=name, options=BARELY, stage=True, wait=False)
    assert client.wait(queued.id).status == "staged"
    assert client.generate("bye", model=name).version == 1
    assert client.promote(name, 2).domains == ["inns", "rail"]
    with pytest.raises(everlearn.Conflict, match="force"):
        client.promote(name, 1)
    assert client.rollback(name).live_version == client.generate("bye", model=name).version == 1


def test_all_three_kinds_answer_singly_and_in_batches(connect, door, generator, classifier, reader):
    client = connect(door.url, door.key)
    acts = [f"inform(name=Inn {number}; price=£9)" for number in range(5)]
    assert client.generate_many(acts, batch_size=2, n=2) == [client.generate(act, n=2) for act in acts]
    assert client.generate_many([]) == []

    broken, late = client.classify_many(["My package is broken", "Where is my parcel?"], top_k=1)
    assert (broken.label, late.label, len(late.scores)) == ("damaged_parcel", "track_parcel", 1)
    [near, *_] = client.classify("Where is my parcel?", explain=True).neighbours
    assert (near.example is None) == bool(door.key)

    reply = client.answer("When was the program written?", PASSAGE)
    assert PASSAGE[reply.start : reply.end] == reply.answer == "1843"
    assert client.answer_many([("Who wrote the program?", PASSAGE)])[0].answer == "Ada Lovelace"


def test_a_price_keeps_its_digits(client, name):
    slots = {"fee": Decimal("12.50"), "total": Decimal("1E+2"), "floor": np.int64(3)}
    text = client.generate({"intent": "inform", "slots": slots}, version=0).text
    assert text == "The fee is 12.50, the total is 100 and the floor is 3."
    act = {"intent": "inform", "slot": "fee", "value": Decimal("3.10")}
    client.teach([{"act": act, "text": "It comes to 3.10."}], model=name)
    assert client.generate(act | {"value": Decimal("7.00")}, model=name).text == "It comes to 7.00."


@pytest.mark.parametrize("value", [Decimal("NaN"), float("nan"), {1}, "\ud83d"])
def test_what_json_cannot_hold_is_refused_with_its_row(client, proxy, value):
    with pytest.raises(everlearn.InvalidInput, match="row 2: can't be sent"):
        client.learn([PIN, {"text": "Hi", "label": value}], "bad")
    assert not proxy.seen


def test_each_refusal_has_its_class_and_its_cause(connect, locked_url, monkeypatch):
    monkeypatch.setenv("EVERLEARN_URL", locked_url)
    monkeypatch.setenv("EVERLEARN_KEY", USER_KEY)
    client = connect()
    for error, cause, ask in [
        (everlearn.Unauthorized, "not one of", lambda: connect(key="wrong").generate("bye")),
        (everlearn.Forbidden, "ADMIN_KEYS", lambda: client.teach([PIN])),
        (everlearn.NotFound, "unknown model", lambda: client.generate("bye", model="nobody")),
        (everlearn.TooLarge, "MAX_BATCH", lambda: client.generate_many(["bye"] * 257, batch_size=300)),
        (everlearn.InvalidInput, "did you mean 'top_k'", lambda: client.classify("Hi", topk=1)),
        (everlearn.InvalidInput, "a list of texts", lambda: client.classify_many("Hi")),
        (everlearn.InvalidInput, "index 3", lambda: client.generate_many([*["bye"] * 3, "("], batch_size=2)),
        (everlearn.InvalidInput, "either", lambda: client.forget(1, model="other")),
        (everlearn.InvalidInput, "not a server's URL", lambda: connect("ftp://127.0.0.1")),
    ]:
        with pytest.raises(error, match=cause) as caught:
            ask()
        assert isinstance(pickle.loads(pickle.dumps(caught.value)), everlearn.EverlearnError)


def test_a_task_that_fails_raises_with_the_task(client, name):
    with pytest.raises(everlearn.TaskFailed, match="ended as failed: ") as caught:
        client.learn([{"act": "inform(price=5)", "text": "It is six."}], "prices", model=name)
    assert caught.value.task.model == name


def test_waiting_can_time_out_and_the_task_be_cancelled(client, name):
    task = client.learn(sample("hotels"), "inns", model=name, options={"epochs": 200}, wait=False)
    with pytest.raises(everlearn.TimedOut, match="goes on"):
        client.wait(task, timeout=0)
    assert client.cancel(task).status == "cancelled"
    with pytest.raises(everlearn.TaskFailed, match="cancelled"):
        client.wait(task)


def test_an_async_progress_callback_is_awaited(open_url, three_versions, proxy):
    seen = []

    async def note(task):
        await asyncio.sleep(0)
        seen.append(task.status)

    async def follow():
        async with AsyncClient(open_url) as client:
            await client.wait(proxy.tasks_of("moving")[0]["id"], on_progress=note)

    asyncio.run(follow())
    assert seen == ["published"]


def test_a_newer_servers_fields_and_values_are_accepted(client, proxy, three_versions):
    proxy.plan("POST /generate", changing(source="oracle", mood="sunny"))
    reply = client.generate("bye")
    assert (reply.source, reply.mood) == ("oracle", "sunny")

    task_id = proxy.tasks_of("moving")[0]["id"]
    proxy.plan(f"GET /tasks/{task_id}", changing(status="paused", finished_at=None), *[lost_request] * 7)
    assert client.wait(task_id).status == "published"  # and it outlasts more faults than one request would


def test_another_kind_of_server_is_named_as_such(client, proxy):
    proxy.plan("POST /generate", lambda _: httpx.Response(200, html="<p>Hello"), refusing(418))
    for cause in ("did not answer as Everlearn", "answered 418"):
        with pytest.raises(everlearn.EverlearnError, match=cause):
            client.generate("bye")


def test_a_server_that_is_away_or_mute_is_reported(connect):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        client = connect(f"me:secret@127.0.0.1:{ours.getsockname()[1]}", timeout=0.2, retries=1)
        with pytest.raises(everlearn.Unavailable, match=r"reach a server at http://127\.0"):
            client.generate("bye")
        ours.listen()
        with pytest.raises(everlearn.TimedOut, match="did not answer"):
            client.generate("bye")


def test_only_what_may_pass_is_tried_again(client, proxy):
    proxy.plan("POST /generate", lost_reply, refusing(429), refusing(502), refusing(504))
    assert client.generate("bye", version=0).text == "Goodbye."
    ours = httpx.Response(504, json={"detail": "late"}, headers={"Content-Type": "application/problem+json"})
    for faults, error in [
        ([refusing(503)] * 5, everlearn.Unavailable),
        ([refusing(500)], everlearn.EverlearnError),
        ([lambda _: ours], everlearn.TimedOut),
        ([refusing(429, retry_after="3600")], everlearn.Overloaded),
    ]:
        proxy.seen.clear()
        proxy.plan("POST /generate", *faults)
        with pytest.raises(error):
            client.generate("bye")
        assert len(proxy.seen) == len(faults)


def test_retry_after_is_honoured(connect, proxy, monkeypatch):
    pauses, pause = [], steps.Pause
    monkeypatch.setattr(steps, "Pause", lambda seconds: pauses.append(seconds) or pause(0))
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True)
    proxy.plan("POST /generate", *(refusing(429, retry_after=given) for given in ("7", date, "soon")))
    connect(proxy.url).generate("bye")
    assert 7 < pauses[0] < 8 < pauses[1] < 51 and pauses[2] < 1


@pytest.mark.parametrize("source", ["rows", "file", "pipe"])
def test_a_lost_reply_never_makes_a_second_task(client, proxy, name, tmp_path, source):
    path, content = tmp_path / "rail.jsonl", (SAMPLES / "trains.jsonl").read_bytes()
    if source == "pipe":
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=(content,), daemon=True).start()
    else:
        path.write_bytes(content)
    proxy.plan("POST /tasks", lost_request, lost_reply, lost_reply)
    given = (sample("trains"), "rail") if source == "rows" else (path,)
    task = client.cancel(client.learn(*given, model=name, options={"epochs": 200}, stage=False, wait=False))
    assert [one["id"] for one in proxy.tasks_of(name)] == [task.id]
    assert (task.name, task.rows.accepted, task.options["epochs"]) == ("rail", 129, 200)
    sent = proxy.bodies("POST /tasks")
    assert len(sent) == 4 and (source == "rows" or all(content in body for body in sent))


def test_a_callers_own_key_outlasts_the_client(connect, open_url, name):
    first, second = (
        connect(open_url).learn([PIN], "fees", model=name, options=BARELY, idempotency_key=name) for _ in "12"
    )
    assert first == second


def after_which(change):
    def fault(forward):
        forward()
        change()

    return fault


def behind_a_bad_gateway(forward):
    forward()
    return httpx.Response(502)


@pytest.mark.parametrize("fault", [lost_request, lost_reply, behind_a_bad_gateway])
def test_a_rollback_happens_once_whatever_is_lost(client, proxy, at_three, fault):
    proxy.plan("POST /models/moving/rollback", fault, fault)
    assert client.rollback("moving").live_version == client.model("moving").live_version == 2
    assert [json.loads(body) for body in proxy.bodies("POST /models/moving/rollback")] == [
        {"expected_live": 3}
    ] * 3


def test_someone_elses_move_is_never_taken_for_our_own_or_undone(client, proxy, at_three, admin):
    proxy.plan("POST /models/moving/rollback", after_which(lambda: admin.rollback("moving")))
    with pytest.raises(everlearn.Conflict, match="version 1 of 'moving' is live, not 3"):
        client.rollback("moving")
    with pytest.raises(everlearn.Conflict):
        client.rollback("moving", expected_live=2)

    proxy.plan("POST /models/moving/versions/2/promote", after_which(lambda: admin.promote("moving", 3)))
    with pytest.raises(everlearn.Conflict):
        client.promote("moving", 2, force=True)
    assert client.model("moving").live_version == 3

    proxy.plan("POST /models/moving/versions/2/promote", lost_reply)
    assert client.promote("moving", 2, force=True).live_version == 2


def test_teaching_and_forgetting_outlast_lost_replies(client, proxy, name):
    def stored():
        return [row["id"] for row in proxy.upstream.get("/memory", params={"model": name}).json()["items"]]

    proxy.plan("POST /memory", lost_reply)
    rows = [PIN, {"act": "bye", "text": "Farewell."}, {"act": "greet", "text": "Hello."}]
    fee, bye, hello = client.teach(rows, model=name).ids
    assert stored() == [hello, bye, fee]

    proxy.plan(f"DELETE /memory/{fee}", lost_reply, refusing(429))
    assert client.forget(fee).ids == [fee]
    proxy.plan(f"DELETE /memory/{fee}", refusing(429))
    with pytest.raises(everlearn.NotFound):
        client.forget(fee)

    assert client.forget(contains="HELLO", model=name, dry_run=True).ids == [hello]
    forgotten = client.forget(text="hello.", model=name)
    assert (forgotten.ids, forgotten.counts.rows, forgotten.all_listed) == ([hello], 1, True)
    proxy.plan("POST /memory/forget", lost_reply)
    forgotten = client.forget(contains="farewell", model=name)
    assert (forgotten.ids, forgotten.all_listed) == ([], False)
    assert stored() == []


def test_a_files_encoding_can_be_named(admin, tmp_path):
    file = tmp_path / "old.csv"
    file.write_bytes("act,text\nbye,À bientôt.".encode("cp850"))
    with pytest.raises(everlearn.InvalidInput, match=r"line 2.*not text"):
        admin.learn(file, encoding="utf-8")
