"""Subscripts, and the functions that read or write at indices."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch

from anfer._partial import scalars
from anfer._partial.scalars import require
from anfer._torch import creation, layout
from anfer._torch.table import FUNCTIONAL, FUNCTIONS, METHODS, implements
from anfer._torch.tensors import (
    Tensor,
    axis_of,
    converted,
    emit,
    integer,
    like,
    opaque,
    require_dtype,
    require_expands,
    require_rank,
)

_END = 2**63 - 1
# A list of this many items is always one index.
_MIN_DATA = 32
_MASKS = (torch.bool, torch.uint8)


def _positions(index: Tensor) -> Tensor:
    is_integral = index.dtype in (torch.int64, torch.int32)
    require(is_integral, "indices must be of int64 or int32, but are {}", index, raises=IndexError)
    return converted(index, torch.int64)


@implements("nonzero argwhere")
def nonzero(x: Tensor, as_tuple: bool = False) -> Any:
    if not x.ndim and not as_tuple:
        return opaque([nonzero(x, as_tuple=True)[0].size_at(0), 0], torch.int64)
    found = emit("NonZero", converted(x if x.ndim else layout.flatten(x), torch.bool))
    return layout.unbind(found) if as_tuple else layout.transpose(found, 0, 1)


def _as_key(key: Any) -> Any:
    if isinstance(key, list | tuple | range | np.ndarray) or scalars.kind_of(key) is bool:
        made = creation.tensor(key)
        return converted(made, torch.int64) if made.known.shape == (0,) else made
    is_number = isinstance(key, Tensor) and not key.ndim and key.dtype not in _MASKS
    if is_number and key.dtype.is_floating_point:
        _positions(key)
    return integer(key) if is_number else key


def _width(key: Any) -> int:
    """Count the axes that a key takes."""
    if key is None or key is Ellipsis:
        return 0
    return key.ndim if isinstance(key, Tensor) and key.dtype in _MASKS else 1


def _keys_of(x: Tensor, index: Any) -> list[Any]:
    is_short = isinstance(index, list) and len(index) < _MIN_DATA
    holds_keys = is_short and any(scalars.kind_of(each) is None for each in index)
    keys = list(map(_as_key, index if isinstance(index, tuple) or holds_keys else [index]))
    spare = x.ndim - sum(map(_width, keys))
    require(spare >= 0, "there are too many indices for {}", x, raises=IndexError)
    dots = next((at for at, each in enumerate(keys) if each is Ellipsis), None)
    if dots is not None:
        keys[dots : dots + 1] = [slice(None)] * spare
    return keys


def _sliced(x: Tensor, axis: int, key: slice) -> Tensor:
    if key.start is None and key.stop is None and key.step is None:
        return x
    limits = ((key.start, 0), (key.stop, _END), (key.step, 1))
    start, end, step = (otherwise if each is None else integer(each) for each, otherwise in limits)
    require(step >= 1, "a step must be positive, but is {}", step, raises=ValueError)
    return layout.cut(x, axis, start, end, step)


@implements("__getitem__", METHODS)
def subscript(x: Tensor, index: Any) -> Tensor:
    axis = 0
    arrays: dict[int, Tensor] = {}
    for key in _keys_of(x, index):
        if key is None:
            x = layout.unsqueeze(x, axis)
        elif type(key) is slice:
            x = _sliced(x, axis, key)
        elif not isinstance(key, Tensor):
            x, axis = layout.select(x, axis, key), axis - 1
        elif key.dtype not in _MASKS:
            arrays[axis] = _positions(key)
        else:
            x = x if key.ndim else layout.unsqueeze(x, axis)
            for at, size in enumerate(key.shape):
                own = x.size_at(axis + at)
                require(
                    size == own,
                    "a mask of size {} does not fit a size of {}",
                    size,
                    own,
                    raises=IndexError,
                )
            arrays.update(enumerate(nonzero(key, as_tuple=True), axis))
            axis += max(key.ndim, 1) - 1
        axis += 1
    return _gathered(x, arrays) if arrays else Tensor(x.node)


def _gathered(x: Tensor, arrays: dict[int, Tensor]) -> Tensor:
    first = min(arrays)
    kept = [size for at, size in enumerate(x.shape) if at not in arrays]
    # PyTorch checks no index if the result is empty.
    if len(arrays) == 1 and all(scalars.proves(size >= 1) for size in kept):
        return emit("Gather", x, arrays[first], axis=first)
    common = functools.reduce(lambda a, b: emit("Expand", a, b.shape), arrays.values())
    # Indices that other axes separate put their own axes first.
    at = first if max(arrays) - first < len(arrays) else 0
    return opaque([*kept[:at], *common.shape, *kept[at:]], x.dtype, x, common)


@implements("__setitem__", METHODS)
def _assign(x: Tensor, index: Any, value: Any) -> None:
    _put(x, index, value)
    FUNCTIONS["_overwrite"](x, x)


def _put(x: Tensor, index: Any, value: Any) -> None:
    shape = subscript(x, index).shape
    if isinstance(value, Tensor):
        require_expands(value, [1] * (value.ndim - len(shape)) + list(shape))


@implements("index_put")
def _index_put(x: Tensor, indices: Any, values: Tensor, accumulate: bool = False) -> Tensor:
    _put(x, tuple(indices), values)
    return like(x)


@implements("index_select")
def _index_select(x: Tensor, dim: Any, index: Tensor) -> Tensor:
    require_rank(index, "the index", 0, 1)
    if not x.ndim:
        return like(x)
    return emit("Gather", x, layout.flatten(_positions(index)), axis=axis_of(x, dim))


@implements("gather")
def _gather(x: Tensor, dim: Any, index: Tensor, sparse_grad: bool = False) -> Tensor:
    if not x.ndim or not index.ndim or 0 in index.known.shape:
        return opaque(index.shape, x.dtype, x, index)
    require(x.ndim == index.ndim, "{} and its index {} must have one rank", x, index)
    return emit("GatherElements", x, _positions(index), axis=axis_of(x, dim))


@implements("take_along_dim")
def _take_along(x: Tensor, indices: Tensor, dim: Any = None) -> Tensor:
    if dim is None:
        return opaque([indices.shape.numel()], x.dtype, x, indices)
    others = layout.with_size(x, axis_of(x, dim), 1)
    return opaque(emit("Expand", indices, others).shape, x.dtype, x, indices)


FUNCTIONS["take"] = lambda x, index: opaque(index.shape, x.dtype, x, index)


@implements("scatter scatter_add scatter_reduce")
def _scatter(x: Tensor, dim: Any, index: Tensor, src: Any = None, *_: Any, **__: Any) -> Tensor:
    axis_of(x, dim)
    require_dtype(x, src if isinstance(src, Tensor) else None)
    return like(x)


@implements("index_add index_copy index_reduce")
def _index_add(x: Tensor, dim: Any, index: Tensor, source: Tensor, *_: Any, **__: Any) -> Tensor:
    require_dtype(x, source)
    if source.ndim:
        count, rows = index.shape.numel(), source.size_at(dim)
        require(count == rows, "there are {} indices for {} rows", count, rows)
    return like(x)


FUNCTIONS["index_fill"] = lambda x, dim, index, value: like(x)


@implements("masked_select")
def _masked_select(x: Tensor, mask: Tensor) -> Tensor:
    x, mask = map(layout.flatten, layout.broadcast_all(x, mask))
    return subscript(x, mask)


@implements("embedding", FUNCTIONAL)
def _embedding(
    x: Tensor, weight: Tensor, padding_idx: Any = None, max_norm: Any = None, *_: Any, **__: Any
) -> Tensor:
    require_rank(weight, "the table", 2)
    if max_norm is not None:
        FUNCTIONS["_overwrite"](weight, weight)
        weight = like(weight)
    return emit("Gather", weight, _positions(x), axis=0)


FUNCTIONS["embedding"] = lambda weight, indices, *_, **__: _embedding(indices, weight)


@implements("embedding_bag", FUNCTIONAL)
def _embedding_bag(
    x: Tensor,
    weight: Tensor,
    offsets: Any = None,
    *settings: Any,
    include_last_offset: bool = False,
    **_: Any,
) -> Tensor:
    # PyTorch still takes the two in their former order.
    x, weight = (
        (weight, x) if x.dtype.is_floating_point and weight.dtype is torch.int64 else (x, weight)
    )
    require_rank(_positions(x), "the input", 1, 2)
    has_end = settings[6] if len(settings) > 6 else include_last_offset
    bags = x.size_at(0) if x.ndim == 2 else offsets.size_at(0) - has_end
    return opaque([bags, weight.size_at(1)], weight.dtype, x, weight)


@implements("slice_scatter select_scatter diagonal_scatter")
def _write_part(x: Tensor, src: Tensor, *_: Any, **__: Any) -> Tensor:
    return like(x)


def _triangle_indices(
    is_lower: bool, row: Any, col: Any, offset: Any = 0, dtype: Any = None, **_: Any
) -> Tensor:
    def below(diagonal: Any) -> Any:
        """Count the elements of the matrix up to this diagonal, as a triangle less two corners."""
        sides = [scalars.maximum(row + diagonal - cut, 0) for cut in (0, row, col, row + col)]
        whole, first, second, both = (side * (side + 1) for side in sides)
        return (whole - first - second + both) // 2

    count = below(offset) if is_lower else row * col - below(offset - 1)
    return opaque([2, count], dtype or torch.int64)


FUNCTIONS["tril_indices"] = functools.partial(_triangle_indices, True)
FUNCTIONS["triu_indices"] = functools.partial(_triangle_indices, False)


@implements("one_hot")
def _one_hot(x: Tensor, num_classes: Any = -1) -> Tensor:
    require(x.dtype is torch.int64, "classes must be of int64, but are {}", x)
    count = scalars.unknown(int) if integer(num_classes) == -1 else num_classes
    return opaque([*x.shape, count], torch.int64, x)


@implements("unique unique_consecutive", FUNCTIONAL, METHODS)
def _unique(
    x: Tensor,
    *,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: Any = None,
    sorted: bool = True,
) -> Any:
    count = scalars.unknown(int)
    shape = [count] if dim is None else layout.with_size(x, axis_of(x, dim), count)
    inverse = x.shape if dim is None else [x.size_at(dim)]
    wanted = [
        each
        for each, is_wanted in ((inverse, return_inverse), ([count], return_counts))
        if is_wanted
    ]
    values = opaque(shape, x.dtype, x)
    return (values, *(opaque(each, torch.int64, x) for each in wanted)) if wanted else values


FUNCTIONS["histc"] = lambda x, bins=100, min=0, max=0: opaque([bins], x.dtype, x)


@implements("bincount")
def _bincount(x: Tensor, weights: None = None, minlength: Any = 0) -> Tensor:
    if weights is not None:
        raise TypeError("it takes no weights here")
    return opaque([scalars.unknown(int)], torch.int64, x)
