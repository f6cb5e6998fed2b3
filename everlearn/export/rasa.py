"""Writes a classifier's rows as Rasa's NLU data. What its markup can't say goes in a block's `metadata`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from everlearn.classification.mentions import ROLE_MARK
from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Limits
from everlearn.export.tables import Json
from everlearn.ingest.annotations import unambiguous_label
from everlearn.ingest.bots.rasa import FALLBACK_INTENT, METADATA_KEY, literal_row

# What YAML does not allow in a block, or reads as a line break.
_UNPRINTABLE = re.compile(
    "[^\x20-\x7e\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\U00010000-\U0010ffff]"
)
_TO_PARENTHESES = str.maketrans("[]", "()")


def rasa_lines(batches: Iterable[list[Json]], has_entities: bool, limits: Limits) -> Iterator[str]:
    """Writes a block for each label of each batch, and then the synonyms and the lookup tables.

    With `has_entities`, each block says that it is to be read literally. Or else an upload would fill in each
    span's value from other rows, as Rasa does.
    """
    yield 'version: "3.1"\nnlu:\n'
    listed = defaultdict[tuple[str, str], dict[str, None]](dict)
    for rows in batches:
        written = (_written(row, has_entities, limits) for row in rows)
        for (label, metadata), group in groupby(sorted(written, key=lambda one: one[0]), lambda one: one[0]):
            examples = [example for _, example in group]
            # A block's synonyms are its first row's.
            for own in [[one] for one in examples] if '"synonyms": ' in metadata else [examples]:
                yield _block("intent", label, own, metadata)
        for synonym in (synonym for row in rows for synonym in row.get("synonyms", ())):
            for section, field in (("synonym", "value"), ("lookup", "entity")):
                if field in synonym and not _UNPRINTABLE.search(synonym["text"]):
                    listed[section, synonym[field]][synonym["text"]] = None
    for (section, name), texts in listed.items():
        yield _block(section, name, texts, "")


def _written(row: Json, is_literal: bool, limits: Limits) -> tuple[tuple[str, str], str]:
    """Gives the label and the metadata of the block that a row belongs in, and its line there."""
    example = _marked_up(row)
    metadata: Json = {name: row[name] for name in ("expecting", "synonyms") if name in row}
    if is_literal and "entities" not in row:
        metadata["entities"] = None
    if not _reads_back(example, row, limits):
        example = _nearest_markup(row)
        metadata |= {"example": example, "text": row["text"], "entities": row.get("entities")}
    label = row["label"]
    if not is_literal and (metadata or label == FALLBACK_INTENT or unambiguous_label(label, False) != label):
        metadata.setdefault("entities", None)
    return (label, _json(metadata) if metadata or is_literal else ""), example


def _nearest_markup(row: Json) -> str:
    """Gives Rasa as much of a row as it can read: no brackets, and of spans that overlap, the first."""
    apart: list[Json] = []
    for span in row.get("entities", ()):
        if not apart or span["start"] >= apart[-1]["end"]:
            apart.append(span)
    text = _UNPRINTABLE.sub(" ", row["text"]).translate(_TO_PARENTHESES)
    return _marked_up({"text": text, "entities": apart}).strip() or "?"


def _marked_up(row: Json) -> str:
    text, parts, at = row["text"], [], 0
    for (start, end), spans in groupby(row.get("entities", ()), lambda one: (one["start"], one["end"])):
        entities = list(map(_entity, spans))
        parts += [text[at:start], f"[{text[start:end]}]", _json(entities if entities[1:] else entities[0])]
        at = end
    return "".join([*parts, text[at:]])


def _entity(span: Json) -> Json:
    entity, _, role = span["entity"].partition(ROLE_MARK)
    fields = {"entity": entity, "role": role, "value": span.get("value")}
    return {name: value for name, value in fields.items() if value}


def _reads_back(example: str, row: Json, limits: Limits) -> bool:
    """Tells whether the markup says just this row: no span overlaps another, and no text looks like one."""
    try:
        read = literal_row(example, {}, limits)
    except InvalidInput:
        return False
    spans = [{name: value for name, value in span.items() if value is not None} for span in read["entities"]]
    return not _UNPRINTABLE.search(example) and (read["text"], spans) == (
        row["text"],
        row.get("entities", []),
    )


def _block(section: str, name: str, examples: Iterable[str], metadata: str) -> str:
    lines = [f"- {section}: {_json(name)}"]
    if metadata:
        lines += ["  metadata:", f"    {METADATA_KEY}: |", f"      {metadata}"]
    return "\n".join([*lines, "  examples: |", *(f"    - {example}" for example in examples), ""])


def _json(value: object) -> str:
    """Writes JSON with only the characters that YAML allows. Its strings are YAML's too."""
    return _UNPRINTABLE.sub(lambda one: f"\\u{ord(one[0]):04x}", json.dumps(value, ensure_ascii=False))
