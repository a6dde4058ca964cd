"""Takes the rows out of `vmap`'s arguments, and lays its results side by side."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from anfer._jit.library import containers, layout
from anfer._jit.library.arrays import (
    as_array,
    below,
    copied,
    dim,
    dims,
    equals,
    rank,
    reshaped,
    stacked_list,
)
from anfer._jit.library.opcodes import Op
from anfer._jit.library.values import (
    check,
    current,
    describe,
    emit,
    is_numeric,
    kind_of,
    lift,
    opened,
    settled,
    unfolded,
    wrap,
)
from anfer._jit.markers import Record

Change = Callable[[Any, int], Any]


def _parts(value: Any) -> list[Any] | None:
    if type(value) is dict:
        return list(value.values())
    if type(value) is Record:
        return list(value.items)
    return list(value) if type(value) in (tuple, list) else None


def _axes_of_parts(value: Any, parts: list[Any], axes: Any, name: str) -> list[Any]:
    """An axis, or None, stands for all that a container holds."""
    each = _parts(axes)
    if each is None:
        return [axes] * len(parts)
    if type(value) is dict and type(axes) is dict and value.keys() == axes.keys():
        return [axes[key] for key in value]
    if len(each) != len(parts) or dict in (type(value), type(axes)):
        raise TypeError(f"`{name}` does not have the structure of the values that it is for")
    return each


def _changed(value: Any, axes: Any, name: str, change: Change) -> Any:
    """Apply `change` to each array or number that has an axis in `axes`."""
    if axes is None:
        return value
    value = opened(value)
    parts = _parts(value)
    if parts is None:
        if kind_of(value) in ("open list", "function") or _parts(axes) is not None:
            raise TypeError(f"`{name}` has no axis that fits {describe(value)}")
        return change(value, operator.index(axes)) if is_numeric(value) else value
    pairs = zip(parts, _axes_of_parts(value, parts, axes, name), strict=True)
    parts = [_changed(part, axis, name, change) for part, axis in pairs]
    if type(value) is dict:
        return dict(zip(value, parts, strict=True))
    return Record(value.layout, tuple(parts)) if type(value) is Record else type(value)(parts)


def _leaves(value: Any, axes: Any, name: str) -> list[Any]:
    found: list[Any] = []
    _changed(value, unfolded(axes), name, lambda leaf, _: found.append(leaf))
    return found


def _in_inputs(arguments: Any, in_axes: Any, change: Change) -> Any:
    return _changed(arguments, unfolded(in_axes), "in_axes", change)


def _in_outputs(result: Any, out_axes: Any, stack: Callable[[Any], Any]) -> Any:
    axes = unfolded(out_axes)
    if len(_leaves(result, axes, "out_axes")) != len(_leaves(result, 0, "out_axes")):
        raise TypeError("`out_axes` must give each result an axis")
    return _changed(
        result, axes, "out_axes", lambda leaf, axis: layout.moveaxis(stack(leaf), 0, axis)
    )


def _marker(name: str, *operands: Any) -> Any:
    return wrap(
        current.get()[0].apply(f"vmap::{name}", [lift(each) for each in operands], {}, 1, 1)
    )


def rows_in_front(arguments: Any, in_axes: Any) -> Any:
    def moved(leaf: Any, axis: int) -> Any:
        if rank(leaf) == 0:
            raise TypeError("vmap cannot map over a number; give it None in `in_axes`")
        return layout.moveaxis(leaf, axis, 0)

    return _in_inputs(arguments, in_axes, moved)


def row_count(arguments: Any, in_axes: Any) -> Any:
    counts = [dim(leaf, 0) for leaf in _leaves(arguments, in_axes, "in_axes")]
    if not counts:
        raise TypeError("vmap needs an array to map over")
    for count in counts[1:]:
        check(equals(counts[0], count), "ValueError", "the axes that vmap maps over differ in size")
    check(below(0, counts[0]), "ValueError", "vmap needs at least one row")
    return counts[0]


def row_at(arguments: Any, in_axes: Any, at: Any) -> Any:
    return _in_inputs(arguments, in_axes, lambda leaf, _: settled(emit(Op.Gather, leaf, at)))


def new_columns(result: Any) -> tuple[Any, ...]:
    """Start a list of the rows for each array or number in the result."""
    return tuple([leaf] for leaf in _leaves(result, 0, "out_axes"))


def longer_columns(columns: Any, result: Any) -> tuple[Any, ...]:
    pairs = zip(opened(columns), _leaves(result, 0, "out_axes"), strict=True)
    return tuple(containers.appended(column, leaf) for column, leaf in pairs)


def stacked_columns(columns: Any, like: Any, out_axes: Any, rows: Any) -> Any:
    given = iter(opened(columns))

    def stacked(_: Any) -> Any:
        whole = stacked_list(next(given), 0, new_axis=1)
        # This tells the analysis that the list has an item for each row.
        return reshaped(whole, (rows, *dims(whole)[1:]))

    return _in_outputs(like, out_axes, stacked)


def marked_scope(count: Any) -> Any:
    return _marker("Scope", count)


def marked_rows(arguments: Any, in_axes: Any, scope: Any) -> Any:
    return _in_inputs(arguments, in_axes, lambda leaf, _: settled(_marker("Row", leaf, scope)))


def marked_stacks(result: Any, out_axes: Any, scope: Any) -> Any:
    # Without the copy, a result could be the argument itself.
    return _in_outputs(
        result, out_axes, lambda leaf: copied(_marker("Stack", as_array(leaf), scope))
    )
