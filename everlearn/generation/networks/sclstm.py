"""The semantically conditioned LSTM of Wen et al. (2015), with layers that can grow.

One departure: saying a placeholder always takes one off its item's count. The published reading gate has
to learn that, which takes more rows than most users have. The gate still handles everything else.
"""

from contextlib import nullcontext
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from everlearn.generation.networks.unrolled import Unrolled
from everlearn.nn.device import in_bf16


class State(NamedTuple):
    """The recurrent state of each sentence in a batch."""

    hidden: Tensor
    cell: Tensor
    remaining: Tensor  # the act's features, which the reading gate uses up word by word

    def select(self, rows: Tensor | slice) -> "State":
        return State(self.hidden[rows], self.cell[rows], self.remaining[rows])


class Sclstm(nn.Module):
    """An LSTM that also reads what is left of its act. Its attributes' names are keys in stored weights."""

    says: Tensor  # for each word, the feature that it uses up, or -1

    def __init__(self, words: int, features: int, width: int = 128) -> None:
        super().__init__()
        self.width = width
        self.dropout = nn.Dropout(0.0)
        self.embedding = nn.Embedding(words, width)
        # The four LSTM gates, and after them the reading gate, which grows with the features.
        self.from_word = nn.Linear(width, 4 * width + features)
        self.from_hidden = nn.Linear(width, 4 * width + features, bias=False)
        self.from_act = nn.Linear(features, width, bias=False)
        self.first_hidden = nn.Linear(features, width, bias=False)
        self.output = nn.Linear(width, words)
        self.register_buffer("says", torch.full((words,), -1))
        with torch.no_grad():
            self.embedding.weight.mul_(0.3)
            self.from_word.bias[4 * width :] = 5.0  # a feature stays until the gate learns when it is said
            nn.init.uniform_(self.from_act.weight, -0.1, 0.1)
            nn.init.uniform_(self.first_hidden.weight, -0.1, 0.1)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    @torch.no_grad()
    def starting_from(self, smaller: "Sclstm") -> Self:
        """Copies a smaller network's weights into the leading rows and columns of each tensor."""
        for old, new in zip(smaller.parameters(), self.parameters(), strict=True):
            new[tuple(slice(size) for size in old.shape)] = old
        return self

    def start(self, acts: Tensor) -> State:
        hidden = torch.tanh(self.first_hidden(acts))
        return State(hidden, torch.zeros_like(hidden), acts)

    def start_known(self, words: PackedSequence, acts: Tensor) -> tuple[State, Tensor]:
        """Gives the first state for sentences whose words are known, and what it adds to each one's loss."""
        return self.start(acts), acts.new_zeros(len(acts))

    def advance(self, words: Tensor, state: State) -> tuple[Tensor, State]:
        """Takes one step, and gives the log-probabilities of the word after `words`."""
        state = self._step(self.from_word(self.embedding(words)), self._consumed(words), state)
        return self.output(state.hidden).log_softmax(-1), state

    def forward(self, words: PackedSequence, acts: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the logits after each packed word, and each row's penalty. `acts` are in packed order."""
        state, penalties = self.start_known(words, acts)
        run = self._fused if self.training else self._stepwise
        hidden = run(words.data, words.batch_sizes.tolist(), state)
        with in_bf16(self.device) if self.training else nullcontext():
            return self.output(self.dropout(hidden)).float(), penalties

    def _fused(self, words: Tensor, sizes: list[int], state: State) -> Tensor:
        distinct, places = words.unique(return_inverse=True)  # a batch repeats most of its words
        inputs = self.from_word(self.dropout(self.embedding(distinct))).index_select(0, places)
        weights = self.from_hidden.weight, self.from_act.weight
        hidden: Tensor = Unrolled.apply(  # type: ignore[no-untyped-call]
            inputs, state.hidden, *weights, state.remaining, self._consumed(words), sizes
        )
        return hidden

    def _stepwise(self, words: Tensor, sizes: list[int], state: State) -> Tensor:
        """Runs the layers one step at a time, since the Fisher information needs each layer's own call."""
        inputs = self.from_word(self.embedding(words)).split(sizes)
        outputs = []
        for step_inputs, step_consumed in zip(inputs, self._consumed(words).split(sizes), strict=True):
            if len(step_inputs) < len(state.hidden):
                state = state.select(slice(len(step_inputs)))
            state = self._step(step_inputs, step_consumed, state)
            outputs.append(state.hidden)
        return torch.cat(outputs)

    def _consumed(self, words: Tensor) -> Tensor:
        features = functional.one_hot(self.says[words] + 1, self.from_act.in_features + 1)
        return features[:, 1:].to(self.output.weight.dtype)

    def _step(self, from_word: Tensor, consumed: Tensor, state: State) -> State:
        gates = (from_word + self.from_hidden(state.hidden)).sigmoid_()
        sizes = [*[self.width] * 4, state.remaining.shape[1]]
        input_gate, forget_gate, output_gate, candidate, reading_gate = gates.split(sizes, -1)
        remaining = (reading_gate * state.remaining - consumed).relu()
        # 2σ(x) - 1 is tanh(x/2), so one sigmoid serves all five.
        cell = forget_gate * state.cell + input_gate * (2 * candidate - 1)
        cell = cell + torch.tanh(self.from_act(remaining))
        return State(output_gate * torch.tanh(cell), cell, remaining)
