"""Forgetting by phrase: every place that holds text, every server, the disk, and the weights."""

import json
import sqlite3
import tarfile
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from everlearn.core.settings import Settings
from learner import pipeline
from memory_store import database, replicas
from memory_store.artifacts import Artifacts
from memory_store.store import open_database
from memory_store.tables import examples, metadata
from memory_store.transfer import import_all
from service.runtime import replica
from service.runtime.registry import Registry
from service.sweeper import sweep
from tests.harness import BARELY, Site, eventually, files_limited_to, sample
from tests.release.record import RECORDS

NAME = "Zelda O'Quillfeather"
HOTELS, PARCELS = sample("hotels", 8), sample("parcel_intents")
GREETING = {"act": "greet", "text": f"{NAME} greets you."}
NOTHING = dict.fromkeys(
    ["rows", "passages", "documents", "review_requests", "task_notes", "wordings", "evaluation_rows"], 0
)


def forget(site, contains=NAME, **fields):
    return site.post("/memory/forget", {"contains": contains, **fields})


def places_with(site, word=b"quillfeather"):
    """The tables, and the files in the data directory, that hold it."""
    with site.store.database.read() as connection:
        held = {
            table.name: repr(connection.execute(table.select()).all()).encode()
            for table in metadata.sorted_tables
        }
    # SQLite's own file can't be opened and closed here: this process would lose its locks.
    for path in site.settings.data_dir.rglob("*"):
        if path.is_file() and path.name not in ("everlearn.db", "everlearn.db-shm"):
            held[path.name] = path.read_bytes()
    return {place for place, content in held.items() if word in content.lower()}


def pruned(site, model="generator"):
    return [version["pruned"] for version in site.get(f"/models/{model}/versions")["items"]]


def test_a_phrase_leaves_every_place_that_holds_it(settings, encoder):
    passage = f"The sauna opens at 7 am. Ask {NAME.upper()} for a towel."
    with Site(settings.model_copy(update={"review_size": 9, "review_below": 1.0})) as site:
        site.teach(*PARCELS)
        site.teach(GREETING, {"act": "bye", "text": "Bye."})
        site.generate("greet"), site.generate("bye")
        site.post("/classify", [{"text": "Is Zelda O’Quillfeather in?"}, {"text": "Is Ada in?"}])
        asked = [
            {"question": question, "context": passage, "answers": "7 am"}
            for question in ("When?", "How early?", "From when?", "What time?")
        ]
        site.submit("sauna", [*asked, {"question": "Who?", "context": "Nobody.", "answers": NAME}], {})
        site.submit("swapped", [{"text": "complaint", "label": f"I am {NAME}"}], {})
        site.submit("value", [{"act": [{"intent": "inform", "slots": {"name": NAME}}], "text": "It is she."}])
        site.post("/models/classifier/cases", {"examples": [{"text": f"Ask\n{NAME}", "label": "x"}]})

        counts = {
            "rows": 8,
            "passages": 1,
            "review_requests": 1,
            "documents": 0,
            "task_notes": 1,
            "wordings": 1,
            "evaluation_rows": 0,
        }
        planned = forget(site, dry_run=True)
        assert (planned["counts"], planned["dry_run"]) == (counts, True)
        assert places_with(site) >= {"examples", "doubts", "tasks", "wordings"}
        assert sorted(planned["ids"]) == sorted(row["id"] for row in site.get("/memory", q=NAME)["items"])
        assert forget(site, dry_run=True, model="reader")["counts"] == NOTHING | {
            "rows": 4,
            "passages": 1,
            "task_notes": 1,
        }

        assert forget(site) == planned | {"dry_run": False}
        assert places_with(site) == set()
        assert forget(site)["counts"] == NOTHING
        assert len(site.get("/memory")["items"]) == len(PARCELS) + 1
        assert [group["requests"][0]["text"] for group in site.get("/review")["items"]] == ["Is Ada in?"]
        assert [one["template"] for one in site.get("/models/generator/wordings")["items"]] == ["Bye."]
        [problem] = site.get("/tasks", model="reader")["items"][0]["rows"]["problems"]
        assert (problem["row"], problem["reason"]) == (5, "[erased]")


