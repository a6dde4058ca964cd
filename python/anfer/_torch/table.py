"""The one table of PyTorch's functions and methods, each as code of ONNX's operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# By the names of the functions that PyTorch has in C++. A method takes its tensor first.
FUNCTIONS: dict[str, Callable[..., Any]] = {}
# Those that `torch.nn.functional` and `torch.functional` have in Python. Any other of theirs is
# read from its source.
FUNCTIONAL: dict[str, Callable[..., Any]] = {}
# The methods whose arguments differ from those of the function of their name.
METHODS: dict[str, Callable[..., Any]] = {}


def implements(
    names: str, *tables: dict[str, Callable[..., Any]]
) -> Callable[[Function], Function]:
    """Enter a decomposition under each of these names. Its first parameter is called `x`."""

    def enter(function: Function) -> Function:
        for table in tables or (FUNCTIONS,):
            table.update(dict.fromkeys(names.split(), function))
        return function

    return enter
