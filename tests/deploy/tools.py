"""Finds and runs the programs that `.ci/deploy-tools` installs."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
_INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "everlearn/deploy-tools/bin"


def tool(name):
    found = shutil.which(name, path=_INSTALLED) or shutil.which(name)
    if found is None:
        pytest.skip(f"{name} is not installed; .ci/deploy-tools installs it")
    return found


class Refused(Exception):
    """A program ended with an error. The message is all that it printed."""


def run(*command, env=None, **options):
    """With a bare environment, so that no program finds the developer's own cluster or credentials."""
    done = subprocess.run(
        command, env={"PATH": os.defpath} | (env or {}), capture_output=True, text=True, timeout=90, **options
    )
    if done.returncode:
        raise Refused(done.stdout + done.stderr)
    return done.stdout


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)
    return found


class Process:
    """A program in the background, which is killed on leaving the block."""

    def __init__(self, command, log, env=None):
        self._log = log
        with log.open("wb") as output:
            self.child = subprocess.Popen(
                command, env=env or {}, cwd=log.parent, stdout=output, stderr=subprocess.STDOUT
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.wait()

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait_for(self, condition, what):
        def met():
            assert self.child.poll() is None, f"it ended before {what}:\n{self.output[-3000:]}"
            return condition()

        return wait_for(met, what)

    def succeeds(self, seconds=60):
        assert self.child.wait(seconds) == 0, self.output[-3000:]
