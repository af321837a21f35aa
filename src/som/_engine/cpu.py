"""The host's engine, with its two inner loops compiled: the direct search, and online steps.

Each stops at a traced count, so one program serves any number of samples.
"""

import math
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from som._engine.base import Chunk, Search
from som._engine.host import HostEngine
from som._tuning import Tuning
from som.grid import Grid
from som.online import run_steps
from som.winners import find_winners, searches_directly

VECTOR_WIDTH = "xla_cpu_prefer_vector_width"
# A later XLA may drop the option. Each refusal takes as long as searching ten chunks, so
# it is asked only once.
REFUSED: set[str] = set()


class CpuEngine(HostEngine):
    def steps(
        self, weights: Any, order: np.ndarray, schedule: np.ndarray, grid: Grid
    ) -> Any:
        size, cosine = self.tuning.online_steps, self.source.cosine
        samples, schedule = padded(self._take(order), size), padded(schedule, size)
        placed = jax.device_put(weights, self.devices[0])
        moved = run_steps(placed, samples, len(order), schedule, grid, cosine)
        return np.asarray(moved)

    def nearest(self, units: np.ndarray) -> Search:
        if not searches_directly(units.shape[1], self.source.masked, self.tuning):
            return super().nearest(units)
        # Threads that each missed this cache would each compile a search of their own.
        wide = _compiled_with(VECTOR_WIDTH, self.tuning)

        def search(chunk: Chunk, barred: np.ndarray | None) -> Any:
            if barred is not None:
                barred = padded(barred.astype(np.int32), self.capacity)
            with jax.default_device(self.devices[0]):
                found = self._search(wide, chunk.samples, chunk.size, units, barred)
            return tuple(np.asarray(part)[: chunk.size] for part in found)

        return search

    def _search(self, wide: Any, *arguments: Any) -> Any:
        if VECTOR_WIDTH not in REFUSED:
            try:
                return wide(*arguments)
            except jax.errors.JaxRuntimeError as error:
                if VECTOR_WIDTH not in str(error):
                    raise
                REFUSED.add(VECTOR_WIDTH)
        return find_winners(*arguments, tuning=self.tuning)

    def _prepare(self, raw: Any, weight: Any, span: slice, device: Any) -> Chunk:
        samples, weight, size, _ = super()._prepare(raw, weight, span, device)
        capacity = self.capacity
        return Chunk(padded(samples, capacity), padded(weight, capacity), size, span)


@cache
def _compiled_with(option: str, tuning: Tuning) -> Any:
    # Only the outermost `jit` has options.
    search = partial(find_winners, tuning=tuning)
    return jax.jit(search, compiler_options={option: tuning.vector_bits})


def padded(values: np.ndarray, capacity: int) -> np.ndarray:
    """JAX on a CPU adopts an aligned array without a copy, so unused rows are free."""
    size = capacity * math.prod(values.shape[1:]) * values.itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    array = raw[start : start + size].view(values.dtype)
    array = array.reshape(capacity, *values.shape[1:])
    array[: len(values)] = values
    return array
