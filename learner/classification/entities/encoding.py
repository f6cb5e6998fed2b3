"""Encodes the rows that one task's tagger needs. Words' states are too large for SQL, so they stay in RAM."""

from collections.abc import Callable, Sequence

from everlearn.classification.classifier import Rows
from everlearn.classification.entities.features import Passage, passages_of
from everlearn.core.reports import Progress
from everlearn.nn.encoder import Encoder, Encoding
from everlearn.nn.pretrained import Pretrained

_TEXTS_AT_ONCE = 64


class PassageEncoder(Encoder):
    """An encoder that keeps the passages of each text that it encodes."""

    def __init__(self, pretrained: Pretrained, on_progress: Callable[[Progress], None]) -> None:
        super().__init__(pretrained)
        self._on_progress = on_progress
        self._kept: dict[str, list[Passage]] = {}

    def encode(self, texts: Sequence[str]) -> Encoding:
        encoding, tokens = self.encode_tokens(texts)
        for text, own in zip(texts, tokens, strict=True):
            self._kept[text] = passages_of(self, text, own, lambda: None)
        return encoding

    def passages(self, rows: Rows) -> list[list[Passage]]:
        """Gives each row's passages, and encodes the texts that are not kept yet."""
        texts = [row.example.text for row in rows]
        missing = sorted(dict.fromkeys(text for text in texts if text not in self._kept), key=len)
        for at in range(0, len(missing), _TEXTS_AT_ONCE):
            self._on_progress(Progress(stage="encoding words", fraction=at / len(missing)))
            self.encode(missing[at : at + _TEXTS_AT_ONCE])
        return [self._kept[text] for text in texts]
