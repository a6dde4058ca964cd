"""Evaluates both sides of a branch that the inputs decide, and merges what they leave."""

from __future__ import annotations

import functools
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import MethodType
from typing import Any

from anfer._partial import scalars
from anfer._partial.code import Graph, Node, Path, Special
from anfer._partial.heap import contents_of, refill
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost, Raised, Undecided, Unsupported
from anfer._partial.state import ABSENT, Closure, Run, Variables
from anfer._partial.values import ATOMS, UNKNOWN, Choice, Computed, Symbolic, Text, forget, settled

MAX_OPEN_BRANCHES = 100
# A branch costs about as much as this many statements.
_STEPS = 20


@dataclass
class Side:
    """What some code did, with all its changes undone."""

    graph: Graph
    path: Path
    start: int
    is_possible: bool = True
    value: Any = None
    failure: Raised | None = None
    changes: dict[int, tuple[Any, Any]] = field(default_factory=dict)


def attempt(
    run: Run, action: Callable[[], Any], flag: Node | None = None, truth: bool = True
) -> Side:
    """Evaluate code in a graph of its own, on the path on which the flag has this truth."""
    code, heap = run.code, run.heap
    run.step(_STEPS)
    if run.open_branches >= MAX_OPEN_BRANCHES:
        raise Lost(f"more than {MAX_OPEN_BRANCHES} conditions on the inputs are nested here")
    outer, place = (code.graph, code.path), code.place
    side = Side(code.new_graph(code.graph), code.path.fork(), heap.now)
    code.graph, code.path = side.graph, side.path
    run.open_branches += 1
    heap.begin()
    try:
        side.is_possible = flag is None or code.suppose(flag, truth)
        if side.is_possible:
            side.value = settled(run, action())
    except Raised as failure:
        side.failure = failure
    finally:
        side.changes = heap.undo()
        run.open_branches -= 1
        code.graph, code.path = outer
        side.graph.is_closed = True
    code.place = place
    return side


def adopt(run: Run, side: Side) -> Any:
    """Go on as if the side had been evaluated right here."""
    path = run.code.path
    run.code.splice(side.graph)
    path.typer = side.path.typer
    path.decided.update(side.path.decided)
    path.memo.update(side.path.memo)
    for container, contents in side.changes.values():
        run.heap.touch(container)
        refill(container, contents)
    if side.failure is not None:
        raise side.failure
    return side.value


