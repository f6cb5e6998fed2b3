"""What the memory keeps of a question: its key, and the few token states that the span head learns from."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.core.episodes import Array, Vectors
from everlearn.core.examples import Row
from everlearn.nn.encoder import Encoder
from everlearn.qa.example import QaExample
from everlearn.qa.reader import Reader

POSITIONS = 40
_TOPIC_TOKENS = 512

Rows = Sequence[Row[QaExample]]


class Candidates(NamedTuple):
    """The answer's first and last token, then the tokens that the reader most mistakes for them."""

    states: Tensor  # [..., positions, width], where all zeros is padding
    targets: Tensor  # [..., positions, 2], and all zeros for a row with nothing to learn

    @classmethod
    def of(cls, stored: Tensor) -> "Candidates":
        return cls(stored[..., :-2], stored[..., -2:])


@torch.no_grad()
def cues(keys: Encoder, examples: Sequence[QaExample]) -> Tensor:
    """[rows, 2 × width]: the question's vector, and the passage's topic.

    The topic is the mean of its words' static embeddings, which takes no pass through the network.
    """
    table, tokenizer = keys.pretrained.word_vectors, keys.pretrained.tokenizer
    openings = (example.context[: 16 * _TOPIC_TOKENS] for example in examples)
    words = (tokenizer.encode(opening, add_special_tokens=False).ids for opening in openings)
    topics = torch.stack([table[ids[:_TOPIC_TOKENS] or [0]].mean(0) for ids in words])
    asked = keys.read([example.question for example in examples]).pooled[:, -1].float()
    return (
        torch.cat([functional.normalize(asked, dim=1), functional.normalize(topics, dim=1)], 1).half().cpu()
    )


def stored_cues(keys: Encoder, rows: Rows, vectors: Vectors) -> Tensor:
    def compute(missing: Rows) -> Array:
        return cues(keys, [row.example for row in missing]).numpy()

    return torch.from_numpy(vectors.get(f"cues-1:{keys.pretrained.cache_key}", rows, compute))


def stored_candidates(reader: Reader, rows: Rows, vectors: Vectors) -> Tensor:
    """[rows, POSITIONS, width + 2], for `Candidates.of`."""
    flat = vectors.get(
        f"candidates-1:{reader.pretrained.cache_key}", rows, lambda missing: _candidates(reader, missing)
    )
    return torch.from_numpy(flat).view(len(rows), POSITIONS, -1)


@torch.no_grad()
def _candidates(reader: Reader, rows: Rows) -> Array:
    """The no-answer position is never among them: the head would learn that it is always wrong."""
    stored = torch.zeros(len(rows), POSITIONS, reader.output.weight.shape[1] + 2)
    golds = [
        (index, gold)
        for index, row in enumerate(rows)
        if row.example.answers and (gold := reader.gold(row.example))
    ]
    for place, states in reader.states([gold.window for _, gold in golds]):
        index, gold = golds[place]
        passage = states[gold.window.passage]
        answer = torch.tensor([gold.start, gold.end], device=states.device) - gold.window.passage.start
        appeal = reader.output(passage).amax(1).index_fill(0, answer, torch.inf)
        kept = appeal.topk(min(POSITIONS, len(appeal))).indices
        stored[index, : len(kept)] = torch.cat([passage[kept], kept[:, None] == answer], 1).cpu()
    return stored.numpy()
