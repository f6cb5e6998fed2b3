import pytest
import torch
from torch.nn import functional

from everlearn.nn.adaptation import (
    L2_WEIGHT,
    Adaptation,
    adapt_class_head,
    adapt_every_weight,
    adapt_span_head,
)

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def by_autograd(base, loss_of, rate, steps):
    """Plain gradient descent on the paper's objective."""
    weights = base.clone().requires_grad_()
    for _ in range(steps):
        [gradient] = torch.autograd.grad(
            L2_WEIGHT * (weights - base).square().sum() + loss_of(weights), [weights]
        )
        weights = (weights - rate * gradient).detach().requires_grad_()
    return weights.detach()


@pytest.mark.parametrize("device", DEVICES)
def test_the_gram_form_equals_autograd(device):
    torch.manual_seed(0)
    with torch.device(device):
        head, queries = torch.randn(5, 24).double(), torch.randn(3, 24).double()
        features = functional.normalize(torch.randn(3, 8, 24).double(), dim=2)
        labels, weights = torch.randint(5, (3, 8)), torch.rand(3, 8).double().softmax(1)
        rates = torch.tensor([10.0, 1.0, 0.0]).double()
    untouched = head.clone()

    def expected(query):
        def loss_of(adapted):
            return (
                functional.cross_entropy(features[query] @ adapted.T, labels[query], reduction="none")
                @ weights[query]
            )

        return by_autograd(head, loss_of, rates[query], 30) @ queries[query]

    fast = adapt_class_head(head, queries, features, labels, weights, rates, 30)
    torch.testing.assert_close(fast, torch.stack([expected(query) for query in range(3)]))
    assert not torch.allclose(fast[0], head @ queries[0], atol=0.1)
    assert torch.equal(head, untouched)


@pytest.mark.parametrize("device", DEVICES)
def test_the_batched_span_head_equals_autograd_and_ignores_padding(device):
    torch.manual_seed(0)
    with torch.device(device):
        head, states = torch.randn(2, 12).double(), torch.randn(2, 4, 6, 12).double()
        gold, weights = torch.randint(6, (2, 4, 2)), torch.rand(2, 4).double()

    def expected(query):
        def loss_of(adapted):
            return (
                functional.cross_entropy(states[query] @ adapted.T, gold[query], reduction="none").sum(1)
                @ weights[query]
            )

        return by_autograd(head, loss_of, 0.05, 30)

    padded = functional.pad(states, (0, 0, 0, 3))
    fast = adapt_span_head(head, padded, functional.one_hot(gold, 9).mT.double(), weights, 0.05, 30)
    torch.testing.assert_close(fast, torch.stack([expected(query) for query in range(2)]))


def test_adapting_every_weight_descends_the_same_objective():
    base = torch.tensor([0.3, -0.2], dtype=torch.float64)
    copy = base.clone().requires_grad_()
    adapt_every_weight([copy], lambda: (part**2 for part in copy), Adaptation(32, 30, 0, 0.05), lambda: None)
    torch.testing.assert_close(
        copy.detach(), by_autograd(base, lambda weights: weights.square().sum(), 0.05, 30)
    )
