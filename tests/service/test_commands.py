import json
import os
import subprocess

import pytest

from everlearn.core.wire.inference import Neighbour
from service.cli.display import print_neighbours
from service.local_server import EVERLEARN, LocalServer
from tests.harness import SAMPLES


def everlearn(*arguments, url=None, status=0):
    environment = os.environ | ({"EVERLEARN_URL": url} if url else {})
    done = subprocess.run([EVERLEARN, *map(str, arguments)], capture_output=True, text=True, env=environment)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + (done.stderr if status else "")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with LocalServer(
        tmp_path_factory.mktemp("commands"), settings={"EVERLEARN_GENERATOR_BACKBONE": "sclstm"}
    ) as server:
        yield server.url


def test_learn_generate_list_and_roll_back(url, tmp_path):
    report = everlearn("learn", SAMPLES / "hotels.jsonl", "--name", "[bold]inns", "-o", "epochs=10", url=url)
    assert all(
        text in report for text in ("149 rows accepted", "published as version 1", "SER %", " [bold]inns ")
    )
    assert "£92.50 a night" in everlearn("generate", "inform(name=Marigold; price=£92.50)", url=url)

    requests = tmp_path / "acts.txt"
    requests.write_text('bye\n\n{"act": {"intent": "inform", "slots": {"fee": 1.50}}, "text": "ignored"}\n')
    assert everlearn("generate", "--file", requests, url=url) == "Goodbye.\nThe fee is 1.50.\n"

    assert json.loads(everlearn("evaluate", SAMPLES / "hotels.jsonl", "--json", url=url))["bleu"] > 0.5
    assert json.loads(everlearn("tasks", "--json", url=url))[0]["status"] == "published"
    assert "published" in everlearn("tasks", url=url)
    assert "[bold]inns" in everlearn("models", url=url)
    assert "1 (live)" in everlearn("models", "generator", url=url)
    assert "version 2" in everlearn("retrain", "generator", "-o", "epochs=1", url=url)
    assert "Version 1 " in everlearn("rollback", "generator", url=url)
    assert "Version 2 " in everlearn("promote", "generator", 2, url=url)


def test_learn_exits_with_an_error_unless_the_version_is_published(url, tmp_path):
    file = tmp_path / "prices.jsonl"
    file.write_text('{"act": "inform(price=5)", "text": "It is six."}\n')
    assert "failed" in everlearn("learn", file, "--model", "prices", url=url, status=1)
    file.write_text('{"act": "inform(price=5)"}\n{}')
    assert "line 1: 'text' is missing" in everlearn("learn", file, url=url, status=1)


def test_check_needs_no_server():
    assert everlearn("check", SAMPLES / "trains.jsonl").startswith("generation: 129 rows accepted")
    rows = [json.loads(line) for line in everlearn("check", SAMPLES / "trains.jsonl", "--rows").splitlines()]
    assert (len(rows), list(rows[0])) == (129, ["act", "text"])


def test_migrate_says_what_it_did(tmp_path):
    assert "Migrated" in everlearn("migrate", "--data-dir", tmp_path)
    assert "already" in everlearn("migrate", "--data-dir", tmp_path)


def test_a_port_in_use_is_reported(url, tmp_path):
    assert "try --port" in everlearn(
        "serve", "--port", url.rpartition(":")[2], "--data-dir", tmp_path, status=1
    )


def test_a_server_that_is_not_there_is_reported(tmp_path):
    with LocalServer(tmp_path, ["--no-learner"]) as server:
        pass
    assert "everlearn serve" in everlearn("tasks", url=server.url, status=1)


def test_classify_teach_forget_and_evaluate(url, encoder):
    intents = SAMPLES / "parcel_intents.jsonl"
    assert "published" in everlearn("learn", intents, url=url)
    assert everlearn("classify", "My package is broken", url=url).startswith("damaged_parcel\t")
    assert "The box came crushed" in everlearn("classify", "Crushed box", "--explain", url=url)
    assert json.loads(everlearn("evaluate", intents, "--json", url=url))["accuracy"] == 100

    [taught] = json.loads(everlearn("memory", "teach", "Hello there", "--label", "greet", "--json", url=url))[
        "ids"
    ]
    assert "Hello there" in everlearn("memory", "--taught", url=url)
    assert json.loads(everlearn("memory", "show", taught, url=url))["example"]["label"] == "greet"
    assert "go after" in everlearn(
        "memory", "--model", "other", "forget", "--text", "hello there", url=url, status=1
    )
    assert f"Forgot example {taught}" in everlearn("memory", "forget", "--text", "hello there", url=url)


def test_answer_and_evaluate(url, reader):
    context = "Ada Lovelace wrote the program in 1843."
    assert everlearn("answer", "When was the program written?", "--context", context, url=url).startswith(
        "1843\t"
    )
    assert json.loads(everlearn("evaluate", SAMPLES / "policies.jsonl", "--json", url=url))["f1"] > 60


def test_learn_splits_a_file_and_follows_each_task(url, tmp_path):
    file = tmp_path / "mixed.csv"
    file.write_text("act,text,domain\ninform(a=1),It is here.,Bus\ninform(b=2),It is 2.,Taxi\n")
    assert "read as CSV, UTF-8; act from 'act'" in everlearn("check", file)
    report = everlearn("learn", file, "--split", "--model", "mixed", "-o", "epochs=1", url=url, status=1)
    assert "(bus): failed" in report
    assert "(taxi): published" in report


@pytest.mark.parametrize(
    "command",
    [
        "check",
        "learn",
        "evaluate",
        "memory teach --file",
        "generate --file",
        "classify --file",
        "answer --file",
    ],
)
def test_each_command_that_reads_a_file_takes_its_encoding(url, tmp_path, command):
    file = tmp_path / "old.csv"
    file.write_bytes("act,text\nbye,À bientôt.".encode("cp850"))
    refusal = everlearn(*command.split(), file, "--encoding", "utf-8", url=url, status=1)
    assert "line 2" in refusal and "not text" in refusal


def test_an_explanation_with_no_texts_still_prints(capsys):
    print_neighbours([Neighbour(id=41, distance=0.25)])
    assert capsys.readouterr().out.split()[-2:] == ["41", "0.250"]


def test_entities_are_taught_shown_and_evaluated(url, tmp_path, encoder):
    teach = ("memory", "teach", "--model", "tables", "--label", "book")
    everlearn(*teach, "4 at 14", "--entity", "people=4=four", "--expecting", "people", url=url)
    assert "exactly once" in everlearn(*teach, "4 at 4", "--entity", "people=4", url=url, status=1)
    everlearn(*teach, "4", "--entity", "time=4", "--expecting", "time", url=url)
    shown = everlearn("classify", "say 4", "--expecting", "people", "--model", "tables", url=url)
    assert shown.splitlines()[1].split() == ["people:", "four", "0.450", "4-5"]

    file = tmp_path / "test.csv"
    spans = '"[{""entity"": ""people"", ""start"": 4, ""end"": 5}]"'
    file.write_text(
        f"text,label,expecting,entities\nsay 4,book,people,{spans}\nsay 5,book,,{spans}\nor 4,book,,\n"
    )
    scores = json.loads(everlearn("evaluate", file, "--model", "tables", "--json", url=url))
    assert (scores["entity_precision"], scores["entity_recall"]) == (100, 50)
