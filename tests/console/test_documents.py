"""Documents and FAQs: uploaded, asked, corrected, and their unanswered questions reviewed."""

import pytest
from playwright.sync_api import expect

from tests.console.acting import button, choose_file
from tests.console.serving import MARKUP
from tests.harness import eventually

SPA = f"# Spa {MARKUP}\n\n🎉 The sauna opens at 7 am, and costs £12.50 an hour. The pool closes at 9 pm."
FAQ = "question,answer\nAre pets allowed?,Dogs are welcome for £15 a stay."
COST, UNANSWERED = "What does the sauna cost?", "How many people fit in the sauna?"


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    return page.locator(".reply")


def test_files_are_uploaded_an_answer_is_shown_in_its_source_and_corrected_until_it_lapses(
    page, served, reader
):
    page.goto("/#/upload")
    files = {"spa.md": SPA, "faq.csv": FAQ}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    )
    expect(page.get_by_role("region", name="How it was read")).to_contain_text("Dogs are welcome")
    page.get_by_label("Name", exact=True).fill("help")
    button(page, "Start the task").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("help queued")
    served.worker.run_next()
    expect(page.get_by_text("FAQ entries")).to_be_visible()

    page.get_by_role("link", name="Try it").click()
    expect(ask(page, COST)).to_contain_text("£12.50")
    source = page.locator("figure.source")
    expect(source.locator("mark")).to_have_text(page.locator(".reply").inner_text())
    expect(source.locator("figcaption")).to_contain_text("Spa")
    page.get_by_label("Other words").fill("costs £12.50")
    page.keyboard.press("Enter")
    expect(source.locator("mark")).to_have_text("costs £12.50")
    expect(source).to_contain_text("taught")

    expect(ask(page, "Is there room for Rex?")).to_have_text("The documents have no answer")
    page.get_by_label("A phrase in the right source").fill("dogs")
    page.keyboard.press("Enter")
    button(page, "Answer with this entry").click()
    expect(page.locator(".reply")).to_have_text("Dogs are welcome for £15 a stay.")

    page.goto("/#/models/reader/evaluations")
    choose_file(page, "test.csv", "question,answer\nWhen does the pool close?,at noon")
    button(page, "Evaluate").click()
    expect(page.get_by_role("list", name="Rows")).to_contain_text("When does the pool close?at noon")

    served.learn("help", [{"document": SPA.replace("12.50", "14")}], {}, mode="replace")
    page.goto("/#/models/reader")
    page.get_by_role("link", name="See which").click()
    page.get_by_role("listitem").filter(has_text=COST).get_by_role("link", name="Answer it again").click()
    expect(page.locator(".reply")).to_contain_text("£14")
    expect(page.get_by_text("has lapsed")).to_be_visible()


@pytest.mark.parametrize("changes", [{"review_size": 10}])
def test_only_a_web_address_is_a_link_and_an_unanswered_question_is_reviewed(page, served, reader):
    served.teach(
        {"title": "Spa", "document": SPA, "url": "https://example.org/spa"},
        {"title": MARKUP, "document": "The gym is in the basement.", "url": "javascript:alert(1)"},
    )
    page.goto("/#/memory")
    examples = page.get_by_role("list", name="Examples")
    expect(examples.get_by_role("listitem")).to_have_count(2)
    expect(examples.get_by_role("link")).to_have_attribute("href", "https://example.org/spa")

    assert served.post("/answer", {"question": UNANSWERED})["no_answer"]
    eventually(lambda: served.get("/review")["items"])
    page.get_by_role("link", name="Review").click()
    group = page.get_by_role("listitem", name=UNANSWERED)
    expect(group).to_be_focused()
    suggestion = group.locator(".clamped").first.inner_text()
    for keys, answer in (("1", suggestion), (f"lSix {MARKUP}\n", f"Six {MARKUP}")):
        page.keyboard.type(keys)
        expect(page.locator(".last-action")).to_be_focused()
        reply = served.post("/answer", {"question": UNANSWERED})
        assert not reply["no_answer"] and reply["answer"] in answer
        page.keyboard.press("u")
        expect(group).to_be_focused()
    assert served.post("/answer", {"question": UNANSWERED})["no_answer"]
