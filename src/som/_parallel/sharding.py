"""Spread chunks over a mesh, one to a device, and add up what the devices find."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from som._data.chunks import Chunks


def sum_over_mesh(function: Callable[..., Any], mesh: Mesh) -> Callable[..., Any]:
    """Give each device its shard of all arguments but the first, and sum the results."""
    (axis,) = mesh.axis_names
    # The search's loops start from constants, which check_vma would refuse.
    spread = partial(jax.shard_map, mesh=mesh, out_specs=P(), check_vma=False)

    @spread(in_specs=(P(), P(axis)))
    def on_each(shared: Array, own: tuple[Array, ...]) -> Any:
        return lax.psum(function(shared, *own), axis)

    return lambda shared, *own: on_each(shared, own)


def rounds_of(chunks: Chunks, mesh: Mesh) -> Iterator[tuple[Array, Array, Array, int]]:
    """A chunk on each device: samples, weights, counts, and this process's count."""
    sharding, devices = NamedSharding(mesh, P(*mesh.axis_names)), chunks.route.devices

    def joined(parts: tuple[Any, ...]) -> Array:
        shape = (mesh.size * len(parts[0]), *parts[0].shape[1:])
        placed = jax.device_put(list(parts), list(devices))
        return jax.make_array_from_single_device_arrays(shape, sharding, placed)

    for first in range(0, chunks.count, len(devices)):
        loaded = [chunks.load(first + i) for i in range(len(devices))]
        shares = [
            (c.samples, c.sample_weight, np.array([c.size], "int32")) for c in loaded
        ]
        samples, weight, counts = map(joined, zip(*shares, strict=True))
        yield samples, weight, counts, sum(chunk.with_repeats for chunk in loaded)
