"""Functions that work element by element, with PyTorch's promotion of dtypes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch

from anfer._partial import scalars
from anfer._partial.scalars import require
from anfer._partial.signals import Unsupported
from anfer._torch.table import FUNCTIONAL, FUNCTIONS, METHODS, implements
from anfer._torch.tensors import (
    Tensor,
    axis_of,
    converted,
    emit,
    like,
    of_dtype,
    opaque,
    perhaps_itself,
    require_expands,
)


def _category(dtype: Any) -> int:
    return 3 if dtype.is_complex else 2 if dtype.is_floating_point else int(dtype is not torch.bool)


def dtype_of_number(number: Any) -> Any:
    if isinstance(number, complex):
        return torch.get_default_dtype().to_complex()
    kind = scalars.kind_of(number)
    if kind is None:
        raise TypeError(f"{number!r} is neither a tensor nor a number")
    return (
        torch.get_default_dtype() if kind is float else torch.bool if kind is bool else torch.int64
    )


@implements("result_type")
def result_type(*operands: Any) -> Any:
    """Tensors with axes outrank those without, and these numbers, unless of a lower category."""
    tiers: list[Any] = [None, None, None]
    for each in operands:
        is_tensor = isinstance(each, Tensor)
        tier, dtype = (int(not each.ndim), each.dtype) if is_tensor else (2, dtype_of_number(each))
        tiers[tier] = (
            dtype if tiers[tier] in (None, dtype) else torch.promote_types(tiers[tier], dtype)
        )
    result = None
    for higher in filter(None, reversed(tiers)):
        if result is None or _category(higher) >= _category(result):
            result = higher
        elif result.is_complex and higher.is_floating_point:
            result = higher.to_complex()
    return result


def floating(dtype: Any) -> Any:
    return dtype if _category(dtype) >= 2 else torch.get_default_dtype()


def broadcast(dtype: Any, *operands: Any) -> Tensor:
    """Give a tensor of the operands' common shape, whose values are not followed."""
    first, *others = [each for each in operands if isinstance(each, Tensor)] or [opaque((), dtype)]
    for other in others:
        first = emit("Expand", first, other.shape)
    return converted(like(first), dtype)


def pointwise(
    name: str, dtype: Any, *operands: Any, result: Any = None, **attributes: Any
) -> Tensor:
    """Apply an operator in this dtype, if there is one that takes it."""
    if name and not dtype.is_complex:
        with contextlib.suppress(Unsupported):
            return emit(name, *(of_dtype(each, dtype) for each in operands), **attributes)
    return broadcast(result or dtype, *operands)


def _table(text: str) -> list[tuple[str, str]]:
    """Read words such as "sin=Sin". A function without an operator has no "="."""
    return [word.partition("=")[::2] for word in text.split()]


def _enter(text: str, make: Callable[..., Any], *tables: Any) -> None:
    for name, op in _table(text):
        implements(name, *tables)(functools.partial(make, op))


def _unary(op: str, x: Tensor, *_: Any, **__: Any) -> Tensor:
    return pointwise(op, x.dtype, x)


def _floating(op: str, x: Tensor, *_: Any, **__: Any) -> Tensor:
    return pointwise(op, floating(x.dtype), x)


def _rounding(op: str, x: Tensor, decimals: int = 0) -> Tensor:
    return pointwise(
        "Identity" if not x.dtype.is_floating_point else "" if decimals else op, x.dtype, x
    )


def _predicate(op: str, x: Tensor) -> Tensor:
    return pointwise(op, x.dtype, x, result=torch.bool)


def _activation(op: str, x: Tensor, *settings: Any, inplace: bool = False, **_: Any) -> Tensor:
    """An operator is named only if the function has no settings that change its values."""
    result = pointwise(op, x.dtype, x)
    is_in_place = inplace is not False or any(each is True for each in settings)
    return FUNCTIONS["_overwrite"](x, result) if is_in_place else result


