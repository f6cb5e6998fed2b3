"""A key for some models learns nothing of the others, from any route in the OpenAPI description.

Two teams have the same things on one server. Each route is aimed at the rival's with our key, and again once
the rival's models are deleted. The two replies must be the same, byte for byte.
"""

import json
import re
import uuid
from contextlib import closing
from dataclasses import dataclass, field
from itertools import product

import pytest
import sqlalchemy as sa
from fastapi.routing import iter_route_contexts

from everlearn.core.settings import Settings
from memory_store import schema, tables
from memory_store.store import open_database
from service.http.auth import PROBES
from tests.harness import Site, eventually
from tests.service.test_openapi import COMMITTED

ROLES = ["inference", "reviewer", "admin"]
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, methods in COMMITTED["paths"].items()
    for method, operation in methods.items()
    if path not in PROBES  # which take no key, and name no model
}
SECRET = "zanzibar"  # in all of the rival's texts, labels and tasks' names
RIVAL = "rival"  # in its models' names


@dataclass
class Case:
    """How to aim a route at a team. `<NAME>` stands for what that team has by that name."""

    model: str = "<intents>"  # for the path, or the query
    bodies: list = field(default_factory=lambda: [None])
    role: str | None = None  # if its requests need more than the route does
    status: int | None = None  # that a team gets for its own things, if that is no success


def sending(*bodies, **others):
    return Case(bodies=list(bodies), **others)


def tool(name, **arguments):
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }


ROW = {"text": "Where is my parcel?", "label": "track"}
UPLOAD = {"name": "more", "model": "<intents>", "examples": [ROW]}
TEXT = {"text": "Hello", "model": "<intents>", "explain": True}
ACT = {"act": "inform(area=south)", "model": "<wording>", "explain": True}
QUESTION = {"question": "Who wrote it?", "context": "Ada wrote it.", "model": "<reader>", "explain": True}
TENSORS = {"inputs": [{"name": "act", "shape": [1], "datatype": "BYTES", "data": ["bye"]}]}
ON_WORDING = Case("<wording>")

