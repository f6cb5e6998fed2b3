from collections import Counter

import torch

from benchmarks.papers.course import Course
from everlearn.core.examples import Row
from everlearn.core.settings import Limits
from everlearn.generation.delexicalizer import Delexicalizer
from everlearn.generation.example import GenerationExample
from everlearn.generation.networks.generator import load_generator
from everlearn.generation.options import GenerationOptions
from everlearn.generation.shapes import PLACEHOLDER, placeholders
from learner.generation import arper
from learner.generation.rehearsal import rehearsals
from learner.training import Domain
from tests.harness import sample

CPU = torch.device("cpu")


def domain(name, first_id):
    rows = [Row(id, GenerationExample.parse(row, Limits())) for id, row in enumerate(sample(name), first_id)]
    return Domain(name, len(rows), rows, [], [])


def test_rehearsals_are_new_acts_whose_wordings_say_each_value_once():
    course, hotels = (
        Course(arper.learn, GenerationOptions(backbone="sclstm", epochs=12), CPU),
        domain("hotels", 0),
    )
    generator = load_generator(course.teach(hotels).files, CPU)
    exemplars = [Delexicalizer().row(row.example.act, row.example.text, "hotels") for row in hotels.new[:40]]

    made = rehearsals(generator, exemplars, each_epoch=20, seed=0, on_progress=lambda _: None)

    assert 20 < len(made) <= 60
    assert {row.shape for row in made} - {row.shape for row in exemplars}
    assert all(Counter(PLACEHOLDER.findall(row.template)) == placeholders(row.shape) for row in made)


def test_rehearsals_can_be_turned_off(sqlite_site):
    sqlite_site.learn("hotels", sample("hotels"), {"epochs": 12})
    on, off = (
        sqlite_site.learn(name, sample(name, 20), {"epochs": 1, "rehearsal_ratio": ratio})["report"][
            "training"
        ]
        for name, ratio in (("trains", 1), ("parcels", 0))
    )
    assert on["rehearsed"] > 0 == off["rehearsed"]
