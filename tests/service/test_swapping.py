"""What keeps replies quick while a version is swapped in."""

import threading

import pytest

from everlearn.core import priority
from everlearn.core.settings import Settings
from service.runtime.generation.runtime import GenerateRequest
from tests.harness import Site, eventually, sample

pytestmark = pytest.mark.threads

ASKED, UNASKED = "inform(name=Marigold; area=old town)", "request(area)"


@pytest.mark.parametrize(("seconds", "is_warm"), [(600, True), (0, False)])
def test_a_new_version_has_worded_the_shapes_in_demand_before_it_serves(tmp_path, seconds, is_warm):
    with Site(Settings(data_dir=tmp_path, warm_seconds=seconds)) as site:
        site.learn("hotels", sample("hotels", 20))
        site.generate(ASKED)
        site.learn("trains", sample("trains", 5))
        runtime = site.app.state.services.registry.live("generator").runtime
        asked, unasked = (
            runtime.cached_reply(GenerateRequest(act=act).query(site.settings)) for act in (ASKED, UNASKED)
        )
        assert (asked and asked.version, unasked) == (2 if is_warm else None, None)


def loading(done):
    def load():
        with priority.background_priority():
            done.extend(priority.yield_to_requests("ab"))

    thread = threading.Thread(target=load, daemon=True)
    thread.start()
    return thread


def test_a_load_waits_for_a_request_and_other_work_does_not(monkeypatch):
    monkeypatch.setattr(priority, "_FREE_SECONDS", 600)
    done = []
    with priority.serving_request():
        loading(done).join(0.2)
        assert (done, list(priority.yield_to_requests("xy"))) == ([], ["x", "y"])
    eventually(lambda: done == ["a", "b"])


def test_a_load_waits_for_a_request_that_has_just_arrived(monkeypatch):
    monkeypatch.setattr(priority, "_MOMENT_SECONDS", 2)
    monkeypatch.setattr(priority, "_held_until", 0.0)
    done = []
    priority.note_arrival()
    loading(done).join(0.2)
    assert done == []
    eventually(lambda: done == ["a", "b"])


def test_a_load_ends_though_requests_never_do():
    done = []
    with priority.serving_request():
        loading(done).join(60)
        assert done == ["a", "b"]