# In an order in which a team can do all of them to its own models.
CASES = {
    "POST /classify": sending(TEXT, [TEXT], TEXT | {"version": 0}),
    "POST /generate": sending(ACT, ACT | {"version": 1}),
    "POST /answer": sending(QUESTION, QUESTION | {"context": None}),
    "POST /hf/{model}": sending({"inputs": "Hello"}),
    "POST /rasa/nlg": sending({"response": "utter_greet"}, {"response": "utter_area"}),
    "POST /rasa/model/parse": sending({"text": "Hello"}, status=404),  # `classifier` is the rival's
    "POST /rasa/{model}/model/parse": sending({"text": "Hello"}),
    "POST /mcp": sending(
        {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
        tool("classify", **TEXT),
        tool("generate", **ACT),
        tool("answer", **QUESTION),
        tool("teach", model="<intents>", examples=[ROW]),
        role="reviewer",
    ),
    "GET /v2": Case(),
    "GET /v2/models/{name}": Case(),
    "GET /v2/models/{name}/ready": Case(),
    "GET /v2/models/{name}/versions/{number}": ON_WORDING,
    "GET /v2/models/{name}/versions/{number}/ready": ON_WORDING,
    "POST /v2/models/{name}/infer": Case("<wording>", [TENSORS]),
    "POST /v2/models/{name}/versions/{number}/infer": Case("<wording>", [TENSORS]),
    "GET /whoami": Case(),
    "GET /metrics": Case(),
    "GET /audit": Case(),
    "GET /keys": Case(status=403),
    "POST /keys": sending({"name": "mine", "role": "admin", "models": ["<intents>"]}, status=403),
    "DELETE /keys/{key_id}": Case(status=403),
    "GET /tasks": ON_WORDING,
    "GET /tasks/{task_id}": Case(),
    "GET /tasks/{task_id}/events": Case(),
    "DELETE /tasks/{task_id}": Case(status=409),  # it has ended
    "POST /tasks/check": sending(
        UPLOAD, UPLOAD | {"model": "<wording>", "name": "<word>", "mode": "replace"}
    ),
    "POST /tasks": sending(UPLOAD),
    "POST /tasks/split": sending(UPLOAD),
    "GET /models": Case(),
    "GET /models/{name}": Case(),
    "GET /models/{name}/versions": ON_WORDING,
    "GET /models/{name}/wordings": ON_WORDING,
    "GET /models/{name}/plain": ON_WORDING,
    "GET /models/{name}/domains": ON_WORDING,
    "GET /models/{name}/rows": Case(),
    "GET /models/{name}/traffic": Case(),
    "GET /models/{name}/evaluations": Case(),
    "GET /models/{name}/evaluations/{evaluation_id}": Case(),
    "GET /models/{name}/evaluations/{evaluation_id}/rows": Case(),
    "GET /models/{name}/evaluations/{evaluation_id}/file": Case(),
    "DELETE /models/{name}/evaluations/{evaluation_id}": Case(),
    "POST /models/{name}/evaluations": sending({"examples": [ROW]}),
    "PATCH /models/{name}": Case("<wording>", [{"sources": ["plain"]}]),
    "POST /models/{name}/retrain": ON_WORDING,
    "POST /models/{name}/rollback": ON_WORDING,
    "POST /models/{name}/versions/{number}/promote": Case("<wording>", [{"force": True}]),
    "GET /models/{name}/cases": Case(),
    "POST /models/{name}/cases": sending({"examples": [ROW]}),
    "DELETE /models/{name}/cases/{case_id}": Case(),
    "GET /review": Case(),
    "POST /review/answer": sending({"ids": ["<doubt>"], "answer": "No."}, status=422),  # it is a classifier's
    "POST /review/label": sending({"ids": ["<doubt>"], "label": "track"}),
    "POST /review/dismiss": sending({"ids": ["<other_doubt>"], "undoable": True}),
    "POST /review/undo": sending({"undo_id": "<undo_id>"}),
    "GET /memory": Case(),
    "GET /memory/{example_id}": Case(),
    "POST /memory": sending(
        {"model": "<intents>", "examples": [ROW, {"text": "Hi", "label": "zanziba"}]},
        {"model": "<reader>", "examples": [{"question": "What is it?", "source": "<passage_id>"}]},
    ),
    "PATCH /models/{name}/labels": sending({"from": "<word>", "to": "renamed"}),
    "DELETE /memory/{example_id}": Case(),
    "POST /memory/forget": sending(
        {"contains": "<word>", "model": "<intents>", "dry_run": True},
        {"contains": "<word>", "model": "<intents>", "purge": True},
    ),
    "DELETE /models/{name}/domains/{task_name}": ON_WORDING,
    "DELETE /models/{name}": Case(),
}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def make_team(site, name, word, more_models=()):
    """Gives a team one of everything, with its own key."""
    team = {kind: f"{name}-{kind}" for kind in ("intents", "wording", "reader")}
    models = [*team.values(), *more_models]
    keys = {role: site.post("/keys", {"name": name, "role": role, "models": models}) for role in ROLES}
    root, site.http.headers = site.http.headers.copy(), bearer(keys["admin"]["key"])
    rows = [{"text": f"All about {word}", "label": word}, {"text": f"Goodbye, {word}", "label": "bye"}]
    for model in (*more_models, team["intents"]):
        team["example_id"] = site.teach(*rows, model=model)[0]
    case = {"examples": [{"text": f"More of {word}", "label": word}]}
    [team["case_id"]] = site.post(f"/models/{team['intents']}/cases", case)["ids"]
    [team["passage_id"]] = site.teach({"title": word, "document": f"It is {word}."}, model=team["reader"])
    wordings = [
        {"act": f"inform(area={area})", "text": f"In {word} it is {area}."} for area in ("north", "east")
    ]
    upload = {"name": word, "model": team["wording"], "examples": wordings, "options": {"epochs": 1}}
    task = site.finish(site.call("POST", "/tasks", upload, headers={"Idempotency-Key": "the same"}))
    assert task["status"] == "published"
    site.generate(f"request({word})", model=team["wording"])
    for text in (f"Is {word} wet?", f"Who owns {word}?", f"Why {word}?"):
        site.classify(text, model=team["intents"])

    def doubts():
        ids = [one["id"] for group in site.get("/review")["items"] for one in group["requests"]]
        return len(ids) == 3 and ids

    team["doubt"], team["other_doubt"], last = eventually(doubts)
    team["undo_id"] = site.post("/review/dismiss", {"ids": [last], "undoable": True})["undo_id"]
    evaluations = f"/models/{team['intents']}/evaluations"
    wrong = {"examples": [{"text": f"All about {word}", "label": "bye"}]}
    team["evaluation_id"] = site.post(evaluations, wrong)["id"]
    eventually(lambda: site.get(f"{evaluations}/{team['evaluation_id']}")["status"] == "done")
    site.http.headers = root
    team |= {"word": word, "task_name": word, "task_id": task["id"], "number": 1}
    return team | {"key_id": keys["admin"]["id"], "keys": {role: key["key"] for role, key in keys.items()}}


def filled(template, team):
    return json.loads(re.sub(r'"<(\w+)>"', lambda found: json.dumps(team[found[1]]), json.dumps(template)))


def without_model(body):
    if not isinstance(body, dict):
        return body
    return {name: without_model(value) for name, value in body.items() if name != "model"}


def requests_at(route, team, unnamed=False, with_ids=False):
    """Gives the route's requests as (method, path, query, body).

    `unnamed` adds those that name no model. `with_ids` keeps only those that hold an id.
    """
    case, (method, path) = CASES[route], route.split()
    model = filled(case.model, team)
    path = path.format(**team, name=model, model=model)
    takes_model = any(one["name"] == "model" and one["in"] == "query" for one in parameters_of(route))
    queries = [{"model": model}, {}] if takes_model else [{}]
    bodies = filled([body for body in case.bodies if not with_ids or "_id" in f"{route} {body}"], team)
    bodies += [without_model(body) for body in bodies if unnamed and without_model(body) != body]
    return [(method, path, query, body) for query in queries for body in bodies]


def parameters_of(route):
    return OPERATIONS[route].get("parameters", ())


def send(site, key, method, path, query, body):
    reply = site.http.request(method, path, params=query, json=body, headers=bearer(key))
    for word in (SECRET, RIVAL):  # which an error may quote from the request
        assert word not in reply.text or word in f"{path} {query} {body}", (method, path, reply.text)
    return reply


def all_that_is_stored(site):
    site.app.state.services.flush_counts()
    unowned = (tables.replicas, tables.unswept, tables.vectors)
    with site.store.database.read() as connection:
        return {
            table.name: sorted(map(repr, connection.execute(sa.select(*columns))))
            for table in tables.metadata.sorted_tables
            # Forgetting stamps the models that it searched, which are the caller's own.
            if (columns := [one for one in table.columns if one.name != "erased_at"]) and table not in unowned
        }


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared(request, tmp_path_factory, encoder, reader):
    folder = tmp_path_factory.mktemp("shared")
    url = None if request.param == "sqlite" else request.getfixturevalue("postgres").create_database("scopes")
    (folder / "domain.yml").write_text(f"responses: {{utter_greet: [{{text: Welcome to {SECRET}}}]}}")
    (folder / "bot.yml").write_text(
        f"model: {RIVAL}-wording\nfallback: {SECRET} is closed\nresponses_from: domain.yml\n"
        "acts: {utter_area: inform(area=north)}"
    )
    settings = Settings(
        data_dir=folder,
        database_url=url,
        admin_keys="root",
        review_size=10,
        review_below=1,
        verifier_backbone="none",
        rasa_mapping=folder / "bot.yml",
    )
    with closing(open_database(settings)) as database:
        schema.migrate(database)
    with Site(settings) as site:
        site.http.headers = bearer("root")
        site.rival = make_team(site, RIVAL, SECRET, ["classifier"])
        site.ours = make_team(site, f"ours-{uuid.uuid4().hex[:6]}", "harbour")  # metrics outlive a site
        yield site


def test_every_route_declares_its_role_and_has_a_case_here(sqlite_site):
    assert sqlite_site.app.openapi() == COMMITTED, "run `make openapi`"
    assert {route for route, operation in OPERATIONS.items() if "x-role" not in operation} == set()
    assert OPERATIONS.keys() == CASES.keys()
    undescribed = {one.path for one in iter_route_contexts(sqlite_site.app.routes)} - COMMITTED[
        "paths"
    ].keys()
    assert undescribed == {"/", "/docs", "/openapi.json", "/console"}


def test_a_reviewer_may_label_and_teach_but_not_delete_or_choose_what_is_live():
    changes = {
        route
        for route, operation in OPERATIONS.items()
        if operation["x-role"] == "reviewer" and not route.startswith("GET")
    }
    assert changes == {
        *("POST /memory", "POST /models/{name}/evaluations"),
        *(f"POST /review/{action}" for action in ("label", "answer", "dismiss", "undo")),
    }
    for_inference = {route for route, operation in OPERATIONS.items() if operation["x-role"] == "inference"}
    assert {route.split("/")[1] for route in for_inference} == {
        *("classify", "generate", "answer", "hf", "rasa", "v2", "mcp", "metrics", "whoami")
    }


def test_a_route_that_declares_nothing_is_closed(tmp_path):
    site = Site(Settings(data_dir=tmp_path, admin_keys="root", api_keys="user"))
    site.app.get("/v2/later")(lambda: "for everyone")
    with site:
        site.http.headers = bearer("root")
        scoped = site.post("/keys", {"name": "team", "role": "admin", "models": ["theirs"]})["key"]
        statuses = [
            site.http.get("/v2/later", headers=bearer(key)).status_code for key in (scoped, "user", "root")
        ]
    assert statuses == [403, 403, 200]


def test_a_role_that_is_too_low_is_refused(shared):
    for route, operation in OPERATIONS.items():
        for role in ROLES[: ROLES.index(operation["x-role"])]:
            for request in requests_at(route, shared.ours):
                assert send(shared, shared.ours["keys"][role], *request).status_code == 403, (route, role)


def test_the_bots_mapping_is_for_the_keys_of_its_models(shared):
    reply = shared.http.post(
        "/rasa/nlg",
        params={"token": shared.rival["keys"]["inference"]},
        json={"response": "utter_greet"},
        headers={"Authorization": ""},
    )
    assert reply.json()["text"] == f"Welcome to {SECRET}"


def test_a_large_upload_keeps_to_the_scope_in_its_child_process(tmp_path):
    body = UPLOAD | {"examples": [ROW | {"text": "x" * 100_000 + str(n)} for n in range(3)]}
    with Site(Settings(data_dir=tmp_path, admin_keys="root")) as site:
        key = site.call(
            "POST", "/keys", {"name": "a", "role": "admin", "models": ["a"]}, headers=bearer("root")
        )
        assert "this key is for: a" in site.refusal(404, "POST", "/tasks", body, headers=bearer(key["key"]))


def test_a_scoped_key_cant_tell_a_rivals_model_from_none_and_can_use_its_own(shared):
    ours, rival = shared.ours, shared.rival
    # The rival's ids, below the names of our own models.
    mixed = rival | {name: ours[name] for name in ("intents", "wording", "reader")}

    def probe():
        replies = {}
        for route in CASES:
            requests = requests_at(route, rival, unnamed=True) + requests_at(route, mixed, with_ids=True)
            roles = {OPERATIONS[route]["x-role"], "admin"}  # the least that gets in, and the most
            for request, role in product(requests, sorted(roles)):
                reply = send(shared, ours["keys"][role], *request)
                replies[repr(request), role] = reply.status_code, reply.text
        return replies

    # Any forgetting drops what our own models could undo, which must not count as a change below.
    send(shared, ours["keys"]["admin"], "POST", "/memory/forget", {}, {"contains": "nothing"})
    before, serving = all_that_is_stored(shared), shared.app.state.services.registry.serving()
    while_there = probe()
    assert all_that_is_stored(shared) == before
    assert shared.app.state.services.registry.serving() == serving

    metrics = shared.http.get("/metrics", headers=bearer(ours["keys"]["inference"])).text
    series = [line for line in metrics.splitlines() if not line.startswith("#")]
    assert series and all('model="ours-' in line for line in series)

    for model in ("classifier", rival["intents"], rival["wording"], rival["reader"]):
        assert shared.http.delete(f"/models/{model}").status_code == 204
    assert probe() == while_there

    # The cases are well aimed: with the least role that each declares, they work on our own models.
    for route, case in CASES.items():
        for request in requests_at(route, ours):
            reply = send(shared, ours["keys"][case.role or OPERATIONS[route]["x-role"]], *request)
            assert reply.status_code == case.status if case.status else reply.is_success, (route, reply.text)
            assert '"isError":true' not in reply.text, reply.text
            if route == "POST /review/dismiss":
                ours["undo_id"] = reply.json()["undo_id"]
