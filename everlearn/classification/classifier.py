"""One version of a classifier: its networks, and the files that hold them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.classification.example import ClassificationExample
from everlearn.classification.head import Head
from everlearn.classification.specialist import Specialist
from everlearn.classification.spelling import Speller
from everlearn.core.episodes import Array, Episode, Vectors
from everlearn.core.examples import Row
from everlearn.core.priority import yield_to_requests
from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation, kept_features, stacked_features
from everlearn.nn.encoder import Encoder
from everlearn.nn.packing import pack, unpack

KEY_FILE, TASK_FILE, HEAD_FILE = "keys.safetensors", "encoder.safetensors", "head.safetensors"
_SPECIALIST_FILE = "specialist-{}.safetensors"
HEAD_STEPS = (10.0, 3.0, 1.0)  # those worth trying, best guess first

Rows = Sequence[Row[ClassificationExample]]
Episodes = Sequence[Episode[ClassificationExample]]


class PooledEpisode(Episode[ClassificationExample]):
    """Holds a row's pooled layers in place of its features, and so suits any head on that encoder."""

    __slots__ = ()


@dataclass(frozen=True)
class Calibration:
    """Figures taken from held-out rows. A pair is a threshold, and the spread of values around it."""

    temperature: float = 1.0
    unadapted_temperature: float = 1.0
    typical_logit: float = 1.0
    logit: tuple[float, float] | None = None
    distance: tuple[float, float] | None = None
    distance_penalty: float = 0.0  # off the top logit, for each unit of distance to the nearest stored text


@dataclass(frozen=True)
class Classifier:
    """An encoder with a linear head, and the specialists and calibration that go with them."""

    key_encoder: Encoder  # frozen for good
    encoder: Encoder  # the same one, unless the method `mbpa` has trained it
    head: Head
    adaptation: Adaptation
    specialists: tuple[Specialist, ...] = ()
    calibration: Calibration = Calibration()
    label_sizes: tuple[int, ...] = ()  # each label's examples in the memory; set by `with_memory_labels`
    speller: Speller = field(default_factory=Speller)  # of the memory's words, and set in the same way

    def episodes(self, rows: Rows, vectors: Vectors) -> tuple[Array, list[Episode[ClassificationExample]]]:
        """Turns rows into the memory's keys and episodes."""
        keyed = pooled_rows(self.key_encoder, rows, vectors)
        pooled = keyed if self.encoder is self.key_encoder else pooled_rows(self.encoder, rows, vectors)
        texts = texts_of(rows)
        starts = yield_to_requests(range(0, len(rows), 256))
        parts = (self.head.features(pooled[at : at + 256], texts[at : at + 256]) for at in starts)
        features = [one for part in parts for one in kept_features(part)]
        return key_of(keyed), list(map(Episode, yield_to_requests(rows), features))

    def features_of(self, episodes: Episodes) -> Tensor:
        features, head = [episode.features for episode in episodes], self.head
        if places := [at for at, episode in enumerate(episodes) if isinstance(episode, PooledEpisode)]:
            pooled = stacked_features([features[at] for at in places], head.weight)
            computed = head.features(pooled, texts_of([episodes[at].row for at in places]))
            for at, own in zip(places, kept_features(computed), strict=True):
                features[at] = own
        return stacked_features(features, head.weight)

    def encodes_like(self, other: "Classifier") -> bool:
        return (self.key_encoder.name, self.encoder.name) == (other.key_encoder.name, other.encoder.name)

    @cached_property
    def sizes(self) -> Tensor:
        """`label_sizes`, beside the weights."""
        return self.head.weight.new_tensor(self.label_sizes)

    def with_memory_labels(self, episodes: Episodes) -> "Classifier":
        """Keeps just the labels that the memory holds. A new one gets weights from its examples' mean."""
        return MemoryLabels(self).update([], episodes)

    def renamed(self, renamings: Sequence[tuple[str, str]]) -> Self:
        """Renames labels. Two that merge get one weight vector for both, until a task refits the head."""
        weights = dict(zip(self.head.labels, self.head.weight, strict=True))
        specialists = self.specialists
        for old, new in renamings:
            is_merged = old in weights and new in weights
            if is_merged:
                weights[new] = _merged(weights[new], weights.pop(old))
            weights = {new if label == old else label: weight for label, weight in weights.items()}
            specialists = tuple(
                replace(specialist, labels=[new if label == old else label for label in specialist.labels])
                for specialist in specialists
                if not (is_merged and {old, new} & set(specialist.labels))
            )
        head = replace(self.head, labels=list(weights), weight=torch.stack(list(weights.values())))
        return replace(self, head=head, specialists=specialists)

    def save_learned(self) -> dict[str, bytes]:
        """Saves all but the encoders, whose files are passed on as they are."""
        config = {
            "labels": self.head.labels,
            "adaptation": asdict(self.adaptation),
            "calibration": asdict(self.calibration),
            "shares": [specialist.share for specialist in self.specialists],
            "scales": [specialist.scale for specialist in self.specialists],
        }
        specialists = {_SPECIALIST_FILE.format(at): one.save() for at, one in enumerate(self.specialists)}
        return {HEAD_FILE: pack(self.head.tensors(), config), **specialists}

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        key_encoder = Encoder(pretrained.load_file(files, KEY_FILE, device))
        encoder = key_encoder
        if TASK_FILE in files:
            encoder = Encoder(pretrained.load_file(files, TASK_FILE, device))
        tensors, config = unpack(files[HEAD_FILE])
        head = Head.from_tensors(config["labels"], {name: one.to(device) for name, one in tensors.items()})
        scales = config.get("scales", [1.0] * len(config["shares"]))
        specialists = tuple(
            Specialist.load(files[_SPECIALIST_FILE.format(index)], share, scales[index], encoder)
            for index, share in enumerate(config["shares"])
        )
        calibration = Calibration(**config["calibration"])
        return cls(key_encoder, encoder, head, Adaptation(**config["adaptation"]), specialists, calibration)


