"""One contract, for the exact and the approximate index, on the CPU and on a GPU."""

import faiss
import numpy as np
import pytest

from everlearn.core.errors import InvalidInput
from memory_store.gpu_index import gpu_copier
from memory_store.index import KeyIndex

COUNT = 3_000


class GpuLimits:
    """A CPU copy that allows only what FAISS's GPU indexes do, so that those limits are tested everywhere."""

    def __init__(self, index):
        self._copy = faiss.clone_index(index)

    def search(self, queries, k):
        assert k <= 2048
        return self._copy.search(queries, k)


def clustered(count, seed):
    random, centres = np.random.default_rng(seed), np.random.default_rng(0).normal(size=(60, 32))
    return (centres[random.integers(60, size=count)] + 0.6 * random.normal(size=(count, 32))).astype(
        np.float32
    )


KEYS, IDS = clustered(COUNT, 1), [7 * number + 3 for number in range(COUNT)]


@pytest.fixture(params=["cpu", "gpu limits", pytest.param("gpu", marks=pytest.mark.gpu)])
def to_gpu(request):
    if request.param == "gpu":
        return gpu_copier("cuda") or pytest.skip("faiss-gpu is not installed")
    return GpuLimits if request.param == "gpu limits" else None


@pytest.fixture(params=["exact", "approximate"])
def index(request, to_gpu):
    index = KeyIndex(IDS, KEYS, to_gpu, approximate_from=COUNT + (request.param == "exact"))
    assert index.is_exact == (request.param == "exact")
    return index


def test_recall_at_32_and_euclidean_distances(index):
    queries = clustered(100, 2)
    distances = np.linalg.norm(queries[:, None] - KEYS, axis=2)
    hits = index.search(queries, 32)
    found = [
        len({IDS[place] for place in row.argsort()[:32]} & set(hit.ids))
        for row, hit in zip(distances, hits, strict=True)
    ]
    assert np.mean(found) / 32 >= (0.999 if index.is_exact else 0.95)
    assert hits[0].distances == pytest.approx([distances[0, IDS.index(id)] for id in hits[0].ids], abs=0.01)


def test_after_deletes_and_writes_each_key_still_finds_its_own_id(index):
    index.search(KEYS[:1], 1)
    index.remove(IDS[:50])
    added = clustered(5, 3)
    index.add([1, 2, 4, 5, 6], added)
    assert [hit.ids[0] for hit in index.search(np.vstack([KEYS[50:60], added]), 1)] == [
        *IDS[50:60],
        1,
        2,
        4,
        5,
        6,
    ]
    assert not {id for hit in index.search(KEYS[:50], 32) for id in hit.ids} & set(IDS[:50])


@pytest.mark.parametrize("approximate_from", [1, COUNT + 1])
def test_the_gpus_copy_is_made_again_only_after_many_writes(approximate_from):
    copies = []
    index = KeyIndex(IDS, KEYS, lambda one: copies.append(GpuLimits(one)) or copies[-1], approximate_from)
    for number, key in enumerate(clustered(300, 4)):
        index.remove(IDS[number : number + 1])
        index.add([-2 - number + 10**6], key[None])
        assert index.search(key[None], 1)[0].ids == [-2 - number + 10**6]
        assert IDS[number] not in index.search(KEYS[number][None], 8)[0].ids
    assert len(copies) == 2


def test_a_copy_changes_apart_from_its_original(index):
    twin = index.copy()
    twin.remove(IDS[:1])
    assert [one.search(KEYS[:1], 1)[0].ids == IDS[:1] for one in (index, twin)] == [True, False]


def test_an_id_written_again_is_held_once(index):
    index.add(IDS[:1], KEYS[:1])
    assert index.search(KEYS[:1], 32)[0].ids.count(IDS[0]) == 1


def test_fewer_keys_than_k_give_fewer_neighbours_and_no_padding(index):
    index.remove(IDS[3:])
    assert all(hit.ids and set(hit.ids) <= set(IDS[:3]) for hit in index.search(KEYS[:40], 32))
    index.remove(IDS[:3])
    assert index.search(KEYS[:1], 32)[0].ids == []


def test_k_has_a_clear_limit(index):
    assert index.search(KEYS[:1], 2048)[0].ids[0] == IDS[0]
    with pytest.raises(InvalidInput, match="2,048"):
        index.search(KEYS[:1], 2049)


def test_keys_with_no_structure_stay_exact():
    noise = np.random.default_rng(0).normal(size=(COUNT, 256)).astype(np.float32)
    assert KeyIndex(IDS, noise, approximate_from=1).is_exact
