"""Add up each unit's samples."""

import numpy as np
from scipy.sparse import csc_array

from som.batch import SAMPLES_A_SUM
from som.grid import FEW_FEATURES
from som.scores import values_and_counts


def sum_by_winner(
    samples: np.ndarray,
    winners: np.ndarray,
    sample_weight: np.ndarray,
    units: int,
    masked: bool,
) -> np.ndarray:
    """Each unit's totals: a feature at a time, or by a product with a sparse matrix."""
    parts = values_and_counts(samples, masked)
    if samples.shape[1] < FEW_FEATURES:
        # `bincount` would convert its arguments again for each column.
        winners, shares = winners.astype(np.intp), sample_weight.astype(float)
        planes = [np.bincount(winners, x * shares, units) for p in parts for x in p.T]
        return np.array(planes, samples.dtype).T
    # Short sums keep float32 accurate, but each costs as much as a sample for every unit.
    size = max(SAMPLES_A_SUM, 4 * units)
    sums, each = -(-len(samples) // size), np.arange(len(samples) + 1, dtype=np.int32)
    places = winners.astype(np.int32) + units * (each[:-1] // size)
    matrix = csc_array((sample_weight, places, each), (sums * units, len(samples)))
    totals = np.hstack([matrix @ part for part in parts])
    return totals if sums == 1 else totals.reshape(sums, units, -1).sum(0)
