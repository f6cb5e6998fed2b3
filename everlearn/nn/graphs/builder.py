"""Builds an ONNX graph node by node. A value is known by its name."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from everlearn.nn.device import BATCHES_AT_ONCE, THREADS
from everlearn.nn.graphs.running import Runner, session_of

Run = Callable[[Mapping[str, NDArray[Any]]], list[NDArray[np.float32]]]

_CONTRIBUTED = "com.microsoft"
_SMALLEST_RANGE = 1e-9
_WIDE, _FEW_CORES = 768, 4

BLOCK = 64  # the features that are rotated together
_ROTATION = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 6).astype(np.float32) / 8  # a Hadamard matrix


class Quantized(NamedTuple):
    """Rows in 8 bits. Each has its own scale, so that it comes out the same in any batch."""

    rows: str
    largest: str  # of each row, which is at level 255
    zero: int
    is_rotated: bool = False


class Graph:
    """A graph being built. For a short text a node costs more than its arithmetic, so it uses few."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._constants: list[Any] = []
        self._matrices: dict[str, NDArray[np.int8]] = {}

    def input(self, name: str, kind: type[np.generic] = np.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
        self._inputs.append(helper.make_tensor_value_info(name, element, None))
        return name

    def constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(self._constants)}"))
        return str(self._constants[-1].name)

    def op(self, name: str, *inputs: Any, **attributes: Any) -> str:
        """Adds a node. An input that is no name is a constant, and a leading dot marks ONNX Runtime's own."""
        return self._node(name, inputs, 1, attributes)[0]

    def split(self, rows: str, count: int, axis: int = -1) -> list[str]:
        return self._node("Split", [rows], count, {"axis": axis, "num_outputs": count})

    def _node(self, name: str, inputs: Sequence[Any], outputs: int, attributes: dict[str, Any]) -> list[str]:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        made = [f"n{len(self._nodes)}.{number}" for number in range(outputs)]
        domain = _CONTRIBUTED if name.startswith(".") else None
        self._nodes.append(helper.make_node(name.lstrip("."), names, made, domain=domain, **attributes))
        return made

    def quantized(self, rows: str, floor: float | None = None) -> Quantized:
        """Rounds each row to 8 bits. A `floor` that no value is below leaves more levels above 0."""
        zero = 128
        if floor is not None:
            zero = 24 if floor else 0
        largest = self.op("ReduceMax", self.op("Abs", rows) if floor is None else rows, [1])
        if floor:
            largest = self.op("Max", largest, np.float32(-floor * (255 - zero) / zero))
        # A row of zeros gets arbitrary levels here, whose products `linear` multiplies by 0.
        scaled = self.op("Div", rows, largest)
        levels = self.op("QuantizeLinear", scaled, np.float32(1 / (255 - zero)), np.uint8(zero))
        return Quantized(levels, largest, zero)

    def rotated(self, states: str) -> Quantized:
        """Quantizes after a rotation, which spreads a few huge features over their neighbours."""
        blocks = self.op("MatMul", self.op("Reshape", states, [-1, BLOCK]), _ROTATION)
        return self.quantized(self.op("Reshape", blocks, [-1, self._width]))._replace(is_rotated=True)

    def linear(self, inputs: Quantized, matrix: NDArray[np.float32]) -> str:
        """Multiplies by `matrix` in 8 bits. It is outputs by inputs, as torch keeps it."""
        if inputs.is_rotated:
            blocks = torch.from_numpy(matrix).view(-1, BLOCK) @ torch.from_numpy(_ROTATION)
            matrix = blocks.view(matrix.shape).numpy()
        # Without VNNI, x86 adds two neighbours' products in 16 bits. So their sum must fit in a byte too.
        pairs = matrix[:, :-1:2] + matrix[:, 1::2]
        scales = np.maximum(np.abs(matrix).max(1), np.abs(pairs).max(1)).clip(_SMALLEST_RANGE) / 127
        levels = np.rint(matrix / scales[:, None]).astype(np.int8).T
        step = np.float32(1 / (255 - inputs.zero))
        product = self.op(
            ".MatMulIntegerToFloat", inputs.rows, self._matrix(levels), step, scales, np.uint8(inputs.zero)
        )
        return self.op("Mul", product, inputs.largest)

    def _matrix(self, levels: NDArray[np.int8]) -> str:
        """Adds weights as external data, since the model is copied several times while other threads wait."""
        name = f"c{len(self._constants)}"
        self._matrices[name] = np.ascontiguousarray(levels)
        tensor = TensorProto(name=name, data_type=TensorProto.INT8, dims=levels.shape)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
        self._constants.append(tensor)
        return name

    def heads(self, rows: str, count: int, for_keys: bool = False) -> str:
        """Reshapes [texts, tokens, width] to [texts, heads, tokens, part]. Keys swap the last two."""
        parted = self.op("Reshape", rows, [0, 0, count, -1])
        return self.op("Transpose", parted, perm=[0, 2, 3, 1] if for_keys else [0, 2, 1, 3])

    def attention(self, scores: str, bias: str, values: str) -> str:
        """Weights `values`, which come from `heads`, by their scores. Gives [texts × tokens, width]."""
        weights = self.op("Softmax", self.op("Add", scores, bias))
        by_token = self.op("Transpose", self.op("MatMul", weights, values), perm=[0, 2, 1, 3])
        return self.op("Flatten", by_token, axis=2)

    def compiled(self, outputs: Sequence[str], is_small: bool = False) -> Run:
        """Gives a function that runs the graph on named inputs. A small one keeps no threads or memory."""
        ends = [helper.make_empty_tensor_value_info(name) for name in sorted(set(outputs))]
        serialized = helper.make_model(
            helper.make_graph(self._nodes, "everlearn", self._inputs, ends, self._constants),
            opset_imports=[helper.make_opsetid("", 23), helper.make_opsetid(_CONTRIBUTED, 1)],
            ir_version=11,
        ).SerializeToString()
        matrices = {
            name: onnxruntime.OrtValue.ortvalue_from_numpy(one) for name, one in self._matrices.items()
        }
        # A narrow network gains little from more threads, and leaves a core to a second batch's own thread.
        beside_another = 1 if is_small else THREADS - BATCHES_AT_ONCE + 1
        alone = THREADS if self._width >= _WIDE and not is_small else beside_another
        if THREADS > _FEW_CORES:  # one core less is not worth a second copy of the weights
            beside_another = alone
        sessions = {
            count: session_of(serialized, matrices, count, not is_small) for count in {alone, beside_another}
        }
        return Runner(sessions[alone], sessions[beside_another], outputs)
