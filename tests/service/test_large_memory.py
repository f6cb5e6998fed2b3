"""A memory that keeps pooled layers, and is shared between versions, answers as any other."""

import pytest

from everlearn.core.settings import Settings
from service.runtime.classification import large_memory
from tests.harness import Site, sample

TEXTS = ["Any rooms left for Thursday?", "I lost my card", "put me through to a person"]


def test_it_answers_the_same_through_a_swap_a_correction_and_a_deletion(tmp_path, monkeypatch, encoder):
    settings = Settings(data_dir=tmp_path)
    rows = sample("travel_intents")

    def episodes(site):
        memory = site.app.state.services.registry.live("classifier").runtime._memory
        return {episode.row.id: episode for episode in memory.episodes()}

    def replies(site):
        return [site.classify(text, explain=True) for text in TEXTS]

    def distances(reply):
        return {one["id"]: one["distance"] for one in reply["neighbours"]}

    with monkeypatch.context() as patched, Site(settings) as site:
        patched.setattr(large_memory, "LARGE_FROM", 1)
        site.learn("travel", rows[:-3], {})
        replies(site)
        before = episodes(site)
        site.learn("travel", rows[-3:], {})
        site.post("/memory/forget", {"text": rows[0]["text"]})
        site.teach({"text": "let me talk to somebody", "label": "human_agent"})
        found, after = replies(site), episodes(site)
        assert sum(after.get(one) is episode for one, episode in before.items()) == len(before) - 1
    with Site(settings) as site:
        for reply, expected in zip(found, replies(site), strict=True):
            assert (reply["version"], reply["label"]) == (2, expected["label"])
            assert reply["score"] == pytest.approx(expected["score"], abs=1e-3)
            # A large memory rounds its keys to half precision, so near ties may change places.
            assert distances(reply) == pytest.approx(distances(expected), abs=1e-3)
