"""Skip the units that are too far away along one direction alone.

Real data often spreads mostly one way, as photographs do from dark to bright. The units are
sorted along that axis and cut into strips, and a sample meets only those within its reach.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from som._host.tables import Window

# Narrower strips, or more, make the products too small to be quick.
UNITS_A_STRIP, MOST_STRIPS = 150, 8
# A first search reaches as far as the winners of this share of the samples.
SHARE_IN_REACH = 0.7
# Sorting the samples costs about as much as this share of the strips.
FEWEST_SKIPPED = 0.3


class Strips(NamedTuple):
    axis: np.ndarray  # (features,), of length 1
    order: np.ndarray  # the units, sorted along it
    edges: np.ndarray  # the place on it where each strip but the first begins
    usual_reach: float

    def skipped(self, places: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
        """How many strips lie out of reach below each place, and above. NaN skips none."""
        edges = self.edges[:, None]
        beyond = np.stack([edges < places - reach, edges > places + reach])
        return beyond.sum(1, dtype=np.uint8)

    def windows(self, picks: np.ndarray, skipped: np.ndarray) -> Iterator[Window]:
        """The picked samples, in groups that skip the same strips."""
        units, strips = len(self.order), len(self.edges) + 1
        keys = skipped[0] * strips + skipped[1]
        picks, end = picks.take(keys.argsort(kind="stable")), 0
        for key, count in enumerate(np.bincount(keys).tolist()):
            if count:
                below, above = divmod(key, strips)
                among = slice(
                    below * units // strips, (strips - above) * units // strips
                )
                yield Window(picks[end : end + count], self.order[among])
                end += count


def strips_of(
    units: np.ndarray, trial: np.ndarray, squares: np.ndarray
) -> Strips | None:
    """None if the trial's samples, so far from their winners, would skip too few."""
    centred = trial - trial.mean(0)
    axis = centred[np.abs(centred).sum(1).argmax()]
    for _ in range(4):  # an axis that stands out is found at once
        axis = centred @ axis @ centred
        axis /= np.abs(axis).max()
    axis /= np.linalg.norm(axis)
    places, count = units @ axis, min(len(units) // UNITS_A_STRIP, MOST_STRIPS)
    order = places.argsort()
    edges = places[order[np.arange(1, count) * len(units) // count]]
    reach = np.sort(squares)[int(SHARE_IN_REACH * len(squares))] ** 0.5
    strips = Strips(axis, order, edges, reach)
    skipped = strips.skipped(trial @ axis, reach).sum(0).mean()
    return strips if skipped > FEWEST_SKIPPED * count else None
