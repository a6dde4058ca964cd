"""Statements. Each gives how it ends: None, a `Jump`, a `Return`, or a choice of those."""

from __future__ import annotations

import ast
import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from anfer._jit.front.syntax import OPERATOR_NAMES
from anfer._partial import handlers, loops, objects, protocols
from anfer._partial.branches import branch, split
from anfer._partial.expressions import assign, condition, define, mangled, set_name, value
from anfer._partial.loops import Jump, Return
from anfer._partial.objects import natively
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost, Raised
from anfer._partial.state import ABSENT, Frame
from anfer._partial.values import Symbolic, settled


def run_block(frame: Frame, statements: Sequence[Any]) -> Any:
    run = frame.run
    run.step(len(statements))
    for at, node in enumerate(statements):
        if type(node) is ast.If:
            flag = condition(frame, node.test)
            if type(flag) is Scalar and run.code.decide(flag.node) is None:
                return _branch(frame, node, flag, statements[at + 1 :])
            outcome = run_block(frame, node.body if flag else node.orelse)
        else:
            execute: Callable[[Frame, Any], Any] = _EXECUTORS.get(type(node), _unsupported)
            outcome = execute(frame, node)
        if outcome is not None:
            return _go_on(frame, outcome, statements[at + 1 :])
    return None


def _go_on(frame: Frame, outcome: Any, rest: Sequence[ast.stmt]) -> Any:
    if not rest:
        return outcome
    return split(frame.run, outcome, lambda each: run_block(frame, rest) if each is None else each)


def _branch(frame: Frame, node: ast.If, flag: Scalar, rest: Sequence[ast.stmt]) -> Any:
    body, orelse = node.body, node.orelse
    if isinstance(body[-1], ast.Return) or (orelse and isinstance(orelse[-1], ast.Return)):
        # What follows belongs to the one side that gets there, and has that side's facts.
        body, orelse, rest = [*body, *rest], [*orelse, *rest], ()
    frame.run.code.place = frame, node.test
    sides = (lambda: run_block(frame, body)), (lambda: run_block(frame, orelse))
    return _go_on(frame, branch(frame.run, flag, *sides), rest)


def _unsupported(frame: Frame, node: ast.stmt) -> Any:
    frame.run.code.place = frame, node
    raise Lost("this kind of statement is not supported")


def _expression(frame: Frame, node: ast.Expr) -> None:
    value(frame, node.value)


def _assign(frame: Frame, node: ast.Assign) -> None:
    result = value(frame, node.value)
    for target in node.targets:
        assign(frame, target, result)


def _annotated(frame: Frame, node: ast.AnnAssign) -> None:
    if node.value is not None:
        assign(frame, node.target, value(frame, node.value))


def _augment(frame: Frame, node: ast.AugAssign) -> None:
    run, target = frame.run, node.target

    def changed(old: Any) -> Any:
        operand = value(frame, node.value)
        run.code.place = frame, node
        return protocols.in_place(run, OPERATOR_NAMES[type(node.op)], settled(run, old), operand)

    if isinstance(target, ast.Name):
        return set_name(frame, target.id, changed(value(frame, target)))
    owner = value(frame, target.value)
    key = (
        mangled(frame, target.attr)
        if isinstance(target, ast.Attribute)
        else value(frame, target.slice)
    )
    run.code.place = frame, target
    if isinstance(target, ast.Attribute):
        return objects.store(run, owner, key, changed(objects.attribute(run, owner, key)))
    new = changed(protocols.subscript(run, settled(run, owner), key))
    return protocols.store_item(run, settled(run, owner), key, new)


def _delete(frame: Frame, node: ast.Delete) -> None:
    for target in node.targets:
        assign(frame, target, ABSENT)


def _after_loop(frame: Frame, outcome: Any, orelse: Sequence[ast.stmt]) -> Any:
    def leave(each: Any) -> Any:
        if each is None or each is Jump.DONE:
            return run_block(frame, orelse)
        return None if each is Jump.BREAK else each

    return split(frame.run, outcome, leave)


