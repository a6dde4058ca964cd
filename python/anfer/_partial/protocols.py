"""Python's operators, truth, items and iteration, for constants and symbolic values alike."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from anfer._partial import scalars
from anfer._partial.branches import branch, operate, split
from anfer._partial.heap import MUTABLE, contents_of, parts_of, refill
from anfer._partial.objects import member, natively, written_method
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost, Raised, Signal, Undecided, Unsupported
from anfer._partial.state import ABSENT, Run
from anfer._partial.values import (
    ATOMS,
    UNKNOWN,
    Choice,
    Computed,
    Series,
    Symbolic,
    Text,
    Unknown,
    chosen,
    forget,
    is_open_list,
    is_symbolic,
    resolved,
    settled,
)

MAX_ITEMS = 1_000_000
_MISFITS = {type(None), tuple, list, dict}
# What CPython raises where a symbolic value lacks something that the real one has.
_OF_STAND_INS = (TypeError, AttributeError)
_REFLECTED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


class _Step(NamedTuple):
    """An item, with how it moved other cursors. That is None if code was evaluated for it."""

    item: Any
    changes: list[tuple[Any, Any]] | None


class Cursor:
    """An iterator whose position is undone with all other changes.

    Args:
        walked: What the source takes its items from.
    """

    def __init__(self, run: Run, source: Iterator[Any], *walked: Any) -> None:
        self._run, self._source = run, source
        # The containers among those, with their versions.
        self._walked: list[tuple[Any, int]] = []
        for each in walked:
            container = run.heap.views.get(id(each), (each,))[0]
            if type(each) is Cursor:
                self._walked += each._walked
            elif isinstance(container, MUTABLE):
                self._walked.append((container, run.heap.version_of(container)))
        self._seen: list[_Step] = []
        self._state = run.heap.made({"position": 0})

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> Any:
        heap, position = self._run.heap, self._state["position"]
        if type(position) is not int:
            raise Lost("how far this iterator has got depends on the inputs")
        is_replay = position < len(self._seen)
        for container, version in self._walked:
            is_changed = is_replay and heap.version_of(container) != version
            if is_changed or settled(self._run, container) is not container:
                raise Lost("the inputs decide how this changes while it is walked through")
        if not is_replay:
            self._seen.append(self._produce())
        elif (changes := self._seen[position].changes) is None:
            raise Lost("this generator is resumed on several paths")
        else:
            for container, contents in changes:
                heap.touch(container)
                refill(container, contents)
        heap.touch(self._state)
        self._state["position"] = position + 1
        if (item := self._seen[position].item) is ABSENT:
            raise StopIteration
        return item

    def _produce(self) -> _Step:
        run, steps = self._run, self._run.steps
        if len(self._seen) > MAX_ITEMS:
            raise Lost(f"this iterator gives more than {MAX_ITEMS:,} items")
        run.heap.begin()
        try:
            item = next(self._source, ABSENT)
        except Signal as signal:
            # The source has ended, but only on this path.
            self._seen.append(_Step(ABSENT, None))
            if isinstance(signal, Undecided | Unsupported):
                raise Lost(str(signal)) from None
            raise
        finally:
            changed = run.heap.keep()
        if run.steps != steps:
            return _Step(item, None)
        return _Step(item, [(each, contents_of(each)) for each, _ in changed])


def once(run: Run, items: Series, *sources: Any) -> Series:
    """Give an iterator, which holds until it is used or one of these containers changes."""
    heap, made = run.heap, items.copy()
    state, versions = heap.made({"is_used": False}), list(map(heap.version_of, sources))

    def use_up() -> None:
        if state["is_used"] is not False or versions != list(map(heap.version_of, sources)):
            raise Lost("an iterator whose length is a formula must be used once, and at once")
        heap.touch(state)
        state["is_used"] = True

    made.use_up = use_up
    return made


def operand(run: Run, value: Any) -> Any:
    """Prepare a value for an operation that may be tried again under each answer."""
    if type(value) in ATOMS:
        return value
    value = chosen(run, value)
    if isinstance(value, Unknown):
        raise Unsupported
    return run.lift(value) if isinstance(value, run.arrays) else value


def structurally(run: Run, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Let CPython make a call that holds, moves or computes with values, and looks into none."""
    try:
        return natively(run, function, *arguments, **keywords)
    except Raised as failure:
        is_ours = failure.mismatch is None and isinstance(failure.exception, _OF_STAND_INS)
        if is_ours and is_symbolic((arguments, keywords)):
            name = getattr(function, "__name__", "this operation")
            raise Unsupported(
                f"{name} is not supported for values that depend on the inputs"
            ) from None
        raise


