"""Convolutions, pools and resampling."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from anfer._partial import scalars
from anfer._partial.scalars import require
from anfer._partial.state import current
from anfer._partial.values import is_symbolic
from anfer._torch import layout
from anfer._torch.table import FUNCTIONAL, FUNCTIONS, implements
from anfer._torch.tensors import (
    Tensor,
    converted,
    emit,
    integer,
    like,
    opaque,
    product,
    require_dtype,
    require_rank,
)

_CHANNELS = "the input has {} channels, but the layer takes {}"
_TOO_SMALL = "a window of {} does not fit in a padded size of {}"


def _per_axis(count: int, value: Any) -> tuple[Any, ...]:
    values = list(value) if isinstance(value, list | tuple) else [value]
    require(len(values) in (1, count), f"{len(values)} numbers do not fit {count} axes")
    return tuple(None if each is None else integer(each) for each in values) * (
        count // len(values)
    )


def _batched(
    function: Callable[..., Any], count: int, x: Tensor, /, *rest: Any, **named: Any
) -> Any:
    """Let a function over `count` axes take a single example too."""
    require_rank(x, "the input", count + 1, count + 2)
    if x.ndim == count + 2:
        return function(count, x, *rest, **named)
    result = function(count, layout.unsqueeze(x, 0), *rest, **named)
    if isinstance(result, Tensor):
        return layout.select(result, 0, 0)
    return tuple(layout.select(each, 0, 0) for each in result)


def _count(size: Any, reach: Any, stride: Any, before: Any, after: Any) -> Any:
    """Give the number of windows along an axis, of which there must be one."""
    padded = size + (before + after)
    require(reach <= padded, _TOO_SMALL, reach, padded)
    return (padded - reach) // stride + 1


def _reaches(kernel: Sequence[Any], dilations: Sequence[Any]) -> list[Any]:
    return [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]


def _convolve(
    count: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Tensor:
    require_rank(weight, "the weight", count + 2)
    require(
        x.size_at(1) == weight.size_at(1) * groups,
        _CHANNELS,
        x.size_at(1),
        weight.size_at(1) * groups,
    )
    require_dtype(x, weight)
    strides, dilations = _per_axis(count, stride), _per_axis(count, dilation)
    reaches = _reaches(weight.shape[2:], dilations)
    if isinstance(padding, str):
        totals = [reach - 1 if padding == "same" else 0 for reach in reaches]
        pads = (*(each // 2 for each in totals), *(each - each // 2 for each in totals))
    else:
        pads = _per_axis(count, padding) * 2
    if x.dtype.is_floating_point and not is_symbolic((strides, dilations, pads, groups)):
        settings = {"strides": strides, "dilations": dilations, "pads": pads, "group": groups}
        return emit("Conv", x, weight, bias, **settings)
    sizes = list(map(_count, x.shape[2:], reaches, strides, pads[:count], pads[count:]))
    work = x.size_at(0) * product(sizes) * weight.shape.numel()
    current.get().code.add_work(scalars.node_of(work).type)
    return opaque([x.size_at(0), weight.size_at(0), *sizes], x.dtype, x, weight)


def _convolve_transposed(
    count: int,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Tensor:
    require_rank(weight, "the weight", count + 2)
    require(x.size_at(1) == weight.size_at(0), _CHANNELS, x.size_at(1), weight.size_at(0))
    require_dtype(x, weight)
    strides, pads, extras, dilations = (
        _per_axis(count, each) for each in (stride, padding, output_padding, dilation)
    )
    if x.dtype.is_floating_point and not is_symbolic((strides, pads, extras, dilations, groups)):
        settings = {"strides": strides, "dilations": dilations, "pads": pads * 2, "group": groups}
        return emit("ConvTranspose", x, weight, bias, output_padding=extras, **settings)
    parts = zip(
        x.shape[2:], strides, _reaches(weight.shape[2:], dilations), pads, extras, strict=True
    )
    sizes = [(size - 1) * step + reach - 2 * pad + extra for size, step, reach, pad, extra in parts]
    work = x.shape.numel() * product(weight.shape[1:])
    current.get().code.add_work(scalars.node_of(work).type)
    return opaque([x.size_at(0), weight.size_at(1) * groups, *sizes], x.dtype, x, weight)


def _pool(
    count: int,
    x: Tensor,
    kernel_size: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    rounds_up: Any,
) -> Tensor:
    """ONNX's pools give a result even where no window fits, so their sizes are not these."""
    kernel, pads = _per_axis(count, kernel_size), _per_axis(count, padding)
    has_stride = stride is not None and not (isinstance(stride, list | tuple) and not stride)
    strides = _per_axis(count, stride) if has_stride else kernel
    sizes = []
    for size, reach, step, pad in zip(
        x.shape[2:], _reaches(kernel, _per_axis(count, dilation)), strides, pads, strict=True
    ):
        require(
            scalars.all_of([reach >= 1, step >= 1]), "a window of {} cannot move by {}", reach, step
        )
        # To round up is to pad the end further, but no window starts in the padding.
        after = scalars.minimum(pad + step, reach) - 1 if rounds_up else pad
        sizes.append(_count(size, reach, step, pad, after))
    return opaque([*x.shape[:2], *sizes], x.dtype, x)


def _with_indices(result: Tensor, is_wanted: Any) -> Any:
    return (result, converted(like(result), torch.int64)) if is_wanted else result


def _max_pool(
    count: int,
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: Any = False,
    return_indices: Any = False,
) -> Any:
    return _with_indices(
        _pool(count, x, kernel_size, stride, padding, dilation, ceil_mode), return_indices
    )


