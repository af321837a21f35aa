"""Search one chunk after another, by their route."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from som._data.chunks import Chunk, Chunks
from som._host import search as host
from som._host.trial import choose_short_cuts
from som._tuning import WIDEST_VECTORS
from som.winners import find_winners, searches_directly

# From a chunk and its samples' barred units, if any, to winners and squared distances.
Search = Callable[[Chunk, Any], tuple[Any, ...]]

# Options apply only to the outermost `jit`.
_on_wide_vectors = jax.jit(
    find_winners, static_argnames="tuning", compiler_options=WIDEST_VECTORS
)


def prepare_search(chunks: Chunks, units: np.ndarray, masked: bool) -> Search:
    """On a card the answers stay there, with their padding."""
    route, tuning = chunks.route, chunks.route.tuning
    if not tuning.is_host:
        placed = route.place(units)
        return lambda chunk, barred: find_winners(
            chunk.samples, None, placed, barred, masked=masked, tuning=tuning
        )

    def in_xla(chunk: Chunk, barred: Any) -> tuple[Any, ...]:
        arguments = chunk.samples, chunk.size, units, barred
        with jax.default_device(route.devices[0]):
            try:
                found = _on_wide_vectors(*arguments, tuning=tuning)
            except jax.errors.JaxRuntimeError:  # a later XLA may drop the option
                found = find_winners(*arguments, tuning=tuning)
        return tuple(np.asarray(x)[: chunk.size] for x in found)

    if route.devices and searches_directly(units.shape[1], masked, tuning):
        return in_xla

    # On a CPU, BLAS and NumPy's `argmin` outrun XLA's product, and compile nothing.
    count = len(chunks.samples)
    cuts = (None, None) if masked else choose_short_cuts(units, count, chunks.trial)

    def in_numpy(chunk: Chunk, barred: Any) -> tuple[Any, ...]:
        bars = None if barred is None else barred[: chunk.size]
        return host.find_winners(chunk.unpadded()[0], units, bars, masked, *cuts)

    return in_numpy
