"""The semantically conditioned variational autoencoder of Tseng et al. (2018).

An SCLSTM whose first state also comes from a latent vector, the plan. In training it is drawn from the
sentence itself. Everywhere else it is the mean of the act's prior, so the same act gets the same words.
"""

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn import functional
from torch.nn.utils.rnn import PackedSequence

from everlearn.generation.networks.sclstm import Sclstm, State

_ANNEALING_STEPS = 100  # the full KL term from the start would leave the plan unused


class Scvae(Sclstm):
    """An `Sclstm` with a latent vector. Its attributes' names are keys in stored weights."""

    steps: Tensor

    def __init__(self, words: int, features: int, width: int = 128) -> None:
        super().__init__(words, features, width)
        self.reader = nn.LSTM(width, width, bidirectional=True)
        # The act comes last in each input, since a grown layer keeps its old weights in front.
        self.recognition = nn.Linear(2 * width + features, 2 * width)
        self.prior = nn.Linear(features, 2 * width)
        self.from_plan = nn.Linear(width, width)
        self.act_of_plan = nn.Linear(width, features)
        self.register_buffer("steps", torch.tensor(0))

    def start(self, acts: Tensor) -> State:
        return self._first_state(acts, _normal(self.prior(acts)).mean)

    def start_known(self, words: PackedSequence, acts: Tensor) -> tuple[State, Tensor]:
        if not self.training:
            return super().start_known(words, acts)
        _, (ends, _) = self.reader(words._replace(data=self.embedding(words.data)))
        posterior = _normal(self.recognition(torch.cat([*ends, acts], 1)))
        latent = posterior.rsample()
        self.steps += 1
        divergence = kl_divergence(posterior, _normal(self.prior(acts))).sum(1)
        act_loss = functional.binary_cross_entropy_with_logits(
            self.act_of_plan(latent), acts.clamp(max=1), reduction="none"
        )
        weight = (self.steps / _ANNEALING_STEPS).clamp(max=1)
        return self._first_state(acts, latent), weight * divergence + act_loss.mean(1)

    def _first_state(self, acts: Tensor, latent: Tensor) -> State:
        hidden = torch.tanh(self.first_hidden(acts) + self.from_plan(latent))
        return State(hidden, torch.zeros_like(hidden), acts)


def _normal(parameters: Tensor) -> Normal:
    mean, log_variance = parameters.chunk(2, 1)
    return Normal(mean, (log_variance / 2).exp(), validate_args=False)
