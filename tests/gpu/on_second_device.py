"""Learns and serves every kind on the second device, and prints how far the CPU's replies agree."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

from benchmarks.gpu import course, data
from benchmarks.gpu.backbones import save_backbones
from everlearn.core.settings import Settings
from learner.classification.entities import fitting
from learner.classification.entities.training import Schedule
from learner.generation import fitting as generator_fitting
from tests.gpu import second_device
from tests.harness import Site


class WaitingSite(Site):
    wait = Site.finish


def never_waiting(set_gradients):
    def checked(generator, *given):
        second_device.readings.clear()
        loss = set_gradients(generator, *given)
        assert not second_device.readings, second_device.readings
        return loss

    return checked


def main(folder):
    device = second_device.install()
    fitting._schedule = lambda *_: Schedule(4, 4, 3e-3)  # each operation is slow here
    generator_fitting._set_gradients = never_waiting(generator_fitting._set_gradients)
    backbones = save_backbones(folder, data.corpus(), is_small=True)
    settings = Settings(data_dir=folder / "data", precision="float32", **backbones)
    with patch("everlearn.nn.device.choose_device", return_value=device), WaitingSite(settings) as site:
        for upload in course.uploads(acts=24, rows=40):
            print(upload.name, course.teach(site, upload), file=sys.stderr)
        found = course.ask(site, 4)
    with Site(settings) as site:
        expected = course.ask(site, 4)
    print(json.dumps({name: course.agreement(found[name], expected[name]) for name in expected}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
