"""`/mcp`, through the official SDK's client."""

import asyncio
import itertools
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from everlearn.core.settings import Limits, Settings
from service.http import memory_routes
from tests.clients.conftest import ADMIN_KEY, PASSAGE, USER_KEY, Door
from tests.console.serving import ServedSite

PIN = {"act": "bye", "text": "Cheerio!"}
JSON = {"Content-Type": "application/json"}


@asynccontextmanager
async def connected(door, mode="auto", **options):
    async with (
        httpx2.AsyncClient(headers=door.headers, timeout=120, trust_env=False, **options) as http,
        Client(streamable_http_client(f"{door.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def session(door, *calls, **options):
    """Gives the tools by name, and then the result of each call."""

    async def run():
        async with connected(door, **options) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return [tools, *[await client.call_tool(*call) for call in calls]]

    return asyncio.run(run())


def refusal(result):
    assert result.is_error
    return result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_tool_answers_as_its_route_does(locked, mode, classifier, generator, reader):
    calls = [
        ("classify", {"text": "Where is my parcel?", "explain": True}),
        ("answer", {"question": "Who wrote the program?", "context": PASSAGE}),
        ("generate", {"act": "inform(name=Alder Inn; area=north)"}),
    ]
    tools, *results = session(locked, *calls, mode=mode)
    assert tools.keys() == {"classify", "answer", "generate"}
    assert "served" not in str(tools["classify"].input_schema)
    for (route, body), result in zip(calls, results, strict=True):
        assert result.structured_content == locked.post(f"/{route}", json=body).json()
    assert "example" not in results[0].structured_content["neighbours"][0]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """An installation of its own, since a stored key would close the package's open server."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("mcp"), admin_keys=ADMIN_KEY, api_keys=USER_KEY)
    with ServedSite(settings) as site:
        yield site


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_teaching_is_for_the_keys_that_may_and_for_their_models(site, name, mode):
    key = site.post("/keys", {"name": "agent", "role": "reviewer", "models": [name]})
    teaching = ("teach", {"examples": [PIN], "model": name})
    _, refused = session(Door(site.url, USER_KEY), teaching, mode=mode)
    assert "role reviewer" in refusal(refused)

    agent = Door(site.url, key["key"])
    _, taught, worded, elsewhere, forced = session(
        agent,
        teaching,
        ("generate", {"act": "bye", "model": name}),
        ("teach", {"examples": [PIN]}),
        ("teach", teaching[1] | {"force": True}),
        mode=mode,
    )
    assert taught.structured_content["model"] == name
    assert worded.structured_content["text"] == "Cheerio!"
    assert refusal(elsewhere) == f"unknown model 'generator'; this key is for: {name}"
    assert "unknown field 'force'" in refusal(forced)
    [tools] = session(agent, mode=mode)
    schema = tools["generate"].input_schema
    assert "model" in schema["required"] and name in schema["properties"]["model"]["description"]
    assert [one["actor"] for one in site.get("/audit", model=name)["items"]] == [f"key {key['id']} (agent)"]


def test_no_agent_teaches_on_a_server_with_no_keys(open_url, name):
    door = Door(open_url, None)
    tools, refused = session(door, ("teach", {"examples": [PIN], "model": name}))
    assert tools.keys() == {"classify", "answer", "generate"}
    assert "this server has no keys" in refusal(refused)
    assert httpx2.get(f"{open_url}/models/{name}", trust_env=False).status_code == 404


def test_an_agent_answers_from_documents(site, name, reader):
    document = {
        "title": "Fees",
        "document": "# Fees\n\nA new card costs £5.",
        "url": "https://example.org/fees",
    }
    _, _, found = session(
        Door(site.url, ADMIN_KEY),
        ("teach", {"examples": [document], "model": name}),
        ("answer", {"question": "What does a new card cost?", "model": name}),
    )
    assert found.structured_content["answer"] == "£5"
    assert found.structured_content["source"]["url"] == document["url"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_request_may_go_to_another_server(locked, open_url, mode):
    ports = itertools.cycle(httpx2.URL(url).port for url in (locked.url, open_url))

    async def balance(request):
        request.url = request.url.copy_with(port=next(ports))

    calls = [("generate", {"act": "bye", "sources": ["plain"]})] * 2
    _, *results = session(locked, *calls, mode=mode, event_hooks={"request": [balance]})
    assert [result.structured_content["text"] for result in results] == ["Goodbye."] * 2


def test_a_mistake_is_a_result_that_the_agent_can_read(locked, locked_url, monkeypatch):
    _, misspelt, long, full = session(
        locked,
        ("classify", {"txt": "Hi"}),
        ("classify", {"text": "x" * (Limits().max_text_chars + 1)}),
        ("classify", {"text": "Hi", "adaptation": "full"}),
    )
    assert "did you mean 'text'" in refusal(misspelt)
    assert "EVERLEARN_MAX_TEXT_CHARS" in refusal(long)
    assert "admin key" in refusal(full)
    with pytest.raises(ExceptionGroup) as raised:
        session(locked, ("clasify", {}))
    assert raised.group_contains(MCPError, match="did you mean 'classify'")

    monkeypatch.setattr(memory_routes, "teach", lambda *_: {}["private words"])
    _, bug = session(Door(locked_url, ADMIN_KEY), ("teach", {"examples": [PIN]}))
    assert "KeyError" in refusal(bug) and "private" not in refusal(bug)


def test_a_price_keeps_its_digits(locked):
    act = '[{"intent": "inform", "slot": "price", "value": 12.50}]'
    call = f'{{"name": "generate", "arguments": {{"act": {act}, "sources": ["plain"]}}}}'
    body = f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {call}}}'
    assert "12.50" in locked.post("/mcp", JSON, content=body).json()["result"]["structuredContent"]["text"]


def test_it_is_under_the_same_keys_origin_check_and_limits(locked, open_url):
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert Door(locked.url, None).post("/mcp", json=listing).status_code == 401
    assert Door(open_url, None).post("/mcp", json=listing).status_code == 200
    for foreign in ({"Origin": "https://stranger.example"}, {"Host": "rebound.example"}):
        assert Door(open_url, None).post("/mcp", foreign, json=listing).status_code == 403
    for body, limit in (
        (" " * (Limits().max_request_bytes + 1), "REQUEST_BYTES"),
        ("[" * 99 + "]" * 99, "NESTING"),
    ):
        assert f"EVERLEARN_MAX_{limit}" in locked.post("/mcp", JSON, content=body).json()["detail"]
    assert locked.post("/mcp", JSON, content="{").json()["error"]["code"] == -32700
