"""The verifier's entailment model: one of a version's files, with its verdicts cached."""

from collections.abc import Mapping
from typing import Self

import torch

from everlearn.generation.caching import MIB, memoized
from everlearn.nn import pretrained
from everlearn.nn.entailment import Entailment

FILE = "verifier.safetensors"


class EntailmentModel:
    """A network trained on natural language inference. It is frozen, and needs no rows."""

    def __init__(self, network: pretrained.Pretrained) -> None:
        self.infer = memoized(2 * MIB)(Entailment(network).infer)

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self | None:
        """Gives None for a version that has none."""
        return cls(pretrained.load_file(files, FILE, device)) if FILE in files else None
