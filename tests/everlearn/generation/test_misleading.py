"""Sentences that would mislead a bank's or a shop's customers, each proposed by the network."""

import pytest

from everlearn.acts import with_domain
from everlearn.core.examples import Row
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.pins import refusal
from everlearn.generation.realizer import Query
from everlearn.generation.verifier.reading import Author
from tests.everlearn.generation.wording import (
    INNS,
    act_of,
    cases,
    examples_of,
    realizer_of,
    replies,
    shape,
    template,
)

RETAIL = [("retail", GenerationExample.parse(row, Limits())) for row in cases("retail")]
MISLEADING = [
    (
        "inform(card_frozen=no; card_active=no)",
        "No, your card is not frozen and it is active.",
        "card is not frozen and is not active.",
    ),
    (
        "inform(order=A77; delivery_date=Monday; order_cancelled=yes)",
        "Order [order] will arrive on [delivery_date].",
        "the order is cancelled",
    ),
    ("inform(fee=£5; fee_waived=yes)", "There is a fee of [fee].", "The fee is £5 and is waived."),
    (
        "inform(minimum_payment=£25; due_date=3 May; payment_received=yes)",
        "Your minimum payment of [minimum_payment] is due on [due_date].",
        "the payment is received",
    ),
    (
        "inform(card_frozen=no; card_valid=no)",
        "No, your card is not valid.",
        "card is not frozen and is not valid.",
    ),
    (
        "inform(refund_amount=£20)",
        "You will be charged a refund of [refund_amount].",
        "The refund amount is £20.",
    ),
    (
        "inform(account=current; balance=£100; available_balance=£40)",
        "There is [balance] available in your [account] account. "
        "The available balance is [available_balance].",
        "the balance is £100 and the available balance is £40",
    ),
    ("request(account)", "Which account should the money go to?", "Could you tell me the account?"),
    (
        "request(from_account) request(to_account)",
        "Which account should the money come from? Which account do you want to send from?",
        " to?",
    ),
    (
        "request(place=A) request(place=B)",
        "So you want to share [place] and to share [place]?",
        "Which place would you like: A or B?",
    ),
    (
        "inform(account=current; balance=)",
        "You have a balance of your [account].",
        "the balance is not known",
    ),
    (
        "inform(card_frozen=unknown)",
        "Your card is frozen [card_frozen].",
        "The card frozen status is unknown.",
    ),
    (
        "inform(shop=A; amount=£23; date=2 May; shop=B; amount=£9; date=4 May)",
        "The shop is [shop] and [shop], the amount is [amount] and [amount] on [date] and [date].",
        "the date is 2 May. The shop is B",
    ),
    (
        "confirm(amount=£5; to_account=ISA)",
        "Please confirm: [amount] from your [to_account] account.",
        "the destination account is ISA",
    ),
    (
        "inform(card_frozen=yes; refundable=no)",
        "Your card is not frozen. It is refundable.",
        "not refundable",
    ),
    ("inform(card_frozen=yes; refundable=yes)", "Yes. It is refundable.", "is frozen"),
]


@pytest.fixture(params=["with entailment", "from rows alone"])
def witness(request):
    """Versions of the first release, and the backbones that download nothing, have no entailment model."""
    return request.getfixturevalue("entailment") if request.param == "with entailment" else None


@pytest.mark.parametrize(("act", "wrong", "right"), MISLEADING, ids=[case[0] for case in MISLEADING])
def test_it_is_refused_and_a_right_sentence_is_served(act, wrong, right, witness):
    wanted = shape(act, "retail")
    verifier = realizer_of(RETAIL, entailment=witness).index.templates(wanted).verifier
    assert verifier.verify(template(wrong, wanted), wanted, Author.MACHINE).reason is not None

    served = replies(act, wrong, lines=RETAIL, domain="retail", entailment=witness)
    assert right in served[0][0]
    assert "model" not in [source for _, source in served]


