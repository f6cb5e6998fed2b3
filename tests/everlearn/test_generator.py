import subprocess
import sys

import pytest
import torch

from everlearn.errors import Unavailable
from everlearn.examples import GenerationExample
from everlearn.generation.templates import align
from everlearn.models import packing
from everlearn.models.generation.beam import beam_search
from everlearn.models.generation.generator import Generator
from everlearn.options import GenerationOptions
from everlearn.settings import Limits
from learner.generation.fitting import fit
from tests.harness import sample

CPU = torch.device("cpu")


def rows_of(name, count):
    examples = [GenerationExample.parse(row, Limits()) for row in sample(name, count)]
    return [align(example.act, example.text) for example in examples]


HOTELS, TRAINS = rows_of("hotels", 24), rows_of("trains", 24)


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def files(request):
    torch.manual_seed(0)
    generator = Generator.untrained(HOTELS, torch.device(request.param))
    rows = generator.encode(HOTELS)
    fit(generator, rows, rows, None, GenerationOptions(epochs=6), lambda _: None)
    return generator.save()


def test_a_row_has_the_same_loss_in_any_batch(files):
    generator = Generator.load(files, CPU)
    rows = generator.encode(HOTELS)
    alone = torch.cat([generator.losses([row]) for row in rows])
    torch.testing.assert_close(generator.losses(rows), alone)


def test_decoding_and_training_compute_the_same_probabilities(files):
    generator = Generator.load(files, CPU)
    [row] = generator.encode(HOTELS[:1])
    state, total = generator.network.start(generator._acts([row.features])), 0
    for word, following in zip(row.words[:-1], row.words[1:], strict=True):
        log_probs, state = generator.network.advance(word[None], state)
        total -= log_probs[0, following]
    torch.testing.assert_close(total / (len(row.words) - 1), generator.losses([row])[0])


def test_growing_keeps_what_the_old_words_score(files):
    def logits(generator):
        [row] = generator.encode(HOTELS[:1])
        words = torch.nn.utils.rnn.pack_sequence([row.words])
        return generator.network(words, generator._acts([row.features]))

    generator = Generator.load(files, CPU)
    before = logits(generator)
    generator.grow(TRAINS)
    after = logits(generator)
    assert after.shape[1] > before.shape[1]
    torch.testing.assert_close(after[:, : before.shape[1]], before)


def test_an_act_has_the_same_beam_in_any_batch(files):
    generator = Generator.load(files, CPU)
    acts = generator._acts([row.features for row in generator.encode(HOTELS[:6])]).double()
    network = generator.network.double()

    def sentences(batch):
        return [[tuple(words) for words, _ in beam] for beam in beam_search(network, batch, 5)]

    together = sentences(acts)
    assert together == [sentences(act[None])[0] for act in acts]
    assert [len(set(beam)) for beam in together] == [5] * 6


def test_saving_what_was_loaded_gives_the_same_bytes(files):
    assert Generator.load(files, CPU).save() == files


def test_weights_of_a_newer_format_are_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(packing, "FORMAT", packing.FORMAT + 1)
        newer = packing.pack({"weight": torch.ones(1)}, {})
    with pytest.raises(Unavailable, match="newer Everlearn"):
        packing.unpack(newer)


def test_the_package_and_the_command_import_nothing_heavy():
    code = (
        "import sys, everlearn; assert not {'service', 'learner', 'memory_store'} & set(sys.modules);"
        "import service.cli; print({'torch', 'sqlalchemy', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
