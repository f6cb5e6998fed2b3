"""Candidates from stored rows and their pieces, beside a network that says what each test tells it to."""

import re

import pytest

from everlearn.generation.filling import fill, misfit
from everlearn.generation.lang import ENGLISH, language_of
from everlearn.generation.realizer import Query
from tests.everlearn.generation.wording import (
    INNS,
    act_of,
    cases,
    examples_of,
    realizer_of,
    replies,
    rows_of,
    shape,
    template,
)


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("request(return_date) inform(price=£7)", "It costs £7 a night. When will you be back?"),
        ("inform(phone=0800) notify_success()", "Your room is booked. The phone number is 0800."),
        ("offer(name=A; name=B; name=C)", "How about A, B or C?"),
        (
            "offer(name=Ivy; rating=5; pool_size=8 m)",
            "I can offer you Ivy. It has a 5 star rating and an 8 m pool.",
        ),
        ("inform_count(count=1; pool_size=9 m)", "There is 1 hotel with a 9 m pool."),
        ("inform(name=Ivy; parking=yes; has_wifi=no)", "Ivy has parking. It has no wifi."),
    ],
)
def test_pieces_of_rows_word_a_new_shape(act, text, entailment):
    assert (text, "composed") in replies(act, entailment=entailment)[:3]


def test_a_failure_is_not_split_into_statements():
    lines = INNS + "inform_no_match(area=west) | There is no hotel in the west."
    assert replies("inform_no_match(area=east; price=£5)", lines=lines)[0] == (
        "There is no hotel in the east that costs £5 a night.",
        "composed",
    )


def test_of_a_networks_beam_only_what_is_true_and_reads_well_is_served():
    lines = (
        INNS + "inform(name=Oak; area=west) | Oak is in the west.\ninform(price=£9) | It costs £9 a night."
    )
    beam = [
        "[name] is in the [price]. It costs [area] a night.",
        "[name] in is the [area] night a costs [price] a night.",
        "[name] is in the [area]. It costs [price] a night.",
    ]
    assert replies("inform(name=Ivy; area=east; price=£3)", *beam, lines=lines) == [
        ("Ivy is in the east. It costs £3 a night.", "model")
    ]


def test_a_slot_that_no_row_has_gets_a_neutral_frame():
    assert replies("inform(late_fee=£3)", "It costs [late_fee] a night.") == [
        ("The late fee is £3.", "plain")
    ]


@pytest.mark.parametrize(
    "fact", ["It costs 40 pounds.", "Ask for Gordon.", "It has a sauna.", "Try Elm Court too."]
)
def test_a_fact_that_a_row_added_never_appears(fact):
    lines = INNS + "".join(f"inform(name=N{n}; area=a{n}) | N{n} is in the a{n}.\n" for n in range(4))
    lines += f"inform(name=Oak; area=west) | You will find Oak in the west. {fact}"
    for act in ("inform(name=Ivy; area=east)", "inform(name=Ivy; area=east) request(return_date)"):
        said = replies(act, f"[name] is in the [area]. {fact}", lines=lines)
        assert said
        assert not any(fact in text for text, _ in said)


def test_another_domains_apology_is_not_borrowed():
    lines = [*examples_of(INNS), *examples_of("inform(fare=£5) | The fare is £5.", "cabs")]
    assert replies("inform(fare=£2) notify_failure()", lines=lines, domain="cabs") == [
        ("Sorry, that did not work. The fare is £2.", "composed")
    ]


