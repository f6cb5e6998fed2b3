import re

import pytest

from everlearn.core.settings import Settings
from tests.harness import Site, sample

ACT = "inform(name=Marigold; area=old town)"


@pytest.fixture(scope="module")
def hotels(tmp_path_factory):
    with Site(Settings(data_dir=tmp_path_factory.mktemp("hotels"))) as site:
        site.learn("hotels", sample("hotels"), {"epochs": 15})
        yield site


def test_before_any_training_the_reply_is_plain(sqlite_site):
    assert sqlite_site.generate("inform(area=north)") == {
        "text": "The area is north.",
        "source": "plain",
        "alternatives": [],
        "model": "generator",
        "version": 0,
        "memory_revision": 0,
    }


def test_both_notations_give_the_same_learned_sentence(hotels):
    items = [{"intent": "inform", "slot": "name", "value": "Marigold"}]
    items.append({"domain": "hotels", "intent": "Inform", "slot": "Area", "value": "old town"})
    reply = hotels.generate(ACT)
    assert reply["text"] in ("Marigold is in the old town.", "You'll find Marigold in the old town.")
    assert (reply["source"], reply["version"]) == ("memory", 1)
    assert hotels.generate(items) == hotels.generate(ACT, domain="hotels") == reply


def test_a_price_keeps_the_digits_that_were_sent(hotels):
    body = '{"act": {"intent": "inform", "slots": {"name": "007", "price": 12.50}}}'
    assert " 12.50 " in hotels.call("POST", "/generate", content=body)["text"]


@pytest.mark.parametrize("no", ["no", "False"])
def test_no_parking_is_never_worded_as_parking(hotels, no):
    reply = hotels.generate(f"inform(name=Marigold; parking={no})", n=16)
    assert all(" no " in wording["text"] for wording in (reply, *reply["alternatives"]))


@pytest.mark.parametrize(
    "fields",
    [
        {"act": "inform(name=Marigold; sauna=dontcare)"},
        {"act": "praise(name=Marigold)"},
        {"act": ACT, "domain": "spas"},
        {"act": "inform(" + "; ".join(["area=Marigold", *(f"area=Z{n}" for n in range(40))]) + ")"},
    ],
)
def test_what_the_model_cannot_say_is_said_plainly(hotels, fields):
    reply = hotels.post("/generate", fields)
    assert (reply["source"], reply["text"].count("Marigold")) == ("plain", 1)


def test_explain_says_how_each_item_was_said_and_what_was_refused(sqlite_site):
    rows = [{"act": "inform(fee=£2)", "text": text} for text in ("The fee is £2.", "There is a fee of £2.")]
    sqlite_site.learn("shop", [*rows, {"act": "inform(fee=£2)", "text": "It is £2, for 30 days."}])
    explained = sqlite_site.generate("inform(fee=£5)", explain=True)["explanation"]
    assert explained["refused"][0] == {
        "template": "It is [inform:fee], for 30 days.",
        "source": "memory",
        "reason": "it states the number 30, which the act does not hold",
    }
    fee, asked = sqlite_site.generate("inform(fee=£5) request(postcode)", explain=True)["explanation"][
        "items"
    ]
    assert (fee["slot"], fee["treatment"], fee["confidence"] > 0.5) == ("fee", "quoted", True)
    assert (asked["treatment"], asked["confidence"]) == ("expressed", None)


def test_an_act_that_no_allowed_source_can_word_is_a_conflict_that_names_its_shape(hotels):
    body = {"act": "praise(name=Secret)", "sources": ["memory"]}
    assert hotels.refusal(409, "POST", "/generate", body).endswith("can word praise(name=...)")
    assert hotels.generate(ACT, sources=["plain"])["text"] == "For Marigold, the area is old town."


def test_an_operator_can_overrule_the_verifier_for_a_pin_but_not_lose_a_number(sqlite_site):
    pin = {"act": "inform(fee=£5)", "text": "It is £5. Call 0800 123 within two hours."}
    assert "`force`" in sqlite_site.refusal(422, "POST", "/memory", {"examples": [pin]})
    sqlite_site.teach(pin, force=True)
    assert sqlite_site.generate("inform(fee=£9)")["text"] == "It is £9. Call 0800 123 within two hours."
    lost = {"examples": [pin | {"text": "It is cheap."}], "force": True}
    assert "the text has it nowhere" in sqlite_site.refusal(422, "POST", "/memory", lost)


def test_a_pin_that_rewords_a_value_serves_that_value_alone(sqlite_site):
    sqlite_site.teach({"act": "inform(order=A1; status=LATE)", "text": "A1 is running behind."}, force=True)
    assert sqlite_site.generate("inform(order=B2; status=late)")["text"] == "B2 is running behind."
    assert sqlite_site.generate("inform(order=B2; status=LOST)")["source"] == "plain"


