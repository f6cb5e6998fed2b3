"""What holds on every page: keys, themes, narrow screens, errors, and the browser's own guards."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.console.serving import MARKUP
from tests.harness import eventually, sample

KEYS = {"admin_keys": "root-key", "api_keys": "user-key"}


@pytest.mark.parametrize("changes", [KEYS])
def test_it_asks_until_it_has_an_admin_key(page, served, refusals):
    refusals.add(401)
    served.submit("hotels", sample("hotels", 2), model=MARKUP)
    page.goto("/")
    for key, outcome in (
        ("wrong", "not one of"),
        ("user-key", "inference only"),
        ("root-key", "Latest tasks"),
    ):
        page.get_by_label("Your key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    page.get_by_role("button", name="Forget key").click()
    page.get_by_label("Your key").press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("needs a key")


def test_empty_and_broken_pages_say_what_to_do(page, served, refusals):
    refusals.update((404, "ERR_CONNECTION_REFUSED"))
    for address, words in {
        "tasks": "No tasks yet",
        "memory": "The memory is empty",
        "review": "EVERLEARN_REVIEW_SIZE",
        "models/<img src=x>": "unknown model '<img src=x>'",
        "constructor": "Nothing is at this address",
    }.items():
        page.goto(f"/#/{address}")
        expect(page.get_by_text(words)).to_be_visible()
    served.submit("hotels", sample("hotels", 2))
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_text("queued")).to_be_visible()
    served.stop()
    expect(page.get_by_role("row", name="hotels")).to_contain_text("server not answering")
    page.get_by_role("link", name="Memory").click()
    expect(page.get_by_role("alert")).to_contain_text("can't be reached")


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    def brightness():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0])

    page.emulate_media(color_scheme="dark")
    page.goto("/")
    assert brightness() < 50
    page.get_by_role("button", name="Theme: auto").click()
    page.reload()
    expect(page.get_by_role("button", name="Theme: light")).to_be_visible()
    assert brightness() > 200


def test_no_page_is_wider_than_a_phone(page, served):
    name = "w" * 128
    served.learn(name, sample("hotels", 5), model=name)
    page.set_viewport_size({"width": 340, "height": 700})
    for address in (
        "models",
        f"models/{name}",
        *(
            f"models/{name}/{tab}"
            for tab in ("data", "wordings", "evaluations", "traffic", "cases", "history")
        ),
        "upload",
        "tasks",
        "tasks/1",
        "playground",
        "memory",
        "review",
    ):
        page.goto(f"/#/{address}")
        title = name if "/" in address else address.title()
        expect(page.get_by_role("heading", level=1)).to_contain_text(title)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address
        if address == "tasks":
            expect(page.get_by_text("published")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("changes", [KEYS])
def test_the_reference_shows_every_route_with_no_key(page, served):
    paths = served.get("/openapi.json")["paths"]
    page.goto("/docs#memory")
    expect(page.get_by_role("heading", name="Memory")).to_be_in_viewport()
    expect(page.locator("details")).to_have_count(sum(map(len, paths.values())))
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    classify = page.locator("details", has=page.locator("summary > code", has_text="/classify"))
    expect(classify.get_by_role("row", name="top_k")).to_contain_text("Default: 5")
    expect(classify.get_by_role("row", name="scores[].label")).to_contain_text("string")


def test_the_policy_lets_no_string_become_markup_or_script(browser, served):
    with browser.new_page() as page:
        for path in ("/", "/docs"):
            page.goto(served.url + path)
            for attempt in ("document.body.innerHTML = '<b>'", "document.createElement('script').text = '1'"):
                assert page.evaluate(f"try {{ {attempt} }} catch (error) {{ error.name }}") == "TypeError"


@pytest.fixture
def other_site():
    """A blank page at another port."""

    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<!doctype html><body>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_with_no_keys_another_sites_page_can_neither_read_nor_change(browser, served, other_site):
    served.learn("hotels", sample("hotels", 2))
    rollback = "/models/generator/rollback"  # takes no body, so a plain form could ask for it
    send = "([url, options]) => fetch(url, options).then((reply) => reply.status, (error) => error.name)"
    served.answered.clear()
    with browser.new_page() as page:
        page.goto(other_site)
        assert page.evaluate(send, [f"{served.url}/memory", {}]) == "TypeError"
        page.evaluate(send, [served.url + rollback, {"method": "POST", "mode": "no-cors"}])
        page.evaluate(send, [f"{served.url}/models/generator", {"method": "DELETE"}])
        page.set_content(f'<form method="post" action="{served.url}{rollback}"><button>Go</button></form>')
        page.get_by_role("button").click()
        expect(page.get_by_text("no other site's web page")).to_be_visible()
        assert [one for one in served.answered if one[1] != "/favicon.ico"] == [
            ("GET", "/memory", 403),
            ("POST", rollback, 403),
            ("OPTIONS", "/models/generator", 403),
            ("POST", rollback, 403),
        ]
        assert served.get("/models/generator")["live_version"] == 1

        page.goto(other_site)
        page.set_content(f'<a href="{served.url}/">A link still works</a>')
        page.get_by_role("link").click()
        expect(page.get_by_role("heading", name="generator")).to_be_visible()
        assert page.evaluate(send, [served.url + rollback, {"method": "POST"}]) == 200


@pytest.mark.parametrize(("changes", "status"), [({}, 403), (KEYS, 200)])
def test_another_sites_page_cannot_frame_the_console(browser, served, other_site, status):
    with browser.new_page() as page:
        page.goto(other_site)
        page.set_content(f'<iframe src="{served.url}/"></iframe>')  # returns once the frame has loaded
        assert eventually(lambda: served.answered) == [("GET", "/", status)]  # and none of its scripts
        assert page.frames[1].locator("main").count() == 0
