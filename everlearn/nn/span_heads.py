"""Where a reader's network keeps the layer that scores an answer's start and end, and what feeds it."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor


def span_layer(model_type: str) -> str:
    """Names the last linear layer."""
    return "classifier" if model_type == "modernbert" else "qa_outputs"


def span_states(network: Any, inputs: Mapping[str, Tensor]) -> Tensor:
    """Runs the network up to that layer."""
    states: Tensor = network.base_model(**inputs)[0]
    if network.config.model_type == "modernbert":
        states = network.head(states)
    return states
