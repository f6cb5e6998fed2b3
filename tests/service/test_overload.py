import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import REGISTRY

from everlearn.core.settings import Settings
from everlearn.nn.device import BATCHES_AT_ONCE
from service.metrics import REQUESTS
from service.runtime.classification.runtime import ClassificationRuntime
from tests.harness import Site, eventually

pytestmark = pytest.mark.threads


def test_a_full_queue_refuses_only_its_own_models_requests(tmp_path, monkeypatch, encoder):
    predict, entered, gate = ClassificationRuntime.predict, threading.Semaphore(0), threading.Event()

    def held(self, queries, check):
        if queries[0].example.text.startswith("slow"):
            entered.release()
            gate.wait(60)
        return predict(self, queries, check)

    monkeypatch.setattr(ClassificationRuntime, "predict", held)
    settings = Settings(data_dir=tmp_path, max_waiting=1)
    with Site(settings) as site, ThreadPoolExecutor(8) as callers:
        for model in ("classifier", "other"):
            site.teach({"text": "hello", "label": "greeting"}, model=model)
        try:
            sent = []
            for number in range(BATCHES_AT_ONCE + 1):
                sent.append(callers.submit(site.classify, f"slow {number}"))
                assert number == BATCHES_AT_ONCE or entered.acquire(timeout=60)
            eventually(
                lambda: REGISTRY.get_sample_value("everlearn_waiting_requests", {"model": "classifier"})
            )
            counted = REQUESTS.labels("/classify", 429)._value.get()

            refused = site.http.post("/classify", json={"text": "hi"})
            assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
            assert "EVERLEARN_MAX_WAITING" in refused.json()["detail"]
            assert REQUESTS.labels("/classify", 429)._value.get() > counted
            assert site.classify("hi", model="other")["label"] == "greeting"
            assert site.refusal(429, "POST", "/classify", [{"text": "hi"}])
            assert site.refusal(422, "POST", "/classify", content=b"{not json")
        finally:
            gate.set()
        assert {one.result()["label"] for one in sent} == {"greeting"}
        assert site.classify("hi")["label"] == "greeting"
