"""Chooses where the networks run."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from everlearn.errors import InvalidInput

Device = torch.device  # for those that only pass one on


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
