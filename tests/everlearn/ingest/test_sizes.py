"""A small file must not unpack to a large row, in any format."""

import gzip
import io
import json
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from everlearn.core.entries import Entry
from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.settings import MIB
from tests.everlearn.ingest.reading import examples, read

SMALL = {"max_row_chars": 200_000, "max_json_values": 10_000}
ROW = '{"text": "hi", "label": "a"}'
LONG, MANY = "x" * 20 * MIB, "[" + "{}," * 5 * MIB + "{}]"
CHARS, VALUES = "EVERLEARN_MAX_ROW_CHARS", "EVERLEARN_MAX_JSON_VALUES"
EITHER = f"{CHARS}|{VALUES}"


def with_field(value):
    return f'{ROW[:-1]}, "unused": {value}}}'


def parquet(options=None, **columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="zstd", store_schema=False, **options or {})
    return file.getvalue()


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, times), [text])


def workbook(part, old, new):
    book, plain, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["text", "label"])
    book.active.append(["hi", "a"])
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED, 1) as target:
        for name in source.namelist():
            content = source.read(name).decode()
            target.writestr(name, content.replace(old, new, 1) if part in name else content)
    return changed.getvalue()


TEXTS = {
    "a long JSON line": (lambda: f"{ROW}\n" * 50 + with_field(f'"{LONG}"'), f"line 51.*{CHARS}"),
    "a JSON line of many values": (lambda: f"{ROW}\n" * 50 + with_field([0] * 20_000), f"line 51.*{VALUES}"),
    "a lone JSON row": (lambda: with_field(MANY), f"line 1.*({EITHER})"),
    "a row in a JSON list": (lambda: f"[{ROW},\n{with_field(MANY)}]", f"line 2.*({EITHER})"),
    "a whole row of many values": (lambda: f"[{ROW},\n{with_field([0] * 20_000)}]", f"line 2.*{VALUES}"),
    "many members": (lambda: json.dumps(dict.fromkeys(range(20_000), 0)), VALUES),
    "many long members": (lambda: json.dumps(dict.fromkeys(range(200), "x" * 100_000)), CHARS),
    "a comment in JSON": (lambda: f"[{ROW}]\n#{LONG}", CHARS),
    "a long CSV line": (lambda: f"text,label\nhi,a,{LONG}", f"line 2.*{CHARS}"),
    "commas": (lambda: "text,label\nhi,a" + "," * 20 * MIB, f"line 2.*{CHARS}"),
    "fewer commas": (lambda: "text,label\nhi,a" + "," * 20_000, f"line 2.*{VALUES}"),
    "long YAML": (lambda: f"nlu:\n- intent: {LONG}", CHARS),
    "YAML of many values": (lambda: "nlu:\n" + "- a\n" * 20_000, VALUES),
    "fastText": (lambda: f"__label__a hi\n__label__a {LONG}", f"line 2.*{CHARS}"),
}


@pytest.mark.parametrize(("text", "named"), TEXTS.values(), ids=TEXTS)
def test_a_row_past_a_limit_is_refused_before_it_is_in_memory(text, named):
    content = gzip.compress(text().encode(), 1)
    read(ROW)  # so that no import is counted
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge, match=named):
            read(content, **SMALL)
        assert tracemalloc.get_traced_memory()[1] < 19 * MIB  # of which 8 are the unpacked file's start
    finally:
        tracemalloc.stop()


def test_a_quote_that_never_closes_is_not_followed_to_the_end():
    with pytest.raises(InvalidInput, match=f"line 2: a quote opens here.*{CHARS}"):
        read('text,label\n"hi,a\n' + "some more words\n" * 20_000, **SMALL)
    unquoted = read('text\tlabel\n"hi\ta\n' + "some more words\tb\n" * 20_000, **SMALL)
    assert (len(unquoted.entries), unquoted.skipped) == (2, 0)


def test_a_row_with_more_cells_than_a_sheet_can_have_is_skipped():
    upload = read("text,label\n" + "".join(f"hi {n},a\n" for n in range(9)) + "bye,b" + "," * 20_000)
    assert [(one.line, one.reason) for one in upload.problems] == [(11, "it has more than 16,384 cells")]


