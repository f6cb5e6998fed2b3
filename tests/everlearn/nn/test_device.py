import pytest
import torch

from everlearn.core.errors import InvalidInput
from everlearn.core.settings import Settings
from everlearn.nn.device import choose_device, gains_from_bf16
from service.doctor import CHECKS


@pytest.mark.parametrize(
    ("processor", "gains"),
    [
        ({"cpu_name": "AMD EPYC", "avx512_bf16": True}, True),
        ({"cpu_name": "AMD EPYC", "avx512_bf16": False}, False),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": False}, False),
        ({"cpu_name": "Intel Xeon", "avx512_bf16": True, "amx_bf16": True}, True),
        ({"architecture": "arm64"}, False),
    ],
)
def test_a_processor_trains_in_bf16_only_where_that_is_faster(processor, gains):
    assert gains_from_bf16(processor) is gains


@pytest.fixture
def unusable_gpu(monkeypatch):
    """As with a driver that is too old: the GPU is counted, and starting CUDA fails."""

    def start_cuda():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12020).\nMore.")

    if torch.cuda.is_available():
        monkeypatch.setattr(torch, "ones", lambda *_, **__: start_cuda())  # CUDA starts only once
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", start_cuda)


def test_a_gpu_that_cannot_compute_is_refused_when_it_is_asked_for(unusable_gpu):
    with pytest.raises(InvalidInput, match=r"too old \(found version 12020\)\. Update the NVIDIA driver"):
        choose_device("cuda")
    with pytest.raises(InvalidInput, match="no such GPU"):
        choose_device("cuda:1")


def test_auto_says_why_it_passes_a_gpu_over_and_the_doctor_fails(unusable_gpu, caplog):
    assert choose_device("auto").type == "cpu"
    assert "using the CPU" in caplog.text and "too old" in caplog.text
    with pytest.raises(InvalidInput, match="EVERLEARN_DEVICE=cpu"):
        CHECKS["device"](Settings(device="auto"))
    assert CHECKS["device"](Settings(device="cpu")).startswith("the CPU")
