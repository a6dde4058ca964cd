"""Arithmetic, comparisons and NumPy's other functions of single elements."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from anfer._jit.library.arrays import (
    LAST,
    DType,
    as_array,
    as_operand,
    cast,
    copied,
    dtype_of,
    fitted,
    inexact,
    integer,
    minus,
    most,
    number,
    result_type,
    strong,
    widened,
)
from anfer._jit.library.guards import passed_on
from anfer._jit.library.opcodes import Intrinsic, Op, Opcode
from anfer._jit.library.table import implements
from anfer._jit.library.values import (
    BOOL,
    FLOAT,
    INT,
    LIKELY_RANK,
    SCALAR_DTYPES,
    STRONG,
    Value,
    check,
    emit,
    is_number,
    is_weak,
    kind_of,
    tagged,
)

Operation = Callable[..., Any]
_UINT64 = np.dtype(np.uint64)
# Before NumPy 2.4, rounding integers to whole numbers gives the array itself.
_SAMPLE = np.zeros(1, int)
_ROUND_PASSES_ON = np.round(_SAMPLE) is _SAMPLE


def compute(op: Opcode, dtype: DType, *operands: Any, **attributes: Any) -> Any:
    """Apply an operator to operands brought to one type. Python's numbers alone give another."""
    if dtype in SCALAR_DTYPES and all(map(is_number, operands)):
        result = emit(op, *(number(x, dtype) for x in operands), **attributes)
        return result if all(map(is_weak, operands)) else tagged(result, STRONG)
    has_array = any(kind_of(x) == "array" for x in operands)
    given = [
        x if has_array and type(x) is Value and x.kind == "scalar" else fitted(x, dtype)
        for x in operands
    ]
    result = emit(op, *given, **attributes)
    if result.shape is not None:
        return result
    ranks = [
        x.tag // LIKELY_RANK if x.shape is None else len(x.shape)
        for x in operands
        if kind_of(x) == "array"
    ]
    is_likely = all(x.tag for x in operands if getattr(x, "shape", ()) is None)
    return tagged(result, max(ranks) * LIKELY_RANK) if is_likely else result


def ufunc(*functions: Any, method: str = "") -> Callable[[Operation], Operation]:
    """Enter an operation on numbers and arrays. NumPy's function never gives Python's numbers."""

    def enter(operation: Operation) -> Operation:
        @functools.wraps(operation)
        def spell(*operands: Any) -> Any:
            if len(operands) != operation.__code__.co_argcount:
                raise TypeError(f"it takes {operation.__code__.co_argcount} operands here")
            given = [as_operand(x) for x in operands]
            return operation(*(map(strong, given) if all(map(is_weak, given)) else given))

        implements(*functions, method=method, arity=operation.__code__.co_argcount)(spell)
        return operation

    return enter


def _arithmetic_type(*operands: Any) -> DType:
    dtype = result_type(*operands)
    return INT if dtype == BOOL and all(map(is_weak, operands)) else dtype


def _through_wide(op: Opcode, dtype: DType, *operands: Any) -> Any:
    """For operators that ONNX defines on wide types alone."""
    if dtype.kind == "f" or dtype == INT:
        return compute(op, dtype, *operands)
    return cast(compute(op, INT, *operands), dtype)


@ufunc(np.add)
def add(a: Any, b: Any) -> Any:
    dtype = _arithmetic_type(a, b)
    return compute(Op.Or if dtype == BOOL else Op.Add, dtype, a, b)


@ufunc(np.subtract)
def subtract(a: Any, b: Any) -> Any:
    dtype = _arithmetic_type(a, b)
    if dtype == BOOL:
        raise TypeError("NumPy's booleans cannot be subtracted; use ^")
    return compute(Op.Sub, dtype, a, b)


@ufunc(np.multiply)
def multiply(a: Any, b: Any) -> Any:
    dtype = _arithmetic_type(a, b)
    return compute(Op.And if dtype == BOOL else Op.Mul, dtype, a, b)


@ufunc(np.divide)
def divide(a: Any, b: Any) -> Any:
    dtype = result_type(a, b)
    dtype = dtype if dtype.kind == "f" else FLOAT
    is_ieee = dtype == FLOAT and is_number(a) and is_number(b) and not (is_weak(a) and is_weak(b))
    return compute(Intrinsic.Divide if is_ieee else Op.Div, dtype, a, b)


def _number_type(a: Any, b: Any) -> DType:
    """For the operations that NumPy lacks on booleans, and does on int8."""
    dtype = _arithmetic_type(a, b)
    return np.dtype(np.int8) if dtype == BOOL else dtype


