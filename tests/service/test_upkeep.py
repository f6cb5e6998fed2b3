"""Putting data right, pruning, the audit trail, and moving an installation."""

import json

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from everlearn.core.errors import Conflict, InvalidInput, Unavailable
from everlearn.core.settings import Settings
from learner import pipeline
from memory_store import schema
from memory_store.artifacts import Artifacts
from memory_store.store import open_database
from memory_store.transfer import export_all, import_all
from service.cli import app
from tests.harness import Site, sample

TRAVEL, ROOM = sample("travel_intents"), "Any rooms left for Thursday?"


def rename(site, old, new):
    return site.call("PATCH", "/models/classifier/labels", {"from": old, "to": new})


def test_a_renamed_label_keeps_its_scores_in_every_version_and_after_the_next_task(site, encoder):
    site.learn("travel", TRAVEL, {})
    site.learn("parcels", sample("parcel_intents"), {})
    before = site.classify(ROOM)
    assert "book_room" not in rename(site, "book_room", "Zimmer")["labels"]
    after = site.classify(ROOM)
    assert (after["label"], after["score"]) == ("Zimmer", pytest.approx(before["score"]))
    assert site.classify(ROOM, version=1)["label"] == "Zimmer"
    site.learn("more", [{"text": "Reserve a desk", "label": "book_room"}], {})
    assert [site.classify(text)["label"] for text in (ROOM, "Reserve a desk")] == ["Zimmer", "book_room"]


def test_merging_labels_folds_equal_rows_and_restarts_a_running_task(site, encoder, monkeypatch):
    twin = next(row for row in TRAVEL if row["label"] == "book_room") | {"label": "track_parcel"}
    site.learn("travel", TRAVEL, {})
    train, runs = pipeline.train, []

    def train_then_merge(*arguments):
        runs.append(train(*arguments))
        if len(runs) == 1:
            rename(site, "track_parcel", "book_room")
        return runs[-1]

    monkeypatch.setattr(pipeline, "train", train_then_merge)
    site.learn("parcels", [*sample("parcel_intents"), twin], {})
    assert (len(runs), site.classify("Where is my parcel?")["label"]) == (2, "book_room")
    [row] = site.get("/memory", q=twin["text"])["items"]
    assert row["tasks"] == ["travel", "parcels"]
    assert "did you mean" in site.refusal(
        404, "PATCH", "/models/classifier/labels", {"from": "bookroom", "to": "x"}
    )
    assert "'from' is missing" in site.refusal(422, "PATCH", "/models/classifier/labels", {"to": "x"})


@pytest.mark.parametrize("old", ["book_rom", "train_times"], ids=["a misspelling", "another meaning"])
def test_a_merged_labels_texts_stay_familiar(sqlite_site, encoder, old):
    def familiarities():
        texts = [ROOM, "I need a hotel room for Tuesday", "When does the evening train depart?"]
        return [sqlite_site.classify(text)["familiarity"] for text in texts]

    sqlite_site.learn("travel", [*TRAVEL, {"text": "Put us up on the 3rd", "label": "book_rom"}], {})
    before = familiarities()
    rename(sqlite_site, old, "book_room")
    for then, now in zip(before, familiarities(), strict=True):
        assert now > 0.7 * then > 0


def test_old_versions_are_pruned_but_never_the_live_one_or_its_parent(settings):
    with Site(settings.model_copy(update={"keep_versions": 2})) as site:
        for number in range(4):
            site.learn(f"part{number}", sample("hotels", 20)[number::4])
        site.post("/models/generator/rollback")
        site.finish(site.submit("waiting", sample("trains", 5), stage=True))
        site.finish(site.submit("waiting", sample("parcels", 5), stage=True))
        versions = site.get("/models/generator/versions")["items"]
        assert [one["version"] for one in versions if not one["pruned"]] == [2, 3, 5, 6]
        assert len(list((settings.data_dir / "artifacts").rglob("*.safetensors"))) == 4
        assert site.post("/models/generator/rollback")["serving_version"] == 2
        assert "pruned" in site.refusal(409, "POST", "/models/generator/rollback")
        assert "pruned" in site.refusal(409, "POST", "/generate", {"act": "bye", "version": 1})


def test_files_that_could_not_be_pruned_fail_no_task_and_go_with_the_next(tmp_path, monkeypatch):
    def refuse(key):
        raise Unavailable(f"can't delete {key}")

    with Site(Settings(data_dir=tmp_path, keep_versions=2)) as site:
        monkeypatch.setattr(site.store.artifacts.backend, "delete", refuse)
        for number in range(4):
            site.learn(f"part{number}", sample("hotels", 20)[number::4])
        monkeypatch.undo()
        site.learn("trains", sample("trains", 5))
    assert len(list((tmp_path / "artifacts").rglob("*.safetensors"))) == 3


