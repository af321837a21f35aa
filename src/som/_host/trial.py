"""Try the search's two short cuts on a few samples, and keep those that would pay."""

import numpy as np

from som._host.search import guess
from som._host.shadows import Shadows, shadows_of
from som._host.strips import UNITS_A_STRIP, Strips, strips_of

# Shadows may leave this share of the units to measure: a difference costs as much as
# some 50 terms of a product.
MOST_RIVALS = 1 / 100
# A smaller search is over before strips have saved the cost of their many small products.
FEWEST_STRIPS, FEWEST_SAMPLES, FEWEST_PAIRS = 4, 4096, 2**24


def choose_short_cuts(
    units: np.ndarray, count: int, trial: np.ndarray
) -> tuple[Shadows | None, Strips | None]:
    """For `count` samples without gaps, of which `trial` holds a few."""
    shadows = shadows_of(units, count)
    try_strips = (
        len(units) >= FEWEST_STRIPS * UNITS_A_STRIP
        and count >= FEWEST_SAMPLES
        and count * len(units) >= FEWEST_PAIRS
    )
    if shadows is None and not try_strips:
        return None, None
    _, squares, rivals = guess(trial, units, shadows=shadows)
    if sum(len(picks) for picks, _ in rivals) > MOST_RIVALS * len(trial) * len(units):
        shadows = None
    return shadows, strips_of(units, trial, squares) if try_strips else None
