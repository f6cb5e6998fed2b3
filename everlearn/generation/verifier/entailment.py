"""Asks a pretrained network whether a sentence entails a statement, or contradicts it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import torch
from torch.nn import functional

from everlearn.core.errors import Unavailable
from everlearn.generation.caching import MIB, memoized
from everlearn.nn import pretrained

FILE = "verifier.safetensors"

_MAX_TOKENS = 160


class Inference(NamedTuple):
    """Probabilities. What they leave over is that of neither."""

    entailment: float
    contradiction: float


class EntailmentModel:
    """A network trained on natural language inference. It is frozen, and needs no rows."""

    def __init__(self, network: pretrained.Pretrained) -> None:
        self._pretrained = network
        places = {label.lower(): int(place) for place, label in network.config["id2label"].items()}
        if not places.keys() >= set(Inference._fields):
            raise Unavailable("the verifier's backbone must have the labels entailment and contradiction")
        self._places = [places[label] for label in Inference._fields]
        self.infer = memoized(2 * MIB)(self._infer)

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self | None:
        """Gives None for a version that has none."""
        return cls(pretrained.load_file(files, FILE, device)) if FILE in files else None

    @torch.no_grad()
    def _infer(self, premise: str, hypothesis: str) -> Inference:
        network = self._pretrained
        pair = network.tokenizer.encode(premise, hypothesis)
        if len(pair.ids) > min(_MAX_TOKENS, network.max_tokens):
            return Inference(0.0, 0.0)
        if network.graph and "classifier.out_proj.weight" in network.tensors:  # RoBERTa's head
            state = network.graph.states([pair.ids])[-1][0]
            logits = self._linear("out_proj", self._linear("dense", state).tanh())
        else:
            logits = network.network(**network.inputs([pair.ids], [pair.type_ids])).logits[0]
        return Inference(*logits.softmax(0)[self._places].tolist())

    def _linear(self, name: str, state: torch.Tensor) -> torch.Tensor:
        tensors = self._pretrained.tensors
        return functional.linear(
            state, tensors[f"classifier.{name}.weight"], tensors[f"classifier.{name}.bias"]
        )
