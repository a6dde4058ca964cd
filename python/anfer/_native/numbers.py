"""Python's arithmetic on the VM's scalars, with its failures, as vm/scalars.cc defines it."""

from __future__ import annotations

from anfer._native.dtypes import BOOL, FLOAT, INT, SCALARS, DType, Operand
from anfer._native.frame import Frame, Unit
from anfer._native.lanes import COMPARISONS
from anfer._native.values import Mixed, Number

# These keep a mixed number's kind, unless the other operand is a float.
BY_KIND = ("Add", "Sub", "Mul", "anfer::FloorDiv", "Mod", "Neg", "Abs")
_OVERFLOW = ("overflow", "the integer overflows 64 bits")
ZERO_DIVISOR = ("division-by-zero", "division by zero")
_ON_FLOATS = ("Sqrt", "Exp", "Log", "Sin", "Cos", "Tanh", "Floor")
_PLAIN = ("Min", "Max", "BitwiseAnd", "BitwiseOr", "BitwiseXor")
# Any other operator treats scalars as tensors of rank 0.
OPERATORS = frozenset(
    [*BY_KIND, *_ON_FLOATS, *_PLAIN, *COMPARISONS, "Div", "FMod", "Pow", "And", "Or", "Xor", "Not"]
) | {"anfer::Divide", "anfer::ShiftLeft", "anfer::ShiftRight"}
_ELEMENT = len(SCALARS)
_EXACT_IN_FLOATS = 2**53


def cast(unit: Unit, x: Number | Mixed, dtype: DType) -> Operand:
    if isinstance(x, Mixed):
        return _unmixed(unit, x, dtype)
    if type(x.value) is int and x.dtype.kind == "i" and (dtype.kind != "f" or dtype == FLOAT):
        return dtype.constant(x.value)
    return unit.scalars.cast(x.value, x.dtype, dtype)


def as_mixed(unit: Unit, x: Number | Mixed, dtype: DType) -> Mixed:
    if isinstance(x, Mixed):
        return x._replace(dtype=dtype)
    bits, kind = x.value, f"i{8 * x.dtype.width}" if x.dtype != BOOL else "i1"
    if x.dtype.kind == "f":
        bits = unit.scalars.convert("bitcast", bits, x.dtype.llvm, kind)
    bits = bits if kind == "i64" else unit.scalars.convert("zext", bits, kind, "i64")
    return Mixed(dtype, SCALARS.index(x.dtype) if x.is_scalar else _ELEMENT, bits)


def _reading(unit: Unit, x: Mixed, dtype: DType) -> Number:
    """Its bits as a number of this type."""
    bits, kind = x.bits, f"i{8 * dtype.width}" if dtype != BOOL else "i1"
    bits = bits if kind == "i64" else unit.scalars.convert("trunc", bits, "i64", kind)
    return Number(
        dtype,
        unit.scalars.convert("bitcast", bits, kind, dtype.llvm) if dtype.kind == "f" else bits,
    )


def _unmixed(unit: Unit, x: Mixed, dtype: DType) -> Operand:
    result = cast(unit, _reading(unit, x, INT), dtype)
    for kind, held in ((SCALARS.index(FLOAT), FLOAT), (_ELEMENT, x.dtype)):
        other = cast(unit, _reading(unit, x, held), dtype)
        result = unit.select(unit.test("eq", x.kind, kind), other, result, dtype.llvm)
    return result


def to_integer(frame: Frame, x: Number) -> Operand:
    lanes = frame.unit.scalars
    if x.dtype != FLOAT:
        return cast(frame.unit, x, INT)
    frame.require(
        lanes.compare("Equal", FLOAT, x.value, x.value), "", "NaN cannot be converted to an integer"
    )
    above = lanes.compare("GreaterOrEqual", FLOAT, x.value, FLOAT.constant(-(2.0**63)))
    frame.require(
        frame.unit.both(above, lanes.compare("Less", FLOAT, x.value, FLOAT.constant(2.0**63))),
        *_OVERFLOW,
    )
    return lanes.convert("fptosi", x.value, "double", "i64")


def _checked(frame: Frame, name: str, a: Operand, b: Operand) -> Operand:
    unit = frame.unit
    call = unit.intrinsic(f"llvm.s{name}.with.overflow.i64", "{i64, i1}", ("i64", a), ("i64", b))
    result, overflows = (
        unit.pure(f"extractvalue {{i64, i1}} {unit.pure(call)}, {at}") for at in (0, 1)
    )
    frame.require(unit.pure(f"xor i1 {overflows}, true"), *_OVERFLOW)
    return result


def _divided(frame: Frame, op: str, a: Operand, b: Operand) -> Operand:
    unit = frame.unit
    if type(b) is int and b > 0 and b & (b - 1) == 0 and op in ("Mod", "anfer::FloorDiv"):
        return unit.pure(
            f"and i64 {a}, {b - 1}" if op == "Mod" else f"ashr i64 {a}, {b.bit_length() - 1}"
        )
    frame.require(unit.test("ne", b, 0), *ZERO_DIVISOR)
    if op in ("Mod", "FMod"):
        return unit.scalars.apply(op, INT, a, b)
    frame.require(
        unit.either(unit.test("ne", b, -1), unit.test("ne", a, INT.limits[0])), *_OVERFLOW
    )
    quotient = unit.pure(f"sdiv i64 {a}, {b}")
    if op == "Div":
        return quotient
    rest = unit.pure(f"srem i64 {a}, {b}")
    is_above = unit.both(
        unit.test("ne", rest, 0), unit.test("slt", unit.pure(f"xor i64 {a}, {b}"), 0)
    )
    return unit.subtract(quotient, unit.select(is_above, 1, 0))


