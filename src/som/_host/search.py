"""Score the units by a product, and measure by differences each one that could win."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from som._arrays import spans
from som._host.shadows import Shadows
from som.scores import rounding_share, squared_length, values_and_counts

# Numbers in a table that stays in the cache. With fewer, threads queue for Python's lock.
TABLE_SIZE = 2**19
# Numbers in the largest table, for wide samples, whose product prefers tall blocks.
LARGEST_TABLE = 2**21
# Shadows are tried on this many samples, and used if they leave no more than this share
# of the units to measure: a difference costs as much as some 50 terms of a product.
TRIAL_SAMPLES, MOST_RIVALS = 64, 1 / 100

# Samples, by their index, and for each a unit that could still win it.
Rivals = Iterator[tuple[np.ndarray, np.ndarray]]


class Guess(NamedTuple):
    winners: np.ndarray
    squares: np.ndarray
    rivals: Rivals


def find_winners(
    samples: np.ndarray,
    units: np.ndarray,
    barred: np.ndarray | None = None,
    masked: bool = False,
    shadows: Shadows | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's nearest unit, other than `barred`, and its squared distance."""
    if shadows is not None and not _tell_apart(shadows, samples, units):
        shadows = None
    winners, squares, pairs = _guess(samples, units, barred, masked, shadows)
    for picks, rivals in pairs:
        measured = _squares(samples, picks, units, rivals, masked)
        winners[picks[measured < squares[picks]]] = len(units)  # beaten
        np.minimum.at(squares, picks, measured)
        nearest = measured == squares[picks]
        np.minimum.at(winners, picks[nearest], rivals[nearest])
    return winners, squares


def _tell_apart(shadows: Shadows, samples: np.ndarray, units: np.ndarray) -> bool:
    trial = samples[:: len(samples) // TRIAL_SAMPLES + 1]
    pairs = _guess(trial, units, None, False, shadows).rivals
    left = sum(len(picks) for picks, _ in pairs)
    return left <= MOST_RIVALS * len(trial) * len(units)


def _guess(
    samples: np.ndarray,
    units: np.ndarray,
    barred: np.ndarray | None,
    masked: bool,
    shadows: Shadows | None,
) -> Guess:
    lengths = squared_length(samples, masked)
    if shadows is None:
        unit_lengths = units**2 if masked else squared_length(units)[:, None]
        points, terms = samples, np.hstack([units, unit_lengths])
    else:
        points, terms = shadows.cast(samples, lengths), shadows.terms
    winners = np.empty(len(samples), np.intp)
    lowest, second = np.empty((2, len(samples)), samples.dtype)
    for span, scores in _tables(points, terms, barred, masked):
        flat, starts = scores.ravel(), np.arange(0, scores.size, len(units))
        best = starts + scores.argmin(1, out=winners[span])
        lowest[span], flat[best] = flat[best], np.inf
        second[span] = flat[starts + scores.argmin(1)]

    # A unit that scores above its sample's limit cannot win. A shadow's score may lie
    # below the true one, which is the square less the length.
    squares = _squares(samples, None, units, winners, masked)
    if barred is not None:  # it is chosen only if every other score overflowed
        squares[winners == barred] = np.inf
    errors = rounding_share(samples) * lengths
    limits = np.maximum(lowest, squares - lengths) + 2 * errors
    # Every close call, even a harmless one: BLAS can score two identical units
    # differently, and hide a tie. The negations take in scores that overflowed.
    (doubtful,) = (~(second > limits)).nonzero()

    def rivals() -> Rivals:
        for span, scores in _tables(points[doubtful], terms, None, masked):
            picks, each = doubtful[span], np.arange(len(scores))
            beaten = scores > limits[picks, None]
            beaten[each, winners[picks]] = True  # measured already
            if barred is not None:
                beaten[each, barred[picks]] = True
            which, others = np.divmod(np.flatnonzero(~beaten), len(units))
            yield picks[which], others

    return Guess(winners, squares, rivals())


def _tables(
    samples: np.ndarray, terms: np.ndarray, barred: np.ndarray | None, masked: bool
) -> Iterator[tuple[slice, np.ndarray]]:
    """|w|² - 2 x·w, a block at a time in one buffer. `terms` is w, and then |w|²."""
    features = samples.shape[1]
    numbers = min(max(2 * terms.size, TABLE_SIZE), LARGEST_TABLE)
    size = numbers // max(terms.shape) + 1
    factors = np.ones((min(size, len(samples)), terms.shape[1]), samples.dtype)
    table = np.empty((len(factors), len(terms)), samples.dtype)
    for span in spans(len(samples), size):
        block, count = samples[span], span.stop - span.start
        if masked:
            block, factors[:count, features:] = values_and_counts(block, masked)
        np.multiply(block, -2, out=factors[:count, :features])
        scores = np.matmul(factors[:count], terms.T, out=table[:count])
        if barred is not None:
            scores[np.arange(count), barred[span]] = np.inf
        yield span, scores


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
