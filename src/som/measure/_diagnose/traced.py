"""Faults that show in a program's jaxpr, which is read once and then let go."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax

from som.measure._capture import internals
from som.measure._capture.arguments import type_of
from som.measure._capture.programs import Program, is_jaxs_own
from som.measure._diagnose import jaxprs
from som.measure._diagnose.faults import LONG_LOOP, megabytes, see
from som.measure._diagnose.jaxprs import Step, elements, line_of, size_in_bytes, work
from som.measure._diagnose.repeats import longest_repeat

_MANY_SMALL_INPUTS = ((200, 16), (1000, 1000))  # (inputs, most elements in each)
_LARGE_CAPTURE_BYTES = 8_000_000
_LARGE_SAVED_BYTES = 100_000_000
_EXPENSIVE_BRANCH = 40  # work for each element that it returns
_MANY_ITEMS = 1000
_SMALL_ITEM = 1000  # work; a map over larger items may be there to save memory
_NOTICEABLE_WORK = 100_000


class Suspect(NamedTuple):
    """A fault, and its shares of the program's time to compile, and time in kernels."""

    kind: str
    of_compiling: float
    of_kernels: float
    evidence: str
    fix: str


Suspects = Iterator[Suspect]


def examine(program: Program, jaxpr: Any) -> None:
    """Note down in `program` all that the report will need of its jaxpr."""
    every = list(jaxprs.steps(jaxpr))
    arrays = (v for step in every for v in (*step.eqn.invars, *step.eqn.outvars))
    program.largest = max(map(elements, arrays), default=0)
    program.has_loop = any(s.eqn.primitive.name in ("scan", "while") for s in every)
    program.has_effects = bool(jaxpr.effects)
    if program.is_one_operation:
        return
    for check in (_unrolled, _many_arguments, _captured_array):
        program.suspects += check(program, jaxpr)
    program.suspects += _cond_under_vmap(program, jaxpr, every)
    for eqn, _, times in every:
        if eqn.primitive.name == "iota":
            program.suspects += _wrong_way_jacobian(program, jaxpr, eqn)
        elif eqn.primitive.name in ("dot_general", "conv_general_dilated"):
            program.products[elements(eqn.outvars[0])].add(line_of(eqn))
        elif eqn.primitive.name == "scan" and eqn.params["length"] >= LONG_LOOP:
            program.suspects += _gradient_memory(program, jaxpr, eqn)
            program.suspects += _serial_map(program, jaxpr, eqn, times)


def _unrolled(program: Program, jaxpr: Any) -> Suspects:
    if found := longest_repeat(jaxpr):
        eqn, times, share = found
        evidence = (
            f"The same operations are repeated {times:,} times in one program, "
            f"`{program.name}`.{see(line_of(eqn))}"
        )
        fix = (
            "Tracing writes out every iteration of a Python loop, and XLA compiles them all. "
            "Use `jax.lax.scan` or `fori_loop`, or `jax.vmap` if they are independent."
        )
        yield Suspect("unrolled", share, 0, evidence, fix)


def _many_arguments(program: Program, jaxpr: Any) -> Suspects:
    sizes = [elements(variable) for variable in jaxpr.invars]
    # A deep network has hundreds of small biases too, but as many large weights.
    if any(
        sum(size <= largest for size in sizes) >= max(fewest, 0.9 * len(sizes))
        for fewest, largest in _MANY_SMALL_INPUTS
    ):
        evidence = (
            f"`{program.name}` takes {len(sizes):,} separate inputs, mostly as small as "
            f"{type_of(jaxpr.invars[len(sizes) // 2].aval)}. Each item of a list is an "
            f"input, checked and sent on its own at every call.{see(program.line)}"
        )
        fix = (
            "Pass one array: `np.asarray(numbers)` for a list of numbers, or stack the "
            "small arrays once, and use `jax.vmap` over them."
        )
        yield Suspect("many-arguments", 1, 1, evidence, fix)


def _captured_array(program: Program, jaxpr: Any) -> Suspects:
    if (size := sum(map(size_in_bytes, jaxpr.constvars))) < _LARGE_CAPTURE_BYTES:
        return
    evidence = f"`{program.name}` closes over {megabytes(size)} of arrays. "
    fix = "Pass them as arguments. Compute once, outside, what depends on them alone."
    if not jax.config.values.get("jax_use_simplified_jaxpr_constants"):
        evidence += (
            "This JAX copies them into the program, and the compiler does, slowly, any "
            f"arithmetic that needs nothing else.{see(program.line)}"
        )
        yield Suspect("captured-array", 1, 0, evidence, fix)
        return
    # A newer JAX passes them as hidden arguments, which is free. Repeated work is not.
    fixed, repeated = set(jaxpr.constvars), []
    for eqn in jaxpr.eqns:
        if (inputs := jaxprs.variables(eqn.invars)) and fixed.issuperset(inputs):
            fixed.update(eqn.outvars)
            repeated.append(eqn)
    if (share := work(repeated) / max(work(jaxpr.eqns), _NOTICEABLE_WORK)) >= 0.25:
        evidence += (
            f"An estimated {share:.0%} of its work uses nothing else, and is done again at "
            f"every call.{see(line_of(max(repeated, key=lambda eqn: work([eqn]))))}"
        )
        yield Suspect("captured-array", 0, share, evidence, fix)


