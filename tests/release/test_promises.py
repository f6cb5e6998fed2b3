"""Programs written against an earlier release keep working, and what it stored still opens."""

import json
import re
import tarfile
from pathlib import Path

import pytest

from everlearn.classification.spelling import Speller
from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Settings
from memory_store import transfer
from memory_store.artifacts import Artifacts
from memory_store.store import open_database
from tests.harness import Site, sample
from tests.release.record import RECORDS
from tests.release.surface import surface

DOCS = Path(__file__).parents[2] / "docs"
# Rasa 2's name for `response`. No release supported Rasa 2.
WITHDRAWN = {"route POST /rasa/nlg takes template"}
# A stored question now gets its row's answer, where the record has the tiny reader's.
CORRECTED = {"When does check-in open?": {"answer": "3 pm"}}
# Which of the right wordings is ranked first is not promised.
REWORDED = {"I'm afraid there is no parking at Marigold House.": "Marigold House has no parking."}


@pytest.fixture(params=sorted(path.name for path in RECORDS.iterdir()))
def record(request):
    return RECORDS / request.param


@pytest.fixture
def stored(record, tmp_path):
    with tarfile.open(record / "stored.tar.xz") as archive:
        archive.extractall(tmp_path / "stored", filter="data")
    return tmp_path / "stored"


@pytest.fixture
def as_typed(record, monkeypatch):
    """The tiny tokenizer knows few words. Correcting the others would move a record made without that."""
    if record.name == "0.1.0":
        monkeypatch.setattr(Speller, "corrected", lambda self, text, is_word: text)


def assert_holds(found, promised, place):
    """A reply may gain fields."""
    if isinstance(promised, dict):
        for name, part in promised.items():
            assert_holds(found[name], part, f"{place}.{name}")
    elif isinstance(promised, list):
        for index, pair in enumerate(zip(found, promised, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        assert found == (pytest.approx(promised, abs=0.005) if isinstance(promised, float) else promised), (
            place
        )


def assert_replies_as_before(site, stored):
    for path, request, reply in map(dict.values, json.loads((stored / "exchanges.json").read_text())):
        reply = CORRECTED.get((request or {}).get("question"), reply)
        found = site.call("POST" if request else "GET", path, request)
        for old, new in REWORDED.items() if path == "/generate" else ():
            found["text"], reply["text"] = (one["text"].replace(old, new) for one in (found, reply))
        assert_holds(found, reply, f"{path} {request}")


def needed(line):
    name, _, arguments = line.partition(" needs ")
    return name, set(re.findall(r"\w+", arguments))


def test_nothing_that_a_release_offered_is_gone(record):
    offered = set(surface())
    needs = dict(map(needed, offered))
    changed = set((record / "surface.txt").read_text().splitlines()) - offered - WITHDRAWN
    # A function may come to need fewer arguments.
    assert [name for name, old in map(needed, changed) if not (name in needs and needs[name] <= old)] == []


def test_the_docs_name_all_that_is_offered():
    docs = "".join(page.read_text(encoding="utf-8") for page in DOCS.rglob("*.md"))
    words = set(re.findall(r"\w+", docs.replace("EVERLEARN_", "")))
    names = [
        name
        for line in surface()
        for name in re.findall(r"\w+", re.split(" (?:takes|gives|needs|has|is) ", line)[0].partition(" ")[2])
    ]
    assert {name.removeprefix("EVERLEARN_") for name in names} - words - {"__init__"} == set()


def test_a_stored_installation_gives_the_same_replies(stored, float32, as_typed):
    with Site(Settings(data_dir=stored / "installation", precision="float32")) as site:
        assert_replies_as_before(site, stored)


def test_a_stored_export_gives_the_same_replies_on_either_database(stored, settings, float32, as_typed):
    database = open_database(settings)
    transfer.import_all(database, Artifacts(settings), stored / "export.tar")
    database.close()
    with Site(settings.model_copy(update={"precision": "float32"})) as site:
        assert_replies_as_before(site, stored)


def test_a_stored_installation_goes_on_learning_with_no_backbone_to_download(record, stored):
    # This record's random encoder loses accuracy on the new labels, which the gate rightly rejects.
    gate = {"gate_margin": 100} if record.name == "0.2.0" else {}
    with Site(Settings(data_dir=stored / "installation", **gate)) as site:
        for model in ("generator", "t5"):
            site.learn("parcels", sample("parcels", 10), model=model)
        site.learn("parcels", sample("parcel_intents"), {})
        site.learn("more", sample("policies", 5), {})
        assert site.generate("inform(price=£5)")["text"] == "A mere £5!"
        assert site.classify("Get me a human")["label"] == "human_agent"


def test_an_export_of_a_newer_format_is_refused(sqlite_site, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(transfer, "FORMAT", transfer.FORMAT + 1)
        transfer.export_all(sqlite_site.store, tmp_path / "newer.tar")
    with pytest.raises(InvalidInput, match="newer Everlearn"):
        transfer.import_all(sqlite_site.store.database, sqlite_site.store.artifacts, tmp_path / "newer.tar")
