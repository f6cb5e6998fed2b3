import asyncio

import httpx
import pytest

from everlearn.core.settings import Settings
from tests.harness import Site, sample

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
