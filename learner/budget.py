"""Shares a fixed number of places among groups."""

from collections.abc import Mapping


def share_budget(
    budget: int, sizes: Mapping[str, int], available: Mapping[str, int], floor: int
) -> dict[str, int]:
    """Gives each group places in proportion to `sizes`, and no more than it has `available`.

    Each group first gets `floor` places, as far as the budget goes round, so that a tiny one is not
    rounded down to nothing. Places that a group can't fill go to the others.
    """
    if sum(available.values()) <= budget:
        return dict(available)
    floor = min(floor, budget // len(sizes))

    def places_at(rate: float) -> dict[str, int]:
        return {name: min(available[name], max(floor, int(rate * size))) for name, size in sizes.items()}

    low, high = 0.0, float(budget + 1)
    for _ in range(60):
        rate = (low + high) / 2
        low, high = (rate, high) if sum(places_at(rate).values()) <= budget else (low, rate)
    places, next_step = places_at(low), places_at(high)
    # Groups of one size step up together, which can leave a few places over.
    growing = [name for name in sizes if next_step[name] > places[name]]
    for name in growing[: budget - sum(places.values())]:
        places[name] += 1
    return places
