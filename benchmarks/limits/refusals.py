"""Inputs past each limit: how soon they are refused, and how much memory that takes."""

import gzip
import io
import json
import re
import socket
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import openpyxl
import pyarrow
import pyarrow.parquet

from benchmarks.limits.capped import CappedServer
from benchmarks.limits.costly import LIMITS
from everlearn.core.settings import MIB

_HEAD = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
_ROW = b'{"text": "hi", "label": "a"'
_WIDE = "👍".encode()  # with it, Python needs four bytes for each character of a text
_STREAMS, _STREAM_SECONDS = 100, 5


def _post(path: str, body: Any, *headers: str) -> bytes:
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    head = [
        f"POST {path} HTTP/1.1",
        "Host: localhost",
        "Connection: close",
        f"Content-Length: {len(content)}",
    ]
    return "\r\n".join([*head, *headers, "", ""]).encode() + content


def _upload(content: bytes) -> bytes:
    start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="rows"\r\n\r\n'
    return _post(
        "/tasks", start + content + b"\r\n--b--\r\n", "Content-Type: multipart/form-data; boundary=b"
    )


def _gzipped(content: bytes) -> bytes:
    return _upload(gzip.compress(content, 1))


def _parquet(chars: int, in_a_list: bool = False) -> bytes:
    texts = pyarrow.DictionaryArray.from_arrays([0] * 256, ["x" * chars])
    if in_a_list:
        texts = pyarrow.ListArray.from_arrays([0, 256], texts)
    table, file = pyarrow.table({"text": texts, "label": ["a"] * len(texts)}), io.BytesIO()
    pyarrow.parquet.write_table(table, file, compression="zstd", store_schema=False)
    return _upload(file.getvalue())


def _workbook(cells: int) -> bytes:
    book, plain, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.worksheets[0].append(["text", "label"])
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</row>", b"<c/>" * cells + b"</row>"))
    return _upload(changed.getvalue())


_PASSAGE = {"question": "Who?", "context": "a " * (LIMITS.max_text_chars // 2)}
_ROWS = LIMITS.max_upload_rows + 1_000
_INPUTS: dict[str, Callable[[], bytes]] = {
    "100 MB of header lines": lambda: _HEAD + (b"A: " + b"b" * 995 + b"\r\n") * 100_000,
    "One header of 100 MB": lambda: _HEAD + b"A: " + b"b" * 100_000_000,
    "A body of 100 MB": lambda: _post("/classify", {"text": "a" * 100_000_000}),
    "A gzipped body of 100 MB": lambda: _post(
        "/v2/models/classifier/infer", gzip.compress(b" " * 100_000_000, 1), "Content-Encoding: gzip"
    ),
    "A body of a million empty lists": lambda: _post("/classify", b"[" + b"[]," * 1_300_000 + b"[]]"),
    "JSON nested 400,000 deep": lambda: _post("/classify", b"[" * 400_000),
    "An array of 100,000 requests": lambda: _post("/classify", [{"text": "a"}] * 100_000),
    "A text of 4 million characters": lambda: _post("/classify", {"text": "a" * 4_000_000}),
    "An act of 100,000 items": lambda: _post("/generate", {"act": [{"intent": "bye"}] * 100_000}),
    "20 passages of 200,000 characters": lambda: _post("/answer", [_PASSAGE] * 20),
    "An upload of 300 MiB": lambda: _upload(b"a" * 300 * MIB),
    "gzip that unpacks to 300 MiB": lambda: _gzipped(b"a" * 300 * MIB),
    "A JSON row of 20 million objects": lambda: _gzipped(
        _ROW + b', "more": [' + b"{}," * 20_000_000 + b"{}]}"
    ),
    "A JSON row with a text of 200 MB": lambda: _gzipped(
        _ROW + b', "more": "' + _WIDE + b"a" * 200_000_000 + b'"}'
    ),
    "A CSV row of 100 million commas": lambda: _gzipped(b"text,label\nhi,a" + b"," * 100_000_000),
    "A CSV row with a text of 200 MB": lambda: _gzipped(b"text,label\na," + _WIDE + b"a" * 200_000_000),
    "YAML of 100 MB": lambda: _gzipped(b"nlu:\n" + b"- a\n" * 25_000_000),
    "YAML of 3 million values": lambda: _gzipped(b"nlu:\n" + b"- a\n" * 3_000_000),
    "Parquet with a text of 20 MB, 256 times": lambda: _parquet(20_000_000),
    "Parquet with a text of 10 MB, 256 times": lambda: _parquet(10_000_000),
    "Parquet with those in one row's list": lambda: _parquet(10_000_000, in_a_list=True),
    "A workbook's row of 20 million cells": lambda: _workbook(20_000_000),
    "Too many rows, as CSV": lambda: _upload(b"text,label\n" + b"hi,a\n" * _ROWS),
    "Too many rows, as JSON Lines": lambda: _upload((_ROW + b"}\n") * _ROWS),
    "Too many rows, as one JSON list": lambda: _upload(b"[" + (_ROW + b"},") * _ROWS + _ROW + b"}]"),
}
_STALLS = {
    "silent": b"",
    "half the headers": _HEAD,
    "a stalled body": _post("/classify", b"{}")[:-1],
}


def _connect(server: CappedServer, sent: bytes) -> socket.socket:
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), 120)
    with suppress(ConnectionError):  # a refusal need not wait for the rest
        connection.sendall(sent)
    return connection


def _reply(connection: socket.socket) -> bytes:
    received = b""
    with connection, suppress(ConnectionError):
        while more := connection.recv(MIB):
            received += more
    return received


def _refusals(server: CappedServer) -> Iterator[tuple[str, dict[str, Any]]]:
    for name, make in _INPUTS.items():
        request = make()
        server.peak_mib = before = server.resident_mib()
        started = time.perf_counter()
        reply = _reply(_connect(server, request))
        limit = re.search(rb"EVERLEARN_(\w+)", reply)
        yield (
            name,
            {
                "status": int(reply[9:12] or 0),
                "names": limit[1].decode() if limit else None,
                "seconds": time.perf_counter() - started,
                "more_mib": round(server.peak_mib - before),
            },
        )


def _idle_streams(server: CappedServer) -> dict[str, float]:
    """Each stream follows a task of its own, which stays queued since there is no learner."""

    def cores() -> float:
        before = server.processor_seconds()
        time.sleep(_STREAM_SECONDS)
        return (server.processor_seconds() - before) / _STREAM_SECONDS

    rows = [{"text": "hi", "label": "a"}, {"text": "bye", "label": "b"}]
    tasks = [server.post("/tasks", {"name": "idle", "examples": rows}) for _ in range(_STREAMS)]
    without = cores()
    with ExitStack() as streams:
        for task in tasks:
            request = f"GET /tasks/{task['id']}/events HTTP/1.1\r\nHost: localhost\r\n\r\n"
            streams.enter_context(_connect(server, request.encode())).recv(MIB)
        time.sleep(1)
        return {"streams": _STREAMS, "cores": cores(), "cores_with_none": without}


def refusals(folder: Path) -> dict[str, Any]:
    with CappedServer(folder) as server:
        server.post("/memory", {"examples": [{"text": "hi", "label": "a"}]})
        figures = {"inputs": dict(_refusals(server)), "idle_streams": _idle_streams(server)}
        started, closed = time.perf_counter(), {}
        for name, connection in [(name, _connect(server, sent)) for name, sent in _STALLS.items()]:
            _reply(connection)
            closed[name] = time.perf_counter() - started
    return figures | {"closed_after_s": closed}
