"""Nothing is left half done: deletions, exports, and work that was killed or ran out of room."""

import shutil
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

from everlearn.core.errors import DamagedArtifact, DatabaseUnavailable, Unavailable
from everlearn.core.settings import MIB, Limits, Settings
from everlearn.core.wire.tasks import Mode
from everlearn.ingest.record import Record
from everlearn.ingest.upload import read_upload
from learner import pipeline
from memory_store import examples, intake, models, queue
from memory_store.artifacts import Artifacts
from memory_store.artifacts.claims import own_token
from memory_store.store import open_database
from memory_store.transfer import export_all, import_all
from service.runtime.kinds import SERVING
from service.sweeper import sweep
from tests.harness import Site, eventually, files_limited_to, sample

HOTELS, TRAINS = sample("hotels", 5), sample("trains", 5)
MANY = [{"text": f"{n}" + " word" * 20, "label": f"l{n % 7}"} for n in range(2_500)]


def stored_keys(site, model_id=1):
    return set(site.store.artifacts.backend.keys(f"model-{model_id}/"))


def weights(site):
    return {key for key in stored_keys(site) if key.endswith(".safetensors")}


def drop_claims(site):
    """Leaves the files as release 0.1.0 wrote them."""
    for key in stored_keys(site) - weights(site):
        site.store.artifacts.backend.delete(key)


def refuse(*_):
    raise Unavailable("it is away")


def test_a_deletion_that_cannot_be_committed_leaves_the_model_whole(site, monkeypatch):
    def fail(*_):
        raise DatabaseUnavailable("the disk is full")

    site.learn("hotels", HOTELS)
    monkeypatch.setattr(models, "mark_unswept", fail)
    site.refusal(503, "DELETE", "/models/generator")
    with Site(site.settings) as restarted:
        assert restarted.generate("bye")["version"] == 1


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_the_files_that_a_deletion_left_are_swept_at_the_next_start(tmp_path, s3, place, monkeypatch):
    settings = Settings(
        data_dir=tmp_path, artifacts_url="s3://left" if place == "s3" else None, **s3.settings
    )
    with Site(settings) as site:
        site.learn("hotels", HOTELS)
        site.learn("hotels", HOTELS, model="other")
        monkeypatch.setattr(site.store.artifacts.backend, "delete", refuse)
        assert site.http.delete("/models/generator").status_code == 204
        assert [model["name"] for model in site.get("/models")["items"]] == ["other"]
        assert stored_keys(site)
    with Site(settings) as site:
        eventually(lambda: not stored_keys(site))
        assert site.generate("bye", model="other")["version"] == 1


@pytest.mark.parametrize("place", ["folder", "s3"])
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_installations_that_share_a_place_delete_only_their_own_weights(tmp_path, s3, place, is_upgraded):
    url = f"s3://shared/{is_upgraded}" if place == "s3" else str(tmp_path / "shared")
    one, other = (Settings(data_dir=tmp_path / name, artifacts_url=url, **s3.settings) for name in "ab")
    with Site(one) as first, Site(other) as second:
        for site in (first, second):
            site.learn("hotels", HOTELS)
        assert len(weights(first)) == 1
        first.learn("trains", TRAINS)
        needed = weights(first)
        second.learn("parcels", sample("parcels", 5))
        if is_upgraded:
            drop_claims(first)
        for site in (second, first):
            sweep(site.store, site.settings)
        assert len(weights(first)) == 3
        second.http.delete("/models/generator")
        assert weights(first) == needed
        first.http.delete("/models/generator")
        assert not stored_keys(first)


def test_a_deleted_model_takes_its_unclaimed_files_along_but_no_others(sqlite_site):
    sqlite_site.learn("hotels", HOTELS)
    drop_claims(sqlite_site)
    sqlite_site.store.artifacts.backend.write(strangers := f"model-1/{'0' * 64}.safetensors", b"weights")
    sqlite_site.http.delete("/models/generator")
    assert stored_keys(sqlite_site) == {strangers}


