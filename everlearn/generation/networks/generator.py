"""What ARPER and the server need from a backbone, in shapes and templates, and how one is made or loaded."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from everlearn.generation.networks.recurrent import NETWORKS, RecurrentGenerator
from everlearn.generation.networks.transformer import BASE_FILE, TransformerGenerator
from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from everlearn.nn import pretrained


class Generator(Protocol):
    @property
    def trainable(self) -> nn.Module:
        """The weights that training changes."""

    @property
    def words(self) -> int:
        """How many it has learned to say."""

    @property
    def batches_at_once(self) -> int:
        """How many threads should call `losses` at once. With 1, it spreads over the cores by itself."""

    def can_spell(self, row: Aligned) -> bool: ...

    def grow(self, rows: Sequence[Aligned]) -> None:
        """Makes room for what is new in the rows. Old weights keep their places, in the leading corner."""

    def encode(self, rows: Sequence[Aligned]) -> Sequence[Any]:
        """Rows as `losses` takes them. The `len` of each tells how much work it is."""

    def losses(self, rows: Sequence[Any], by_row: bool = False) -> Tensor:
        """Each row's mean cross-entropy over its tokens. Set `by_row` to use the method of that name."""

    def by_row(self, seen: Tensor, rows: Sequence[Any]) -> Tensor:
        """What a layer took or gave in `losses`, as [rows, tokens, ...]. Padding has no gradient."""

    def propose(
        self, shapes: Sequence[Shape], is_wide: bool = False, check: Callable[[], None] = lambda: None
    ) -> list[list[str]]:
        """Gives each shape's beam, best first: the same in any batch. A wide one is twice the size."""

    def greedy(self, shapes: Sequence[Shape]) -> list[str]:
        """The network's own template for each shape, with no help: for scoring it, never for serving."""

    def settle(self) -> None:
        """Gives up training and saving, for faster decoding."""

    def save(self) -> dict[str, bytes]: ...


def untrained_generator(backbone: str, device: torch.device) -> Generator:
    if backbone in NETWORKS:
        return RecurrentGenerator.untrained(backbone, device)
    return TransformerGenerator.untrained(pretrained.download(backbone, "writer"), device)


def load_generator(files: Mapping[str, bytes], device: torch.device) -> Generator:
    return (TransformerGenerator if BASE_FILE in files else RecurrentGenerator).load(files, device)
