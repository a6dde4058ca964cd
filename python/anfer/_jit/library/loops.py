"""The steps of a `for` loop, for each kind of sequence.

A loop keeps a source, a position and a limit. The position in a source whose items are listed is
a tuple of that length, which no other can be joined with: so each trip has its own types.

The kind of a loop shows in its types alone, since the engine may forget any number.
"""

from __future__ import annotations

import itertools
from typing import Any

from anfer._jit.library.arrays import below, plus
from anfer._jit.library.containers import MAX_UNROLLED_ITEMS, element, length, listed
from anfer._jit.library.opcodes import Op
from anfer._jit.library.values import (
    Value,
    current,
    emit,
    is_constant,
    item,
    kind_of,
    layout_in,
    lift,
    opened,
    usable,
    wrap,
)
from anfer._jit.markers import Layout, Record

# A comprehension over a constant range up to this length gives a list whose length is known.
_MAX_EAGER_TRIPS = 16
# The source of a loop over a range whose positions are its items. It holds the step.
_COUNTING = Layout(itertools.count)


def loop_start(sequence: Any, *, is_eager: bool) -> tuple[Any, Any, Any]:
    sequence = usable(sequence)
    layout = layout_in(sequence)
    is_plain = type(sequence) is Value and sequence.kind in ("tuple", "list") and layout is None
    items = None if is_plain else listed(sequence)
    if (is_plain or items is not None) and length(sequence) <= MAX_UNROLLED_ITEMS:
        return sequence if is_plain else tuple(items or ()), (), None
    step = item(sequence, 3) if layout is not None and layout.kind is range else None
    if type(step) is int:
        position, limit, _ = limits = opened(sequence).items
        source = Record(_COUNTING, (step,))
        count = len(range(*limits)) if is_constant(limits) else None
    else:
        source, position, limit = sequence, 0, (count := length(sequence))
    is_short = is_eager and type(count) is int and count <= _MAX_EAGER_TRIPS
    return source, position if is_short else varied(position), limit


def varied(value: Any, position: Any = True) -> Any:
    """Forget the numbers in what a loop changes, unless that is to be unrolled."""
    expansion, _, unrolls, *_ = current.get()
    is_listed = type(position) is int or kind_of(position) == "tuple"
    return value if unrolls or is_listed else wrap(expansion.broadened(lift(value)))


def _step_of(source: Any) -> Any:
    return item(source, 1) if layout_in(source) == _COUNTING else None


def loop_has_more(source: Any, position: Any, limit: Any) -> Any:
    if kind_of(position) == "tuple":
        return bool(position.shape[0] < source.shape[0])
    step = _step_of(source)
    if type(step) is Value:
        return emit(Op.Where, below(step, 0), below(limit, position), below(position, limit))
    return below(limit, position) if step is not None and step < 0 else below(position, limit)


def loop_item(source: Any, position: Any) -> Any:
    if kind_of(position) == "tuple":
        return item(source, position.shape[0])
    return element(source, position) if _step_of(source) is None else position


def loop_advance(source: Any, position: Any) -> Any:
    if kind_of(position) == "tuple":
        return (None,) * (position.shape[0] + 1)
    step = _step_of(source)
    return plus(position, 1 if step is None else step)