def truth(run: Run, value: Any) -> Any:
    """Give a bool, or a `Scalar` that is one."""
    if type(value) in ATOMS:
        return bool(value)
    if type(value) is Choice:
        return split(run, value, lambda each: truth(run, each))
    if isinstance(value, (Symbolic, *run.arrays)):
        return as_flag(operate(run, _symbolic_truth, run, value))
    if method := written_method(run, value, "__bool__"):
        return truth(run, run.call(method, (value,), {}))
    if written_method(run, value, "__len__"):
        return truth(run, length(run, value))
    return natively(run, bool, value)


def as_flag(value: Any) -> Any:
    return scalars.unknown(bool) if isinstance(value, Unknown) else value


def _symbolic_truth(run: Run, value: Any) -> Any:
    value = operand(run, value)
    return value.length > 0 if type(value) is Series else value.truth()


def length(run: Run, value: Any) -> Any:
    if method := written_method(run, value, "__len__"):
        if not isinstance(value, run.arrays):
            return run.call(method, (value,), {})
    elif not isinstance(value, Symbolic):
        return natively(run, len, value)
    if done := _dispatched(run, length, value):
        return done[0]
    return operate(run, lambda: series_of(run, value).length)


def _dispatched(run: Run, action: Callable[..., Any], value: Any, *more: Any) -> Any:
    """For a choice, do the action on each side, and give that in a tuple."""
    if type(value) is not Choice:
        return ()
    return (split(run, value, lambda each: action(run, each, *more)),)


def series_of(run: Run, value: Any) -> Series:
    value = operand(run, value)
    return value if type(value) is Series else natively(run, value.series)


def unary(run: Run, name: str, value: Any) -> Any:
    function = getattr(operator, f"__{name}__")
    if type(value) in ATOMS:
        return natively(run, function, value)
    method = written_method(run, value, f"__{name}__")
    if method and not isinstance(value, run.arrays):
        return run.call(method, (value,), {})
    return operate(run, lambda: structurally(run, function, operand(run, value)))


def binary(run: Run, name: str, a: Any, b: Any) -> Any:
    function = getattr(operator, f"__{name}__")
    if type(a) in ATOMS and type(b) in ATOMS:
        return natively(run, function, a, b)
    if type(a) is Choice or type(b) is Choice:
        return split(run, a, lambda x: split(run, b, lambda y: binary(run, name, x, y)))
    if isinstance(a, str | Text) and name in ("add", "mod") and is_symbolic((a, b)):
        return Text([a, b])
    for left, right, special in ((a, b, name), (b, a, _REFLECTED.get(name, f"r{name}"))):
        method = written_method(run, left, f"__{special}__")
        if (
            method
            and method.__code__.co_filename != "<string>"
            and not isinstance(left, run.arrays)
        ):
            result = run.call(method, (left, right), {})
            if result is not NotImplemented:
                return result
    if name in ("eq", "ne") and isinstance(a, tuple | list) and is_symbolic((a, b)):
        flag = _sequences_equal(run, a, b)
        return flag if name == "eq" else scalars.negation(flag)
    # Python's own answer to an array beside a container or None is a TypeError too.
    is_misfit = not _MISFITS.isdisjoint(map(type, (a, b))) and (
        _is_array(run, a) or _is_array(run, b)
    )
    apply = natively if is_misfit else structurally

    def prepared(value: Any) -> Any:
        return resolved(run, operand(run, value)) if name in _REFLECTED else operand(run, value)

    result = operate(run, lambda: apply(run, function, prepared(a), prepared(b)))
    return run.heap.made(result) if type(result) in (list, dict, set) else result


def _is_array(run: Run, value: Any) -> bool:
    return isinstance(value, Computed) and issubclass(value.python_class, run.arrays)


def _sequences_equal(run: Run, a: Any, b: Any) -> Any:
    if isinstance(b, Unknown | Series):
        return scalars.unknown(bool)
    if not isinstance(b, tuple if isinstance(a, tuple) else list) or len(a) != len(b):
        return False
    return scalars.all_of([equal(run, x, y) for x, y in zip(a, b, strict=True)])


def equal(run: Run, a: Any, b: Any) -> Any:
    """Compare as a container compares its items."""
    a, b = settled(run, a), settled(run, b)
    if a is b and not isinstance(a, Unknown):
        return True
    return truth(run, binary(run, "eq", a, b))


def _forgets_open_list(run: Run, value: Any) -> bool:
    """A change to such a list is not followed. Gives whether the value was one."""
    if is_open_list(value):
        run.note_gap("a change to a list whose length is a formula is not followed")
        forget(run, value)
        return True
    return False


