import gzip
import json
import threading

import pytest

from everlearn.core.settings import Settings
from tests.harness import BARELY, Site, eventually, sample

ROWS = sample("hotels", 10)


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_a_gzipped_file_is_stored_learned_and_served(site):
    content = gzip.compress(as_lines(ROWS[:4]) + b"oops\n" + as_lines(ROWS[4:]))
    files, form = {"file": ("my hotels.jsonl.gz", content)}, {"options": json.dumps(BARELY)}
    task = site.call("POST", "/tasks", files=files, data=form, expect=[202])
    assert [task[field] for field in ("name", "model", "kind", "status")] == [
        "my hotels",
        "generator",
        "generation",
        "queued",
    ]
    assert (task["rows"]["accepted"], task["rows"]["skipped"], task["rows"]["problems"][0]["line"]) == (
        10,
        1,
        5,
    )
    assert site.finish(task)["version"] == site.generate("bye")["version"] == 1


def test_a_table_is_uploaded_with_its_columns_named(sqlite_site):
    files = {"file": ("shop.csv", b"Meaning;Wording\ninform(colour=red);We have it in red.\n")}
    assert "'Meaning', 'Wording'" in sqlite_site.refusal(422, "POST", "/tasks", files=files)
    task = sqlite_site.call("POST", "/tasks", files=files, data={"columns": "act=meaning,text=wording"})
    assert (task["name"], task["kind"], task["rows"]["accepted"]) == ("shop", "generation", 1)


def test_a_check_says_how_a_file_is_read_and_stores_nothing(sqlite_site):
    lines = [
        "Comment;Topic;Domain",
        *(f"café {n};{'ab'[n < 3]};{('Food', '')[n < 2]}" for n in range(12)),
        "x",
    ]
    files, form = (
        {"file": ("shop.csv", "\n".join(lines).encode("cp1252"))},
        {"columns": "text=comment,label=topic", "encoding": "windows-1252"},
    )
    preview = sqlite_site.call("POST", "/tasks/check", files=files, data=form, expect=[200])
    assert preview.pop("table")["fields"] == ["text", "label", "domain"]
    assert preview == {
        "documents": {},
        "replaces": None,
        "name": "shop",
        "model": "classifier",
        "kind": "classification",
        "format": "CSV, semicolons, Windows-1252; "
        "text from 'Comment', label from 'Topic', domain from 'Domain'",
        "rows": {
            "accepted": 12,
            "duplicates": 0,
            "skipped": 1,
            "problems": [{"row": 13, "line": 14, "reason": "'label' is missing (read from 'Topic')"}],
        },
        "examples": [{"text": f"café {n}", "label": "ab"[n < 3]} for n in range(10)],
        "domains": {"shop": 2, "food": 10},
        "labels": {"a": 9, "b": 3},
    }
    assert sqlite_site.get("/tasks")["items"] == sqlite_site.get("/models")["items"] == []
    refusals = {sqlite_site.refusal(422, "POST", path, files=files) for path in ("/tasks", "/tasks/check")}
    assert len(refusals) == 1


@pytest.mark.parametrize("path", ["/tasks", "/tasks/check", "/tasks/split"])
def test_an_upload_may_name_its_encoding(sqlite_site, path):
    files = {"file": ("shop.csv", "act,text\nbye,À bientôt.".encode("cp850"))}
    for encoding, cause in [("utf-8", "line 2"), ("zip", "'zip' is no text encoding")]:
        assert cause in sqlite_site.refusal(422, "POST", path, files=files, data={"encoding": encoding})
    reply = sqlite_site.call("POST", path, files=files, data={"encoding": "cp850"}, expect=[200, 202])
    rows = reply.get("examples") or sqlite_site.get("/memory")["items"]
    assert "À bientôt." in str(rows)


