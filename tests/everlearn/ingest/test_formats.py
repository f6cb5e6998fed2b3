import contextlib
import csv
import io
import json
from datetime import datetime, time
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.core.errors import EverlearnError
from everlearn.ingest.upload import split_by_domain
from tests.everlearn.ingest.reading import examples, marked, read

PAIRS = [
    ['Is it "open", or not; yes?', "007"],
    ["Où est\nmon café?", "NA"],
    ["#1 fan " + "x" * 30_000, "1.0"],
]
ROWS = [{"text": text, "label": label} for text, label in PAIRS]
HEADER = ["text", "label"]


def delimited(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue()


def xlsx(*sheets, number_format=None, merged=None):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
        if number_format:
            sheet["B2"].number_format = number_format
        if merged:
            sheet.merge_cells(merged)
    workbook.save(file)
    return file.getvalue()


def parquet(rows, metadata=None):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, metadata=metadata), file)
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
    "utf-16 with no mark": delimited([HEADER, *PAIRS]).encode("utf-16-be"),
    "old mac line ends": delimited([HEADER, *PAIRS]).replace("\r\n", "\r"),
    "a quoted hint": '"sep=|"\r\n' + delimited([HEADER, *PAIRS], "|"),
    "a title with commas over semicolons": "Tickets, all, 2026\n" + delimited([HEADER, *PAIRS], ";"),
    "decorated names": delimited([["# Text:", "Label *"], *PAIRS]),
    "empty columns at both ends": delimited([["", *cells, "", ""] for cells in (HEADER, *PAIRS)], ";"),
    "a separator after each row": delimited([HEADER, *([*pair, ""] for pair in PAIRS)]),
    "files joined with their marks": (
        delimited([HEADER, PAIRS[0]]).encode("utf-8-sig")
        + delimited([["Text", "Label"], *PAIRS[1:]], quoting=csv.QUOTE_ALL).encode("utf-8-sig")
    ),
    "quotes after backslashes": delimited(
        [HEADER, *PAIRS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"
    ),
    "csv in a fence": f"```csv\n{delimited([HEADER, *PAIRS])}```\n",
    "a markdown rule": delimited([["", *cells, ""] for cells in (HEADER, [":---", "---"], *PAIRS)], "|"),
    "a workbook with notes and errors beside": xlsx(
        [[*HEADER, "score"], *([*pair, "#N/A", "ask Bo"] for pair in PAIRS)]
    ),
    "parquet": parquet(ROWS),
    "parquet with unmarked text": parquet([row | {"text": row["text"].encode()} for row in ROWS]),
    "json by columns": json.dumps({name: dict(enumerate(row[name] for row in ROWS)) for name in HEADER}),
    "json by ids": json.dumps(dict(enumerate(ROWS))),
    "json with the names once": json.dumps({"columns": HEADER, "index": [0, 1, 2], "data": PAIRS}),
    "json under another name": json.dumps({"count": 3, "rows": ROWS}),
    "json values one after another": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "json in a fence": f"```json\n// exported\n{json.dumps(ROWS, indent=1)}\n```",
    "json with NaN beside": json.dumps([row | {"score": float("nan")} for row in ROWS]),
    "json lines with commas": "".join(f"{json.dumps(row)},\n" for row in ROWS),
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


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("names", [["text", "label", "entities"], ["label", "text", "entities"]])
def test_offsets_count_the_spaces_that_a_text_starts_with_but_not_those_after_each_separator(
    separator, names
):
    cells = {"text": " send £50 now", "label": "pay", "entities": '[[6, 9, "amount"]]'}
    [row] = examples(delimited([names, [cells[name] for name in names]], separator))
    assert marked(row) == [("amount", "£50")]
    cells = {"text": "send £50 now", "label": "pay", "entities": '"[[5, 8, ""amount""]]"'}
    assert examples("\n".join(f"{separator} ".join(line) for line in (names, map(cells.get, names)))) == [row]


@pytest.mark.parametrize("write", [delimited, xlsx], ids=["csv", "xlsx"])
def test_in_a_table_of_one_column_a_hashtag_is_no_comment(write):
    rows = examples(write([["text"], ["#fail again"], ["hello"]]), "default_label=tweet")
    assert [row["text"] for row in rows] == ["#fail again", "hello"]


def test_a_passage_keeps_the_spaces_that_its_offset_counts():
    lines = ["question,context,answer,answer_start", "Who?, Ada or Ada,Ada,8", "Who?, Bo or Bo, Bo, 6"]
    found = [(row["context"], row["answers"]["answer_start"]) for row in examples("\n".join(lines))]
    assert found == [(" Ada or Ada", [8]), ("Bo or Bo", [6])]


def test_a_cell_of_200000_characters_is_read():
    assert len(examples(f"text,label\n{'x' * 200_000},long")[0]["text"]) == 200_000


def test_quotes_in_unquoted_tsv_are_text():
    assert [row["text"] for row in examples('text\tlabel\n"Hi" she said\ta\n"so\tb\n')] == [
        '"Hi" she said',
        '"so',
    ]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (7, "General", "7"),
        (7, "000", "007"),
        (7, "0.00", "7.00"),
        (0.1 + 0.2, "General", "0.3"),
        (4155528600123, "General", "4155528600123"),
        (1212.5, '"£"#,##0.00;[Red]\\-"£"#,##0.00', "£1,212.50"),
        (12.5, "#,##0.00\\ [$€-407]", "12.50 €"),
        (12.5, '_("$"* #,##0.00_)', "$12.50"),
        (0.125, "0%", "13%"),
        (1.5, "# ?/?", "1.5"),
        (time(9, 5), "h:mm", "9:05"),
        (time(14, 40), "h:mm AM/PM", "2:40 PM"),
        (datetime(2026, 3, 1), "mm-dd-yy", "2026-03-01"),
        (True, "General", "TRUE"),
    ],
)
def test_a_workbooks_cell_reads_as_it_is_shown(value, number_format, shown):
    assert examples(xlsx([HEADER, ["x", value]], number_format=number_format))[0]["label"] == shown


