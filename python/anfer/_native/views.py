"""Operators that select elements. They only compute an address, sizes and strides.

Each function gives None for operands that it leaves to the VM.
"""

from __future__ import annotations

from collections.abc import Sequence

from anfer._native import fusion
from anfer._native.conversions import as_constants, as_integer, as_integers, load
from anfer._native.dtypes import INT, SCALARS, Operand
from anfer._native.frame import Frame
from anfer._native.interface import MAX_RANK
from anfer._native.program import Node
from anfer._native.values import Array, Memory, Number, Value

_LAST = INT.limits[1]
# Constants up to this size can be added to sizes without overflow.
_MODEST = 2**31


def _view(node: Node, x: Array, memory: Memory, axes: Sequence[tuple[Operand, Operand]]) -> Array:
    """Without the note `_view`, the VM's kernels copy for all operators but these."""
    is_shared = "_view" in node.attributes or node.op in ("anfer::Item", "Squeeze", "Unsqueeze")
    return Array(
        x.dtype,
        tuple(size for size, _ in axes),
        memory._replace(
            is_writable=memory.is_writable if is_shared else "false",
            strides=tuple(stride for _, stride in axes),
        ),
    )


def axes_in(axes: Sequence[int] | None, rank: int) -> list[int] | None:
    if axes is None or any(not -rank <= axis < rank for axis in axes):
        return None
    found = [axis % rank for axis in axes]
    return found if len(set(found)) == len(found) else None


def _position(frame: Frame, index: Operand, size: Operand) -> Operand:
    unit = frame.unit
    is_behind = unit.test("slt", index, 0)
    position = (
        index if is_behind == "false" else unit.select(is_behind, unit.add(index, size), index)
    )
    message = "index {0} is out of range for size {1}"
    frame.require(unit.test("ult", position, size), "index-range", message, index, size)
    return position


def indexed(frame: Frame, node: Node, x: Array, indices: dict[int, Operand]) -> Array:
    """Fix some axes. The result may have none left."""
    unit, memory = frame.unit, fusion.memory_of(frame, x)
    first = memory.first
    for axis, index in indices.items():
        first = unit.offset(
            first, unit.multiply(_position(frame, index, x.sizes[axis]), memory.strides[axis])
        )
    rest = [
        pair
        for axis, pair in enumerate(zip(x.sizes, memory.strides, strict=True))
        if axis not in indices
    ]
    return _view(node, x, memory._replace(first=first), rest)


def leading_indices(frame: Frame, x: Array, given: Sequence[Value]) -> dict[int, Operand] | None:
    indices = {
        axis: index
        for axis, each in enumerate(given)
        if (index := as_integer(frame.unit, each)) is not None
    }
    return indices if len(indices) == len(given) <= len(x.sizes) else None


def settled(frame: Frame, x: Array, *, is_scalar: bool = False) -> Array | Number:
    """Load an array that has no axes."""
    if x.sizes:
        return x
    assert x.memory is not None
    return Number(
        x.dtype, load(frame.unit, x.dtype, x.memory.first), is_scalar and x.dtype in SCALARS
    )


def item(frame: Frame, node: Node, x: Array, *given: Value) -> Value | None:
    indices = leading_indices(frame, x, given)
    return (
        None
        if indices is None
        else settled(frame, indexed(frame, node, x, indices), is_scalar=True)
    )


def _taken(frame: Frame, x: Array, indices: Array) -> Array:
    """Pick elements of a vector. It must fail here and now, and so is never lazy."""
    unit, memory = frame.unit, fusion.memory_of(frame, x, [indices])
    vector = unit.pure(f"ptrtoint ptr {memory.first} to i64"), x.sizes[0], memory.strides[0]
    result = fusion.lazy(frame, "Take", x.dtype, [indices, *(Number(INT, each) for each in vector)])
    fusion.realize(
        frame, result, fault=unit.fault(frame.node, "index-range", "an index is out of range")
    )
    return result


def gather(frame: Frame, node: Node, x: Array, given: Value) -> Value | None:
    axes = axes_in([node.attributes.get("axis", 0)], len(x.sizes))
    if axes and isinstance(given, Array) and given.dtype == INT and len(x.sizes) == 1:
        return _taken(frame, x, given)
    index = as_integer(frame.unit, given)
    if axes is None or index is None:
        return None
    return settled(frame, indexed(frame, node, x, {axes[0]: index}))


