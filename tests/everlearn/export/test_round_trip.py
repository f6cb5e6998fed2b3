"""Whatever rows a model can hold come out as a file that reads as the same rows."""

import csv
import io
import json

import pytest
import yaml
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.core.wire.evaluations import EvaluatedRow, Outcome
from everlearn.export.rasa import rasa_lines
from everlearn.export.tables import columns_of, csv_lines, json_lines
from everlearn.ingest.columns import NO_COLUMNS
from everlearn.ingest.files import file_records
from everlearn.ingest.upload import kind_of_row, parse_or_cut, read_upload
from service.evaluation.files import file_lines

LIMITS = Limits()
# What spreadsheets, CSV, YAML, Rasa's markup and our own readers each give a meaning to.
PIECES = [
    *"=+-@'\",;|#:\\\t\r\n \0\ufeff\u2028\x85\x1b＝é🙂[](){}",
    *("=SUM(A1)", "'=", "\r\n", "\\r", "---", "```", "text", "label", "007", "12.50", "no", "nlu_fallback"),
    *(
        "a",
        "b",
        "a#b",
        "New York",
        '["a"]',
        '[[1, 2, "a"]]',
        "[a](b)",
        '[a]{"entity": "b"}',
        "city:to",
        "sep=;",
    ),
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).filter(str.strip)
names = texts.filter(lambda name: "\0" not in name)


@st.composite
def spans(draw, text):
    start = draw(st.integers(0, len(text) - 1))
    return start, draw(st.integers(start + 1, len(text)))


@st.composite
def labelled(draw):
    text = draw(texts)
    entity = st.builds(
        lambda place, name, value: {"entity": name, "start": place[0], "end": place[1], "value": value},
        spans(text),
        names,
        st.none() | names,
    )
    synonym = st.fixed_dictionaries({"text": names, "value": names}, optional={"entity": names})
    optional = {
        "entities": st.lists(entity, max_size=2),
        "expecting": st.lists(names, max_size=2),
        "synonyms": st.lists(synonym, max_size=2),
    }
    return draw(st.fixed_dictionaries({"text": st.just(text), "label": names}, optional=optional))


@st.composite
def questions(draw):
    context = draw(texts)
    places = draw(st.lists(spans(context), max_size=2))
    answers = {
        "text": [context[start:end] for start, end in places],
        "answer_start": [at for at, _ in places],
    }
    return {"question": draw(texts), "context": context, "answers": answers}


items = st.fixed_dictionaries(
    {"intent": texts}, optional={"slot": texts, "value": texts, "domain": texts, "literal": st.booleans()}
)
worded = st.fixed_dictionaries({"act": st.lists(items, min_size=1, max_size=2), "text": texts})
described = {"title": texts, "url": texts}
references = st.one_of(
    st.fixed_dictionaries(
        {"document": texts | texts.map("# Fees\n\n{}\n\n## More\n\n- 1".format)}, optional=described
    ),
    st.fixed_dictionaries({"question": texts, "answer": texts}, optional=described),
    st.fixed_dictionaries({"question": texts, "tied_to": texts}, optional={"source_heading": texts}),
)
ROWS = {"classification": labelled(), "qa": questions() | references, "generation": worded}


def stored(rows):
    """As `/memory` would store them, which lets through more than a file's readers do."""
    kept = {}
    for row in rows:
        try:
            parsed = [one.to_json() for one in parse_or_cut(row, kind_of_row(row, None), LIMITS)]
        except InvalidInput:
            continue
        kept |= {json.dumps(one): one for one in parsed}
    assume(kept)
    return list(kept.values())


def written(rows, form):
    columns = columns_of(rows)
    if form == "rasa":
        return "".join(
            rasa_lines([rows[:2], rows[2:]], not {"entities", "synonyms"}.isdisjoint(columns), LIMITS)
        )
    return "".join(csv_lines(rows, columns) if form == "csv" else json_lines(rows))


def read(text, to_evaluate=False):
    records = file_records(io.BytesIO(text.encode()), NO_COLUMNS, LIMITS)
    upload = read_upload(records, None, LIMITS, to_evaluate=to_evaluate)
    assert upload.problems == [] and "without its" not in upload.format
    return [json.loads(entry.content) for entry in upload.entries]


def assert_no_formula(table):
    for cells in csv.reader(io.StringIO(table, newline="")):
        assert not any(
            cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(tuple("\t\r")) for cell in cells
        )


@pytest.mark.parametrize(
    ("kind", "form"),
    [(kind, form) for kind in ROWS for form in ("csv", "jsonl")] + [("classification", "rasa")],
)
@settings(max_examples=60)
@given(data=st.data())
def test_rows_read_back_the_same(kind, form, data):
    rows = stored(data.draw(st.lists(ROWS[kind], min_size=1, max_size=4)))
    text = written(rows, form)
    assert sorted(read(text), key=json.dumps) == sorted(rows, key=json.dumps)
    if form == "csv":
        assert_no_formula(text)