def test_a_language_without_spaces_is_composed_with_every_value():
    lines = "inform(city=東京) | ホテルは東京にあります。\nrequest(day) | 何日ですか？"
    assert replies("inform(city=京都) request(day)", lines=lines) == [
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
        ("confirm(n=2) | You want 2 rooms.", "confirm(n=1)", "You want 1 room."),
        ("inform(wait=30) | Please wait 30s.", "inform(wait=45)", "Please wait 45s."),
        ("inform(city=Lima) | Vuelo a Lima.", "inform(city=Oslo)", "Vuelo a Oslo."),
        (
            "inform(price=20) | The tickets are 20 pounds each.",
            "inform(price=25)",
            "The tickets are 25 pounds each.",
        ),
        ("inform(card=1234) | The last digits are 1234.", "inform(card=4821)", "The last digits are 4821."),
        (
            "inform(shops=5) | The shops are 5 minutes away.",
            "inform(shops=9)",
            "The shops are 9 minutes away.",
        ),
        ("inform(price=40) | It is £40.", "inform(price=¥500)", "It is ¥500."),
        ("inform(price=40) | It is ₹40.", "inform(price=$5)", "It is $5."),
        ("inform(price=40) | It is 40 pounds.", "inform(price=₹500)", "It is ₹500."),
        ("inform(price=40) | Es kostet 40 €.", "inform(price=$55)", "Es kostet $55."),
        ("inform(fee=1) | There is a £1 booking fee.", "inform(fee=5)", "There is a £5 booking fee."),
        (
            "inform(order=A1) | About A1,email Jane.Doe@shop.com.",
            "inform(order=B2)",
            "About B2, email Jane.Doe@shop.com.",
        ),
        (
            "inform(order=A1) | Track it here: shop.com/track?id=A1 today.",
            "inform(order=B2)",
            "Track it here: shop.com/track?id=B2 today.",
        ),
        ("inform(n=3) | Es gibt 3 Autos.", "inform(n=1)", "Es gibt 1 Autos."),
    ],
)
def test_the_words_around_a_value_fit_it(row, act, text):
    [stored] = rows_of(row)
    assert fill(stored.template, act_of(act), shape(act), language_of([stored.template])) == text


def test_a_template_that_would_say_a_value_again_is_a_misfit():
    def badness(written):
        return misfit(
            template("The hotel is a [type].", shape(written)), act_of(written), shape(written), ENGLISH
        )

    assert badness("inform(type=hotel)") > badness("inform(type=hostel)") == 0


def test_a_yes_or_no_in_the_rows_own_words_is_served_for_its_act_and_no_other():
    lines = "".join(
        f"inform(name=A{n}; in_stock=no) | A{n} is sold out.\n"
        f"inform(name=B{n}; in_stock=yes) | B{n} is in stock.\n"
        for n in range(4)
    )
    lines = lines + "inform(price=£5) | It costs £5."
    assert replies("inform(name=Ivy; in_stock=no)", lines=lines) == [("Ivy is sold out.", "memory")]
    assert replies("inform(name=Ivy; in_stock=yes)", "[name] is out of stock.", lines=lines) == [
        ("Ivy is in stock.", "memory")
    ]
    assert replies("inform(name=Ivy; price=£9)", "[name] is sold out. It costs [price].", lines=lines) == [
        ("Ivy costs £9.", "composed")
    ]


def test_records_are_worded_only_in_their_own_order():
    lines = "inform(name=Oak; parking=yes; name=Elm; parking=no) | Oak has parking, but Elm has no parking."
    assert replies("inform(name=A; parking=yes; name=B; parking=no)", lines=lines)[0][0].startswith(
        "A has parking"
    )
    swapped = "inform(name=A; parking=no; name=B; parking=yes)"
    assert replies(swapped, "[name] has parking, but [name] has no parking.", lines=lines) == [
        ("A has no parking. B has parking.", "plain")
    ]


def test_in_any_language_one_rows_extra_words_give_way_to_a_row_without_them():
    lines = "inform(name=Adler) | Es ist das Adler.\ninform(name=Linde) | Es ist das Linde, mit Sauna."
    assert replies("inform(name=Krone)", lines=lines) == [("Es ist das Krone.", "memory")]


def test_a_slot_named_by_a_symbol_breaks_nothing():
    assert replies("inform(name=Ivy; phone=1)", lines=("inform(name=Oak; €=yes) | Oak has €.")) == [
        ("For Ivy, the phone number is 1.", "plain")
    ]


@pytest.mark.parametrize("right", cases("wording_right"), ids=lambda right: right["act"])
def test_articles_and_plurals(right):
    rows = "\n".join(f"{row['act']} | {row['text']}" for row in cases("wording_rows"))
    assert replies(right["act"], lines=rows)[0][0] == right["text"]