@ufunc(np.remainder)
def remainder(a: Any, b: Any) -> Any:
    return compute(Op.Mod, _number_type(a, b), a, b)


@ufunc(np.fmod)
def fmod(a: Any, b: Any) -> Any:
    return compute(Op.Mod, _number_type(a, b), a, b, fmod=1)


@ufunc(np.floor_divide)
def floor_divide(a: Any, b: Any) -> Any:
    dtype = _number_type(a, b)
    if dtype in SCALAR_DTYPES and is_number(a) and is_number(b):
        return compute(Intrinsic.FloorDiv, dtype, a, b)
    if dtype.kind == "f":
        rest, quotient = fmod(a, b), divide(a, b)
        is_rounded_up = bitwise_and(not_equal(rest, 0), not_equal(less(rest, 0), less(b, 0)))
        whole = subtract(divide(subtract(a, rest), b), is_rounded_up)
        whole = add(floor(whole), greater(subtract(whole, floor(whole)), 0.5))
        whole = select(equal(whole, 0), multiply(floor(quotient), 0), whole)
        return select(equal(b, 0), floor(quotient), whole)
    is_rounded_up = bitwise_and(not_equal(fmod(a, b), 0), not_equal(less(a, 0), less(b, 0)))
    return subtract(compute(Op.Div, dtype, a, b), is_rounded_up)


def _is_no_pole(a: Any, b: Any) -> Any:
    if (type(a) is not Value and a != 0) or (type(b) is not Value and b >= 0):
        return True
    return logical_not(bitwise_and(equal(a, 0), bitwise_and(less(b, 0), greater(b, -math.inf))))


@ufunc(np.power)
def power(a: Any, b: Any) -> Any:
    dtype = _number_type(a, b)
    if type(b) is int and b < 0 and is_weak(a):
        dtype = FLOAT
    elif type(b) in (int, float) and b == 2:
        return compute(Op.Mul, dtype, a, a)
    elif type(b) is float and b == 0.5 and not is_number(a) and dtype_of(a).kind == "f":
        return sqrt(a)  # As NumPy does, which differs from a power at minus infinity.
    elif dtype.kind != "f" and dtype_of(b).kind == "i":
        lowest = b if is_number(b) else emit(Op.ReduceMin, widened(b), keepdims=0)
        check(greater_equal(lowest, 0), "ValueError", "an integer has no negative integer powers")
    if is_weak(a) and is_weak(b) and dtype == FLOAT:
        check(_is_no_pole(a, b), "ZeroDivisionError", "0 cannot be raised to a negative power")
    elif dtype not in SCALAR_DTYPES or not (is_number(a) and is_number(b)):
        a, b = (fitted(x, dtype) for x in (a, b))
    return _through_wide(Op.Pow, dtype, a, b)


def _comparison(op: Opcode, function: Any) -> Operation:
    def compare(a: Any, b: Any) -> Any:
        dtype, kinds = result_type(a, b), {dtype_of(a).kind, dtype_of(b).kind}
        if is_weak(a) and is_weak(b) and kinds == {"i", "f"}:
            return emit(op, a, b)
        if kinds == {"i", "u"} and _UINT64 in (dtype_of(a), dtype_of(b)):
            # A negative number decides alone, and the others fit the unsigned type.
            is_signed = [dtype_of(x).kind == "i" for x in (a, b)]
            is_negative = less(strong(a if is_signed[0] else b), 0)
            decided = function(*(-int(each) for each in is_signed))
            unsigned = (cast(strong(x), _UINT64) for x in (a, b))
            return select(is_negative, bool(decided), compute(op, _UINT64, *unsigned))
        # Python's integers are compared by value, even those that the array's type cannot hold.
        if dtype.kind == "b" or (dtype.kind in "iu" and dtype.itemsize < INT.itemsize):
            dtype = INT
        return compute(op, dtype, a, b)

    return ufunc(function)(compare)


equal = _comparison(Op.Equal, np.equal)
less = _comparison(Op.Less, np.less)
less_equal = _comparison(Op.LessOrEqual, np.less_equal)
greater = _comparison(Op.Greater, np.greater)
greater_equal = _comparison(Op.GreaterOrEqual, np.greater_equal)


@ufunc(np.not_equal)
def not_equal(a: Any, b: Any) -> Any:
    return logical_not(equal(a, b))


