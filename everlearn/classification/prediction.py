"""The served path of classification: from encoded texts and their neighbours to labels."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.classifier import HEAD_STEPS, Classifier, Rows, key_of, pooled_rows, texts_of
from everlearn.classification.example import OUT_OF_SCOPE, ClassificationExample
from everlearn.classification.head import FEW_ROWS, Head
from everlearn.classification.noise import is_noise, is_word
from everlearn.classification.scope import calibration_from_memory
from everlearn.classification.specialist import Specialist
from everlearn.core.episodes import Retrieval, Vectors
from everlearn.nn.adaptation import Adaptation, Mode, adapt_class_head, adapt_every_weight, neighbour_weights
from everlearn.nn.encoder import Encoder, Encoding, batches_by_length

Retrievals = Sequence[Retrieval[ClassificationExample]]
# A specialist's logits for some of the queries, by their indices in the batch.
SpecialistLogits = Callable[[Specialist, list[int]], Tensor]

_SHARPNESS = 10.0  # how much more a neighbour weighs for being more like the query
_TRUST_IN_UPLOADS = 0.9
_MIN_MASS = 0.1  # a specialist is not run for labels that are this unlikely


class Prediction(NamedTuple):
    ranking: list[tuple[str, float]]  # every label with its probability, best first
    familiarity: float | None


def classify_texts(
    classifier: Classifier,
    texts: Sequence[str],
    encoded: Encoding,
    retrievals: Retrievals,
    modes: Sequence[Mode],
    check: Callable[[], None],
) -> list[Prediction]:
    """Ranks the labels for each text, adapting as its mode says. `check` raises to stop slow work."""
    labels, calibration = classifier.head.labels, classifier.calibration
    corrected, features = _corrected_features(classifier, texts, encoded.pooled)
    logits, trust = _logits_and_trust(classifier, features, retrievals, modes)
    log_probs = blend_specialists(labels, logits, classifier.specialists, _from_states(encoded.states), trust)
    for index, mode in enumerate(modes):
        if mode == "full":
            own = fully_adapted(classifier, retrievals[index], check)
            with torch.no_grad():
                alone = [texts[index]]
                log_probs[index] = _unadapted_log_probs(own, alone, *own.encoder.encode(alone))[0]

    temperatures = logits.new_tensor(
        [calibration.temperature if mode == "head" else calibration.unadapted_temperature for mode in modes]
    )
    probabilities = override_with_stored(labels, (log_probs / temperatures[:, None]).softmax(1), retrievals)
    rankings = [
        sorted(zip(labels, row, strict=True), key=itemgetter(1), reverse=True)
        for row in probabilities.tolist()
    ]
    margins = familiarity(classifier, features, retrievals)
    return list(map(partial(_prediction, classifier), corrected, retrievals, rankings, margins))


def _logits_and_trust(
    classifier: Classifier, features: Tensor, retrievals: Retrievals, modes: Sequence[Mode]
) -> tuple[Tensor, Tensor]:
    """Gives the head's logits, adapted where the mode says so, and the weight of the specialists."""
    adapted = [index for index, mode in enumerate(modes) if mode == "head"]
    if len(adapted) == len(modes):
        logits = head_logits(classifier, features, retrievals, classifier.adaptation.head_step)
        return logits, specialist_weights(classifier, features, retrievals)
    logits, trust = head_logits(classifier, features, retrievals, None), features.new_ones(len(modes))
    if adapted:
        near = [retrievals[index] for index in adapted]
        logits[adapted], trust[adapted] = _logits_and_trust(
            classifier, features[adapted], near, ["head"] * len(near)
        )
    return logits, trust


def _corrected_features(
    classifier: Classifier, texts: Sequence[str], pooled: Tensor
) -> tuple[list[str], Tensor]:
    """A text that seems mistyped counts half as it is and half as corrected, since that is only a guess."""
    head, encoder = classifier.head, classifier.encoder
    is_known = partial(is_word, encoder.pretrained.tokenizer)
    corrected = [classifier.speller.corrected(text, is_known) for text in texts]
    features = head.features(pooled, texts)
    if changed := [index for index, text in enumerate(texts) if corrected[index] != text]:
        guesses = [corrected[index] for index in changed]
        both = features[changed] + head.features(encoder.encode(guesses).pooled, guesses)
        features[changed] = functional.normalize(both, dim=1)
    return corrected, features


