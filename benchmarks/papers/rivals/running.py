"""Runs Everlearn through HTTP, and each rival in an environment of its own."""

import json
import os
import subprocess
import sysconfig
import venv
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.classification import Rows, accuracy, classify, increments
from benchmarks.papers.ledger import Result
from benchmarks.papers.rivals.trial import Trial
from benchmarks.running import learn_once, read_rows
from service.local_server import LocalServer

_RIVALS = {
    "setfit": ("1.2.0", "with_setfit.py"),
    "adaptive-classifier": ("0.3.1", "with_adaptive_classifier.py"),
}
_NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}


def run(trial: Trial, data: Path, work: Path) -> Result:
    folder = data / "classification" / trial.data
    tasks, test = increments(folder), read_rows(folder / "test.jsonl.gz")
    with TemporaryDirectory() as scratch:
        if trial.system == "everlearn":
            return _ours(trial, tasks, test, Path(scratch))
        return _theirs(trial, list(tasks.values()), test, Path(scratch), work)


def _ours(trial: Trial, tasks: dict[str, Rows], test: Rows, scratch: Path) -> Result:
    with LocalServer(scratch) as server:
        server.wait_for_log("waiting for tasks")
        learned = [learn_once(server, name, rows, backbone=trial.backbone) for name, rows in tasks.items()]
        return {
            "test": accuracy(test, classify(server, test)),
            "seconds": [task["seconds"] for task in learned],
        }


def _theirs(trial: Trial, tasks: list[Rows], test: Rows, scratch: Path, work: Path) -> Result:
    """A tenth of the rows is held out, as Everlearn does. The rival labels the rest with each setting."""
    valid = [row for rows in tasks for row in rows[::10]]
    job = asdict(trial) | {
        "tasks": [[row for place, row in enumerate(rows) if place % 10] for rows in tasks],
        "texts": [row["text"] for row in valid + test],
    }
    asked, answered = scratch / "job.json", scratch / "result.json"
    asked.write_text(json.dumps(job))
    version, script = _RIVALS[trial.system]
    python = _python_with(f"{trial.system}=={version}", work / trial.system)
    command: list[str | Path] = [python, "-P", Path(__file__).with_name(script), asked, answered]
    subprocess.run(command, check=True, cwd=scratch, env=os.environ | _NO_TELEMETRY)

    result = json.loads(answered.read_text())
    replies = {name: [{"label": label} for label in labels] for name, labels in result["labels"].items()}
    tried = {name: accuracy(valid, given[: len(valid)]) for name, given in replies.items()}
    best = max(tried, key=tried.__getitem__)
    return {
        "tried": tried,
        "valid": tried[best],
        "test": accuracy(test, replies[best][len(valid) :]),
        "seconds": result["seconds"][best],
    }


def _python_with(requirement: str, folder: Path) -> Path:
    """The rivals need different versions of `transformers`. They borrow our torch, and all else that fits."""
    python = folder.absolute() / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
        [packages] = folder.glob("lib/*/site-packages")
        (packages / "everlearn.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run([python, "-m", "pip", "install", "--quiet", requirement], check=True)
    return python
