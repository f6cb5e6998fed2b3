"""`/models/{name}/rows` gives the rows in use, and no others."""

import json

from memory_store.models import get_model
from memory_store.rows_in_use import rows_in_use
from tests.harness import eventually, sample


def exported(site, model="classifier", **parameters):
    response = site.http.get(f"/models/{model}/rows", params=parameters)
    assert response.status_code == 200, response.text
    return response


def rows_of(site, **parameters):
    return [json.loads(line) for line in exported(site, **parameters).iter_lines()]


def test_only_the_rows_in_use_come_out_and_they_upload_again(site, encoder):
    marked = {"text": "=4 boxes", "label": "count", "entities": [{"entity": "n", "start": 1, "end": 2}]}
    parcels = sample("parcel_intents", 6)
    task = site.learn("Parcels", parcels, {})
    site.teach(marked, {"text": "=4 boxes", "label": "order"}, parcels[0] | {"label": "mended"})
    site.post("/models/classifier/cases", {"examples": [{"text": "only a case", "label": "order"}]})
    site.submit("waiting", [{"text": "not learned yet", "label": "order"}], {})

    wanted = [*parcels[1:], marked | {"label": "order"}, parcels[0] | {"label": "mended"}]
    assert rows_of(site) == wanted
    assert rows_of(site, task="parcels") == rows_of(site, task=task["id"]) == parcels[1:]
    for form in ("csv", "jsonl", "rasa"):
        file = exported(site, format=form)
        assert file.headers["content-disposition"].startswith("attachment")
        checked = site.call("POST", "/tasks/check", files={"file": ("rows", file.content)})
        assert sorted(checked["examples"], key=str) == sorted(wanted, key=str)
    assert "did you mean 'Parcels'" in site.refusal(404, "GET", "/models/classifier/rows?task=parcel")


def test_a_row_that_is_forgotten_during_a_download_stays_out_of_it(sqlite_site):
    site, rows = sqlite_site, [{"act": "bye", "text": text} for text in ("Goodbye.", "Bye.")]
    first, _ = site.teach(*rows)
    found = rows_in_use(site.store.database, site.store.database.apply(get_model, "generator"), None, False)
    site.call("DELETE", f"/memory/{first}")
    assert [row["text"] for row in found.rows()] == ["Bye."]
    assert "ask for jsonl" in site.refusal(422, "GET", "/models/generator/rows?format=rasa")


def test_documents_come_out_as_they_stand_and_their_evaluation_forgets_with_them(sqlite_site, reader):
    site, faq = sqlite_site, {"question": "How do I close my account?", "answer": "Call us, or use the app."}
    site.teach({"title": "Fees", "document": "A new card costs £9."})
    site.teach({"title": "Fees", "document": "A new card costs £5."}, faq)
    passage, entry = rows_of(site, model="reader")
    assert (passage["passage"], entry) == ("A new card costs £5.", faq)
    file = exported(site, "reader", format="csv").content
    assert site.call("POST", "/tasks/check", files={"file": ("reader.csv", file)})["examples"] == [
        passage,
        faq,
    ]

    table = "question,answer\nWhat does a new card cost?,£5\n"
    table += "How can I close my account?,the app\nWho won the cup?,\n"
    queued = site.call("POST", "/models/reader/evaluations", files={"file": ("test.csv", table)})
    path = f"/models/reader/evaluations/{queued['id']}"
    eventually(lambda: site.get(path)["finished_at"])
    assert site.get(path)["results"]["verdicts"] == {"right": 3}
    assert site.post("/memory/forget", {"text": faq["question"]})["counts"]["evaluation_rows"] == 1
    assert site.tables_holding("Call us") == set()
