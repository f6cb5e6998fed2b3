"""One version of a reader: its networks, and the files that hold them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import torch
from torch import Tensor

from everlearn.core.episodes import Array, Episode, Vectors
from everlearn.nn.adaptation import Adaptation, kept_features
from everlearn.nn.encoder import Encoder
from everlearn.nn.packing import pack, unpack
from everlearn.nn.pretrained import Pretrained, load_file
from everlearn.qa.example import QaExample
from everlearn.qa.features import Rows, cached_query_vectors, cached_span_features
from everlearn.qa.reader import Reader

KEY_FILE, READER_FILE, HEAD_FILE = "keys.safetensors", "reader.safetensors", "head.safetensors"
HEAD_STEPS = (1e-3, 3e-4)  # those worth trying, best guess first
_POSITIONS_ADAPTED_ON = 16


@dataclass(frozen=True)
class Calibration:
    """Figures taken from the memory and from held-out rows. Their names are stored with the weights."""

    topic_spread: float = 1.0  # weighs a passage's topic in the key as much as the question
    usual_distance: float | None = None  # between a stored question and its neighbours
    answer_bias: float = 0.0  # added to a familiar question's best span, against no answer
    safe_bias: float | None = None  # the largest that the unanswerable pairs of every task so far can bear
    slope: float = 1.0  # these two turn a score's logit into that of being right
    intercept: float = 0.0


@dataclass(frozen=True)
class Answerer:
    """A reader, the span head that was learned for it, and the encoder of the memory's keys."""

    key_encoder: Encoder
    reader: Reader
    head: Tensor  # [2, width]. The reader keeps its own too, for all that is unlike the memory
    adaptation: Adaptation
    calibration: Calibration = Calibration()

    def key_of(self, query_vectors: Tensor) -> Array:
        """Turns what `encode_queries` gives into the memory's keys."""
        questions, topics = query_vectors.float().chunk(2, 1)
        return torch.cat([questions, topics / self.calibration.topic_spread], 1).numpy()

    def episodes(self, rows: Rows, vectors: Vectors) -> tuple[Array, list[Episode[QaExample]]]:
        """Turns rows into the memory's keys and episodes."""
        features: list[Any] = []
        for start in range(0, len(rows), 1024):
            part = cached_span_features(self.reader, rows[start : start + 1024], vectors)
            features += kept_features(part[:, :_POSITIONS_ADAPTED_ON].to(self.head.device, copy=True))
        keys = self.key_of(cached_query_vectors(self.key_encoder, rows, vectors))
        return keys, list(map(Episode, rows, features))

    def save_learned(self) -> dict[str, bytes]:
        """Saves all but the two networks, whose files are passed on as they are."""
        config = {"adaptation": asdict(self.adaptation), "calibration": asdict(self.calibration)}
        return {HEAD_FILE: pack({"head": self.head}, config)}

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        tensors, config = unpack(files[HEAD_FILE])
        return cls(
            Encoder(load_file(files, KEY_FILE, device)),
            Reader(load_file(files, READER_FILE, device)),
            tensors["head"].to(device),
            Adaptation(**config["adaptation"]),
            Calibration(**config["calibration"]),
        )

    @classmethod
    def from_backbones(cls, encoder: Pretrained, backbone: Pretrained, adaptation: Adaptation) -> Self:
        """Makes one that has learned nothing: its head is the reader's own."""
        reader = Reader(backbone)
        return cls(Encoder(encoder), reader, reader.output.weight, adaptation)
