"""Requests in the shape that Rasa 3.6.21 sends. `examples/rasa_bot/converse.py` runs Rasa itself."""

import json
import logging
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Settings
from service.http.adapters.rasa.mapping import BotFiles
from service.runtime.generation.runtime import GenerationRuntime
from tests.clients.conftest import USER_KEY, Door
from tests.harness import Site

SORRY = "Sorry, I don't have that detail yet."
UNSET = dict.fromkeys(["area", "hotel", "price", "parking", "requested_slot", "session_started_metadata"])
MARIGOLD = {"area": "north", "hotel": "Marigold House", "price": 92.5, "parking": True}
PARSED = {"intent": {"name": "greet", "confidence": 0.4861}, "entities": [], "text": 'Hi, "events": [ \ud83d'}
EVENT = {"event": "user", "timestamp": 1798218708.4, "text": PARSED["text"], "parse_data": PARSED}


def from_rasa(response, slots=None, arguments=None, channel="collector", events=2):
    """With `arguments`, as from a custom action, whose SDK adds empty ones of its own."""
    empty = {"text": None, "buttons": [], "elements": [], "custom": {}, "image": None, "attachment": None}
    return {
        "response": response,
        "id": None,
        "arguments": {} if arguments is None else empty | {"template": response} | arguments,
        "tracker": {
            "sender_id": "guest",
            "slots": UNSET | (slots or {}),
            "latest_message": PARSED,
            "latest_event_time": 1798218708.4,
            "followup_action": None,
            "paused": False,
            "events": [EVENT] * events,
            "latest_input_channel": channel,
            "active_loop": {},
            "latest_action": {"action_name": "action_listen"},
            "latest_action_name": "action_listen",
        },
        "channel": {"name": channel},
    }


def checked(response):
    """Rasa takes only a 200 with these types."""
    assert response.status_code == 200, response.text
    reply = response.json()
    assert isinstance(reply.get("text", ""), str) and isinstance(reply.get("custom", {}), dict)
    return reply


@pytest.fixture
def ask(door, generator):
    """The example bot, with a trained generator."""
    parameters = {"token": USER_KEY} if door.key else {}
    return lambda body: checked(
        Door(door.url, None).post("/rasa/nlg", params=parameters, content=json.dumps(body))
    )


@pytest.fixture
def bot(tmp_path, monkeypatch):
    """Starts a server with no training on a test's own mapping and domain."""
    sites = []

    def start(mapping, responses="{}", **settings):
        (tmp_path / "domain").mkdir()
        (tmp_path / "domain" / "a.yml").write_text(f"responses:\n{textwrap.indent(responses, '  ')}")
        (tmp_path / "map.yml").write_text(f"responses_from: [domain]\n{textwrap.dedent(mapping)}")
        monkeypatch.setenv("EVERLEARN_RASA_MAPPING", str(tmp_path / "map.yml"))
        sites.append(Site(Settings(data_dir=tmp_path, **settings)).__enter__())

        def say(*arguments, **fields):
            return checked(
                say.site.http.post("/rasa/nlg", content=json.dumps(from_rasa(*arguments, **fields)))
            )

        say.site = sites[0]
        return say

    yield start
    for site in sites:
        site.__exit__(None, None, None)


def test_a_mapped_response_is_generated_and_keeps_its_buttons(ask, admin):
    reply = ask(from_rasa("utter_offer", MARIGOLD))
    native = admin.generate("inform(name=Marigold House; area=north; price=£92.50)")
    assert reply == {
        "text": native.text,
        "buttons": [{"title": "Book Marigold House", "payload": "/book"}],
        "everlearn": {"source": native.source, "version": 1},
    }


def test_an_argument_hides_a_slot_even_when_it_is_null(ask):
    assert "£140.00" in ask(from_rasa("utter_offer", MARIGOLD, {"price": 140}))["text"]
    reply = ask(from_rasa("utter_offer", MARIGOLD, {"hotel": "Alder Inn", "price": None}))
    assert reply["text"] == "I suggest Alder Inn, in the north."
    assert reply["everlearn"] == {
        "source": "domain",
        "reason": "the act of 'utter_offer': 'price' is not set",
    }


@pytest.mark.parametrize("hotel", [None, "", " ", [], ["Alder", None], {"id": 1}, float("nan"), "\ud83d"])
def test_a_missing_value_is_never_spoken(ask, hotel):
    assert ask(from_rasa("utter_parking", MARIGOLD | {"hotel": hotel}))["text"] == SORRY