ORDERS = """
inform(order=A1; status=IN_TRANSIT) | Order A1 is on its way.
inform(order=B2; status=IN_TRANSIT) | Your order B2 is on its way to you.
inform(order=C3; status=DELIVERED) | Order C3 has arrived.
inform(order=D4; status=DELIVERED) | Your order D4 has arrived.
inform(name=Doom; genres=action, shooter) | Doom is an action shooter.
inform(name=Quake; genres=shooter, action) | Quake is a shooter with action.
inform(name=Myst; genres=puzzle) | Myst is a puzzle game.
inform(name=Tetris; genres=puzzle, action) | Tetris is an action puzzle game.
"""


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("inform(order=Z9; status=in transit)", "Order Z9 is on its way."),
        ("inform(order=Z9; status=DELIVERED)", "Order Z9 has arrived."),
        ("inform(order=Z9; status=LOST)", "For order Z9, the status is LOST."),
        ("inform(name=Hexen; genres=action, puzzle)", "Hexen is an action puzzle game."),
        ("inform(name=Hexen; genres=action, jazz)", "For Hexen, the genres are action, jazz."),
        (
            [{"intent": "inform", "slot": "status", "value": "DELIVERED", "literal": True}],
            "The status is DELIVERED.",
        ),
    ],
)
def test_a_closed_set_is_said_in_the_rows_own_words_and_any_other_value_is_quoted(act, text):
    assert text in [said for said, _ in replies(act, lines=ORDERS)[:2]]


def test_a_network_may_not_say_another_status():
    said = replies("inform(status=IN_TRANSIT)", "Your order has arrived.", lines=ORDERS)
    assert said[0][0].endswith("is on its way.")
    assert "model" not in [source for _, source in said]


def test_a_name_or_a_number_is_never_expressed():
    lines = "".join(
        f"inform(name=Oak; size=2 m) | It is a big tree {word}.\n" for word in ("now", "too", "here")
    )
    assert replies("inform(name=Oak; size=2 m)", lines=lines) == [("For Oak, the size is 2 m.", "plain")]


def test_plain_wording_reads_names_as_the_act_spells_them():
    assert replies("inform(carPet=5; userid=4; 房间=A; 房间=B)")[0][0] == (
        "The car pet is 5, the user ID is 4 and the 房间 are A and B."
    )


def test_a_german_model_falls_back_to_nothing_english():
    lines = "inform(name=Adler) | Das Hotel heißt Adler.\nrequest(tag) | An welchem Tag kommen Sie?"
    assert replies("inform(name=Krone) request(tag)", lines=lines) == [
        ("Das Hotel heißt Krone. An welchem Tag kommen Sie?", "composed")
    ]
    for domain in ("inns", "unbekannt"):
        assert replies("inform(name=Krone; preis=80 €)", lines=lines, domain=domain) == [
            ("Name: Krone; Preis: 80 €", "plain")
        ]


@pytest.mark.parametrize(
    ("sources", "found"),
    [
        (["model", "composed", "plain"], {"model"}),
        (["memory", "composed"], {"composed"}),
        (["memory", "plain"], {"plain"}),
        (["memory"], set()),
    ],
)
def test_only_the_allowed_sources_are_served(sources, found):
    lines = (
        INNS + "inform(name=Oak; area=west) | Oak is in the west.\ninform(price=£9) | It costs £9 a night."
    )
    act, proposal = (
        "inform(name=Ivy; area=east; price=£3)",
        "[name] is in the [area]. It costs [price] a night.",
    )
    assert {source for _, source in replies(act, proposal, lines=lines, sources=frozenset(sources))} == found


def test_records_that_span_two_intents_keep_their_order():
    act = "offer(name=A) inform(price=£1) offer(name=B) inform(price=£2)"
    [(text, source)] = replies(act, lines=INNS + "offer(name=Oak) | How about Oak?")
    assert (re.findall(r"\b[AB]\b|£\d", text), source) == (["A", "£1", "B", "£2"], "plain")


def test_a_networks_own_phrase_is_refused_though_each_word_is_the_rows():
    lines = """
    inform(debt=£1; day=Monday) | You owe £1 by Monday.
    inform(debt=£2; day=Friday) | You owe £2 by Friday.
    inform(debt=£3; fee=£1) | You owe £3. We charge £1.
    inform(fee=£2) | We charge £2.
    """
    said = replies("inform(debt=£9)", "We owe [debt].", "You owe [debt].", lines=lines)
    assert said == [("You owe £9.", "model")]


