"""Share a change among overlapping users, and look in on a program from the side."""

import _thread
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import accumulate, chain, repeat, starmap, takewhile
from operator import attrgetter, call, methodcaller
from types import CodeType
from typing import Any

Change = Callable[[], AbstractContextManager[Any]]


def shared(change: Change) -> Change:
    """Enter `change()` for its first user, and leave it after its last, in any thread."""
    lock, made, values = threading.RLock(), ExitStack(), list[Any]()

    @contextmanager
    def use() -> Iterator[Any]:
        with lock:
            values.append(values[0] if values else made.enter_context(change()))
        try:
            yield values[0]
        finally:
            with lock:
                values.pop()
                if not values:
                    made.close()

    return use


@contextmanager
def every(seconds: float, look: Callable[[], None]) -> Iterator[None]:
    """Call `look` at intervals, from a thread that `threading.enumerate` does not list.

    A script that joins every thread would otherwise wait for this one for ever.
    """
    stop, stopped = threading.Event(), threading.Event()

    def keep_looking() -> None:
        try:
            while not stop.wait(seconds):
                look()
        finally:
            stopped.set()

    _thread.start_new_thread(keep_looking, ())
    try:
        yield
    finally:
        stop.set()
        stopped.wait()


def stack_of(thread_id: int | None) -> list[tuple[CodeType, int, int]]:
    """The code, line and instruction of each of a thread's frames, innermost first.

    That thread must not run meanwhile: a frame held here would keep its tracers alive, and
    Python 3.11 corrupts memory if a frame ends while `f_back` collects garbage. Threads
    switch only in Python code, so all happens in one call of C's, with the collector off.
    """
    threads = starmap(sys._current_frames, [()])
    links = chain(map(methodcaller("get", thread_id), threads), repeat("f_back"))
    frames = takewhile(bool, accumulate(links, getattr))
    found: list[Any] = []
    read = partial(
        found.extend, map(attrgetter("f_code", "f_lineno", "f_lasti"), frames)
    )
    steps: dict[bool, Any] = {True: [gc.disable, read, gc.enable], False: [read]}
    chosen = map(steps.__getitem__, starmap(gc.isenabled, [()]))
    list(map(call, chain.from_iterable(chosen)))
    return found
