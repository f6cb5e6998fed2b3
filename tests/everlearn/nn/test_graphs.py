"""The 8-bit graphs, against the torch networks that they stand in for."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from everlearn.core.cpu_limit import cpu_limit
from everlearn.generation.networks.adapters import adapted, layer_sizes, merging, new_adapters
from everlearn.generation.networks.decoders import first_steps, sentence_states
from everlearn.generation.networks.packed_t5 import PackedT5
from everlearn.nn import pretrained
from everlearn.nn.encoder import Encoder
from everlearn.nn.graphs import T5Graph
from everlearn.nn.graphs.builder import Graph

TEXTS = [
    "hi",
    "my card has not arrived, and it is three weeks since I asked for it",
    "Two nights, please. " * 30,
]
PROMPTS = [[37, 1595, 19, 1], list(range(100, 250)), [94, 19, 1245, 5, 1] * 5]
# Each step's parents and tokens. The first prompt's sentences branch, and then the others end.
STEPS = [([0, 0, 1, 2, 2], [94, 37, 19, 5, 8]), ([1, 0, 0, 4], [19, 1245, 5, 94]), ([2], [1595])]


def error(found, exact):
    return ((found - exact).norm() / exact.norm()).item()


@pytest.fixture(scope="module", params=["encoder", "reader"])
def bert(request):
    return request.getfixturevalue(request.param)


def test_an_encoders_states_are_near_torchs_and_the_same_in_any_batch(bert):
    pairs = [bert.tokenizer.encode("When?", text) for text in TEXTS]
    ids, types = [pair.ids for pair in pairs], [pair.type_ids for pair in pairs]
    together = torch.stack(bert.graph.states(ids, types)).split(list(map(len, ids)), 1)
    for text, kinds, found in zip(ids, types, together, strict=True):
        layers = bert.network(**bert.inputs([text], [kinds]), output_hidden_states=True).hidden_states
        assert error(found, torch.cat([layers[depth] for depth in bert.depths])) < 0.05
        assert torch.equal(found, torch.stack(bert.graph.states([text], [kinds])))


def test_float32_gives_torchs_own_figures(encoder, float32):
    exact, _ = Encoder(encoder).pool([Encoder(encoder).token_ids(TEXTS[1])])
    assert torch.equal(Encoder(encoder).encode(TEXTS[1:2]).pooled, exact.half())


@pytest.fixture(scope="module", params=["google-t5/t5-small", "google/flan-t5-small"])
def t5(request, backbone):
    """As a graph and in torch, with the same adapters."""
    base = backbone(request.param, "writer")
    torch.manual_seed(0)
    adapters = new_adapters(layer_sizes(base.network), 4).requires_grad_(False)
    for adapter in adapters:
        nn.init.normal_(adapter.up.weight, std=0.02)
    graph = T5Graph(base.config, merging(base.tensors, T5Graph.linear_layers(base.config), adapters))
    return graph, adapted(base.network, adapters)


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_packed_training_gives_the_states_and_gradients_of_transformers(backbone, name):
    base = backbone(name, "writer")
    torch.manual_seed(0)
    adapters = new_adapters(layer_sizes(base.network), 4)
    for adapter in adapters:
        nn.init.normal_(adapter.up.weight, std=0.02)
    prompts, targets = [PROMPTS[0], PROMPTS[2], PROMPTS[0]], [[94, 19, 1], [37, 1], [8, 1595, 19, 5, 1]]
    direction = torch.randn(10, base.config["d_model"])

    def with_gradient(states):
        gradients = torch.autograd.grad((states * direction).sum(), list(adapters.parameters()))
        return states, torch.cat([one.flatten() for one in gradients])

    exact = with_gradient(sentence_states(adapted(base.network, adapters), prompts, targets))
    for in_8_bits, by_row, tolerance in ((False, False, 1e-3), (False, True, 1e-3), (True, False, 0.3)):
        packed = PackedT5(base.config, base.tensors, adapters, in_8_bits)
        errors = list(map(error, with_gradient(packed.states(prompts, targets, by_row)), exact))
        assert packed.in_8_bits == in_8_bits and max(errors) < tolerance, errors


def states_of(steps, plan):
    states = [steps.states]
    for parents, tokens in plan:
        steps.extend(torch.tensor(parents), torch.tensor(tokens))
        states.append(steps.states)
    return states


def test_t5s_states_are_near_torchs_as_a_beam_branches_and_narrows(t5):
    graph, network = t5
    found, exact = (
        states_of(graph.start(PROMPTS, 4), STEPS),
        states_of(first_steps(network, PROMPTS), STEPS),
    )
    assert max(map(error, torch.cat(found), torch.cat(exact))) < 0.15


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_t5_decodes_the_same_text_as_torch(backbone, name):
    base = backbone(name, "writer")
    texts = ["The house is small.", "Good morning!", "I would like a room for two nights.", "Thank you."]
    prompts = [base.tokenizer.encode(f"translate English to German: {text}").ids for text in texts]
    exact = base.network.generate(**base.inputs(prompts), max_new_tokens=20, do_sample=False, num_beams=1)

    steps = T5Graph(base.config, lambda layer: base.tensors[f"{layer}.weight"].numpy()).start(prompts, 1)
    sentences, unfinished = [[] for _ in prompts], torch.arange(len(prompts))
    for _ in range(20):
        tokens = base.network.lm_head(steps.states).argmax(1)
        for index, token in zip(unfinished, tokens.tolist(), strict=True):
            sentences[index].append(token)
        parents = (tokens != base.config["eos_token_id"]).nonzero()[:, 0]
        if not len(parents):
            break
        unfinished = unfinished[parents]
        steps.extend(parents, tokens[parents])

    found = base.tokenizer.decode_batch(sentences)
    assert found == base.tokenizer.decode_batch(exact.tolist())
    assert "Haus" in found[0]


def test_t5s_states_are_the_same_in_any_batch(t5):
    alone = states_of(t5[0].start(PROMPTS[:1], 4), [([0], [94]), ([0], [5]), ([0], [1595])])
    together = states_of(t5[0].start(PROMPTS, 4), STEPS)
    for one, many, row in zip(alone, together, [0, 0, 2, 0], strict=True):
        assert torch.equal(one[0], many[row])


def test_the_largest_weights_and_inputs_overflow_nothing_and_zeros_stay_zeros():
    graph, rows = Graph(64), np.array([[5] * 64, [0] * 64], np.float32)
    given = graph.quantized(graph.input("rows"))
    run = graph.compiled([graph.linear(given, np.array([[3] * 64, [-3] * 64, [0] * 64], np.float32))])
    [found] = run({"rows": rows})
    np.testing.assert_allclose(found, [[960, -960, 0], [0, 0, 0]], rtol=0.02)


def test_another_family_of_network_runs_in_torch(backbone):
    other = backbone("distilbert/distilbert-base-uncased")
    assert other.graph is None
    assert Encoder(other).encode(TEXTS).pooled.shape == (3, 3, 768)


def test_serving_an_encoder_imports_no_transformers_and_turns_telemetry_off_in_time(encoder, tmp_path):
    (tmp_path / "weights").write_bytes(pretrained.download("intfloat/e5-small-v2", "encoder"))
    script = """
import os, pathlib, sys
def check(event, details):
    assert event != "import" or details[0] != "onnxruntime" or os.environ["ORT_DISABLE_TELEMETRY"] == "1"
sys.addaudithook(check)
os.environ.pop("ORT_DISABLE_TELEMETRY")
import torch
from everlearn.nn import encoder, pretrained
encoder.Encoder(pretrained.load(pathlib.Path("weights").read_bytes(), torch.device("cpu"))).encode(["hi"])
assert "onnxruntime" in sys.modules and "transformers" not in sys.modules
assert sys.float_info.min / 2 > 0, "denormal floats were left switched off"
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
        ({}, None),
    ],
)
def test_a_containers_cpu_limit_is_read(tmp_path, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cpu_limit(tmp_path) == cores
