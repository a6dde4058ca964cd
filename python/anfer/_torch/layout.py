"""Functions that rearrange, join, cut or pad tensors."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any, cast

import torch

from anfer._partial import scalars
from anfer._partial.scalars import Scalar, proves, require
from anfer._partial.signals import Unsupported
from anfer._partial.state import current
from anfer._partial.values import Partition, Series
from anfer._torch.table import FUNCTIONAL, FUNCTIONS, METHODS, implements
from anfer._torch.tensors import (
    CODES,
    Pieces,
    Rows,
    Shape,
    Tensor,
    axes_of,
    axis_of,
    converted,
    emit,
    emit_all,
    integer,
    like,
    opaque,
    perhaps_itself,
    product,
    require_expands,
    require_rank,
    sizes_of,
)

# More pieces than this are not listed one by one.
_MAX_PIECES = 256
_MAX_CASES = 8


def _is_inferred(size: Any) -> bool:
    """A formula may come to -1 too."""
    return not scalars.is_natural(size) and bool(size == -1)


def _inferred_among(sizes: list[Any]) -> int | None:
    """Find the one size that is -1. A formula that stands there twice cannot be it."""
    nodes = [each.node for each in sizes if type(each) is Scalar]
    numbers = (at for at, each in enumerate(sizes) if type(each) is int and each == -1)
    formulas = (
        at
        for at, each in enumerate(sizes)
        if type(each) is Scalar and nodes.count(each.node) == 1 and _is_inferred(each)
    )
    return next(itertools.chain(numbers, formulas), None)


@implements("reshape")
def reshape(x: Tensor, *sizes: Any, shape: Any = None, size: Any = None) -> Tensor:
    target = sizes_of(sizes or [shape if size is None else size])
    if (at := _inferred_among(target)) is not None:
        target[at] = -1
        for each in target[:at] + target[at + 1 :]:
            require(each >= 1, "no size can be inferred beside one of {}", each)
    return emit("Reshape", x, target, allowzero=1)


@implements("view", METHODS)
def _view(x: Tensor, *sizes: Any, dtype: Any = None, **named: Any) -> Tensor:
    if dtype is None and not (sizes and isinstance(sizes[0], torch.dtype)):
        return reshape(x, *sizes, **named)
    dtype = dtype or sizes[0]
    # A write through either tensor changes the other.
    cast(Any, current.get()).overwritten[CODES[x.dtype]] = float("inf")
    last = [x.size_at(-1) * x.dtype.itemsize // dtype.itemsize] if x.ndim else []
    return opaque((*x.shape[:-1], *last), dtype, x)


FUNCTIONS["ravel"] = lambda x: reshape(x, [product(x.shape)])
METHODS["view_as"] = METHODS["reshape_as"] = lambda x, other: reshape(x, other.shape)


@implements("flatten")
def flatten(x: Tensor, start_dim: Any = 0, end_dim: Any = -1) -> Tensor:
    start, end, shape = axis_of(x, start_dim), axis_of(x, end_dim) + 1, x.shape
    require(start < end, "the first axis to flatten comes after the last")
    if x.ndim and start + 1 == end:
        return x
    return reshape(x, (*shape[:start], product(shape[start:end]), *shape[end:]))


@implements("unflatten")
def _unflatten(x: Tensor, dim: Any, sizes: Any) -> Tensor:
    axis, shape, parts = axis_of(x, dim), x.shape, sizes_of([sizes])
    if (at := _inferred_among(parts)) is not None:
        known = product(parts[:at] + parts[at + 1 :])
        require(known >= 1, "no size can be inferred beside one of {}", known)
        parts[at] = shape[axis] // known
    require(
        product(parts) == shape[axis], "a size of {} is not that of {}", shape[axis], Shape(parts)
    )
    return reshape(x, (*shape[:axis], *parts, *shape[axis + 1 :]))


@implements("unsqueeze")
def unsqueeze(x: Tensor, dim: Any) -> Tensor:
    return emit("Unsqueeze", x, [axis_of(x, dim, 1)])


@implements("squeeze")
def _squeeze(x: Tensor, *dims: Any, dim: Any = None) -> Tensor:
    asked = dim if dim is not None else sizes_of(dims) if dims else list(range(x.ndim))
    axes = [axis for axis in axes_of(x, asked) if x.ndim and x.size_at(axis) == 1]
    return emit("Squeeze", x, axes) if axes else Tensor(x.node)


def _at_least(rank: int, x: Tensor) -> Tensor:
    while x.ndim < rank:
        x = unsqueeze(x, -1 if x.ndim == 2 else 0)
    return x


for _rank in (1, 2, 3):
    FUNCTIONAL[f"atleast_{_rank}d"] = functools.partial(_at_least, _rank)


@implements("permute")
def permute(x: Tensor, *order: Any, dims: Any = None) -> Tensor:
    given = sizes_of(order or [dims])
    require(len(given) == x.ndim, f"an order of {len(given)} axes does not fit {{}}", x)
    axes = tuple(axes_of(x, given))
    require(len(set(axes)) == x.ndim, f"the order {axes} repeats an axis")
    return Tensor(x.node) if axes == tuple(range(x.ndim)) else emit("Transpose", x, perm=axes)


@implements("transpose swapaxes swapdims")
def transpose(x: Tensor, dim0: Any, dim1: Any) -> Tensor:
    swapped = dict(zip(axes_of(x, [dim0, dim1]), axes_of(x, [dim1, dim0]), strict=True))
    return permute(x, [swapped.get(axis, axis) for axis in range(x.ndim)])


@implements("t")
def _transposed_matrix(x: Tensor) -> Tensor:
    require_rank(x, "the tensor", 0, 1, 2)
    return transpose(x, 0, -1)


@implements("movedim moveaxis")
def move(x: Tensor, source: Any, destination: Any) -> Tensor:
    moved = dict(zip(axes_of(x, destination), axes_of(x, source), strict=True))
    others = (axis for axis in range(x.ndim) if axis not in moved.values())
    return permute(x, [moved[at] if at in moved else next(others) for at in range(x.ndim)])


@implements("rot90")
def _rotate(x: Tensor, k: Any = 1, dims: Any = (0, 1)) -> Tensor:
    return like(transpose(x, *dims) if operator.index(k) % 2 else x)


@implements("broadcast_to")
@implements("expand", METHODS)
def expand(x: Tensor, *sizes: Any, size: Any = None) -> Tensor:
    target = sizes_of(sizes or [size])
    require(x.ndim <= len(target), "{} does not fit the shape {}", x, Shape(target))
    own = [None] * (len(target) - x.ndim) + list(x.shape)
    for at, each in enumerate(target):
        if own[at] is not None and _is_inferred(each):
            target[at] = own[at]
    require_expands(x, target)
    # Where a size is 1 only in some runs, the operator's formula would be the longer one.
    pairs = zip(own, target, strict=True)
    is_plain = all(a is None or proves(a == 1) or proves(a == b) for a, b in pairs)
    return emit("Expand", x, target) if is_plain else opaque(target, x.dtype, x)


METHODS["expand_as"] = lambda x, other: expand(x, other.shape)


@implements("broadcast_tensors", FUNCTIONAL)
def broadcast_all(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = functools.reduce(lambda a, b: emit("Expand", a, b.shape), tensors).shape
    return tuple(perhaps_itself(each, emit("Expand", each, shape)) for each in tensors)


@implements("broadcast_shapes", FUNCTIONAL)
def _broadcast_shapes(*shapes: Any) -> Shape:
    return broadcast_all(*(opaque(sizes_of([each]), torch.bool) for each in shapes))[0].shape


@implements("meshgrid", FUNCTIONAL)
def _meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    vectors = list(map(flatten, tensors[0] if isinstance(tensors[0], list | tuple) else tensors))
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = [vectors[at].size_at(0) for at in axes]
    return tuple(
        emit(
            "Expand",
            reshape(each, [size if at == axis else 1 for at, size in enumerate(shape)]),
            shape,
        )
        for each, axis in zip(vectors, axes, strict=True)
    )


@implements("tile")
def _tile(x: Tensor, *counts: Any, dims: Any = None) -> Tensor:
    times = sizes_of(counts or [dims])
    return _repeat(x, [1] * (x.ndim - len(times)) + times)


@implements("repeat", METHODS)
def _repeat(x: Tensor, *counts: Any, repeats: Any = None) -> Tensor:
    times = sizes_of(counts or [repeats])
    require(len(times) >= x.ndim, f"{len(times)} counts are too few for {{}}", x)
    if len(times) > x.ndim:
        x = emit("Unsqueeze", x, list(range(len(times) - x.ndim)))
    return emit("Tile", x, times)


def with_size(x: Tensor, axis: int, size: Any) -> list[Any]:
    return [size if at == axis else each for at, each in enumerate(x.shape)]


@implements("repeat_interleave")
def _repeat_interleave(x: Tensor, repeats: Any, dim: Any = None, output_size: Any = None) -> Tensor:
    x, axis = (flatten(x), 0) if dim is None else (x, axis_of(x, dim))
    if not isinstance(repeats, Tensor) or not repeats.ndim:
        output_size = x.size_at(axis) * integer(repeats)
    size = scalars.unknown(int) if output_size is None else output_size
    return opaque(with_size(x, axis, size), x.dtype, x)


@implements("cat concat concatenate")
def concatenate(tensors: Any, dim: Any = 0) -> Tensor:
    if isinstance(tensors, Rows):
        axis = axis_of(tensors.stack.ndim - 1, dim)
        return flatten(move(tensors.stack, 0, axis), axis, axis + 1)
    if isinstance(tensors, Pieces):
        return tensors.joined(dim)
    tensors = list(tensors)
    require(bool(tensors), "there is nothing to join")
    dtype = functools.reduce(torch.promote_types, [each.dtype for each in tensors])
    # An empty vector joins a tensor of any rank.
    rank = max(each.ndim for each in tensors)
    parts = [each for each in tensors if not (each.ndim == 1 < rank and each.size_at(0) == 0)]
    for each in parts:
        require(each.ndim == rank > 0, "{} and {} cannot be joined", parts[0], each)
    is_stray = rank == 1 and operator.index(integer(dim)) not in (0, -1)
    if all(each.known.shape == (0,) or (is_stray and each.size_at(0) == 0) for each in parts):
        return converted(parts[0], dtype)
    return emit("Concat", *(converted(each, dtype) for each in parts), axis=axis_of(rank, dim))


@implements("stack")
def stack(tensors: Any, dim: Any = 0) -> Tensor:
    if isinstance(tensors, Rows):
        return move(tensors.stack, 0, dim)
    return concatenate([unsqueeze(each, dim) for each in tensors], dim)


FUNCTIONS["vstack"] = lambda tensors: concatenate([_at_least(2, each) for each in tensors])
FUNCTIONS["dstack"] = lambda tensors: concatenate([_at_least(3, each) for each in tensors], 2)


@implements("hstack")
def _stack_columns(tensors: Any) -> Tensor:
    return concatenate([_at_least(1, each) for each in tensors], int(tensors[0].ndim > 1))


@implements("column_stack")
def _columns(tensors: Any) -> Tensor:
    return concatenate(
        [each if each.ndim > 1 else unsqueeze(flatten(each), 1) for each in tensors], 1
    )


def cut(x: Tensor, axis: int, start: Any, end: Any, step: Any = 1) -> Tensor:
    return emit("Slice", x, [start], [end], [axis], [step])


@implements("narrow")
def _narrow(x: Tensor, dim: Any, start: Any, length: Any) -> Tensor:
    size, start, length = x.size_at(dim), integer(start), integer(length)
    start = scalars.where(start < 0, start + size, start)
    fits = scalars.all_of([start >= 0, length >= 0, start + length <= size])
    require(fits, "{} elements from {} on do not fit a size of {}", length, start, size)
    return cut(x, axis_of(x, dim), start, start + length)


@implements("select")
def select(x: Tensor, dim: Any, index: Any) -> Tensor:
    require(x.ndim > 0, "a tensor without axes cannot be indexed", raises=IndexError)
    return emit("Gather", x, integer(index), axis=axis_of(x, dim))


def _pieces(x: Tensor, axis: int, lengths: Sequence[Any]) -> tuple[Tensor, ...]:
    return emit_all("Split", len(lengths), x, list(lengths), axis=axis) if lengths else ()


@implements("unbind")
def unbind(x: Tensor, dim: Any = 0) -> Any:
    count = x.size_at(dim)
    if type(count) is Scalar or count > _MAX_PIECES:
        return Rows(move(x, dim, 0).node)
    return tuple(select(x, dim, at) for at in range(count))


@implements("split split_with_sizes")
def _split(x: Tensor, split_size: Any = None, dim: Any = 0, **named: Any) -> Any:
    (given,) = [split_size] if split_size is not None else named.values()
    axis, size = axis_of(x, dim), x.size_at(dim)
    if isinstance(given, list | tuple):
        return _pieces(x, axis, sizes_of([given]))
    piece = integer(given)
    require(
        scalars.any_of([piece >= 1, size == 0]), "pieces of {} do not add up to {}", piece, size
    )
    if size == 0:
        return (Tensor(x.node),)
    count = (size + piece - 1) // piece
    if type(count) is int and count <= _MAX_PIECES:
        return _pieces(x, axis, [piece] * (count - 1) + [size - piece * (count - 1)])
    if type(piece) is int and piece == 1:
        return Rows(unsqueeze(move(x, axis, 0), axis + 1).node)

    def length_at(at: Any) -> Any:
        return scalars.minimum(size - at * piece, piece)

    def piece_at(at: Any) -> Tensor:
        return Tensor(opaque(with_size(x, axis, length_at(at)), x.dtype, x).node, None)

    return Series(count, piece_at, Partition(length_at, size))


FUNCTIONAL["split"] = _split


@implements("chunk unsafe_chunk")
def _chunk(x: Tensor, chunks: Any, dim: Any = 0) -> Any:
    chunks, size = operator.index(integer(chunks)), x.size_at(dim)
    require(chunks >= 1, "there cannot be {} chunks", chunks)
    piece = (size + chunks - 1) // chunks
    if type(size) is Scalar and chunks > _MAX_CASES and not proves(size % chunks == 0):
        return _split(x, piece, dim)
    # A short axis gives fewer pieces than were asked for.
    fits = (count for count in range(chunks, 1, -1) if piece * (count - 1) < size or size == 0)
    count = next(fits, 1)
    return _pieces(x, axis_of(x, dim), [piece] * (count - 1) + [size - piece * (count - 1)])


@implements("tensor_split")
def _tensor_split(x: Tensor, sections: Any = None, dim: Any = 0, *, indices: Any = None) -> Any:
    axis, size = axis_of(x, dim), x.size_at(dim)
    sections = indices if sections is None else sections
    if isinstance(sections, list | tuple):
        return tuple(cut(x, axis, *ends) for ends in itertools.pairwise([0, *sections, size]))
    if isinstance(sections, Tensor):
        raise Unsupported("a split at the elements of a tensor is not supported")
    count = operator.index(sections)
    return _pieces(x, axis, [(size + count - 1 - at) // count for at in range(count)])


FUNCTIONS["vsplit"] = _tensor_split
FUNCTIONS["hsplit"] = lambda x, sections: _tensor_split(x, sections, int(x.ndim > 1))
FUNCTIONS["dsplit"] = lambda x, sections: _tensor_split(x, sections, 2)


@implements("pad", FUNCTIONS, FUNCTIONAL)
def _pad(x: Tensor, pad: Any, mode: str = "constant", value: Any = None) -> Tensor:
    amounts = sizes_of([pad])
    is_paired = len(amounts) % 2 == 0 and len(amounts) <= 2 * x.ndim
    require(is_paired, f"{len(amounts)} amounts of padding do not fit {{}}", x)
    axes = [x.ndim - 1 - at for at in range(len(amounts) // 2)]
    for axis, before, after in zip(axes, amounts[::2], amounts[1::2], strict=True):
        size, most = x.size_at(axis), scalars.maximum(before, after)
        if mode in ("reflect", "circular"):
            fits = most < size if mode == "reflect" else most <= size
            require(fits, f"a {mode} padding of {{}} does not fit a size of {{}}", most, size)
    return emit("Pad", x, [*amounts[::2], *amounts[1::2]], None, axes) if axes else like(x)


FUNCTIONS["constant_pad_nd"] = lambda x, pad, value=0: _pad(x, pad)


@implements("unfold", METHODS)
def _unfold(x: Tensor, dimension: Any, size: Any, step: Any) -> Tensor:
    axis, whole = axis_of(x, dimension), x.size_at(dimension)
    require(size <= whole, "a window of {} does not fit in a size of {}", size, whole)
    return opaque([*with_size(x, axis, (whole - size) // step + 1), size], x.dtype, x)


@implements("as_strided")
def _as_strided(x: Tensor, size: Any, stride: Any, storage_offset: Any = None) -> Tensor:
    return opaque(size, x.dtype, x)


@implements("pixel_shuffle")
def _pixel_shuffle(x: Tensor, upscale_factor: Any) -> Tensor:
    (*rest, channels, height, width), factor = x.shape, upscale_factor
    require(
        channels % (factor * factor) == 0,
        "{} channels do not fill blocks of {}",
        channels,
        factor * factor,
    )
    return opaque(
        [*rest, channels // (factor * factor), height * factor, width * factor], x.dtype, x
    )


@implements("pixel_unshuffle")
def _pixel_unshuffle(x: Tensor, downscale_factor: Any) -> Tensor:
    (*rest, channels, height, width), factor = x.shape, downscale_factor
    for size in (height, width):
        require(size % factor == 0, "a size of {} is not a multiple of {}", size, factor)
    return opaque(
        [*rest, channels * factor * factor, height // factor, width // factor], x.dtype, x
    )


@implements("channel_shuffle")
def _channel_shuffle(x: Tensor, groups: Any) -> Tensor:
    require(x.size_at(1) % groups == 0, "{} channels do not make {} groups", x.size_at(1), groups)
    return like(x)


@implements("glu", FUNCTIONS, FUNCTIONAL)
def _gated(x: Tensor, dim: Any = -1) -> Tensor:
    size = x.size_at(dim)
    require(size % 2 == 0, "a size of {} cannot be halved", size)
    value, gate = _pieces(x, axis_of(x, dim), [size // 2] * 2)
    return emit("Mul", value, emit("Sigmoid", gate))


@implements("diagonal")
def _diagonal(x: Tensor, offset: Any = 0, dim1: Any = 0, dim2: Any = 1) -> Tensor:
    axes = axes_of(x, [dim1, dim2])
    rows = x.size_at(dim1) - scalars.maximum(-offset, 0)
    columns = x.size_at(dim2) - scalars.maximum(offset, 0)
    kept = [size for at, size in enumerate(x.shape) if at not in axes]
    return opaque([*kept, scalars.maximum(scalars.minimum(rows, columns), 0)], x.dtype, x)


@implements("diag_embed")
def _diagonal_matrices(x: Tensor, offset: Any = 0, dim1: Any = -2, dim2: Any = -1) -> Tensor:
    side = x.size_at(-1) + abs(offset)
    return move(opaque([*x.shape[:-1], side, side], x.dtype, x), [-2, -1], [dim1, dim2])


@implements("diag")
def _diag(x: Tensor, diagonal: Any = 0) -> Tensor:
    require_rank(x, "the tensor", 1, 2)
    return (_diagonal_matrices if x.ndim == 1 else _diagonal)(x, diagonal)
