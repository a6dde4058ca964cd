"""Types, shapes and conversions that all of NumPy's functions need."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from anfer._jit.library.opcodes import Intrinsic, Op, Opcode
from anfer._jit.library.values import (
    FLOAT,
    INT,
    LIKELY_RANK,
    SCALAR_DTYPES,
    STRONG,
    NotStatic,
    Refusal,
    Value,
    check,
    code_of,
    describe,
    emit,
    example,
    is_boxed,
    is_constant,
    is_number,
    is_numeric,
    is_weak,
    kind_of,
    plain,
    tagged,
    unfolded,
    usable,
)
from anfer._jit.markers import Record

DType = np.dtype[Any]
# As the limits of a slice, these lie beyond either end of any axis.
FIRST, LAST = -(2**63), 2**63 - 1
_WEAK = {"b": False, "i": 0, "f": 0.0}


def dtype_of(x: Any) -> DType:
    dtype: DType = np.dtype(type(x)) if type(x) in (bool, int, float) else x.dtype
    return dtype


def dtype_from(dtype: Any) -> DType:
    if type(dtype) is Value:
        raise NotStatic("a dtype must be known when the function is compiled")
    known: DType = np.dtype(dtype)
    return known


def result_type(*operands: Any) -> DType:
    return np.result_type(*(_WEAK[dtype_of(x).kind] if is_weak(x) else x.dtype for x in operands))


def inexact(dtype: DType) -> DType:
    """The type of the sine of such numbers."""
    return dtype if dtype.kind == "f" else np.result_type(dtype, np.float16)


def shape_in(x: Any) -> tuple[int | None, ...]:
    """The sizes as far as they are known numbers.

    A sum that starts from 0 is an array once anything was added. A run fails here if it is not.
    """
    if type(x) is Value and x.tag >= LIKELY_RANK:
        sizes = [emit(Intrinsic.Dim, x, axis=axis) for axis in range(x.tag // LIKELY_RANK)]
        array = reshaped(x, sizes)
        x.handle, x.shape, x.tag = array.handle, array.shape, 0
    shape: tuple[int | None, ...] | None = getattr(x, "shape", ())
    if shape is None:
        raise NotStatic("the number of this array's axes differs from one path to another")
    return shape


def rank(x: Any) -> int:
    return len(shape_in(x))


def axis_in(axis: Any, count: int) -> int:
    axis = operator.index(axis)
    if not -count <= axis < count:
        raise ValueError(f"axis {axis} is out of bounds for an array of dimension {count}")
    return int(axis % count)


def axes_in(axes: Any, count: int) -> list[int]:
    found = [axis_in(axis, count) for axis in (axes if type(axes) in (tuple, list) else [axes])]
    if len(set(found)) < len(found):
        raise ValueError("an axis is repeated")
    return found


def dim(x: Any, axis: int) -> Any:
    size = shape_in(x)[axis]
    return emit(Intrinsic.Dim, x, axis=axis) if size is None else size


def dims(x: Any) -> tuple[Any, ...]:
    return tuple(dim(x, axis) for axis in range(rank(x)))


def element_count(x: Any) -> Any:
    return emit(Intrinsic.Item, emit(Op.Size, x))


def integer(x: Any) -> Any:
    """Give an index or a size as a Python integer."""
    x = usable(x)
    if not is_number(x) or dtype_of(x).kind == "f":
        raise TypeError(f"expected an integer, not {'a float' if is_number(x) else describe(x)}")
    return number(x, INT)


def on_integers(op: Opcode, fold: Any, a: Any, b: Any) -> Any:
    return emit(op, a, b) if type(a) is Value or type(b) is Value else fold(a, b)


plus = functools.partial(on_integers, Op.Add, operator.add)
minus = functools.partial(on_integers, Op.Sub, operator.sub)
times = functools.partial(on_integers, Op.Mul, operator.mul)
over = functools.partial(on_integers, Intrinsic.FloorDiv, operator.floordiv)
modulo = functools.partial(on_integers, Op.Mod, operator.mod)
least = functools.partial(on_integers, Op.Min, min)
most = functools.partial(on_integers, Op.Max, max)
below = functools.partial(on_integers, Op.Less, operator.lt)
equals = functools.partial(on_integers, Op.Equal, operator.eq)


def product(sizes: Sequence[Any]) -> Any:
    return functools.reduce(times, sizes) if sizes else 1


def integers(x: Any) -> Any:
    """Give an array of indices or counts."""
    is_empty = type(x) in (tuple, list) and not x
    if not is_empty and as_array(x).dtype.kind == "f":
        raise TypeError("expected integers, not floats")
    return as_array(x, INT)


def vector(sizes: Iterable[Any]) -> Any:
    sizes = [integer(size) for size in sizes]
    return np.array(sizes, np.int64) if is_constant(sizes) else emit(Intrinsic.Vector, *sizes)


def sizes_from(shape: Any) -> tuple[Any, ...]:
    """Read a shape that is one integer, a sequence, or a vector."""
    shape = plain(shape)
    if is_number(shape):
        return (integer(shape),)
    if type(shape) in (tuple, list):
        return tuple(map(integer, shape))
    if kind_of(shape) not in ("array", "open list"):
        raise TypeError(f"expected a shape, not {describe(shape)}")
    if shape.shape[0] is None:
        raise NotStatic("the length of a shape must be known when the function is compiled")
    op = Intrinsic.Item if shape.kind == "array" else Intrinsic.At
    return tuple(integer(emit(op, shape, at)) for at in range(shape.shape[0]))


def reshaped(x: Any, sizes: Iterable[Any]) -> Any:
    return emit(Op.Reshape, x, vector(sizes), allowzero=1)


def flat(x: Any) -> Any:
    return x if getattr(x, "shape", None) and rank(x) == 1 else emit(Op.Reshape, x, vector([-1]))


def along(x: Any, axis: Any) -> tuple[Any, int]:
    """Give an array and one of its axes. As in NumPy, None is the one axis of its elements."""
    x = as_array(x)
    return (flat(x), 0) if axis is None else (x, axis_in(axis, rank(x)))


def sliced(x: Any, axis: int, start: Any, stop: Any = LAST, step: Any = 1) -> Any:
    return emit(Op.Slice, x, vector([start]), vector([stop]), vector([axis]), vector([step]))


def transposed(x: Any, order: Sequence[int]) -> Any:
    return x if list(order) == list(range(rank(x))) else emit(Op.Transpose, x, perm=list(order))


def unsqueezed(x: Any, axes: Sequence[int]) -> Any:
    return emit(Op.Unsqueeze, x, vector(axes)) if axes else x


def filled(sizes: Iterable[Any], value: Any) -> Any:
    return emit(Op.Expand, value, vector(sizes))


def stretched(x: Any, sizes: Sequence[Any]) -> Any:
    """Broadcast to exactly these sizes, where ONNX would stretch them too."""
    whole = filled(sizes, x)
    if is_number(x):
        return whole
    if rank(whole) != len(sizes):
        raise ValueError("the array has more axes than the shape that it is broadcast to")
    for pair in zip(dims(whole), sizes, strict=True):
        check(equals(*pair), "ValueError", "the array cannot be broadcast to this shape")
    return reshaped(whole, sizes)


def iota(count: Any) -> Any:
    return emit(Op.Range, 0, count, 1)


def cast(x: Any, dtype: DType) -> Any:
    """Convert an array or a number to an array, or to a scalar of one of the VM's types."""
    if type(x) is not Value:
        with np.errstate(all="ignore"):
            return np.asarray(x).astype(dtype)
    if x.dtype == dtype:
        return x
    # The VM refuses a scalar that is beyond its integers, where a cast of NumPy's goes on.
    is_unchecked = x.kind == "scalar" and x.dtype == FLOAT and dtype == INT and x.tag & STRONG
    return emit(Op.Cast, reshaped(x, []) if is_unchecked else x, to=code_of(dtype))


