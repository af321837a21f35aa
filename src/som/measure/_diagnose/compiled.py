"""Faults that show in what XLA made of a program. The profile says what each costs."""

from collections.abc import Iterator

import jax

from som.measure._capture.hlo import Step, leaves, steps
from som.measure._capture.observations import Run
from som.measure._capture.places import author
from som.measure._capture.programs import Program
from som.measure._diagnose.faults import LONG_LOOP, Fault, megabytes, see
from som.measure._diagnose.operations import by_weight, origin, stack
from som.measure.timing import format_seconds

_LARGE_COPY_BYTES = 4_000_000
_MANY_EAGER_UPDATES = 10
_LARGE_BYTES = 100_000_000
_LARGE_CARRY = 10_000  # elements
_MOVES = ("copy", "concatenate", "select", "slice", "pad")
# A network's widest layer can be tens of times its input. A table of all pairs is more.
_OUT_OF_PROPORTION = 100


def faults_of(run: Run, program: Program) -> Iterator[Fault]:
    if program.is_one_operation:
        if run.dispatches[program.name] >= _MANY_EAGER_UPDATES:
            yield from _not_donated(run, program)
        return
    for check in (_not_donated, _copy_in_loop, _large_temporary, _callback_in_loop):
        yield from check(run, program)


def _not_donated(run: Run, program: Program) -> Iterator[Fault]:
    entry = program.hlo.entry
    copies = [
        each
        for each in entry
        if each.operands
        and (each.operands[0].opcode, each.operands[0].type) == ("parameter", each.type)
        and each.type in entry[-1].type
        and [part.opcode for part in by_weight(each)] == ["copy"]
    ]
    arrays = [each.outputs[0] for each in copies]
    size = sum(array.bytes for array in arrays)
    rest = leaves([each for each in entry if each not in copies])
    # A step that works on the whole array loses little by copying it.
    if size < _LARGE_COPY_BYTES or 2 * _weight(rest) > sum(a.size for a in arrays):
        return
    updates = [step for step in rest if step.instruction.is_update]
    yield Fault(
        "not-donated",
        run.kernel_seconds[program.name],
        f"`{program.name}` copies {megabytes(size)} at every call, to return an input, "
        f"{max(arrays, key=lambda array: array.bytes).name}, with little or none of it "
        f"changed.{see(origin(program, updates[0]).line if updates else program.line)}",
        "Make the update in a jitted function with `donate_argnums` for that argument, and "
        "use only the returned array afterwards. Do not return what does not change.",
    )


def _copy_in_loop(run: Run, program: Program) -> Iterator[Fault]:
    for step in program.hlo.steps.values():
        if (loop := step.instruction).trips < LONG_LOOP:
            continue
        carry, body = max(loop.outputs, key=lambda a: a.size), leaves(loop.inside)
        least = max(0.9 * carry.size, _LARGE_CARRY)
        moves = [s for s in body if s.instruction.opcode in _MOVES]
        moves = [s for s in moves if s.instruction.outputs[0].size >= least]
        rest = _weight(body) - _weight(moves)
        if not moves or 4 * rest > carry.size or any(map(_may_skip, moves)):
            continue
        if author(line for line, _ in stack(program, step)) is None:
            yield Fault(
                "copy-in-loop",
                _seconds(run, step),
                f"A loop in `{program.name}` carries an array of {carry.name}, and rewrites "
                f"all of it at each step to change a small part.{see(origin(program, step).line)}",
                "Carry only what the next step needs, and return the history as outputs of "
                "`scan`. Otherwise write in place, with a fixed number of steps and no `cond` "
                "or `where` on the whole array, and read from it only after writing.",
            )


def _large_temporary(run: Run, program: Program) -> Iterator[Fault]:
    entry = program.hlo.entry
    given = [each for each in entry if each.opcode in ("parameter", "constant")]
    needed = sum(array.bytes for each in given + entry[-1:] for array in each.outputs)
    for step in program.hlo.steps.values():
        each = step.instruction
        # What is made inside a fusion is never stored, and what a loop saves is
        # `gradient-memory`'s to judge.
        if not each.outputs or any(outer.opcode == "fusion" for outer in step.within):
            continue
        array = max(each.outputs, key=lambda array: array.bytes)
        if array.bytes < max(_LARGE_BYTES, _OUT_OF_PROPORTION * needed):
            continue
        looped = (s.instruction for s in program.hlo.steps.values())
        if not any(x.opcode == "while" and array in x.outputs for x in looped):
            yield Fault(
                "large-temporary",
                _seconds(run, step),
                f"`{program.name}` makes an array of {array.name}, which is "
                f"{megabytes(array.bytes)}, for {megabytes(needed)} of inputs and outputs."
                f"{see(origin(program, step).line)}",
                "Work in blocks, with `jax.lax.map(..., batch_size=n)`. If it is a Jacobian "
                "or a Hessian that multiplies a vector, `jax.jvp` gives the product without it.",
            )


def _callback_in_loop(run: Run, program: Program) -> Iterator[Fault]:
    for step in program.hlo.steps.values():
        each, whole = step.instruction, run.kernel_seconds[program.name]
        if "callback" not in each.find(r'custom_call_target="(.*?)"'):
            continue
        runs = sum(k.tally.runs for k in run.kernels if k.step.instruction is each)
        # A GPU's trace may not show the calls, and then a branch may be skipping them.
        expected = 0 if _may_skip(step) else step.times
        each_call = runs / max(run.dispatches[program.name], 1) or expected
        # A callback beside a long step costs nothing worth mending.
        is_timed = runs and jax.default_backend() == "cpu"
        seconds = _seconds(run, step) if is_timed else whole
        if each_call >= LONG_LOOP and seconds >= 0.1 * whole:
            yield Fault(
                "callback-in-loop",
                seconds,
                f"A loop in `{program.name}` stops for Python: about {each_call:,.0f} calls "
                f"back in each run, and {format_seconds(seconds)} in all."
                f"{see(origin(program, step).line)}",
                "Return the values as outputs of `scan`, and use them after the loop. To show "
                "progress, call back on a few steps only, under `jax.lax.cond`. If the callback "
                "computes something, write it in JAX, or give it all the items at once.",
            )


def _may_skip(step: Step) -> bool:
    return any(outer.opcode == "conditional" for outer in step.within)


def _weight(some: list[Step]) -> float:
    return sum(step.times * step.instruction.weight for step in some)


def _seconds(run: Run, step: Step) -> float:
    """In the kernels inside it, or in the one that a CPU makes of a whole loop."""
    inside = {*step.within, *(each.instruction for each in steps([step.instruction]))}
    return sum(k.tally.seconds for k in run.kernels if k.step.instruction in inside)
