"""Runs a pretrained network that classifies a pair of texts."""

from collections.abc import Sequence

import torch
from tokenizers import Encoding
from torch import Tensor
from torch.nn import functional

from everlearn.nn.pretrained import Pretrained

# The two layers on the first token, in RoBERTa and in BERT.
_HEADS = (("classifier.dense", "classifier.out_proj"), ("bert.pooler.dense", "classifier"))


@torch.no_grad()
def pair_logits(network: Pretrained, pairs: Sequence[Encoding]) -> Tensor:
    """Gives [pairs, labels]."""
    ids, types = [one.ids for one in pairs], [one.type_ids for one in pairs if network.has_types]
    head = next((names for names in _HEADS if f"{names[0]}.weight" in network.tensors), None)
    if not (head and network.graph):
        logits: Tensor = network.network(**network.inputs(ids, types)).logits
        return logits
    inner, outer = ([network.tensors[f"{name}.{part}"] for part in ("weight", "bias")] for name in head)
    texts = network.graph.states(ids, types)[-1].split(list(map(len, ids)))
    return torch.stack([functional.linear(functional.linear(one[0], *inner).tanh(), *outer) for one in texts])
