"""Loops. Those that constants decide are unrolled, and the others become a `Loop` of the program."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from anfer._partial import protocols, scalars
from anfer._partial.branches import (
    Side,
    are_equal_constants,
    attempt,
    branch,
    rebuilt,
    split,
)
from anfer._partial.code import Node, Special
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost
from anfer._partial.state import ABSENT, Native, Run, Variables, current
from anfer._partial.values import UNKNOWN, Choice, Computed, Series, Unknown, settled
from anfer._types import Type

# A longer range is treated as if its length were a formula.
_MAX_UNROLLED = 1024
_MAX_ROUNDS = 12


class Jump(enum.Enum):
    """How statements end, other than with None for the next one or with a `Return`."""

    BREAK = enum.auto()
    CONTINUE = enum.auto()
    # The test of a `while` is false.
    DONE = enum.auto()


class Return(NamedTuple):
    value: Any


def _goes_on(outcome: Any) -> bool:
    return outcome is None or outcome is Jump.CONTINUE


def _then(run: Run, outcome: Any, rest: Callable[[], Any]) -> Any:
    return split(run, outcome, lambda each: rest() if _goes_on(each) else each)


def for_each(run: Run, iterable: Any, body: Callable[[Any], Any]) -> Any:
    """Give None if the items ran out, and else how the last trip ended."""
    if type(iterable) is Choice:
        return split(run, iterable, lambda each: for_each(run, each, body))
    if isinstance(iterable, Unknown):
        items: Any = Series(scalars.unknown(int), lambda _: UNKNOWN)
    else:
        items = protocols.iterator(run, iterable)
    if type(items) is range and len(items) > _MAX_UNROLLED:
        items = Series(len(items), lambda at, numbers=items: numbers.start + at * numbers.step)
    if type(items) is not Series:
        return _unrolled(run, items, 0, body)

    def rest() -> Any:
        return _Loop(run, items.length - 1, lambda at: body(items.item(at + 1))).outcome()

    return branch(run, items.length > 0, lambda: _then(run, body(items.item(0)), rest), lambda: None)


def _unrolled(run: Run, items: Any, start: int, body: Callable[[Any], Any]) -> Any:
    for at in itertools.count(start):
        if settled(run, items) is not items:
            raise Lost("the inputs decide how this list changes while it is walked through")
        if type(items) is protocols.Cursor:
            item = next(items, ABSENT)
        else:
            item = items[at] if at < len(items) else ABSENT
        if item is ABSENT:
            break
        outcome = body(settled(run, item))
        if not _goes_on(outcome):
            return _then(run, outcome, lambda: _unrolled(run, items, at + 1, body))  # noqa: B023
    return None


def repeat_while(run: Run, test: Callable[[], Any], body: Callable[[], Any]) -> Any:
    """Give how the last trip ended, or DONE."""

    def check() -> Any:
        return branch(run, test(), lambda: None, lambda: Jump.DONE)

    def trip(_: Any = None) -> Any:
        return _then(run, body(), check)

    outcome = check()
    while outcome is None:
        outcome = trip()
    return _then(run, outcome, lambda: _then(run, trip(), _Loop(run, None, trip).outcome))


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
        self.state, self.added = run.heap.made({"last": last}), run.heap.made([])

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


class _Loop:
    """The body is evaluated again until the types that it is given cover those that it gives.

    The engine then finds the sizes by its own fixed point.
    """

    def __init__(self, run: Run, trips: Any, body: Callable[[Any], Any]) -> None:
        self._run, self._code, self._trips, self._body = run, run.code, trips, body
        # By a container's id and a key: the container, and a tree of `_Varying` for the value.
        self._places: dict[tuple[int, Any], tuple[Any, Any]] = {}
        self._collectors: dict[int, tuple[list[Any], Collector]] = {}
        self._lost: dict[int, Any] = {}
        self._collected: list[tuple[list[Any], list[Computed]]] = []
        self._is_stable = self._may_stop = False

    def outcome(self) -> Any:
        if self._trips is not None and scalars.proves(self._trips <= 0):
            return None
        for _ in range(_MAX_ROUNDS):
            self._is_stable = True
            side = attempt(self._run, self._trip)
            if side.failure is not None or not side.is_possible:
                raise Lost("a trip of this loop after the first must fail")
            if self._is_stable:
                return self._finish(side)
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
        for origin, collector in self._collectors.values():
            run.heap.redirect(origin, collector)
        run.heap.begin()
        try:
            outcome = self._body(index)
        finally:
            changed = run.heap.keep()
        goes_on = split(run, outcome, self._flag_of)
        self._may_stop = goes_on is not True
        if self._may_stop:
            no_axes = code.literal(np.zeros(0, np.int64))
            running = code.apply(code.operator("Expand"), (scalars.node_of(goes_on), no_axes))
        for container, before in changed:
            self._discover(container, before)
        carried: list[Node] = []
        for (number, key), (container, template) in self._places.items():
            template = self._covering(template, _read(run, container, key), carried)
            self._places[number, key] = container, template
        self._collect()
        code.graph.results = [running, *carried]
        code.graph.results += [each.node for _, items in self._collected for each in items]

    def _flag_of(self, outcome: Any) -> bool:
        if type(outcome) is Return:
            raise Lost("a return from a loop whose trips the inputs decide is not supported")
        return _goes_on(outcome)

    def _install(self, make: Callable[[Type], Node]) -> None:
        heap = self._run.heap
        for container in self._lost.values():
            heap.redirect(container, UNKNOWN)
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
                self._places[id(container), key] = container, settled(self._run, old)
                self._is_stable = False

    def _covering(self, template: Any, new: Any, carried: list[Node]) -> Any:
        """Give a template that covers a new value too, and add the nodes for its leaves."""
        if template is UNKNOWN or (not any(_leaves(template)) and are_equal_constants(template, new)):
            return template
        if type(template) is not _Varying and type(template) is type(new):
            is_own = isinstance(new, tuple) or (type(new) is list and self._run.heap.is_new(new))
            if is_own and len(template) == len(new):
                items = [self._covering(a, b, carried) for a, b in zip(template, new, strict=True)]
                return items if type(new) is list else rebuilt(new, items)
        value = self._computed(new)
        old = template.like if type(template) is _Varying else self._computed(template)
        wider: Any = UNKNOWN
        if value is not None and old is not None and value.family == old.family:
            carried.append(value.node)
            known = template.type if type(template) is _Varying else self._code.show(old.node.type)
            wider = _Varying(old, _common(known, self._code.show(value.node.type)))
        if wider is UNKNOWN or type(template) is not _Varying or wider.type != template.type:
            self._is_stable = False
        return wider

    def _computed(self, value: Any) -> Computed | None:
        if scalars.kind_of(value) is not None:
            return Scalar(scalars.node_of(value))
        value = self._run.lift(value) if isinstance(value, self._run.arrays) else value
        return value if isinstance(value, Computed) else None

    def _collect(self) -> None:
        """A list stays known if each trip adds one array, and all its arrays have one shape."""
        self._collected = []
        for origin, collector in list(self._collectors.values()):
            added = settled(self._run, collector.added)
            items = [self._computed(each) for each in (*origin, *added)] if type(added) is list else []
            types = {each and self._code.show(each.node.type)[:3] for each in items}
            first: Any = next(iter(types), None)
            is_uniform = len(types) == 1 and first and first[2] == "tensor" and None not in first[1]
            if is_uniform and len(added) == 1:
                self._collected.append((origin, items[-1:]))  # type: ignore[arg-type]
            else:
                del self._collectors[id(origin)]
                self._lose(origin)

    def _finish(self, side: Side) -> Any:
        run, code = self._run, self._code
        initial = [
            node
            for (_, key), (container, template) in self._places.items()
            for node in self._initial(template, container, key)
        ]
        limit = code.literal(None) if self._trips is None else scalars.node_of(self._trips)
        count = len(side.graph.results) - 1
        operands = [limit, code.literal(True), *initial, code.literal(0)]
        # With this number, which stays as it is, the loop has an output in any case.
        spare = code.make(Special.PARAMETER, (), code.literal(0).type, ("carried", None))
        side.graph.parameters.append(spare)
        side.graph.results.insert(1 + len(initial), spare)
        loop = code.keep(code.add(Special.LOOP, operands, -1, (side.graph, count + 1)))
        code.graph.raises |= side.graph.raises
        positions = iter(range(count + 1))

        def output(type_: Type) -> Node:
            return code.add(Special.ITEM, (loop,), code.path.typer.input(type_), next(positions))

        self._install(output)
        next(positions)
        trips = scalars.unknown(int) if self._trips is None or self._may_stop else self._trips
        rows = code.show(scalars.node_of(trips).type).elements or (None,)
        for origin, (item,) in self._collected:
            row = code.show(item.node.type)
            more = item.moved(output(Type(row.dtype, (rows[0], *row.shape))), None)  # type: ignore[misc, arg-type]
            run.heap.redirect(origin, run.stacked(list(origin), more, origin))
        if side.graph.work != code.literal(0).type:
            code.add_work(code.combine_work("Mul", side.graph.work, scalars.node_of(trips).type))
        if not self._may_stop:
            return None
        return Choice(scalars.unknown(bool), Jump.BREAK, Jump.DONE)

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
    return next(each for each in type(container).__mro__ if each.__module__ in ("builtins", "collections"))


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
