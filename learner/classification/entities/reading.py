"""Encodes the rows that one task's tagger needs. Words' states are too large for SQL, so they stay in RAM."""

from collections.abc import Callable

from everlearn.classification.classifier import Rows
from everlearn.classification.entities.features import Passage, read
from everlearn.core.reports import Progress
from everlearn.nn.encoder import Encoder


class Reader:
    """Gives rows' passages, and encodes each text once."""

    def __init__(self, encoder: Encoder, on_progress: Callable[[Progress], None]) -> None:
        self._encoder, self._on_progress = encoder, on_progress
        self._kept: dict[str, list[Passage]] = {}

    def passages(self, rows: Rows) -> list[list[Passage]]:
        texts = [row.example.text for row in rows]
        missing = sorted(dict.fromkeys(text for text in texts if text not in self._kept), key=len)
        before = len(self._kept)

        def report() -> None:
            done = (len(self._kept) - before) / len(missing)
            self._on_progress(Progress(stage="encoding words", fraction=done))

        for text, passages in zip(missing, read(self._encoder, missing, report), strict=True):
            self._kept[text] = passages
        return [self._kept[text] for text in texts]