def _wrong_way_jacobian(program: Program, jaxpr: Any, eqn: Any) -> Suspects:
    needed = sum(map(elements, [*jaxpr.invars, *jaxpr.constvars, *jaxpr.outvars]))
    is_large = elements(basis := eqn.outvars[0]) >= max(_MANY_ITEMS**2, 20 * needed)
    if is_large and internals.is_jacobians_basis(eqn):
        first = next((n for n in map(line_of, jaxpr.eqns) if n), program.line)
        evidence = (
            f"A Jacobian in `{program.name}` takes {basis.aval.shape[0]:,} passes at once, "
            f"through arrays of shape {list(basis.aval.shape)}, for {needed:,} numbers in "
            f"and out.{see(line_of(eqn), first)}"
        )
        fix = (
            "`jacrev` takes a pass for each output, and `jacfwd` one for each input: use "
            "the other. For a diagonal use `vmap` of `grad`, and for a product `jax.jvp`."
        )
        yield Suspect("large-temporary", 0, 1, evidence, fix)


def _cond_under_vmap(program: Program, jaxpr: Any, every: list[Step]) -> Suspects:
    choices = defaultdict(list)  # one `cond` picks each of its outputs separately
    for eqn, part, times in every:
        if internals.is_batched_cond(eqn) and jaxprs.is_readers(eqn):
            choices[part, internals.stack_of(eqn), times].append(eqn)
    total = work(jaxpr.eqns) if choices else 0
    for (part, _, times), picks in choices.items() if total >= _NOTICEABLE_WORK else ():
        # A branch is what feeds its results, and neither the choice nor another's.
        feeding = zip(*(pick.invars for pick in picks), strict=False)
        needs = [jaxprs.ancestors(part, atoms) for atoms in feeding]
        only = (n.difference(*(o for o in needs if o is not n)) for n in needs[1:])
        branches = [work(part.eqns[n] for n in positions) for positions in only]
        most, returned = max(branches), sum(elements(p.outvars[0]) for p in picks)
        # Many branches are waste even if they cost alike, since each case needs one.
        lopsided = most >= 10 * min(branches) or sum(branches) >= 4 * most
        share = min(times * sum(branches) / total, 1.0)
        if lopsided and most >= _EXPENSIVE_BRANCH * returned and share >= 0.5:
            evidence = (
                f"Under `vmap`, a `cond` or `switch` in `{program.name}` runs all "
                f"{len(branches)} branches for every case, however few need them. They are "
                f"an estimated {share:.0%} of its work.{see(line_of(picks[0]))}"
            )
            fix = (
                "If the expensive branch is rare, gather its cases with `jnp.nonzero(..., "
                "size=n)` and run it on those alone, or use `jax.lax.map`, which keeps a "
                "real branch. If most cases take it, there is nothing to gain."
            )
            yield Suspect("cond-under-vmap", 0, share, evidence, fix)


def _gradient_memory(program: Program, jaxpr: Any, eqn: Any) -> Suspects:
    body = internals.open_jaxpr(eqn.params["jaxpr"])
    # Outside `jit`, the backward scan is a program of its own.
    alone = is_jaxs_own(jaxpr) and eqn.params["reverse"]
    given = set() if alone else {*jaxpr.invars, *jaxpr.constvars}
    saved = sum(
        size_in_bytes(outer)
        for outer, inner in zip(eqn.invars, body.invars, strict=True)
        if outer.aval.shape != inner.aval.shape and outer not in given
    )
    if saved < _LARGE_SAVED_BYTES or not (alone or internals.is_backward_pass(eqn)):
        return
    if not any("remat" in step.eqn.primitive.name for step in jaxprs.steps(body)):
        evidence = (
            f"To differentiate a scan of {eqn.params['length']:,} steps, `{program.name}` "
            f"saves {megabytes(saved)} of their intermediate values."
            f"{see(program.line if alone else line_of(eqn))}"
        )
        fix = (
            "Wrap the scan's step in `jax.checkpoint`, so that only its carry is saved. If "
            "the carry is what is large, scan over checkpointed stretches of steps."
        )
        yield Suspect("gradient-memory", 0, 0.5, evidence, fix)


def _serial_map(program: Program, jaxpr: Any, eqn: Any, times: int) -> Suspects:
    body, length = internals.open_jaxpr(eqn.params["jaxpr"]), eqn.params["length"]
    # A CPU makes one kernel of the whole loop.
    if jax.default_backend() == "cpu" or length < _MANY_ITEMS or body.effects:
        return
    pairs = zip(eqn.outvars, body.outvars, strict=True)
    carries = any(outer.aval.shape == inner.aval.shape for outer, inner in pairs)
    # A map is the way to keep a real branch, or a loop that ends early.
    forks = any(s.eqn.primitive.name in ("cond", "while") for s in jaxprs.steps(body))
    matters = 10 * times * work([eqn]) >= work(jaxpr.eqns)
    if matters and not (carries or forks) and work(body.eqns) <= _SMALL_ITEM:
        evidence = (
            f"`{program.name}` takes {length:,} small items one after another, though "
            f"none needs the one before.{see(line_of(eqn))}"
        )
        fix = "Use `jax.vmap`, or give `jax.lax.map` a `batch_size`."
        yield Suspect("serial-map", 0, 1, evidence, fix)
