"""Fuzzes the act parsers or the file readers: `python -m tests.fuzz.fuzzer acts -max_total_time=300`.

The further arguments are libFuzzer's. An input that fails is saved in the working directory.
"""

import contextlib
import io
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["everlearn"]):
    from everlearn.acts import parse_act
    from everlearn.core.entries import Entry
    from everlearn.core.errors import InvalidInput, TooLarge
    from everlearn.core.settings import Limits
    from everlearn.ingest.columns import Columns
    from everlearn.ingest.files import file_records
    from everlearn.ingest.upload import preview_of, read_upload, split_by_domain
    from everlearn.kinds import KINDS

LIMITS = Limits(max_upload_bytes=1_000_000)
COLUMNS = [Columns.parse(written) for written in (None, "label,text,text", "act,text", "text=a,label=b")]
ACTS = [
    "inform(name='Bo\\'s'; area=“a”, price=12,50 (x)) request(time)",
    "inform ( name = x ; y ) @ ?request ( near = ? )",
    "name[The Mill], genres[a, [b]]",
    '[{"domain": "a", "intent": "b", "slot": "c", "value": [1.50, true], "literal": true}]',
    '{"intent": "inform", "slots": {"a": "b"}}',
    '[["Inform", "Hotel", "Area", "none"]]',
    '{"categorical": [{"intent": "a", "slot": "b", "value": "c"}], "binary": []}',
    '{"Hotel-Inform": [["Area", "north"]]}',
    '[{"service": "Hotels_1", "actions": [{"act": "INFORM", "slot": "a", "values": ["b"]}]}]',
]
FILES = [
    'sep=;\nTitle\n;Text;Label;domain\n1;"a ""b""";c;d\n',
    "question\tcontext\tanswers\nWho?\tBo, 12.50\t{'text': array(['Bo']), 'answer_start': [0]}\n",
    'mr,ref\n"name[x]",It is x\n',
    '{"text": "a", "label": 1.0}\n{"act": "bye", "text": "b", "domain": "c"}\n',
    '# banner\n[["inform(a=\'b\')", "b", "c"], ["a", "b"]]',
    '{"text": {"0": "a"}, "label": {"0": NaN}}',
    '{"data": [{"paragraphs": [{"context": "B", "qas": [{"question": "a", "answers": [{"text": "B"}]}]}]}]}',
    '{"context": "Bo", "qas": [{"question": "a",'
    '"detected_answers": [{"text": "Bo", "char_spans": [[0, 1]]}]}]}',
    '{"a": {"log": [{}, {"text": "b", "dialog_act": {"a-b": [["c", "d"]]}}]}}',
    '[{"turns": [{"speaker": "SYSTEM", "utterance": "a", "frames": [{"actions": [{"act": "b"}]}]}]}]',
    "nlu:\n- intent: a\n  examples: |\n    - [b](c)\n- intent: d\n  examples:\n  - text: e\n",
    '## intent:a\n- [b]{"entity": "c", "role": "d"} <!-- e -->\n## synonym:f\n- b\n## lookup:c\n- g\n',
    '{"intents": [{"intent": "a", "examples": [{"text": "@b c"}]}], "entities": [{"entity": "b", "values": '
    '[{"value": "c"}]}]}',
    '{"text": "a b", "cats": ["c"], "entities": [[0, 1, "d"], {"startPos": 2, "endPos": 2, "entity": "e"}]}',
    "text,label\na,b#c\nd,b\ne,['f']\n",
    "__label__a __label__b text\n",
    "inform ( a = b ) & b\n",
]


def act_is_refused_or_survives_storing(data):
    try:
        act = parse_act(data.decode(errors="ignore"), LIMITS)
    except InvalidInput as error:
        str(error).encode()
    else:
        assert parse_act(json.dumps([item.to_json() for item in act]), LIMITS) == act


def file_is_refused_or_survives_storing(data):
    columns = COLUMNS[data[0] % len(COLUMNS) if data else 0]
    try:
        upload = read_upload(file_records(io.BytesIO(data[1:]), columns, LIMITS), None, LIMITS, columns)
    except (InvalidInput, TooLarge) as error:
        json.dumps([str(error), error.members], ensure_ascii=False).encode()
        return
    preview_of(upload, "rest").model_dump_json()
    with contextlib.suppress(InvalidInput):
        split_by_domain(upload, "rest")
    for entry in upload.entries:
        example = KINDS[upload.kind].example.parse(json.loads(entry.content), LIMITS)
        assert Entry.of(example).columns() == entry.columns()


TARGETS = {
    "acts": (act_is_refused_or_survives_storing, ACTS),
    "files": (file_is_refused_or_survives_storing, [f"\0{content}" for content in FILES]),
}

if __name__ == "__main__":
    check, seeds = TARGETS[sys.argv[1]]
    with TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed.encode())
        atheris.Setup([sys.argv[0], *sys.argv[2:], corpus], check)
        atheris.Fuzz()
