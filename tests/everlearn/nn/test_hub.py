"""The hub's own client, against a stand-in on loopback."""

import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx2
import huggingface_hub
import pytest
from huggingface_hub.utils import _http

from benchmarks.services import free_port
from everlearn.core.errors import Outage, Unavailable
from everlearn.core.settings import Settings
from everlearn.nn import hub, pretrained
from tests.everlearn.nn.families import make, save
from tests.harness import Site, sample

NAME = "google/tiny"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, file = self.server, self.path.rpartition("/")[2]
        path = server.folder / file
        status = server.statuses.get(file) or server.statuses.get("*") or (200 if path.is_file() else 404)
        code = "EntryNotFound" if status == 404 and not server.is_mirror else ""
        if not self.path.startswith((f"/{NAME}/", f"/api/models/{NAME}")):
            status, code = 401, "RepoNotFound"
        elif server.token and self.headers["Authorization"] != f"Bearer {server.token}":
            status, code = 401, "GatedRepo"
        content = path.read_bytes() if status == 200 else b""
        self.send_response(status)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha256(content).hexdigest()}
        for name, value in (headers | {"X-Error-Code": code, "Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET" and file != server.cut:
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    whole, sharded = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("sharded")
    save(make("bert"), whole)
    save(make("bert"), sharded)
    (sharded / "model.safetensors").unlink()
    make("bert").save_pretrained(sharded, max_shard_size="90KB")
    return whole, sharded


@pytest.fixture
def stand_in(folders, tmp_path, monkeypatch):
    """Takes every request of the hub's client. `now` is the clock, and the client's pauses take no time."""

    class ToLoopback(httpx2.HTTPTransport):
        def handle_request(self, request):
            url = request.url.copy_with(scheme="http", host="127.0.0.1", port=server.port)
            return super().handle_request(httpx2.Request(request.method, url, headers=request.headers))

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    vars(server).update(folder=folders[0], statuses={}, token=None, cut=None, now=0, port=server.server_port)
    server.is_mirror = False
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name, value in {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": False}.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setenv("HF_TOKEN", "hf_other")
    monkeypatch.setattr("time.sleep", lambda seconds, sleep=time.sleep: sleep(min(seconds, 0.01)))
    monkeypatch.setattr(hub, "time", SimpleNamespace(monotonic=lambda: server.now))
    monkeypatch.setattr(hub, "_failures", {})
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=ToLoopback(), trust_env=False))
    yield server
    huggingface_hub.set_client_factory(_http.default_client_factory)
    server.shutdown()
    server.server_close()


def download():
    return pretrained.download(NAME, "encoder")


def final_refusal():
    with pytest.raises(Unavailable) as refusal:
        download()
    assert not isinstance(refusal.value, Outage)
    return str(refusal.value)


@pytest.mark.parametrize(
    ("file", "status"),
    [("*", 429), ("tokenizer_config.json", 500), ("tokenizer.json", 502), ("model.safetensors", 503)],
)
def test_a_failure_at_any_file_is_waited_out_and_the_backbone_is_then_whole(stand_in, file, status):
    stand_in.statuses[file] = status
    for _ in range(2):  # the second time, with some files cached
        with pytest.raises(Outage, match=f"the model hub answered {status}"):
            download()
    stand_in.statuses.clear()
    assert download() == pretrained.download(str(stand_in.folder), "encoder")
    stand_in.statuses["*"] = 500
    assert download()


def test_a_mirror_need_not_send_the_hubs_error_codes(stand_in):
    stand_in.is_mirror, stand_in.statuses["added_tokens.json"] = True, 403
    assert download() == pretrained.download(str(stand_in.folder), "encoder")


def test_a_download_that_breaks_off_is_waited_out(stand_in, folders):
    stand_in.folder = folders[1]
    stand_in.cut = max(path.name for path in folders[1].glob("model-*.safetensors"))
    with pytest.raises(Outage, match="broke off"):
        download()
    stand_in.cut = None
    assert download() == pretrained.download(str(folders[0]), "encoder")


def test_a_hub_that_keeps_failing_is_given_up_and_gets_a_new_chance_later(stand_in):
    stand_in.statuses["*"] = 503
    for stand_in.now in (0, 590):
        with pytest.raises(Outage):
            download()
    stand_in.now = 610
    assert "answered 503. It has failed for over 600 seconds" in final_refusal()
    stand_in.now = 10_000
    with pytest.raises(Outage):
        download()


def test_a_task_waits_for_the_hub_but_not_for_one_that_is_never_reached(stand_in, tmp_path):
    with Site(Settings(data_dir=tmp_path, classifier_backbone=NAME)) as site:
        working_port, stand_in.port = stand_in.port, free_port()
        task = site.submit("travel", sample("travel_intents", 12), {})
        with pytest.raises(Outage):
            site.worker.run_next()
        site.worker.hand_back()
        stand_in.now = 61
        failed = site.finish(task)
        assert failed["status"] == "failed"
        assert "can't be reached" in failed["error"] and "everlearn download" in failed["error"]

        stand_in.port, stand_in.statuses["*"] = working_port, 429
        task = site.submit("travel", sample("travel_intents", 12), {})
        for _ in range(4):  # more often than a task may be tried
            with pytest.raises(Outage):
                site.worker.run_next()
            site.worker.hand_back()
        stand_in.statuses.clear()
        assert site.finish(task)["status"] == "published"


def test_a_gated_model_asks_for_a_token_and_loads_with_it(stand_in, monkeypatch):
    stand_in.token = "hf_secret"
    refusal = final_refusal()
    assert "gated" in refusal and "HF_TOKEN" in refusal and "safetensors" not in refusal
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    assert download()


def test_what_waiting_cannot_mend_fails_at_once(stand_in):
    with pytest.raises(Unavailable, match="has no such model"):
        pretrained.download("google/misspelt", "encoder")
    stand_in.statuses = {"*": 403}
    assert "answered 403" in final_refusal()
    stand_in.statuses = {"model.safetensors": 404}
    assert "with safetensors weights" in final_refusal()
