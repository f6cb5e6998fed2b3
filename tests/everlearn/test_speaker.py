"""Candidates from stored rows and their pieces, beside a network that says what each test tells it to."""

import pytest

from everlearn.generation.filling import fill, misfit
from everlearn.generation.realizer import Realizer
from everlearn.generation.shapes import shape_of
from everlearn.generation.template_index import TemplateIndex
from tests.everlearn.wording import INNS, act_of, phrasebook, rows_of, shape, template


class Scripted:
    def __init__(self, *sentences):
        self.sentences = sentences

    def propose(self, shapes):
        return [[template(sentence, one) for sentence in self.sentences] for one in shapes]


def replies(written, *proposals, book=None, domain="inns"):
    act = act_of(written, domain)
    [choices] = Realizer(Scripted(*proposals), book or phrasebook()).choices([shape_of(act)])
    return [(fill(choice.template, act, shape_of(act)), choice.source) for choice in choices]


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("request(return_date) inform(price=£7)", "It costs £7 a night. When will you be back?"),
        ("inform(phone=0800) notify_success()", "Your room is booked. The phone number is 0800."),
        ("offer(name=A; name=B; name=C)", "How about A, B or C?"),
        (
            "offer(name=Ivy; rating=5; pool_size=8 m)",
            "Ivy is a hotel with a 5 star rating. It has an 8 m pool.",
        ),
        ("inform_count(count=1; pool_size=9 m)", "There is 1 hotel with a 9 m pool."),
        ("inform(name=Ivy; parking=yes; has_wifi=no)", "Ivy has parking. It has no wifi."),
    ],
)
def test_pieces_of_rows_word_a_new_shape(act, text):
    assert (text, "composed") in replies(act)[:3]


def test_a_failure_is_not_split_into_statements():
    lines = INNS + "inform_no_match(area=west) | There is no hotel in the west."
    assert replies("inform_no_match(area=east; price=£5)", book=phrasebook(lines)) == []


def test_of_a_networks_beam_only_what_is_true_and_reads_well_is_served():
    beam = [
        "It costs [late_fee] a night.",
        "The late fee it is late fee is [late_fee].",
        "The late fee is [late_fee].",
    ]
    assert replies("inform(late_fee=£3)", *beam) == [("The late fee is £3.", "model")]


@pytest.mark.parametrize(
    "fact", ["It costs 40 pounds.", "Ask for Gordon.", "It has a sauna.", "Try Elm Court too."]
)
def test_a_fact_that_a_row_added_never_appears(fact):
    lines = INNS + "".join(f"inform(name=N{n}; area=a{n}) | N{n} is in the a{n}.\n" for n in range(4))
    lines += f"inform(name=Oak; area=west) | You will find Oak in the west. {fact}"
    for act in ("inform(name=Ivy; area=east)", "inform(name=Ivy; area=east) request(return_date)"):
        said = replies(act, f"[name] is in the [area]. {fact}", book=phrasebook(lines))
        assert said
        assert not any(fact in text for text, _ in said)


def test_an_apology_is_borrowed_from_another_domain():
    cabs = rows_of("inform(fare=£5) | The fare is £5.", "cabs")
    book = TemplateIndex([*rows_of("notify_failure() | Sorry, I was unable to do that."), *cabs])
    assert replies("inform(fare=£2) notify_failure()", book=book, domain="cabs") == [
        ("Sorry, I was unable to do that. The fare is £2.", "composed")
    ]


def test_a_language_without_spaces_is_composed_with_every_value():
    book = phrasebook("inform(city=東京) | ホテルは東京にあります。\nrequest(day) | 何日ですか？")
    assert replies("inform(city=京都) request(day)", book=book) == [
        ("ホテルは京都にあります。何日ですか？", "composed")
    ]


