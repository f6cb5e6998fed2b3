"""What a file and a domain hold, what a replacement would drop, and what has become of a task."""

import pytest

from tests.harness import sample


def check(site, content, expect=(200,), **fields):
    return site.call("POST", "/tasks/check", None, expect, files={"file": ("x", content)}, data=fields)


@pytest.mark.parametrize(
    "content",
    [
        "Survey of May\n\nSaid;Topic\nHello;greet\n".encode("utf-16"),
        b'Said,Topic\r\n"Hello",greet\r\n',
        b'{"Said": "Hello", "Topic": "greet"}',
    ],
)
def test_a_check_shows_the_first_cells_whether_or_not_the_columns_are_known(sqlite_site, content):
    refused = check(sqlite_site, content, [422])["table"]
    read = check(sqlite_site, content, columns="text=Said,label=Topic")["table"]
    for table, fields in ((refused, [None, None]), (read, ["text", "label"])):
        assert (table["names"], table["rows"]) == (["Said", "Topic"], [["Hello", "greet"]])
        assert table["fields"] == fields


def test_a_replacement_is_previewed_and_each_task_says_what_became_of_it(site, encoder):
    def standings():
        return [task["standing"] for task in reversed(site.get("/tasks")["items"])]

    rows = [{"text": text, "label": label} for text, label in (("Hi", "a"), ("Yo", "a"), ("Bye", "b"))]
    site.learn("Chat", rows, {})
    site.learn("travel", sample("travel_intents", 2), {})
    first = site.get("/models/classifier/domains", limit=1)
    assert first["items"] == [{"name": "Chat", "rows": 3, "labels": {"a": 2, "b": 1}, "tasks": [1]}]
    assert site.get("/models/classifier/domains", cursor=first["next"])["items"][0]["name"] == "travel"

    body = {"name": "chat", "mode": "replace", "examples": [*rows[:2], {"text": "Hey", "label": "a"}]}
    dropped = {"name": "Chat", "rows": 3, "dropped": 1, "examples": rows[2:], "labels": {"b": 1}}
    assert site.post("/tasks/check", body)["replaces"] == dropped
    assert site.post("/tasks/check", body | {"name": "other"})["replaces"] is None

    task = site.post("/tasks", body)
    assert standings() == ["in use", "in use", None]
    site.finish(task)
    assert standings() == ["replaced", "in use", "in use"]
    site.post("/models/classifier/rollback")
    site.call("DELETE", "/models/classifier/domains/travel")
    assert standings() == ["in use", "retired", "rolled back"]


def test_an_upload_that_is_out_of_use_is_no_domain_to_replace(site, encoder):
    rows = sample("parcel_intents")

    def replacement(name):
        return {"name": name, "mode": "replace", "examples": rows[1:]}

    site.learn("Parcels", rows, {})
    site.learn("parcels_v2", rows[1:], {})
    site.post("/models/classifier/rollback")
    assert "Its domains are 'Parcels'." in site.refusal(422, "POST", "/tasks", replacement("parcels_v2"))

    site.call("DELETE", f"/tasks/{site.submit('parcels', rows[1:], {})['id']}")
    site.finish(site.post("/tasks", replacement("parcels")))
    [domain] = site.get("/models/classifier/domains")["items"]
    assert (domain["name"], domain["rows"]) == ("Parcels", len(rows) - 1)

    site.finish(site.submit("staged", rows, {}, stage=True))
    site.submit("queued", rows, {})
    for name in ("staged", "queued"):
        assert site.post("/tasks", replacement(name))["name"] == name
