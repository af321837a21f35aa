"""Cut the samples into chunks of one shape, and bring each to where it is searched."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from som._arrays import power_of_two_below
from som._data.coordinates import FLOAT64, Coordinates
from som._data.reading import gather, read_rows, read_span
from som._data.repeats import merge_repeats
from som._data.route import Route
from som._data.threads import Mapper, sharing_cores
from som._tuning import Tuning
from som.winners import searches_directly

Result = TypeVar("Result")

# Data that one chunk could hold is still cut up for the host's threads. Handing out a
# chunk costs about as much as searching this many samples, so their number grows only as
# a square root. The count of cores has no say, or it would change a map's rounding.
SMALLEST_SHARE = 1000
# The same for the search by product, which makes hundreds of NumPy calls for a chunk.
SMALLEST_WIDE_SHARE = 4000
# Enough to tell whether a search's short cuts would pay.
TRIAL_SAMPLES = 64


class Chunk(NamedTuple):
    """The samples of `span` in working coordinates, then zeros of no weight."""

    samples: Any
    sample_weight: Any
    size: int  # the samples before the zeros
    span: slice

    @property
    def with_repeats(self) -> int:
        return self.span.stop - self.span.start

    def unpadded(self) -> tuple[Any, Any]:
        """On a card the padding stays, since a slice would be a copy."""
        if isinstance(self.samples, jax.Array):
            return self.samples, self.sample_weight
        return self.samples[: self.size], self.sample_weight[: self.size]


def largest_chunk(features: int, tuning: Tuning) -> int:
    return power_of_two_below(min(tuning.chunk_samples, tuning.chunk_values / features))


def plan_chunks(count: int, features: int, route: Route) -> tuple[int, int]:
    """How many chunks each device takes for `count` samples, and a chunk's capacity."""
    capacity = largest_chunk(features, route.tuning)
    share = math.ceil(count / max(len(route.devices), 1))
    rounds = max(math.ceil(share / capacity), 1)
    if not route.tuning.is_host:
        # A card searches its padding too. Eight sizes an octave keep that under 1/8.
        size = max(math.ceil(share / rounds), 1)
        step = power_of_two_below(size / 8)
        return rounds, math.ceil(size / step) * step
    if route.mesh is None and count >= SMALLEST_SHARE:
        narrow = searches_directly(features, False, route.tuning)
        smallest = SMALLEST_SHARE if narrow else SMALLEST_WIDE_SHARE
        step = max(power_of_two_below(math.sqrt(count / smallest)), 2)
        rounds = math.ceil(rounds / step) * step  # or threads would idle at the end
    return rounds, capacity


def padded(values: np.ndarray, capacity: int) -> np.ndarray:
    """JAX on a CPU adopts an aligned array without a copy, so unused rows are free."""
    size = capacity * math.prod(values.shape[1:]) * values.itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array = raw[start : start + size].view(values.dtype)
    array = array.reshape(capacity, *values.shape[1:])
    array[: len(values)] = values
    return array


@partial(jax.jit, static_argnames="capacity")
def prepare_on_device(
    raw: jax.Array,
    sample_weight: jax.Array | None,
    coordinates: Coordinates,
    capacity: int,
) -> tuple[jax.Array, jax.Array]:
    samples, extra = coordinates.to_working(raw), capacity - len(raw)
    shares = (
        jnp.ones(len(raw), samples.dtype) if sample_weight is None else sample_weight
    )
    return jnp.pad(samples, ((0, extra), (0, 0))), jnp.pad(shares, (0, extra))


class Chunks:
    """The samples, a chunk at a time. Chunk `i` belongs to device `i % devices`.

    On a mesh, every process must cut its samples as if it had the `most` that any has.
    For `training`, each chunk is loaded only once if there is room, and on the host its
    repeated samples are merged.
    """

    def __init__(
        self,
        samples: Any,
        sample_weight: np.ndarray | None,
        coordinates: Coordinates,
        route: Route,
        training: bool = False,
        most: int | None = None,
    ) -> None:
        self.samples, self.sample_weight = samples, sample_weight
        self.coordinates, self.route = coordinates, route
        count, features = samples.shape
        rounds, self.capacity = plan_chunks(most or count, features, route)
        devices = max(len(route.devices), 1)
        self.count = rounds * devices
        size = count * features * coordinates.dtype.itemsize / devices
        self.training = training
        self.resident = training and size <= route.resident_bytes()
        self._kept: dict[int, Chunk] = {}
        self._mapper: Mapper = map

    @contextmanager
    def on_threads(self) -> Iterator[None]:
        """Inside, `map` shares the chunks among the host's cores."""
        threaded = self.route.tuning.is_host and self.route.mesh is None
        with sharing_cores(self.count if threaded else 1) as self._mapper:
            try:
                yield
            finally:
                self._mapper = map

    def map(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        def run(index: int) -> Result:
            with self.route.active(self.coordinates.dtype):  # in this thread too
                return function(self.load(index))

        return self._mapper(run, range(self.count))

    def load(self, index: int) -> Chunk:
        if index in self._kept:
            return self._kept[index]
        span = slice(*(i * len(self.samples) // self.count for i in (index, index + 1)))
        raw = read_span(self.samples, span)
        weight = self.sample_weight
        weight = None if weight is None else weight[span].astype(self.coordinates.dtype)
        if self.route.tuning.is_host:
            chunk = Chunk(*self._prepare_on_host(np.asarray(raw), weight), span)
        else:
            chunk = Chunk(*self._upload(raw, weight, index), len(raw), span)
        if self.resident:
            self._kept[index] = chunk
        return chunk

    def take(self, indices: np.ndarray) -> Any:
        """Some samples in working coordinates, from the card if it holds them all."""
        on_card = not self.route.tuning.is_host
        if on_card and self.resident and self.count == 1:
            return gather(self.load(0).samples, indices)
        return self.coordinates.to_working(read_rows(self.samples, indices))

    @cached_property
    def trial(self) -> Any:
        """Evenly spaced samples, kept because scattered reads from disk are slow."""
        count = len(self.samples)
        return self.take(np.arange(0, count, count // TRIAL_SAMPLES + 1))

    def _prepare_on_host(
        self, raw: np.ndarray, weight: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, int]:
        samples = np.ascontiguousarray(self.coordinates.to_working(raw))
        weight = np.ones(len(raw), samples.dtype) if weight is None else weight
        if self.training:
            samples, weight = merge_repeats(samples, weight)
        size = len(samples)
        if not self.route.devices:
            return samples, weight, size
        return padded(samples, self.capacity), padded(weight, self.capacity), size

    def _upload(
        self, raw: Any, weight: np.ndarray | None, index: int
    ) -> tuple[jax.Array, jax.Array]:
        if not raw.dtype.isnative or raw.dtype.itemsize > 8:  # types that JAX lacks
            raw = raw.astype(FLOAT64)
        device = self.route.devices[index % len(self.route.devices)]
        # The raw values keep their digits until they are centred.
        with self.route.active(FLOAT64):
            raw, weight = jax.device_put((raw, weight), device)
            return prepare_on_device(raw, weight, self.coordinates, self.capacity)
