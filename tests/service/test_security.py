import json
import logging
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from prometheus_client.parser import text_string_to_metric_families

from everlearn.core.errors import InvalidInput
from everlearn.core.logs import _Formatter
from everlearn.core.settings import Settings
from service.local_server import EVERLEARN, LocalServer
from service.server import _require_keys_if_public
from tests.harness import Site, eventually, sample

ADMIN, USER = {"Authorization": "Bearer root-key"}, {"Authorization": "bearer user-key"}
BYE = {"act": "bye"}
FOR_ANY_KEY = ("/generate", "/classify", "/answer", "/metrics", "/rasa/", "/v2", "/hf/", "/whoami", "/mcp")


@pytest.fixture
def locked(tmp_path):
    with Site(Settings(data_dir=tmp_path, api_keys="other, user-key", admin_keys="root-key")) as site:
        yield site


def test_every_route_needs_the_right_key(locked):
    for path, methods in locked.get("/openapi.json")["paths"].items():
        for method in methods:
            none, wrong, user, admin = (
                locked.http.request(method, path, headers=headers).status_code
                for headers in ({}, {"Authorization": "Bearer root"}, USER, ADMIN)
            )
            if path in ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"):
                assert none not in (401, 403)
            else:
                assert (none, wrong, admin in (401, 403)) == (401, 401, False), path
                assert (user == 403) == (not path.startswith(FOR_ANY_KEY)), path


def test_only_rasa_may_put_its_key_in_the_url(locked):
    for path, token, status in (
        ("/rasa/nlg", "user-key", 200),
        ("/rasa/nlg", "wrong", 401),
        ("/rasa/nlg", "", 401),
        ("/generate", "user-key", 401),
        ("/memory", "root-key", 401),
    ):
        response = locked.http.post(path, params={"token": token}, json={"response": "utter_bye"})
        assert response.status_code == status, path


@pytest.mark.parametrize("opened", ["", "examples,full"])
def test_other_peoples_text_and_full_adaptation_need_an_admin_key(tmp_path, encoder, opened):
    settings = Settings(
        data_dir=tmp_path, api_keys="user-key", admin_keys="root-key", open_to_api_keys=opened
    )
    with Site(settings) as site:
        site.call("POST", "/memory", {"examples": sample("parcel_intents")}, headers=ADMIN)
        for headers, is_shown in ((ADMIN, True), (USER, bool(opened))):
            [reply] = site.call("POST", "/classify", [{"text": "Hi", "explain": True}], headers=headers)
            assert {"example" in neighbour for neighbour in reply["neighbours"]} == {is_shown}
        full = site.http.post("/classify", json=[{"text": "Hi", "adaptation": "full"}], headers=USER)
        assert full.status_code == (200 if opened else 403)
        [entry] = site.call("GET", "/audit", headers=ADMIN)["items"]
        assert entry["actor"].startswith("key ") and "root" not in entry["actor"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://stranger.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "rebound.example:8000", "Origin": "http://rebound.example:8000"}, 403),
        ({"Host": "[bad"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "Bot.Example"}, 200),
    ],
)
def test_with_no_keys_another_sites_page_is_refused(tmp_path, headers, status):
    with Site(Settings(data_dir=tmp_path, allowed_hosts="bot.example")) as site:
        assert site.http.post("/generate", json=BYE, headers=headers).status_code == status


def test_listening_beyond_loopback_takes_keys_or_consent():
    with pytest.raises(InvalidInput, match="EVERLEARN_ADMIN_KEYS"):
        _require_keys_if_public("0.0.0.0", Settings())
    for address, given in (("::1", {}), ("0.0.0.0", {"admin_keys": "k"}), ("::", {"allow_no_keys": True})):
        assert _require_keys_if_public(address, Settings(**given)) is None


def test_a_task_may_do_without_a_verifier_whatever_backbones_are_allowed():
    settings = Settings(allowed_backbones="sclstm")
    settings.check_backbones({"verifier_backbone": "none"})
    with pytest.raises(InvalidInput, match="ALLOWED_BACKBONES"):
        settings.check_backbones({"backbone": "none"})


