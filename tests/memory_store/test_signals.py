import threading

import pytest
import redis as redis_client

from everlearn.core.errors import Unavailable
from memory_store.signals import RedisSignals
from tests.harness import eventually

# As docs/how-to/fleet.md gives them.
RULES = ["~everlearn:*", "&everlearn:*", "+xadd", "+xgroup|create", "+xreadgroup", "+publish", "+subscribe"]


def as_user(redis, name, rules):
    redis_client.from_url(redis.url).execute_command("ACL", "SETUSER", name, "reset", "on", ">pw", *rules)
    return RedisSignals(redis.url.replace("//", f"//{name}:pw@"))


def test_installations_on_other_databases_do_not_wake_each_other(redis):
    client, server = redis_client.from_url(redis.url), redis.url.removesuffix("/0")
    ours, stop, heard = RedisSignals(f"{server}/5"), threading.Event(), threading.Semaphore(0)
    listener = threading.Thread(target=ours.listen, args=(heard.release, stop))
    listener.start()
    try:
        assert heard.acquire(timeout=30)  # on subscribing, for what was missed before
        RedisSignals(f"{server}?db=5").model_changed()
        assert heard.acquire(timeout=30)
        for other in (0, 6):
            RedisSignals(f"{server}/{other}").model_changed()
        assert not heard.acquire(timeout=0.3)
        assert eventually(lambda: client.pubsub_numsub("everlearn:changes:5")[0][1] == 1)
    finally:
        stop.set()
        listener.join()


def test_a_user_with_only_the_documented_rights_passes_the_doctor(redis, caplog):
    signals = as_user(redis, "narrow", RULES)
    assert "can be used" in signals.ping()
    signals.task_queued(1)
    signals.wait_for_task()
    signals.model_changed()
    assert not caplog.records


@pytest.mark.parametrize("missing", RULES)
def test_the_doctor_finds_each_right_that_is_missing(redis, missing):
    signals = as_user(redis, "lacking", [rule for rule in RULES if rule != missing])
    with pytest.raises(Unavailable, match="no permissions"):
        signals.ping()


def test_a_learner_that_may_not_read_the_stream_says_so_once(redis, caplog):
    signals = as_user(redis, "deaf", [rule for rule in RULES if rule != "+xreadgroup"])
    for _ in range(3):
        signals.wait_for_task()
    [message] = caplog.messages
    assert "SQL is polled" in message and "xreadgroup" in message
