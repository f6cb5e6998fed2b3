"""Writes an ONNX graph node by node. A value is known by its name."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from everlearn.models.device import THREADS

Run = Callable[[Mapping[str, NDArray[Any]]], list[NDArray[np.float32]]]

_CONTRIBUTED = "com.microsoft"
_SMALLEST_RANGE = 1e-9

BLOCK = 64  # the features that are mixed with each other
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 6).astype(np.float32) / 8  # Hadamard's


class Quantized(NamedTuple):
    """Each row has its own scale, so that it comes out the same whatever shares its batch."""

    rows: str
    scales: str
    zero: int
    is_mixed: bool = False


class Graph:
    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._constants: list[Any] = []
        self._zeros: dict[tuple[str, int], str] = {}

    def input(self, name: str, kind: type[np.generic] = np.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        self._inputs.append(helper.make_tensor_value_info(name, element, None))
        return name

    def constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}"))
        return str(self._constants[-1].name)

    def op(self, name: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is no name is a constant. A leading dot marks one of ONNX Runtime's own operators."""
        given = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        made, domain = f"n{len(self._nodes)}", _CONTRIBUTED if name.startswith(".") else None
        self._nodes.append(helper.make_node(name.lstrip("."), given, [made], domain=domain, **attributes))
        return made

    def quantized(self, rows: str, like: str, floor: float | None = None) -> Quantized:
        """`like` has an element for each row. A `floor` that no value is below leaves more levels above 0."""
        zero = 128 if floor is None else 24 if floor else 0
        largest = self.op("ReduceMax", self.op("Abs", rows) if floor is None else rows, [1], keepdims=0)
        least = -floor * (255 - zero) / zero if floor else _SMALLEST_RANGE
        scales = self.op("Div", self.op("Max", largest, np.float32(least)), np.float32(255 - zero))
        if (like, zero) not in self._zeros:
            self._zeros[like, zero] = self.op("Expand", np.uint8(zero), self.op("Shape", like))
        levels = self.op("QuantizeLinear", rows, scales, self._zeros[like, zero], axis=0)
        return Quantized(levels, self.op("Unsqueeze", scales, [1]), zero)

    def mixed(self, rows: str, like: str) -> Quantized:
        """Quantized after a rotation, which spreads a few huge features over their neighbours."""
        blocks = self.op("MatMul", self.op("Reshape", rows, [-1, BLOCK]), _ROTATION)
        return self.quantized(self.op("Reshape", blocks, self.op("Shape", rows)), like)._replace(
            is_mixed=True
        )

    def linear(self, given: Quantized, matrix: NDArray[np.float32]) -> str:
        """`matrix` is outputs by inputs, as torch keeps it."""
        if given.is_mixed:
            matrix = (
                (torch.from_numpy(matrix).view(-1, BLOCK) @ torch.from_numpy(_ROTATION))
                .view(matrix.shape)
                .numpy()
            )
        # Without VNNI, x86 adds two neighbours' products in 16 bits. So their sum must fit in a byte too.
        pairs = matrix[:, :-1:2] + matrix[:, 1::2]
        scales = np.maximum(np.abs(matrix).max(1), np.abs(pairs).max(1)).clip(_SMALLEST_RANGE) / 127
        levels = np.rint(matrix / scales[:, None]).astype(np.int8).T
        product = self.op(
            ".MatMulIntegerToFloat", given.rows, levels, np.float32(1), scales, np.uint8(given.zero)
        )
        return self.op("Mul", product, given.scales)

    def heads(self, rows: str, count: int, for_keys: bool = False) -> str:
        """From [texts, tokens, width] to [texts, heads, tokens, part]. Keys swap the last two."""
        parted = self.op("Reshape", rows, [0, 0, count, -1])
        return self.op("Transpose", parted, perm=[0, 2, 3, 1] if for_keys else [0, 2, 1, 3])

    def attention(self, scores: str, bias: str, values: str) -> str:
        """[texts × tokens, width], from values in `heads`."""
        shares = self.op("Softmax", self.op("Add", scores, bias))
        return self.op(
            "Flatten", self.op("Transpose", self.op("MatMul", shares, values), perm=[0, 2, 1, 3]), axis=2
        )

    def compiled(self, outputs: Sequence[str]) -> Run:
        ends = [helper.make_empty_tensor_value_info(name) for name in sorted(set(outputs))]
        model = helper.make_model(
            helper.make_graph(self._nodes, "everlearn", self._inputs, ends, self._constants),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIBUTED, 1)],
            ir_version=11,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # it would keep a plan for every shape of input
        options.log_severity_level = 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or idle threads hold cores
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        with _without_denormals():  # the first session would switch them off in this thread for good
            session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"]
            )

        def run(inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[np.float32]]:
            with _without_denormals():
                made: list[NDArray[np.float32]] = session.run(outputs, inputs)
            return made

        return run


@contextmanager
def _without_denormals() -> Iterator[None]:
    """In this thread. Attention makes such tiny floats, and they are slow."""
    were_flushed = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(were_flushed)
