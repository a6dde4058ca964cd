"""The arguments that a module is analysed with: types, constants, and containers of those."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from anfer._errors import error_of
from anfer._partial import scalars
from anfer._partial.branches import rebuilt
from anfer._partial.code import Special
from anfer._partial.state import Run
from anfer._torch.tensors import CODES, Tensor
from anfer._torch.tree import contents_of
from anfer._types import Type

_TYPE = re.compile(r"\s*\w+\s*\[")
_NAME = re.compile(r"\b(?!(?:min|max|broadcast)\s*\()[^\W\d]\w*")


@dataclass(frozen=True)
class Named:
    """An input with its name."""

    name: str
    type: Type


def parameter_names(module: Any) -> tuple[list[str], list[str]]:
    """Give the parameters of `forward` that can be given by position, and those by name."""
    with contextlib.suppress(TypeError, ValueError):
        given = inspect.signature(module.forward).parameters.values()
        return (
            [each.name for each in given if each.kind <= each.POSITIONAL_OR_KEYWORD],
            [
                each.name
                for each in given
                if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
            ],
        )
    return [], []


class Inputs:
    def __init__(self, module: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        self._types: dict[str, Type] = {}
        names = itertools.chain(
            parameter_names(module)[0], (f"input{at}" for at in itertools.count())
        )
        self._given = (
            tuple(map(self._declared, arguments, names)),
            {name: self._declared(each, name) for name, each in keywords.items()},
        )

    def _declared(self, value: Any, name: str) -> Any:
        if type(value) is Named:
            name, value = value.name, value.type
        elif isinstance(value, torch.Tensor) and contents_of(value) is None:
            value = Type(str(value.dtype).removeprefix("torch."), tuple(value.shape))
        elif isinstance(value, str) and _TYPE.match(value):
            value = Type.parse(value)
        if isinstance(value, Type):
            has_rank = value.kind in ("tensor", "scalar") and value.shape is not None
            if not has_rank or getattr(torch, str(value.dtype), None) not in CODES:
                raise error_of(
                    "bad-option",
                    f"the input {name!r} needs a rank and a usual dtype, but is {value}",
                )
            if name in self._types:
                raise error_of("bad-option", f"the input {name!r} is given twice")
            self._types[name] = value
            return Named(name, value)
        if isinstance(value, tuple) or type(value) is list:
            return rebuilt(
                value, [self._declared(each, f"{name}[{at}]") for at, each in enumerate(value)]
            )
        if type(value) is dict:
            return {key: self._declared(each, f"{name}.{key}") for key, each in value.items()}
        return value

    def size_names(self) -> list[str]:
        sizes = (size for each in self._types.values() for size in each.shape or ())
        return list(
            dict.fromkeys(
                name for size in sizes if type(size) is str for name in _NAME.findall(size)
            )
        )

    def values(self, run: Run) -> tuple[Sequence[Any], dict[str, Any]]:
        """Make the parameters of the program, and give the arguments that hold them."""
        code = run.code

        def value_of(given: Any) -> Any:
            if type(given) is Named:
                type_ = code.path.typer.input(given.type)
                node = code.make(Special.PARAMETER, (), type_, (given.name, given.type))
                code.graph.parameters.append(node)
                return scalars.number_of(node) if given.type.kind == "scalar" else Tensor(node)
            if type(given) is dict:
                return run.heap.made({key: value_of(each) for key, each in given.items()})
            if type(given) is list:
                return run.heap.made(list(map(value_of, given)))
            return rebuilt(given, list(map(value_of, given))) if isinstance(given, tuple) else given

        return value_of(self._given)  # type: ignore[no-any-return]
