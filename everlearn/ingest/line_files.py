"""Formats with an example on each line of plain text: fastText's, and FewShotWOZ's."""

import re
from collections.abc import Callable
from typing import IO

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.ingest.json_document import COMMENTS
from everlearn.ingest.record import Record, Records, Remark
from everlearn.ingest.streams import filled_lines

LineReader = Callable[[str], list[dict[str, str]]]

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_LABEL_IN_A_CELL = re.compile(r"__label__[^\s,;]*+[,;]")
_MAX_LABELS = 1_000
_ACT_START = re.compile(r"\??\w+\s*\(")
_ACT_END = re.compile(r"\)\s*&")


def reader_for(sample: list[str]) -> LineReader | None:
    """Finds the format that most of the sample's lines are in, if any."""
    if sum(bool(_LABEL.search(line)) for line in sample) > len(sample) / 2:
        if sum(bool(_LABEL_IN_A_CELL.match(line)) for line in sample) > len(sample) / 2:
            raise InvalidInput(
                "a comma or a semicolon follows each __label__, where fastText has a space; "
                "to read the file as a table, set `columns` (--columns) to 'label,text'"
            )
        return _fasttext
    if sum(bool(_ACT_START.match(line) and _ACT_END.search(line)) for line in sample) > len(sample) / 2:
        return _few_shot_woz
    return None


def records(text: IO[str], read_line: LineReader, limits: Limits) -> Records:
    yield Remark("fastText lines" if read_line is _fasttext else "FewShotWOZ lines")
    for number, line in filled_lines(
        text, limits, lambda line: line.startswith(COMMENTS) and "__label__" not in line
    ):
        try:
            yield from [Record(fields, number, True) for fields in read_line(line)]
        except InvalidInput as error:
            yield Record(error, number)


def _fasttext(line: str) -> list[dict[str, str]]:
    """Makes a row for each of a line's labels."""
    if line.count("__label__") > _MAX_LABELS:
        raise InvalidInput(f"it has more than {_MAX_LABELS:,} labels")
    if not (labels := _LABEL.findall(line)):
        raise InvalidInput("it has no __label__")
    text = _LABEL.sub("", line)
    return [{"text": text, "label": label} for label in labels]


def _few_shot_woz(line: str) -> list[dict[str, str]]:
    """Splits a line at the first `&` outside brackets, since values and the text may hold one too."""
    depth = scanned = 0
    for end in _ACT_END.finditer(line):
        depth += line.count("(", scanned, end.end()) - line.count(")", scanned, end.end())
        scanned = end.end()
        if depth <= 0:
            return [{"act": line[: end.start() + 1], "text": line[end.end() :]}]
    raise InvalidInput("expected an act, then '&', then the text")
