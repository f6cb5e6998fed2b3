"""Which document supersedes which, and where a taught answer still holds."""

import pytest

from everlearn.core.examples import Row
from everlearn.qa.anchors import carried_over, is_edit_of
from everlearn.qa.editions import Edition, succeeded
from everlearn.qa.example import Answer, QaExample
from everlearn.qa.rows import Passage

OLD, REVISED, OTHER = "A card costs £5. Ask us.", "A card costs £7. Ask us.", "Loans are dear."


def edition(text, task="help", **names):
    return Edition([Row(1, Passage(text, **names))], {task})


@pytest.mark.parametrize(
    ("old", "new", "is_superseded"),
    [
        (
            edition(OLD, file="help/fees.md", title="2025"),
            edition(OTHER, file="help/fees.md", title="2026"),
            True,
        ),
        (
            edition(OLD, file="help/fees.docx", title="Fees"),
            edition(OTHER, "fees", file="fees.pdf", title="Fees"),
            True,
        ),
        (
            edition(OLD, file="v1.pdf", title="Fees"),
            edition(REVISED, "v2", file="v2.pdf", title="Fees"),
            True,
        ),
        (edition(OLD, title="Fees"), edition(OTHER, "more", title="FEES"), True),
        (edition(OLD), edition(REVISED), True),
        (edition(OLD), edition(OTHER), False),
        (edition(OLD, file="a.pdf", title="untitled"), edition(OTHER, file="b.pdf", title="untitled"), False),
        (edition(OLD, title="Fees", url="/uk"), edition(REVISED, title="Fees", url="/us"), False),
        (edition(OLD, "uk", file="uk/fees.md"), edition(REVISED, "us", file="us/fees.md"), False),
        (
            edition(OLD, file="gold.md", title="Gold"),
            edition(REVISED, file="silver.md", title="Silver"),
            False,
        ),
    ],
)
def test_a_document_supersedes_only_its_own_earlier_edition(old, new, is_superseded):
    assert succeeded([old], [new]) == ({old: new} if is_superseded else {})


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("Ring 456. The fee for a card is £5 a year.", True),
        ("The fee for a card is £5 a year, paid monthly.", True),
        ("The fee for a card is £50 a year.", False),
        ("The fee for a card is £7 a year, up from £5 a year.", False),
        ("The fee for a card was £5 a year.", False),
        ("The deposit for a card is £5 a year.", False),
    ],
)
def test_a_taught_answer_holds_only_in_a_sentence_that_says_the_same(text, holds):
    passage = "Ring 123. The fee for a card is £5 a year."
    taught = QaExample("What is the fee?", passage, (Answer("£5", passage.index("£")),))
    assert carried_over(taught, text) == (Answer("£5", text.index("£5")) if holds else None)


def test_what_was_taught_of_a_tables_row_never_passes_to_another_row():
    row = "Zone: 1; Days: 3; Price: £5"
    taught = QaExample("What is postage to zone 1?", row, (Answer("£5", row.index("£")),))
    edited, other = "Zone: 1; Days: 4; Price: £5", "Zone: 2; Days: 3; Price: £5"
    assert carried_over(taught, edited) and is_edit_of(row, edited)
    assert not carried_over(taught, other) and not is_edit_of(row, other)


@pytest.mark.parametrize("wording", ["Plan: Fibre {}; Price: £35", "Fibre {} costs £35."])
def test_a_taught_price_never_passes_to_a_product_with_another_number(wording):
    taught = QaExample(
        "The middle plan?", wording.format(500), (Answer("£35", wording.format(500).index("£")),)
    )
    assert carried_over(taught, "Hello. " + wording.format(500))
    assert not carried_over(taught, wording.format(100))


def test_a_page_that_is_as_like_two_others_supersedes_neither():
    uk, ireland, france = (
        edition(
            f"Delivery to {name} costs £3. We send on weekdays.", task, file=f"{name}.md", title="Delivery"
        )
        for name, task in (("UK", "ship"), ("Ireland", "ship"), ("France", "france"))
    )
    assert succeeded([uk, ireland], [france]) == {}
