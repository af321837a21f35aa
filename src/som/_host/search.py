"""Score the units by a product, and measure by differences each one that could win."""

from typing import NamedTuple

import numpy as np

from som._arrays import spans
from som._host.shadows import Shadows
from som._host.strips import Strips
from som._host.tables import TABLE_SIZE, Pairs, Window, lowest_two, pairs_under
from som.scores import TOLERANCE, rounding_share, squared_length, values_and_counts


class Guess(NamedTuple):
    winners: np.ndarray
    squares: np.ndarray
    rivals: Pairs  # samples, and other units that could still win them


def find_winners(
    samples: np.ndarray,
    units: np.ndarray,
    barred: np.ndarray | None = None,
    masked: bool = False,
    shadows: Shadows | None = None,
    strips: Strips | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's nearest unit, other than `barred`, and its squared distance."""
    strips = strips if barred is None else None
    winners, squares, pairs = guess(samples, units, barred, masked, shadows, strips)
    for picks, rivals in pairs:
        measured = _squares(samples, picks, units, rivals, masked)
        winners[picks[measured < squares[picks]]] = len(units)  # beaten
        np.minimum.at(squares, picks, measured)
        nearest = measured == squares[picks]
        np.minimum.at(winners, picks[nearest], rivals[nearest])
    return winners, squares


def guess(
    samples: np.ndarray,
    units: np.ndarray,
    barred: np.ndarray | None = None,
    masked: bool = False,
    shadows: Shadows | None = None,
    strips: Strips | None = None,
) -> Guess:
    lengths = squared_length(samples, masked)
    if shadows is None:
        points, terms = _factors(samples, units, masked)
    else:
        points, terms = shadows.cast(samples, lengths), shadows.terms
    every = np.arange(len(samples))
    windows = iter([Window(every)])
    if strips is not None:
        places = samples @ strips.axis
        skipped = strips.skipped(places, strips.usual_reach)
        windows = strips.windows(every, skipped)
    winners, lowest, second = lowest_two(points, terms, windows, barred)

    # A unit that scores above its sample's limit cannot win. A shadow's score may lie
    # below the true one, which is the square less the length.
    squares = _squares(samples, None, units, winners, masked)
    if barred is not None:  # it is chosen only if every other score overflowed
        squares[winners == barred] = np.inf
    errors = rounding_share(samples) * lengths
    limits = np.maximum(lowest, squares - lengths) + 2 * errors
    # Every close call, even a harmless one: BLAS can score two identical units
    # differently, and hide a tie. The negation takes in scores that overflowed.
    doubtful = ~(second > limits)
    if strips is None:
        windows = iter([Window(every[doubtful])])
    else:  # nor can a unit that is farther along the axis than the guess is in all
        spare = strips.skipped(places, np.sqrt((1 + TOLERANCE) * squares + 2 * errors))
        picks = every[doubtful | (spare < skipped).any(0)]
        windows = strips.windows(picks, spare.take(picks, axis=1))

    def rivals() -> Pairs:
        for picks, others in pairs_under(points, terms, windows, limits):
            new = others != winners[picks]
            if barred is not None:
                new &= others != barred[picks]
            yield picks[new], others[new]

    return Guess(winners, squares, rivals())


def _factors(
    samples: np.ndarray, units: np.ndarray, masked: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Points and terms whose product is |w|² - 2 x·w."""
    points = np.hstack(values_and_counts(samples, masked))
    points[:, : samples.shape[1]] *= -2
    lengths = units**2 if masked else squared_length(units)[:, None]
    return points, np.hstack([units, lengths])


def _squares(
    samples: np.ndarray,
    picks: np.ndarray | None,
    units: np.ndarray,
    partners: np.ndarray,
    masked: bool,
) -> np.ndarray:
    """Squared distances by differences, from the picked samples or all, in pairs."""
    squares = np.empty(len(partners), samples.dtype)
    for span in spans(len(partners), TABLE_SIZE // units.shape[1] + 1):
        gaps = units.take(partners[span], axis=0)
        gaps -= samples[span] if picks is None else samples.take(picks[span], axis=0)
        squares[span] = squared_length(gaps, masked)
    return squares
