"""`Sclstm`'s steps over whole sentences, with their gradient written out.

Autograd spends longer on its records of such small steps than on their arithmetic. Here all that does not
depend on the step before is done once for the whole batch.
"""

from typing import Any

import torch
from torch import Tensor


class Unrolled(torch.autograd.Function):
    """Runs packed rows: step after step, `sizes` rows each. The first state's rows lead the states."""

    @staticmethod
    def forward(
        ctx: Any,
        from_words: Tensor,
        first_hidden: Tensor,
        from_hidden: Tensor,
        from_act: Tensor,
        acts: Tensor,
        consumed: Tensor,
        sizes: list[int],
    ) -> Tensor:
        count, width = first_hidden.shape
        gates = from_words.clone()
        act_terms = first_hidden.new_empty(len(gates), width)
        tanh_cells = torch.empty_like(act_terms)
        hidden = torch.cat([first_hidden, act_terms])
        cell = torch.zeros_like(hidden)
        remaining = torch.cat([acts, -consumed])
        hidden_weights, act_weights = from_hidden.T.contiguous(), from_act.T.contiguous()
        steps = [each.split(sizes) for each in (gates, act_terms, tanh_cells, *_each_gate(gates, width))]
        states = [_before_and_after(each, sizes) for each in (hidden, cell, remaining)]
        for step, act_term, tanh_cell, *views in zip(*steps, *states, strict=True):
            input_gate, forget_gate, output_gate, candidate, reading_gate, *changes = views
            (old_hidden, new_hidden), (old_cell, new_cell), (old_remaining, new_remaining) = changes
            step.addmm_(old_hidden, hidden_weights).sigmoid_()
            new_remaining.addcmul_(reading_gate, old_remaining).relu_()
            torch.mm(new_remaining, act_weights, out=act_term).tanh_()
            torch.addcmul(act_term, forget_gate, old_cell, out=new_cell)
            new_cell.addcmul_(input_gate, candidate, value=2).sub_(input_gate)
            torch.mul(output_gate, torch.tanh(new_cell, out=tanh_cell), out=new_hidden)
        ctx.save_for_backward(gates, act_terms, tanh_cells, hidden, cell, remaining, from_hidden, from_act)
        ctx.sizes = sizes
        return hidden[count:].clone()

    @staticmethod
    def backward(ctx: Any, *output_grads: Tensor) -> tuple[Tensor | None, ...]:
        gates, act_terms, tanh_cells, hidden, cell, remaining, from_hidden, from_act = ctx.saved_tensors
        sizes = ctx.sizes
        count, width = sizes[0], act_terms.shape[1]
        input_gate, forget_gate, output_gate, candidate, reading_gate = _each_gate(gates, width)
        lengths = torch.tensor([count, *sizes])  # on the CPU, so that nothing here waits for a GPU
        gaps = (lengths[:-1] - count).repeat_interleave(lengths[1:]).to(gates.device, non_blocking=True)
        before = torch.arange(len(gates), device=gates.device) - gaps  # each token's previous state
        is_left = remaining[count:].sign()

        # These start as local derivatives. The loop multiplies them in place by the gradient from above.
        slopes = [2 * candidate - 1, cell[before], tanh_cells, 2 * input_gate, remaining[before] * is_left]
        gate_grads = torch.cat(slopes, 1).mul_(torch.addcmul(gates, gates, gates, value=-1))
        act_grads = 1 - act_terms.square()
        into_cell = output_gate * (1 - tanh_cells.square())
        hidden_grads = torch.cat([torch.zeros_like(hidden[:count]), *output_grads])
        cell_grads, remaining_grads = torch.zeros_like(cell[:count]), torch.zeros_like(remaining[:count])
        by_token = gate_grads, act_grads, into_cell, forget_gate, reading_gate * is_left
        by_step = [each.split(sizes) for each in by_token]
        steps = list(zip(*by_step, _before_and_after(hidden_grads, sizes), strict=True))
        for step, act_grad, slope, forget, read, (old, new) in reversed(steps):
            of_cell = cell_grads[: len(step)].addcmul_(new, slope)
            of_remaining = remaining_grads[: len(step)].addmm_(act_grad.mul_(of_cell), from_act)
            old.addmm_(step.mul_(torch.cat([of_cell, of_cell, new, of_cell, of_remaining], 1)), from_hidden)
            of_cell.mul_(forget)
            of_remaining.mul_(read)
        of_weights = gate_grads.T @ hidden[before], act_grads.T @ remaining[count:]
        return gate_grads, hidden_grads[:count], *of_weights, None, None, None


def _each_gate(gates: Tensor, width: int) -> list[Tensor]:
    return list(gates.split([*[width] * 4, gates.shape[1] - 4 * width], 1))


def _before_and_after(states: Tensor, sizes: list[int]) -> list[tuple[Tensor, Tensor]]:
    steps = states.split([sizes[0], *sizes])
    return [(old[:size], new) for old, new, size in zip(steps, steps[1:], sizes, strict=False)]