def _prediction(
    classifier: Classifier,
    text: str,
    retrieval: Retrieval[ClassificationExample],
    ranking: list[tuple[str, float]],
    margin: float | None,
) -> Prediction:
    """Noise is out of scope whatever its margin, and so is a text that gets the reserved label."""
    neighbours = [row.example.text for row, _ in retrieval.neighbours]
    tokenizer = classifier.encoder.pretrained.tokenizer
    if ranking[0][0] == OUT_OF_SCOPE or (not retrieval.exact and is_noise(tokenizer, text, neighbours)):
        margin = min(margin or 0.0, -1.0)
    return Prediction(ranking, margin)


def fit_on_taught(encoder: Encoder, taught: Rows, vectors: Vectors, adaptation: Adaptation) -> Classifier:
    """Makes version 0's classifier, by fitting a head on all the taught rows."""
    pooled = pooled_rows(encoder, taught, vectors)
    texts, labels = texts_of(taught), [row.example.label for row in taught]
    head = Head.fit(pooled.to(encoder.pretrained.device), texts, labels, FEW_ROWS)
    calibration = calibration_from_memory(head.logits(pooled, texts), key_of(pooled))
    return Classifier(encoder, encoder, head, adaptation, (), calibration)


def head_logits(
    classifier: Classifier, features: Tensor, retrievals: Retrievals, step: float | None
) -> Tensor:
    """Gives the logits, adapted with `step` unless that is None. A taught neighbour overrides `step`."""
    head = classifier.head
    if step is None:
        return features @ head.weight.T
    rates = [HEAD_STEPS[0] if any(_are_taught(retrieval)) else step for retrieval in retrievals]
    near, labels, weights = _neighbourhoods(classifier, features, retrievals)
    steps = classifier.adaptation.steps
    return adapt_class_head(head.weight, features, near, labels, weights, features.new_tensor(rates), steps)


def blend_specialists(
    labels: list[str],
    logits: Tensor,
    specialists: Sequence[Specialist],
    logits_of: SpecialistLogits,
    trust: Tensor | None = None,
) -> Tensor:
    """Gives log-probabilities, after each specialist has shared out the probability of its own labels.

    `trust` scales the specialists' shares, query by query.
    """
    log_probs = logits.log_softmax(1)
    column_of = {label: index for index, label in enumerate(labels)}
    for specialist in specialists:
        own = [index for index, label in enumerate(specialist.labels) if label in column_of]
        columns = logits.new_tensor([column_of[specialist.labels[index]] for index in own], dtype=torch.long)
        mass = log_probs[:, columns].logsumexp(1, keepdim=True)
        rows = (mass[:, 0].exp() >= _MIN_MASS).nonzero()[:, 0]
        if len(rows) and len(own) > 1:
            cells = rows[:, None], columns
            share = specialist.share if trust is None else specialist.share * trust[rows, None]
            opinion = specialist.scale * logits_of(specialist, rows.tolist())[:, own]
            blend = (1 - share) * log_probs[cells] + share * opinion
            log_probs = log_probs.index_put(cells, blend.log_softmax(1) + mass[rows])
    return log_probs


def specialist_weights(classifier: Classifier, features: Tensor, retrievals: Retrievals) -> Tensor:
    """Gives the specialists less weight where the neighbours were taught, since they never saw those."""
    taught = [_are_taught(retrieval) for retrieval in retrievals]
    if not any(map(any, taught)):
        return features.new_ones(len(retrievals))
    weights = _neighbourhoods(classifier, features, retrievals)[2]
    padded = [flags + [False] * (weights.shape[1] - len(flags)) for flags in taught]
    return 1 - (weights * features.new_tensor(padded)).sum(1)


def override_with_stored(labels: list[str], probabilities: Tensor, retrievals: Retrievals) -> Tensor:
    """Gives a stored text its own label. An uploaded one keeps the ranking of the other labels."""
    for index, retrieval in enumerate(retrievals):
        if row := retrieval.exact:
            trust = 1.0 if row.taught_at else _TRUST_IN_UPLOADS
            probabilities[index] *= 1 - trust
            probabilities[index, labels.index(row.example.label)] += trust
    return probabilities


