"""The layouts of published corpora, whose rows are nested in dialogues and paragraphs."""

import re
from collections.abc import Iterator
from typing import Any

from everlearn.acts.corpora import as_entries
from everlearn.core.errors import InvalidInput
from everlearn.core.text import is_edge
from everlearn.ingest.columns import NO_COLUMNS, is_complete, listed
from everlearn.ingest.record import Record, Remark
from everlearn.qa.metrics import answer_f1

Rows = Iterator[dict[str, Any]]

_RNNLG_ACT = re.compile(r"\s*+\??\w++\s*+\(.*\)\s*+", re.DOTALL)


def rows_of(members: dict[str, Any]) -> list[Any]:
    """Of an object that has no list of rows under a usual name. Mostly it is a row itself."""
    places = NO_COLUMNS.places(list(members))
    columns = [list(cells.values()) if isinstance(cells, dict) else cells for cells in members.values()]
    if (
        is_complete(places)
        and all(isinstance(cells, list) for cells in columns)
        and len(set(map(len, columns))) == 1
    ):  # a data frame, a column at a time
        return [dict(zip(members, cells, strict=True)) for cells in zip(*columns, strict=True)]
    if not places and members and all(isinstance(row, dict) for row in members.values()):
        return list(members.values())  # rows by their ids
    lists = {name: rows for name, rows in members.items() if isinstance(rows, list)}
    if places or not lists or lists.keys() & _LAYOUTS:
        return [members]
    if len(lists) > 1:
        raise InvalidInput(
            f"the JSON has the lists {listed(list(lists))}; call the one with the rows `examples`"
        )
    return next(iter(lists.values()))


def unfolded(row: Any, line: int | None) -> list[Record | Remark]:
    """The examples in one of a file's rows. Most rows are one, as they stand."""
    if (
        isinstance(row, list)
        and len(row) in (2, 3)
        and all(isinstance(cell, str) for cell in row)
        and _RNNLG_ACT.fullmatch(row[0])
    ):
        # A third cell is a baseline's wording.
        return [Remark("RNNLG rows"), Record({"act": row[0], "text": row[1]}, line, True)]
    if isinstance(row, dict) and list(row) == ["header"]:  # MRQA's first line
        return []
    for field, (layout, unfold) in _LAYOUTS.items():
        if isinstance(row, dict) and isinstance(row.get(field), list) and "text" not in row:
            try:
                return [Remark(f"{layout}s"), *(Record(fields, line, True) for fields in unfold(row))]
            except (
                KeyError,
                IndexError,
                TypeError,
                AttributeError,
                ValueError,
                OverflowError,
                InvalidInput,
            ) as error:
                cause = f"{error} is missing" if isinstance(error, KeyError) else "a field has another form"
                return [Record(InvalidInput(f"it looks like a {layout}, but {cause}"), line)]
    return [Record(row, line)]


def _multiwoz_turns(dialogue: dict[str, Any]) -> Rows:
    for turn in dialogue["log"][1::2]:
        if turn.get("dialog_act"):  # some turns were never annotated
            yield {"act": turn["dialog_act"], "text": turn["text"]}


def _system_turns(dialogue: dict[str, Any]) -> Rows:
    for turn in dialogue["turns"]:
        if turn["speaker"].lower() == "system":
            notations = [turn["dialogue_acts"]] if "dialogue_acts" in turn else turn["frames"]
            if act := [entry for written in notations for entry in as_entries(written)]:
                yield {"act": act, "text": turn["utterance"]}


def _article_questions(article: dict[str, Any]) -> Rows:
    for paragraph in article["paragraphs"]:
        yield from _paragraph_questions(paragraph)


def _paragraph_questions(paragraph: dict[str, Any]) -> Rows:
    context = paragraph["context"]
    for entry in paragraph["qas"]:
        if "detected_answers" in entry:
            answers = [_detected(answer, context) for answer in entry["detected_answers"]]
        else:
            answers = [] if entry.get("is_impossible") else entry["answers"]
        yield {"question": entry["question"], "context": context, "answers": answers}


def _detected(answer: dict[str, Any], context: str) -> dict[str, Any]:
    """MRQA's spans include their ends, and may differ from the text in case or in an article."""
    start, end = (int(float(at)) for at in answer["char_spans"][0])
    span = context[start : end + 1]
    text = str(answer.get("text", span))
    is_sound = span == text or (answer_f1(span, [text]) == 1 and is_edge(context, start))
    return {"text": span if is_sound else text, "answer_start": start}


_LAYOUTS = {
    "log": ("MultiWOZ dialogue", _multiwoz_turns),
    "turns": ("Schema-Guided dialogue", _system_turns),
    "paragraphs": ("SQuAD article", _article_questions),
    "qas": ("SQuAD or MRQA paragraph", _paragraph_questions),
}
