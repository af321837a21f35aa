"""Judge every library's map with one float64 routine that shares no code with any of them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.job import Job, geometric

QUANTIZATION_TOLERANCE = {"batch": 0.02, "online": 0.05}
TOPOGRAPHIC_TOLERANCE = 0.02
SCORES_IN_A_BLOCK = 2**18
# A unit that is pulled less than this stays where it is.
LEAST_PULL = 1e-20


@dataclass(frozen=True)
class Quality:
    quantization_error: float
    topographic_error: float

    def equals(self, other: "Quality", algorithm: str) -> bool:
        """Whether both errors are within tolerance of `other`'s, on either side."""
        allowed = QUANTIZATION_TOLERANCE[algorithm] * other.quantization_error
        return (
            abs(self.quantization_error - other.quantization_error) <= allowed
            and abs(self.topographic_error - other.topographic_error)
            <= TOPOGRAPHIC_TOLERANCE
        )


def measure_quality(data: np.ndarray, weights: np.ndarray) -> Quality:
    """Both errors of a rectangular Euclidean map, with weights (rows, cols, features)."""
    cols = weights.shape[1]
    centre = data.mean(axis=0, dtype=np.float64)
    units = weights.reshape(-1, data.shape[1]) - centre
    half_norms = (units**2).sum(axis=1) / 2
    step = max(SCORES_IN_A_BLOCK // len(units), 1)
    distance, torn = 0.0, 0
    for begin in range(0, len(data), step):
        block = data[begin : begin + step] - centre
        scores = half_norms - block @ units.T
        best = scores.argmin(axis=1)
        scores[np.arange(len(block)), best] = np.inf
        second = scores.argmin(axis=1)
        apart = np.abs(np.subtract(divmod(best, cols), divmod(second, cols)))
        torn += int((apart.max(axis=0) > 1).sum())
        distance += float(np.linalg.norm(block - units[best], axis=1).sum())
    return Quality(distance / len(data), torn / len(data))


def train_exactly(job: Job) -> np.ndarray:
    """The batch rule in float64, by differences, where no product can round a near-tie."""
    data = job.data.astype(np.float64)
    units = job.start.reshape(job.units, -1).astype(np.float64)
    places = np.indices(job.shape).reshape(2, -1).T
    blocks = np.array_split(data, -(-len(data) * job.units // SCORES_IN_A_BLOCK))
    for epoch in range(job.epochs):
        winners = np.concatenate([cdist(b, units).argmin(axis=1) for b in blocks])
        hit, among_hit, counts = np.unique(
            winners, return_inverse=True, return_counts=True
        )
        sums = np.zeros((len(hit), job.features))
        np.add.at(sums, among_hit, data)
        sigma = geometric(job.sigma, epoch, job.epochs)
        pulls = np.exp(-cdist(places, places[hit], "sqeuclidean") / (2 * sigma**2))
        totals = (pulls @ counts)[:, None]
        np.divide(pulls @ sums, totals, out=units, where=totals >= LEAST_PULL)
    return units.reshape(job.start.shape)
