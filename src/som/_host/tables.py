"""Tables of scores, a block at a time: each sample's lowest, and all under its limit.

A score is a row of `points` times a row of `terms`. Every NumPy call lets go of Python's
lock, which threads then queue for, so the calls are few and large.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from som._arrays import spans

# Numbers in a table that stays in the cache.
TABLE_SIZE = 2**19
# Numbers in the largest table, for wide samples, whose product prefers tall blocks.
LARGEST_TABLE = 2**21

# Samples and units by their index, one of each to a pair.
Pairs = Iterator[tuple[np.ndarray, np.ndarray]]


class Window(NamedTuple):
    picks: np.ndarray  # samples, by their index
    among: np.ndarray | slice = slice(None)  # the units that they meet


def lowest_two(
    points: np.ndarray,
    terms: np.ndarray,
    windows: Iterable[Window],
    barred: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sample's best unit, its score, and the next. To bar a unit, all must be met."""
    winners = np.empty(len(points), np.intp)
    lowest, second = np.empty((2, len(points)), points.dtype)
    for picks, units, scores in _tables(points, terms, windows):
        flat, starts = scores.ravel(), np.arange(0, scores.size, len(units))
        if barred is not None:
            flat[starts + barred[picks]] = np.inf
        best = scores.argmin(1)
        winners[picks] = units[best]
        best += starts
        lowest[picks], flat[best] = flat[best], np.inf
        second[picks] = flat[starts + scores.argmin(1)]
    return winners, lowest, second


def pairs_under(
    points: np.ndarray, terms: np.ndarray, windows: Iterable[Window], limits: np.ndarray
) -> Pairs:
    """Those whose score does not pass the sample's limit, or overflowed, in batches."""
    batch, size = [], 0
    for picks, units, scores in _tables(points, terms, windows):
        found = np.flatnonzero(~(scores > limits[picks, None]))
        rows, columns = np.divmod(found, len(units))
        batch.append((picks[rows], units[columns]))
        size += len(found)
        if size > TABLE_SIZE:
            yield tuple(np.hstack(batch))
            batch, size = [], 0
    if batch:
        yield tuple(np.hstack(batch))


def _tables(
    points: np.ndarray, terms: np.ndarray, windows: Iterable[Window]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """A block's samples, its units, and their scores, which the next block overwrites."""
    numbers = min(max(2 * terms.size, TABLE_SIZE), LARGEST_TABLE)
    buffer = np.empty(min(numbers + len(terms), len(points) * len(terms)), points.dtype)
    every_unit = np.arange(len(terms))
    for picks, among in windows:
        units, columns = every_unit[among], terms[among].T
        for span in spans(len(picks), numbers // max(columns.shape) + 1):
            block = points.take(picks[span], axis=0)
            table = buffer[: len(block) * len(units)].reshape(len(block), -1)
            yield picks[span], units, np.matmul(block, columns, out=table)
