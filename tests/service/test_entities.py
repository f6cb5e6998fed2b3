"""Entities through HTTP: learned, served, corrected, gated and erased."""

import random
import re
import unicodedata

import pytest

from everlearn.core.settings import Settings
from everlearn.nn.encoder import Encoder
from learner.classification.entities import fitting
from learner.classification.entities.training import Schedule
from memory_store import transfer
from memory_store.artifacts import Artifacts
from memory_store.store import open_database
from tests.harness import Site, sample

PAYMENTS = sample("payments")
TEXT = "please send £85 to Robert on Sunday"
IN_TEXT = [("amount", "£85"), ("payee", "Robert"), ("date", "Sunday")]


def row(written, label="transfer", **fields):
    """Makes a row from `[words](entity)` and `[words](entity:value)`."""
    text, entities = "", []
    for plain, words, entity, value in re.findall(r"([^\[]*)(?:\[(.*?)\]\((\w+):?(.*?)\))?", written):
        start = len(text) + len(plain)
        text += plain + words
        if words:
            entities.append({"entity": entity, "start": start, "end": len(text), "value": value})
    return {"text": text, "label": label, "entities": entities, **fields}


def found(site, text, **fields):
    return [(one["entity"], one["value"]) for one in site.classify(text, **fields)["entities"]]


def only(rows, *names):
    return [
        {**one, "entities": [span for span in one["entities"] if span["entity"] in names]} for one in rows
    ]


@pytest.fixture(scope="module")
def exported(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("payments")
    with Site(Settings(data_dir=folder)) as site:
        site.learn("payments", PAYMENTS, {})
        transfer.export_all(site.store, folder / "export.tar")
        return folder / "export.tar", site.classify(TEXT)


@pytest.fixture(scope="module")
def bank(exported, tmp_path_factory):
    """The exported model in another installation."""
    settings = Settings(data_dir=tmp_path_factory.mktemp("bank"))
    database = open_database(settings)
    transfer.import_all(database, Artifacts(settings), exported[0])
    database.close()
    with Site(settings) as site:
        yield site


@pytest.fixture
def restored(bank):
    """Undoes a test's teaching and tasks."""
    yield bank
    for taught in bank.get("/memory", taught=True)["items"]:
        bank.http.delete(f"/memory/{taught['id']}").raise_for_status()
    if bank.get("/models/classifier")["live_version"] != 1:
        bank.post("/models/classifier/versions/1/promote", {"force": True})


def test_new_values_are_found_in_order_and_an_export_keeps_the_tagger(bank, exported):
    assert found(bank, TEXT) == IN_TEXT
    assert bank.classify(TEXT)["entities"] == exported[1]["entities"]
    assert all(0.5 < one["score"] <= 1 for one in exported[1]["entities"])
    assert found(bank, "can I see my balance") == []


def test_the_report_scores_entities(bank):
    report = bank.get("/tasks/1")["report"]
    assert report["gate"]["outcome"] == "passed"
    assert report["tasks"][0]["after"]["entity_f1"] > 80
    amounts = sum(span["entity"] == "amount" for one in PAYMENTS for span in one["entities"])
    assert report["training"]["entities"]["amount"]["spans"] == amounts


def test_labels_and_entities_share_one_pass(bank, monkeypatch):
    batches, encode = [], Encoder._encode_batch
    monkeypatch.setattr(Encoder, "_encode_batch", lambda self, ids: batches.append(ids) or encode(self, ids))
    assert (found(bank, TEXT), len(batches)) == (IN_TEXT, 1)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "before", ["", "  \n", "👩‍👩‍👧 🎉 ", "İİ Straße café! ", "Hello there. " * 70], ids=len
)
def test_offsets_are_exact(bank, before, form):
    text = unicodedata.normalize(form, f"{before}send £85 to Renée ")
    spans = [text[one["start"] : one["end"]] for one in bank.classify(text)["entities"]]
    assert spans[-2:] == ["£85", unicodedata.normalize(form, "Renée")]


