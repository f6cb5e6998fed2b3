"""The time until live, the memory and the time of a search, at 1,000 and at 10,000 passages."""

import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.running import read_rows, resident_mib
from everlearn.core.settings import Settings
from everlearn.nn.device import set_up
from everlearn.nn.encoder import Encoder
from everlearn.nn.pretrained import default_backbone
from everlearn.qa.library import encode_texts
from memory_store.models import get_model
from memory_store.store import open_store
from memory_store.versions import find_version
from service.local_server import LocalServer
from service.runtime.context import RuntimeContext
from service.runtime.qa.runtime import QaRuntime

SIZES = (1_000, 10_000)
_PASSAGES_IN_A_DOCUMENT, _PASSAGE_CHARS, _SHORTEST = 10, 200, 120


def documents_of(data: Path, passages: int) -> list[dict[str, str]]:
    """Makes documents of the openings of distinct texts. They are short, so that a run takes minutes."""
    sets = (
        read_rows(data / "classification" / name / "train.jsonl.gz")
        for name in ("dbpedia", "agnews", "yahoo")
    )
    openings = (" ".join(row["text"].split())[:_PASSAGE_CHARS] for rows in sets for row in rows)
    texts = [f"So {text}." for text in dict.fromkeys(openings) if len(text) > _SHORTEST][:passages]
    assert len(texts) == passages
    starts = range(0, passages, _PASSAGES_IN_A_DOCUMENT)
    return [
        {"title": f"Part {at}", "document": "\n\n".join(texts[at : at + _PASSAGES_IN_A_DOCUMENT])}
        for at in starts
    ]


def _processor_seconds(server: LocalServer) -> float:
    process = psutil.Process(server.process.pid)
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children(recursive=True)))


def _search_ms(folder: Path, questions: list[str]) -> dict[str, float]:
    """Times the search alone, which no route does, on the stored version as a server loads it."""
    settings = Settings(data_dir=folder, database_url=None, artifacts_url=None, redis_url=None)
    store, device = open_store(settings), set_up(settings)
    with closing(store.database):
        with store.database.read() as connection:
            model = get_model(connection, "reader")
            version = find_version(connection, model.id, model.live_version)
        library = QaRuntime(RuntimeContext(store, settings, device, model, version)).library
    encoder = Encoder(default_backbone(settings.question_backbone, "encoder", device))
    encoding, searching = [], []
    for question in questions:
        started = time.thread_time()
        [vector] = encode_texts(encoder, [question])
        encoded = time.thread_time()
        library.search(question, vector)
        encoding.append(1000 * (encoded - started))
        searching.append(1000 * (time.thread_time() - encoded))
    return {"encode_p50_ms": median(encoding), "search_p50_ms": median(searching)}


def measure(arguments: Namespace) -> dict[str, Any]:
    questions = [
        row["question"] for row in read_rows(arguments.data / "qa" / "squad" / "train.jsonl.gz")[:200]
    ]
    figures = {}
    for size in SIZES:
        with TemporaryDirectory() as folder:
            with LocalServer(Path(folder)) as server:
                server.learn("first", [{"title": "First", "document": "It loads the networks."}])
                mib, work, started = (
                    resident_mib(server.process.pid),
                    _processor_seconds(server),
                    time.monotonic(),
                )
                task = server.learn("texts", documents_of(arguments.data, size))
                found = {
                    "passages": task["rows"]["accepted"],
                    "seconds_until_live": time.monotonic() - started,
                    "processor_seconds": _processor_seconds(server) - work,
                    "server_mib_before": mib,
                    "server_mib_after": resident_mib(server.process.pid),
                }
            figures[str(size)] = found | _search_ms(Path(folder), questions)
    return figures