def test_a_rows_field_names_and_its_acts_names_are_not_its_text(site):
    site.teach({"act": "inform(price=£5)", "domain": "inns", "text": "A mere £5, “100%” off!"}, force=True)
    for phrase in ("text", "Price", "inform", "inns", '": "', "a_mere", "ZOË"):
        assert forget(site, phrase)["ids"] == []
    assert forget(site, '"100%"')["ids"] == [1]


def test_a_request_that_would_forget_too_much_is_refused(sqlite_site):
    for body, cause in (
        ({}, "either"),
        ({"text": "a", "contains": "ab"}, "either"),
        ({"contains": " e\u200b "}, "2 characters"),
        ({"contains": "x" * 200_001}, "MAX_TEXT_CHARS"),
    ):
        assert cause in sqlite_site.refusal(422, "POST", "/memory/forget", body)
    sqlite_site.refusal(404, "POST", "/memory/forget", {"contains": NAME, "model": "misspelt"})


def test_forgetting_a_whole_text_says_what_still_contains_it(site):
    site.teach(GREETING, {"act": "bye", "text": f"Bye from {NAME}."})
    reply = site.post("/memory/forget", {"text": NAME})
    assert (reply["ids"], reply["remaining"]) == ([], NOTHING | {"rows": 2})


def test_no_copy_of_a_row_stays_in_sqlites_file(tmp_path):
    with Site(Settings(data_dir=tmp_path)) as site:
        site.submit("named", [GREETING, *HOTELS])
        # As a row does that moves to another page: it leaves a copy which nothing overwrites.
        with closing(sqlite3.connect(tmp_path / "everlearn.db", isolation_level=None)) as connection:
            connection.executescript(
                "PRAGMA secure_delete = OFF; CREATE TABLE moved AS SELECT * FROM examples; DROP TABLE moved"
            )
        forget(site)
    assert b"quillfeather" not in (tmp_path / "everlearn.db").read_bytes().lower()


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
def test_postgresql_keeps_no_sample_of_the_texts_and_no_dead_row(site):
    site.submit("named", [GREETING, *HOTELS])
    with site.store.database.write() as connection:
        connection.execute(sa.text("ANALYZE"))
    forget(site)
    with site.store.database.write() as connection:
        samples = connection.scalars(sa.text("SELECT CAST(pg_stats AS text) FROM pg_stats")).all()
        connection.execute(sa.text("CREATE EXTENSION pgstattuple"))
        dead = connection.scalar(sa.text("SELECT dead_tuple_count FROM pgstattuple('examples')"))
    assert samples and "quillfeather" not in "".join(samples).lower()
    assert dead == 0


def test_on_a_full_disk_the_reply_says_that_the_text_is_not_forgotten(sqlite_site):
    sqlite_site.teach(GREETING)
    with files_limited_to(1):
        detail = sqlite_site.refusal(503, "POST", "/memory/forget", {"contains": NAME})
    assert "the text is not forgotten" in detail
    assert forget(sqlite_site)["ids"] == [1]


@pytest.mark.parametrize("hindrance", ["reader", "no room"])
def test_no_deletion_is_called_done_while_sqlites_log_holds_the_text(sqlite_site, hindrance, monkeypatch):
    site, log = sqlite_site, sqlite_site.settings.data_dir / "everlearn.db-wal"
    site.submit("hotels", sample("hotels"))
    site.store.database.scrub()
    [pin] = site.teach(GREETING)
    monkeypatch.setattr(database, "_SCRUB_SECONDS", 0.1)
    with ExitStack() as hindering:
        if hindrance == "reader":
            hindering.enter_context(site.store.database.read()).execute(examples.select())
        else:  # the log can grow, but the file's later pages can't be written
            hindering.enter_context(files_limited_to(log.with_name("everlearn.db").stat().st_size - 8_192))
        for _ in range(2):  # the retry finds no row, and must not say 404
            assert "not yet gone" in site.refusal(503, "DELETE", f"/memory/{pin}")
        assert log.name in places_with(site)
    site.refusal(404, "DELETE", f"/memory/{pin}")
    assert places_with(site) == set()


