"""NumPy's functions that make arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    DType,
    as_array,
    as_operand,
    axis_in,
    below,
    cast,
    copied,
    dim,
    dims,
    dtype_from,
    dtype_of,
    element_count,
    filled,
    flat,
    integer,
    iota,
    least,
    minus,
    most,
    number,
    plus,
    rank,
    result_type,
    sizes_from,
    sliced,
    stretched,
    unsqueezed,
    vector,
)
from anfer._jit.library.guards import is_array, passed_on
from anfer._jit.library.opcodes import Intrinsic, Op
from anfer._jit.library.table import implements
from anfer._jit.library.values import (
    FLOAT,
    INT,
    check,
    choice,
    complex_parts,
    emit,
    is_number,
    is_place,
    is_weak,
    view,
)
from anfer._jit.markers import DTYPES


def asarray(x: Any, dtype: Any = None) -> Any:
    return as_array(x, None if dtype is None else dtype_from(dtype))


implements(asarray, shares=True, boxes=True)(asarray)


@implements(np.ascontiguousarray, shares=True)
def contiguous(x: Any, dtype: Any = None) -> Any:
    x = asarray(x, dtype)
    if x.shape == ():
        return flat(x)
    return view(Op.Reshape, x, vector(dims(x)), allowzero=1, _dense=1) if is_place(x) else x


def array(x: Any, dtype: Any = None, *, copy: Any = True) -> Any:
    result = asarray(x, dtype)
    if copy is None or copy:
        return result if copy is None else copied(result)
    if not is_array(x) or result.dtype != x.dtype:
        raise ValueError("the array cannot be made without a copy")
    return result


implements(array, boxes=True)(array)


@implements(np.copy, method="copy", boxes=True)
def copy_of(x: Any, order: Any = "K") -> Any:
    choice(order, "order", *"CFAK")
    return array(x)


@implements(np.astype, method="astype", boxes=True)
def astype(x: Any, dtype: Any, *, copy: Any = True) -> Any:
    return array(x, dtype_from(dtype), copy=bool(copy) or None)


def _converted_to(dtype: DType, x: Any = 0, /) -> Any:
    is_itself = is_array(x) and not is_number(x) and x.dtype == dtype
    return passed_on(x) if is_itself else array(x, dtype)


for _dtype in DTYPES.values():
    implements(_dtype.type, passes_on=1)(functools.partial(_converted_to, _dtype))


@implements(np.full, boxes=True)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    is_integer = is_weak(fill_value) and dtype_of(fill_value) == INT
    fill = asarray(fill_value if is_integer else as_array(fill_value), dtype)
    return copied(stretched(fill, sizes_from(shape)))


@implements(np.zeros, np.empty, np.ndarray, boxes=True)
def zeros(shape: Any, dtype: Any = None) -> Any:
    return filled(sizes_from(shape), np.zeros((), dtype_from(dtype)))


@implements(np.ones, boxes=True)
def ones(shape: Any, dtype: Any = None) -> Any:
    return filled(sizes_from(shape), np.ones((), dtype_from(dtype)))


@implements(np.full_like, boxes=True)
def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Any:
    x = as_array(x)
    dtype = x.dtype if dtype is None else dtype
    if not is_number(as_operand(fill_value)):
        return full(dims(x), fill_value, dtype)
    return emit(Op.Expand, full((), fill_value, dtype), emit(Op.Shape, x))


implements(np.zeros_like, np.empty_like, boxes=True)(lambda x, dtype=None: full_like(x, 0, dtype))
implements(np.ones_like, boxes=True)(lambda x, dtype=None: full_like(x, 1, dtype))


@implements(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    limits = (0, start, step) if stop is None else (start, stop, step)
    check(ew.not_equal(step, 0), "ZeroDivisionError", "the step is 0")
    if all(dtype_of(each).kind != "f" for each in limits):
        return asarray(emit(Op.Range, *map(integer, limits)), dtype)
    # As in NumPy, the length and the first two items are computed in the limits' own types.
    first, last, _ = limits
    count = integer(cast(ew.ceil(as_array(ew.divide(ew.subtract(last, first), step), FLOAT)), INT))
    dtype = FLOAT if dtype is None else dtype_from(dtype)
    first, second = (as_array(each, dtype) for each in (first, ew.add(first, step)))
    return ew.add(first, ew.multiply(cast(iota(count), dtype), ew.subtract(second, first)))


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, *, dtype: Any = None
) -> Any:
    num = integer(num)
    check(below(-1, num), "ValueError", "the number of samples is negative")
    ends = as_operand(start), as_operand(stop)
    common = result_type(*ends, 0.0)
    start, stop = (as_array(each, common) for each in ends)
    span = ew.subtract(stop, start)
    steps = unsqueezed(iota(num), range(1, rank(span) + 1))
    last = most(minus(num, 1) if endpoint else num, 1)
    points = ew.add(start, ew.multiply(cast(steps, span.dtype), ew.divide(span, last)))
    points = ew.select(ew.equal(steps, last), stop, points)
    return asarray(points if dtype_from(dtype).kind == "f" else ew.floor(points), dtype)


def _diagonals(rows: Any, columns: Any) -> Any:
    """The number of the diagonal that each element lies on."""
    columns = rows if columns is None else columns
    check(below(-1, least(integer(rows), integer(columns))), "ValueError", "a size is negative")
    return ew.subtract(iota(integer(columns)), unsqueezed(iota(integer(rows)), [1]))


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return cast(ew.equal(_diagonals(N, M), k), dtype_from(dtype))


implements(np.identity)(lambda n, dtype=None: eye(n, dtype=dtype))


@implements(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return cast(ew.less_equal(_diagonals(N, M), k), dtype_from(dtype))


implements(np.triu)(lambda m, k=0: emit(Op.Trilu, as_array(m), integer(k), upper=1))
implements(np.tril)(lambda m, k=0: emit(Op.Trilu, as_array(m), integer(k), upper=0))


@implements(np.diagonal, method="diagonal", shares=True, is_read_only=True)
def diagonal(x: Any, offset: Any = 0) -> Any:
    x = as_array(x)
    if rank(x) != 2:
        raise TypeError("it takes a matrix here")
    rows, columns = dims(x)
    top, left = most(minus(0, integer(offset)), 0), most(integer(offset), 0)
    if is_place(x):
        return view(Intrinsic.Diagonal, sliced(sliced(x, 0, top), 1, left))
    steps = iota(ew.minimum(minus(rows, top), minus(columns, left)))
    places = ew.add(ew.multiply(ew.add(steps, top), columns), ew.add(steps, left))
    return emit(Op.Gather, flat(x), places)


@implements(np.diag, shares=True)
def diag(v: Any, k: Any = 0) -> Any:
    v = as_array(v)
    if rank(v) != 1:
        return diagonal(v, k)
    k = integer(k)
    margin = filled([most(k, minus(0, k))], np.zeros((), v.dtype))
    size = plus(dim(v, 0), dim(margin, 0))
    places = ew.minimum(iota(size), unsqueezed(iota(size), [1]))
    spread = emit(Op.Gather, emit(Op.Concat, v, margin, axis=0), places)
    return ew.select(ew.equal(_diagonals(size, size), k), spread, np.zeros((), v.dtype))


@implements(np.meshgrid)
def meshgrid(*axes: Any, indexing: str = "xy") -> tuple[Any, ...]:
    lines = [flat(as_array(each)) for each in axes]
    order = list(range(len(lines)))
    if choice(indexing, "indexing", "xy", "ij") == "xy" and len(lines) > 1:
        order[:2] = [1, 0]
    shape = vector(dim(lines[at], 0) for at in order)
    return tuple(
        copied(emit(Op.Expand, unsqueezed(line, [each for each in order if each != axis]), shape))
        for line, axis in zip(lines, order, strict=True)
    )


def _line(part: Any) -> Any:
    if type(part) is not slice:
        raise TypeError("a grid is indexed by slices")
    start = 0 if part.start is None else part.start
    if count := complex_parts(part.step):
        return linspace(start, part.stop, number(ew.hypot(*count), INT))
    return arange(start, part.stop, 1 if part.step is None else part.step)


def grid(index: Any, *, is_open: bool) -> Any:
    """Spell out np.mgrid and np.ogrid."""
    if type(index) is not tuple:
        return _line(index)
    lines = list(map(_line, index))
    dtype, axes = result_type(*lines), range(len(lines))
    spread = [
        unsqueezed(cast(line, dtype), [each for each in axes if each != axis])
        for axis, line in enumerate(lines)
    ]
    if is_open:
        return tuple(spread)
    shape = [1, *(dim(line, 0) for line in lines)]
    return emit(Op.Concat, *(filled(shape, each) for each in spread), axis=0)


implements(np.shape)(lambda x: dims(as_array(x)))
implements(np.ndim)(lambda x: rank(as_array(x)))
implements(np.dtype)(dtype_from)
implements(np.issubdtype)(np.issubdtype)
implements(np.finfo)(lambda dtype: np.finfo(dtype_from(dtype)))
implements(np.iinfo)(lambda dtype: np.iinfo(dtype_from(dtype)))


@implements(np.size)
def size(x: Any, axis: Any = None) -> Any:
    x = as_array(x)
    if axis is not None:
        return dim(x, axis_in(axis, rank(x)))
    return element_count(x)


@implements(np.result_type)
def common_type(*operands: Any) -> Any:
    return result_type(
        *(np.zeros((), x) if isinstance(x, type | np.dtype) else x for x in operands)
    )
