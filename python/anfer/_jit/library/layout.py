"""NumPy's functions that rearrange, join and split arrays."""

from __future__ import annotations

import functools
import itertools
import operator
from typing import Any

import numpy as np

from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    FIRST,
    along,
    as_array,
    as_operand,
    axes_in,
    axis_in,
    below,
    cast,
    copied,
    dim,
    dims,
    equals,
    filled,
    fitted,
    flat,
    integer,
    integers,
    iota,
    least,
    minus,
    modulo,
    most,
    over,
    plus,
    rank,
    reshaped,
    result_type,
    sizes_from,
    sliced,
    stacked_list,
    stretched,
    strong,
    times,
    transposed,
    unsqueezed,
    vector,
)
from anfer._jit.library.guards import passed_on
from anfer._jit.library.opcodes import Intrinsic, Op
from anfer._jit.library.table import implements
from anfer._jit.library.values import (
    INT,
    NotStatic,
    Refusal,
    check,
    emit,
    example,
    is_number,
    is_place,
    kind_of,
    plain,
    view,
)


@implements(np.reshape, shares=True, boxes=True)
def reshape(x: Any, shape: Any) -> Any:
    return reshaped(as_array(x), sizes_from(shape))


@implements(np.transpose, np.permute_dims, shares=True, boxes=True)
def transpose(x: Any, axes: Any = None) -> Any:
    x = as_array(x)
    order = list(reversed(range(rank(x)))) if axes is None else axes_in(axes, rank(x))
    if len(order) != rank(x):
        raise ValueError("the axes do not match the array")
    return transposed(x, order)


def _spread(sizes: tuple[Any, ...]) -> Any:
    return sizes[0] if len(sizes) == 1 else sizes


implements(method="reshape", shares=True, boxes=True)(lambda x, *shape: reshape(x, _spread(shape)))
implements(method="transpose", shares=True, boxes=True)(
    lambda x, *axes: transpose(x, _spread(axes or (None,)))
)


@implements(np.ravel, method="ravel", shares=True)
def ravel(x: Any) -> Any:
    """Unlike a reshape, it copies any array that has gaps."""
    x = as_array(x)
    return view(Op.Reshape, x, vector([-1]), _dense=1) if is_place(x) else flat(x)


def read_only(x: Any) -> Any:
    return view(Op.Expand, x, vector([])) if is_place(x) else x


implements(method="flatten")(lambda x: copied(flat(x)))


@implements(np.swapaxes, method="swapaxes", shares=True)
def swapaxes(x: Any, axis1: Any, axis2: Any) -> Any:
    x = as_array(x)
    order = list(range(rank(x)))
    a, b = axis_in(axis1, rank(x)), axis_in(axis2, rank(x))
    order[a], order[b] = b, a
    return transposed(x, order)


@implements(np.moveaxis, shares=True)
def moveaxis(x: Any, source: Any, destination: Any) -> Any:
    x = as_array(x)
    moved = axes_in(source, rank(x))
    order = [axis for axis in range(rank(x)) if axis not in moved]
    for place, axis in sorted(zip(axes_in(destination, rank(x)), moved, strict=True)):
        order.insert(place, axis)
    return transposed(x, order)


@implements(np.expand_dims, shares=True)
def expand_dims(x: Any, axis: Any) -> Any:
    x = as_array(x)
    added = len(axis) if type(axis) in (tuple, list) else 1
    return unsqueezed(x, axes_in(axis, rank(x) + added))


@implements(np.squeeze, method="squeeze", shares=True, boxes=True)
def squeeze(x: Any, axis: Any = None) -> Any:
    x = as_array(x)
    if axis is not None:
        return emit(Op.Squeeze, x, vector(axes_in(axis, rank(x))))
    # Which sizes are 1, and so the result's rank, may be known only at run time.
    return emit(Op.Squeeze, x)


def _at_least(count: int, x: Any) -> Any:
    x = as_array(x)
    return unsqueezed(x, range(count - rank(x)))


implements(np.atleast_1d, shares=True)(functools.partial(_at_least, 1))
implements(np.atleast_2d, shares=True)(functools.partial(_at_least, 2))


