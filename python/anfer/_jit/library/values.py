"""What a composite is written with: values whose types are known, and operators on them.

Known numbers, strings and None stand as themselves, so Python folds what is constant.

In a program with `Memory`, the arrays that composites take and give are *places*, which can be
changed and shared as NumPy's can. `emit` reads a place before it computes with it. The result is a
*snapshot*, and `held` gives that a place of its own when it leaves the composite.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anfer import _core
from anfer._jit.exceptions import failure
from anfer._jit.library.opcodes import Intrinsic, Op, Opcode
from anfer._jit.markers import COMPLEX, DTYPES, Layout, Markers, Record, is_named_tuple, record_of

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
# Of a place, these give a view.
_VIEWS = (Op.Reshape, Op.Slice, Op.Squeeze, Op.Transpose, Op.Unsqueeze)
# These look at no element of their operands.
_MEASURES = (Op.Shape, Op.Size, Intrinsic.Dim, Intrinsic.Length, Intrinsic.Same)
_PASSAGES = (Intrinsic.At, Intrinsic.Pick, Intrinsic.Unwrap)
_HOLDERS = (Intrinsic.List, Intrinsic.Splice)


class Refusal(Exception):
    """The program cannot be compiled, whether or not a run would come this way."""

    code = "unsupported"


class NotStatic(Refusal):
    """Something that decides a type is known only at run time."""

    code = "not-static"


class Memory(NamedTuple):
    """The handles of the snapshots, and of the views, that one expansion has made."""

    snapshots: set[int]
    views: set[int]


class Context(NamedTuple):
    """`is_transformed` tells that the program takes gradients or uses `vmap`."""

    expansion: _core.Expansion
    markers: Markers
    unrolls: bool
    assumes_copies: bool
    is_transformed: bool
    memory: Memory | None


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
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind != "c":
        code_of(value.dtype)
        return _noted(expansion.array(np.asarray(value, order="C")))
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise OverflowError("the integer overflows 64 bits")
    if value is None or type(value) in (bool, int, float):
        return expansion.literal(value)
    if type(value) is tuple:
        return expansion.pack([held(item) for item in value])
    if type(value) is list:
        return lift(emit(Intrinsic.List, *value))
    record = value if type(value) is Record else record_of(value)
    if record is None and callable(value) and not isinstance(value, type):
        raise Refusal(
            f"the function {getattr(value, '__name__', value)} cannot be reached this way"
        )
    if record is None:
        return expansion.literal(markers.text_of(value))
    head = expansion.literal(markers.text_of(record.layout))
    return expansion.pack([head, *map(held, record.items)])


def _noted(snapshot: int) -> int:
    if (memory := current.get().memory) is not None:
        memory.snapshots.add(snapshot)
    return snapshot


def _apply(
    op: Opcode, handles: list[int], attributes: Any, outputs: int = 1, version: int = 0
) -> int:
    name, version = (op.name, version or OPSET) if type(op) is Op else (f"anfer::{op.name}", 1)
    return current.get()[0].apply(name, handles, attributes, outputs, version)


def is_place(value: Any) -> bool:
    memory = current.get().memory
    if memory is None or type(value) is not Value or value.handle in memory.snapshots:
        return False
    is_array = value.shape != () or bool(value.tag & BOXED) or value.handle in memory.views
    return value.kind == "array" and is_array


def _read(value: Any) -> int:
    """Give the handle of what a value holds now."""
    if is_place(value) or (kind_of(value) in LISTS and current.get().memory is not None):
        return _noted(_apply(Intrinsic.Read, [lift(value)], {}))
    return lift(value)


def held(value: Any) -> int:
    """Give the handle of a value as a variable or a container may keep it."""
    handle, memory = lift(value), current.get().memory
    if memory is None or (handle not in memory.snapshots and handle not in memory.views):
        return handle
    array = Value(handle)
    if array.kind != "array":
        return handle
    if array.shape == () and not array.tag & BOXED:
        # One of NumPy's scalars must not follow the element that it was read from.
        is_own = type(value) is not Value
        kept = handle if is_own else _apply(Intrinsic.Copy, [_read(array)], {})
    else:
        kept = handle if handle in memory.views else _apply(Intrinsic.New, [handle], {})
    return current.get()[0].tagged(kept, array.tag) if array.tag else kept


def unshared(result: Any) -> Any:
    """Let a function's result have a copy in the place of each view that was made for it."""
    if type(result) in (tuple, list):
        return type(result)(map(unshared, result))
    memory = current.get().memory
    is_view = memory is not None and type(result) is Value and result.handle in memory.views
    return Value(_read(result)) if is_view else result


