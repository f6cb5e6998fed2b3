"""Live replies are counted by version, on every server, and none of their text is kept."""

from datetime import timedelta

from prometheus_client import REGISTRY

from everlearn.core.settings import Settings
from memory_store import traffic
from memory_store.database import now
from memory_store.models import get_model
from service import metrics
from service.sweeper import sweep
from tests.harness import Site


def series(model):
    samples = (
        one
        for family in REGISTRY.collect()
        for one in family.samples
        if one.name == "everlearn_replies_total"
    )
    return {tuple(one.labels.values())[1:]: one.value for one in samples if one.labels["model"] == model}


def test_all_servers_counts_add_up_and_outlive_them(site, settings, encoder):
    model = f"desk-{site.store.database.embedded}"
    site.teach({"text": "Hello there", "label": "greet"}, {"text": "See you", "label": "bye"}, model=model)
    with Site(settings) as other:
        other.post("/classify", [{"text": text, "model": model} for text in ("Hello there", "See you")])
    site.classify("hello there", model=model)
    assert site.classify("xqzt vvkj", model=model)["out_of_scope"]
    site.classify("Hello there", model=model, version=0)  # a trial

    found = site.get(f"/models/{model}/traffic")
    outcomes = {"answered": 3, "out_of_scope": 1}
    labels, scores = {"greet": 2, "bye": 1}, [0] * 9 + [3]
    assert found["versions"] == [
        {"version": 0, "replies": 4, "outcomes": outcomes, "labels": labels, "scores": scores}
    ]
    assert sum(hour["replies"] for hour in found["hours"]) == 4
    assert series(model) == {
        ("0", "answered", "greet"): 2,
        ("0", "answered", "bye"): 1,
        ("0", "out_of_scope", ""): 1,
    }
    assert site.tables_holding("xqzt") == set()

    model_id = site.store.database.apply(get_model, model).id
    site.post("/memory/forget", {"contains": "bye"})
    assert site.get(f"/models/{model}/traffic")["versions"][0]["labels"] == {"greet": 2}
    late = traffic.Series(traffic.hour_of(now()), 0, "label", "bye")  # as another server had counted it
    site.store.database.apply(traffic.add_counts, model_id, {late: 1})
    assert site.tables_holding("bye") == set() and "bye" not in str(series(model))

    for version, days in ((7, 2), (8, 31)):
        counted = traffic.Series(
            traffic.hour_of(now() - timedelta(days=days)), version, "outcome", "answered"
        )
        site.store.database.apply(traffic.add_counts, model_id, {counted: 1})
    assert site.get(f"/models/{model}/traffic")["versions"][0]["version"] == 0
    sweep(site.store, settings)
    kept = site.store.database.apply(traffic.by_version, model_id, now() - timedelta(days=99))
    assert [one.version for one in kept] == [7, 0]


def test_a_renamed_label_keeps_its_counts(site, encoder):
    labels = {"Hello there": "greet", "Hi": "hi", "See you": "bye"}
    site.teach(*({"text": text, "label": label} for text, label in labels.items()))
    [spare] = site.teach({"text": "Oops", "label": "greet"})
    site.post("/classify", [{"text": text} for text in labels])
    for old, new in (("hi", "greet"), ("bye", "leave")):
        site.call("PATCH", "/models/classifier/labels", {"from": old, "to": new})
    site.call("DELETE", f"/memory/{spare}")  # which drops the counts of labels that no row has
    assert site.get("/models/classifier/traffic")["versions"][0]["labels"] == {"greet": 2, "leave": 1}


def test_each_kinds_outcomes(tmp_path, reader):
    with Site(Settings(data_dir=tmp_path, review_below=1)) as site:
        passage = "Ada wrote it in 1843."
        site.teach(
            {"question": "Who read it?", "context": passage, "answers": []},
            {"question": "What?", "context": passage, "answers": "it"},
        )
        site.answer("When did Ada write it?", passage)
        site.answer("Who read it?", passage)
        assert site.get("/models/reader/traffic")["versions"][0]["outcomes"] == {
            "low_score": 1,
            "no_answer": 1,
        }
        site.teach({"act": "bye", "text": "Goodbye."})
        site.post("/generate", [{"act": "bye"}, {"act": "bye"}, {"act": "inform(price=5)"}])
        assert site.get("/models/generator/traffic")["versions"][0]["outcomes"] == {"answered": 2, "plain": 1}


def test_the_series_are_bounded_and_end_with_their_model():
    for version in range(5):
        for label in range(300):
            metrics.count_reply("busy", version, "answered", str(label))
    counts = series("busy")
    assert (len(counts), counts["4", "answered", "(other)"], sum(counts.values())) == (3 * 201, 100, 900)
    assert {version for version, *_ in counts} == set("234")
    metrics.forget_model("busy")
    assert series("busy") == {}
