"""Functions that are made of others."""

from __future__ import annotations

from typing import Any


class Gradient:
    def __init__(
        self, function: Any, argnums: int | tuple[int, ...], has_aux: bool, with_value: bool
    ) -> None:
        self.function, self.argnums = function, argnums
        self.has_aux, self.with_value = has_aux, with_value


class Recomputed:
    def __init__(self, function: Any) -> None:
        self.function = function


class Mapped:
    def __init__(self, function: Any, in_axes: Any, out_axes: Any) -> None:
        self.function, self.in_axes, self.out_axes = function, in_axes, out_axes


class Compiled:
    """What `jit` makes. Inside compiled code it is its target."""

    target: Any


def target_of(function: Any) -> Any:
    return function.target if isinstance(function, Compiled) else function


def innermost(function: Any) -> Any:
    function = target_of(function)
    is_made = isinstance(function, Gradient | Mapped | Recomputed)
    return innermost(function.function) if is_made else function
