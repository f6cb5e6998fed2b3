"""Evaluations on a real server: what they give, what they must leave alone, and how long they live."""

import csv
import io
import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from everlearn import Client, EvaluationFailed, Overloaded
from everlearn.core.settings import Settings
from everlearn.ingest.record import Record
from everlearn.ingest.upload import read_upload
from memory_store import erasure, evaluation_queue, evaluations, schema
from memory_store.store import open_database
from service.cli import app
from service.sweeper import sweep
from tests.console.serving import ServedSite
from tests.harness import Site, eventually, sample

NAME = "Zelda Quillfeather"
PATH = "/models/classifier/evaluations"
TEST_ROWS = [
    {"text": "My package is broken", "label": "damaged_parcel"},
    {"text": f"=Put {NAME} through to an agent", "label": "human_agent"},
    {"text": "Who painted the Mona Lisa?", "label": "out_of_scope"},
]
ACTS = [{"act": f"inform(price={price})", "text": f"It costs {price}."} for price in range(70)]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def served(request, tmp_path_factory, encoder):
    """Version 0 knows only two taught rows, and version 1 knows the parcels too."""
    url = (
        None
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").create_database("evaluated")
    )
    chosen = Settings(
        data_dir=tmp_path_factory.mktemp("site"),
        database_url=url,
        review_size=50,
        review_below=1,
        max_evaluation_rows=100,
        admin_keys="admin",
        api_keys="bot",
    )
    with closing(open_database(chosen)) as database:
        schema.migrate(database)
    with ServedSite(chosen) as site, Client(site.url, "admin") as site.client:
        site.teach({"text": "Hello there", "label": "greet"}, {"text": "See you", "label": "bye"})
        site.learn("parcels", sample("parcel_intents"), {})
        yield site


def everlearn(site, *arguments, key="admin", status=0):
    result = CliRunner().invoke(
        app, list(map(str, arguments)), env={"EVERLEARN_URL": site.url, "EVERLEARN_KEY": key}
    )
    assert result.exit_code == status, (result.output, result.exception)
    return result


