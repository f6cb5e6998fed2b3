import contextlib
import gzip
import json
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn.core.errors import EverlearnError, InvalidInput, TooLarge
from tests.everlearn.ingest.exports import (
    ANNOTATED,
    BOTS,
    CLU,
    DIALOGFLOW,
    LUIS,
    RASA_JSON,
    RASA_YAML,
    ROWS,
    WATSON,
    phrase,
    zipped,
)
from tests.everlearn.ingest.reading import examples, marked, read


def without_synonyms(rows):
    return [{name: value for name, value in row.items() if name != "synonyms"} for row in rows]


def synonyms(rows):
    return [synonym for row in rows for synonym in row.get("synonyms", ())]


def rasa(*lines, more=""):
    return "nlu:\n- intent: go\n  examples: |\n" + "".join(f"    - {line}\n" for line in lines) + more


@pytest.mark.parametrize("name", BOTS)
def test_each_export_of_one_bot_gives_the_same_rows(name):
    rows = examples(BOTS[name])
    assert without_synonyms(rows) == ROWS
    assert {"entity": "city", "text": "big apple", "value": "New York"} in synonyms(rows)
    assert name in read(BOTS[name]).format


@pytest.mark.parametrize("name", [name for name, content in BOTS.items() if isinstance(content, str)])
def test_an_export_may_be_saved_on_windows_or_packed(name):
    content = BOTS[name]
    windows = content.replace("\n", "\r\n")
    forms = [windows.encode("utf-8-sig"), windows.encode("utf-16"), gzip.compress(content.encode())]
    for form in (*forms, zipped({"bot/": "", "bot/export": content, "__MACOSX/bot/._export": "x"})):
        assert examples(form) == examples(content)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        *((name, 4) for name in ("dialogflow.zip", "tutorial_intents.json", "watson_workspace.json")),
        *(("rasa_nlu.json", 4), ("rasa_nlu.md", 4), ("luis.json", 2), ("doccano_list.jsonl", 3)),
    ],
)
def test_the_public_samples_are_read(public_data, name, count):
    rows = examples((public_data.parent / "cases" / name).read_bytes())
    assert len(rows) == count and {"text": "where is my parcel", "label": "track"} in rows


def test_a_real_rasa_bot_keeps_every_entity(public_data):
    content = (public_data / "formats" / "rasa-nlu.yml").read_text()
    lines, upload = content.split("\n"), read(content)
    for entry in upload.entries:
        line = lines[entry.line - 1]
        spans = marked(json.loads(entry.content))
        assert len(spans) == line.count("](") + line.count("]{")
        assert all(f"[{words}]" in line for _, words, *_ in spans)


@pytest.mark.parametrize(
    "wrap", [lambda rows: {"intents": rows, "tags": []}, lambda rows: {"data": rows}, list]
)
def test_a_tutorials_intent_may_have_no_patterns(wrap):
    intents = [
        {"tag": "noanswer", "patterns": [], "responses": ["Sorry?"]},
        {"tag": "greet", "patterns": ["Hi", "Hello"], "responses": ["Hi"], "context": [""]},
        {"tag": "unknown", "patterns": [""], "responses": ["Sorry?"]},
    ]
    assert examples(json.dumps(wrap(intents))) == [
        {"text": text, "label": "greet"} for text in ("Hi", "Hello")
    ]


@pytest.mark.parametrize("name", ["LUIS", "CLU", "Watson", "Rasa NLU data"])
@pytest.mark.parametrize("spelling", [r"\1.0", r'"\1"'])
def test_offsets_may_have_become_floats_or_text(name, spelling):
    assert examples(re.sub(r"(?<=[ \[])(\d+)\b", spelling, BOTS[name])) == examples(BOTS[name])


def test_yaml_may_be_in_a_fence():
    assert examples(f"```yaml\n{RASA_YAML}```\n") == examples(RASA_YAML)


def test_a_bot_with_no_entities_says_nothing_of_them():
    assert examples(rasa("off we go")) == [{"text": "off we go", "label": "go"}]


def test_rasas_markup_gives_roles_values_and_several_entities():
    rows = examples(
        rasa(
            'from [Ely]{"entity": "city", "role": "from"} '
            'to [NYC]{"entity": "city", "role": "to", "value": "NY"}',
            'stop at [Diss][{"entity": "city"}, {"entity": "stop", "group": "1"}] [sic] (soon)',
            'for [two]{"entity": "party", "value": 2} in [nyc](city)',
        )
    )
    assert list(map(marked, rows)) == [
        [("city:from", "Ely"), ("city:to", "NYC", "NY")],
        [("city", "Diss"), ("stop", "Diss")],
        [("party", "two", "2"), ("city", "nyc", "NY")],
    ]
    assert rows[1]["text"] == "stop at Diss [sic] (soon)"


