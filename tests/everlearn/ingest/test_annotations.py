import json

import pytest

from everlearn.core.errors import InvalidInput
from tests.everlearn.ingest.exports import (
    ANNOTATED,
    FLY,
    QUOTED,
    TRACK,
    TRIPLES,
    annotation,
    json_lines,
    table,
    task,
)
from tests.everlearn.ingest.reading import examples, marked, read
from tests.everlearn.ingest.test_formats import xlsx

SPANS = [("city", "NYC"), ("origin", "Orléans")]


def labelled(*labels):
    return [["text", "label"], *([f"text {number}", label] for number, label in enumerate(labels))]


@pytest.mark.parametrize("name", ANNOTATED)
def test_each_tools_export_gives_the_same_rows(name):
    rows = examples(ANNOTATED[name])
    assert [(row["text"], row["label"], marked(row)) for row in rows] == [
        (FLY, "fly", SPANS),
        (TRACK, "track", []),
    ]


@pytest.mark.parametrize(
    ("one", "several"),
    [
        ("track", "refund#track"),
        ("track", "cancel # track#refund"),
        ('["track"]', '["refund", "track"]'),
        ("['track']", "['refund' 'track']"),
        ('{"choices": ["track"]}', '{"choices": ["refund", "track"]}'),
        ("track", "{'choices': ['refund', 'track']}"),
    ],
)
@pytest.mark.parametrize("write", [lambda rows: table(*rows), xlsx], ids=["csv", "xlsx"])
def test_one_label_is_read_and_a_row_with_several_is_reported(one, several, write):
    upload = read(write(labelled("greet", several, several, one)))
    assert [entry.label for entry in upload.entries] == ["greet", "track"]
    assert [problem.line for problem in upload.problems] == [3, 4]
    assert "several labels" in upload.problems[0].reason and "'refund'" in upload.problems[0].reason


def test_a_label_that_only_looks_like_several_stays_as_it_is():
    labels = ["C#", "C", "#billing", "billing", "faq", "faq#2", "shop#hours", "[urgent]", "{choices}"]
    assert [row["label"] for row in examples(table(*labelled(*labels)))] == labels


def test_rows_with_no_label_yet_do_not_refuse_the_file_but_bad_ones_still_do():
    rows = [
        {"text": text, "label": label}
        for text, label in zip("abcd", ([], [], ["x"], ["x", "y"]), strict=True)
    ]
    assert [problem.reason[:24] for problem in read(json_lines(*rows)).problems] == [
        *("it has not been given a ", "it has not been given a ", "it has several labels, '")
    ]
    with pytest.raises(InvalidInput, match="more than a fifth"):
        read(json_lines(*rows, {"label": "x"}, {"label": "x"}))
    with pytest.raises(InvalidInput, match="no row is usable"):
        read(json_lines(*rows[:2]))


@pytest.mark.parametrize(
    "content",
    [
        json_lines({"text": FLY, "label": TRIPLES}, {"text": TRACK, "label": []}),
        json.dumps([task(FLY, annotation(*QUOTED)), task(TRACK, annotation())]),
        table(["label", "text"], [json.dumps(QUOTED), FLY], ["", TRACK]),
    ],
    ids=["doccano", "Label Studio", "Label Studio's CSV"],
)
def test_spans_with_no_label_are_refused_until_one_is_given(content):
    with pytest.raises(InvalidInput, match="default_label=NAME"):
        read(content)
    rows = examples(content, "default_label=Book")
    assert ([row["label"] for row in rows], marked(rows[0])) == (["Book", "Book"], SPANS)


def test_label_studio_takes_the_annotations_that_count():
    yes, no = annotation(topic=["yes"]), annotation(topic=["no"])
    tasks = [
        task("agreed", yes, yes),
        task("one skipped it", yes, annotation(topic=["no"], was_cancelled=True)),
        task("settled", annotation(topic=["yes"], ground_truth=True), no),
        task("disputed", yes, no),
        task("not done"),
    ]
    upload = read(json.dumps(tasks, indent=2))
    assert [json.loads(entry.content) for entry in upload.entries] == [
        {"text": text, "label": "yes"} for text in ("agreed", "one skipped it", "settled")
    ]
    assert [(one.row, "several" in one.reason) for one in upload.problems] == [(4, True), (5, False)]


def test_of_several_controls_only_one_gives_the_labels():
    tasks = [task("a", annotation(intent=["buy"], mood=["glad"])), task("b", annotation(mood=["sad"]))]
    assert [entry.label for entry in read(json.dumps(tasks)).entries] == ["buy"]
    assert [row["label"] for row in examples(json.dumps(tasks), "label=mood")] == ["glad", "sad"]


def test_a_task_that_nobody_has_annotated_says_nothing_of_entities():
    tasks = [task(FLY, annotation(*QUOTED)), task("to Ely"), task("to Diss", annotation(was_cancelled=True))]
    rows = examples(json.dumps([*tasks, task(TRACK, annotation())]), "default_label=book")
    assert [row.get("entities") for row in rows[1:]] == [None, None, []]


def test_a_column_of_spans_is_found_however_late_its_first_span_is():
    greetings = ([f"hello {number}", "greet", ""] for number in range(40))
    content = table(
        ["text", "intent", "ner"], *greetings, [FLY, "fly", json.dumps(QUOTED)], [TRACK, "track", ""]
    )
    rows = examples(content)
    assert (len(rows), list(map(marked, rows[-2:]))) == (42, [SPANS, []])
    assert "entities from 'ner'" in read(content).format
    assert not any("entities" in row for row in examples(content, "entities=-"))
