"""Read the tables in which a compiled program keeps the stacks that traced it."""

import linecache
import re
from collections import Counter
from collections.abc import Iterator

from som.measure._capture.places import Line

Stack = tuple[int, ...]  # rows of the table of locations, innermost first


class Stacks:
    """The stacks of the `used` frames. `callers` are the frames that all of them share."""

    def __init__(self, tables: dict[str, dict[int, str]], used: set[int]) -> None:
        self._tables = tables
        rows = {n: _numbers(row) for n, row in tables.get("StackFrames", {}).items()}
        chains = {frame: [*_outwards(frame, rows)] for frame in used if frame in rows}
        self.callers = (
            set.intersection(*map(set, chains.values())) if len(chains) > 1 else set()
        )
        self._stacks = {f: tuple(rows[n][0] for n in chains[f]) for f in chains}
        twice = (stack for stack in self._stacks.values() if stack[0] in stack[1:])
        for copy in {stack[: stack.index(stack[0], 1)] for stack in twice}:
            self._drop(copy)

    def lines(self, frame: int) -> list[tuple[Line, str]]:
        lines, tables = [], self._tables
        for row in self._stacks.get(frame, ()):
            file, function, first, last, start, end = _numbers(
                tables["FileLocations"][row]
            )
            path = _unquote(tables["FileNames"][file])
            name = _unquote(tables["FunctionNames"][function]).rpartition(".")[2]
            code = linecache.getline(path, first).encode()
            code = code[start : end if first == last and end else None].strip()
            lines.append((Line(path, first, name), code.decode(errors="ignore")))
        return lines

    def _drop(self, copy: Stack) -> None:
        """JAX reuses some operations' code, with copies of its first caller's stack on top.

        That caller has one copy more than any other, and keeps them.
        """
        below, most = {}, Counter[Stack]()
        for frame, stack in self._stacks.items():
            count = 0
            while stack[: len(copy)] == copy:
                stack, count = stack[len(copy) :], count + 1
                below[frame], most[stack] = stack, max(most[stack], count)
        first = max(most.values(), default=0)
        self._stacks |= {
            frame: s for frame, s in below.items() if s and most[s] < first
        }


def _outwards(frame: int, rows: dict[int, list[int]]) -> Iterator[int]:
    while frame in rows:
        yield frame
        # The first frame has no parent, so it shows how far XLA's count is offset.
        frame = min(rows[frame][1] - rows[1][1], frame - 1)


def _numbers(row: str) -> list[int]:
    return [int(number) for number in re.findall(r"=(-?\d+)", row)]


def _unquote(text: str) -> str:
    """XLA writes a string as C would, with each byte beyond ASCII in octal."""
    escaped = text[1:-1].encode().decode("unicode_escape")
    return escaped.encode("latin-1").decode(errors="replace")
