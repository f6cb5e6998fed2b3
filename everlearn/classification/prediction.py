"""The served path of classification: from encoded texts and their neighbours to labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from everlearn.classification.classifier import HEAD_STEPS, Classifier, Rows, key_of, pooled_rows
from everlearn.classification.example import ClassificationExample
from everlearn.classification.head import Head
from everlearn.classification.scope import calibration_from_memory
from everlearn.classification.specialist import Specialist
from everlearn.core.episodes import Recollection, Vectors
from everlearn.nn.adaptation import Adaptation, Mode, adapt_class_head, adapt_every_weight, emphasis
from everlearn.nn.encoder import Encoder, Reading, by_length

Recalled = Sequence[Recollection[ClassificationExample]]
# A specialist's logits for some of the queries, by their places in the batch.
Consult = Callable[[Specialist, list[int]], Tensor]

_SHARPNESS = 10.0  # how much more a neighbour weighs for being more like the query
_MIN_MASS = 0.1  # a specialist is not run for labels that are this unlikely


class Labelled(NamedTuple):
    ranking: list[tuple[str, float]]  # every label with its probability, best first
    familiarity: float | None


def label_texts(
    classifier: Classifier,
    texts: Sequence[str],
    encoded: Reading,
    recalled: Recalled,
    modes: Sequence[Mode],
    check: Callable[[], None],
) -> list[Labelled]:
    labels, calibration = classifier.head.labels, classifier.calibration
    features = classifier.head.features(encoded.pooled)
    logits = head_logits(classifier, features, recalled, None)
    say = features.new_ones(len(texts))
    if places := [place for place, mode in enumerate(modes) if mode == "head"]:
        near = [recalled[place] for place in places]
        logits[places] = head_logits(classifier, features[places], near, classifier.adaptation.head_step)
        say[places] = specialists_say(classifier, features[places], near)
    log_probs = consulted(labels, logits, classifier.specialists, _from_states(encoded.states), say)
    for place in (place for place, mode in enumerate(modes) if mode == "full"):
        own = fully_adapted(classifier, recalled[place], check)
        with torch.no_grad():
            pooled, states = own.encoder.read([texts[place]])
            own_logits = own.head.features(pooled) @ own.head.weight.T
            log_probs[place] = consulted(labels, own_logits, own.specialists, _from_states(states))[0]

    heat = [
        calibration.temperature if mode == "head" else calibration.unadapted_temperature for mode in modes
    ]
    probabilities = heeding_taught(
        labels, (log_probs / logits.new_tensor(heat)[:, None]).softmax(1), recalled
    )
    scores, order = probabilities.sort(dim=1, descending=True, stable=True)
    return [
        Labelled([(labels[index], score) for index, score in zip(indices, row, strict=True)], known)
        for indices, row, known in zip(
            order.tolist(), scores.tolist(), familiarity(classifier, features, recalled), strict=True
        )
    ]


def untrained(encoder: Encoder, taught: Rows, vectors: Vectors, adaptation: Adaptation) -> Classifier:
    """Version 0 has no head of its own, so one is fitted on all that was taught."""
    pooled = pooled_rows(encoder, taught, vectors)
    head = Head.fit(pooled.to(encoder.pretrained.device), [row.example.label for row in taught])
    calibration = calibration_from_memory(head.features(pooled) @ head.weight.T, key_of(pooled))
    return Classifier(encoder, encoder, head, adaptation, (), calibration)


def head_logits(classifier: Classifier, features: Tensor, recalled: Recalled, step: float | None) -> Tensor:
    """Adapted with `step`, unless that is None. A taught neighbour is heeded even where the step is 0."""
    head = classifier.head
    if step is None:
        return features @ head.weight.T
    rates = [
        HEAD_STEPS[0] if any(row.taught_at for row, _ in found.neighbours) else step for found in recalled
    ]
    near, labels, weights = _neighbourhoods(classifier, features, recalled)
    steps = classifier.adaptation.steps
    return adapt_class_head(head.weight, features, near, labels, weights, features.new_tensor(rates), steps)


def consulted(
    labels: list[str],
    logits: Tensor,
    specialists: Sequence[Specialist],
    consult: Consult,
    say: Tensor | None = None,
) -> Tensor:
    """Log-probabilities, after each specialist has shared out what its own labels were given.

    `say` scales the specialists' shares, query by query.
    """
    log_probs, places = logits.log_softmax(1), {label: index for index, label in enumerate(labels)}
    for specialist in specialists:
        own = [index for index, label in enumerate(specialist.labels) if label in places]
        columns = logits.new_tensor([places[specialist.labels[index]] for index in own], dtype=torch.long)
        mass = log_probs[:, columns].logsumexp(1, keepdim=True)
        rows = (mass[:, 0].exp() >= _MIN_MASS).nonzero()[:, 0]
        if len(rows) and len(own) > 1:
            cells = rows[:, None], columns
            share = specialist.share if say is None else specialist.share * say[rows, None]
            blend = (1 - share) * log_probs[cells] + share * consult(specialist, rows.tolist())[:, own]
            log_probs = log_probs.index_put(cells, blend.log_softmax(1) + mass[rows])
    return log_probs


def specialists_say(classifier: Classifier, features: Tensor, recalled: Recalled) -> Tensor:
    """A specialist knows nothing of corrections, so it gives way as far as the adaptation rests on them."""
    taught = [[bool(row.taught_at) for row, _ in found.neighbours] for found in recalled]
    if not any(map(any, taught)):
        return features.new_ones(len(recalled))
    weights = _neighbourhoods(classifier, features, recalled)[2]
    padded = [flags + [False] * (weights.shape[1] - len(flags)) for flags in taught]
    return 1 - (weights * features.new_tensor(padded)).sum(1)


def heeding_taught(labels: list[str], probabilities: Tensor, recalled: Recalled) -> Tensor:
    """A text that was taught gets its own label outright."""
    for index, found in enumerate(recalled):
        if found.taught:
            probabilities[index] = 0
            probabilities[index, labels.index(found.taught.label)] = 1
    return probabilities


def best_fit(classifier: Classifier, features: Tensor) -> Tensor:
    """The top logit, with an allowance for labels of few examples, which fit new texts less well."""
    allowance = 1 + 2 / features.new_tensor(classifier.label_sizes).clamp(min=3)
    return torch.amax(features @ classifier.head.weight.T * allowance, 1)


def familiarity(classifier: Classifier, features: Tensor, recalled: Recalled) -> list[float | None]:
    """Below 0 is out of scope: no label fits well, and no stored example is close. None if we can't tell."""
    calibration, margins = classifier.calibration, []
    if calibration.logit:
        threshold, spread = calibration.logit
        margins.append(((best_fit(classifier, features) - threshold) / spread).tolist())
    if calibration.distance:
        threshold, spread = calibration.distance
        margins.append([(threshold - found.distances[0]) / spread for found in recalled])
    return [max(values) for values in zip(*margins, strict=True)] if margins else [None] * len(recalled)


