"""`try` and `with`. What code requires is no requirement where its failure is caught."""

from __future__ import annotations

import ast
import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from anfer._partial import objects, protocols, scalars
from anfer._partial.branches import adopt, attempt, branch, merge
from anfer._partial.heap import Trail, refill
from anfer._partial.signals import Lost, Raised
from anfer._partial.state import Keywords, Run, Variables
from anfer._partial.values import UNKNOWN, Unknown, forget

# An operation on arrays may raise any of these, whichever its decomposition names.
_OF_OPERATIONS = (RuntimeError, NotImplementedError, IndexError, TypeError, ValueError)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))


class Clause(NamedTuple):
    """An `except`. Its classes are evaluated only if something may be raised."""

    classes: Callable[[], Any]
    handle: Callable[[Raised], Any]


class Generated(NamedTuple):
    """A call of a function under `contextlib.contextmanager`, which has not started."""

    function: Any
    arguments: Sequence[Any]
    keywords: Keywords


def caught_by(classes_of: Callable[[], Any], raised: set[type]) -> type | None:
    """Give a class of exception that may be raised and that a clause takes."""
    kinds = (*raised, *(_OF_OPERATIONS if RuntimeError in raised else ()))
    classes = classes_of() if kinds else ()
    if isinstance(classes, Unknown):
        raise Lost("")
    for each in classes if isinstance(classes, tuple) else (classes,):
        for kind in kinds:
            if issubclass(kind, each):
                return kind
            if kind in (RuntimeError, Exception) and issubclass(each, kind):
                return each  # type: ignore[no-any-return]
    return None


def catching(
    run: Run, body: Callable[[], Any], clauses: Sequence[Clause], go_on: Callable[[Any], Any]
) -> Any:
    """`go_on` takes how the body ended, if it raised nothing."""
    trail = Trail(run.heap.now, {}, set())
    run.heap.trails.append(trail)
    try:
        side = attempt(run, body)
    finally:
        run.heap.trails.pop()
    possible = [
        (each, kind) for each in clauses if (kind := caught_by(each.classes, side.graph.raises))
    ]

    def as_evaluated() -> Any:
        try:
            outcome = adopt(run, side)
        except Raised as failure:
            for clause in clauses:
                if isinstance(failure.exception, clause.classes()):
                    # The message of a failed operation is not the library's own.
                    if failure.mismatch is not None:
                        failure.seen = Unknown()
                    return clause.handle(failure)
            raise
        return go_on(outcome)

    def interrupted(at: int = 0) -> Any:
        clause, kind = possible[at]
        failure = run.raised(kind.__new__(kind))  # type: ignore[call-overload]
        failure.seen = Unknown()
        flag = at + 1 == len(possible) or scalars.unknown(bool)
        return branch(run, flag, lambda: clause.handle(failure), lambda: interrupted(at + 1))

    def after_a_failure() -> Any:
        _forget_changes(run, trail)
        return interrupted()

    if not possible:
        return as_evaluated()
    is_whole = scalars.unknown(bool)
    caught = attempt(run, after_a_failure, is_whole.node, False)
    if caught.failure is not None:
        # The handlers only raise another exception.
        run.code.graph.raises.add(type(caught.failure.exception))
        return as_evaluated()
    whole = attempt(run, as_evaluated, is_whole.node, True)
    if whole.failure is not None:
        return adopt(run, caught)
    return merge(run, is_whole, whole, caught)


def _forget_changes(run: Run, trail: Trail) -> None:
    """The body may have stopped anywhere, so whatever it changes may have any value."""
    run.note_gap("what this changes before an exception is caught is not known")
    # What is held by a value that becomes unknown may be changed through that.
    lost = []
    for container, before, changed in trail.touched.values():
        if type(before) is dict:
            lost += [before.get(key) for key in changed]
            run.heap.touch(container)
            refill(container, before | dict.fromkeys(changed, UNKNOWN))
            if type(container) is Variables or container is run.heap.redirects:
                continue
        if type(before) is not dict or id(container) in trail.resized:
            lost.append(container)
    for each in lost:
        forget(run, each)


def managed(run: Run, manager: Any, body: Callable[[Any], Any]) -> Any:
    """Evaluate the body of a `with`, which takes what entering gives."""
    if type(manager) is Generated:
        return _around_yield(run, manager, body)
    if isinstance(manager, Unknown):
        return _swallowing(run, lambda: body(UNKNOWN), lambda: BaseException)
    if type(manager) is contextlib.suppress:
        return _swallowing(run, lambda: body(None), lambda: vars(manager)["_exceptions"])
    if isinstance(manager, _LOCKS) or run.is_inert(manager):
        return body(manager)
    leave = objects.attribute(run, manager, "__exit__")
    entered = run.call(objects.attribute(run, manager, "__enter__"), (), {})

    def on_failure(failure: Raised) -> None:
        exception = failure.exception
        is_swallowed = protocols.truth(run, run.call(leave, (type(exception), exception, None), {}))
        branch(run, is_swallowed, lambda: None, lambda: _raise(failure))

    def on_success(outcome: Any) -> Any:
        run.call(leave, (None, None, None), {})
        return outcome

    if _may_swallow(run, objects.written_method(run, manager, "__exit__")):
        return catching(
            run, lambda: body(entered), [Clause(lambda: BaseException, on_failure)], on_success
        )
    try:
        outcome = body(entered)
    except Raised as failure:
        return on_failure(failure)
    return on_success(outcome)


def _raise(failure: Raised) -> None:
    raise failure


def _swallowing(run: Run, body: Callable[[], Any], classes: Callable[[], Any]) -> Any:
    return catching(run, body, [Clause(classes, lambda _: None)], lambda outcome: outcome)


def _may_swallow(run: Run, leave: Any) -> bool:
    definition = leave and run.definition_of(leave)
    if definition is None:
        return False
    results = (each.value for each in ast.walk(definition.node) if isinstance(each, ast.Return))
    return any(each is not None and getattr(each, "value", True) for each in results)


def _around_yield(run: Run, manager: Generated, body: Callable[[Any], Any]) -> Any:
    """The body runs where the generator yields, so that its `try` statements lie around it."""
    frame = run.enter(*manager)
    state = run.heap.made(Variables(outcome=None))

    def on_yield(entered: Any) -> None:
        outcome = body(entered)
        run.heap.touch(state)
        state["outcome"] = outcome

    frame.on_yield = on_yield
    run.execute(frame)
    if state["outcome"] is UNKNOWN:
        raise Lost("it is not known how the body of this `with` ends")
    return state["outcome"]