def _average_pool(
    count: int,
    x: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: Any = False,
    *_: Any,
    **__: Any,
) -> Tensor:
    return _pool(count, x, kernel_size, stride, padding, 1, ceil_mode)


def _adaptive_pool(count: int, x: Tensor, output_size: Any, return_indices: Any = False) -> Any:
    pairs = zip(_per_axis(count, output_size), x.shape[2:], strict=True)
    sizes = [own if asked is None else asked for asked, own in pairs]
    return _with_indices(opaque([*x.shape[:2], *sizes], x.dtype, x), return_indices)


def _unpool(count: int, x: Tensor, indices: Tensor, output_size: Any, *_: Any) -> Tensor:
    return opaque([*x.shape[:2], *_per_axis(count, output_size)], x.dtype, x, indices)


for _axes in (1, 2, 3):
    for _name, _function, _tables in (
        ("conv", _convolve, [FUNCTIONS]),
        ("conv_transpose", _convolve_transposed, [FUNCTIONS]),
        ("avg_pool", _average_pool, [FUNCTIONS]),
        ("max_unpool", _unpool, [FUNCTIONS]),
        ("max_pool", _max_pool, [FUNCTIONS, FUNCTIONAL]),
        ("adaptive_max_pool", _adaptive_pool, [FUNCTIONAL]),
    ):
        implements(f"{_name}{_axes}d", *_tables)(functools.partial(_batched, _function, _axes))


def _adaptive_average(count: int, x: Tensor, output_size: Any) -> Tensor:
    """A pool to one element is a mean, which takes any rank."""
    is_odd = x.ndim >= count and x.ndim - count not in (1, 2)
    if is_odd and all(each == 1 for each in _per_axis(count, output_size)):
        return opaque([*x.shape[:-count], *[1] * count], x.dtype, x)
    return _batched(_adaptive_pool, count, x, output_size)  # type: ignore[no-any-return]


for _axes in (1, 2, 3):
    implements(f"adaptive_avg_pool{_axes}d", FUNCTIONS, FUNCTIONAL)(
        functools.partial(_adaptive_average, _axes)
    )


def _blocks(
    sizes: Sequence[Any], kernel_size: Any, dilation: Any, padding: Any, stride: Any
) -> Any:
    reaches, pads = (
        _reaches(_per_axis(2, kernel_size), _per_axis(2, dilation)),
        _per_axis(2, padding),
    )
    return product(map(_count, sizes, reaches, _per_axis(2, stride), pads, pads))


@implements("unfold", FUNCTIONAL)
def _unfold(
    x: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    require_rank(x, "the input", 3, 4)
    rows = x.size_at(-3) * product(_per_axis(2, kernel_size))
    return opaque(
        [*x.shape[:-3], rows, _blocks(x.shape[-2:], kernel_size, dilation, padding, stride)],
        x.dtype,
        x,
    )


@implements("fold", FUNCTIONAL)
def _fold(
    x: Tensor,
    output_size: Any,
    kernel_size: Any,
    dilation: Any = 1,
    padding: Any = 0,
    stride: Any = 1,
) -> Tensor:
    require_rank(x, "the input", 2, 3)
    sizes, area = _per_axis(2, output_size), product(_per_axis(2, kernel_size))
    blocks = _blocks(sizes, kernel_size, dilation, padding, stride)
    require(x.size_at(-2) % area == 0, "{} rows do not make blocks of {}", x.size_at(-2), area)
    require(x.size_at(-1) == blocks, "there are {} columns for {} blocks", x.size_at(-1), blocks)
    return opaque([*x.shape[:-2], x.size_at(-2) // area, *sizes], x.dtype, x)


def _scaled(size: Any, factor: Any) -> Any:
    if scalars.kind_of(factor) is int or (type(factor) is float and factor.is_integer()):
        return size * scalars.cast(factor, int)
    return scalars.cast(size * factor, int)


@implements("interpolate upsample", FUNCTIONAL)
def _interpolate(
    x: Tensor, size: Any = None, scale_factor: Any = None, mode: str = "nearest", *_: Any, **__: Any
) -> Tensor:
    ranks = {"linear": [3], "bilinear": [4], "bicubic": [4], "trilinear": [5]}.get(mode, [3, 4, 5])
    require_rank(x, f"the input of a {mode} interpolation", *ranks)
    require(
        (size is None) != (scale_factor is None), "give either a size or a scale", raises=ValueError
    )
    given = scale_factor if size is None else size
    each = list(given) if isinstance(given, list | tuple) else [given] * (x.ndim - 2)
    require(len(each) == x.ndim - 2, f"{len(each)} sizes do not fit {{}}", x, raises=ValueError)
    sizes = list(map(_scaled, x.shape[2:], each) if size is None else map(integer, each))
    for new in sizes if mode != "area" else ():
        require(new >= 1, "the result cannot have a size of {}", new)
    return opaque([*x.shape[:2], *sizes], x.dtype, x)


@implements("grid_sample", FUNCTIONAL)
def _grid_sample(x: Tensor, grid: Tensor, *_: Any, **__: Any) -> Tensor:
    require_rank(grid, "the grid", x.ndim)
    return emit("GridSample", x, grid)


@implements("affine_grid", FUNCTIONAL)
def _affine_grid(theta: Tensor, size: Any, align_corners: Any = None) -> Tensor:
    return opaque([size[0], *size[2:], len(size) - 2], theta.dtype, theta)