def fully_adapted(
    classifier: Classifier, found: Recollection[ClassificationExample], check: Callable[[], None]
) -> Classifier:
    """A copy for one query, with every weight adapted on its neighbours."""
    encoder = Encoder(classifier.encoder.pretrained.trainable())
    head = replace(classifier.head, weight=classifier.head.weight.clone().requires_grad_())
    specialists = tuple(specialist.trainable() for specialist in classifier.specialists)
    ids = [encoder.tokens(row.example.text) for row, _ in found.neighbours]
    labels = head.indices([row.example.label for row, _ in found.neighbours])
    weights = head.weight.new_tensor(emphasis(found.neighbours))
    weights /= weights.sum()

    def losses() -> Iterator[Tensor]:
        for batch in by_length([len(text) for text in ids]):
            pooled, middle = encoder.pool([ids[index] for index in batch])
            states = [middle[place, : len(ids[index])] for place, index in enumerate(batch)]
            log_probs = consulted(
                head.labels, head.features(pooled) @ head.weight.T, specialists, _from_states(states)
            )
            yield -log_probs.gather(1, labels[batch, None])[:, 0] @ weights[batch]

    copies = [*encoder.pretrained.network.parameters(), head.weight]
    for specialist in specialists:
        copies += [*specialist.layers.parameters(), specialist.weight]
    adapt_every_weight(copies, losses, classifier.adaptation, check)
    return replace(classifier, encoder=encoder, head=head, specialists=specialists)


def _from_states(states: Sequence[Tensor]) -> Consult:
    return lambda specialist, rows: specialist.logits([states[row] for row in rows])


def _neighbourhoods(
    classifier: Classifier, queries: Tensor, recalled: Recalled
) -> tuple[Tensor, Tensor, Tensor]:
    """The neighbours' features, labels and weights. Short lists are padded, with no weight."""
    count = max(len(found.neighbours) for found in recalled)
    padded = [found.neighbours + found.neighbours[:1] * (count - len(found.neighbours)) for found in recalled]
    stacked = np.array([[episode.features for episode in episodes] for episodes in padded])
    features = torch.from_numpy(stacked).to(queries)
    labels = classifier.head.indices([row.example.label for episodes in padded for row, _ in episodes])
    prior = [emphasis(found.neighbours) + [0.0] * (count - len(found.neighbours)) for found in recalled]
    # Per example of its label, or else a large old label would outvote a small new one by mere numbers.
    labels = labels.view(-1, count)
    shares = queries.new_tensor(prior) / queries.new_tensor(classifier.label_sizes)[labels]
    likeness = (features @ queries[..., None])[..., 0]
    return features, labels, (_SHARPNESS * likeness + shares.log()).softmax(1)
