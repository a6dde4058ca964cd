"""Changing arrays, lists and dictionaries.

In a program with memory, an array is changed in place. In any other case compiled code gives the
variable a new value instead. That means the same only while nothing else can see the old one, which
`Guard` makes sure of.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from anfer._jit.library import containers, indexing, layout, objects, operators, places, reductions
from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    as_array,
    below,
    cast,
    dim,
    dims,
    dtype_of,
    equals,
    flat,
    integer,
    iota,
    least,
    most,
    plus,
    rank,
    times,
)
from anfer._jit.library.guards import DEEPEST, VIEW, Guard, Shared, is_array, is_mutable
from anfer._jit.library.opcodes import Intrinsic, Op
from anfer._jit.library.values import (
    INT,
    LISTS,
    MIXED,
    Refusal,
    boxed,
    check,
    complex_parts,
    current,
    describe,
    emit,
    example,
    is_boxed,
    is_constant,
    is_number,
    kind_of,
    opened,
    unfolded,
    usable,
)


class Field(NamedTuple):
    """An attribute on the way to what is changed."""

    name: str


def _read(container: Any, key: Any) -> Any:
    if type(key) is Field:
        return objects.attribute(container, name=key.name)
    return containers.subscript(container, key)


def _stored(container: Any, key: Any, value: Any) -> Any:
    container = usable(container)
    if is_array(container):
        changed = indexing.written(container, indexing.parts_of(key), value)
        return boxed(changed) if is_boxed(container) else changed
    if type(key) is Field:
        return containers.replaced(container, **{key.name: value})
    items, key = opened(container), unfolded(key)
    if type(items) is dict:
        return items | {containers.key_of(key): value}
    if type(key) is slice and kind_of(items) in LISTS:
        return _with_slice(items, key, value)
    if type(items) in (list, tuple) and type(key) is int:
        changed = list(items)
        changed[key] = value
        return type(items)(changed)
    if kind_of(items) not in LISTS:
        raise TypeError(f"{describe(container)} has no items that can be assigned")
    position = containers.position_in(key, containers.length(container))
    return emit(Intrinsic.Splice, container, position, plus(position, 1), (value,))


def _clamped(index: Any, count: Any) -> Any:
    index = integer(index)
    return most(least(plus(index, times(integer(below(index, 0)), count)), count), 0)


def _as_list(items: Any) -> Any:
    return items if kind_of(items) == "open list" else containers.all_items(items)


def _with_slice(items: Any, part: slice, value: Any) -> Any:
    added = _as_list(value)
    if (
        type(items) is list
        and type(added) is list
        and is_constant((part.start, part.stop, part.step))
    ):
        items[part] = added
        return items
    if part.step is not None:
        raise Refusal("a list's slice with a step can be assigned only if all is constant")
    count = containers.length(items)
    start = 0 if part.start is None else _clamped(part.start, count)
    stop = count if part.stop is None else most(_clamped(part.stop, count), start)
    return emit(Intrinsic.Splice, items, start, stop, added)


def _changed(root: Any, keys: Sequence[Any], change: Callable[[Any], Any]) -> Any:
    """Give `root` with `change` applied to what the keys lead to."""
    if not keys:
        return change(usable(root))
    changed = _changed(_read(root, keys[0]), keys[1:], change)
    return root if _gives_copy(root, keys[0]) else _stored(root, keys[0], changed)


def _gives_copy(container: Any, key: Any) -> bool:
    """Whether a change to this part of the container is lost, as the part is a copy."""
    container = usable(container)
    if type(key) is Field:
        if is_array(container):
            raise Refusal(f"an array cannot be changed through its attribute {key.name!r}")
        return False
    if is_array(container):
        return any(kind_of(part) == "array" for part in indexing.parts_of(key))
    if type(unfolded(key)) is slice:
        raise Refusal("this slice is a copy that nothing keeps; give it a name to change it")
    return False


def _split(
    operands: Sequence[Any], guard: Guard, path: Sequence[str | None]
) -> tuple[Any, list[Any], list[Any]]:
    """Give the root, the keys, and the other operands after the witnesses."""
    rest = list(operands[len(guard.witnesses) :])
    root = usable(rest.pop(0))
    return root, [rest.pop(0) if name is None else Field(name) for name in path], rest


def _check(guard: Guard, operands: Sequence[Any], root: Any, keys: Sequence[Any]) -> bool:
    """Check a change to what the keys lead to, or to the first array on the way.

    Gives whether it is to be made in place.
    """
    depth = 0
    while depth < len(keys) and not is_array(root):
        root = usable(_read(root, keys[depth]))
        depth += 1
    level = VIEW if depth == 0 and is_array(root) else min(depth, DEEPEST)
    witnesses, context = operands[: len(guard.witnesses)], current.get()
    if not is_array(root) or (context.memory is None and not complex_parts(root)):
        guard.check(level, witnesses)
        return False
    # A gradient passes through a new value, but not through a change in place.
    if context.is_transformed and not complex_parts(root):
        with contextlib.suppress(Shared):
            guard.check(level, witnesses)
            return False
    return True


def _write_item(container: Any, key: Any, value: Any) -> None:
    if type(key) is Field or not is_array(container):
        raise TypeError(f"{describe(container)} cannot be changed")
    places.write(container, indexing.parts_of(key), value)


def assign(*operands: Any, guard: Guard, path: tuple[str | None, ...]) -> Any:
    """Spell out ``root[a].b[c] = value``."""
    root, keys, (value,) = _split(operands, guard, path)
    if not _check(guard, operands, root, keys[:-1]):
        return _assigned(root, keys, value)
    _write_item(usable(functools.reduce(_read, keys[:-1], root)), keys[-1], value)
    return root


def with_shape(x: Any, shape: Any) -> Any:
    """Spell out ``x.shape = shape``, for an array that has no other name."""
    if not is_array(usable(x)):
        raise AttributeError(f"the shape of {describe(x)} cannot be assigned")
    return objects.method(x, shape, _name="reshape")


def _assigned(root: Any, keys: list[Any], value: Any) -> Any:
    while (
        len(keys) > 1
        and kind_of(root) == "array"
        and kind_of(keys[0]) == kind_of(keys[1]) == "scalar"
    ):
        keys = [(keys[0], keys[1]), *keys[2:]]

    def store(container: Any) -> Any:
        if type(keys[-1]) is Field or (kind_of(container) == "tuple" and not is_mutable(container)):
            raise TypeError(f"{describe(container)} cannot be changed")
        return _stored(container, keys[-1], value)

    return _changed(root, keys[:-1], store)


def elements_before(*operands: Any, path: tuple[str | None, ...]) -> Any:
    """Read the target of `augment` if it is in an array, which the value's calls may change."""
    if current.get().memory is None:
        return None
    root, keys, _ = _split(operands, Guard("", frozenset(), ()), path)
    parent = usable(functools.reduce(_read, keys[:-1], root))
    return _read(parent, keys[-1]) if is_array(parent) else None


