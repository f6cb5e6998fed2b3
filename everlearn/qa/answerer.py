"""One version of a reader: its networks, and the files that hold them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

import torch
from torch import Tensor

from everlearn.core.episodes import Array, Episode, Vectors
from everlearn.nn import pretrained
from everlearn.nn.adaptation import Adaptation
from everlearn.nn.encoder import Encoder
from everlearn.nn.packing import pack, unpack
from everlearn.qa.example import QaExample
from everlearn.qa.reader import Reader
from everlearn.qa.traces import Rows, stored_candidates, stored_cues

KEY_FILE, READER_FILE, HEAD_FILE = "keys.safetensors", "reader.safetensors", "head.safetensors"
HEAD_STEPS = (1e-3, 3e-4)  # those worth trying, best guess first
_POSITIONS_ADAPTED_ON = 16


@dataclass(frozen=True)
class Calibration:
    topic_spread: float = 1.0  # weighs a passage's topic in the key as much as the question
    usual_distance: float | None = None  # between a stored question and its neighbours
    answer_bias: float = 0.0  # added to a familiar question's best span, against no answer
    slope: float = 1.0  # these two turn a score's logit into that of being right
    intercept: float = 0.0


@dataclass(frozen=True)
class Answerer:
    keys: Encoder
    reader: Reader
    head: Tensor  # [2, width]. The reader keeps its own too, for all that is unlike the memory
    adaptation: Adaptation
    calibration: Calibration = Calibration()

    def key_of(self, cues: Tensor) -> Array:
        asked, width = cues.float(), self.keys.pretrained.width
        return torch.cat([asked[:, :width], asked[:, width:] / self.calibration.topic_spread], 1).numpy()

    def episodes(self, rows: Rows, vectors: Vectors) -> tuple[Array, list[Episode[QaExample]]]:
        """The rows as the memory holds them, and their keys."""
        parts = (rows[start : start + 1024] for start in range(0, len(rows), 1024))
        kept = (
            stored_candidates(self.reader, part, vectors)[:, :_POSITIONS_ADAPTED_ON].clone() for part in parts
        )
        features = [row for part in kept for row in part.numpy()]
        return self.key_of(stored_cues(self.keys, rows, vectors)), list(map(Episode, rows, features))

    def save_learned(self) -> dict[str, bytes]:
        """All but the two networks, whose files are passed on as they are."""
        config = {"adaptation": asdict(self.adaptation), "calibration": asdict(self.calibration)}
        return {HEAD_FILE: pack({"head": self.head}, config)}

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        tensors, config = unpack(files[HEAD_FILE])
        return cls(
            Encoder(pretrained.load_file(files, KEY_FILE, device)),
            Reader(pretrained.load_file(files, READER_FILE, device)),
            tensors["head"].to(device),
            Adaptation(**config["adaptation"]),
            Calibration(**config["calibration"]),
        )

    @classmethod
    def untaught(
        cls, keys: pretrained.Pretrained, reader: pretrained.Pretrained, adaptation: Adaptation
    ) -> Self:
        ready = Reader(reader)
        return cls(Encoder(keys), ready, ready.output.weight, adaptation)
