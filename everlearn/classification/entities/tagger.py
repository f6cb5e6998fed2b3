"""A trained tagger: its network, the entities that it knows, and its file.

The file holds no row's text. Values and synonyms come from the memory, so forgetting a row removes them at
once.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from everlearn.classification.entities.features import Passage
from everlearn.classification.entities.network import TaggerNetwork
from everlearn.classification.entities.tags import Tagged, best_spans
from everlearn.nn.packing import pack, unpack

TAGGER_FILE = "tagger.safetensors"

# The entities that one span is. Most are one, but "in an hour" may be both a date and a time.
EntityClass = tuple[str, ...]


@dataclass(frozen=True)
class Tagger:
    """Finds spans of the classes that it was trained on."""

    classes: list[EntityClass]
    network: TaggerNetwork
    partial: frozenset[str] = frozenset()  # the entities that some uploaded rows were not marked for
    dropped: frozenset[str] = frozenset()  # those whose rows the memory had no room for
    rows_digest: str = ""  # of the rows that it was trained for

    @cached_property
    def entities(self) -> frozenset[str]:
        return frozenset(name for names in self.classes for name in names)

    @cached_property
    def complete(self) -> frozenset[str]:
        """The entities that an uploaded row has only where it marks them."""
        return self.entities - self.partial

    def expected(self, expecting: Sequence[Collection[str]]) -> Tensor:
        """Turns each passage's expected entities into the network's input."""
        flags = np.zeros((len(expecting), len(self.classes)), np.float32)
        for row, names in zip(flags, expecting, strict=True):
            if names:
                row[:] = [any(name in names for name in one) for one in self.classes]
        return torch.from_numpy(flags).to(self.network.mean.device)

    @torch.inference_mode()
    def tag(self, passages: Sequence[Passage], expecting: Sequence[Collection[str]]) -> list[list[Tagged]]:
        """Gives the spans of each passage."""
        if not passages:
            return []
        log_probs = self.network(passages, self.expected(expecting))[0].log_softmax(1).cpu()
        return [best_spans(one.numpy()) for one in log_probs.split([len(one.words) for one in passages])]

    def save(self) -> bytes:
        names = {"classes": self.classes, "partial": sorted(self.partial), "dropped": sorted(self.dropped)}
        return pack(self.network.state_dict(), {**names, "rows_digest": self.rows_digest})

    @classmethod
    def load(cls, packed: bytes, device: torch.device) -> Self:
        tensors, config = unpack(packed)
        network = TaggerNetwork(len(tensors["mean"]), len(config["classes"]))
        network.load_state_dict(tensors)
        network.to(device).eval().requires_grad_(False)
        classes = [tuple(names) for names in config["classes"]]
        partial, dropped = frozenset(config["partial"]), frozenset(config["dropped"])
        return cls(classes, network, partial, dropped, config["rows_digest"])
