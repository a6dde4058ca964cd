"""Hands the finished graphs to the engine's builder."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from anfer import _core
from anfer._builder import NOWHERE
from anfer._partial.code import Graph, Node, Operator, Site, Special, inner_graphs
from anfer._partial.state import Line, line_of

# The builder's number for each node that a graph can see.
Numbers = dict[Node, int]
# The names of the graphs of a branch.
SIDES = ("then", "else")


class Writer:
    """Writes the nodes that matter.

    Attributes:
        positions: Where each node stands among the applications of its graph.
        sites: That of each application, by its name.
    """

    def __init__(self, name_of: Callable[[Node], str]) -> None:
        self.positions: dict[Node, int] = {}
        self.sites: dict[str, Site] = {}
        self._name_of = name_of
        self._script = _core.Script()
        self._live: set[Node] = set()
        self._made: dict[object, int] = {}
        self._lengths: dict[int, int] = {}
        self._files: dict[str, tuple[int, list[int]]] = {}

    def program(self, entry: Graph, name: str, outputs: list[str]) -> _core.Program:
        self._find_live(entry)
        graph = self._script.graph(name, NOWHERE, None, False, False, False)
        numbers = {
            each: self._script.parameter(graph, each.detail[0], NOWHERE, each.detail[1], None)
            for each in entry.parameters
        }
        self._fill(entry, graph, numbers, outputs)
        return self._script.finish(graph, name)

    def _find_live(self, graph: Graph) -> None:
        live = self._live
        live.update(graph.results)
        for node in reversed(graph.nodes):
            if node.is_needed or node in live:
                live.add(node)
                live.update(node.operands)
                for inner in inner_graphs(node):
                    self._find_live(inner)

    def _fill(self, graph: Graph, number: int, numbers: Numbers, names: Sequence[str] = ()) -> None:
        for node in graph.nodes:
            if node in self._live and node.op not in (Special.UNWRAP, Special.MARK):
                self._write(node, number, numbers)
            elif node.op is Special.MARK:
                # A value from elsewhere gets a node here, so that its type can be looked up.
                operands = [self._operand(each, number, numbers) for each in node.operands]
                if operands and not self._is_applied_in(node.operands[0], graph):
                    self.positions[node] = self._lengths.get(number, 0)
                    self._apply(number, self._primitive("Identity"), operands, NOWHERE)
                elif operands:
                    self.positions[node] = self.positions[node.operands[0]]
        results = [self._operand(each, number, numbers) for each in graph.results]
        is_single = len(names) == 1
        result = results[0] if is_single else self._builtin(number, "tuple", results)
        self._script.set_result(number, result, list(names))

    def _is_applied_in(self, node: Node, graph: Graph) -> bool:
        return node.graph is graph and node in self.positions

    def _write(self, node: Node, graph: int, numbers: Numbers) -> None:
        script, place = self._script, self._place(line_of(node.site))
        operands = [self._operand(each, graph, numbers) for each in node.operands]
        if isinstance(node.op, Operator):
            op = node.op
            if op not in self._made:
                self._made[op] = script.primitive(op.name, op.attributes, op.outputs, op.version)
            callee = self._made[op]
        elif node.op is Special.ITEM:
            callee = self._primitive("getitem")
            operands.append(script.constant(node.detail))
        elif node.op is Special.SWITCH:
            sides = [
                self._nested(*each, graph, numbers, place)
                for each in zip(node.detail, SIDES, strict=True)
            ]
            callee, operands = self._builtin(graph, "switch", [*operands, *sides], place), []
        elif node.op is Special.LOOP:
            callee = script.primitive("Loop", {}, node.detail[1], 21)
            operands.insert(0, self._nested(node.detail[0], "body", graph, numbers, place))
        else:
            callee = self._shared(node.detail.graph, node.detail.name, place)
        self.positions[node] = self._lengths.get(graph, 0)
        numbers[node] = self._apply(graph, callee, operands, place)
        if node.is_needed:
            name = self._name_of(node)
            name += f"_{len(self.sites)}" if name in self.sites else ""
            self.sites[name] = node.site
            script.name(numbers[node], name)

    def _operand(self, node: Node, graph: int, numbers: Numbers) -> int:
        if node in numbers:
            return numbers[node]
        if node.op is Special.UNWRAP:
            optional = self._operand(node.operands[0], graph, numbers)
            return self._builtin(graph, "anfer::Unwrap", [optional])
        if node not in self._made:
            is_array = isinstance(node.detail, np.ndarray)
            make = self._script.array_copy if is_array else self._script.constant
            self._made[node] = make(node.detail)
        return self._made[node]

    def _nested(self, inner: Graph, name: str, outer: int, numbers: Numbers, place: int) -> int:
        graph = self._script.graph(name, place, outer, True, False, False)
        for each in inner.parameters:
            numbers[each] = self._script.parameter(graph, each.detail[0], place, None, None)
        self._fill(inner, graph, numbers)
        return self._script.function(graph)

    def _shared(self, inner: Graph, name: str, place: int) -> int:
        """Its parameters are the nodes that its first caller gave it."""
        if inner not in self._made:
            self._find_live(inner)
            graph = self._script.graph(name, place, None, False, False, False)
            numbers = {
                each: self._script.parameter(graph, f"input{at}", place, None, None)
                for at, each in enumerate(inner.parameters)
            }
            self._fill(inner, graph, numbers)
            self._made[inner] = self._script.function(graph)
        return self._made[inner]

    def _primitive(self, name: str) -> int:
        if name not in self._made:
            self._made[name] = self._script.primitive(name, {}, 1, 0)
        return self._made[name]

    def _builtin(self, graph: int, name: str, operands: list[int], place: int = NOWHERE) -> int:
        return self._apply(graph, self._primitive(name), operands, place)

    def _apply(self, graph: int, callee: int, operands: list[int], place: int) -> int:
        self._lengths[graph] = self._lengths.get(graph, 0) + 1
        return self._script.apply(graph, callee, operands, place)

    def _place(self, line: Line | None) -> int:
        if line is None:
            return NOWHERE
        if line.syntax not in self._made:
            file = line.file
            if file.path not in self._files:
                starts = [0, *itertools.accumulate(map(len, map(str.encode, file.lines)))]
                source = self._script.source(file.path, "".join(file.lines))
                self._files[file.path] = source, starts
            source, starts = self._files[file.path]
            offset = starts[line.number - 1] + line.syntax.col_offset
            self._made[line.syntax] = self._script.location(
                source, line.number, offset, line.length
            )
        return self._made[line.syntax]
