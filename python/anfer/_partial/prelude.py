"""Builtins that call, test or combine their arguments, as Python for the evaluator to read."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

_NOTHING: Any = object()


def _any(items: Iterable[Any]) -> bool:
    for each in items:  # noqa: SIM110
        if each:
            return True
    return False


def _all(items: Iterable[Any]) -> bool:
    for each in items:  # noqa: SIM110
        if not each:
            return False
    return True


def _sum(items: Iterable[Any], start: Any = 0) -> Any:
    for each in items:
        start = start + each
    return start


def _reduce(
    function: Callable[[Any, Any], Any], items: Iterable[Any], total: Any = _NOTHING
) -> Any:
    for each in items:
        total = each if total is _NOTHING else function(total, each)
    if total is _NOTHING:
        raise TypeError("reduce() of no items needs an initial value")
    return total


def _map(function: Callable[..., Any], *sources: Iterable[Any]) -> Any:
    return (function(*each) for each in zip(*sources))  # noqa: B905


def _filter(test: Callable[[Any], Any] | None, items: Iterable[Any]) -> Any:
    return (each for each in items if (each if test is None else test(each)))


def chained(sources: Iterable[Iterable[Any]]) -> Any:
    return (each for source in sources for each in source)


def extreme(is_least: bool, items: Iterable[Any], key: Any = None, default: Any = _NOTHING) -> Any:
    best = score = _NOTHING
    for each in items:
        new = each if key is None else key(each)
        if best is _NOTHING or (new < score if is_least else new > score):
            best, score = each, new
    if best is _NOTHING and default is _NOTHING:
        raise ValueError("there is no item to choose")
    return default if best is _NOTHING else best


def initialize(instance: Any, fields: Any, values: dict[str, Any], is_frozen: bool) -> None:
    """Do what the `__init__` of a dataclass does, which has no source."""
    for name, factory in fields:
        if name in values or factory is not None:
            value = values[name] if name in values else factory()
            (object.__setattr__ if is_frozen else setattr)(instance, name, value)


REPLACEMENTS: dict[Any, Any] = {
    any: _any,
    all: _all,
    sum: _sum,
    map: _map,
    filter: _filter,
    functools.reduce: _reduce,
}
