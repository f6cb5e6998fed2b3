"""One small bot, as each framework and annotation tool exports it."""

import csv
import io
import json
import zipfile

# After the emoji, the tools that count UTF-16 units are one ahead of Python.
FLY, TRACK, JOKE = "🙂 fly to NYC from Orléans", "where is my parcel", "tell me a joke"
ROWS = [
    {
        "text": FLY,
        "label": "fly",
        "entities": [
            {"entity": "city", "start": 9, "end": 12, "value": "New York"},
            {"entity": "origin", "start": 18, "end": 25},
        ],
    },
    {"text": TRACK, "label": "track", "entities": []},
    {"text": JOKE, "label": "out_of_scope", "entities": []},
]
SPELLINGS = ["NYC", "big apple"]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, file in files.items():
            archive.writestr(name, file if isinstance(file, str | bytes) else json.dumps(file))
    return content.getvalue()


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def json_lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def phrase(*parts, **fields):
    return {"data": [{"text": part} if isinstance(part, str) else part for part in parts]} | fields


DIALOGFLOW = {
    "agent.json": {"language": "en"},
    "intents/fly.json": {"name": "fly", "priority": 500000},
    "intents/fly_usersays_en.json": [
        phrase(
            "🙂 fly ",
            {"text": "to", "meta": "@sys.ignore"},
            {"text": " NYC ", "meta": "@town", "alias": "city"},
            "from ",
            {"text": "Orléans", "meta": "@sys.geo-city", "alias": "origin"},
        )
    ],
    "intents/help_track.json": {"name": "track"},
    "intents/help_track_usersays_en.json": [phrase(TRACK)],
    "intents/z Default Fallback Intent.json": {"name": "Default Fallback Intent", "fallbackIntent": True},
    "intents/z Default Fallback Intent_usersays_en.json": [phrase(JOKE)],
    "entities/town.json": {"name": "town"},
    "entities/town_entries_en.json": [{"value": "New York", "synonyms": SPELLINGS}],
}
LUIS = {
    "luis_schema_version": "7.0.0",
    "intents": [{"name": "fly"}, {"name": "track"}, {"name": "None"}],
    "patterns": [],
    "closedLists": [{"name": "city", "subLists": [{"canonicalForm": "New York", "list": SPELLINGS}]}],
    "utterances": [
        {"text": FLY, "intent": "fly", "entities": [{"entity": "origin", "startPos": 19, "endPos": 25}]},
        {"text": TRACK, "intent": "track", "entities": []},
        {"text": JOKE, "intent": "None", "entities": []},
    ],
}
CLU_LIST = {"sublists": [{"listKey": "New York", "synonyms": [{"language": "en-us", "values": SPELLINGS}]}]}
CLU = {
    "stringIndexType": "Utf16CodeUnit",
    "assets": {
        "intents": [{"category": "fly"}],
        "entities": [{"category": "city", "list": CLU_LIST}, {"category": "origin"}],
        "utterances": [
            {"text": FLY, "intent": "fly", "entities": [{"category": "origin", "offset": 19, "length": 7}]},
            {"text": TRACK, "intent": "track", "dataset": "Test"},
            {"text": JOKE, "intent": "None", "entities": []},
        ],
    },
}
WATSON = {
    "intents": [
        {
            "intent": "fly",
            "examples": [{"text": FLY, "mentions": [{"entity": "origin", "location": [19, 26]}]}],
        },
        {"intent": "track", "examples": [{"text": TRACK}]},
    ],
    "entities": [
        {"entity": "city", "values": [{"type": "synonyms", "value": "New York", "synonyms": SPELLINGS}]},
        {"entity": "origin", "values": []},
    ],
    "dialog_nodes": [],
    "counterexamples": [{"text": JOKE}],
}
RASA_JSON = {
    "rasa_nlu_data": {
        "common_examples": [
            {
                "text": FLY,
                "intent": "fly",
                "entities": [
                    {"start": 9, "end": 12, "value": "NYC", "entity": "city"},
                    {"start": 18, "end": 25, "value": "Orléans", "entity": "origin"},
                ],
            },
            {"text": TRACK, "intent": "track"},
            {"text": JOKE, "intent": "out_of_scope", "entities": []},
        ],
        "entity_synonyms": [{"value": "New York", "synonyms": SPELLINGS}],
    }
}
RASA_MARKDOWN = f"""<!-- Our bot
## intent:old
- no longer used -->
## intent:fly
- 🙂 fly to [NYC](city:New York) from [Orléans](origin) <!-- from a real chat -->

## intent: track
* {TRACK}

## intent:out_of_scope
+ {JOKE}

## synonym:New York
- big apple
"""
RASA_YAML = f"""version: "3.1"
nlu:
- intent: fly
  examples: |
    - 🙂 fly to [NYC](city) from [Orléans]{{"entity": "origin"}}
- intent: track
  examples:
  - text: |
      {TRACK}
- intent: nlu_fallback
  examples: |
    - {JOKE}
- synonym: New York
  examples: |
    - nyc
    - big apple
"""
BOTS = {
    "Dialogflow ES": zipped(DIALOGFLOW),
    "LUIS": json.dumps(LUIS, indent=2),
    "CLU": json.dumps(CLU),
    "Watson": json.dumps(WATSON, indent=2),
    "Rasa NLU data": json.dumps(RASA_JSON, indent=2),
    "Rasa NLU Markdown": RASA_MARKDOWN,
    "Rasa NLU YAML": RASA_YAML,
}


