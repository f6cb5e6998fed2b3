import subprocess
import sys

from benchmarks.report.page import PAGE, render
from benchmarks.report.results import source


def test_the_committed_page_is_what_the_result_files_give():
    assert PAGE.read_text(encoding="utf-8") == render(), "run `python -m benchmarks.report`"


def test_the_page_stays_short():
    assert len(render().split()) <= 3000


def test_the_page_is_written_without_torch():
    code = "import sys; sys.modules['torch'] = None; from benchmarks.report.page import render; render()"
    subprocess.run([sys.executable, "-c", code], cwd=PAGE.parents[1], check=True)


def test_a_source_names_each_processor_and_an_earlier_release():
    old = {"processor": "Intel(R) Xeon(R) Processor @ 2.60GHz", "up_to_release": "0.1.0"}
    new = {"machine": {"processor": "AMD EPYC", "vector_instructions": "AVX2"}}

    assert source("qa", new) == "(`benchmarks.qa`, AMD EPYC AVX2)"
    assert (
        source("qa", old, new) == "(`benchmarks.qa`, AMD EPYC AVX2 and Intel Xeon, Everlearn 0.1.0 or older)"
    )
