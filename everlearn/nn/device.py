"""Chooses where the networks run, on how many threads, and how precisely."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from everlearn.core.cpu_limit import cpu_limit
from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Settings

log = logging.getLogger(__name__)

Device = torch.device  # for those that only pass one on

THREADS = min(torch.get_num_threads(), cpu_limit() or torch.get_num_threads())
# Two batches on half the cores each beat one on all: one's Python runs beside the other's arithmetic.
BATCHES_AT_ONCE = min(THREADS, 2)

_is_exact = False


def set_up(settings: Settings) -> torch.device:
    """Sets this process's precision and threads, and gives its device."""
    global _is_exact
    _is_exact = settings.precision == "float32"
    use_threads(THREADS)
    return choose_device(settings.device)


def batch_scale(device: torch.device) -> int:
    """How many times a CPU's batch suits the device. A GPU spends a small one starting its kernels."""
    return 1 if device.type == "cpu" else 16


def uses_int8(device: torch.device) -> bool:
    return device.type == "cpu" and not _is_exact


def in_bf16(device: torch.device) -> torch.autocast:
    """Computes in bf16 where that is faster, and on a CPU only to train. Weights stay in float32."""
    if device.type == "cuda":
        is_faster = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_faster = torch.is_grad_enabled() and gains_from_bf16(torch.cpu.get_capabilities())
    return torch.autocast(device.type, torch.bfloat16, enabled=is_faster and not _is_exact)


def gains_from_bf16(processor: Mapping[str, Any]) -> bool:
    """Whether bf16 is faster. Without AMX, Intel's multiplies at two thirds of float32's speed."""
    is_intel = "Intel" in processor.get("cpu_name", "")
    return bool(processor.get("amx_bf16" if is_intel else "avx512_bf16"))


def choose_device(setting: str) -> torch.device:
    """Gives a device that can compute. `auto` passes over a GPU that can't, and logs why."""
    try:
        return _working_device(setting)
    except InvalidInput as error:
        if setting != "auto":
            raise
        log.warning("using the CPU, since %s", error)
        return torch.device("cpu")


def describe_device(setting: str) -> str:
    """Describes the device. A GPU that can't compute is an error here, even under `auto`."""
    device = _working_device(setting)
    return torch.cuda.get_device_name(device) if device.type == "cuda" else f"the CPU, with {THREADS} threads"


def _working_device(setting: str) -> torch.device:
    # The count includes a GPU whose driver is too old, which `is_available` would hide.
    count = 0 if setting == "cpu" else torch.cuda.device_count()
    device = torch.device(("cuda" if count else "cpu") if setting == "auto" else setting)
    if device.type != "cuda":
        return device
    if (device.index or 0) >= count:
        raise InvalidInput(
            f"EVERLEARN_DEVICE is {setting!r}, but torch finds no such GPU; use 'auto' or 'cpu'"
        )
    try:
        torch.ones(8, 8, device=device).matmul(torch.ones(8, device=device)).cpu()
    except Exception as error:  # torch has several classes for this, with no common base
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InvalidInput(
            f"torch {torch.__version__} sees a GPU but can't compute on it: {cause}. Update the NVIDIA "
            "driver, install a build of torch that suits the GPU, or set EVERLEARN_DEVICE=cpu"
        ) from None
    return device


@contextmanager
def one_thread() -> Iterator[None]:
    """Limits torch to one thread, for a network too small to gain from more."""
    threads = torch.get_num_threads()
    if threads == 1:  # setting it makes a new pool, whatever the count
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def use_threads(count: int) -> None:
    """Sets a new thread's count. It would keep 1 for good if it started during another's `one_thread`."""
    torch.get_num_threads()  # or torch would set this thread's count later, over ours
    torch.set_num_threads(count)