@implements(np.broadcast_to, shares=True, is_read_only=True, boxes=True)
def broadcast_to(x: Any, shape: Any) -> Any:
    x, sizes = as_array(x), sizes_from(shape)
    whole = stretched(x, sizes)
    return view(Op.Expand, x, vector(sizes)) if is_place(x) else whole


def _arrays(arrays: Any) -> list[Any]:
    arrays = plain(arrays)
    if type(arrays) not in (tuple, list):
        raise NotStatic("the number of arrays must be known when the function is compiled")
    if not arrays:
        raise ValueError("at least one array is needed")
    parts = [as_array(each) for each in arrays]
    dtype = result_type(*parts)
    return [cast(part, dtype) for part in parts]


@implements(np.concatenate)
def concatenate(arrays: Any, axis: Any = 0) -> Any:
    if kind_of(arrays) == "open list":
        return stacked_list(arrays, operator.index(axis), new_axis=0)
    parts = _arrays(arrays)
    if axis is None:
        parts, axis = [flat(part) for part in parts], 0
    return emit(Op.Concat, *parts, axis=axis_in(axis, rank(parts[0])))


@implements(np.stack)
def stack(arrays: Any, axis: Any = 0) -> Any:
    if kind_of(arrays) == "open list":
        return stacked_list(arrays, operator.index(axis), new_axis=1)
    return concatenate([expand_dims(part, axis) for part in _arrays(arrays)], axis)


def _rank_of_parts(arrays: Any) -> int:
    return rank(example(arrays))


@implements(np.vstack)
def vstack(arrays: Any) -> Any:
    if kind_of(arrays) != "open list":
        return concatenate([_at_least(2, part) for part in _arrays(arrays)])
    count = _rank_of_parts(arrays)
    return concatenate(arrays) if count > 1 else unsqueezed(stack(arrays), range(1, 2 - count))


@implements(np.hstack)
def hstack(arrays: Any) -> Any:
    if kind_of(arrays) == "open list":
        count = _rank_of_parts(arrays)
        return concatenate(arrays, min(count - 1, 1)) if count else stack(arrays)
    parts = [_at_least(1, part) for part in _arrays(arrays)]
    return concatenate(parts, min(rank(parts[0]) - 1, 1))


@implements(np.column_stack)
def column_stack(arrays: Any) -> Any:
    if kind_of(arrays) == "open list":
        return (concatenate if _rank_of_parts(arrays) > 1 else stack)(arrays, 1)
    return concatenate([unsqueezed(part, range(rank(part), 2)) for part in _arrays(arrays)], 1)


implements(np.append)(lambda arr, values, axis=None: concatenate([arr, values], axis))


def _sections(count: Any) -> int:
    if operator.index(count) < 1:
        raise ValueError("an array is split into one section or more")
    return operator.index(count)


@implements(np.array_split, shares=True, may_overlap=True)
def array_split(x: Any, indices_or_sections: Any, axis: Any = 0) -> list[Any]:
    x = as_array(x)
    axis = axis_in(axis, rank(x))
    if is_number(indices_or_sections):
        count = _sections(indices_or_sections)
        each, rest = over(dim(x, axis), count), modulo(dim(x, axis), count)
        cuts = [plus(times(each, at), least(rest, at)) for at in range(1, count)]
    else:
        cuts = list(sizes_from(indices_or_sections))
    pieces = [sliced(x, axis, *ends) for ends in itertools.pairwise([0, *cuts, dim(x, axis)])]
    # Pieces overlap where a cut lies before the one that it follows.
    passed_on(x, equals(functools.reduce(plus, (dim(each, axis) for each in pieces)), dim(x, axis)))
    return pieces


@implements(np.split, shares=True, may_overlap=True)
def split(x: Any, indices_or_sections: Any, axis: Any = 0) -> list[Any]:
    x = as_array(x)
    if not is_number(indices_or_sections):
        return array_split(x, indices_or_sections, axis)
    axis, count = axis_in(axis, rank(x)), _sections(indices_or_sections)
    size = dim(x, axis)
    check(equals(modulo(size, count), 0), "ValueError", "the split is not an equal division")
    each = over(size, count)
    return [sliced(x, axis, times(each, at), times(each, at + 1)) for at in range(count)]


