"""Changes to Python's objects, recorded so that they can be undone.

The variables of a call and the attributes of an object are dictionaries, so only containers change.
"""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

Container = TypeVar("Container")
MUTABLE = (dict, list, set, deque, np.ndarray)


def contents_of(container: Any) -> Any:
    """Copy it without calling a method that a subclass may have replaced."""
    if isinstance(container, dict):
        return dict((OrderedDict if isinstance(container, OrderedDict) else dict).items(container))
    if isinstance(container, np.ndarray):
        return container.copy()
    return set(container) if isinstance(container, set) else list(container)


def refill(container: Any, contents: Any) -> None:
    if isinstance(container, dict):
        base: Any = OrderedDict if isinstance(container, OrderedDict) else dict
        for key in [key for key in base.keys(container) if key not in contents]:
            base.__delitem__(container, key)
        if any(a is not b for a, b in zip(base.keys(container), contents, strict=False)):
            base.clear(container)
        for key, value in contents.items():
            base.__setitem__(container, key, value)
    elif isinstance(container, np.ndarray):
        container[...] = contents
    elif isinstance(container, list):
        list.__setitem__(container, slice(None), contents)
    else:
        container.clear()
        (container.update if isinstance(container, set) else container.extend)(contents)


def parts_of(value: Any) -> Any:
    """Give what a container holds."""
    if isinstance(value, dict):
        return dict.values(value)
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    return value if isinstance(value, list | tuple | set | frozenset | deque) else ()


class Level(NamedTuple):
    """A stretch of evaluation, with each older container that it changed, as that was before."""

    start: int
    saved: dict[int, tuple[Any, Any]]


class Heap:
    """An object is *foreign* unless it is known that the evaluated code made it.

    Attributes:
        foreign_writes: Counts the changes to foreign objects.
        redirects: By their ids, what stands for objects whose own contents no longer tell.
    """

    def __init__(self) -> None:
        self.foreign_writes = 0
        self.redirects: dict[int, Any] = {}
        self.redirected: dict[int, Any] = {}
        self._births: dict[int, int] = {}
        # An object that died would hand its id on.
        self._kept: list[Any] = []
        self._levels = [Level(0, {})]

    def made(self, new: Container) -> Container:
        self._births[id(new)] = len(self._kept)
        self._kept.append(new)
        return new

    @property
    def now(self) -> int:
        return len(self._kept)

    def is_made_since(self, value: Any, start: int) -> bool:
        return self._births.get(id(value), -1) >= start

    def is_new(self, value: Any) -> bool:
        """Whether no change to it would have to be undone."""
        return self.is_made_since(value, self._levels[-1].start)

    def touch(self, container: Any, *stored: Any) -> None:
        """Call this before a container is changed, with the values that go into it."""
        key, level = id(container), self._levels[-1]
        birth = self._births.get(key, -1)
        if birth < 0:
            self.foreign_writes += 1
            for each in stored:
                self._make_foreign(each)
        if birth < level.start and key not in level.saved:
            level.saved[key] = container, contents_of(container)

    def _make_foreign(self, value: Any) -> None:
        """Any code may reach what a foreign object holds."""
        is_own = self._births.pop(id(value), None) is not None
        if is_own or type(value) is tuple:
            for part in (*parts_of(value), getattr(value, "__dict__", None)):
                self._make_foreign(part)

    def redirect(self, value: Any, target: Any) -> None:
        self.touch(self.redirects)
        self.redirected[id(value)] = value
        self.redirects[id(value)] = target

    def begin(self) -> None:
        self._levels.append(Level(len(self._kept), {}))

    def changed(self) -> Iterator[int]:
        """Give the ids of the older containers that this level has not left as they were."""
        for key, (container, before) in self._levels[-1].saved.items():
            now = contents_of(container)
            is_same = type(now) is dict and list(now) == list(before)
            if not is_same or any(
                a is not b for a, b in zip(now.values(), before.values(), strict=True)
            ):
                yield key

    def keep(self) -> list[tuple[Any, Any]]:
        """End a level, and give the older containers that it changed, as they were before."""
        saved, outer = self._levels.pop().saved, self._levels[-1]
        for key, entry in saved.items():
            if self._births.get(key, -1) < outer.start:
                outer.saved.setdefault(key, entry)
        return list(saved.values())

    def undo(self) -> dict[int, tuple[Any, Any]]:
        """End a level by undoing it, and give the contents that it had left in each container."""
        changes = {}
        for key, (container, before) in self._levels.pop().saved.items():
            changes[key] = container, contents_of(container)
            refill(container, before)
            self.foreign_writes += key not in self._births
        return changes

    def undo_all(self) -> None:
        while self._levels:
            self.undo()