def test_the_reply_comes_only_once_no_other_server_says_it(site, monkeypatch):
    site.teach(GREETING)
    with Site(site.settings) as other:
        eventually(lambda: other.http.get("/readyz").is_success)
        monkeypatch.setattr(Registry, "out_of_date", lambda self: set())  # so that polling plays no part
        assert NAME in other.generate("greet")["text"]
        forget(site)
        assert NAME not in other.generate("greet")["text"]


def test_a_server_that_lags_is_named_and_one_that_has_died_is_not_waited_for(settings, monkeypatch):
    monkeypatch.setattr(replica, "_CATCH_UP_SECONDS", -settings.lease_seconds)
    with Site(settings) as site:
        site.teach(GREETING)
        site.store.database.apply(replicas.renew, "stuck", 600)
        problem = site.call("POST", "/memory/forget", {"contains": NAME}, expect=[503])
        assert ("stuck" in problem["detail"], problem["ids"]) == (True, [1])
        site.store.database.apply(replicas.renew, "stuck", -1)
        forget(site)


def test_no_version_says_a_forgotten_sentence_though_its_network_learned_it(sqlite_site):
    site, sentence = sqlite_site, "Good news, we have it in {}."
    # The others have all its words, so the verifier has nothing against it.
    others = ["We have it in {}.", "Good news, it comes in {}."]
    rows = [
        {"act": f"inform(colour={colour})", "text": text.format(colour)}
        for text in (sentence, *others)
        for colour in ("red", "blue", "pink")
    ]
    site.learn("shop", rows, {"epochs": 60})
    site.learn("more", [{"act": "bye", "text": "Bye."}])

    def said(site, **fields):
        reply = site.generate("inform(colour=teal)", n=16, sources=["model", "plain"], explain=True, **fields)
        assert others[0].format("teal") in json.dumps(reply)
        return "we have it in" in json.dumps(reply)

    assert said(site) and said(site, version=1)
    assert forget(site, "news, we have")["trained_models"] == ["generator"]
    with Site(site.settings) as restarted:
        assert not (said(site) or said(site, version=1) or said(restarted))
    site.learn("shop", rows[:3], {"epochs": 30})
    assert said(site)


def test_only_the_weights_that_can_have_learned_a_row_are_named(site, encoder):
    def named(row):
        return site.call("DELETE", f"/memory/{row}")["trained_models"]

    early = site.teach({"text": "Get me a human", "label": "human"}, model="classifier")[0]
    pin = site.teach(GREETING)[0]
    site.learn("parcels", PARCELS, {})
    site.learn("hotels", HOTELS)
    late = site.teach({"text": "Get me a manager", "label": "human"})[0]
    site.submit("waiting", [{"text": "Get me a robot", "label": "robot"}], {})
    assert (named(pin), named(late), forget(site, "robot")["trained_models"]) == ([], [], [])
    assert not site.get("/models/classifier")["holds_forgotten"]
    assert named(early) == ["classifier"]
    assert [model["holds_forgotten"] for model in site.get("/models")["items"]] == [True, False]


def test_a_purge_retrains_and_prunes_even_if_it_is_asked_for_later(site):
    site.learn("hotels", [*HOTELS, GREETING])
    site.learn("trains", sample("trains", 8))
    waiting = site.finish(site.submit("parcels", sample("parcels", 8), stage=True))
    site.learn("other", HOTELS, model="other")
    site.call("DELETE", f"/memory/{site.get('/memory', model='other')['items'][0]['id']}")
    assert forget(site, dry_run=True, purge=True)["tasks"] == forget(site)["tasks"] == []
    assert places_with(site)  # the network's list of words
    site.generate("bye", version=1)

    reply = forget(site, NAME.upper(), purge=True)
    assert (reply["trained_models"], len(reply["tasks"])) == (["generator"], 1)
    assert forget(site, purge=True)["tasks"] == reply["tasks"]
    assert site.finish({"id": reply["tasks"][0]})["status"] == "published"
    assert (pruned(site), pruned(site, "other"), places_with(site)) == ([True] * 3 + [False], [False], set())
    assert "pruned" in site.refusal(409, "POST", "/generate", {"act": "bye", "version": 1})
    assert "purged" in site.get(f"/tasks/{waiting['id']}")["error"]
    assert forget(site, purge=True)["trained_models"] == []


