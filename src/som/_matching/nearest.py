"""Find the nearest units of a trained map, for data of any size and precision."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from som._data.chunks import Chunk, Chunks, padded
from som._data.coordinates import (
    FLOAT32,
    FLOAT32_RESOLUTION,
    FLOAT64,
    PROBE_SIZE,
    Coordinates,
    coordinates_around,
)
from som._data.reading import read_span
from som._data.route import Route, choose_route, search_work
from som._data.search import prepare_search
from som._data.values import check_block
from som._host.search import find_winners
from som._sphere import directions
from som.scores import squared_length

# Outside this range, a float32 squared distance may have underflowed or overflowed.
SMALLEST_SQUARE, LARGEST_SQUARE = 1e-28, 1e24
# No working coordinate of a unit exceeds 2 to this power, about 1e99, so that it squares.
LARGEST_EXPONENT = 330
# For so few samples, centring the map would cost more than the doubts that it spares.
FEW_SAMPLES = 16


class Matches(NamedTuple):
    """For some samples: the nearest unit, the distance to it, and the next nearest."""

    winners: np.ndarray
    distances: np.ndarray
    runners_up: np.ndarray | None


def match_samples(
    samples: Any,
    weights: np.ndarray,
    cosine: bool,
    runners_up: bool = False,
    ignore_missing: bool = False,
) -> Iterator[Matches]:
    """Check the samples' values, and give the matches of each chunk in turn.

    A cosine distance is 1 - cos(angle). With `ignore_missing`, a distance is over the
    features that the sample observed.
    """
    units = weights.reshape(-1, weights.shape[-1])
    if len(samples) <= FEW_SAMPLES:
        block = np.asarray(samples)
        check_block(block, 0, cosine, ignore_missing)
        with np.errstate(all="ignore"):
            search = partial(_search_as_given, block, units, cosine, ignore_missing)
            matches = _matches(search, cosine, runners_up)
        yield matches
        return

    route, samples = choose_route(samples, search_work(len(samples), *units.shape))
    with route.active(FLOAT32):
        matcher = Matcher(samples, units, cosine, ignore_missing, route)
    with matcher.chunks.on_threads():
        yield from matcher.chunks.map(
            lambda chunk: _matches(partial(matcher.search, chunk), cosine, runners_up)
        )


def _matches(search: Any, cosine: bool, runners_up: bool) -> Matches:
    winners, distances = search(None)
    second = search(winners)[0] if runners_up else None
    return Matches(winners, distances**2 / 2 if cosine else distances, second)


class Matcher:
    """Searches in centred float32, then in float64 the samples that it cannot place."""

    def __init__(
        self, samples: Any, units: np.ndarray, cosine: bool, masked: bool, route: Route
    ) -> None:
        coordinates = _coordinates_of(units, cosine)
        self.chunks = Chunks(samples, None, coordinates, route)
        self.units, self.masked = units, masked
        working = np.ascontiguousarray(coordinates.to_working(units))
        self.in_float32 = prepare_search(self.chunks, working, masked)
        # A sample can only be as close to its winner as the winner's own length resolves.
        lengths = squared_length(working)
        self.floors = FLOAT32_RESOLUTION**2 * lengths + SMALLEST_SQUARE
        if not lengths.max() < LARGEST_SQUARE:
            self.floors[:] = np.inf

    def search(self, chunk: Chunk, barred: Any) -> tuple[np.ndarray, np.ndarray]:
        route, coordinates = self.chunks.route, self.chunks.coordinates
        if route.tuning.is_host and barred is None:
            self._checked_samples(chunk)
        bars = barred
        if route.devices and barred is not None:
            bars = padded(barred.astype(np.int32), len(chunk.samples))
        found = self.in_float32(chunk, bars)
        winners = np.asarray(found[0])[: chunk.size].astype(np.intp)
        squares = np.asarray(found[1])[: chunk.size].astype(FLOAT64)
        distances = np.sqrt(squares) * coordinates.scale

        floors = self.floors.take(winners, mode="clip")
        (unsure,) = np.nonzero(~((floors < squares) & (squares < LARGEST_SQUARE)))
        if len(unsure):  # as any bad value that reached a card is
            block = self._checked_samples(chunk)
            bars = None if barred is None else barred[unsure]
            winners[unsure], distances[unsure] = _search_in_float64(
                block[unsure], self.units, coordinates, bars, self.masked
            )
        return winners, distances

    def _checked_samples(self, chunk: Chunk) -> np.ndarray:
        block = np.asarray(read_span(self.chunks.samples, chunk.span))
        check_block(
            block, chunk.span.start, self.chunks.coordinates.cosine, self.masked
        )
        return block


def _coordinates_of(units: np.ndarray, cosine: bool) -> Coordinates:
    # An odd step meets every column of a map whose width is a power of two.
    probe = units[:: len(units) // PROBE_SIZE | 1]
    coordinates, _ = coordinates_around(probe, cosine)
    if cosine:
        return coordinates
    # Most units may be vanishingly small, and the rest must still square.
    _, exponent = math.frexp(np.abs(units / 2 - coordinates.centre / 2).max())
    least = math.ldexp(1, exponent - LARGEST_EXPONENT)
    return replace(coordinates, scale=max(coordinates.scale, least))


def _search_as_given(
    block: np.ndarray, units: np.ndarray, cosine: bool, masked: bool, barred: Any
) -> tuple[np.ndarray, np.ndarray]:
    if cosine:
        given = directions(block), directions(units)
    else:
        dtype = FLOAT32 if block.dtype == units.dtype == FLOAT32 else FLOAT64
        given = block.astype(dtype, copy=False), units.astype(dtype, copy=False)
    winners, squares = find_winners(*given, barred, masked)
    if (
        squares.min(initial=1) > SMALLEST_SQUARE
        and squares.max(initial=1) < LARGEST_SQUARE
    ):
        return winners, np.sqrt(squares, dtype=FLOAT64)
    coordinates = _coordinates_of(units, cosine)
    return _search_in_float64(block, units, coordinates, barred, masked)


def _search_in_float64(
    block: np.ndarray,
    units: np.ndarray,
    coordinates: Coordinates,
    barred: np.ndarray | None,
    masked: bool,
) -> tuple[np.ndarray, np.ndarray]:
    # Centring would round, but for a feature that all units share, which may be huge.
    centre = np.where((units == coordinates.centre).all(0), coordinates.centre, 0)
    uncentred = replace(coordinates, centre=centre, dtype=FLOAT64)
    # Samples that sit on a unit are often repeats of a few.
    _, first, repeats = np.unique(block, axis=0, return_index=True, return_inverse=True)
    winners, squares = find_winners(
        uncentred.to_working(block[first]),
        uncentred.to_working(units),
        None if barred is None else barred[first],
        masked,
    )
    if not np.isfinite(squares).all():
        raise ValueError(
            "some rows lie too far from the map to square: remove or clip them"
        )
    repeats = repeats.ravel()
    return winners[repeats], np.sqrt(squares[repeats]) * coordinates.scale
