"""The trips of a loop whose number the inputs decide, as a `Loop` of the program."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from anfer._partial import scalars
from anfer._partial.branches import Side, are_equal_constants, attempt, rebuilt
from anfer._partial.code import Node, Special
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost
from anfer._partial.state import Native, Run, Variables, current
from anfer._partial.values import UNKNOWN, Computed, Partition, Series, forget, settled
from anfer._types import Type

_MAX_ROUNDS = 12


class _Varying(NamedTuple):
    """What holds of a value before every trip."""

    like: Computed
    type: Type


class Collector(Computed):
    """Stands for a list inside a loop that appends arrays to it. Only its last item can be read."""

    __slots__ = ("added", "state")

    def __init__(self, run: Run, last: Any) -> None:
        self.identity = None
        self.node = run.code.literal(None)
        self.state = run.heap.made({"last": last})
        self.added: list[Any] = run.heap.made([])

    @property
    def family(self) -> Any:
        return id(self)

    @property
    def python_class(self) -> type:
        return list

    def attribute(self, name: str) -> Any:
        if name != "append":
            raise Lost(f"{name}() of a list that grows in a loop over a size is not supported")
        return Native(self._append)

    def _append(self, item: Any) -> None:
        heap = current.get().heap
        heap.touch(self.added)
        heap.touch(self.state)
        self.added.append(item)
        self.state["last"] = item

    def truth(self) -> Any:
        return True

    def series(self) -> Series:
        raise Lost("a list that grows in a loop over a size can be read only after that loop")

    def __getitem__(self, key: Any) -> Any:
        return self.state["last"] if type(key) is int and key == -1 else self.series()

    def __repr__(self) -> str:
        return "a growing list"


class _Collected(NamedTuple):
    """A list that each trip adds an array to. If those differ along an axis, their total there."""

    origin: list[Any]
    first: Computed
    axis: int | None = None
    total: Any = None


class OpenLoop:
    """The trips of a loop after its first, which has been evaluated.

    The body is evaluated again until the types that it is given cover those that it gives. The
    engine then finds the sizes by its own fixed point.

    Args:
        trips: None if only the body decides.
        body: Takes the number of a trip, and gives whether to go on.
        partition: That of the items which the whole loop goes through.
    """

    def __init__(
        self, run: Run, trips: Any, body: Callable[[Any], Any], partition: Partition | None
    ) -> None:
        self._partition, self._site = partition, run.code.site
        self._run, self._code, self._trips, self._body = run, run.code, trips, body
        self._path = run.code.path
        # By a container's id and a key: the container, and a tree of `_Varying` for the value.
        self._places: dict[tuple[int, Any], tuple[Any, Any]] = {}
        self._collectors: dict[int, tuple[list[Any], Collector]] = {}
        self._lost: dict[int, Any] = {}
        # By their ids: the lists of the last trip that are carried, and the templates for those.
        self._carried_lists: dict[int, list[Any]] = {}
        self._templates: dict[int, list[Any]] = {}
        self._collected: list[_Collected] = []
        self._is_stable = self._may_stop = False

    def may_stop(self) -> bool:
        """Write the loop, and tell whether its body may end it."""
        if self._trips is not None and scalars.proves(self._trips <= 0):
            return False
        for _ in range(_MAX_ROUNDS):
            self._is_stable = True
            side = attempt(self._run, self._trip)
            if side.failure is not None or not side.is_possible:
                raise Lost("a trip of this loop after the first must fail")
            if self._is_stable:
                self._finish(side)
                return self._may_stop
        raise Lost("the types of this loop's variables do not settle")

    def _parameter(self, type_: Type) -> Node:
        code = self._code
        node = code.make(Special.PARAMETER, (), code.path.typer.input(type_), ("carried", None))
        code.graph.parameters.append(node)
        return node

    def _trip(self) -> None:
        run, code = self._run, self._code
        counter, running = (self._parameter(Type(dtype, ())) for dtype in ("int64", "bool"))
        index = scalars.number_of(code.compute(code.operator("anfer::Item"), counter))
        for flag in (index >= 0, True if self._trips is None else index < self._trips):
            if type(flag) is Scalar:
                code.suppose(flag.node, True)
        self._install(self._parameter)
        collectors = list(self._collectors.values())
        for origin, collector in collectors:
            run.heap.redirect(origin, collector)
        run.heap.begin()
        try:
            goes_on = self._body(index)
        finally:
            changed = run.heap.keep()
        self._may_stop = goes_on is not True
        if self._may_stop:
            no_axes = code.literal(np.zeros(0, np.int64))
            running = code.apply(code.operator("Expand"), (scalars.node_of(goes_on), no_axes))
        for container, before in changed:
            self._discover(container, before)
        carried: list[Node] = []
        self._carried_lists.clear()
        for (number, key), (container, template) in self._places.items():
            template = self._covering(template, _read(run, container, key), carried)
            self._places[number, key] = container, template
        self._collected = [found for each in collectors if (found := self._collect(*each, index))]
        code.graph.results = [running, *carried]

    def _install(self, make: Callable[[Type], Node]) -> None:
        heap = self._run.heap
        for container in self._lost.values():
            forget(self._run, container)
        for (_, key), (container, template) in self._places.items():
            heap.touch(container)
            _base_of(container).__setitem__(container, key, self._instance(template, make))

    def _instance(self, template: Any, make: Callable[[Type], Node]) -> Any:
        if type(template) is _Varying:
            return template.like.moved(make(template.type), None)
        if not any(_leaves(template)):
            return template
        items = [self._instance(each, make) for each in template]
        return self._run.heap.made(items) if type(template) is list else rebuilt(template, items)

    def _lose(self, container: Any) -> None:
        if id(container) not in self._lost:
            self._lost[id(container)], self._is_stable = container, False
            self._run.gaps.append(
                (
                    f"this loop changes a {type(container).__name__} in a way that is not followed",
                    self._site,
                )
            )

    def _discover(self, container: Any, before: Any) -> None:
        """Find the places that a trip changes."""
        heap = self._run.heap
        if any(container is each.added for _, each in self._collectors.values()):
            return
        if isinstance(container, dict):
            keys: Any = list(dict.keys(container))
            is_table = type(container) is Variables or container is heap.redirects
            if not is_table and keys != list(before):
                self._lose(container)
        elif type(container) is list and len(container) == len(before):
            keys, before = range(len(before)), dict(enumerate(before))
        elif type(container) is list and _has_grown(container, before):
            self._collectors[id(container)] = container, Collector(self._run, before[-1])
            self._is_stable = False
            return
        else:
            return self._lose(container)
        for key in keys:
            old, new = before.get(key, UNKNOWN), _base_of(container).__getitem__(container, key)
            is_changed = key not in before or not are_equal_constants(old, new)
            if is_changed and (id(container), key) not in self._places:
                self._places[id(container), key] = container, self._settled_outside(old)
                self._is_stable = False

    def _covering(self, template: Any, new: Any, carried: list[Node]) -> Any:
        """Give a template that covers a new value too, and add the nodes for its leaves."""
        if template is UNKNOWN or (
            not any(_leaves(template)) and are_equal_constants(template, new)
        ):
            return template
        if type(template) is not _Varying and type(template) is type(new):
            is_own = isinstance(new, tuple) or (type(new) is list and self._run.heap.is_new(new))
            if is_own and len(template) == len(new):
                items = [self._covering(a, b, carried) for a, b in zip(template, new, strict=True)]
                if type(new) is not list:
                    return rebuilt(new, items)
                self._note_lists(template, new, items)
                return items
        value = self._computed(new)
        old = template.like if type(template) is _Varying else self._computed(template)
        wider: Any = UNKNOWN
        if value is not None and old is not None and value.family == old.family:
            carried.append(value.node)
            self._run.heap.blur(old.identity, value.identity)
            known = template.type if type(template) is _Varying else self._outside(old)
            wider = _Varying(old, self._widened(known, value))
        else:
            # Either may now be changed through the unknown value.
            self._lost.update((id(each), each) for each in (template, new))
            self._run.gaps.append(
                ("a value changes its type from one trip of this loop to the next", self._site)
            )
        if wider is UNKNOWN or type(template) is not _Varying or wider.type != template.type:
            self._is_stable = False
        return wider

    def _note_lists(self, old: list[Any], new: list[Any], template: list[Any]) -> None:
        """A list that is carried by its items must have no other name."""
        if not self._carried_lists.keys().isdisjoint((id(old), id(new))):
            raise Lost("this loop makes a list that has several names")
        self._carried_lists.update({id(old): old, id(new): new})
        if id(old) not in self._templates:
            self._lose(old)
        self._templates[id(template)] = template

    def _settled_outside(self, value: Any) -> Any:
        inner, self._code.path = self._code.path, self._path
        try:
            return settled(self._run, value)
        finally:
            self._code.path = inner

    def _outside(self, value: Computed) -> Type:
        """Give its type without the facts of a trip, since there may be none."""
        typer = self._path.typer
        return typer.show(typer.simplified(value.node.type), Type)

    def _widened(self, known: Type, new: Computed) -> Type:
        """Forget the contents, and the sizes that a trip's value does not share."""
        code = self._code
        old = code.show(code.path.typer.input(known._replace(elements=())))
        sizes = zip(
            known.shape or (), _common(old, code.show(new.node.type)).shape or (), strict=True
        )
        return Type(known.dtype, tuple(None if b is None else a for a, b in sizes), known.kind)

    def _computed(self, value: Any) -> Computed | None:
        if scalars.kind_of(value) is not None:
            return Scalar(scalars.node_of(value))
        value = self._run.lift(value) if isinstance(value, self._run.arrays) else value
        return value if isinstance(value, Computed) else None

    def _collect(self, origin: list[Any], collector: Collector, index: Any) -> _Collected | None:
        """A list stays known if each trip adds one array, and they differ in one size at most."""
        added = settled(self._run, collector.added)
        is_regular = type(added) is list and len(added) == 1
        items: Any = [self._computed(each) for each in (*origin, *added)] if is_regular else [None]
        if all(each is not None and each.family == items[0].family for each in items):
            self._run.heap.blur(*(each.identity for each in items))
            earlier = functools.reduce(_common, map(self._outside, items[:-1]))
            common = self._widened(earlier, items[-1])
            axes = [at for at, size in enumerate(common.shape or ()) if size is None]
            if issubclass(items[0].python_class, self._run.arrays):
                if not axes:
                    return _Collected(origin, items[0])
                if len(axes) == 1:
                    return _Collected(origin, items[0], axes[0], self._total(items, axes[0], index))
        del self._collectors[id(origin)]
        self._lose(origin)
        return None

    def _total(self, items: list[Any], axis: int, index: Any) -> Any:
        if self._partition is None or self._may_stop or len(items) != 2:
            return None
        size_at, total = self._partition
        return total if scalars.proves(items[1].size_at(axis) == size_at(index + 1)) else None

    def _is_first_piece(self, first: Any, axis: int) -> bool:
        assert self._partition is not None
        return scalars.proves(first.size_at(axis) == self._partition.size_at(0))

    def _finish(self, side: Side) -> None:
        run, code = self._run, self._code
        initial = [
            node
            for (_, key), (container, template) in self._places.items()
            for node in self._initial(template, container, key)
        ]
        limit = code.literal(None) if self._trips is None else scalars.node_of(self._trips)
        # With this number, which stays as it is, the loop's outputs are a tuple if any is used.
        spare = code.make(Special.PARAMETER, (), code.literal(0).type, ("carried", None))
        side.graph.parameters.append(spare)
        side.graph.results.append(spare)
        operands = [limit, code.literal(True), *initial, code.literal(0)]
        loop = code.keep(code.add(Special.LOOP, operands, -1, (side.graph, len(initial) + 1)))
        code.graph.raises |= side.graph.raises
        positions = itertools.count()

        def output(type_: Type) -> Node:
            return code.add(Special.ITEM, (loop,), code.path.typer.input(type_), next(positions))

        self._install(output)
        trips = scalars.unknown(int) if self._trips is None or self._may_stop else self._trips
        for origin, first, axis, total in self._collected:
            if axis is None:
                run.heap.redirect(origin, run.stacked(first, len(origin) + trips, origin))
            else:
                is_piece = total is not None and self._is_first_piece(first, axis)
                size = total if is_piece else scalars.unknown(int)
                run.heap.redirect(origin, run.joined(first, axis, size, origin))
        if side.graph.work != code.literal(0).type:
            code.add_work(code.combine_work("Mul", side.graph.work, scalars.node_of(trips).type))

    def _initial(self, template: Any, container: Any, key: Any) -> Iterator[Node]:
        if type(template) is _Varying:
            value = self._computed(_read(self._run, container, key))
            assert value is not None
            yield value.node
        elif any(_leaves(template)):
            whole = _read(self._run, container, key)
            for at, each in enumerate(template):
                yield from self._initial(each, list(whole), at)


def _base_of(container: Any) -> Any:
    return next(
        each for each in type(container).__mro__ if each.__module__ in ("builtins", "collections")
    )


def _read(run: Run, container: Any, key: Any) -> Any:
    return settled(run, _base_of(container).__getitem__(container, key))


def _leaves(template: Any) -> Iterator[_Varying]:
    if type(template) is _Varying:
        yield template
    elif isinstance(template, tuple | list):
        for each in template:
            yield from _leaves(each)


def _has_grown(items: list[Any], before: list[Any]) -> bool:
    return 0 < len(before) < len(items) and all(a is b for a, b in zip(before, items, strict=False))


def _common(a: Type, b: Type) -> Type:
    """Forget the contents, and the sizes in which two types of one rank differ."""
    pairs = zip(a.shape or (), b.shape or (), strict=True)
    return Type(a.dtype, tuple(x if x == y else None for x, y in pairs), a.kind)
