"""ONNX's elementwise operators on one element, or on a vector of them."""

from __future__ import annotations

import math

from anfer._native.dtypes import BOOL, FLOAT, INT, DType, Operand, is_constant
from anfer._native.function import Function

# Each is a function of the C library, by its name in lower case.
LIBRARY = frozenset(
    "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Exp Log Pow Sin Sinh Tan Tanh".split()  # noqa: SIM905
)
# The predicates for floats, signed integers and unsigned ones.
COMPARISONS = {
    "Equal": ("oeq", "eq", "eq"),
    "Less": ("olt", "slt", "ult"),
    "LessOrEqual": ("ole", "sle", "ule"),
    "Greater": ("ogt", "sgt", "ugt"),
    "GreaterOrEqual": ("oge", "sge", "uge"),
}
# On integers these fail for a divisor of 0. `FMod` is Mod with the dividend's sign.
DIVISIONS = ("Div", "Mod", "FMod")
_INSTRUCTIONS = {"Add": "add", "Sub": "sub", "Mul": "mul", "Div": "div", "FMod": "rem"}
_BITWISE = {name: name.removeprefix("Bitwise").lower() for name in ("And", "Or", "Xor")}
_BITWISE |= {f"Bitwise{name}": each for name, each in _BITWISE.items()}
_INTRINSICS = {"Sqrt": "sqrt", "Floor": "floor", "Ceil": "ceil", "Round": "rint", "Abs": "fabs"}
# For each operator, the kinds of its operands and their number.
SIGNATURES: dict[str, tuple[str, int]] = {
    **dict.fromkeys([*LIBRARY, *_INTRINSICS, "IsNaN", "IsInf", "Reciprocal", "Sigmoid"], ("f", 1)),
    **dict.fromkeys([*_INSTRUCTIONS, *COMPARISONS, "Min", "Max"], ("fiu", 2)),
    **dict.fromkeys(["Abs", "Sign"], ("fiu", 1)),
    **dict.fromkeys(["Neg", "Relu"], ("fi", 1)),
    **{name: ("iu" if name.startswith("Bitwise") else "b", 2) for name in _BITWISE},
    **dict.fromkeys(["ShiftLeft", "ShiftRight"], ("u", 2)),
    "Equal": ("bfiu", 2),
    "Mod": ("iu", 2),
    "Pow": ("f", 2),
    "Not": ("b", 1),
    "BitwiseNot": ("iu", 1),
    "Where": ("bfiu", 3),
}


def result_type(op: str, dtype: DType) -> DType:
    return BOOL if op in COMPARISONS or op in ("IsNaN", "IsInf") else dtype


def cost_of(op: str) -> int:
    """In simple operations."""
    return 24 if op in LIBRARY or op == "Sigmoid" else 4 if op in (*DIVISIONS, "Sqrt") else 1


