"""Loops. Those that constants decide are unrolled, and the others are left to the engine."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from anfer._partial import protocols, scalars
from anfer._partial.branches import branch, split
from anfer._partial.open_loops import OpenLoop
from anfer._partial.signals import Lost
from anfer._partial.state import ABSENT, Run
from anfer._partial.values import UNKNOWN, Choice, Partition, Series, Unknown, settled

# A longer range is treated as if its length were a formula.
_MAX_UNROLLED = 1024


class Jump(enum.Enum):
    """How statements end, other than with None for the next one or with a `Return`."""

    BREAK = enum.auto()
    CONTINUE = enum.auto()
    # The test of a `while` is false.
    DONE = enum.auto()


class Return(NamedTuple):
    value: Any


def _goes_on(outcome: Any) -> bool:
    return outcome is None or outcome is Jump.CONTINUE


def _then(run: Run, outcome: Any, rest: Callable[[], Any]) -> Any:
    return split(run, outcome, lambda each: rest() if _goes_on(each) else each)


def for_each(run: Run, iterable: Any, body: Callable[[Any], Any]) -> Any:
    """Give None if the items ran out, and else how the last trip ended."""
    if type(iterable) is Choice:
        return split(run, iterable, lambda each: for_each(run, each, body))
    if isinstance(iterable, Unknown):
        items: Any = Series(scalars.unknown(int), lambda _: UNKNOWN)
    else:
        items = protocols.iterator(run, iterable)
    if type(items) is range and len(items) > _MAX_UNROLLED:
        numbers = items
        items = Series(len(numbers), lambda at: numbers.start + at * numbers.step)
    if type(items) is not Series:
        return _unrolled(run, items, 0, body)

    def rest() -> Any:
        return _open(run, items.length - 1, lambda at: body(items.item(at + 1)), items.partition)

    return branch(
        run, items.length > 0, lambda: _then(run, body(items.item(0)), rest), lambda: None
    )


def _unrolled(run: Run, items: Any, start: int, body: Callable[[Any], Any]) -> Any:
    for at in itertools.count(start):
        if settled(run, items) is not items:
            raise Lost("the inputs decide how this list changes while it is walked through")
        if type(items) is protocols.Cursor:
            item = next(items, ABSENT)
        else:
            item = items[at] if at < len(items) else ABSENT
        if item is ABSENT:
            break
        outcome = body(settled(run, item))
        if not _goes_on(outcome):
            return _then(run, outcome, lambda: _unrolled(run, items, at + 1, body))  # noqa: B023
    return None


def repeat_while(run: Run, test: Callable[[], Any], body: Callable[[], Any]) -> Any:
    """Give how the last trip ended, or DONE."""

    def check() -> Any:
        return branch(run, test(), lambda: None, lambda: Jump.DONE)

    def trip(_: Any = None) -> Any:
        return _then(run, body(), check)

    outcome = check()
    while outcome is None:
        outcome = trip()
    return _then(run, outcome, lambda: _then(run, trip(), lambda: _open(run, None, trip)))


def _open(
    run: Run, trips: Any, body: Callable[[Any], Any], partition: Partition | None = None
) -> Any:
    """Evaluate the trips after the first."""

    def goes_on(outcome: Any) -> bool:
        if type(outcome) is Return:
            raise Lost("a return from a loop whose trips the inputs decide is not supported")
        return _goes_on(outcome)

    loop = OpenLoop(run, trips, lambda at: split(run, body(at), goes_on), partition)
    return Choice(scalars.unknown(bool), Jump.BREAK, Jump.DONE) if loop.may_stop() else None
