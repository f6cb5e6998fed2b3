import asyncio
import gc

import httpx
import pytest

from everlearn.core.errors import TooLarge
from everlearn.core.json_text import parse_json
from everlearn.core.settings import Limits, Settings
from service.runtime import dispatch
from tests.harness import Site, eventually, sample

CHUNK = b" " * 4096
FORM_START = b'--b\r\nContent-Disposition: form-data; name="file"; filename="rows.csv"\r\n\r\n'


async def send_without_end(app, method, path, start=b"", **headers):
    """The reply, and how many bytes the server took before it."""
    taken = 0

    async def body():
        nonlocal taken
        yield start
        while taken < 10_000_000:
            taken += len(CHUNK)
            yield CHUNK

    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
        return await client.request(method, path, content=body(), headers=headers), taken


@pytest.fixture
def small(tmp_path):
    with Site(Settings(data_dir=tmp_path, max_request_bytes=20_000, max_upload_bytes=50_000)) as site:
        site.submit("hotels", sample("hotels", 2))
        yield site


def test_no_route_reads_a_body_past_its_limit(small):
    for pattern, methods in small.get("/openapi.json")["paths"].items():
        path = pattern.replace("{name}", "generator").replace("{model}", "generator")
        path = "/".join("1" if part.startswith("{") else part for part in path.split("/"))
        for method in (method for method, described in methods.items() if "requestBody" in described):
            reply, taken = asyncio.run(send_without_end(small.app, method, path))
            assert (reply.status_code, "EVERLEARN_MAX_" in reply.text) == (413, True), pattern
            assert taken <= 50_000 + len(CHUNK), pattern


def test_a_file_is_refused_while_it_streams_in(small):
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    reply, taken = asyncio.run(send_without_end(small.app, "POST", "/tasks", FORM_START, **form))
    assert "EVERLEARN_MAX_UPLOAD_BYTES" in reply.json()["detail"]
    assert taken < 200_000


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/answer", [{"question": "Who?", "context": "a " * 100_000}] * 6, "EVERLEARN_MAX_BATCH_CHARS"),
        ("/classify", {"text": "hi", "top_k": [{}] * 300_000}, "EVERLEARN_MAX_JSON_VALUES"),
        ("/memory", {"examples": ["a"] * 600_000}, "EVERLEARN_MAX_JSON_VALUES"),
        ("/generate", {"act": "[" + "{}," * 300_000 + "{}]"}, "EVERLEARN_MAX_JSON_VALUES"),
        ("/v2/models/generator/infer", {"inputs": [0.5] * 600_000}, "EVERLEARN_MAX_JSON_VALUES"),
    ],
    ids=["passages", "objects", "strings", "an act as text", "numbers"],
)
def test_a_request_of_too_much_work_is_refused_before_any_is_done(sqlite_site, path, body, named):
    reply = sqlite_site.http.post(path, json=body)
    assert reply.status_code == 413 and named in reply.text


def test_commas_in_a_text_are_no_values():
    text = '{"a": "' + '\\",[{' * 50 + '", "b": [1, 2]}'
    assert parse_json(text, Limits(max_json_values=4))["b"] == [1, 2]
    with pytest.raises(TooLarge):
        parse_json(text, Limits(max_json_values=3))


def test_the_replies_to_an_array_are_limited_in_bytes(small):
    small.teach({"act": "bye", "text": "Goodbye" + ", goodbye" * 200 + "."}, force=True)
    assert len(small.post("/generate", [{"act": "bye"}] * 100)) == 100
    assert "16 times" in small.refusal(413, "POST", "/generate", [{"act": "bye"}] * 256)


def test_large_bodies_under_way_keep_out_only_other_large_ones(tmp_path):
    async def run(app):
        arrived, go_on = asyncio.Event(), asyncio.Event()

        async def held():
            yield b" " * 100_000
            arrived.set()
            await go_on.wait()
            yield b'{"act": "bye"}'

        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost"
        ) as client:

            def send(size):
                return client.post("/generate", content=b" " * size + b'{"act": "bye"}')

            first = asyncio.create_task(client.post("/generate", content=held()))
            await arrived.wait()
            meanwhile = [await send(100_000), await send(30_000), await send(0)]
            go_on.set()
            return [*meanwhile, await first, await send(100_000)]

    with Site(Settings(data_dir=tmp_path, max_buffered_bytes=150_000)) as site:
        replies = asyncio.run(run(site.app))
    assert [reply.status_code for reply in replies] == [429, 200, 200, 200, 200]
    assert "EVERLEARN_MAX_BUFFERED_BYTES" in replies[0].text


def test_only_an_admin_is_told_which_models_there_are(tmp_path):
    with Site(Settings(data_dir=tmp_path, api_keys=("user",), admin_keys=("admin",))) as site:
        site.http.headers["Authorization"] = "Bearer admin"
        site.teach({"act": "bye", "text": "Goodbye."}, model="secret")
        for key in ("admin", "user"):
            site.http.headers["Authorization"] = f"Bearer {key}"
            for name in ("secrex", "zzz"):
                replies = [
                    site.http.post("/generate", json={"act": "bye", "model": name}),
                    site.http.post("/generate", json=[{"act": "bye", "model": name, "version": 1}]),
                    site.http.post(f"/hf/{name}", json={"inputs": "hi"}),
                    site.http.post(f"/v2/models/{name}/infer", json={"inputs": []}),
                    *(
                        site.http.get(f"/v2/models/{name}{end}")
                        for end in ("", "/ready", "/versions/1/ready")
                    ),
                ]
                assert all(f"unknown model '{name}'" in reply.text for reply in replies)
                assert {"secret" in reply.text for reply in replies} == {key == "admin"}


def test_requests_keep_only_a_few_old_versions_in_memory(sqlite_site, monkeypatch):
    monkeypatch.setattr(dispatch, "_MAX_VERSIONS_HELD", 1)
    for name in ("hotels", "trains"):
        sqlite_site.learn(name, sample(name, 5))
    old, older, live = ({"act": "bye", "version": number} for number in (1, 0, 2))
    assert "not live" in sqlite_site.refusal(429, "POST", "/generate", [old, older])
    for request in (old, older):
        assert len(sqlite_site.post("/generate", [request, live, request])) == 3


def test_a_deleted_model_leaves_no_queue_and_no_metrics(sqlite_site):
    sqlite_site.teach({"act": "bye", "text": "Goodbye."}, model="passing")
    for count in (1, 40):
        sqlite_site.post("/generate", [{"act": f"inform(size={count})", "model": "passing"}] * count)
    assert 'model="passing"' in sqlite_site.http.get("/metrics").text
    assert sqlite_site.http.delete("/models/passing").is_success
    eventually(lambda: 'model="passing"' not in sqlite_site.http.get("/metrics").text, 30)
    gc.collect()
    assert not sqlite_site.app.state.services.dispatcher._batchers