def task(text, *annotations):
    return {"id": 1, "data": {"message_body": text}, "annotations": list(annotations), "predictions": []}


def annotation(*spans, was_cancelled=False, ground_truth=False, **choices):
    results = [{"from_name": "label", "type": "labels", "value": span} for span in spans]
    results += [{"from_name": name, "value": {"choices": chosen}} for name, chosen in choices.items()]
    return {"result": results, "was_cancelled": was_cancelled, "ground_truth": ground_truth}


# The first is counted in UTF-16 units, as older versions did.
QUOTED = [
    {"start": 10, "end": 13, "text": "NYC", "labels": ["city"]},
    {"start": 18, "end": 25, "text": "Orléans", "labels": ["origin"]},
]
TRIPLES = [[10, 13, "city"], [19, 26, "origin"]]
NOTES = {"annotator": 1, "annotation_id": 1, "lead_time": 2.5}
DOCCANO = json_lines(
    {"id": 1, "text": FLY, "cats": ["fly"], "entities": TRIPLES, "Comments": []},
    {"id": 2, "text": TRACK, "cats": ["track"], "entities": [], "Comments": []},
)
ANNOTATED = {
    "doccano": DOCCANO,
    "doccano's zip": zipped({"all.jsonl": DOCCANO}),
    "doccano's spans as the label": json_lines(
        {"text": FLY, "intent": "fly", "label": TRIPLES}, {"text": TRACK, "intent": "track", "label": []}
    ),
    "older doccano": json_lines(
        {"data": FLY, "cats": ["fly"], "label": TRIPLES}, {"data": TRACK, "cats": ["track"], "label": []}
    ),
    "doccano with relations": json_lines(
        {
            "text": FLY,
            "label": ["fly"],
            "entities": [
                {"id": 1, "label": name, "start_offset": a, "end_offset": b} for a, b, name in TRIPLES
            ],
        },
        {"text": TRACK, "labels": ["track"], "entities": []},
    ),
    "triples in characters": json_lines(
        {"text": FLY, "label": "fly", "entities": [[9, 12, "city"], [18, 25, "origin"]]},
        {"text": TRACK, "label": "track", "entities": []},
    ),
    "triples from pandas": table(
        ["text", "label", "entities"], [FLY, ["fly"], TRIPLES], [TRACK, ["track"], []]
    ),
    "Label Studio": json.dumps(
        [task(FLY, annotation(*QUOTED, topic=["fly"])), task(TRACK, annotation(topic=["track"]))]
    ),
    "Label Studio's JSON-MIN": json.dumps(
        [{"text": FLY, "intent": "fly", "label": QUOTED} | NOTES, {"text": TRACK, "intent": "track"} | NOTES]
    ),
    "Label Studio's CSV": table(
        ["id", "intent", "label", "text"], [1, "fly", json.dumps(QUOTED), FLY], [2, "track", "", TRACK]
    ),
}
