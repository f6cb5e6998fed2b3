"""Undoing a review action, and how long the means to do so are kept."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from memory_store import review_undo
from memory_store.database import now
from memory_store.tables import review_undo as entries
from service.sweeper import sweep
from tests.service.test_review import PAINTER, PASTA, PLANETS, TRAVEL, ask, queue, reviewing


@pytest.fixture
def taught(settings, encoder):
    with reviewing(settings) as site:
        site.teach(*TRAVEL[::4])
        yield site


def act(site, ids, label=None):
    body = {"ids": ids, "undoable": True} | ({"label": label} if label else {})
    return {"undo_id": site.post("/review/label" if label else "/review/dismiss", body)["undo_id"]}


def kept(site):
    with site.store.database.read() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(entries))


def test_undoing_leaves_the_queue_the_memory_and_the_replies_as_they_were(taught):
    painter, pasta, planets = ask(taught, PAINTER, PASTA, PLANETS)
    taught.post("/models/classifier/cases", {"examples": [{"text": PASTA, "label": "other"}]})
    before = queue(taught), taught.get("/memory")
    actions = [act(taught, [painter, pasta], "other"), act(taught, [planets])]
    assert (queue(taught), taught.classify(PAINTER, version=0)["label"]) == ({}, "other")

    assert [taught.post("/review/undo", one)["ids"] for one in actions] == [[painter, pasta], [planets]]
    assert (queue(taught), taught.get("/memory")) == before
    assert taught.classify(PAINTER, version=0)["label"] != "other"
    assert "undone already" in taught.refusal(404, "POST", "/review/undo", actions[0])
    assert PAINTER not in str(taught.get("/audit"))

    action = act(taught, [painter], "other")
    [again] = taught.teach({"text": PAINTER, "label": "other"})  # by someone else, who means it
    taught.post("/review/undo", action)
    assert taught.get(f"/memory/{again}")["taught"]

    action = act(taught, [planets], "space")
    taught.finish(taught.submit("travel", TRAVEL[1::4], {}))
    assert "has since been trained" in taught.refusal(409, "POST", "/review/undo", action)


def test_a_text_is_kept_only_on_request_for_minutes_and_until_something_is_forgotten(taught, monkeypatch):
    painter, pasta, planets = ask(taught, PAINTER, PASTA, PLANETS)
    assert taught.post("/review/dismiss", {"ids": [painter]}) == {"ids": [painter]}
    assert kept(taught) == 0

    action = act(taught, [pasta])
    taught.post("/memory/forget", {"contains": "lasagne"})
    assert kept(taught) == 0
    taught.refusal(404, "POST", "/review/undo", action)

    action = act(taught, [planets])
    sweep(taught.store, taught.settings)
    assert kept(taught) == 1
    monkeypatch.setattr(review_undo, "now", lambda: now() + timedelta(minutes=11))
    taught.refusal(404, "POST", "/review/undo", action)
    sweep(taught.store, taught.settings)
    assert kept(taught) == 0
