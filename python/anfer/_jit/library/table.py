"""The one table of the functions and methods that compiled code may call."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class Entry(NamedTuple):
    """How one function is spelled out.

    Attributes:
        spell: Takes the function's own arguments.
        unfolds: Whether it gets them opened at every depth, and gives NumPy's scalars.
        shares: Whether the result may be an argument, a view of one, or an item of one.
        passes_on: With this many arguments or more, some make it give one of them back. It must
            then call `guards.passed_on`.
        is_read_only: Whether NumPy lets nobody change the result.
        may_overlap: Whether some arguments make the result's items overlap. It must then call
            `guards.passed_on`.
        boxes: Whether a result without axes is an array in NumPy, and no scalar.
        arity: Of a ufunc, whose next argument is `out`.
    """

    spell: Callable[..., Any]
    unfolds: bool
    shares: bool = False
    passes_on: int | None = None
    is_read_only: bool = False
    may_overlap: bool = False
    boxes: bool = False
    arity: int = sys.maxsize


FUNCTIONS: dict[Any, Entry] = {}
ARRAY_METHODS: dict[str, Entry] = {}


def implements(
    *functions: Any, method: str = "", unfolds: bool = True, **traits: Any
) -> Callable[[Function], Function]:
    """Enter a function for NumPy's or Python's, and for the method of arrays with this name."""

    def enter(spell: Function) -> Function:
        entry = Entry(spell, unfolds, **traits)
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
