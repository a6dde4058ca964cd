"""The values that depend on the inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from anfer._partial.code import Node
from anfer._partial.heap import parts_of
from anfer._partial.signals import Undecided, Unsupported
from anfer._partial.state import ABSENT, Run, current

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
    """

    __slots__ = ("item", "length", "partition")

    def __init__(
        self, length: Any, item: Callable[[Any], Any], partition: Partition | None = None
    ) -> None:
        self.length, self.item, self.partition = length, item, partition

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
    if id(value) in run.heap.redirects:
        return True
    is_own = run.heap.is_made_since(value, 0) and hasattr(value, "__dict__")
    parts = (*parts_of(value), *(vars(value).values() if is_own else ()))
    return any(is_symbolic(part, depth + 1) for part in parts)


def settled(run: Run, value: Any) -> Any:
    """Give what stands for a value on the path taken so far."""
    redirects = run.heap.redirects
    while redirects:
        key = id(value.identity if isinstance(value, Computed) else value)
        target = redirects.get(key, value)
        if target is value or type(target) is Choice:
            value = target
            break
        value = target
    while type(value) is Choice and (truth := run.code.decide(value.flag.node)) is not None:
        value = value.then if truth else value.otherwise
        if id(value) in redirects and type(redirects[id(value)]) is not Choice:
            return settled(run, value)
    return value


def chosen(run: Run, value: Any) -> Any:
    """Settle a value inside an operation that may be tried again under each answer."""
    value = settled(run, value)
    if type(value) is Choice:
        raise Undecided(value.flag)
    return value


def forget(run: Run, value: Any, depth: int = 0) -> None:
    """Make unknown whatever code that is not followed could change through this value."""
    if type(value) in ATOMS or id(value) in run.heap.redirects or depth > _MAX_DEPTH:
        return
    run.note_escape(value)
    is_own = run.heap.is_made_since(value, 0) and hasattr(value, "__dict__")
    parts = [*parts_of(value), *(vars(value).values() if is_own else ())]
    if type(value) is Choice:
        parts = [value.then, value.otherwise]
    elif is_own or isinstance(value, dict | list | set):
        run.heap.redirect(value, UNKNOWN)
    for part in [*parts, getattr(value, "__self__", None) if callable(value) else None]:
        forget(run, part, depth + 1)