def augment(*operands: Any, guard: Guard, path: tuple[str | None, ...], name: str) -> Any:
    """Spell out ``root[a].b += value``. The result of `elements_before` may precede the value."""
    root, keys, (*earlier, value) = _split(operands, guard, path)
    parent = usable(functools.reduce(_read, keys[:-1], root))
    if earlier and earlier[0] is not None:
        old = usable(earlier[0])
    else:
        old = usable(_read(parent, keys[-1])) if keys else root
    is_changed = bool(keys) or is_mutable(old)
    in_place = is_changed and _check(guard, operands, root, keys if is_mutable(old) else keys[:-1])
    # An array takes the operator over from a list.
    if kind_of(old) in LISTS and name == "add" and not is_array(usable(value)):
        value = _as_list(value)
    new = operators.apply(old, value, name=name)
    if not in_place:
        new = _fitted_to(old, value, new)
        return _assigned(root, keys, new) if keys else new
    if keys and not is_mutable(parent):
        raise TypeError(f"{describe(parent)} cannot be changed")
    if keys and is_array(parent):
        _write_item(parent, keys[-1], places.as_result_for(old, new) if is_array(old) else new)
    else:
        places.filled_with(old, new)
    return root


def stored_in(old: Any, operand: Any, new: Any) -> Any:
    """Give what a variable holds after an operator has worked on it in place."""
    old = usable(old)
    in_place = is_array(old) and (current.get().memory is not None or complex_parts(old))
    return places.filled_with(old, new) if in_place else _fitted_to(old, operand, new)


def _fitted_to(old: Any, operand: Any, new: Any) -> Any:
    """An operator that works in place keeps an array's dtype and shape."""
    if not is_array(old):
        return new
    places.as_result_for(old, new)
    if None not in (old.shape, new.shape) and not is_number(operand):
        for sizes in zip(dims(old), dims(new), strict=True):
            check(equals(*sizes), "ValueError", "the result has another shape than its array")
    return boxed(cast(new, old.dtype), is_boxed(old))


def unchanged(*operands: Any, guard: Guard, path: tuple[str | None, ...]) -> Any:
    """Only check that the root could be changed."""
    root, keys, _ = _split(operands, guard, path)
    if is_mutable(root):
        _check(guard, operands, root, keys)
    return root


