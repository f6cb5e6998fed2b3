import pytest

from everlearn.core.errors import InvalidInput
from tests.everlearn.ingest.exports import table
from tests.everlearn.ingest.reading import examples, read
from tests.everlearn.ingest.test_formats import xlsx


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (["Comment, in full", "Topic"], "text=Comment, in full,label=Topic"),
        (["Comment, in full", "Topic"], 'text="Comment, in full", label=Topic'),
        (["Question, message, note", "label"], "text=Question, message, note"),
        (["text", "Mood (1=bad, 5=good)"], "label='Mood (1=bad, 5=good)',text=text"),
        (["Customer's words, as typed", "Topic"], "text=Customer's words, as typed,label=Topic"),
    ],
)
def test_a_header_with_a_comma_can_be_named(header, columns):
    assert examples(table(header, ["Hi", "greet"]), columns) == [{"text": "Hi", "label": "greet"}]


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("id,label\n1,a", None, "no column is called 'text'; the header has 'id', 'label'"),
        ("intent\na\nb", None, "no column is called 'text'; the header has 'intent'"),
        (
            "Our data,2026,draft\nComment,intent\na,b",
            None,
            "called 'text'; the header has 'Comment', 'intent'",
        ),
        ("text,Topic\na,b", None, "no column is called 'act', or 'label'"),
        ("question,passage\na,b", None, "no column is called 'answers'"),
        ("Comment,Topic\na,b", "text=Coment,label=Topic", "called 'coment', as in `columns`.*'Comment'"),
        ("Comment,Topic\na,b", "text=Comment", "no column is called 'act', or 'label'"),
        ("Comment,Topic\na,b", "text=Comment,lable=Topic", "unknown field 'lable'; did you mean 'label'"),
        ("question,category\nFee?,", None, r"line 2: 'label' is empty \(read from 'category'\)"),
        (xlsx([["question", "Category"], ["Fee?"]]), None, "empty .read from 'Category'"),
        ('{"utterance": " ", "intent": "a"}', None, r"'text' is empty \(read from 'utterance'\)"),
        ('{"Comment": "Hi", "intent": "a"}', "text=Coment", "this one has 'Comment', 'intent'"),
        ('{"Comment": "Hi", "intent": "a"}', None, "'text' is missing; the row has 'Comment', 'intent'"),
        ("Hi,\nBye,", "text,label", r"'label' is empty \(read from column 2\)"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_message_names_the_column(content, columns, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content, columns)


@pytest.mark.parametrize(
    "content", ["text,label,entities\nHi,greet,PERSON", '{"text": "Hi", "label": "greet", "entities": {}}']
)
def test_a_column_with_one_of_our_names_can_be_ignored(content):
    assert examples(content, "entities=-") == [{"text": "Hi", "label": "greet"}]
