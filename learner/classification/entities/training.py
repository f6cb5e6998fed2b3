"""Fits the tagger's network on encoded rows."""

import copy
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from everlearn.classification.entities.features import Passage
from everlearn.classification.entities.network import WIDTH, TaggerNetwork
from everlearn.classification.entities.tagger import EntityClass, Tagger
from everlearn.classification.entities.tags import OUTSIDE, POSITIONS, Tagged, tags_of
from everlearn.classification.example import ClassificationExample
from everlearn.classification.words import words_under
from everlearn.core.reports import Progress
from everlearn.nn.device import one_thread
from everlearn.nn.optimizing import gradient_step, warm_up_then_decay
from learner.classification.entities.rows import classes_in

LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_INPUT_DROPOUT = 0.2
_LENGTH_JITTER = 6  # words
_PASSAGES_FOR_SCALE = 1_000
_STEPS_PER_REPORT = 10


class Sample(NamedTuple):
    """A passage with its right tags."""

    passage: Passage
    example: ClassificationExample
    tags: Tensor
    unmarked: frozenset[str]  # the entities that its untagged words may yet be


class Schedule(NamedTuple):
    """How long and how fast to train."""

    steps: int
    batch_size: int
    learning_rate: float


def sample_of(
    passage: Passage,
    example: ClassificationExample,
    columns: dict[EntityClass, int],
    unmarked: frozenset[str],
) -> Sample:
    spans = [
        Tagged(words, columns[names])
        for place, names in classes_in(example).items()
        if names in columns and (words := words_under(passage.words, *place))
    ]
    return Sample(passage, example, torch.tensor(tags_of(spans, len(passage.words))), unmarked)


def untrained(classes: list[EntityClass], samples: Sequence[Sample], device: torch.device) -> Tagger:
    """Makes a tagger that standardizes its input as these samples need."""
    some = samples[:: len(samples) // _PASSAGES_FOR_SCALE + 1]
    states = torch.cat([sample.passage.states for sample in some]).float()
    network = TaggerNetwork(states.shape[1], len(classes))
    spread = states.std(0, correction=0)
    # A few rows may agree on a feature by chance, which must not then outweigh all the others.
    network.mean, network.scale = states.mean(0), 1 / spread.clamp(min=max(spread.median().item() / 2, 0.05))
    return Tagger(classes, network.to(device))


def with_classes(parent: Tagger, classes: list[EntityClass]) -> Tagger:
    """Gives a copy that has just these classes, and all that the parent has learned of them."""
    weights = parent.network.state_dict()
    network = TaggerNetwork(len(weights["mean"]), len(classes)).to(weights["mean"].device)
    kept = [at for at, names in enumerate(classes) if names in parent.classes]
    old = [parent.classes.index(classes[at]) for at in kept]
    for name, fresh in network.by_class.state_dict(prefix="by_class.").items():
        fresh[kept] = weights[name][old]
        weights[name] = fresh
    network.load_state_dict(weights)
    return Tagger(classes, network)


def trained(
    start: Tagger,
    main: Sequence[Sample],
    others: Sequence[Sample],
    schedule: Schedule,
    rng: random.Random,
    on_progress: Callable[[Progress], None],
) -> Tagger:
    """Trains a copy. Each epoch has all of `main`, and as many of `others` or else three batches."""
    tagger = replace(start, network=copy.deepcopy(start.network).train().requires_grad_())
    loss_of = _Loss(tagger, [*main, *others], rng)
    weights = [*tagger.network.parameters(), *loss_of.label_head.parameters()]
    optimizer = torch.optim.AdamW(weights, schedule.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
    rates = warm_up_then_decay(optimizer, schedule.steps)
    with one_thread():
        for step, batch in enumerate(
            islice(_batches(main, others, schedule.batch_size, rng), schedule.steps)
        ):
            if step % _STEPS_PER_REPORT == 0:
                on_progress(Progress(stage="learning entities", fraction=step / schedule.steps))
            gradient_step(optimizer, loss_of(batch))
            rates.step()
    tagger.network.eval().requires_grad_(False)
    return tagger


def _batches(
    main: Sequence[Sample], others: Sequence[Sample], size: int, rng: random.Random
) -> Iterator[list[Sample]]:
    """Yields batches without end. Their passages are of about one length, so that little is padding."""
    while True:
        epoch = [*main, *rng.sample(others, min(max(len(main), 3 * size), len(others)))]
        epoch.sort(key=lambda sample: len(sample.tags) + _LENGTH_JITTER * rng.random())
        batches = [epoch[at : at + size] for at in range(0, len(epoch), size)]
        yield from rng.sample(batches, len(batches))


class _Loss:
    """The tags' cross-entropy, and the label's: which entities a text can have depends on its label."""

    def __init__(self, tagger: Tagger, samples: Sequence[Sample], rng: random.Random) -> None:
        self._tagger, self._rng = tagger, rng
        self._device = tagger.network.mean.device
        labels = sorted({sample.example.label for sample in samples})
        self._labels = {label: at for at, label in enumerate(labels)}
        self.label_head = nn.Linear(2 * WIDTH, len(labels)).to(self._device)
        self._outside = {one: self._outside_tags(one) for one in {sample.unmarked for sample in samples}}
        self._noise = tagger.network.mean.new_ones(0)

    def __call__(self, batch: Sequence[Sample]) -> Tensor:
        tags = torch.cat([sample.tags for sample in batch]).to(self._device)
        expected = self._tagger.expected([sample.example.expecting for sample in batch])
        passages = [sample.passage for sample in batch]
        logits, summaries = self._tagger.network(passages, expected, self._noise_for(len(tags)))
        log_probs = logits.log_softmax(1)
        losses = functional.nll_loss(log_probs, tags, reduction="none")
        if any(sample.unmarked for sample in batch):
            allowed = torch.cat([self._outside[one.unmarked].expand(len(one.tags), -1) for one in batch])
            lenient = -(log_probs + allowed).logsumexp(1)
            losses = torch.where(tags == OUTSIDE, lenient, losses)
        labels = tags.new_tensor([self._labels[sample.example.label] for sample in batch])
        return losses.sum() / len(batch) + functional.cross_entropy(self.label_head(summaries), labels)

    def _outside_tags(self, unmarked: frozenset[str]) -> Tensor:
        """Gives 0 for each tag that an untagged word may have, and minus infinity for the others."""
        may_be = [unmarked.issuperset(names) for names in self._tagger.classes for _ in range(POSITIONS)]
        return torch.tensor([True, *may_be], device=self._device).float().log()

    def _noise_for(self, words: int) -> Tensor:
        """Cuts a dropout mask from a larger one, since drawing each afresh takes a fifth of a step's time."""
        if len(self._noise) < 4 * words:
            ones = self._noise.new_ones(8 * words, len(self._tagger.network.mean))
            self._noise = functional.dropout(ones, _INPUT_DROPOUT)
        start = self._rng.randrange(self._noise.numel() - words * self._noise.shape[1])
        return self._noise.view(-1)[start:][: words * self._noise.shape[1]].view(words, -1)
