"""Python's builtins, `math` and `operator`, as far as they need no loop and call nothing."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from anfer._jit.library import complexes, containers, operators
from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    below,
    dtype_of,
    integer,
    least,
    minus,
    modulo,
    most,
    number,
    only_element,
    over,
    plus,
    strong,
    times,
)
from anfer._jit.library.opcodes import Intrinsic, Op
from anfer._jit.library.table import implements
from anfer._jit.library.values import (
    BOOL,
    FLOAT,
    INT,
    MIXED,
    NotStatic,
    Value,
    check,
    code_of,
    complex_parts,
    describe,
    emit,
    example,
    is_boxed,
    is_number,
    is_numeric,
    is_weak,
    kind_of,
    layout_in,
    settled,
    usable,
)

# Of a power of 10 that fits in 64 bits.
_MOST_ZEROS = 18

_OVERFLOWING = (math.expm1, math.sinh, math.cosh, math.pow)

raw = functools.partial(implements, unfolds=False)

raw(len)(containers.length)
raw(bool)(lambda x=False: operators.truth(x))
raw(abs)(functools.partial(operators.apply, name="abs"))
raw(pow)(functools.partial(operators.apply, name="pow"))
raw(operator.not_)(operators.negation)
raw(operator.index)(integer)
raw(operator.getitem, shares=True)(containers.subscript)
raw(str)(lambda x="": operators.formatted(x, template="{!s}"))
raw(repr)(lambda x: operators.formatted(x, template="{!r}"))
raw(format)(lambda x, spec="": operators.formatted(x, spec, template="{:{}}"))
raw(slice)(lambda *limits: slice(*limits))
raw(tuple, shares=True)(lambda items=(): tuple(containers.all_items(items)))
raw(dict, shares=True)(lambda items=(), /, **named: containers.mapping_of(items) | named)
raw(dataclasses.replace, shares=True)(containers.replaced)
raw(reversed, shares=True)(functools.partial(containers.lazily, reversed))
raw(enumerate, shares=True)(
    lambda items, start=0: containers.lazily(enumerate, items, integer(start))
)
raw(divmod)(lambda a, b: tuple(operators.apply(a, b, name=name) for name in ("floordiv", "mod")))
for _name in operators.ON_NUMBERS:
    raw(getattr(operator, f"__{_name}__"))(functools.partial(operators.apply, name=_name))


@raw(zip, shares=True)
def zipped(first: Any, *others: Any, strict: Any = False) -> Any:
    for other in others if strict else ():
        lengths = containers.length(first), containers.length(other)
        check(
            operators.apply(*lengths, name="eq"), "ValueError", "zip()'s arguments differ in length"
        )
    return containers.lazily(zip, first, *others)


@raw(range)
def counted(start: Any, stop: Any = None, step: Any = 1) -> Any:
    limits = tuple(map(integer, (0, start, step) if stop is None else (start, stop, step)))
    check(operators.apply(limits[2], 0, name="ne"), "ValueError", "range()'s step is 0")
    return containers.lazily(range, *limits)


def _converted(dtype: Any, x: Any = 0) -> Any:
    if dtype == INT and kind_of(x) == "scalar" and getattr(x, "tag", 0) & MIXED:
        return emit(Op.Cast, x, to=code_of(INT))
    x = usable(x)
    if not is_numeric(x) and type(x) is not str:
        raise TypeError(f"{describe(x)} is not a number")
    return number(only_element(x, "a conversion to a number") if type(x) is Value else x, dtype)


to_int = raw(int, math.trunc)(functools.partial(_converted, INT))
to_float = raw(float)(functools.partial(_converted, FLOAT))


@raw(complex)
def to_complex(real: Any = 0, imag: Any = None) -> Any:
    if imag is not None and (complex_parts(real) or complex_parts(imag)):
        raise TypeError("complex() takes two real numbers here")
    pair = complex_parts(usable(real)) or (real, 0 if imag is None else imag)
    return complexes.joined(*map(to_float, pair))


@implements(method="item")
def item(x: Any) -> Any:
    return _converted({"b": BOOL, "f": FLOAT}.get(x.dtype.kind, INT), x)


complexes.SPELLINGS[item] = to_complex


@raw(round)
def rounded(x: Any, ndigits: Any = None) -> Any:
    x, ndigits = usable(x), None if ndigits is None else integer(ndigits)
    if type(x) is not Value and type(ndigits) is not Value:
        return round(x, ndigits)
    if not is_number(x):
        raise TypeError(f"round() takes a number, not {describe(x)}")
    if ndigits is None:
        return to_int(ew.rint(x) if dtype_of(x).kind == "f" else x)
    if not is_weak(x):
        return settled(ew.around(x, ndigits))
    if dtype_of(x) == FLOAT:
        return emit(Intrinsic.RoundTo, x, ndigits)
    return _rounded_integer(integer(x), ndigits)


def _rounded_integer(n: Any, ndigits: Any) -> Any:
    """Ties go to the even multiple."""
    unit = ew.power(10, minus(0, most(least(ndigits, 0), -_MOST_ZEROS)))
    count, rest = over(n, unit), modulo(n, unit)
    count = plus(count, integer(below(minus(unit, rest), plus(rest, modulo(count, 2)))))
    half = 5 * 10**_MOST_ZEROS
    is_small = ew.bitwise_and(below(-half - 1, n), below(n, half + 1))
    fits = ew.bitwise_or(is_small, ew.not_equal(ndigits, -_MOST_ZEROS - 1))
    check(fits, "OverflowError", "the integer overflows 64 bits")
    return times(times(count, integer(below(-_MOST_ZEROS - 1, ndigits))), unit)


def _class_of(x: Any) -> Any:
    if type(x) is not Value:
        return type(x)
    # A value of no one rank may be a number on some path.
    is_any_number = is_numeric(x) and (x.tag & MIXED or x.shape is None)
    if x.kind in ("optional", "some record", "some object") or is_any_number:
        raise NotStatic("this value's type differs from one path to another")
    if is_numeric(x):
        if is_weak(x):
            return {"b": bool, "i": int, "f": float}[x.dtype.kind]
        return x.dtype.type if is_number(x) and not is_boxed(x) else np.ndarray
    if (pair := complex_parts(x)) and not is_weak(pair[0]):
        return np.ndarray if _class_of(pair[0]) is np.ndarray else complexes.dtype_in(x).type
    record = layout_in(x)
    if record is not None:
        return record.kind if isinstance(record.kind, type) else str
    return {"tuple": tuple, "string": str, "function": type(_class_of)}.get(x.kind, list)


@raw(callable)
def is_callable(x: Any) -> Any:
    if kind_of(x) == "optional":
        return is_callable(example(x)) and operators.is_same(x, None, negated=True)
    return not is_numeric(x) and any("__call__" in vars(each) for each in _class_of(x).__mro__)


@raw(np.isscalar)
def is_scalar(x: Any) -> Any:
    if kind_of(x) == "optional":
        return is_scalar(example(x)) and operators.is_same(x, None, negated=True)
    x = (complex_parts(x) or [x])[0]
    if is_number(x) and not is_boxed(x):
        return True
    return issubclass(_class_of(x), str)


raw(type)(_class_of)
raw(isinstance)(lambda x, classes: issubclass(_class_of(x), containers.key_of(classes)))


def _math(function: Any, operation: Any, domain: Callable[..., Any] | None = None) -> None:
    """Enter a function of floats. `domain` tells the arguments that it refuses."""

    def spell(*operands: Any) -> Any:
        given = [to_float(x) for x in operands]
        if not any(type(x) is Value for x in given):
            return function(*given)
        if domain is not None:
            check(operators.negation(domain(*given)), "ValueError", "math domain error")
        result = operation(*map(strong, given))
        if function in _OVERFLOWING:
            was_infinite = functools.reduce(ew.bitwise_or, map(ew.isinf, given))
            check(
                ew.less_equal(ew.isinf(result), was_infinite), "OverflowError", "math range error"
            )
        return number(result, dtype_of(result))

    raw(function)(spell)


def _is_not_positive(x: Any, base: Any = 2.0) -> Any:
    return ew.bitwise_or(ew.less_equal(x, 0), ew.less_equal(base, 0))


def _has_no_power(x: Any, y: Any) -> Any:
    is_root = ew.bitwise_and(ew.less(x, 0), ew.less(ew.floor(strong(y)), y))
    is_pole = ew.bitwise_and(ew.equal(x, 0), ew.less(y, 0))
    are_finite = ew.bitwise_and(ew.isfinite(x), ew.isfinite(y))
    return ew.bitwise_and(are_finite, ew.bitwise_or(is_root, is_pole))


def _has_no_remainder(x: Any, y: Any) -> Any:
    are_numbers = ew.bitwise_and(ew.equal(x, x), ew.equal(y, y))
    return ew.bitwise_and(are_numbers, ew.bitwise_or(ew.isinf(x), ew.equal(y, 0)))


def _is_beyond_one(x: Any) -> Any:
    return ew.greater(ew.absolute(x), 1)


def _log(x: Any, base: Any = None) -> Any:
    return ew.log(x) if base is None else ew.divide(*(to_float(ew.log(each)) for each in (x, base)))


_math(math.sqrt, ew.sqrt, lambda x: ew.less(x, 0))
_math(math.log, _log, _is_not_positive)
_math(math.log2, ew.log2, _is_not_positive)
_math(math.log10, ew.log10, _is_not_positive)
_math(math.log1p, ew.log1p, lambda x: ew.less_equal(x, -1))
_math(math.asin, ew.arcsin, _is_beyond_one)
_math(math.acos, ew.arccos, _is_beyond_one)
_math(math.atan, ew.arctan)
_math(math.atan2, ew.arctan2)
_math(math.fabs, ew.absolute)
_math(math.pow, ew.power, _has_no_power)
_math(math.fmod, lambda x, y: ew.fmod(x, ew.select(ew.equal(y, 0), 1, y)), _has_no_remainder)
_math(math.sin, ew.sin, ew.isinf)
_math(math.cos, ew.cos, ew.isinf)
_math(math.tan, ew.tan, ew.isinf)
_math(math.erf, lambda x: ew.compute(Op.Erf, FLOAT, x))
_math(math.radians, lambda x: ew.multiply(x, math.pi / 180))
_math(math.degrees, lambda x: ew.multiply(x, 180 / math.pi))
_NAMED_AS_IN_NUMPY = "exp expm1 sinh cosh tanh hypot copysign isnan isinf isfinite"
for _name in _NAMED_AS_IN_NUMPY.split():
    _math(getattr(math, _name), getattr(ew, _name))


def _to_whole(operation: Any, x: Any) -> Any:
    """Python makes a float of anything but its own integers first."""
    x = usable(x)
    return to_int(x if is_weak(x) and dtype_of(x) != FLOAT else operation(strong(to_float(x))))


raw(math.floor)(functools.partial(_to_whole, ew.floor))
raw(math.ceil)(functools.partial(_to_whole, ew.ceil))


@raw(math.isclose)
def isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b = strong(to_float(a)), strong(to_float(b))
    are_valid = ew.bitwise_and(ew.greater_equal(rel_tol, 0), ew.greater_equal(abs_tol, 0))
    check(are_valid, "ValueError", "a tolerance is negative")
    limit = ew.maximum(ew.multiply(rel_tol, ew.maximum(ew.absolute(a), ew.absolute(b))), abs_tol)
    gap = ew.absolute(ew.subtract(a, b))
    is_near = ew.bitwise_and(ew.less_equal(gap, limit), ew.isfinite(gap))
    return operators.truth(ew.bitwise_or(is_near, ew.equal(a, b)))
