"""Domains and requests in the shapes of Rasa Pro 3.12 and 3.21. Rasa Pro itself needs a licence to run."""

import json
import textwrap

import pytest

from everlearn.core.errors import InvalidInput
from service.http.adapters.rasa.mapping import BotFiles
from service.http.adapters.rasa.predicates import Predicate
from tests.clients.test_rasa import bot, checked, from_rasa

__all__ = ["bot"]
SLOTS = {"age": 20, "tier": "Gold", "tags": ["a"], "card": {"kind": "debit"}, "note": "", "pin": None}


def in_flow(say, response, *stack, **arguments):
    body = from_rasa(response, arguments=arguments or None)
    tracker = body["tracker"]
    body["tracker"] = {"slots": tracker["slots"], "stack": list(stack)} | tracker
    return checked(say.site.http.post("/rasa/nlg", content=json.dumps(body)))


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("slots.age >= 18 AND not slots.pin", True),
        ("slots.tier == 'gold'", False),
        ('slots.tier is "Gold"  # a comment', True),
        ("slots.card.kind is not 'credit'", True),
        ("slots.tags contains 'a'", True),
        ("{'Gold' 'Silver'} contains slots.tier", True),
        ("slots.tier matches '(?i)^g'", True),
        ("slots.note is empty and slots.pin is null and slots.absent is undefined", True),
        ("slots.pin is empty", False),
        ("slots.pin > 5", False),
        ("not slots.pin > 5", False),
        ("not slots.absent > 5", True),
        ("false and false or true", False),
        ("(false and false) or true", True),
    ],
)
def test_a_condition_holds_where_it_does_in_pypred(condition, holds):
    assert Predicate(condition).holds(SLOTS) is holds


def test_a_condition_written_as_text_chooses_the_variation(bot):
    say = bot(
        "acts: {utter_fee: 'inform(fee={fee})'}",
        textwrap.dedent("""
            utter_fee:
              - {text: It is free for you., condition: "slots.tier matches '^G' and slots.age < 26"}
              - {text: 'It is {fee}.', allow_interruptions: false}
        """),
    )
    say.site.teach({"act": "inform(fee=9)", "text": "That comes to 9."})
    assert say("utter_fee", SLOTS | {"fee": 5})["text"] == "It is free for you."
    reply = say("utter_fee", SLOTS | {"fee": 5, "age": None})
    assert (reply["text"], reply["allow_interruptions"]) == ("That comes to 5.", False)
    assert "1,000 characters" in say("utter_fee", {"tier": "G" * 1001})["everlearn"]["reason"]


def test_jinja_is_filled_and_never_says_what_is_not_set(bot):
    say = bot(
        "",
        textwrap.dedent("""
            utter_plain:
              - text: 'Hi, {{ slots.name }}.'
                buttons: [{title: '{name}', payload: '/greet{{"name": "{name}"}}'}]
            utter_filter: [{text: 'Hi, {{ name | title }}.', metadata: {template: jinja}}]
            utter_tested:
              - text: '{% if name is none %}Hi.{% else %}Hi, {{ name }}{{ "!" if age }}{% endif %}'
                metadata: {template: jinja}
            utter_basket: [{text: 'You have {{ slots.items }}.'}]
            utter_sum: [{text: 'It is {{ slots.price + 1 }}.'}]
        """),
    )
    reply = say("utter_plain", {"name": "{{ 7 * 7 }}"})
    assert (reply["text"], reply["buttons"][0]["payload"]) == (
        "Hi, {{ 7 * 7 }}.",
        '/greet{"name": "{{ 7 * 7 }}"}',
    )
    assert say("utter_filter", {"name": "ann"})["text"] == "Hi, Ann."
    assert [say("utter_tested", {"name": name})["text"] for name in (None, "Ann")] == ["Hi.", "Hi, Ann"]
    assert say("utter_basket", {"items": ["tea", "milk"]})["text"] == "You have tea, milk."
    for unset in (None, " ", "\ud83d"):
        for response in ("utter_plain", "utter_filter"):
            assert say(response, {"name": unset})["everlearn"]["source"] == "fallback"
    for unset in ([], ["tea", None], {"id": 1}):
        assert say("utter_basket", {"items": unset})["everlearn"]["source"] == "fallback"
    assert say("utter_sum", {"price": "private"})["everlearn"]["reason"].endswith("met TypeError")