def fitted(x: Any, dtype: DType, *, as_item: bool = False) -> Any:
    """Cast, but fail for one of Python's numbers that a type of integers cannot hold.

    As an item of a signed array, one of NumPy's scalars is held to that too.
    """
    is_checked = is_weak(x) or (as_item and dtype.kind == "i" and is_number(x) and not is_boxed(x))
    if dtype.kind not in "iu" or not is_checked or np.can_cast(dtype_of(x), dtype):
        return cast(x, dtype)
    whole, limits = number(x, INT), np.iinfo(dtype)
    message = f"the integer does not fit {dtype}"
    if limits.min > FIRST:
        check(below(limits.min - 1, whole), "OverflowError", message)
    if limits.max < LAST:
        check(below(whole, limits.max + 1), "OverflowError", message)
    return cast(whole, dtype)


def widened(x: Any) -> Any:
    """Bring narrow integers to a type that all of ONNX's operators take."""
    return x if x.dtype.kind == "f" or x.dtype.itemsize == INT.itemsize else cast(x, INT)


def number(x: Any, dtype: DType) -> Any:
    """Convert one number to a Python bool, int or float."""
    if type(x) is not Value:
        return type(_WEAK[dtype.kind])(x)
    if x.constant is not None:
        return type(_WEAK[dtype.kind])(x.constant)
    if x.kind == "scalar":
        return cast(tagged(x, 0) if x.tag else x, dtype)
    if dtype == INT and x.dtype.kind == "f":
        return cast(number(x, FLOAT), INT)
    result = emit(Intrinsic.Item, cast(x, dtype))
    if dtype == INT and not np.can_cast(x.dtype, INT):
        check(below(-1, result), "OverflowError", "the integer overflows 64 bits")
    return result