def _clamped(frame: Frame, limit: Operand, size: Operand, lowest: int, highest: Operand) -> Operand:
    unit = frame.unit
    if type(limit) is int and limit >= 0 and lowest == 0 and highest == size:
        return size if limit == _LAST else unit.least(limit, size) if limit else 0
    counted = unit.select(unit.test("slt", limit, 0), unit.add(limit, size), limit)
    return unit.most(unit.least(counted, highest), lowest)


def _run_of(
    frame: Frame, size: Operand, start: Operand, end: Operand, step: int
) -> tuple[Operand, Operand]:
    """Give the first position and the length of a slice."""
    unit = frame.unit
    if (
        type(start) is int
        and type(end) is int
        and step > 0
        and 0 <= start < _MODEST
        and (end == _LAST or -_MODEST < end < 0)
    ):
        # The slices of a stencil so get one name for their length, which then needs no check.
        dropped = start - min(end, 0)
        span = unit.most(unit.subtract(size, dropped), 0) if dropped else size
    elif step > 0:
        start, end = (_clamped(frame, each, size, 0, size) for each in (start, end))
        span = end if start == 0 else unit.most(unit.subtract(end, start), 0)
    else:
        last = unit.subtract(size, 1)
        start, end = _clamped(frame, start, size, 0, last), _clamped(frame, end, size, -1, last)
        span = unit.least(unit.most(unit.subtract(start, end), 0), size)
    if abs(step) == 1:
        return start, span
    return start, unit.pure(f"udiv i64 {unit.add(span, abs(step) - 1)}, {abs(step)}")


def sliced(frame: Frame, node: Node, x: Array, *limits: Value) -> Value | None:
    if len(limits) != 4:
        return None
    axes, steps = axes_in(as_constants(limits[2]), len(x.sizes)), as_constants(limits[3])
    starts, ends = (as_integers(frame, each) for each in limits[:2])
    if axes is None or steps is None or starts is None or ends is None:
        return None
    if len({*map(len, (axes, steps, starts, ends))}) > 1 or not all(
        0 < abs(step) < _MODEST for step in steps
    ):
        return None
    unit, memory = frame.unit, fusion.memory_of(frame, x)
    first, pairs = memory.first, list(zip(x.sizes, memory.strides, strict=True))
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        size, stride = pairs[axis]
        position, length = _run_of(frame, size, start, end, step)
        first = unit.offset(first, unit.multiply(position, stride))
        pairs[axis] = (
            length,
            unit.select(unit.test("eq", length, 1), 0, unit.multiply(stride, step)),
        )
    return _view(node, x, memory._replace(first=first), pairs)


def transposed(frame: Frame, node: Node, x: Array) -> Value | None:
    rank = len(x.sizes)
    order = axes_in(node.attributes.get("perm", range(rank)[::-1]), rank)
    if order is None or len(order) != rank:
        return None
    memory = fusion.memory_of(frame, x)
    return _view(node, x, memory, [(x.sizes[axis], memory.strides[axis]) for axis in order])


def unsqueezed(frame: Frame, node: Node, x: Array, given: Value) -> Value | None:
    added = as_constants(given)
    rank = len(x.sizes) + len(added or ())
    if (axes := axes_in(added, rank)) is None or rank > MAX_RANK:
        return None
    memory = fusion.memory_of(frame, x)
    pairs = iter(zip(x.sizes, memory.strides, strict=True))
    return _view(node, x, memory, [(1, 0) if axis in axes else next(pairs) for axis in range(rank)])


def squeezed(frame: Frame, node: Node, x: Array, *given: Value) -> Value | None:
    axes = axes_in(as_constants(given[0]), len(x.sizes)) if given else None
    if not axes:
        return None
    for axis in axes:
        frame.require(
            frame.unit.test("eq", x.sizes[axis], 1),
            "",
            "cannot squeeze an axis of size {0}",
            x.sizes[axis],
        )
    return settled(frame, indexed(frame, node, x, dict.fromkeys(axes, 0)))


def reshaped(frame: Frame, node: Node, x: Array, given: Value) -> Value | None:
    """Only what changes nothing. The VM finds the strides for any other shape."""
    sizes = as_integers(frame, given)
    is_same = sizes is not None and (
        tuple(sizes) == x.sizes or (list(sizes) == [-1] and len(x.sizes) == 1)
    )
    return x if is_same and "_dense" not in node.attributes else None
