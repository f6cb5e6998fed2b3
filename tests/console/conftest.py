import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from everlearn.core.settings import Settings
from tests.console.serving import ServedSite

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PATIENCE_MS = 60_000


# Not for the session: while Playwright runs, its event loop would break other tests' `asyncio.run`.
@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def changes():
    """To the server's settings. Parametrize it to make some."""
    return {}


@pytest.fixture
def served(browser, tmp_path, changes):
    with ServedSite(Settings(data_dir=tmp_path, **changes)) as site:
        yield site


@pytest.fixture
def refusals():
    """A test adds the statuses that it provokes, since Chromium logs each as an error."""
    return set()


@pytest.fixture
def page(browser, served, refusals):
    """Fails the test at any error, breach of the policy, request to another origin, or injected element."""
    faults = []

    def on_message(message):
        refusal = re.match(r"Failed to load resource: (?:.* status of |net::)(\w+)", message.text)
        if message.type in ("error", "warning") and not (refusal and refusal[1] in map(str, refusals)):
            faults.append(message.text)

    def on_request(request):
        if not request.url.startswith(f"{served.url}/") or request.url == f"{served.url}/x":
            faults.append(request.url)

    with browser.new_context(base_url=served.url) as context:
        context.set_default_timeout(_PATIENCE_MS)
        page = context.new_page()
        page.on("console", on_message)  # where Chromium reports breaches of the policy
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", on_request)
        yield page
        assert page.locator("img:not(.brand img)").count() == 0
    assert faults == []
