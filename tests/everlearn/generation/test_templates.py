import gzip
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.acts import Item, parse_act
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.filling import fill
from everlearn.generation.lang import ENGLISH, NEUTRAL
from everlearn.generation.metrics import bleu, slot_error_rate
from everlearn.generation.networks.lexicon import detokenize, tokenize
from everlearn.generation.shapes import readable, shape_of
from everlearn.generation.templates import align as align_in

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


def align(act, text):
    return align_in(act, shape_of(act), text, ENGLISH)


def filled(template, act, language=ENGLISH):
    return fill(template, act, shape_of(act), language)


def plain_wording(act, language=ENGLISH):
    return filled(language.plain(shape_of(act), {"steam": "Steam"}), act, language)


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
        ("inform(rooms=2)", "It has two rooms.", "It has [inform:rooms] rooms."),
        ("inform(weight=5)", "It weighs 5kg.", "It weighs [inform:weight]kg."),
        ("inform(size=M)", "I'm sending size M.", "I'm sending size [inform:size]."),
        ("inform(parking=no)", "There is no parking.", "There is no parking."),
        ("offer_intent(intent=BookTable)", "Shall I book?", "Shall I book?"),
    ],
)
def test_values_become_placeholders(act, text, template):
    row = aligned(act, text)
    assert (readable(row.template), row.fault) == (template, None)


@pytest.mark.parametrize(
    ("text", "fault"),
    [("It has three.", "nowhere"), ("It is on the 2nd floor.", "nowhere"), ("2 rooms, yes, 2.", "twice")],
)
def test_a_text_that_does_not_say_a_value_once_is_faulted(text, fault):
    assert fault in aligned("inform(rooms=2)", text).fault


@pytest.mark.parametrize(
    ("act", "template"),
    [
        ("inform(adults=2; children=2)", "Adults: [inform:adults], children: [inform:children]."),
        ("inform(fee=2; deposit=2)", "The fee is [inform:fee] and deposit is [inform:deposit]."),
        ("inform(fee=2; price=2)", "The price is [inform:price] and the fee is [inform:fee]."),
        (
            "inform(old_price=2; new_price=2)",
            "The old price is [inform:old_price]. The new price is [inform:new_price].",
        ),
    ],
)
def test_equal_values_go_to_the_slot_that_their_own_clause_names(act, template):
    row = aligned(act, re.sub(r"\[.*?\]", "2", template))
    assert (readable(row.template), row.fault) == (template, None)


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("inform(min_price=£5; max_price=£5)", "The lowest price is £5 and the highest price is £5."),
        ("inform(check_in=12:00; check_out=12:00)", "Check-out is at 12:00. Check-in is at 12:00."),
        ("inform(adults=2; children=2)", "Adults 2 children 2"),
    ],
)
def test_equal_values_that_could_be_exchanged_are_faulted(act, text):
    assert "does not tell them apart" in (aligned(act, text).fault or "")


@pytest.mark.parametrize("value", AWKWARD)
def test_a_value_is_filled_in_as_given(value):
    template = aligned("inform(name=A1; area=B1)", "A1 is in B1.").template
    act = (Item("inform", "name", value), Item("inform", "area", "west"))
    assert filled(template, act) == f"{value} is in west."


def test_a_repeated_slot_is_filled_in_order(limits):
    template = aligned("offer(name=X; name=Y)", "Try Y or X.").template
    act = parse_act("offer(name=A; name=B)", limits)
    assert filled(template, act) == "Try A or B."


