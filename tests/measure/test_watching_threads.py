"""The sampler reads the stack of a thread that is running, and must not disturb it."""

import gc
import inspect
import sys
import threading
import time
import weakref

import pytest

from som.measure._capture import sampler
from som.measure._capture.ledger import FREE, Ledger


@pytest.fixture
def eager_collector():
    """Collects at nearly every allocation, and lets another thread in each time."""

    def give_way(phase, info):
        time.sleep(0)

    usual = gc.get_threshold()
    gc.callbacks.append(give_way)
    gc.set_threshold(2, 10**6, 10**6)
    yield
    gc.set_threshold(*usual)
    gc.callbacks.remove(give_way)


def test_a_stack_is_read_innermost_first():
    def inner():
        return sampler._stack(threading.get_ident())[1], inspect.currentframe().f_lineno

    lines, number = inner()
    ours = [line for line in lines if line.file == __file__]
    assert ours[0] == (__file__, number, "inner")
    assert [line.function for line in ours[1:]] == [sys._getframe().f_code.co_name]


def test_a_thread_that_has_ended_has_no_stack():
    assert sampler._stack(None) == ((), [])


@pytest.mark.parametrize("is_on", [True, False])
def test_the_collector_is_left_as_it_was(is_on):
    (gc.enable if is_on else gc.disable)()
    try:
        sampler._stack(threading.get_ident())
        assert gc.isenabled() == is_on
    finally:
        gc.enable()


def test_a_look_keeps_no_local_alive_and_sees_no_frame_that_has_ended(eager_collector):
    class Local:
        pass

    def descend(depth):
        local = Local()
        time.sleep(0)
        return [*descend(depth - 1), weakref.ref(local)] if depth else []

    survivors, stop = [], threading.Event()

    def work():
        while not stop.is_set():
            survivors.extend(ref for ref in descend(20) if ref() is not None)

    worker = threading.Thread(target=work)
    worker.start()
    try:
        stacks = []
        while sum("descend" in names for names in stacks) < 300:
            stacks.append([line.function for line in sampler._stack(worker.ident)[1]])
    finally:
        stop.set()
        worker.join()
    assert not survivors
    assert all(names[-1] == "_bootstrap" for names in stacks)


def test_the_time_of_reading_a_profile_goes_to_what_was_seen_before_it():
    ledger = Ledger()
    watcher = sampler.Sampler(ledger)

    def read_for_a_minute(is_compiling, is_busy):
        ledger.seconds[FREE] += 60 * is_busy

    ledger.profiler.tick = read_for_a_minute
    ledger.device_is_busy = iter([True, False]).__next__
    with ledger.doing(FREE):
        watcher._look()
        watcher._look()
    totals = watcher.split(profiled=0).totals
    assert totals["kernel"] > 59 > totals["python"]
