"""A graph of one function, with the values that its variables have so far."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from anfer._jit.front.functions import Function
from anfer._jit.front.program import Graph
from anfer._jit.front.scopes import name_of, own_nodes
from anfer._jit.library import guards, objects


class Block:
    """A variable that is in `unsure` holds None on the paths that did not assign it."""

    def __init__(
        self, function: Function, graph: Graph, variables: Sequence[str], unsure: Iterable[str] = ()
    ) -> None:
        self.function, self.graph, self.scope = function, graph, function.scope
        self.values = {variable: graph.parameter(name_of(variable)) for variable in variables}
        self.unsure = set(unsure)
        self._rebound: list[tuple[str, tuple[int, ...], Any]] = []

    def at(self, node: ast.AST) -> Graph:
        self.graph.place = self.function.place_of(node)
        return self.graph

    def inner(self, role: str, variables: Sequence[str], assigned: Iterable[str] = ()) -> Block:
        """Start a block that takes these variables, of which `assigned` surely have a value."""
        graph = Graph(self.graph.program, f"{self.scope.name}.{role}", self.graph.place)
        return Block(self.function, graph, variables, self._unsure_of(variables, assigned))

    def _unsure_of(self, variables: Iterable[str], assigned: Iterable[str]) -> set[str]:
        return {each for each in variables if each in self.unsure or each not in self.values} - set(
            assigned
        )

    def arguments(self, variables: Iterable[str]) -> list[int]:
        return [
            self.values[each] if each in self.values else self.graph.literal(None)
            for each in variables
        ]

    def read(self, variable: str) -> int:
        (value,) = self.arguments([variable])
        if variable in self.unsure or variable not in self.values:
            return self.graph.spell(objects.bound_value, value, name=name_of(variable))
        return value

    def store(self, variable: str, value: int) -> None:
        self.values[variable] = value
        self.unsure.discard(variable)
        if not variable.startswith("."):
            self.graph.program.script.name(value, name_of(variable))

    def branch(
        self, condition: int, variables: Iterable[str], *sides: Callable[[Block], None]
    ) -> int:
        """Run the first side if the condition holds, or the second. Each finishes its block."""
        given = sorted(self.values.keys() & variables)
        blocks = [self.inner(role, given) for role in ("then", "else")]
        for side, block in zip(sides, blocks, strict=True):
            side(block)
        chosen = self.graph.apply("switch", condition, *(block.graph.function for block in blocks))
        return self.graph.call(chosen, *self.arguments(given))

    def give(self, values: Sequence[int]) -> None:
        self.graph.finish(values[0] if len(values) == 1 else self.graph.apply("tuple", *values))

    def take(
        self, result: int, variables: Sequence[str], assigned: Iterable[str], extra: int = 0
    ) -> list[int]:
        """Store what an inner block gave, and return the `extra` values after the variables."""
        count = len(variables) + extra
        values = [result] if count == 1 else self.graph.items(result, count)
        unsure = self._unsure_of(variables, assigned)
        for variable, value in zip(variables, values, strict=False):
            self.store(variable, value)
        self.unsure |= unsure
        return values[len(variables) :]

    def touched(self, nodes: Sequence[ast.AST]) -> frozenset[str]:
        """Give the variables that a block for these nodes must be given, for its checks too."""
        effect = self.function.flow.of_all(nodes)
        if any(map(self.scope.closures_over, effect.assigns)):
            return frozenset(self.values)
        sharing = self.function.sharing
        if sharing is None or not any(sharing.witnesses.values()):
            return effect.reads | effect.assigns
        witnesses = (sharing.witnesses.get(each, ()) for node in nodes for each in own_nodes(node))
        return effect.reads.union(effect.assigns, *witnesses)

    def rebind(self, variable: str, value: int, node: ast.AST) -> None:
        """Assign a variable. `check_closures` must follow, once its statement has assigned all."""
        closures = list(map(self.function.nested, self.scope.closures_over(variable)))
        graphs = [each.adapter.id for each in closures]
        # A function that is called by its name captures only then, so a first value is in time.
        if variable in self.values and variable not in self.scope.named:
            graphs += [each.token.id for each in closures]
        if graphs:
            self._rebound.append((variable, tuple(graphs), node))
        self.store(variable, value)

    def check_closures(self, needed: frozenset[str]) -> None:
        """Refuse a closure in one of these variables that has captured what was just assigned."""
        place = self.graph.place
        while self._rebound:
            variable, graphs, node = self._rebound.pop()
            message = (
                f"this closure is used after {name_of(variable)!r}, which it captures, was assigned"
                f" again in line {node.lineno}; pass it as an argument or as a default"
            )
            for holder in sorted(needed & self.values.keys()):
                graph = self.at(self._next_use(holder, node.lineno) or node)
                graph.spell(
                    guards.forbid_closures, self.values[holder], graphs=graphs, message=message
                )
        self.graph.place = place

    def _next_use(self, variable: str, line: int) -> ast.Name | None:
        nodes = (each for statement in self.scope.body for each in own_nodes(statement))
        uses = [
            n
            for n in nodes
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load) and n.id == name_of(variable)
        ]
        return min(uses, key=lambda use: (use.lineno <= line, use.lineno), default=None)
