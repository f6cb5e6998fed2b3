"""The commands that forget, and the one that must store nothing."""

import json

import pytest
from typer.testing import CliRunner

from everlearn.core.settings import Settings
from service.cli import app
from tests.console.serving import ServedSite
from tests.harness import SAMPLES, sample

NAME = "Zelda Quillfeather"


@pytest.fixture
def served(tmp_path):
    with ServedSite(Settings(data_dir=tmp_path, review_size=50, review_below=1)) as site:
        yield site


def everlearn(site, *arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), env={"EVERLEARN_URL": site.url})
    assert result.exit_code == status, (result.output, result.exception)
    return result.output


def test_a_name_in_longer_texts_is_pointed_out_previewed_forgotten_and_purged(served):
    rows = [{"act": "bye", "text": f"{word}, {NAME}."} for word in ("Bye", "Farewell", "So long")]
    served.learn("shop", [*rows, *sample("hotels", 5)])
    missed = everlearn(served, "memory", "forget", "--text", NAME, status=1)
    assert "3 rows" in missed and "--contains" in missed
    planned = everlearn(served, "memory", "forget", "--contains", NAME, "--dry-run")
    assert "Would forget examples 1, 2, 3." in planned and "weights of generator" in planned
    done = everlearn(served, "memory", "forget", "--contains", NAME)
    assert "Forgot examples 1, 2, 3." in done and "everlearn retrain generator --purge" in done
    assert "nothing" in everlearn(served, "memory", "forget", "--text", NAME)
    everlearn(served, "retrain", "generator", "--purge", "--no-wait", "-o", "epochs=1")
    again = everlearn(served, "memory", "forget", "--contains", NAME, "--purge", "--no-wait", "--json")
    assert json.JSONDecoder().raw_decode(again)[0]["tasks"] == [2]
    served.finish({"id": 2})
    assert not served.get("/models/generator")["holds_forgotten"]


def test_the_listing_names_the_row_that_replaces_another(served, encoder):
    _, later = served.teach({"text": "A room", "label": "book_rom"}, {"text": "a room", "label": "book_room"})
    assert f"replaced by {later}" in everlearn(served, "memory")


def test_an_evaluation_queues_nothing_for_review(served, encoder):
    served.teach(*sample("travel_intents"))
    scores = json.loads(everlearn(served, "evaluate", SAMPLES / "parcel_intents.jsonl", "--json"))
    assert (scores["version"], scores["rows"]) == (0, 10)
    served.classify("Who painted the Mona Lisa?")
    served.app.state.services.flush_counts()
    [group] = served.get("/review")["items"]
    assert group["count"] == 1
