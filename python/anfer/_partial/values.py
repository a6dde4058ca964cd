"""The values that depend on the inputs."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from logging import Logger
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from anfer._partial.code import Node
from anfer._partial.heap import MUTABLE, owner_of, parts_of
from anfer._partial.signals import Undecided, Unsupported
from anfer._partial.state import ABSENT, Closure, Frame, Run, current

# Objects of these classes never change, and hold no other objects.
ATOMS: frozenset[type] = frozenset(
    [bool, int, float, complex, str, bytes, type(None), type(...), range, type]
)
_MAX_DEPTH = 12


class Symbolic:
    """Python's own functions may hold and move one, but cannot look into it."""

    __slots__ = ()
    # NumPy must leave `np.float64(2) * value` to the value.
    __array_ufunc__ = None

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Unsupported(f"this needs a constant, but {self!r} depends on the inputs")

    __bool__: Any = _refuse
    __index__: Any = _refuse
    __float__: Any = _refuse
    __hash__: Any = _refuse
    __eq__: Any = _refuse
    __array__: Any = _refuse
    __deepcopy__: Any = _refuse


class StandIn:
    """A container of the dialect's that passes for an instance of `real_class`.

    Its methods are CPython's to call.
    """

    __slots__ = ()
    real_class: type


class Unknown(Symbolic):
    """Any object at all. A warning has said why."""

    __slots__ = ()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise Unsupported

    __bool__ = __index__ = __float__ = __hash__ = __eq__ = __array__ = _refuse
    __iter__ = __len__ = __lt__ = __gt__ = __add__ = __radd__ = __mul__ = __rmul__ = _refuse

    def __repr__(self) -> str:
        return "?"


UNKNOWN = Unknown()


class Text(Unknown):
    """A string that is formatted from symbolic values. Messages show it with their formulas."""

    __slots__ = ("parts",)

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts

    def __repr__(self) -> str:
        return "".join(map(str, self.parts))


class Choice(Symbolic):
    """One of two values that have no common type."""

    __slots__ = ("flag", "otherwise", "then")

    def __init__(self, flag: Any, then: Any, otherwise: Any) -> None:
        self.flag, self.then, self.otherwise = flag, then, otherwise

    def __repr__(self) -> str:
        return f"({self.then!r} or {self.otherwise!r})"


class Computed(Symbolic):
    """The value of a node.

    Attributes:
        identity: The same for all that stand for one object of the program, or None if that is not
            known.
    """

    __slots__ = ("identity", "node")

    def __init__(self, node: Node, identity: object = ABSENT) -> None:
        self.node = node
        self.identity = object() if identity is ABSENT else identity

    def moved(self, node: Node, identity: object) -> Computed:
        """Give the like of it for another node."""
        return type(self)(node, identity)

    @property
    def family(self) -> Any:
        """Two values have a common type if they have equal families."""
        known = current.get().code.known(self.node.type)
        return type(self), known.dtype, len(known.shape)

    @property
    def python_class(self) -> type:
        raise NotImplementedError

    def attribute(self, name: str) -> Any:
        """Give ABSENT if it has no such attribute."""
        raise NotImplementedError

    def truth(self) -> Any:
        raise NotImplementedError

    def converted(self, kind: type) -> Any:
        """Do what `int` or `float` does."""
        raise NotImplementedError

    def series(self) -> Series:
        raise TypeError(f"{self!r} is not iterable")


class Partition(NamedTuple):
    """Sizes that add up to `total`, by their positions."""

    size_at: Callable[[Any], Any]
    total: Any


class Series(Symbolic):
    """A sequence whose length may be a formula.

    Attributes:
        item: Takes a position that is within it.
        partition: Their sizes, if the items are the pieces of an array.
        whole: One value that holds all the items, if there is one.
        use_up: For an iterator, what is called when it is walked through.
    """

    __slots__ = ("item", "length", "partition", "use_up", "whole")

    def __init__(
        self,
        length: Any,
        item: Callable[[Any], Any],
        partition: Partition | None = None,
        whole: Computed | None = None,
    ) -> None:
        self.length, self.item, self.partition, self.whole = length, item, partition, whole
        self.use_up: Callable[[], None] | None = None

    def copy(self) -> Series:
        return Series(self.length, self.item, self.partition, self.whole)

    def __iter__(self) -> Iterator[Any]:
        return iter([self.item(at) for at in range(self.length)])

    def __repr__(self) -> str:
        return f"a sequence of {self.length!r} items"


