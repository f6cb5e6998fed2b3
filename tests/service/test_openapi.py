import json
import os
from contextlib import closing
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from everlearn.core.settings import Settings
from memory_store import schema
from memory_store.store import open_database
from service.http.description import examples
from tests.console.serving import ServedSite
from tests.harness import eventually

COMMITTED = json.loads((Path(__file__).parents[2] / "docs" / "openapi.json").read_text(encoding="utf-8"))
CHECKS = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("FUZZED_REQUESTS", "12"))  # for each route
KEY = "root-key"  # without it, the first key that a request makes would lock the others out
SCHEMA = schemathesis.openapi.from_dict(COMMITTED)
SCHEMA.config.update(request_timeout=300)  # `full` adaptation can take over the default ten seconds
# Deleting comes last, so that the other routes find something there.
ROUTES = sorted(
    ((method, path) for path, methods in COMMITTED["paths"].items() for method in methods),
    key=lambda route: (route[0] == "delete", -len(route[1])),
)


def send_examples(site):
    replies = {}
    for route, example in examples().items():
        method, path = route.split()
        if path == "/review/answer":
            site.teach({"question": "When is breakfast?", "answer": "From 7 am."})
            site.post("/answer", {"question": "Can I bring a dog?"})
            eventually(lambda: site.get("/review", model="reader")["items"])
        elif path.startswith("/review") and path != "/review/undo":
            eventually(lambda: site.get("/review")["items"])
        replies[route] = site.call(method, path.format(**example.get("path", {})), example.get("request"))
        while site.worker.run_next():
            pass
    return replies


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def taught(request, tmp_path_factory, encoder, reader):
    url = None if request.param == "sqlite" else request.getfixturevalue("postgres").create_database("fuzzed")
    chosen = Settings(
        data_dir=tmp_path_factory.mktemp("site"),
        database_url=url,
        review_size=10,
        review_below=1,
        admin_keys=KEY,
    )
    with closing(open_database(chosen)) as database:
        schema.migrate(database)
    with ServedSite(chosen) as site:
        site.replies = send_examples(site)
        yield site


def test_the_committed_description_is_the_servers(sqlite_site):
    assert sqlite_site.get("/openapi.json") == COMMITTED, "run `make openapi`"


def test_each_body_has_an_example_that_works(taught):
    with_bodies = {
        f"{method.upper()} {path}"
        for method, path in ROUTES
        if "requestBody" in COMMITTED["paths"][path][method]
    }
    assert with_bodies == {route for route, example in examples().items() if "request" in example}
    for route, example in examples().items():
        if isinstance(example.get("reply"), dict):
            assert example["reply"].keys() == taught.replies[route].keys(), route


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_no_request_gets_a_500_or_a_reply_that_breaks_the_schema(taught, method, path):
    operation = SCHEMA[path][method]
    cases = st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)
    # Made-up names would nearly always end in a 404.
    real = {
        "name": ["classifier", "generator", "reader"],
        "model": ["classifier", "reader"],
        "task_name": ["hotels"],
    }

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck))
    @given(cases, st.integers(0, 3))
    def check(case, choice):
        for name in case.path_parameters if choice else ():
            case.path_parameters[name] = real.get(name, ["1", "2"])[choice % len(real.get(name, "12"))]
        reply = case.call_and_validate(
            base_url=taught.url, headers={"Authorization": f"Bearer {KEY}"}, checks=CHECKS
        )
        assert reply.status_code < 500 or (reply.status_code == 504 and "timeout_ms" in reply.text), (
            reply.text
        )

    check()
