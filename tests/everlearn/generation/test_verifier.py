from functools import cache

import pytest

from everlearn.generation.example import GenerationExample
from everlearn.generation.pins import refusal
from everlearn.generation.template_index import TemplateIndex
from everlearn.generation.verifier.reading import Author
from tests.everlearn.generation.wording import INNS, act_of, examples_of, rows_of, shape, template

GERMAN = """
inform(name=Adler; größe=20) | Das Adler hat 20 Quadratmeter.
inform(name=Linde; größe=31) | Das Linde hat 31 Quadratmeter.
inform(parking=no) | Es gibt keinen Parkplatz.
request(day) | An welchem Tag kommen Sie?
"""


@pytest.fixture(scope="module")
def verdict(entailment):
    index_of = cache(lambda lines: TemplateIndex(examples_of(lines), {}, entailment))

    def reason(act, text, lines=INNS, author=Author.MACHINE):
        wanted = shape(act) if isinstance(act, str) else act
        return (
            index_of(lines).templates(wanted).verifier.verify(template(text, wanted), wanted, author).reason
        )

    return reason


@pytest.mark.parametrize("lines", [INNS, GERMAN], ids=["en", "de"])
def test_every_sound_row_passes(verdict, lines):
    rows = rows_of(lines)
    assert [verdict(row.shape, row.template, lines, Author.ROW) for row in rows] == [None] * len(rows)


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("inform(parking=yes; has_wifi=no)", "It has parking, but it has no wifi."),
        ("inform(late_fee=5)", "The late fee is [late_fee]."),
        ("inform(pets_allowed=no)", "Pets are not allowed."),
        ("inform(non_smoking=yes)", "It is non smoking."),
        ("inform(area=dontcare)", "The area does not matter."),
        ("request(departure_date) request(origin)", "When and where are you leaving from?"),
        ("inform(price=9) request(return_date)", "It costs [price] a night. When will you be back?"),
    ],
)
def test_a_true_pin_that_no_row_resembles_passes(verdict, act, text):
    assert verdict(act, text, author=Author.PIN) is None


@pytest.mark.parametrize(
    ("act", "text", "reason"),
    [
        ("inform(name=A; area=B)", "[name] is nice.", "lacks [inform:area]"),
        ("inform(name=A)", "[name] is [name].", "too often"),
        ("inform(name=A)", "[name] is in the [area].", "too often"),
        ("inform(beds=1; baths=2)", "It has [baths] beds and [beds] baths.", "each other's places"),
        ("inform(origin=A; destination=B)", "It goes from [destination] to [origin].", "each other's places"),
        (
            "inform(price_per_week=9)",
            "The price is [price_per_week].",
            "no row gives the value of 'price_per_week'",
        ),
        ("inform(phone=1; has_wifi=yes)", "It has wifi. It is [phone].", "without saying what it is"),
        ("offer(name=A; price=1; name=B; price=2)", "[name] and [name] cost [price] and [price].", "mixes"),
        ("inform(name=A; area=B)", "[name] is in the [area], for 80 pounds.", "number 80"),
        ("inform(name=A; area=B)", "[name] is in the [area] and has two beds.", "'two'"),
        ("inform(price=9)", "It costs [price] a night on Friday.", "'friday'"),
        ("inform(price=9)", "It costs [price] a night in the harbour.", "value in other rows"),
        ("inform(price=9)", "It costs [price] a night at the Ritz.", "too few rows say 'ritz'"),
        ("inform(price=9)", "It costs [price] a night and is the cheapest.", "too few rows say 'cheapest'"),
        ("inform(price=9)", "It costs [price] a night and has parking.", "also reads as parking=yes"),
        ("inform(price=9)", "It costs [price] a night with breakfast.", "too few rows"),
        ("inform(parking=no)", "There is parking.", "not as parking=no"),
        ("inform(parking=True)", "There isn't any parking.", "not as parking=yes"),
        ("inform(parking=yes)", "No, it has parking.", "its yes or no is not the act's"),
        ("inform(parking=dontcare)", "It has parking.", "dontcare"),
        ("inform(parking=yes; has_wifi=no)", "It has wifi but no parking.", "not as parking=yes"),
        ("inform(parking=no; phone=1)", "No, there is no phone number for [phone].", "about 'parking'"),
        ("inform(furnished=yes)", "It is unfurnished.", "shows furnished=yes"),
        ("inform(non_smoking=yes)", "It has smoking.", "shows non_smoking=yes"),
        (
            "inform(parking=yes; price=9)",
            "Yes, it has wifi. It costs [price] a night.",
            "shows parking=yes",
        ),
        ("inform(price=9)", "It does not cost [price] a night.", "denies a value"),
        ("request(arrival_date) request(number_of_rooms)", "When will you arrive?", "'number_of_rooms'"),
        ("request(departure_date)", "When will you be back?", "reads as a request for 'return_date'"),
        (
            "request(origin) request(destination)",
            "Where are you leaving from?",
            "shows a request for 'origin'",
        ),
        (
            "request(arrival_date)",
            "When do you arrive and how many rooms do you need?",
            "a request for 'number_of_rooms'",
        ),
        (
            "inform(price=9) request(return_date)",
            "When will you be back? It costs [price] a night.",
            "end with",
        ),
        ("inform(price=9)", "It costs [price] a night. When do you want it?", "the intent 'request'"),
        ("notify_failure()", "Your room is booked.", "the intent 'notify_success'"),
        ("notify_success()", "Sorry, I could not book it.", "the intent 'notify_failure'"),
        ("confirm(rooms=2)", "I have made it for [rooms] rooms. Is that right?", "say 'made'"),
        (
            "notify_failure() offer(day=D)",
            "Sorry, I was unable to book the day [day].",
            "the value of 'day'",
        ),
        ("cancel(name=A; area=B)", "[name] is in the [area].", "the intent 'inform'"),
    ],
)
def test_a_misstatement_is_caught(verdict, act, text, reason):
    assert reason in verdict(act, text)


