"""The one table of the functions and methods that compiled code may call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Entry(NamedTuple):
    """How one function is spelled out.

    Attributes:
        spell: Takes the function's own arguments.
        unfolds: Whether it gets them opened at every depth, and gives NumPy's scalars.
        shares: Whether the result may be an argument, a view of one, or an item of one.
    """

    spell: Callable[..., Any]
    unfolds: bool
    shares: bool


FUNCTIONS: dict[Any, Entry] = {}
ARRAY_METHODS: dict[str, Entry] = {}


def implements(
    *functions: Any, method: str = "", unfolds: bool = True, shares: bool = False
) -> Callable[[Function], Function]:
    """Enter a function for NumPy's or Python's, and for the method of arrays with this name."""

    def enter(spell: Function) -> Function:
        entry = Entry(spell, unfolds, shares)
        FUNCTIONS.update(dict.fromkeys(functions, entry))
        if method:
            ARRAY_METHODS[method] = entry
        return spell

    return enter


def entry_of(function: Any) -> Entry | None:
    try:
        return FUNCTIONS.get(function)
    except TypeError:  # It has no hash.
        return None
