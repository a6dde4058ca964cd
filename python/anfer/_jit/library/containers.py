"""Tuples, lists, dictionaries, ranges and records: reading them and making them."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from anfer._jit.library import creation, indexing
from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    below,
    dim,
    equals,
    integer,
    iota,
    least,
    minus,
    most,
    over,
    plus,
    rank,
    times,
    vector,
)
from anfer._jit.library.opcodes import Intrinsic, Op
from anfer._jit.library.values import (
    LISTS,
    NotStatic,
    Refusal,
    Value,
    boxed,
    check,
    complex_parts,
    describe,
    emit,
    is_boxed,
    is_constant,
    is_numeric,
    item,
    kind_of,
    layout_in,
    opened,
    plain,
    unfolded,
    unshared,
    usable,
)
from anfer._jit.markers import COMPLEX, Layout, Record, is_named_tuple

# Longer tuples and lists are walked through by a loop, which needs items of one type.
MAX_UNROLLED_ITEMS = 200
LAZY_KINDS = (range, enumerate, zip, reversed)


def _lazy(value: Any) -> Record | None:
    return value if type(value) is Record and value.layout.kind in LAZY_KINDS else None


def length(sequence: Any) -> Any:
    sequence = usable(sequence)
    sequence = (complex_parts(sequence) or [sequence])[0]
    kind = kind_of(sequence)
    if type(sequence) is Value and kind in ("tuple", "list") and layout_in(sequence) is None:
        return sequence.shape[0]
    if kind == "open list":
        return emit(Intrinsic.Length, sequence)
    if kind == "array" and rank(sequence) > 0:
        return dim(sequence, 0)
    sequence = plain(sequence)
    if type(sequence) in (tuple, list, dict, str):
        return len(sequence)
    lazy = _lazy(sequence)
    if lazy is None:
        raise TypeError(f"{describe(sequence)} has no length")
    if lazy.layout.kind is range:
        start, stop, step = lazy.items
        is_unit = type(step) is int and step == 1
        return most(minus(stop, start) if is_unit else minus(0, over(minus(start, stop), step)), 0)
    count = length(lazy.items[0])
    for other in lazy.items[1:] if lazy.layout.kind is zip else ():
        count = least(count, length(other))
    return count


def listed(sequence: Any) -> list[Any] | None:
    """Give the items one by one, if their number is part of the type."""
    sequence = plain(sequence)
    if type(sequence) in (tuple, list, dict, str):
        return list(sequence)
    lazy = _lazy(sequence)
    return None if lazy is None or lazy.layout.kind is range else _listed_lazily(lazy)


def _listed_lazily(lazy: Record) -> list[Any] | None:
    sources = lazy.items if lazy.layout.kind is zip else lazy.items[:1]
    if any(listed(source) is None for source in sources):
        return None
    return [element(lazy, at) for at in range(length(lazy))]


def all_items(sequence: Any) -> list[Any]:
    """Give the items one by one, if their number is known at all."""
    items = listed(sequence)
    if items is not None:
        return items
    count = length(sequence)
    if type(count) is Value:
        raise NotStatic("the number of these items must be known when the function is compiled")
    return [element(sequence, at) for at in range(count)]


def element(sequence: Any, position: Any) -> Any:
    """Give the item that a loop meets at a position, which is in range and not negative."""
    sequence = usable(sequence)
    if (type(sequence) is Value and layout_in(sequence) is None) or complex_parts(sequence):
        return subscript(sequence, position)
    sequence = plain(sequence)
    lazy = _lazy(sequence)
    if lazy is None:
        return subscript(tuple(sequence), position)
    kind, items = lazy.layout.kind, lazy.items
    if kind is range:
        return plus(items[0], times(position, items[2]))
    if kind is enumerate:
        return plus(items[1], position), element(items[0], position)
    if kind is zip:
        return tuple(element(each, position) for each in items)
    return element(items[0], minus(minus(length(items[0]), 1), position))


def key_of(key: Any) -> Any:
    key = unfolded(key)
    if type(key) is Value and key.kind == "scalar" and key.constant is not None:
        return key.constant
    if not is_constant(key):
        raise NotStatic("a dictionary's keys must be known when the function is compiled")
    return key


def positions(part: slice, count: Any) -> Any:
    start, stop, step = indexing.slice_limits(part, lambda: count)
    return emit(Op.Slice, iota(count), vector([start]), vector([stop]), vector([0]), vector([step]))


def _sliced(sequence: Any, part: slice) -> Any:
    items = plain(sequence)
    is_known = is_constant((part.start, part.stop, part.step))
    if (
        type(items) is Record
        and items.layout.kind is range
        and is_known
        and is_constant(items.items)
    ):
        return range(*items.items)[part]
    if type(items) is str or type(items) is tuple or (type(items) is list and is_known):
        return items[part]
    if kind_of(items) not in LISTS:
        raise Refusal(f"{describe(sequence)} cannot be sliced here")
    return emit(Intrinsic.Pick, items, positions(part, length(items)))


def subscript(sequence: Any, index: Any) -> Any:
    sequence = usable(sequence)
    if is_numeric(sequence):
        parts = indexing.parts_of(index)
        result, given = indexing.read(sequence, parts), unfolded(index)
        # An index that is an array gives a copy, even if it has no axes.
        if any(map(is_boxed, given if type(given) is tuple else [given])):
            result = unshared(result)
        return boxed(result, any(part is Ellipsis for part in parts))
    if pair := complex_parts(sequence):
        return Record(COMPLEX, tuple(subscript(part, index) for part in pair))
    if sequence is np.mgrid or sequence is np.ogrid:
        return creation.grid(unfolded(index), is_open=sequence is np.ogrid)
    layout = layout_in(sequence)
    if layout is not None and layout.kind is dict:
        key = key_of(index)
        if key not in layout.keys:
            raise KeyError(key)
        return item(sequence, 1 + layout.keys.index(key))
    index = unfolded(index)
    if type(index) is slice:
        return _sliced(sequence, index)
    if layout is not None and layout.kind is range:
        return element(sequence, position_in(index, length(sequence)))
    if layout is not None:
        sequence = plain(sequence)
    if kind_of(sequence) not in ("tuple", "list", "open list", "str"):
        raise TypeError(f"{describe(sequence)} cannot be indexed")
    index = integer(index)
    if type(index) is Value or kind_of(sequence) == "open list":
        return emit(Intrinsic.At, tuple(sequence) if type(sequence) is str else sequence, index)
    if type(sequence) is not Value:
        return sequence[index]
    return item(sequence, range(sequence.shape[0])[index])


def position_in(index: Any, count: Any) -> Any:
    """Count an index from the front, and fail unless it is in range."""
    index = integer(index)
    position = plus(index, times(integer(below(index, 0)), count))
    is_inside = ew.bitwise_and(below(-1, position), below(position, count))
    check(is_inside, "IndexError", "the index is out of range")
    return position


def unpack(sequence: Any, *, before: int, after: int | None) -> tuple[Any, ...]:
    """Give the values for an assignment's targets. `after` counts those behind a starred one."""
    items = listed(sequence)
    count = length(sequence) if items is None else len(items)
    wanted = before + (after or 0)
    fits = equals(count, wanted) if after is None else below(wanted - 1, count)
    check(
        fits,
        "ValueError",
        f"the values to unpack are not {wanted}{'' if after is None else ' or more'}",
    )
    source = sequence if items is None else tuple(items)
    first = [element(source, at) for at in range(before)]
    if after is None:
        return tuple(first)
    if kind_of(sequence) == "open list":
        middle = _sliced(sequence, slice(before, minus(count, after)))
    else:
        middle = all_items(source)[before : count - after]
    return (*first, middle, *(element(source, minus(count, after - at)) for at in range(after)))


