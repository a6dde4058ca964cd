"""Python's numbers where they depend on the inputs: sizes, flags, and floats made of them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from anfer._partial.code import Node
from anfer._partial.signals import Mismatch, Raised, Undecided, Unsupported
from anfer._partial.state import ABSENT, current
from anfer._partial.values import Choice, Computed
from anfer._types import Type

# By ONNX's numbers of their dtypes.
_KINDS: dict[int, type] = {9: bool, 7: int, 11: float}
_CODES = {kind: code for code, kind in _KINDS.items()}
DTYPE_NAMES = {bool: "bool", int: "int64", float: "float64"}
# These cannot fail and assume nothing, whatever their operands are.
_TOTAL = {"Add", "Sub", "Mul", "Neg", "Abs", "Min", "Max", "Not", "And", "Or", "Xor", "Where"}
_TOTAL |= {"Equal", "Less", "LessOrEqual"}
_KEEP_SIGNS = {
    "Add",
    "Mul",
    "Div",
    "anfer::FloorDiv",
    "Cast",
    "Floor",
    "Ceil",
    "Round",
    "Min",
    "Max",
}


def number_of(node: Node) -> Any:
    """Give one of Python's numbers if the value is known, and else a `Scalar`."""
    known = current.get().code.known(node.type)
    return Scalar(node, None) if known.constant is None else _KINDS[known.dtype](known.constant)


def node_of(number: Any) -> Node:
    if type(number) is Scalar:
        return number.node
    return current.get().code.literal(_plain(number))


def _plain(number: Any) -> Any:
    """Give one of Python's numbers that computes as this one does."""
    if not isinstance(number, np.generic):
        return number
    if number.dtype.name not in DTYPE_NAMES.values():
        raise Unsupported(f"arithmetic on sizes in NumPy's {number.dtype} is not supported")
    current.get().has_numpy_floats = True
    return number.item()


def kind_of(value: Any) -> type | None:
    """Give bool, int or float for a number."""
    if type(value) is Scalar:
        return value.python_class
    if isinstance(value, np.generic):
        value = value.item()
    return type(value) if type(value) in _CODES else None


def compute(name: str, *operands: Any, **attributes: Any) -> Any:
    code = current.get().code
    kinds = set(map(kind_of, operands))
    divides_safely = name in ("Mod", "anfer::FloorDiv") and type(operands[1]) is int
    if float in kinds or not (name in _TOTAL or divides_safely):
        code.graph.is_speculable = False
    if name in ("Div", "Mod", "anfer::FloorDiv") and (
        type(operands[1]) is Scalar or not operands[1]
    ):
        code.graph.raises.add(ZeroDivisionError)
    return number_of(code.compute(code.operator(name, **attributes), *map(node_of, operands)))


def cast(number: Any, kind: type) -> Any:
    if type(number) is not Scalar:
        return kind(number)
    if number.python_class is kind:
        return number
    return number != 0 if kind is bool else compute("Cast", number, to=_CODES[kind])


def unknown(kind: type) -> Any:
    """Give a number of which nothing is known."""
    return Scalar(current.get().code.opaque(Type(DTYPE_NAMES[kind], (), "scalar")), None)


def negation(flag: Any) -> Any:
    return compute("Not", flag) if type(flag) is Scalar else not flag


def all_of(flags: Iterable[Any]) -> Any:
    left = [flag for flag in flags if flag is not True]
    if any(flag is False for flag in left):
        return False
    return functools.reduce(functools.partial(compute, "And"), left) if left else True


def any_of(flags: Iterable[Any]) -> Any:
    return negation(all_of(map(negation, flags)))


