"""Search one chunk after another, by their route."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from som._data.chunks import Chunk, Chunks
from som._host import search as host
from som._host.shadows import shadows_of
from som.winners import find_winners, searches_directly

# From a chunk and its samples' barred units, if any, to winners and squared distances.
Search = Callable[[Chunk, Any], tuple[Any, ...]]


def prepare_search(chunks: Chunks, units: np.ndarray, masked: bool) -> Search:
    """On a card the answers stay there, with their padding."""
    route, tuning = chunks.route, chunks.route.tuning
    directly = searches_directly(units.shape[1], masked, tuning)
    # On a CPU, BLAS and NumPy's `argmin` outrun XLA's product, and compile nothing.
    if tuning.is_host and not (route.devices and directly):
        shadows = None if masked else shadows_of(units, len(chunks.samples))

        def in_numpy(chunk: Chunk, barred: Any) -> tuple[Any, ...]:
            bars = None if barred is None else barred[: chunk.size]
            return host.find_winners(chunk.unpadded()[0], units, bars, masked, shadows)

        return in_numpy

    placed = units if tuning.is_host else route.place(units)

    def in_jax(chunk: Chunk, barred: Any) -> tuple[Any, ...]:
        count = chunk.size if tuning.is_host else None
        with jax.default_device(route.devices[0]):
            found = find_winners(
                chunk.samples, count, placed, barred, None, masked, tuning
            )
        return found if count is None else tuple(np.asarray(x)[:count] for x in found)

    return in_jax
