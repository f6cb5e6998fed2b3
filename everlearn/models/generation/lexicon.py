"""The words and act features that an SCLSTM knows. Both only grow, so old weights keep their places."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from everlearn.generation.shapes import Part, Shape
from everlearn.generation.surface import tokenize
from everlearn.generation.templates import Aligned

BOUNDARY, UNKNOWN = 0, 1  # one token both starts and ends a sentence


@dataclass
class Lexicon:
    words: dict[str, int] = field(default_factory=lambda: {"<s>": BOUNDARY, "<unknown>": UNKNOWN})
    features: dict[str, int] = field(default_factory=dict)
    domains: dict[str, set[str]] = field(default_factory=dict)  # the kinds of item met in each

    def add(self, rows: Sequence[Aligned]) -> None:
        # Sorted, since words in the order of their coming would spell the rows out in the weights' file.
        for word in sorted({word for row in rows for word in tokenize(row.template)}):
            self.words.setdefault(word, len(self.words))
        for row in rows:
            for feature in _features(row.shape):
                self.features.setdefault(feature, len(self.features))
            for part in row.shape:
                self.domains.setdefault(part.domain, set()).add(_item(part))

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

    def placed(self, shape: Shape) -> Shape:
        """Gives the parts with no domain the earliest one learned that knows most of them."""
        homeless = {_item(part) for part in shape if not part.domain}
        if not homeless or not self.domains:
            return shape
        named = {part.domain for part in shape}
        home = max(self.domains, key=lambda domain: (len(homeless & self.domains[domain]), domain in named))
        return tuple(part if part.domain else part._replace(domain=home) for part in shape)

    def to_json(self) -> dict[str, Any]:
        domains = [[domain, sorted(items)] for domain, items in self.domains.items()]
        return {"words": list(self.words), "features": list(self.features), "domains": domains}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            {word: index for index, word in enumerate(stored["words"])},
            {feature: index for index, feature in enumerate(stored["features"])},
            {domain: set(items) for domain, items in stored["domains"]},
        )


def _item(part: Part) -> str:
    return part.placeholder or f"{part.intent}:{part.slot}:{part.form}"


def _features(shape: Shape) -> list[str]:
    """Domains apart from items, so that a new domain starts with the slots of the old ones."""
    return [*sorted({f"domain:{part.domain}" for part in shape}), *map(_item, shape)]
