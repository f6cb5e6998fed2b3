"""Each family of networks gives, through our code, what it gives through its own, or is refused."""

import pytest
import torch

from everlearn.classification.specialist import Specialist
from everlearn.core.errors import Unavailable
from everlearn.core.settings import Settings
from everlearn.generation.networks.generator import load_generator, untrained_generator
from everlearn.generation.networks.transformer import BASE_FILE
from everlearn.nn import pretrained
from everlearn.nn.encoder import Encoder
from everlearn.nn.packing import pack, unpack
from everlearn.qa.example import QaExample
from everlearn.qa.reader import Reader
from tests.everlearn.generation.test_generators import HOTELS
from tests.everlearn.nn.families import BOS, make, save
from tests.harness import Site, sample

CPU = torch.device("cpu")
TEXTS = ["Hi", "The room was fine, but the breakfast was cold and late."]
CAUSAL = ["llama", "qwen3", "gemma2", "gemma3_text", "granite", "cohere"]
SEQUENCE_TO_SEQUENCE = ["t5gemma", "mbart", "bart"]


def loaded(network, folder, role):
    return pretrained.load(pretrained.download(save(network, folder), role), CPU)


def writer(family):
    return make(family, "AutoModelForCausalLM" if family in CAUSAL else "AutoModelForSeq2SeqLM")


@pytest.mark.parametrize("depth", [3, 8])  # a specialist ends at the top, or below it
@pytest.mark.parametrize("family", ["bert", "modernbert", "qwen3", "gemma3_text"])
def test_a_specialist_is_the_encoders_next_layers_and_can_be_tuned(tmp_path, float32, family, depth):
    network = make(family, num_hidden_layers=depth)
    encoder = Encoder(loaded(network, tmp_path, "encoder"))
    before, specialist = encoder.encode(TEXTS), Specialist.branch_off(encoder)
    last = min(encoder.depths[1] + 2, depth)
    norm = getattr(network, "norm", None) or getattr(network, "final_norm", None)
    for text, found in zip(TEXTS, specialist.pool(before.states), strict=True):
        ids = torch.tensor([encoder.token_ids(text)])
        states = network(ids, output_hidden_states=True).hidden_states[last][0]
        expected = norm(states) if norm and last < depth else states
        torch.testing.assert_close(found, expected.mean(0), atol=0.02, rtol=0.02)

    tuned = specialist.trainable()
    optimizer = torch.optim.SGD(tuned.layers.parameters(), lr=0.1)
    tuned.pool(before.states)[:, 0].sum().backward()
    optimizer.step()
    stored = Specialist.load(tuned.save(), 1.0, 1.0, encoder)
    torch.testing.assert_close(stored.pool(before.states), tuned.pool(before.states))
    assert not torch.allclose(stored.pool(before.states), specialist.pool(before.states))
    assert torch.equal(encoder.encode(TEXTS).pooled, before.pooled)


def test_an_encoder_whose_layers_cannot_run_alone_gets_no_specialist(tmp_path):
    encoder = Encoder(loaded(make("albert", num_hidden_layers=6), tmp_path, "encoder"))
    assert Specialist.branch_off(encoder) is None


def test_features_beyond_half_precision_stay_finite(tmp_path):
    network = make("gemma3_text", num_hidden_layers=3)
    network.embed_tokens.weight.data[:, 0] = 1e5
    encoding = Encoder(loaded(network, tmp_path, "encoder")).encode(TEXTS)
    assert encoding.pooled.isfinite().all() and encoding.pooled.max() > 60_000


@pytest.mark.parametrize("family", ["bert", "modernbert"])
def test_a_reader_scores_as_its_network_does(tmp_path, float32, family):
    network = make(family, "AutoModelForQuestionAnswering")
    reader = Reader(loaded(network, tmp_path / "reader", "reader"))
    windows = [next(reader.windows(QaExample("Who?", text, ()))) for text in TEXTS]
    for index, states in reader.states(windows):
        own = network(torch.tensor([windows[index].ids]))
        expected = torch.cat([own.start_logits, own.end_logits]).T
        torch.testing.assert_close(reader.output(states), expected, atol=1e-4, rtol=1e-3)
    assert reader.pretrained.has_head
    assert not loaded(make(family), tmp_path / "plain", "reader").has_head


@pytest.mark.parametrize("family", [*CAUSAL, *SEQUENCE_TO_SEQUENCE])
def test_a_generator_has_its_networks_own_loss(tmp_path, float32, family):
    network = writer(family)
    generator = untrained_generator(save(network, tmp_path), CPU)
    generator.grow(HOTELS)
    generator = load_generator(generator.save(), CPU)
    rows = generator.encode(HOTELS[:2])
    for row, loss in zip(rows, generator.losses(rows), strict=True):
        assert row.prompt[0] == BOS
        if family in CAUSAL:
            logits = network(torch.tensor([row.prompt + row.target[:-1]])).logits[0, -len(row.target) :]
        else:
            logits = network(torch.tensor([row.prompt]), labels=torch.tensor([row.target])).logits[0]
        allowed = generator.head([row.prompt]).tokens
        columns = torch.searchsorted(allowed, torch.tensor(row.target))
        torch.testing.assert_close(loss, torch.nn.functional.cross_entropy(logits[:, allowed], columns))


def test_adapters_that_were_trained_with_no_bos_token_get_none(tmp_path):
    files = untrained_generator(save(writer("llama"), tmp_path), CPU).save()
    [name] = files.keys() - {BASE_FILE}
    tensors, config = unpack(files[name])
    del config["conventions"]
    [row] = load_generator(files | {name: pack(tensors, config)}, CPU).encode(HOTELS[:1])
    assert BOS not in row.prompt


def test_a_generator_whose_logits_we_cannot_reproduce_is_refused(tmp_path):
    network = writer("bart")
    network.final_logits_bias.normal_()
    with pytest.raises(Unavailable, match="can't use a bart network as its writer: it scores tokens"):
        untrained_generator(save(network, tmp_path), CPU)


@pytest.mark.parametrize(
    ("family", "loader", "role"),
    [("canine", "AutoModel", "encoder"), ("mamba", "AutoModelForCausalLM", "writer")],
)
def test_a_family_that_works_otherwise_is_refused_before_training(tmp_path, family, loader, role):
    folder = save(make(family, loader), tmp_path)
    with pytest.raises(Unavailable, match=f"can't use a {family} network as its {role}"):
        untrained_generator(folder, CPU) if role == "writer" else pretrained.download(folder, role)


def test_tasks_of_each_kind_are_learned_and_served_on_the_newer_families(tmp_path):
    backbones = {
        "generator_backbone": save(writer("t5gemma"), tmp_path / "writer"),
        "classifier_backbone": save(make("qwen3", num_hidden_layers=3), tmp_path / "encoder"),
        "question_backbone": save(make("gemma3_text"), tmp_path / "questions"),
        "reader_backbone": save(make("modernbert"), tmp_path / "reader"),
    }
    with Site(Settings(data_dir=tmp_path, verifier_backbone="none", warm_seconds=0, **backbones)) as site:
        site.learn("hotels", sample("hotels", 3))
        assert "Alder" in site.generate("inform(name=Alder)")["text"]
        site.learn("travel", sample("travel_intents", 12), {})
        assert site.classify("hello")["version"] == 1
        site.learn("policies", sample("policies", 3), {})
        assert site.answer("When?", "At nine.")["version"] == 1
