"""Symbolic tensors, and what decompositions are written with."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
import torch

from anfer._partial import scalars
from anfer._partial.code import Known, Node, Special
from anfer._partial.protocols import sliced
from anfer._partial.scalars import Scalar, require
from anfer._partial.signals import Lost, Unsupported
from anfer._partial.state import ABSENT, current
from anfer._partial.values import Computed, Series, StandIn
from anfer._torch.tree import contents_of, is_ordinary
from anfer._types import Type

# By ONNX's numbers.
_NAMES = "- float32 uint8 int8 uint16 int16 int32 int64 - bool float16 float64 uint32 uint64"
_NAMES += " complex64 complex128 bfloat16"
DTYPES = {code: getattr(torch, name) for code, name in enumerate(_NAMES.split()) if name != "-"}
CODES = {dtype: code for code, dtype in DTYPES.items()}
# The engine follows the elements of no float tensor that has more.
_MAX_TRACKED_FLOATS = 8
# Gives a tensor of its operand's type, of which nothing else is known.
_LIKE = "torch::Like"
SIGNATURES = "torch.Like: (T[...]) -> T[...]"


def name_of_dtype(dtype: Any) -> str:
    if dtype not in CODES:
        raise Unsupported(f"tensors of {dtype} are not supported")
    return str(dtype).removeprefix("torch.")


class Shape(StandIn, tuple[Any, ...]):
    """A `torch.Size` that may hold formulas."""

    __slots__ = ()
    real_class = torch.Size

    def __getitem__(self, key: Any) -> Any:
        found = tuple.__getitem__(self, key)
        return Shape(found) if type(key) is slice else found

    def __add__(self, other: Any) -> Shape:
        return Shape((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: Any) -> Shape:
        return Shape((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, count: Any) -> Shape:
        return Shape(tuple.__mul__(self, count))

    __rmul__ = __mul__

    def numel(self) -> Any:
        return functools.reduce(operator.mul, self, 1)


class Tensor(Computed):
    """Its operators are added by `methods`."""

    __slots__ = ()

    @property
    def python_class(self) -> type:
        return type(self.identity) if isinstance(self.identity, torch.Tensor) else torch.Tensor

    @property
    def known(self) -> Known:
        return current.get().code.known(self.node.type)

    @property
    def dtype(self) -> Any:
        return DTYPES[self.known.dtype]

    @property
    def ndim(self) -> int:
        return len(self.known.shape)

    @property
    def shape(self) -> Shape:
        sizes = self.known.shape
        return Shape(self.size_at(at) if size is None else size for at, size in enumerate(sizes))

    def size_at(self, axis: int) -> Any:
        axis = axis_of(self, axis)
        if (size := self.known.shape[axis]) is not None:
            return size
        code = current.get().code
        return scalars.number_of(code.compute(code.operator("anfer::Dim", axis=axis), self.node))

    @property
    def is_overwritten(self) -> bool:
        """Whether the engine may know of contents that an in-place operation has changed since.

        Shared memory is not followed, so such an operation counts for all tensors of its dtype.
        """
        run: Any = current.get()
        known = run.code.known(self.node.type)
        if (
            self.node.serial > run.overwritten.get(known.dtype, -2)
            or self.node.op is Special.LITERAL
        ):
            return False
        is_small = None not in known.shape and math.prod(known.shape) <= _MAX_TRACKED_FLOATS
        return is_small or not self.dtype.is_floating_point

    def __repr__(self) -> str:
        return str(current.get().code.show(self.node.type)._replace(elements=()))

    def attribute(self, name: str) -> Any:
        return cast(Any, current.get()).attribute_of(self, name)

    def truth(self) -> Any:
        return scalars.cast(item(self), bool)

    def converted(self, kind: type) -> Any:
        return scalars.cast(item(self), kind)

    def series(self) -> Series:
        require(self.ndim > 0, "a tensor without axes has no length", raises=TypeError)
        if type(count := self.size_at(0)) is int:
            return Series(count, lambda at: emit("Gather", self, at, axis=0))
        return Rows(self.node).series()

    def __iter__(self) -> Any:
        return iter(self.series())

    def __index__(self) -> int:
        return operator.index(integer(self))

    def __hash__(self) -> int:
        if current.get().heap.is_blurred(self.identity):
            self._refuse()
        return id(self.identity)


def node_of(value: Any) -> Node:
    """Take a tensor, a number, None, or the integers of a vector."""
    code = current.get().code
    if isinstance(value, Tensor):
        if value.is_overwritten:
            return code.apply(code.operator(_LIKE), (value.node,))
        return value.node
    if not isinstance(value, list | tuple):
        return scalars.node_of(value)
    sizes = list(map(integer, value))
    if Scalar in map(type, sizes):
        return code.compute(code.operator("anfer::Vector"), *map(scalars.node_of, sizes))
    return code.literal(np.array(sizes, np.int64))


def emit(name: str, *operands: Any, **attributes: Any) -> Tensor:
    code = current.get().code
    return checked(code.apply(code.operator(name, **attributes), list(map(node_of, operands))))


def emit_all(name: str, count: int, *operands: Any, **attributes: Any) -> tuple[Tensor, ...]:
    """Apply an operator with this many outputs."""
    code = current.get().code
    node = code.apply(code.operator(name, count, **attributes), list(map(node_of, operands)))
    return tuple(checked(node if count == 1 else code.item(node, at)) for at in range(count))


def checked(node: Node) -> Tensor:
    known = current.get().code.known(node.type)
    if known.shape is None or known.dtype not in DTYPES:
        raise Unsupported("the rank or the dtype of this result depends on the inputs")
    return Tensor(node)


def like(x: Tensor) -> Tensor:
    """Give a tensor of the same type, for a function whose values no operator computes."""
    return emit(_LIKE, x)


def perhaps_itself(x: Tensor, result: Tensor) -> Tensor:
    """Give the result of a function that in some runs gives back its operand."""
    current.get().heap.blur(x.identity)
    return Tensor(result.node, None)


def opaque(shape: Sequence[Any], dtype: Any, *sources: Tensor) -> Tensor:
    """Likewise give a tensor of any type."""
    code, sizes = current.get().code, list(map(integer, shape))
    is_constant = Scalar not in map(type, sizes) and min(sizes, default=0) >= 0
    type_ = Type(name_of_dtype(dtype), tuple(sizes) if is_constant else ())
    made = Tensor(code.opaque(type_, *(each.node for each in sources)))
    return made if is_constant else emit("Expand", made, sizes)


def constant(real: Any) -> Tensor:
    """Give a real tensor's type, and its contents if they count as constants."""
    if not is_ordinary(real):
        raise Unsupported(f"a {type(real).__name__} with this layout or class is not supported")
    code, contents = current.get().code, contents_of(real)
    if contents is None:
        return Tensor(code.opaque(Type(name_of_dtype(real.dtype), tuple(real.shape))))
    return Tensor(code.apply(code.operator("Identity"), (code.literal(contents),)))


