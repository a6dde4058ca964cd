"""Refuses the programs that giving each variable a value of its own would change.

The front end finds which variables may be concerned; their types decide whether they are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from anfer._jit.library.values import (
    Refusal,
    Value,
    check,
    complex_parts,
    current,
    example,
    is_boxed,
    is_number,
    item,
    kind_of,
    layout_in,
    lift,
)

# The levels of a value: its elements if it is an array, itself if it is a container, its items,
# their items, and all that lies deeper.
VIEW, DEEPEST = -1, 3
LEVELS = range(VIEW, DEEPEST + 1)


class Shared(Refusal):
    code = "shared-mutation"


class Rebound(Refusal):
    code = "rebound-capture"


class Witness(NamedTuple):
    """A variable that is still needed, with the pairs of levels: the changed one's, and its own."""

    name: str
    overlaps: frozenset[tuple[int, int]]


class Guard(NamedTuple):
    """Who may see a change to a variable. A composite's first operands are the witnesses."""

    name: str
    borrowed: frozenset[int]
    witnesses: tuple[Witness, ...]

    def check(self, level: int, values: Sequence[Any]) -> None:
        what = f"an item of {self.name!r}" if level > 0 else repr(self.name)
        advice = "change a copy, or assign a new value"
        if level in self.borrowed:
            raise Shared(
                f"{what} may be the caller's or be shared, and cannot be changed; {advice}"
            )
        for (name, overlaps), value in zip(self.witnesses, values, strict=True):
            if any(changed == level and _has_mutable(value, own) for changed, own in overlaps):
                other = "another part of this statement or loop" if name[0] == "." else repr(name)
                raise Shared(f"{other} may share {what} and would see this change; {advice}")


def is_array(value: Any) -> bool:
    """Whether it is one in NumPy."""
    value = (complex_parts(value) or [value])[0]
    return is_boxed(value) or (kind_of(value) == "array" and not is_number(value))


def is_mutable(value: Any) -> bool:
    record = layout_in(value)
    if record is not None:
        return record.kind is dict or is_array(value)
    return kind_of(value) in ("list", "open list", "some record") or is_array(value)


def passed_on(value: Any, is_new: Any = False) -> Any:
    """Give a call's result, which unless `is_new` holds is an object that was there before."""
    context = current.get()
    if not context.assumes_copies or not is_mutable(value):
        return value
    if is_array(value) and context.memory is not None and not context.is_transformed:
        return value
    message = "this call gives no new object, and the program changes such a result; use .copy()"
    if is_new is False:
        raise Shared(message)
    check(is_new, "ValueError", message)
    return value


def _has_mutable(value: Any, level: int) -> bool:
    if type(value) is not Value:
        return False
    if value.kind == "optional":
        return _has_mutable(example(value), level)
    if level <= 0:
        return is_mutable(value) and is_array(value) == (level == VIEW)
    if value.kind == "open list":
        items = [example(value)]
    elif value.kind in ("tuple", "list"):
        items = [item(value, at) for at in range(value.shape[0])]
    else:
        return value.kind in ("function", "some record")
    # Records put their items at no one depth.
    return any(is_mutable(each) or _has_mutable(each, level) for each in items)


def forbid_closures(holder: Any, *, graphs: tuple[int, ...], message: str) -> None:
    if current.get().expansion.holds(lift(holder), list(graphs)):
        raise Rebound(message)