class Lanes:
    """Writes instructions on `count` elements at once."""

    def __init__(self, function: Function, count: int = 1) -> None:
        self.function, self.count = function, count

    def wide(self, kind: str) -> str:
        return kind if self.count == 1 else f"<{self.count} x {kind}>"

    def suffix(self, kind: str) -> str:
        """How the name of an intrinsic spells this type."""
        name = {"double": "f64", "float": "f32"}.get(kind, kind)
        return name if self.count == 1 else f"v{self.count}{name}"

    def spread(self, kind: str, value: Operand) -> Operand:
        if self.count == 1:
            return value
        if is_constant(value):
            return f"splat ({kind} {value})"
        wide = self.wide(kind)
        first = self.function.pure(f"insertelement {wide} poison, {kind} {value}, i32 0")
        order = f"{self.wide('i32')} zeroinitializer"
        return self.function.pure(f"shufflevector {wide} {first}, {wide} poison, {order}")

    def constant(self, dtype: DType, value: float) -> Operand:
        return self.spread(dtype.llvm, dtype.constant(value))

    def binary(self, instruction: str, dtype: DType, a: Operand, b: Operand) -> str:
        return self.function.pure(f"{instruction} {self.wide(dtype.llvm)} {a}, {b}")

    def convert(self, instruction: str, value: Operand, source: str, target: str) -> str:
        return self.function.pure(
            f"{instruction} {self.wide(source)} {value} to {self.wide(target)}"
        )

    def call(self, name: str, dtype: DType, *operands: Operand) -> str:
        """Apply an intrinsic whose operands and result have one type."""
        kind, name = self.wide(dtype.llvm), f"llvm.{name}.{self.suffix(dtype.llvm)}"
        return self.function.pure(
            self.function.intrinsic(name, kind, *((kind, x) for x in operands))
        )

    def select(self, flag: Operand, dtype: DType, a: Operand, b: Operand) -> str:
        kind = self.wide(dtype.llvm)
        return self.function.pure(f"select {self.wide('i1')} {flag}, {kind} {a}, {kind} {b}")

    def compare(self, op: str, dtype: DType, a: Operand, b: Operand) -> str:
        predicate = COMPARISONS[op]["fiub".index(dtype.kind) % 3 if dtype.kind != "b" else 2]
        return self.binary(f"{'f' if dtype.kind == 'f' else 'i'}cmp {predicate}", dtype, a, b)

    def any_of(self, flags: Operand) -> str:
        if self.count == 1:
            return str(flags)
        bits = self.function.pure(f"bitcast {self.wide('i1')} {flags} to i{self.count}")
        return self.function.pure(f"icmp ne i{self.count} {bits}, 0")

    def cast(self, value: Operand, source: DType, target: DType) -> Operand:
        if target == BOOL and source != BOOL:
            test = "fcmp une" if source.kind == "f" else "icmp ne"
            return self.binary(test, source, value, self.constant(source, 0))
        if source.llvm == target.llvm:
            return value
        if source.kind == "f" and target.kind != "f":
            return self._truncated(value, source, target)
        is_wider = source == BOOL or target.width > source.width
        if source.kind == "f":
            instruction = "fpext" if is_wider else "fptrunc"
        elif target.kind == "f":
            instruction = "sitofp" if source.kind == "i" else "uitofp"
        else:
            instruction = "trunc" if not is_wider else "sext" if source.kind == "i" else "zext"
        return self.convert(instruction, value, source.llvm, target.llvm)

    def _truncated(self, value: Operand, source: DType, target: DType) -> Operand:
        """As in the VM, a float that no integer of 64 bits holds gives the lowest."""
        is_inside = self.compare(
            "Less", source, self.call("fabs", source, value), self.constant(source, 2.0**63)
        )
        whole = self.convert("fptosi", value, source.llvm, "i64")
        whole = self.select(is_inside, INT, whole, self.constant(INT, INT.limits[0]))
        if target.kind == "u" and target.width == INT.width:
            above = self.compare("GreaterOrEqual", source, value, self.constant(source, 0))
            fits = self.binary(
                "and",
                BOOL,
                above,
                self.compare("Less", source, value, self.constant(source, 2.0**64)),
            )
            return self.select(fits, INT, self.convert("fptoui", value, source.llvm, "i64"), whole)
        return self.cast(whole, INT, target)

    def apply(self, op: str, dtype: DType, *x: Operand) -> Operand:
        """`dtype` is that of the last operand. A divisor of 0 is the caller's to report."""
        is_float = dtype.kind == "f"
        if op in DIVISIONS and not is_float:
            return self._divide(op, dtype, *x)
        if op in _INSTRUCTIONS:
            return self.binary("f" * is_float + _INSTRUCTIONS[op], dtype, *x)
        if op in COMPARISONS:
            return self.compare(op, dtype, *x)
        if op in _BITWISE:
            return self.binary(_BITWISE[op], dtype, *x)
        if op in LIBRARY:
            return self.library(op, dtype, *x)
        if op in _INTRINSICS and is_float:
            return self.call(_INTRINSICS[op], dtype, *x)
        if op == "Where":
            return self.select(x[0], dtype, x[1], x[2])
        if op in ("Min", "Max"):
            return self._extreme(op, dtype, *x)
        if op in ("ShiftLeft", "ShiftRight"):
            shifted = self.binary("shl" if op == "ShiftLeft" else "lshr", dtype, *x)
            is_inside = self.compare("Less", dtype, x[1], self.constant(dtype, 8 * dtype.width))
            return self.select(is_inside, dtype, shifted, self.constant(dtype, 0))
        return self._unary(op, dtype, *x)

    def _unary(self, op: str, dtype: DType, x: Operand) -> Operand:
        zero, one = self.constant(dtype, 0), self.constant(dtype, 1)
        if op == "Neg":
            is_float = dtype.kind == "f"
            return self.binary("fsub" if is_float else "sub", dtype, self.constant(dtype, -0.0), x)
        if op == "Abs":
            return self.select(
                self.compare("Less", dtype, x, zero), dtype, self._unary("Neg", dtype, x), x
            )
        if op in ("Not", "BitwiseNot"):
            return self.binary("xor", dtype, x, self.constant(dtype, -1))
        if op == "Sign":
            below = self.select(
                self.compare("Less", dtype, x, zero), dtype, self.constant(dtype, -1), x
            )
            return self.select(self.compare("Greater", dtype, x, zero), dtype, one, below)
        if op == "IsNaN":
            return self.binary("fcmp uno", dtype, x, zero)
        if op == "IsInf":
            return self.compare(
                "Equal", dtype, self.call("fabs", dtype, x), self.constant(dtype, math.inf)
            )
        if op == "Relu":
            return self._extreme("Max", dtype, x, zero)
        if op == "Sigmoid":
            # The exponent is never positive, so nothing overflows.
            power = self.library(
                "Exp", dtype, self._unary("Neg", dtype, self.call("fabs", dtype, x))
            )
            top = self.select(self.compare("Less", dtype, x, zero), dtype, power, one)
            return self.binary("fdiv", dtype, top, self.binary("fadd", dtype, power, one))
        assert op == "Reciprocal", op
        return self.binary("fdiv", dtype, one, x)

    def _extreme(self, op: str, dtype: DType, a: Operand, b: Operand) -> Operand:
        if dtype.kind != "f":
            return self.call(("s" if dtype.kind == "i" else "u") + op.lower(), dtype, a, b)
        chosen = self.select(
            self.compare("Less" if op == "Min" else "Greater", dtype, b, a), dtype, b, a
        )
        return self.select(self._unary("IsNaN", dtype, b), dtype, b, chosen)

    def _divide(self, op: str, dtype: DType, a: Operand, b: Operand) -> Operand:
        """The machine traps on 0, and on the lowest integer over -1."""
        zero, is_signed = self.constant(dtype, 0), dtype.kind == "i"
        is_odd = self.compare("Equal", dtype, b, zero)
        is_flip = self.compare("Equal", dtype, b, self.constant(dtype, -1))
        is_odd = self.binary("or", BOOL, is_odd, is_flip) if is_signed else is_odd
        safe = self.select(is_odd, dtype, self.constant(dtype, 1), b)
        result = self.binary(
            ("s" if is_signed else "u") + ("div" if op == "Div" else "rem"), dtype, a, safe
        )
        if not is_signed or op == "FMod":
            return result
        if op == "Div":
            return self.select(is_flip, dtype, self._unary("Neg", dtype, a), result)
        differ = self.compare("Less", dtype, self.binary("xor", dtype, result, b), zero)
        is_short = self.binary("and", BOOL, differ, self.cast(result, dtype, BOOL))
        return self.select(is_short, dtype, self.binary("add", dtype, result, b), result)

    def library(self, op: str, dtype: DType, *operands: Operand) -> Operand:
        """Call the C library for each element, in double precision."""
        name, wide = op.lower(), self.wide("double")
        given = [(wide, self.cast(x, dtype, FLOAT)) for x in operands]
        if self.count == 1:
            return self.cast(
                self.function.pure(self.function.intrinsic(name, wide, *given)), FLOAT, dtype
            )
        inner, places = Function(), range(len(operands))

        def one(lane: str, results: str) -> list[str]:
            own = [
                ("double", inner.emit(f"extractelement {wide} %x{at}, i64 {lane}")) for at in places
            ]
            result = inner.emit(inner.intrinsic(name, "double", *own))
            return [inner.emit(f"insertelement {wide} {results}, double {result}, i64 {lane}")]

        inner.do(f"ret {wide} {inner.repeat(self.count, 1, [(wide, 'poison')], one)[0]}")
        head = f"{wide} @each.{name}({', '.join(f'{wide} %x{at}' for at in places)})"
        self.function.needs |= inner.needs
        self.function.needs[f"define internal {head} nounwind {{\nstart:\n{inner.text()}\n}}"] = (
            None
        )
        call = f"call {wide} @each.{name}({', '.join(f'{kind} {x}' for kind, x in given)})"
        return self.cast(self.function.pure(call), FLOAT, dtype)
