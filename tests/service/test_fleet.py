import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest
import redis as redis_client
import sqlalchemy as sa

from benchmarks import fleet
from everlearn.core.errors import DamagedArtifact, DatabaseUnavailable, InvalidInput, Unavailable
from everlearn.core.settings import Settings
from memory_store.artifacts import Artifacts
from memory_store.database import Database
from memory_store.signals import GROUP, STREAM, RedisSignals
from service.runtime.kinds import SERVING
from tests.harness import Site, eventually, sample


def test_a_fleet_loses_nothing_to_one_fault_of_each_kind(tmp_path, pgbouncer, redis):
    result = fleet.run(tmp_path, fleet.SETUPS["sclstm"], is_pooled=True, swaps=10, faults=8, seed=0)
    assert set(result["faults"]) == set(fleet.POOLED_FAULTS)
    assert (result["swaps"], result["requests"] > 100) == (10, True)
    for count in (
        "tasks_lost",
        "tasks_applied_twice",
        "versions_out_of_line",
        "writes_lost",
        "writes_applied_twice",
    ):
        assert result[count] == 0, count
    assert result["failed_requests"] == 0


def test_a_replica_that_hardly_polls_hears_of_a_change_through_redis(tmp_path, redis, monkeypatch):
    monkeypatch.setattr(RedisSignals, "poll_seconds", 3600)
    settings, client = Settings(data_dir=tmp_path, redis_url=redis.url), redis_client.from_url(redis.url)
    with Site(settings) as one, Site(settings) as other:
        other.generate("bye")
        eventually(
            lambda: (
                client.pubsub_numsub("everlearn:changes")[0][1] >= 2
                and other.app.state.services.watcher.ready
            )
        )
        one.learn("hotels", sample("hotels", 5))
        assert eventually(lambda: other.generate("bye")["version"] == 1, seconds=60)


def test_a_task_reaches_one_learner_of_the_group_even_after_redis_is_wiped(redis):
    client, signals = redis_client.from_url(redis.url), RedisSignals(redis.url)
    for _ in range(2):
        client.flushall()
        signals.task_queued(7)
        signals.wait_for_task()  # makes the group
        assert client.xinfo_groups(STREAM)[0]["lag"] == 1
        signals.wait_for_task()
        [group] = client.xinfo_groups(STREAM)
        assert (group["name"].decode(), group["lag"], group["pending"]) == (GROUP, 0, 0)


def test_with_redis_down_everything_still_works(tmp_path, redis):
    redis.stop()
    try:
        with Site(Settings(data_dir=tmp_path, redis_url=redis.url)) as site:
            assert site.learn("hotels", sample("hotels", 5))["version"] == 1
            site.store.signals.wait_for_task()
    finally:
        redis.start()


def test_s3_keeps_checks_mends_and_deletes_files(s3):
    artifacts, files = (
        Artifacts(Settings(artifacts_url="s3://made-on-demand/a/b", **s3.settings)),
        {"w.bin": b"123"},
    )
    checksums = artifacts.put(1, files, "own")
    assert artifacts.put(11, files, "own") == checksums
    artifacts.backend.write(f"model-1/{checksums['w.bin']}.bin", b"12")
    with pytest.raises(DamagedArtifact, match="s3://made-on-demand/a/b/model-1/"):
        artifacts.get(1, checksums)
    assert artifacts.get(1, artifacts.put(1, files, "own")) == files
    with pytest.raises(DamagedArtifact, match="missing"):
        artifacts.get(1, {"w.bin": "0" * 64})
    artifacts.release(1, f"model-1/{checksums['w.bin']}.bin", "own")
    with pytest.raises(Unavailable, match="model-1/ is empty"):
        artifacts.get(1, checksums)
    assert artifacts.get(11, checksums) == files


def test_a_trained_version_waits_for_s3_and_says_so(tmp_path, s3):
    with Site(Settings(data_dir=tmp_path, artifacts_url="s3://patient", **s3.settings)) as site:
        path = f"/tasks/{site.submit('hotels', sample('hotels', 5))['id']}"
        s3.stop()
        try:
            (learner := threading.Thread(target=site.worker.run_next)).start()
            eventually(lambda: site.get(path)["progress"]["stage"].startswith("waiting: S3 can't be reached"))
        finally:
            s3.start()
        learner.join()
        assert site.get(path)["status"] == "published"


def test_a_server_that_starts_without_s3_is_not_ready_and_serves_nothing_older(tmp_path, s3):
    settings = Settings(data_dir=tmp_path, artifacts_url="s3://late", **s3.settings)
    with Site(settings) as site:
        site.learn("hotels", sample("hotels", 5))
    with ExitStack() as running:
        s3.stop()
        try:
            site = running.enter_context(Site(settings))
            assert "S3 can't be reached" in site.refusal(503, "POST", "/generate", {"act": "bye"})
            assert "can't be loaded" in site.refusal(503, "GET", "/readyz")
        finally:
            s3.start()
        eventually(lambda: site.http.get("/readyz").is_success)
        assert site.generate("bye")["version"] == 1


@pytest.mark.parametrize("place", ["folder", "s3://mistyped", "s3://kept/mistyped"])
def test_a_server_pointed_at_the_wrong_weights_is_not_ready(tmp_path, s3, place):
    settings = Settings(data_dir=tmp_path, artifacts_url="s3://kept/right", **s3.settings)
    with Site(settings) as site:
        site.learn("hotels", sample("hotels", 5))
    wrong = place if "://" in place else str(tmp_path / place)
    with Site(settings.model_copy(update={"artifacts_url": wrong})) as site:
        assert "can't be loaded" in site.refusal(503, "POST", "/generate", {"act": "bye"})
        assert "can't be loaded" in site.refusal(503, "GET", "/readyz")


def test_a_server_whose_first_load_lost_the_database_is_not_ready(sqlite_site, monkeypatch):
    sqlite_site.learn("hotels", sample("hotels", 5))
    tries = []

    def cut_off(source):
        tries.append(source)
        raise DatabaseUnavailable("the database can't be used")

    monkeypatch.setitem(SERVING, "generation", replace(SERVING["generation"], load=cut_off))
    with Site(sqlite_site.settings) as site:
        eventually(lambda: len(tries) > 1)
        assert site.http.get("/readyz").status_code == 503
        monkeypatch.undo()
        eventually(lambda: site.http.get("/readyz").is_success)
        assert site.app.state.services.registry.serving() == {"generator": 1}


def test_connections_to_a_demoted_postgresql_are_given_up(postgres):
    database, create = Database(postgres.create_database("demoted")), sa.text("CREATE TABLE notes (id int)")
    with database.write() as connection:
        connection.execute(sa.text("SET default_transaction_read_only = on"))
    with pytest.raises(DatabaseUnavailable, match="read-only"), database.write() as connection:
        connection.execute(create)
    with database.write() as connection:
        connection.execute(create)
    database.close()


def test_a_misspelt_option_of_redis_is_named(redis):
    with pytest.raises(InvalidInput, match="socket_timeuot"):
        RedisSignals(f"{redis.url}?socket_timeuot=1")
