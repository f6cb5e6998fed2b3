"""Asks a pretrained network whether a sentence entails a statement, or contradicts it."""

from typing import NamedTuple

import torch
from torch.nn import functional

from everlearn.core.errors import Unavailable
from everlearn.nn import pretrained

_MAX_TOKENS = 160


class Inference(NamedTuple):
    """Probabilities. What they leave over is that of neither."""

    entailment: float
    contradiction: float


class Entailment:
    """A network trained on natural language inference. It is frozen, and needs no rows."""

    def __init__(self, network: pretrained.Pretrained) -> None:
        self._pretrained = network
        places = {label.lower(): int(place) for place, label in network.config["id2label"].items()}
        if not places.keys() >= set(Inference._fields):
            raise Unavailable("the verifier's backbone must have the labels entailment and contradiction")
        self._places = [places[label] for label in Inference._fields]

    @torch.no_grad()
    def infer(self, premise: str, hypothesis: str) -> Inference:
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
