"""The review queue, in the hands of a hurried operator."""

import pytest
from playwright.sync_api import expect

from tests.console.acting import button, held, suggested
from tests.console.serving import MARKUP
from tests.harness import eventually, sample

PAINTERS = ["Who painted the Mona Lisa?", "Which artist painted the Mona Lisa?"]
MOONS = "Jupiter has many moons"


@pytest.fixture
def changes():
    return {"review_size": 10, "review_below": 1}


@pytest.fixture(autouse=True)
def three_groups(page, served, encoder):
    served.teach(*sample("parcel_intents")[::2])
    served.post("/classify", [{"text": text} for text in [*PAINTERS, PAINTERS[0], MARKUP, MARKUP, MOONS]])
    eventually(lambda: len(served.get("/review")["items"]) == 3)
    page.goto("/#/review")
    press(page, then=PAINTERS[0])  # as after a reload


def group(page, text):
    return page.get_by_role("listitem", name=text)


def press(page, *keys, then):
    for key in keys:
        page.keyboard.press(key)
    expect(group(page, then)).to_be_focused()


def waiting(served):
    return [one["text"] for group in served.get("/review")["items"] for one in group["requests"]]


def test_the_queue_is_worked_through_by_keyboard_and_each_step_is_undone(page, served):
    memory, queue = served.get("/memory"), waiting(served)
    press(page, "j", "j", "k", then=MARKUP)
    suggestion = group(page, MARKUP).locator(".offer .text").nth(1).inner_text()
    press(page, "2", then=MOONS)
    press(page, "d", then=PAINTERS[0])
    expect(group(page, PAINTERS[0])).to_contain_text("3 requests")
    press(page, "Tab", "Tab", "Space", "l", *"dju1", "Enter", then=PAINTERS[1])  # leaves the second text out

    rest = group(page, PAINTERS[1])
    expect(rest).to_contain_text("1 request to")
    expect(rest.locator(".offer").first).to_contain_text("dju1")
    assert "dju1" in suggested(rest.get_by_label("Another label"))
    page.keyboard.press("d")
    expect(page.locator(".last-action")).to_be_focused()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert [row["example"] for row in served.get("/memory", limit=2)["items"]] == [
        {"text": PAINTERS[0], "label": "dju1"},
        {"text": MARKUP, "label": suggestion},
    ]

    for text in (PAINTERS[1], PAINTERS[0], MOONS, MARKUP):
        press(page, "u", then=text)
    expect(page.get_by_role("button", name="Undo")).to_be_hidden()
    assert (served.get("/memory"), waiting(served)) == (memory, queue)


def test_neither_a_double_click_nor_typing_ahead_reaches_the_next_group(page, served, refusals):
    refusals.add(404)
    press(page, "j", then=MARKUP)
    with held(page, "**/review/label"):
        page.keyboard.type("lrefund\nlcard")
    expect(page.locator(".last-action")).to_be_focused()
    page.keyboard.type("_jd1u\n")  # the rest of what was typed ahead
    expect(page.locator(".last-action")).to_contain_text("were ignored")
    press(page, "ArrowDown", then=MOONS)
    assert waiting(served) == [*PAINTERS, MOONS]

    button(group(page, PAINTERS[0]), "Dismiss").click()
    press(page, then=MOONS)
    button(page, "Dismiss").hover()
    page.mouse.down(click_count=2)  # the second click, however late the system lets it be
    page.mouse.up(click_count=2)
    assert page.locator("[aria-busy]").count() == 0
    assert waiting(served) == [MOONS]

    served.post("/review/dismiss", {"ids": [served.get("/review")["items"][0]["requests"][0]["id"]]})
    page.keyboard.press("1")  # after a colleague has dealt with it
    expect(page.get_by_text("had left the queue already")).to_be_visible()
    assert served.get("/memory", q=MOONS)["items"] == []
