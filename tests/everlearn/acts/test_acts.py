import contextlib
import json
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everlearn.acts import Item, parse_act, with_domain
from everlearn.core.errors import InvalidInput
from everlearn.core.json_text import parse_json
from everlearn.generation.shapes import shape_of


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
        ('inform(path="C:\\"; name="B")', [("path", "C:\\"), ("name", "B")]),
        ("inform(name=[name])", [("name", "[name]")]),
        ("goodbye", [(None, None)]),
        ("goodbye()", [(None, None)]),
        ("goodbye (  = ? ) @ thank ( none = none )", [(None, None)] * 2),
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
        [
            {"service": "Hotel_1", "actions": [{"act": "INFORM", "slot": "area", "values": ["north"]}]},
            {"service": "Hotel_2", "actions": [{"act": "REQUEST", "slot": "day", "values": []}]},
        ],
    ],
    ids=["ConvLab-2", "MultiWOZ", "ConvLab-3", "Schema-Guided", "its frames"],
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
        pytest.param("a(b=" + "(" * 300_000, "too long", id="endless"),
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


AWKWARD = [
    "Ben & Jerry's (north); annex",
    "[name]",
    "{0}",
    "\\1",
    "$5",
    "東京",
    "007",
    "12.50",
    "a=b",
    "1, 2",
    "@ x",
]
NAMES = st.sampled_from(["area", "check-in", "price range", "größe", "name"])
ANY_VALUE = st.sampled_from(AWKWARD) | st.text(min_size=1).map(str.strip).filter(
    lambda v: v not in ("", "none")
)


def values_of(*pieces):
    """What a notation with no escapes can hold."""
    words = st.sampled_from(
        ["Ely", "007", "12,50", "東京", "$5", "{0}", "\\1", "Bo's", "&", "@", "x (y; z)", *pieces]
    )
    return st.lists(words, min_size=1, max_size=4).map(" ".join)


def by_intent(items):
    return [(intent, list(group)) for intent, group in groupby(items, lambda item: item.intent)]


def typed(items, pair, within="; ", between=" ", call="{}({})"):
    return between.join(
        call.format(intent, within.join(map(pair, group))) for intent, group in by_intent(items)
    )


def quoted(item, quote='"'):
    return f"{item.slot}={quote}{item.value.replace(quote, chr(92) + quote)}{quote}"


def multiwoz(items):
    return {
        f"hotel-{intent}": [[item.slot, item.value] for item in group] for intent, group in by_intent(items)
    }


def schema_guided(items):
    actions = [{"act": item.intent, "slot": item.slot, "values": [item.value]} for item in items]
    return {"service": "Hotel_1", "actions": actions}


QUOTABLE = ANY_VALUE.filter(lambda value: not value.endswith("\\"))
NOTATIONS = {
    "ours": (ANY_VALUE, lambda items: [item.to_json() for item in items]),
    "ours, as text": (ANY_VALUE, lambda items: json.dumps([item.to_json() for item in items])),
    "slots": (
        ANY_VALUE,
        lambda items: [{"intent": item.intent, "slots": {item.slot: item.value}} for item in items],
    ),
    "ConvLab-2": (ANY_VALUE, lambda items: [[item.intent, "hotel", item.slot, item.value] for item in items]),
    "ConvLab-3": (
        ANY_VALUE,
        lambda items: {"non-categorical": [item.to_json() for item in items], "binary": []},
    ),
    "MultiWOZ": (ANY_VALUE, multiwoz),
    "Schema-Guided": (ANY_VALUE, schema_guided),
    "typed": (values_of("[a]", "a,"), lambda items: typed(items, "{0.slot}={0.value}".format)),
    "typed with commas": (values_of("[a]"), lambda items: typed(items, "{0.slot}={0.value}".format, ", ")),
    "typed with quotes": (QUOTABLE, lambda items: typed(items, quoted)),
    "RNNLG": (QUOTABLE, lambda items: typed(items, lambda item: quoted(item, "'"), ";", call="?{}({})")),
    "SC-GPT": (
        values_of("a;", "a,"),
        lambda items: typed(items, "{0.slot} = {0.value}".format, " ; ", " @ ", "{} ( {} )"),
    ),
    "ViGGO": (
        values_of("[a]", ",", ";", "=", ")"),
        lambda items: typed(items, "{0.slot}[{0.value}]".format, ", "),
    ),
}


@pytest.mark.parametrize("notation", NOTATIONS)
@settings(max_examples=60)
@given(data=st.data())
def test_an_act_survives_each_notation(notation, data, limits):
    values, write = NOTATIONS[notation]
    items = st.builds(Item, st.sampled_from(["inform", "offer"]), NAMES, values, st.just("hotel"))
    act = tuple(sorted(data.draw(st.lists(items, min_size=1, max_size=5)), key=lambda item: item.intent))
    assert with_domain(parse_act(write(act), limits), "hotel") == act


@given(pairs=st.lists(st.tuples(NAMES, values_of("[a]", ",", ";", ")")), min_size=1, max_size=5))
def test_an_act_survives_e2es_notation(pairs, limits):
    act = parse_act(", ".join(f"{slot}[{value}]" for slot, value in pairs), limits)
    assert act == tuple(Item("inform", *pair) for pair in pairs)


KEYS = st.sampled_from(
    ["intent", "slot", "slots", "value", "values", "domain", "literal", "act", "actions", "binary", "a-b"]
)


@given(
    written=st.recursive(
        st.none() | st.booleans() | st.integers() | KEYS,
        lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
        max_leaves=12,
    )
)
def test_any_json_is_read_or_refused(written, limits):
    with contextlib.suppress(InvalidInput):
        act = parse_act(written, limits)
        assert parse_act([item.to_json() for item in act], limits) == act


@pytest.mark.parametrize(
    ("written", "spoken", "unspoken"),
    [
        (
            {"Hotel-Request": [["Day", "?"]], "Hotel-Inform": [["Area", "north"], ["Stars", "dontcare"]]},
            ["north"],
            ["dontcare"],
        ),
        ([["Inform", "Hotel", "Parking", "none"], ["Inform", "Hotel", "Area", "north"]], ["north"], ["none"]),
        ([{"act": "OFFER", "slot": "time", "values": ["9 am", "11 am"]}], ["9 am", "11 am"], []),
        ([{"act": "INFORM", "slot": "has_wifi", "values": ["True"]}], [], ["True"]),
        ([{"act": "OFFER_INTENT", "slot": "intent", "values": ["ReserveHotel"]}], [], ["ReserveHotel"]),
        ("inform(name='a & b';dogsallowed=dont_care)", ["a & b"], ["dont_care"]),
    ],
)
def test_a_corpus_marker_is_expressed_and_a_value_is_spoken(sqlite_site, written, spoken, unspoken):
    text = sqlite_site.generate(written)["text"]
    assert [value for value in (*spoken, *unspoken) if value in text] == spoken
    assert "?" not in text[:-1]
