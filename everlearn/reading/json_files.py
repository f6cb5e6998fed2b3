"""JSON Lines, or one JSON document."""

import re
from typing import IO, Any

from everlearn.errors import InvalidInput
from everlearn.json_text import parse_json
from everlearn.reading.corpora import rows_of, unfolded
from everlearn.reading.record import Record, Records, Remark
from everlearn.reading.streams import checked
from everlearn.settings import Limits

_OPENING = re.compile(r"""\{\s*(?:["'}]|$)|\[\s*(?:[\[\]{"]|$)""")
_LEADING_COMMENTS = re.compile(r"(?:\s*+#[^\n]*+)*+")  # RNNLG's files start with a banner


def recognises(sample: list[str]) -> bool:
    opens = [bool(_OPENING.match(line)) for line in sample]
    return any(opens[:1]) or (
        sum(opens) > len(opens) / 2 and "{" in (line[0] for line in sample) and _ends_so(sample)
    )


def records(text: IO[str], sample: list[str], limits: Limits) -> Records:
    whole = [len(sample) > 1 and _is_json(line, limits) for line in sample]
    if not whole[0]:
        try:
            # The comments' line breaks stay, so that an error names the right line.
            content = _LEADING_COMMENTS.sub(lambda match: "\n" * match[0].count("\n"), text.read(), count=1)
            document = _parse(content, limits)
        except InvalidInput:
            if sum(whole) < len(whole) / 2:
                raise
            text.seek(0)  # JSON Lines after all, with a bad first line
        else:
            yield Remark("JSON")
            yield from (record for row in rows_of(document) for record in unfolded(row, None))
            return
    yield Remark("JSON Lines")
    yield from _line_records(text, limits)


def _ends_so(sample: list[str]) -> bool:
    """A table's rows may start with an act in JSON, but they go on after it."""
    return sum(line.endswith("}") for line in sample) > len(sample) / 2


def _is_json(line: str, limits: Limits) -> bool:
    try:
        _parse(line, limits)
    except InvalidInput:
        return False
    return True


def _line_records(text: IO[str], limits: Limits) -> Records:
    for number, line in enumerate(text, 1):
        # Files that were joined carry a byte-order mark at each seam.
        if (line := line.strip().lstrip("\ufeff")) and not line.startswith("#"):
            try:
                yield from unfolded(_parse(line, limits), number)
            except InvalidInput as error:
                yield Record(error, number)


def _parse(text: str, limits: Limits) -> Any:
    return parse_json(checked(text), limits)
