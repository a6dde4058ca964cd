"""Functions that combine or order the elements along axes."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, NamedTuple

import torch

from anfer._partial import scalars
from anfer._partial.scalars import require
from anfer._partial.signals import Unsupported
from anfer._torch import layout
from anfer._torch.elementwise import floating, real_dtype
from anfer._torch.table import FUNCTIONAL, FUNCTIONS, METHODS, implements
from anfer._torch.tensors import Tensor, axes_of, axis_of, converted, emit, integer, like, opaque


class Picked(NamedTuple):
    values: Tensor
    indices: Tensor


class Extremes(NamedTuple):
    min: Tensor
    max: Tensor


def _axes(x: Tensor, dim: Any) -> list[int]:
    is_all = dim is None or (isinstance(dim, list | tuple) and not dim)
    return list(range(x.ndim)) if is_all or not x.ndim else axes_of(x, dim)


def reduce(op: str, x: Tensor, dim: Any = None, keepdim: Any = False, dtype: Any = None) -> Tensor:
    """Without an operator, the values are not followed."""
    axes, dtype = _axes(x, dim), dtype or x.dtype
    if op and axes:
        with contextlib.suppress(Unsupported):
            return emit(op, converted(x, dtype), axes, keepdims=int(bool(keepdim)))
    shape = [
        1 if at in axes else size for at, size in enumerate(x.shape) if keepdim or at not in axes
    ]
    return opaque(shape, dtype, x)


def _is_float(x: Tensor) -> bool:
    return bool(x.dtype.is_floating_point or x.dtype.is_complex)


def _accumulate(
    op: str, x: Tensor, dim: Any = None, keepdim: Any = False, dtype: Any = None
) -> Tensor:
    return reduce(op, x, dim, keepdim, dtype or (x.dtype if _is_float(x) else torch.int64))


def _average(
    op: str, x: Tensor, dim: Any = None, keepdim: Any = False, dtype: Any = None
) -> Tensor:
    require(dtype is not None or _is_float(x), "a mean needs floats, and not {}", x)
    return reduce(op, x, dim, keepdim, dtype)


def _test(op: str, x: Tensor, dim: Any = None, keepdim: Any = False) -> Tensor:
    if isinstance(dim, list | tuple) and not dim:
        raise TypeError("it needs an axis here")
    result = reduce(op, converted(x, torch.bool), dim, keepdim)
    return converted(result, torch.uint8) if x.dtype is torch.uint8 else result


def _require_elements(x: Tensor, dim: Any) -> None:
    for axis in _axes(x, dim):
        require(x.size_at(axis) >= 1, "there is no element to choose in {}", x, raises=IndexError)


def _extreme(op: str, x: Tensor, dim: Any = None, keepdim: Any = False) -> Tensor:
    _require_elements(x, dim)
    return reduce(op, x, dim, keepdim)


def _position(x: Tensor, dim: Any = None, keepdim: Any = False) -> Tensor:
    _require_elements(x, dim)
    return reduce("", x, dim, keepdim, torch.int64)


def _pick(op: str, x: Tensor, other: Any = None, keepdim: Any = False, *, dim: Any = None) -> Any:
    """The second argument is another tensor, or an axis."""
    if op and isinstance(other, Tensor):
        return FUNCTIONS["maximum" if op == "ReduceMax" else "minimum"](x, other)
    dim = other if dim is None else dim
    if dim is None:
        # The median of no elements is NaN.
        return _extreme(op, x) if op else reduce(op, x)
    return Picked(_extreme(op, x, dim, keepdim), _position(x, dim, keepdim))


for _name, _function, _op in (
    ("sum", _accumulate, "ReduceSum"),
    ("prod", _accumulate, "ReduceProd"),
    ("nansum", _accumulate, ""),
    ("mean", _average, "ReduceMean"),
    ("nanmean", _average, ""),
    ("all", _test, "ReduceMin"),
    ("any", _test, "ReduceMax"),
    ("amax", _extreme, "ReduceMax"),
    ("amin", _extreme, "ReduceMin"),
    ("max", _pick, "ReduceMax"),
    ("min", _pick, "ReduceMin"),
    ("median", _pick, ""),
    ("nanmedian", _pick, ""),
):
    FUNCTIONS[_name] = functools.partial(_function, _op)
FUNCTIONS["argmax"] = FUNCTIONS["argmin"] = _position
FUNCTIONS["mode"] = lambda x, dim=-1, keepdim=False: _pick("", x, dim, keepdim)
FUNCTIONS["kthvalue"] = lambda x, k, dim=-1, keepdim=False: _pick("", x, dim, keepdim)
FUNCTIONS["count_nonzero"] = lambda x, dim=None: reduce("", x, dim, False, torch.int64)
FUNCTIONS["trace"] = lambda x: _accumulate("", x)


@implements("aminmax")
def _extremes(x: Tensor, dim: Any = None, keepdim: Any = False) -> Extremes:
    return Extremes(*(_extreme(op, x, dim, keepdim) for op in ("ReduceMin", "ReduceMax")))


@implements("logsumexp")
def _log_sum_exp(x: Tensor, dim: Any, keepdim: Any = False) -> Tensor:
    return reduce("ReduceLogSumExp", x, dim, keepdim, floating(x.dtype))


@implements("var std")
def _spread(
    x: Tensor, dim: Any = None, unbiased: Any = True, keepdim: Any = False, correction: Any = 1
) -> Tensor:
    require(_is_float(x), "a variance needs floats, and not {}", x)
    return reduce("", x, None if type(dim) is bool else dim, keepdim, real_dtype(x.dtype))


@implements("var_mean std_mean")
def _spread_and_mean(x: Tensor, *arguments: Any, **keywords: Any) -> tuple[Tensor, Tensor]:
    spread = _spread(x, *arguments, **keywords)
    return spread, opaque(spread.shape, x.dtype, x)


@implements("norm", FUNCTIONAL, METHODS)
@implements("linalg_norm linalg_vector_norm")
def _norm(
    x: Tensor, p: Any = 2, dim: Any = None, keepdim: Any = False, dtype: Any = None, ord: Any = 2
) -> Tensor:
    return reduce("", x, dim, keepdim, real_dtype(dtype or x.dtype))


@implements("linalg_matrix_norm")
def _matrix_norm(x: Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: Any = False) -> Tensor:
    return _norm(x, ord, dim, keepdim)


@implements("quantile nanquantile")
def _quantile(x: Tensor, q: Any, dim: Any = None, keepdim: Any = False, **_: Any) -> Tensor:
    each = reduce("", x, dim, keepdim)
    return opaque([*getattr(q, "shape", ()), *each.shape], x.dtype, each)


@implements("cumsum cumprod logcumsumexp")
def _cumulative(x: Tensor, dim: Any, dtype: Any = None) -> Tensor:
    axis_of(x, dim)
    return converted(like(x), dtype or (x.dtype if _is_float(x) else torch.int64))


@implements("cummax cummin")
@implements("sort")
def _sort(x: Tensor, dim: Any = -1, descending: Any = False, stable: Any = False) -> Picked:
    axis_of(x, dim)
    return Picked(like(x), converted(like(x), torch.int64))


FUNCTIONS["argsort"] = lambda *arguments, **keywords: _sort(*arguments, **keywords).indices


@implements("topk")
def _top(x: Tensor, k: Any, dim: Any = -1, largest: Any = True, sorted: Any = True) -> Picked:
    if not x.ndim:
        return _sort(x)
    k = integer(k)
    require(k <= x.size_at(dim), "{} elements cannot be chosen among {}", k, x.size_at(dim))
    shape = layout.with_size(x, axis_of(x, dim), k)
    return Picked(opaque(shape, x.dtype, x), opaque(shape, torch.int64, x))


@implements("diff")
def _difference(
    x: Tensor, n: Any = 1, dim: Any = -1, prepend: Any = None, append: Any = None
) -> Tensor:
    parts = [x] if n == 0 else [each for each in (prepend, x, append) if each is not None]
    whole = layout.concatenate(parts, dim)
    size = scalars.maximum(whole.size_at(dim) - n, 0)
    return opaque(layout.with_size(whole, axis_of(x, dim), size), whole.dtype, whole)
