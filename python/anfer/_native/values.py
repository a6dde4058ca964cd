"""The values of a program as generated code holds them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from anfer._native.dtypes import DTYPES, DType, Operand
from anfer._native.interface import OPAQUE, Kind, Layout


class Number(NamedTuple):
    """One of the VM's scalars, or else a tensor of rank 0, in a register."""

    dtype: DType
    value: Operand
    is_scalar: bool = True


class Mixed(NamedTuple):
    """A number whose type depends on the path, as the two words of its layout."""

    dtype: DType
    kind: Operand
    bits: Operand


class Vector(NamedTuple):
    """A short vector of int64, such as a shape, with each element in a register."""

    items: tuple[Operand, ...]


class Memory(NamedTuple):
    """Where an array's elements lie. Strides are in bytes, and are 0 along axes of size 1."""

    holder: str
    first: str
    is_writable: Operand
    strides: tuple[Operand, ...]


@dataclass(eq=False)
class Array:
    """Until it has `memory` it is *lazy*: `op` of its operands, broadcast to its sizes.

    Attributes:
        weight: At least the number of arrays and numbers that it is computed from.
        is_new: Its memory was allocated for it alone, and is no place yet. A lazy one is to be one.
    """

    dtype: DType
    sizes: tuple[Operand, ...]
    memory: Memory | None = None
    op: str = ""
    operands: Sequence[Array | Number] = ()
    weight: int = 1
    is_new: bool = False


class Tuple(NamedTuple):
    items: tuple[Value, ...]


class Opaque(NamedTuple):
    """Any value of the VM's, which only the VM can compute with."""

    holder: str


# A layout without words is its own value.
Value: TypeAlias = Number | Mixed | Vector | Array | Tuple | Opaque | Layout


def layout_of(value: Value) -> Layout:
    if isinstance(value, Number):
        return Layout(Kind.SCALAR if value.is_scalar else Kind.ELEMENT, value.dtype.code)
    if isinstance(value, Array):
        return Layout(Kind.ARRAY, value.dtype.code, len(value.sizes))
    if isinstance(value, Mixed):
        return Layout(Kind.MIXED, value.dtype.code)
    if isinstance(value, Vector):
        return Layout(Kind.VECTOR, number=len(value.items))
    if isinstance(value, Tuple):
        return Layout(Kind.TUPLE, items=tuple(map(layout_of, value.items)))
    return OPAQUE if isinstance(value, Opaque) else value


def types_of(layout: Layout) -> list[str]:
    """The LLVM types of its words."""
    if layout.kind in (Kind.SCALAR, Kind.ELEMENT):
        return [DTYPES[layout.dtype].llvm]
    if layout.kind == Kind.ARRAY:
        return ["ptr", "ptr", "i1", *["i64"] * (2 * layout.number)]
    if layout.kind == Kind.TUPLE:
        return [kind for item in layout.items for kind in types_of(item)]
    counts = {Kind.MIXED: 2, Kind.VECTOR: layout.number}
    return ["ptr"] if layout.kind == Kind.OPAQUE else ["i64"] * counts.get(layout.kind, 0)


def words_of(value: Value) -> list[Operand]:
    """It holds no lazy array."""
    if isinstance(value, Number):
        return [value.value]
    if isinstance(value, Array):
        assert value.memory is not None
        return [*value.memory[:3], *value.sizes, *value.memory.strides]
    if isinstance(value, Mixed):
        return [value.kind, value.bits]
    if isinstance(value, Tuple):
        return [word for item in value.items for word in words_of(item)]
    if isinstance(value, Vector):
        return list(value.items)
    return [value.holder] if isinstance(value, Opaque) else []


def value_of(layout: Layout, words: Iterator[str]) -> Value:
    if layout.kind in (Kind.SCALAR, Kind.ELEMENT):
        return Number(DTYPES[layout.dtype], next(words), layout.kind == Kind.SCALAR)
    if layout.kind == Kind.ARRAY:
        holder, first, is_writable = next(words), next(words), next(words)
        known = layout.shape or (-1,) * layout.number
        sizes = tuple(word if size < 0 else size for size, word in zip(known, words, strict=False))
        strides = tuple(0 if size == 1 else word for size, word in zip(known, words, strict=False))
        return Array(DTYPES[layout.dtype], sizes, Memory(holder, first, is_writable, strides))
    if layout.kind == Kind.MIXED:
        return Mixed(DTYPES[layout.dtype], next(words), next(words))
    if layout.kind == Kind.TUPLE:
        return Tuple(tuple(value_of(item, words) for item in layout.items))
    return Opaque(next(words)) if layout.kind == Kind.OPAQUE else layout


def leaves_of(values: Iterable[Value]) -> Iterator[Value]:
    """Open the tuples."""
    for value in values:
        if isinstance(value, Tuple):
            yield from leaves_of(value.items)
        else:
            yield value


def parts_of(roots: Iterable[Value], stop: Iterable[Array] = ()) -> list[Array]:
    """The arrays in these values and those that they are computed from, operands first.

    Those in `stop` are listed without their operands.
    """
    found: dict[Array, None] = {}
    closed = set(stop)

    def visit(array: Array) -> None:
        if array not in closed:
            for operand in array.operands:
                if isinstance(operand, Array) and operand not in found:
                    visit(operand)
        found[array] = None

    for root in leaves_of(roots):
        if isinstance(root, Array) and root not in found:
            visit(root)
    return list(found)


def holders_of(values: Iterable[Value]) -> list[str]:
    """One for each array or opaque value. A lazy array has those of its operands."""
    holders = []
    for value in leaves_of(values):
        if isinstance(value, Opaque):
            holders.append(value.holder)
        elif isinstance(value, Array):
            holders += [each.memory.holder for each in parts_of([value]) if each.memory]
    return holders