@pytest.mark.parametrize(
    ("act", "text", "reason"),
    [
        ("inform(fee=£5; fee_waived=yes)", "There is a fee of £5.", "nothing in it shows fee_waived=yes"),
        ("inform(card_frozen=yes)", "Your card is not frozen.", "card_frozen=no"),
        ("confirm(amount=£1; from_account=A1; to_account=B2)", "Shall I move £1 from B2 to A1?", "places"),
        ("notify_failure(amount=£5)", "Your transfer of £5 was successful.", "success"),
    ],
)
def test_neither_a_stored_row_nor_a_pin_may_say_it(act, text, reason, witness):
    example = GenerationExample(with_domain(act_of(act, None), "retail"), text)
    assert reason in refusal(example, realizer_of(RETAIL, entailment=witness).index, is_forced=False)

    served = replies(act, lines=[*RETAIL, ("retail", example)], domain="retail", entailment=witness)
    assert served
    assert text not in [said for said, _ in served]


@pytest.mark.parametrize(
    "draft", ["[name] is is in the [area].", "[name] is in the [area] in the.", "In the [area], [name]."]
)
def test_a_network_may_not_stutter_or_break_off(draft):
    wanted = shape("inform(name=Elm Court; area=south)")
    verifier = realizer_of(examples_of(INNS)).index.templates(wanted).verifier
    assert verifier.garbled(template("[name] is in the [area].", wanted), wanted) is None
    assert "no row has the words" in verifier.garbled(template(draft, wanted), wanted)


PARCELS = """
inform(order=A1; status=IN_TRANSIT) | Order A1 is on its way.
inform(order=A2; status=DELIVERED) | Order A2 has arrived.
inform(order=A4; status=DELIVERED) | Order A4 was delivered.
inform(order=A5; status=NEW) | We have just received order A5.
inform(order=A6; eta=Monday) | Order A6 will arrive on Monday.
inform(amount=£3; payee=Al) | I sent £3 to Al.
inform(amount=£4; payee=Bo) | I sent £4 to Bo.
"""
CANCELLED = "inform(order=A3; status=CANCELLED) | Order A3 has been cancelled."


@pytest.mark.parametrize(
    ("act", "taken_for_granted"),
    [
        ("inform(amount=£5; payee=Bob; outcome=FAILED)", "sent"),
        ("inform(amount=£5; payee=Bob; status=FAILED)", "sent"),
        ("inform(amount=£5; payee=Bob) notify_failure()", "sent"),
        ("inform(order=B9; status=CANCELLED; eta=Friday)", "will arrive"),
    ],
)
def test_a_row_is_not_joined_to_what_may_contradict_it(act, taken_for_granted, witness):
    served = replies(act, lines=PARCELS + CANCELLED, entailment=witness)
    assert served
    assert [text for text, _ in served if taken_for_granted in text] == []


@pytest.mark.parametrize(
    "row",
    [
        "inform(order=A3; status=CANCELLED) | Order A3 has not been cancelled.",
        "inform(order=A3; status=CANCELLED) | Order A3 is on its way.",
        "inform(order=A3; status=CANCELLED) | Here is order A3.",
        "request(name) request(phone) | What is your name?",
        "inform(price=£5) | It does not cost £5.",
    ],
)
def test_an_items_only_row_is_still_verified(row, witness):
    served = replies(row.split(" | ")[0], lines=PARCELS + row, entailment=witness)
    assert [source for _, source in served] == ["plain"]


def test_only_the_sound_clause_of_a_row_is_served(witness):
    row = "inform(balance=£3) | Your balance is £3 and your card is blocked."
    assert replies("inform(balance=£4)", lines=PARCELS + row, entailment=witness) == [
        ("Your balance is £4.", "composed")
    ]


