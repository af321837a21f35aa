"""One pass over the data: each unit's totals, and the error, given the weights."""

import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh

from som._arrays import AnyArray, library_of
from som._data.chunks import Chunk, Chunks
from som._data.search import prepare_search
from som._host.sums import sum_by_winner
from som._parallel.sharding import rounds_of, sum_over_mesh
from som._tuning import Tuning
from som.batch import accumulate
from som.winners import find_winners


class Tally(NamedTuple):
    totals: Any  # (rows, cols, totals), as `som.batch` lays them out
    distance: Any  # the weighted sum of the samples' distances to their winners


def total_distance(squares: AnyArray, sample_weight: AnyArray, cosine: bool) -> Any:
    distances = squares / 2 if cosine else library_of(squares).sqrt(squares)
    return (sample_weight * distances).sum()


@partial(jax.jit, static_argnames=("cosine", "masked", "tuning", "mesh"))
def tally_on_device(
    weights: Array,
    samples: Array,
    sample_weight: Array,
    counts: Array | None,
    cosine: bool,
    masked: bool,
    tuning: Tuning,
    mesh: Mesh | None,
) -> Tally:
    """The tally of a chunk, or with a mesh, of a chunk on each of its devices."""
    rows, cols, features = weights.shape

    def tally(weights: Array, samples: Array, shares: Array, counts: Any) -> Tally:
        count = None if counts is None else counts[0]
        winners, squares = find_winners(
            samples, count, weights, masked=masked, tuning=tuning
        )
        width = 2 * features if masked else features + 1
        empty = jnp.zeros((rows, cols, width), weights.dtype)
        totals = accumulate(empty, samples, count, winners, shares, masked, tuning)
        return Tally(totals, total_distance(squares, shares, cosine))

    run = tally if mesh is None else sum_over_mesh(tally, mesh)
    return run(weights, samples, sample_weight, counts)


def _tallies(chunks: Chunks, weights: Any, masked: bool) -> Iterator[tuple[Tally, int]]:
    """Each chunk's tally, and how many samples it covers."""
    route, cosine = chunks.route, chunks.coordinates.cosine
    on_device = partial(
        tally_on_device,
        cosine=cosine,
        masked=masked,
        tuning=route.tuning,
        mesh=route.mesh,
    )
    if route.mesh is not None:
        if isinstance(weights, np.ndarray):
            weights = route.place(weights)
        for samples, shares, counts, size in rounds_of(chunks, route.mesh):
            known = counts if route.tuning.is_host else None
            yield on_device(weights, samples, shares, known), size
    elif route.tuning.is_host:
        units = weights.reshape(-1, weights.shape[2])
        search = prepare_search(chunks, units, masked)

        def on_host(chunk: Chunk) -> tuple[Tally, int]:
            winners, squares = search(chunk, None)
            samples, shares = chunk.unpadded()
            totals = sum_by_winner(samples, winners, shares, len(units), masked)
            distance = total_distance(squares, shares, cosine)
            tally = Tally(totals.reshape(*weights.shape[:2], -1), distance)
            return tally, chunk.with_repeats

        yield from chunks.map(on_host)
    else:
        yield from chunks.map(
            lambda c: (on_device(weights, c.samples, c.sample_weight, None), c.size)
        )


def take_pass(
    chunks: Chunks,
    weights: Any,
    masked: bool,
    report: Callable[[int], object] = lambda samples: None,
) -> Tally:
    """The tally of all the samples. `report` is told of them as they are done."""
    total = None
    for tally, size in _tallies(chunks, weights, masked):
        if chunks.route.tuning.is_host:
            tally = Tally(*map(np.asarray, tally))
        elif not chunks.resident:
            jax.block_until_ready(tally)  # or chunks pile up in the device's queue
        total = tally if total is None else Tally(*map(operator.add, total, tally))
        report(size)
    assert total is not None
    return total