_enter("neg=Neg negative=Neg sign=Sign sgn nan_to_num", _unary)
FUNCTIONS["positive"] = lambda x: x
FUNCTIONS["conj"] = FUNCTIONS["conj_physical"] = lambda x: like(x) if x.dtype.is_complex else x
FUNCTIONS["resolve_conj"] = FUNCTIONS["resolve_neg"] = lambda x: x
_enter("floor=Floor ceil=Ceil round=Round trunc fix", _rounding)
_enter("frac hardtanh softplus threshold hardshrink softshrink log_sigmoid elu celu", _unary)
_enter("leaky_relu gelu silu rrelu relu6 hardsigmoid flip fliplr flipud roll", _unary)
_enter("relu=Relu selu=Selu mish=Mish hardswish=HardSwish", _unary)
_enter(
    """sin=Sin cos=Cos tan=Tan asin=Asin acos=Acos atan=Atan sinh=Sinh cosh=Cosh tanh=Tanh
    asinh=Asinh acosh=Acosh atanh=Atanh exp=Exp log=Log sqrt=Sqrt erf=Erf sigmoid=Sigmoid
    reciprocal=Reciprocal arcsin=Asin arccos=Acos arctan=Atan arcsinh arccosh arctanh rsqrt exp2
    expm1 log2 log10 log1p erfc erfinv lgamma digamma logit sinc i0 deg2rad rad2deg special_erf=Erf
    special_expit=Sigmoid special_logit special_erfc special_erfinv special_expm1 special_log1p
    special_gammaln special_digamma special_ndtr special_i0 special_sinc special_entr
    special_i0e special_i1 special_i1e special_ndtri special_log_ndtr special_erfcx""",
    _floating,
)
_enter("isnan=IsNaN isinf=IsInf isfinite isposinf isneginf isreal signbit", _predicate)
_enter(
    """relu=Relu selu=Selu mish=Mish hardswish=HardSwish silu relu6 hardtanh hardsigmoid elu celu
    leaky_relu rrelu threshold _threshold""",
    _activation,
    FUNCTIONAL,
)


def real_dtype(dtype: Any) -> Any:
    return dtype.to_real() if dtype.is_complex else dtype


@implements("abs absolute")
def _abs(x: Tensor) -> Tensor:
    return pointwise("Abs", x.dtype, x, result=real_dtype(x.dtype))


@implements("angle")
def _angle(x: Tensor) -> Tensor:
    return broadcast(floating(real_dtype(x.dtype)), x)


@implements("real")
def _real(x: Tensor) -> Tensor:
    return converted(x, real_dtype(x.dtype))


@implements("imag")
def _imaginary(x: Tensor) -> Tensor:
    require(x.dtype.is_complex, "{} has no imaginary part", x)
    return _real(x)


@implements("polar complex")
def _complex(x: Tensor, other: Tensor) -> Tensor:
    return broadcast(x.dtype.to_complex(), x, other)


@implements("view_as_real")
def _view_as_real(x: Tensor) -> Tensor:
    return opaque((*x.shape, 2), real_dtype(x.dtype), x)


@implements("view_as_complex")
def _view_as_complex(x: Tensor) -> Tensor:
    require(x.size_at(-1) == 2, "the last size must be 2, but is {}", x.size_at(-1))
    return opaque(x.shape[:-1], x.dtype.to_complex(), x)


def _arithmetic(op: str, x: Any, other: Any, *rest: Any, alpha: Any = 1) -> Tensor:
    # A former order of the arguments has the factor in the middle.
    if rest and isinstance(rest[0], Tensor):
        other = rest[0]
    is_plain = not rest and type(alpha) is int and alpha == 1
    return pointwise(op if is_plain else "", result_type(x, other), x, other)


def _floating_binary(op: str, x: Any, other: Any) -> Tensor:
    return pointwise(op, floating(result_type(x, other)), x, other)


def _comparison(op: str, x: Any, other: Any, *_: Any, **__: Any) -> Tensor:
    return pointwise(op, result_type(x, other), x, other, result=torch.bool)


def _logical(op: str, x: Any, other: Any) -> Tensor:
    return pointwise(op, torch.bool, x, other)


