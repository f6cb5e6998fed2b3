"""What can be known of the GPU's path without a GPU."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
MIXING = """
import torch
from tests.gpu.second_device import install
torch.ones(2, device=install()) + torch.ones(2)
"""


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)


def test_the_second_device_refuses_a_tensor_that_was_left_on_the_cpu():
    assert "aten.add.Tensor was given tensors on two devices" in python("-c", MIXING).stderr


def test_every_kind_learns_and_answers_on_a_second_device_as_on_the_cpu(tmp_path):
    ran = python("-m", "tests.gpu.on_second_device", tmp_path)
    assert ran.returncode == 0, ran.stderr
    agreement = json.loads(ran.stdout)
    assert len(agreement) == 9
    for name, (replies, same, largest_gap) in agreement.items():
        assert same == replies and largest_gap < 1e-3, name


def test_the_command_that_tries_a_gpu_runs_on_a_cpu(tmp_path):
    ran = python("-m", "benchmarks.gpu", "--device", "cpu", "--small", "--result", tmp_path / "result.json")
    assert ran.returncode == 0, ran.stderr
    result = json.loads((tmp_path / "result.json").read_text())
    assert all(load["requests"] for load in result["loads"].values())
    assert "FAISS on the CPU" in ran.stdout and "A batch of 4 on /generate" in ran.stdout