@pytest.mark.parametrize("text", ["\0", "🙂" * 600, "x" * 200_000, "\u200b", "a \u0301" * 3_000], ids=len)
def test_any_text_gets_spans_that_are_in_it(bank, text):
    assert all(text[one["start"] : one["end"]] == one["value"] for one in bank.classify(text)["entities"])


def test_a_synonym_gives_its_canonical_value(bank):
    assert found(bank, "how much have I got in my CHECKING account") == [("account", "current")]


def test_a_taught_message_gets_its_entities_in_any_spelling(restored):
    restored.teach(row("send £85 to [the plumber](trade)"))
    [entity] = restored.classify(" SEND  £85 to the  plumber")["entities"]
    assert entity == {"entity": "trade", "value": "the  plumber", "start": 14, "end": 26, "score": 1}


def test_a_taught_value_is_found_elsewhere_until_it_is_erased(restored):
    other = "I owe the gas people £30"
    restored.teach(row("pay [the gas people](biller:British Gas)"))
    assert found(restored, other) == [("biller", "British Gas"), ("amount", "£30")]
    restored.teach({"text": "pay the gas people", "label": "bills"})  # which says nothing of entities
    assert ("biller", "British Gas") in found(restored, other)
    assert restored.post("/memory/forget", {"contains": "british gas"})["counts"]["rows"] == 1
    assert "biller" not in dict(found(restored, other))


def test_a_taught_value_is_not_taken_from_inside_others_or_where_it_is_a_common_word(restored):
    restored.teach(row("account [85](account)"), row("pay [My](payee) now"))
    assert found(restored, "send £85 to Robert from my savings account")[::2] == [
        ("amount", "£85"),
        ("account", "savings"),
    ]


def test_a_model_that_was_only_taught_finds_its_values_and_listed_ones(site, encoder):
    listed = [{"entity": "city", "text": "big apple", "value": "New York"}, {"text": "SF", "value": "Frisco"}]
    site.teach(
        row("fly to [SF](city)", "fly", synonyms=listed), row("[4](people)", "inform", expecting=["people"])
    )
    site.teach(row("[4](time)", "inform", expecting=["time"]), row("hello", "greet"))
    assert found(site, "from the Big Apple to sf") == [("city", "New York"), ("city", "Frisco")]
    assert found(site, "sfo or 14") == []
    for name in ("people", "time"):
        assert found(site, "4", expecting=[name]) == found(site, "say 4", expecting=[name]) == [(name, "4")]
    assert site.classify("hello", expecting=["time"])["score"] == 1
    site.call("PATCH", "/models/classifier/labels", {"from": "fly", "to": "flight"})
    assert found(site, "to SF") == [("city", "Frisco")]


def test_one_label_is_enough_and_expecting_tells_equal_words_apart(sqlite_site, encoder):
    rows = [
        row(wording.format(f"[{number}]({name})"), "book", expecting=[name])
        for name in ("people", "time")
        for wording, numbers in (
            ("{}", (2, 3, 5, 6)),
            ("make it {}", (2, 7, 8)),
            ("{} would be good", (3, 6, 9)),
        )
        for number in numbers
    ]
    rows += [row(f"for [{number}](people) at [{number + 4} pm](time)", "book") for number in range(2, 8)]
    report = sqlite_site.learn("tables", rows, {})["report"]
    assert (report["gate"]["outcome"], report["notes"]) == ("passed", [])
    for name in ("people", "time"):
        assert found(sqlite_site, "I think 4", expecting=[name]) == [(name, "4")]


def test_rows_that_say_nothing_of_entities_leave_the_tagger_as_it_is(restored):
    def checksum(task):
        versions = restored.get("/models/classifier/versions")["items"]
        return next(one for one in versions if one["version"] == task)["checksums"]["tagger.safetensors"]

    plain = [{"text": f"Refund £{number} to Anna on Friday", "label": "refund"} for number in range(5, 15)]
    assert checksum(restored.learn("refunds", plain, {})["version"]) == checksum(1)
    assert dict(found(restored, plain[0]["text"])).keys() == {"amount", "payee", "date"}

    relabelled = [{"text": one["text"].lower(), "label": one["label"]} for one in PAYMENTS]
    restored.learn("payments", relabelled, {})
    assert found(restored, TEXT) == IN_TEXT
    assert found(restored, "how much have I got in my checking account") == [("account", "current")]


