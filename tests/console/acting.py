"""What an operator does in any page, and what a slow network does to it."""

from contextlib import contextmanager


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def choose_file(page, name, content):
    data = content if isinstance(content, bytes) else content.encode()
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})


def come_back(page):
    """As when the operator returns from another tab."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def suggested(field):
    return field.evaluate("(input) => [...input.list.options].map((option) => option.value)")


@contextmanager
def held(page, pattern):
    """Keeps the page's requests to these addresses waiting, until the block ends."""
    waiting = []
    page.route(pattern, lambda route: waiting.append(route))
    yield
    while not waiting:
        page.wait_for_timeout(10)
    for route in waiting:
        route.continue_()
    page.unroute(pattern)
