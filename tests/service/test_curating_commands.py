"""The commands that look before a change and work through the review queue, and so the client under them."""

import json

from typer.testing import CliRunner

from everlearn.core.settings import Settings
from service.cli import app
from tests.console.serving import ServedSite
from tests.harness import eventually
from tests.service.test_forgetting_commands import everlearn


def test_a_replacement_is_previewed_and_the_review_queue_is_settled_and_undone(tmp_path, encoder, reader):
    with ServedSite(Settings(data_dir=tmp_path, review_size=10, review_below=1)) as site:
        site.learn("chat", [{"text": "Hi", "label": "greet"}, {"text": "Bye", "label": "leave"}], {})
        (file := tmp_path / "chat.csv").write_text("text,label\nHi,greet")
        planned = everlearn(site, "learn", file, "--replace", "--dry-run")
        assert "it drops 1 of the 2 rows of chat, and the labels leave (1)" in planned
        assert len(site.get("/tasks")["items"]) == 1
        assert everlearn(site, "domains", "classifier").split()[-3:] == ["chat", "2", "2"]

        site.teach({"question": "When is breakfast?", "answer": "From 7 am."})
        site.classify("Is it raining?")
        site.post("/answer", {"question": "Can I bring a dog?"})
        eventually(lambda: len(site.get("/review")["items"]) == 2)
        groups = json.loads(everlearn(site, "review", "list", "--json"))
        ids = {group["model"]: group["requests"][0]["id"] for group in groups}
        wrong = {"ids": [ids["classifier"]], "answer": "No."}
        assert "question-answering model" in site.refusal(422, "POST", "/review/answer", wrong)
        for action in (
            ["label", ids["classifier"], "--label", "weather"],
            ["answer", ids["reader"], "--answer", "Yes."],
            ["dismiss", ids["reader"]],
        ):
            undo_id = everlearn(site, "review", *action).split()[-1]
            assert len(site.get("/review")["items"]) == 1
            assert everlearn(site, "review", "undo", undo_id) == f"In the queue again: {action[1]}\n"
        assert "Can I bring a dog?" in everlearn(site, "review", "list")

        site.post("/models/classifier/rollback")
        assert "published, then rolled back" in everlearn(site, "tasks")


def test_a_dry_run_that_cant_count_what_is_dropped_is_refused(tmp_path):
    (file := tmp_path / "bot.csv").write_text("text,label,domain\nHi,greet,chat\nPay,pay,bank")
    with ServedSite(Settings(data_dir=tmp_path)) as site:
        arguments = ["learn", str(file), "--split", "--replace", "--dry-run", "--url", site.url]
        assert "what --split with --replace would drop" in str(CliRunner().invoke(app, arguments).exception)
