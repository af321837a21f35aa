"""What is kept of a program that ran: words and numbers, so that nothing stays alive."""

import weakref
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from som.measure._capture.arguments import Signature, first_change
from som.measure._capture.hlo import Module
from som.measure._capture.places import JAX, Line, library_of

_CONTROL_FLOW = ("scan", "map", "while", "while_loop", "fori_loop", "cond", "switch")
_NO_CHANGE = "no argument was seen to change, so probably the function is new each time"


@dataclass(eq=False)
class Program:
    """A jaxpr that was sent to the device.

    Attributes:
        line: Where it was first called.
        is_one_operation: Whether JAX made it for an operation outside `jit`.
        largest: The elements in its largest array.
        suspects: The faults that its jaxpr showed.
        products: The lines of its products and convolutions, by the size of their results.
            XLA rewrites these, and may forget their source.
        text: The optimised HLO, unless compiling failed or was interrupted.
    """

    name: str
    line: Line | None = None
    is_one_operation: bool = False
    jaxpr: weakref.ref[Any] | None = None
    largest: int = 0
    has_loop: bool = False
    has_effects: bool = False
    suspects: list[Any] = field(default_factory=list)
    products: defaultdict[int, set[Any]] = field(
        default_factory=lambda: defaultdict(set)
    )
    text: str = ""

    @cached_property
    def hlo(self) -> Module:
        return Module(self.text)


@dataclass
class History:
    """One function of the reader's, or one of JAX's operations on one of their lines.

    Attributes:
        line: Where it was called when it last compiled.
        seconds: Spent tracing and compiling it, of which `first_seconds` the first time.
        causes: Why it compiled each time after the first.
        examples: The first change of each cause, in words.
        programs: The last few that it ran.
    """

    name: str
    line: Line | None
    compilations: int = 0
    seconds: float = 0.0
    first_seconds: float = 0.0
    causes: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    programs: deque[Program] = field(default_factory=lambda: deque(maxlen=4))
    latest: Signature = field(default_factory=dict)

    @property
    def cause(self) -> str:
        return self.causes.most_common(1)[0][0]

    def add_compilation(self, seconds: float, now: Signature) -> None:
        if self.compilations:
            cause, example = first_change(self.latest, now) or ("function", _NO_CHANGE)
            self.causes[cause] += 1
            self.examples.setdefault(cause, example)
        else:
            self.first_seconds = seconds
        self.compilations += 1
        self.seconds += seconds
        self.latest = now


def is_jaxs_own(jaxpr: Any) -> bool:
    """Whether JAX made it for something outside `jit`, a `scan` included."""
    file = jaxpr.debug_info.func_filename
    return file is not None and library_of(file) == JAX


def is_one_operation(name: str, jaxpr: Any) -> bool:
    return is_jaxs_own(jaxpr) and name not in _CONTROL_FLOW