def _extreme(name: str, plain: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    return compute(name, a, b) if Scalar in (type(a), type(b)) else plain(a, b)


minimum = functools.partial(_extreme, "Min", min)
maximum = functools.partial(_extreme, "Max", max)


def where(flag: Any, then: Any, otherwise: Any) -> Any:
    if type(flag) is not Scalar:
        return then if flag else otherwise
    return compute("Where", flag, then, otherwise)


def proves(flag: Any) -> bool:
    """Whether the flag is true in every run that comes this way."""
    return current.get().code.decide(flag.node) is True if type(flag) is Scalar else bool(flag)


def is_natural(number: Any) -> bool:
    """Whether it is surely not negative, which may show only in how it was computed."""
    if type(number) is not Scalar:
        return bool(number >= 0)
    if number.python_class is not float and proves(number >= 0):
        return True
    name, operands = getattr(number.node.op, "name", ""), number.node.operands
    return name == "Sqrt" or (
        name in _KEEP_SIGNS and all(is_natural(number_of(each)) for each in operands)
    )


class _Message:
    """Is formatted only if it is shown."""

    def __init__(self, template: str, parts: tuple[Any, ...]) -> None:
        self._template, self._parts = template, parts

    def __str__(self) -> str:
        return self._template.format(*self._parts)


def require(flag: Any, template: str, *parts: Any, raises: type[Exception] = RuntimeError) -> None:
    """Let the runs fail in which the flag is false. Each "{}" stands for the next part."""
    if flag is True:
        return
    code = current.get().code
    sizes = tuple(each for each in parts if kind_of(each) is int)
    failure = Raised(raises(_Message(template, parts)), code.site, Mismatch("size-mismatch", sizes))
    if type(flag) is Scalar:
        code.require(flag.node, True, failure)
    elif not flag:
        raise failure


def _binary(operation: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def direct(a: Any, b: Any) -> Any:
        return NotImplemented if kind_of(b) is None else operation(a, _plain(b))

    def reflected(a: Any, b: Any) -> Any:
        return NotImplemented if kind_of(b) is None else operation(_plain(b), a)

    return direct, reflected


def _arithmetic(name: str) -> tuple[Any, Any]:
    def operation(a: Any, b: Any) -> Any:
        kind = float if float in (kind_of(a), kind_of(b)) else int
        return compute(name, cast(a, kind), cast(b, kind))

    return _binary(operation)


def _bitwise(name: str) -> tuple[Any, Any]:
    def operation(a: Any, b: Any) -> Any:
        return compute(name, a, b) if kind_of(a) is kind_of(b) is bool else unknown(int)

    return _binary(operation)


def _power(base: Any, exponent: Any) -> Any:
    if type(exponent) is int and 0 <= exponent <= 8:
        return functools.reduce(lambda a, b: a * b, [base] * exponent, cast(1, type(exponent)))
    if type(exponent) is float and exponent == 0.5:
        return compute("Sqrt", cast(base, float))
    if float in (kind_of(base), kind_of(exponent)) or proves(exponent < 0):
        return unknown(float)
    return unknown(int if exponent >= 0 else float)


def _shift(sign: int) -> tuple[Any, Any]:
    def operation(a: Any, b: Any) -> Any:
        if type(b) is not int:
            return unknown(int)
        return a * (1 << b) if sign > 0 else a // (1 << b)

    return _binary(operation)


class Scalar(Computed):
    """A number. `options` says which of two constants it is, if it is one of two."""

    __slots__ = ("options",)

    def __init__(self, node: Node, identity: object = None) -> None:
        self.node, self.identity = node, None
        self.options: Choice | None = None

    @property
    def python_class(self) -> type:
        return _KINDS[current.get().code.known(self.node.type).dtype]

    def attribute(self, name: str) -> Any:
        if name == "real":
            return self
        if hasattr(self.python_class, name):
            raise Unsupported(f"{name!r} of a number that depends on the inputs is not supported")
        return ABSENT

    def truth(self) -> Any:
        return cast(self, bool)

    def converted(self, kind: type) -> Any:
        return cast(self, kind)

    def constant(self) -> Any:
        """Give its value on the path taken so far."""
        code = current.get().code
        known = code.known(code.path.typer.simplified(self.node.type)).constant
        if known is not None:
            return self.python_class(known)
        if self.python_class is bool:
            return bool(self)
        if self.options is None:
            self._refuse()
        return self.options.then if self.options.flag else self.options.otherwise

    def __bool__(self) -> bool:
        flag = self.truth()
        truth = current.get().code.decide(flag.node) if type(flag) is Scalar else flag
        if truth is None:
            raise Undecided(flag)
        return bool(truth)

    def __index__(self) -> int:
        return int(self.constant().__index__())

    def __float__(self) -> float:
        return float(self.constant())

    def __hash__(self) -> int:
        return hash(self.constant())

    def __repr__(self) -> str:
        elements = current.get().code.show(self.node.type).elements
        return str(elements[0]) if elements and elements[0] is not None else "?"

    def __format__(self, spec: str) -> str:
        return repr(self)

    __add__, __radd__ = _arithmetic("Add")
    __sub__, __rsub__ = _arithmetic("Sub")
    __mul__, __rmul__ = _arithmetic("Mul")
    __floordiv__, __rfloordiv__ = _arithmetic("anfer::FloorDiv")
    __mod__, __rmod__ = _arithmetic("Mod")
    __truediv__, __rtruediv__ = _binary(lambda a, b: compute("Div", cast(a, float), cast(b, float)))
    __divmod__, __rdivmod__ = _binary(lambda a, b: (a // b, a % b))
    __pow__, __rpow__ = _binary(_power)
    __and__, __rand__ = _bitwise("And")
    __or__, __ror__ = _bitwise("Or")
    __xor__, __rxor__ = _bitwise("Xor")
    __lshift__, __rlshift__ = _shift(1)
    __rshift__, __rrshift__ = _shift(-1)
    __lt__, __gt__ = _arithmetic("Less")
    __le__, __ge__ = _arithmetic("LessOrEqual")
    __eq__ = _arithmetic("Equal")[0]
    __ne__ = _binary(lambda a, b: negation(a == b))[0]

    def __neg__(self) -> Any:
        return compute("Neg", +self)

    def __pos__(self) -> Any:
        return cast(self, int) if self.python_class is bool else self

    def __abs__(self) -> Any:
        return compute("Abs", +self)

    def __invert__(self) -> Any:
        return -1 - self

    def _whole(self, name: str) -> Any:
        return cast(compute(name, self) if self.python_class is float else self, int)

    def __floor__(self) -> Any:
        return self._whole("Floor")

    def __ceil__(self) -> Any:
        return self._whole("Ceil")

    def __trunc__(self) -> Any:
        return cast(self, int)

    def __round__(self, digits: Any = None) -> Any:
        return self._whole("Round") if digits is None else unknown(self.python_class)