def _for(frame: Frame, node: ast.For) -> Any:
    def trip(item: Any) -> Any:
        assign(frame, node.target, item)
        return run_block(frame, node.body)

    items = value(frame, node.iter)
    frame.run.code.place = frame, node.iter
    return _after_loop(frame, loops.for_each(frame.run, items, trip), node.orelse)


def _while(frame: Frame, node: ast.While) -> Any:
    parts = (lambda: condition(frame, node.test)), (lambda: run_block(frame, node.body))
    return _after_loop(frame, loops.repeat_while(frame.run, *parts), node.orelse)


def _assert(frame: Frame, node: ast.Assert) -> None:
    run, flag = frame.run, condition(frame, node.test)
    if flag is True:
        return
    is_false = flag is False or run.code.decide(flag.node) is False
    text = value(frame, node.msg) if is_false and node.msg else "the assertion fails"
    run.code.place = frame, node
    if is_false:
        raise run.raised(AssertionError(text))
    run.code.require(flag.node, True, run.raised(AssertionError(text)))


def _raise(frame: Frame, node: ast.Raise) -> None:
    run = frame.run
    if node.exc is None and frame.handled is not None:
        raise frame.handled
    exception = (
        RuntimeError("nothing is being handled") if node.exc is None else value(frame, node.exc)
    )
    if frame.handled is not None and exception is frame.handled.seen:
        raise frame.handled
    if isinstance(exception, type):
        exception = run.call(exception, (), {})
    run.code.place = frame, node
    if isinstance(exception, Symbolic):
        raise Lost("it is not known which exception this raises")
    failure = run.raised(exception)
    if frame.handled is not None and frame.handled.mismatch is not None:
        failure.mismatch, failure.call = frame.handled.mismatch, frame.handled.call
    raise failure


def classes_of(frame: Frame, handler: ast.ExceptHandler) -> Callable[[], Any]:
    return lambda: BaseException if handler.type is None else value(frame, handler.type)


def _may_jump(node: ast.AST, kinds: Any = (ast.Return, ast.Break, ast.Continue)) -> bool:
    if isinstance(node, ast.expr | ast.FunctionDef):
        return False
    inner = ast.Return if isinstance(node, ast.For | ast.While) and not node.orelse else kinds
    return isinstance(node, kinds) or any(_may_jump(n, inner) for n in ast.iter_child_nodes(node))


def _try(frame: Frame, node: ast.Try) -> Any:
    def handle(handler: ast.ExceptHandler, failure: Raised) -> Any:
        if handler.name:
            set_name(frame, handler.name, failure.seen)
        outer, frame.handled = frame.handled, failure
        try:
            return run_block(frame, handler.body)
        finally:
            frame.handled = outer

    def guarded() -> Any:
        if not node.handlers:
            return run_block(frame, node.body)
        clauses = [
            handlers.Clause(classes_of(frame, each), functools.partial(handle, each))
            for each in node.handlers
        ]
        frame.run.code.place = frame, node
        return handlers.catching(
            frame.run,
            lambda: run_block(frame, node.body),
            clauses,
            lambda outcome: _go_on(frame, outcome, node.orelse),
        )

    if not node.finalbody:
        return guarded()
    if any(map(_may_jump, node.finalbody)):
        frame.run.code.place = frame, node
        raise Lost("a jump out of `finally`, which swallows any failure, is not supported")
    try:
        outcome = guarded()
    except Raised as failure:
        run_block(frame, node.finalbody)
        raise failure from None
    run_block(frame, node.finalbody)
    return outcome


def _with(frame: Frame, node: ast.With, at: int = 0) -> Any:
    if at == len(node.items):
        return run_block(frame, node.body)
    item = node.items[at]

    def body(entered: Any) -> Any:
        if item.optional_vars is not None:
            assign(frame, item.optional_vars, entered)
        return _with(frame, node, at + 1)

    manager = value(frame, item.context_expr)
    frame.run.code.place = frame, item.context_expr
    return split(frame.run, manager, lambda each: handlers.managed(frame.run, each, body))


