"""What the memory keeps of a question: its key, and the few token states that the span head learns from."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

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


class SpanFeatures(NamedTuple):
    """The states of the answer's first and last token, and of the tokens most easily mistaken for them."""

    states: Tensor  # [..., positions, width], where all zeros is padding
    targets: Tensor  # [..., positions, 2], and all zeros for a row with nothing to learn

    @classmethod
    def of(cls, stored: Tensor) -> Self:
        """Splits what `cached_span_features` gives."""
        return cls(stored[..., :-2], stored[..., -2:])


@torch.no_grad()
def encode_queries(encoder: Encoder, examples: Sequence[QaExample]) -> Tensor:
    """Gives [rows, 2 × width]: each question's vector, and its passage's topic.

    The topic is the mean of its words' static embeddings, which takes no pass through the network.
    """
    table, tokenizer = encoder.pretrained.word_vectors, encoder.pretrained.tokenizer
    openings = (example.context[: 16 * _TOPIC_TOKENS] for example in examples)
    words = (tokenizer.encode(opening, add_special_tokens=False).ids for opening in openings)
    topics = torch.stack([table[ids[:_TOPIC_TOKENS] or [0]].mean(0) for ids in words])
    questions = encoder.encode([example.question for example in examples]).pooled[:, -1].float()
    halves = [functional.normalize(half, dim=1) for half in (questions, topics)]
    return torch.cat(halves, 1).half().cpu()


def cached_query_vectors(encoder: Encoder, rows: Rows, vectors: Vectors) -> Tensor:
    def compute(missing: Rows) -> Array:
        return encode_queries(encoder, [row.example for row in missing]).numpy()

    return torch.from_numpy(vectors.get(f"cues-1:{encoder.pretrained.cache_key}", rows, compute))


def cached_span_features(reader: Reader, rows: Rows, vectors: Vectors) -> Tensor:
    """Gives each row's span features through the cache, as [rows, POSITIONS, width + 2]."""
    flat = vectors.get(f"candidates-1:{reader.pretrained.cache_key}", rows, partial(_span_features, reader))
    return torch.from_numpy(flat).view(len(rows), POSITIONS, -1)


@torch.no_grad()
def _span_features(reader: Reader, rows: Rows) -> Array:
    """Picks the positions. It leaves out the no-answer one, which the head would learn is always wrong."""
    stored = torch.zeros(len(rows), POSITIONS, reader.output.weight.shape[1] + 2)
    golds = {index: reader.gold(row.example) for index, row in enumerate(rows) if row.example.answers}
    usable = [(index, gold) for index, gold in golds.items() if gold]
    for place, states in reader.states([gold.window for _, gold in usable]):
        index, gold = usable[place]
        passage = states[gold.window.passage]
        answer = torch.tensor([gold.start, gold.end], device=states.device) - gold.window.passage.start
        scores = reader.output(passage).amax(1).index_fill(0, answer, torch.inf)
        kept = scores.topk(min(POSITIONS, len(scores))).indices
        stored[index, : len(kept)] = torch.cat([passage[kept], kept[:, None] == answer], 1).cpu()
    return stored.numpy()
