"""Run every check, and write the report."""

import sys
from collections.abc import Iterator

import jax

from som.measure._capture import internals
from som.measure._capture.observations import Run
from som.measure._capture.places import IMPORTS, JAX
from som.measure._diagnose import compiled, compiling, device, host
from som.measure._diagnose.faults import CHAPTERS, Fault, few
from som.measure._diagnose.operations import operations
from som.measure._diagnose.settings import debug_setting
from som.measure.hardware import machine
from som.measure.report import LANES, Finding, Operation, Report
from som.measure.timing import format_seconds

_WHATEVER_THE_TIME = ("debug-setting", "gradient-memory", "large-temporary")
_OF_COMPILING = ("recompiling", "unrolled", "many-arguments", "captured-array")
_LEAST_SHARE = 0.1  # of a script's time, for any other fault to be worth mending


def verdict(run: Run, subject: str, is_finished: bool = True) -> Report:
    """The report on `run`, which `subject` names, as in "5 calls"."""
    faults, split = _faults(run), run.split
    small = (f for f in faults if f.seconds < _LEAST_SHARE * split.working)
    minor = [f for f in small if not run.calls and f.kind not in _WHATEVER_THE_TIME]
    faults = [fault for fault in faults if fault not in minor]
    notes = (*_on_the_run(run, faults, minor), *_on_what_was_missed(run))
    # Measuring the limits would wait for an unfinished kernel, or be misled by a setting.
    may_measure = is_finished and all(f.kind != "debug-setting" for f in faults)
    matters = 5 * split.kernel >= split.working - split.compile
    slowest = operations(run, may_measure) if matters else ()

    has_card, elsewhere = device.has_card(), device.not_on_gpu(run)
    faults += [elsewhere] if elsewhere else []
    faults.sort(key=lambda f: (f is elsewhere and not has_card, -f.seconds))
    return Report(
        f"{_where(run, subject, slowest)}. Measured with {machine()}.",
        tuple(Finding(f.kind, f.evidence, f.fix, CHAPTERS[f.kind]) for f in faults),
        notes,
        split.totals,
        {fault.kind: fault.seconds for fault in faults},
        has_card,
        slowest,
    )


def _where(run: Run, subject: str, slowest: tuple[Operation, ...]) -> str:
    python = {at: s for at, s in run.split.python.items() if at[1] != IMPORTS}
    totals = run.split.totals | {"python": sum(python.values())}
    lane = max(totals, key=totals.__getitem__)
    subject += ", after starting up," if run.split.start_up else ""
    where = f"The largest part of the time in {subject} went on {LANES[lane]}"
    lines = {line: s for (line, _), s in python.items() if line and s}
    leaders = {
        "python": max(lines, key=lines.__getitem__, default=None),
        "kernel": slowest[0].title if slowest else None,
    }
    return f"{where}, led by {leaders[lane]}" if leaders.get(lane) else where


def _faults(run: Run) -> list[Fault]:
    """The most expensive of each kind."""
    found = [*_of_programs(run), compiling.recompiling(run)]
    # What Python does under such a setting says nothing about the reader's code.
    setting = debug_setting(run)
    found += [setting] if setting else [host.transferring(run), host.uncompiled(run)]
    by_cost = sorted(filter(None, found), key=lambda fault: fault.seconds)
    faults = {fault.kind: fault for fault in by_cost}

    # The rest are what is left when nothing more particular explains the time.
    explained = sum(faults[kind].seconds for kind in _OF_COMPILING if kind in faults)
    if run.calls and "uncompiled" in faults and "recompiling" not in faults:
        # Compiling each operation apart is a cost of that fault, and has the same cure.
        histories, fault = run.ledger.histories.values(), faults["uncompiled"]
        eager = sum(each.seconds for each in histories if each.name in run.eager)
        faults["uncompiled"] = fault._replace(seconds=fault.seconds + eager)
        explained += eager
    rest = [
        compiling.compiling(run, explained),
        host.slow_python(run, bool(faults.keys() & {"uncompiled", *_OF_COMPILING})),
        None if "many-arguments" in faults else host.underfilled(run),
    ]
    for other in filter(None, [] if setting else rest):
        faults.setdefault(other.kind, other)
    return list(faults.values())


def _of_programs(run: Run) -> Iterator[Fault]:
    for history in run.ledger.histories.values():
        for program in history.programs:
            yield from compiled.faults_of(run, program)
            for kind, of_compiling, of_kernels, *words in program.suspects:
                seconds = of_compiling * history.first_seconds
                seconds += of_kernels * run.kernel_seconds[program.name]
                if kind == "many-arguments":
                    seconds += run.split.python.get((program.line, JAX), 0.0)
                yield Fault(kind, seconds, *words)


def _on_the_run(run: Run, faults: list[Fault], minor: list[Fault]) -> Iterator[str]:
    split, kinds = run.split, {fault.kind for fault in faults}
    if 3 * split.compile > split.working and not kinds & {"compiling", *_OF_COMPILING}:
        yield compiling.where_compiling_went(run)
    if split.start_up > 0.1 * split.working:
        yield f"Of Python's time, {format_seconds(split.start_up)} went on starting up."
    if noticeable := [f.kind for f in minor if f.seconds > 0.02 * split.working]:
        yield f"Seen, but under a tenth of the time each: {few(noticeable)}."
    if not run.used_jax:
        yield "It ran no JAX operation. For plain NumPy, use `cProfile`."
        return
    if len(run.calls) == 1:
        yield "One call cannot show `underfilled`, nor what changes from call to call."
    if "recompiling" not in kinds:
        yield from compiling.near_misses(run)
    if not faults:
        yield "Not checked: the algorithm, its precision, and arrays that pile up."
    if not faults and jax.default_backend() == "cpu":
        unseen = " With Python 3.11, `np.asarray(x)` does not show as a read."
        yield (
            "A CPU cannot show what transfers would cost on a GPU, nor whether this "
            f"work would fill one.{unseen if sys.version_info < (3, 12) else ''}"
        )


def _on_what_was_missed(run: Run) -> Iterator[str]:
    ledger = run.ledger
    # The profile is a second witness, should a hook stop firing.
    plain = (k for k in run.kernels if not (k.step.within or k.program.has_loop))
    runs = max((kernel.tally.runs for kernel in plain), default=0)
    missed = runs > 2 * ledger.dispatches * jax.local_device_count()
    if ledger.saw_other_threads:
        yield "Other threads used JAX too. Their transfers and dispatches were not counted."
    if not internals.available() or (missed and not ledger.saw_other_threads):
        yield (
            f"JAX {jax.__version__} does not let `diagnose` see all its dispatches or "
            "programs, so faults in them may have been missed."
        )
    if names := sorted(run.unexamined):
        yield f"`unrolled` was not checked, nor any other fault inside {few(names)}."
    if ledger.profiler.is_displaced:
        yield "Another profiler ran, so operations were timed only until it started."
    elif ledger.dispatches and not run.kernels:
        yield "JAX's profiler recorded no kernel, so no operation was timed."
