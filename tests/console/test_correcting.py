"""Correcting in the playground, and the memory."""

import pytest
from playwright.sync_api import expect

from tests.console.serving import MARKUP
from tests.harness import eventually, sample


def test_two_versions_are_compared_and_a_price_keeps_its_digits(page, served):
    served.learn("prices", [{"act": "inform(price=5)", "text": "That comes to 5."}])
    page.goto("/#/playground")
    page.get_by_label("Compare with").select_option("0")
    page.get_by_label("Act").fill('[{"intent": "inform", "slot": "price", "value": 12.50}]')
    page.keyboard.press("Enter")
    live, untrained = (page.get_by_role("region", name=f"Version {number}", exact=True) for number in (1, 0))
    expect(live).to_contain_text("That comes to 12.50.memory")
    expect(untrained).to_contain_text("The price is 12.50.plain")
    page.get_by_role("button", name="The price is 12.50.").click()
    expect(live.locator(".reply")).to_have_text("The price is 12.50.")
    assert served.get("/memory", taught=True)["items"][0]["example"]["act"][0]["value"] == "12.50"


def test_an_act_that_needs_an_example_gets_one(page, served, refusals):
    refusals.add(422)
    served.teach({"act": "bye", "text": "Bye."})
    served.generate("inform(price=£9; name=Secret)", domain=MARKUP)
    page.goto("/#/models/generator/wordings")
    expect(page.get_by_role("row", name="price=...")).to_contain_text("<img")
    page.get_by_role("link", name="Write a wording").click()
    page.get_by_label("Your wording").fill("X2 is cheap.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("can't be served")
    page.get_by_label("Your wording").fill("X2 costs X1.")
    page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_have_text("X2 costs X1.")
    page.get_by_label("Act").fill(f"inform(price=£9.50; name={MARKUP})")
    page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_have_text(f"{MARKUP} costs £9.50.")


@pytest.mark.parametrize("changes", [{"review_size": 10, "review_below": 1}])
def test_a_label_is_corrected_in_a_click_and_a_trial_is_not_kept_for_review(page, served, encoder):
    served.teach(*sample("parcel_intents"), {"text": f"Sing {MARKUP}", "label": MARKUP})
    page.goto("/#/playground?model=classifier")
    page.get_by_label("Text").fill("Where has my parcel got to?")
    page.keyboard.press("Enter")
    expect(page.locator(".reply")).to_have_text("track_parcel")
    expect(page.get_by_role("region", name="Nearest examples")).to_contain_text("Where is my parcel?")
    served.classify("Is it raining?")
    [group] = eventually(lambda: served.get("/review")["items"])
    assert [request["text"] for request in group["requests"]] == ["Is it raining?"]
    page.get_by_role("button", name=MARKUP).click()
    expect(page.locator(".reply")).to_have_text(MARKUP)


def test_an_answer_is_marked_in_its_passage_and_corrected(page, served, reader):
    passage = f"🎉🎉 {MARKUP} The sauna opens at 7 am, and costs £12.50 an hour."
    page.goto("/#/playground")
    page.get_by_label("Model").select_option("reader")
    page.get_by_label("Passage").fill(passage)
    page.get_by_label("Question").fill("When does the sauna open?")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("7 am")
    page.get_by_label("Other words").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text([MARKUP, MARKUP])  # in the reply, and in its neighbour
    page.get_by_role("button", name="No answer").click()
    expect(page.locator(".reply")).to_have_text("The passage has no answer")


def test_the_memory_is_paged_searched_and_deleted_from(page, served):
    [odd] = served.teach({"act": f"inform(name={MARKUP})", "text": f"It is {MARKUP}."})
    served.submit(MARKUP, sample("hotels", 55))
    page.goto("/#/memory")
    examples = page.get_by_role("list", name="Examples").get_by_role("listitem")
    expect(examples).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(examples).to_have_count(56)
    page.get_by_label("Search").fill(MARKUP.upper())
    expect(examples).to_contain_text([f"It is {MARKUP}.inform(name={MARKUP})"])
    expect(examples).to_have_count(1)
    for keys in (["Enter"], ["Tab", "Enter"]):  # the default is to keep it
        served.get(f"/memory/{odd}")
        page.get_by_role("button", name=f"Delete example {odd}").press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    served.refusal(404, "GET", f"/memory/{odd}")


def test_a_phrase_is_forgotten_and_the_weights_that_learned_it_are_purged(page, served):
    rows = [{"act": "bye", "text": f"{word} {MARKUP}."} for word in ("Bye", "Farewell")]
    served.learn("hotels", [*sample("hotels", 5), *rows])
    page.goto("/#/memory")
    page.get_by_label("Search").fill(MARKUP)
    page.get_by_role("button", name="Forget this phrase").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"{MARKUP}2 examples in all models")
    expect(dialog.get_by_role("checkbox", name="Retrain each")).not_to_be_checked()
    dialog.get_by_role("button", name="Forget").click()
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert len(served.get("/memory")["items"]) == 5

    page.goto("/#/models/generator")
    page.get_by_role("button", name="Retrain and purge").click()
    dialog.get_by_role("button", name="Retrain").click()
    expect(page.get_by_text("Still learning")).to_be_visible()
    served.worker.run_next()
    expect(page.get_by_text("pruned", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Retrain and purge")).to_have_count(0)


def test_a_replaced_example_names_the_one_in_its_place(page, served, encoder):
    _, later = served.teach({"text": "A room", "label": "book_rom"}, {"text": "a room", "label": "book_room"})
    page.goto("/#/memory")
    examples = page.get_by_role("list", name="Examples").get_by_role("listitem")
    expect(examples).to_contain_text([f"#{later} · classifier", f"replaced by #{later}"])
