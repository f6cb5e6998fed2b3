"""A second torch device, backed by the CPU. Like CUDA, it refuses to mix its tensors with the CPU's.

It can't be taken out of a process again, so install it in a process of its own.
"""

from functools import partial

import torch
from torch.utils import _pytree as pytree
from torch.utils import backend_registration
from torch.utils._python_dispatch import return_and_correct_aliasing

aten = torch.ops.aten

NAME = "second"
_COPIES = (aten.copy_, aten._to_copy)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
_WAITING = (aten._local_scalar_dense, aten.nonzero, aten.equal, aten.bincount, aten.repeat_interleave)
readings = []  # the operations that would have made the CPU wait for a GPU
_kernels, _fallbacks = (torch.library.Library(name, "IMPL") for name in ("aten", "_"))


class DeviceTensor(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        tensor = cls._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=f"{NAME}:0"
        )
        tensor.held = held
        return tensor

    def __repr__(self):
        return f"DeviceTensor({self.held})"

    def __deepcopy__(self, memo):
        twin = self.detach().clone()
        is_parameter = isinstance(self, torch.nn.Parameter)
        return torch.nn.Parameter(twin, self.requires_grad) if is_parameter else twin

    # With these two, `Module.to` swaps a parameter's content, so that tied weights stay tied.
    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return DeviceTensor(inner["held"])

    def tolist(self):
        readings.append("tolist")
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, _, args=(), kwargs=None):
        return _run(operator, args, kwargs or {})


def _run(operator, args, kwargs):
    if operator is aten._pack_padded_sequence.default:  # lengths stay on the CPU
        packed, batch_sizes = operator(args[0].held, *args[1:])
        return DeviceTensor(packed), batch_sizes
    _refuse_mixing(operator, args, kwargs)
    held_args, held_kwargs = pytree.tree_map_only(DeviceTensor, lambda tensor: tensor.held, (args, kwargs))
    target = kwargs.get("device")
    if target is not None:
        held_kwargs["device"] = torch.device("cpu")
    if operator.overloadpacket in _WAITING or (target is not None and torch.device(target).type == "cpu"):
        readings.append(operator)
    result = operator(*held_args, **held_kwargs)
    if operator.overloadpacket is aten.copy_:
        return args[0]
    if target is not None and torch.device(target).type == "cpu":
        return result
    result = pytree.tree_map_only(torch.Tensor, DeviceTensor, result)
    return return_and_correct_aliasing(operator, args, kwargs, result)


def _refuse_mixing(operator, args, kwargs):
    """CUDA takes a single number from the CPU, and indices into a tensor of its own."""
    if operator.overloadpacket in _COPIES:
        return
    if operator.overloadpacket in _INDEXING and isinstance(args[0], DeviceTensor):
        args = (args[0], *args[2:])
    for place, value in enumerate(pytree.tree_leaves((args, kwargs))):
        is_written = place == 0 and operator._schema.is_mutable
        if type(value) in (torch.Tensor, torch.nn.Parameter) and (value.dim() or is_written):
            raise RuntimeError(f"{operator} was given tensors on two devices")


def _copy(source, target, non_blocking=False):
    getattr(target, "held", target).copy_(getattr(source, "held", source))
    return target


def _make(operator, *args, **kwargs):
    """Runs what is given the device and none of its tensors, as `torch.zeros` is."""
    return _run(operator, args, kwargs)


def _lstm_cell(input_gates, hidden_gates, cell, input_bias=None, hidden_bias=None):
    """torch has this kernel for GPUs alone."""
    gates = input_gates + hidden_gates + (0 if input_bias is None else input_bias + hidden_bias)
    let_in, keep, new, let_out = gates.chunk(4, 1)
    cell = keep.sigmoid() * cell + let_in.sigmoid() * new.tanh()
    return let_out.sigmoid() * cell.tanh(), cell, gates


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16]


def install():
    """Gives the device."""
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
    _fallbacks.fallback(_make, "PrivateUse1")
    _kernels.impl(aten.arange.start_step, partial(_make, aten.arange.start_step), "PrivateUse1")
    _kernels.impl(aten._copy_from.default, _copy, "PrivateUse1")
    _kernels.impl(aten._thnn_fused_lstm_cell.default, _lstm_cell, "AutogradPrivateUse1")
    return torch.device(NAME, 0)
