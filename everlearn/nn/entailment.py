"""Asks a pretrained network whether a sentence entails a statement, or contradicts it."""

from typing import NamedTuple

from everlearn.core.errors import Unavailable
from everlearn.nn import pretrained
from everlearn.nn.cross_encoder import pair_logits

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

    def infer(self, premise: str, hypothesis: str) -> Inference:
        network = self._pretrained
        pair = network.tokenizer.encode(premise, hypothesis)
        if len(pair.ids) > min(_MAX_TOKENS, network.max_tokens):
            return Inference(0.0, 0.0)
        return Inference(*pair_logits(network, [pair])[0].softmax(0)[self._places].tolist())
