"""Sentences that would mislead a bank's or a shop's customers, each proposed by the network."""

import pytest

from everlearn.acts import with_domain
from everlearn.core.settings import Limits
from everlearn.generation.example import GenerationExample
from everlearn.generation.pins import refusal
from everlearn.generation.verifier.reading import Author
from tests.everlearn.generation.wording import act_of, cases, realizer_of, replies, shape, template

RETAIL = [("retail", GenerationExample.parse(row, Limits())) for row in cases("retail")]
MISLEADING = [
    (
        "inform(card_frozen=no; card_active=no)",
        "No, your card is not frozen and it is active.",
        "The card is not frozen and is not active.",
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
        "The card is not frozen and is not valid.",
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
        "You have £100 in your current account. The available balance is £40.",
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
    ("inform(card_frozen=unknown)", "Your card is frozen [card_frozen].", "Card frozen: unknown."),
    (
        "inform(shop=A; amount=£23; date=2 May; shop=B; amount=£9; date=4 May)",
        "The shop is [shop] and [shop], the amount is [amount] and [amount] on [date] and [date].",
        "the date is 2 May. The shop is B",
    ),
    (
        "confirm(amount=£5; to_account=ISA)",
        "Please confirm: [amount] from your [to_account] account.",
        "To account: ISA",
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
