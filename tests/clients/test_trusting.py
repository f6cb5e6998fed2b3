"""Sources, explanations and served wordings, through the Python client, the command and Rasa."""

import asyncio
import json

import pytest

from everlearn import AsyncClient, Client, Conflict, InvalidInput
from everlearn.client import generation
from everlearn.core.settings import Settings
from tests.clients.test_rasa import checked, from_rasa
from tests.harness import Site, sample
from tests.service.test_commands import everlearn

DOUBTFUL = {"act": "inform(fee=£5)", "text": "The fee is £5. Call 0800 123."}
MAPPING = """
responses_from: domain.yml
sources: [memory, composed, plain]
acts:
  utter_whole: inform(name={hotel}; area={area})
  utter_partly: inform(name={hotel}; area={area}) request(sauna)
  utter_unwritten: inform(name={hotel}; area={area}) request(sauna)
  utter_refund: inform(refund=£{price})
  utter_strict: {act: "inform(refund=£{price})", sources: [memory]}
  utter_plainly: {act: "inform(name={hotel}; area={area})", sources: [plain]}
"""
DOMAIN = """
responses:
  utter_whole: [text: Our own.]
  utter_partly: [text: "A sauna at {hotel}?"]
  utter_refund: [text: "We will refund £{price}.", image: refund.png]
"""


def test_the_client_forces_a_pin_sets_sources_and_lists_wordings(open_url, name, monkeypatch):
    monkeypatch.setattr(generation, "_PAGE_SIZE", 2)
    with Client(open_url) as client:
        with pytest.raises(InvalidInput, match="force"):
            client.teach([DOUBTFUL], model=name)
        client.teach([DOUBTFUL], model=name, force=True)
        assert client.set_sources(name, ["memory"]).sources == ["memory"]
        with pytest.raises(Conflict):
            client.generate("request(day)", model=name)
        acts = ["request(day)", "request(day)", "request(area)", "request(size)", "bye"]
        replies = client.generate_many(acts, model=name, sources=["plain"], explain=True)
        assert [(item.slot, item.confidence) for item in replies[0].explanation.items] == [("day", None)]
        assert [one.count for one in client.wordings(name, limit=3)] == [2, 1, 1]
        assert client.wordings(name, source="memory") == []
        client.teach([client.wordings(name)[0].example], model=name)

    async def later():
        async with AsyncClient(open_url) as client:
            return await client.set_sources(name, None), await client.wordings(name)

    model, wordings = asyncio.run(later())
    assert model.sources is None
    assert [one.pinned for one in wordings] == [True, False, False, False]


def test_the_command_does_the_same(open_url, name):
    def run(*arguments, status=0):
        return everlearn(*arguments, url=open_url, status=status)

    teach = ("memory", "teach", DOUBTFUL["text"], "--act", DOUBTFUL["act"], "--model", name)
    assert "force" in run(*teach, status=1)
    assert "Taught example" in run(*teach, "--force")
    assert run("sources", name, "memory,model").endswith(": memory, model.\n")
    assert "request(day)" in run("generate", "request(day)", "--model", name, status=1)
    explained = run("generate", "request(day)", "--model", name, "--sources", "plain", "--explain")
    assert "plain wording" in explained
    assert "request(day)" in run("wordings", name, "--source", "plain")
    assert run("sources", name).endswith(": memory, model.\n")
    assert json.loads(run("sources", name, "all", "--json"))["sources"] is None


@pytest.fixture(scope="module")
def say(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bot")
    (folder / "map.yml").write_text(MAPPING, encoding="utf-8")
    (folder / "domain.yml").write_text(DOMAIN, encoding="utf-8")

    def reply(response):
        body = from_rasa(response, {"hotel": "Alder", "area": "north", "price": 5})
        found = checked(site.http.post("/rasa/nlg", content=json.dumps(body)))
        return found["everlearn"]["source"], found["text"]

    with Site(Settings(data_dir=folder, rasa_mapping=folder / "map.yml")) as site:
        site.learn("hotels", sample("hotels"))
        site.call("PATCH", "/models/generator", {"sources": ["model"]})
        yield reply


def test_the_bots_own_wording_beats_one_that_is_plain_in_whole_or_in_part(say):
    assert {say("utter_refund") for _ in range(10)} == {("domain", "We will refund £5.")}
    assert say("utter_partly") == ("domain", "A sauna at Alder?")
    assert say("utter_unwritten")[0] == "composed"


def test_a_responses_sources_beat_the_mappings_which_beat_the_models(say):
    responses = ("utter_whole", "utter_plainly", "utter_strict")
    assert [say(response)[0] for response in responses] == ["memory", "plain", "fallback"]
