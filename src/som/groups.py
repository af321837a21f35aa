"""The direct search. It takes differences, so nothing cancels and it needs no guard.

Samples lie along the last axis, one to a vector lane or a GPU thread. Each turn of a loop
measures one group of units against all of them, in a single kernel that stores no table.
"""

from collections.abc import Iterable
from functools import reduce

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from som._arrays import power_of_two_below
from som._tuning import Tuning, tuning_for
from som.scores import first_min, pad_units

# Longer groups gain nothing, and compile more slowly.
LARGEST_GROUP = 32
# Among so many units, it pays to find the best group first, and look inside it afterwards.
MANY_UNITS = 4096


def group_units(
    units: Float[Array, "units features"], tuning: Tuning | None = None
) -> Float[Array, "groups members features"]:
    """Cut the map's units into groups, each as much as one kernel should unroll."""
    count, features = units.shape
    terms = (tuning or tuning_for(units)).direct_terms
    size = power_of_two_below(min(terms / features, count, LARGEST_GROUP))
    return pad_units(units, size).reshape(-1, size, features)


def nearest_by_groups(
    block: Float[Array, "samples features"],
    groups: Float[Array, "groups members features"],
    barred: Int[Array, " samples"] | None = None,
) -> tuple[Int[Array, " samples"], Float[Array, " samples"]]:
    """Each sample's nearest unit, other than `barred`, and its squared distance."""
    size = groups.shape[1]
    planes = lax.optimization_barrier(block.T)  # or every turn would transpose it
    group_first = barred is None and len(groups) * size >= MANY_UNITS

    # One complex number holds the least square and its unit: two arrays would take two
    # kernels. Its imaginary part counts exactly up to 2**24 units.
    def try_group(i: Array, best: Array) -> Array:
        least, winner, group = best.real, best.imag, groups[i]
        columns = [planes[feature] for feature in range(len(planes))]
        each = [_squares(columns, group[member]) for member in range(size)]
        for member, squares in enumerate([_least(each)] if group_first else each):
            index, nearer = i * size + member, squares < least
            nearer = nearer if barred is None else nearer & (barred != index)
            least = lax.select(nearer, squares, least)
            winner = lax.select(nearer, lax.full_like(winner, index), winner)
        return lax.complex(least, winner)

    start = lax.complex(jnp.full_like(planes[0], jnp.inf), jnp.zeros_like(planes[0]))
    best = lax.fori_loop(0, len(groups), try_group, start)
    winners = best.imag.astype("int32")
    if group_first:
        members = groups[winners // size].transpose(2, 0, 1)
        winners += first_min(_squares(planes[:, :, None], members), 1)
    return winners, best.real


def _squares(left: Iterable[Array], right: Iterable[Array]) -> Array:
    """Squared distances, from one array for each feature."""
    return reduce(lax.add, map(lax.square, map(lax.sub, left, right)))


def _least(squares: list[Array]) -> Array:
    """Squares are in the order of their bits, whose minimum has no rule for NaN to obey."""
    dtype = squares[0].dtype
    bits = (each.view(f"int{8 * dtype.itemsize}") for each in squares)
    return reduce(lax.min, bits).view(dtype)
