"""Beam search over an SCLSTM, for many acts at once."""

import torch
from torch import Tensor

from everlearn.models.device import one_thread
from everlearn.models.generation.lexicon import BOUNDARY, UNKNOWN
from everlearn.models.generation.sclstm import Sclstm

MAX_TOKENS = 80


@one_thread()
@torch.inference_mode()
def beam_search(network: Sclstm, acts: Tensor, width: int) -> list[list[tuple[list[int], float]]]:
    """For each act, up to `width` sentences with their log-probabilities, best per word first.

    A sentence that ends keeps its place, so a beam narrows until none is left. A width of 1 is greedy.
    """
    device = acts.device
    ended: list[list[tuple[float, list[int], float]]] = [[] for _ in acts]
    owners = torch.arange(len(acts), device=device)  # the act of each open sentence, in rising order
    room = torch.full_like(owners, width)
    sentences = torch.full((len(acts), 1), BOUNDARY, device=device)
    scores = acts.new_zeros(len(acts))
    state = network.start(acts)

    for length in range(1, MAX_TOKENS + 1):
        log_probs, state = network.advance(sentences[:, -1], state)
        log_probs[:, UNKNOWN] = -torch.inf
        top, words = log_probs.topk(min(width, log_probs.shape[1] - 1))
        parents = torch.arange(len(owners), device=device).repeat_interleave(words.shape[1])
        totals = (scores[:, None] + top).flatten()
        kept = _best_of_each(totals, owners[parents], room)
        parents, scores, owners = parents[kept], totals[kept], owners[parents[kept]]
        sentences = torch.cat([sentences[parents], words.flatten()[kept, None]], 1)

        done = sentences[:, -1] == BOUNDARY
        for owner, score, sentence in zip(
            owners[done].tolist(), scores[done].tolist(), sentences[done].tolist(), strict=True
        ):
            ended[owner].append((score / length, sentence[1:-1], score))
        room -= torch.bincount(owners[done], minlength=len(acts))
        owners, scores, sentences = owners[~done], scores[~done], sentences[~done]
        state = state.select(parents[~done])
        if not len(owners):
            break
    return [[(sentence, score) for _, sentence, score in sorted(found, reverse=True)] for found in ended]


def _best_of_each(scores: Tensor, owners: Tensor, room: Tensor) -> Tensor:
    """The indices of the `room[owner]` highest scores of each owner, grouped by owner."""
    order = scores.argsort(descending=True, stable=True)
    order = order[owners[order].argsort(stable=True)]
    grouped = owners[order]
    rank = torch.arange(len(order), device=order.device) - torch.searchsorted(grouped, grouped)
    return order[rank < room[grouped]]