def _bitwise(op: Opcode, on_integers: Op, function: Any, logical: Any) -> Operation:
    def combine(a: Any, b: Any) -> Any:
        dtype = result_type(a, b)
        if dtype.kind == "f":
            raise TypeError("bitwise operators need integers or booleans")
        return compute(op if dtype == BOOL else on_integers, dtype, a, b)

    ufunc(logical)(lambda a, b: compute(op, BOOL, _flags(a), _flags(b)))
    return ufunc(function)(combine)


def _flags(x: Any) -> Any:
    return x if is_number(x) and dtype_of(x) == BOOL else cast(x, BOOL)


bitwise_and = _bitwise(Op.And, Op.BitwiseAnd, np.bitwise_and, np.logical_and)
bitwise_or = _bitwise(Op.Or, Op.BitwiseOr, np.bitwise_or, np.logical_or)
bitwise_xor = _bitwise(Op.Xor, Op.BitwiseXor, np.bitwise_xor, np.logical_xor)


@ufunc(np.logical_not)
def logical_not(x: Any) -> Any:
    return compute(Op.Not, BOOL, x)


@ufunc(np.invert)
def invert(x: Any) -> Any:
    dtype = _arithmetic_type(x)
    return compute(Op.Not if dtype == BOOL else Op.BitwiseNot, dtype, x)


def _shift(a: Any, b: Any, direction: str) -> Any:
    dtype = _number_type(a, b)
    if dtype.kind == "f":
        raise TypeError("only integers can be shifted")
    if dtype == INT and is_number(a) and is_number(b):
        shift = Intrinsic.ShiftLeft if direction == "LEFT" else Intrinsic.ShiftRight
        return compute(shift, dtype, a, b)
    a, b = (fitted(x, dtype) if is_weak(x) else x for x in (a, b))
    # ONNX shifts unsigned integers alone, so a negative one is inverted before and after.
    is_signed = direction == "RIGHT" and dtype.kind == "i"
    sign = negative(cast(less(strong(a), 0), dtype)) if is_signed else 0
    wide = [cast(strong(x), _UINT64) for x in (bitwise_xor(a, sign), b)]
    return bitwise_xor(cast(emit(Op.BitShift, *wide, direction=direction), dtype), sign)


@ufunc(np.left_shift)
def left_shift(a: Any, b: Any) -> Any:
    return _shift(a, b, "LEFT")


@ufunc(np.right_shift)
def right_shift(a: Any, b: Any) -> Any:
    return _shift(a, b, "RIGHT")


@ufunc(np.negative)
def negative(x: Any) -> Any:
    dtype = _arithmetic_type(x)
    if dtype == BOOL:
        raise TypeError("NumPy's booleans cannot be negated; use ~")
    return subtract(0, x) if dtype.kind == "u" else compute(Op.Neg, dtype, x)


@ufunc(np.positive)
def positive(x: Any) -> Any:
    if _arithmetic_type(x) == BOOL:
        raise TypeError("NumPy's booleans have no unary +")
    return multiply(x, 1)


@ufunc(np.abs)
def absolute(x: Any) -> Any:
    dtype = _arithmetic_type(x)
    return bitwise_or(x, x) if dtype == BOOL else compute(Op.Abs, dtype, x)


@ufunc(np.maximum)
def maximum(a: Any, b: Any) -> Any:
    dtype = result_type(a, b)
    return compute(Op.Or if dtype == BOOL else Op.Max, dtype, a, b)


@ufunc(np.minimum)
def minimum(a: Any, b: Any) -> Any:
    dtype = result_type(a, b)
    return compute(Op.And if dtype == BOOL else Op.Min, dtype, a, b)


def select(condition: Any, a: Any, b: Any) -> Any:
    dtype = result_type(a, b)
    return strong(emit(Op.Where, _flags(condition), cast(a, dtype), cast(b, dtype)))


def _ends(dtype: DType) -> tuple[Any, Any]:
    if dtype.kind == "f":
        return -math.inf, math.inf
    return np.iinfo(dtype).min, min(np.iinfo(dtype).max, LAST)


@implements(np.clip, method="clip")
def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("a limit is given twice")
    x, lower, upper = as_array(x), a_min if min is None else min, a_max if max is None else max
    if lower is None and upper is None:
        return copied(x)
    lower, upper = (None if each is None else as_operand(each) for each in (lower, upper))
    dtype = result_type(x, *(each for each in (lower, upper) if each is not None))
    # One of Python's integers that lies beyond the array's type is no limit.
    if x.dtype.kind in "iu" and is_weak(lower) and dtype_of(lower) == INT:
        lower = emit(Op.Where, less_equal(lower, _ends(x.dtype)[0]), _ends(dtype)[0], lower)
    if x.dtype.kind in "iu" and is_weak(upper) and dtype_of(upper) == INT and x.dtype != _UINT64:
        upper = emit(Op.Where, greater_equal(upper, _ends(x.dtype)[1]), _ends(dtype)[1], upper)
    x = cast(x, dtype)
    x = x if lower is None else maximum(strong(x), lower)
    return x if upper is None else minimum(strong(x), upper)


