"""Uploads that are read by a child process, and stored in many transactions."""

import gzip
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from everlearn.core.errors import Conflict, DatabaseUnavailable, Unavailable
from everlearn.core.reports import Progress
from everlearn.core.settings import MIB, Limits, Settings
from everlearn.core.wire.tasks import Mode
from everlearn.ingest.record import Record
from everlearn.ingest.upload import read_upload, split_by_domain
from memory_store import examples, intake, models, queue, tasks
from service.http.submissions import SMALL_BYTES
from service.local_server import LocalServer
from service.uploads import process
from tests.harness import Site, eventually

ROWS = [{"text": f"{n} " + "word " * 20, "label": f"l{n % 7}", "domain": "ab"[n % 2]} for n in range(2_500)]


def test_a_large_body_is_checked_split_and_refused_as_a_small_one_is(site):
    body = {"examples": ROWS, "name": "words", "model": "wordy"}
    assert len(json.dumps(body)) > SMALL_BYTES
    assert site.post("/tasks/check", body)["domains"] == {"a": 1_250, "b": 1_250}
    made = site.post("/tasks/split", body)["items"]
    assert [(task["model"], task["rows"]["accepted"]) for task in made] == [("wordy", 1_250)] * 2
    assert site.get("/audit")["items"][0]["actor"].startswith("address")
    problem = site.call(
        "POST", "/tasks", files={"file": ("a.gz", gzip.compress(b"text,label\na,"))}, expect=[422]
    )
    assert problem["problems"] == [{"row": 1, "line": 2, "reason": "'label' is empty"}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b" ", "no body"),
        (b"[]", "expected a JSON object"),
        (b'{"name": "a", "examples": [{"text": "\xff"}]}', "not utf-8 text, at byte 37"),
        (b'{"name": "a", "examples": [{}', "truncated"),
        (b'{"name": "a", "examples": []} {}', "Extra data"),
        (b'{"name": "a", "examples": [NaN]}', "NaN"),
        (b'{"name": "a", "example": []}', "did you mean 'examples'"),
    ],
)
def test_a_body_that_cannot_be_read_says_why(sqlite_site, body, cause):
    assert cause in sqlite_site.refusal(422, "POST", "/tasks", content=body)


@pytest.mark.parametrize(
    ("limit", "work"),
    [
        ({"max_upload_memory_bytes": 50 * MIB}, "held = b'x' * 100_000_000; time.sleep(60)"),
        ({"max_request_seconds": 1}, "sum(range(10**10))"),
    ],
)
def test_a_child_that_needs_too_much_is_stopped(tmp_path, monkeypatch, limit, work):
    monkeypatch.setattr(process, "_COMMAND", [sys.executable, "-c", f"import time; {work}"])
    with Site(Settings(data_dir=tmp_path, **limit)) as site:
        cause = site.refusal(413, "POST", "/tasks", {"name": "words", "examples": ROWS})
    assert f"EVERLEARN_{next(iter(limit)).upper()}" in cause


def test_the_fields_of_a_body_are_together_no_larger_than_a_row(tmp_path):
    with Site(Settings(data_dir=tmp_path, max_row_chars=1_000)) as site:
        assert site.post("/tasks/check", {"name": "words", "examples": ROWS[:50]})["rows"]["accepted"] == 50
        fields = {f"field {number}": "x" * 100 for number in range(20)}
        assert "EVERLEARN_MAX_ROW_CHARS" in site.refusal(413, "POST", "/tasks", fields)


class Interleaved:
    """A database that lets a test act after the first of an upload's turns."""

    def __init__(self, database, meanwhile):
        self._database, self._meanwhile, self._turns = database, meanwhile, 0

    def __getattr__(self, name):
        return getattr(self._database, name)

    def apply(self, *change):
        self._turns += 1
        if self._turns == 2:
            self._meanwhile()
        return self._database.apply(*change)


@pytest.fixture
def submit(store, monkeypatch):
    monkeypatch.setattr(intake, "TRANSACTION_SECONDS", 0)

    def submit(meanwhile=lambda: None, rows=ROWS, model="classifier", key="key"):
        uploads = split_by_domain(read_upload(map(Record, rows), None, Limits()), "rest")
        submission = intake.Submission(model, uploads, Mode.ADD, {}, key)
        return intake.submit(Interleaved(store.database, meanwhile), submission)

    return submit


def listed(store):
    return store.database.apply(tasks.list_tasks, "classifier", None, 10)[::-1]


