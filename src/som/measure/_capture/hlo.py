"""Read the text of a compiled program: its instructions and their work."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from som.measure._capture.places import Line
from som.measure._capture.stacks import Stacks

_INSTRUCTION = re.compile(r"\s+(?:ROOT )?%(\S+) = (.+?) ([a-z][\w-]*)\((.*?)\)(.*)")
_ARRAY = re.compile(r"\b([a-z]+)(\d*)(\w*)\[([\d,]*)\]")
_CALLED = re.compile(r"(?:calls|body|condition|apply|putations?)=(\{.*?\}|%[\w.-]+)")
_TABLE_ROW = re.compile(r"(\d+) (.*)")

_NO_WORK = re.compile(r"parameter|constant|.*tuple.*|bitcast|broadcast|reshape|iota")
_PICKS = ("slice", "dynamic-slice", "gather")
_TRANSCENDENTAL = re.compile(r"exp.*|log.*|.*sine|a?tan[h2]?|power|erf|cbrt")
_ADDITIONS_A_TRANSCENDENTAL = 10
_PRODUCTS_AN_ADDITION = 8  # matrix products make far better use of any processor


class Array(NamedTuple):
    name: str  # such as "f32[4,5]"
    shape: tuple[int, ...]
    size: int
    itemsize: int

    @property
    def bytes(self) -> int:
        return self.size * self.itemsize


@dataclass(eq=False)
class Instruction:
    """One line of HLO. `details` is all that follows its operands."""

    name: str
    opcode: str
    type: str
    outputs: list[Array]
    operands: list["Instruction"]
    details: str
    inside: list["Instruction"]
    user: "Instruction | None" = None

    @property
    def inputs(self) -> list[Array]:
        return [array for operand in self.operands for array in operand.outputs]

    @property
    def path(self) -> str:
        """How JAX came to it, such as "jit(f)/transpose(jvp())/while/body/mul"."""
        return self.find(r'op_name="([^"]*)"')

    @property
    def frame(self) -> int:
        return int(self.find(r"stack_frame_id=(\d+)") or 0)

    @property
    def trips(self) -> int:
        """How often it runs what is inside it. An open-ended loop is taken as 100."""
        known = self.find(r'"known_trip_count":\{"n":"(\d+)"')
        return 100 if self.is_open_ended else int(known or 1)

    @property
    def is_open_ended(self) -> bool:
        return self.opcode == "while" and "known_trip_count" not in self.details

    @property
    def is_update(self) -> bool:
        return self.opcode in ("dynamic-update-slice", "scatter")

    @property
    def elements(self) -> int:
        """How many it goes through. An update in place touches only its own part."""
        if _NO_WORK.fullmatch(self.opcode):
            return 0
        touched = self.outputs + ([] if self.opcode in _PICKS else self.inputs)
        touched = self.inputs[1:] if self.is_update else touched
        return max((array.size for array in touched), default=0)

    @property
    def products(self) -> int:
        """The multiplications of a matrix product or a convolution."""
        if summed := self.find(r'lhs_contracting_dim\w+"?[=:][{\[](.*?)[}\]]'):
            terms = (self.inputs[0].shape[int(n)] for n in re.findall(r"\d+", summed))
            return self.outputs[0].size * math.prod(terms)
        if "o" in (axes := self.find(r"dim_labels=\w+?_(\w+)")):
            filters = self.inputs[1].shape[axes.index("o")]
            return self.outputs[0].size * self.inputs[1].size // max(filters, 1)
        return 0

    @property
    def transcendentals(self) -> int:
        return self.elements if _TRANSCENDENTAL.fullmatch(self.opcode) else 0

    @property
    def flops(self) -> float:
        passes = math.log2(self.elements + 1) if self.opcode in ("sort", "fft") else 1
        return 2 * self.products or self.elements * passes

    @property
    def weight(self) -> float:
        """Its rough cost in additions, for comparing it with its neighbours."""
        if self.products:
            return self.elements + self.flops / _PRODUCTS_AN_ADDITION
        return self.flops + _ADDITIONS_A_TRANSCENDENTAL * self.transcendentals

    def find(self, pattern: str) -> str:
        found = re.search(pattern, self.details)
        return found[1] if found else ""


class Step(NamedTuple):
    """An instruction, how often it runs, and what encloses it."""

    instruction: Instruction
    times: int
    within: tuple[Instruction, ...]


def steps(
    instructions: list[Instruction], times: int = 1, within: tuple[Any, ...] = ()
) -> Iterator[Step]:
    """Every instruction at any depth, those in fusions included."""
    for each in instructions:
        yield Step(each, times, within)
        if each.inside:
            yield from steps(each.inside, times * each.trips, (*within, each))


def leaves(instructions: list[Instruction]) -> list[Step]:
    return [step for step in steps(instructions) if not step.instruction.inside]


class Module:
    """A program's `entry` instructions, and a `Step` for every instruction by name."""

    def __init__(self, text: str) -> None:
        self.entry: list[Instruction] = []
        tables: dict[str, dict[int, str]] = {}
        computations: dict[str, list[Instruction]] = {}
        for block in text.split("\n\n"):
            title, *rows = block.strip("\n").split("\n")
            if title.isalpha():
                matches = filter(None, map(_TABLE_ROW.match, rows))
                tables[title] = {int(row[1]): row[2] for row in matches}
                continue
            made: dict[str, Instruction] = {}
            body = computations[title.partition(" ")[0].lstrip("%")] = []
            for row in filter(None, map(_INSTRUCTION.match, rows)):
                name, kind, opcode, operands, rest = row.groups()
                # What a sort or a reduction calls is only its rule for two elements.
                is_rule = opcode != "call" and "to_apply=" in rest
                called = _names("" if is_rule else " ".join(_CALLED.findall(rest)))
                inside = [each for n in called for each in computations.get(n, [])]
                given = [made[n] for n in _names(operands) if n in made]
                new = Instruction(
                    name, opcode, kind, _arrays(kind), given, rest, inside
                )
                for operand in given:
                    operand.user = new
                body.append(made.setdefault(name, new))
            self.entry = body if title.startswith("ENTRY") else self.entry
        self.steps = {step.instruction.name: step for step in steps(self.entry)}
        used = {step.instruction.frame for step in self.steps.values()}
        self._stacks = Stacks(tables, used)

    def has_source(self, instruction: Instruction) -> bool:
        """Whether its stack says more than where the whole program was called."""
        return bool(instruction.frame) and instruction.frame not in self._stacks.callers

    def source(self, instruction: Instruction) -> list[tuple[Line, str]]:
        """The stack that traced it, innermost first, with the text of each expression."""
        return self._stacks.lines(instruction.frame)


def _names(text: str) -> list[str]:
    return re.findall(r"%([\w.-]+)", text)


def _arrays(text: str) -> list[Array]:
    arrays = []
    for found in _ARRAY.finditer(text):
        shape = tuple(int(length) for length in found[4].split(",") if length)
        itemsize = max(int(found[2] or 8) // 8, 1)
        arrays.append(Array(found[0], shape, math.prod(shape), itemsize))
    return arrays
