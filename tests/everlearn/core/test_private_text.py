"""Finding a phrase, and masking what is private."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.core.errors import excerpt
from everlearn.core.masking import masked
from everlearn.core.phrases import Phrase


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("zelda  QUILLFEATHER", "I am Zelda\u00a0Quill\u00adfeather."),
        ("Zelda Quillfeather", "#ZeldaQuillfeather"),
        ("O'Brien-Jones", "Ms O’Brien–Jones"),
        ("José Straße", "JOSE\u0301 STRASSE"),
        ("İpek Yılmaz", "IPEK YILMAZ"),
        ("07700900123", "on 07700 900-123"),
        ("415-555-0134", "ring (415) 555-0134"),
        ("ring (415) 555-0134", "Ring 415.555.0134."),
        ("ring 4155550134", "ring (415) 555 0134"),
        ("ＡＢ12", "ab12"),
        ("王伟", "我是王伟。"),
        ("Ann", "I cannot reach Ann's ann_b84@example.org"),
        ("ann", "❤️ann84"),
        ("김민수", "김민수는"),
        ("Ann", "我是Ann的朋友"),
        ("900123", "07700 900123 4 times"),
        ("(a+b)*", "so (A+B)* it is"),
    ],
)
def test_a_phrase_is_found_however_it_was_typed(typed, text):
    assert Phrase(typed).is_in(text)


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("Alice", "a real ice"),
        ("a.c", "abc"),
        ("José", "Josh"),
        ("1250", "12.50"),
        ("12.50", "1250"),
        ("1/12/1990", "11/2/1990"),
    ],
)
def test_other_words_are_not_the_phrase(typed, text):
    assert not Phrase(typed).is_in(text)


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("Ann", "I cannot"),
        ("Ann", "Annual planning"),
        ("an agent", "Dylan agent"),
        ("A77", "A771"),
        ("राम", "रामायण"),
    ],
)
def test_only_a_search_matches_inside_a_word_or_a_number(typed, text):
    assert Phrase(typed, in_words=True).is_in(text)
    assert not Phrase(typed).is_in(text)


def test_a_phone_number_is_found_in_an_excerpt_that_cuts_it_short():
    assert Phrase("(415) 555-0134").is_quoted_in("can't read 'ring (415) 55…' as an act")


@given(st.integers(0, 50), st.sampled_from([" ", "\n", "\u00a0", "\u200b "]))
def test_a_phrase_is_found_in_an_excerpt_that_escapes_it_or_cuts_it_short(offset, space):
    message = f"""can't read {excerpt("x" * offset + f' "Zelda{space}O' + "'Quillfeather")} as an act"""
    assert Phrase("Zelda O’Quillfeather").is_quoted_in(message)
    assert not Phrase("Ada O’Quillfeather").is_quoted_in(message.replace("Zelda", "Zeldo"))


@pytest.mark.parametrize(
    ("private", "mask"),
    [
        ("4111 1111 1111 1111", "[card number]"),
        ("4111-1111-1111-1112", "[card number]"),
        ("378282246310005", "[card number]"),
        ("４１１１　１１１１　１１１１　１１１１", "[card number]"),
        ("GB82 WEST 1234 5698 7654 32", "[IBAN]"),
        ("de89370400440532013000", "[IBAN]"),
        ("NO93 8601 1117 947", "[IBAN]"),
        ("MT84 MALT 0110 0001 2345 MTLC AST0 01S", "[IBAN]"),
        ("GB82 WEST 1234 5698 7654 33", "GB82 WEST [card number]"),
        ("zelda.o'q+bank@mail.example.co.uk", "[email]"),
        ("zoë@bücher.example", "[email]"),
        ("zelda@163.com", "[email]"),
        ("+44 (0)20 7946 0958", "[phone number]"),
        ("07700900123", "[phone number]"),
        ("(415) 555-0132", "[phone number]"),
        ("415.555.0132", "[phone number]"),
        ("01.99.00.12.34", "[phone number]"),
        ("555-0132", "[phone number]"),
        ("٠٧٧٠٠ ٩٠٠١٢٣", "[phone number]"),
        ("4155550132", "[number]"),
    ],
)
@pytest.mark.parametrize("frame", ["It is {}.", "use {} and then {} for it", "我的是{}谢谢"])
def test_what_is_private_is_masked_and_the_words_around_it_stay(private, mask, frame):
    assert masked(frame.format(private, private)) == frame.format(mask, mask)


@pytest.mark.parametrize(
    "text",
    [
        "Book 2 rooms for 29/12/2026 at 14:30, or 2027-01-03 10:00",
        "Send £1250000 or 1 250 000 € or 1,250,000.50",
        "Order A77 of 12 items, card ending 4242",
        "Meet @ 5 or meet@5.30, or @zelda",
    ],
)
def test_dates_amounts_and_short_numbers_stay(text):
    assert masked(text) == text