def _real(op: Opcode, function: Any) -> Operation:
    return ufunc(function)(lambda x: compute(op, inexact(result_type(x)), x))


sqrt = _real(Op.Sqrt, np.sqrt)
exp = _real(Op.Exp, np.exp)
log = _real(Op.Log, np.log)
sin = _real(Op.Sin, np.sin)
cos = _real(Op.Cos, np.cos)
tan = _real(Op.Tan, np.tan)
arcsin = _real(Op.Asin, np.arcsin)
arccos = _real(Op.Acos, np.arccos)
arctan = _real(Op.Atan, np.arctan)
sinh = _real(Op.Sinh, np.sinh)
cosh = _real(Op.Cosh, np.cosh)
tanh = _real(Op.Tanh, np.tanh)
arcsinh = _real(Op.Asinh, np.arcsinh)
arccosh = _real(Op.Acosh, np.arccosh)
arctanh = _real(Op.Atanh, np.arctanh)
rint = _real(Op.Round, np.rint)
isnan = _real(Op.IsNaN, np.isnan)


@ufunc(np.isinf)
def isinf(x: Any) -> Any:
    """The VM is much quicker at comparing a scalar than at running a kernel on it."""
    if kind_of(x) == "scalar" and dtype_of(x) == FLOAT:
        return equal(absolute(x), math.inf)
    return compute(Op.IsInf, inexact(result_type(x)), x)


def _rounding(op: Opcode, function: Any) -> Operation:
    def round_floats(x: Any) -> Any:
        return compute(op, x.dtype, x) if x.dtype.kind == "f" else copied(as_array(x))

    return ufunc(function)(round_floats)


floor = _rounding(Op.Floor, np.floor)
ceil = _rounding(Op.Ceil, np.ceil)


@ufunc(np.trunc, np.fix)
def trunc(x: Any) -> Any:
    return select(less(x, 0), ceil(x), floor(x))


@implements(np.round, np.around, method="round", passes_on=1 if _ROUND_PASSES_ON else None)
def around(x: Any, decimals: Any = 0) -> Any:
    x, decimals = as_array(x), integer(decimals)
    is_whole = type(decimals) is int and decimals == 0
    if x.dtype == BOOL:
        check(equal(decimals, 0), "TypeError", "booleans can be rounded to whole numbers only")
    if x.dtype == BOOL or (x.dtype.kind == "f" and is_whole):
        return rint(x)
    if x.dtype.kind != "f" and _ROUND_PASSES_ON:
        passed_on(x, less(decimals, 0))
    if x.dtype.kind != "f" and type(decimals) is int and decimals >= 0:
        return copied(x)
    # One of the two is 1.
    up, down = (power(10.0, most(each, 0)) for each in (decimals, minus(0, decimals)))
    rounded = multiply(divide(rint(divide(multiply(x, up), down)), up), down)
    return rounded if x.dtype.kind == "f" else select(less(decimals, 0), cast(rounded, x.dtype), x)


@ufunc(np.sign)
def sign(x: Any) -> Any:
    return cast(compute(Op.Sign, widened(x).dtype, x), x.dtype)


def _as_inexact(*operands: Any) -> list[Any]:
    floats = [x if is_weak(x) else np.zeros((), inexact(x.dtype)) for x in operands]
    dtype = inexact(result_type(*(operands if any(map(is_weak, operands)) else floats)))
    return [strong(cast(x, dtype)) for x in operands]


@ufunc(np.isfinite)
def isfinite(x: Any) -> Any:
    return logical_not(bitwise_or(isnan(x), isinf(x)))


# Corrected for the rounding of 1 + x.
@ufunc(np.log1p)
def log1p(x: Any) -> Any:
    (x,) = _as_inexact(x)
    whole = add(1, x)
    error = divide(subtract(subtract(whole, 1), x), select(equal(whole, 0), 1, whole))
    return subtract(log(whole), select(isinf(x), 0, error))


