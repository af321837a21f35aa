"""Walk a jaxpr, and estimate the work in it."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from som.measure._capture.internals import lines_of, open_jaxpr
from som.measure._capture.places import Line, author, first_of_readers

# Work is counted in additions of one element. Only its order of magnitude is used.
_ITERATIONS_OF_A_WHILE = 20
_FREE = re.compile(r"broadcast.*|reshape|squeeze|transpose|stop_gradient|copy")
_EXPENSIVE = re.compile(r"sin|cos|tanh?|(exp|log|erf|random_).*|pow|.*gamma|sort|fft")
_PRODUCT = re.compile(r"dot_general|conv_.*|cholesky|lu|qr|svd|eigh?|triangular_solve")


class Step(NamedTuple):
    """An equation, its jaxpr, and how often it runs, taking each `while` once."""

    eqn: Any
    jaxpr: Any
    times: int


def inner_jaxprs(eqn: Any) -> list[Any]:
    # Importing `jax.extend` adds a setting, after which everything would compile again.
    values = (v if isinstance(v, tuple) else (v,) for v in eqn.params.values())
    return [open_jaxpr(v) for some in values for v in some if hasattr(v, "eqns")]


def steps(jaxpr: Any) -> Iterator[Step]:
    """Every equation at any depth. A function that is called twice alike is walked once."""
    todo, seen = [(jaxpr, 1)], set()
    while todo:
        part, times = todo.pop()
        for eqn in part.eqns:
            yield Step(eqn, part, times)
            for inner in inner_jaxprs(eqn):
                if (entry := (inner, times * _length(eqn))) not in seen:
                    seen.add(entry)
                    todo.append(entry)


def ancestors(jaxpr: Any, atoms: Iterable[Any]) -> set[int]:
    """The positions of the equations that `atoms` depend on."""
    needed, found = set(variables(atoms)), set()
    for position, eqn in reversed(list(enumerate(jaxpr.eqns))):
        if not needed.isdisjoint(eqn.outvars):
            found.add(position)
            needed.update(variables(eqn.invars))
    return found


def line_of(eqn: Any) -> Line | None:
    return first_of_readers(lines_of(eqn))


def is_readers(eqn: Any) -> bool:
    """Whether the reader wrote it, and not a library that they cannot change."""
    return author(lines_of(eqn)) is None and line_of(eqn) is not None


def variables(atoms: Iterable[Any]) -> list[Any]:
    """Those that are not literals."""
    return [atom for atom in atoms if not hasattr(atom, "val")]


def elements(variable: Any) -> int:
    """The size of a jaxpr's variable. A token has none."""
    return math.prod(getattr(variable.aval, "shape", (0,)))


def size_in_bytes(variable: Any) -> int:
    count = elements(variable)
    return count and count * variable.aval.dtype.itemsize


def work(eqns: Iterable[Any]) -> float:
    """Roughly what these equations cost, for comparing parts that XLA will fuse."""
    total = 0.0
    for eqn in eqns:
        name, sizes = eqn.primitive.name, [*map(elements, (*eqn.invars, *eqn.outvars))]
        if inner := inner_jaxprs(eqn):
            times = _ITERATIONS_OF_A_WHILE if name == "while" else _length(eqn)
            total += times * sum(work(part.eqns) for part in inner)
        elif name in ("gather", "dynamic_slice", "slice"):
            total += sizes[-1]
        elif _PRODUCT.fullmatch(name):
            total += max(*sizes, math.sqrt(sizes[0] * sizes[1] * sizes[-1]) / 4)
        elif not _FREE.fullmatch(name):
            total += max(sizes, default=0) * (10 if _EXPENSIVE.fullmatch(name) else 1)
    return total


def _length(eqn: Any) -> int:
    return eqn.params["length"] if eqn.primitive.name == "scan" else 1
