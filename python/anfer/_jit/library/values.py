"""What a composite is written with: values whose types are known, and operators on them.

Known numbers, strings and None stand as themselves, so Python folds what is constant.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anfer import _core
from anfer._jit.exceptions import failure
from anfer._jit.library.opcodes import Intrinsic, Op, Opcode
from anfer._jit.markers import DTYPES, Layout, Markers, Record, is_named_tuple, record_of

# Back ends are surer to know this operator set than the newest.
OPSET = 21
# The bits of a value's tag. From the last on it holds the rank that a value of no one rank has
# wherever it is no number.
STRONG, MIXED, BOXED, LIKELY_RANK = 1, 2, 4, 256
BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
SCALAR_DTYPES = (BOOL, INT, FLOAT)
# The kinds of a list: its items are known one by one, or all at once.
LISTS = ("list", "open list")

_CODES = {dtype: code for code, dtype in DTYPES.items()}


class Refusal(Exception):
    """The program cannot be compiled, whether or not a run would come this way."""

    code = "unsupported"


class NotStatic(Refusal):
    """Something that decides a type is known only at run time."""

    code = "not-static"


class Context(NamedTuple):
    expansion: _core.Expansion
    markers: Markers
    unrolls: bool
    assumes_copies: bool


current: contextvars.ContextVar[Context] = contextvars.ContextVar("expansion")


class Value:
    """A run-time value. `shape` holds None for sizes that are no numbers; of a list, its length."""

    __slots__ = ("constant", "dtype", "handle", "kind", "shape", "tag")
    # NumPy must leave `np.float64(2) * value` alone.
    __array_ufunc__ = None

    def __init__(self, handle: int) -> None:
        self.handle = handle
        self.kind, code, self.shape, self.tag, self.constant = current.get()[0].describe(handle)
        self.dtype: Any = DTYPES.get(code)

    def __bool__(self) -> bool:
        if self.constant is None or self.kind not in ("scalar", "array"):
            raise NotStatic("this flag must be known when the function is compiled")
        return bool(self.constant)

    def __index__(self) -> int:
        if self.kind not in ("scalar", "array") or self.dtype.kind == "f" or self.shape:
            raise TypeError(f"expected an integer, not {describe(self)}")
        if self.constant is None:
            raise NotStatic("this integer must be known when the function is compiled")
        return int(self.constant)


def wrap(handle: int) -> Any:
    value = Value(handle)
    if value.kind == "none":
        return None
    if value.constant is None:
        return value
    if value.kind == "string":
        return current.get().markers.object_of(value.constant)
    if value.kind != "scalar" or value.tag:
        return value
    return bool(value.constant) if value.dtype == BOOL else value.constant


def lift(value: Any) -> int:
    """Give the handle of anything that a composite can hold."""
    if type(value) is Value:
        return value.handle
    expansion, markers, *_ = current.get()
    if isinstance(value, np.ndarray | np.generic):
        code_of(value.dtype)
        return expansion.array(np.asarray(value, order="C"))
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise OverflowError("the integer overflows 64 bits")
    if value is None or type(value) in (bool, int, float):
        return expansion.literal(value)
    if type(value) is tuple:
        return expansion.pack([lift(item) for item in value])
    if type(value) is list:
        return lift(emit(Intrinsic.List, *value))
    if isinstance(value, complex):
        raise Refusal("complex numbers are not supported")
    record = value if type(value) is Record else record_of(value)
    if record is None and callable(value) and not isinstance(value, type):
        raise Refusal(
            f"the function {getattr(value, '__name__', value)} cannot be reached this way"
        )
    if record is None:
        return expansion.literal(markers.text_of(value))
    head = expansion.literal(markers.text_of(record.layout))
    return expansion.pack([head, *map(lift, record.items)])


def emit(op: Opcode, *operands: Any, outputs: int = 1, version: int = 0, **attributes: Any) -> Any:
    """Apply one of ONNX's operators, or one of anfer's."""
    handles = [lift(operand) for operand in operands]
    name, version = (op.name, version or OPSET) if type(op) is Op else (f"anfer::{op.name}", 1)
    return wrap(current.get()[0].apply(name, handles, attributes, outputs, version))


def is_supported(dtype: np.dtype[Any]) -> bool:
    return dtype in _CODES


def code_of(dtype: np.dtype[Any]) -> int:
    if dtype not in _CODES:
        raise Refusal(f"arrays of {dtype} are not supported")
    return _CODES[dtype]


def tagged(value: Any, tag: int) -> Value:
    return Value(current.get()[0].tagged(lift(value), tag))


def kind_of(value: Any) -> str:
    if type(value) is Value:
        return value.kind
    if isinstance(value, np.ndarray | np.generic):
        return "array"
    return "scalar" if type(value) in (bool, int, float) else type(value).__name__


def is_numeric(value: Any) -> bool:
    return kind_of(value) in ("scalar", "array")


def is_weak(value: Any) -> bool:
    """Whether it is one of Python's numbers, and not NumPy's."""
    return kind_of(value) == "scalar" and not (type(value) is Value and value.tag & STRONG)


def is_number(value: Any) -> bool:
    return is_numeric(value) and getattr(value, "shape", ()) == ()


def describe(value: Any) -> str:
    if is_numeric(value):
        return "a number" if is_number(value) else "an array"
    layout = value.layout if type(value) is Record else layout_in(value)
    name = kind_of(value).removeprefix("open ").removeprefix("some ")
    if layout:
        name = layout.kind.__name__ if isinstance(layout.kind, type) else "str"
    return "None" if value is None else f"a value of type {name}"


def layout_in(value: Any) -> Layout | None:
    if type(value) is not Value or value.kind != "tuple" or value.constant is None:
        return None
    head = current.get().markers.object_of(value.constant)
    return head if isinstance(head, Layout) else None


def item(sequence: Value, index: int) -> Any:
    return wrap(current.get()[0].item(sequence.handle, index))


def example(holder: Value) -> Any:
    """Show the type of what a list of unknown length or an optional holds. It is never computed."""
    return wrap(current.get()[0].example(holder.handle))


def usable(value: Any) -> Any:
    """Give a value whose type depends on the path the one type that it is computed with."""
    if type(value) is not Value:
        return value
    if value.kind == "some record":
        raise NotStatic("this value's class or keys differ from one path to another")
    if value.kind == "optional":
        return usable(unwrapped(value, "TypeError", "this value is None"))
    if value.kind not in ("scalar", "array") or not value.tag & MIXED:
        return value
    cast = emit(Op.Cast, value, to=code_of(value.dtype))
    return tagged(cast, value.tag & ~MIXED) if value.tag != MIXED else cast


def opened(value: Any, each: Callable[[Any], Any] = lambda item: item) -> Any:
    """Turn a container whose length is known into Python's own, or a `Record`, of `each` item."""
    value = usable(value)
    if type(value) is not Value or value.kind not in ("tuple", "list"):
        return value
    layout = layout_in(value)
    items = tuple(each(item(value, at)) for at in range(1 if layout else 0, value.shape[0]))
    if layout is None:
        return items if value.kind == "tuple" else list(items)
    if layout.kind is dict:
        return dict(zip(layout.keys, items, strict=True))
    return slice(*items) if layout.kind is slice else Record(layout, items)


