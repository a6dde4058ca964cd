"""Products of matrices, attention, and recurrent layers."""

from __future__ import annotations

import functools
import itertools
import string
from collections.abc import Sequence
from typing import Any

import torch

from anfer._partial import scalars
from anfer._partial.scalars import require
from anfer._partial.state import current
from anfer._torch import layout
from anfer._torch.elementwise import broadcast, floating, pointwise, real_dtype, result_type
from anfer._torch.reductions import reduce
from anfer._torch.table import FUNCTIONAL, FUNCTIONS, implements
from anfer._torch.tensors import (
    Tensor,
    axes_of,
    converted,
    emit,
    like,
    opaque,
    require_dtype,
    require_expands,
    require_rank,
)

_FEATURES = "the input has {} features, but the layer takes {}"


def _multiplied(op: str, dtype: Any, *operands: Tensor, **attributes: Any) -> Tensor:
    """ONNX multiplies in fewer dtypes than PyTorch does."""
    if dtype in (torch.float32, torch.float64, torch.float16):
        return emit(op, *(converted(each, dtype) for each in operands), **attributes)
    return converted(like(_multiplied(op, torch.float32, *operands, **attributes)), dtype)


@implements("matmul linalg_matmul")
def matmul(x: Tensor, other: Tensor) -> Tensor:
    require(x.ndim > 0 and other.ndim > 0, "{} and {} must both have axes", x, other)
    require_dtype(x, other)
    return _multiplied("MatMul", x.dtype, x, other)


def _of_ranks(ranks: tuple[int, int], x: Tensor, other: Any = None, **named: Tensor) -> Tensor:
    (other,) = [other] if other is not None else named.values()
    for each, rank in zip((x, other), ranks, strict=True):
        require_rank(each, "a factor", rank)
    if ranks == (3, 3):
        sizes = x.size_at(0), other.size_at(0)
        require(sizes[0] == sizes[1], "batches of {} and {} must be equal", *sizes)
    return matmul(x, other)


def _added(
    ranks: tuple[int, int], x: Tensor, *factors: Any, beta: Any = 1, alpha: Any = 1, **named: Any
) -> Tensor:
    result = _of_ranks(ranks, *factors, *(named[key] for key in sorted(named)))
    require_expands(x, result.shape)
    return like(result)


for _name, _ranks in {
    "mm": (2, 2),
    "bmm": (3, 3),
    "mv": (2, 1),
    "dot": (1, 1),
    "vdot": (1, 1),
}.items():
    FUNCTIONS[_name] = functools.partial(_of_ranks, _ranks)
for _name, _ranks in {"addmm": (2, 2), "baddbmm": (3, 3), "addmv": (2, 1)}.items():
    FUNCTIONS[_name] = functools.partial(_added, _ranks)


@implements("linear")
def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    require(x.ndim > 0, "the input must have axes, but is {}", x)
    require(x.size_at(-1) == weight.size_at(-1), _FEATURES, x.size_at(-1), weight.size_at(-1))
    require_dtype(x, weight)
    result = matmul(x, layout.transpose(weight, 0, -1))
    return result if bias is None else pointwise("Add", x.dtype, result, bias)


