"""The docs' examples run, and their links lead somewhere.

A comment `# → TEXT` is text that an example must print, in order, and each example needs one.
`<!-- not run: WHY -->` above an example leaves it out.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import openpyxl
import pytest

from everlearn.core.settings import Settings
from service.local_server import LocalServer

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in (*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md")))
}
RUN_FIRST = ("docs/tutorial.md", "README.md")
NEEDS_POSTGRES = "docs/how-to/operate.md"

_EXAMPLE = re.compile(r"(?<!-->\n)^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_DONE_BY_THE_FIXTURE = re.compile(r"^(python3 -m venv|\. \.venv/bin/|everlearn serve).*", re.MULTILINE)
_STRICT_SHELL = 'set -euo pipefail; curl() { command curl --silent --fail-with-body --noproxy "*" "$@"; }\n'


def run_examples(page, server, folder, database_url=""):
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "EVERLEARN_URL": server.url,
        "EVERLEARN_DATA_DIR": str(server.log.parent),
        "no_proxy": "127.0.0.1",
    }
    for language, code in _EXAMPLE.findall(PAGES[page]):
        code = code.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
        code = code.replace("postgresql://user:password@host/everlearn", database_url)
        if language == "sh":
            command = ["bash", "-c", _STRICT_SHELL + _DONE_BY_THE_FIXTURE.sub("", code)]
        else:
            inside = textwrap.indent(code, " ")
            command = [
                sys.executable,
                "-c",
                f"import asyncio\nasync def main():\n{inside}\nasyncio.run(main())",
            ]
        ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
        assert ran.returncode == 0, f"{code}\n{ran.stdout}\n{ran.stderr}"
        expected = re.findall("# → (.*)", code)
        assert expected, f"{page} must say with `# → TEXT` what this prints:\n{code}"
        assert re.search(".*".join(map(re.escape, expected)), ran.stdout, re.DOTALL), f"{code}\n{ran.stdout}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With the files that the examples take the reader to have."""
    folder = tmp_path_factory.mktemp("docs")
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "news.csv").write_text("sport,A late goal,It won the cup\nbusiness,Shares fall,Banks led\n")
    book = openpyxl.Workbook()
    book.active.title = "Train"
    for row in (["text", "label"], ["Hello there", "greet"], ["See you", "bye"]):
        book.active.append(row)
    book.save(folder / "bot.xlsx")
    return folder


@pytest.fixture(scope="module")
def server(folder, encoder, reader):
    """One for all pages, since loading networks is slow. A page may rely only on what `RUN_FIRST` made."""
    with LocalServer(folder / "data", settings={"EVERLEARN_GENERATOR_BACKBONE": "sclstm"}) as server:
        for page in RUN_FIRST:
            run_examples(page, server, folder)
        yield server


def test_the_move_to_postgres_runs(server, folder, postgres):
    """It comes before the other pages, whose models would only make the export larger."""
    run_examples(NEEDS_POSTGRES, server, folder, postgres.create_database("docs"))


@pytest.mark.parametrize(
    "page",
    [
        page
        for page, text in PAGES.items()
        if _EXAMPLE.search(text) and page not in (*RUN_FIRST, NEEDS_POSTGRES)
    ],
)
def test_a_pages_examples_run(page, server, folder):
    run_examples(page, server, folder)


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page, text in PAGES.items():
        prose = re.sub(r"(?s)```.*?```|`[^`\n]+`", "", text)  # Rasa's markup looks like a link
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (ROOT / page).parent / name if name else ROOT / page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {name}#{anchor}")
    assert broken == []


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES if page != "README.md" and f"]({page})" not in PAGES["README.md"]] == []


def test_every_setting_that_is_named_exists():
    named = {name for text in PAGES.values() for name in re.findall(r"EVERLEARN_(\w+)", text)}
    assert named - {name.upper() for name in Settings.model_fields} == {"KEY", "URL"}
