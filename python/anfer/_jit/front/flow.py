"""Which variables each statement reads and assigns, and which are still needed after it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from anfer._jit.front.scopes import Scope, own_nodes
from anfer._jit.front.source import Definition
from anfer._jit.front.syntax import HELD, changed_by

Variables = frozenset[str]
NEXT, BREAK, CONTINUE, RETURN = "next", "break", "continue", "return"
_JUMPS: dict[type, str] = {ast.Break: BREAK, ast.Continue: CONTINUE, ast.Return: RETURN}
_NONE: Variables = frozenset()


class Effect(NamedTuple):
    """What running some code does.

    Attributes:
        reads: The variables whose earlier values it may need.
        assigns: Those that it may assign or change.
        exits: The ways in which it may end, each with the variables that are surely assigned then.
    """

    reads: Variables
    assigns: Variables
    exits: dict[str, Variables]

    def then(self, other: Effect) -> Effect:
        if NEXT not in self.exits:
            return self
        done = self.exits[NEXT]
        early = {way: each for way, each in self.exits.items() if way != NEXT}
        late = {way: each | done for way, each in other.exits.items()}
        return Effect(
            self.reads | (other.reads - done), self.assigns | other.assigns, _met(early, late)
        )

    def needs(self, after: dict[str, Variables]) -> Variables:
        """Give what is needed before it, from what is needed after each way of ending."""
        return self.reads.union(*(after.get(way, _NONE) - each for way, each in self.exits.items()))


_NOTHING = Effect(_NONE, _NONE, {NEXT: _NONE})


def _met(a: dict[str, Variables], b: dict[str, Variables]) -> dict[str, Variables]:
    return a | b | {way: a[way] & b[way] for way in a.keys() & b.keys()}


def is_endless(loop: ast.While) -> bool:
    return isinstance(loop.test, ast.Constant) and bool(loop.test.value)


class Flow:
    """Of one function.

    Attributes:
        before: For each statement, the variables that it or later code needs.
        after: Those needed when it has ended normally.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._effects: dict[ast.AST, Effect] = {}
        self.before: dict[ast.stmt, Variables] = {}
        self.after: dict[ast.stmt, Variables] = {}
        self._mark(scope.body, {NEXT: _NONE})

    def of(self, node: ast.AST) -> Effect:
        if node not in self._effects:
            self._effects[node] = self._find(node)
        return self._effects[node]

    def of_all(self, nodes: Sequence[ast.AST]) -> Effect:
        effect = _NOTHING
        for node in nodes:
            effect = effect.then(self.of(node))
        return effect

    def _find(self, node: ast.AST) -> Effect:
        if isinstance(node, ast.If):
            a, b = self.of_all(node.body), self.of_all(node.orelse)
            return self.of(node.test).then(
                Effect(a.reads | b.reads, a.assigns | b.assigns, _met(a.exits, b.exits))
            )
        if isinstance(node, ast.While):
            body, last = self.of_all(node.body), self.of_all(node.orelse)
            ways = {NEXT: BREAK, RETURN: RETURN}
            exits = {way: body.exits[inner] for way, inner in ways.items() if inner in body.exits}
            exits = exits if is_endless(node) else _met(exits, last.exits)
            return self.of(node.test).then(
                Effect(body.reads | last.reads, body.assigns | last.assigns, exits)
            )
        way = _JUMPS.get(type(node), NEXT)
        reads, assigns, surely = self._names_in(node)
        return Effect(frozenset(reads), frozenset(assigns), {way: frozenset(surely)})

    def _names_in(self, root: ast.AST) -> tuple[set[str], set[str], set[str]]:
        scope = self._scope
        reads: set[str] = set()
        changed: set[str | None] = set()
        stored: set[str | None] = set()
        for node in own_nodes(root):
            if isinstance(node, ast.Name):
                variable = scope.variable(node.id)
                if isinstance(node.ctx, ast.Store):
                    stored.add(variable)
                elif variable is not None:
                    function = scope.function_named(variable)
                    reads.update([variable, *(function.captures if function else ())])
            elif isinstance(node, Definition):
                if scope.children[node] not in scope.named.values():
                    reads.update(scope.children[node].captures)
                stored.add(scope.variable(getattr(node, "name", "")) if node is root else None)
            elif isinstance(node, ast.NamedExpr) and node.target.id.startswith(HELD):
                continue
            elif isinstance(node, ast.AugAssign | ast.NamedExpr) and isinstance(
                node.target, ast.Name
            ):
                # An assignment inside an expression may be skipped, and leave the earlier value.
                changed.add(scope.variable(node.target.id))
            elif (name := changed_by(node)) is not None:
                changed.add(scope.variable(name.id))
        own = {variable for variable in changed if variable is not None and scope.owns(variable)}
        surely = {variable for variable in stored if variable is not None}
        return reads | own, surely | own, surely - own

    def _mark(self, statements: list[ast.stmt], after: dict[str, Variables]) -> None:
        for statement in reversed(statements):
            needed = self.of(statement).needs(after)
            self.before[statement], self.after[statement] = needed, after[NEXT]
            if isinstance(statement, ast.While):
                self._mark(statement.body, {NEXT: needed, CONTINUE: needed, BREAK: after[NEXT]})
            elif isinstance(statement, ast.If):
                self._mark(statement.body, after)
            self._mark(getattr(statement, "orelse", []), after)
            after = after | {NEXT: needed}
