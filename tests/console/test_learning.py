"""From a file to a version, and between versions."""

import re
import threading

import pytest
import sqlalchemy as sa
from playwright.sync_api import expect

from memory_store.tables import versions
from tests.console.acting import button, choose_file
from tests.console.serving import MARKUP
from tests.everlearn.ingest.exports import BOTS, ROWS
from tests.harness import sample


def drop(page, name, content):
    """As the browser delivers a file that is dragged in."""
    script = """([name, content]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([content], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(script, [name, content])
    page.get_by_text("Drop files").dispatch_event("drop", {"dataTransfer": transfer})


def test_a_misread_file_is_put_right_and_only_then_stored(page, served, refusals):
    refusals.add(422)
    rows = [f"{MARKUP} {number}\t{MARKUP}" for number in range(5)]
    page.goto("/")
    expect(page.get_by_text("Nothing has been taught yet")).to_be_visible()
    page.get_by_role("link", name="Upload examples").click()
    drop(page, f"{MARKUP}.tsv", "\n".join(["Comment\tTopic", *rows, "No topic here\t"]))
    expect(page.get_by_role("alert")).to_contain_text("Choose what each column holds")
    button(page, "Start the task").click()  # which stores nothing yet

    page.get_by_label("Column 1, Comment").select_option("Text")
    page.get_by_label("Column 2, Topic").select_option("Label")
    reading = page.get_by_role("region", name="How it was read")
    expect(reading.get_by_role("row", name="Line 7")).to_contain_text("'label'")
    expect(reading.get_by_role("definition")).to_have_text(["5", "0", "1"])
    expect(reading).to_contain_text(f"{MARKUP} 4")
    assert served.get("/tasks")["items"] == []

    page.get_by_label("Model", exact=True).fill(MARKUP)
    button(page, "Start the task").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} queued")
    [task] = served.get("/tasks")["items"]
    assert (task["name"], task["model"], task["rows"]["accepted"]) == (MARKUP, MARKUP, 5)

    button(page, "Cancel task").click()
    button(page, "Stop it").click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} cancelled")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_text("No version yet")).to_be_visible()
    expect(page).to_have_title(f"{MARKUP} · Everlearn")


def test_an_encoding_can_be_named(page):
    page.goto("/#/upload")
    choose_file(page, "old.csv", "text,label\nTrès cher,x".encode("cp850"))
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Encoding").fill("cp850")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="How it was read")).to_contain_text("Très cher")


def test_another_frameworks_export_is_uploaded_with_its_entities(page, served):
    page.goto("/#/upload")
    file = {"name": "agent.zip", "mimeType": "application/zip", "buffer": BOTS["Dialogflow ES"]}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("region", name="How it was read")).to_contain_text("Dialogflow ES agent")
    button(page, "Start the task").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("agent queued")
    [row] = served.get("/memory", model="classifier", label="fly")["items"]
    assert row["example"]["entities"] == ROWS[0]["entities"]


def test_a_file_of_several_domains_is_split_and_keeps_its_prices(page, served):
    row = '{"domain": "%s", "act": {"intent": "inform", "slots": {"price": 12.50}}, "text": "It is 12.50."}'
    content = "\n".join(row % domain for domain in ("hotel", "<b>train"))
    page.goto("/#/upload")
    page.locator("input[type=file]").set_input_files(
        {"name": "both.jsonl", "mimeType": "text/plain", "buffer": content.encode()}
    )
    expect(page.get_by_text("inform(price=12.50)")).to_have_count(2)
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Options").fill('{"epochs": 1}')
    button(page, "Split into 2 tasks").click()
    expect(page.get_by_role("row", name="queued")).to_contain_text(["<b>train", "hotel"])
    assert served.finish({"id": 2})["options"] == {"epochs": 1}
    expect(page.get_by_role("row", name="published")).to_have_count(2)


@pytest.mark.parametrize("changes", [{"admin_keys": "root-key"}])
def test_training_is_watched_live_on_a_server_with_keys(page, served, refusals):
    refusals.add(401)
    task = served.submit("hotels", sample("hotels", 70), {"epochs": 10_000, "patience": 10_000})
    page.goto(f"/#/tasks/{task['id']}")
    page.get_by_label("Your key").fill("root-key")
    page.keyboard.press("Enter")
    expect(page.get_by_text("waiting for a learner")).to_be_visible()
    learner = threading.Thread(target=served.worker.run_next)
    learner.start()
    try:
        expect(page.get_by_text(re.compile(r"^Epoch \d+$"))).to_have_count(2)
        expect(page.get_by_text(re.compile(r"Held-out rows \d"))).to_be_visible()
        expect(page.get_by_text(re.compile(r"training, epoch \d"))).to_be_visible()
    finally:
        served.call("DELETE", f"/tasks/{task['id']}")
        learner.join()
    expect(page.get_by_role("heading", level=1)).to_have_text("hotels cancelled")
    page.reload()
    expect(page.get_by_role("img", name="Loss curve")).to_be_visible()


def test_the_heat_map_marks_what_a_version_lost_against_its_own_ancestors(page, served):
    for name in (MARKUP, "trains", "parcels"):
        served.learn(name, sample("hotels" if name == MARKUP else name, 4))
    served.post("/models/generator/rollback")
    served.learn("more", sample("parcels", 4))
    # Real forgetting takes minutes to bring about, so the reports get known scores.
    with served.store.database.write() as connection:
        for number, report in connection.execute(sa.select(versions.c.number, versions.c.report)).all():
            score = {1: 0.8, 2: 0.75, 3: 0.95, 4: 0.6}[number]
            report["tasks"][0] |= {
                "after": {"served_bleu": score, "ser": 100 * score},
                "held_out": 19 + number,
            }
            connection.execute(sa.update(versions).where(versions.c.number == number).values(report=report))
    page.set_viewport_size({"width": 340, "height": 700})
    page.goto("/#/models/generator")
    cells = page.get_by_role("row", name=MARKUP).get_by_role("cell")
    expect(cells).to_have_text(
        [
            "0.80020 rows scoredtrained here",
            "0.75021 rows scoredbest was 0.800",
            "0.95022 rows scored",
            "0.60023 rows scoredbest was 0.800",
        ]
    )
    expect(cells).to_have_class(["kept", "slipped", "kept", "forgotten"])
    expect(page.get_by_role("row", name="parcels").get_by_role("cell")).to_have_text(
        ["not learned", "not learned", "too few rows", "not learned"]
    )
    cells.first.evaluate("(cell) => cell.closest('section').scrollIntoView()")
    expect(cells.last).to_be_in_viewport()  # on a phone too, the newest comes first
    page.get_by_label("Score", exact=True).select_option("ser")  # of which less is better
    expect(cells).to_have_class(["kept", "kept", "forgotten", "kept"])

    served.post("/models/generator/versions/1/promote", {"force": True})
    page.reload()
    cells.first.evaluate("(cell) => cell.closest('section').scrollIntoView()")
    expect(cells.first).to_be_in_viewport(ratio=0.9)


def test_a_score_that_could_be_chance_is_not_green(page, served, encoder):
    rows = sample("travel_intents")
    served.learn("sound", rows, {})
    mixed = [{"text": row["text"], "label": "ab"[at % 2]} for at, row in enumerate(rows)]
    task = served.finish(served.submit("mixed", mixed, {}, model="coin"))
    assert task["report"]["tasks"][0]["chance"] == 50
    for model, tone in (("classifier", "kept"), ("coin", "chance")):
        page.goto(f"/#/models/{model}")
        expect(page.get_by_role("table", name="Accuracy").get_by_role("cell")).to_have_class([tone])


def test_a_rejected_version_says_why_and_no_stale_page_changes_what_is_live(page, served, refusals):
    refusals.add(409)

    def live():
        return served.get("/models/generator")["live_version"]

    served.learn("hotels", sample("hotels", 5))
    served.post("/models/generator/cases", {"examples": [{"act": "inform(zzz=1)", "text": "Zzz is 1."}]})
    rejected = served.finish(served.submit(MARKUP, sample("trains", 5)))
    [reason] = rejected["report"]["gate"]["reasons"]
    page.goto(f"/#/tasks/{rejected['id']}")
    expect(page.get_by_text(reason)).to_be_visible()
    page.get_by_role("link", name="generator").click()
    button(page, "Promote version 2").click()
    expect(page.get_by_role("dialog")).to_contain_text(reason)
    button(page, "Promote").click()
    expect(page.get_by_text("· version 2 is live")).to_be_visible()

    button(page, "Promote version 1").click()
    button(page, "Promote").click()
    expect(page.get_by_role("dialog", name="This changes which tasks are in use")).to_contain_text(
        "<img src=x"
    )
    assert live() == 2
    button(page, "Promote anyway").click()
    expect(page.get_by_text("· version 1 is live")).to_be_visible()

    served.post("/models/generator/versions/2/promote")
    button(page, "Roll back").click()
    button(page.get_by_role("dialog"), "Roll back").click()
    expect(page.get_by_role("alert")).to_contain_text("version 2 of 'generator' is live, not 1")
    assert live() == 2
    page.reload()
    button(page, "Roll back").click()
    page.keyboard.press("Enter")
    expect(page.get_by_text("· version 1 is live")).to_be_visible()
    assert live() == 1
    page.goto(f"/#/tasks/{rejected['id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} rolled back")


def test_a_task_says_what_to_check_and_when_it_was_not_judged(page, served, encoder):
    rows = sample("travel_intents")
    wrong = {"text": "Please cancel my <b>booking</b>", "label": rows[-1]["label"]}
    twin = {"text": "A room for two, please", "label": rows[0]["label"].upper()}
    page.goto(f"/#/tasks/{served.learn('travel', [*rows, wrong, twin], {})['id']}")
    checks = page.get_by_role("region", name="Worth checking")
    expect(checks.get_by_role("row", name="Row 41")).to_contain_text(wrong["text"])
    expect(checks.get_by_role("row", name=re.compile(twin["label"]))).to_have_count(0)
    expect(checks).to_contain_text(f"{twin['label']} and {rows[0]['label']} may be one label")
    expect(page.get_by_text("Not judged")).to_have_count(0)

    page.goto(f"/#/tasks/{served.learn('more', sample('parcel_intents', 2), {})['id']}")
    expect(page.get_by_text("Not judged")).to_be_visible()
    expect(page.get_by_text("Why the gate rejected it")).to_have_count(0)
