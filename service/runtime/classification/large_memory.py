"""Loads a memory of very many rows, with little more RAM than it then holds.

Its episodes keep the encoder's output, and a query works out the features of its own neighbours. That costs
each query about 2 ms. But a start computes no features, and a new version shares the old one's episodes.
"""

import numpy as np

from everlearn.classification.classifier import Classifier, PooledEpisode, Rows, key_of, pooled_rows
from everlearn.classification.example import ClassificationExample
from everlearn.core.episodes import Episode, Vectors
from everlearn.core.priority import yield_to_requests
from memory_store.episodic import EpisodicMemory

Memory = EpisodicMemory[ClassificationExample]

LARGE_FROM = 50_000
_ROWS_AT_ONCE = 16_384
_MAX_ADDED = 0.2  # of the rows, since the index was built. Past that, its lists would suit the keys badly


def refilled(memory: Memory, rows: Rows, classifier: Classifier, vectors: Vectors) -> Memory:
    """Makes `memory` hold just these rows. It is empty, or a copy of one with the same encoders."""
    kept, new = set(), []
    for row in yield_to_requests(rows):
        known = memory.get(row.id)
        if isinstance(known, PooledEpisode) and known.row == row:
            kept.add(row.id)
        else:
            new.append(row)
    if memory.added_since_indexing + len(new) > _MAX_ADDED * len(rows):
        memory.clear()
        new = list(rows)
    memory.remove([row.id for row, _ in yield_to_requests(memory.episodes()) if row.id not in kept])
    if new:
        _add(memory, new, classifier, vectors)
    return memory


def _add(memory: Memory, rows: Rows, classifier: Classifier, vectors: Vectors) -> None:
    keys = np.empty((0, 0), np.float16)
    episodes: list[Episode[ClassificationExample]] = []
    for at in yield_to_requests(range(0, len(rows), _ROWS_AT_ONCE)):
        part = rows[at : at + _ROWS_AT_ONCE]
        pooled = pooled_rows(classifier.key_encoder, part, vectors)
        if not at:
            keys = np.empty((len(rows), pooled.shape[2]), np.float16)
        keys[at : at + len(part)] = key_of(pooled)
        if classifier.encoder is not classifier.key_encoder:
            pooled = pooled_rows(classifier.encoder, part, vectors)
        episodes += map(PooledEpisode, part, pooled.numpy())
    memory.add(keys, episodes)
