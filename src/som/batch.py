"""The batch rule: add up each unit's samples, then smooth and divide.

Totals from separate pieces of the data add, so any way of cutting it up trains one map.
A unit's totals are its feature sums and then a count, or with `masked`, a count a feature.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from som._arrays import AnyArray, jit_unless_numpy, library_of
from som._sphere import back_on_sphere
from som._tuning import Tuning, with_tuning
from som.grid import Grid
from som.scores import values_and_counts

# Sums of a few thousand samples at a time keep float32 accurate.
SAMPLES_A_SUM = 2048
# Without a floor, float32 and float64 would underflow at different units.
LEAST_PULL = 1e-20


def sum_block(
    values: Float[Array, "samples totals"], winners: Int[Array, " samples"], units: int
) -> Float[Array, "units totals"]:
    """`segment_sum`, with at most SAMPLES_A_SUM samples in any running sum."""
    sums = -(-len(values) // SAMPLES_A_SUM)
    if sums == 1:
        # Without the barrier, XLA adds each sample straight to the caller's totals.
        return lax.optimization_barrier(jax.ops.segment_sum(values, winners, units))
    apart = jnp.zeros((sums, units, values.shape[1]), values.dtype)
    return apart.at[jnp.arange(len(values)) % sums, winners].add(values).sum(0)


@partial(jax.jit, static_argnames=("masked", "tuning"))
def accumulate(
    totals: Float[Array, "*map totals"],
    data: Float[Array, "samples features"],
    count: int | None,
    winners: Int[Array, " samples"],
    sample_weight: Float[Array, " samples"],
    masked: bool = False,
    tuning: Tuning | None = None,
) -> Float[Array, "*map totals"]:
    """Add the first `count` samples to their winners' totals. None means all of them."""
    flat = totals.reshape(-1, totals.shape[-1])
    end = len(data) if count is None else count

    def add_block(size: int, i: Array, flat: Array) -> Array:
        start = jnp.minimum(i * size, len(data) - size)
        take = partial(lax.dynamic_slice_in_dim, start_index=start, slice_size=size)
        index = start + jnp.arange(size)
        shares = jnp.where((index >= i * size) & (index < end), take(sample_weight), 0)
        values = jnp.hstack(values_and_counts(take(data), masked)) * shares[:, None]
        return flat + sum_block(values, take(winners), len(flat))

    def add_blocks(tuning: Tuning) -> Array:
        sums = max(tuning.partial_sums // totals.size, 1)
        size = min(sums * SAMPLES_A_SUM, len(data))
        return lax.fori_loop(
            0, (end + size - 1) // size, partial(add_block, size), flat
        )

    return with_tuning(tuning, add_blocks).reshape(totals.shape)


@jit_unless_numpy("grid", "cosine")
def update(
    weights: Float[AnyArray, "rows cols features"],
    totals: Float[AnyArray, "rows cols totals"],
    sigma: Any,
    grid: Grid,
    cosine: bool = False,
) -> Float[AnyArray, "rows cols features"]:
    """Move each unit to the mean of the samples that its neighbourhood won."""
    xp, features = library_of(totals), weights.shape[-1]
    smoothed = grid.smooth(totals, sigma)
    sums, counts = smoothed[..., :features], smoothed[..., features:]
    means = sums / xp.maximum(counts, LEAST_PULL)
    moved = xp.where(counts >= LEAST_PULL, means, weights)
    return back_on_sphere(moved, weights) if cosine else moved
