"""Search a repeated sample once: photographs and counts repeat many of their rows."""

import numpy as np

# With fewer repeats than this share, reordering the samples costs more than it saves.
FEWEST_REPEATS = 1 / 32


def merge_repeats(
    samples: np.ndarray, sample_weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Equal samples as one, which has their total weight. A few may stay apart."""
    # Equal samples lie side by side along any direction, and other samples seldom do.
    places = samples @ np.random.default_rng(0).random(samples.shape[1], samples.dtype)
    if (np.diff(np.sort(places)) == 0).sum() <= FEWEST_REPEATS * len(samples):
        return samples, sample_weight
    order = places.argsort()
    ordered = samples.take(order, axis=0)
    first = np.r_[True, (ordered[1:] != ordered[:-1]).any(1)]
    totals = np.bincount(first.cumsum() - 1, sample_weight[order])
    return ordered.compress(first, axis=0), totals.astype(sample_weight.dtype)