def view(op: Opcode, x: Any, *others: Any, **attributes: Any) -> Any:
    """Apply an operator that only selects elements. Of a place, it gives a view."""
    memory = current.get().memory
    if memory is None or not is_place(x):
        plain = {name: each for name, each in attributes.items() if not name.startswith("_")}
        return wrap(_noted(_apply(op, [lift(x), *map(_read, others)], plain)))
    note = {"_view": 1} if type(op) is Op else {}
    handle = _apply(op, [x.handle, *map(_read, others)], attributes | note)
    memory.views.add(handle)
    return wrap(handle)


def emit(op: Opcode, *operands: Any, outputs: int = 1, version: int = 0, **attributes: Any) -> Any:
    """Apply one of ONNX's operators, or one of anfer's."""
    memory = current.get().memory
    if memory is None or op in _MEASURES or op in _PASSAGES:
        handles = list(map(lift, operands))
        result = _apply(op, handles, attributes, outputs, version)
        is_passed = memory is None or (op in _PASSAGES and handles[0] not in memory.snapshots)
        return wrap(result if is_passed else _noted(result))
    if op in _HOLDERS:
        return wrap(_apply(op, list(map(held, operands)), attributes))
    if op is Intrinsic.Write:
        return wrap(_apply(op, [held(operands[0]), *map(_read, operands[1:])], attributes))
    if (
        op in _VIEWS
        or (op is Op.Gather and is_number(operands[1]))
        or (op is Intrinsic.Item and len(operands) <= len(getattr(operands[0], "shape", ()) or ()))
    ):
        return view(op, *operands, **attributes)
    return wrap(_noted(_apply(op, list(map(_read, operands)), attributes, outputs, version)))


def is_supported(dtype: np.dtype[Any]) -> bool:
    return dtype in _CODES


def code_of(dtype: np.dtype[Any]) -> int:
    if dtype not in _CODES:
        raise Refusal(f"arrays of {dtype} are not supported")
    return _CODES[dtype]


def tagged(value: Any, tag: int) -> Value:
    handle = lift(value)
    result = current.get()[0].tagged(handle, tag)
    for handles in current.get().memory or ():
        if handle in handles:
            handles.add(result)
    return Value(result)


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


def complex_parts(value: Any) -> tuple[Any, Any] | None:
    """Give the real and the imaginary part, if it is a complex number or array."""
    if type(value) is Record:
        return (value.items[0], value.items[1]) if value.layout == COMPLEX else None
    if layout_in(value) != COMPLEX:
        return None
    return usable(item(value, 1)), usable(item(value, 2))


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
    cast = view(Op.Cast, value, to=code_of(value.dtype))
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
    if type(value) is Record and value.layout == COMPLEX:
        return Record(COMPLEX, settled(value.items))
    if kind_of(value) != "array" or value.shape != () or value.dtype not in SCALAR_DTYPES:
        return value
    return tagged(emit(Intrinsic.Item, value) if type(value) is Value else value.item(), STRONG)


def is_boxed(value: Any) -> bool:
    """Whether it is an array of rank 0 in NumPy, which can be changed as no number can."""
    return is_number(value) and bool(getattr(value, "tag", 0) & BOXED)


def boxed(value: Any, is_array: bool = True) -> Any:
    """Settle a result, which if it has no axes is an array in NumPy, or else a scalar."""
    if type(value) is Record and value.layout == COMPLEX:
        return Record(COMPLEX, tuple(boxed(part, is_array) for part in value.items))
    if is_array and is_number(value) and current.get().memory is not None:
        array = value if is_place(value) else emit(Op.Reshape, value, np.zeros(0, np.int64))
        return tagged(array, BOXED)
    if is_place(value) and is_number(value):
        value = Value(_read(value))
    value = settled(value)
    if not is_number(value) or is_boxed(value) == is_array:
        return value
    return tagged(value, getattr(value, "tag", 0) ^ BOXED)


def given_array(value: Any) -> Any:
    """Box an array without axes that is the caller's, and whose memory may so be shared."""
    return boxed(value) if current.get().memory is None else tagged(value, BOXED)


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