def test_a_rows_clause_for_a_list_serves_other_lists_and_intents():
    lines = ORDERS + "".join(
        f"inform(name=G{n}; platforms={platforms}) | G{n} runs on {said}.\n"
        for n, (platforms, said) in enumerate(
            [
                ("PC, Wii", "PC and Wii"),
                ("Wii, Xbox", "Wii and Xbox"),
                ("PC", "PC"),
                ("Xbox, PC", "Xbox and PC"),
            ]
        )
    )
    said = replies("recommend(name=Hexen; platforms=Xbox, Wii, PC)", lines=lines)
    assert said[0] == ("I recommend Hexen. It runs on Xbox, Wii and PC.", "composed")


LAPTOPS = """
inform(name=Ace; type=laptop; memory=4 gb) | Ace is a laptop with 4 gb of memory.
inform(name=Bix; type=tablet; memory=8 gb) | Bix is a tablet. It has 8 gb of memory.
inform(name=Cog; type=laptop; price=£5) | Cog is a laptop that costs £5.
inform(name=Dot; price=£7) | Dot costs £7.
inform(name=Fay; price=£8) | Fay costs £8.
inform(price=£6) | It costs £6.
inform_count(count=2) | There are 2 matches.
"""


@pytest.mark.parametrize(
    ("act", "text"),
    [
        ("inform_count(count=3; type=phone; price=£9)", "There are 3 phones that cost £9."),
        ("inform_count(count=1; type=phone; price=£9)", "There is 1 phone that costs £9."),
        ("nooffer(type=phone; memory=2 gb)", "Sorry, I found no phone with 2 gb of memory."),
        (
            "recommend(name=Eon; type=phone; memory=2 gb)",
            "I recommend Eon. It is a phone with 2 gb of memory.",
        ),
    ],
)
def test_a_slot_that_the_rows_use_as_a_noun_names_the_kind_of_thing(act, text):
    assert replies(act, lines=LAPTOPS)[0][0] == text


def test_a_requests_other_values_join_its_question():
    lines = "\n".join(f"request(mood={mood}) | Have you played any {mood} games?" for mood in ("calm", "odd"))
    assert replies(
        "request(mood=long; has_sound=no)", lines=f"{lines}\ninform(has_sound=no) | It has no sound."
    )[0][0] == ("Have you played any long games, with no sound?")


def test_an_intent_that_corpora_use_in_two_ways_is_learned_from_the_rows():
    lines = INNS + "book() | Shall I book it?\n" * 2
    assert replies("inform(price=£7) book()", lines=lines)[0][0] == "It costs £7 a night. Shall I book it?"


def test_a_value_keeps_the_tense_of_its_rows():
    lines = """
    inform(paid=1 May) | The bill was paid on 1 May.
    inform(due=2 May) | The bill will be paid on 2 May.
    """
    wanted = shape("inform(due=3 May)")
    verifier = realizer_of(examples_of(lines)).index.templates(wanted).verifier
    assert verifier.garbled(template("The bill will be paid on [due].", wanted), wanted) is None
    assert verifier.garbled(template("The bill was paid on [due].", wanted), wanted) is not None


def test_the_rarer_of_two_slots_that_the_rows_word_alike_is_named():
    lines = "".join(f"inform(outbound_arrival_time={n} pm) | It lands at {n} pm.\n" for n in range(1, 5))
    lines += "inform(inbound_arrival_time=9 pm) | It lands at 9 pm.\ninform(gate=A) | It leaves from gate A."
    assert (
        "inbound arrival time is 8 pm"
        in replies("inform(inbound_arrival_time=8 pm; gate=B)", lines=lines)[0][0]
    )


def test_a_search_can_be_stopped_between_any_two_verifications():
    calls = []

    def check():
        calls.append(1)
        if len(calls) == 4:
            raise TimeoutError

    realizer, query = realizer_of(examples_of(INNS)), Query(act_of("inform(name=Ivy; area=east; price=£3)"))
    with pytest.raises(TimeoutError):
        realizer.realize([query], check)
    assert realizer.cached(query) is None
    assert realizer.realize([query])[0].wordings


def test_a_question_that_follows_on_from_a_failure_is_not_used_without_it():
    lines = INNS + "notify_failure() request(method) | Sorry, that failed. How else would you like to pay?"
    assert [
        text for text, _ in replies("inform(price=£7) request(method)", lines=lines) if "else" in text
    ] == []