def unfolded(value: Any) -> Any:
    """Open a container at every depth."""
    return opened(value, unfolded)


def plain(value: Any) -> Any:
    """Open a container, and let a named tuple be the tuple that it is."""
    value = opened(value)
    return value.items if type(value) is Record and is_named_tuple(value.layout.kind) else value


def settled(value: Any) -> Any:
    """Make an array of rank 0 a scalar where the VM has one, as it is much quicker with those."""
    if type(value) in (tuple, list):
        return type(value)(map(settled, value))
    if kind_of(value) != "array" or value.shape != () or value.dtype not in SCALAR_DTYPES:
        return value
    return tagged(emit(Intrinsic.Item, value) if type(value) is Value else value.item(), STRONG)


def is_boxed(value: Any) -> bool:
    """Whether it is an array of rank 0 in NumPy, which can be changed as no number can."""
    return is_number(value) and bool(getattr(value, "tag", 0) & BOXED)


def boxed(value: Any, is_array: bool = True) -> Any:
    """Settle a result, which if it has no axes is an array in NumPy, or else a scalar."""
    value = settled(value)
    if not is_number(value) or is_boxed(value) == is_array:
        return value
    return tagged(value, getattr(value, "tag", 0) ^ BOXED)


def is_constant(value: Any) -> bool:
    """Whether an unfolded value is known in full."""
    if isinstance(value, tuple | list):
        return all(map(is_constant, value))
    return (
        all(map(is_constant, value.values())) if type(value) is dict else type(value) is not Value
    )


def choice(value: Any, name: str, *options: Any) -> Any:
    """Read an argument that must be one of a few constants."""
    if type(value) is Value:
        raise NotStatic(f"`{name}` must be known when the function is compiled")
    if value not in options:
        raise ValueError(f"`{name}` must be one of {', '.join(map(repr, options))}")
    return value


def check(condition: Any, exception: str, text: str) -> None:
    """Fail the run with the exception of this name, unless the condition holds."""
    if condition is not True:
        code, message = failure(exception, text)
        emit(Intrinsic.Check, condition, code=code, message=message)


def unwrapped(value: Any, exception: str, text: str) -> Any:
    """Give what an optional value holds. A run in which it is None fails as with `check`."""
    code, message = failure(exception, text)
    return emit(Intrinsic.Unwrap, value, code=code, message=message)