@pytest.mark.parametrize("rows_afresh", [1_000, 10], ids=["afresh", "from the parent"])
def test_a_later_task_adds_an_entity_that_the_earlier_rows_left_unmarked(
    sqlite_site, monkeypatch, rows_afresh
):
    monkeypatch.setattr(fitting, "_MAX_ROWS_AFRESH", rows_afresh)
    sqlite_site.learn("amounts", only(PAYMENTS[::2], "amount"), {})
    assert found(sqlite_site, TEXT) == IN_TEXT[:1]
    report = sqlite_site.learn("payees", only(PAYMENTS[1::2], "payee"), {})["report"]
    assert any("say nothing of 'amount'" in note for note in report["notes"])
    assert found(sqlite_site, TEXT) == IN_TEXT[:2]
    assert dict(found(sqlite_site, PAYMENTS[0]["text"])).keys() == {"amount", "payee"}
    sqlite_site.call("DELETE", "/models/classifier/domains/amounts")
    assert found(sqlite_site, TEXT) == IN_TEXT[1:2]


def spoiled(change):
    rows = [{**one, "text": f"{one['text']} thanks"} for one in PAYMENTS]
    return [
        {**one, "entities": change(one["text"], one["entities"], random.Random(one["text"]))} for one in rows
    ]


def inclusive_ends(text, spans, rng):
    return [{**span, "end": span["end"] - 1} for span in spans]


def random_words(text, spans, rng):
    words = rng.sample([word.span() for word in re.finditer(r"\w+", text)], len(spans))
    return [{**span, "start": start, "end": end} for span, (start, end) in zip(spans, words, strict=True)]


def random_names(text, spans, rng):
    return [{**span, "entity": rng.choice(["amount", "payee", "date", "account"])} for span in spans]


def swapped_names(text, spans, rng):
    swap = {"amount": "payee", "payee": "amount"}
    return [{**span, "entity": swap.get(span["entity"], span["entity"])} for span in spans]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (inclusive_ends, "a span that cuts a word"),
        (random_words, "spans fit their texts no better than chance"),
        (random_names, "names fit their spans no better than chance"),
        (swapped_names, "'amount' and 'payee' seem to be swapped"),
    ],
)
def test_the_gate_rejects_spoiled_spans(restored, monkeypatch, change, reason):
    monkeypatch.setattr("learner.classification.entities.method.fit", lambda *_: None)  # the rows suffice
    task = restored.finish(restored.submit("spoiled", spoiled(change), {}))
    assert task["status"] == "rejected"
    assert reason in task["report"]["gate"]["reasons"][0]


def test_the_gate_rejects_the_same_texts_with_no_entities(restored):
    task = restored.finish(restored.submit("payments", only(PAYMENTS), {}))
    assert task["status"] == "rejected"
    assert "spans of the entity 'amount' out of use" in " ".join(task["report"]["gate"]["reasons"])


def test_the_gate_rejects_a_version_that_loses_an_entity_or_fails_a_case(sqlite_site, encoder, monkeypatch):
    monkeypatch.setattr(fitting, "_schedule", lambda *_: Schedule(60, 16, 3e-3))
    monkeypatch.setattr(fitting, "_MAX_VARIANTS", 0)
    rows = [row(f"send [£{number}](amount)") for number in random.Random(0).sample(range(1, 999), 500)]
    sqlite_site.learn("marked", rows[:120], {})
    [case] = sqlite_site.post("/models/classifier/cases", {"examples": rows[-1:]})["ids"]
    task = sqlite_site.finish(sqlite_site.submit("unmarked", only(rows[120:-1]), {}))
    fall, failure = task["report"]["gate"]["reasons"]
    assert "F1 on the entity 'amount' falls from 100.0" in fall
    assert failure == f"it fails the must-pass case {case} by its entities"