def test_an_installation_that_has_moved_to_another_database_still_owns_its_files(sqlite_site, tmp_path):
    sqlite_site.learn("hotels", HOTELS)
    export_all(sqlite_site.store, tmp_path / "all.tar")
    moved = Settings(data_dir=tmp_path / "new", artifacts_url=str(tmp_path / "artifacts"))
    import_all(open_database(moved), Artifacts(moved), tmp_path / "all.tar")
    with Site(moved) as site:
        site.http.delete("/models/generator")
        eventually(lambda: not stored_keys(site))


def test_what_a_killed_learner_wrote_is_swept_but_not_while_its_task_runs(site):
    site.learn("hotels", HOTELS)
    notes = site.settings.data_dir / "artifacts" / "model-1" / "notes.txt"
    notes.touch()
    before, task = stored_keys(site), site.submit("trains", TRAINS)
    queue.claim(site.store.database, 60)
    site.store.artifacts.put(1, {"new.safetensors": b"never published"}, site.store.database.apply(own_token))
    notes.with_name(f"{'0' * 32}.partial").write_bytes(b"half")
    sweep(site.store, site.settings)
    assert len(stored_keys(site) - before) == 3
    site.call("DELETE", f"/tasks/{task['id']}")
    sweep(site.store, site.settings)
    assert stored_keys(site) == before


def test_a_learner_takes_back_what_it_stored_for_a_model_that_is_deleted(site, monkeypatch):
    put = site.store.artifacts.put

    def delete_then_put(*arguments):
        site.http.delete("/models/generator")
        return put(*arguments)

    monkeypatch.setattr(site.store.artifacts, "put", delete_then_put)
    site.submit("hotels", HOTELS)
    assert site.worker.run_next()
    assert not stored_keys(site)


def test_the_rows_of_a_killed_upload_are_swept_unless_they_have_another_use(site, monkeypatch):
    site.submit("first", MANY[:1], {})
    site.post("/models/classifier/cases", {"examples": MANY[1:2]})
    upload = read_upload(map(Record, MANY), None, Limits())
    with monkeypatch.context() as patch:
        patch.setattr(intake, "TRANSACTION_SECONDS", 0)
        patch.setattr(intake, "_LEASE_SECONDS", -1)
        patch.setattr(intake, "end_if_frozen", lambda *_: None)  # so short a lease would end a slow insert
        patch.setattr(site.store.database, "let_others_write", sys.exit)
        with pytest.raises(SystemExit):
            intake.submit(site.store.database, intake.Submission("classifier", {"big": upload}, Mode.ADD, {}))
    sweep(site.store, site.settings)
    assert [row["example"] for row in site.get("/memory")["items"]] == [MANY[1], MANY[0]]
    assert "cut short" in site.get("/tasks")["items"][0]["error"]


def test_an_upload_that_fills_the_disk_gives_the_room_back(sqlite_site, monkeypatch):
    monkeypatch.setattr(intake, "TRANSACTION_SECONDS", 600)
    submission = intake.Submission(
        "big", {"big": read_upload(map(Record, MANY), None, Limits())}, Mode.ADD, {}
    )
    with files_limited_to(MIB // 2), pytest.raises(DatabaseUnavailable):
        intake.submit(sqlite_site.store.database, submission)
    assert (sqlite_site.settings.data_dir / "everlearn.db-wal").stat().st_size < MIB // 10
    assert sqlite_site.get("/models")["items"] == []


def test_an_upload_stops_before_the_disk_is_full_and_keeps_none_of_its_rows(sqlite_site, monkeypatch):
    def store_then_lose_room(*arguments):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=MIB))
        return examples.store_rows(*arguments)

    monkeypatch.setattr(intake, "TRANSACTION_SECONDS", 0)
    monkeypatch.setattr(intake, "store_rows", store_then_lose_room)
    submission = intake.Submission(
        "big", {"big": read_upload(map(Record, MANY), None, Limits())}, Mode.ADD, {}
    )
    with pytest.raises(Unavailable, match="nearly full"):
        intake.submit(sqlite_site.store.database, submission)
    assert sqlite_site.get("/memory")["items"] == []


