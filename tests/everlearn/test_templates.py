import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.acts import Item, parse_act
from everlearn.core.settings import Limits
from everlearn.generation.example import GenerationExample
from everlearn.generation.filling import fill
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.networks.lexicon import detokenize, tokenize
from everlearn.generation.plain import plain_wording
from everlearn.generation.shapes import readable, shape_of
from everlearn.generation.templates import align

AWKWARD = [
    "Ben & Jerry's (north); annex",
    "[name]",
    "{0}",
    r"\1",
    "$5",
    "東京",
    "007",
    "\ue000inform:area\ue001",
]


def aligned(act, text):
    return align(parse_act(act, Limits()), text)


@pytest.mark.parametrize(
    ("act", "text", "template"),
    [
        (
            "inform(stars=4; people=4; time=14:40)",
            "At 14:40, for 4 people, with 4 stars.",
            "At [inform:time], for [inform:people] people, with [inform:stars] stars.",
        ),
        (
            "inform(stars=4)",
            "It has 4 stars, from 4.50 or 14:4.",
            "It has [inform:stars] stars, from 4.50 or 14:4.",
        ),
        ("inform(area=north; road=North Road)", "North Road is north.", "[inform:road] is [inform:area]."),
        ("inform(name=Kettle 's yard)", "I 'd try kettle's Yard .", "I'd try [inform:name]."),
        (
            "inform(city=東京; rooms=3)",
            "東京には3部屋あります。",
            "[inform:city]には[inform:rooms]部屋あります。",
        ),
        ("inform(type=inn)", "there are inn -s .", "there are [inform:type]s."),
        ("inform(city=서울)", "호텔은 서울에 있습니다.", "호텔은 [inform:city]에 있습니다."),
        ("inform(parking=no)", "There is no parking.", "There is no parking."),
        ("offer_intent(intent=BookTable)", "Shall I book?", "Shall I book?"),
    ],
)
def test_values_become_placeholders(act, text, template):
    row = aligned(act, text)
    assert (readable(row.template), row.fault) == (template, None)


@pytest.mark.parametrize(("text", "fault"), [("It has two.", "nowhere"), ("2 rooms, yes, 2.", "twice")])
def test_a_text_that_does_not_say_a_value_once_is_faulted(text, fault):
    assert fault in aligned("inform(rooms=2)", text).fault


@pytest.mark.parametrize("value", AWKWARD)
def test_a_value_is_filled_in_as_given(value):
    template = aligned("inform(name=A1; area=B1)", "A1 is in B1.").template
    act = (Item("inform", "name", value), Item("inform", "area", "west"))
    assert fill(template, act, shape_of(act)) == f"{value} is in west."


def test_a_repeated_slot_is_filled_in_order(limits):
    template = aligned("offer(name=X; name=Y)", "Try Y or X.").template
    act = parse_act("offer(name=A; name=B)", limits)
    assert fill(template, act, shape_of(act)) == "Try A or B."


def test_two_domains_cannot_swap_their_prices():
    taxi, hotel = Item("inform", "price", "£9", "taxi"), Item("inform", "price", "£80", "hotel")
    template = align((taxi, hotel), "The taxi is £9 and the room £80.").template
    assert fill(template, (hotel, taxi), shape_of((hotel, taxi))) == "The taxi is £9 and the room £80."


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("inform(price=5)", "It's £5. I'm told that BBC staff (all of them) agree!"),
        ("inform(stars=4)", "A 4-star hotel. Größer geht's nicht."),
        ("inform(city=東京)", "ホテルは東京にあります。"),
    ],
)
def test_tokens_join_to_the_same_sentence(act, text):
    template = aligned(act, text).template
    assert detokenize(tokenize(template)) == template


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("request(day) inform(name=Alder Inn)", "The name is Alder Inn. Could you tell me the day?"),
        ("select(day=Monday; day=Friday)", "The day is Monday or Friday. Which would you prefer?"),
        (
            "nooffer(area=west) reqmore()",
            "Sorry, I found no match where the area is west. Can I help with anything else?",
        ),
        ("request(parking=no)", "For parking, the answer is no. Is that what you would like?"),
        ("inform(parking=False)", "For parking, the answer is no."),
        ("inform(hasWifi=no; petsallowed=yes)", "It does not have wifi and pets are allowed."),
        ("inform(price_range=dontcare)", "The price range does not matter."),
        ("cancel_order(id=007)", "Cancel order: the id is 007."),
        ([{"intent": "inform", "slot": "bar", "value": "None", "literal": True}], "The bar is None."),
    ],
)
def test_plain_wording(act, text, limits):
    assert plain_wording(parse_act(act, limits)) == text


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["inform", "request", "confirm", "bye", "select", "new_one"]),
            st.sampled_from([None, "name", "check-in", "größe"]),
        ),
        min_size=1,
        max_size=len(AWKWARD),
    )
)
def test_plain_wording_says_every_value_once(items):
    act = tuple(Item(intent, slot, value) for (intent, slot), value in zip(items, AWKWARD, strict=False))
    assert [plain_wording(act).count(item.value) for item in act] == [1] * len(act)


def test_ser_counts_missing_repeated_and_extra_values():
    shape = shape_of(parse_act("inform(name=A; area=B; wifi=yes) request(day)", Limits()))
    said = aligned("inform(name=A; phone=C)", "A, A, on C.").template
    assert slot_error_rate([said], [shape]) == 150
    assert slot_error_rate(["Bye."], [aligned("bye", "Bye.").shape]) is None


def test_bleu_takes_any_reference_of_the_same_act():
    rows = [aligned("bye", "Have a very nice day."), aligned("bye", "See you again soon, then.")]
    rows.append(aligned("greet", "Hello there, my good friend."))
    shapes, references = [row.shape for row in rows], [row.template for row in rows]
    assert bleu([references[1], references[0], references[2]], shapes, references) == pytest.approx(1)
    assert bleu([references[2], references[2], references[0]], shapes, references) < 0.1


@pytest.mark.parametrize("corpus", ["multiwoz/hotel", "sgd/restaurants"])
def test_nearly_all_real_rows_align(corpus, public_data, limits):
    with gzip.open(public_data / "generation" / corpus / "train.jsonl.gz", "rt") as lines:
        examples = [GenerationExample.parse(json.loads(line), limits) for line in lines]
    faults = [align(example.act, example.text).fault for example in examples]
    assert faults.count(None) > 0.9 * len(faults)
