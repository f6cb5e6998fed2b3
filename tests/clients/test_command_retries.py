"""The command has the Python client's retries and timeouts."""

import json
import time

import pytest
from typer.testing import CliRunner

from everlearn.client import steps
from everlearn.core.errors import Unauthorized, Unavailable
from service.cli import app, options
from tests.clients.serving import lost_reply, lost_request, refusing
from tests.harness import BARELY, sample


@pytest.fixture
def everlearn(proxy, monkeypatch):
    monkeypatch.setattr(steps, "_FIRST_PAUSE", 0.002)

    def run(*arguments, url=proxy.url):
        return CliRunner().invoke(app, [*map(str, arguments), "--url", url], catch_exceptions=False).stdout

    return run


def test_a_request_outlasts_faults_that_pass(everlearn, proxy):
    proxy.plan("POST /generate", lost_reply, refusing(429), refusing(503))
    assert "bye" in everlearn("generate", "bye").lower()
    assert len(proxy.bodies("POST /generate")) == 4


def test_a_request_that_gets_no_reply_in_time_is_sent_again(everlearn, proxy, monkeypatch):
    monkeypatch.setattr(options.connect, "__defaults__", (2,))
    proxy.plan("GET /models", lambda _: time.sleep(60))
    started = time.monotonic()
    assert isinstance(json.loads(everlearn("models", "--json")), list)
    assert len(proxy.bodies("GET /models")) >= 2 and time.monotonic() - started < 50


@pytest.mark.parametrize(("flags", "route", "count"), [([], "/tasks", 1), (["--split"], "/tasks/split", 2)])
def test_a_lost_reply_to_an_upload_makes_no_further_task(
    everlearn, proxy, name, tmp_path, flags, route, count
):
    file = tmp_path / "rides.csv"
    file.write_text("act,text,domain\ninform(a=1),It is 1.,bus\ninform(b=2),It is 2.,taxi\n")
    proxy.plan(f"POST {route}", lost_request, lost_reply)
    printed = everlearn("learn", file, "--model", name, "-o", "epochs=1", *flags)
    assert len(proxy.bodies(f"POST {route}")) == 3
    assert printed.count("published as version") == len(proxy.tasks_of(name)) == count


def test_retraining_is_sent_again_only_if_it_was_surely_not_queued(everlearn, proxy, admin):
    admin.learn(sample("trains", 4), "rail", model="retrained", options=BARELY)
    proxy.plan("POST /models/retrained/retrain", refusing(429), lost_reply)
    with pytest.raises(Unavailable, match="can't reach"):
        everlearn("retrain", "retrained", "-o", "epochs=1")
    assert [task["mode"] for task in proxy.tasks_of("retrained")] == ["retrain", "add"]


def test_a_missing_key_says_where_to_put_one(everlearn, locked_url):
    with pytest.raises(Unauthorized, match="put it in EVERLEARN_KEY"):
        everlearn("models", url=locked_url)
