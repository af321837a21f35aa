"""Check the samples' values, choose coordinates that suit them, and load them."""

from typing import Any, NamedTuple

import numpy as np

from som._arrays import AnyArray, jit_unless_numpy, library_of
from som._data.chunks import Chunks
from som._data.coordinates import (
    FLOAT32,
    FLOAT32_REACH,
    FLOAT64_REACH,
    PROBE_SIZE,
    Coordinates,
    coordinates_around,
    has_far_clump,
    sparing_lattices,
)
from som._data.route import Route
from som._data.values import check_values
from som._parallel.processes import ProcessGroup
from som._tuning import CPU
from som.winners import searches_directly


class Problem(NamedTuple):
    """This process's samples, and what they mean."""

    samples: Any
    sample_weight: np.ndarray | None
    cosine: bool
    masked: bool
    group: ProcessGroup

    def counted(self) -> np.ndarray | None:
        """The indices of the samples that have weight, or None if all do."""
        return (
            None if self.sample_weight is None else np.flatnonzero(self.sample_weight)
        )

    def check(self) -> np.ndarray:
        with self.group.failing_together():
            return check_values(self.samples, self.cosine, self.masked)


def load_samples(problem: Problem, route: Route, start: np.ndarray | None) -> Chunks:
    """Chunks in float32, unless that would blur the data's detail."""
    samples, sample_weight, cosine, masked, group = problem
    probe = _checked_probe(problem)
    coordinates, spread = coordinates_around(probe, cosine)
    if cosine:  # units are normalised about the origin, so it has to stay there
        coordinates = Coordinates(np.zeros(probe.shape[1]), 1.0, FLOAT32, cosine)
    elif searches_directly(probe.shape[1], masked, CPU):
        # Only a product needs the centre.
        coordinates = sparing_lattices(coordinates, probe)
    precise = coordinates.in_float64()
    if has_far_clump(np.nan_to_num(precise.to_working(probe))):
        coordinates = precise
    most = int(group.gather(len(samples)).max())

    def load(coordinates: Coordinates) -> tuple[Chunks, float]:
        """The chunks, and their farthest value from the centre, in spreads."""
        chunks = Chunks(samples, sample_weight, coordinates, route, True, most)
        with chunks.on_threads():
            found = list(chunks.map(lambda c: float(farthest(c.unpadded()[0], masked))))
        if start is not None:
            found.append(float(farthest(precise.to_working(start), False)))
        if cosine:  # whatever its largest value, a direction is this long
            found.append(1.0)
        reach = group.gather(max(found)).max()
        return chunks, reach * (coordinates.scale / spread)

    chunks, reach = load(coordinates)
    if not np.isfinite(reach):  # only now is it worth looking for a bad value
        problem.check()
    if reach > FLOAT32_REACH and coordinates is not precise:
        del chunks
        chunks, reach = load(precise)
    if reach > FLOAT64_REACH:
        raise ValueError(
            f"some values lie over {FLOAT64_REACH:g} times the data's spread from its "
            "centre, too far to square: remove or clip them"
        )
    return chunks


@jit_unless_numpy("masked")
def farthest(samples: AnyArray, masked: bool) -> Any:
    """The largest magnitude, or infinity if there is a NaN that is not a gap."""
    xp = library_of(samples)
    if xp is np and not masked:  # the same without temporaries
        size = np.maximum(samples.max(initial=0), -samples.min(initial=0))
        return np.inf if np.isnan(size) else size
    sizes = xp.where(xp.isnan(samples), 0 if masked else xp.inf, abs(samples))
    return sizes.max(initial=0)


def _checked_probe(problem: Problem) -> np.ndarray:
    """A few samples that are fit to use, with a value in every column."""
    probe = problem.group.sample(problem.samples, PROBE_SIZE, problem.counted())
    if not problem.masked:
        if not np.isfinite(probe).all() or (problem.cosine and not probe.any(1).all()):
            problem.check()
        return probe
    observed = np.fmax.reduce(problem.group.gather(problem.check()))
    if np.isnan(observed).any():
        raise ValueError(
            f"column {np.isnan(observed).argmax()} has no observed value, so nothing "
            "can be learnt about it: drop such columns"
        )
    return np.where(np.isnan(probe).all(0), observed, probe)
