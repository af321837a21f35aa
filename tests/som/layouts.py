"""Ways to lay out points that are hard on a nearest-unit search.

Each gives `count` points. Tests take the data and the units from one draw.
"""

import numpy as np
import pytest


def gaussian(random, count, features):
    return random.normal(size=(count, features))


def far_from_the_origin(random, count, features):
    return gaussian(random, count, features) + 10 ** random.uniform(2, 5)


def tight_clumps(random, count, features):
    centres = gaussian(random, 5, features) * 10 ** random.uniform(1, 5)
    return centres[random.integers(5, size=count)] + gaussian(random, count, features)


def far_outliers(random, count, features):
    factors = np.where(random.random((count, 1)) < 0.03, 10 ** random.uniform(3, 9), 1)
    return gaussian(random, count, features) * factors


def every_magnitude(random, count, features):
    return gaussian(random, count, features) * 10 ** random.uniform(-5, 5, (count, 1))


def unequal_features(random, count, features):
    return gaussian(random, count, features) * 10 ** random.uniform(-4, 4, features)


def near_repeats(random, count, features):
    originals = gaussian(random, 20, features)[random.integers(20, size=count)]
    return originals + gaussian(random, count, features) * 10 ** random.uniform(-7, -3)


def few_levels(random, count, features):
    """Equal terms round the same way, so their errors add up and do not cancel."""
    flipped = random.random((count, features)) < min(0.5, 4 / features)
    return np.where(flipped, 7.1, 7.3)


def thin_line(random, count, features):
    along = random.uniform(-1e3, 1e3, (count, 1)) * gaussian(random, 1, features)
    return along + 1e-3 * gaussian(random, count, features)


LAYOUTS = [
    gaussian,
    far_from_the_origin,
    tight_clumps,
    far_outliers,
    every_magnitude,
    unequal_features,
    near_repeats,
    few_levels,
    thin_line,
]
each_layout = pytest.mark.parametrize("layout", LAYOUTS)


def draw(layout, seed, rows, shape, features, dtype=np.float32):
    """Data of (rows, features) and weights of (*shape, features)."""
    count = rows + shape[0] * shape[1]
    points = layout(np.random.default_rng(seed), count, features).astype(dtype)
    return points[:rows], points[rows:].reshape(*shape, features)


def near_a_subspace(count, features, seed=0):
    """As in images, each direction has less spread than the last."""
    axes, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(features, features)))
    points = np.random.default_rng(seed).normal(size=(count, features))
    return (points / np.arange(1, features + 1) ** 1.5 @ axes).astype("f4")
