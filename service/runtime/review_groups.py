"""Puts like requests of the review queue together, so that one decision settles several."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from everlearn.core.wire.inference import LabelScore
from everlearn.core.wire.review import ReviewGroup, ReviewRequest
from memory_store.records import ReviewItem

# Two texts are alike if their distance is under this share of either's distance to the memory. A fixed
# distance would not do, since each encoder has its own scale.
_ALIKE = 0.8
_SUGGESTIONS = 3


def grouped(waiting: Sequence[ReviewItem]) -> list[ReviewGroup]:
    """Groups the waiting requests by likeness, commonest first."""
    comparable = defaultdict(list)
    for stored in sorted(waiting, key=lambda stored: (-stored.times, stored.id)):
        comparable[stored.model, stored.request.encoder].append(stored)
    groups = (_group_of(members) for requests in comparable.values() for members in _alike(requests))
    return sorted(groups, key=lambda group: group.rank)


def _alike(requests: list[ReviewItem]) -> Iterator[list[ReviewItem]]:
    """Yields groups whose members are each like the first, so that no chain joins unlike texts."""
    keys = np.stack([np.frombuffer(stored.request.key, "<f2") for stored in requests]).astype(np.float32)
    squared_radii = (_ALIKE * np.array([stored.request.distance for stored in requests])) ** 2
    ungrouped = np.ones(len(requests), dtype=bool)
    for first in range(len(requests)):
        if ungrouped[first]:
            squared_distances = 2 - 2 * (keys[first:] @ keys[first])  # the keys have length 1
            is_near = squared_distances < np.minimum(squared_radii[first:], squared_radii[first])
            joins = ungrouped[first:] & is_near
            joins[0] = True
            ungrouped[first:] &= ~joins
            yield [requests[first + offset] for offset in joins.nonzero()[0]]


def _group_of(members: list[ReviewItem]) -> ReviewGroup:
    count = sum(stored.times for stored in members)
    means: defaultdict[str, float] = defaultdict(float)
    for stored in members:
        for label, score in stored.request.scores.items():
            means[label] += score * stored.times / count
    likeliest = sorted(means, key=lambda label: -means[label])[:_SUGGESTIONS]
    return ReviewGroup(
        model=members[0].model,
        kind=members[0].kind,
        count=count,
        suggestions=[LabelScore(label=label, score=means[label]) for label in likeliest],
        requests=[
            ReviewRequest(
                id=stored.id,
                text=stored.request.text,
                count=stored.times,
                score=max(stored.request.scores.values(), default=0.0),
                out_of_scope=stored.request.out_of_scope,
                asked_at=stored.asked_at,
            )
            for stored in members
        ],
    )
