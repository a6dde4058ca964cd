"""Statements. A branch is a call of one of two graphs, and a loop is a graph that calls itself.

A statement that nothing jumps out of is a call that returns the variables that it assigns. Any
other ends in calls of what follows it.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from anfer._jit.front import expressions
from anfer._jit.front.block import Block
from anfer._jit.front.flow import NEXT
from anfer._jit.front.functions import Function, NotCompilable
from anfer._jit.front.source import Unsupported
from anfer._jit.library import loops

Ending = Callable[[Block], None]


class Exits(NamedTuple):
    """Each finishes a block that is left in its way."""

    next: Ending
    leave: Ending | None = None
    repeat: Ending | None = None


def translate(function: Function) -> None:
    scope = function.scope
    block = Block(function, function.graph, [*scope.captures, *scope.parameters])
    try:
        _run(scope.body, Exits(lambda last: last.graph.finish(last.graph.literal(None))), block)
    except Unsupported as fault:
        raise function.home.source.error(fault.node, str(fault)) from None


def _run(statements: Sequence[ast.stmt], exits: Exits, block: Block) -> None:
    flow = block.function.flow
    for at, node in enumerate(statements):
        graph = block.at(node)
        if isinstance(node, ast.Return):
            result = expressions.value(block, node.value) if node.value else graph.literal(None)
            return graph.finish(result)
        if isinstance(node, ast.Break | ast.Continue):
            jump = exits.leave if isinstance(node, ast.Break) else exits.repeat
            assert jump is not None
            return jump(block)
        if not isinstance(node, ast.If | ast.While):
            _simple(block, node)
            block.check_closures(flow.after[node])
        elif flow.of(node).exits.keys() == {NEXT}:
            _enclosed(block, node)
        else:
            return _open(block, node, statements[at + 1 :], exits)
    return exits.next(block)


def _simple(block: Block, node: ast.stmt) -> None:
    try:
        if isinstance(node, ast.Assign):
            expressions.assign_all(block, node.targets, node.value)
        elif isinstance(node, ast.AugAssign):
            expressions.augment(block, node)
        elif isinstance(node, ast.FunctionDef):
            block.rebind(
                block.scope.variable(node.name) or "", expressions.value(block, node), node
            )
        elif isinstance(node, ast.Expr):
            expressions.value(block, node.value)
        elif not isinstance(node, ast.Pass):
            raise NotCompilable("this statement is not supported in compiled code")
    except NotCompilable as fault:
        raise Unsupported(node, str(fault)) from None


def _enclosed(block: Block, node: ast.If | ast.While) -> None:
    flow = block.function.flow
    results = sorted(flow.of(node).assigns & flow.after[node])
    exits = Exits(lambda last: last.give(last.arguments(results)))
    given = flow.before[node] & block.touched([node])
    if isinstance(node, ast.If):
        result = _if(block, node, node.body, node.orelse, given, exits)
    else:
        result = _loop(block, node, given, exits)
    block.take(result, results, flow.of(node).exits[NEXT])


def _open(block: Block, node: ast.If | ast.While, rest: Sequence[ast.stmt], exits: Exits) -> None:
    flow = block.function.flow
    effect, given = flow.of(node), flow.before[node]
    if isinstance(node, ast.If) and any(
        NEXT not in flow.of_all(side).exits for side in (node.body, node.orelse)
    ):
        # What follows belongs to the one side that can get there.
        return block.graph.finish(
            _if(block, node, [*node.body, *rest], [*node.orelse, *rest], given, exits)
        )
    if rest and NEXT in effect.exits:
        variables = sorted(flow.after[node] & (effect.assigns | block.values.keys()))
        after = block.inner("after", variables, effect.exits[NEXT])
        _run(rest, exits, after)
        exits = exits._replace(next=functools.partial(_jump, after, variables))
    if isinstance(node, ast.If):
        return block.graph.finish(_if(block, node, node.body, node.orelse, given, exits))
    return block.graph.finish(_loop(block, node, given, exits))


def _jump(target: Block, variables: Sequence[str], block: Block) -> None:
    block.graph.finish(block.graph.call(target.graph.function, *block.arguments(variables)))


def _if(
    block: Block,
    node: ast.If,
    body: Sequence[ast.stmt],
    orelse: Sequence[ast.stmt],
    given: frozenset[str],
    exits: Exits,
) -> int:
    condition = expressions.condition(block, node.test)
    return block.branch(
        condition, given, *(functools.partial(_run, side, exits) for side in (body, orelse))
    )


def _loop(block: Block, node: ast.While, given: frozenset[str], exits: Exits) -> int:
    assigned = block.function.flow.of(node).assigns
    variables = sorted(given & (assigned | block.values.keys()))
    head = block.inner("loop", variables)
    again = functools.partial(_jump, head, variables)
    body = functools.partial(_run, node.body, Exits(again, exits.next, again))
    last = functools.partial(_run, node.orelse, exits)
    head.graph.finish(head.branch(expressions.condition(head, node.test), variables, body, last))

    position = block.scope.variable(getattr(node, "position", ""))
    progress = block.arguments([position] if position else [])
    arguments = [
        block.graph.spell(loops.varied, value, *progress)
        if variable in assigned and variable != position
        else value
        for variable, value in zip(variables, block.arguments(variables), strict=True)
    ]
    return block.graph.call(head.graph.function, *arguments)