def _function(frame: Frame, node: ast.FunctionDef) -> None:
    decorators = [value(frame, each) for each in node.decorator_list]
    function: Any = define(frame, node)
    for decorator in reversed(decorators):
        frame.run.code.place = frame, node
        function = frame.run.call(decorator, (function,), {})
    set_name(frame, node.name, function)


def _declare(frame: Frame, node: ast.Global | ast.Nonlocal) -> None:
    frame.homes = dict(frame.homes or {})
    for name in node.names:
        outer = frame.outer
        while outer is not None and name not in outer.variables:
            outer = outer.outer
        if isinstance(node, ast.Nonlocal) and outer is None:
            frame.run.code.place = frame, node
            raise Lost(f"the nonlocal {name!r} belongs to a call that has ended")
        is_global = isinstance(node, ast.Global) or outer is None
        frame.homes[name] = frame.function.__globals__ if is_global else outer.variables  # type: ignore[union-attr]


def _import(frame: Frame, node: ast.Import) -> None:
    frame.run.code.place = frame, node
    for each in node.names:
        module = natively(
            frame.run, importlib.import_module if each.asname else __import__, each.name
        )
        set_name(frame, each.asname or each.name.partition(".")[0], module)


def _import_from(frame: Frame, node: ast.ImportFrom) -> None:
    run, names = frame.run, [each.name for each in node.names]
    run.code.place = frame, node
    home = frame.function.__globals__
    module = natively(run, __import__, node.module or "", home, None, names, node.level)
    for each in node.names:
        found = objects.find_attribute(run, module, each.name)
        if found is ABSENT:
            raise run.raised(ImportError(f"cannot import {each.name!r}"))
        set_name(frame, each.asname or each.name, found)


def _match(frame: Frame, node: ast.Match) -> Any:
    run, subject = frame.run, value(frame, node.subject)

    def from_case(at: int) -> Any:
        if at == len(node.cases):
            return None
        case = node.cases[at]
        flag = _matches(frame, case.pattern, subject)
        if case.guard is not None:
            flag = branch(run, flag, lambda: condition(frame, case.guard), lambda: False)  # type: ignore[arg-type]
        return branch(run, flag, lambda: run_block(frame, case.body), lambda: from_case(at + 1))

    return from_case(0)


def _matches(frame: Frame, pattern: Any, subject: Any) -> Any:
    run = frame.run
    if isinstance(pattern, ast.MatchValue):
        return protocols.equal(run, subject, value(frame, pattern.value))
    if isinstance(pattern, ast.MatchSingleton):
        return protocols.is_same(run, subject, pattern.value)
    if isinstance(pattern, ast.MatchAs):
        if pattern.name:
            set_name(frame, pattern.name, subject)
        return pattern.pattern is None or _matches(frame, pattern.pattern, subject)
    if isinstance(pattern, ast.MatchOr):
        return run.call(any, ([_matches(frame, each, subject) for each in pattern.patterns],), {})
    if isinstance(pattern, ast.MatchClass) and not pattern.patterns and not pattern.kwd_attrs:
        return protocols.truth(run, run.call(isinstance, (subject, value(frame, pattern.cls)), {}))
    return _unsupported(frame, pattern)


_EXECUTORS: dict[type, Callable[[Frame, Any], Any]] = {
    ast.AnnAssign: _annotated,
    ast.Assert: _assert,
    ast.Assign: _assign,
    ast.AugAssign: _augment,
    ast.Break: lambda *_: Jump.BREAK,
    ast.Continue: lambda *_: Jump.CONTINUE,
    ast.Delete: _delete,
    ast.Expr: _expression,
    ast.For: _for,
    ast.FunctionDef: _function,
    ast.Global: _declare,
    ast.Import: _import,
    ast.ImportFrom: _import_from,
    ast.Match: _match,
    ast.Nonlocal: _declare,
    ast.Pass: lambda *_: None,
    ast.Raise: _raise,
    ast.Return: lambda frame, node: Return(node.value and value(frame, node.value)),
    ast.Try: _try,
    ast.While: _while,
    ast.With: _with,
}
