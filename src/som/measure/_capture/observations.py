"""Run a function's calls, and keep the evidence that the checks weigh."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, NamedTuple

import jax
import numpy as np

from som.measure._capture.arguments import Signature, types_of
from som.measure._capture.internals import forget_shortcuts
from som.measure._capture.ledger import FREE, WAITING, Ledger
from som.measure._capture.matching import match
from som.measure._capture.places import Line
from som.measure._capture.programs import Program
from som.measure._capture.sampler import Sampler
from som.measure._capture.waiting import Outputs, arrays_in, leaves_of, wait_for

_counts = attrgetter("compilations", "dispatches", "readbacks", "uploaded_bytes")


class Call(NamedTuple):
    """What one call was given, and what it did."""

    types: Signature
    numpy_bytes: int  # among its arguments
    platforms: set[str]  # of its results
    free_seconds: float  # outside compiling, copying and waiting
    compilations: int
    dispatches: int
    readbacks: int
    uploaded_bytes: int


class Run:
    """All the evidence. A whole script has no `calls`.

    Attributes:
        settled: The first call may be setting things up, so it is judged only when alone.
        dispatches: By program. `dispatches_at` has them for each line.
        kernel_seconds: By program. With no profile, all dispatches are taken to be alike.
        eager: The names of the programs that are one operation.
        unexamined: The names of the programs whose insides were not seen.
    """

    def __init__(self, sampler: Sampler, calls: list[Call]) -> None:
        self.ledger = ledger = sampler.ledger
        self.calls, self.settled, self.waits = calls, calls[1:] or calls, sampler.waits
        self.sites = [site for site in ledger.sites.values() if site]
        self.dispatches_at: dict[Line | None, Counter[str]] = defaultdict(Counter)
        for site in (site for site in self.sites if site.dispatches):
            self.dispatches_at[site.line][site.name] += site.dispatches
        self.dispatches = sum(self.dispatches_at.values(), Counter[str]())
        self.programs = [p for each in ledger.histories.values() for p in each.programs]
        names = {program.name for program in self.programs}
        self.eager = names - {p.name for p in self.programs if not p.is_one_operation}
        self.unexamined = ledger.unread | (self.dispatches.keys() - names)

        self.kernels = match(ledger.profiler.tallies, self.programs)
        self.used_jax = bool(self.sites or ledger.histories or self.kernels)
        profiled = sum(kernel.tally.seconds for kernel in self.kernels)
        self.split = sampler.split(profiled)
        self.kernel_seconds: dict[str, float] = defaultdict(float)
        for program, _, tally in self.kernels:
            if profiled > self.split.kernel:  # it ended while the profiler rested
                tally.seconds *= self.split.kernel / profiled
                tally.runs *= self.split.kernel / profiled
            self.kernel_seconds[program.name] += tally.seconds
        for name, count in () if self.kernels else self.dispatches.items():
            self.kernel_seconds[name] = self.split.kernel * count / ledger.dispatches


def observe(
    fn: Callable[..., Any],
    calls: Iterable[tuple[Any, ...]],
    examine: Callable[[Program, Any], None],
) -> Run:
    """Make each call exactly once: `fn` may keep state, or donate its arguments."""
    ledger, outputs, observed = Ledger(examine), Outputs(), list[Call]()
    sampler, ledger.also = Sampler(ledger), outputs
    with sampler.running():
        for number, args in enumerate(calls):
            if not isinstance(args, tuple):
                raise TypeError(
                    f"each call must be a tuple of arguments, but calls[{number}] is a "
                    f"{type(args).__name__}: write [(x,), (y,)], not [x, y]"
                )
            wait_for(args)
            if not observed:
                forget_shortcuts()
                ledger.profiler.expect(has_loop=False)
            observed.append(_observe_call(fn, args, ledger, outputs))
    return Run(sampler, observed)


def _observe_call(
    fn: Callable[..., Any], args: tuple[Any, ...], ledger: Ledger, outputs: Outputs
) -> Call:
    types = types_of(dict(enumerate(args)))
    on_host = sum(x.nbytes for x in leaves_of(args) if isinstance(x, np.ndarray))
    before, free_before = _counts(ledger), ledger.seconds[FREE]
    with ledger.doing(FREE):
        result = fn(*args)
    with ledger.doing(WAITING):
        outputs.finish(result)
        jax.effects_barrier()  # callbacks may outlast every array
    arrays = (x for x in arrays_in(result) if isinstance(x, jax.Array))
    platforms = {device.platform for x in arrays for device in x.devices()}
    counts = (now - was for now, was in zip(_counts(ledger), before, strict=True))
    return Call(types, on_host, platforms, ledger.seconds[FREE] - free_before, *counts)