def as_file(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def queue(database, rows, settings):
    upload = read_upload(map(Record, rows), None, settings)
    return database.apply(evaluations.submit, evaluations.Request("generator", "acts"), upload, None)


def test_two_versions_are_compared_row_by_row_and_nothing_is_learned_or_counted(served):
    def state():
        metrics = [line for line in served.http.get("/metrics").text.splitlines() if "_replies_total" in line]
        return metrics, *(
            served.get(path) for path in ("/models/classifier/traffic", "/review", "/memory", "/tasks")
        )

    before = state()
    done = served.client.evaluate("classifier", [*TEST_ROWS, sample("parcel_intents")[0]], against=0)
    assert state() == before
    assert (done.version, done.progress, done.known_rows, done.results.rows) == (1, 1, 1, 4)
    rows = served.client.evaluated_rows("classifier", done.id, "all")
    for row in rows:
        for outcome, version in ((row.outcome, 1), (row.against, 0)):
            reply = served.classify(row.example["text"], version=version)
            assert outcome.given == ("out_of_scope" if reply["out_of_scope"] else reply["label"])
    mended = served.client.evaluated_rows("classifier", done.id, "mended")
    assert len(mended) == done.results.comparison.mended > 0
    assert all(row.against.given != row.outcome.given == row.example["label"] for row in mended)

    assert served.get(f"{PATH}/{done.id}/rows", cursor=2**40)["items"] == []

    file = served.http.get(f"{PATH}/{done.id}/file").content
    cells = [row["text"] for row in csv.DictReader(io.StringIO(file.decode("utf-8-sig")))]
    assert len(cells) == done.results.failing and f"'=Put {NAME} through to an agent" in cells
    checked = served.call("POST", "/tasks/check", files={"file": ("failing.csv", file)})
    assert checked["examples"] == [row.example for row in rows if row.fails]
    served.client.delete_evaluation("classifier", done.id)
    assert served.tables_holding(NAME) == set()


def test_a_generators_evaluation_is_no_served_wording_and_a_row_that_cant_be_worded_fails_alone(served):
    served.teach({"act": "bye", "text": "Goodbye."}, model="voice")
    rows = [{"act": "bye", "text": "Bye."}, ACTS[0]]
    assert served.client.evaluate("voice", rows).results.verdicts == {"right": 1, "plain": 1}
    assert served.get("/models/voice/wordings")["items"] == served.get("/models/voice/plain")["items"] == []
    assert 'everlearn_generated_total{model="voice"' not in served.http.get("/metrics").text
    served.client.set_sources("voice", ["memory"])
    assert served.client.evaluate("voice", rows).results.verdicts == {"right": 1, "unworded": 1}


def test_forgetting_reaches_rows_replies_and_notes(served):
    bad = {"act": f"{NAME} said so", "text": "Yes."}
    served.teach({"act": "greet", "text": f"Hello from {NAME}."}, model="greeter", force=True)
    rows = [{"act": "greet", "text": "Hello."}, {"act": "bye", "text": f"Bye, {NAME}."}, *ACTS[:3], bad]
    done = served.client.evaluate("greeter", rows, f"for {NAME}")
    assert served.tables_holding(NAME) >= {"evaluations", "evaluation_rows"}
    assert served.client.forget(contains=NAME.upper(), dry_run=True).counts.evaluation_rows == 2
    assert served.client.forget(contains=NAME.upper()).counts.evaluation_rows == 2
    assert served.tables_holding(NAME) == set()
    assert served.client.forget(text="it costs 0.").counts.evaluation_rows >= 1
    assert len(served.client.evaluated_rows("greeter", done.id, "all")) == 2
    assert served.client.evaluation("greeter", done.id).results.scores == done.results.scores


def test_a_forgotten_sentence_leaves_the_replies_and_a_deleted_model_takes_all_along(served):
    pin = {"act": "inform(price=£5)", "text": "Ask Perpetua, who sells it for £5."}
    [pinned] = served.teach(pin, model="seller", force=True)
    rows = [{"act": "inform(price=£80)", "text": "It is £80."}, {"act": "bye", "text": "Bye, Crispin."}]
    served.client.evaluate("seller", rows)
    assert "evaluation_rows" in served.tables_holding("Perpetua")
    assert served.client.forget(pinned).counts.evaluation_rows == 1
    assert (served.tables_holding("Perpetua"), served.tables_holding("Crispin")) == (
        set(),
        {"evaluation_rows"},
    )
    assert served.http.delete("/models/seller").status_code == 204
    assert served.tables_holding("Crispin") == set()


@pytest.mark.parametrize(
    ("taught", "text", "asked"),
    [("box", "Philippa sells a box.", "apple"), ("5", "Philippa lifts 5kg.", "8")],
)
def test_a_forgotten_sentence_is_known_however_its_value_was_fitted_in(served, taught, text, asked):
    [pinned] = served.teach({"act": f"inform(load={taught})", "text": text}, model="porter", force=True)
    served.client.evaluate("porter", [{"act": f"inform(load={asked})", "text": "Some."}, ACTS[0]])
    served.generate(f"inform(load={asked})", model="porter")
    counts = served.client.forget(pinned).counts
    assert (counts.evaluation_rows, counts.wordings, served.tables_holding("Philippa")) == (1, 1, set())


def test_any_label_can_mean_out_of_scope_and_is_forgotten_with_its_rows(served):
    label = "head elsewhere/other"
    rows = [TEST_ROWS[2] | {"label": label}]
    done = served.client.evaluate("classifier", rows, out_of_scope_label=label, adaptation="head")
    assert done.results.scores["out_of_scope_recall"] == 100
    served.client.forget(contains="head")
    assert served.tables_holding(label) == set()
    assert served.client.evaluation("classifier", done.id).options["adaptation"] == "head"


def test_the_verifiers_reasons_quote_no_forgotten_row(served):
    rows = [{"act": "inform(desk=Sales)", "text": "Ring Sales on 07700900123."}, *ACTS[:3]]
    served.learn("desks", rows, model="phones")
    done = served.client.evaluate("phones", [{"act": "inform(desk=Repairs)", "text": "Try Repairs."}])
    assert served.tables_holding("07700900123") == {"examples", "evaluations", "evaluation_rows"}
    served.client.forget(text=rows[0]["text"])
    assert served.tables_holding("07700900123") == set()
    [row] = served.client.evaluated_rows("phones", done.id, "all")
    assert "the number [erased]" in row.outcome.detail


def test_a_case_is_a_known_row_once_it_is_taught(served):
    served.post("/models/classifier/cases", {"examples": TEST_ROWS[:1]})
    assert served.client.evaluate("classifier", TEST_ROWS[:1]).known_rows == 0
    [taught] = served.teach(TEST_ROWS[0])
    assert served.client.evaluate("classifier", TEST_ROWS[:1]).known_rows == 1
    served.client.forget(taught)


def test_what_cant_be_evaluated_is_refused_with_its_cause(served):
    def refusal(status, path=PATH, **fields):
        return served.refusal(status, "POST", path, {"examples": TEST_ROWS} | fields)

    assert "did you mean 'classifier'" in refusal(404, "/models/clasifier/evaluations")
    assert "no version 9" in refusal(404, against=9)
    assert "the version that is evaluated" in refusal(422, against=1)
    assert "'label' is missing" in refusal(422, examples=ACTS[:1])
    assert "does not apply" in refusal(422, "/models/generator/evaluations", examples=ACTS, adaptation="head")
    many = [{"text": f"row {number}", "label": "a"} for number in range(101)]
    assert "EVERLEARN_MAX_EVALUATION_ROWS" in refusal(413, examples=many)
    assert (
        served.http.post(
            PATH, json={"examples": TEST_ROWS}, headers={"Authorization": "Bearer bot"}
        ).status_code
        == 403
    )

    served.client.forget(served.teach(TEST_ROWS[0], model="emptied")[0])
    with pytest.raises(EvaluationFailed, match="knows no labels") as failure:
        served.client.evaluate("emptied", TEST_ROWS[:1])
    failed = failure.value.members["evaluation"].id
    assert "no results" in served.refusal(409, "GET", f"/models/emptied/evaluations/{failed}/file")
    assert "no evaluation" in served.refusal(404, "GET", f"{PATH}/{failed}")


def test_a_retried_upload_makes_one_evaluation(served):
    def send(rows, key="admin"):
        headers = {"Idempotency-Key": "once", "Authorization": f"Bearer {key}"}
        return served.http.post(PATH, json={"examples": rows}, headers=headers)

    first, again = send(TEST_ROWS[:1]), send(TEST_ROWS[:1])
    assert first.headers["location"] == again.headers["location"] == f"{PATH}/{first.json()['id']}"
    assert "another upload" in send(TEST_ROWS[2:]).json()["detail"]
    of_a_team = served.client.create_key("team", "reviewer", ["classifier"]).key
    assert send(TEST_ROWS[2:], of_a_team).status_code == 202


def test_the_command_is_a_step_of_ci_with_either_key(served, tmp_path):
    file, reports = as_file(tmp_path / "test.jsonl", TEST_ROWS), []
    for key, flags in (("admin", ["--keep"]), ("bot", [])):
        arguments = ("evaluate", file, "--against", 0, "--failing", tmp_path / f"{key}.csv", "--json", *flags)
        result = everlearn(served, *arguments, "--fail-under", 90, key=key, status=1)
        assert "which is under 90" in result.stderr
        reports.append(json.loads(result.stdout))
    kept, unkept = reports
    assert kept["results"] == unkept["results"] and unkept["id"] is None
    assert (tmp_path / "admin.csv").read_bytes() == (tmp_path / "bot.csv").read_bytes()
    assert served.client.evaluations("classifier")[0].id == kept["id"]
    shown = everlearn(served, "evaluations", "classifier", kept["id"]).stdout
    assert all(text in shown for text in ("Against version 0", "human_agent", "hand over below"))
    assert f"accuracy {kept['accuracy']:.1f}" in everlearn(served, "evaluations", "classifier").stdout
    everlearn(served, "evaluate", file, "--fail-under", "out_of_scope_recall=100")
    assert "overwrite" in str(everlearn(served, "evaluate", file, "--failing", file, status=1).exception)


def test_the_command_stores_nothing_unless_it_is_told_to(served, tmp_path):
    file = as_file(tmp_path / "test.jsonl", [{"text": "I am Ottoline Brack", "label": "human_agent"}])
    everlearn(served, "evaluate", file)
    assert served.tables_holding("Ottoline") == set()
    everlearn(served, "evaluate", file, "--keep")
    assert served.tables_holding("Ottoline") == {"evaluation_rows"}


def test_another_server_goes_on_from_where_a_dead_one_stopped(store, settings):
    database = store.database
    evaluation_id = queue(database, ACTS, settings)
    dead = database.apply(evaluation_queue.claim, 0.5)
    assert database.apply(evaluation_queue.claim, 0.5) is None
    asked = database.apply(evaluation_queue.unasked, dead, 0, 10)
    assert database.apply(evaluation_queue.store_replies, dead, asked, [[{"refused": "earlier"}]] * 10)
    with Site(settings) as site:
        path = f"/models/generator/evaluations/{evaluation_id}"
        assert eventually(lambda: site.get(path)["results"])["verdicts"] == {"plain": 60, "unworded": 10}
        with pytest.raises(evaluation_queue.LeaseLost):
            database.apply(evaluation_queue.store_replies, dead, asked, [[{}]])
        sweep(site.store, settings)
        assert site.get(path)["status"] == "done"
        sweep(site.store, settings.model_copy(update={"evaluation_days": 1e-9}))
        site.refusal(404, "GET", path)
        assert site.tables_holding("It costs") == set()


def test_replies_from_before_a_deletion_are_not_stored(store, settings):
    database = store.database
    queue(database, ACTS[:2], settings)
    lease = database.apply(evaluation_queue.claim, 60)
    asked = database.apply(evaluation_queue.unasked, lease, 0, 10)
    database.apply(erasure.forget, erasure.Wanted(NAME, True, None), False, False)
    assert not database.apply(evaluation_queue.store_replies, lease, asked, [[{"text": NAME}]] * 2)
    assert database.apply(evaluation_queue.all_rows, lease).replies == [None, None]


def test_evaluations_take_turns_and_are_bounded(store, settings):
    database = store.database
    ids = [queue(database, ACTS[:1], settings) for _ in range(evaluations.MAX_UNFINISHED)]
    with pytest.raises(Overloaded):
        queue(database, ACTS[:1], settings)
    database.apply(evaluation_queue.release, database.apply(evaluation_queue.claim, 60))
    order = []
    while lease := database.apply(evaluation_queue.claim, 60):
        order.append(lease.evaluation.id)
        database.apply(evaluation_queue.fail, lease, "ended")
    assert order == [*ids[1:], ids[0]]

    for _ in range(evaluations.KEPT):  # each of these ends every server that takes it
        last = queue(database, ACTS[:1], settings)
        while database.apply(evaluation_queue.claim, 0):
            pass
    kept = database.apply(evaluations.list_evaluations, "generator", None, 100)
    assert [one.id for one in kept] == list(range(last, last - evaluations.KEPT, -1))
    assert "servers in a row stopped" in kept[0].error
