"""Say which of the reader's expressions the kernels' time went on."""

import linecache
import math
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from som.measure._capture.hlo import Instruction, Step, leaves, steps
from som.measure._capture.matching import Timed
from som.measure._capture.observations import Run
from som.measure._capture.places import Line, library_of
from som.measure._capture.programs import Program
from som.measure.costs import Work, limits
from som.measure.report import Operation

_MOST_SHOWN, _LEAST_SHARE = 5, 0.03
_NOTICEABLE_SECONDS = 0.05
_NEAR = 4  # times the limit, which is that of the friendliest work
_UNSEEN = "Not in the profile: an unfinished kernel, or gaps between many."


class Origin(NamedTuple):
    line: Line | None
    code: str


def operations(run: Run, may_measure: bool) -> tuple[Operation, ...]:
    """The most expensive first. Comparing them with the limits takes a second, once."""
    groups: dict[Origin, list[Timed]] = defaultdict(list)
    for kernel in run.kernels:
        groups[origin(kernel.program, kernel.step)].append(kernel)
    seconds = {at: sum(k.tally.seconds for k in groups[at]) for at in groups}
    whole, found = sum(seconds.values()), []
    missing = run.split.kernel - whole
    if missing > (max(whole, 5 * _NOTICEABLE_SECONDS) if whole else 0):
        line = max(run.waits, key=run.waits.__getitem__, default=None)
        where, whole = (str(line or ""), _text(line)), run.split.kernel
        found = [Operation("waiting", missing, missing / whole, *where, "", _UNSEEN)]
    may_measure &= run.split.kernel >= _NOTICEABLE_SECONDS
    for at, spent in Counter(seconds).most_common(_MOST_SHOWN - len(found)):
        if spent > _LEAST_SHARE * whole:
            worst = max(groups[at], key=lambda kernel: kernel.tally.seconds)
            main, name = worst.step.instruction, _name(worst, at.code)
            limit = _against_the_limit(groups[at], main) if may_measure else ""
            words = str(at.line or ""), at.code, _shapes(main), limit
            found.append(Operation(name, spent, spent / whole, *words))
    return tuple(found)


def origin(program: Program, step: Step) -> Origin:
    """The reader's innermost expression behind an instruction, or else the program's call."""
    # A single operation is compiled once, and remembers whichever line ran it first.
    for line, code in [] if program.is_one_operation else stack(program, step):
        if library_of(line.file) is None:
            return Origin(line, code)
    return Origin(program.line, _text(program.line))


def stack(program: Program, step: Step) -> list[tuple[Line, str]]:
    """What XLA or a transformation adds has no source, so it borrows a neighbour's."""
    each, hlo = step.instruction, program.hlo
    if line := _written_at(program, each):
        return [(line, _text(line))]
    todo, seen = [each], set[Instruction]()
    while todo and len(seen) < 50:
        seen.add(some := todo.pop())
        if found := next(filter(hlo.has_source, [*by_weight(some), some]), None):
            return hlo.source(found)
        # When XLA rewrites an operation as several, the source stays with the later ones.
        todo += [n for n in (*some.operands, some.user) if n and n not in seen]
    return hlo.source(next(filter(hlo.has_source, step.within[::-1]), each))


def _written_at(program: Program, each: Instruction) -> Line | None:
    """The line of a product that has lost its source, if no other has its size."""
    is_lost = each.products and not each.frame
    lines = program.products[each.outputs[0].size] if is_lost else set()
    return min(lines) if len(lines) == 1 else None


def by_weight(instruction: Instruction) -> list[Instruction]:
    """One instruction for each operation that is fused into it, most work first.

    A special function becomes many instructions, which share a source and count together.
    """
    weights: dict[tuple[str, int], Counter[Instruction]] = defaultdict(Counter)
    for each, times, _ in leaves([instruction]):
        weights[each.path, each.frame][each] = round(times * each.weight)
    ranked = sorted(weights.values(), key=Counter.total, reverse=True)
    return [group.most_common(1)[0][0] for group in ranked if group.total()]


def _name(kernel: Timed, code: str) -> str:
    """Such as "gradient of sort in jnp.median"."""
    parts = [*by_weight(outer := kernel.step.instruction), outer]
    sourced = filter(kernel.program.hlo.has_source, parts[:-1])
    main = parts[0] if parts[0].opcode == "copy" else next(sourced, parts[0])
    *path, name = main.path.split("/")
    name = name if path and "(" not in name and main.opcode != "copy" else main.opcode
    called = re.fullmatch(r"([\w.]+)\(.*", code)
    is_placed = kernel.program.is_one_operation or _written_at(kernel.program, outer)
    if not (main.frame or outer.frame or is_placed):
        name = f"{name} that XLA put near this code"
    elif called and called[1].rpartition(".")[2] != name:
        name = f"{name} in {called[1]}"
    name = f"gradient of {name}" if "transpose(" in main.path else name
    # A CPU runs a loop over small arrays as one kernel.
    return f"a loop, mostly {name}" if outer.opcode == "call" else name


def _shapes(instruction: Instruction) -> str:
    arrays = instruction.inputs, instruction.outputs
    taken, made = (sorted(dict.fromkeys(a), key=lambda a: -a.size)[:3] for a in arrays)
    inner = (a for step in leaves([instruction]) for a in step.instruction.outputs)
    widest = sorted(inner, key=lambda array: array.size)[-1:]
    if any(a.size >= b.size for a in taken + made for b in widest):
        widest = []
    stages = filter(None, (taken, widest, made))
    return " → ".join(", ".join(array.name for array in stage) for stage in stages)


def _against_the_limit(group: list[Timed], main: Instruction) -> str:
    if any(step.instruction.is_open_ended for step in steps([main])):
        return ""  # its work cannot be counted
    try:
        predict = limits().predict
    except RuntimeError:  # the device has no memory to spare
        return ""
    least = sum(t.runs * predict(_work(s.instruction)).seconds for _, s, t in group)
    ratio = sum(kernel.tally.seconds for kernel in group) / least
    if ratio <= _NEAR:
        bound = predict(_work(main)).bound
        cure = "batching, or less work," if bound == "launches" else "less work"
        return f"Near the limit set by {bound}: only {cure} will help."
    if main.opcode in ("custom-call", "fft") and not main.products:
        return f"A library routine, at {ratio:,.0f}× the limit for arrays of this size."
    return f"Far from the limit: {ratio:,.0f}× what its bytes and arithmetic need."


def _work(instruction: Instruction) -> Work:
    inside = leaves([instruction])
    # A kernel that picks from a large array, or updates one, moves only that part.
    most = max(step.instruction.elements for step in inside) or math.inf
    arrays = instruction.inputs + instruction.outputs
    return Work(
        iterations=max(step.times for step in inside),
        bytes=sum(min(array.size, most) * array.itemsize for array in arrays),
        flops=sum(step.times * step.instruction.flops for step in inside),
        transcendentals=sum(s.times * s.instruction.transcendentals for s in inside),
    )


def _text(line: Line | None) -> str:
    return linecache.getline(line.file, line.number).strip() if line else ""
