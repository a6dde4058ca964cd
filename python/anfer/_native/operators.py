"""Lowers one application of a primitive. Whatever has no code here, the VM's kernel computes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from anfer._native import elementwise, fusion, numbers, reductions, views
from anfer._native.conversions import as_integer, as_tensor, loaded
from anfer._native.dtypes import BOOL, DTYPES, INT, SCALARS
from anfer._native.frame import Frame
from anfer._native.interface import NONE, OPAQUE, TOKEN, Kind, Layout, StepKind
from anfer._native.program import Node
from anfer._native.values import (
    Array,
    Mixed,
    Number,
    Opaque,
    Tuple,
    Value,
    Vector,
    holders_of,
    parts_of,
)

# Each gets the frame, the node and the operands, and gives None to leave the node to the VM.
Lowering = Callable[..., Value | None]
# The code here is for ONNX's operators as these sets define them.
_OPSETS = range(13, 27)


def _of_array(lowering: Lowering) -> Lowering:
    """Let a lowering take only an array as its first operand."""

    def lower(frame: Frame, node: Node, first: Value, *rest: Value) -> Value | None:
        x = as_tensor(frame, first, node.operands[0])
        return lowering(frame, node, x, *rest) if isinstance(x, Array) else None

    return lower


def _sizes_of(x: Value) -> Sequence[Any] | None:
    if isinstance(x, Vector):
        return [len(x.items)]
    return x.sizes if isinstance(x, Array) else () if isinstance(x, Number | Mixed) else None


def _shape(frame: Frame, node: Node, x: Value) -> Value | None:
    sizes, limits = _sizes_of(x), slice(node.attributes.get("start"), node.attributes.get("end"))
    return None if sizes is None else Vector(tuple(sizes[limits]))


def _size(frame: Frame, node: Node, x: Value) -> Value | None:
    if (sizes := _sizes_of(x)) is None:
        return None
    return Number(INT, functools.reduce(frame.unit.multiply, [1, *sizes]), is_scalar=False)


def _dim(frame: Frame, node: Node, x: Value) -> Value | None:
    sizes, axis = _sizes_of(x) or (), node.attributes.get("axis", 0)
    return Number(INT, sizes[axis]) if -len(sizes) <= axis < len(sizes) else None


def _vector(frame: Frame, node: Node, *given: Value) -> Value | None:
    items = tuple(item for each in given if (item := as_integer(frame.unit, each)) is not None)
    return Vector(items) if len(items) == len(given) else None


def _getitem(frame: Frame, node: Node, whole: Value, index: Value) -> Value | None:
    at = as_integer(frame.unit, index)
    if isinstance(whole, Tuple) and type(at) is int and -len(whole.items) <= at < len(whole.items):
        return whole.items[at]
    return None


def _length(frame: Frame, node: Node, whole: Value) -> Value | None:
    return Number(INT, len(whole.items)) if isinstance(whole, Tuple) else None


def _item(frame: Frame, node: Node, given: Value, *indices: Value) -> Value | None:
    x = as_tensor(frame, given, node.operands[0])
    if isinstance(x, Number) and not indices:
        return x._replace(is_scalar=x.dtype in SCALARS)
    return views.item(frame, node, x, *indices) if isinstance(x, Array) else None


def _reshape(frame: Frame, node: Node, x: Value, shape: Value) -> Value | None:
    if isinstance(x, Number) and shape == Vector(()):
        return x._replace(is_scalar=False)
    return views.reshaped(frame, node, x, shape) if isinstance(x, Array) else None


def _switch(frame: Frame, node: Node, flag: Value, a: Value, b: Value) -> Value | None:
    unit, layout = frame.unit, frame.unit.program.layout(node.id)
    if not isinstance(flag, Number) or flag.dtype != BOOL:
        return None
    if not isinstance(a, Number | Mixed) or not isinstance(b, Number | Mixed):
        return None
    if (
        isinstance(a, Number)
        and isinstance(b, Number)
        and (a.dtype, a.is_scalar) == (b.dtype, b.is_scalar)
    ):
        return a._replace(value=unit.select(flag.value, a.value, b.value, a.dtype.llvm))
    if layout.kind != Kind.MIXED:
        return None
    a, b = (numbers.as_mixed(unit, each, DTYPES[layout.dtype]) for each in (a, b))
    return Mixed(
        a.dtype, unit.select(flag.value, a.kind, b.kind), unit.select(flag.value, a.bits, b.bits)
    )


def _check(frame: Frame, node: Node, flag: Value) -> Value | None:
    if not isinstance(flag, Number) or flag.dtype != BOOL:
        return None
    message = (
        node.attributes.get("message", "the check fails").replace("{", "{{").replace("}", "}}")
    )
    frame.require(flag.value, node.attributes.get("code", ""), message)
    return NONE


def _opaque(frame: Frame, node: Node, x: Value) -> Value | None:
    """A constant that it hides may have changed since the code was made."""
    is_constant = node.operands[0] in frame.unit.program.constants
    if is_constant and frame.unit.program.layout(node.operands[0]).kind == Kind.ARRAY:
        return loaded(frame.unit, node.operands[0])
    return (
        frame.converted_by_vm(Layout(Kind.CONSTANT, number=node.operands[0]), OPAQUE)
        if is_constant
        else x
    )


def _read(frame: Frame, node: Node, x: Value, *_: Value) -> Value | None:
    """An array without axes that may change is opaque, and its element is taken now."""
    return as_tensor(frame, x, node.operands[0]) or x if isinstance(x, Opaque) else x


def _copy(frame: Frame, node: Node, x: Value) -> Value | None:
    if isinstance(x, Array):
        return fusion.lazy(frame, "Same", x.dtype, [x])
    return x if isinstance(x, Number | Mixed | Vector) else None


def _new(frame: Frame, node: Node, x: Value, *_: Value) -> Value | None:
    if not isinstance(x, Array):
        return None
    if not x.memory:
        # A lazy array that is new becomes writable when it gets its memory.
        return Array(x.dtype, x.sizes, None, "Same", [x], x.weight + 1, is_new=True)
    if x.is_new and x.memory.holder not in holders_of(frame.live()):
        return replace(x, memory=x.memory._replace(is_writable="true"), is_new=False)
    return None


def _write(frame: Frame, node: Node, x: Array, given: Value, *rest: Value) -> Value | None:
    unit, value = frame.unit, as_tensor(frame, given, node.operands[1])
    indices = views.leading_indices(frame, x, [each for each in rest if each != TOKEN])
    if (
        value is None
        or indices is None
        or len(_sizes_of(value) or ()) > len(x.sizes) - len(indices)
    ):
        return None
    memory = fusion.memory_of(frame, x, [value])
    target, value = (
        views.indexed(frame, node, x, indices),
        elementwise.converted(frame, value, x.dtype),
    )
    assert target.memory is not None
    target.memory = target.memory._replace(is_writable=memory.is_writable)
    if target.sizes or isinstance(value, Array):
        fusion.write(frame, target, value)
        return NONE
    frame.require(memory.is_writable, "", "the array is read-only")
    fusion.before_write(frame)
    stored = (
        unit.scalars.convert("zext", value.value, "i1", "i8") if x.dtype == BOOL else value.value
    )
    unit.do(f"store {x.dtype.in_memory} {stored}, ptr {target.memory.first}")
    return NONE


def _accumulate(frame: Frame, node: Node, a: Value, b: Value) -> Value | None:
    if not isinstance(a, Array) or not isinstance(b, Array):
        return None
    return elementwise.computed(
        frame, "Add", a.dtype, [a, elementwise.converted(frame, b, a.dtype)]
    )


def _first(frame: Frame, node: Node, x: Value) -> Value:
    return x


_LOWERINGS: dict[str, Lowering] = {
    "tuple": lambda frame, node, *items: Tuple(items),
    "getitem": _getitem,
    "switch": _switch,
    "depend": _first,
    "update_state": lambda frame, node, token: TOKEN,
    "anfer::Accumulate": _accumulate,
    "anfer::At": _getitem,
    "anfer::Check": _check,
    "anfer::Copy": _copy,
    "anfer::Detach": _first,
    "anfer::Dim": _dim,
    "anfer::Item": _item,
    "anfer::Length": _length,
    "anfer::New": _new,
    "anfer::Opaque": _opaque,
    "anfer::Read": _read,
    "anfer::SumTo": _of_array(reductions.sum_to),
    "anfer::Variable": _first,
    "anfer::Vector": _vector,
    "anfer::Write": _of_array(_write),
    "Cast": elementwise.cast,
    "CastLike": elementwise.cast,
    "Expand": elementwise.expanded,
    "Gather": _of_array(views.gather),
    "Identity": _first,
    "MatMul": _of_array(reductions.product),
    "Reshape": _reshape,
    "Shape": _shape,
    "Size": _size,
    "Slice": _of_array(views.sliced),
    "Squeeze": _of_array(views.squeezed),
    "Transpose": _of_array(views.transposed),
    "Unsqueeze": _of_array(views.unsqueezed),
    **dict.fromkeys(reductions.OPERATORS, _of_array(reductions.reduce)),
}


def _is_cell(frame: Frame, node: Node) -> bool:
    """Whether it makes an array without axes that may change, and so cannot live in a register."""
    is_place = node.op == "anfer::New" or "_view" in node.attributes
    return is_place and frame.unit.program.rank(node.id) == 0


def _by_vm(frame: Frame, node: Node, operands: Sequence[Value]) -> Value:
    layout = OPAQUE if _is_cell(frame, node) else frame.unit.program.layout(node.id)
    if (
        node.op in numbers.BY_KIND
        and layout.kind == Kind.SCALAR
        and any(isinstance(x, Mixed) for x in operands)
    ):
        layout = Layout(Kind.MIXED, layout.dtype)
    fusion.realize(frame, Tuple(tuple(operands)))
    if node.op == "anfer::Write":
        fusion.before_write(frame, operands)
    for each in parts_of(operands):
        each.is_new = False  # The result may lie in its memory.
    frame.hand_over(operands)
    return frame.own(frame.unit.step(StepKind.APPLY, node.id, operands, layout))


def lower(frame: Frame, node: Node, operands: Sequence[Value]) -> Value:
    lowering = _LOWERINGS.get(node.op, elementwise.apply if elementwise.handles(node.op) else None)
    is_listed = node.version in _OPSETS or node.op.islower() or node.op.startswith("anfer::")
    result = None
    if lowering is not None and is_listed and not _is_cell(frame, node):
        result = lowering(frame, node, *operands)
    return _by_vm(frame, node, operands) if result is None else result
