import contextlib
import csv
import io
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.errors import EverlearnError
from tests.everlearn.reading import examples, read

PAIRS = [
    ['Is it "open", or not; yes?', "007"],
    ["Où est\nmon café?", "NA"],
    ["#1 fan " + "x" * 30_000, "1.0"],
]
ROWS = [{"text": text, "label": label} for text, label in PAIRS]
HEADER = ["text", "label"]


def delimited(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def xlsx(*sheets, number_format=None):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
        if number_format:
            sheet["B2"].number_format = number_format
    workbook.save(file)
    return file.getvalue()


def parquet(rows):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    return file.getvalue()


TABLES = {
    "csv": delimited([HEADER, *PAIRS]),
    "semicolons in windows-1252": delimited([HEADER, *PAIRS], ";").encode("cp1252"),
    "tabs in utf-16": delimited([HEADER, *PAIRS], "\t").encode("utf-16"),
    "a hint for excel": "sep=;\n" + delimited([HEADER, *PAIRS], ";"),
    "other names": delimited([[" Utterance", "INTENT "], *PAIRS]),
    "title and empty rows": delimited([["[Draft] Our data, 2026", ""], [], HEADER, ["", ""], *PAIRS, []]),
    "index column": delimited([["", *HEADER], *([number, *pair] for number, pair in enumerate(PAIRS))]),
    "joined files": delimited([HEADER, PAIRS[0], HEADER, *PAIRS[1:]]),
    "xlsx": xlsx([["About this file"]], [["Title"], [], HEADER, *PAIRS]),
    "parquet": parquet(ROWS),
    "json with other names": json.dumps([{"Sentence": text, "category": label} for text, label in PAIRS]),
}


@pytest.mark.parametrize("form", TABLES)
def test_each_kind_of_table_gives_the_same_rows(form):
    assert examples(TABLES[form]) == ROWS


@given(
    st.lists(st.text("ab ,;|\t\n\"'#{[é", min_size=1).map(str.strip).filter(bool), min_size=1, unique=True),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_separator(texts, separator):
    content = delimited([HEADER, *([text, "x"] for text in texts)], separator)
    assert [row["text"] for row in examples(content)] == texts


def test_a_cell_of_200000_characters_is_read():
    assert len(examples(f"text,label\n{'x' * 200_000},long")[0]["text"]) == 200_000


def test_quotes_in_unquoted_tsv_are_text():
    assert [row["text"] for row in examples('text\tlabel\n"Hi" she said\ta\n"so\tb\n')] == [
        '"Hi" she said',
        '"so',
    ]


def test_a_workbooks_number_reads_as_it_is_shown():
    labels = [
        examples(xlsx([HEADER, ["x", 7]], number_format=shown))[0]["label"]
        for shown in ("General", "000", "0.00")
    ]
    assert labels == ["7", "007", "7.00"]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Comment,Topic,intent\nHi there,greet,x", "text=comment, label=Topic"),
        ('{"comment": "Hi there", "label": "greet"}', "text=comment"),
        ("7;greet;Hi;there", "-,label,text,text"),
    ],
)
def test_columns_can_be_named(content, columns):
    assert examples(content, columns) == [{"text": "Hi there", "label": "greet"}]


def test_a_row_with_too_many_cells_is_skipped_with_its_line():
    [problem] = read('text,label\n"a\nb",x\nyes, please,x\nc,x\nd,x\ne,x').problems
    assert (problem.line, "3 cells for 2 columns" in problem.reason) == (4, True)


def test_a_table_of_answers_needs_no_offsets():
    rows = examples("Question,Passage,Answer\nHow many?,14 or 4 or 4,4\nWho?,14 or 4 or 4,\n")
    assert [row["answers"] for row in rows] == [
        {"text": ["4"], "answer_start": [6]},
        {"text": [], "answer_start": []},
    ]


