"""Writes the text of one LLVM function. Equal pure instructions are written once."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from anfer._native.dtypes import Operand

_TESTS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "slt": operator.lt,
    "sle": operator.le,
    "sgt": operator.gt,
    "sge": operator.ge,
}


def _wrapped(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


class Join:
    """A block with phis, which can be jumped to before and after it is written."""

    def __init__(self, function: Function, types: Sequence[str]) -> None:
        self.label, self.types = function.new_label(), types
        self.values = [function.new_name() for _ in types]
        self.incoming: list[tuple[str, Sequence[Operand]]] = []

    def __str__(self) -> str:
        lines = [f"{self.label}:"]
        for at, (kind, name) in enumerate(zip(self.types, self.values, strict=True)):
            ways = ", ".join(f"[{values[at]}, %{label}]" for label, values in self.incoming)
            lines.append(
                f"{name} = phi {kind} {ways}" if ways else f"{name} = freeze {kind} poison"
            )
        return "\n".join(lines)


class Function:
    """The methods on integers take and give i64, and fold constants.

    Attributes:
        known: What was computed on every path to the current block. Whoever branches restores it.
        needs: The declarations and definitions that the module must have.
    """

    def __init__(self) -> None:
        self.lines: list[Any] = []
        self.label = "start"
        self.known: dict[Hashable, Any] = {}
        self.needs: dict[str, None] = {}
        self._numbers = itertools.count()

    def text(self) -> str:
        return "\n".join(map(str, self.lines))

    def new_name(self) -> str:
        return f"%v{next(self._numbers)}"

    def new_label(self) -> str:
        return f"b{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def emit(self, instruction: str) -> str:
        name = f"%v{next(self._numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def pure(self, instruction: str) -> str:
        name: str | None = self.known.get(instruction)
        if name is None:
            name = self.known[instruction] = self.emit(instruction)
        return name

    def start(self, label: str) -> None:
        self.label = label
        self.lines.append(f"{label}:")

    def branch(self, condition: Operand) -> tuple[str, str]:
        """Give the labels of the two blocks, which are still to be started."""
        labels = self.new_label(), self.new_label()
        self.do(f"br i1 {condition}, label %{labels[0]}, label %{labels[1]}")
        return labels

    def jump(self, join: Join, values: Sequence[Operand] = ()) -> None:
        join.incoming.append((self.label, values))
        self.do(f"br label %{join.label}")

    def enter(self, join: Join) -> list[str]:
        self.label = join.label
        self.lines.append(join)
        return join.values

    def choose(
        self, condition: Operand, types: Sequence[str], *sides: Callable[[], Sequence[Operand]]
    ) -> list[str]:
        """Write two branches, and give the values of the one that runs."""
        join, known = Join(self, types), self.known
        for label, side in zip(self.branch(condition), sides, strict=True):
            self.known = dict(known)
            self.start(label)
            self.jump(join, side())
        self.known = known
        return self.enter(join)

    def repeat(
        self,
        end: Operand,
        step: int,
        carried: Sequence[tuple[str, Operand]],
        body: Callable[..., Sequence[Operand]],
    ) -> list[str]:
        """Write a loop up to a positive `end`. `body` takes the position and what is carried."""
        types = [kind for kind, _ in carried]
        head, after, known = Join(self, ["i64", *types]), Join(self, types), dict(self.known)
        self.jump(head, [0, *(value for _, value in carried)])
        position, *values = self.enter(head)
        results = body(position, *values)
        following = self.emit(f"add nsw i64 {position}, {step}")
        head.incoming.append((self.label, [following, *results]))
        after.incoming.append((self.label, results))
        goes_on = self.test("slt", following, end)
        self.do(f"br i1 {goes_on}, label %{head.label}, label %{after.label}")
        self.known = known
        return self.enter(after)

    def intrinsic(self, name: str, result: str, *operands: tuple[str, Operand]) -> str:
        """Give the text of a call, and declare the function."""
        self.needs[f"declare {result} @{name}({', '.join(kind for kind, _ in operands)})"] = None
        return f"call {result} @{name}({', '.join(f'{kind} {each}' for kind, each in operands)})"

    def add(self, a: Operand, b: Operand) -> Operand:
        if type(a) is int and type(b) is int:
            return _wrapped(a + b)
        return a if b == 0 else b if a == 0 else self.pure(f"add i64 {a}, {b}")

    def subtract(self, a: Operand, b: Operand) -> Operand:
        return self.add(a, _wrapped(-b)) if type(b) is int else self.pure(f"sub i64 {a}, {b}")

    def multiply(self, a: Operand, b: Operand) -> Operand:
        if type(a) is int and type(b) is int:
            return _wrapped(a * b)
        if a == 0 or b == 0:
            return 0
        return a if b == 1 else b if a == 1 else self.pure(f"mul i64 {a}, {b}")

    def _extreme(self, name: str, fold: Callable[..., int], a: Operand, b: Operand) -> Operand:
        if type(a) is int and type(b) is int:
            return fold(a, b)
        return a if a == b else self.pure(self.intrinsic(name, "i64", ("i64", a), ("i64", b)))

    def least(self, a: Operand, b: Operand) -> Operand:
        return self._extreme("llvm.smin.i64", min, a, b)

    def most(self, a: Operand, b: Operand) -> Operand:
        return self._extreme("llvm.smax.i64", max, a, b)

    def test(self, predicate: str, a: Operand, b: Operand) -> str:
        if predicate in _TESTS and (a == b or (type(a) is int and type(b) is int)):
            return "true" if _TESTS[predicate](a, b) else "false"
        return self.pure(f"icmp {predicate} i64 {a}, {b}")

    def either(self, a: str, b: str) -> str:
        if "true" in (a, b):
            return "true"
        return b if a == "false" else a if b == "false" else self.pure(f"or i1 {a}, {b}")

    def both(self, a: str, b: str) -> str:
        if "false" in (a, b):
            return "false"
        return b if a == "true" else a if b == "true" else self.pure(f"and i1 {a}, {b}")

    def select(self, condition: Operand, a: Operand, b: Operand, kind: str = "i64") -> Operand:
        if condition in ("true", "false") or a == b:
            return b if condition == "false" else a
        return self.pure(f"select i1 {condition}, {kind} {a}, {kind} {b}")

    def offset(self, address: Operand, distance: Operand) -> str:
        """Move an address by some bytes."""
        return (
            str(address)
            if distance == 0
            else self.pure(f"getelementptr i8, ptr {address}, i64 {distance}")
        )
