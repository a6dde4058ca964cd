"""Brings values from one form into another."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from anfer._native import fusion, numbers
from anfer._native.dtypes import BOOL, DTYPES, INT, DType, Operand
from anfer._native.frame import Frame, Unit
from anfer._native.interface import Kind, Layout, StepKind
from anfer._native.values import Array, Mixed, Number, Opaque, Tuple, Value, Vector, layout_of


def constant(unit: Unit, node: int) -> Value:
    """Numbers and short vectors of integers are known here. The VM has any other constant."""
    layout, content = unit.program.layout(node), unit.program.constants[node]
    dtype = DTYPES.get(layout.dtype)
    if layout.kind in (Kind.NONE, Kind.TOKEN, Kind.STRING):
        return layout
    if dtype is not None and content is not None:
        if layout.kind == Kind.SCALAR:
            return Number(dtype, dtype.constant(content))
        items = [dtype.constant(each) for (each,) in struct.iter_unpack(dtype.format, content)]
        if layout.kind == Kind.ELEMENT:
            return Number(dtype, items[0], is_scalar=False)
        if dtype == INT:
            return Vector(tuple(items))
    return loaded(unit, node) if layout.kind == Kind.ARRAY else Layout(Kind.CONSTANT, number=node)


def loaded(unit: Unit, node: int) -> Value:
    """Give a constant where it lies. It is asked for once, at the function's start."""
    if node not in unit.constants:
        lines, known, unit.lines, unit.known = unit.lines, unit.known, unit.prologue, {}
        source = Layout(Kind.CONSTANT, number=node)
        unit.constants[node] = unit.step(
            StepKind.CONVERT, node, [source], unit.program.layout(node)
        )
        unit.lines, unit.known = lines, known
    return unit.constants[node]


def load(unit: Unit, dtype: DType, address: str) -> str:
    value = unit.emit(f"load {dtype.in_memory}, ptr {address}")
    return unit.emit(f"icmp ne i8 {value}, 0") if dtype == BOOL else value


def conformed(frame: Frame, value: Value, layout: Layout) -> Value:
    """Give the value in exactly this layout, and in memory."""
    unit, dtype = frame.unit, DTYPES.get(layout.dtype)
    if (
        isinstance(value, Tuple)
        and layout.kind == Kind.TUPLE
        and len(value.items) == len(layout.items)
    ):
        fusion.realize(frame, value)
        return Tuple(
            tuple(conformed(frame, *pair) for pair in zip(value.items, layout.items, strict=True))
        )
    if isinstance(value, Number | Mixed) and dtype is not None:
        if layout.kind in (Kind.SCALAR, Kind.ELEMENT):
            return Number(dtype, numbers.cast(unit, value, dtype), layout.kind == Kind.SCALAR)
        if layout.kind == Kind.MIXED:
            return numbers.as_mixed(unit, value, dtype)
    fusion.realize(frame, value)
    return value if layout_of(value)[:5] == layout[:5] else frame.converted_by_vm(value, layout)


def opened(frame: Frame, value: Value, layout: Layout) -> Value:
    """Let an opaque value that stands for a tuple be one."""
    if layout.kind != Kind.TUPLE:
        return value
    if isinstance(value, Tuple) and len(value.items) == len(layout.items):
        return Tuple(
            tuple(opened(frame, *pair) for pair in zip(value.items, layout.items, strict=True))
        )
    return conformed(frame, value, layout)


def as_tensor(frame: Frame, value: Value, node: int) -> Array | Number | None:
    """Give the operand of a tensor operator, or None if only the VM can compute with it."""
    layout = frame.unit.program.layout(node)
    if isinstance(value, Vector):
        count = len(value.items)
        value = frame.converted_by_vm(value, Layout(Kind.ARRAY, INT.code, 1, shape=(count,)))
    elif isinstance(value, Opaque) and layout.kind in (Kind.SCALAR, Kind.ELEMENT, Kind.ARRAY):
        value = frame.converted_by_vm(value, layout)
    return value if isinstance(value, Array | Number) else None


def as_integer(unit: Unit, value: Value) -> Operand | None:
    """Give an index or a size."""
    is_integer = isinstance(value, Number) and value.dtype.kind == "i"
    return numbers.cast(unit, value, INT) if is_integer else None  # type: ignore[arg-type]


def as_integers(frame: Frame, value: Value) -> Sequence[Operand] | None:
    """Give the elements of a vector of int64 whose length is known."""
    if isinstance(value, Vector):
        return value.items
    if not isinstance(value, Array) or value.dtype != INT or len(value.sizes) != 1:
        return None
    if type(count := value.sizes[0]) is not int:
        return None
    unit, memory = frame.unit, fusion.memory_of(frame, value)
    places = (
        unit.offset(memory.first, unit.multiply(at, memory.strides[0])) for at in range(count)
    )
    return [load(unit, INT, place) for place in places]


def as_constants(value: Value) -> list[int] | None:
    is_known = isinstance(value, Vector) and all(type(each) is int for each in value.items)
    return list(value.items) if is_known else None  # type: ignore[arg-type, union-attr]
