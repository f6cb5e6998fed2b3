"""Chooses where the networks run."""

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
