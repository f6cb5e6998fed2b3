import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from everlearn.acts import Item
from everlearn.generation.shapes import shape_of
from learner.budget import share_budget
from learner.generation.ewc import Consolidation, adaptive_weight
from learner.generation.exemplars import prioritize


def algorithm_one(slot_sets, priorities):
    """The paper's procedure, line by line."""
    left, chosen = sorted(range(len(slot_sets)), key=priorities.__getitem__), []
    while left:
        seen = set()
        for index in list(left):
            if slot_sets[index] not in seen:
                left.remove(index)
                chosen.append(index)
                seen.add(slot_sets[index])
    return chosen


@given(st.lists(st.frozensets(st.sampled_from("abc"), min_size=1), max_size=25), st.randoms())
def test_exemplars_come_in_the_order_of_algorithm_one(slot_sets, random):
    losses = [(rank + 1) * 0.37 + rank**2 * 1e-5 for rank in random.sample(range(999), len(slot_sets))]
    shapes = [shape_of(tuple(Item("inform", slot, "x") for slot in slots)) for slots in slot_sets]
    priorities = [loss * len(slots) ** 0.5 for loss, slots in zip(losses, slot_sets, strict=True)]
    expected = [(index, priorities[index]) for index in algorithm_one(slot_sets, priorities)]
    assert prioritize(shapes, losses, beta=0.5) == expected


def test_rows_with_no_slots_have_priority_zero_and_do_not_crowd_each_other_out():
    shapes = [
        shape_of((item,)) for item in (Item("greet"), Item("greet"), Item("bye"), Item("request", "day"))
    ]
    assert prioritize(shapes, [0.1, 0.2, 0.9, 0.5], beta=0.5) == [(0, 0), (2, 0), (3, 0.5), (1, 0)]


def test_the_budget_is_shared_in_proportion():
    sizes = {"a": 1000, "b": 3000, "c": 1000}
    assert share_budget(250, sizes, sizes, floor=10) == {"a": 50, "b": 150, "c": 50}


def test_a_tiny_task_is_not_rounded_down_to_nothing():
    sizes = {"huge": 100_000, "tiny": 4}
    assert share_budget(250, sizes, sizes, floor=10) == {"huge": 246, "tiny": 4}


@given(st.integers(1, 300), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 10**6)), max_size=12))
def test_the_budget_is_filled_and_never_exceeded(budget, groups):
    available = {str(index): count for index, (count, _) in enumerate(groups)}
    sizes = {str(index): count + more for index, (count, more) in enumerate(groups)}
    places = share_budget(budget, sizes, available, floor=10)
    assert sum(places.values()) == min(budget, sum(available.values()))
    assert all(0 <= places[name] <= available[name] for name in places)


def test_the_penalty_has_the_gradient_of_the_formula_and_leaves_new_weights_free():
    torch.manual_seed(0)
    anchor, fisher, grown = torch.randn(2, 3), torch.rand(2, 3), torch.randn(4, 5, requires_grad=True)
    [expected] = torch.autograd.grad(7 * (fisher * (grown[:2, :3] - anchor) ** 2).sum(), [grown])
    grown.grad = torch.zeros_like(grown)
    Consolidation([anchor], [fisher], weight=7).add_gradient([grown])
    torch.testing.assert_close(grown.grad, expected)


@pytest.mark.parametrize(("new_words", "weight"), [(100, 20), (400, 10), (0, 200)])
def test_the_weight_rises_as_a_task_adds_fewer_words(new_words, weight):
    assert adaptive_weight(10, old_words=400, new_words=new_words) == weight