@pytest.mark.parametrize("name", ["/etc", "stranger/model", "google/..", "google/a/b", "./google"])
def test_a_task_may_name_only_an_allowed_backbone(sqlite_site, name):
    body = {"name": "hotels", "examples": sample("hotels", 2), "options": {"backbone": name}}
    assert "EVERLEARN_ALLOWED_BACKBONES" in sqlite_site.refusal(422, "POST", "/tasks", body)
    sqlite_site.submit("hotels", sample("hotels", 2), {"backbone": "google/flan-t5-small"})
    retraining = {"options": {"backbone": name}}
    assert "ALLOWED_BACKBONES" in sqlite_site.refusal(422, "POST", "/models/generator/retrain", retraining)


def test_the_metrics_tell_of_requests_batches_tasks_and_scores(sqlite_site):
    sqlite_site.learn("hotels", sample("hotels", 70), model="watched")
    sqlite_site.submit("trains", sample("trains", 5))
    sqlite_site.generate("inform(name=Secret)", model="watched")
    text = sqlite_site.http.get("/metrics").text
    found = {
        (one.name.removeprefix("everlearn_"), *one.labels.values()): one.value
        for family in text_string_to_metric_families(text)
        for one in family.samples
    }
    for key in ("live_version", "serving_version", "batch_size_count"):
        assert found[key, "watched"] == 1
    assert (
        found["tasks", "queued"]
        == found["stage_seconds_count", "watched", "wait"]
        == found["database_up",]
        == 1
    )
    assert found["requests_total", "/tasks/{task_id}", "200"] >= 1
    assert ("task_score", "watched", "ser", "hotels") in found
    assert "Secret" not in text


def test_an_exceptions_message_is_not_logged():
    try:
        raise ValueError("private" + "words")
    except ValueError as error:
        record = logging.makeLogRecord(
            {"msg": "failed", "levelname": "ERROR", "exc_info": (ValueError, error, error.__traceback__)}
        )
    entry = json.loads(_Formatter(as_json=True).format(record))
    assert entry["exception"].endswith("ValueError") and "privatewords" not in entry["exception"]


def test_spans_reach_a_collector_without_the_query(tmp_path):
    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        with Site(
            Settings(data_dir=tmp_path, otel_endpoint=f"http://127.0.0.1:{collector.server_port}")
        ) as site:
            site.get("/memory", q="privatewords")
            site.post("/rasa/nlg?token=privatewords", {"response": "utter_bye"})
        collector.shutdown()
    spans = b"".join(bodies)
    assert b"GET /memory" in spans and b"POST /rasa/nlg" in spans and b"privatewords" not in spans


def test_a_real_server_takes_a_key_logs_json_and_drains(tmp_path):
    settings = {"EVERLEARN_ADMIN_KEYS": "root-key", "EVERLEARN_DRAIN_SECONDS": "600"}
    with LocalServer(tmp_path, ["--no-learner"], settings) as server:
        command = [EVERLEARN, "generate", "bye", "--url", server.url]
        assert "EVERLEARN_KEY" in subprocess.run(command, capture_output=True, text=True).stderr
        assert subprocess.check_output(["env", "EVERLEARN_KEY=root-key", *command], text=True) == "Goodbye.\n"
        refused = server.http.post(
            "/generate", json={"act": "privatewords("}, headers=ADMIN | {"X-Request-ID": "abc-1"}
        )
        assert refused.headers["X-Request-ID"] == "abc-1"
        assert server.http.post("/rasa/nlg?token=root-key", json={"response": "utter_bye"}).is_success
        assert server.http.post("/rasa/nlg?token=root-key", json={}).status_code == 422

        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: server.http.get("/readyz").status_code == 503)
        assert server.http.post("/generate", json=BYE, headers=ADMIN).status_code == 200
    log = server.log.read_text()
    [entry] = [entry for entry in map(json.loads, log.splitlines()) if entry.get("request_id") == "abc-1"]
    assert entry["message"].startswith("POST /generate: 422")
    assert "POST /rasa/nlg: 422" in log
    assert "privatewords" not in log and "root-key" not in log