def converted(x: Tensor, dtype: Any) -> Tensor:
    if x.dtype is dtype:
        return x
    if dtype.is_complex or x.dtype.is_complex:
        return opaque(x.shape, dtype, x)
    name_of_dtype(dtype)
    return emit("Cast", x, to=CODES[dtype])


def of_dtype(value: Any, dtype: Any) -> Tensor:
    """Give a tensor or a number as an operand of this dtype. The program must never hold it."""
    if isinstance(value, Tensor):
        return converted(value, dtype)
    if type(value) is not Scalar and not dtype.is_complex and dtype is not torch.bfloat16:
        with contextlib.suppress(OverflowError), np.errstate(all="ignore"):
            array = np.array(value, name_of_dtype(dtype))
            return Tensor(current.get().code.literal(array))
    if isinstance(value, complex):
        return opaque((), dtype)
    return converted(emit("Expand", value, []), dtype)


def integer(value: Any) -> Any:
    """Read an argument that is a size or an index."""
    if type(value) is int:
        return value
    if isinstance(value, Tensor) and not value.dtype.is_floating_point:
        value = item(value)
    kind = scalars.kind_of(value)
    if kind is float:
        require(False, "a size must be an integer, but {} is a float", value, raises=TypeError)
    if kind is None:
        raise TypeError(f"{value!r} is no integer")
    return scalars.cast(value, int)


def item(x: Tensor) -> Any:
    for size in x.shape:
        require(size == 1, "a tensor of shape {} is no single number", x.shape)
    if x.dtype.is_complex:
        raise Unsupported("complex numbers are not supported")
    wide = (
        torch.float64
        if x.dtype.is_floating_point
        else x.dtype
        if x.dtype is torch.bool
        else torch.int64
    )
    single = converted(emit("Reshape", x, []) if x.ndim else x, wide)
    code = current.get().code
    return scalars.number_of(code.apply(code.operator("anfer::Item"), (node_of(single),)))


