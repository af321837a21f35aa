"""Find each sample's nearest unit, a block of samples at a time.

The answer is right wherever the data lies, though it comes soonest if it is centred.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from som._arrays import power_of_two_below
from som._tuning import Tuning, tuning_for, with_tuning
from som.groups import group_units, nearest_by_groups
from som.scores import (
    SCORE_GROUP,
    first_min,
    in_doubt,
    lowest_and_lead,
    pad_units,
    rounding_error,
    score_units,
    squared_length,
)

# With fewer samples than this, a product spends its time reading the units.
SMALLEST_BLOCK = 64
# A handful of doubts is this share of the samples: real data seldom needs more than two.
HANDFUL_SHARE = 1 / 32


class Proposal(NamedTuple):
    winners: Int[Array, " samples"]
    squares: Float[Array, " samples"]
    doubtful: Bool[Array, " samples"]


def searches_directly(features: int, masked: bool, tuning: Tuning) -> bool:
    """The choice of search: direct differences, or a product and its guard."""
    return features <= tuning.direct_features and not masked


def block_rows(
    weights: Float[Array, "*map features"], tuning: Tuning | None = None
) -> int:
    """Samples a block in the search by product: as many as keep its table small."""
    scores = (tuning or tuning_for(weights)).block_scores
    units = weights.size // weights.shape[-1]
    return power_of_two_below(max(scores // max(units, 512), SMALLEST_BLOCK))


def _lanes(groups: Array, bars: bool, tuning: Tuning) -> int:
    """Samples a block in the direct search."""
    _, members, features = groups.shape
    # XLA counts 1 for an operation, and 10 for a byte. A turn reads a sample's features,
    # and reads and writes the two numbers of its best unit.
    operations = 3 * members * (features + 1 + bars)
    moved = groups.dtype.itemsize * (features + 4 + bars)
    most = tuning.direct_turn / (operations + 10 * moved)
    return power_of_two_below(min(most, tuning.direct_block))


def map_blocks(
    search: Callable[..., Any], size: int, count: Any, *arrays: Array | None
) -> Any:
    """Like `lax.map` over blocks, but it stops after `count` samples, if given."""
    length = len(jax.tree.leaves(arrays)[0])
    search = jax.jit(search)  # so that it is traced once
    if count is None:  # even blocks, so that the last repeats little
        size = math.ceil(length / math.ceil(length / size))
    size = min(size, length)

    # A slice that would overrun slides back, and repeats a few samples.
    def search_block(i: Any) -> Any:
        take = partial(lax.dynamic_slice_in_dim, start_index=i * size, slice_size=size)
        return search(*jax.tree.map(take, arrays))

    def store_block(i: Array, found: Any) -> Any:
        put = partial(lax.dynamic_update_slice_in_dim, start_index=i * size, axis=0)
        return jax.tree.map(put, found, search_block(i))

    results = jax.eval_shape(search_block, 0)
    empty = jax.tree.map(lambda result: jnp.zeros(length, result.dtype), results)
    blocks = ((length if count is None else count) + size - 1) // size
    return lax.fori_loop(0, blocks, store_block, empty)


def without_barred(
    table: Float[Array, "samples units"], barred: Int[Array, " samples"] | None
) -> Float[Array, "samples units"]:
    if barred is None:
        return table
    units = lax.broadcasted_iota(barred.dtype, table.shape, 1)
    return jnp.where(units == barred[:, None], jnp.inf, table)


def nearest_by_product(
    block: Float[Array, "samples features"],
    units: Float[Array, "units features"],
    barred: Int[Array, " samples"] | None,
    masked: bool,
) -> Proposal:
    scores = without_barred(score_units(block, units, masked), barred)
    winners, lead = lowest_and_lead(scores)
    squares = squared_length(block - units[winners], masked)
    doubtful = in_doubt(rounding_error(block, masked), lead, squares)
    return Proposal(winners, squares, doubtful)


def settle_doubts(
    proposal: Proposal,
    data: Float[Array, "samples features"],
    units: Float[Array, "units features"],
    barred: Int[Array, " samples"] | None,
    masked: bool,
    tuning: Tuning,
) -> tuple[Int[Array, " samples"], Float[Array, " samples"]]:
    """Measure the doubtful samples by differences: shapes are fixed, so by handfuls."""
    size = min(
        tuning.doubtful_block,
        block_rows(units, tuning),
        int(HANDFUL_SHARE * len(data)) + 1,
    )
    doubts_so_far = jnp.cumsum(proposal.doubtful, dtype="int32")

    def settle(i: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
        # Once the doubts run out, the picks lie past the end and are dropped.
        picks = jnp.searchsorted(doubts_so_far, i * size + jnp.arange(size), "right")
        table = squared_length(data[picks, None] - units[None], masked)
        table = without_barred(table, None if barred is None else barred[picks])
        winners, squares = found
        return (
            winners.at[picks].set(first_min(table, 1), mode="drop"),
            squares.at[picks].set(table.min(1), mode="drop"),
        )

    handfuls = (doubts_so_far[-1] + size - 1) // size
    return lax.fori_loop(0, handfuls, settle, (proposal.winners, proposal.squares))


@partial(jax.jit, static_argnames=("block_size", "masked", "tuning"))
def find_winners(
    data: Float[Array, "samples features"],
    count: int | None,
    weights: Float[Array, "*map features"],
    barred: Int[Array, " samples"] | None = None,
    block_size: int | None = None,
    masked: bool = False,
    tuning: Tuning | None = None,
) -> tuple[Int[Array, " samples"], Float[Array, " samples"]]:
    """Winners and squared distances, for the first `count` samples of `data`.

    A `count` of None means all of them, in a loop of known length. A sample's `barred`
    unit may not win it. With `masked`, NaN marks a feature that was not observed.
    """
    units = weights.reshape(-1, weights.shape[-1])

    def search(tuning: Tuning) -> tuple[Array, Array]:
        def in_blocks(nearest: Callable[..., Any], among: Array, size: int) -> Any:
            def search_block(block: Array, barred: Array | None) -> Any:
                return nearest(block, among, barred)

            return map_blocks(search_block, block_size or size, count, data, barred)

        if searches_directly(units.shape[1], masked, tuning):
            groups = group_units(units, tuning)
            size = _lanes(groups, barred is not None, tuning)
            return in_blocks(nearest_by_groups, groups, size)
        by_product = partial(nearest_by_product, masked=masked)
        padded = pad_units(units, SCORE_GROUP)
        found = in_blocks(by_product, padded, block_rows(units, tuning))
        return settle_doubts(found, data, units, barred, masked, tuning)

    return with_tuning(tuning, search)