def test_two_domains_cannot_swap_their_prices():
    taxi, hotel = Item("inform", "price", "£9", "taxi"), Item("inform", "price", "£80", "hotel")
    equal = align((Item("inform", "price", "£9", "hotel"), taxi), "The taxi is £9 and the room £9.")
    assert filled(equal.template, (hotel, taxi)) == "The taxi is £9 and the room £80."
    template = align((taxi, hotel), "The taxi is £9 and the room £80.").template
    assert filled(template, (hotel, taxi)) == "The taxi is £9 and the room £80."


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
        ("select(day=Monday; day=Friday)", "Which day would you like: Monday or Friday?"),
        ("request(place=A) request(place=B)", "Which place would you like: A or B?"),
        (
            "nooffer(area=west; pool=yes) reqmore()",
            "Sorry, I found no match with a pool where the area is west. Can I help with anything else?",
        ),
        ("inform_count(count=1; near=dontcare)", "There is 1 match, regardless of what it is near."),
        ("request(parking=no)", "It has no parking. Is that what you would like?"),
        ("inform(parking=False)", "It has no parking."),
        ("inform(card_frozen=no; card_active=no)", "The card is not frozen and is not active."),
        ("inform(fee=£5; fee_waived=yes)", "The fee is £5 and is waived."),
        ("inform(order_cancelled=yes)", "The order is cancelled."),
        ("inform(available_on_steam=no)", "It is not available on Steam."),
        ("inform(hasWifi=no; petsallowed=yes)", "It has no wifi. Pets are allowed."),
        ("inform(hasusbport=true; serves_alcohol=no)", "It does not serve alcohol and has a USB port."),
        ("inform(name=Oak; familyFriendly=yes; near=Elm)", "Oak is family friendly and is near Elm."),
        ("inform(genres=action, puzzle)", "The genres are action, puzzle."),
        ("inform(day=Monday; day=Friday)", "The days are Monday and Friday."),
        ("inform(people=3)", "The number of people is 3."),
        ("inform(account=current; balance=)", "The account is current and the balance is not known."),
        ("inform(card_frozen=unknown)", "The card frozen status is unknown."),
        ("inform(gluten_free=yes)", "Gluten free: yes."),
        (
            "inform(shop=A; amount=£23; shop=B; amount=£9)",
            "The shop is A and the amount is £23. The shop is B and the amount is £9.",
        ),
        ("inform(price_range=dontcare)", "The price range does not matter."),
        ("request(arriveby; from_account)", "Could you tell me when it arrives and the source account?"),
        ("offer_intent(intent=FreezeCard)", "Would you like to freeze the card?"),
        (
            "verify_attribute(name=Doom; has_multiplayer=no)",
            "Please confirm: Doom has no multiplayer. Is that right?",
        ),
        ("notify_payment_failed(amount=£5)", "The payment has failed. The amount is £5."),
        ("report_outage(area=Ely)", "This is a notice about the outage. The area is Ely."),
        ("inform(from_price=£3; to_price=£4)", "The price goes from £3 to £4."),
        ("inform(rent_from=£3; rent_to=£4)", "The rent is from £3 to £4."),
        ("inform(you_pay=£3; fee_applies=no)", "You pay £3 and the fee does not apply."),
        ("inform(name=Rex; microchipped=yes)", "Rex is microchipped."),
        ("remind(class_date=Monday; class_time=6pm)", "Just a reminder: the class is on Monday at 6pm."),
        ("notify_cancelled(day=Monday)", "That has been cancelled. The day is Monday."),
        ("inform(amount_owed=£3)", "The amount owed is £3."),
        ("inform(balance_paid=no)", "The balance is not paid."),
        ("inform(payout_taxable=no)", "The payout is not taxable."),
        ("inform(overpayment=£3; overpayment_refunded=no)", "The overpayment is £3 and is not refunded."),
        ("inform(roaming_included=yes)", "Roaming is included."),
        ("inform(not_refundable=yes; never_used=no)", "It is not refundable. Never used: no."),
        ("select(parking=yes; parking=no)", "Would you prefer that it has parking, or not?"),
        ("inform(fees=12.50)", "The fees are 12.50."),
        ("inform(guests=0; rooms=2)", "The number of guests is 0 and the number of rooms is 2."),
        (
            "inform_count(count=3; area=north) inform_count(count=2; area=south)",
            "There are 3 matches where the area is north. There are 2 matches where the area is south.",
        ),
        ("inform_count(count=3; count=2)", "I found some matches where there are 3 and 2 matches."),
        (
            "nooffer(day=Monday; pool=yes) nooffer(day=Friday; pool=no)",
            "Sorry, I found no match with a pool where the day is Monday. "
            "Sorry, I found no match with no pool where the day is Friday.",
        ),
        ("notify_not_delivered(order=5)", "That has not been delivered. The order is 5."),
        ("payment_not_yet_received()", "The payment has not yet been received."),
        ("inform(not_available_on=Monday)", "Not available on: Monday."),
        ("request_denied(order=5)", "The request has been denied. The order is 5."),
        ("request_not_approved(order=5)", "The request has not been approved. The order is 5."),
        ("cancel_order(id=007)", "This is to cancel the order. The ID is 007."),
        ([{"intent": "inform", "slot": "bar", "value": "None", "literal": True}], "The bar is None."),
    ],
)
def test_plain_wording(act, text, limits):
    assert plain_wording(parse_act(act, limits)) == text


def test_outside_english_plain_wording_has_no_word_of_its_own(limits):
    act = parse_act("notify_failure() inform(größe=20; parkplatz=no) request(tag)", limits)
    assert plain_wording(act, NEUTRAL) == "✗\nGröße: 20; Parkplatz: ✗\nTag: ?"


INTENTS = [
    "inform",
    "request",
    "confirm",
    "bye",
    "select",
    "new_one",
    "inform_count",
    "nooffer",
    "ask_it",
    "_",
]
SLOTS = [
    None,
    "name",
    "count",
    "check-in",
    "größe",
    "€",
    "is_on",
    "near",
    "to",
    "leave_at",
    "num",
    "has",
    "_",
]


@given(
    st.lists(
        st.tuples(st.sampled_from(INTENTS), st.sampled_from(SLOTS), st.sampled_from(["a", "b"])),
        min_size=1,
        max_size=len(AWKWARD),
    ),
    st.lists(
        st.tuples(st.sampled_from(SLOTS), st.sampled_from([None, "yes", "no", "none", "dontcare", "?"]))
    ),
    st.sampled_from([ENGLISH, NEUTRAL]),
)
def test_plain_wording_says_every_value_once(items, unquoted, language):
    quoted = [
        Item(intent, slot, value, domain)
        for (intent, slot, domain), value in zip(items, AWKWARD, strict=False)
    ]
    act = (*quoted, *(Item(items[0][0], slot, value, "a") for slot, value in unquoted))
    assert [plain_wording(act, language).count(item.value) for item in quoted] == [1] * len(quoted)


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


@pytest.mark.parametrize("corpus", ["multiwoz/hotel", "sgd/restaurants", "viggo"])
def test_nearly_all_real_rows_align(corpus, public_data, limits):
    with gzip.open(public_data / "generation" / corpus / "train.jsonl.gz", "rt") as lines:
        examples = [GenerationExample.parse(json.loads(line), limits) for line in lines]
    rows = [("", example) for example in examples]
    faults = [row.fault for row in Delexicalizer.learned(rows).rows(rows)]
    assert faults.count(None) > 0.9 * len(faults)
