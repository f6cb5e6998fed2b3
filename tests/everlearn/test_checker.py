import pytest

from everlearn.generation.checker import objection, pin_objection
from everlearn.generation.example import GenerationExample
from everlearn.generation.pins import refusal
from everlearn.generation.template_index import TemplateIndex
from tests.everlearn.wording import INNS, act_of, phrasebook, rows_of, shape, template

BOOK = phrasebook()
GERMAN = """
inform(name=Adler; größe=20) | Das Adler hat 20 Quadratmeter.
inform(name=Linde; größe=31) | Das Linde hat 31 Quadratmeter.
inform(parking=no) | Es gibt keinen Parkplatz.
request(day) | An welchem Tag kommen Sie?
"""


def verdict(act, text, book=BOOK, check=objection):
    wanted = shape(act)
    return check(template(text, wanted), wanted, book.chapter(wanted).glossary)


@pytest.mark.parametrize("row", rows_of(INNS) + rows_of(GERMAN), ids=lambda row: row.template[:20])
def test_a_sound_row_passes(row):
    book = BOOK if row in rows_of(INNS) else phrasebook(GERMAN)
    assert objection(row.template, row.shape, book.chapter(row.shape).glossary) is None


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
def test_a_true_sentence_that_no_row_has_passes(act, text):
    assert verdict(act, text, check=pin_objection if "smoking" in act else objection) is None


@pytest.mark.parametrize(
    ("act", "text", "reason"),
    [
        ("inform(name=A; area=B)", "[name] is nice.", "lacks [inform:area]"),
        ("inform(name=A)", "[name] is [name].", "too often"),
        ("inform(name=A)", "[name] is in the [area].", "too often"),
        ("inform(beds=1; baths=2)", "It has [baths] beds and [beds] baths.", "another slot's"),
        ("inform(origin=A; destination=B)", "It goes from [destination] to [origin].", "another slot's"),
        ("inform(price_per_week=9)", "The price is [price_per_week].", "could mean another slot"),
        ("inform(phone=1; has_wifi=yes)", "It has wifi. It is [phone].", "nothing says what"),
        ("offer(name=A; price=1; name=B; price=2)", "[name] and [name] cost [price] and [price].", "mixes"),
        ("inform(name=A; area=B)", "[name] is in the [area], for 80 pounds.", "number 80"),
        ("inform(name=A; area=B)", "[name] is in the [area] and has two beds.", "'two'"),
        ("inform(price=9)", "It costs [price] a night on Friday.", "'friday'"),
        ("inform(price=9)", "It costs [price] a night in the harbour.", "value in other rows"),
        ("inform(price=9)", "It costs [price] a night at the Ritz.", "name 'Ritz'"),
        ("inform(price=9)", "It costs [price] a night and is the cheapest.", "claims"),
        ("inform(price=9)", "It costs [price] a night and has parking.", "speaks of parking"),
        ("inform(price=9)", "It costs [price] a night with breakfast.", "too few rows"),
        ("inform(parking=no)", "There is parking.", "'parking' is no"),
        ("inform(parking=True)", "There isn't any parking.", "'parking' is yes"),
        ("inform(parking=yes)", "No, it has parking.", "its yes or no"),
        ("inform(parking=dontcare)", "It has parking.", "dontcare"),
        ("inform(parking=yes; has_wifi=no)", "It has wifi but no parking.", "does not clearly"),
        ("inform(parking=no; phone=1)", "No, there is no phone number for [phone].", "nothing of 'parking'"),
        ("inform(furnished=yes)", "It is unfurnished.", "'furnished' is yes"),
        ("inform(non_smoking=yes)", "It has smoking.", "'non_smoking' is yes"),
        (
            "inform(parking=yes; price=9)",
            "Yes, it has wifi. It costs [price] a night.",
            "nothing of 'parking'",
        ),
        ("inform(price=9)", "It does not cost [price] a night.", "denies"),
        ("request(arrival_date) request(number_of_rooms)", "When will you arrive?", "'number_of_rooms'"),
        ("request(departure_date)", "When will you be back?", "does not ask for"),
        ("request(origin) request(destination)", "Where are you leaving from?", "'destination'"),
        ("request(arrival_date)", "When do you arrive and how many rooms do you need?", "more than"),
        (
            "inform(price=9) request(return_date)",
            "When will you be back? It costs [price] a night.",
            "end with",
        ),
        ("inform(price=9)", "It costs [price] a night. When do you want it?", "asks something"),
        ("notify_failure()", "Your room is booked.", ""),
        ("notify_success()", "Sorry, I could not book it.", ""),
        ("confirm(rooms=2)", "I have made it for [rooms] rooms. Is that right?", "something done"),
        (
            "notify_failure() offer(day=D)",
            "Sorry, I was unable to book the day [day].",
            "on offer has failed",
        ),
        ("cancel(name=A; area=B)", "[name] is in the [area].", "clearly cancel"),
    ],
)
def test_a_misstatement_is_caught(act, text, reason):
    assert reason in verdict(act, text)


@pytest.mark.parametrize(
    ("act", "text", "reason"),
    [
        ("inform(name=A; größe=1)", "Das [name] hat 5 Quadratmeter.", "lacks"),
        ("inform(name=A; größe=1)", "Das [name] hat [größe] Quadratmeter wie Linde.", "value in other rows"),
        ("inform(parking=yes)", "Es gibt keinen Parkplatz.", "only a stored row"),
        ("inform(name=A; größe=1)", "Das [name] hat [größe] Quadratmeter gratis.", "in no stored row"),
    ],
)
def test_other_languages_are_held_to_their_rows(act, text, reason):
    assert reason in verdict(act, text, phrasebook(GERMAN))


def test_a_pin_may_use_any_words_but_must_state_its_act():
    assert verdict("inform(price=9)", "At Acme it's a mere [price]!", check=pin_objection) is None
    assert verdict("request(mood)", "How are we feeling?", check=pin_objection) is None
    assert "other rows" in verdict("inform(price=9)", "Elm Court is [price].", check=pin_objection)
    assert "'parking'" in verdict("inform(name=A; parking=yes)", "[name] is lovely.", check=pin_objection)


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
        ("inform(parking=no) | Free parking.", "'parking' is no"),
        ("inform(parking=no) | Ja, es gibt Parkplätze.", "opens with a yes"),
        ("inform(time=9:00; time=17:00) | It closes at 17:00 and opens at 9:00.", "another order"),
        ("inform(beds=2; baths=2) | 2 Bäder und 2 Betten.", "does not tell them apart"),
    ],
)
def test_pins_as_people_write_them(row, reason):
    act, text = row.split(" | ")
    found = refusal(GenerationExample(act_of(act), text), TemplateIndex([]))
    assert reason in found if reason else found is None


def test_an_arrival_is_not_worded_as_a_departure():
    book = phrasebook(
        "inform(departure_time=9) | It departs at 9.\ninform(arrival_time=8) | It is there at 8."
    )
    assert "another slot's" in verdict("inform(arrival_time=1)", "It departs at [arrival_time].", book)
