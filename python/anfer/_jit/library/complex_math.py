"""Arithmetic on complex numbers, each of which is a pair of real parts of one type and shape."""

from __future__ import annotations

import math
from typing import Any

from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import cast, dtype_of, number, strong
from anfer._jit.library.opcodes import Op
from anfer._jit.library.values import FLOAT, check, emit, is_number, is_weak

Pair = tuple[Any, Any]
# Up to this exponent, a whole power is a product.
_MAX_MULTIPLIED = 100


def filled_like(x: Any, value: float) -> Any:
    if is_weak(x):
        return value
    element = cast(value, dtype_of(x))
    return element if is_number(x) else emit(Op.Expand, element, emit(Op.Shape, x))


def _as_weak_as(result: Pair, *operands: Pair) -> Pair:
    """Python's numbers alone give one of Python's."""
    if not all(is_weak(part) for each in operands for part in each):
        return result
    return number(result[0], FLOAT), number(result[1], FLOAT)


def add(a: Pair, b: Pair) -> Pair:
    return ew.add(a[0], b[0]), ew.add(a[1], b[1])


def subtract(a: Pair, b: Pair) -> Pair:
    return ew.subtract(a[0], b[0]), ew.subtract(a[1], b[1])


def negative(a: Pair) -> Pair:
    return ew.negative(a[0]), ew.negative(a[1])


def positive(a: Pair) -> Pair:
    return ew.positive(a[0]), ew.positive(a[1])


def conjugate(a: Pair) -> Pair:
    return ew.positive(a[0]), ew.negative(a[1])


def multiply(a: Pair, b: Pair, times: Any = ew.multiply) -> Pair:
    real = ew.subtract(times(a[0], b[0]), times(a[1], b[1]))
    return real, ew.add(times(a[0], b[1]), times(a[1], b[0]))


def _strong(a: Pair, like: Pair) -> Pair:
    """One of Python's numbers takes the type of the other operand."""
    return strong(cast(a[0], dtype_of(like[0]))), strong(cast(a[1], dtype_of(like[0])))


def _is_zero(a: Pair) -> Any:
    return ew.bitwise_and(ew.equal(a[0], 0), ew.equal(a[1], 0))


def divide(a: Pair, b: Pair) -> Pair:
    """Smith's method, which scales by the divisor's longer part so that nothing overflows."""
    if is_weak(a[0]) and is_weak(b[0]):
        check(ew.logical_not(_is_zero(b)), "ZeroDivisionError", "complex division by zero")
    c, d = _strong(b, a) if is_weak(b[0]) else b
    is_flat = ew.greater_equal(ew.absolute(c), ew.absolute(d))
    long, short = ew.select(is_flat, c, d), ew.select(is_flat, d, c)
    ratio = ew.divide(short, ew.select(ew.equal(long, 0), 1, long))
    scale = ew.add(long, ew.multiply(short, ratio))
    x, y = ew.select(is_flat, 1, ratio), ew.select(is_flat, ratio, 1)
    real, imaginary = multiply(a, (x, ew.negative(y)))
    return _as_weak_as((ew.divide(real, scale), ew.divide(imaginary, scale)), a, b)


def reciprocal(a: Pair) -> Pair:
    return divide((1.0, 0.0), a)


def absolute(a: Pair) -> Any:
    length = ew.hypot(*a)
    return number(length, FLOAT) if is_weak(a[0]) else length


def angle(a: Pair) -> Any:
    return ew.arctan2(a[1], a[0])


def _polar(length: Any, turn: Any) -> Pair:
    imaginary = ew.select(ew.equal(turn, 0), turn, ew.multiply(length, ew.sin(turn)))
    return ew.multiply(length, ew.cos(turn)), imaginary


def exp(a: Pair) -> Pair:
    return _polar(ew.exp(a[0]), a[1])


def log(a: Pair) -> Pair:
    return ew.log(ew.hypot(*a)), angle(a)


def sqrt(a: Pair) -> Pair:
    """The longer part comes from a sum, so nothing cancels."""
    x, y = a
    long = ew.sqrt(ew.add(ew.multiply(ew.absolute(x), 0.5), ew.multiply(ew.hypot(x, y), 0.5)))
    short = ew.divide(ew.absolute(y), ew.multiply(ew.select(ew.equal(long, 0), 1, long), 2))
    short, is_right = ew.select(ew.isinf(y), math.inf, short), ew.greater_equal(x, 0)
    return ew.select(is_right, long, short), ew.copysign(ew.select(is_right, short, long), y)


def sinh(a: Pair) -> Pair:
    return ew.multiply(ew.sinh(a[0]), ew.cos(a[1])), ew.multiply(ew.cosh(a[0]), ew.sin(a[1]))


def cosh(a: Pair) -> Pair:
    return ew.multiply(ew.cosh(a[0]), ew.cos(a[1])), ew.multiply(ew.sinh(a[0]), ew.sin(a[1]))


def sin(a: Pair) -> Pair:
    x, y = sinh((ew.negative(a[1]), a[0]))
    return y, ew.negative(x)


def cos(a: Pair) -> Pair:
    return cosh((ew.negative(a[1]), a[0]))


def _whole_power(a: Pair, count: int) -> Pair:
    if count < 0:
        return reciprocal(_whole_power(a, -count))
    if count < 2:
        return positive(a) if count else (filled_like(a[0], 1.0), filled_like(a[0], 0.0))
    half = _whole_power(a, count // 2) if count > 3 else a
    return multiply(multiply(half, half), a) if count % 2 else multiply(half, half)


def power(a: Pair, b: Pair) -> Pair:
    is_known = type(b[0]) is float and type(b[1]) is float and b[1] == 0
    if is_known and b[0].is_integer() and abs(b[0]) <= _MAX_MULTIPLIED:
        return _whole_power(a, int(b[0]))
    has_no_value = ew.bitwise_or(ew.less(b[0], 0), ew.not_equal(b[1], 0))
    if is_weak(a[0]) and is_weak(b[0]):
        holds = ew.logical_not(ew.bitwise_and(_is_zero(a), has_no_value))
        check(holds, "ZeroDivisionError", "0 cannot be raised to a negative or complex power")
    base = _strong(a, b) if is_weak(a[0]) else a
    real, imaginary = exp(multiply(b, log(base)))
    dtype = dtype_of(real)
    of_zero = ew.select(ew.greater(b[0], 0), cast(0.0, dtype), cast(math.nan, dtype))
    real, imaginary = (ew.select(_is_zero(base), of_zero, part) for part in (real, imaginary))
    return _as_weak_as(
        (ew.select(_is_zero(b), 1, real), ew.select(_is_zero(b), 0, imaginary)), a, b
    )


def equal(a: Pair, b: Pair) -> Any:
    return ew.bitwise_and(ew.equal(a[0], b[0]), ew.equal(a[1], b[1]))


def not_equal(a: Pair, b: Pair) -> Any:
    return ew.logical_not(equal(a, b))


def isnan(a: Pair) -> Any:
    return ew.bitwise_or(*map(ew.isnan, a))


def isinf(a: Pair) -> Any:
    return ew.bitwise_or(*map(ew.isinf, a))


def isfinite(a: Pair) -> Any:
    return ew.bitwise_and(*map(ew.isfinite, a))


def isclose(a: Pair, b: Pair, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    limit = ew.add(atol, ew.multiply(rtol, ew.hypot(*b)))
    is_near = ew.less_equal(ew.hypot(*subtract(a, b)), limit)
    return ew.bitwise_or(ew.bitwise_and(is_near, isfinite(b)), equal(a, b))