@ufunc(np.expm1)
def expm1(x: Any) -> Any:
    (x,) = _as_inexact(x)
    is_small = less(absolute(x), 1)
    half = tanh(multiply(select(is_small, x, 0), 0.5))
    return select(is_small, divide(multiply(half, 2), subtract(1, half)), subtract(exp(x), 1))


@ufunc(np.log2)
def log2(x: Any) -> Any:
    return _logarithm(x, 2.0)


@ufunc(np.log10)
def log10(x: Any) -> Any:
    return _logarithm(x, 10.0)


def _logarithm(x: Any, base: float) -> Any:
    """Exact at the base's powers, where the quotient may be off by one rounding."""
    quotient = divide(log(x), math.log(base))
    whole = rint(quotient)
    exact = add(whole, subtract(quotient, emit(Intrinsic.Detach, quotient)))
    return select(bitwise_and(equal(power(base, whole), x), isfinite(quotient)), exact, quotient)


@ufunc(np.logaddexp)
def logaddexp(a: Any, b: Any) -> Any:
    a, b = _as_inexact(a, b)
    # Unlike a maximum and an absolute value, a choice is smooth at a tie.
    is_first = greater(a, b)
    larger, smaller = select(is_first, a, b), select(is_first, b, a)
    gap = select(bitwise_and(equal(a, b), isinf(a)), 0, subtract(smaller, larger))
    return add(larger, log1p(exp(gap)))


@ufunc(np.hypot)
def hypot(a: Any, b: Any) -> Any:
    a, b = _as_inexact(a, b)
    largest = emit(Intrinsic.Detach, maximum(absolute(a), absolute(b)))
    scale = select(bitwise_and(greater(largest, 0), isfinite(largest)), largest, 1)
    length = multiply(scale, sqrt(add(square(divide(a, scale)), square(divide(b, scale)))))
    return select(bitwise_or(isinf(a), isinf(b)), math.inf, length)


def _is_negative(x: Any) -> Any:
    return bitwise_or(less(x, 0), less(divide(1, x), 0))


@ufunc(np.copysign)
def copysign(a: Any, b: Any) -> Any:
    a, b = _as_inexact(a, b)
    return select(_is_negative(b), negative(absolute(a)), absolute(a))


@ufunc(np.arctan2)
def arctan2(y: Any, x: Any) -> Any:
    y, x = _as_inexact(y, x)
    is_corner = bitwise_and(isinf(x), isinf(y))
    y, x = (select(is_corner, sign(each), each) for each in (y, x))
    # Dividing by the longer side keeps the derivative finite on both axes.
    is_steep = greater(absolute(y), absolute(x))
    short, long = select(is_steep, x, y), select(is_steep, y, x)
    angle = arctan(divide(short, select(equal(long, 0), 1, long)))
    half_turn = copysign(cast(math.pi, y.dtype), y)
    shallow = select(_is_negative(x), add(angle, half_turn), angle)
    return select(is_steep, subtract(multiply(half_turn, 0.5), angle), shallow)


@implements(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8) -> Any:
    a, b = as_operand(a), as_operand(b)
    b = b if dtype_of(b).kind == "f" else multiply(b, 1.0)
    a = strong(a) if is_weak(b) else a
    is_near = less_equal(absolute(subtract(a, b)), add(atol, multiply(rtol, absolute(b))))
    return bitwise_or(bitwise_and(is_near, isfinite(b)), equal(a, b))


@implements(np.nan_to_num)
def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    x = as_array(x)
    if x.dtype.kind != "f":
        return copied(x)
    largest = float(np.finfo(x.dtype).max)
    x = select(equal(x, math.inf), largest if posinf is None else posinf, x)
    x = select(equal(x, -math.inf), -largest if neginf is None else neginf, x)
    return select(isnan(x), nan, x)


square = ufunc(np.square)(lambda x: compute(Op.Mul, _number_type(x, x), x, x))
ufunc(np.reciprocal)(lambda x: cast(divide(1, x), _number_type(x, x)))
ufunc(np.fabs)(lambda x: absolute(*_as_inexact(x)))
ufunc(np.exp2)(lambda x: power(2.0, *_as_inexact(x)))
ufunc(np.cbrt)(lambda x: copysign(power(absolute(*_as_inexact(x)), 1 / 3), x))
ufunc(np.deg2rad, np.radians)(lambda x: multiply(*_as_inexact(x), math.pi / 180))
ufunc(np.rad2deg, np.degrees)(lambda x: multiply(*_as_inexact(x), 180 / math.pi))
ufunc(np.divmod)(lambda a, b: (floor_divide(a, b), remainder(a, b)))