def test_each_change_is_in_the_audit_trail_without_any_rows_text(site):
    site.learn("hotels", sample("hotels", 5))
    site.learn("hotels", sample("hotels", 6), mode="replace")
    site.finish(site.post("/models/generator/retrain", {"options": {"epochs": 1}}))
    site.post("/models/generator/rollback")
    site.post("/models/generator/versions/3/promote")
    site.call("DELETE", f"/tasks/{site.submit('trains', sample('trains', 5))['id']}")
    site.call("DELETE", f"/memory/{site.teach({'act': 'bye', 'text': 'Toodle-oo.'})[0]}")
    site.call("DELETE", "/models/generator/domains/hotels")
    site.refusal(404, "POST", "/models/generator/versions/9/promote")
    site.http.delete("/models/generator")
    entries = site.get("/audit", model="generator")["items"][::-1]
    assert " ".join(entry["action"] for entry in entries) == (
        "upload publish replace publish retrain publish rollback promote "
        "upload cancel teach forget retire delete_model"
    )
    assert [entry["actor"] for entry in entries[:2]] == ["address testclient", "learner"]
    assert "Toodle" not in json.dumps(entries)
    assert site.get("/audit", model="other")["items"] == []


@pytest.fixture
def exported(sqlite_site, tmp_path):
    sqlite_site.learn("hotels", sample("hotels", 20))
    sqlite_site.teach({"act": "bye", "text": "Tschüß \u2028 东京."})
    sqlite_site.submit("trains", sample("trains", 5))
    export_all(sqlite_site.store, tmp_path / "all.tar")
    return tmp_path / "all.tar"


def test_an_installation_moves_whole_to_another_database_and_to_s3(sqlite_site, exported, settings, s3):
    moved = Settings(
        **settings.model_dump()
        | s3.settings
        | {"data_dir": exported.parent / "new", "artifacts_url": "s3://moved"}
    )
    database = open_database(moved)
    import_all(database, Artifacts(moved), exported)
    with pytest.raises(Conflict, match="empty"):
        import_all(database, Artifacts(moved), exported)
    database.close()
    with Site(moved) as site:
        for path in ("/models", "/models/generator/versions", "/tasks", "/memory"):
            assert site.get(path) == sqlite_site.get(path)
        requests = [{"act": row["act"]} for row in sample("hotels", 30)]
        assert site.post("/generate", requests) == sqlite_site.post("/generate", requests)
        assert site.learn("parcels", sample("parcels", 5))["version"] == 3


def test_an_id_that_was_deleted_before_an_export_is_not_given_again(site, tmp_path):
    _, gone = site.teach({"act": "bye", "text": "Bye."}, {"act": "greet", "text": "Hi."})
    site.call("DELETE", f"/memory/{gone}")
    export_all(site.store, tmp_path / "all.tar")
    site.http.delete("/models/generator")
    import_all(site.store.database, site.store.artifacts, tmp_path / "all.tar")
    assert site.teach({"act": "greet", "text": "Hello."}) == [gone + 1]


@pytest.mark.parametrize(
    "harm", [lambda whole: whole[: len(whole) // 2], lambda whole: whole.replace(b"F32", b"F64")]
)
def test_a_damaged_export_imports_nothing(exported, harm):
    exported.write_bytes(harm(exported.read_bytes()))
    fresh = Settings(data_dir=exported.parent / "new")
    with pytest.raises(InvalidInput, match=r"damaged|not a whole"):
        import_all(open_database(fresh), Artifacts(fresh), exported)
    with Site(fresh) as site:
        assert site.get("/models")["items"] == []


def test_a_database_of_the_first_schema_keeps_its_rows(tmp_path):
    with open_database(Settings(data_dir=tmp_path)).write() as connection:
        schema.upgrade(connection, "0001")
        connection.execute(sa.text("INSERT INTO models VALUES (1, 'generator', 'generation', 0, 0, 1)"))
        content = json.dumps({"act": [{"intent": "bye"}], "text": "Cheerio."})
        connection.execute(
            sa.text("INSERT INTO examples VALUES (1, 1, 'd', :content, 't', NULL, 0, 1)"),
            {"content": content},
        )
    with Site(Settings(data_dir=tmp_path)) as site:
        assert site.generate("bye")["text"] == "Cheerio."


def test_the_commands_export_import_and_examine(sqlite_site, tmp_path, redis):
    def everlearn(*arguments, **environment):
        return CliRunner().invoke(app, list(map(str, arguments)), env=environment)

    sqlite_site.learn("hotels", sample("hotels", 5))
    assert "1 model," in everlearn("export", tmp_path / "a.tar", "--data-dir", tmp_path).output
    assert "5 examples" in everlearn("import", tmp_path / "a.tar", "--data-dir", tmp_path / "b").output
    assert everlearn("doctor", "--data-dir", tmp_path, EVERLEARN_REDIS_URL=redis.url).exit_code == 0
    result = everlearn(
        "doctor", "--json", "--data-dir", tmp_path, EVERLEARN_ARTIFACTS_URL=str(tmp_path / "a.tar")
    )
    assert (result.exit_code, [one["check"] for one in json.loads(result.output) if not one["ok"]]) == (
        1,
        ["artifacts"],
    )
