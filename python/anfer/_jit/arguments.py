"""A call's arguments as a signature, which picks the code, and leaves, which the code is given."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from anfer._jit.front import calls, constants
from anfer._jit.front.program import Graph
from anfer._jit.library import prelude
from anfer._jit.library.values import given_array, is_supported, settled
from anfer._jit.markers import Layout, record_of
from anfer._types import Type

_NUMBERS: dict[Any, str] = {bool: "bool", int: "int64", float: "float64"}
# The length of a longer list of numbers is no part of the signature.
_MAX_LISTED_NUMBERS = 8


@dataclass(frozen=True)
class Fixed:
    """An argument that is part of the code. The type tells 1 from True."""

    kind: type
    value: Any


@dataclass(frozen=True)
class Refused:
    """An argument that no code takes. The error comes once the function's place is known."""

    message: str
    kind: type[Exception] = TypeError


_TOO_LARGE = Refused("an integer argument does not fit in 64 bits", OverflowError)


def _refuse(*, refused: Refused) -> None:
    raise refused.kind(refused.message)


def signature_of(value: Any, leaves: list[Any], depth: int = 0) -> Any:
    kind = type(value)
    if kind is np.ndarray and value.dtype.kind != "c":
        if not value.dtype.isnative or not value.flags.aligned:
            value = value.astype(value.dtype.newbyteorder("="))
            # The caller would not see a change to this copy.
            value.flags.writeable = False
        leaves.append(value)
        return value.dtype, value.ndim
    if kind is int and not -(2**63) <= value < 2**63:
        return _TOO_LARGE
    if kind in _NUMBERS:
        leaves.append(value)
        return kind
    if depth > constants.MAX_DEPTH:
        raise TypeError(f"arguments nest at most {constants.MAX_DEPTH} deep")
    if (
        kind is list
        and len(value) > _MAX_LISTED_NUMBERS
        and len(kinds := set(map(type, value))) == 1
        and kinds <= _NUMBERS.keys()
    ):
        try:
            return "numbers", signature_of(np.array(value, _NUMBERS[kinds.pop()]), leaves)
        except OverflowError:
            return _TOO_LARGE
    if kind is tuple or kind is list:
        return kind, *[signature_of(item, leaves, depth + 1) for item in value]
    if isinstance(value, np.generic) and value.dtype.kind != "c":
        return signature_of(np.asarray(value), leaves)[:1]
    if isinstance(value, np.memmap):
        return signature_of(np.asarray(value), leaves)
    if (record := record_of(value)) is not None:
        return record.layout, *[signature_of(item, leaves, depth + 1) for item in record.items]
    if value is None or kind is str or constants.is_static(value) or callable(value):
        return Fixed(kind, value)
    return Refused(f"compiled code cannot take an argument of type {kind.__name__}")


def with_fixed(
    signature: Any, leaves: Iterator[Any], kinds: tuple[type, ...], rest: list[Any]
) -> Any:
    """Make the numbers of these kinds part of the signature, and put the other leaves in `rest`."""
    if isinstance(signature, Fixed | Refused):
        return signature
    if type(signature) is tuple and not isinstance(signature[0], np.dtype):
        return signature[0], *[with_fixed(each, leaves, kinds, rest) for each in signature[1:]]
    leaf = next(leaves)
    if type(leaf) in kinds:
        return Fixed(type(leaf), leaf)
    rest.append(leaf)
    return signature


def declared_signature(value: Any) -> Hashable:
    """Read what `analyze` is given: types, their text, example arrays, and constants."""
    if isinstance(value, str | Type):
        return Fixed(Type, Type.parse(value) if isinstance(value, str) else value)
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind != "c":
        return Fixed(Type, Type(value.dtype.name, value.shape))
    if type(value) in (tuple, list):
        return type(value), *map(declared_signature, value)
    record = record_of(value)
    return (
        Fixed(type(value), value)
        if record is None
        else (record.layout, *map(declared_signature, record.items))
    )


def parameter(graph: Graph, signature: Any, name: str) -> int:
    """Give the entry a parameter for each leaf, and put the argument together from them."""
    if isinstance(signature, Refused):
        return graph.spell(_refuse, _label="argument", refused=signature)
    if isinstance(signature, Fixed):
        if signature.kind is not Type:
            return constants.constant(graph, signature.value)
        node = graph.parameter(name, signature.value)
        return graph.spell(settled, node) if signature.value.shape == () else node
    if signature in _NUMBERS:
        return graph.parameter(name, Type(_NUMBERS[signature], (), "scalar"))
    head, *parts = signature
    if isinstance(head, np.dtype):
        if not is_supported(head):
            return parameter(graph, Refused(f"compiled code cannot take an array of {head}"), name)
        # One of NumPy's scalars has no rank in its signature.
        declared = Type(head.name, (None,) * sum(parts))
        if parts == [0]:
            return graph.spell(given_array, graph.parameter(name, declared))
        return parameter(graph, Fixed(Type, declared), name)
    if head == "numbers":
        return calls.call_object(
            graph, prelude.to_nested_list, calls.Arguments([parameter(graph, parts[0], name)])
        )
    keys = head.keys if isinstance(head, Layout) and head.keys else range(len(parts))
    items = [parameter(graph, part, f"{name}.{key}") for key, part in zip(keys, parts, strict=True)]
    if isinstance(head, Layout):
        return graph.record(head, items)
    return graph.apply("tuple" if head is tuple else "List", *items)
