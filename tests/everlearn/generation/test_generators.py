"""The contract that every generator keeps, whatever its backbone."""

import pytest
import torch

from everlearn.core.errors import Unavailable
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.metrics import slot_error_rate
from everlearn.generation.networks.decoders import first_steps, sentence_states
from everlearn.generation.networks.generator import load_generator, untrained_generator
from everlearn.generation.networks.recurrent import NETWORKS
from everlearn.generation.options import GenerationOptions
from everlearn.nn import pretrained
from learner.generation.ewc import fisher_of
from learner.generation.fitting import Rows, fit, row_losses
from tests.harness import sample

PRETRAINED = ["google-t5/t5-small", "distilbert/distilgpt2"]


def rows_of(name, count):
    examples = [GenerationExample.parse(row, Limits()) for row in sample(name, 60)]
    rows = [Delexicalizer().row(example.act, example.text, name) for example in examples]
    return list({row.shape: row for row in rows if len(row.shape) < 3}.values())[:count]


HOTELS, TRAINS = rows_of("hotels", 4), rows_of("trains", 4)
SHAPES = [row.shape for row in HOTELS]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module", params=DEVICES)
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="module", params=[*NETWORKS, *PRETRAINED])
def name(request, backbone):
    if request.param in PRETRAINED:
        backbone(request.param, "writer")
    return request.param


@pytest.fixture(scope="module")
def files(name, device):
    torch.manual_seed(0)
    generator = untrained_generator(name, device)
    generator.grow(HOTELS)
    rows = generator.encode(HOTELS)
    options = GenerationOptions(backbone=name, epochs=16 if name in PRETRAINED else 60)
    fit(generator, Rows(rows, [], rows), None, options.training(4, 100), lambda _: None)
    return generator.save()


@pytest.fixture
def generator(files, device):
    return load_generator(files, device)


def test_it_learns_its_rows(generator):
    assert slot_error_rate(generator.greedy(SHAPES), SHAPES) == 0
    assert [beam[0] for beam in generator.propose(SHAPES)] == [row.template for row in HOTELS]


def test_a_row_has_the_same_loss_in_any_batch(generator, float32):
    rows = generator.encode(HOTELS + TRAINS)
    alone = torch.cat([generator.losses([row]) for row in rows])
    torch.testing.assert_close(generator.losses(rows), alone, atol=1e-4, rtol=1e-3)


def test_sclstms_written_out_gradient_is_autograds(device, float32):
    generator = untrained_generator("sclstm", device)
    generator.grow(HOTELS + TRAINS)
    network, rows = generator.trainable, generator.encode(HOTELS + TRAINS)
    network.dropout.p = 0
    gradients = []
    for training in (True, False):
        network.train(training)
        gradients.append(torch.autograd.grad(generator.losses(rows).sum(), list(network.parameters())))
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


def test_an_act_has_the_same_beam_in_any_batch_and_once_settled(generator):
    best = generator.greedy(SHAPES)
    generator.settle()
    assert generator.greedy(SHAPES) == best
    assert generator.propose(SHAPES) == [generator.propose([shape])[0] for shape in SHAPES]
    assert generator.propose([]) == []


def test_growing_keeps_the_old_weights_in_the_leading_corner(generator):
    old, words = [weights.detach().clone() for weights in generator.trainable.parameters()], generator.words
    generator.grow(TRAINS)
    assert generator.words > words
    for before, after in zip(old, generator.trainable.parameters(), strict=True):
        assert torch.equal(after[tuple(map(slice, before.shape))], before)
    assert min(row_losses(generator, generator.encode(TRAINS))) > 0.1


def test_saving_what_was_loaded_gives_the_same_bytes(files, generator):
    assert generator.save() == files


def test_its_files_spell_no_row_out(files):
    longest = max((piece for row in HOTELS for piece in row.template.split("\ue000")), key=len)[-16:]
    assert not any(longest.encode() in content for content in files.values())


def test_the_fisher_is_the_mean_of_each_examples_own_squared_gradient(generator, float32):
    weights = list(generator.trainable.parameters())
    each = [
        torch.autograd.grad(generator.losses([row])[0], weights, materialize_grads=True)
        for row in generator.encode(HOTELS + TRAINS)
    ]
    found = fisher_of(generator, HOTELS + TRAINS, lambda _: None)
    for one, gradients in zip(found, zip(*each, strict=True), strict=True):
        exact = torch.stack(gradients).square().mean(0)
        torch.testing.assert_close(one, exact, rtol=0.01, atol=exact.max().item() / 1000)


@pytest.mark.parametrize("name", PRETRAINED)
def test_a_packed_network_scores_as_the_original_does_whole_and_step_by_step(name, backbone):
    import transformers

    network, prompt, target = backbone(name, "writer").network, [37, 1595, 19, 1], [94, 19, 1245, 5]
    is_seq2seq = network.config.is_encoder_decoder
    loader = transformers.AutoModelForSeq2SeqLM if is_seq2seq else transformers.AutoModelForCausalLM
    inputs = {"input_ids": torch.tensor([prompt if is_seq2seq else prompt + target])}
    inputs |= {"labels": torch.tensor([target])} if is_seq2seq else {}
    torch.testing.assert_close(network(**inputs).logits, loader.from_pretrained(name)(**inputs).logits)

    steps, states = first_steps(network, [prompt, prompt[2:]]), []
    for token in target:
        states.append(steps.states[0])
        steps.extend(torch.tensor([0, 1]), torch.tensor([token, token]))
    torch.testing.assert_close(
        torch.stack(states), sentence_states(network, [prompt], [target]), atol=1e-3, rtol=1e-3
    )


def test_an_encoder_is_refused_as_a_generator(backbone):
    backbone("intfloat/e5-small-v2")
    with pytest.raises(Unavailable, match="not a causal or sequence-to-sequence"):
        pretrained.download("intfloat/e5-small-v2", "writer")