def test_a_reply_holds_no_column_that_the_store_keeps_for_itself(sqlite_site):
    files = {"file": ("shop.csv", b"act,text\nbye,Bye.")}
    task = sqlite_site.call("POST", "/tasks", files=files, headers={"Idempotency-Key": "once"})
    assert not task.keys() & {"model_id", "lease_token", "idempotency_key", "fingerprint"}
    [row] = sqlite_site.get("/memory")["items"]
    standing = {"taught", "held_out", "replaced_by", "in_use", "lapsed"}
    assert row.keys() == {"id", "model", "example", "tasks", *standing}


TURNS = [
    {
        "act": {"general-greet": [], "Booking-Book": [], "Hotel-Inform": [["Area", "north"]]},
        "text": "Booked, north.",
    },
    {"act": {"Taxi-Request": [["Leave", "?"]], "Hotel-Inform": [["Stars", "4"]]}, "text": "4 stars. When?"},
    {"act": {"general-reqmore": [], "Booking-Book": []}, "text": "Booked. Anything else?"},
    {"act": {"general-bye": []}, "text": "Bye."},
    {"act": {"general-bye": []}, "text": "Enjoy your stay.", "domain": "HOTEL"},
    {"act": {"service": "Buses_2", "actions": [{"act": "GOODBYE"}]}, "text": "Safe trip."},
    {"act": "bye", "text": "So long."},
    {"act": "bye", "text": "Cheers.", "domain": "bar/pub"},
]


def test_a_split_makes_a_task_for_each_domain_once(site):
    headers, body = {"Idempotency-Key": "k1"}, {"name": "rest", "examples": TURNS}
    made = site.call("POST", "/tasks/split", body, headers=headers, expect=[202])
    counts = {"hotel": 2, "taxi": 1, "booking": 1, "general": 1, "buses": 1, "rest": 1, "bar-pub": 1}
    assert [(task["name"], task["rows"]["accepted"]) for task in made["items"]] == list(counts.items())
    assert site.post("/tasks/check", body)["domains"] == counts
    assert site.call("POST", "/tasks/split", body, headers=headers) == made
    other = body | {"examples": TURNS[:-1] + ROWS[:1]}
    assert "another upload" in site.refusal(422, "POST", "/tasks/split", other, headers=headers)
    assert len(site.get("/tasks")["items"]) == len(counts)


def test_too_many_domains_are_not_split(sqlite_site):
    body = {"name": "sites", "examples": [{"text": f"t{n}", "label": "a", "domain": n} for n in range(65)]}
    assert "more than 64 domains" in sqlite_site.refusal(422, "POST", "/tasks/split", body)
    assert sqlite_site.post("/tasks/check", body)["domains"] == {}
    assert sqlite_site.get("/tasks")["items"] == []


def test_a_report_scores_every_task_so_far(site):
    first = site.learn("hotels", sample("hotels", 70))["report"]["tasks"]
    forgetful = {"epochs": 3, "method": "finetune"}  # so that the first task's scores must change
    hotels, trains = site.learn("trains", sample("trains", 60), forgetful)["report"]["tasks"]
    assert [(scores["name"], scores["held_out"]) for scores in (hotels, trains)] == [
        ("hotels", 7),
        ("trains", 6),
    ]
    assert hotels["before"] == first[0]["after"] != hotels["after"]
    assert {"ser", "bleu"} <= trains["after"].keys()


def test_rows_that_the_model_holds_are_duplicates(site):
    site.learn("hotels", ROWS[:6])
    rows = site.submit("hotels", [*ROWS, ROWS[9]])["rows"]
    assert (rows["accepted"], rows["duplicates"]) == (4, 7)


def test_rows_of_a_cancelled_task_can_be_uploaded_again(site):
    cancelled = site.call("DELETE", f"/tasks/{site.submit('hotels', ROWS)['id']}")
    again = site.learn("hotels", ROWS)
    assert (cancelled["status"], again["rows"]["accepted"], again["version"]) == ("cancelled", 10, 1)
    assert "already ended" in site.refusal(409, "DELETE", f"/tasks/{again['id']}")


