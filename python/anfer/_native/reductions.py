"""Reductions and matrix products. Each function gives None for what it leaves to the VM."""

from __future__ import annotations

import functools
from dataclasses import replace

from anfer._native import fusion, numbers
from anfer._native.conversions import as_constants, as_integers, as_tensor
from anfer._native.dtypes import FLOAT, INT, Operand
from anfer._native.elementwise import computed, converted
from anfer._native.frame import Frame
from anfer._native.fusion import Sizes
from anfer._native.interface import NONE
from anfer._native.program import Node
from anfer._native.values import (
    Array,
    Memory,
    Number,
    Value,
    layout_of,
    types_of,
    value_of,
    words_of,
)
from anfer._native.views import axes_in, settled

OPERATORS = {
    "ReduceSum": "Add",
    "ReduceMean": "Add",
    "ReduceProd": "Mul",
    "ReduceMax": "Max",
    "ReduceMin": "Min",
}


def _without(x: Array, axes: list[int]) -> Array:
    """Drop axes of size 1 from an array in memory."""
    assert x.memory is not None
    kept = [axis for axis in range(len(x.sizes)) if axis not in axes]
    memory = x.memory._replace(strides=tuple(x.memory.strides[axis] for axis in kept))
    return replace(x, sizes=tuple(x.sizes[axis] for axis in kept), memory=memory)


def _reduced(frame: Frame, reduction: str, x: Array, sizes: Sizes) -> Array:
    """Sums and products of floats are taken in double precision, and the result has that type."""
    is_wide = x.dtype.kind == "f" and reduction in ("Add", "Mul")
    source = converted(frame, x, FLOAT if is_wide else x.dtype)
    assert isinstance(source, Array)
    return fusion.reduced(frame, reduction, source, sizes)


def _along(
    frame: Frame, reduction: str, x: Array, axes: list[int], keeps: bool = False
) -> Array | Number:
    result = _reduced(
        frame, reduction, x, tuple(1 if axis in axes else size for axis, size in enumerate(x.sizes))
    )
    return settled(frame, result if keeps else _without(result, axes))


def reduce(frame: Frame, node: Node, x: Array, given: Value = NONE) -> Value | None:
    listed = node.attributes.get("axes", [] if given == NONE else as_constants(given))
    axes = axes_in(listed, len(x.sizes))
    is_mean = node.op == "ReduceMean"
    if axes is None or x.dtype.kind not in ("f" if is_mean else "fiu"):
        return None
    if not axes and node.attributes.get("noop_with_empty_axes"):
        return None
    axes = axes or list(range(len(x.sizes)))
    result = _along(frame, OPERATORS[node.op], x, axes, bool(node.attributes.get("keepdims", 1)))
    if is_mean:
        count = Number(INT, functools.reduce(frame.unit.multiply, (x.sizes[axis] for axis in axes)))
        result = computed(
            frame, "Div", FLOAT, [result, Number(FLOAT, numbers.cast(frame.unit, count, FLOAT))]
        )
    return converted(frame, result, x.dtype)


def sum_to(frame: Frame, node: Node, x: Array, shape: Value) -> Value | None:
    unit, given = frame.unit, as_integers(frame, shape)
    if given is None or len(given) > len(x.sizes) or x.dtype.kind != "f":
        return None
    if (sizes := tuple(given)) == x.sizes:
        return x
    fusion.require_stretch(frame, sizes, x.sizes)
    if len(sizes) < len(x.sizes):
        return converted(frame, settled(frame, _reduced(frame, "Add", x, sizes)), x.dtype)
    # In most runs nothing was broadcast, and no kernel needs to be compiled.
    fusion.realize(frame, x)

    def side(has_sum: bool) -> list[Operand]:
        inner = Frame(unit, {}, (), frame.node)
        result = converted(inner, _reduced(inner, "Add", x, sizes), x.dtype) if has_sum else x
        fusion.realize(inner, result)
        inner.hand_over([result])
        inner.sweep()
        return words_of(result)

    is_same = functools.reduce(unit.both, map(functools.partial(unit.test, "eq"), sizes, x.sizes))
    words = unit.choose(is_same, types_of(layout_of(x)), lambda: side(False), lambda: side(True))
    result = frame.own(value_of(layout_of(x), iter(words)))
    assert isinstance(result, Array)
    return replace(result, sizes=sizes)


def _by_blas(frame: Frame, a: Array, b: Array) -> Array:
    unit, width = frame.unit, a.dtype.width
    left, right = fusion.memory_of(frame, a, [b]), fusion.memory_of(frame, b)
    rows, columns = a.sizes[:-1], b.sizes[1:]
    words = [width, *(rows or [1]), b.sizes[0], *(columns or [1])]
    words += [left.first, *(0, *left.strides)[-2:], right.first, *(*right.strides, 0)[:2]]
    unit.store_words(["i64"] * 4 + ["ptr", "i64", "i64"] * 2, words)
    unit.do(f"call void @anfer.multiply(ptr %run, i64 {frame.node}, ptr %words)")
    unit.has_work = True
    holder, first = unit.load_words(["ptr", "ptr"])
    frame.owned[holder] = None
    memory = Memory(holder, first, "false", fusion.dense_strides(frame, rows + columns, width))
    return Array(a.dtype, rows + columns, memory, is_new=True)


def product(frame: Frame, node: Node, a: Array, given: Value) -> Value | None:
    """A product with a vector is a fused loop, unless the matrix lies in memory for the BLAS."""
    b = as_tensor(frame, given, node.operands[1])
    if not isinstance(b, Array) or a.dtype != b.dtype or a.dtype.kind == "b":
        return None
    ranks = len(a.sizes), len(b.sizes)
    matrix = a if ranks[0] > ranks[1] else b
    is_fused = ranks == (1, 1) or (sum(ranks) == 3 and (not matrix.memory or a.dtype.kind != "f"))
    if not is_fused and (max(ranks) > 2 or a.dtype.kind != "f"):
        return None
    message = "cannot multiply: the left operand has {0} columns, and the right one {1} rows"
    frame.require(
        frame.unit.test("eq", a.sizes[-1], b.sizes[0]), "", message, a.sizes[-1], b.sizes[0]
    )
    if not is_fused:
        return _by_blas(frame, a, b)
    vector, axis = (a, 0) if matrix is b else (b, 1)
    # After the check, the vector's size needs no broadcast.
    if ranks == (1, 2):
        memory = fusion.memory_of(frame, a, [b])
        vector = Array(a.dtype, (b.sizes[0], 1), memory._replace(strides=(*memory.strides, 0)))
    elif vector.memory:
        vector = Array(a.dtype, (matrix.sizes[axis],), vector.memory)
    terms = computed(frame, "Mul", a.dtype, [matrix, vector])
    assert isinstance(terms, Array)
    return converted(frame, _along(frame, "Add", terms, [axis]), a.dtype)