def test_responses_with_no_act_are_the_domains(ask):
    assert ask(from_rasa("utter_ask_area"))["buttons"][0]["payload"] == '/find_hotel{"area": "north"}'
    assert ask(from_rasa("utter_goodbye"))["text"] == "Goodbye!"
    assert ask(from_rasa("utter_goodbye", MARIGOLD))["text"] == "Enjoy your stay!"
    assert ask(from_rasa("utter_unheard_of"))["text"] == ask(from_rasa("utter_default"))["text"] == SORRY
    assert "text" not in ask(from_rasa("utter_restart"))


def test_a_conversation_may_outgrow_the_limit_on_requests(ask, limits):
    body = from_rasa("utter_offer", MARIGOLD | {"events": ["a concert"]}, {"events": []}, events=25_000)
    assert len(json.dumps(body)) > limits.max_request_bytes
    assert ask(body) == ask(from_rasa("utter_offer", MARIGOLD))


def test_the_order_of_the_fields_matters_only_past_that_limit(bot):
    say = bot(
        "",
        "utter_hi: [{text: 'Hi, {hotel}.'}, {text: 'Yo, {hotel}.', channel: slack}]",
        max_request_bytes=2000,
    )
    assert say("utter_hi", MARIGOLD, channel="slack", events=100)["text"] == "Yo, Marigold House."
    short, long = (
        checked(
            say.site.http.post(
                "/rasa/nlg", content=json.dumps(from_rasa("utter_hi", MARIGOLD, events=count), sort_keys=True)
            )
        )
        for count in (2, 100)
    )
    assert short["text"] == "Hi, Marigold House."
    assert long["text"].startswith("Sorry") and "MAX_REQUEST_BYTES" in long["everlearn"]["reason"]


def test_slots_of_too_many_values_are_not_parsed(bot):
    say = bot("", "utter_hi: [{text: 'Hi, {hotel}.'}]", max_json_values=500)
    assert say("utter_hi", MARIGOLD, events=100)["text"] == "Hi, Marigold House."
    assert "MAX_JSON_VALUES" in say("utter_hi", MARIGOLD | {"more": [[]] * 500})["everlearn"]["reason"]


def test_values_fill_an_act_and_cannot_change_it(bot):
    say = bot("""
        acts:
          utter_a: inform(name={a}; area={b?})
          utter_none: nooffer(area={b?}) request(day)
          utter_price: inform(price=£{a:.2f})
          utter_bar:
            - {intent: inform, slot: name, value: "{a}", literal: true}
            - {intent: inform, slot: fee, value: 1.50}
    """)
    for response, values, act in [
        ("utter_a", {"a": "x) request(pin", "b": "{a}"}, 'inform(name="x) request(pin"; area={a})'),
        ("utter_a", {"a": ["A", "B"]}, "inform(name=A; name=B)"),
        ("utter_a", {"a": 0, "b": False}, "inform(name=0; area=no)"),
        ("utter_price", {"a": 0.1 + 0.2}, "inform(price=£0.30)"),
        ("utter_price", {"a": 2.675}, "inform(price=£2.68)"),
    ]:
        assert say(response, values)["text"] == say.site.generate(act)["text"]
    assert say("utter_bar", {"a": "None"})["text"] == "For None, the fee is 1.50."
    assert "no value of 'nooffer'" in say("utter_none")["everlearn"]["reason"]
    assert "more than 1,000" in say("utter_a", {"a": [1] * 1001})["everlearn"]["reason"]
    for price in ("cheap", "NaN", True, [1, 2], 1e300):
        assert say("utter_price", {"a": price})["everlearn"]["source"] == "fallback"