@given(st.lists(st.tuples(st.text("aé🙂 e\u0301", max_size=4), st.text("bü🚀", min_size=1)), min_size=1))
def test_offsets_are_exact_whatever_comes_before(parts):
    wanted = [("x", words) for _, words in parts]
    [row] = examples(rasa("".join(f"{before} [{words}](x) " for before, words in parts)))
    assert marked(row) == wanted

    text, spans = "", []
    for before, words in parts:
        text += f"{before} "
        offset, length = (len(one.encode("utf-16-le")) // 2 for one in (text, words))
        spans.append({"category": "x", "offset": offset, "length": length})
        text += f"{words} "
    [row] = examples(
        json.dumps({"assets": {"utterances": [{"text": text, "intent": "a", "entities": spans}]}})
    )
    assert marked(row) == wanted


def test_a_lookup_table_lists_values_for_each_role_and_what_is_left_out_is_said():
    more = "- lookup: city\n  examples: |\n    - Ely\n    - Diss\n- regex: code\n  examples: |\n    - \\d+\n"
    content = rasa('to [Ely]{"entity": "city", "role": "to"}', more=more)
    assert synonyms(examples(content)) == [{"entity": "city:to", "text": "Diss"}]
    assert "without its regexes (1)" in read(content).format


def test_a_list_that_no_example_marks_is_counted_as_left_out():
    more = "- lookup: cities\n  examples: |\n    - Ely\n    - Diss\n"
    assert "values of lists that no example marks (2)" in read(rasa("to [Ely](city)", more=more)).format
    assert "without" not in read(rasa("to [Ely](cities)", more=more)).format


def test_a_synonym_holds_for_each_role_and_for_any_other_entity():
    more = "- synonym: New York\n  examples: |\n    - NYC\n    - Gotham\n"
    lines = ('to [NYC]{"entity": "city", "role": "to"}', 'from [Ely]{"entity": "city", "role": "from"}')
    listed = synonyms(examples(rasa(*lines, more=more)))
    assert {one["value"] for one in listed} == {"New York"}
    assert {(one.get("entity"), one["text"]) for one in listed} == {
        *((entity, "Gotham") for entity in ("city:to", "city:from", None)),
        *((entity, "NYC") for entity in ("city:from", None)),
    }


@pytest.mark.parametrize("seam", ["", "---\n", "\ufeff"])
def test_a_rasa_bots_files_may_be_joined(seam):
    files = [
        'version: "3.1"\nrules:\n- rule: a\n  steps: [{intent: go}]\n',
        rasa("to [NYC](city)"),
        RASA_YAML,
    ]
    rows = examples(seam.join(files))
    assert (len(rows), marked(rows[0])) == (4, [("city", "NYC", "New York")])


def test_synonyms_come_last_so_that_they_follow_those_of_an_earlier_upload():
    rows = examples(
        rasa("to [Ely](city)", "to [Diss](city)", "off", more="- synonym: Ely\n  examples: '- Eley'\n")
    )
    assert [row["text"] for row in rows if "synonyms" in row] == ["to Diss"]


def test_synonyms_are_not_stored_with_a_row_that_a_later_one_overrules():
    more = "- intent: stay\n  examples: |\n    - To [Ely](city)\n    - in [Diss](city)\n"
    rows = examples(rasa("to [Ely](city)", more=more + "- synonym: Ely\n  examples: |\n    - Eley\n"))
    assert [row["text"] for row in rows if "synonyms" in row] == ["in Diss"]


@pytest.mark.parametrize(
    ("content", "line", "reason"),
    [
        (
            rasa(*"abcd", "to [Ely]{entity: city}"),
            8,
            "the entity's markup '[Ely]{entity: city}' is not valid",
        ),
        (rasa(*"abcd", 'to [Ely]{"role": "to"}'), 8, "'entity' is missing"),
        (rasa(*"abcd", more="- intent: stay\n  example: |\n    - e\n"), 8, "one 'examples'"),
        (rasa(*"abcd", more="- intents: stay\n  examples: |\n    - e\n"), 8, "one of intent, synonym"),
        (
            rasa(*"abcd", more="- intent: new\n- intent: x\n  examples: '- e'\n  intent: y\n"),
            9,
            "its own '- '",
        ),
        ("## intent:go\n- a\n- b\n<!--\n-->\n- c\n- d\nforgot the dash", 8, "must start with '- '"),
        (
            json.dumps(LUIS | {"utterances": [*LUIS["utterances"] * 2, {"text": "to Ely"}]}),
            None,
            "'label' is missing, in 'to Ely'",
        ),
    ],
    ids=["markup", "no entity", "no examples", "no intent", "no dash", "markdown", "luis"],
)
def test_a_bad_example_is_skipped_with_its_place(content, line, reason):
    [problem] = read(content).problems
    assert problem.line == line and reason in problem.reason


def test_a_markdown_heading_may_be_deeper_as_in_rasa():
    assert [row["label"] for row in examples("## intent:go\n- a\n### intent:stay\n- b\n")] == ["go", "stay"]


def test_luis_gives_roles_and_children():
    children = [{"entity": "size", "startPos": 2, "endPos": 6, "children": []}]
    entities = [
        {"entity": "order", "startPos": 2, "endPos": 10, "children": children},
        {"entity": "city", "role": "to", "startPos": 15, "endPos": 17},
        {"entity": "Place::From", "startPos": 24, "endPos": 27},
    ]
    utterances = [{"text": "a large tea to NYC from Diss", "intent": "a", "entities": entities}]
    [row] = examples(json.dumps(LUIS | {"utterances": utterances}))
    wanted = [
        ("size", "large"),
        ("order", "large tea"),
        ("city:to", "NYC", "New York"),
        ("Place:From", "Diss"),
    ]
    assert marked(row) == wanted


def watson(*texts, **lists):
    entities = [
        {"entity": name, "values": [{"value": value, "synonyms": []} for value in values]}
        for name, values in lists.items()
    ]
    given = [{"text": text} if isinstance(text, str) else text for text in texts]
    return examples(json.dumps({"intents": [{"intent": "a", "examples": given}], "entities": entities}))


def test_listed_values_are_marked_as_whole_words_and_the_longest_wins():
    rows = watson(
        "NEW  york, not Yorkshire", "at 4.50 or 4", "去北京吧", city=["York", "New York", "北京"], n=["4"]
    )
    assert list(map(marked, rows)) == [[("city", "NEW  york", "New York")], [("n", "4")], [("city", "北京")]]
    assert rows[1]["entities"][0]["start"] == 11


def test_watson_does_not_match_the_values_of_an_entity_that_has_mentions():
    mention = {"text": "to Nice", "mentions": [{"entity": "city", "location": [3, 7]}]}
    assert list(map(marked, watson("nice day", mention, city=["Nice"]))) == [[], [("city", "Nice")]]


def test_a_reference_to_an_entity_becomes_one_of_its_values():
    [row] = watson("@city to @city, @city:(St Ives) or bo@city.org @home", city=["Ely", "Diss"])
    assert row["text"] == "Ely to Diss, St Ives or bo@city.org @home"
    assert marked(row) == [("city", "Ely"), ("city", "Diss"), ("city", "St Ives")]


def test_a_watson_skill_may_wrap_its_workspace():
    assert examples(json.dumps({"type": "dialog", "workspace": WATSON})) == examples(BOTS["Watson"])


@pytest.mark.parametrize("folder", ["My agent/", "My agent\\"])
def test_an_agent_may_be_unpacked_and_zipped_again(folder):
    files = {folder + name.replace("/", folder[-1]): json.dumps(file) for name, file in DIALOGFLOW.items()}
    saved = {name: file.encode("utf-8-sig") for name, file in files.items()}
    clutter = {"__MACOSX/My agent/intents/._fly.json": b"\0\5", "My agent/intents/.DS_Store": b"\0"}
    assert examples(zipped(saved | clutter)) == examples(BOTS["Dialogflow ES"])


def test_an_agents_languages_are_domains_and_ignored_intents_are_left_out():
    more = {
        "intents/fly_usersays_pt-br.json": [phrase("voar"), phrase("para @town:city", isTemplate=True)],
        "intents/old.json": {"name": "old", "priority": -1, "userSays": [phrase("gone")]},
        "intents/older.json": {"name": "older", "userSays": [phrase("still here")]},
    }
    upload = read(zipped(DIALOGFLOW | more))
    assert [(entry.label, domain) for entry, domain in zip(upload.entries, upload.domains, strict=True)] == [
        *(("fly", "en"), ("fly", "pt-br"), ("track", "en"), ("older", ""), ("out_of_scope", "en"))
    ]
    assert "templates (1) and phrases of ignored intents (1)" in upload.format
    assert set(read(BOTS["Dialogflow ES"]).domains) == {""}


def test_parameters_of_one_name_each_take_their_values_from_their_own_entity():
    files = {"agent.json": {}}
    for name, value, spare in (("pizza", "14in", "family"), ("shirt", "L", "large")):
        big = {"text": "big", "meta": f"@{name}", "alias": "size"}
        files[f"intents/{name}_usersays_en.json"] = [phrase("a ", big, f" {name}")]
        files[f"entities/{name}_entries_en.json"] = [{"value": value, "synonyms": ["big", spare]}]
    rows = examples(zipped(files))
    assert list(map(marked, rows)) == [[("size", "big", "14in")], [("size", "big", "L")]]
    assert {("family", "14in"), ("large", "L")} <= {(one["text"], one["value"]) for one in synonyms(rows)}


DAMAGED = zipped(DIALOGFLOW, zipfile.ZIP_STORED).replace(b"my parcel", b"my barrel")
MANY_ROLES = rasa(
    *(f'[a]{{"entity": "x", "role": "r{n}"}}' for n in range(30)),
    more="- lookup: x\n  examples: |\n" + "".join(f"    - v{n}\n" for n in range(30)),
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(DIALOGFLOW | {"intents/fly.json": '{"name": '}), "'intents/fly.json': not valid JSON"),
        (zipped(DIALOGFLOW | {"intents/fly_usersays_en.json": ["hi"]}), "fly_usersays_en.json': entry 1"),
        (zipped({"agent.json": {}, "intents/a/trainingPhrases/en.json": {}}), "Dialogflow CX"),
        (zipped({"agent.json": {}}), r"no rows \(read as Dialogflow"),
        (DAMAGED, "help_track_usersays_en.json' in the zip is damaged"),
        (BOTS["Dialogflow ES"][:-30], "not a whole xlsx workbook or zip"),
        (zipped({"ann.jsonl": "{}", "bo.jsonl": "{}"}), "holds 'ann.jsonl', 'bo.jsonl'.*unpack it"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"c.csv": "text,label\na,b"})})}), "holds 'b.zip'"),
        (json.dumps(WATSON | {"counterexamples": "none"}), "Watson.*'counterexamples' must be a list"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_export_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "limits", "cause"),
    [
        (zipped({"all.jsonl": " " * 200_000}), {"max_upload_bytes": 100_000}, "decompresses"),
        (
            zipped(DIALOGFLOW | dict.fromkeys("ab", " " * 60_000)),
            {"max_upload_bytes": 100_000},
            "decompresses",
        ),
        (BOTS["Dialogflow ES"], {"max_row_chars": 100}, "fly_usersays_en.json.*MAX_ROW_CHARS"),
        (BOTS["Dialogflow ES"], {"max_upload_rows": 2}, "MAX_UPLOAD_ROWS"),
        (BOTS["Rasa NLU Markdown"], {"max_row_chars": 100}, "MAX_ROW_CHARS"),
        (MANY_ROLES, {"max_json_values": 800}, "entities have more values"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_the_limits_hold_for_an_export(content, limits, cause):
    with pytest.raises(TooLarge, match=cause):
        read(content, **limits)


def test_a_zip_that_understates_a_size_is_not_unpacked_past_it():
    size = (200_000).to_bytes(4, "little")
    content = zipped({"all.jsonl": " " * 200_000}).replace(size, (10).to_bytes(4, "little"))
    with pytest.raises(InvalidInput, match="damaged"):
        read(content, max_upload_bytes=100_000)


def replaced(value, junk):
    """Yields a copy of JSON for each of its values, with `junk` in that value's place."""
    yield junk
    if isinstance(value, dict):
        yield from (value | {name: new} for name in value for new in replaced(value[name], junk))
    elif isinstance(value, list):
        for at, old in enumerate(value):
            yield from ([*value[:at], new, *value[at + 1 :]] for new in replaced(old, junk))


@pytest.mark.parametrize("junk", [None, -1, 99, 1.5, True, "", "x", [], [[]], {}, [{}]], ids=repr)
def test_any_value_in_any_place_is_read_or_refused_and_never_a_crash(junk):
    annotated = [json.loads(ANNOTATED[name]) for name in ("Label Studio", "Label Studio's JSON-MIN")]
    exports = (LUIS, CLU, WATSON, RASA_JSON, *annotated, json.loads(ANNOTATED["doccano"].split("\n")[0]))
    files = [json.dumps(changed) for export in exports for changed in replaced(export, junk)]
    files += [zipped(changed) for changed in list(replaced(DIALOGFLOW, junk))[1:]]
    for file in files:
        with contextlib.suppress(EverlearnError):
            assert read(file, encoding="utf-8").entries