def test_a_trained_version_waits_for_its_folder_and_for_the_database(sqlite_site, monkeypatch):
    site, blocker = sqlite_site, sqlite_site.settings.data_dir / "artifacts"
    blocker.touch()  # no folder can be made in a file
    train, publish, runs, tries = pipeline.train, queue.publish, [], []

    def publish_at_the_second_try(*arguments):
        tries.append(arguments)
        if len(tries) == 1:
            raise DatabaseUnavailable("the disk is full")
        return publish(*arguments)

    monkeypatch.setattr(pipeline, "train", lambda *arguments: runs.append(1) or train(*arguments))
    monkeypatch.setattr(queue, "publish", publish_at_the_second_try)
    path = f"/tasks/{site.submit('hotels', HOTELS)['id']}"
    (learner := threading.Thread(target=site.worker.run_next)).start()
    try:
        eventually(lambda: site.get(path)["progress"]["stage"].startswith("waiting: can't store a file"))
    finally:
        blocker.unlink()
    learner.join()
    assert (site.get(path)["status"], len(runs)) == ("published", 1)


@pytest.mark.parametrize("change", ["delete", "prune"])
def test_an_export_is_whole_though_files_go_while_it_runs(settings, tmp_path, change, monkeypatch):
    with Site(settings.model_copy(update={"keep_versions": 2})) as site:
        for number in range(3):
            site.learn(f"part{number}", sample("hotels", 15)[number::3], model="doomed")
        site.learn("trains", TRAINS)
        artifacts = Artifacts(settings)

        def change_then_get(*arguments):
            monkeypatch.undo()
            site.http.delete("/models/doomed") if change == "delete" else site.learn(
                "t", TRAINS, model="doomed"
            )
            return artifacts.get(*arguments)

        monkeypatch.setattr(artifacts, "get", change_then_get)
        export_all(replace(site.store, artifacts=artifacts), tmp_path / "all.tar")
        fresh = Settings(data_dir=tmp_path / "new")
        import_all(open_database(fresh), Artifacts(fresh), tmp_path / "all.tar")
        with Site(fresh) as moved:
            assert moved.get("/models") == site.get("/models")
            assert weights(moved) == weights(site)


def test_an_export_fails_on_a_file_that_is_lost(sqlite_site, tmp_path):
    sqlite_site.learn("hotels", HOTELS)
    sqlite_site.store.artifacts.backend.delete(weights(sqlite_site).pop())
    with pytest.raises(DamagedArtifact):
        export_all(sqlite_site.store, tmp_path / "all.tar")
    assert not list(tmp_path.glob("all.tar*"))


@pytest.mark.parametrize("other", ["trained", "taught"])
def test_one_model_without_its_weights_leaves_the_others_ready(sqlite_site, other):
    sqlite_site.learn("hotels", HOTELS, model="broken")
    sqlite_site.learn("hotels", HOTELS) if other == "trained" else sqlite_site.teach(HOTELS[0])
    shutil.rmtree(sqlite_site.settings.data_dir / "artifacts" / "model-1")
    with Site(sqlite_site.settings) as site:
        eventually(lambda: site.http.get("/readyz").is_success)
        assert site.generate("bye")["model"] == "generator"
        assert "can't be loaded" in site.refusal(503, "POST", "/generate", {"act": "bye", "model": "broken"})


def test_a_replica_waits_for_a_first_version_and_does_not_deny_its_labels(sqlite_site, encoder, monkeypatch):
    site, spec = sqlite_site, SERVING["classification"]
    loading, asked = threading.Event(), threading.Event()
    registry = site.app.state.services.registry

    def load_once_asked(context):
        if context.version:
            loading.set()
            asked.wait(60)
        return spec.load(context)

    site.submit("parcels", sample("parcel_intents"), {})
    assert "no labels" in site.refusal(409, "POST", "/classify", {"text": "Where is my parcel?"})
    monkeypatch.setitem(SERVING, "classification", replace(spec, load=load_once_asked))
    site.worker.run_next()
    assert loading.wait(60)
    monkeypatch.setattr(registry, "fetch", lambda *key, fetch=registry.fetch: asked.set() or fetch(*key))
    try:
        assert site.classify("Where is my parcel?")["version"] == 1
    finally:
        asked.set()
