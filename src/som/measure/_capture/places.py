"""Tell the reader's code from the libraries under it, and name a line of it."""

import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import jax

JAX = "jax"
IMPORTS = "importlib"
# Libraries whose own `jit` works through a model in Python at each call.
JIT_WRAPPERS = ("flax", "equinox")
_GO_BETWEENS = (JAX, "functools", "contextlib")
_FOLDERS = {
    Path(jax.__file__).parent: JAX,
    Path(__file__).parents[1]: JAX,  # the hooks count as part of what they wrap
}
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


class Line(NamedTuple):
    file: str
    number: int
    function: str

    def __str__(self) -> str:
        # A notebook's cell is a file with a random name.
        cell = "ipykernel" in self.file or self.file.startswith("<ipython")
        where = f"{Path(self.file).name}:{self.number}"
        where = f"line {self.number} of its cell" if cell else where
        return where if self.function == "<module>" else f"{where} ({self.function})"


@lru_cache(maxsize=10_000)
def library_of(file: str) -> str | None:
    """The installed package or standard module that `file` is in. None is the reader's."""
    if file.startswith("<frozen "):
        return file.removeprefix("<frozen ").rstrip(">").partition(".")[0]
    path = Path(file)
    for folder, name in _FOLDERS.items():
        if path.is_relative_to(folder):
            return name
    for parent in path.parents:
        if (
            parent.name in ("site-packages", "dist-packages")
            or parent == _STANDARD_LIBRARY
        ):
            name = path.relative_to(parent).parts[0].removesuffix(".py")
            return JAX if name == "jaxlib" else name
    return None


def walk(frame: FrameType | None) -> Iterator[FrameType]:
    """`frame`, and then each of its callers."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def stack(frame: FrameType | None) -> list[Line]:
    return written(map(line_at, walk(frame)))


def written(lines: Iterable[Line]) -> list[Line]:
    """Without the generated methods of named tuples and dataclasses, which are nobody's."""
    made = ("<lambda>", "__")
    return [n for n in lines if n.file != "<string>" or not n.function.startswith(made)]


def readers_line(frame: FrameType | None) -> Line | None:
    """The innermost line of the reader's on the stack."""
    while frame and library_of(frame.f_code.co_filename):  # `walk` would be slower
        frame = frame.f_back
    return line_at(frame) if frame else None


def line_at(frame: FrameType) -> Line:
    return Line(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)


def first_of_readers(lines: Iterable[Line]) -> Line | None:
    return next((line for line in lines if library_of(line.file) is None), None)


def author(lines: Iterable[Line]) -> str | None:
    """The library that asked JAX for an operation with this stack. None is the reader."""
    libraries = (library_of(line.file) for line in lines)
    return next((name for name in libraries if name not in _GO_BETWEENS), None)
