"""The list of served wordings: counting, approving, rewriting and forgetting."""

import json

import pytest
import sqlalchemy as sa

from everlearn.core.errors import DatabaseUnavailable
from everlearn.core.settings import Settings
from memory_store import generation
from memory_store.tables import wordings
from service.runtime.generation import wording_counter
from tests.harness import Site, eventually, sample

WORDINGS = "/models/generator/wordings"
BYE = {"act": "bye", "text": "Goodbye for now."}
PIN = {"act": "inform(price=£5)", "text": "Quillfeather asks £5 for it."}
ORDERS = [
    {"act": f"inform(order=A{number}; status={code})", "text": f"Order A{number} {words}."}
    for number in range(6)
    for code, words in (("IN_TRANSIT", "is on its way"), ("DELIVERED", "has arrived"))
]
TWO_DOMAINS = [
    {"domain": "hotels", "intent": "inform", "slot": "area", "value": "north"},
    {"domain": "trains", "intent": "inform", "slot": "area", "value": "east"},
]


def listed(site, **parameters):
    return site.get(WORDINGS, **parameters)["items"]


def counts(site, **parameters):
    return [(item["act"], item["count"]) for item in listed(site, **parameters)]


def stored(site):
    with site.store.database.read() as connection:
        return [row.content["template"] for row in connection.execute(sa.select(wordings))]


@pytest.fixture
def no_timer(monkeypatch):
    """Leaves counts unwritten until something else writes them. Name it before any site."""
    monkeypatch.setattr(wording_counter, "_PAUSE_SECONDS", 3_600)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with Site(Settings(data_dir=tmp_path_factory.mktemp("trained"))) as site:
        site.learn("hotels", sample("hotels"))
        site.learn("orders", ORDERS)
        yield site


def test_wordings_are_listed_commonest_first_with_no_value(site):
    site.teach(PIN, force=True)
    site.post("/generate", [{"act": f"inform(area=Secret{number})"} for number in range(3)])
    site.post("/generate", [{"act": "inform(price=£77)"}] * 2)
    site.generate("bye")
    site.generate("bye", version=0)
    assert counts(site) == [("inform(area=...)", 3), ("inform(price=...)", 2), ("bye()", 1)]
    assert listed(site, source="memory") == [
        {
            "act": "inform(price=...)",
            "domains": [],
            "template": "Quillfeather asks [inform:price] for it.",
            "source": "memory",
            "count": 2,
            "pinned": True,
            "replaced_by": None,
            "example": {
                "act": [{"intent": "inform", "slot": "price", "value": "[price]", "literal": True}],
                "text": "Quillfeather asks [price] for it.",
            },
        }
    ]
    assert "Secret" not in json.dumps(listed(site))
    first = site.get(WORDINGS, limit=2)
    rest = site.get(WORDINGS, limit=2, cursor=first["next"])
    assert (first["items"] + rest["items"], rest["next"]) == (listed(site), None)
    assert listed(site, cursor=2**63 - 1) == []
    assert "source" in site.refusal(422, "GET", WORDINGS, params={"source": "network"})


def test_a_replica_writes_its_counts_unasked(site, settings):
    site.teach(BYE, force=True)
    with Site(settings) as other:
        site.generate("bye")
        other.generate("bye")
        eventually(lambda: counts(site) == [("bye()", 2)])


def test_counts_are_written_at_shutdown(no_timer, settings):
    with Site(settings) as site:
        site.teach(BYE, force=True)
        site.generate("bye")
        assert stored(site) == []
    with Site(settings) as site:
        site.generate("bye")
        assert counts(site) == [("bye()", 2)]


def test_counts_outlast_an_outage(no_timer, sqlite_site, monkeypatch):
    def fail(*_):
        raise DatabaseUnavailable("it is away")

    sqlite_site.teach(BYE, force=True)
    sqlite_site.generate("bye")
    with monkeypatch.context() as patch:
        patch.setattr(wording_counter, "add_counts", fail)
        assert counts(sqlite_site) == []
    assert counts(sqlite_site) == [("bye()", 1)]


def test_a_full_table_keeps_the_commonest_and_the_latest(site, monkeypatch):
    monkeypatch.setattr(generation, "COMMONEST_KEPT", 1)
    monkeypatch.setattr(generation, "LATEST_KEPT", 1)
    site.teach(BYE, force=True)
    for slot, times in (("area", 3), ("day", 2), ("fee", 1)):
        site.post("/generate", [{"act": f"request({slot})"}] * times)
        listed(site)
    assert counts(site) == [("request(area)", 3), ("request(fee)", 1)]


def test_a_huge_wording_is_served_but_not_listed_and_an_odd_one_is_listed(site):
    site.teach(BYE, force=True)
    site.generate([{"intent": "request", "slot": letter * 900} for letter in "abcdefghij"])
    assert listed(site) == []
    site.generate([{"intent": "inform", "slot": "a\0b", "value": "1", "domain": "c\0"}])
    assert len(listed(site)) == 1


