"""Run every check, and write the report."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import jax

from som.measure._capture import internals
from som.measure._capture.observations import Run
from som.measure._diagnose import compiling, device, host, program_memory, program_time
from som.measure._diagnose.faults import CHAPTERS, Fault, few, plural
from som.measure.hardware import machine
from som.measure.report import Finding, Report
from som.measure.timing import format_seconds

_OF_A_PROGRAM = (
    program_time.unrolled,
    program_time.callback_in_loop,
    program_time.many_arguments,
    program_time.captured_array,
    program_time.cond_under_vmap,
    program_time.serial_map,
    program_memory.not_donated,
    program_memory.copy_in_loop,
    program_memory.gradient_memory,
    program_memory.large_temporary,
)
_WHATEVER_THE_TIME = ("gradient-memory", "large-temporary")
_LEAST_SHARE = 0.1  # of a script's time, for any other fault to be worth mending


def verdict(run: Run, subject: str) -> Report:
    """The report on `run`, which `subject` names, as in "5 calls"."""
    faults, minor = _faults(run), []
    if not run.calls:
        least = _LEAST_SHARE * run.split.working
        minor = [
            f for f in faults if f.seconds < least and f.kind not in _WHATEVER_THE_TIME
        ]
        faults = [fault for fault in faults if fault not in minor]
    notes = [*_on_the_time(run, faults, minor), *_on_the_calls(run, faults)]
    notes += _on_what_was_missed(run, is_clean=not faults)

    has_card, elsewhere = device.has_card(), device.not_on_gpu(run)
    if elsewhere and has_card:
        faults.append(elsewhere)
    faults.sort(key=lambda fault: -fault.seconds)
    count = plural(len(faults), "finding") if faults else "No fault found"
    if elsewhere and not has_card:
        faults.append(elsewhere)
    return Report(
        f"{count} in {subject}, with {machine()}.",
        tuple(Finding(f.kind, f.evidence, f.fix, CHAPTERS[f.kind]) for f in faults),
        tuple(notes),
        run.split.totals,
        {fault.kind: fault.seconds for fault in faults},
        has_card,
    )


def _faults(run: Run) -> list[Fault]:
    """The dearest of each kind."""
    found = [
        check(run, history, program)
        for history in run.ledger.histories.values()
        for program in history.programs
        for check in _OF_A_PROGRAM
        if check is program_memory.not_donated or not program.is_one_operation
    ]
    found += [compiling.recompiling(run), host.transferring(run), host.uncompiled(run)]
    by_cost = sorted(filter(None, found), key=lambda fault: fault.seconds)
    faults = {fault.kind: fault for fault in by_cost}

    # The rest are what is left when nothing more particular explains the time.
    compilers = ("recompiling", "unrolled", "many-arguments", "captured-array")
    explained = sum(faults[kind].seconds for kind in compilers if kind in faults)
    if run.calls and "uncompiled" in faults and "recompiling" not in faults:
        # Compiling each operation apart is a cost of that fault, and has the same cure.
        eager, fault = compiling.eager_seconds(run), faults["uncompiled"]
        faults["uncompiled"] = replace(fault, seconds=fault.seconds + eager)
        explained += eager
    dispatch_is_blamed = not faults.keys().isdisjoint(("uncompiled", *compilers))
    rest = [
        compiling.compiling(run, explained),
        host.slow_python(run, dispatch_is_blamed),
        None if "many-arguments" in faults else host.underfilled(run),
    ]
    for fault in filter(None, rest):
        faults.setdefault(fault.kind, fault)
    return list(faults.values())


def _on_the_time(run: Run, faults: list[Fault], minor: list[Fault]) -> Iterator[str]:
    split, kinds = run.split, {fault.kind for fault in faults}
    if 3 * split.compile > split.working and kinds.isdisjoint(
        ("recompiling", "compiling", "unrolled")
    ):
        yield compiling.where_compiling_went(run)
    if 2 * split.totals["kernel"] > split.working:
        names = sorted(
            filter(None, split.kernels), key=lambda name: -split.kernels[name]
        )
        if names:
            seconds = format_seconds(split.kernels[names[0]])
            yield f"Of the kernels' time, about {seconds} went on {few(names[:1])}."
    if split.start_up > 0.1 * split.working:
        seconds = format_seconds(split.start_up)
        yield f"Of Python's time, {seconds} went on starting up and imports."
    if noticeable := [fault for fault in minor if fault.seconds > 0.02 * split.working]:
        listed = ", ".join(f"`{fault.kind}`" for fault in noticeable)
        yield f"Seen, but under a tenth of the time each: {listed}."
    for setting in ("jax_debug_nans", "jax_debug_infs"):
        if jax.config.values[setting]:
            yield f"`{setting}` is on, so Python waits for every result, and checks it."


def _on_the_calls(run: Run, faults: list[Fault]) -> Iterator[str]:
    if not run.used_jax:
        yield "It ran no JAX operation. For plain NumPy, use `cProfile`."
        return
    if len(run.calls) == 1:
        yield "One call cannot show `underfilled`, nor what changes from call to call."
    again = compiling.late_compiles(run)
    if again and all(fault.kind != "recompiling" for fault in faults):
        yield (
            f"{plural(len(again), 'later call')} compiled too, which is rare enough to be "
            f"harmless: {compiling.why_again(run, again[0])}."
        )
    if not again and any(call.types != run.calls[0].types for call in run.calls):
        yield (
            "The arguments changed shape or type, but nothing compiled. If earlier runs "
            "compiled it all, call `jax.clear_caches()` and diagnose again."
        )


def _on_what_was_missed(run: Run, is_clean: bool) -> Iterator[str]:
    seen = {program.name for program in run.ledger.programs}
    if not internals.available():
        yield (
            f"JAX {jax.__version__} does not let `diagnose` see its dispatches or programs: "
            "only compiling and reads were checked, and kernels count as Python."
        )
    elif (
        run.dispatches and seen.isdisjoint(run.dispatches)
    ) or internals.UNNAMED in run.dispatches:
        yield (
            "`unrolled` was not checked, nor any other fault inside a program that was "
            "compiled ahead of time."
        )
    if run.ledger.saw_other_threads:
        yield "Other threads used JAX too. Their transfers and dispatches were not counted."
    if not is_clean or not run.used_jax:
        return
    yield (
        "Not checked: the algorithm, its precision, the speed of each kernel, traffic "
        "between devices, arrays that pile up, and a `while_loop` under `vmap` that waits "
        "for its slowest case."
    )
    if jax.default_backend() == "cpu":
        unseen = " With Python 3.11, it does not show `np.asarray(x)` as a read either."
        yield (
            "A CPU cannot show what transfers would cost on a GPU, nor whether this work "
            f"would fill one.{unseen if sys.version_info < (3, 12) else ''}"
        )
