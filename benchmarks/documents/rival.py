"""Compares with Haystack, on the same questions with the same two networks. It needs a quiet machine."""

import json
import os
import socket
import subprocess
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import NamedTemporaryFile
from typing import Any

from benchmarks.documents.accuracy import Rows, half_of, scores, xquad_rows
from benchmarks.running import learn_once
from benchmarks.speed.load import back_to_back, summary
from everlearn.core.settings import Settings
from service.local_server import LocalServer

PASSAGES_READ = (1, 3)
_WARM_UP, _SECONDS = 3, 6
_NO_TELEMETRY = {"HAYSTACK_TELEMETRY_ENABLED": "False", "HF_HUB_DISABLE_TELEMETRY": "1"}


@contextmanager
def running_haystack(python: Path, documents: Rows) -> Iterator[str]:
    """Gives the URL of its `/answer`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    models = {"encoder": Settings().question_backbone, "reader": Settings().reader_backbone}
    with NamedTemporaryFile("w") as job:
        json.dump(models | {"documents": documents}, job)
        job.flush()
        command: list[str | Path] = [
            python,
            "-P",
            Path(__file__).with_name("with_haystack.py"),
            job.name,
            str(port),
        ]
        with subprocess.Popen(command, env=os.environ | _NO_TELEMETRY) as process:
            try:
                while not _is_open(port):
                    if process.poll() is not None:
                        raise RuntimeError("Haystack did not start")
                    time.sleep(0.5)
                yield f"http://127.0.0.1:{port}/answer"
            finally:
                process.terminate()


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def _measured(url: str, questions: Rows, **fields: Any) -> dict[str, Any]:
    """Asks each question in turn, and then over several connections for a few seconds."""
    bodies = [{"question": row["question"], **fields} for row in questions]
    back_to_back(url, bodies[-_WARM_UP:], 1)
    samples = back_to_back(url, bodies, 1)
    return scores([json.loads(sample.body) for sample in samples], questions) | {
        "one_connection": summary(samples),
        "four_connections": summary(back_to_back(url, bodies, 4, _SECONDS)),
    }


def measure(arguments: Namespace) -> dict[str, Any]:
    documents, questions = xquad_rows(arguments)
    kept, unanswerable = half_of(documents, questions)
    figures: dict[str, Any] = {"questions": len(questions), "left_out_questions": len(unanswerable)}
    with LocalServer(arguments.work / "documents") as server:
        learn_once(server, "xquad", documents)
        figures["everlearn"] = _measured(f"{server.url}/answer", questions)
    with running_haystack(arguments.haystack, documents) as url:
        for count in PASSAGES_READ:
            fields = {"passages": count, "titles": [row["title"] for row in kept]}
            samples = back_to_back(url, [{"question": row["question"], **fields} for row in unanswerable], 1)
            withheld = 100 * fmean(json.loads(sample.body)["no_answer"] for sample in samples)
            found = _measured(url, questions, passages=count)
            figures[f"reading_{count}"] = found | {"no_answer_with_half_left_out": withheld}
    return figures