@implements(np.flip, shares=True)
def flip(x: Any, axis: Any = None) -> Any:
    x = as_array(x)
    for each in range(rank(x)) if axis is None else axes_in(axis, rank(x)):
        x = sliced(x, each, -1, FIRST, -1)
    return x


implements(np.flipud, shares=True)(lambda x: flip(x, 0))
implements(np.fliplr, shares=True)(lambda x: flip(x, 1))


@implements(np.roll)
def roll(x: Any, shift: Any, axis: Any = None) -> Any:
    x = as_array(x)
    if axis is None:
        return reshaped(roll(flat(x), shift, 0), dims(x))
    shifts, axes = sizes_from(shift), sizes_from(axis)
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise ValueError("the shifts do not match the axes")
    for at in range(max(len(shifts), len(axes))):
        rolled = axis_in(axes[at % len(axes)], rank(x))
        size = dim(x, rolled)
        places = ew.remainder(ew.subtract(iota(size), shifts[at % len(shifts)]), most(size, 1))
        x = emit(Op.Gather, x, places, axis=rolled)
    return x


@implements(np.tile)
def tile(x: Any, reps: Any) -> Any:
    counts = sizes_from(reps)
    x = _at_least(len(counts), x)
    return emit(Op.Tile, x, vector([1] * (rank(x) - len(counts)) + list(counts)))


@implements(np.repeat, method="repeat")
def repeat(x: Any, repeats: Any, axis: Any = None) -> Any:
    x, axis = along(x, axis)
    if is_number(repeats):
        count = integer(repeats)
        check(below(-1, count), "ValueError", "a count is negative")
        sizes = dims(x)
        before, after = sizes[:axis], sizes[axis + 1 :]
        repeated = filled([*before, sizes[axis], count, *after], unsqueezed(x, [axis + 1]))
        return copied(reshaped(repeated, [*before, times(sizes[axis], count), *after]))
    counts = integers(repeats)
    counts = stretched(counts, [dim(x, axis)])
    lowest, highest = (
        integer(emit(op, emit(Op.Concat, counts, vector([0]), axis=0), keepdims=0))
        for op in (Op.ReduceMin, Op.ReduceMax)
    )
    check(below(-1, lowest), "ValueError", "a count is negative")
    slots = iota(highest)
    places = emit(Intrinsic.Item, emit(Op.NonZero, ew.less(slots, unsqueezed(counts, [1]))), 0)
    return emit(Op.Gather, x, places, axis=axis)


@implements(np.pad)
def pad(x: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = None) -> Any:
    x = as_array(x)
    if type(mode) is not str:
        raise NotStatic(
            "np.pad's mode must be a string that is known when the function is compiled"
        )
    if constant_values is not None and mode != "constant":
        raise ValueError("only the mode 'constant' takes constant_values")
    fills = _pairs(0 if constant_values is None else constant_values, rank(x))
    for axis, ends in enumerate(_pairs(pad_width, rank(x))):
        before, after = map(integer, ends)
        check(below(-1, least(before, after)), "ValueError", "a width is negative")
        x = _pad_axis(x, axis, before, after, mode, fills[axis])
    return copied(x)


def _pairs(given: Any, count: int) -> list[list[Any]]:
    """Broadcast a number, a pair or a sequence of pairs to one pair for each axis."""

    def repeated(items: Any, length: int) -> list[Any]:
        if is_number(items):
            return [items] * length
        if kind_of(items) == "array":
            items = [emit(Intrinsic.Item, items, at) for at in range(dim(items, 0))]
        if type(items) not in (tuple, list):
            raise NotStatic("the length of this list must be known when the function is compiled")
        if len(items) not in (1, length):
            raise ValueError("np.pad takes one pair, or one for each axis")
        return list(items) * (length if len(items) == 1 else 1)

    is_listed = type(given) in (tuple, list)
    is_nested = (
        not all(map(is_number, given))
        if is_listed
        else len(getattr(given, "shape", None) or ()) > 1
    )
    return [repeated(each, 2) for each in repeated(given if is_nested else [given], count)]