def test_n_gives_different_wordings_and_a_seed_varies_the_choice(hotels):
    reply = hotels.generate(ACT, n=2)
    assert reply["text"] != reply["alternatives"][0]["text"]
    assert len({hotels.generate(ACT, seed=seed)["text"] for seed in range(12)}) > 1
    assert hotels.generate(ACT, seed=5) == hotels.generate(ACT, seed=5)


def test_a_restart_and_another_batch_give_the_same_replies(hotels):
    requests = [{"act": row["act"], "n": 3} for row in sample("hotels", 40)]
    one_by_one = [hotels.post("/generate", request) for request in requests]
    with Site(hotels.settings) as restarted:
        assert restarted.post("/generate", requests) == one_by_one


def test_a_request_may_name_a_version(hotels):
    assert [hotels.generate(ACT, version=number)["source"] for number in (0, 1)] == ["plain", "memory"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"act": ACT, "sede": 1}, 422, "did you mean 'seed'"),
        ({}, 422, "'act' is missing"),
        ({"act": ACT, "n": 17}, 422, "EVERLEARN_MAX_WORDINGS"),
        ({"act": ACT, "n": "two"}, 422, "'n' should be a valid integer"),
        ({"act": ACT, "model": "generater"}, 404, "did you mean 'generator'"),
        ({"act": ACT, "version": 10**30}, 404, "no version"),
        ([{"act": ACT}, {"act": "inform("}], 422, "index 1"),
        ([{"act": ACT}, {"act": ACT, "model": "other"}], 422, "index 1: unknown model"),
        ([{"act": ACT}] * 257, 413, "EVERLEARN_MAX_BATCH"),
        ({"act": "x" * 5_000_000}, 413, "EVERLEARN_MAX_REQUEST_BYTES"),
        ("inform", 422, "expected a JSON object"),
    ],
)
def test_a_bad_request_is_refused_with_the_cause(hotels, body, status, cause):
    assert cause in hotels.refusal(status, "POST", "/generate", body)


@pytest.mark.parametrize(
    "content", [b"", b"{", b"\xff\xfe\xfd", b'{"act": "\\udc00"}', b"[" * 99_999], ids=len
)
def test_a_body_that_is_not_json_is_a_problem_reply(hotels, content):
    response = hotels.http.post("/generate", content=content)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")


def test_the_routes_are_described(hotels):
    assert {"/generate", "/tasks", "/models/{name}/rollback"} <= hotels.get("/openapi.json")["paths"].keys()


def test_plain_shapes_are_counted_without_their_values_until_they_are_pinned(sqlite_site):
    def generated(source):
        line = re.search(
            rf'generated_total{{model="generator",source="{source}"}} (\S+)',
            sqlite_site.http.get("/metrics").text,
        )
        return float(line[1]) if line else 0

    sqlite_site.learn("hotels", sample("hotels", 5))
    plain_before = generated("plain")
    for act in ("praise(name=Secret; pool=no)", "praise(name=Hidden; pool=no)", "scold(name=Private)"):
        sqlite_site.generate(act, domain="hotels")
    assert generated("plain") == plain_before + 3
    assert sqlite_site.get("/models/generator/plain")["items"] == [
        {"act": "praise(name=...) praise(pool=no)", "domains": ["hotels"], "count": 2},
        {"act": "scold(name=...)", "domains": ["hotels"], "count": 1},
    ]
    sqlite_site.teach({"act": "scold(name=Oak)", "text": "Shame on Oak."})
    assert [shape["count"] for shape in sqlite_site.get("/models/generator/plain")["items"]] == [2]


def test_a_forgotten_row_is_no_longer_served(site):
    rows = [
        {"act": "inform(colour=red)", "text": text} for text in ("We offer it in red.", "It comes in red.")
    ]
    site.learn("shop", rows)

    def texts():
        reply = site.generate("inform(colour=teal)", n=16)
        return {wording["text"] for wording in (reply, *reply["alternatives"])}

    assert "We offer it in teal." in texts()
    site.post("/memory/forget", {"text": rows[0]["text"]})
    assert texts() == {"It comes in teal."}


def test_a_pin_that_names_another_rows_value_is_refused(hotels):
    name = re.search(
        r"name=([^;)]+)", next(str(row["act"]) for row in sample("hotels") if "name=" in str(row["act"]))
    )[1]
    body = {"examples": [{"act": "inform(price=£5)", "text": f"{name} is £5."}]}
    assert "a value in other rows" in hotels.refusal(422, "POST", "/memory", body)