def sizes_of(arguments: Sequence[Any]) -> list[Any]:
    """Read sizes that are given one by one, or in one sequence."""
    is_packed = len(arguments) == 1 and isinstance(arguments[0], list | tuple)
    return list(map(integer, arguments[0] if is_packed else arguments))


def axis_of(x: Tensor | int, axis: Any, extra: int = 0) -> int:
    """Count an axis of a tensor, or of a rank, from the front. A rank of 0 counts as 1."""
    rank = (x if isinstance(x, int) else x.ndim) + extra
    axis, count = operator.index(integer(axis)), max(rank, 1)
    if not -count <= axis < count:
        require(False, f"there is no axis {axis} among {rank}", raises=IndexError)
    return cast(int, axis % count)


def axes_of(x: Tensor, axes: Any) -> list[int]:
    return [axis_of(x, each) for each in (axes if isinstance(axes, list | tuple) else [axes])]


def product(sizes: Iterable[Any]) -> Any:
    return Shape(sizes).numel()


def require_rank(x: Tensor, what: str, *ranks: int) -> None:
    if x.ndim not in ranks:
        wanted = " or ".join(map(str, ranks))
        require(False, f"{what} must have {wanted} axes, but is {{}}", x)


def require_dtype(x: Tensor, other: Tensor | None) -> None:
    if other is not None and x.dtype is not other.dtype:
        require(False, "{} and {} must have one dtype", x, other)


def require_expands(x: Tensor, shape: Sequence[Any]) -> None:
    """The tensor must broadcast to the shape without changing that."""
    require(x.ndim <= len(shape), "{} does not fit the shape {}", x, Shape(shape))
    for size, wanted in zip(reversed(x.shape), reversed(shape), strict=False):
        if not (type(size) is int and size == 1):
            fits = scalars.any_of([size == wanted, size == 1])
            require(fits, "a size of {} cannot be broadcast to {}", size, wanted)


class Rows(Computed):
    """A list or a tuple of tensors whose length is a formula, held as their stack.

    Its identity is the list that it stands for, if it stands for one.
    """

    __slots__ = ()

    @property
    def python_class(self) -> type:
        return list if isinstance(self.identity, list) else tuple

    @property
    def stack(self) -> Tensor:
        return Tensor(self.node)

    def series(self) -> Series:
        return Series(self.stack.size_at(0), self.__getitem__, whole=self)

    def attribute(self, name: str) -> Any:
        raise Lost(f"{name}() of a list whose length is a formula is not supported")

    def __getitem__(self, key: Any) -> Any:
        if type(key) is not slice:
            return Tensor(emit("Gather", self.stack, integer(key), axis=0).node, None)
        # Unlike a list, a tensor takes no negative step.
        shape = [sliced(current.get(), self.series(), key).length, *self.stack.shape[1:]]
        rows = opaque(shape, self.stack.dtype, self.stack)
        return Rows(rows.node, [] if self.python_class is list else ABSENT)

    def truth(self) -> Any:
        return self.series().length > 0

    def __iter__(self) -> Any:
        return iter(self.series())

    def __repr__(self) -> str:
        return f"the rows of {self.stack!r}"


class Pieces(Computed):
    """A list of tensors that differ along one axis, held as their concatenation along it."""

    __slots__ = ("axis",)
    python_class = list

    def __init__(self, node: Node, identity: object, axis: int) -> None:
        super().__init__(node, identity)
        self.axis = axis

    def moved(self, node: Node, identity: object) -> Pieces:
        return Pieces(node, identity, self.axis)

    @property
    def family(self) -> Any:
        return super().family, self.axis

    def joined(self, axis: Any) -> Tensor:
        if axis_of(Tensor(self.node), axis) != self.axis:
            self.series()
        return Tensor(self.node)

    def attribute(self, name: str) -> Any:
        raise Lost(f"{name}() of {self!r} is not supported")

    def truth(self) -> Any:
        return True

    def series(self) -> Series:
        raise Unsupported(f"{self!r} can only be joined along the axis in which they differ")

    def __iter__(self) -> Any:
        return iter(self.series())

    def __getitem__(self, key: Any) -> Any:
        return self.series()

    def __repr__(self) -> str:
        return "a list of tensors of different sizes"
