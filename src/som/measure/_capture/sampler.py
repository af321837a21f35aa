"""Split a run's time between compiling, kernels, transfers and Python.

The ledger times what passes through its hooks. For the rest, a second thread looks in
every few milliseconds: is the device busy, and if not, which line is Python on?
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from som.measure._capture import internals, places
from som.measure._capture.ledger import COMPILING, COPYING, FREE, WAITING, Ledger
from som.measure._capture.places import IMPORTS, JAX, JIT_WRAPPERS, Line, library_of
from som.measure._capture.threads import every, shared, stack_of

_INTERVAL = 0.005
# By default Python lets another thread in only every 5 ms, or sooner at a dispatch, so
# dispatches would be blamed for the Python between them.
_SWITCH_INTERVAL = 0.0002
_MANY_DISPATCHES = 250  # between two looks, after which only some are examined
_STRIDE = 17  # a prime falls on every line of a loop in turn
_SECONDS_A_BYTE = 1e-9  # at most, for an upload inside a dispatch
# Freeing an array also lets the sampler in, and looks like the line's own Python. So that
# counts as JAX's, up to this many times what the line is seen to spend in JAX.
_FREEING_TO_DISPATCH = 3


@dataclass
class Split:
    """Seconds. Python's are by the reader's line, and any library that it had called."""

    compile: float
    transfer: float
    kernel: float
    python: dict[tuple[Line | None, str | None], float]

    @property
    def totals(self) -> dict[str, float]:
        lanes = {"compile": self.compile, "kernel": self.kernel}
        return lanes | {"transfer": self.transfer, "python": sum(self.python.values())}

    @property
    def start_up(self) -> float:
        """The part of Python's time that went on imports, and on starting the backend."""
        return sum(s for (_, library), s in self.python.items() if library == IMPORTS)

    @property
    def working(self) -> float:
        """All the time but that."""
        return sum(self.totals.values()) - self.start_up


@shared
@contextmanager
def _switching_often() -> Iterator[None]:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


class Sampler:
    """Shares out the time in which a ledger's thread is FREE, and runs its profiler.

    Attributes:
        waits: How often each of the reader's lines was seen while the device was busy.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.waits = ledger, Counter[Line | None]()
        self._counted = self._busy = self._dispatches = 0.0
        self._idle: dict[tuple[Any, ...], float] = defaultdict(float)

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.ledger.attached(), _switching_often(), every(_INTERVAL, self._look):
            yield

    def _look(self) -> None:
        ledger = self.ledger
        state, (at, lines) = ledger.state, _stack(ledger.thread_id)
        busy = state == WAITING or ledger.device_is_busy()
        busy |= state == FREE and bool(lines) and internals.is_waiting(lines)
        line = places.first_of_readers(lines)
        # Reading a profile is slow, and what was just seen stands for that time too.
        ledger.profiler.tick(state == COMPILING, busy)
        if state == FREE and lines:
            # A look can come late, so it stands for all the time since the last.
            seconds = max(ledger.so_far(FREE) - self._counted, 0.0)
            self._counted += seconds
            if busy:
                self._busy += seconds
            else:
                self._idle[(line, *at), _library_called(lines)] += seconds
        if busy and state in (FREE, WAITING):
            self.waits[line] += 1
        is_flood = ledger.dispatches - self._dispatches > _MANY_DISPATCHES
        ledger.stride, self._dispatches = _STRIDE if is_flood else 1, ledger.dispatches

    def split(self, profiled: float) -> Split:
        """`profiled` is the profiler's estimate of the time in kernels."""
        ledger, seconds = self.ledger, self.ledger.seconds
        scale = seconds[FREE] / self._counted if self._counted else 0.0
        python: dict[tuple[Line | None, str | None], float] = defaultdict(float)
        if not scale:  # it was too brief to be seen, as a few dispatches are
            python[None, JAX if ledger.dispatches else None] = seconds[FREE]
        dispatching: dict[Line | None, float] = defaultdict(float)
        for (at, library), idle in self._idle.items():
            if at in ledger.dispatchers and library not in JIT_WRAPPERS:
                dispatching[at[0]] += scale * idle
            else:
                python[at[0], library] += scale * idle

        # A CPU runs some programs inside the dispatch, where only the profiler sees them.
        kernel = seconds[WAITING] + scale * self._busy
        kernel += _take(profiled - kernel, dispatching)
        certain = min(profiled, ledger.profiler.recorded)
        _take(certain - kernel, python)
        kernel = max(kernel, certain)

        sent = sum(
            s.uploaded_bytes for s in ledger.sites.values() if s and s.dispatches
        )
        transfer = seconds[COPYING] + _take(sent * _SECONDS_A_BYTE, dispatching)
        for line, spent in dispatching.items():
            python[line, JAX] += spent
            freeing = min(python[line, None], _FREEING_TO_DISPATCH * python[line, JAX])
            python[line, None] -= freeing
            python[line, JAX] += freeing
        return Split(seconds[COMPILING], transfer, kernel, python)


def _take(wanted: float, seconds: dict[Any, float]) -> float:
    """Take up to `wanted` from the entries in proportion, and return how much that was."""
    total = sum(seconds.values())
    taken = min(max(wanted, 0.0), total)
    for key in seconds if taken else ():
        seconds[key] *= 1 - taken / total
    return taken


def _stack(thread_id: Any) -> tuple[tuple[int, ...], list[Line]]:
    """A thread's instruction and lines."""
    frames = stack_of(thread_id)
    at = (id(frames[0][0]), frames[0][2]) if frames else ()
    lines = (Line(code.co_filename, number, code.co_name) for code, number, _ in frames)
    return at, places.written(lines)


def _library_called(lines: list[Line]) -> str | None:
    """The library that the reader's innermost line called, if it is in one."""
    called = None
    for line in lines:
        if (library := library_of(line.file)) is None:
            break
        if library == IMPORTS or line.file.endswith(internals.BACKENDS_FILE):
            return IMPORTS
        # The instruments count as JAX, and may have called such a wrapper themselves.
        if library != JAX or called not in JIT_WRAPPERS:
            called = library
    return called