def only_element(x: Any, purpose: str) -> Any:
    if is_number(x):
        return x
    check(equals(element_count(x), 1), "ValueError", f"{purpose} needs an array of one element")
    return reshaped(x, [])


def strong(x: Any) -> Any:
    """Give one of Python's numbers as NumPy's, and leave an array as it is."""
    if not is_weak(x):
        return x
    return tagged(x, STRONG) if type(x) is Value else np.asarray(x, dtype_of(x))


def as_operand(x: Any) -> Any:
    """Give what NumPy would compute with. Python's numbers stay weakly typed."""
    return x if is_numeric(x) else as_array(x)


def as_array(x: Any, dtype: DType | None = None) -> Any:
    x = plain(x)
    if type(x) is Record and x.layout.kind is range:
        x = emit(Op.Range, *x.items)
    elif type(x) in (tuple, list):
        x = _array_of_items([unfolded(each) for each in x], dtype)
    elif kind_of(x) == "open list":
        sample, x = example(x), _array_of_open_list(x)
        if dtype is not None and dtype.kind in "iu" and is_number(sample):
            _check_items(x, dtype, sample)
    elif not is_numeric(x):
        raise TypeError(f"expected an array, not {describe(x)}")
    x = strong(x if dtype is None else fitted(x, dtype))
    return emit(Op.Identity, x) if type(x) is not Value else x


def _array_of_items(items: list[Any], dtype: DType | None) -> Any:
    if is_constant(items):
        return np.array(items, dtype)
    if dtype is not None:
        items = [fitted(x, dtype, as_item=True) if is_number(x) else x for x in items]
    if all(kind_of(each) == "scalar" and dtype_of(each) == INT for each in items):
        return emit(Intrinsic.Vector, *items)
    rows = [as_array(each, dtype) for each in items]
    common = result_type(*rows)
    return emit(Op.Concat, *(unsqueezed(cast(row, common), [0]) for row in rows), axis=0)


def _array_of_open_list(items: Value) -> Any:
    sample = example(items)
    if not is_numeric(sample):
        raise Refusal("make an array of each item first, since this list's length varies")
    if not is_number(sample):
        return stacked_list(items, 0, new_axis=1)
    # ONNX cannot stack nothing.
    padded = emit(Intrinsic.Splice, items, 0, 0, (_zero_like(sample),))
    return sliced(stacked_list(padded, 0, new_axis=1), 0, 1)


def _check_items(x: Any, dtype: DType, sample: Any) -> None:
    """Fail as `fitted` would for any of the numbers that a vector was made of."""
    if (is_weak(sample) or dtype.kind == "i") and not np.can_cast(x.dtype, dtype):
        padded = widened(emit(Op.Concat, x, np.zeros(1, x.dtype), axis=0))
        for op in (Op.ReduceMin, Op.ReduceMax):
            fitted(number(emit(op, padded, keepdims=0), INT), dtype)


def _zero_like(sample: Any) -> Any:
    dtype = dtype_of(sample)
    return _WEAK[dtype.kind] if dtype in SCALAR_DTYPES else np.zeros((), dtype)


def stacked_list(items: Value, axis: int, new_axis: int) -> Any:
    """Items whose types depend on the path may give a narrower array than is stated."""
    whole = emit(Op.ConcatFromSequence, items, axis=axis, new_axis=new_axis)
    return emit(Op.Cast, whole, to=code_of(whole.dtype))


def as_floats(x: Any) -> Any:
    x = as_array(x)
    return x if x.dtype.kind == "f" else cast(x, FLOAT)


def copied(x: Any) -> Any:
    return emit(Intrinsic.Copy, x) if x.kind == "array" else x
