"""The words and act features that an SCLSTM knows. Both only grow, so old weights keep their places."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from everlearn.core.text import UNSPACED
from everlearn.generation.shapes import OPEN, PLACEHOLDER, Part, Shape
from everlearn.generation.surface import SENTENCE_START, capitalized
from everlearn.generation.templates import Aligned

BOUNDARY, UNKNOWN = 0, 1  # one token both starts and ends a sentence

_GLUE = "<glue>"  # before a placeholder that follows no space, as in "£[price]"
_TOKEN = re.compile(rf"( ?)({PLACEHOLDER.pattern}|[{UNSPACED}]|(?:(?![{UNSPACED}])[\w'’])+|\S)")


@dataclass
class Lexicon:
    words: dict[str, int] = field(default_factory=lambda: {"<s>": BOUNDARY, "<unknown>": UNKNOWN})
    features: dict[str, int] = field(default_factory=lambda: {"domain:": 0})  # no layer may be empty

    def add(self, rows: Sequence[Aligned]) -> None:
        # Sorted, since words in the order of their coming would spell the rows out in the weights' file.
        for word in sorted({word for row in rows for word in tokenize(row.template)}):
            self.words.setdefault(word, len(self.words))
        for row in rows:
            for feature in _features(row.shape):
                self.features.setdefault(feature, len(self.features))

    def word_ids(self, template: str) -> list[int]:
        return [BOUNDARY, *(self.words.get(word, UNKNOWN) for word in tokenize(template)), BOUNDARY]

    def feature_ids(self, shape: Shape) -> list[int]:
        return [self.features[feature] for feature in _features(shape) if feature in self.features]

    def features_said(self) -> list[int]:
        """For each word, its feature if it is a placeholder, or else -1."""
        return [self.features.get(word, -1) for word in self.words]

    def covers(self, shape: Shape) -> bool:
        """False if the network would not even see a part of the shape, and so say nothing of it."""
        return all(feature in self.features for feature in _features(shape))

    def to_json(self) -> dict[str, Any]:
        return {"words": list(self.words), "features": list(self.features)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(*({name: at for at, name in enumerate(stored[key])} for key in ("words", "features")))


def tokenize(template: str) -> list[str]:
    """Each word carries the space before it, so that joining the tokens gives the sentence back."""
    tokens: list[str] = []
    for space, token in _TOKEN.findall(" " + SENTENCE_START.sub(_uncapitalized, template)):
        if not token.startswith(OPEN):
            tokens.append(space + token)
        else:
            tokens += [token] if space else [_GLUE, token]
    return tokens


def detokenize(tokens: list[str]) -> str:
    pieces = [
        " " + token if token.startswith(OPEN) and previous != _GLUE else token
        for previous, token in zip(["", *tokens], tokens, strict=False)
        if token != _GLUE
    ]
    return capitalized("".join(pieces).strip())


def _uncapitalized(match: re.Match[str]) -> str:
    word = match[0]
    return word if re.match(r"I\b", word) or word[1:] != word[1:].lower() else word.lower()


def _item(part: Part) -> str:
    return part.placeholder or f"{part.intent}:{part.slot}:{part.value.lower() or part.form}"


def _features(shape: Shape) -> list[str]:
    """Domains apart from items, so that a new domain starts with the slots of the old ones."""
    return [*sorted({f"domain:{part.domain}" for part in shape}), *map(_item, shape)]
