"""Entities are shown, and marked in the playground."""

from playwright.sync_api import expect

from tests.console.serving import MARKUP
from tests.harness import sample


def mark(page, words, name, value=""):
    select = """(input, words) => {
        const start = input.value.indexOf(words);
        input.setSelectionRange(start, start + words.length);
    }"""
    page.get_by_label("Select the words").evaluate(select, words)
    page.get_by_label("Entity", exact=True).fill(name)
    page.get_by_label("Canonical value").fill(value)
    page.keyboard.press("Enter")


def test_entities_are_reported_marked_after_emoji_and_found_elsewhere(page, served, encoder):
    task = served.learn("payments", sample("payments"), {})
    page.goto(f"/#/tasks/{task['id']}")
    expect(page.get_by_role("table", name="Scores")).to_contain_text("Entity F1")
    expect(page.get_by_role("table", name="Entities")).to_contain_text("payee")

    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Text").fill("🎉🎉 send £85 to Robert for the café")
    page.get_by_label("Expecting").fill("payee, amount")
    page.keyboard.press("Enter")
    reply = page.get_by_role("region", name="Version 1", exact=True)
    expect(reply.locator("mark").first).to_have_text("£85amount")
    page.get_by_role("button", name="Unmark Robert").click()
    mark(page, "", "reason")
    expect(page.get_by_role("alert")).to_contain_text("select the entity's words first")
    mark(page, " the café", MARKUP, "Coffee")
    page.get_by_role("button", name="Save with the label").click()
    expect(reply.locator("mark")).to_have_text(["£85amount", f"the café{MARKUP}: Coffee"])
    taught = served.get("/memory", taught=True)["items"][0]["example"]
    assert taught["expecting"] == ["amount", "payee"]
    assert taught["entities"][1] == {"entity": MARKUP, "start": 26, "end": 34, "value": "Coffee"}

    page.get_by_label("Text").fill("The Café needs £4")
    page.keyboard.press("Enter")
    expect(reply.get_by_role("row", name="Coffee")).to_contain_text(MARKUP)
    page.goto("/#/memory")
    expect(page.get_by_role("listitem").first.locator("mark").first).to_have_text("£85amount")
