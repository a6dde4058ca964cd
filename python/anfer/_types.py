"""Types and shapes, as plain values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from anfer import _core

if TYPE_CHECKING:
    import numpy.typing as npt

Size: TypeAlias = int | str | None
"""A number, a formula such as ``"2*n + 1"``, or None if unknown."""


class Type(NamedTuple):
    """The type and shape of a value.

    Attributes:
        dtype: The element type as NumPy spells it, or None if unknown. Of a map, its key's.
        shape: One size for each axis, or None if the rank is unknown.
        kind: ``tensor``, ``scalar``, ``sparse``, ``tuple``, ``sequence``, ``optional``, ``map``,
            ``reference`` or ``unknown``.
        items: What a container holds.
        elements: All elements of a small tensor, where rules and `infer_operator` know them.
    """

    # The extension module reads and writes these by position.
    dtype: str | None
    shape: tuple[Size, ...] | None
    kind: str = "tensor"
    items: tuple[Type, ...] = ()
    elements: tuple[Size | float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Type:
        """Read a type such as ``"float32[batch, 3, 2*h]"``."""
        return _core.parse_type(text, cls)

    def __str__(self) -> str:
        return _core.spell_type(self)


Operand: TypeAlias = Type | str | list[Size] | None
"""A type or its text, the elements of an int64 vector, or None for an input that is left out."""

Attribute: TypeAlias = (
    "int | float | str | bytes | Type | Sequence[int | float | str] | npt.NDArray[Any]"
)