@settings(max_examples=40)
@given(
    st.one_of(*(st.lists(rows, min_size=1, max_size=3) for rows in (labelled(), questions(), worded))), texts
)
@example([{"text": "=1+1", "label": "-x"}], "@me")
def test_the_file_of_failing_rows_reads_back_as_its_rows(rows, reply):
    rows = stored(rows)
    outcome = Outcome(verdict="wrong", given=reply, score=0.5, detail=reply)
    evaluated = [
        EvaluatedRow(row=at, line=None, example=row, outcome=outcome, against=outcome, change=None)
        for at, row in enumerate(rows, 1)
    ]
    table, lines = ("".join(file_lines(lambda: evaluated, form)) for form in ("csv", "jsonl"))
    assert read(table) == read(lines) == read(table, to_evaluate=True) == rows
    assert_no_formula(table)


def test_questions_with_no_passage_read_back_to_evaluate_with():
    rows = read('question,answer\nWhen?,=At 7\nWhy?,\nWho?,"[""Ada"", ""Ann""]"\n', to_evaluate=True)
    assert [row["answers"] for row in rows] == [["=At 7"], [], ["Ada", "Ann"]]
    rows.append({"question": "How?", "context": "So.", "answers": {"text": [], "answer_start": []}})
    assert (
        read(written(rows, "csv"), to_evaluate=True) == read(written(rows, "jsonl"), to_evaluate=True) == rows
    )
    assert read(written(rows[:1], "csv")) == [{"question": "When?", "answer": "=At 7"}]


def test_an_export_that_a_spreadsheet_has_saved_again_reads_the_same():
    rows = [{"text": "=1+1", "label": "sum"}, {"text": "'=quoted", "label": "+1"}]
    cells = list(csv.reader(io.StringIO(written(rows, "csv"))))
    assert cells[1:] == [["'=1+1", "sum", "text"], ["'=quoted", "'+1", "label"]]
    cells[1][0] = "=1+1"  # as one that takes the apostrophe for its own
    cells[0] = ["Text", "Label ", "Escaped cells"]
    saved = "\n".join(";".join(row) for row in [*cells, ["'-added", "new", ""]])
    assert read(saved) == [*rows, {"text": "'-added", "label": "new"}]


def test_no_formula_shows_where_a_spreadsheet_parts_cells_at_semicolons():
    rows = [{"label": "a", "text": text} for text in ("x;=1+1", "x\n@SUM(A1)", 'x; "+1', "\\';-1")]
    lines = list(csv.reader(io.StringIO(written(rows, "csv")), delimiter=";"))
    assert not [cell for line in lines for cell in line if cell.strip(' "').startswith(tuple("=+-@"))]
    assert read(written(rows, "csv")) == rows


def test_an_apostrophe_in_any_other_table_stays():
    assert read("text,label\n'=1+1,sum\n") == [{"text": "'=1+1", "label": "sum"}]


def test_rasa_data_is_in_rasas_own_form_and_edits_to_it_count():
    city = {"entity": "city:to", "start": 3, "end": 6, "value": "New York"}
    apple = {"text": "big apple", "entity": "city", "value": "New York"}
    rows = [
        {"text": "to NYC", "label": "fly", "entities": [city], "synonyms": [apple]},
        {"text": "hi", "label": "no"},
    ]
    text = written(rows, "rasa")
    blocks = [
        {name: part for name, part in one.items() if name != "metadata"}
        for one in yaml.safe_load(text)["nlu"]
    ]
    assert blocks == [
        {"intent": "fly", "examples": '- to [NYC]{"entity": "city", "role": "to", "value": "New York"}\n'},
        {"intent": "no", "examples": "- hi\n"},
        {"synonym": "New York", "examples": "- big apple\n"},
        {"lookup": "city", "examples": "- big apple\n"},
    ]
    edited = read(
        text.replace("- hi\n", "- hi [Ann](name)\n").replace("- big apple\n", "- big apple\n    - gotham\n")
    )
    assert edited[1]["entities"] == [{"entity": "name", "start": 3, "end": 6}]
    assert "gotham" in {one["text"] for row in edited for one in row.get("synonyms", ())}
    overlapping = [{"entity": "date", "start": 0, "end": 7}, {"entity": "time", "start": 3, "end": 7}]
    assert '- [in 1 hr]{"entity": "date"}\n' in written(
        [rows[1] | {"text": "in 1 hr", "entities": overlapping}], "rasa"
    )
    assert "metadata" not in written([{"text": "hi", "label": "greet"}], "rasa")