class MemoryLabels:
    """Keeps a classifier's labels those of a changing memory, with no pass over the rows that stay."""

    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._trained = dict(zip(classifier.head.labels, classifier.head.weight, strict=True))
        self._imprinted: dict[str, Tensor] = {}
        self._episodes: dict[str, dict[int, Episode[ClassificationExample]]] = {}  # by label and by row
        self._speller = Speller()

    def update(self, removed: Episodes, added: Episodes) -> Classifier:
        """Gives the classifier for the memory after this change."""
        for row, _ in removed:
            del self._episodes[row.example.label][row.id]
            self._speller.remove(row.example.text)
        changed = {row.example.label for row, _ in removed}
        for part in yield_to_requests(added[at : at + 64] for at in range(0, len(added), 64)):
            for episode in part:
                changed.add(label := episode.row.example.label)
                self._episodes.setdefault(label, {})[episode.row.id] = episode
            self._speller.add(*(row.example.text for row, _ in part))
        for label in changed:
            if not self._episodes[label]:
                del self._episodes[label]
                self._imprinted.pop(label, None)
            elif label not in self._trained:
                self._imprinted[label] = self._imprinted_weight(list(self._episodes[label].values()))

        labels = [label for label in self._trained if label in self._episodes] + sorted(self._imprinted)
        head, weights = self._classifier.head, self._trained | self._imprinted
        weight = torch.stack([weights[label] for label in labels]) if labels else head.weight[:0]
        sizes = tuple(len(self._episodes[label]) for label in labels)
        head = replace(head, labels=labels, weight=weight)
        return replace(self._classifier, head=head, label_sizes=sizes, speller=self._speller)

    def _imprinted_weight(self, episodes: Episodes) -> Tensor:
        mean = self._classifier.features_of(episodes).mean(0)
        return self._classifier.calibration.typical_logit * mean / mean.square().sum().clamp(min=0.1)


def _merged(one: Tensor, other: Tensor) -> Tensor:
    """Adds two labels' weights, scaled so that their texts keep about the logits that they had.

    Their mean would halve those logits, and the texts would seem out of scope.
    """
    both, squares = one + other, one @ one + other @ other
    return both * squares / (both @ both).clamp(min=squares / 2 + 1e-9)  # a head's only two labels cancel out


def pooled_rows(
    encoder: Encoder,
    rows: Rows,
    vectors: Vectors,
    on_states: Callable[[Rows, list[Tensor]], None] | None = None,
) -> Tensor:
    """Encodes rows through the cache, to [rows, 3, width]. `on_states` gets the uncached ones' states."""

    def compute(missing: Rows) -> Array:
        encoding = encoder.encode([row.example.text for row in missing])
        if on_states:
            on_states(missing, encoding.states)
        return encoding.pooled.cpu().numpy()

    return torch.from_numpy(vectors.get(encoder.name, rows, compute)).view(len(rows), len(encoder.depths), -1)


def texts_of(rows: Rows) -> list[str]:
    return [row.example.text for row in rows]


def key_of(pooled: Tensor) -> Array:
    """Turns pooled layers into the memory's keys: the top layer, at unit length."""
    return functional.normalize(pooled[:, -1].float(), dim=1).cpu().numpy()
