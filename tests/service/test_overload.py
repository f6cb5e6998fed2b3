import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from prometheus_client import REGISTRY

from everlearn.core.settings import Settings
from everlearn.nn.device import BATCHES_AT_ONCE
from service.http import refusals
from service.http.connections import Connections
from service.metrics import REQUESTS
from service.runtime.classification.runtime import ClassificationRuntime
from service.runtime.dispatch import Dispatcher
from tests.harness import Site, eventually, on_a_port

pytestmark = pytest.mark.threads


@contextmanager
def over_sockets(site):
    protocol = Connections(site.settings, site.app.state.services.refusals).protocol()
    with (
        on_a_port(site.app, http=protocol, lifespan="off") as url,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as http,
    ):
        yield http


def test_a_full_queue_refuses_only_its_own_models_requests(tmp_path, monkeypatch, encoder):
    predict, entered, gate = ClassificationRuntime.predict, threading.Semaphore(0), threading.Event()
    infer, inferred = Dispatcher.infer, []

    def held(self, queries, check):
        if queries[0].example.text.startswith("slow"):
            entered.release()
            gate.wait(60)
        return predict(self, queries, check)

    monkeypatch.setattr(ClassificationRuntime, "predict", held)
    monkeypatch.setattr(Dispatcher, "infer", lambda *given: inferred.append(given) or infer(*given))
    monkeypatch.setattr(refusals, "_SECONDS", 60)
    settings = Settings(data_dir=tmp_path, max_waiting=1)
    with Site(settings) as site, over_sockets(site) as http, ThreadPoolExecutor(8) as callers:

        def classify(text, headers=None, **fields):
            return http.post("/classify", json={"text": text, **fields}, headers=headers)

        for model in ("classifier", "other"):
            site.teach({"text": "hello", "label": "greeting"}, model=model)
        try:
            sent = []
            for number in range(BATCHES_AT_ONCE + 1):
                sent.append(callers.submit(classify, f"slow {number}"))
                assert number == BATCHES_AT_ONCE or entered.acquire(timeout=60)
            eventually(
                lambda: REGISTRY.get_sample_value("everlearn_waiting_requests", {"model": "classifier"})
            )
            counted = REQUESTS.labels("/classify", 429)._value.get()

            refused = classify("hi")
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
            assert "EVERLEARN_MAX_WAITING" in refused.json()["detail"]

            # A request that arrives in one piece gets the same refusal, without the application.
            inferred.clear()
            head = b"POST /classify HTTP/1.1\r\nHost: %b\r\nX-Request-Id: mine\r\n" % http.base_url.netloc
            with socket.create_connection((http.base_url.host, http.base_url.port), 60) as connection:
                for _ in range(2):
                    connection.sendall(head + b'Content-Length: 14\r\n\r\n{"text": "yo"}')
                    again = connection.recv(4096)
                    assert again.startswith(b"HTTP/1.1 429") and b"x-request-id: mine" in again
                    assert again.endswith(refused.content) and not inferred
                connection.sendall(
                    head + b'Origin: http://example.org\r\nContent-Length: 14\r\n\r\n{"text": "yo"}'
                )
                assert connection.recv(4096).startswith(b"HTTP/1.1 403")
            eventually(lambda: REQUESTS.labels("/classify", 429)._value.get() == counted + 3)

            assert classify("hi", model="other").json()["label"] == "greeting"
            assert http.post("/classify", json=[{"text": "hi"}]).status_code == 429
            assert http.post("/classify", content=b"{not json").status_code == 422
        finally:
            gate.set()
        assert {one.result().json()["label"] for one in sent} == {"greeting"}
        with socket.create_connection((http.base_url.host, http.base_url.port), 60) as connection:
            connection.sendall(head + b'Content-Length: 14\r\n\r\n{"text": "yo"}')
            assert connection.recv(4096).startswith(b"HTTP/1.1 200")
