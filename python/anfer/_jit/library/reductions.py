"""NumPy's functions that work along axes: reductions, scans and sorting."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    along,
    as_array,
    as_floats,
    axes_in,
    axis_in,
    below,
    cast,
    dim,
    dims,
    dtype_from,
    dtype_of,
    element_count,
    equals,
    filled,
    flat,
    integer,
    integers,
    least,
    minus,
    most,
    over,
    plus,
    product,
    rank,
    reshaped,
    result_type,
    sliced,
    transposed,
    unsqueezed,
    vector,
    widened,
)
from anfer._jit.library.creation import diagonal
from anfer._jit.library.opcodes import Intrinsic, Op, Opcode
from anfer._jit.library.table import implements
from anfer._jit.library.values import BOOL, FLOAT, INT, Refusal, check, choice, emit, is_number

# The first operator set that has CumProd.
_CUMPROD_OPSET = 26


def _reduce(op: Opcode, x: Any, axis: Any, keepdims: Any) -> Any:
    keepdims = int(bool(keepdims))
    if axis is None:
        return emit(op, x, keepdims=keepdims)
    axes = vector(axes_in(axis, rank(x)))
    return emit(op, x, axes, keepdims=keepdims, noop_with_empty_axes=1)


def _count(x: Any, axis: Any) -> Any:
    if axis is None:
        return element_count(x)
    return product([dim(x, each) for each in axes_in(axis, rank(x))])


def _accumulated(operation: Any, x: Any, dtype: Any) -> Any:
    """Sums and products of narrow integers are wide, unless a dtype is given."""
    x = as_array(x)
    if dtype is None:
        dtype = {"b": INT, "i": INT, "u": np.dtype(np.uint64)}.get(x.dtype.kind, x.dtype)
    return cast(operation(widened(cast(x, dtype_from(dtype)))), dtype_from(dtype))


@implements(np.sum, method="sum")
def total(x: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return _accumulated(lambda x: _reduce(Op.ReduceSum, x, axis, keepdims), x, dtype)


@implements(np.prod, method="prod")
def prod(x: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    return _accumulated(lambda x: _reduce(Op.ReduceProd, x, axis, keepdims), x, dtype)


@implements(np.mean, method="mean")
def mean(x: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    if dtype is not None and dtype_from(dtype).kind != "f":
        summed = total(x, axis, dtype, keepdims=keepdims)
        return cast(ew.divide(summed, _count(as_array(x), axis)), summed.dtype)
    x = as_floats(x) if dtype is None else as_array(x, dtype_from(dtype))
    return _reduce(Op.ReduceMean, x, axis, keepdims)


@implements(np.average)
def average(x: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Any:
    if weights is None:
        return mean(x, axis, keepdims=keepdims)
    x, weights = as_array(x), as_array(weights)
    dtype = result_type(x, weights) if x.dtype.kind == "f" else FLOAT
    x, weights = cast(x, dtype), cast(weights, dtype)
    is_whole = rank(weights) >= rank(x)
    if not is_whole:
        kept = axis_in(axis, rank(x))
        check(
            equals(dim(weights, 0), dim(x, kept)), "ValueError", "the weights do not match the axis"
        )
        weights = unsqueezed(weights, [each for each in range(rank(x)) if each != kept])
    for sizes in zip(dims(x), dims(weights), strict=True) if is_whole else ():
        check(equals(*sizes), "ValueError", "the weights do not match the array")
    parts = (total(each, axis, keepdims=keepdims) for each in (ew.multiply(x, weights), weights))
    weighted, weight = parts
    check(all_of(weight), "ZeroDivisionError", "the weights sum to zero")
    return ew.divide(weighted, weight)


@implements(np.var, method="var")
def var(x: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    x = as_floats(x)
    squares = ew.square(ew.subtract(x, mean(x, axis, keepdims=True)))
    freedom = ew.maximum(ew.subtract(_count(x, axis), ddof), 0)
    # The count may be beyond a narrow float.
    return cast(
        ew.divide(total(squares, axis, keepdims=keepdims), as_array(freedom, FLOAT)), x.dtype
    )


@implements(np.std, method="std")
def std(x: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return ew.sqrt(var(x, axis, ddof=ddof, keepdims=keepdims))


def _extreme(op: Opcode, x: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    x = as_array(x)
    check(below(0, _count(x, axis)), "ValueError", "an empty array has no extreme")
    return cast(_reduce(op, widened(x), axis, keepdims), x.dtype)


greatest = implements(np.max, np.amax, method="max")(functools.partial(_extreme, Op.ReduceMax))
smallest = implements(np.min, np.amin, method="min")(functools.partial(_extreme, Op.ReduceMin))
implements(np.ptp)(lambda x, axis=None: ew.subtract(greatest(x, axis), smallest(x, axis)))


def _place_of_extreme(op: Opcode, x: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    x = widened(as_array(x))
    check(below(0, _count(x, axis)), "ValueError", "an empty array has no extreme")
    if axis is not None:
        return emit(op, x, axis=axis_in(axis, rank(x)), keepdims=int(bool(keepdims)))
    place = emit(op, flat(x), axis=0, keepdims=0)
    return reshaped(place, [1] * rank(x)) if keepdims else place


implements(np.argmax, method="argmax")(functools.partial(_place_of_extreme, Op.ArgMax))
implements(np.argmin, method="argmin")(functools.partial(_place_of_extreme, Op.ArgMin))


@implements(np.count_nonzero)
def count_nonzero(x: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return total(as_array(x, BOOL), axis, keepdims=keepdims)


@implements(np.any, method="any")
def any_of(x: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return ew.greater(count_nonzero(x, axis, keepdims=keepdims), 0)


@implements(np.all, method="all")
def all_of(x: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return ew.equal(count_nonzero(ew.logical_not(as_array(x)), axis, keepdims=keepdims), 0)


@implements(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    return emit(Intrinsic.Item, all_of(ew.isclose(a, b, rtol, atol)))


@implements(np.array_equal)
def array_equal(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if rank(a) != rank(b):
        return False
    count = least(_count(a, None), _count(b, None))
    same = all_of(ew.equal(*(sliced(flat(x), 0, 0, count) for x in (a, b))))
    for sizes in zip(dims(a), dims(b), strict=True):
        same = ew.bitwise_and(same, equals(*sizes))
    return emit(Intrinsic.Item, same)


@implements(np.cumsum, method="cumsum")
def cumsum(x: Any, axis: Any = None, dtype: Any = None) -> Any:
    x, axis = along(x, axis)
    return _accumulated(lambda x: emit(Op.CumSum, x, np.array(axis)), x, dtype)


@implements(np.cumprod, method="cumprod")
def cumprod(x: Any, axis: Any = None, dtype: Any = None) -> Any:
    x, axis = along(x, axis)
    return _accumulated(
        lambda x: emit(Op.CumProd, x, np.array(axis), version=_CUMPROD_OPSET), x, dtype
    )


@implements(np.trace, method="trace")
def trace(x: Any, offset: Any = 0) -> Any:
    return total(diagonal(x, offset))


@implements(np.argsort, method="argsort")
def argsort(x: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    """Always stable, whatever is asked for."""
    choice(kind, "kind", None, "quicksort", "mergesort", "heapsort", "stable")
    x, axis = along(x, axis)
    both = emit(Op.TopK, widened(x), vector([dim(x, axis)]), axis=axis, largest=0, outputs=2)
    return emit(Intrinsic.At, both, 1)


@implements(np.sort)
def sort(x: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    x, axis = along(x, axis)
    return emit(Op.GatherElements, x, argsort(x, axis, kind), axis=axis)


@implements(np.quantile)
def quantile(x: Any, q: Any, axis: Any = None) -> Any:
    is_end = is_number(q) and dtype_of(q).kind != "f"
    x, axis = along(x if is_end else as_floats(x), axis)
    if not is_number(q):
        raise Refusal("only one quantile can be taken at a time")
    is_inside = ew.bitwise_and(ew.less_equal(0, q), ew.less_equal(q, 1))
    check(is_inside, "ValueError", "a quantile lies between 0 and 1")
    last = minus(dim(x, axis), 1)
    place = ew.multiply(cast(q, FLOAT), last)
    lower = integer(cast(place, INT))
    ordered = sort(x, axis)
    a, b, top = (
        emit(Op.Gather, ordered, at, axis=axis) for at in (lower, least(plus(lower, 1), last), last)
    )
    if not is_end:
        # NumPy goes from the nearer of the two.
        share = ew.subtract(place, lower)
        is_late = ew.greater_equal(share, 0.5)
        dtype = result_type(x, q)
        step = ew.multiply(ew.subtract(b, a), cast(ew.subtract(share, is_late), dtype))
        a = ew.add(ew.select(is_late, b, a), step)
    return ew.select(ew.isnan(top), top, a)


implements(np.percentile)(lambda x, q, axis=None: quantile(x, ew.divide(q, 100), axis))


@implements(np.median)
def median(x: Any, axis: Any = None) -> Any:
    x, axis = along(as_floats(x), axis)
    size, ordered = dim(x, axis), sort(x, axis)
    middle = sliced(ordered, axis, over(minus(size, 1), 2), plus(over(size, 2), 1))
    top = total(sliced(ordered, axis, -1), axis)
    return ew.select(ew.isnan(top), top, mean(middle, axis))


@implements(np.unique)
def unique(x: Any, *, return_counts: Any = False) -> Any:
    ordered = sort(x, None)
    changes = ew.not_equal(sliced(ordered, 0, 1), sliced(ordered, 0, 0, -1))
    if ordered.dtype.kind == "f":
        changes = ew.bitwise_and(changes, ew.logical_not(ew.isnan(sliced(ordered, 0, 0, -1))))
    size = dim(ordered, 0)
    is_first = sliced(emit(Op.Concat, np.array([True]), changes, axis=0), 0, 0, size)
    starts = flat(emit(Op.NonZero, is_first))
    values = emit(Op.Gather, ordered, starts)
    if not return_counts:
        return values
    ends = sliced(emit(Op.Concat, starts, vector([size]), axis=0), 0, 1)
    return values, ew.subtract(ends, starts)


@implements(np.bincount)
def bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Any:
    x = integers(x)
    padded = emit(Op.Concat, x, vector([-1]), axis=0)
    check(all_of(ew.greater_equal(x, 0)), "ValueError", "np.bincount takes no negative numbers")
    check(below(-1, integer(minlength)), "ValueError", "minlength is negative")
    size = most(plus(integer(greatest(padded)), 1), integer(minlength))
    parts = filled(dims(x), np.int64(1)) if weights is None else as_array(weights, FLOAT)
    return emit(
        Op.ScatterElements, filled([size], np.zeros((), parts.dtype)), x, parts, reduction="add"
    )


def sorts_before(item: Any, value: Any, side: str) -> Any:
    """Whether `np.searchsorted` puts the value after the item."""
    item, value = as_array(item), as_array(value)
    is_left = choice(side, "side", "left", "right") == "left"
    is_before = (ew.less if is_left else ew.less_equal)(item, value)
    if value.dtype.kind != "f":
        return is_before
    # NaN comes after all numbers.
    is_last = ew.bitwise_and(ew.isnan(value), ew.equal(item, item)) if is_left else ew.isnan(value)
    return ew.bitwise_or(is_before, is_last)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    x = as_floats(x)
    is_matrix = len(axis) == 2 if type(axis) is tuple else axis is None and rank(x) == 2
    if (
        ord is not None
        and not 1 <= (len(axis) if type(axis) is tuple else rank(x) if axis is None else 1) <= 2
    ):
        raise ValueError("a norm is taken of vectors or of matrices")
    if ord is None or ord == ("fro" if is_matrix else 2):
        return ew.sqrt(total(ew.square(x), axis, keepdims=keepdims))
    if is_matrix or type(ord) not in (int, float):
        raise Refusal("a matrix has only its Frobenius norm here, and `ord` must be a constant")
    if ord == 0:
        return cast(count_nonzero(x, axis, keepdims=keepdims), x.dtype)
    if abs(ord) == np.inf:
        if ord > 0:
            largest = _reduce(Op.ReduceMax, ew.absolute(x), axis, keepdims)
            return ew.select(ew.less(largest, 0), 0, largest)
        return smallest(ew.absolute(x), axis, keepdims=keepdims)
    return ew.power(total(ew.power(ew.absolute(x), ord), axis, keepdims=keepdims), 1 / ord)


@implements(np.cov)
def cov(m: Any, *, rowvar: Any = True, ddof: Any = 1) -> Any:
    x, ddof = as_array(m, FLOAT), 1 if ddof is None else ddof
    if rank(x) == 1:
        return var(x, ddof=ddof)
    x = x if rowvar else transposed(x, [1, 0])
    centred = ew.subtract(x, mean(x, 1, keepdims=True))
    products = emit(Op.MatMul, centred, transposed(centred, [1, 0]))
    # NumPy would give a number, and no matrix, for a single variable.
    check(below(1, dim(x, 0)), "ValueError", "np.cov needs a vector, or two variables or more here")
    return ew.divide(products, ew.maximum(ew.subtract(dim(x, 1), ddof), 0))


for _ufunc, _reduction in {
    np.add: total,
    np.multiply: prod,
    np.maximum: greatest,
    np.minimum: smallest,
}.items():
    implements(_ufunc.reduce)(
        functools.partial(lambda f, x, axis=0, **more: f(x, axis, **more), _reduction)
    )
implements(np.add.accumulate)(lambda x, axis=0: cumsum(x, axis))
implements(np.multiply.accumulate)(lambda x, axis=0: cumprod(x, axis))