def test_a_variation_is_chosen_as_rasa_would_and_only_if_it_can_be_filled(bot):
    say = bot(
        "acts: {utter_fee: 'inform(fee={fee})'}",
        textwrap.dedent("""
            utter_fee:
              - {text: 'It is free for you.', condition: [{type: slot, name: member, value: yes}]}
              - {text: 'It is {fee}.', id: 7}
              - {text: 'It is {fee} in {area}.'}
            utter_time: [{text: 14:40, custom: {at: ['{fee}', 1.5]}}]
            utter_pin: [{text: 'Yours is {pin}.', condition: [{name: member, value: true}]}, {text: Join us.}]
        """),
    )
    assert say("utter_fee", {"fee": 5, "member": "YES"})["text"] == "It is free for you."
    assert {say("utter_fee", {"fee": 5})["text"] for _ in range(12)} == {"It is 5."}  # and not plain wording
    assert say("utter_time", {"fee": 5}) == {
        "text": "14:40",
        "custom": {"at": ["5", 1.5]},
        "everlearn": {"source": "domain"},
    }
    assert say("utter_pin", {"member": True})["everlearn"]["source"] == "fallback"

    say.site.teach({"act": "inform(fee=9)", "text": "That comes to 9."})
    assert say("utter_fee", {"fee": 5})["text"] == "That comes to 5."
    assert say("utter_fee", {"fee": 5, "member": "yes"})["text"] == "It is free for you."


def test_the_bot_speaks_when_the_generator_cannot_and_the_log_holds_no_value(bot, caplog, monkeypatch):
    say = bot(
        "acts: {utter_a: 'inform(name={a})', utter_b: {act: bye, model: nobody}}",
        "{utter_a: [{text: Hm.}], utter_b: [{text: Bye.}]}",
    )
    assert say("utter_a", {"a": "privatewords" * 100})["text"] == "Hm."
    assert say("utter_b")["text"] == "Bye."
    monkeypatch.setattr(GenerationRuntime, "cached_reply", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in say("utter_a", {"a": "privatewords"})["everlearn"]["reason"]
    logged = " ".join(caplog.messages)
    assert "past a limit" in logged and "unknown model 'nobody'" in logged and "privatewords" not in logged


def test_edits_are_taken_up_and_a_broken_one_changes_nothing(bot, tmp_path, caplog):
    say, domain = bot("", "utter_fee: [{text: It is £5.}]"), tmp_path / "domain" / "a.yml"
    assert say("utter_fee")["text"] == "It is £5."
    domain.write_text("responses: {utter_fee: [{text: It is £6 now.}]}")
    assert say("utter_fee")["text"] == "It is £6 now."
    domain.write_text("responses: {")
    assert say("utter_fee")["text"] == say("utter_fee")["text"] == "It is £6 now."
    assert [record.levelno for record in caplog.records].count(logging.ERROR) == 1
    (tmp_path / "map.yml").write_text("responses_from: later.yml")
    assert say("utter_fee")["text"] == "It is £6 now."
    (tmp_path / "later.yml").write_text("responses: {utter_fee: [{text: It is £7.}]}")
    assert say("utter_fee")["text"] == "It is £7."


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("act: {}", "map.yml: unknown field 'act'; did you mean 'acts'"),
        ("acts: {utter_a: 'inform(name='}", "utter_a: can't read the act"),
        ("acts: {utter_a: 'inform(price={price:,})'}", "utter_a: braces belong"),
        ("acts: {utter_a: 'request({slot})'}", "utter_a: braces belong"),
        ("acts: [", "not valid YAML"),
        ("- a", "expected names"),
        ("responses_from: absent.yml", "absent.yml: can't be read"),
        ("responses_from: bad.yml", "bad.yml: utter_a.buttons"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_place(tmp_path, limits, mapping, cause):
    (tmp_path / "map.yml").write_text(mapping)
    (tmp_path / "bad.yml").write_text("responses: {utter_a: [{buttons: none}]}")
    with pytest.raises(InvalidInput, match=cause):
        BotFiles(tmp_path / "map.yml", limits)


def test_with_no_mapping_the_reply_says_so_and_only_a_stranger_is_refused(sqlite_site):
    assert "RASA_MAPPING" in sqlite_site.post("/rasa/nlg", {"response": "utter_a"})["everlearn"]["reason"]
    for content in (b"", b"[1]", b"\xff", b"[" * 100_000, b'{"response": 5}', b'{"template": "a"}'):
        assert "'response'" in sqlite_site.refusal(422, "POST", "/rasa/nlg", content=content)


ANY_VALUE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1{}); ", max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)


@given(st.fixed_dictionaries(dict.fromkeys(["hotel", "area", "price"], ANY_VALUE)))
def test_whatever_the_slots_hold_the_bot_says_something_and_never_none(open_url, slots):
    reply = checked(
        Door(open_url, None).post("/rasa/nlg", content=json.dumps(from_rasa("utter_offer", slots)))
    )
    assert reply["text"] and not {"none", "nan", "infinity"} & set(
        reply["text"].lower().replace(".", " ").split()
    )
