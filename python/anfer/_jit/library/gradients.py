"""Picks what a gradient is taken of and by, and packs its result."""

from __future__ import annotations

import operator
from typing import Any

from anfer._jit.library import containers
from anfer._jit.library.arrays import copied, dtype_of
from anfer._jit.library.values import (
    NotStatic,
    current,
    describe,
    example,
    is_number,
    is_numeric,
    is_place,
    kind_of,
    opened,
    unfolded,
    usable,
)


def _places(argnums: Any, count: int) -> list[int]:
    argnums = unfolded(argnums)
    places = [
        operator.index(at) for at in (argnums if type(argnums) in (tuple, list) else [argnums])
    ]
    if any(not -count <= at < count for at in places):
        raise TypeError(
            f"the gradient is taken by argument {max(places)}, but {count} are given by position"
        )
    return [at % count for at in places]


def _has_floats(value: Any) -> bool:
    if is_numeric(value):
        return dtype_of(value).kind == "f"
    if kind_of(value) == "open list":
        return _has_floats(example(value))
    items = opened(value)
    items = items.values() if type(items) is dict else getattr(items, "items", items)
    return kind_of(value) in ("tuple", "list") and any(map(_has_floats, items))


def differentiated(arguments: Any, argnums: Any) -> Any:
    """Pick the arguments that a gradient is taken by."""
    given = opened(arguments)
    chosen = tuple(usable(given[at]) for at in _places(argnums, len(given)))
    if not all(map(_has_floats, chosen)):
        raise TypeError("a gradient is taken by floating-point numbers, and this argument has none")
    return chosen if kind_of(argnums) in ("tuple", "list") else chosen[0]


def with_variables(arguments: Any, argnums: Any, variables: Any) -> tuple[Any, ...]:
    given = list(opened(arguments))
    chosen = opened(variables) if kind_of(argnums) in ("tuple", "list") else [variables]
    for at, variable in zip(_places(argnums, len(given)), chosen, strict=True):
        given[at] = variable
    return tuple(given)


def loss_of(result: Any, has_aux: Any) -> Any:
    loss = usable(containers.unpack(result, before=2, after=None)[0] if has_aux else result)
    if is_numeric(loss) and getattr(loss, "shape", ()) is None:
        raise NotStatic("the number of the result's axes differs from one path to another")
    if not is_number(loss) or dtype_of(loss).kind != "f":
        what = "an integer" if is_number(loss) else describe(loss)
        raise TypeError(f"a gradient is taken of one floating-point number, not of {what}")
    return loss


def _in_places(gradient: Any) -> Any:
    """Give each array memory of its own, which may then be changed."""
    return copied(gradient) if is_place(gradient) else opened(gradient, _in_places)


def gradient_result(result: Any, gradient: Any, has_aux: Any, *, with_value: bool) -> Any:
    if current.get().memory is not None:
        gradient = _in_places(gradient)
    if with_value:
        return result, gradient
    return (gradient, containers.subscript(result, 1)) if has_aux else gradient
