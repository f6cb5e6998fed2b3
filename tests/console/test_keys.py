"""Making and revoking keys, and what each key is shown."""

import pytest
from playwright.sync_api import expect

from tests.console.acting import button
from tests.console.serving import MARKUP
from tests.harness import sample


def make_key(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    button(page, "Make a key").dblclick()


def put_away(page):
    key = page.get_by_label("New key").input_value()
    button(page, "I have stored it").click()
    expect(page.get_by_label("New key")).to_have_count(0)
    assert key not in page.content()
    return key


def test_the_first_key_closes_the_server_and_a_later_one_is_shown_once_and_revoked(page, served):
    def whoami(key):
        return served.http.get("/whoami", headers={"Authorization": f"Bearer {key}"} if key else {})

    served.submit("hotels", sample("hotels", 2), model=MARKUP)
    page.goto("/#/keys")
    make_key(page, "boss")
    expect(page.get_by_role("dialog")).to_contain_text("every request needs a key")
    button(page, "Make the key").click()
    assert whoami(put_away(page)).json()["role"] == "admin"
    assert whoami(None).status_code == 401

    page.get_by_label("Role").select_option("reviewer")
    page.get_by_label("Models").select_option("Only some")
    page.get_by_label(MARKUP).check()
    make_key(page, MARKUP)
    key = put_away(page)
    assert [whoami(key).json()[name] for name in ("name", "role", "models")] == [MARKUP, "reviewer", [MARKUP]]
    expect(page.get_by_role("list", name="Keys").get_by_role("listitem")).to_have_count(2)
    button(page, f"Revoke {MARKUP}").click()
    button(page, "Revoke").click()
    expect(page.get_by_role("list", name="Keys").get_by_role("listitem")).to_have_count(1)
    assert whoami(key).status_code == 401


@pytest.mark.parametrize("changes", [{"admin_keys": "root-key"}])
def test_a_key_is_shown_only_its_models_and_the_controls_that_it_may_use(page, served, refusals):
    def sign_in(role):
        key = served.call("POST", "/keys", {"name": role, "role": role, "models": ["ours"]}, expect=[201])
        page.get_by_label("Your key").fill(key["key"])
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"{role} · {role}")).to_be_visible()
        return key

    def controls(address):
        page.goto(f"/#/{address}")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert "theirs" not in page.locator("main").text_content()
        return set(page.locator("main :is(button, .button):visible").all_inner_texts())

    refusals.add(401)
    served.learn("hotels", sample("hotels", 3), model="ours")
    served.post("/models/ours/cases", {"examples": sample("hotels", 1)})
    served.submit("more", sample("trains", 2), model="ours")
    served.submit("theirs", sample("hotels", 2), model="theirs")
    sections = page.get_by_role("navigation", name="Sections").get_by_role("link")
    pages = ["models", "tasks", "tasks/2", "memory", "memory/1", "playground", "upload", "keys"]
    pages += [
        f"models/ours/{tab}" for tab in ("", "data", "wordings", "evaluations", "traffic", "cases", "history")
    ]

    page.goto("/#/review")
    key = sign_in("reviewer")
    expect(sections).to_have_text(["Models", "Tasks", "Playground", "Memory", "Review"])
    assert set().union(*map(controls, pages)) == {"Try it", "Generate", "Download"}

    served.http.delete(f"/keys/{key['id']}")
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("dialog")).to_contain_text("revoked")
    sign_in("admin")
    expect(sections).to_have_text(["Models", "Upload", "Tasks", "Playground", "Memory", "Review"])
    assert {"Retire", "Delete model"} <= controls("models/ours/data")