@pytest.mark.parametrize(
    ("act", "source"),
    [
        ("inform(name=Marigold; area=north)", "memory"),
        ("inform(name=Marigold; parking=no)", "memory"),
        ("inform(order=B7; status=IN_TRANSIT)", "memory"),
        ("inform(name=Marigold; area=north) request(sauna)", "composed"),
        ("inform(shop=Ash; amount=£23; shop=Elm; amount=£9)", "plain"),
        ("select(size=small; size=large; size=huge) request(day)", "plain"),
        ("offer_intent(intent=BookTable)", "plain"),
        ("inform(line1=Mill Road; has_5g=yes; line2=Ely)", "plain"),
        ("inform(colour=dontcare; fee=none; gift_wrap=false; postcode=?)", "plain"),
        ("confirm(item=umbrella) request(day) inform(shop=Ash)", "plain"),
        ([{"intent": "inform", "slot": "answer", "value": "no", "literal": True}], "plain"),
        (TWO_DOMAINS, None),
    ],
)
def test_the_example_approves_a_wording_and_an_edited_one_rewrites_it(trained, act, source):
    def entry():
        return next(item for item in listed(trained) if item["template"] not in earlier)

    earlier = {item["template"] for item in listed(trained)}
    before = trained.generate(act)
    item = entry()
    earlier |= {other["template"] for other in listed(trained) if other != item}
    assert not item["pinned"] and item["source"] == before["source"] == (source or before["source"])

    trained.teach(item["example"])
    assert (entry()["pinned"], entry()["replaced_by"]) == (True, None)
    approved = trained.generate(act)
    assert (approved["text"], approved["source"]) == (before["text"], "memory")

    rewritten = item["example"] | {"text": f"Right. {item['example']['text']}"}
    trained.teach(rewritten, force=True)
    assert entry()["replaced_by"] == rewritten["text"]
    assert trained.generate(act)["text"] == f"Right. {before['text']}"


def test_a_rewrite_is_verified_and_cannot_lose_a_value_even_by_force(trained):
    def refusal(text, force):
        body = {"examples": [item["example"] | {"text": text}], "force": force}
        return trained.call("POST", "/memory", body, expect=[422])

    trained.generate("inform(name=Marigold; price=£80)")
    item = next(item for item in listed(trained) if item["act"] == "inform(name=...) inform(price=...)")
    assert refusal("[name] costs [price] for 2 nights.", force=False)["can_force"]
    assert not refusal("[name] is cheap.", force=True)["can_force"]
    trained.teach(item["example"] | {"text": "Rooms at [name] cost [price] a night."})
    assert trained.generate("inform(name=Alder; price=£9)")["text"] == "Rooms at Alder cost £9 a night."


@pytest.mark.parametrize("by_text", [False, True])
def test_a_forgotten_pin_leaves_the_list_and_every_replicas_unwritten_counts(
    no_timer, site, settings, by_text
):
    pin_id, _ = site.teach(PIN, BYE, force=True)
    with Site(settings) as other:
        for server in (site, other):
            server.generate("inform(price=£7)")
            server.generate("bye")
        if by_text:
            site.post("/memory/forget", {"text": PIN["text"]})
        else:
            site.call("DELETE", f"/memory/{pin_id}")
        assert counts(other) == [("bye()", 2)]
    assert stored(site) == [BYE["text"]]


@pytest.mark.parametrize(
    ("row", "template", "is_gone"),
    [
        (
            ("inform(name=Elm; n=1)", "Elm has 1 quiet room ."),
            "[name] has [n] quiet rooms. Anything else?",
            True,
        ),
        (("inform(n=2)", "Hello. Zelda found two rooms."), "Zelda found [n] rooms in a row near you.", True),
        (
            ("inform(name=St. Ives)", "we love St. Ives .Zelda lives there"),
            "At [name]. Zelda lives there.",
            True,
        ),
        (("inform(area=東京)", "ホテルは東京にあります。"), "はい。ホテルは[area]にあります。", True),
        (("inform(name=Elm; n=1)", "Elm has 1 quiet room."), "[name] has [n] stars.", False),
    ],
)
def test_a_rows_sentence_is_known_in_other_wordings(sqlite_site, row, template, is_gone):
    slots = [slot for slot in ("name", "n", "area") if f"[{slot}]" in template]
    act = [{"intent": "offer", "slot": slot, "value": f"[{slot}]"} for slot in slots]
    row_id, _ = sqlite_site.teach({"act": row[0], "text": row[1]}, {"act": act, "text": template}, force=True)
    sqlite_site.generate(act)
    sqlite_site.call("DELETE", f"/memory/{row_id}")
    assert (listed(sqlite_site) == []) == is_gone


def test_a_forgotten_row_takes_the_wordings_composed_from_it(site):
    site.learn("orders", ORDERS)
    assert site.generate("inform(order=B7; status=DELIVERED) request(day)")["source"] == "composed"
    site.generate("inform(order=B7; status=IN_TRANSIT)")
    site.post("/memory/forget", {"text": "Order A1 has arrived."})
    assert [item["template"] for item in listed(site)] == ["Order [inform:order] is on its way."]


def test_wordings_go_with_their_model(no_timer, site):
    site.teach(BYE, force=True)
    site.generate("bye")
    listed(site)
    site.generate("bye")
    assert site.http.delete("/models/generator").status_code == 204
    site.teach(BYE, force=True)
    assert listed(site) == stored(site) == []


def test_an_inference_key_can_neither_list_wordings_nor_set_sources(tmp_path):
    with Site(Settings(data_dir=tmp_path, api_keys="user", admin_keys="admin")) as site:
        headers = {"Authorization": "Bearer user"}
        site.refusal(403, "GET", WORDINGS, headers=headers)
        site.refusal(403, "PATCH", "/models/generator", {"sources": None}, headers=headers)