@implements("bilinear")
def _bilinear(x: Tensor, other: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    for at, each in enumerate((x, other), 1):
        require(
            each.size_at(-1) == weight.size_at(at), _FEATURES, each.size_at(-1), weight.size_at(at)
        )
    return einsum("...i,oij,...j->...o", x, weight, other)


@implements("_grouped_mm")
def _grouped(
    x: Tensor, other: Tensor, offs: Any = None, bias: Any = None, out_dtype: Any = None
) -> Tensor:
    """Groups of rows are multiplied, each by a matrix of its own."""
    if (x.ndim, other.ndim) != (2, 3):
        raise TypeError("it takes only rows and a batch of matrices here")
    one = opaque(other.shape[1:], other.dtype, other)
    return converted(matmul(x, one), out_dtype or x.dtype)


@implements("outer ger")
def _outer(x: Tensor, vec2: Tensor) -> Tensor:
    for each in (x, vec2):
        require_rank(each, "a factor", 1)
    return pointwise("Mul", result_type(x, vec2), layout.unsqueeze(x, 1), vec2)


@implements("einsum", FUNCTIONS, FUNCTIONAL)
def einsum(equation: str, *operands: Any) -> Tensor:
    tensors = operands[0] if isinstance(operands[0], list | tuple) else operands
    dtype = functools.reduce(torch.promote_types, [each.dtype for each in tensors])
    # A sum over the axis of one factor alone widens integers.
    if not (dtype.is_floating_point or dtype.is_complex or dtype is torch.int64):
        raise TypeError("it takes no narrow integers here")
    return _multiplied("Einsum", dtype, *tensors, equation=equation.strip())


@implements("tensordot", FUNCTIONAL)
def _tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    pairs = (list(range(-dims, 0)), list(range(dims))) if type(dims) is int else dims
    left, right = list(string.ascii_lowercase[: a.ndim]), list(string.ascii_uppercase[: b.ndim])
    for i, j in zip(axes_of(a, pairs[0]), axes_of(b, pairs[1]), strict=True):
        right[j] = left[i]
    kept = [each for each in (*left, *right) if (each in left) != (each in right)]
    return einsum(f"{''.join(left)},{''.join(right)}->{''.join(kept)}", a, b)


@implements("inner")
def _inner(x: Tensor, other: Tensor) -> Tensor:
    return _tensordot(x, other, ([-1], [-1])) if x.ndim and other.ndim else x * other  # type: ignore[operator]


@implements("kron")
def _kronecker(x: Tensor, other: Tensor) -> Tensor:
    pairs = itertools.zip_longest(reversed(x.shape), reversed(other.shape), fillvalue=1)
    return opaque([a * b for a, b in pairs][::-1], result_type(x, other), x, other)


@implements("linalg_vecdot")
def _vector_dot(x: Tensor, y: Tensor, dim: Any = -1) -> Tensor:
    return reduce("", broadcast(x.dtype, x, y), dim)


@implements("dist")
def _dist(x: Tensor, other: Tensor, p: Any = 2) -> Tensor:
    return reduce("", _pairwise_distance(x, other))


@implements("cosine_similarity")
def _cosine_similarity(x: Tensor, other: Tensor, dim: Any = 1, eps: float = 0) -> Tensor:
    return reduce("", broadcast(floating(result_type(x, other)), x, other), dim)


@implements("pairwise_distance")
def _pairwise_distance(
    x: Tensor, other: Tensor, p: Any = 2, eps: float = 0, keepdim: bool = False
) -> Tensor:
    return reduce("", broadcast(floating(real_dtype(result_type(x, other))), x, other), -1, keepdim)


@implements("cdist", FUNCTIONAL)
def _distances(x: Tensor, other: Tensor, p: Any = 2, compute_mode: Any = None) -> Tensor:
    return like(matmul(x, layout.transpose(other, -1, -2)))


@implements("cross linalg_cross")
def _cross(x: Tensor, other: Tensor, dim: Any = -1) -> Tensor:
    return broadcast(x.dtype, x, other)


@implements("scaled_dot_product_attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: Any = 0.0,
    is_causal: Any = False,
    scale: Any = None,
    enable_gqa: Any = False,
) -> Tensor:
    if enable_gqa:
        heads = query.size_at(-3)
        for each in (key, value):
            require(
                heads % each.size_at(-3) == 0, "{} heads cannot share {}", heads, each.size_at(-3)
            )
        key, value = (
            opaque(layout.with_size(t, t.ndim - 3, heads), t.dtype, t) for t in (key, value)
        )
    scores = matmul(query, layout.transpose(key, -1, -2))
    if attn_mask is not None:
        require_expands(attn_mask, scores.shape)
    return matmul(like(scores), value)


def _count_work(rows: Any, weights: Sequence[Tensor]) -> None:
    each = sum(weight.shape.numel() for weight in weights if weight.ndim == 2)
    current.get().code.add_work(scalars.node_of(rows * each).type)


def _recurrent(
    x: Tensor,
    state: Any,
    weights: Sequence[Tensor],
    has_biases: bool,
    layers: int,
    dropout: Any,
    training: Any,
    is_bidirectional: bool,
    is_batch_first: bool,
) -> tuple[Tensor, ...]:
    if not isinstance(weights, list | tuple):
        raise TypeError("it takes no packed sequence here")
    states = [state] if isinstance(state, Tensor) else state
    require_rank(x, "the input", 3)
    require(x.size_at(2) == weights[0].size_at(1), _FEATURES, x.size_at(2), weights[0].size_at(1))
    require(x.size_at(int(is_batch_first)) >= 1, "a sequence cannot be empty")
    for each in (weights[0], *states):
        require_dtype(x, each)
    _count_work(x.size_at(0) * x.size_at(1), weights)
    width = states[0].size_at(-1) * (2 if is_bidirectional else 1)
    return opaque([*x.shape[:2], width], x.dtype, x), *(
        opaque(s.shape, x.dtype, x, s) for s in states
    )


def _cell(x: Tensor, state: Any, from_input: Tensor, from_state: Tensor, *_: Any) -> Any:
    states = [state] if isinstance(state, Tensor) else state
    require(x.size_at(-1) == from_input.size_at(1), _FEATURES, x.size_at(-1), from_input.size_at(1))
    require_dtype(x, from_input)
    for each in states:
        for size, wanted in zip(each.shape, (x.size_at(0), from_state.size_at(1)), strict=True):
            require(size == wanted, "the state has a size of {} where {} is needed", size, wanted)
    _count_work(x.size_at(0), (from_input, from_state))
    made = tuple(opaque(each.shape, x.dtype, x, each) for each in states)
    return made[0] if isinstance(state, Tensor) else made


for _name in ("lstm", "gru", "rnn_tanh", "rnn_relu"):
    FUNCTIONS[_name], FUNCTIONS[f"{_name}_cell"] = _recurrent, _cell
