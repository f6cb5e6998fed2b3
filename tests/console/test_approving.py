"""A generation model's served wordings, its sources, and what the verifier says."""

from playwright.sync_api import expect

from tests.console.serving import MARKUP
from tests.harness import eventually, sample

BYE = {"act": "bye", "text": f"Bye {MARKUP}"}


def test_a_wording_is_approved_in_a_click_and_a_refused_rewrite_is_pinned_anyway(page, served, refusals):
    refusals.add(422)
    served.teach(BYE, force=True)
    served.post("/generate", [{"act": act} for act in ("inform(fee=£5)", "request(day)", "bye")])
    page.goto("/#/models/generator/wordings")
    card = page.get_by_role("region", name="Served wordings")
    entries = card.get_by_role("listitem")
    expect(entries.filter(has_text="bye()")).to_contain_text(BYE["text"])
    card.get_by_label("Source").select_option("plain")
    expect(entries).to_have_count(2)

    day, fee = entries.filter(has_text="request(day)"), entries.filter(has_text="inform(fee=...)")
    day.get_by_role("button", name="Approve").click()
    expect(day).to_contain_text("pinned")
    assert served.generate("request(day)")["source"] == "memory"

    fee.get_by_role("button", name="Rewrite").click()
    fee.get_by_label("Your wording").fill("It is free.")
    page.keyboard.press("Enter")
    expect(fee.get_by_role("alert")).to_contain_text("nowhere")
    expect(fee.get_by_role("button", name="Pin it anyway")).to_have_count(0)
    fee.get_by_label("Your wording").fill(f"The fee is [fee]. Call 0800 123 {MARKUP}")
    page.keyboard.press("Enter")
    expect(fee.get_by_role("alert")).to_contain_text("0800")
    fee.get_by_role("button", name="Pin it anyway").click()
    expect(fee).to_contain_text(f"Now pinned: The fee is [fee]. Call 0800 123 {MARKUP}")
    assert served.generate("inform(fee=£9)")["text"].startswith("The fee is £9. Call 0800 123")


def test_more_wordings_are_shown_on_request(page, served):
    served.teach(BYE, force=True)
    served.post("/generate", [{"act": f"request(line{number})"} for number in range(25)])
    page.goto("/#/models/generator/wordings")
    entries = page.get_by_role("list", name="Wordings").get_by_role("listitem")
    expect(entries).to_have_count(20)
    page.get_by_role("button", name="Show more").click()
    expect(entries).to_have_count(25)
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_the_default_sources_are_ticked_and_saved(page, served):
    served.call("PATCH", "/models/generator", {"sources": ["memory", "composed", "plain"]})
    page.goto("/#/models/generator/wordings")
    network = page.get_by_role("checkbox", name="network's own")
    expect(network).not_to_be_checked()
    page.get_by_role("checkbox", name="composed").uncheck()
    page.get_by_role("button", name="Save sources").click()
    expect(page.get_by_text("The sources are saved")).to_be_visible()
    assert served.get("/models/generator")["sources"] == ["memory", "plain"]
    page.reload()
    network.check()
    page.get_by_role("checkbox", name="composed").check()
    page.get_by_role("button", name="Save sources").click()
    eventually(lambda: served.get("/models/generator")["sources"] is None)


def test_the_report_shows_slots_and_the_playground_shows_the_verifiers_findings(page, served, refusals):
    refusals.add(422)
    task = served.learn("hotels", sample("hotels"))
    page.goto(f"/#/tasks/{task['id']}")
    cells = page.get_by_role("table", name="Slots").get_by_role("cell")
    expect(cells.nth(1)).to_contain_text("price")
    expect(cells.nth(2)).to_contain_text("parking")

    page.goto("/#/playground")
    page.get_by_label("Act").fill("inform(name=Alder; area=north) request(sauna)")
    page.keyboard.press("Enter")
    items = page.get_by_role("table", name="Items")
    expect(items.get_by_role("row", name="area")).to_contain_text("%")
    expect(items.get_by_role("row", name="sauna")).to_contain_text("plain wording")

    act = "inform(name=Alder; area=north)"
    page.get_by_label("Act").fill(act)
    page.keyboard.press("Enter")
    refused = served.generate(act, explain=True)["explanation"]["refused"][0]
    expect(page.get_by_role("list", name="Refused wordings")).to_contain_text(refused["reason"])
    page.get_by_label("Your wording").fill("Alder is in the north. Call 0800 123.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("0800")
    page.get_by_role("button", name="Pin it anyway").click()
    expect(page.locator(".reply")).to_have_text("Alder is in the north. Call 0800 123.")
