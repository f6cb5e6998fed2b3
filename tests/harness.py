"""The real application and the real learner in one process, where a test decides when a task runs."""

import json
import resource
import socket
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi.testclient import TestClient

from learner.worker import Worker
from memory_store.store import open_store
from memory_store.tables import metadata
from service.http.app import create_app

SAMPLES = Path(__file__).parents[1] / "examples" / "data"
BARELY = {"epochs": 1}  # for tests of what happens around training


def sample(name, count=None):
    return [json.loads(line) for line in (SAMPLES / f"{name}.jsonl").read_text().splitlines()][:count]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


@contextmanager
def files_limited_to(size):
    """As a full disk: no file of this process can be written past that size."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def on_a_port(app, **options):
    """Runs an application under uvicorn, in a thread, on a free loopback port. Gives its URL."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started)
            yield url
        finally:
            server.should_exit = True
            thread.join()


class Site:
    def __init__(self, settings):
        self.settings = settings
        self.store = open_store(settings)
        self.app = create_app(settings, self.store, threading.Event())
        self.http = TestClient(self.app)
        self.worker = Worker(self.store, settings)

    def __enter__(self):
        self.http.__enter__()
        return self

    def __exit__(self, *error):
        self.http.__exit__(*error)
        self.store.database.close()

    def call(self, method, path, body=None, expect=(200, 201, 202), **arguments):
        response = self.http.request(method, path, json=body, **arguments)
        assert response.status_code in expect, response.text
        return response.json()

    def get(self, path, **parameters):
        return self.call("GET", path, params=parameters)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def refusal(self, status, method, path, body=None, **arguments):
        """The `detail` of a request that must be refused."""
        problem = self.call(method, path, body, expect=[status], **arguments)
        assert problem["status"] == status
        return problem["detail"]

    def tables_holding(self, text):
        with self.store.database.read() as connection:
            stored = {
                table.name: connection.execute(table.select()).all() for table in metadata.sorted_tables
            }
        return {name for name, rows in stored.items() if any(text in str(tuple(row)) for row in rows)}

    def submit(self, name, examples, options=BARELY, **fields):
        return self.post("/tasks", {"name": name, "examples": examples, "options": options, **fields})

    def finish(self, task):
        while self.worker.run_next():
            pass
        return self.get(f"/tasks/{task['id']}")

    def learn(self, name, examples, options=BARELY, **fields):
        task = self.finish(self.submit(name, examples, options, **fields))
        assert task["status"] == "published", task["error"]
        return task

    def generate(self, act, **fields):
        return self.post("/generate", {"act": act, **fields})

    def classify(self, text, **fields):
        return self.post("/classify", {"text": text, **fields})

    def answer(self, question, context, **fields):
        reply = self.post("/answer", {"question": question, "context": context, **fields})
        for span in (reply, *reply["answers"]):
            assert context[span["start"] : span["end"]] == span["answer"]
        return reply

    def teach(self, *examples, **fields):
        return self.post("/memory", {"examples": examples, **fields})["ids"]
