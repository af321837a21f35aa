"""Every choice that depends on the hardware: one record a platform.

The CPU's were timed on real data. The GPU's come from its compiled programs and from
estimates. No choice changes a map by more than rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import jax
from jax import lax

Result = TypeVar("Result")


@dataclass(frozen=True)
class Tuning:
    # Whether the device is the host's own processor. If so, NumPy does the light work,
    # threads share the chunks, and loops stop at a traced count, so that one program
    # serves any number of samples. If not, all stays on the device, in loops of known
    # length, since any other loop waits for the host at every turn.
    is_host: bool
    # A job of less work than this is over in NumPy before XLA would have compiled it.
    # One unit of work is one sample against one unit, about a nanosecond in NumPy.
    small_job: float
    # The work that each feature adds to that, over what it would cost on the device.
    work_a_feature: float

    # The direct search: the most features that it takes, the squared differences that
    # one turn of its loop unrolls, the most samples in a block, and the most that a turn
    # may cost, by XLA's estimate.
    direct_features: int
    direct_terms: int
    direct_block: int
    direct_turn: int
    # The search by product: the scores in a block, and the most doubtful samples that
    # are measured again at a time.
    block_scores: int
    doubtful_block: int

    # The most numbers in the partial sums that `accumulate` holds at once.
    partial_sums: int
    # The most samples, and the most numbers, in a chunk.
    chunk_samples: int
    chunk_values: int


CPU = Tuning(
    is_host=True,
    small_job=2**28,
    work_a_feature=0,  # NumPy's products are as fast as XLA's
    direct_features=16,  # beyond it the product wins, guard and all
    direct_terms=48,  # more compile slowly, and run no faster
    direct_block=512,  # stays in the first-level cache
    # From 200,000, JAX before 0.12 shares each turn among threads, and waking them takes
    # several times as long as the turn.
    direct_turn=195_000,
    block_scores=2**19,  # stay in a core's own cache
    doubtful_block=32,  # XLA stores their differences
    partial_sums=0,  # one at a time
    chunk_samples=2**15,  # milliseconds of work, so that handing it out costs little
    chunk_values=2**22,
)

# XLA stops at 256 bits unless asked. A CPU with nothing wider ignores the request, and one
# with AVX-512 took a fifth less time over the direct search.
WIDEST_VECTORS = {"xla_cpu_prefer_vector_width": 512}

GPU = Tuning(
    is_host=False,
    small_job=2**28,
    work_a_feature=1 / 64,
    # Each turn reads the samples again. Beyond this, a turn covers under 8 units, and
    # that traffic far outweighs a table of scores.
    direct_features=36,
    direct_terms=288,  # twice as many take over twice as long to compile
    direct_block=2**17,  # stays in the second-level cache between turns
    direct_turn=2**40,  # no limit
    block_scores=2**27,  # 512 MiB: kernels long enough to hide their launches
    doubtful_block=2**16,  # each handful costs a wait for the host
    partial_sums=2**24,
    chunk_samples=2**22,
    chunk_values=2**27,
)

RECORDS = {"cpu": CPU, "gpu": GPU}


def default_device() -> Any:
    """Where JAX would put a new array. `jax.default_backend` ignores this setting."""
    chosen = jax.config.jax_default_device
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)[0]
    return chosen


def tuning_of(device: Any) -> Tuning:
    return RECORDS.get(device.platform, RECORDS["gpu"])


def tuning_for(array: Any) -> Tuning:
    """The record of the device that holds `array`, or else of the default device."""
    placed = isinstance(array, jax.Array) and not isinstance(array, jax.core.Tracer)
    return tuning_of(next(iter(array.devices())) if placed else default_device())


def with_tuning(tuning: Tuning | None, trace: Callable[[Tuning], Result]) -> Result:
    """Trace with `tuning`, or if it is None, with that of the compiler's target."""
    if tuning is not None:
        return trace(tuning)
    cpu, gpu = (partial(trace, RECORDS[platform]) for platform in ("cpu", "gpu"))
    return lax.platform_dependent(cpu=cpu, default=gpu)
