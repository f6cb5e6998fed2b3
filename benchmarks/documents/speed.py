"""The latency of an answer with no passage, against that with one."""

from argparse import Namespace
from statistics import median
from typing import Any

from benchmarks.documents.accuracy import xquad_rows
from benchmarks.running import learn_once
from benchmarks.speed.load import back_to_back
from service.local_server import LocalServer


def measure(arguments: Namespace) -> dict[str, Any]:
    documents, questions = xquad_rows(arguments)
    # In turn, so that a busy moment costs both alike.
    pairs = (
        ({"question": row["question"]}, {name: row[name] for name in ("question", "context")})
        for row in questions
    )
    with LocalServer(arguments.work / "documents") as server:
        learn_once(server, "xquad", documents)
        samples = back_to_back(f"{server.url}/answer", [body for pair in pairs for body in pair], 1)
    searched, given = (1000 * median(one.seconds for one in samples[at::2]) for at in (0, 1))
    return {
        "questions": len(questions),
        "no_passage_p50_ms": searched,
        "one_passage_p50_ms": given,
        "ratio": searched / given,
    }
