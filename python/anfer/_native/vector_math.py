"""Transcendental functions on vectors, by Taylor's series on a short range.

They need a fused multiply-add, and are within four units in the last place.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from fractions import Fraction

from anfer._native.dtypes import BOOL, DTYPES, FLOAT, DType, Operand
from anfer._native.lanes import Lanes

_LN2 = Fraction("0.69314718055994530941723212145817656807550013436025525412068")
_HALF_PI = Fraction("1.57079632679489661923132169163975144209858469968755291048747")
_INTEGERS = {each.width: each for each in DTYPES.values() if each.kind == "i"}
# Beyond this, three parts of pi are too few.
_MAX_ANGLE = 1e9


def _parts_of(number: Fraction, count: int, bits: int = 53) -> list[float]:
    """Floats of so many bits whose sum is nearest to the number."""
    parts = []
    for _ in range(count):
        fraction, exponent = math.frexp(number)
        parts.append(math.ldexp(round(fraction * 2**bits), exponent - bits))
        number -= Fraction(parts[-1])
    return parts


class _Math:
    """Of one type of float. A Python float among the operands is a constant."""

    def __init__(self, lanes: Lanes, dtype: DType) -> None:
        self._lanes, self._dtype, self._integer = lanes, dtype, _INTEGERS[dtype.width]
        self._fraction_bits, self._bias = (52, 1023) if dtype == FLOAT else (23, 127)

    def _of(self, x: Operand | float) -> Operand:
        return self._lanes.constant(self._dtype, x) if isinstance(x, float) else x

    def _do(self, op: str, *operands: Operand | float) -> Operand:
        return self._lanes.apply(op, self._dtype, *map(self._of, operands))

    def _call(self, name: str, *operands: Operand | float) -> Operand:
        return self._lanes.call(name, self._dtype, *map(self._of, operands))

    def _on_bits(self, instruction: str, a: Operand, b: Operand) -> Operand:
        b = self._lanes.constant(self._integer, b) if type(b) is int else b
        return self._lanes.binary(instruction, self._integer, a, b)

    def _bits(self, x: Operand) -> Operand:
        return self._lanes.convert("bitcast", x, self._dtype.llvm, self._integer.llvm)

    def _float(self, bits: Operand) -> Operand:
        return self._lanes.convert("bitcast", bits, self._integer.llvm, self._dtype.llvm)

    def _series(self, x: Operand, coefficients: Sequence[float]) -> Operand:
        total = self._of(coefficients[-1])
        for each in reversed(coefficients[:-1]):
            total = self._call("fma", total, x, each)
        return total

    def _reduced(self, x: Operand, period: Fraction, parts: int) -> tuple[Operand, Operand]:
        """Give the nearest count of periods as an integer, and what is left."""
        # Adding this leaves a whole number in the low bits.
        shift = 1.5 * 2.0**self._fraction_bits
        shifted = self._call("fma", x, float(1 / period), shift)
        count = self._do("Sub", shifted, shift)
        for part in _parts_of(period, parts, self._fraction_bits + 1):
            x = self._call("fma", count, -part, x)
        return self._on_bits("sub", self._bits(shifted), self._dtype.word_of(shift)), x

    def _power_of_two(self, exponent: Operand) -> Operand:
        return self._float(
            self._on_bits("shl", self._on_bits("add", exponent, self._bias), self._fraction_bits)
        )

    def _at_most(self, x: Operand, limit: float) -> Operand:
        return self._do("Where", self._do("Greater", x, limit), limit, x)

    def _exponential(self, x: Operand) -> tuple[Operand, Operand]:
        """Give k and q for which exp(x) is 2**k * (1 + q)."""
        count, rest = self._reduced(x, _LN2, 2)
        terms = [1 / math.factorial(n) for n in range(2, 14 if self._dtype == FLOAT else 8)]
        return count, self._call(
            "fma", self._do("Mul", rest, rest), self._series(rest, terms), rest
        )

    def exp(self, x: Operand) -> Operand:
        limit = (self._bias + self._fraction_bits + 2) * math.log(2)
        x = self._do("Where", self._do("Less", x, -limit), -limit, self._at_most(x, limit))
        count, rest = self._exponential(x)
        # Two factors reach the subnormal numbers and infinity.
        half = self._on_bits("ashr", count, 1)
        first, second = map(self._power_of_two, (half, self._on_bits("sub", count, half)))
        return self._do("Mul", self._call("fma", rest, first, first), second)

    def tanh(self, x: Operand) -> Operand:
        size = self._at_most(self._do("Abs", x), 20.0)
        count, rest = self._exponential(self._do("Add", size, size))
        scale = self._power_of_two(count)
        less_one = self._call("fma", scale, rest, self._do("Sub", scale, 1.0))
        return self._call("copysign", self._do("Div", less_one, self._do("Add", less_one, 2.0)), x)

    def log(self, x: Operand) -> Operand:
        """The fraction lies around 1, where the logarithm is twice atanh((m - 1) / (m + 1))."""
        is_tiny = self._do("Less", x, sys.float_info.min)
        bits = self._bits(self._do("Where", is_tiny, self._do("Mul", x, 2.0**54), x))
        exponent = self._on_bits(
            "ashr", self._on_bits("sub", bits, FLOAT.word_of(math.sqrt(0.5))), 52
        )
        near = self._do(
            "Sub", self._float(self._on_bits("sub", bits, self._on_bits("shl", exponent, 52))), 1.0
        )
        count = self._do(
            "Sub",
            self._lanes.cast(exponent, self._integer, FLOAT),
            self._do("Where", is_tiny, 54.0, 0.0),
        )
        ratio = self._do("Div", near, self._do("Add", near, 2.0))
        square = self._do("Mul", ratio, ratio)
        rest = self._call(
            "fma",
            square,
            self._series(square, [2 / n for n in range(3, 25, 2)]),
            self._do("Neg", near),
        )
        result = self._call("fma", ratio, rest, near)
        for part in reversed(_parts_of(_LN2, 2)):
            result = self._call("fma", count, part, result)
        outside = self._do("Where", self._do("Equal", x, 0.0), -math.inf, math.nan)
        result = self._do("Where", self._do("Less", x, math.inf), result, x)
        return self._do("Where", self._do("LessOrEqual", x, 0.0), outside, result)

    def _wave(self, op: str, x: Operand) -> Operand:
        def near() -> list[Operand]:
            count, rest = self._reduced(x, _HALF_PI, 3)
            count = self._on_bits("add", count, int(op == "Cos"))
            square = self._do("Mul", rest, rest)
            odd, even = (
                [(-1) ** (n // 2) / math.factorial(n) for n in range(k, 18, 2)] for k in (3, 0)
            )
            sine = self._call("fma", self._do("Mul", rest, square), self._series(square, odd), rest)
            is_odd = self._lanes.cast(self._on_bits("and", count, 1), self._integer, BOOL)
            result = self._do("Where", is_odd, self._series(square, even), sine)
            sign = self._on_bits("shl", self._on_bits("and", count, 2), 62)
            result = self._float(self._on_bits("xor", self._bits(result), sign))
            return [
                self._do("Where", self._do("Equal", x, 0.0), x, result) if op == "Sin" else result
            ]

        def far() -> list[Operand]:
            return [Lanes.library(self._lanes, op, FLOAT, x)]

        is_far = self._lanes.any_of(self._do("Greater", self._do("Abs", x), _MAX_ANGLE))
        return self._lanes.function.choose(is_far, [self._lanes.wide("double")], far, near)[0]

    def sin(self, x: Operand) -> Operand:
        return self._wave("Sin", x)

    def cos(self, x: Operand) -> Operand:
        return self._wave("Cos", x)

    def atan(self, x: Operand) -> Operand:
        """The angle is turned back by 0, 1 or 2 eighths of a circle."""
        size = self._do("Abs", x)
        is_middle, is_steep = (self._do("Greater", size, math.tan(n * math.pi / 8)) for n in (1, 3))

        def by_range(
            low: Operand | float, middle: Operand | float, steep: Operand | float
        ) -> Operand:
            return self._do("Where", is_steep, steep, self._do("Where", is_middle, middle, low))

        top = by_range(size, self._do("Sub", size, 1.0), -1.0)
        rest = self._do("Div", top, by_range(1.0, self._do("Add", size, 1.0), size))
        square = self._do("Mul", rest, rest)
        terms = [(-1) ** (n // 2) / n for n in range(3, 41, 2)]
        angle = self._call("fma", self._do("Mul", rest, square), self._series(square, terms), rest)
        return self._call(
            "copysign", self._do("Add", by_range(0.0, math.pi / 4, math.pi / 2), angle), x
        )


class VectorMath(Lanes):
    """Lanes that compute the commonest functions without the C library."""

    def library(self, op: str, dtype: DType, *operands: Operand) -> Operand:
        if op not in ("Atan", "Cos", "Exp", "Log", "Sin", "Tanh"):
            return super().library(op, dtype, *operands)
        own = dtype if op in ("Exp", "Tanh") else FLOAT
        result = getattr(_Math(self, own), op.lower())(self.cast(operands[0], dtype, own))
        return self.cast(result, own, dtype)