@pytest.mark.parametrize(
    ("act", "text", "reason"),
    [
        ("inform(name=A; größe=1)", "Das [name] hat 5 Quadratmeter.", "lacks"),
        ("inform(name=A; größe=1)", "Das [name] hat [größe] Quadratmeter wie Linde.", "value in other rows"),
        ("inform(parking=yes)", "Es gibt keinen Parkplatz.", "not as parking=yes"),
        ("inform(name=A; größe=1)", "Das [name] hat [größe] Quadratmeter gratis.", "say 'gratis'"),
    ],
)
def test_other_languages_are_held_to_their_rows(verdict, act, text, reason):
    assert reason in verdict(act, text, GERMAN)


def test_a_pin_may_use_any_words_but_must_state_its_act(verdict):
    assert verdict("inform(price=9)", "At Acme it's a mere [price]!", author=Author.PIN) is None
    assert verdict("request(mood)", "How are we feeling?", author=Author.PIN) is None
    assert "other rows" in verdict("inform(price=9)", "Elm Court is [price].", author=Author.PIN)
    assert "parking=yes" in verdict("inform(name=A; parking=yes)", "[name] is lovely.", author=Author.PIN)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("request(name) request(phone) | What is your name and phone number?", None),
        ("request(check_in) request(check_out) | What are your check-in and check-out dates?", None),
        ("request(email) | Please type your email address.", None),
        ("inform(parking=yes) | Yes, there is off-street parking.", None),
        ("inform(has_5g=yes) | Yes, it has 5G.", None),
        ("inform(available=no) | It is unavailable.", None),
        ("inform(parking=no) | Parken verboten.", None),
        ("inform(nights=2; people=2) | For 2 guests, staying 2 days.", None),
        ("inform(parking=no) | Free parking.", "opposite of parking=no"),
        ("notify_failure(amount=£5) | Your transfer of £5 was successful.", "reports a success"),
        ("notify_success() | Sorry, that failed.", "reports a failure"),
        ("inform(fee=£5; fee_waived=yes) | There is a fee of £5.", "shows fee_waived=yes"),
        ("inform(fee=£5) | It is £5. Call 0800 123 to ask why.", "number 0800"),
        ("inform(fee=£5) | We take £5 within two hours.", "'two'"),
        ("inform(time=9:00; time=17:00) | It closes at 17:00 and opens at 9:00.", "another order"),
        ("inform(beds=2; baths=2) | 2 Bäder und 2 Betten.", "does not tell them apart"),
    ],
)
def test_pins_as_people_write_them(row, reason):
    act, text = row.split(" | ")
    found = refusal(GenerationExample(act_of(act), text), TemplateIndex([], {}, None), is_forced=False)
    assert reason in found if reason else found is None


def test_an_arrival_is_not_worded_as_a_departure(verdict):
    book = "inform(departure_time=9) | It departs at 9.\ninform(arrival_time=8) | It is there at 8."
    assert "value of 'arrival_time'" in verdict(
        "inform(arrival_time=1)", "It departs at [arrival_time].", book
    )
