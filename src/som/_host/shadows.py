"""Rule most units out of a wide search, with a narrow product.

Smoothing leaves a map's units close to a space of few dimensions. A point's shadow is its
coordinates in that space, and then its height above it. Two shadows are never farther
apart than their points, so a unit whose shadow is too far away to win is too far itself.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from som.scores import rounding_share, squared_length

# With fewer, the product is no longer most of the search.
FEWEST_FEATURES, FEWEST_UNITS = 40, 256
# Casting the units' shadows costs about as much as searching one sample for each feature.
SAMPLES_A_FEATURE = 4
# On photographs and digits, so many dimensions leave a sample one or two rivals.
FEWEST_DIMENSIONS, FEATURES_A_DIMENSION = 8, 14


class Shadows(NamedTuple):
    basis: np.ndarray  # (features, dimensions), orthonormal
    terms: np.ndarray  # -2 times each unit's shadow, and then its squared length

    def cast(self, samples: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Each sample's shadow, and then a 1."""
        points = np.ones((len(samples), self.terms.shape[1]), samples.dtype)
        flat = np.matmul(samples, self.basis, out=points[:, :-2])
        # Heights err upwards, which only lowers a score.
        squares = (1 + rounding_share(samples)) * lengths - squared_length(flat)
        points[:, -2] = np.sqrt(squares)
        return points


def shadows_of(units: np.ndarray, n_samples: int) -> Shadows | None:
    """None if they could not repay their cost, in a search of so many samples."""
    count, features = units.shape
    if (
        features < FEWEST_FEATURES
        or count < FEWEST_UNITS
        or n_samples < SAMPLES_A_FEATURE * features
    ):
        return None
    dimensions = FEWEST_DIMENSIONS + min(features, count) // FEATURES_A_DIMENSION
    # Neighbours are alike, so a third of the units show the space. Random mixtures of them
    # nearly span it, and a second round is closer.
    some = units[::3]
    mixing = np.random.default_rng(0).random((len(some), dimensions), units.dtype) - 0.5
    basis = _orthonormal(some.T @ mixing)
    basis = _orthonormal(some.T @ (some @ basis))
    flat = units @ basis
    gaps = flat @ basis.T
    gaps -= units
    heights = np.sqrt(squared_length(gaps))
    terms = np.column_stack([-2 * flat, -2 * heights, squared_length(units)])
    return Shadows(basis, terms)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    return qr(columns, mode="economic", check_finite=False)[0]
