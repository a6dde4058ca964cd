"""Which axes of an operator's operands become which axes of its results."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from anfer._types import Size

Role: TypeAlias = Literal["parallel", "reduced", "mixed"]
Axes: TypeAlias = tuple[tuple[int, ...], ...]
_ROLES: tuple[Role, ...] = get_args(Role)


class Factor(NamedTuple):
    """One letter of an axis map.

    Attributes:
        size: A number, a formula, or None.
        role: Along a parallel factor, the operator does the same at each index and reads no other.
            No result has a reduced one. Of a mixed one nothing is stated.
        broadcasts: An operand may have the size 1 in its place.
        is_fixed: An attribute states its size.
    """

    size: Size
    role: Role
    broadcasts: bool
    is_fixed: bool


@dataclass(frozen=True)
class AxisMap:
    """The axis map of one application. Its `str` is the notation, such as ``"ab,bc->ac +b"``.

    Attributes:
        factors: What the axes are made of.
        operands: For each axis of each operand, its positions in `factors` from major to minor.
        results: Likewise for the results.
        shape_operands: The operands that only help to state the results' types and shapes.
        is_elementwise: Whether it is, and its operands broadcast against each other at any rank.
    """

    factors: tuple[Factor, ...]
    operands: tuple[Axes, ...]
    results: tuple[Axes, ...]
    shape_operands: tuple[int, ...]
    is_elementwise: bool
    _notation: str = field(repr=False)

    def __str__(self) -> str:
        return self._notation


def axis_map_of(fields: Any) -> AxisMap | None:
    if fields is None:
        return None
    factors, operands, results, shape_operands, is_elementwise, notation = fields
    return AxisMap(
        tuple(Factor(size, _ROLES[role], *flags) for size, role, *flags in factors),
        tuple(tuple(map(tuple, axes)) for axes in operands),
        tuple(tuple(map(tuple, axes)) for axes in results),
        tuple(shape_operands),
        is_elementwise,
        notation,
    )
