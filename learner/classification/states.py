"""The encoder's middle states, which specialists start from. They are too large for SQL."""

from collections.abc import Callable

from torch import Tensor

from everlearn.classification.classifier import Rows
from everlearn.core.reports import Progress
from everlearn.nn.encoder import Encoder

_MAX_OFFERED = 4_000
_ROWS_AT_ONCE = 64


class MiddleStates:
    """Keeps rows' middle states in RAM for one task."""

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
