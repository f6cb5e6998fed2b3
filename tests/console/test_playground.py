"""The playground teaches only what it shows, and shows only what is so."""

from playwright.sync_api import expect

from tests.console.acting import button, come_back, held, suggested
from tests.harness import sample


def taught(served):
    return [row["example"] for row in served.get("/memory", taught=True)["items"]]


def test_an_edited_request_has_no_corrections_and_an_uploaded_row_stays_uploaded(page, served, encoder):
    rows = sample("parcel_intents")[::4]
    served.learn("parcels", rows, {})
    page.goto("/#/playground")
    text, corrections = page.get_by_label("Text"), page.get_by_role("region", name="Correct it")
    text.fill(rows[0]["text"])
    text.press("Enter")
    button(corrections, rows[0]["label"]).click()
    expect(page.get_by_text("stored and in use already")).to_be_visible()
    assert taught(served) == []

    text.fill("Sing a song")
    expect(corrections).to_be_hidden()
    with held(page, "**/classify"):
        text.press("Enter")
        text.fill("Tell a joke")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.get_by_text("The request has changed")).to_be_visible()
    expect(corrections).to_be_hidden()

    text.press("Enter")
    page.get_by_role("combobox", name="Another label").fill("joke")
    page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_have_text("joke")
    assert taught(served) == [{"text": "Tell a joke", "label": "joke"}]
    assert "joke" in suggested(page.get_by_label("Another label"))


def test_an_open_playground_follows_the_live_version(page, served):
    served.learn("prices", [{"act": "inform(price=5)", "text": "That comes to 5."}])
    page.goto("/#/playground?act=inform(price=7)")
    expect(page.get_by_role("region", name="Version 1")).to_contain_text("liveThat comes to 7.")
    served.post("/models/generator/rollback")
    come_back(page)
    expect(page.get_by_text("Version 0 is live now")).to_be_visible()
    expect(page.get_by_text("live", exact=True)).to_be_hidden()

    served.learn("more", [{"act": "inform(price=5)", "text": "It costs 5."}])
    button(page, "Generate").click()
    expect(page.get_by_role("region", name="Version 2")).to_contain_text("liveIt costs 7.")
    page.get_by_label("Domain").fill("more")
    expect(page.get_by_role("region", name="Correct it")).to_be_hidden()


def test_an_answer_that_occurs_twice_is_chosen_and_a_reload_keeps_the_input(page, served, reader):
    passage = "🎉 The pool opens at 7 am. The 17 am is a misprint. The sauna opens at 7 am."
    page.goto("/#/playground?model=reader")
    page.get_by_label("Passage").fill(passage)
    page.get_by_label("Question").fill("When can I sweat?")
    page.reload()
    button(page, "Answer").click()
    page.get_by_label("Other words").fill("7 am")
    page.keyboard.press("Enter")  # not before one is chosen
    expect(page.get_by_role("radio")).to_have_count(2)
    assert taught(served) == []
    page.get_by_role("radio").last.check()
    button(page, "Teach").click()
    expect(page.get_by_text("Taught.")).to_be_visible()
    assert taught(served)[0]["answers"] == {"text": ["7 am"], "answer_start": [passage.rindex("7 am")]}
    page.get_by_label("Question").fill("When can I swim?")
    expect(page.get_by_role("region", name="Correct it")).to_be_hidden()