def test_cancelling_stops_a_running_task(site):
    task = site.submit("hotels", ROWS, {"epochs": 10_000, "patience": 10_000})
    learner = threading.Thread(target=site.worker.run_next)
    learner.start()
    eventually(lambda: site.get(f"/tasks/{task['id']}")["progress"]["epoch"])
    site.call("DELETE", f"/tasks/{task['id']}")
    eventually(lambda: not learner.is_alive())
    assert (site.finish(task)["status"], site.generate("bye")["version"]) == ("cancelled", 0)


def test_an_idempotency_key_makes_a_retry_safe(site):
    headers, body = {"Idempotency-Key": "k1"}, {"name": "hotels", "examples": ROWS}
    assert site.call("POST", "/tasks", body, headers=headers) == site.call(
        "POST", "/tasks", body, headers=headers
    )
    assert "another upload" in site.refusal(422, "POST", "/tasks", body | {"name": "inns"}, headers=headers)
    assert len(site.get("/tasks")["items"]) == 1


def test_users_text_stays_text_in_sql(site):
    name = "o'; DROP TABLE tasks; -- 100% 東京"
    site.learn(name, [{"act": "inform(name=A\0B)", "text": "Try A\0B :x %s."}], model=name)
    assert site.get("/models")["items"][0]["domains"] == [name]
    assert site.get("/tasks", model="\0")["items"] == []


def test_lists_are_paged(site):
    ids = [site.submit(f"task {n}", ROWS)["id"] for n in range(3)]
    first = site.get("/tasks", limit=2)
    second = site.get("/tasks", limit=2, cursor=first["next"])
    assert ([task["id"] for task in first["items"] + second["items"]], second["next"]) == (ids[::-1], None)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"examples": []}, "no rows"),
        ({"examples": [*ROWS[:3], {"act": "bye"}]}, "row 4: 'text' is missing"),
        ({"examples": "rows"}, "'examples' should be a valid list"),
        ({"name": None}, "'name' is missing"),
        ({"name": "a/b"}, "no '/'"),
        ({"kind": "generator"}, "did you mean 'generation'"),
        ({"mode": "append"}, "'add' or 'replace'"),
        ({"options": {"epoch": 3}}, "did you mean 'epochs'"),
        ({"options": {"epochs": 0}}, "option 'epochs' should be greater"),
    ],
)
def test_a_refused_upload_leaves_nothing_behind(sqlite_site, fields, cause):
    assert cause in sqlite_site.refusal(422, "POST", "/tasks", {"name": "hotels", "examples": ROWS} | fields)
    assert sqlite_site.get("/tasks")["items"] == sqlite_site.get("/models")["items"] == []


def test_a_broken_form_is_refused(sqlite_site):
    assert "needs a file" in sqlite_site.refusal(422, "POST", "/tasks", files={"upload": ("a", b"{}")})
    headers = {"Content-Type": "multipart/form-data"}
    assert "boundary" in sqlite_site.refusal(422, "POST", "/tasks", content=b"x", headers=headers)


def test_an_upload_past_the_limit_is_refused_with_or_without_a_length(tmp_path):
    with Site(Settings(data_dir=tmp_path, max_upload_bytes=500)) as site:
        for arguments in ({"content": iter([b" " * 400] * 2)}, {"files": {"file": ("a", as_lines(ROWS))}}):
            assert "EVERLEARN_MAX_UPLOAD_BYTES" in site.refusal(413, "POST", "/tasks", **arguments)


@pytest.mark.parametrize(
    "path", ["/tasks/7", "/tasks/x/events", f"/tasks/{10**30}", "/models/%00", "/nowhere"]
)
def test_what_does_not_exist_is_not_found(site, path):
    assert site.refusal(404, "GET", path)
