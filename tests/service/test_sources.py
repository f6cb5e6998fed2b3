"""A generation model's default sources."""

import asyncio
from contextlib import closing

import pytest
import sqlalchemy as sa
from prometheus_client import REGISTRY

from everlearn.core.errors import Conflict
from everlearn.core.settings import Settings
from memory_store import schema, transfer
from memory_store.artifacts import Artifacts
from memory_store.store import open_database
from memory_store.tables import metadata
from service.runtime.dispatch import Caller
from service.runtime.generation.runtime import GenerateRequest
from tests.harness import Site, eventually

PIN = {"act": "inform(price=£5)", "text": "The price is just £5."}
UNPINNED = {"act": "inform(area=north)"}


def allow(site, sources):
    return site.call("PATCH", "/models/generator", {"sources": sources})


def test_the_default_holds_at_once_until_a_request_names_its_own_or_it_is_cleared(site):
    site.teach(PIN)
    assert site.get("/models/generator")["sources"] is None
    assert site.post("/generate", UNPINNED)["source"] == "plain"  # now cached

    assert allow(site, ["memory", "memory"])["sources"] == ["memory"]
    assert "inform(area=...)" in site.refusal(409, "POST", "/generate", UNPINNED)
    assert site.generate("inform(price=£9)")["text"] == "The price is just £9."
    assert site.post("/generate", UNPINNED | {"sources": ["plain"]})["source"] == "plain"

    assert allow(site, None)["sources"] is None
    assert site.post("/generate", UNPINNED)["source"] == "plain"
    entries = [entry for entry in site.get("/audit")["items"] if entry["action"] == "set_sources"]
    assert [entry["details"]["sources"] for entry in entries] == [None, ["memory"]]


def test_a_default_set_before_the_first_task_holds_on_every_replica_and_version(site, settings):
    with Site(settings) as other:
        assert other.post("/generate", UNPINNED)["source"] == "plain"
        allow(site, ["memory"])
        eventually(lambda: other.http.post("/generate", json=UNPINNED).status_code == 409)
        site.learn("prices", [PIN])
        site.refusal(409, "POST", "/generate", UNPINNED)
        site.refusal(409, "POST", "/generate", UNPINNED | {"version": 0})
        allow(site, None)
        eventually(lambda: other.http.post("/generate", json=UNPINNED).status_code == 200)


@pytest.mark.parametrize("body", [{"sources": []}, {"sources": ["memroy"]}, {"sources": "plain"}, {}])
def test_bad_sources_are_refused(sqlite_site, body):
    assert "sources" in sqlite_site.refusal(422, "PATCH", "/models/generator", body)


def test_only_a_generation_model_has_sources_and_wordings(sqlite_site):
    sqlite_site.submit("cards", [{"text": "Lost it", "label": "lost"}, {"text": "Hi", "label": "greet"}], {})
    assert "not a generation" in sqlite_site.refusal(422, "PATCH", "/models/classifier", {"sources": None})
    assert "not a generation" in sqlite_site.refusal(422, "GET", "/models/classifier/wordings")
    sqlite_site.refusal(404, "PATCH", "/models/nobody", {"sources": None})


def test_a_409_spares_the_others_in_its_batch_and_each_is_counted_once(sqlite_site):
    sqlite_site.teach(PIN, model="batched")
    bodies = [UNPINNED, {"act": "inform(fee=1)", "sources": ["memory"]}, {"act": "inform(day=Monday)"}]
    dispatcher = sqlite_site.app.state.services.dispatcher

    async def together():
        asking = (
            dispatcher.infer(GenerateRequest, body | {"model": "batched"}, Caller(asyncio.Event().wait))
            for body in bodies
        )
        return await asyncio.gather(*asking, return_exceptions=True)

    first, refused, last = sqlite_site.http.portal.call(together)
    assert REGISTRY.get_sample_value("everlearn_batch_size_count", {"model": "batched"}) == 1
    assert isinstance(refused, Conflict) and "north" in first.text and "Monday" in last.text
    for route in ("wordings", "plain"):
        assert [item["count"] for item in sqlite_site.get(f"/models/batched/{route}")["items"]] == [1, 1]


def test_open_inference_takes_sources_as_text_with_commas(sqlite_site):
    def infer(sources):
        inputs = [{"name": "act", "datatype": "BYTES", "shape": [1], "data": [UNPINNED["act"]]}]
        body = {"inputs": inputs, "parameters": {"sources": sources}}
        return sqlite_site.http.post("/v2/models/generator/infer", json=body).status_code

    assert [infer(one) for one in ("memory, plain", ["plain"], "memory,model", "all")] == [200, 200, 409, 422]


def test_an_export_keeps_the_sources_and_the_wordings(settings, tmp_path):
    with Site(Settings(data_dir=tmp_path / "old")) as old:
        old.teach(PIN)
        allow(old, ["memory"])
        old.generate(PIN["act"])
        listed = old.get("/models/generator/wordings")["items"]
        transfer.export_all(old.store, tmp_path / "export.tar")
    with closing(open_database(settings)) as database:
        transfer.import_all(database, Artifacts(settings), tmp_path / "export.tar")
    with Site(settings) as new:
        assert new.get("/models/generator/wordings")["items"] == listed != []
        new.refusal(409, "POST", "/generate", UNPINNED)


def test_a_model_from_before_the_migration_allows_all_sources(settings):
    with closing(open_database(settings)) as database:
        with database.write() as connection:
            metadata.drop_all(connection)
            connection.execute(sa.text("DROP TABLE IF EXISTS alembic_version"))
            schema.upgrade(connection, "0003")
            connection.execute(sa.text("INSERT INTO models VALUES (7, 'old', 'generation', 0, 0, 0)"))
        assert schema.migrate(database)[0] == "0003"
    with Site(settings) as site:
        assert site.get("/models/old")["sources"] is None
        site.post("/generate", UNPINNED | {"model": "old"})
        assert [item["source"] for item in site.get("/models/old/wordings")["items"]] == ["plain"]
