"""Normalizations and losses."""

from __future__ import annotations

from typing import Any

from anfer._partial.scalars import require
from anfer._torch.elementwise import broadcast, floating, real_dtype, result_type
from anfer._torch.reductions import reduce
from anfer._torch.table import FUNCTIONAL, FUNCTIONS, implements
from anfer._torch.tensors import Shape, Tensor, like, opaque, product, sizes_of

_CHANNELS = "the input has {} channels, but the layer takes {}"


def _per_channel(x: Tensor, *parameters: Tensor | None) -> Tensor:
    if 0 in x.known.shape:
        return like(x)
    require(x.ndim >= 2, "the input must have a batch and channels, but is {}", x)
    for each in parameters:
        if each is not None:
            require(x.size_at(1) == each.shape.numel(), _CHANNELS, x.size_at(1), each.shape.numel())
    return like(x)


def _update(statistic: Tensor | None) -> None:
    if statistic is not None:
        FUNCTIONS["_overwrite"](statistic, statistic)


@implements("batch_norm", FUNCTIONAL)
def _batch_norm(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: Any = False,
    momentum: Any = 0.1,
    eps: Any = 0,
) -> Tensor:
    if training:
        count = x.size_at(0) * product(x.shape[2:])
        require(
            count != 1,
            "in training each channel needs more than one value, but the input is {}",
            x,
            raises=ValueError,
        )
        _update(running_mean)
    return _per_channel(x, running_mean if weight is None else weight)


@implements("batch_norm instance_norm")
def _norm_in_cpp(x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, *_: Any) -> Tensor:
    _update(mean)
    return _per_channel(x, weight, mean)


@implements("group_norm")
def _group_norm(x: Tensor, num_groups: Any, weight: Any = None, *_: Any, **__: Any) -> Tensor:
    result = _per_channel(x, weight)
    require(
        x.size_at(1) % num_groups == 0,
        "{} channels do not make {} groups",
        x.size_at(1),
        num_groups,
    )
    return result


@implements("layer_norm rms_norm", FUNCTIONS, FUNCTIONAL)
def _layer_norm(x: Tensor, normalized_shape: Any, *_: Any, **__: Any) -> Tensor:
    wanted = sizes_of([normalized_shape])
    require(len(wanted) <= x.ndim, "{} does not end in the shape {}", x, Shape(wanted))
    for size, each in zip(reversed(x.shape), reversed(wanted), strict=False):
        require(size == each, "the input has {} features, but the layer takes {}", size, each)
    return like(x)


FUNCTIONS["_weight_norm"] = lambda v, g, dim=0: like(v)


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    """PyTorch numbers the reductions none, mean and sum."""
    return reduce("", losses) if reduction else losses


@implements("cross_entropy_loss nll_loss_nd")
def _class_loss(x: Tensor, target: Tensor, weight: Any, reduction: int, *_: Any) -> Tensor:
    rows = [*x.shape[:1], *x.shape[2:]] if x.ndim > 1 else []
    if target.dtype.is_floating_point:
        require(target.ndim == x.ndim, "classes must be integers, but are {}", target)
    elif rows:
        require(target.ndim == len(rows), "the scores {} do not fit the classes {}", x, target)
    wanted = x.shape if target.dtype.is_floating_point else rows
    for size, each in zip(target.shape, wanted, strict=False):
        require(
            size == each,
            "the target has a size of {} where the input has {}",
            size,
            each,
            raises=ValueError,
        )
    dtype = result_type(x, target) if target.dtype.is_floating_point else x.dtype
    return _reduced(opaque(rows, dtype, x, target), reduction)


@implements("mse_loss l1_loss smooth_l1_loss huber_loss kl_div soft_margin_loss")
def _loss(x: Tensor, target: Tensor, reduction: int, *_: Any, **__: Any) -> Tensor:
    return _reduced(broadcast(real_dtype(result_type(x, target)), x, target), reduction)


@implements("hinge_embedding_loss")
def _hinge_loss(x: Tensor, target: Tensor, margin: Any, reduction: int) -> Tensor:
    return _reduced(broadcast(x.dtype, x, target), reduction)


@implements("margin_ranking_loss")
def _ranking_loss(x: Tensor, other: Tensor, target: Tensor, margin: Any, reduction: int) -> Tensor:
    return _reduced(broadcast(floating(result_type(x, other, target)), x, other, target), reduction)


@implements("triplet_margin_loss")
def _triplet_loss(x: Tensor, positive: Tensor, negative: Tensor, *settings: Any) -> Tensor:
    dtype = floating(real_dtype(result_type(x, positive, negative)))
    return _reduced(reduce("", broadcast(dtype, x, positive, negative), -1), settings[-1])


@implements("ctc_loss")
def _alignment_loss(
    x: Tensor, targets: Any, lengths: Any, target_lengths: Any, blank: Any, reduction: int, *_: Any
) -> Tensor:
    return _reduced(opaque(x.shape[1:-1], x.dtype, x), reduction)


@implements("binary_cross_entropy")
def _binary_loss(x: Tensor, target: Tensor, weight: Any, reduction: int) -> Tensor:
    return _reduced(like(x), reduction)


@implements("binary_cross_entropy_with_logits")
def _logits_loss(x: Tensor, target: Tensor, weight: Any, pos_weight: Any, reduction: int) -> Tensor:
    return _reduced(like(target), reduction)
