import gc
import threading
import weakref
from dataclasses import replace

import pytest

from everlearn.core.entries import Entry
from everlearn.core.examples import Kind
from everlearn.generation.example import GenerationExample
from memory_store import memory
from service.runtime.generation.runtime import GenerationRuntime
from service.runtime.kinds import SERVING
from tests.harness import BARELY, Site, eventually, sample

MODEL = "/models/generator"


@pytest.fixture
def two_versions(site):
    site.learn("hotels", sample("hotels", 8))
    site.learn("trains", sample("trains", 8))
    return site


def weights_of(site, version):
    [checksum] = site.get(f"{MODEL}/versions")["items"][version - 1]["checksums"].values()
    return next(site.settings.data_dir.rglob(f"{checksum}.safetensors"))


def test_rollback_goes_back_to_version_zero_and_the_next_task_builds_on_what_is_live(two_versions):
    site = two_versions
    assert "not 1" in site.refusal(409, "POST", f"{MODEL}/rollback", {"expected_live": 1})
    assert site.post(f"{MODEL}/rollback")["domains"] == ["hotels"]
    assert site.generate("bye")["version"] == 1
    site.learn("parcels", sample("parcels", 8))
    assert [(v["parent"], v["live"]) for v in site.get(f"{MODEL}/versions")["items"]] == [
        (0, False),
        (1, False),
        (1, True),
    ]
    assert [site.post(f"{MODEL}/rollback")["live_version"] for _ in range(2)] == [1, 0]
    assert "nothing before" in site.refusal(409, "POST", f"{MODEL}/rollback")


def test_a_promotion_that_drops_a_task_needs_force(two_versions):
    site = two_versions
    assert "'trains'" in site.refusal(409, "POST", f"{MODEL}/versions/1/promote")
    assert site.post(f"{MODEL}/versions/1/promote", {"force": True})["serving_version"] == 1
    assert site.post(f"{MODEL}/versions/2/promote")["serving_version"] == 2
    assert "no version 9" in site.refusal(404, "POST", f"{MODEL}/versions/9/promote")


def test_replacing_a_domain_stops_replaying_its_old_rows(two_versions):
    training = two_versions.learn("hotels", sample("hotels")[-4:], mode="replace")["report"]["training"]
    assert (training["rows"], training["replayed"]) == (4, 8)


def test_retraining_after_retiring_a_domain_forgets_it(two_versions):
    site = two_versions
    model = site.call("DELETE", f"{MODEL}/domains/trains")
    assert (model["domains"], model["memory_revision"], site.generate("bye")["memory_revision"]) == (
        ["hotels"],
        1,
        1,
    )
    task = site.finish(site.post(f"{MODEL}/retrain", {"options": BARELY}))
    assert (task["version"], task["report"]["training"]["rows"]) == (3, 8)
    assert b"Ashcombe" not in weights_of(site, 2).read_bytes()  # values never reach the network
    assert b"destination" in weights_of(site, 2).read_bytes()
    assert b"destination" not in weights_of(site, 3).read_bytes()


def test_a_deleted_model_leaves_nothing_for_a_new_one_of_its_name(two_versions):
    site = two_versions
    weights = weights_of(site, 1)
    assert site.http.delete(MODEL).status_code == 204
    assert (site.get("/tasks")["items"], weights.exists(), site.generate("bye")["version"]) == ([], False, 0)
    assert site.learn("hotels", sample("hotels", 8))["rows"]["accepted"] == 8


def test_damaged_weights_are_never_swapped_in(two_versions):
    site = two_versions
    site.post(f"{MODEL}/rollback")
    weights_of(site, 2).write_bytes(b"damaged")
    model = site.post(f"{MODEL}/versions/2/promote")
    assert (model["live_version"], model["serving_version"], site.generate("bye")["version"]) == (2, 1, 1)
    assert "checksum" in model["error"]
    assert site.get("/tasks")["items"][0]["status"] == "failed"

    with Site(site.settings) as restarted:
        assert restarted.generate("bye")["version"] == 1
        assert restarted.finish(restarted.post(f"{MODEL}/retrain", {"options": BARELY}))["version"] == 3
        assert restarted.get(MODEL)["error"] is None


def test_a_swap_reads_no_backbone_that_is_loaded_already(sqlite_site, encoder, monkeypatch):
    site, backend, sizes = sqlite_site, sqlite_site.store.artifacts.backend, []
    site.learn("travel", sample("travel_intents"), {})
    site.learn("parcels", sample("parcel_intents"), {})
    monkeypatch.setattr(
        backend, "read", lambda key, read=backend.read: sizes.append(len(read(key))) or read(key)
    )
    assert site.post("/models/classifier/rollback")["serving_version"] == 1
    assert 0 < sum(sizes) < 10_000_000


def test_neither_requests_nor_teaching_nor_other_models_wait_while_a_version_loads(sqlite_site, monkeypatch):
    site, loading, may_finish = sqlite_site, threading.Event(), threading.Event()
    site.learn("hotels", sample("hotels", 8))
    old = weakref.ref(site.app.state.services.registry.live("generator").runtime)

    def slowly(source):
        if source.model.name == "generator":
            loading.set()
            may_finish.wait()
        return GenerationRuntime(source)

    monkeypatch.setitem(SERVING, "generation", replace(SERVING["generation"], load=slowly))
    site.submit("trains", sample("trains", 8))
    site.worker.run_next()
    loading.wait()
    try:
        assert site.generate("inform(name=Marigold)")["version"] == 1
        pin = Entry.of(GenerationExample.parse({"act": "bye", "text": "Toodle-oo."}, site.settings))
        site.store.change(memory.teach, "generator", Kind.GENERATION, [pin])  # as another replica would
        eventually(lambda: site.generate("bye")["text"] == "Toodle-oo.")
        site.submit("parcels", sample("parcels", 8), model="other")
        site.worker.run_next()
        eventually(lambda: getattr(site.app.state.services.registry.live("other"), "version", 0) == 1)
    finally:
        may_finish.set()
    eventually(lambda: site.generate("bye")["version"] == 2)
    assert site.generate("bye")["text"] == "Toodle-oo."
    gc.collect()
    assert old() is None


def test_another_server_follows_by_itself(two_versions):
    with Site(two_versions.settings) as other:
        assert other.generate("bye")["version"] == 2
        two_versions.post(f"{MODEL}/rollback")
        assert eventually(lambda: other.generate("bye")["version"] == 1)


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_inference_goes_on_while_the_database_is_down(two_versions, postgres):
    site, upload = two_versions, {"name": "parcels", "examples": sample("parcels", 8)}
    postgres.stop()
    try:
        assert site.generate("inform(name=Marigold)")["version"] == 2
        assert "database" in site.refusal(503, "POST", "/tasks", upload)
    finally:
        postgres.start()
    assert site.learn(**upload)["version"] == 3
