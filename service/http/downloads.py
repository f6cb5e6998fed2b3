"""Sends a file while it is being written."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from everlearn.core.priority import wait_for_requests

_FORMATS = {
    "csv": ("text/csv", "csv"),
    "jsonl": ("application/jsonl", "jsonl"),
    "rasa": ("application/yaml", "yml"),
}
_PIECE_CHARS = 64 * 1024
_LONGEST_WAIT_SECONDS = 0.05


def download(lines: Iterable[str], name: str, form: str) -> StreamingResponse:
    media_type, suffix = _FORMATS[form]
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.{suffix}",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(_pieces(lines), headers=headers, media_type=f"{media_type}; charset=utf-8")


def documented_download(*forms: str) -> dict[int | str, dict[str, Any]]:
    """Describes a route's file for OpenAPI."""
    return {200: {"description": "The file", "content": {_FORMATS[form][0]: {} for form in forms}}}


def _pieces(lines: Iterable[str]) -> Iterator[bytes]:
    """Joins lines, since each piece is a step to a thread and back. Short requests go first."""
    piece, chars = [], 0
    for line in lines:
        piece.append(line)
        chars += len(line)
        if chars > _PIECE_CHARS:
            yield "".join(piece).encode()
            piece, chars = [], 0
            wait_for_requests(_LONGEST_WAIT_SECONDS)
    yield "".join(piece).encode()
