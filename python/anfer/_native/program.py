"""A specialized program as the generator reads it: its graphs, their calls, and their layouts."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from anfer._native.dtypes import DTYPES
from anfer._native.interface import MAX_RANK, NONE, OPAQUE, TOKEN, Kind, Layout

# As TypeView::Kind, and the loose tags.
_NONE, _SCALAR, _TENSOR, _STRING, _TUPLE, _FUNCTION, _TOKEN = 1, 2, 3, 4, 5, 9, 10
_MIXED, _BOXED = 2, 4
# Only their first operand is a value. The order of the code does what the others ask for.
_ORDERING = ("depend", "update_state")
# A longer tuple stays with the VM.
_MAX_ITEMS = 64


class Node(NamedTuple):
    """An application. A call has no `op`, and its `targets` are the graphs that it names.

    The operands of a call that chooses between two graphs start with the condition. Those of a call
    of any other function value start with that value, and it has no targets.
    """

    id: int
    op: str
    operands: list[int]
    attributes: dict[str, Any]
    version: int
    targets: tuple[int, ...] = ()
    callee: int = -1

    @property
    def arguments(self) -> list[int]:
        return self.operands[len(self.targets) != 1 :]


class Graph(NamedTuple):
    """`steps` are the nodes that run before the graph returns `result` or makes its `tail` call.

    `returned` is the result together with the effects that it waits for.
    """

    parameters: list[int]
    nodes: list[Node]
    steps: list[Node]
    tail: Node | None
    result: int
    returned: int


@functools.lru_cache(maxsize=4096)
def _layout_of(stated: tuple[Any, ...]) -> Layout:
    kind, dtype, shape, tag, content = stated
    if kind in (_NONE, _TOKEN):
        return NONE if kind == _NONE else TOKEN
    if kind == _STRING and content is not None:
        return Layout(Kind.STRING, text=content)
    if kind == _TUPLE and len(content) <= _MAX_ITEMS:
        return Layout(Kind.TUPLE, items=tuple(map(_layout_of, content)))
    if kind not in (_SCALAR, _TENSOR) or dtype not in DTYPES or shape is None:
        return OPAQUE
    if shape:
        return (
            Layout(Kind.ARRAY, dtype, len(shape), shape=shape) if len(shape) <= MAX_RANK else OPAQUE
        )
    if tag & _BOXED:
        return OPAQUE  # It may be changed, so it cannot live in a register.
    return Layout(
        Kind.MIXED if tag & _MIXED else Kind.SCALAR if kind == _SCALAR else Kind.ELEMENT, dtype
    )


class Program:
    """Made of the tuples that the extension module gives. The entry is the first graph.

    Attributes:
        constants: By node: a scalar, the bytes of a small tensor, a graph's number, or None.
        names: For each graph, a constant that names it.
        passed: The graphs that are used as values, and which so only the VM calls.
        whole: The graphs that call only named graphs, at any depth.
        writes: Whether any array is changed in place.
    """

    def __init__(self, tuples: Any) -> None:
        graphs, self._types, self.constants, self._operators = tuples
        self._graph_named = {
            node: content
            for node, content in self.constants.items()
            if self._types[node][0] == _FUNCTION and content is not None
        }
        self.names = {graph: node for node, graph in self._graph_named.items()}
        self.passed: set[int] = set()
        self.graphs = [self._graph(*each) for each in graphs]
        self.writes = any(op[0] == "anfer::Write" for op in self._operators.values())
        self.whole = self._find_whole()

    def layout(self, node: int) -> Layout:
        return _layout_of(self._types[node])

    def is_scalar(self, node: int) -> bool:
        return bool(self._types[node][0] == _SCALAR)

    def rank(self, node: int) -> int | None:
        shape = self._types[node][2]
        return None if shape is None else len(shape)

    def graphs_named(self, nodes: Iterable[int]) -> list[int]:
        return [self._graph_named[node] for node in nodes if node in self._graph_named]

    def _graph(self, parameters: list[int], body: Sequence[Any], result: int) -> Graph:
        nodes: list[Node] = []
        choices: dict[int, list[int]] = {}
        for number, callee, operands in body:
            if callee in self._operators:
                op, version, attributes = self._operators[callee]
                nodes.append(
                    Node(
                        number,
                        op,
                        operands[:1] if op in _ORDERING else operands,
                        attributes,
                        version,
                    )
                )
                if op == "switch" and len(self.graphs_named(operands[1:])) == 2:
                    choices[number] = operands
            elif callee in choices:
                condition, *sides = choices[callee]
                nodes.append(
                    Node(
                        number,
                        "",
                        [condition, *operands],
                        {},
                        0,
                        tuple(self.graphs_named(sides)),
                        callee,
                    )
                )
            else:
                targets = tuple(self.graphs_named([callee]))
                nodes.append(
                    Node(number, "", operands if targets else [callee, *operands], {}, 0, targets)
                )
        used = {result}.union(*(node.operands for node in nodes))
        steps = [node for node in nodes if node.id in used or node.id not in choices]
        self.passed.update(
            self.graphs_named([result, *(x for node in steps for x in node.operands)])
        )
        last = result
        while steps and steps[-1].op in _ORDERING:
            ordering = steps.pop()
            last = ordering.operands[0] if ordering.id == last else last
        if steps and steps[-1].id == last and steps[-1].targets:
            return Graph(parameters, nodes, steps[:-1], steps[-1], last, result)
        return Graph(parameters, nodes, steps, None, last, result)

    def _find_whole(self) -> set[int]:
        callers = collections.defaultdict(list)
        pending = []
        for number, graph in enumerate(self.graphs):
            for call in (node for node in graph.nodes if not node.op):
                pending += [number] * (not call.targets)
                for target in call.targets:
                    callers[target].append(number)
        whole = set(range(len(self.graphs)))
        while pending:
            if (number := pending.pop()) in whole:
                whole.remove(number)
                pending += callers[number]
        return whole
