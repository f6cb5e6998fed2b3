"""`Sclstm`'s steps over whole sentences, with their gradient written out.

Autograd spends longer on its records of such small steps than on their arithmetic. Here all that does not
depend on the step before is done once for the whole batch.
"""

from typing import Any

import torch
from torch import Tensor


class Unrolled(torch.autograd.Function):
    """Rows are packed: step after step, `sizes` rows each. The states have the first one's rows in front."""

    @staticmethod
    def forward(
        saved: Any,
        from_words: Tensor,
        first_hidden: Tensor,
        from_hidden: Tensor,
        from_act: Tensor,
        acts: Tensor,
        said: Tensor,
        sizes: list[int],
    ) -> Tensor:
        (count, width), tokens = first_hidden.shape, len(from_words)
        gates, pushes = from_words.clone(), first_hidden.new_empty(tokens, width)
        hidden, cell = torch.cat([first_hidden, pushes]), first_hidden.new_zeros(count + tokens, width)
        unsaid, squashed = torch.cat([acts, -said]), torch.empty_like(pushes)
        hidden_weights, act_weights = from_hidden.T.contiguous(), from_act.T.contiguous()
        steps = [each.split(sizes) for each in (gates, pushes, squashed, *_each_gate(gates, width))]
        states = [_before_and_after(each, sizes) for each in (hidden, cell, unsaid)]
        for step, push, squash, admit, keep, show, candidate, reading, *moves in zip(
            *steps, *states, strict=True
        ):
            (old_hidden, new_hidden), (old_cell, new_cell), (old_unsaid, new_unsaid) = moves
            step.addmm_(old_hidden, hidden_weights).sigmoid_()
            torch.mm(new_unsaid.addcmul_(reading, old_unsaid).relu_(), act_weights, out=push).tanh_()
            torch.addcmul(push, keep, old_cell, out=new_cell).addcmul_(admit, candidate, value=2).sub_(admit)
            torch.mul(show, torch.tanh(new_cell, out=squash), out=new_hidden)
        saved.save_for_backward(gates, pushes, squashed, hidden, cell, unsaid, from_hidden, from_act)
        saved.sizes = sizes
        return hidden[count:].clone()

    @staticmethod
    def backward(saved: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        gates, pushes, squashed, hidden, cell, unsaid, from_hidden, from_act = saved.saved_tensors
        sizes, count, width = saved.sizes, saved.sizes[0], pushes.shape[1]
        admit, keep, show, candidate, reading = _each_gate(gates, width)
        lengths = torch.tensor([count, *sizes], device=gates.device)
        gaps = (lengths[:-1] - count).repeat_interleave(lengths[1:])
        before = torch.arange(len(gates), device=gates.device) - gaps
        is_left = unsaid[count:].sign()

        # Each slope is multiplied in place by the error that reaches it, and so becomes an error itself.
        gate_errors = torch.cat(
            [2 * candidate - 1, cell[before], squashed, 2 * admit, unsaid[before] * is_left], 1
        )
        gate_errors.mul_(torch.addcmul(gates, gates, gates, value=-1))
        push_errors, into_cell = 1 - pushes.square(), show * (1 - squashed.square())
        hidden_errors = torch.cat([torch.zeros_like(hidden[:count]), *given])
        cell_errors, unsaid_errors = torch.zeros_like(cell[:count]), torch.zeros_like(unsaid[:count])
        steps = [each.split(sizes) for each in (gate_errors, push_errors, into_cell, keep, reading * is_left)]
        for step, push, slope, kept, read, (old, new) in reversed(
            list(zip(*steps, _before_and_after(hidden_errors, sizes), strict=True))
        ):
            of_cell = cell_errors[: len(step)].addcmul_(new, slope)
            of_unsaid = unsaid_errors[: len(step)].addmm_(push.mul_(of_cell), from_act)
            old.addmm_(step.mul_(torch.cat([of_cell, of_cell, new, of_cell, of_unsaid], 1)), from_hidden)
            of_cell.mul_(kept)
            of_unsaid.mul_(read)
        of_weights = gate_errors.T @ hidden[before], push_errors.T @ unsaid[count:]
        return gate_errors, hidden_errors[:count], *of_weights, None, None, None


def _each_gate(gates: Tensor, width: int) -> list[Tensor]:
    return list(gates.split([*[width] * 4, gates.shape[1] - 4 * width], 1))


def _before_and_after(states: Tensor, sizes: list[int]) -> list[tuple[Tensor, Tensor]]:
    steps = states.split([sizes[0], *sizes])
    return [(old[:size], new) for old, new, size in zip(steps, steps[1:], sizes, strict=False)]
