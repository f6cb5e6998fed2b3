"""A pretrained network, causal or sequence-to-sequence, as a generator.

It may say only the tokens of its training rows and of the act at hand. That spares it most of its output
layer, and keeps it to the operator's words.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from everlearn.generation.shapes import Shape
from everlearn.generation.templates import Aligned
from everlearn.models import pretrained
from everlearn.models.generation.adapters import adapted, merged, new_adapters
from everlearn.models.generation.beam import beam_search
from everlearn.models.generation.decoders import Ids, first_steps, sentence_states
from everlearn.models.generation.prompts import Prompt, Spelling, spell
from everlearn.models.packing import pack, unpack

BASE_FILE, _ADAPTER_FILE = "backbone.safetensors", "adapters.safetensors"

_RANK = 16
_BEAM_WIDTH = 4
_SENTENCES_AT_ONCE = 128
_MAX_PROMPT_TOKENS = 160
_MAX_TOKENS = 160


@dataclass(frozen=True, slots=True)
class Encoded:
    prompt: list[int]
    target: list[int]

    def __len__(self) -> int:
        return len(self.prompt) + len(self.target)


class TransformerGenerator:
    def __init__(
        self, files: Mapping[str, bytes], device: torch.device, rank: int, vocabulary: list[int]
    ) -> None:
        self._files = files
        self._base = base = pretrained.load_file(files, BASE_FILE, device)
        self._rank = rank
        end = base.network.config.eos_token_id
        self.end: int = end[0] if isinstance(end, list) else end
        self._vocabulary = vocabulary or [self.end]
        self.trainable: nn.ModuleList = new_adapters(base.network, rank).eval()
        self.network = adapted(base.network, self.trainable)
        self.piece = cache(lambda token: base.tokenizer.decode([token]))

    @classmethod
    def untrained(cls, packed: bytes, device: torch.device) -> Self:
        return cls({BASE_FILE: packed}, device, _RANK, [])

    @classmethod
    def load(cls, files: Mapping[str, bytes], device: torch.device) -> Self:
        tensors, config = unpack(files[_ADAPTER_FILE])
        generator = cls(files, device, config["rank"], config["vocabulary"])
        generator.trainable.load_state_dict(tensors)
        return generator

    def save(self) -> dict[str, bytes]:
        config = {"rank": self._rank, "vocabulary": self._vocabulary}
        return {BASE_FILE: self._files[BASE_FILE], _ADAPTER_FILE: pack(self.trainable.state_dict(), config)}

    def settle(self) -> None:
        self.network = merged(self._base.network, self.trainable)
        self._files = {}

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

    def losses(self, rows: Sequence[Encoded]) -> Tensor:
        prompts, targets = [row.prompt for row in rows], [row.target for row in rows]
        head = _Head(self.network, self._vocabulary, prompts)
        lengths = head.tokens.new_tensor([len(target) for target in targets])
        owners = torch.repeat_interleave(lengths)
        wanted = head.tokens.new_tensor([token for target in targets for token in target])
        columns = torch.searchsorted(head.tokens, wanted).clamp(max=len(head.tokens) - 1)
        # Held-out rows hold tokens that were never trained, which say nothing about the training.
        known = (head.tokens[columns] == wanted) & ~head.barred[owners, columns]
        log_probs = head.log_probs(sentence_states(self.network, prompts, targets), owners)
        token_losses = functional.nll_loss(log_probs, columns.where(known, -100), reduction="none")
        return token_losses.new_zeros(len(rows)).index_add(0, owners, token_losses) / lengths

    def propose(self, shapes: Sequence[Shape]) -> list[list[str]]:
        return self._decode(shapes, _BEAM_WIDTH, guided=True)

    def greedy(self, shapes: Sequence[Shape]) -> list[str]:
        return ["".join(beam) for beam in self._decode(shapes, 1, guided=False)]

    def _decode(self, shapes: Sequence[Shape], width: int, guided: bool) -> list[list[str]]:
        def start(indices: Sequence[int]) -> _Decoding:
            spellings = [prompts[index].start for index in indices] if guided else None
            return _Decoding(self, self._vocabulary, [ids[index] for index in indices], spellings)

        prompts = [Prompt(shape) for shape in shapes]
        ids = [self._prompt_ids(prompt) for prompt in prompts]
        order, size = sorted(range(len(ids)), key=lambda index: len(ids[index])), _SENTENCES_AT_ONCE // width
        templates: list[list[str]] = [[] for _ in shapes]
        for batch in (order[first : first + size] for first in range(0, len(order), size)):
            for index, beam in zip(batch, beam_search(start, batch, width), strict=True):
                templates[index] = [prompts[index].template(self._text(sentence)) for sentence in beam]
        return templates

    def _prompt_ids(self, prompt: Prompt) -> list[int]:
        return [*self._ids(prompt.text)[:_MAX_PROMPT_TOKENS], self.end]

    def _ids(self, text: str) -> list[int]:
        ids: list[int] = self._base.tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def _text(self, ids: Ids) -> str:
        text: str = self._base.tokenizer.decode(list(ids))
        return text


class _Head:
    """The output layer, cut down to the tokens that a batch's acts may use."""

    def __init__(self, network: Any, vocabulary: list[int], prompts: Sequence[Ids]) -> None:
        layer = network.get_output_embeddings()
        tokens = sorted({*vocabulary, *(token for prompt in prompts for token in prompt)})
        self.tokens = torch.tensor(tokens, device=network.device)
        self._weight = layer.weight[self.tokens]
        self._bias = None if layer.bias is None else layer.bias[self.tokens]
        if getattr(network.config, "scale_decoder_outputs", False):
            self._weight = self._weight * self._weight.shape[1] ** -0.5
        shared = torch.isin(self.tokens, self.tokens.new_tensor(vocabulary))
        self.barred = ~torch.stack(
            [shared | torch.isin(self.tokens, self.tokens.new_tensor(p)) for p in prompts]
        )

    def log_probs(self, states: Tensor, acts: Tensor) -> Tensor:
        logits = functional.linear(states, self._weight, self._bias)
        return logits.masked_fill(self.barred[acts], -torch.inf).log_softmax(1)


class _Decoding:
    """With `spellings`, a sentence can hold only its act's placeholders, and each only once."""

    def __init__(
        self,
        generator: TransformerGenerator,
        vocabulary: list[int],
        prompts: Sequence[Ids],
        spellings: list[Spelling] | None,
    ) -> None:
        self._head = _Head(generator.network, vocabulary, prompts)
        self._steps = first_steps(generator.network, prompts)
        self._acts = torch.arange(len(prompts), device=generator.network.device)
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
