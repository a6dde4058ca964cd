"""What the VM is given, with the fields of the structures in anfer/native.h."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MAX_RANK, MAX_ARRAYS = 8, 28


class Kind(enum.IntEnum):
    NONE = 0
    TOKEN = 1
    STRING = 2
    CONSTANT = 3
    SCALAR = 4
    ELEMENT = 5
    MIXED = 6
    VECTOR = 7
    ARRAY = 8
    TUPLE = 9
    OPAQUE = 10


class Layout(NamedTuple):
    """`shape` holds an array's sizes that are known numbers, and -1 for the others."""

    kind: Kind
    dtype: int = 0
    number: int = 0
    text: bytes = b""
    items: tuple[Layout, ...] = ()
    shape: tuple[int, ...] = ()


NONE, TOKEN, OPAQUE = Layout(Kind.NONE), Layout(Kind.TOKEN), Layout(Kind.OPAQUE)


class Region(NamedTuple):
    nodes: list[int]
    inputs: list[int]
    outputs: list[int]
    takes: list[Layout]
    gives: list[Layout]
    entry: int = 0


class StepKind(enum.IntEnum):
    APPLY = 0
    CALL = 1
    CONVERT = 2


class Step(NamedTuple):
    kind: StepKind
    node: int
    callee: int
    operands: list[Layout]
    result: Layout


class Fault(NamedTuple):
    node: int
    cause: str
    message: str


class Loop(NamedTuple):
    node: int
    rank: int
    widths: list[int]
    outputs: int
    is_first_new: bool
    reduces: bool
    initial: int
    cost: int
    fault: int
    kernel_for: Callable[[str], int] | None


@dataclass
class Code:
    """`owner` keeps the machine code alive."""

    regions: list[Region] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    owner: list[Any] = field(default_factory=list)