def _pad_axis(x: Any, axis: int, before: Any, after: Any, mode: str, fills: list[Any]) -> Any:
    sizes = dims(x)
    size = sizes[axis]
    if mode == "constant":
        first, last = (
            filled(
                [*sizes[:axis], width, *sizes[axis + 1 :]],
                fitted(strong(value), x.dtype, as_item=True),
            )
            for width, value in zip((before, after), fills, strict=True)
        )
        return emit(Op.Concat, first, x, last, axis=axis)
    places = emit(Op.Range, minus(0, before), plus(size, after), 1)
    if mode == "edge":
        places = ew.clip(places, 0, minus(size, 1))
    elif mode == "wrap":
        places = ew.remainder(places, size)
    elif mode in ("reflect", "symmetric"):
        period = most(times(2, minus(size, int(mode == "reflect"))), 1)
        places = ew.remainder(places, period)
        places = ew.minimum(places, ew.subtract(minus(period, int(mode == "symmetric")), places))
    else:
        raise Refusal(f"np.pad's mode {mode!r} is not supported")
    return emit(Op.Gather, x, places, axis=axis)


@implements(np.take, method="take")
def take(x: Any, indices: Any, axis: Any = None) -> Any:
    x, axis = along(x, axis)
    return emit(Op.Gather, x, integers(indices), axis=axis)


@implements(np.take_along_axis)
def take_along_axis(x: Any, indices: Any, axis: Any = -1) -> Any:
    x, axis = along(x, axis)
    indices = integers(indices)
    if rank(indices) != rank(x):
        raise ValueError("the indices must have as many axes as the array")

    def matched(own: Any, other: Any) -> Any:
        sizes = [1 if at == axis else dim(other, at) for at in range(rank(other))]
        return filled(sizes, own)

    return emit(Op.GatherElements, matched(x, indices), matched(indices, x), axis=axis)


@implements(np.nonzero, method="nonzero")
def nonzero(x: Any) -> tuple[Any, ...]:
    x = as_array(x)
    places = emit(Op.NonZero, x)
    return tuple(emit(Op.Gather, places, np.array(axis)) for axis in range(rank(x)))


implements(np.flatnonzero)(lambda x: nonzero(flat(as_array(x)))[0])
implements(np.argwhere)(lambda x: transposed(emit(Op.NonZero, as_array(x)), [1, 0]))


@implements(np.where, boxes=True)
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return nonzero(condition)
    a, b = map(as_operand, choices)
    return ew.select(as_array(condition), a, b)


@implements(np.diff, passes_on=2)
def diff(x: Any, n: Any = 1, axis: Any = -1) -> Any:
    if operator.index(n) < 0:
        raise ValueError("the order is negative")
    if not n:
        return passed_on(x)
    x = as_array(x)
    axis = axis_in(axis, rank(x))
    difference = ew.not_equal if x.dtype.kind == "b" else ew.subtract
    for _ in range(n):
        x = difference(sliced(x, axis, 1), sliced(x, axis, 0, -1))
    return x


@implements(np.delete)
def delete(x: Any, obj: Any, axis: Any = None) -> Any:
    x, axis = along(x, axis)
    places = flat(as_array(obj))
    if places.dtype.kind == "b":
        check(
            equals(dim(places, 0), dim(x, axis)), "ValueError", "the mask does not match the array"
        )
        return emit(Op.Compress, x, ew.logical_not(places), axis=axis)
    dropped = filled(dims(places), np.False_)
    kept = emit(Op.ScatterElements, filled([dim(x, axis)], np.True_), flat(integers(obj)), dropped)
    return emit(Op.Compress, x, kept, axis=axis)


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any) -> tuple[Any, ...]:
    rest, places = integers(indices), []
    for size in reversed(sizes_from(shape)):
        places.append(ew.remainder(rest, size))
        rest = ew.floor_divide(rest, size)
    outside = emit(Op.ReduceSum, cast(ew.not_equal(rest, 0), INT), keepdims=0)
    check(equals(integer(outside), 0), "ValueError", "an index lies outside the shape")
    return tuple(reversed(places))