def in_place(run: Run, name: str, a: Any, b: Any) -> Any:
    if type(a) in ATOMS or type(a) in (Scalar, tuple):
        return binary(run, name, a, b)
    if type(a) is Choice:
        return split(run, a, lambda each: in_place(run, name, each, b))
    function = getattr(operator, f"__i{name}__")
    if _forgets_open_list(run, a):
        return UNKNOWN
    if isinstance(a, (Computed, *run.arrays)):
        return operate(run, lambda: structurally(run, function, operand(run, a), operand(run, b)))
    if method := written_method(run, a, f"__i{name}__"):
        return run.call(method, (a, b), {})
    if not isinstance(a, MUTABLE):
        return binary(run, name, a, b)
    if isinstance(b, Symbolic) and not (isinstance(a, list) and isinstance(b, Computed | Series)):
        forget(run, a)
        return UNKNOWN
    run.heap.touch(a, b)
    return structurally(run, function, a, b)


def is_same(run: Run, a: Any, b: Any) -> Any:
    if b is not None:
        run.note_comparison(a, b)
    if not isinstance(a, Symbolic) and not isinstance(b, Symbolic):
        return a is b
    if type(a) is Choice or type(b) is Choice:
        return split(run, a, lambda x: split(run, b, lambda y: is_same(run, x, y)))
    if a is UNKNOWN or b is UNKNOWN:
        return scalars.unknown(bool)
    kinds = scalars.kind_of(a), scalars.kind_of(b)
    if kinds[0] is not None and kinds[0] is kinds[1]:
        return a == b if kinds[0] is bool else scalars.unknown(bool)
    a, b = (run.lift(each) if isinstance(each, run.arrays) else each for each in (a, b))
    if not isinstance(a, Computed) or type(a) is not type(b) or type(a) is Scalar:
        return scalars.unknown(bool) if {type(a), type(b)} <= {Text, str} else a is b
    if a is b or (a.identity is b.identity and a.identity is not None):
        return True
    # A call such as `contiguous` may have given back the array itself.
    may_be_same = a.node.type == b.node.type or None in (a.identity, b.identity)
    return scalars.unknown(bool) if may_be_same and not run.are_distinct(a, b) else False


def contains(run: Run, whole: Any, part: Any) -> Any:
    if done := _dispatched(run, contains, whole, part):
        return done[0]
    if isinstance(whole, (Symbolic, *run.arrays)):
        return scalars.unknown(bool)
    if method := written_method(run, whole, "__contains__"):
        return truth(run, run.call(method, (whole, part), {}))
    if _is_array(run, part) and isinstance(whole, dict | set | frozenset):
        return scalars.any_of([is_same(run, each, part) for each in items_of(run, whole)])
    if is_symbolic(part) or (isinstance(whole, list | tuple) and is_symbolic(whole)):
        if isinstance(whole, str) or (isinstance(whole, range) and len(whole) > 64):
            return scalars.unknown(bool)
        return scalars.any_of([equal(run, each, part) for each in items_of(run, whole)])
    return natively(run, operator.contains, whole, part)


def subscript(run: Run, whole: Any, key: Any) -> Any:
    if done := _dispatched(run, subscript, whole, key):
        return done[0]
    if isinstance(whole, (Symbolic, *run.arrays)):
        return operate(run, _symbolic_item, run, whole, key)
    if method := written_method(run, whole, "__getitem__"):
        return run.call(method, (whole, key), {})
    if type(key) is Choice:
        return split(run, key, lambda each: subscript(run, whole, each))
    if isinstance(whole, dict) and is_symbolic(key):
        return lookup(run, whole, key, ABSENT)
    if isinstance(whole, dict) and member(run, type(whole), "__missing__") is not ABSENT:
        return _with_missing(run, whole, key)
    if not is_symbolic(key) and (isinstance(whole, dict) or not isinstance(key, run.arrays)):
        result = natively(run, operator.getitem, whole, key)
    else:
        result = operate(run, lambda: structurally(run, operator.getitem, whole, operand(run, key)))
        if result is UNKNOWN:
            forget(run, tuple(parts_of(whole)))
    return (
        run.heap.made(result)
        if type(key) is slice and type(result) is list
        else settled(run, result)
    )


def _with_missing(run: Run, whole: Any, key: Any) -> Any:
    if natively(run, dict.__contains__, whole, key):
        return settled(run, dict.__getitem__(whole, key))
    if method := written_method(run, whole, "__missing__"):
        return run.call(method, (whole, key), {})
    if not isinstance(whole, defaultdict) or whole.default_factory is None:
        raise run.raised(KeyError(key))
    value = run.call(whole.default_factory, (), {})
    store_item(run, whole, key, value)
    return value


