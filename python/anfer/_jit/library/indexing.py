"""Reading and writing parts of arrays, by NumPy's rules."""

from __future__ import annotations

from typing import Any

import numpy as np

from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    FIRST,
    LAST,
    as_array,
    below,
    cast,
    dim,
    dtype_of,
    equals,
    fitted,
    flat,
    integer,
    iota,
    minus,
    rank,
    shape_in,
    times,
    transposed,
    unsqueezed,
    vector,
)
from anfer._jit.library.layout import nonzero
from anfer._jit.library.opcodes import Intrinsic, Op
from anfer._jit.library.values import (
    BOOL,
    INT,
    STRONG,
    Refusal,
    Value,
    check,
    emit,
    is_number,
    is_numeric,
    is_place,
    kind_of,
    plain,
    tagged,
    unfolded,
)

_ALL = slice(None)


def _is_whole(part: Any) -> bool:
    return type(part) is slice and part.start is None and part.stop is None and part.step is None


def _part_of(index: Any) -> Any:
    """Give an integer, a slice, None, an ellipsis, or an array of integers or flags."""
    if index is None or index is Ellipsis or type(index) is slice:
        return index
    if is_number(index) and dtype_of(index) == BOOL:
        raise Refusal("a single boolean cannot be an index here")
    if is_number(index):
        return integer(index)
    array = as_array(index, INT if type(index) is list and not index else None)
    if array.dtype.kind == "f":
        raise IndexError("an array of indices must hold integers or booleans")
    return array if array.dtype == BOOL else cast(array, INT)


def _is_mask(part: Any) -> bool:
    return kind_of(part) == "array" and bool(part.dtype == BOOL)


def parts_of(index: Any) -> list[Any]:
    index = plain(unfolded(index))
    parts = [_part_of(part) for part in (index if type(index) is tuple else [index])]
    if sum(part is Ellipsis for part in parts) > 1:
        raise IndexError("an index can have only one ellipsis")
    return parts


def _check_mask(x: Value, mask: Value, first: int = 0) -> None:
    for axis in range(rank(mask)):
        fits = equals(dim(mask, axis), dim(x, first + axis))
        check(fits, "IndexError", "the mask does not match the array")


def _is_whole_mask(x: Value, parts: list[Any]) -> bool:
    """Whether the index is one mask with a flag for each element."""
    is_whole = len(parts) == 1 and _is_mask(parts[0]) and rank(parts[0]) == rank(x)
    if is_whole:
        _check_mask(x, parts[0])
    return is_whole


def _one_for_each_axis(x: Value, parts: list[Any]) -> tuple[Value, list[Any]]:
    """Replace the ellipsis, the masks, and each None, for which the array gets an axis."""
    used = sum(
        rank(part) if _is_mask(part) else part is not None and part is not ... for part in parts
    )
    if used > rank(x):
        raise IndexError(f"{used} indices are too many for an array of dimension {rank(x)}")
    if not any(part is Ellipsis for part in parts):
        parts = [*parts, Ellipsis]
    spelled: list[Any] = []
    added: list[int] = []
    for part in parts:
        if part is None:
            added.append(len(spelled))
            spelled.append(_ALL)
        elif part is Ellipsis:
            spelled += [_ALL] * (rank(x) - used)
        elif _is_mask(part):
            _check_mask(x, part, len(spelled) - len(added))
            spelled += nonzero(part)
        else:
            spelled.append(part)
    return unsqueezed(x, added), spelled


def slice_limits(part: slice, size: Any) -> tuple[Any, Any, Any]:
    """Give the start, end and step for ONNX's Slice, whose clamping differs in one case."""
    step = 1 if part.step is None else integer(part.step)
    check(
        ew.not_equal(step, 0) if type(step) is Value else step != 0,
        "ValueError",
        "a slice's step is 0",
    )

    def by_direction(forwards: int, backwards: int) -> Any:
        if type(step) is Value:
            return emit(Op.Where, below(0, step), forwards, backwards)
        return forwards if step > 0 else backwards

    start = by_direction(0, LAST) if part.start is None else integer(part.start)
    stop = by_direction(LAST, FIRST) if part.stop is None else integer(part.stop)
    may_be_before = part.start is not None and (type(start) is Value or start < -1)
    if may_be_before and (type(step) is Value or step < 0):
        is_empty = ew.bitwise_and(below(start, minus(0, size())), below(step, 0))
        stop = times(stop, integer(ew.logical_not(is_empty)))
    return start, stop, step


def _apply_slices(x: Value, parts: list[Any]) -> Any:
    axes = [axis for axis, part in enumerate(parts) if type(part) is slice and not _is_whole(part)]
    if not axes:
        return x
    limits = [slice_limits(parts[axis], lambda axis=axis: dim(x, axis)) for axis in axes]
    starts, stops, steps = map(vector, zip(*limits, strict=True))
    return emit(Op.Slice, x, starts, stops, vector(axes), steps)


