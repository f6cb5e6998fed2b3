"""The tagger's network: a two-way LSTM over the words' frozen states.

It reads each word's states at the encoder's three depths, the word's shape, and the expected entities.
Viterbi decoding then turns its BIOES tags into whole spans. On validation rows of RESTAURANTS-8k and SNIPS,
none of these gained on both sets: a CRF, a scorer of whole spans, convolutions, or a list of seen values as
input.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from everlearn.classification.entities.features import SHAPES, Passage
from everlearn.classification.entities.tags import POSITIONS

WIDTH = 128
_DROPOUT = 0.3


class TaggerNetwork(nn.Module):
    """Scores each word's tags. A tag's score has parts for its class and its position, so few rows go far."""

    mean: Tensor
    scale: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.projection = nn.Linear(features, WIDTH)
        self.shapes = nn.Parameter(0.1 * torch.randn(SHAPES, WIDTH))
        self.forwards = nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.backwards = nn.LSTM(WIDTH, WIDTH, batch_first=True)
        self.shared = nn.Linear(2 * WIDTH, POSITIONS + 2)  # also: being outside, and being what is expected
        # Each of these has a row for each class, so that a later task can add one.
        self.by_class = nn.ParameterDict(
            {
                "expected": 0.3 * torch.randn(classes, WIDTH),
                "word": 0.03 * torch.randn(classes, POSITIONS + 1, 2 * WIDTH),
                "passage": 0.03 * torch.randn(classes, 2 * WIDTH),
            }
        )

    def forward(
        self, passages: Sequence[Passage], expected: Tensor, noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Gives the tags' logits, one word after another, and a summary of each passage.

        `expected` is [passages, classes]. `noise` multiplies the words' standardized states.
        """
        device, by_class = self.mean.device, self.by_class
        lengths = [len(passage.words) for passage in passages]
        states = (torch.cat([passage.states for passage in passages]).to(device) - self.mean) * self.scale
        words = self.projection(states if noise is None else states * noise)
        words = words + self.shapes[torch.cat([passage.shapes for passage in passages]).to(device)]
        owners = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths)).to(device)
        words = self._dropped(words + (expected @ by_class["expected"])[owners])

        texts = words.split(lengths)
        onward = self.forwards(pad_sequence(list(texts), True))[0]
        back = self.backwards(pad_sequence([text.flip(0) for text in texts], True))[0]
        places = torch.tensor([(at, length - 1 - at) for length in lengths for at in range(length)]).to(
            device
        )
        words = self._dropped(torch.cat([onward[owners, places[:, 0]], back[owners, places[:, 1]]], 1))
        sums = words.new_zeros(len(lengths), 2 * WIDTH).index_add(0, owners, words)
        summaries = sums / words.new_tensor(lengths)[:, None]

        positions, outside, is_expected = self.shared(words).split([POSITIONS, 1, 1], 1)
        own = functional.linear(words, by_class["word"].flatten(0, 1)).view(len(words), -1, POSITIONS + 1)
        classes = own[..., -1] + (summaries @ by_class["passage"].T)[owners]
        classes = classes + expected[owners] * (1 + is_expected)
        tags = own[..., :-1] + classes[..., None] + positions[:, None]
        return torch.cat([outside, tags.flatten(1)], 1), summaries

    def _dropped(self, states: Tensor) -> Tensor:
        return functional.dropout(states, _DROPOUT) if self.training else states
