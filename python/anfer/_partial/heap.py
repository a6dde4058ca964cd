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


class Trail(NamedTuple):
    """The older containers that some code has touched, as they were, and the keys it has changed.

    A key counts even if it has its former value again. `resized` has the ids of the containers that
    have had other keys.
    """

    start: int
    touched: dict[int, tuple[Any, Any, set[Any]]]
    resized: set[int]

    def note(self, container: Any) -> None:
        if id(container) not in self.touched:
            self.touched[id(container)] = container, contents_of(container), set()
        elif isinstance(container, dict):
            _, before, keys = self.touched[id(container)]
            keys.update(k for k, v in dict.items(container) if before.get(k, keys) is not v)
            if before.keys() != dict.keys(container):
                keys.update(before.keys() - dict.keys(container))
                self.resized.add(id(container))


def owner_of(array: Any) -> Any:
    """Give the NumPy array whose memory this one uses."""
    return array.base if isinstance(array.base, np.ndarray) else array


class Heap:
    """An object is *foreign* unless it is known that the evaluated code made it.

    Attributes:
        foreign_writes: Counts the changes to foreign objects.
        redirects: By their ids, what stands for objects whose own contents no longer tell.
        redirected: Likewise, what stood for each of them at first.
        views: By the id of a view of a dictionary, that dictionary and the view.
        trails: Those that are being recorded.
    """

    def __init__(self) -> None:
        self.foreign_writes = 0
        self.redirects: dict[int, Any] = {}
        self.redirected: dict[int, Any] = {}
        self.trails: list[Trail] = []
        self._blurred: dict[int, Any] = {id(None): None}
        self.views: dict[int, tuple[Any, Any]] = {}
        self._versions: dict[int, int] = {}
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
        if type(container) is np.ndarray:
            container = owner_of(container)
        key, level = id(container), self._levels[-1]
        birth = self._births.get(key, -1)
        if key in self._versions:
            self._versions[key] += 1
        for trail in self.trails:
            if birth < trail.start:
                trail.note(container)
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

    def redirect(self, value: Any, target: Any, original: Any = None) -> None:
        """`original` has stood for the value so far, if that is only an identity."""
        self.touch(self.redirects)
        if id(value) not in self.redirects:
            self.redirected[id(value)] = value if original is None else original
        self._kept.append(value)
        self.redirects[id(value)] = target

    def is_stale_view(self, value: Any) -> bool:
        """Whether it shows the contents of a container for which something else stands by now."""
        if type(value) is np.ndarray:
            return value.base is not None and id(owner_of(value)) in self.redirects
        return id(value) in self.views and id(self.views[id(value)][0]) in self.redirects

    def version_of(self, container: Any) -> int:
        """Give a number that grows whenever the container may have changed, on any path."""
        return self._versions.setdefault(id(container), 0)

    def blur(self, *identities: Any) -> None:
        """A value with another identity, or with none, may stand for these objects too."""
        self._blurred.update((id(each), each) for each in identities)

    def is_blurred(self, identity: Any) -> bool:
        return id(identity) in self._blurred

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
            for trail in self.trails:
                if key in trail.touched:
                    trail.note(container)
            refill(container, before)
            self.foreign_writes += key not in self._births
        return changes

    def undo_all(self) -> None:
        while self._levels:
            self.undo()
