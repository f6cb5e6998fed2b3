"""A model's labels, domains and cases, and its stored rows."""

from playwright.sync_api import expect

from tests.console.acting import button
from tests.console.serving import MARKUP
from tests.harness import sample

LONG = "My parcel is late. " * 40 + "The end."


def test_labels_are_renamed_and_merged_and_a_domain_and_its_model_are_removed(page, served, encoder):
    served.learn("chat", [{"text": "Hi", "label": "greet"}, {"text": "Yo", "label": "great"}], {})
    served.learn(MARKUP, [{"text": LONG, "label": "late"}], {})
    page.goto("/#/models/classifier/data")
    for old, new in (("late", MARKUP), ("great", "greet")):
        button(page, f"Rename or merge {old}").click()
        page.get_by_label("New name").fill(new)
        page.keyboard.press("Enter")
        if new == "greet":
            button(page.get_by_role("dialog", name="Merge these labels?"), "Merge").click()
        expect(button(page, f"Rename or merge {old}")).to_have_count(0)
    labels = page.get_by_role("region", name="Labels")
    expect(labels.get_by_role("listitem")).to_contain_text(
        [f"{MARKUP}1 uploaded row", "greet2 uploaded rows"]
    )

    labels.get_by_role("link", name=MARKUP).click()
    examples = page.get_by_role("list", name="Examples").get_by_role("listitem")
    button(examples, "Show all").click()
    expect(examples).to_contain_text(LONG)
    page.get_by_label("Label", exact=True).select_option("greet")
    expect(examples).to_contain_text(["Yo", "Hi"])

    page.go_back()
    button(page, f"Retire {MARKUP}").click()
    page.go_forward()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(examples.first).to_be_visible()
    page.go_back()
    button(page, f"Retire {MARKUP}").click()
    button(page, "Retire").click()
    expect(page.get_by_role("region", name="Domains").get_by_role("listitem")).to_have_count(1)
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("row")).to_contain_text(["retire", "merge label", "rename label"])

    page.get_by_role("link", name="Data").click()
    button(page, "Delete model").click()
    for name in ("classify", "classifier"):
        assert served.get("/models/classifier")["domains"] == ["chat"]
        page.get_by_label("Type its name").fill(name)
        page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing has been taught yet")).to_be_visible()


def test_a_case_stops_a_retraining_and_the_reason_leads_to_it(page, served):
    served.learn("hotels", sample("hotels", 5))
    page.goto("/#/models/generator/cases")
    page.get_by_label("Act").fill("inform(zzz=12.50)")
    page.get_by_label("A right wording").fill(f"Zzz is 12.50 {MARKUP}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("list", name="Cases")).to_contain_text("inform(zzz=12.50)")

    page.get_by_role("link", name="Versions").click()
    button(page, "Retrain").click()
    page.get_by_label("Options").fill('{"epochs": 1}')
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="retrains")).to_contain_text("queued")
    assert served.finish({"id": 2})["options"] == {"epochs": 1}
    page.get_by_text("it fails the must-pass case").get_by_role("link").click()
    expect(page.get_by_text(f"Zzz is 12.50 {MARKUP}")).to_be_visible()

    page.goto("/#/models/generator/cases")
    page.get_by_role("button", name="Remove case").click()
    button(page, "Remove").click()
    expect(page.get_by_text("No cases yet")).to_be_visible()
    assert served.get("/models/generator/cases")["items"] == []
