import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.acts import Item, parse_act, with_domain
from everlearn.errors import InvalidInput
from everlearn.generation.shapes import shape_of
from everlearn.json_text import parse_json


@pytest.mark.parametrize(
    ("typed", "items"),
    [
        (
            "inform(name=Zizzi; area=centre) request(time)",
            [("name", "Zizzi"), ("area", "centre"), ("time", None)],
        ),
        ("inform(name=Zizzi, price range=low)", [("name", "Zizzi"), ("price range", "low")]),
        (
            "inform(address=1 Mill Road, Ely; price=12,50)",
            [("address", "1 Mill Road, Ely"), ("price", "12,50")],
        ),
        ("inform(name=Ben & Jerry's (north))", [("name", "Ben & Jerry's (north)")]),
        ("inform(name='Ben & Jerry's (north); annex')", [("name", "Ben & Jerry's (north); annex")]),
        ("inform(name=“A; B”; größe=007)", [("name", "A; B"), ("größe", "007")]),
        ("inform(name='t Hoekje; area='west')", [("name", "'t Hoekje"), ("area", "west")]),
        ("request(day, check-in)", [("day", None), ("check-in", None)]),
        ("inform ( name = x ) @ request ( near = ? )", [("name", "x"), ("near", "?")]),
        ("?select(dogs='yes';dogs=dont_care)", [("dogs", "yes"), ("dogs", "dont_care")]),
        (
            "inform ( fee = sorry; not known ; name = a & b @ c )",
            [("fee", "sorry; not known"), ("name", "a & b @ c")],
        ),
        (
            "name[The Mill, [Old]], customer rating[5 out of 5]",
            [("name", "The Mill, [Old]"), ("customer rating", "5 out of 5")],
        ),
        (
            "inform(name[X (2004)], genres[a, b], specifier[])",
            [("name", "X (2004)"), ("genres", "a, b"), ("specifier", None)],
        ),
        ("inform(name=[name])", [("name", "[name]")]),
        ("goodbye", [(None, None)]),
        ("goodbye()", [(None, None)]),
    ],
)
def test_typed_acts_are_read(typed, items, limits):
    assert [(item.slot, item.value) for item in parse_act(typed, limits)] == items


@pytest.mark.parametrize(
    "written",
    [
        [["Inform", "Hotel", "Area", "north"], ["Request", "Hotel", "Day", "?"]],
        {"Hotel-Inform": [["Area", "north"]], "Hotel-Request": [["Day", "?"]]},
        {
            "binary": [{"intent": "request", "domain": "hotel", "slot": "day"}],
            "non-categorical": [
                {"intent": "inform", "domain": "hotel", "slot": "area", "value": "north", "start": 4}
            ],
            "categorical": [],
        },
        {
            "service": "Hotel_2",
            "actions": [
                {"act": "INFORM", "slot": "area", "values": ["north"], "canonical_values": ["N"]},
                {"act": "REQUEST", "slot": "day", "values": []},
            ],
        },
    ],
    ids=["ConvLab-2", "MultiWOZ", "ConvLab-3", "Schema-Guided"],
)
def test_each_corpus_notation_gives_the_same_act(written, limits):
    act, ours = (
        parse_act(written, limits),
        with_domain(parse_act("inform(area=north) request(day)", limits), "hotel"),
    )
    assert (shape_of(act), act[0].value) == (shape_of(ours), "north")


def test_multiwozs_none_denies_nothing(limits):
    act = parse_act({"Hotel-Inform": [["Parking", "none"]], "general-bye": [["none", "none"]]}, limits)
    assert act == (Item("Inform", "Parking", None, "Hotel"), Item("bye", None, None, "general"))


def test_json_values_keep_their_spelling(limits):
    written = parse_json(
        '{"intent": "inform", "slots": {"price": 12.50, "wifi": true, "day": ["Mo", 2]}}', limits
    )
    assert [item.value for item in parse_act(written, limits)] == ["12.50", "true", "Mo", "2"]


def test_a_zero_or_false_value_is_a_value(limits):
    act = parse_act({"intent": "inform", "slots": {"fee": 0, "wifi": False}}, limits)
    assert [item.value for item in act] == ["0", "false"]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("inform(name=Zizzi", "expected ')'"),
        ("it is in the north", "expected '('"),
        ("", "empty"),
        ([], "empty"),
        (7, "not a number"),
        ([{"intent": "inform"}, {"slot": "area"}], "act item 2: 'intent' is missing"),
        ([{"intent": "inform", "vaule": "x"}], "did you mean 'value'"),
        ([{"intent": "inform", "slot": "a", "value": {"b": 1}}], "not an object"),
        ([{"intent": "inform"}] * 65, "EVERLEARN_MAX_ACT_ITEMS"),
        (f"inform(name={'x' * 1001})", "EVERLEARN_MAX_VALUE_CHARS"),
    ],
)
def test_a_bad_act_is_refused_with_the_cause(written, cause, limits):
    with pytest.raises(InvalidInput) as refusal:
        parse_act(written, limits)
    assert cause in str(refusal.value)


@given(value=st.text(st.characters(exclude_characters="\\"), min_size=1).map(str.strip).filter(bool))
def test_any_value_survives_quoting(value, limits):
    quoted = value.replace('"', '\\"')
    assert parse_act(f'inform(name="{quoted}"; stars=4)', limits)[0] == Item("inform", "name", value)


@given(text=st.text("ab ()=;,'\"\\@?[]{"))
def test_any_text_is_read_or_refused(text, limits):
    with contextlib.suppress(InvalidInput):
        assert all(item.intent for item in parse_act(text, limits))