def test_a_translation_wins_over_the_act_and_over_variations_with_none(bot):
    say = bot(
        "acts: {utter_fee: 'inform(fee={fee})'}",
        textwrap.dedent("""
            utter_fee:
              - text: 'It is {fee}.'
                translation: {de: 'Es kostet {fee}.', no: 'Det koster {fee}.'}
                buttons: [{title: Pay, payload: /pay, translation: {de: {title: 'Zahle {fee}'}}}]
              - {text: 'It costs {fee}.', buttons: [{title: Pay, payload: /pay}]}
        """),
    )
    say.site.teach({"act": "inform(fee=9)", "text": "That comes to 9."})
    for language, text, title in 4 * [
        ("de", "Es kostet 5.", "Zahle 5"),
        ("no", "Det koster 5.", "Pay"),
        ("en", "That comes to 5.", "Pay"),
    ]:
        reply = say("utter_fee", {"fee": 5, "language": language})
        assert (reply["text"], reply["buttons"]) == (text, [{"title": title, "payload": "/pay"}])


def test_the_built_in_flows_have_responses_unless_the_bot_has_its_own(bot):
    say = bot("", "utter_cannot_handle: [{text: Not here.}]")
    assert say("utter_cannot_handle")["text"] == "Not here."
    assert say("utter_can_do_something_else")["text"] == "What can I do for you?"
    flow = {"type": "flow", "flow_id": "transfer_money"}
    corrected = {"amount": {"value": 50, "filled_by": "LLM"}, "payee": {"value": "Ann", "filled_by": "LLM"}}
    correction = {"type": "pattern_correction", "corrected_slots": corrected}
    reply = in_flow(say, "utter_corrected_previous_input", flow, correction)
    assert reply["text"] == "All right, I'm changing amount to 50, and payee to Ann."
    asking = {"type": "pattern_collect_information", "collect": "interrupted_flow_to_continue"}
    resuming = {"type": "pattern_continue_interrupted", "interrupted_flow_options": "the transfer"}
    name = "utter_ask_continue_interrupted_flow_confirmation"
    assert in_flow(say, name, flow, resuming, asking)["text"] == "Shall we go back to the transfer?"
    assert in_flow(say, name, resuming, flow)["everlearn"]["source"] == "fallback"


@pytest.mark.parametrize(
    ("variation", "cause"),
    [
        ({"condition": "slots.age >"}, "ends too early"),
        ({"condition": "slots.age in [1]"}, "unexpected 'in'"),
        ({"condition": "(slots.age"}, r"lacks a '\)'"),
        ({"condition": "slots.name matches '('"}, "pattern is not valid"),
        ({"condition": "'{{ slots.name }}' = 'Ann'"}, "write slots.NAME"),
        ({"text": "{% if a %}", "metadata": {"template": "jinja"}}, "not valid Jinja"),
        ({"translation": {"de": "{{ slots.name | nofilter }}"}}, "not valid Jinja"),
        ({"buttons": [{"title": "a", "translation": {"de": "b"}}]}, "buttons.0.translation.de"),
    ],
)
def test_what_cannot_be_said_rightly_is_refused_at_the_start(tmp_path, limits, variation, cause):
    (tmp_path / "map.yml").write_text("responses_from: domain.yml")
    (tmp_path / "domain.yml").write_text(json.dumps({"responses": {"utter_a": [{"text": "a"} | variation]}}))
    with pytest.raises(InvalidInput, match=f"domain.yml: utter_a.*{cause}"):
        BotFiles(tmp_path / "map.yml", limits)
