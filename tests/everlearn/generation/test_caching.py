import gc
import tracemalloc

from everlearn.acts import Item
from everlearn.generation.caching import MIB, BoundedCache, memoized
from everlearn.generation.realizer import Query
from tests.everlearn.generation.wording import INNS, examples_of, realizer_of


def test_the_oldest_entries_make_room_and_a_huge_one_is_not_kept():
    cache = BoundedCache(100_000)
    for number in range(200):
        cache.put(number, str(number).ljust(1_000))
    cache.put("huge", "x" * 10_000)
    kept = [number for number in range(200) if cache.get(number)]
    assert 50 < len(kept) <= 100
    assert kept == list(range(200 - len(kept), 200))
    assert cache.get("huge") is None


def test_a_function_runs_once_for_each_argument():
    calls = []
    length = memoized(MIB)(lambda text: calls.append(text) or len(text))
    assert [length("ab"), length(""), length("ab"), length("")] == [2, 0, 2, 0]
    assert calls == ["ab", ""]


def test_huge_acts_are_worded_and_not_kept():
    realizer = realizer_of(examples_of(INNS))

    def word(number):
        act = tuple(Item("inform", f"{number}_{at}".ljust(1_000, "x"), "A", "inns") for at in range(64))
        assert realizer.realize([Query(act)])[0].wordings
        return realizer.cached(Query(act))

    word(0)
    tracemalloc.start()
    try:
        for number in range(1, 4):
            word(number)
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 3 * MIB