def _bitwise(op: str, x: Any, other: Any) -> Tensor:
    dtype = result_type(x, other)
    require(_category(dtype) < 2, f"a bitwise operation cannot take {dtype}")
    return pointwise(op if dtype is torch.bool else f"Bitwise{op}", dtype, x, other)


_enter("add=Add sub=Sub subtract=Sub mul=Mul multiply=Mul maximum=Max minimum=Min", _arithmetic)
_enter(
    "nextafter fmax fmin fmod gcd lcm bitwise_left_shift bitwise_right_shift heaviside", _arithmetic
)
_enter(
    "true_divide=Div atan2 arctan2 hypot logaddexp logaddexp2 xlogy copysign ldexp",
    _floating_binary,
)
_enter("eq=Equal lt=Less le=LessOrEqual gt=Greater ge=GreaterOrEqual isclose", _comparison)
_enter("less=Less less_equal=LessOrEqual greater=Greater greater_equal=GreaterOrEqual", _comparison)
_enter("logical_and=And logical_or=Or logical_xor=Xor", _logical)
_enter("bitwise_and=And bitwise_or=Or bitwise_xor=Xor", _bitwise)


@implements("rsub")
def _subtract_from(x: Any, other: Any, alpha: Any = 1) -> Tensor:
    return _arithmetic("Sub", other, x, alpha=alpha)


@implements("ne not_equal")
def _not_equal(x: Any, other: Any) -> Tensor:
    return emit("Not", _comparison("Equal", x, other))


@implements("logical_not")
def _logical_not(x: Tensor) -> Tensor:
    return pointwise("Not", torch.bool, x)


@implements("bitwise_not")
def _bitwise_not(x: Tensor) -> Tensor:
    require(_category(x.dtype) < 2, "a bitwise operation cannot take {}", x)
    return pointwise("Not" if x.dtype is torch.bool else "BitwiseNot", x.dtype, x)


@implements("remainder")
def _remainder(x: Any, other: Any) -> Tensor:
    dtype = result_type(x, other)
    return pointwise("Mod" if _category(dtype) == 1 else "", dtype, x, other)


@implements("floor_divide")
def _floor_divide(x: Any, other: Any) -> Tensor:
    dtype = result_type(x, other)
    if _category(dtype) != 1:
        return broadcast(dtype, x, other)
    return pointwise("Div", dtype, pointwise("Sub", dtype, x, _remainder(x, other)), other)


