import io
import json

from everlearn.core.settings import Limits
from everlearn.ingest.columns import Columns
from everlearn.ingest.files import file_records
from everlearn.ingest.upload import read_upload


def read(content, columns=None, kind=None, encoding=None, name="", **limits):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    named, limits = Columns.parse(columns, kind), Limits(**limits)
    return read_upload(file_records(file, named, limits, encoding, name), named.kind, limits, named)


def examples(content, columns=None, encoding=None):
    upload = read(content, columns, encoding=encoding)
    assert upload.problems == []
    return [json.loads(entry.content) for entry in upload.entries]


def marked(row):
    """Gives each of a row's entities as its name, its words, and its value if it has one."""
    return [
        (span["entity"], row["text"][span["start"] : span["end"]], *filter(None, [span.get("value")]))
        for span in row["entities"]
    ]