def test_rasa_markup_is_stripped_and_an_intent_may_be_called_no():
    content = """version: "3.1"
nlu:
- synonym: ely
  examples: |
    - Eley
- intent: no
  examples: |
    - not to [Ely](city) or [Diss]{"entity": "city"} [sic]
- intent: go
  examples:
  - text: |
      off we go
    metadata: {mood: glad}
"""
    assert examples(content) == [
        {"text": "not to Ely or Diss [sic]", "label": "no"},
        {"text": "off we go", "label": "go"},
    ]


def test_a_fasttext_line_gives_a_row_for_each_label():
    assert examples("__label__a __label__b Hi, you\n") == [
        {"text": "Hi, you", "label": label} for label in "ab"
    ]


def test_an_ampersand_may_be_in_a_few_shot_value_and_in_its_text():
    [row] = examples("inform ( name = a (b) & c ) & try a (b) & c\n")
    assert (row["act"][0]["value"], row["text"]) == ("a (b) & c", "try a (b) & c")


@given(st.sampled_from(list(TABLES)), st.integers(0, 300), st.integers(0, 9), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_a_crash(form, at, length, patch):
    content = TABLES[form].encode() if isinstance(TABLES[form], str) else TABLES[form]
    with contextlib.suppress(EverlearnError):
        assert read(content[:at] + patch + content[at + length :]).entries


ALIAS_BOMB = "a: &a [x, x]\n" + "".join(
    f"{b}: &{b} [*{a}, *{a}]\n" for a, b in zip("abc", "bcd", strict=True)
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("utterance,intent,category\nhi,a,b", "'intent', 'category' could each be the label.*--columns"),
        ("1,Stocks fell\n2,Rain due", "the first has '1', 'Stocks fell'.*--columns"),
        ('text,label\na,x\n"b,x\nc,x\nd,x', "line 3: a quote opens"),
        ("Just some words.\nAnd more.", "starts with 'Just some words.'"),
        (ALIAS_BOMB, "aliases"),
        ("nlu: " + "[" * 70 + "]" * 70, "EVERLEARN_MAX_NESTING"),
        (xlsx([HEADER, *PAIRS], [HEADER, *PAIRS]), "each hold examples"),
        (TABLES["xlsx"][:-99], "not a whole xlsx"),
        (TABLES["parquet"][:-99], "truncated"),
        ('[{"turns": [{"utterance": "Hi"}]}]', "Schema-Guided dialogue, but 'speaker' is missing"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(EverlearnError, match=cause):
        read(content)


@pytest.mark.parametrize("content", [TABLES["xlsx"], parquet(ROWS * 50)], ids=["xlsx", "parquet"])
def test_the_size_limit_holds_after_decompression(content):
    with pytest.raises(EverlearnError, match="decompresses"):
        read(content, max_upload_bytes=len(content) + 1)


@pytest.mark.parametrize(
    ("path", "columns", "kind", "count"),
    [
        ("formats/agnews.csv", "label,text,text", "classification", 567),
        ("formats/banking77.csv", None, "classification", 1540),
        ("formats/fasttext-cooking.txt", None, "classification", ("__label__", 0)),
        ("formats/rasa-nlu.yml", None, "classification", 578),
        ("formats/squad-v1.1.json", None, "qa", 426),
        ("formats/squad-v2.0.json", None, "qa", 390),
        ("formats/mrqa-squad.jsonl", None, "qa", 32),
        ("formats/e2e_mr_ref.csv", None, "generation", ("\n", -1)),
        ("formats/multiwoz21_dialogues.json", None, "generation", 71),
        ("formats/sgd_dialogues.json", None, "generation", ('"SYSTEM"', 0)),
        ("generation/rnnlg/hotel/test.json.gz", None, "generation", 1075),
        ("generation/fewshotwoz/attraction/test.txt", None, "generation", ("\n", 0)),
    ],
)
def test_published_files_are_read_whole(public_data, path, columns, kind, count):
    content = (public_data / path).read_bytes()
    if isinstance(count, tuple):  # a mark of each row, and a correction for the header
        count = content.count(count[0].encode()) + count[1]
    upload = read(content, columns)
    assert (upload.kind, upload.problems) == (kind, [])
    assert len(upload.entries) + upload.repeats == count
