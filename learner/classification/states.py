"""What one task keeps in RAM of each row: its features, and the middle states that specialists start from."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from everlearn.classification.classifier import Rows
from everlearn.core.episodes import Array, ExampleT, Vectors
from everlearn.core.examples import Row
from everlearn.core.reports import Progress
from everlearn.nn.encoder import Encoder

_MAX_OFFERED = 4_000
_ROWS_AT_ONCE = 64


class KeptVectors:
    """Reads each stored vector once, since every fold needs nearly all of them."""

    def __init__(self, stored: Vectors) -> None:
        self._stored = stored
        self._kept: dict[str, dict[int, NDArray[np.float16]]] = {}

    def get(
        self, encoder: str, rows: Sequence[Row[ExampleT]], compute: Callable[[Sequence[Row[ExampleT]]], Array]
    ) -> NDArray[np.float16]:
        kept = self._kept.setdefault(encoder, {})
        if missing := [row for row in rows if row.id not in kept]:
            kept.update(
                zip((row.id for row in missing), self._stored.get(encoder, missing, compute), strict=True)
            )
        return np.array([kept[row.id] for row in rows])


class MiddleStates:
    """Keeps rows' middle states, which are too large for SQL."""

    def __init__(self, encoder: Encoder, on_progress: Callable[[Progress], None]) -> None:
        self.encoder = encoder
        self.on_progress = on_progress
        self._kept: dict[int, Tensor] = {}

    def offer(self, rows: Rows, states: list[Tensor]) -> None:
        """Keeps the states that came with encoding new rows, in case they turn out to need a specialist."""
        if len(self._kept) < _MAX_OFFERED:
            self._keep(rows, states)

    def of(self, rows: Rows) -> list[Tensor]:
        """Gives the rows' states, and encodes the rows that are not kept yet."""
        missing = [row for row in rows if row.id not in self._kept]
        missing.sort(key=lambda row: len(row.example.text))
        for start in range(0, len(missing), _ROWS_AT_ONCE):
            self.on_progress(Progress(stage="encoding", fraction=start / len(missing)))
            part = missing[start : start + _ROWS_AT_ONCE]
            self._keep(part, self.encoder.encode([row.example.text for row in part]).states)
        return [self._kept[row.id] for row in rows]

    def _keep(self, rows: Rows, states: list[Tensor]) -> None:
        self._kept |= {row.id: text.cpu() for row, text in zip(rows, states, strict=True)}