def test_others_write_between_the_turns_and_no_learner_takes_a_task_early(store, submit):
    submit(rows=ROWS[:1], model="other", key=None)
    lease = queue.claim(store.database, 60)

    def meanwhile():
        assert store.database.apply(queue.renew, lease, Progress())
        submit(rows=[{"text": "later", "label": "x"}], key=None)
        assert [task.progress.stage for task in listed(store)] == ["storing", "storing", "queued"]
        assert queue.claim(store.database, 60) is None

    first, second = submit(meanwhile)
    assert queue.claim(store.database, 60).task.id == first.id
    for task in (first, second):
        assert store.database.apply(examples.count_training_rows, [task.id]) == 1_250 - 125


def test_a_retry_waits_for_the_first_try(submit):
    with ThreadPoolExecutor(1) as pool:
        retries = []
        made = submit(lambda: retries.append(pool.submit(submit)))
        assert retries[0].result() == made


def test_an_outage_in_mid_upload_queues_nothing_and_a_retry_starts_afresh(store, submit):
    def outage():
        raise DatabaseUnavailable("the disk is full")

    with pytest.raises(DatabaseUnavailable):
        submit(outage)
    assert ([task.status for task in listed(store)], queue.claim(store.database, 60)) == (
        ["failed"] * 2,
        None,
    )
    assert [(task.status, task.rows.accepted) for task in submit()] == [("queued", 1_250)] * 2


def test_an_upload_that_stands_still_is_failed_and_the_queue_moves_on(store, submit, monkeypatch):
    monkeypatch.setattr(intake, "_LEASE_SECONDS", -1)

    def meanwhile():
        [later] = submit(rows=[{"text": "later", "label": "x"}], key=None)
        assert queue.claim(store.database, 60).task.id == later.id

    with pytest.raises(Unavailable, match="stood still"):
        submit(meanwhile)
    assert ["cut short" in (task.error or "") for task in listed(store)] == [True, True, False]


def test_cancelling_and_deleting_hold_in_mid_upload(store, submit):
    made = submit(lambda: store.database.apply(tasks.cancel, listed(store)[0].id))
    assert [task.status for task in made] == ["cancelled", "queued"]
    with pytest.raises(Conflict, match="was deleted"):
        submit(lambda: store.database.apply(models.delete_model, "classifier"), key=None)


def test_a_retry_takes_over_from_an_upload_that_was_killed(store, submit, monkeypatch):
    monkeypatch.setattr(intake, "_LEASE_SECONDS", -1)
    with pytest.raises(SystemExit):
        submit(sys.exit)
    assert [task.progress.stage for task in listed(store)] == ["storing"] * 2
    submit()
    assert [task.status for task in listed(store)] == ["failed", "failed", "queued", "queued"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    settings = {"EVERLEARN_MAX_UPLOAD_BYTES": str(4 * MIB), "TMPDIR": str(scratch)}
    with LocalServer(tmp_path_factory.mktemp("uploads"), ["--no-learner"], settings) as server:
        server.scratch = scratch
        yield server


def spooled(server):
    """The server's temporary files have no names, so only its descriptors show them."""
    targets = []
    for descriptor in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(descriptor.readlink())
    return [
        path
        for path in (*targets, *server.scratch.iterdir())
        if path.parent == server.scratch and not path.is_dir()
    ]


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="there is no /proc")
@pytest.mark.parametrize("ending", ["dropped", "too large"])
@pytest.mark.parametrize(
    ("content_type", "start"),
    [
        ("application/json", '{"examples": ['),
        (
            "multipart/form-data; boundary=b",
            '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n',
        ),
    ],
    ids=["json", "form"],
)
def test_a_chunked_body_that_never_ends_leaves_nothing_behind(server, content_type, start, ending):
    url = httpx.URL(server.url)
    head = f"POST /tasks HTTP/1.1\r\nHost: {url.host}\r\nContent-Type: {content_type}\r\n"
    with socket.create_connection((url.host, url.port), timeout=60) as connection:

        def send(chunk):
            connection.sendall(f"{len(chunk):x}\r\n{chunk}\r\n".encode())

        connection.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
        send(start + " " * 3 * MIB)
        eventually(lambda: spooled(server))
        if ending == "too large":
            send(" " * (MIB + MIB // 8))
            assert connection.recv(1_000).startswith(b"HTTP/1.1 413")
    eventually(lambda: not spooled(server))
    assert server.http.get("/tasks").json()["items"] == []