def branch(run: Run, flag: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
    truth = run.code.decide(flag.node) if type(flag) is Scalar else flag
    if truth is not None:
        return then() if truth else otherwise()
    first = attempt(run, then, flag.node, True)
    if not first.is_possible or first.failure:
        _rule_out(run, flag, True, first)
        return otherwise()
    return merge(run, flag, first, attempt(run, otherwise, flag.node, False))


def _rule_out(run: Run, flag: Scalar, truth: bool, side: Side) -> None:
    if side.failure is None:
        run.code.suppose(flag.node, not truth)
        return
    if run.open_lookups and isinstance(side.failure.exception, AttributeError):
        raise Lost("the inputs decide whether there is such an attribute")
    run.code.require(flag.node, not truth, side.failure)
    run.code.graph.raises |= side.graph.raises
    if side.failure.mismatch is not None:
        run.failed_paths.append(side.failure)


def merge(run: Run, flag: Scalar, first: Side, second: Side) -> Any:
    """Give the value of a branch whose first side ends normally."""
    if not second.is_possible or second.failure:
        _rule_out(run, flag, False, second)
        return adopt(run, first)
    return _Merger(run, flag, (first, second)).result()


def split(run: Run, value: Any, action: Callable[[Any], Any]) -> Any:
    """Do something with a value, or with each of the values that it is a choice of."""
    value = settled(run, value)
    if type(value) is not Choice:
        return action(value)
    return branch(run, value.flag, *[lambda: split(run, value, action)] * 2)


def operate(run: Run, operation: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Do an operation that changes nothing before it has all that it needs."""
    try:
        return operation(*arguments, **keywords)
    except Undecided as question:
        flag = question.flag
    except Unsupported as gap:
        if str(gap):
            run.warn("unsupported", f"{gap}; the result is unknown")
        run.code.graph.raises.add(Exception)
        return UNKNOWN
    again = functools.partial(operate, run, operation, *arguments, **keywords)
    return branch(run, flag, again, again)


def are_equal_constants(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and type(a) in ATOMS and a == b)


def rebuilt(like: Any, items: Sequence[Any]) -> Any:
    """Make a tuple or a slice of the same class."""
    if type(like) is slice:
        return slice(*items)
    return type(like)._make(items) if hasattr(like, "_make") else type(like)(items)


def _is_inert(value: Any) -> bool:
    if type(value) is Choice:
        return _is_inert(value.then) and _is_inert(value.otherwise)
    if isinstance(value, tuple):
        return all(map(_is_inert, value))
    return type(value) in ATOMS or isinstance(value, Symbolic)


def _replaced(value: Any, old: Any, new: Any) -> Any:
    if type(value) is not Choice:
        return new if value is old else value
    return Choice(
        value.flag, *(_replaced(each, old, new) for each in (value.then, value.otherwise))
    )


class _Merger:
    """Each symbolic value that leaves a side is an item of the branch's result."""

    def __init__(self, run: Run, flag: Scalar, sides: tuple[Side, Side]) -> None:
        self._run, self._code, self._flag, self._sides = run, run.code, flag, sides
        self._graphs = [side.graph for side in sides]
        self._is_speculated = all(graph.is_speculable for graph in self._graphs)
        self._switch = self._code.make(Special.SWITCH, (flag.node,), -1, self._graphs)
        self._items: list[Node] = []
        self._done: dict[tuple[int, int], tuple[Any, ...]] = {}
        table = run.heap.redirects
        self._redirects = [
            side.changes[id(table)][1] if id(table) in side.changes else dict(table)
            for side in sides
        ]
        self._paired: set[int] = set()
        self._slots: dict[tuple[Node, Node], Node] = {}

    def result(self) -> Any:
        code, heap, (first, second) = self._code, self._run.heap, self._sides
        if self._is_speculated:
            for graph in self._graphs:
                code.splice(graph)
                graph.nodes = []
        value = self._merged(first.value, second.value)
        redirects = []
        for key, (container, _) in {**first.changes, **second.changes}.items():
            a, b = (
                side.changes[key][1] if key in side.changes else contents_of(container)
                for side in self._sides
            )
            contents = self._merged_contents(container, a, b)
            if contents is not None:
                heap.touch(container)
                refill(container, contents)
            is_table = type(container) is Variables or container is heap.redirects
            if contents is None or (type(a) is dict and not is_table and list(a) != list(b)):
                redirects.append((container, self._either(container, a, b)))
        for container, target in redirects:
            if target is UNKNOWN:
                forget(self._run, container)
            else:
                heap.redirect(container, target)
        if self._items or not self._is_speculated:
            code.graph.nodes += [code.keep(self._switch), *self._items]
            code.graph.raises |= first.graph.raises | second.graph.raises
            code.add_work(code.combine_work("Max", first.graph.work, second.graph.work))
        return value

    def _merged_contents(self, container: Any, a: Any, b: Any) -> Any:
        heap = self._run.heap
        if container is heap.redirects:
            return {key: self._merged_target(key, a, b) for key in {**a, **b}}
        if type(a) is dict:
            return {key: self._merged(a.get(key, ABSENT), b.get(key, ABSENT)) for key in {**a, **b}}
        if type(a) is list and len(a) == len(b):
            return list(map(self._merged, a, b))
        return a if type(a) is set and a == b else None

    def _merged_target(self, key: int, a: Any, b: Any) -> Any:
        """Give what stands for an object that one side has redirected, or both."""
        original = self._run.heap.redirected[key]
        if isinstance(original, Computed) and original.node.graph in self._graphs:
            side = self._graphs.index(original.node.graph)
            return self._exported((a, b)[side].get(key, original), side)
        return self._merged(a.get(key, original), b.get(key, original))

    def _is_replaced(self, value: Computed, side: int) -> bool:
        """Whether another value stands for it at the end of that side."""
        return self._redirects[side].get(id(value.identity), value) is not value

    def _either(self, container: Any, a: Any, b: Any) -> Any:
        """Give what stands for a container whose length or keys differ between the sides."""
        kind, made = type(container), self._run.heap.made
        if kind not in (list, dict, OrderedDict):
            self._run.note_gap(f"a branch changes a {kind.__name__} in different ways")
            return UNKNOWN

        def on_side(side: int, contents: Any) -> Any:
            """Something else may stand for the container there already."""
            target = self._redirects[side].get(id(container), container)
            return self._exported(_replaced(target, container, made(kind(contents))), side)

        return Choice(self._flag, on_side(0, a), on_side(1, b))

    def _merged(self, a: Any, b: Any) -> Any:
        if type(a) is Choice and a.flag.node is self._flag.node:
            a = a.then
        if type(b) is Choice and b.flag.node is self._flag.node:
            b = b.otherwise
        if are_equal_constants(a, b):
            return a
        if (id(a), id(b)) not in self._done:
            self._done[id(a), id(b)] = self._joined(a, b), a, b
        return self._done[id(a), id(b)][0]

    def _joined(self, a: Any, b: Any) -> Any:
        run = self._run
        # An object that may be changed must stay known, or a change to it would be missed.
        if (a is UNKNOWN and _is_inert(b)) or (b is UNKNOWN and _is_inert(a)):
            return UNKNOWN
        kind = scalars.kind_of(a)
        if kind is not None and kind is scalars.kind_of(b):
            return self._joined_numbers(a, b)
        x, y = (run.lift(each) if isinstance(each, run.arrays) else each for each in (a, b))
        if isinstance(x, Computed) and isinstance(y, Computed) and x.family == y.family:
            if x.identity is y.identity:
                return x.moved(self._joined_nodes(x.node, y.node), x.identity)
            if not self._is_replaced(x, 0) and not self._is_replaced(y, 1):
                is_new = x.node.graph is self._graphs[0] and y.node.graph is self._graphs[1]
                is_plain = is_new and x.python_class is y.python_class is not list
                identity = object() if is_plain else None
                run.heap.blur(x.identity, y.identity, identity)
                if x.python_class is not list:
                    return x.moved(self._joined_nodes(x.node, y.node), identity)
        if type(a) is type(b) and isinstance(a, tuple) and len(a) == len(b):
            return rebuilt(a, list(map(self._merged, a, b)))
        if type(a) is type(b) is list and len(a) == len(b) and self._are_pairable(a, b):
            return run.heap.made(list(map(self._merged, a, b)))
        return Choice(self._flag, self._exported(a, 0), self._exported(b, 1))

    def _are_pairable(self, a: Any, b: Any) -> bool:
        """Two lists become one if the sides made them, and nothing else stands for either."""
        is_new = all(self._run.heap.is_made_since(each, self._sides[0].start) for each in (a, b))
        if is_new and not self._paired.isdisjoint((id(a), id(b))):
            raise Lost("a list is shared in different ways on the two sides of a branch")
        self._paired.update((id(a), id(b)) if is_new else ())
        return is_new

    def _joined_nodes(self, a: Node, b: Node) -> Node:
        if a is b:
            return a
        return self._slot(a, b, self._code.path.typer.join(self._flag.node.type, a.type, b.type))

    def _joined_numbers(self, a: Any, b: Any) -> Any:
        flag, is_flag = self._flag, scalars.kind_of(a) is bool
        if is_flag and type(a) is type(b) is bool:
            return flag if a else scalars.negation(flag)
        if self._is_speculated and is_flag and bool in (type(a), type(b)):
            opposite = scalars.negation(flag)
            fixed, other, to_fixed, to_other = (
                (a, b, flag, opposite) if type(a) is bool else (b, a, opposite, flag)
            )
            return scalars.compute(*(("Or", to_fixed) if fixed else ("And", to_other)), other)
        number = scalars.number_of(self._joined_nodes(scalars.node_of(a), scalars.node_of(b)))
        if type(number) is Scalar and Scalar not in (type(a), type(b)):
            number.options = Choice(flag, a, b)
        return number

    def _slot(self, a: Node, b: Node, type_: int) -> Node:
        none = self._code.literal(None)
        if (a, b) not in self._slots:
            for graph, node in zip(self._graphs, (a, b), strict=True):
                if node.graph.is_closed and node.graph is not graph:
                    raise Lost("a value that was made in a branch cannot be followed here")
                graph.results.append(node)
            at = len(self._graphs[0].results) - 1
            self._slots[a, b] = self._code.make(Special.ITEM, (self._switch,), type_, at)
            self._slots[a, b].serial = min(each.serial for each in (a, b) if each is not none)
            self._items.append(self._slots[a, b])
        return self._slots[a, b]

    def _exported(self, value: Any, side: int) -> Any:
        """Give a value of one side as it is seen after the branch, where that side was taken."""
        if type(value) in ATOMS or self._is_speculated:
            return value
        key = id(value), -1 - side
        if key not in self._done:
            self._done[key] = (value,)
            self._done[key] = self._moved_out(value, side), value
        return self._done[key][0]

    def _moved_out(self, value: Any, side: int) -> Any:
        export = functools.partial(self._exported, side=side)
        if isinstance(value, Computed):
            node = value.node
            if node.graph is not self._graphs[side]:
                return value
            held = node.operands[0] if node.op is Special.UNWRAP else node
            none = self._code.literal(None)
            optional = self._slot(*((none, held) if side else (held, none)), node.type)
            self._items.append(self._code.make(Special.UNWRAP, (optional,), node.type))
            self._items[-1].serial = node.serial
            return value.moved(self._items[-1], value.identity)
        if type(value) is Choice:
            return Choice(export(value.flag), export(value.then), export(value.otherwise))
        if isinstance(value, tuple | slice):
            parts = (value.start, value.stop, value.step) if type(value) is slice else value
            items = list(map(export, parts))
            return value if all(map(are_equal_constants, items, parts)) else rebuilt(value, items)
        if type(value) is MethodType:
            export(value.__self__)
        elif type(value) is Closure:
            export(value.frame.variables)
        elif type(value) is not Text and self._run.heap.is_made_since(value, self._sides[0].start):
            self._paired.add(id(value))
            if isinstance(value, dict):
                refill(value, {key: export(each) for key, each in contents_of(value).items()})
            elif isinstance(value, list):
                refill(value, list(map(export, value)))
            export(getattr(value, "__dict__", None))
        return value
