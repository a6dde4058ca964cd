"""Elementwise operators. Each function gives None for what it leaves to the VM."""

from __future__ import annotations

from collections.abc import Sequence

from anfer._native import fusion, lanes, numbers
from anfer._native.conversions import as_integers, as_tensor
from anfer._native.dtypes import BOOL, DTYPES, FLOAT, INT, SCALARS, DType, is_constant
from anfer._native.frame import Frame
from anfer._native.interface import MAX_RANK, Kind
from anfer._native.program import Node
from anfer._native.values import Array, Mixed, Number, Value

_PROMOTION = {"b": 0, "i": 1, "u": 1, "f": 2}


def _name_of(node: Node) -> str | None:
    """The operator's name in `Lanes`, which holds its mode."""
    attributes = node.attributes
    if node.op == "Mod" and attributes.keys() <= {"fmod"}:
        return "FMod" if attributes.get("fmod") else "Mod"
    if node.op == "BitShift":
        return {"LEFT": "ShiftLeft", "RIGHT": "ShiftRight"}.get(attributes.get("direction", ""))
    return None if attributes else node.op


def handles(op: str) -> bool:
    return op in lanes.SIGNATURES or op in numbers.OPERATORS or op == "BitShift"


def is_scalar(frame: Frame, value: Value, node: int) -> bool:
    """Whether the VM would hold a scalar in every run."""
    if isinstance(value, Mixed):
        return frame.unit.program.is_scalar(node)
    return isinstance(value, Number) and value.is_scalar


def computed(
    frame: Frame, op: str, dtype: DType, operands: Sequence[Array | Number]
) -> Array | Number:
    """Apply an operator to operands whose last has this type."""
    unit, result = frame.unit, lanes.result_type(op, dtype)
    divisor = operands[-1]
    is_safe = isinstance(divisor, Number) and is_constant(divisor.value) and divisor.value != 0
    may_fail = op in lanes.DIVISIONS and dtype.kind != "f" and not is_safe
    elements = [x.value for x in operands if isinstance(x, Number)]
    if len(elements) == len(operands):
        if may_fail:
            frame.require(unit.scalars.cast(elements[1], dtype, BOOL), *numbers.ZERO_DIVISOR)
        return Number(result, unit.scalars.apply(op, dtype, *elements), is_scalar=False)
    array = fusion.lazy(frame, op, result, operands)
    if may_fail:
        # It must fail here and now, whether or not its result is used.
        fusion.realize(frame, array, fault=unit.fault(frame.node, *numbers.ZERO_DIVISOR))
    return array


def converted(frame: Frame, x: Array | Number, dtype: DType) -> Array | Number:
    if isinstance(x, Number):
        return Number(dtype, numbers.cast(frame.unit, x, dtype), is_scalar=False)
    return x if x.dtype == dtype else fusion.lazy(frame, "Cast", dtype, [x])


def _common_type(op: str, operands: Sequence[Array | Number]) -> DType | None:
    """A scalar takes the type of the tensors beside it."""
    strong = {x.dtype for x in operands if not (isinstance(x, Number) and x.is_scalar)}
    widest = max((x.dtype for x in operands), key=lambda each: _PROMOTION[each.kind])
    kinds = lanes.SIGNATURES[op][0]
    if not strong:
        dtype = next(
            (each for each in SCALARS[SCALARS.index(widest) :] if each.kind in kinds), None
        )
    else:
        dtype = strong.pop()
    fits = (
        dtype is not None
        and dtype.kind in kinds
        and _PROMOTION[widest.kind] <= _PROMOTION[dtype.kind]
    )
    return dtype if fits and not strong else None


def _fitted(frame: Frame, x: Array | Number, dtype: DType) -> Array | Number:
    if isinstance(x, Number) and x.dtype == INT != dtype and dtype.kind in "iu":
        unit, (lowest, highest) = frame.unit, dtype.limits
        fits = unit.both(
            unit.test("sge", x.value, lowest),
            unit.test("sle", x.value, min(highest, INT.limits[1])),
        )
        name = f"{'u' * (dtype.kind == 'u')}int{8 * dtype.width}"
        frame.require(fits, "overflow", f"{{0}} does not fit {name}", x.value)
    return converted(frame, x, dtype)


def apply(frame: Frame, node: Node, *given: Value) -> Value | None:
    op = _name_of(node)
    are_scalars = all(is_scalar(frame, *pair) for pair in zip(given, node.operands, strict=True))
    count = lanes.SIGNATURES.get(op or "", ("", 2))[1]
    if op is None or len(given) != count:
        return None
    if are_scalars and op in numbers.OPERATORS:
        return numbers.apply(frame, op, list(given))  # type: ignore[arg-type]
    tensors = (as_tensor(frame, *pair) for pair in zip(given, node.operands, strict=True))
    operands = [each for each in tensors if each is not None]
    if op not in lanes.SIGNATURES or len(operands) != count:
        return None
    flags, operands = (operands[:1], operands[1:]) if op == "Where" else ([], operands)
    dtype = _common_type(op, operands)
    if dtype is None or any(flag.dtype != BOOL for flag in flags):
        return None
    result = computed(frame, op, dtype, [*flags, *(_fitted(frame, x, dtype) for x in operands)])
    return result._replace(is_scalar=True) if are_scalars and isinstance(result, Number) else result


def cast(frame: Frame, node: Node, given: Value, *like: Value) -> Value | None:
    """Of Cast and CastLike."""
    stated = frame.unit.program.layout(node.id)
    dtype = DTYPES.get(stated.dtype if like else node.attributes.get("to", 0))
    if dtype is None or stated.kind == Kind.OPAQUE:
        return None
    gives_scalar = dtype in SCALARS and is_scalar(frame, given, node.operands[0]) and not like
    if isinstance(given, Mixed):
        may_fail = given.dtype == FLOAT and dtype == INT
        return (
            None
            if may_fail
            else Number(dtype, numbers.cast(frame.unit, given, dtype), gives_scalar)
        )
    x = as_tensor(frame, given, node.operands[0])
    if isinstance(x, Number) and gives_scalar:
        return Number(
            dtype,
            numbers.to_integer(frame, x) if dtype == INT else numbers.cast(frame.unit, x, dtype),
        )
    return None if x is None else converted(frame, x, dtype)


def expanded(frame: Frame, node: Node, given: Value, shape: Value) -> Value | None:
    x, sizes = as_tensor(frame, given, node.operands[0]), as_integers(frame, shape)
    if x is None or sizes is None or len(sizes) > MAX_RANK or "_view" in node.attributes:
        return None
    for size in sizes:
        frame.require(frame.unit.test("sge", size, 0), "", "the size {0} is negative", size)
    if isinstance(x, Number) and not sizes:
        return x._replace(is_scalar=False)
    return fusion.lazy(frame, "Same", x.dtype, [x], tuple(sizes))