def top_logits(classifier: Classifier, features: Tensor) -> Tensor:
    """Gives each text's top logit, scaled up for labels of few examples, which fit new texts less well."""
    allowance = 1 + 2 / classifier.sizes.clamp(min=3)
    return torch.amax(features @ classifier.head.weight.T * allowance, 1)


def familiarity(classifier: Classifier, features: Tensor, retrievals: Retrievals) -> list[float | None]:
    """Scores how well a label or a stored example fits each text. Below 0 is out of scope; None, unknown."""
    calibration = classifier.calibration
    margins = []
    if calibration.logit:
        threshold, spread = calibration.logit
        distances = features.new_tensor([retrieval.distances[0] for retrieval in retrievals])
        fits = top_logits(classifier, features) - calibration.distance_penalty * distances
        margins.append(((fits - threshold) / spread).tolist())
    if calibration.distance:
        threshold, spread = calibration.distance
        margins.append([(threshold - retrieval.distances[0]) / spread for retrieval in retrievals])
    return [max(values) for values in zip(*margins, strict=True)] if margins else [None] * len(retrievals)


def fully_adapted(
    classifier: Classifier, retrieval: Retrieval[ClassificationExample], check: Callable[[], None]
) -> Classifier:
    """Copies the classifier for one query, and adapts every weight on the query's neighbours."""
    encoder = Encoder(classifier.encoder.pretrained.trainable())
    head = replace(classifier.head, weight=classifier.head.weight.clone().requires_grad_())
    specialists = tuple(specialist.trainable() for specialist in classifier.specialists)
    own = replace(classifier, encoder=encoder, head=head, specialists=specialists)
    texts = [row.example.text for row, _ in retrieval.neighbours]
    ids = list(map(encoder.token_ids, texts))
    labels = head.indices([row.example.label for row, _ in retrieval.neighbours])
    weights = head.weight.new_tensor(neighbour_weights(retrieval.neighbours))
    weights /= weights.sum()

    def losses() -> Iterator[Tensor]:
        for batch in batches_by_length([len(text) for text in ids]):
            pooled, middle = encoder.pool([ids[index] for index in batch])
            states = [text[: len(ids[index])] for text, index in zip(middle, batch, strict=True)]
            log_probs = _unadapted_log_probs(own, [texts[index] for index in batch], pooled, states)
            yield -log_probs.gather(1, labels[batch, None])[:, 0] @ weights[batch]

    copies = [*encoder.pretrained.network.parameters(), head.weight]
    for specialist in specialists:
        copies += [*specialist.layers.parameters(), specialist.weight]
    adapt_every_weight(copies, losses, classifier.adaptation, check)
    return own


def _unadapted_log_probs(
    classifier: Classifier, texts: Sequence[str], pooled: Tensor, states: Sequence[Tensor]
) -> Tensor:
    head = classifier.head
    return blend_specialists(
        head.labels, head.logits(pooled, texts), classifier.specialists, _from_states(states)
    )


def _are_taught(retrieval: Retrieval[ClassificationExample]) -> list[bool]:
    return [bool(row.taught_at) for row, _ in retrieval.neighbours]


def _from_states(states: Sequence[Tensor]) -> SpecialistLogits:
    return lambda specialist, rows: specialist.logits([states[row] for row in rows])


def _neighbourhoods(
    classifier: Classifier, queries: Tensor, retrievals: Retrievals
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives the neighbours' features, labels and weights. Short lists are padded, with no weight."""
    lists = [retrieval.neighbours for retrieval in retrievals]
    count = max(map(len, lists))
    padded = [episode for near in lists for episode in near + near[:1] * (count - len(near))]
    features = classifier.features_of(padded).view(len(lists), count, -1)
    labels = classifier.head.indices([row.example.label for row, _ in padded]).view(-1, count)
    prior = [neighbour_weights(near) + [0.0] * (count - len(near)) for near in lists]
    # Each is weighted by 1 / its label's size, so that a large label can't outvote a small one.
    shares = queries.new_tensor(prior) / classifier.sizes[labels]
    similarity = (features @ queries[..., None])[..., 0]
    return features, labels, (_SHARPNESS * similarity + shares.log()).softmax(1)