def test_a_purge_that_is_staged_prunes_once_it_is_promoted(sqlite_site):
    site = sqlite_site
    site.learn("hotels", [*HOTELS, GREETING])
    forget(site)
    site.finish(site.post("/models/generator/retrain", {"options": BARELY, "stage": True, "purge": True}))
    assert pruned(site) == [False, False]
    assert not site.post("/models/generator/versions/2/promote")["holds_forgotten"]
    sweep(site.store, site.settings)
    assert (pruned(site), places_with(site)) == ([True, False], set())


def test_a_purge_covers_the_task_that_was_running(sqlite_site, monkeypatch):
    site, train = sqlite_site, pipeline.train

    def train_then_forget(*arguments):
        monkeypatch.undo()
        candidate = train(*arguments)
        assert forget(site, purge=True)["trained_models"] == ["generator"]
        return candidate

    monkeypatch.setattr(pipeline, "train", train_then_forget)
    site.learn("first", [*HOTELS, GREETING])
    assert (pruned(site), places_with(site)) == ([False], set())
    monkeypatch.setattr(pipeline, "train", train_then_forget)
    site.learn("second", [GREETING])
    assert (pruned(site), places_with(site)) == ([True, True, False], set())


def test_a_purge_with_no_row_left_goes_back_to_version_zero(site):
    site.learn("named", [GREETING])
    assert forget(site, purge=True)["tasks"] == []
    assert (site.generate("greet")["version"], pruned(site), places_with(site)) == (0, [True], set())


def test_what_the_first_release_stored_can_be_erased_and_purged(settings, tmp_path):
    with tarfile.open(RECORDS / "0.1.0" / "stored.tar.xz") as archive:
        export = tmp_path / "export.tar"
        export.write_bytes(archive.extractfile("export.tar").read())
    import_all(opened := open_database(settings), Artifacts(settings), export)
    opened.close()
    with Site(settings) as site:
        assert sorted(forget(site, "alder INN")["trained_models"]) == ["generator", "reader", "t5"]
        export.unlink()
        assert places_with(site, b"alder inn") == set()
        purge = site.post("/models/generator/retrain", {"options": BARELY, "purge": True})
        assert site.finish(purge)["status"] == "published", site.finish(purge)["error"]
        assert pruned(site) == [True, False]


def test_a_name_takes_no_row_that_only_has_its_letters(sqlite_site):
    rows = [{"act": "sorry", "text": "We cannot."}, {"act": "greet", "text": "Ann here."}]
    kept, named = sqlite_site.teach(*rows, force=True)
    assert sqlite_site.post("/memory/forget", {"contains": "ann"})["ids"] == [named]
    assert [row["id"] for row in sqlite_site.get("/memory", q="ann")["items"]] == [kept]


def test_a_name_takes_no_row_whose_label_has_it_as_a_part(tmp_path, encoder):
    with Site(Settings(data_dir=tmp_path, review_size=9, review_below=1)) as site:
        rows = [{"text": "Settle up", "label": "pay_bill"}, {"text": "Hi", "label": "greet"}]
        paying, _, named = site.teach(*rows, {"text": "I am Bill.", "label": "pay_bill"})
        site.classify("Settle my account")
        evaluation = site.post("/models/classifier/evaluations", {"examples": rows})
        path = f"/models/classifier/evaluations/{evaluation['id']}"
        results = eventually(lambda: site.get(path)["results"])
        erased = forget(site, "Bill")
        assert (erased["ids"], erased["counts"]) == ([named], NOTHING | {"rows": 1})
        assert (site.get(path)["results"], len(site.get("/review")["items"])) == (results, 1)
        assert forget(site, "PAY_BILL")["ids"] == [paying]
