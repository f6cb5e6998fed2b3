import io
import json

from everlearn.reading.columns import Columns
from everlearn.reading.files import file_records
from everlearn.reading.upload import read_upload
from everlearn.settings import Limits


def read(content, columns=None, kind=None, **limits):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    named, limits = Columns.parse(columns, kind), Limits(**limits)
    return read_upload(file_records(file, named, limits), named.kind, limits, named)


def examples(content, columns=None):
    upload = read(content, columns)
    assert upload.problems == []
    return [json.loads(entry.content) for entry in upload.entries]