def test_a_merged_label_counts_for_each_of_its_rows():
    content = xlsx([HEADER, ["a", "x"], ["b"], ["c"], ["d", "y"]], merged="B2:B4")
    assert [row["label"] for row in examples(content)] == ["x", "x", "x", "y"]


@pytest.mark.parametrize(
    ("columns", "texts"), [("sheet=SHEET2", "b"), ("sheet=*", "ab"), ("sheet=Sheet1,text,label", "a")]
)
def test_sheets_can_be_chosen(columns, texts):
    content = xlsx([HEADER, ["a", "x"]], [HEADER, ["b", "x"]], [["Notes"]])
    assert [row["text"] for row in examples(content, columns)] == list(texts)


def test_an_empty_last_cell_of_a_workbook_means_no_answer():
    [row] = examples(xlsx([["question", "context", "answer"], ["Who?", "Nobody."]]))
    assert row["answers"]["text"] == []


def test_parquet_gives_the_names_of_classes_and_the_digits_of_decimals():
    features = {"label": {"_type": "ClassLabel", "names": ["no", "yes"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    assert examples(parquet([{"text": "a", "label": 1}], metadata))[0]["label"] == "yes"
    assert examples(parquet([{"text": "a", "label": Decimal("12.50")}]))[0]["label"] == "12.50"


@pytest.mark.parametrize(
    ("names", "cells", "field", "wanted"),
    [
        ("act,text", ["[['Inform', 'Hotel', 'Name', \"Bo's\"]]", "Bo's."], "act", "Bo's"),
        (
            "question,context,answers",
            ["Who?", "Bo, Bo.", "{'text': ['Bo'], 'answer_start': [4]}"],
            "answers",
            "[4]",
        ),
        (
            "question,context,answers",
            [
                "Who?",
                "Bo, Bo.",
                "{'text': array(['Bo'], dtype=object), 'answer_start': array([4], dtype=int32)}",
            ],
            "answers",
            "[4]",
        ),
        (
            "act,text",
            ["[{'intent': 'a'}\n {'intent': 'b'}\n {'intent': 'c'}\n {'intent': 'd'}]", "x"],
            "act",
            '"d"}]',
        ),
        (
            "question,context,answers.text,answers.answer_start",
            ["Who?", "Bo's, Bo's", """["Bo's" 'Bo']""", "[6 0]"],
            "answers",
            "[6, 0]",
        ),
        ("question,context,answer,answerStart", ["Who?", "Bo, Bo.", "Bo", "4.0"], "answers", "[4]"),
    ],
)
def test_cells_are_read_as_pandas_writes_them(names, cells, field, wanted):
    [row] = examples(delimited([names.split(","), cells]))
    assert wanted in json.dumps(row[field])


def test_the_kind_settles_a_table_that_has_the_columns_of_two():
    content = "text,act,intent\nBye.,bye,farewell"
    assert [read(content, kind=kind).kind for kind in (None, "classification")] == [
        "generation",
        "classification",
    ]


def test_mrqas_offsets_are_mended_by_its_text():
    answers = [
        {"text": text, "char_spans": [span]} for text, span in (("Ada", [1, 3]), ("The MILL", ["12", 15.0]))
    ]
    row = {"context": "Ada ran the Mill.", "qas": [{"question": "Who?", "detected_answers": answers}]}
    assert examples(json.dumps(row))[0]["answers"] == {"text": ["Ada", "Mill"], "answer_start": [0, 12]}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("text,label,note\n" + "a,x,\n" * 5 + "yes, please,x,", "4 cells for 3 columns"),
        ("text,label,,\n" + "a,x,,\n" * 5 + "yes, please,x,,", "5 cells for 4 columns"),
        ("question,context,answer\n" + "a,b,b\n" * 5 + "Fee?,It is £12.50.,12.5", "only part of a number"),
        (xlsx([HEADER, *[["a", "x"]] * 5, ["b", "#REF!"]]), "the error #REF!"),
        (parquet([{"text": "a", "label": label} for label in (*[1.0] * 5, float("nan"))]), "NaN"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_row_that_would_be_misread_is_skipped(content, reason):
    [problem] = read(content).problems
    assert (problem.row, reason in problem.reason) == (6, True)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Comment,Topic,intent\nHi there,greet,x", "text=comment, label=Topic"),
        ('{"comment": "Hi there", "label": "greet"}', "text=comment"),
        ("7;greet;Hi;there", "-,label,text,text"),
        ("sep=;\ngreet;Hi there;;", "label,text"),
        ("Intent,Utterance\ngreet,Hi there", "label,text"),
        ('[["text", "label"], ["Hi there", "greet"]]', "text,label"),
        ('["Hi there", "greet"]\n["Hi there", "greet"]', "text,label"),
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


def test_a_rasa_intent_may_be_called_no():
    content = """version: "3.1"
nlu:
- intent: no
  examples: |
    - not to Ely or Diss [sic]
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
        (xlsx([HEADER, *PAIRS], [HEADER, *PAIRS]), "each hold examples.*sheet=NAME"),
        (xlsx([["Cover"]], [["Comment", "Topic"], ["a", "b"]]), "the first has 'Comment', 'Topic'"),
        ("__label__a,Hi there\n__label__b,Bye now", "--columns"),
        ('[["Is it (still) open?", "hours"]]', "not a list.*--columns"),
        ('{"train": [{}], "test": [{}]}', "the lists 'train', 'test'"),
        ("[\n" + '{"text": "a", "label": "b"},\n' * 9, "line 11.*truncated"),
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


def test_every_published_corpus_of_acts_is_read_without_a_problem(public_data):
    folder = public_data / "generation"
    paths = [*folder.glob("fewshotwoz/*/train.txt"), *folder.glob("rnnlg/*/valid.json.gz")]
    assert len(paths) == 11
    for path in paths:
        items = [item for row in examples(path.read_bytes()) for item in row["act"]]
        # A separator that was missed would leave its neighbours in a name or a value.
        assert not [
            item for item in items if "=" in item.get("value", "") or item.get("value", "x")[0] == "'"
        ]


@pytest.mark.parametrize(
    ("path", "place", "row"),
    [
        ("formats/mrqa-squad.jsonl", 0, "closer ties with the Nordic countries"),
        ("formats/squad-v2.0.json", 5, '"answers": {"text": [], "answer_start": []}'),
        ("formats/e2e_mr_ref.csv", 0, '"slot": "familyFriendly", "value": "no"}], "text": "There is'),
    ],
)
def test_a_published_row_keeps_its_meaning(public_data, path, place, row):
    assert row in json.dumps(examples((public_data / path).read_bytes())[place])


@pytest.mark.parametrize(
    ("path", "domains"),
    [
        ("formats/multiwoz21_dialogues.json", {"hotel", "restaurant", "taxi", "booking", "general"}),
        ("generation/sgd/banks/valid.jsonl.gz", {"banks"}),
    ],
)
def test_a_published_corpus_splits_into_its_domains(public_data, path, domains):
    upload = read((public_data / path).read_bytes())
    parts = split_by_domain(upload, "rest")
    assert parts.keys() == domains
    assert sorted(entry for part in parts.values() for entry in part.entries) == sorted(upload.entries)
