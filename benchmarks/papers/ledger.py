"""Finished trials, a JSON line each. They are committed, so a study resumes on any machine."""

import fcntl
import hashlib
import json
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, Generic, TypeVar

from benchmarks.records import RESULTS, processor

TrialT = TypeVar("TrialT")
Result = dict[str, Any]


class NotRunYet(Exception):
    """A report asked for a trial that no one has finished."""


class Ledger(Generic[TrialT]):
    """Several processes may work on one. With no `run`, it only reads."""

    def __init__(self, name: str, work: Path = Path(), run: Callable[[TrialT], Result] | None = None) -> None:
        self._path, self._claims, self._run = RESULTS / "papers" / f"{name}.jsonl", work / "claims", run

    def result(self, trial: TrialT) -> Result:
        return self.results([trial])[0]

    def results(self, trials: Iterable[TrialT]) -> list[Result]:
        wanted = list(trials)
        for waits in (False, True):  # first whatever no other process has begun
            for trial in wanted:
                self._finish(trial, waits)
        done = self._read()
        return [done[_key(trial)] for trial in wanted]

    def best(self, trials: Iterable[TrialT], loss: Callable[[Result], float]) -> TrialT:
        tried = list(trials)
        return min(zip(tried, self.results(tried), strict=True), key=lambda pair: loss(pair[1]))[0]

    def _finish(self, trial: TrialT, waits: bool) -> None:
        if (key := _key(trial)) in self._read():
            return
        if self._run is None:
            raise NotRunYet(key)
        self._claims.mkdir(parents=True, exist_ok=True)
        with (self._claims / hashlib.sha256(key.encode()).hexdigest()).open("w") as claim:
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            except BlockingIOError:
                return
            if key not in self._read():
                started = time.process_time()
                result = self._run(trial) | {"cpu_seconds": time.process_time() - started}
                self._write({"trial": json.loads(key), **result, "processor": processor()})
                print(f"done: {key}", file=sys.stderr, flush=True)

    def _read(self) -> dict[str, Result]:
        lines = self._path.read_text().splitlines() if self._path.exists() else []
        return {json.dumps(entry["trial"], sort_keys=True): entry for entry in map(json.loads, lines)}

    def _write(self, entry: Result) -> None:
        rounded = json.loads(json.dumps(entry), parse_float=lambda digits: float(f"{float(digits):.5g}"))
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a") as lines:
            lines.write(json.dumps(rounded | {"trial": entry["trial"]}, separators=(",", ":")) + "\n")


def _key(trial: Any) -> str:
    """Without the fields at their defaults, so that adding a field loses no result."""
    given = {
        field.name: getattr(trial, field.name)
        for field in fields(trial)
        if field.default is MISSING or getattr(trial, field.name) != field.default
    }
    return json.dumps(given, sort_keys=True)
