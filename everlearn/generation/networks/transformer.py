"""A pretrained network, causal or sequence-to-sequence, as a generator.

It may say only the tokens of its training rows and of the act at hand. That spares it most of its output
layer, and keeps it to the operator's words.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cache, cached_property, partial
from itertools import chain
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from everlearn.generation.networks.adapters import adapted, layer_sizes, merged, merging, new_adapters
from everlearn.generation.networks.beam import beam_search
from everlearn.generation.networks.conventions import Conventions
from everlearn.generation.networks.decoders import Ids, Steps, end_token, first_steps, sentence_states
from everlearn.generation.networks.packed_t5 import PackedT5
from everlearn.generation.networks.prompts import Prompt, Spelling, spell
from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from everlearn.nn import pretrained
from everlearn.nn.device import THREADS, batch_scale, in_bf16, one_thread
from everlearn.nn.graphs import T5Graph
from everlearn.nn.packing import pack, unpack

BASE_FILE, _ADAPTER_FILE = "backbone.safetensors", "adapters.safetensors"

_RANK = 16
_BEAM_WIDTH = 4
_SENTENCES_AT_ONCE = 128
_MAX_PROMPT_TOKENS = 160
_MAX_TOKENS = 160
_MAX_THREADS = 4  # with more, they would wait for each other's Python
_IGNORED = -100  # by torch's losses


@dataclass(frozen=True, slots=True)
class Encoded:
    prompt: list[int]
    target: list[int]

    def __len__(self) -> int:
        return len(self.prompt) + len(self.target)


class TransformerGenerator:
    def __init__(
        self,
        files: Mapping[str, bytes],
        device: torch.device,
        rank: int,
        vocabulary: list[int],
        conventions: Conventions,
    ) -> None:
        self._files = files
        self._base = base = pretrained.load_file(files, BASE_FILE, device)
        self._rank = rank
        self._conventions = conventions
        self.end = end_token(base.config)
        self._vocabulary = vocabulary or [self.end]
        self._graph: T5Graph | None = None
        self.trainable: nn.ModuleList = new_adapters(self._layer_sizes(), rank).to(device).eval()
        self.piece = cache(lambda token: base.tokenizer.decode([token]))

    @classmethod
    def untrained(cls, packed: bytes, device: torch.device) -> Self:
        base = pretrained.load(packed, device)
        return cls({BASE_FILE: packed}, device, _RANK, [], Conventions.of(base))

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        tensors, config = unpack(files[_ADAPTER_FILE])
        conventions = Conventions(**config.get("conventions", {}))
        generator = cls(files, device, config["rank"], config["vocabulary"], conventions)
        generator.trainable.load_state_dict(tensors)
        return generator

    def save(self) -> dict[str, bytes]:
        config = {
            "rank": self._rank,
            "vocabulary": self._vocabulary,
            "conventions": asdict(self._conventions),
        }
        return {BASE_FILE: self._files[BASE_FILE], _ADAPTER_FILE: pack(self.trainable.state_dict(), config)}

    def settle(self) -> None:
        base, self._files = self._base, {}
        if self._suits_a_graph:
            self._graph = T5Graph(
                base.config, merging(base.tensors, T5Graph.linear_layers(base.config), self.trainable)
            )
        else:
            self._network = merged(base.network, self.trainable)

    @property
    def _suits_a_graph(self) -> bool:
        return self._base.allows_graphs and T5Graph.supports(self._base.config)

    @cached_property
    def _network(self) -> Any:
        return adapted(self._base.network, self.trainable)

    @cached_property
    def _t5_weights(self) -> Mapping[str, Tensor]:
        """Empty for any other family. On a CPU, T5 needs no import of `transformers`."""
        if not T5Graph.supports(self._base.config):
            return {}
        return self._base.tensors or dict(self._base.network.named_parameters())

    @cached_property
    def _packed(self) -> PackedT5 | None:
        if not (tensors := self._t5_weights):
            return None
        in_8_bits = self._base.allows_graphs and THREADS <= 2 * _MAX_THREADS  # or most cores would be idle
        return PackedT5(self._base.config, tensors, self.trainable, in_8_bits)

    @property
    def batches_at_once(self) -> int:
        return min(THREADS, _MAX_THREADS) if self._packed and self._packed.in_8_bits else 1

    def _layer_sizes(self) -> list[torch.Size]:
        if tensors := self._t5_weights:
            return [tensors[f"{name}.weight"].shape for name in T5Graph.linear_layers(self._base.config)]
        return layer_sizes(self._base.network)

    def head(self, prompts: Sequence[Ids]) -> "_Head":
        if tensors := self._t5_weights:
            weight, bias = tensors.get("lm_head.weight", tensors["shared.weight"]), None
        else:
            layer = self._network.get_output_embeddings()
            weight, bias = layer.weight, layer.bias
        logits = partial(self._conventions.logits, self._base.config)
        return _Head(weight, bias, logits, self._vocabulary, prompts)

    def steps(self, prompts: Sequence[Ids], width: int) -> Steps:
        return self._graph.start(prompts, width) if self._graph else first_steps(self._network, prompts)

    @property
    def words(self) -> int:
        return len(self._vocabulary)

    def can_spell(self, row: Aligned) -> bool:
        """T5, for one, has no tokens for most scripts. A bracket would be taken for a placeholder."""
        prompt = Prompt(row.shape)
        return (
            prompt.template(self._text(self._ids(prompt.written(row.template)))).split()
            == row.template.split()
        )

    def grow(self, rows: Sequence[Aligned]) -> None:
        self._vocabulary = sorted(
            {*self._vocabulary, *(id for row in self.encode(rows) for id in row.target)}
        )

    def encode(self, rows: Sequence[Aligned]) -> list[Encoded]:
        prompts = [Prompt(row.shape) for row in rows]
        return [
            Encoded(
                self._prompt_ids(prompt), [*self._ids(prompt.written(row.template)), self.end][:_MAX_TOKENS]
            )
            for prompt, row in zip(prompts, rows, strict=True)
        ]

    def losses(self, rows: Sequence[Encoded], by_row: bool = False) -> Tensor:
        prompts, targets = [row.prompt for row in rows], [row.target for row in rows]
        head, device = self.head(prompts), self._base.device
        # Worked out on the CPU, so that nothing here waits for a GPU.
        lengths = torch.tensor([len(target) for target in targets])
        owners, wanted = torch.repeat_interleave(lengths), torch.tensor([*chain.from_iterable(targets)])
        columns = head.columns(wanted, owners)
        lengths, owners, columns = (one.to(device, non_blocking=True) for one in (lengths, owners, columns))
        with nullcontext() if self._packed and self._packed.in_8_bits else in_bf16(device):
            if self._packed:
                states = self._packed.states(prompts, targets, by_row)
            else:
                states = sentence_states(self._network, prompts, targets)
        token_losses = functional.nll_loss(head.log_probs(states.float(), owners), columns, reduction="none")
        return token_losses.new_zeros(len(rows)).index_add(0, owners, token_losses) / lengths

    def by_row(self, seen: Tensor, rows: Sequence[Encoded]) -> Tensor:
        return seen.reshape(len(rows), -1, seen.shape[-1])

    def propose(
        self, shapes: Sequence[Shape], is_wide: bool = False, check: Callable[[], None] = lambda: None
    ) -> list[list[str]]:
        return self._decode(shapes, 2 * _BEAM_WIDTH if is_wide else _BEAM_WIDTH, guided=True, check=check)

    def greedy(self, shapes: Sequence[Shape]) -> list[str]:
        return ["".join(beam) for beam in self._decode(shapes, 1, guided=False)]

    def _decode(
        self, shapes: Sequence[Shape], width: int, guided: bool, check: Callable[[], None] = lambda: None
    ) -> list[list[str]]:
        def start(indices: Sequence[int]) -> _Decoding:
            spellings = [prompts[index].start for index in indices] if guided else None
            return _Decoding(self, [ids[index] for index in indices], width, spellings)

        prompts = [Prompt(shape) for shape in shapes]
        ids = [self._prompt_ids(prompt) for prompt in prompts]
        order = sorted(range(len(ids)), key=lambda index: len(ids[index]))
        size = _SENTENCES_AT_ONCE * batch_scale(self._base.device) // width
        templates: list[list[str]] = [[] for _ in shapes]
        for batch in (order[first : first + size] for first in range(0, len(order), size)):
            with one_thread() if self._graph else nullcontext():  # the graph has threads of its own
                beams = beam_search(start, batch, width, check)
            for index, beam in zip(batch, beams, strict=True):
                templates[index] = [prompts[index].template(self._text(sentence)) for sentence in beam]
        return templates

    def _prompt_ids(self, prompt: Prompt) -> list[int]:
        return [*self._conventions.prefix, *self._ids(prompt.text)[:_MAX_PROMPT_TOKENS], self.end]

    def _ids(self, text: str) -> list[int]:
        ids: list[int] = self._base.tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def _text(self, ids: Ids) -> str:
        text: str = self._base.tokenizer.decode(list(ids))
        return text


class _Head:
    """The output layer, cut down to the tokens that a batch's acts may use."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        logits: Callable[[Tensor, Tensor, Tensor | None], Tensor],
        vocabulary: list[int],
        prompts: Sequence[Ids],
    ) -> None:
        allowed = torch.zeros(len(prompts), len(weight), dtype=torch.bool)
        allowed[:, torch.tensor(vocabulary)] = True
        for row, prompt in zip(allowed, prompts, strict=True):
            row[torch.tensor(prompt)] = True
        self._allowed, self._tokens = allowed, allowed.any(0).nonzero()[:, 0]
        self.tokens = self._tokens.to(weight.device, non_blocking=True)
        self._barred = (~allowed[:, self._tokens]).to(weight.device, non_blocking=True)
        self._weight, self._logits = weight.index_select(0, self.tokens), logits
        self._bias = None if bias is None else bias[self.tokens]

    def columns(self, tokens: Tensor, acts: Tensor) -> Tensor:
        """Gives each token's column. Held-out rows have tokens that were never trained, which are ignored."""
        return torch.searchsorted(self._tokens, tokens).where(self._allowed[acts, tokens], _IGNORED)

    def log_probs(self, states: Tensor, acts: Tensor) -> Tensor:
        logits = self._logits(states, self._weight, self._bias)
        return logits.masked_fill(self._barred[acts], -torch.inf).log_softmax(1)


