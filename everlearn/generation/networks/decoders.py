"""Runs causal and sequence-to-sequence networks alike: over whole sentences, or token by token."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Ids = Sequence[int]


class Steps(Protocol):
    """Sentences being decoded. `states` has the last hidden state of each."""

    states: Tensor

    def extend(self, parents: Tensor, tokens: Tensor) -> None: ...


def sentence_states(network: Any, prompts: Sequence[Ids], targets: Sequence[Ids]) -> Tensor:
    """Gives the state before each token of each target, one target after another."""
    if network.config.is_encoder_decoder:
        memory, mask = _encode(network, prompts)
        start = decoder_start(network)
        ids, real = _padded(network, [[start, *row[:-1]] for row in targets])
        output = network.get_decoder()(
            input_ids=ids, encoder_hidden_states=memory, encoder_attention_mask=mask, use_cache=False
        )
    else:
        rows = [[*prompt, *target[:-1]] for prompt, target in zip(prompts, targets, strict=True)]
        ids, real = _padded(network, rows)
        output = network.base_model(input_ids=ids, use_cache=False)
        firsts = ids.new_tensor([len(prompt) - 1 for prompt in prompts])
        real = real & (torch.arange(ids.shape[1], device=ids.device) >= firsts[:, None])
    states: Tensor = output.last_hidden_state[real]
    return states


def first_steps(network: Any, prompts: Sequence[Ids]) -> Steps:
    """Reads the prompts, and opens one sentence for each."""
    return (_Seq2SeqSteps if network.config.is_encoder_decoder else _CausalSteps)(network, prompts)


def end_token(config: Mapping[str, Any]) -> int:
    end: int | list[int] = config["eos_token_id"]
    return end[0] if isinstance(end, list) else end


def decoder_start(network: Any) -> int:
    """The token before a target. Where the config has none, it is what the network is trained with."""
    start: int | None = getattr(network.config, "decoder_start_token_id", None)
    if start is not None:
        return start
    shortest = torch.tensor([[end_token(vars(network.config))]])
    return int(network.prepare_decoder_input_ids_from_labels(shortest)[0, 0])


class _Seq2SeqSteps:
    def __init__(self, network: Any, prompts: Sequence[Ids]) -> None:
        self._decoder = network.get_decoder()
        self._memory, self._mask = _encode(network, prompts)
        self._acts = torch.arange(len(prompts), device=network.device)
        self._cache: Any = None
        self._step(torch.full_like(self._acts, decoder_start(network)))

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        self._cache.self_attention_cache.reorder_cache(parents)
        # An act's sentences share the same cross-attention cache, so most steps need not reorder it.
        acts = self._acts[parents]
        if not torch.equal(acts, self._acts):
            self._cache.cross_attention_cache.reorder_cache(parents)
            self._acts, self._memory, self._mask = acts, self._memory[parents], self._mask[parents]
        self._step(tokens)

    def _step(self, tokens: Tensor) -> None:
        output = self._decoder(
            input_ids=tokens[:, None],
            encoder_hidden_states=self._memory,
            encoder_attention_mask=self._mask,
            cache=self._cache,
            use_cache=True,
        )
        self._cache, self.states = output.cache, output.last_hidden_state[:, -1]


class _CausalSteps:
    def __init__(self, network: Any, prompts: Sequence[Ids]) -> None:
        self._decoder = network.base_model
        ids, self._mask = _padded(network, prompts, "left")
        self._cache: Any = None
        self._step(ids)

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        self._cache.reorder_cache(parents)
        self._mask = torch.cat([self._mask[parents], self._mask.new_ones(len(parents), 1)], 1)
        self._step(tokens[:, None])

    def _step(self, ids: Tensor) -> None:
        positions = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        output = self._decoder(
            input_ids=ids,
            attention_mask=self._mask,
            position_ids=positions,
            cache=self._cache,
            use_cache=True,
        )
        self._cache, self.states = output.cache, output.last_hidden_state[:, -1]


def _encode(network: Any, prompts: Sequence[Ids]) -> tuple[Tensor, Tensor]:
    ids, mask = _padded(network, prompts)
    return network.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state, mask


def _padded(network: Any, rows: Sequence[Ids], side: str = "right") -> tuple[Tensor, Tensor]:
    ids = pad_sequence([torch.tensor(row) for row in rows], True, -1, side).to(network.device)
    return ids.clamp(min=0), ids >= 0