def lookup(run: Run, table: dict[Any, Any], key: Any, default: Any) -> Any:
    """Find a symbolic key among constant ones. Without a default, a miss is a KeyError."""
    entries = list(dict.items(table))

    def from_entry(at: int) -> Any:
        if at < len(entries):
            is_it = (is_same if _is_array(run, key) else equal)(run, entries[at][0], key)
            return branch(run, is_it, lambda: entries[at][1], lambda: from_entry(at + 1))
        if default is ABSENT:
            raise run.raised(KeyError(key))
        return default

    return from_entry(0)


def sliced(run: Run, items: Series, key: slice) -> Series:
    count = items.length
    step = 1 if key.step is None else operator.index(operand(run, key.step))
    scalars.require(step != 0, "the step of a slice cannot be 0", raises=ValueError)
    low, high = (0, count) if step > 0 else (-1, count - 1)

    def limit(given: Any, otherwise: Any) -> Any:
        if given is None:
            return otherwise
        given = operand(run, given)
        at = given.converted(int) if isinstance(given, Computed) else given
        return scalars.minimum(scalars.maximum(scalars.where(at < 0, at + count, at), low), high)

    start, stop = map(limit, (key.start, key.stop), (low, high) if step > 0 else (high, low))
    length = scalars.maximum(-((start - stop) // step), 0)
    return Series(length, lambda at: items.item(start + at * step))


def _symbolic_item(run: Run, whole: Any, key: Any) -> Any:
    whole = operand(run, whole)
    if type(whole) is not Series:
        return structurally(run, operator.getitem, whole, key)
    key, count = operand(run, key), whole.length
    if type(key) is slice:
        return sliced(run, whole, key)
    if scalars.kind_of(key) is not int:
        return structurally(run, operator.getitem, tuple(whole), key)
    scalars.require(
        (-count <= key) & (key < count),
        "{} is no index into {} items",
        key,
        count,
        raises=IndexError,
    )
    return whole.item(scalars.where(key < 0, key + count, key))


def store_item(run: Run, whole: Any, key: Any, value: Any) -> None:
    """Assign an item, or with ABSENT delete it."""
    if _dispatched(run, store_item, whole, key, value) or _forgets_open_list(run, whole):
        return
    if isinstance(whole, Unknown):
        return forget(run, value)
    name, more = ("__delitem__", ()) if value is ABSENT else ("__setitem__", (value,))
    if isinstance(whole, (Symbolic, *run.arrays)):
        operate(
            run, lambda: structurally(run, getattr(operator, name), operand(run, whole), key, *more)
        )
    elif method := written_method(run, whole, name):
        run.call(method, (whole, key, *more), {})
    elif not isinstance(whole, MUTABLE):
        raise run.raised(TypeError(f"the items of a {type(whole).__name__} cannot be changed"))
    elif is_symbolic(key) or (isinstance(whole, np.ndarray) and is_symbolic(value)):
        run.note_gap("the inputs decide which item is assigned here")
        forget(run, (whole, value))
    else:
        run.heap.touch(whole, value)
        structurally(run, getattr(operator, name), whole, key, *more)


def iterator(run: Run, value: Any) -> Any:
    """Give a list, a tuple, a range or a `Cursor`, or else a `Series` whose length is a formula."""
    if type(value) in (list, tuple, range, Cursor):
        return value
    if isinstance(value, (Symbolic, *run.arrays)):
        series = series_of(run, value)
        if series.use_up is not None:
            series.use_up()
            series = series.copy()
        return tuple(series) if type(series.length) is int and series.length <= 1024 else series
    if method := written_method(run, value, "__iter__"):
        return iterator(run, run.call(method, (value,), {}))
    if member(run, type(value), "__iter__") is ABSENT and written_method(run, value, "__len__"):
        return tuple(subscript(run, value, at) for at in range(length(run, value)))
    return Cursor(run, natively(run, iter, value), value)


def all_parts(value: Any) -> list[Any]:
    """Give a constant with all that it holds, which its text shows too."""
    return [value, *(each for part in parts_of(value) for each in all_parts(part))]


def items_of(run: Run, value: Any) -> list[Any]:
    items = iterator(run, value)
    if type(items) is range and len(items) > MAX_ITEMS:
        raise Lost(f"this range has more than {MAX_ITEMS:,} items")
    return [settled(run, each) for each in items]
