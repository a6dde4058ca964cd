"""Which values a loop or a branch only hands on.

Those need no phi and no count of references, and what is known of them holds inside.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from anfer._native.interface import Kind
from anfer._native.program import Node, Program

# A tuple of integers is an argument's position and a path through its items. A list has the origins
# of a tuple's items. None is any other value, and _UNSEEN is no value so far.
Origin: TypeAlias = Any
_UNSEEN = "unseen"
_MAX_DEPTH = 4


def _joined(a: Origin, b: Origin, depth: int = 0) -> Origin:
    if a is _UNSEEN:
        a, b = b, a
    if type(a) is not list:
        return a if b is _UNSEEN or a == b else None
    others = [b] * len(a) if b is _UNSEEN else b
    if depth == _MAX_DEPTH or type(others) is not list or len(a) != len(others):
        return None
    return [_joined(x, y, depth + 1) for x, y in zip(a, others, strict=True)]


def _item(whole: Origin, index: int) -> Origin:
    if type(whole) is list:
        return whole[index] if index < len(whole) else None
    return (*whole, index) if type(whole) is tuple else whole


def _substituted(origin: Origin, arguments: Sequence[Origin]) -> Origin:
    if type(origin) is list:
        return [_substituted(each, arguments) for each in origin]
    if type(origin) is not tuple:
        return origin
    found = arguments[origin[0]]
    for index in origin[1:]:
        found = _item(found, index)
    return found


class Plan(NamedTuple):
    """Of the graphs that a call reaches by tail calls.

    Attributes:
        joins: For those that are reached in several ways, the origins of their parameters.
        size: The number of their nodes.
    """

    joins: dict[int, list[Origin]]
    result: Origin
    size: int


class Origins:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._results: dict[int, Origin] = dict.fromkeys(program.whole, _UNSEEN)
        self._tail_arguments: dict[int, list[Origin]] = {}
        self._plans: dict[tuple[int, ...], Plan] = {}
        callers = collections.defaultdict(set)
        for number in program.whole:
            for node in program.graphs[number].nodes:
                for target in node.targets:
                    callers[target].add(number)
        pending = dict.fromkeys(sorted(program.whole))
        while pending:
            number, _ = pending.popitem()
            result = _joined(self._results[number], self._follow(number))
            if result != self._results[number]:
                self._results[number] = result
                pending |= dict.fromkeys(sorted(callers[number]))

    def _result_of(self, targets: Sequence[int], arguments: Sequence[Origin]) -> Origin:
        result = _UNSEEN
        for target in targets:
            result = _joined(result, _substituted(self._results[target], arguments))
        return result

    def _follow(self, number: int) -> Origin:
        graph = self._program.graphs[number]
        found: dict[int, Origin] = {node: (at,) for at, node in enumerate(graph.parameters)}
        for node in graph.nodes:
            if node.targets:
                found[node.id] = self._result_of(node.targets, list(map(found.get, node.arguments)))
            elif node.op == "tuple":
                found[node.id] = list(map(found.get, node.operands))
            elif node.op == "depend":
                found[node.id] = found.get(node.operands[0])
            elif node.op == "getitem" and (index := self._index_of(node)) is not None:
                found[node.id] = _item(found.get(node.operands[0]), index)
        if graph.tail is not None:
            self._tail_arguments[number] = list(map(found.get, graph.tail.arguments))
        return found.get(graph.result)

    def _index_of(self, node: Node) -> int | None:
        whole, index = (
            self._program.layout(node.operands[0]),
            self._program.constants.get(node.operands[1]),
        )
        is_known = whole.kind == Kind.TUPLE and type(index) is int and 0 <= index < len(whole.items)
        return index if is_known else None

    def plan(self, targets: tuple[int, ...]) -> Plan:
        if targets not in self._plans:
            self._plans[targets] = self._make_plan(targets)
        return self._plans[targets]

    def _make_plan(self, targets: tuple[int, ...]) -> Plan:
        graphs = self._program.graphs
        given = [(at,) for at in range(len(graphs[targets[0]].parameters))]
        origins: dict[int, list[Origin]] = dict.fromkeys(targets, given)
        pending = list(targets)
        while pending:
            number = pending.pop()
            if (tail := graphs[number].tail) is None:
                continue
            arguments = _substituted(self._tail_arguments[number], origins[number])
            for target in tail.targets:
                old = origins.get(target)
                new = list(map(_joined, old or [_UNSEEN] * len(arguments), arguments))
                if new != old:
                    origins[target] = new
                    pending.append(target)
        ways = collections.Counter(targets)
        for number in origins:
            if (tail := graphs[number].tail) is not None:
                ways.update(tail.targets)
        joins = {number: each for number, each in origins.items() if ways[number] > 1}
        size = sum(len(graphs[number].nodes) for number in origins)
        return Plan(joins, self._result_of(targets, given), size)
