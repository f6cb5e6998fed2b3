"""Chooses where the networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from everlearn.errors import InvalidInput

Device = torch.device  # for those that only pass one on

_ALL_THREADS = torch.get_num_threads()


def choose_device(setting: str) -> torch.device:
    if setting == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(setting)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InvalidInput(
            f"EVERLEARN_DEVICE is {setting!r}, but torch finds no such GPU; use 'auto' or 'cpu'"
        )
    return device


@contextmanager
def one_thread() -> Iterator[None]:
    """For a small network, whose steps are too short to share, and which then leaves a core for serving."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def use_all_threads() -> None:
    """For a new thread, which would keep a count of 1 for good if another were in `one_thread` then."""
    torch.get_num_threads()  # or torch would set this thread's count later, over ours
    torch.set_num_threads(_ALL_THREADS)


def try_device(setting: str) -> str:
    """Describes the device, once it has done a sum."""
    device = choose_device(setting)
    try:
        torch.ones(8, 8, device=device).matmul(torch.ones(8, device=device)).cpu()
    except RuntimeError as error:
        raise InvalidInput(f"{device} can't compute: {error}") from None
    return (
        torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else f"the CPU, with {_ALL_THREADS} threads"
    )
