"""Evaluations, counts of live traffic, and files that come back out."""

import csv
import json

import pytest
from playwright.sync_api import expect

from tests.console.acting import button, choose_file, come_back
from tests.console.serving import MARKUP
from tests.harness import sample


def downloaded(page, name):
    with page.expect_download() as saving:
        button(page, name).click()
    return saving.value.suggested_filename, saving.value.path().read_text("utf-8-sig").splitlines()


@pytest.mark.parametrize("changes", [{"admin_keys": "root-key"}])
def test_two_versions_of_a_classifier_are_evaluated_and_its_traffic_and_rows_are_shown(
    page, served, refusals, encoder
):
    refusals.update((401, 422))
    hello, bye, parcel = "Hello there", "Goodbye for now", "Where is my parcel?"
    served.learn("chat", [{"text": hello, "label": "greet"}, {"text": bye, "label": "leave"}], {})
    served.learn("post", [{"text": parcel, "label": MARKUP}], {})
    page.goto("/#/models/classifier/evaluations")
    page.get_by_label("Your key").fill("root-key")
    page.keyboard.press("Enter")
    choose_file(page, "test.csv", f"Said,Meant\n{hello},greet\n{bye},greet\n{parcel},{MARKUP}")
    page.get_by_label("Compare with").select_option("1")
    button(page, "Evaluate").click()
    page.get_by_label("Column 1, Said").select_option("Text")
    page.get_by_label("Column 2, Meant").select_option("Label")
    button(page, "Evaluate").dblclick()

    expect(page.get_by_text("The model has stored 3 of these texts")).to_be_visible()
    comparison = page.get_by_role("region", name="Against version 1")
    expect(comparison).to_contain_text("no more than noise")
    expect(comparison).to_contain_text("Rows mended1Rows broken0")
    labels = page.get_by_role("table", name="Labels")
    expect(labels.get_by_role("row", name="greet").get_by_role("cell")).to_contain_text(
        ["greet", "100.0", "50.0"]
    )
    expect(page.get_by_role("table", name="confusions").get_by_role("cell")).to_have_text(
        ["greet", "leave", "1"]
    )
    page.get_by_label("Lowest score").press("Home")
    expect(page.get_by_text("From a score of")).to_contain_text("100.0% of the rows, and is right in 66.7%")
    rows = page.get_by_role("list", name="Rows").get_by_role("listitem")
    expect(rows).to_contain_text([f"{bye}greetLine 3wrong label v2 gave leave"])
    name, lines = downloaded(page, "Download CSV")
    assert (name, [row["text"] for row in csv.DictReader(lines)]) == ("test-failing.csv", [bye])
    page.get_by_label("Which rows").select_option("mended")
    expect(rows).to_contain_text([f"v2 gave {MARKUP}"])
    assert len(served.get("/models/classifier/evaluations")["items"]) == 1

    page.get_by_role("link", name="Traffic").click()
    expect(page.get_by_text("No requests in this period")).to_be_visible()
    served.post("/classify", [{"text": text} for text in (parcel, parcel, hello)])
    served.app.state.services.flush_counts()
    come_back(page)
    expect(page.get_by_role("list", name="Labels given").get_by_role("listitem")).to_have_text(
        [f"{MARKUP}2", "greet1"]
    )

    page.get_by_role("link", name="Data").click()
    page.get_by_role("combobox", name="Rows").select_option("post")
    page.get_by_label("Format").select_option("jsonl")
    name, [line] = downloaded(page, "Download")
    assert (name, json.loads(line)["label"]) == ("post.jsonl", MARKUP)


@pytest.mark.parametrize(
    ("model", "row", "verdict"),
    [
        ("generator", {"act": "inform(zzz=1)", "text": "Zzz is 1."}, "plain"),
        (
            "reader",
            {"question": "Who wrote it?", "context": "Ada wrote it in May.", "answer": "May"},
            "wrong answer",
        ),
    ],
)
def test_the_other_kinds_are_evaluated_and_an_evaluation_is_deleted(
    page, served, reader, model, row, verdict
):
    if model == "generator":
        served.learn("hotels", sample("hotels", 2))
    else:
        served.teach({"question": "What is it?", "context": "It is blue.", "answer": "blue"})
    page.goto(f"/#/models/{model}/evaluations")
    choose_file(page, "test.jsonl", json.dumps(row))
    button(page, "Evaluate").click()
    expect(page.get_by_role("list", name="Rows").locator(".badge")).to_have_text(verdict)
    button(page, "Delete").click()
    button(page, "Delete it").click()
    expect(page.get_by_role("region", name="Evaluate")).to_be_visible()
    assert served.get(f"/models/{model}/evaluations")["items"] == []
