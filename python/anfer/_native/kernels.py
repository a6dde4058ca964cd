"""The two innermost levels of a fused loop, in vector instructions.

A kernel knows no sizes and no rank. It is compiled when the VM first asks for it, for the classes
of stride that the arrays then have, and serves every loop of the process that computes the same.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from anfer._native import toolchain
from anfer._native.dtypes import BOOL, DType, Operand
from anfer._native.function import Function
from anfer._native.lanes import DIVISIONS, LIBRARY, Lanes
from anfer._native.vector_math import VectorMath


class Term(NamedTuple):
    """An operator on earlier terms, by their numbers.

    An "array" or a "uniform" has its own number as its one operand, and a "constant" its value.
    "Take" reads a vector: its operands are an index, and the vector's address, size and stride.
    """

    op: str
    dtype: DType
    operands: tuple[Any, ...]


class Kernel(NamedTuple):
    """The first arrays get the terms with the numbers `outputs`. The very first may be reduced."""

    terms: tuple[Term, ...]
    outputs: tuple[int, ...]
    reduction: str = ""


def identity_of(reduction: str, dtype: DType) -> float:
    if reduction in ("Add", "Mul"):
        return int(reduction == "Mul")
    limits = (-math.inf, math.inf) if dtype.kind == "f" else dtype.limits
    return limits[reduction == "Min"]


def _lane_count(kernel: Kernel, classes: str) -> int:
    """Gathering costs more than simple arithmetic gains, and scattering costs still more."""
    outputs = classes[bool(kernel.reduction) and classes[0] == "b" : len(kernel.outputs)]
    is_scattered = "s" in outputs or "b" in outputs
    is_gathered = classes.count("s") >= max(classes.count("u") + classes.count("r"), 1)
    if any(term.op == "Take" for term in kernel.terms):
        return 1
    if (is_scattered or is_gathered) and not any(term.op in LIBRARY for term in kernel.terms):
        return 1
    return toolchain.VECTOR_BYTES // max(4, *(term.dtype.width for term in kernel.terms))


class _Writer:
    def __init__(self, kernel: Kernel, classes: str) -> None:
        self._kernel, self._classes = kernel, classes.removesuffix("c")
        self._function = function = Function()
        count = _lane_count(kernel, self._classes)
        self._lanes = (VectorMath if count > 1 and toolchain.HAS_FMA else Lanes)(function, count)
        self._has_short_rows = classes.endswith("c") and len(kernel.outputs) == 1
        # A long body is written once, and only its accesses tell the last vector from the others.
        self._has_one_body = any(term.op in LIBRARY for term in kernel.terms)
        self._first = kernel.terms[kernel.outputs[0]].dtype
        self._length, self._rows = (self._word("%arrays", at, "i64") for at in (0, 1))
        self._arrays = [
            [
                self._word("%arrays", 2 + 3 * number + at, kind)
                for at, kind in enumerate(("ptr", "i64", "i64"))
            ]
            for number in range(len(self._classes))
        ]
        self._uniforms = {
            term: self._one(function.offset("%uniforms", 8 * term.operands[0]), term.dtype)
            for term in kernel.terms
            if term.op == "uniform"
        }

    def _word(self, words: str, at: int, kind: str) -> str:
        return self._function.emit(f"load {kind}, ptr {self._function.offset(words, 8 * at)}")

    def _one(self, address: str, dtype: DType) -> Operand:
        """Load one element into all lanes."""
        value = self._function.emit(f"load {dtype.in_memory}, ptr {address}")
        value = self._function.emit(f"icmp ne i8 {value}, 0") if dtype == BOOL else value
        return self._lanes.spread(dtype.llvm, value)

    def _row_of(self, number: int, row: Operand) -> str:
        first, _, stride = self._arrays[number]
        return self._function.offset(first, self._function.multiply(row, stride))

    def _shuffled(self, kind: str, value: Operand, order: Sequence[int]) -> str:
        wide, lanes = self._lanes.wide(kind), ", ".join(f"i32 {at}" for at in order)
        return self._function.pure(
            f"shufflevector {wide} {value}, {wide} poison, <{len(order)} x i32> <{lanes}>"
        )

    def _access(
        self,
        number: int,
        dtype: DType,
        place: tuple[Operand, Operand, str | None],
        stored: Operand | None,
    ) -> str:
        """Load or store the lanes at a row and a position, as far as a mask says."""
        function, lanes, (row, position, mask) = self._function, self._lanes, place
        letter, count, kind = self._classes[number], lanes.count, dtype.in_memory
        stride = {"u": dtype.width, "r": -dtype.width}.get(letter, self._arrays[number][1])
        address = function.offset(self._row_of(number, row), function.multiply(position, stride))
        wide, is_reversed, backwards = (
            lanes.wide(kind),
            letter == "r" and count > 1,
            range(count)[::-1],
        )
        if is_reversed:
            address = function.offset(address, (1 - count) * dtype.width)
            mask = mask and self._shuffled("i1", mask, backwards)
            stored = None if stored is None else self._shuffled(kind, stored, backwards)
        names, pointer = ("load", "store"), "ptr"
        if letter not in "ur" and count > 1:
            steps = f"<{', '.join(f'i64 {at}' for at in range(count))}>"
            offsets = function.pure(
                f"mul {lanes.wide('i64')} {lanes.spread('i64', stride)}, {steps}"
            )
            address = function.pure(
                f"getelementptr i8, ptr {address}, {lanes.wide('i64')} {offsets}"
            )
            names, pointer, mask = (
                ("gather", "scatter"),
                lanes.wide("ptr"),
                mask or "splat (i1 true)",
            )
        ending = f"{lanes.suffix(kind)}.{'p0' if pointer == 'ptr' else lanes.suffix('p0')}"
        where = (pointer, address), ("i32", dtype.width), (lanes.wide("i1"), mask or "")
        plain = f"ptr {address}, align {dtype.width}"
        if stored is not None:
            name = f"llvm.masked.{names[1]}.{ending}"
            function.do(
                function.intrinsic(name, "void", (wide, stored), *where)
                if mask
                else f"store {wide} {stored}, {plain}"
            )
            return ""
        name = f"llvm.masked.{names[0]}.{ending}"
        loaded = function.emit(
            function.intrinsic(name, wide, *where, (wide, "zeroinitializer"))
            if mask
            else f"load {wide}, {plain}"
        )
        return self._shuffled(kind, loaded, backwards) if is_reversed else loaded

    def _moved(self, number: int, dtype: DType, place: Any, stored: Operand | None) -> Operand:
        """Masked accesses do not train the prefetcher, so a whole vector gets a plain one."""
        function, (row, position, mask) = self._function, place
        if mask is None or not self._has_one_body:
            return self._access(number, dtype, place, stored)
        types = [self._lanes.wide(dtype.in_memory)] * (stored is None)
        loaded = function.choose(
            function.test("sge", function.subtract(self._length, position), self._lanes.count),
            types,
            lambda: [self._access(number, dtype, (row, position, None), stored)][: len(types)],
            lambda: [self._access(number, dtype, place, stored)][: len(types)],
        )
        return loaded[0] if loaded else ""

    def _load(self, number: int, dtype: DType, place: Any) -> Operand:
        value = self._moved(number, dtype, place, None)
        if dtype != BOOL:
            return value
        return self._function.emit(f"icmp ne {self._lanes.wide('i8')} {value}, zeroinitializer")

    def _store(self, number: int, dtype: DType, place: Any, value: Operand) -> None:
        stored = self._lanes.convert("zext", value, "i1", "i8") if dtype == BOOL else value
        self._moved(number, dtype, place, stored)

    def _fixed_in(self, row: Operand) -> dict[Term, Operand]:
        """The terms that are the same along a row."""
        return self._uniforms | {
            term: self._one(self._row_of(term.operands[0], row), term.dtype)
            for term in self._kernel.terms
            if term.op == "array" and self._classes[term.operands[0]] == "b"
        }

    def _fail_if(self, flags: Operand, mask: str | None) -> None:
        lanes, function = self._lanes, self._function
        fails, goes_on = function.branch(
            lanes.any_of(lanes.binary("and", BOOL, flags, mask) if mask else flags)
        )
        function.start(fails)
        function.do("ret i1 false")
        function.start(goes_on)

    def _taken(
        self, dtype: DType, index: Operand, first: Operand, size: Operand, stride: Operand
    ) -> Operand:
        function = self._function
        position = function.select(function.test("slt", index, 0), function.add(index, size), index)
        self._fail_if(function.test("uge", position, size), None)
        address = function.pure(f"inttoptr i64 {first} to ptr")
        return self._one(function.offset(address, function.multiply(position, stride)), dtype)

    def _evaluate(self, place: Any, fixed: dict[Term, Operand]) -> Operand:
        """Store all outputs but the first, and give that."""
        terms, lanes = self._kernel.terms, self._lanes
        values: list[Operand] = []
        for term in terms:
            op, dtype, operands = term
            if term in fixed:
                values.append(fixed[term])
            elif op == "array":
                values.append(self._load(operands[0], dtype, place))
            elif op == "constant":
                values.append(lanes.spread(dtype.llvm, operands[0]))
            elif op == "Take":
                values.append(self._taken(dtype, *(values[at] for at in operands)))
            elif op == "Cast":
                values.append(lanes.cast(values[operands[0]], terms[operands[0]].dtype, dtype))
            else:
                if op in DIVISIONS and dtype.kind != "f":
                    zero = lanes.constant(dtype, 0)
                    self._fail_if(
                        lanes.compare("Equal", dtype, values[operands[1]], zero), place[2]
                    )
                values.append(
                    lanes.apply(op, terms[operands[-1]].dtype, *(values[at] for at in operands))
                )
        for number, at in enumerate(self._kernel.outputs[1:], 1):
            self._store(number, terms[at].dtype, place, values[at])
        return values[self._kernel.outputs[0]]

    def _mask_at(self, position: Operand) -> str | None:
        function, count = self._function, self._lanes.count
        if count == 1:
            return None
        left = function.least(function.subtract(self._length, position), count)
        bits = function.pure(
            f"trunc i64 {function.add(function.pure(f'shl i64 1, {left}'), -1)} to i{count}"
        )
        return function.pure(f"bitcast i{count} {bits} to <{count} x i1>")

    def _combined(self, a: Operand, b: Operand) -> Operand:
        return self._lanes.apply(self._kernel.reduction, self._first, a, b)

    def _step(self, place: Any, fixed: dict[Term, Operand], *totals: Operand) -> list[Operand]:
        value, mask = self._evaluate(place, fixed), place[2]
        if totals:
            total = self._combined(totals[0], value)
            return [self._lanes.select(mask, self._first, total, totals[0]) if mask else total]
        if self._kernel.reduction:
            value = self._combined(self._load(0, self._first, place), value)
        self._store(0, self._first, place, value)
        return []

    def _row(self, row: str) -> list[Operand]:
        function, lanes, dtype = self._function, self._lanes, self._first
        fixed, count, reduction = self._fixed_in(row), lanes.count, self._kernel.reduction
        types = [lanes.wide(dtype.llvm)] if reduction and self._classes[0] == "b" else []
        start = [lanes.constant(dtype, identity_of(reduction, dtype)) for _ in types]

        def walk(end: Operand, is_masked: bool) -> list[str]:
            return function.repeat(
                end,
                count,
                list(zip(types, start, strict=True)),
                lambda at, *totals: self._step(
                    (row, at, self._mask_at(at) if is_masked else None), fixed, *totals
                ),
            )

        if count == 1 or self._has_one_body:
            totals = walk(self._length, is_masked=True)
        else:
            end = function.pure(f"and i64 {self._length}, {-count}")
            most = function.choose(
                function.test("sgt", end, 0),
                types,
                lambda: walk(end, is_masked=False),
                lambda: start,
            )
            totals = function.choose(
                function.test("slt", end, self._length),
                types,
                lambda: self._step((row, end, self._mask_at(end)), fixed, *most),
                lambda: most,
            )
        for total in totals:
            self._add_to_output(row, total)
        return []

    def _add_to_output(self, row: str, total: Operand) -> None:
        function, count, dtype = self._function, self._lanes.count, self._first
        for shift in range(count.bit_length() - 2, -1, -1):
            total = self._combined(
                total, self._shuffled(dtype.llvm, total, [at ^ (1 << shift) for at in range(count)])
            )
        if count > 1:
            total = function.emit(f"extractelement {self._lanes.wide(dtype.llvm)} {total}, i32 0")
        address = self._row_of(0, row)
        old = function.emit(f"load {dtype.llvm}, ptr {address}")
        total = Lanes(function).apply(self._kernel.reduction, dtype, old, total)
        function.do(f"store {dtype.llvm} {total}, ptr {address}")

    def _column(self, position: str) -> list[Operand]:
        """The totals of a vector of columns stay in a register through all rows."""
        mask = self._mask_at(position)
        start = self._lanes.wide(self._first.llvm), self._load(0, self._first, (0, position, mask))
        (total,) = self._function.repeat(
            self._rows,
            1,
            [start],
            lambda row, total: [
                self._combined(total, self._evaluate((row, position, mask), self._fixed_in(row)))
            ],
        )
        self._store(0, self._first, (0, position, mask), total)
        return []

    def text(self) -> str:
        function = self._function
        if self._has_short_rows and toolchain.HAS_MASKS:
            function.repeat(self._length, self._lanes.count, [], self._column)
        else:
            function.repeat(self._rows, 1, [], self._row)
        head = "define zeroext i1 @kernel(ptr %arrays, ptr %uniforms) nounwind {\nstart:"
        return "\n".join([*function.needs, head, function.text(), "ret i1 true\n}"])


@functools.lru_cache(maxsize=4096)
def _compiled(kernel: Kernel, classes: str) -> tuple[Any, list[int]]:
    return toolchain.compiled(_Writer(kernel, classes).text(), toolchain.Effort.KERNEL, ["kernel"])


def address_of(kernel: Kernel, owner: list[Any], classes: str) -> int:
    """The machine code lives as long as `owner` does."""
    engine, (address,) = _compiled(kernel, classes)
    owner.append(engine)
    return address