@pytest.mark.parametrize(
    ("row", "act", "text"),
    [
        ("inform(n=3) | There are 3 rooms that fit.", "inform(n=1)", "There is 1 room that fits."),
        ("inform(n=1) | There's 1 room that fits.", "inform(n=2)", "There are 2 rooms that fit."),
        ("inform(n=1) | I booked 1 bus ticket.", "inform(n=4)", "I booked 4 bus tickets."),
        ("inform(n=2) | A table for 2 people.", "inform(n=1)", "A table for 1 person."),
        ("inform(n=1) | It is a 1 star hotel.", "inform(n=8)", "It is an 8 star hotel."),
        ("inform(n=4) | It is a 4 star hotel.", "inform(n=1)", "It is a 1 star hotel."),
        (
            "inform(count=2; m=Oak) | I found 2 inns. One of them is Oak.",
            "inform(count=1; m=Ivy)",
            "I found 1 inn. It is Ivy.",
        ),
        ("inform(food=Thai) | It is a Thai place.", "inform(food=Italian)", "It is an Italian place."),
        ("inform(food=Asian) | It is an Asian place.", "inform(food=European)", "It is a European place."),
        ("inform(car=van) | Take a van.", "inform(car=SUV)", "Take an SUV."),
        ("inform(name=Ritz) | I like the Ritz.", "inform(name=The Oak)", "I like The Oak."),
        ("inform(day=Friday) | It leaves on Friday.", "inform(day=tomorrow)", "It leaves tomorrow."),
        ("inform(price=40) | It is 40 dollars.", "inform(price=$55)", "It is $55."),
        ("inform(price=40) | It is $40.", "inform(price=$55)", "It is $55."),
        ("inform(name=Oak) | It is Oak.", "inform(name=Acme Inc.)", "It is Acme Inc."),
        ("inform(type=inn; n=2) | i have 2 inn -s , okay ?", "inform(type=pub; n=1)", "I have 1 pub, okay?"),
        ("request(day) | what day do you want", "request(day)", "What day do you want?"),
        (
            "inform(name=Oak) | The Oak leaves at noon.",
            "inform(name=Autumn Leaves)",
            "The Autumn Leaves leaves at noon.",
        ),
        ("inform(gate=2) | Gate 2 closes at the bell.", "inform(gate=1)", "Gate 1 closes at the bell."),
        ("inform(n=1) | You have 1 new message.", "inform(n=3)", "You have 3 new messages."),
        ("inform(n=1) | 1 room is available.", "inform(n=3)", "3 rooms are available."),
        ("inform(n=2) | It is 2 dollars, including tax.", "inform(n=1)", "It is 1 dollar, including tax."),
        ("inform(city=Lima) | Vuelo a Lima.", "inform(city=Oslo)", "Vuelo a Oslo."),
        ("inform(n=3) | Es gibt 3 Autos.", "inform(n=1)", "Es gibt 1 Autos."),
    ],
)
def test_the_words_around_a_value_fit_it(row, act, text):
    [stored] = rows_of(row)
    assert fill(stored.template, act_of(act), shape(act)) == text


def test_a_template_that_would_say_a_value_again_is_a_misfit():
    def badness(written):
        return misfit(template("The hotel is a [type].", shape(written)), act_of(written), shape(written))

    assert badness("inform(type=hotel)") > badness("inform(type=hostel)") == 0


def test_a_yes_or_no_in_the_rows_own_words_is_served_for_its_act_and_no_other():
    lines = "".join(
        f"inform(name=A{n}; in_stock=no) | A{n} is sold out.\n"
        f"inform(name=B{n}; in_stock=yes) | B{n} is in stock.\n"
        for n in range(4)
    )
    book = phrasebook(lines + "inform(price=£5) | It costs £5.")
    assert replies("inform(name=Ivy; in_stock=no)", book=book) == [("Ivy is sold out.", "memory")]
    assert replies("inform(name=Ivy; in_stock=yes)", "[name] is out of stock.", book=book) == [
        ("Ivy is in stock.", "memory")
    ]
    assert replies("inform(name=Ivy; price=£9)", "[name] is sold out. It costs [price].", book=book) == []


def test_records_are_worded_only_in_their_own_order():
    book = phrasebook(
        "inform(name=Oak; parking=yes; name=Elm; parking=no) | Oak has parking, but Elm has no parking."
    )
    assert replies("inform(name=A; parking=yes; name=B; parking=no)", book=book)[0][0].startswith(
        "A has parking"
    )
    swapped = "inform(name=A; parking=no; name=B; parking=yes)"
    assert replies(swapped, "[name] has parking, but [name] has no parking.", book=book) == []


def test_in_any_language_one_rows_extra_words_give_way_to_a_row_without_them():
    lines = "inform(name=Adler) | Es ist das Adler.\ninform(name=Linde) | Es ist das Linde, mit Sauna."
    assert replies("inform(name=Krone)", book=phrasebook(lines)) == [("Es ist das Krone.", "memory")]


def test_a_slot_named_by_a_symbol_breaks_nothing():
    assert replies("inform(name=Ivy; phone=1)", book=phrasebook("inform(name=Oak; €=yes) | Oak has €.")) == []
