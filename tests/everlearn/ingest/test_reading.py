import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.core.errors import EverlearnError
from everlearn.ingest.json_document import JsonDocument
from tests.everlearn.ingest.reading import read

ROWS = [{"act": f"inform(name=Café {n})", "text": f"It’s Café {n}, at £5."} for n in range(10)]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
CLEAN = "\n".join(LINES) + "\n"
ONE_PASSAGE = json.dumps({"context": "x" * 2_000, "qas": [{"question": n, "answers": []} for n in range(20)]})

SAME_AS_CLEAN = {
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "crlf and empty lines": "\r\n" + CLEAN.replace("\n", "\r\n\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "capital field names": CLEAN.replace('"act"', '"Act"').replace('"text"', '"TEXT"'),
    "array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2),
    "a row a line in an array": "[" + ",\n".join(LINES) + "]",
    "request body on two lines": '{"name": "cafes",\n "examples": ' + json.dumps(ROWS) + "}",
    "request body": json.dumps({"name": "cafes", "examples": ROWS}, indent=2),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_as_the_clean_one(form):
    upload = read(SAME_AS_CLEAN[form])
    assert (len(upload.entries), upload.skipped) == (10, 0)
    assert [entry.content for entry in upload.entries] == [entry.content for entry in read(CLEAN).entries]


def test_a_file_with_one_accented_word_reads_as_the_clean_one_once_its_encoding_is_named():
    assert list(read(CLEAN.encode("cp1252"), encoding="windows-1252").entries) == list(read(CLEAN).entries)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'{"act": oops', "not valid JSON"),
        (b'{"act": "bye"}', "'text' is missing"),
        (b'{"act": "bye", "text": " "}', "'text' is empty"),
        (b'{"act": "bye", "text": "\\ud800"}', "surrogate"),
        (b'{"act": "bye", "text": "\xff"}', "not text"),
        (b'{"act": "bye", "text": NaN}', "NaN"),
        (b"[1, 2]", "must be an object"),
        (b'{"act": ' + b"[" * 70 + b"]" * 70 + b"}", "EVERLEARN_MAX_NESTING"),
        (b'{"act": ' + b"[" * 100_000, "EVERLEARN_MAX_NESTING"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("place", [0, 4])
def test_a_bad_row_is_skipped_with_its_line(bad, reason, place):
    lines = [line.encode() for line in LINES]
    upload = read(b"\n" + b"\n".join([*lines[:place], bad, *lines[place:]]), encoding="utf-8")
    [problem] = upload.problems
    assert (len(upload.entries), problem.line, problem.row) == (10, place + 2, place + 1)
    assert reason in problem.reason


def test_a_fifth_may_be_bad_but_no_more():
    assert read("\n".join([*LINES[:8], "x", "y"])).skipped == 2
    with pytest.raises(EverlearnError, match=r"3 of 10 rows are bad.*line 8"):
        read("\n".join([*LINES[:7], "x", "y", "z"]))


def test_a_repeated_row_is_counted_and_kept_once():
    counts = read(CLEAN + LINES[0]).counts()
    assert (counts.accepted, counts.duplicates) == (10, 1)


@pytest.mark.parametrize(
    ("content", "limits", "cause"),
    [
        (b"", {}, "empty"),
        (b"[]", {}, "no rows"),
        (bytes(range(256)) * 9, {}, "binary"),
        (gzip.compress(CLEAN.encode())[:-12], {}, "truncated"),
        (json.dumps(ROWS, indent=2)[:-40], {}, "not valid JSON"),
        (gzip.compress(b" " * 3_000_000), {"max_upload_bytes": 100_000}, "decompresses to more"),
        (CLEAN, {"max_upload_rows": 9}, "EVERLEARN_MAX_UPLOAD_ROWS"),
        (ONE_PASSAGE, {"max_upload_bytes": len(ONE_PASSAGE)}, "4 times the limit"),
        ('{"a": 1}\n{"a": 2}', {}, "no row is usable"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_the_cause(content, limits, cause):
    with pytest.raises(EverlearnError, match=cause):
        read(content, **limits)


class Trickle(io.StringIO):
    def __init__(self, text, size):
        super().__init__(text)
        self.size = size

    def read(self, _):
        return super().read(self.size)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)


@given(rows=st.lists(JSON_VALUES, max_size=4), size=st.integers(1, 40), indent=st.sampled_from([None, 1]))
def test_a_document_gives_the_same_rows_wherever_its_blocks_end(rows, size, indent, limits):
    document = JsonDocument(Trickle(json.dumps(rows, indent=indent), size), limits)
    assert (document.next_char(), list(document.rows()), document.next_char()) == ("[", rows, "")


@pytest.mark.parametrize("size", [1, 7, 1_000])
def test_a_fault_in_a_document_has_its_place_wherever_its_blocks_end(size, limits):
    document = JsonDocument(
        Trickle("[\n" + '{"a": 1},\n' * 9 + '{"a": 1}, {"a": oops}' + " " * 50, size), limits
    )
    document.next_char()
    with pytest.raises(EverlearnError, match=r"line 11, column 17$"):
        list(document.rows())


@pytest.mark.parametrize("layout", ["text,label\n%s", '{"examples": [%s{}]}'], ids=["csv", "json"])
def test_a_large_file_is_never_in_memory_whole(layout):
    row = '{"text": "%d %s", "label": "x"},' if "{" in layout else "%d %s,x\n"
    content = (layout % "".join(row % (n, "w" * 10_000) for n in range(2_500))).encode()
    tracemalloc.start()
    try:
        upload = read(content)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [int(entry.text.split(" ", 1)[0]) for entry in upload.entries] == list(range(2_500))
    assert peak < len(content) / 3
