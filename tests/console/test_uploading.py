"""The column picker, and replacing a domain."""

import io

import openpyxl
from playwright.sync_api import expect

from tests.console.acting import button, choose_file, held
from tests.console.serving import MARKUP


def stored(served):
    return [row["example"] for row in reversed(served.get("/memory")["items"])]


def test_columns_are_picked_start_works_at_once_and_the_next_file_starts_afresh(page, served, refusals):
    refusals.add(422)
    page.goto("/#/upload")
    choose_file(page, "first.csv", "Hello,greet\nBye,leave\n")
    page.get_by_label("The first row names").uncheck()
    page.get_by_label("Column 1", exact=True).select_option("Text")
    expect(page.get_by_label("Columns", exact=True)).to_have_value("text,-")
    page.get_by_label("Column 2", exact=True).select_option("Label")
    expect(page.get_by_role("definition")).to_have_text(["2", "0", "0"])
    page.get_by_label("Name", exact=True).fill("first")

    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for title in ("May", "June, 2"):
        sheet = workbook.create_sheet(title)
        for cells in (["text", "label", f'Topic, "real"={MARKUP}'], [f"Hi in {title}", "old", "new"]):
            sheet.append(cells)
    workbook.save(file)
    choose_file(page, "second.xlsx", file.getvalue())
    page.get_by_label("Sheet").select_option("June, 2")
    expect(page.get_by_label("Column 2")).to_have_value("label")
    with held(page, "**/tasks/check"):
        page.get_by_label("Column 3").select_option("Label")
        button(page, "Start the task").dblclick()
    expect(page.get_by_role("heading", level=1)).to_have_text("second queued")
    assert len(served.get("/tasks")["items"]) == 1
    assert stored(served) == [{"text": "Hi in June, 2", "label": "new"}]


def test_a_replacement_shows_what_it_drops_and_tasks_say_what_became_of_them(page, served, encoder):
    rows = [{"text": text, "label": label} for text, label in (("Hi", "a"), ("Yo", "a"), ("Bye", MARKUP))]
    served.learn(MARKUP, rows, {})
    page.goto("/#/models/classifier/data")
    page.get_by_role("link", name=f"Replace {MARKUP}").click()
    choose_file(page, "new.csv", "text,label\nHi,a\nYo,a\nHey,a")
    expect(page.get_by_label("Domain to replace")).to_have_value(MARKUP)
    button(page, "Start the task").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"This drops 1 of the 3 rows of {MARKUP}")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text([f"{MARKUP}1", f"Bye{MARKUP}"])
    button(page, "Replace").click()

    button(page, "Cancel task").click()
    served.worker.run_next()
    expect(page.get_by_text("Too late to stop it")).to_be_visible()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("row")).to_contain_text(
        ["Status", "publishedv2classifierreplaces with 3 rows", "replacedv1classifieradds 3 rows"]
    )
    served.post("/models/classifier/rollback")
    page.goto("/#/tasks/2")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{MARKUP} rolled back")
