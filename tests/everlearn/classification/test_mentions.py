import pytest

from everlearn.classification.example import ClassificationExample
from everlearn.core.errors import InvalidInput

TEXT = "send £50 to Anna"
AMOUNT, NAME = {"entity": "amount", "start": 5, "end": 8}, {"entity": "name", "start": 12, "end": 16}


@pytest.fixture
def stored(limits):
    def read(**fields):
        example = ClassificationExample.parse({"text": TEXT, "label": "transfer", **fields}, limits)
        assert ClassificationExample.from_json(example.to_json()) == example
        return example.to_json()

    return read


@pytest.mark.parametrize("nothing", [None, "", " ", float("nan")])
def test_saying_nothing_of_entities_differs_from_having_none(stored, nothing):
    assert stored(entities=nothing, expecting=nothing) == stored() == {"text": TEXT, "label": "transfer"}
    assert stored(entities=[])["entities"] == stored(entities="[]")["entities"] == []


def test_the_same_spans_make_the_same_row_however_they_are_written(stored):
    loose = [{**NAME, "start": "11", "value": "Anna"}, {**AMOUNT, "end": 9.0, "score": 1}, AMOUNT]
    assert stored(entities=loose)["entities"] == [AMOUNT, NAME]
    assert stored(entities=[{**AMOUNT, "value": 50}])["entities"] == [{**AMOUNT, "value": "50"}]


def test_spans_move_with_the_spaces_that_a_text_loses(stored):
    row = stored(text=f" \n{TEXT} ", entities=[{**NAME, "start": 14, "end": 19}])
    assert (row["text"], row["entities"]) == (TEXT, [NAME])


def test_different_entities_may_share_words(stored):
    assert len(stored(entities=[AMOUNT, {**AMOUNT, "entity": "currency", "end": 6}])["entities"]) == 2


@pytest.mark.parametrize("given", [["time", "date", "time"], "time, date", '["date", "time"]'])
def test_expecting_is_a_set_of_names(stored, given):
    assert stored(expecting=given)["expecting"] == ["date", "time"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"entities": "Anna"}, "must be a list of objects"),
        ({"entities": [[5, 8, "amount"]]}, "must be a list of objects"),
        ({"entities": [AMOUNT, {"start": 0, "end": 4}]}, "entity 2: 'entity' is missing"),
        ({"entities": [{**NAME, "end": 17}]}, "it ends at 17, but the text has 16 characters"),
        ({"entities": [{**NAME, "start": -4}]}, "'start' must be a whole number"),
        ({"entities": [{**NAME, "end": True}]}, "'end' must be a whole number"),
        ({"entities": [{**NAME, "end": 12}]}, "'end' must be after 'start'"),
        ({"entities": [{**NAME, "start": 4, "end": 5}]}, "only spaces"),
        ({"entities": [{**NAME, "value": {}}]}, "'value' must be text"),
        ({"entities": [NAME, {**NAME, "start": 9}]}, "two spans of the entity 'name' overlap"),
        ({"synonyms": [{"text": "NYC"}]}, "synonym 1: it needs a 'text', and an 'entity' or a 'value'"),
        ({"expecting": 4}, "'expecting' must be a list"),
        ({"expecting": [""]}, "'expecting' is empty"),
    ],
)
def test_a_bad_span_is_refused_with_the_cause(stored, fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        stored(**fields)