def _gather(x: Value, parts: list[Any]) -> Any:
    axes = [axis for axis, part in enumerate(parts) if type(part) is not slice]
    are_adjacent = not axes or axes[-1] - axes[0] == len(axes) - 1
    arrays = sum(not is_number(parts[axis]) for axis in axes)
    if arrays == 0 or (arrays == 1 and are_adjacent):
        for axis in reversed(axes):
            index = parts[axis]
            x = emit(Op.Gather, x, np.array(index) if type(index) is int else index, axis=axis)
        return x
    shape = emit(Op.Shape, parts[axes[0]])
    for axis in axes[1:]:
        shape = emit(Op.Shape, emit(Op.Expand, parts[axis], shape))
    columns = [unsqueezed(emit(Op.Expand, parts[axis], shape), [-1]) for axis in axes]
    rest = [axis for axis in range(len(parts)) if axis not in axes]
    picked = emit(Op.GatherND, transposed(x, axes + rest), emit(Op.Concat, *columns, axis=-1))
    count, before = rank(picked) - len(rest), axes[0] if are_adjacent else 0
    order = [*range(count, count + before), *range(count), *range(count + before, rank(picked))]
    return transposed(picked, order)


def _leading_integers(parts: list[Any]) -> int:
    """How many indices can be applied first. Beside an array they would move its axes."""
    if any(kind_of(part) == "array" for part in parts):
        return 0
    return next((at for at, part in enumerate(parts) if kind_of(part) != "scalar"), len(parts))


def read(x: Value, parts: list[Any]) -> Any:
    shape_in(x)
    if _is_whole_mask(x, parts):
        return emit(Op.Compress, flat(x), flat(parts[0]), axis=0)
    # With an ellipsis, even one element is a view.
    count = (
        0 if is_place(x) and any(part is Ellipsis for part in parts) else _leading_integers(parts)
    )
    if count > 0:
        x = emit(Intrinsic.Item, x, *parts[:count])
        if kind_of(x) == "scalar":
            x = tagged(x, STRONG)
    if count == len(parts):
        return x
    x, spelled = _one_for_each_axis(x, parts[count:])
    return _gather(_apply_slices(x, spelled), spelled)


def _stored_form(x: Value, parts: list[Any], value: Any) -> Any:
    value = unfolded(value)
    value = value if is_numeric(value) else as_array(value, x.dtype)
    is_basic = not any(kind_of(part) == "array" for part in parts)
    is_plain = kind_of(value) == "scalar" and dtype_of(value) == x.dtype
    return value if is_plain else fitted(value, x.dtype, as_item=is_basic)


def _at_most(value: Any, count: int) -> Any:
    """NumPy drops leading axes of size 1 from a value that has too many."""
    extra = len(getattr(value, "shape", None) or ()) - count
    return emit(Op.Squeeze, value, vector(range(extra))) if extra > 0 else value


def write(x: Value, parts: list[Any], value: Any) -> None:
    """Change a place."""
    value = _stored_form(x, parts, value)
    indices = [part for part in parts if part is not Ellipsis]
    if len(parts) == rank(x) == _leading_integers(parts):
        emit(Intrinsic.Write, x, value, *parts)
    elif len(indices) == rank(x) == _leading_integers(indices) > 0:
        emit(Intrinsic.Write, x, _at_most(value, 0), *indices)
    elif not any(kind_of(part) == "array" for part in parts):
        target = read(x, parts)
        emit(Intrinsic.Write, target, _at_most(value, rank(target)))
    elif not _is_whole_mask(x, parts):
        _write_picked(x, parts, value)
    elif is_number(value):
        emit(Intrinsic.Write, x, emit(Op.Where, parts[0], cast(value, x.dtype), x))
    elif rank(value) == 1:
        emit(Intrinsic.Write, x, value, parts[0])
    else:
        raise TypeError("a mask is assigned a number or a vector")


def _write_picked(x: Value, parts: list[Any], value: Any) -> None:
    """Write takes its indices for the leading axes, so those are moved to the front."""
    x, parts = _one_for_each_axis(x, parts)
    axes = [axis for axis, part in enumerate(parts) if type(part) is not slice]
    rest = [axis for axis in range(len(parts)) if axis not in axes]
    count = max(rank(parts[axis]) for axis in axes)
    before, total = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0, count + len(rest)
    if not is_number(value):
        value = _at_most(value, total)
        order = [*range(before, before + count), *range(before), *range(before + count, total)]
        value = transposed(unsqueezed(value, range(total - rank(value))), order)
    target = transposed(_apply_slices(x, parts), axes + rest)
    emit(Intrinsic.Write, target, value, *(parts[axis] for axis in axes))


def written(x: Value, parts: list[Any], value: Any) -> Any:
    """Give a new value for the whole array."""
    value = _stored_form(x, parts, value)
    count = _leading_integers(parts)
    first, rest = parts[:count], parts[count:]
    if all(_is_whole(part) or part is Ellipsis for part in rest):
        return emit(Intrinsic.Put, x, value, *first)
    if count > 0:
        return emit(Intrinsic.Put, x, written(read(x, first), rest, value), *first)
    if is_number(value) and _is_whole_mask(x, parts):
        return emit(Op.Where, parts[0], cast(value, x.dtype), x)
    return scattered(x, parts, value, "none")


def scattered(x: Value, parts: list[Any], value: Any, reduction: str) -> Any:
    """Applied to the elements' own numbers, an index tells where the values go."""
    shape = emit(Op.Shape, x)
    places = read(emit(Op.Reshape, iota(emit(Op.Size, x)), shape, allowzero=1), parts)
    values = flat(emit(Op.Expand, cast(value, x.dtype), emit(Op.Shape, places)))
    changed = emit(Op.ScatterElements, flat(x), flat(places), values, reduction=reduction)
    return emit(Op.Reshape, changed, shape, allowzero=1)
