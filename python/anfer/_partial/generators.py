"""Generator functions, which stop at each `yield` as Python's do."""

from __future__ import annotations

import ast
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from anfer._partial import protocols
from anfer._partial.branches import adopt, attempt
from anfer._partial.expressions import assign, condition, set_name, value
from anfer._partial.handlers import caught_by
from anfer._partial.loops import Jump
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost, Raised
from anfer._partial.state import Frame
from anfer._partial.statements import classes_of, run_block
from anfer._partial.values import Choice, Series, settled

# Yields the items, and returns how the statements end.
Steps = Generator[Any, None, Any]
_OPEN = "the inputs decide what this generator yields"


def start(frame: Frame) -> protocols.Cursor:
    return protocols.Cursor(frame.run, _block(frame, frame.definition.body))


def _block(frame: Frame, statements: Sequence[ast.stmt]) -> Steps:
    for node in statements:
        if node in frame.definition.yielding:
            frame.run.step()
            outcome = yield from _suspending(frame, node)
        else:
            outcome = settled(frame.run, run_block(frame, [node]))
        if type(outcome) is Choice:
            raise Lost(_OPEN)
        if outcome is not None:
            return outcome
    return None


def _suspending(frame: Frame, node: ast.stmt) -> Steps:
    if isinstance(node, ast.If):
        return (yield from _block(frame, node.body if _holds(frame, node.test) else node.orelse))
    if isinstance(node, ast.For | ast.While):
        for _ in _trips(frame, node):
            outcome = yield from _block(frame, node.body)
            if outcome is not None and outcome is not Jump.CONTINUE:
                return None if outcome is Jump.BREAK else outcome
        return (yield from _block(frame, node.orelse))
    if isinstance(node, ast.Try) and not node.finalbody:
        return (yield from _guarded(frame, node))
    given = node.value if isinstance(node, ast.Expr) else None
    if isinstance(given, ast.Yield):
        yield given.value and value(frame, given.value)
    elif isinstance(given, ast.YieldFrom):
        yield from _items(frame, given.value)
    else:
        frame.run.code.place = frame, node
        raise Lost("`yield` is not supported in this kind of statement")
    return None


def _guarded(frame: Frame, node: ast.Try) -> Steps:
    """The handlers see only what the generator itself raises, between one item and the next."""
    steps = _block(frame, node.body)

    def advance() -> tuple[bool, Any]:
        try:
            return False, next(steps)
        except StopIteration as end:
            return True, end.value

    while True:
        side = attempt(frame.run, advance)
        if any(caught_by(classes_of(frame, each), side.graph.raises) for each in node.handlers):
            raise Lost(_OPEN)
        try:
            has_ended, given = adopt(frame.run, side)
        except Raised as failure:
            return (yield from _handled(frame, node, failure))
        if has_ended:
            return (yield from _block(frame, node.orelse)) if given is None else given
        yield given


def _handled(frame: Frame, node: ast.Try, failure: Raised) -> Steps:
    for handler in node.handlers:
        if isinstance(failure.exception, classes_of(frame, handler)()):
            if handler.name:
                set_name(frame, handler.name, failure.exception)
            outer, frame.handled = frame.handled, failure
            try:
                return (yield from _block(frame, handler.body))
            finally:
                frame.handled = outer
    raise failure


def _trips(frame: Frame, node: ast.For | ast.While) -> Iterator[None]:
    if isinstance(node, ast.For):
        for item in _items(frame, node.iter):
            assign(frame, node.target, item)
            yield
    else:
        while _holds(frame, node.test):
            yield


def _items(frame: Frame, node: ast.expr) -> Iterator[Any]:
    items = protocols.iterator(frame.run, value(frame, node))
    if type(items) is Series:
        raise Lost(_OPEN)
    for each in items:
        yield settled(frame.run, each)
        if settled(frame.run, items) is not items:
            raise Lost(_OPEN)


def _holds(frame: Frame, node: ast.expr) -> bool:
    flag = condition(frame, node)
    truth = frame.run.code.decide(flag.node) if type(flag) is Scalar else flag
    if truth is None:
        frame.run.code.place = frame, node
        raise Lost(_OPEN)
    return bool(truth)