def joined(*parts: Any, starred: tuple[bool, ...], kind: type) -> Any:
    """Make a tuple or a list of a display with starred items."""
    pieces = [
        part
        if is_spread and kind_of(part) == "open list" and kind is list
        else (all_items(part) if is_spread else [part])
        for part, is_spread in zip(parts, starred, strict=True)
    ]
    whole: Any = []
    for piece in pieces:
        whole = concatenated(whole, piece)
    return tuple(whole) if kind is tuple else whole


def concatenated(first: Any, second: Any) -> Any:
    if type(first) is list and type(second) is list and len(first) < MAX_UNROLLED_ITEMS:
        return first + second
    end = length(first)
    return emit(
        Intrinsic.Splice, first, end, end, tuple(second) if type(second) is list else second
    )


def appended(items: Any, new: Any) -> Any:
    return concatenated(opened(items), [new])


def dictionary(*parts: Any, starred: tuple[bool, ...]) -> dict[Any, Any]:
    """Make a dictionary of keys and values in turn; a starred one has no key."""
    result: dict[Any, Any] = {}
    given = iter(parts)
    for is_spread in starred:
        part = next(given)
        if not is_spread:
            result[key_of(part)] = next(given)
        elif part is not None:
            result.update(mapping_of(part))
    return result


def mapping_of(value: Any) -> dict[Any, Any]:
    items = opened(value)
    if type(items) is dict:
        return items
    pairs = (unpack(pair, before=2, after=None) for pair in all_items(value))
    return {key_of(key): each for key, each in pairs}


def field_defaults(cls: Any) -> dict[str, Any]:
    if is_named_tuple(cls):
        return dict(cls._field_defaults)
    fields: Any = dataclasses.fields(cls)
    given = {each.name: each.default for each in fields if each.default is not dataclasses.MISSING}
    return given | {
        each.name: each.default_factory()
        for each in fields
        if each.default_factory in (list, dict, tuple)
    }


def construct(arguments: Any, keywords: Any, defaults: Any, *, layout: Layout) -> Record:
    """Make an instance of a named tuple or a dataclass."""
    arguments, keywords = opened(arguments), opened(keywords) or {}
    fields = () if is_named_tuple(layout.kind) else dataclasses.fields(layout.kind)
    hidden = {each.name for each in fields if not each.init}
    named = hidden | {each.name for each in fields if each.kw_only is True}
    given = dict(zip((key for key in layout.keys if key not in named), arguments, strict=False))
    values = opened(defaults) | given | keywords
    if (
        len(arguments) > len(given)
        or (given.keys() | hidden) & keywords.keys()
        or values.keys() != set(layout.keys)
    ):
        raise TypeError(f"{layout.kind.__name__} takes the fields {', '.join(layout.keys)}")
    return Record(layout, tuple(values[key] for key in layout.keys))


def replaced(record: Any, /, **changes: Any) -> Record:
    layout, items = opened(record)
    if hasattr(layout.kind, "__post_init__"):
        raise Refusal("replace() cannot run __post_init__ in compiled code; call the class")
    if unknown := changes.keys() - set(layout.keys):
        raise TypeError(f"{layout.kind.__name__} has no field {min(unknown)!r}")
    return Record(layout, tuple(map(changes.get, layout.keys, items)))


def lazily(kind: Any, *items: Any) -> Record:
    return Record(Layout(kind), items)
