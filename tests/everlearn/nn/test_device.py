import pytest

from everlearn.nn.device import gains_from_bf16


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
