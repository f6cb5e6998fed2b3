"""A generation backbone: all that ARPER and the server need from a network, in shapes and templates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from everlearn.generation.shapes import Shape
from everlearn.generation.surface import detokenize
from everlearn.generation.templates import Aligned
from everlearn.models.generation.beam import MAX_TOKENS, beam_search
from everlearn.models.generation.lexicon import UNKNOWN, Lexicon
from everlearn.models.generation.sclstm import Sclstm
from everlearn.models.packing import pack, unpack

_FILE = "generator.safetensors"
_SENTENCES_AT_ONCE = 512


@dataclass(frozen=True, slots=True)
class Encoded:
    words: Tensor
    features: list[int]


class Proposal(NamedTuple):
    template: str
    log_prob: float


class Generator:
    def __init__(self, lexicon: Lexicon, network: Sclstm) -> None:
        self.lexicon = lexicon
        self._adopt(network)

    @classmethod
    def untrained(cls, rows: Sequence[Aligned], device: torch.device) -> Self:
        lexicon = Lexicon()
        lexicon.add(rows)
        return cls(lexicon, Sclstm(len(lexicon.words), len(lexicon.features)).to(device))

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        tensors, config = unpack(files[_FILE])
        lexicon = Lexicon.from_json(config["lexicon"])
        network = Sclstm(len(lexicon.words), len(lexicon.features), config["width"])
        network.load_state_dict(tensors)
        return cls(lexicon, network.to(device))

    def save(self) -> dict[str, bytes]:
        config = {"backbone": "sclstm", "width": self.network.width, "lexicon": self.lexicon.to_json()}
        return {_FILE: pack(self.network.state_dict(), config)}

    def grow(self, rows: Sequence[Aligned]) -> None:
        self.lexicon.add(rows)
        self._adopt(self.network.grown(len(self.lexicon.words), len(self.lexicon.features)))

    def encode(self, rows: Sequence[Aligned]) -> list[Encoded]:
        return [
            Encoded(
                torch.tensor(self.lexicon.word_ids(row.template)[: MAX_TOKENS + 1]),
                self.lexicon.feature_ids(row.shape),
            )
            for row in rows
        ]

    def losses(self, rows: Sequence[Encoded]) -> Tensor:
        """Each row's mean cross-entropy over its tokens."""
        order = sorted(range(len(rows)), key=lambda index: -len(rows[index].words))
        ordered, device = [rows[index] for index in order], self.network.device
        inputs = pack_sequence([row.words[:-1].to(device) for row in ordered])
        targets = pack_sequence([row.words[1:] for row in ordered]).data.to(device)
        logits = self.network(inputs, self._acts([row.features for row in ordered]))
        # Held-out rows hold words that were never trained, which say nothing about the training.
        token_losses = functional.cross_entropy(logits, targets, reduction="none", ignore_index=UNKNOWN)
        owners = torch.tensor([index for size in inputs.batch_sizes.tolist() for index in order[:size]])
        owners = owners.to(device)
        return token_losses.new_zeros(len(rows)).index_add(0, owners, token_losses) / torch.bincount(owners)

    def propose(self, shapes: Sequence[Shape], width: int) -> list[list[Proposal]]:
        """For each shape, up to `width` templates, best first, and unchecked."""
        words = list(self.lexicon.words)
        step = max(_SENTENCES_AT_ONCE // width, 1)
        proposals = []
        for start in range(0, len(shapes), step):
            acts = self._acts([self.lexicon.feature_ids(shape) for shape in shapes[start : start + step]])
            for sentences in beam_search(self.network, acts, width):
                proposals.append(
                    [Proposal(detokenize([words[index] for index in ids]), score) for ids, score in sentences]
                )
        return proposals

    def _adopt(self, network: Sclstm) -> None:
        network.says.copy_(torch.tensor(self.lexicon.features_said()))
        self.network = network.eval()

    def _acts(self, features: list[list[int]]) -> Tensor:
        acts = torch.zeros(len(features), len(self.lexicon.features))
        rows = [row for row, ids in enumerate(features) for _ in ids]
        columns = [index for ids in features for index in ids]
        acts.index_put_(
            tuple(torch.tensor([rows, columns], dtype=torch.long)), torch.tensor(1.0), accumulate=True
        )
        return acts.to(self.network.output.weight)