def is_symbolic(value: Any, depth: int = 0) -> bool:
    """Whether it is or holds a symbolic value."""
    if type(value) in ATOMS:
        return False
    if isinstance(value, Symbolic) or depth > _MAX_DEPTH:
        return True
    run = current.get()
    if id(value) in run.heap.redirects or run.heap.is_stale_view(value):
        return True
    is_own = run.heap.is_made_since(value, 0) and hasattr(value, "__dict__")
    parts = (*parts_of(value), *(vars(value).values() if is_own else ()))
    return any(is_symbolic(part, depth + 1) for part in parts)


def is_open_list(value: Any) -> bool:
    """Whether it may be a list whose length is a formula."""
    return type(value) is Series or (isinstance(value, Computed) and value.python_class is list)


def _object_of(value: Any) -> Any:
    return value.identity if isinstance(value, Computed) and value.identity is not None else value


def settled(run: Run, value: Any) -> Any:
    """Give what stands for a value on the path taken so far."""
    heap, redirects = run.heap, run.heap.redirects
    # What stands for an object may offer that object itself, as it is on one side.
    followed = []
    while True:
        if type(value) is Choice:
            if (truth := run.code.decide(value.flag.node)) is None:
                return value
            value = value.then if truth else value.otherwise
        elif not redirects:
            return value
        elif (key := id(_object_of(value))) in redirects and key not in followed:
            followed.append(key)
            value = redirects[key]
        else:
            return UNKNOWN if heap.is_stale_view(value) else value


def chosen(run: Run, value: Any) -> Any:
    """Settle a value inside an operation that may be tried again under each answer."""
    value = settled(run, value)
    if type(value) is Choice:
        raise Undecided(value.flag)
    return value


def resolved(run: Run, value: Any, depth: int = _MAX_DEPTH) -> Any:
    """Settle a value and its parts so that CPython may look into them, in an operation likewise.

    A container is copied if any part of it has to be replaced.
    """
    if type(value) in ATOMS or not run.heap.redirects:
        return value
    value = chosen(run, value)
    parts = list(parts_of(value)) if depth else []
    items = [resolved(run, each, depth - 1) for each in parts]
    if all(a is b for a, b in zip(items, parts, strict=True)):
        return value
    if type(value) not in (dict, list, tuple):
        raise Unsupported(f"the inputs decide what this {type(value).__name__} holds")
    return dict(zip(value, items, strict=True)) if type(value) is dict else type(value)(items)


def _is_record(run: Run, value: Any) -> bool:
    """Whether it is an object that holds a program's state, and no part of its code."""
    return not callable(value) and not isinstance(value, (ModuleType, Enum, Logger, *run.arrays))


def _forget_captured(run: Run, closure: Closure, depth: int) -> None:
    """Code that is not followed may call it."""
    run.heap.redirect(closure, UNKNOWN)
    nodes = list(ast.walk(closure.definition.node))
    assigned = {name for each in nodes if isinstance(each, ast.Nonlocal) for name in each.names}
    names = assigned | {each.id for each in nodes if isinstance(each, ast.Name)}
    frame: Frame | None = closure.frame
    while frame is not None:
        for name in [each for each in frame.variables if each in names]:
            forget(run, frame.variables[name], depth + 1)
            if name in assigned:
                run.heap.touch(frame.variables)
                frame.variables[name] = UNKNOWN
        frame = frame.outer
    for each in (*closure.__defaults__, *closure.__kwdefaults__.values()):
        forget(run, each, depth + 1)


def forget(run: Run, value: Any, depth: int = 0) -> None:
    """Make unknown whatever code that is not followed could change through this value."""
    if type(value) in ATOMS or depth > _MAX_DEPTH:
        return
    if is_open_list(value):
        return run.heap.redirect(_object_of(value), UNKNOWN, value)
    if (target := run.heap.redirects.get(id(value))) is not None:
        if target is not UNKNOWN:
            run.heap.redirect(value, UNKNOWN)
            forget(run, target, depth + 1)
        return
    run.note_escape(value)
    if type(value) is Closure:
        return _forget_captured(run, value, depth)
    is_own = hasattr(value, "__dict__") and (
        run.heap.is_made_since(value, 0) or _is_record(run, value)
    )
    parts = [*parts_of(value), *(vars(value).values() if is_own else ())]
    if isinstance(value, functools.partial):
        parts += value.func, value.args, tuple(value.keywords.values())
    if type(value) is Choice:
        parts = [value.then, value.otherwise]
    elif is_own or isinstance(value, MUTABLE):
        run.heap.redirect(owner_of(value) if type(value) is np.ndarray else value, UNKNOWN)
    for part in [*parts, getattr(value, "__self__", None) if callable(value) else None]:
        forget(run, part, depth + 1)