def call(*operands: Any, guard: Guard, path: tuple[str | None, ...], name: str) -> tuple[Any, Any]:
    """Spell out ``root[a].name(arguments)``, giving the result and the new root."""
    root, keys, (arguments, keywords) = _split(operands, guard, path)
    in_place = _check(guard, operands, root, keys)
    results = []

    def change(receiver: Any) -> Any:
        kind = "list" if kind_of(receiver) in LISTS else kind_of(opened(receiver))
        if (kind, name) not in _CHANGES:
            raise AttributeError(f"{describe(receiver)} has no method {name!r}")
        changed, result = _CHANGES[kind, name](
            receiver, *opened(arguments), **(opened(keywords) or {})
        )
        results.append(result)
        return changed

    if in_place:
        array = usable(functools.reduce(_read, keys, root))
        is_fill = name == "fill" and len(opened(arguments)) == 1 and is_array(array)
        places.write(array, [], opened(arguments)[0] if is_fill else change(array))
        return None, root
    changed = _changed(root, keys, change)
    return results[0], changed


def _pop(items: Any, index: Any = -1) -> tuple[Any, Any]:
    listed = opened(items)
    if type(listed) is list and type(index) is int:
        return listed, listed.pop(index)
    position = containers.position_in(index, containers.length(items))
    popped = emit(Intrinsic.At, items, position)
    return emit(Intrinsic.Splice, items, position, plus(position, 1), ()), popped


def _sort_list(items: Any, *, reverse: Any = False) -> tuple[Any, None]:
    if reverse:
        items = containers.subscript(items, slice(None, None, -1))
    keys = as_array(items)
    if rank(keys) != 1:
        raise Refusal("sort() takes a list of numbers here; use sorted()")
    if keys.dtype.kind == "f":
        check(ew.logical_not(reductions.any_of(ew.isnan(keys))), "ValueError", "NaN has no order")
        samples = [example(items)] if kind_of(items) == "open list" else containers.all_items(items)
        if any(dtype_of(each) == INT or getattr(each, "tag", 0) & MIXED for each in samples):
            is_rounded = ew.bitwise_and(
                ew.greater_equal(ew.absolute(keys), 2**53), ew.isfinite(keys)
            )
            message = "sort() cannot order large integers among floats; use sorted()"
            check(ew.logical_not(reductions.any_of(is_rounded)), "ValueError", message)
    order = reductions.argsort(keys)
    if reverse:
        order = layout.flip(order)
    return emit(Intrinsic.Pick, items, order), None


def _add_at(x: Any, index: Any, value: Any) -> tuple[Any, None]:
    value = as_array(value)
    if value.dtype.kind == "f" and x.dtype.kind != "f":
        raise Refusal("np.add.at cannot add floats to integers here")
    return indexing.scattered(x, indexing.parts_of(index), value, "add"), None


def _fill_diagonal(x: Any, value: Any) -> tuple[Any, None]:
    if rank(x) != 2:
        raise TypeError("np.fill_diagonal takes a matrix here")
    places = iota(least(*dims(x)))
    if not is_number(value):
        value = flat(as_array(value, x.dtype))
        value = emit(Op.Gather, value, ew.remainder(places, dim(value, 0)))
    return indexing.written(x, [places, places], value), None


def _pop_key(mapping: Any, key: Any, *default: Any) -> tuple[Any, Any]:
    items = opened(mapping)
    return items, items.pop(containers.key_of(key), *default)


def _update(mapping: Any, other: Any = (), /, **named: Any) -> tuple[Any, None]:
    return opened(mapping) | containers.mapping_of(other) | named, None


_CHANGES: dict[tuple[str, str], Callable[..., tuple[Any, Any]]] = {
    ("list", "append"): lambda items, new: (containers.appended(items, new), None),
    ("list", "extend"): lambda items, new: (
        containers.concatenated(opened(items), _as_list(new)),
        None,
    ),
    ("list", "insert"): lambda items, at, new: (
        _with_slice(opened(items), slice(at, at), [new]),
        None,
    ),
    ("list", "pop"): _pop,
    ("list", "reverse"): lambda items: (containers.subscript(items, slice(None, None, -1)), None),
    ("list", "sort"): _sort_list,
    ("list", "clear"): lambda items: ([], None),
    ("array", "sort"): lambda x, axis=-1: (reductions.sort(x, axis), None),
    ("array", "fill"): lambda x, value: (indexing.written(x, [], value), None),
    ("array", "np.at"): _add_at,
    ("array", "np.fill_diagonal"): _fill_diagonal,
    ("dict", "pop"): _pop_key,
    ("dict", "update"): _update,
    ("dict", "clear"): lambda mapping: ({}, None),
}
METHODS = frozenset(name for _, name in _CHANGES)
