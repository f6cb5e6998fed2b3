"""Candidates from stored rows and their pieces, beside a network that says what each test tells it to."""

import pytest

from everlearn.generation.filling import fill, misfit
from everlearn.generation.phrasebook import Phrasebook
from everlearn.generation.shapes import shape_of
from everlearn.models.generation.speaker import Speaker
from tests.everlearn.wording import INNS, act_of, phrasebook, rows_of, shape, template


class Scripted:
    def __init__(self, *sentences):
        self.sentences = sentences

    def propose(self, shapes):
        return [[template(sentence, one) for sentence in self.sentences] for one in shapes]


def replies(written, *proposals, book=None, domain="inns"):
    act = act_of(written, domain)
    [choices] = Speaker(Scripted(*proposals), book or phrasebook()).choices([shape_of(act)])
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
    book = Phrasebook([*rows_of("notify_failure() | Sorry, I was unable to do that."), *cabs])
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
            "inform(n=2; m=Oak) | I found 2 inns. One of them is Oak.",
            "inform(n=1; m=Ivy)",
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
