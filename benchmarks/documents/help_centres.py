"""Customers' questions to two small help centres, with near misses that they don't answer.

A language model wrote the documents, the questions and their answers, without sight of the code.
"""

import json
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from benchmarks.running import ask
from everlearn.core.folders import as_one_file
from service.local_server import LocalServer

_FOLDER = Path(__file__).parents[1] / "help_centres"


def measure(arguments: Namespace) -> dict[str, Any]:
    counts = defaultdict[str, Counter[str]](Counter)
    with LocalServer(arguments.work / "documents") as server:
        for centre in sorted(_FOLDER.iterdir()):
            for path in (centre / "help", centre / "faq.csv"):
                with as_one_file(path) as file:
                    form = {"file": (file.name, file.read_bytes())}
                    server.wait(server.http.post("/tasks", files=form, data={"model": centre.name}).json())
            rows = list(map(json.loads, (centre / "questions.jsonl").read_text().splitlines()))
            asked = [{"question": row["question"], "model": centre.name} for row in rows]
            for row, reply in zip(rows, ask(server, "/answer", asked, 16), strict=True):
                counts[row["type"]][_verdict(row, reply)] += 1
    return {kind: {one: own[one] for one in ("right", "no_answer", "wrong")} for kind, own in counts.items()}


def _verdict(row: dict[str, Any], reply: dict[str, Any]) -> str:
    """A table's cell must be the answer itself. Any other may be anywhere in the reply's sentence."""
    if reply["no_answer"]:
        return "no_answer"
    shown = reply["answer" if row["type"] == "table" else "sentence"].casefold()
    return "right" if any(answer.casefold() in shown for answer in row["answers"]) else "wrong"
