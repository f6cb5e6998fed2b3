"""Turns weights, and the settings needed to use them, into one safetensors file and back."""

import json
from collections.abc import Mapping
from typing import Any

import safetensors.torch
from torch import Tensor

from everlearn.core.errors import Unavailable

FORMAT = 1


def pack(tensors: Mapping[str, Tensor], config: Mapping[str, Any]) -> bytes:
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    # One metadata entry, since the order of several is not fixed, and equal weights should get one checksum.
    return safetensors.torch.save(on_cpu, {"everlearn": json.dumps({"format": FORMAT, **config})})


def unpack(packed: bytes) -> tuple[dict[str, Tensor], dict[str, Any]]:
    # The library reads metadata only from a path. A file starts with its JSON header's length.
    header = json.loads(packed[8 : 8 + int.from_bytes(packed[:8], "little")])
    config = json.loads(header["__metadata__"]["everlearn"])
    found = config.pop("format")
    if found > FORMAT:
        raise Unavailable(f"these weights have format {found}, from a newer Everlearn; upgrade to load them")
    return safetensors.torch.load(packed), config
