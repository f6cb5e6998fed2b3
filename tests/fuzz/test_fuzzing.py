import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not importlib.util.find_spec("atheris"), reason="atheris is not installed")
@pytest.mark.parametrize(("target", "runs"), [("acts", 20_000), ("files", 5_000)])
def test_a_short_fuzzing_run_finds_no_fault(target, runs, tmp_path):
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "tests.fuzz.fuzzer",
            target,
            "-seed=1",
            "-rss_limit_mb=0",  # a child starts with its parent's peak, which other tests have raised
            "-malloc_limit_mb=1024",
            f"-runs={runs}",
            f"-artifact_prefix={tmp_path}/",
        ],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "0", "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0, done.stdout + done.stderr[-3_000:]
    assert f"Done {runs} runs" in done.stderr