def test_many_small_rows_on_one_line_are_no_large_row():
    rows = [{"text": f"hi {number}", "label": "a"} for number in range(12_000)]
    for document in (rows, {"examples": rows}):
        assert len(read(json.dumps(document), **SMALL).entries) == len(rows)


def listed(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


POOLS = []  # a pool must outlive all that it has given out
PARQUET = {
    "a repeated text": (lambda: {"text": repeated(LONG, 256), "label": ["a"] * 256}, f"row 1.*{CHARS}"),
    "after a null": (
        lambda: {"text": pa.DictionaryArray.from_arrays([None] + [0] * 255, [LONG]), "label": ["a"] * 256},
        f"row 2.*{CHARS}",
    ),
    "a shorter one": (lambda: {"text": repeated("x" * MIB, 999), "label": ["a"] * 999}, "MAX_UPLOAD_BYTES"),
    "a list of it": (lambda: {"text": listed(repeated("x" * MIB, 999)), "label": ["a"]}, f"row 1.*{CHARS}"),
    "a list of nothing": (lambda: {"text": listed(pa.nulls(5_000_000, pa.int8())), "label": ["a"]}, VALUES),
    "rows": (lambda: {"text": repeated("a", 2_000_000), "label": repeated("a", 2_000_000)}, "UPLOAD_ROWS"),
}


@pytest.mark.parametrize(("columns", "named"), PARQUET.values(), ids=PARQUET)
def test_parquet_is_measured_before_it_is_unpacked(columns, named):
    content, before = parquet(**columns()), pa.default_memory_pool()
    pool = pa.proxy_memory_pool(before)
    pa.set_memory_pool(pool)
    POOLS.append(pool)
    try:
        with pytest.raises(TooLarge, match=named):
            read(content)
    finally:
        pa.set_memory_pool(before)
    assert pool.max_memory() < 150 * MIB


def test_a_parquet_column_that_is_not_used_is_not_unpacked():
    content = parquet(text=["hi"] * 256, label=["a"] * 256, unused=repeated(LONG, 256))
    assert examples(content) == [{"text": "hi", "label": "a"}]


@pytest.mark.parametrize(
    "options",
    [{}, {"row_group_size": 2}, {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}}],
)
def test_lists_and_maps_in_parquet_are_still_read(options):
    acts = [[{"intent": "inform", "slot": "a", "value": str(n)}, {"intent": "bye"}] for n in range(5)]
    rows = examples(parquet(options, act=acts, text=[f"It is {n}. Bye." for n in range(5)]))
    assert [row["act"] for row in rows] == acts
    pairs = pa.array([[("k", "v"), ("l", "w")]] * 5, pa.map_(pa.string(), pa.string()))
    assert len(examples(parquet(options, text=list("abcde"), label=["a"] * 5, domain=pairs))) == 5


@pytest.mark.parametrize(
    ("part", "old", "new", "named"),
    [
        ("sheet1", "</row>", "<c/>" * 1_000_000 + "</row>", VALUES),
        ("sheet1", "hi", "x" * MIB, CHARS),
        ("styles", "</fonts>", "<font/>" * 100_000 + "</fonts>", VALUES),
    ],
    ids=["cells", "a text", "styles"],
)
def test_a_workbook_is_measured_before_it_is_read(part, old, new, named):
    with pytest.raises(TooLarge, match=named):
        read(workbook(part, old, new), **SMALL)


@pytest.mark.parametrize(
    ("start", "row"), [("text,label\n", "hi,a\n"), ("", f"{ROW}\n"), ("", "__label__a hi\n")]
)
def test_too_many_lines_are_refused_before_any_is_checked(monkeypatch, start, row):
    assert read(start + (row + "\n") * 100, max_upload_rows=100).counts().duplicates == 99
    monkeypatch.delattr(Entry, "of")
    with pytest.raises(TooLarge, match="EVERLEARN_MAX_UPLOAD_ROWS"):
        read(start + row * 200, max_upload_rows=100)