@implements("div divide")
def _divide(x: Any, other: Any, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        return _floating_binary("Div", x, other)
    if rounding_mode == "floor":
        return _floor_divide(x, other)
    dtype = result_type(x, other)
    return pointwise("Div" if _category(dtype) == 1 else "", dtype, x, other)


@implements("pow")
def _power(x: Any, exponent: Any) -> Tensor:
    dtype = result_type(x, exponent)
    return pointwise(
        "Pow" if _category(dtype) == 2 or type(exponent) is int else "", dtype, x, exponent
    )


@implements("float_power")
def _float_power(x: Any, exponent: Any) -> Tensor:
    return broadcast(torch.promote_types(result_type(x, exponent), torch.float64), x, exponent)


@implements("square")
def _square(x: Tensor) -> Tensor:
    return pointwise("Mul", result_type(x, 1), x, x)


@implements("lerp")
def _lerp(x: Tensor, end: Tensor, weight: Any) -> Tensor:
    return broadcast(result_type(x, end, weight), x, end, weight)


@implements("addcmul addcdiv")
def _add_product(x: Tensor, *rest: Any, value: Any = 1, **named: Any) -> Tensor:
    tensors = [x, *(*rest, *named.values())[-2:]]
    return broadcast(result_type(*tensors), *tensors)


@implements("clamp clip")
def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    dtype = result_type(x, *(each for each in (min, max) if each is not None))
    for op, limit in (("Max", min), ("Min", max)):
        x = x if limit is None else pointwise(op, dtype, x, limit)
    return x


FUNCTIONS["clamp_min"] = lambda x, min: _clamp(x, min)
FUNCTIONS["clamp_max"] = lambda x, max: _clamp(x, None, max)


def _chosen(condition: Tensor, dtype: Any, then: Any, otherwise: Any) -> Tensor:
    require(
        condition.dtype in (torch.bool, torch.uint8), "a mask must be boolean, but is {}", condition
    )
    sides = (of_dtype(each, dtype) for each in (then, otherwise))
    return emit("Where", converted(condition, torch.bool), *sides)


@implements("where")
def _where(condition: Tensor, x: Any = None, other: Any = None) -> Any:
    if x is None:
        return FUNCTIONS["nonzero"](condition, as_tuple=True)
    return _chosen(condition, result_type(x, other), x, other)


METHODS["where"] = lambda x, condition, other: _where(condition, x, other)


@implements("masked_fill")
def _masked_fill(x: Tensor, mask: Tensor, value: Any) -> Tensor:
    return _chosen(mask, x.dtype, value, x)


@implements("masked_scatter")
def _masked_scatter(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    return broadcast(x.dtype, x, mask)


@implements("isin")
def _is_in(elements: Any, test_elements: Any, **_: Any) -> Tensor:
    return broadcast(torch.bool, elements)


@implements("bucketize")
def _bucketize(x: Any, boundaries: Tensor, out_int32: bool = False, **_: Any) -> Tensor:
    return broadcast(torch.int32 if out_int32 else torch.int64, x)


@implements("searchsorted")
def _search_sorted(sorted_sequence: Tensor, x: Any, out_int32: bool = False, **_: Any) -> Tensor:
    return _bucketize(x, sorted_sequence, out_int32)


@implements("prelu")
def _prelu(x: Tensor, weight: Tensor) -> Tensor:
    channels, count = x.size_at(1) if x.ndim > 1 else 1, weight.shape.numel()
    fits = scalars.any_of([count == 1, count == channels])
    require(fits, "the input has {} channels, but there are {} slopes", channels, count)
    return like(x)


def _along_axis(op: str, x: Tensor, dim: Any = None, dtype: Any = None) -> Tensor:
    x = converted(x, dtype or x.dtype)
    require(_category(x.dtype) == 2, "{} must have floats", x)
    if dim is None or not x.ndim:
        return like(x)
    return pointwise(op, x.dtype, x, axis=axis_of(x, dim))


_enter("softmax=Softmax log_softmax=LogSoftmax special_softmax=Softmax", _along_axis)
for _name, _op in _table("softmax=Softmax log_softmax=LogSoftmax softmin"):
    FUNCTIONAL[_name] = lambda x, dim=None, _stacklevel=3, dtype=None, _op=_op: _along_axis(
        _op, x, dim, dtype
    )


@implements("dropout dropout1d dropout2d dropout3d alpha_dropout feature_alpha_dropout", FUNCTIONAL)
def _dropout(x: Tensor, p: Any = 0.5, training: Any = True, inplace: bool = False) -> Tensor:
    is_off = training is False or (type(p) in (int, float) and p == 0)
    if is_off:
        return x
    result = _activation("", x, inplace=inplace)
    is_on = inplace or (training is True and type(p) in (int, float))
    return result if is_on else perhaps_itself(x, result)


@implements("dropout alpha_dropout feature_dropout feature_alpha_dropout")
def _dropout_in_cpp(x: Tensor, p: Any, train: Any) -> Tensor:
    return _dropout(x, p, train)


@implements("tril triu")
def _triangle(x: Tensor, diagonal: Any = 0) -> Tensor:
    require(x.ndim >= 2, "{} has no matrices", x)
    return like(x)


@implements("copy")
def _copy(x: Tensor, src: Any, non_blocking: bool = False) -> Tensor:
    if isinstance(src, Tensor):
        require_expands(src, x.shape)
    return like(x)


_enter(
    "uniform normal exponential random geometric cauchy log_normal fill_diagonal", _unary, METHODS
)
_enter("bernoulli poisson fill zero renorm msort", _unary)