class _Decoding:
    """With `spellings`, a sentence can hold only its act's placeholders, and each only once."""

    def __init__(
        self,
        generator: TransformerGenerator,
        prompts: Sequence[Ids],
        width: int,
        spellings: list[Spelling] | None,
    ) -> None:
        self._head, self._steps = generator.head(prompts), generator.steps(prompts, width)
        self._acts = torch.arange(len(prompts), device=self._head.tokens.device)
        self._piece, self._spellings = generator.piece, spellings
        self.end = generator.end
        self.max_tokens = [min(40 + 2 * len(prompt), _MAX_TOKENS) for prompt in prompts]

    def next_tokens(self, count: int) -> tuple[Tensor, Tensor]:
        log_probs = self._head.log_probs(self._steps.states, self._acts)
        scores, columns = log_probs.topk(min(count, log_probs.shape[1]))
        return scores, self._head.tokens[columns]

    def follow(self, act: int, state: Spelling | None, token: int) -> Spelling | Literal[False] | None:
        if self._spellings is None:
            return None
        state = state or self._spellings[act]
        if token == self.end:
            return state.inside is None and state
        return spell(state, self._piece(token))

    def extend(self, parents: list[int], tokens: list[int]) -> None:
        rows = self._acts.new_tensor(parents)
        self._acts = self._acts[rows]
        self._steps.extend(rows, rows.new_tensor(tokens))
