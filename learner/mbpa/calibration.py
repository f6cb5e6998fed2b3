"""The rules by which held-out rows calibrate both a classifier and a reader."""

from collections.abc import Callable, Sequence

MIN_ROWS = 30  # fewer would set the figures by chance


def first_harmless_step(steps: Sequence[float], score: Callable[[float | None], float]) -> float:
    """Picks the first step size that scores as well as no adaptation, which is None, or else 0.

    It does not pick the best: a few hundred rows can't tell finer differences from noise.
    """
    unadapted = score(None)
    return next((step for step in steps if score(step) >= unadapted), 0.0)