def _shifted(frame: Frame, op: str, a: Operand, places: Operand) -> Operand:
    unit = frame.unit
    frame.require(unit.test("sge", places, 0), "", "a shift cannot be negative")
    count = unit.least(places, 63)
    if op == "anfer::ShiftRight":
        return unit.pure(f"ashr i64 {a}, {count}")
    result = unit.select(unit.test("sgt", places, 63), 0, unit.pure(f"shl i64 {a}, {count}"))
    frame.require(unit.test("eq", unit.pure(f"ashr i64 {result}, {count}"), a), *_OVERFLOW)
    return result


def _on_integers(frame: Frame, op: str, a: Operand, b: Operand = 0) -> Operand | None:
    if op in ("Add", "Sub", "Mul"):
        return _checked(frame, op.lower(), a, b)
    if op in ("Neg", "Abs"):
        negated = _checked(frame, "sub", 0, a)
        return negated if op == "Neg" else frame.unit.most(a, negated)
    if op in ("Div", "Mod", "FMod", "anfer::FloorDiv"):
        return _divided(frame, op, a, b)
    if op in ("anfer::ShiftLeft", "anfer::ShiftRight"):
        return _shifted(frame, op, a, b)
    return frame.unit.scalars.apply(op, INT, a, b) if op in _PLAIN else None


def _on_floats(frame: Frame, op: str, *x: Operand) -> Operand | None:
    lanes, zero = frame.unit.scalars, FLOAT.constant(0)
    if op in ("Div", "Mod", "FMod"):
        frame.require(lanes.cast(x[1], FLOAT, BOOL), *ZERO_DIVISOR)
    if op == "Mod":
        rest = lanes.apply("FMod", FLOAT, *x)
        differ = lanes.apply(
            "Xor", BOOL, *(lanes.compare("Less", FLOAT, each, zero) for each in (rest, x[1]))
        )
        moved = lanes.select(differ, FLOAT, lanes.apply("Add", FLOAT, rest, x[1]), rest)
        return lanes.select(
            lanes.cast(rest, FLOAT, BOOL), FLOAT, moved, lanes.call("copysign", FLOAT, zero, x[1])
        )
    op = "Div" if op == "anfer::Divide" else op
    return None if op.startswith(("anfer::", "Bitwise")) else lanes.apply(op, FLOAT, *x)


def _compared(unit: Unit, op: str, a: Number | Mixed, b: Number | Mixed) -> Operand:
    for at, x in enumerate((a, b)):
        if isinstance(x, Mixed):
            pairs = [
                (_reading(unit, x, each), b) if at == 0 else (a, _reading(unit, x, each))
                for each in (FLOAT, INT)
            ]
            if_float, if_integer = (_compared(unit, op, *pair) for pair in pairs)
            return unit.select(
                unit.test("eq", x.kind, SCALARS.index(FLOAT)), if_float, if_integer, "i1"
            )
    assert isinstance(a, Number) and isinstance(b, Number)
    lanes, dtype = unit.scalars, FLOAT if FLOAT in (a.dtype, b.dtype) else INT
    left, right = cast(unit, a, dtype), cast(unit, b, dtype)
    result, integer = lanes.compare(op, dtype, left, right), b if a.dtype == FLOAT else a
    is_small = type(integer.value) is int and abs(integer.value) <= _EXACT_IN_FLOATS
    if dtype == INT or integer.dtype != INT or is_small:
        return result
    # Python compares an integer with a float exactly. Rounding the integer can only make a tie.
    is_inside = lanes.compare("Less", FLOAT, left, FLOAT.constant(2.0**63))
    excess = unit.select(is_inside, unit.subtract(integer.value, lanes.cast(left, FLOAT, INT)), -1)
    exact = lanes.compare(op, INT, *((excess, 0) if integer is a else (0, excess)))
    return unit.select(lanes.compare("Equal", FLOAT, left, right), exact, result, "i1")


def apply(frame: Frame, op: str, operands: list[Number | Mixed]) -> Number | None:
    """Give None for what is left to the VM."""
    unit = frame.unit
    if op in COMPARISONS:
        return Number(BOOL, _compared(unit, op, *operands))
    has_float = any(isinstance(x, Number) and x.dtype == FLOAT for x in operands)
    if not has_float and any(isinstance(x, Mixed) for x in operands):
        return None
    is_float = has_float or op in _ON_FLOATS or op == "anfer::Divide"
    dtype = BOOL if op in ("And", "Or", "Xor", "Not") else FLOAT if is_float else INT
    given = [cast(unit, x, dtype) for x in operands]
    if dtype == BOOL:
        return Number(BOOL, unit.scalars.apply(op, BOOL, *given))
    result = (_on_floats if is_float else _on_integers)(frame, op, *given)
    return None if result is None else Number(dtype, result)