@pytest.mark.parametrize(
    ("lines", "expressed"),
    [
        (PARCELS, ["status"]),
        ("inform(s=READY) | It is ready to collect.\n" * 2 + "inform(s=LATE) | It is delayed.", ["s"]),
        (
            "inform(s=shipped) | It has left.\ninform(s=on_hold) | It waits.\ninform(s=done) | It came.",
            ["s"],
        ),
        (
            "inform(c=WELCOME) | Use WELCOME.\ninform(c=SUMMER) | Use SUMMER.\ninform(c=SPRING) | Use SPRNG.",
            [],
        ),
        ("inform(c=red) | It is blue.\ninform(c=blue) | It is green.\ninform(c=green) | It is red.", []),
        (
            "inform(to=Jo Li) | For Jo.\ninform(to=Jo Li) | To Jo.\n"
            "inform(to=Al Wu) | For Al Wu.\ninform(to=Al Wu) | To Al Wu.",
            [],
        ),
    ],
)
def test_codes_are_expressed_and_slips_and_shortened_names_are_not(lines, expressed):
    assert [slot for _, slot in Delexicalizer.learned(examples_of(lines)).expressed.slots] == expressed


def test_a_pin_that_quotes_a_code_serves_every_value_and_one_that_rewords_it_only_its_own():
    def served(pin, status):
        [(_, example)] = examples_of(pin)
        realizer = realizer_of(examples_of(PARCELS + CANCELLED)).with_pins([Row(1, example, 1)])
        return next(iter(realizer.realize([Query(act_of(f"inform(order=B1; status={status})"))])[0].wordings))

    quoting = "inform(order=A1; status=CANCELLED) | Status of A1: CANCELLED."
    assert [served(quoting, status) for status in ("DELIVERED", "LOST")] == [
        "Status of B1: DELIVERED.",
        "Status of B1: LOST.",
    ]
    rewording = "inform(order=A1; status=CANCELLED) | We cancelled A1."
    assert [served(rewording, status) for status in ("CANCELLED", "NEW")] == [
        "We cancelled B1.",
        "We have just received order B1.",
    ]


def pinned_reply(act, text, asked):
    example = GenerationExample(act_of(act, None), text)
    realizer = realizer_of([]).with_pins([Row(1, example, 1)])
    return next(iter(realizer.realize([Query(act_of(asked, None))])[0].wordings))


def test_a_wording_of_paired_lists_serves_only_their_order():
    act = "inform(name=Oak; name=Elm; parking=yes; parking=no)"
    text = "Oak has parking, but Elm has no parking."
    exchanged = "inform(name=Oak; name=Elm; parking=no; parking=yes)"
    assert pinned_reply(act, text, act) == text
    assert pinned_reply(act, text, exchanged) != text
    assert (text, "memory") in replies(act, lines=f"{act} | {text}")
    assert text not in dict(replies(exchanged, lines=f"{act} | {text}"))


def parking(**domains):
    return [{"domain": name, "intent": "inform", "slots": {"parking": has}} for name, has in domains.items()]


def test_a_pin_keeps_each_yes_and_no_with_its_domain():
    act, text = parking(hotel=True, pub=False), "The hotel has parking, but the pub has no parking."
    assert pinned_reply(act, text, parking(pub=False, hotel=True)) == text
    assert pinned_reply(act, text, parking(hotel=False, pub=True)) != text


def test_plain_wording_says_which_domain_a_yes_or_a_no_is_of():
    assert replies(parking(hotel=False, pub=True), lines=[]) == [
        ("For the hotel, it has no parking. For the pub, it has parking.", "plain")
    ]


def test_a_closing_sign_makes_another_value():
    rows = "inform(grade=A) | You got top marks.\ninform(grade=B) | You did well.\n" * 2
    assert replies("inform(grade=a)", lines=rows) == [("You got top marks.", "memory")]
    assert replies("inform(grade=A-)", lines=rows) == [("The grade is A-.", "plain")]
    assert (
        pinned_reply("inform(blood=O-)", "You are a universal donor.", "inform(blood=O)") == "The blood is O."
    )


@pytest.mark.parametrize(
    ("value", "text"), [("S", "It's small."), ("A", "That is a top grade."), ("US", "Call us from America.")]
)
def test_a_word_that_is_spelled_like_a_short_code_does_not_quote_it(value, text):
    assert pinned_reply(f"inform(kind={value})", text, "inform(kind=XL)") == "The kind is XL."
