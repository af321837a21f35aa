"""Total the time of each kernel over a run of any length, with JAX's profiler.

Its record grows with every kernel, and takes time to read. So a recording ends when it
has grown enough, and stands in for the rest that follows. Long kernels leave little to
read, and are recorded from start to finish.
"""

import math
import mmap
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from som.measure._capture.internals import start_profiler
from som.measure._capture.traces import Kernel, read_kernels
from som.measure.events import spans

_STATM = Path("/proc/self/statm")
_DISPATCHES_A_RECORDING = 200
_RECURRING = 10  # runs of a kernel in one recording
_MOST_BYTES, _MOST_BYTES_OF_A_LOOP = 100_000_000, 6_000_000
_REST_TO_READING = 30  # which holds the cost of reading to a thirtieth of the run


class Growth:
    """Estimates the size of the profiler's record, which it will not tell.

    Its buffers grow steadily, and large arrays arrive at once, so each step in the
    process's writable memory counts only up to a limit. Only Linux shows them.
    """

    def __init__(self, largest_step: int) -> None:
        self._largest, self._held, self._before = largest_step, 0, self._allocated()

    def so_far(self, is_compiling: bool) -> int:
        before, self._before = self._before, self._allocated()
        if not is_compiling:
            self._held += max(-self._largest, min(self._before - before, self._largest))
        return self._held

    @staticmethod
    def _allocated() -> int:
        pages = int(_STATM.read_text().split()[5]) if _STATM.exists() else 0
        return pages * mmap.PAGESIZE


@dataclass
class Tally:
    """One kernel's runs. Other jobs can inflate `seconds`, but hardly `fastest`."""

    runs: float = 0.0
    seconds: float = 0.0
    fastest: float = math.inf


class Profiler:
    """Fills `tallies`, by program's name and number, and then by instruction and kernel.

    Attributes:
        recorded: The seconds of kernels that were really seen.
        is_displaced: Whether another profiler has stopped this one from recording.
    """

    def __init__(self, clock: Callable[[], float], count: Callable[[], int]) -> None:
        """These give the seconds in which kernels might have run, and the dispatches."""
        self.tallies: dict[tuple[str, str], dict[tuple[str, str], Tally]]
        self.tallies = defaultdict(lambda: defaultdict(Tally))
        self.is_displaced = self._is_over = self._has_loop = False
        self._clock, self._count, self._lock = clock, count, threading.RLock()
        self._stop: Callable[[], Any] | None = None
        self._kernels: list[Kernel] = []
        self.recorded = self._began = self._ended = self._rest_until = 0.0
        self._quota_from = self._counted_from = self._dispatches = 0

    def expect(self, has_loop: bool) -> None:
        """A program is about to run for the first time, and perhaps the only time."""
        with self._lock:
            self._start()
            self._has_loop |= has_loop
            self._quota_from = self._count()

    def tick(self, is_compiling: bool, is_busy: bool) -> None:
        with self._lock:
            if self._stop is None:
                if self._count() and self._clock() >= self._rest_until:
                    self._start()
                return
            # A kernel that is under way when a recording ends is lost.
            most = _DISPATCHES_A_RECORDING * (5 if is_busy else 1)
            room = _MOST_BYTES_OF_A_LOOP if self._has_loop else _MOST_BYTES
            is_full = self._growth.so_far(is_compiling) > room
            if self._has_loop and not _STATM.exists():
                is_full = self._clock() - self._began > 1.0
            if is_full or self._count() - self._quota_from > most:
                self._end_recording()

    def finish(self, is_displaced: bool = False) -> None:
        with self._lock:
            self._end_recording()
            self._add_up()
            self.is_displaced |= is_displaced
            self._is_over = True

    def _start(self) -> None:
        if self._stop is None and not self._is_over:
            self._add_up()
            self._growth, self._stop = Growth(1_000_000), start_profiler(insist=False)
            self._began, self._quota_from = self._clock(), self._count()
            self._counted_from = self._quota_from

    def _end_recording(self) -> None:
        stop, self._stop = self._stop, None
        if stop is None:
            return
        self._ended, began_reading = self._clock(), time.thread_time()
        self._dispatches = self._count() - self._counted_from
        try:
            self._kernels, _ = read_kernels(stop())
        except RuntimeError:
            self.is_displaced = self._is_over = True
        reading = time.thread_time() - began_reading
        self._rest_until = self._clock() + _REST_TO_READING * reading

    def _add_up(self) -> None:
        """What was still recurring as the last recording ended is taken to have gone on since."""
        kernels, self._kernels = self._kernels, []
        if not (total := sum(kernel.end - kernel.start for kernel in kernels)):
            return
        runs = Counter(kernel[:4] for kernel in kernels)
        middle = (min(k.start for k in kernels) + max(k.start for k in kernels)) / 2
        late = {kernel[:4] for kernel in kernels if kernel.start >= middle}
        going_on = {key for key in late if runs[key] >= _RECURRING}
        starts = [kernel.start for kernel in kernels if kernel[:4] in going_on] or [0.0]
        length = min(max(starts) - min(starts), self._ended - self._began)
        more = (self._clock() - self._ended) / max(length, 1e-6)
        if self._dispatches > _DISPATCHES_A_RECORDING:  # which may have stopped since
            more = min(
                more, (self._count() - self._counted_from) / self._dispatches - 1
            )
        # Kernels that run side by side share the time.
        self.recorded += (covered := sum(end - start for start, end in spans(kernels)))
        for kernel in kernels:
            weight = 1 + more if kernel[:4] in going_on else 1
            tally = self.tallies[kernel[:2]][kernel[2:4]]
            tally.runs += weight
            tally.seconds += weight * (kernel.end - kernel.start) * covered / total
            tally.fastest = min(tally.fastest, kernel.end - kernel.start)
