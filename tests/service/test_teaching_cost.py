"""One taught row is applied with no pass over the others, and leaves what a fresh load would."""

import pytest

from everlearn.classification.head import Head
from service.runtime.episodic import EpisodicRuntime
from service.runtime.registry import Registry
from tests.harness import sample

ROWS = sample("travel_intents")
ASKED = ["Any rooms left for Thursday?", "Where is my parcel?"]


def count_calls(monkeypatch, owner, name):
    real, calls = getattr(owner, name), []
    monkeypatch.setattr(owner, name, lambda *given: calls.append(1) or real(*given))
    return calls


def assert_as_after_a_restart(site):
    fresh = Registry(site.store, site.settings).fetch("classifier", None).runtime._network
    served = site.app.state.services.registry.live("classifier").runtime._network
    assert (served.head.labels, served.label_sizes) == (fresh.head.labels, fresh.label_sizes)
    assert served.head.weight.numpy() == pytest.approx(fresh.head.weight.numpy(), abs=1e-4)


def test_version_0_refits_at_intervals_and_as_every_replica_does(site, encoder, monkeypatch):
    [first, *_] = site.teach(*({**row, "text": f"{row['text']} {n}"} for n in range(2) for row in ROWS[:40]))
    fits, refitted = count_calls(monkeypatch, Head, "fit"), []
    for number in range(5):  # the revisions 2 to 6, at an interval of 4
        fits.clear()
        [last] = site.teach({"text": f"Where is my parcel number {number}?", "label": "parcel"})
        refitted.append(len(fits))
        assert site.classify("Where has my parcel got to?")["label"] == "parcel"
        assert_as_after_a_restart(site)
    assert refitted == [0, 0, 1, 0, 0]

    for row_id, refits in [(last, 0), (first, 1)]:  # a forgotten row must leave the weights
        fits.clear()
        site.call("DELETE", f"/memory/{row_id}")
        assert len(fits) == refits
        assert_as_after_a_restart(site)


def test_a_trained_classifier_follows_each_change_without_a_reload(sqlite_site, encoder, monkeypatch):
    sqlite_site.learn("travel", ROWS[:40], {})
    loads = count_calls(monkeypatch, EpisodicRuntime, "_load")
    ids = [sqlite_site.teach({"text": text, "label": "new"})[0] for text in ASKED]
    sqlite_site.teach({"text": ASKED[0], "label": "newer"}, {"text": ROWS[0]["text"], "label": "new"})
    sqlite_site.call("DELETE", f"/memory/{ids[1]}")
    assert not loads
    assert_as_after_a_restart(sqlite_site)


def test_a_reader_at_version_0_is_taught_without_a_reload(sqlite_site, reader, monkeypatch):
    rows = [{"question": f"Who is {n}?", "context": "Ada and Bo.", "answers": ["Bo"]} for n in range(2)]
    sqlite_site.teach(rows[0])
    loads = count_calls(monkeypatch, EpisodicRuntime, "_load")
    sqlite_site.teach(rows[1])
    assert (sqlite_site.answer("Who is 1?", "Ada and Bo.")["answer"], loads) == ("Bo", [])
