"""NumPy's functions that make arrays."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    as_array,
    as_floats,
    axis_in,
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
    minus,
    most,
    plus,
    rank,
    result_type,
    sizes_from,
    strong,
    unsqueezed,
    vector,
)
from anfer._jit.library.table import implements
from anfer._jit.library.values import FLOAT, INT, emit
from anfer._jit.markers import DTYPES


def asarray(x: Any, dtype: Any = None) -> Any:
    return as_array(x, None if dtype is None else dtype_from(dtype))


implements(asarray, np.ascontiguousarray, shares=True)(asarray)


@implements(np.copy, method="copy")
def array(x: Any, dtype: Any = None, *, copy: Any = True) -> Any:
    return copied(asarray(x, dtype)) if copy else asarray(x, dtype)


implements(array)(array)


@implements(np.astype, method="astype")
def astype(x: Any, dtype: Any, *, copy: Any = True) -> Any:
    return array(x, dtype, copy=copy)


for _dtype in DTYPES.values():
    implements(_dtype.type)(functools.partial(array, dtype=_dtype.name))


@implements(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    return copied(filled(sizes_from(shape), asarray(fill_value, dtype)))


@implements(np.zeros, np.empty)
def zeros(shape: Any, dtype: Any = None) -> Any:
    return filled(sizes_from(shape), np.zeros((), dtype_from(dtype)))


@implements(np.ones)
def ones(shape: Any, dtype: Any = None) -> Any:
    return filled(sizes_from(shape), np.ones((), dtype_from(dtype)))


@implements(np.full_like)
def full_like(x: Any, fill_value: Any, dtype: Any = None) -> Any:
    x = as_array(x)
    fill = asarray(fill_value, x.dtype if dtype is None else dtype)
    return emit("Expand", fill, emit("Shape", x))


implements(np.zeros_like, np.empty_like)(lambda x, dtype=None: full_like(x, 0, dtype))
implements(np.ones_like)(lambda x, dtype=None: full_like(x, 1, dtype))


@implements(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    limits = (0, start, step) if stop is None else (start, stop, step)
    if all(dtype_of(each).kind != "f" for each in limits):
        return asarray(emit("Range", *map(integer, limits)), dtype)
    first, last, step = (strong(cast(each, FLOAT)) for each in limits)
    count = integer(cast(ew.ceil(ew.divide(ew.subtract(last, first), step)), INT))
    return asarray(ew.add(first, ew.multiply(iota(count), step)), dtype)


@implements(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, *, dtype: Any = None
) -> Any:
    num = integer(num)
    span = ew.subtract(as_floats(stop), as_floats(start))
    steps = unsqueezed(iota(num), range(1, rank(span) + 1))
    last = most(minus(num, 1) if endpoint else num, 1)
    points = ew.add(as_floats(start), ew.multiply(cast(steps, span.dtype), ew.divide(span, last)))
    points = ew.select(ew.equal(steps, last), as_floats(stop), points)
    return asarray(points if dtype_from(dtype).kind == "f" else ew.floor(points), dtype)


def _diagonals(rows: Any, columns: Any) -> Any:
    """The number of the diagonal that each element lies on."""
    columns = rows if columns is None else columns
    return ew.subtract(iota(integer(columns)), unsqueezed(iota(integer(rows)), [1]))


@implements(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return cast(ew.equal(_diagonals(N, M), k), dtype_from(dtype))


implements(np.identity)(lambda n, dtype=None: eye(n, dtype=dtype))


@implements(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = None) -> Any:
    return cast(ew.less_equal(_diagonals(N, M), k), dtype_from(dtype))


implements(np.triu)(lambda m, k=0: emit("Trilu", as_array(m), integer(k), upper=1))
implements(np.tril)(lambda m, k=0: emit("Trilu", as_array(m), integer(k), upper=0))


@implements(np.diagonal, method="diagonal", shares=True)
def diagonal(x: Any, offset: Any = 0) -> Any:
    x = as_array(x)
    if rank(x) != 2:
        raise TypeError("it takes a matrix here")
    rows, columns = dims(x)
    top, left = most(minus(0, integer(offset)), 0), most(integer(offset), 0)
    steps = iota(ew.minimum(minus(rows, top), minus(columns, left)))
    places = ew.add(ew.multiply(ew.add(steps, top), columns), ew.add(steps, left))
    return emit("Gather", flat(x), places)


@implements(np.diag, shares=True)
def diag(v: Any, k: Any = 0) -> Any:
    v = as_array(v)
    if rank(v) != 1:
        return diagonal(v, k)
    k = integer(k)
    margin = filled([most(k, minus(0, k))], np.zeros((), v.dtype))
    size = plus(dim(v, 0), dim(margin, 0))
    places = ew.minimum(iota(size), unsqueezed(iota(size), [1]))
    spread = emit("Gather", emit("Concat", v, margin, axis=0), places)
    return ew.select(ew.equal(_diagonals(size, size), k), spread, np.zeros((), v.dtype))


@implements(np.meshgrid)
def meshgrid(*axes: Any, indexing: str = "xy") -> tuple[Any, ...]:
    lines = [flat(as_array(each)) for each in axes]
    order = list(range(len(lines)))
    if indexing == "xy" and len(lines) > 1:
        order[:2] = [1, 0]
    shape = vector(dim(lines[at], 0) for at in order)
    return tuple(
        copied(emit("Expand", unsqueezed(line, [each for each in order if each != axis]), shape))
        for line, axis in zip(lines, order, strict=True)
    )


implements(np.shape)(lambda x: dims(as_array(x)))
implements(np.ndim)(lambda x: rank(as_array(x)))
implements(np.dtype)(dtype_from)
implements(np.issubdtype)(np.issubdtype)
implements(np.finfo)(lambda dtype: np.finfo(dtype_from(dtype)))
implements(np.iinfo)(lambda dtype: np.iinfo(dtype_from(dtype)))
implements(np.isscalar)(lambda x: getattr(x, "shape", ()) == () and not isinstance(x, tuple | list))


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
