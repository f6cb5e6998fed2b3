"""What a family of networks does around its layers: the tokens before a prompt, and how logits are scaled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from everlearn.generation.networks.decoders import Ids, decoder_start, end_token, first_steps, sentence_states
from everlearn.nn.pretrained import Pretrained, refusing


@dataclass(frozen=True)
class Conventions:
    """They are stored with the adapters, which suit only those that they were trained under."""

    prefix: list[int] = field(default_factory=list)  # such as Llama's BOS token
    scale: float = 1.0
    cap: float | None = None  # logits are squashed into this range

    @classmethod
    def of(cls, base: Pretrained) -> Self:
        """Reads them from a backbone. Refuses one whose own logits they don't reproduce."""
        config = base.config.get("decoder") or base.config
        with refusing(base.config["model_type"], "writer"):
            probe = base.tokenizer.encode("a")
            conventions = cls(
                prefix=probe.ids[: probe.sequence_ids.index(0)],
                scale=(config.get("logit_scale") or 1.0) / (config.get("logits_scaling") or 1.0),
                cap=config.get("final_logit_softcapping"),
            )
            conventions._compare_with_network(base)
        return conventions

    def logits(
        self, config: Mapping[str, Any], states: Tensor, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        scale = self.scale * (weight.shape[1] ** -0.5 if config.get("scale_decoder_outputs") else 1.0)
        logits = functional.linear(states * scale, weight, bias)
        return self.cap * (logits / self.cap).tanh() if self.cap else logits

    def _compare_with_network(self, base: Pretrained) -> None:
        """Scores a sentence as in training and as in decoding, each beside a longer prompt."""
        words = base.tokenizer.encode("Is this the same?", add_special_tokens=False).ids
        network, target = base.network, words[:3]
        prompts = [[*self.prefix, *row, end_token(base.config)] for row in (words, words * 2)]
        steps, stepwise = first_steps(network, prompts), []
        for token in target:
            stepwise.append(steps.states[0])
            steps.extend(torch.arange(2, device=base.device), torch.full((2,), token, device=base.device))
        whole = sentence_states(network, prompts, [target, target])[: len(target)]
        layer, own = network.get_output_embeddings(), _own_logits(network, prompts[0], target)
        for states in (whole, torch.stack(stepwise)):
            ours = self.logits(base.config, states, layer.weight, layer.bias)
            if not (ours - own).abs().max() <= 0.01 * own.std():
                raise ValueError("it scores tokens in a way of its own")


def _own_logits(network: Any, prompt: Ids, target: Ids) -> Tensor:
    if network.config.is_encoder_decoder:
        rows = {"input_ids": prompt, "decoder_input_ids": [decoder_start(network), *target[:-1]]}
    else:
        rows = {"input_ids": [*prompt, *target[:-1]]}
    inputs = {name: torch.tensor([ids], device=network.device) for name, ids in rows.items()}
    logits: Tensor = network(**inputs, attention_mask=torch.ones_like(inputs["input_ids"])).logits
    return logits[0, -len(target) :]
