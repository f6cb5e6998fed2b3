"""Runs a graph in ONNX Runtime."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

_BUSY_SECONDS = 0.5  # after two runs have overlapped, since more are then likely to


def session_of(model: bytes, matrices: Mapping[str, Any], threads: int, keeps_memory: bool) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = threads, keeps_memory
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # it would keep a plan for every shape of input
    options.log_severity_level = 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads hold cores
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    options.add_external_initializers(list(matrices), list(matrices.values()))
    with _without_denormals():  # the first session would switch them off in this thread for good
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class Runner:
    """A run that is alone gets every core. Overlapping runs get fewer, or their threads would fight."""

    def __init__(self, alone: Any, beside_another: Any, outputs: Sequence[str]) -> None:
        self._alone, self._beside_another, self._outputs = alone, beside_another, outputs
        self._running: list[None] = []  # appending and popping need no lock
        self._busy_until = 0.0

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[np.float32]]:
        if self._running:
            self._busy_until = time.monotonic() + _BUSY_SECONDS
        session = self._alone if time.monotonic() > self._busy_until else self._beside_another
        self._running.append(None)
        try:
            with _without_denormals():
                made: list[NDArray[np.float32]] = session.run(self._outputs, inputs)
        finally:
            self._running.pop()
        return made


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Flushes denormal floats to zero in this thread. Attention makes them, and they are slow."""
    were_flushed = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(were_flushed)
