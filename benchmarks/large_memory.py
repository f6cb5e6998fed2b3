"""A classifier with 100,000 and 1,000,000 stored examples: search time, recall, start-up time and RAM.

Encoding a million texts would take hours, so this grows the CLINC150 run's memory with made-up vectors:
each is a blend of three real ones, two of the same label, plus noise. The queries are real, and unseen.
"""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import Any

import faiss
import numpy as np
import sqlalchemy as sa
import torch

from benchmarks.running import Steps, argument_parser, read_rows, write_result
from everlearn.classification.classifier import key_of
from everlearn.classification.example import ClassificationExample
from everlearn.core.entries import Entry
from everlearn.core.episodes import Array
from everlearn.core.settings import Settings
from memory_store import tables
from memory_store.examples import insert_rows
from memory_store.index import KeyIndex
from memory_store.models import get_model
from memory_store.store import open_database
from service.local_server import LocalServer

SIZES = (100_000, 1_000_000)
QUERIES, K, ROWS_AT_ONCE = 500, 32, 10_000


def keys_of(vectors: Array) -> Array:
    return key_of(torch.from_numpy(vectors).view(len(vectors), 3, -1))


def blends(real: Array, labels: list[str], count: int) -> Iterator[tuple[Array, list[str]]]:
    random, (_, numbers) = np.random.default_rng(0), np.unique(labels, return_inverse=True)
    by_label, sizes = np.argsort(numbers, kind="stable"), np.bincount(numbers)
    firsts, spread = np.cumsum(sizes) - sizes, real.std(0, dtype=np.float32)
    for start in range(0, count, ROWS_AT_ONCE):
        one, stranger = random.integers(len(real), size=(2, min(ROWS_AT_ONCE, count - start)))
        sibling = by_label[firsts[numbers[one]] + random.integers(sizes[numbers[one]])]
        shares = random.dirichlet([2, 2, 1], len(one)).astype(np.float32)
        blend = sum(shares[:, [place]] * real[rows] for place, rows in enumerate((one, sibling, stranger)))
        noise = 0.5 * spread * random.standard_normal((len(one), real.shape[1]), np.float32)
        yield (blend + noise).astype("<f2"), [labels[row] for row in one]


def grow(folder: Path, size: int) -> tuple[Array, Array]:
    """Fills the last two versions' memories up to `size`. Gives all keys, and those of held-out rows."""
    examples, vectors, database = tables.examples, tables.vectors, open_database(Settings(data_dir=folder))
    with database.write() as connection:
        model = get_model(connection, "classifier")
        found = connection.execute(
            sa.select(examples.c.label, examples.c.held_out, vectors)
            .join_from(examples, vectors)
            .where(examples.c.model_id == model.id)
        ).all()
        everything = np.stack([np.frombuffer(row.data, "<f2") for row in found])
        held_out = np.array([row.held_out for row in found])
        real, labels = everything[~held_out], [row.label for row in found if not row.held_out]
        keys, count = [keys_of(real)], len(real)
        for made, made_labels in blends(real, labels, size - count):
            entries = [
                Entry.of(ClassificationExample(f"made-up row {count + n}", label))
                for n, label in enumerate(made_labels)
            ]
            ids_by_digest = insert_rows(connection, model.id, entries)
            ids = [ids_by_digest[entry.digest] for entry in entries]
            place: dict[str, Any] = {"model_id": model.id, "domain": "made up", "priority": 0}
            placed = [place | {"position": len(found) + count + n} for n in range(len(ids))]
            for table, rows in (
                (vectors, [{"encoder": found[0].encoder, "data": vector.tobytes()} for vector in made]),
                (tables.task_examples, [{"task_id": 1}] * len(ids)),
                (tables.exemplars, [row | {"version": model.live_version} for row in placed]),
                (tables.exemplars, [row | {"version": model.live_version - 1} for row in placed]),
            ):
                connection.execute(
                    sa.insert(table), [row | {"example_id": id} for row, id in zip(rows, ids, strict=True)]
                )
            keys.append(keys_of(made))
            count += len(ids)
    database.close()
    return np.concatenate(keys), keys_of(everything[held_out][:: held_out.sum() // QUERIES])


def searched(keys: Array, queries: Array) -> dict[str, Any]:
    index, times, found = KeyIndex(range(len(keys)), keys), [], []
    for query in queries:
        started = time.perf_counter()
        found.append(index.search(query[None], K)[0].ids)
        times.append(1000 * (time.perf_counter() - started))
    truth = faiss.knn(queries.astype(np.float32), keys.astype(np.float32, copy=False), K)[1]
    return {
        "exact": index.is_exact,
        "search_p50_ms": median(times),
        "search_p99_ms": quantiles(times, n=100)[98],
        "recall": fmean(
            len(set(ids) & set(best)) / K for ids, best in zip(found, truth.tolist(), strict=True)
        ),
    }


def served(folder: Path, texts: list[str]) -> dict[str, float]:
    """Starts a server, and then swaps its version for another with the same rows."""
    started, times = time.perf_counter(), []
    with LocalServer(folder, ["--no-learner"]) as server:
        seconds = time.perf_counter() - started
        for text in texts:
            started = time.perf_counter()
            server.post("/classify", {"text": text})
            times.append(1000 * (time.perf_counter() - started))
        peak, resident = _peak_and_resident_gib(server)
        started, live = time.perf_counter(), server.post("/classify", {"text": texts[0]})["version"]
        server.post(f"/models/classifier/versions/{live - 1}/promote", {"force": True})
        assert server.post("/classify", {"text": texts[0]})["version"] == live - 1
        return {
            "seconds_until_ready": seconds,
            "seconds_a_swap": time.perf_counter() - started,
            "ram_gib": resident,
            "peak_ram_gib": peak,
            "peak_ram_gib_in_a_swap": _peak_and_resident_gib(server)[0],
            "classify_p50_ms": median(times),
        }


def _peak_and_resident_gib(server: LocalServer) -> list[float]:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return [int(size) / 2**20 for size in re.findall(r"Vm(?:HWM|RSS):\s*(\d+)", status)]


def measure(work: Path, size: int, texts: list[str]) -> dict[str, Any]:
    folder = work / "large_memory" / "installation"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(work / "clinc150", folder)
    result = searched(*grow(folder, size)) | served(folder, texts)
    shutil.rmtree(folder)
    return result


def main() -> None:
    parser = argument_parser(__doc__)
    arguments = parser.parse_args()
    if not (arguments.work / "clinc150").is_dir():
        parser.error("run `python -m benchmarks.classification --only clinc150` first")
    texts = [
        row["text"]
        for row in read_rows(arguments.data / "classification" / "clinc150" / "test.jsonl.gz")[::30]
    ]
    (arguments.work / "large_memory").mkdir(exist_ok=True)
    steps = Steps(arguments.work / "large_memory")
    write_result(
        "large_memory",
        {str(size): steps.once(str(size), measure, arguments.work, size, texts) for size in SIZES},
    )


if __name__ == "__main__":
    main()
