"""The backbones that start from nothing, SCLSTM and SCVAE, as generators."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence, pack_sequence, pad_packed_sequence

from everlearn.generation.networks.beam import beam_search
from everlearn.generation.networks.lexicon import BOUNDARY, UNKNOWN, Lexicon, detokenize
from everlearn.generation.networks.sclstm import Sclstm
from everlearn.generation.networks.scvae import Scvae
from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from everlearn.nn.device import one_thread
from everlearn.nn.packing import pack, unpack

NETWORKS: dict[str, type[Sclstm]] = {"sclstm": Sclstm, "scvae": Scvae}

_FILE = "generator.safetensors"
_BEAM_WIDTH = 8
_ACTS_AT_ONCE = 64
_MAX_TOKENS = 80


@dataclass(frozen=True, slots=True)
class Encoded:
    words: Tensor
    features: list[int]

    def __len__(self) -> int:
        return len(self.words)


class RecurrentGenerator:
    batches_at_once = 1

    def __init__(self, backbone: str, lexicon: Lexicon, network: Sclstm) -> None:
        self._backbone = backbone
        self._lexicon = lexicon
        self._adopt(network)

    @classmethod
    def untrained(cls, backbone: str, device: torch.device) -> Self:
        lexicon = Lexicon()
        return cls(
            backbone, lexicon, NETWORKS[backbone](len(lexicon.words), len(lexicon.features)).to(device)
        )

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        tensors, config = unpack(files[_FILE])
        lexicon = Lexicon.from_json(config["lexicon"])
        network = NETWORKS[config["backbone"]](len(lexicon.words), len(lexicon.features), config["width"])
        network.load_state_dict(tensors)
        return cls(config["backbone"], lexicon, network.to(device))

    def save(self) -> dict[str, bytes]:
        config = {
            "backbone": self._backbone,
            "width": self.trainable.width,
            "lexicon": self._lexicon.to_json(),
        }
        return {_FILE: pack(self.trainable.state_dict(), config)}

    @property
    def words(self) -> int:
        return len(self._lexicon.words)

    def can_spell(self, row: Aligned) -> bool:
        return True

    def grow(self, rows: Sequence[Aligned]) -> None:
        self._lexicon.add(rows)
        larger = type(self.trainable)(self.words, len(self._lexicon.features), self.trainable.width)
        self._adopt(larger.to(self.trainable.device).starting_from(self.trainable))

    def encode(self, rows: Sequence[Aligned]) -> list[Encoded]:
        return [
            Encoded(
                torch.tensor(self._lexicon.word_ids(row.template)[: _MAX_TOKENS + 1]),
                self._lexicon.feature_ids(row.shape),
            )
            for row in rows
        ]

    def losses(self, rows: Sequence[Encoded], by_row: bool = False) -> Tensor:
        order = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        ordered, device = [rows[index] for index in order], self.trainable.device
        inputs = pack_sequence([row.words[:-1].to(device) for row in ordered])
        targets = pack_sequence([row.words[1:] for row in ordered]).data.to(device)
        logits, penalties = self.trainable(inputs, self._acts([row.features for row in ordered]))
        # Held-out rows hold words that were never trained, which say nothing about the training.
        token_losses = functional.cross_entropy(logits, targets, reduction="none", ignore_index=UNKNOWN)
        owners = torch.tensor([index for size in inputs.batch_sizes.tolist() for index in order[:size]])
        owners = owners.to(device)
        totals = penalties[torch.tensor(order).argsort()].index_add(0, owners, token_losses)
        means: Tensor = totals / totals.new_tensor([len(row) - 1 for row in rows])
        return means

    def by_row(self, seen: Tensor, rows: Sequence[Encoded]) -> Tensor:
        if len(seen) == len(rows):  # from a layer that reads the act, once
            return seen[:, None]
        sizes = pack_sequence([row.words[1:] for row in rows], enforce_sorted=False).batch_sizes
        return pad_packed_sequence(PackedSequence(seen, sizes), batch_first=True)[0]

    def propose(
        self, shapes: Sequence[Shape], is_wide: bool = False, check: Callable[[], None] = lambda: None
    ) -> list[list[str]]:
        known = [shape for shape in shapes if self._lexicon.covers(shape)]
        beams = dict(
            zip(known, self._decode(known, 2 * _BEAM_WIDTH if is_wide else _BEAM_WIDTH, check), strict=True)
        )
        return [beams.get(shape, []) for shape in shapes]

    def greedy(self, shapes: Sequence[Shape]) -> list[str]:
        return ["".join(beam) for beam in self._decode(shapes, 1)]

    def settle(self) -> None:
        self.trainable.requires_grad_(False)

    @one_thread()
    def _decode(
        self, shapes: Sequence[Shape], width: int, check: Callable[[], None] = lambda: None
    ) -> list[list[str]]:
        def start(features: Sequence[list[int]]) -> _Decoding:
            return _Decoding(self.trainable, self._acts(features))

        words, acts = list(self._lexicon.words), [self._lexicon.feature_ids(shape) for shape in shapes]
        return [
            [detokenize([words[index] for index in sentence]) for sentence in beam]
            for first in range(0, len(acts), _ACTS_AT_ONCE)
            for beam in beam_search(start, acts[first : first + _ACTS_AT_ONCE], width, check)
        ]

    def _adopt(self, network: Sclstm) -> None:
        network.says.copy_(torch.tensor(self._lexicon.features_said()))
        self.trainable = network.eval()

    def _acts(self, features: Sequence[list[int]]) -> Tensor:
        acts = torch.zeros(len(features), len(self._lexicon.features))
        rows = [row for row, ids in enumerate(features) for _ in ids]
        columns = [index for ids in features for index in ids]
        acts.index_put_(
            tuple(torch.tensor([rows, columns], dtype=torch.long)), torch.tensor(1.0), accumulate=True
        )
        return acts.to(self.trainable.device)


class _Decoding:
    end = BOUNDARY

    def __init__(self, network: Sclstm, acts: Tensor) -> None:
        self.max_tokens = [_MAX_TOKENS] * len(acts)
        self._network = network
        self._state = network.start(acts)
        self._last = torch.full((len(acts),), BOUNDARY, device=acts.device)

    def next_tokens(self, count: int) -> tuple[Tensor, Tensor]:
        log_probs, self._state = self._network.advance(self._last, self._state)
        log_probs[:, UNKNOWN] = -torch.inf
        return log_probs.topk(min(count, log_probs.shape[1]))

    def follow(self, act: int, state: None, token: int) -> None:
        return None

    def extend(self, parents: list[int], tokens: list[int]) -> None:
        self._state = self._state.select(self._last.new_tensor(parents))
        self._last = self._last.new_tensor(tokens)
