"""The tensors in what a module returns."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from anfer._partial import scalars
from anfer._partial.branches import branch, operate, split
from anfer._partial.code import Node
from anfer._partial.heap import contents_of
from anfer._partial.state import Run
from anfer._partial.values import UNKNOWN, Choice, Symbolic, Unknown, settled
from anfer._torch.tensors import Tensor, name_of_dtype
from anfer._types import Type

_MAX_DEPTH = 32


def _parts_of(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(contents_of(value).items())
    if isinstance(value, tuple | list):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if isinstance(value, Mapping):
        return list(value.items())
    is_record = dataclasses.is_dataclass(value) and not isinstance(value, type)
    return list(getattr(value, "__dict__", {}).items()) if is_record else []


def _leaves(run: Run, value: Any, name: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Give what is a tensor or may hold one, but cannot be opened on the path taken so far."""
    value = settled(run, value)
    if isinstance(value, torch.Tensor):
        yield name, operate(run, run.lift, value)
    elif isinstance(value, Symbolic):
        if scalars.kind_of(value) is None:
            yield name, value if isinstance(value, Tensor | Choice) else UNKNOWN
    elif depth < _MAX_DEPTH:
        for key, part in _parts_of(value):
            as_field = f"{name}.{key}" if depth else key
            inner = as_field if type(key) is str else f"{name}[{key!r}]"
            yield from _leaves(run, part, inner, depth + 1)


def first_tensor(run: Run, value: Any) -> Any:
    """Give a tensor, UNKNOWN, None if there is none, or a choice of those."""
    if type(value) is Tensor:
        return value
    found = next((leaf for _, leaf in _leaves(run, value, "")), None)
    if type(found) is not Choice:
        return found
    flag = found.flag
    return branch(run, flag, *[lambda: first_tensor(run, value)] * 2)


def outputs_of(run: Run, result: Any) -> dict[str, Node]:
    """Give each tensor under a name such as "result", "result[0]" or "logits"."""
    found: dict[str, list[Any]] = {}

    def collect() -> Any:
        leaves = dict(_leaves(run, result, "result"))
        open_flag = next((each.flag for each in leaves.values() if type(each) is Choice), None)
        if open_flag is not None:
            return branch(run, open_flag, collect, collect)
        for name, leaf in leaves.items():
            found.setdefault(name, []).append(leaf.dtype if type(leaf) is Tensor else None)
        return leaves

    merged = collect()
    return {name: _output(run, merged, name, dtypes) for name, dtypes in found.items()}


def _output(run: Run, merged: Any, name: str, dtypes: list[Any]) -> Node:
    value = split(run, merged, lambda leaves: leaves.get(name))
    if type(value) is Tensor:
        return value.node
    is_tensor = len(set(dtypes)) == 1 and dtypes[0] is not None and not _may_be_missing(value)
    return run.code.opaque(
        Type(name_of_dtype(dtypes[0]), None) if is_tensor else Type(None, None, "unknown")
    )


def _may_be_missing(value: Any) -> bool:
    if type(value) is Choice:
        return _may_be_missing(value.then) or _may_be_missing(value.otherwise)
    return value is None or isinstance(value, Unknown)
