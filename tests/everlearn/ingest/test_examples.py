import pytest

from everlearn.core.errors import InvalidInput
from everlearn.core.json_text import parse_json
from everlearn.ingest.upload import kind_of_row, parse_or_cut
from everlearn.qa.metrics import answer_f1

CONTEXT = "Ada met Bo. Bo left."


def parse_row(row, kind, limits):
    kind = kind_of_row(row, kind)
    [example] = parse_or_cut(row, kind, limits)
    return kind, example


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ('"NA"', "NA"),
        ('"None"', "None"),
        ('"null"', "null"),
        ('"007"', "007"),
        ("1.0", "1.0"),
        ("1", "1"),
        ("0", "0"),
    ],
)
def test_a_label_stays_the_text_that_was_sent(written, label, limits):
    kind, example = parse_row(parse_json(f'{{"text": "hi", "label": {written}}}', limits), None, limits)
    assert (kind, example.label) == ("classification", label)


@pytest.mark.parametrize(
    ("answers", "found"),
    [
        ({"text": ["Bo"], "answer_start": [12]}, [("Bo", 12)]),
        ({"text": ["Ada"], "answer_start": [3]}, [("Ada", 0)]),
        ({"text": [" left"], "answer_start": [14]}, [("left", 15)]),
        ([{"text": "met", "answer_start": 4}, {"text": "nowhere", "answer_start": 0}], [("met", 4)]),
        (["left"], [("left", 15)]),
        ({"text": [], "answer_start": []}, []),
    ],
)
def test_answers_are_located_and_mended(answers, found, limits):
    _, example = parse_row({"question": "Who?", "context": CONTEXT, "answers": answers}, None, limits)
    assert list(example.answers) == found


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"text": ["Bo"], "answer_start": [1]}, "more than once"),
        ({"text": ["Cy"], "answer_start": [0]}, "not in the context"),
        ({"text": ["Ada", "Bo"], "answer_start": [0]}, "2 texts but 1 starts"),
        ({"txt": "Ada"}, "must look like"),
        (None, "'answers' is missing"),
    ],
)
def test_an_answer_that_cannot_be_located_is_refused(answers, cause, limits):
    with pytest.raises(InvalidInput, match=cause):
        parse_row({"question": "Who?", "context": CONTEXT, "answers": answers}, None, limits)


@pytest.mark.parametrize(
    ("answer", "references", "f1"),
    [
        ("The Alder Inn.", ["x", "alder inn"], 1),
        ("alder", ["Alder Inn"], 2 / 3),
        ("", [], 1),
        ("x", [], 0),
        ("", ["x"], 0),
    ],
)
def test_f1_is_squads(answer, references, f1):
    assert answer_f1(answer, references) == pytest.approx(f1)


@pytest.mark.parametrize(
    ("context", "answer", "given", "start"),
    [
        ("The pool opens at 7 am. Breakfast starts at 7 am.", " 7 am", 43, 44),
        ("The pool opens at 7 am. Breakfast starts at 7 am.", " 7 am", 44, 44),
        ("Times\r\nThe pool opens at 7 am.\r\nBreakfast starts at 7 am.\r\n", "7 am", 50, 52),
    ],
)
def test_an_offset_is_mended_for_padding_and_for_line_ends(limits, context, answer, given, start):
    row = {"question": "When?", "context": context, "answers": [{"text": answer, "answer_start": given}]}
    assert parse_row(row, None, limits)[1].answers == (("7 am", start),)
