"""The signatures and rules that a user gives for functions and for classes of modules."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any

from anfer import _core
from anfer._options import Rule
from anfer._partial import scalars
from anfer._partial.branches import operate
from anfer._partial.calls import name_of
from anfer._partial.code import Node
from anfer._partial.signals import Unsupported
from anfer._partial.state import Native, current
from anfer._partial.values import UNKNOWN
from anfer._torch.methods import invoke
from anfer._torch.tensors import DTYPES, Tensor, node_of
from anfer._types import Type

_SIGNATURE = re.compile(r"^\s*([\w.:<>]+?)\s*:\s*\(.*->([^#\n]*)", re.MULTILINE)


def _dotted(name: str) -> str:
    return name.replace("::", ".")


def operator_name(name: str) -> str:
    return "::".join(_dotted(name).rsplit(".", 1))


def with_one_output(rule: Rule) -> Rule:
    """A call does not say how many results it expects, so several are given as a tuple."""

    def apply(call: _core.RuleCall) -> Type | str:
        result = rule(call)
        if isinstance(result, Type | str):
            return result
        items = [Type.parse(each) if isinstance(each, str) else each for each in result]
        return Type(None, None, "tuple", tuple(items))  # type: ignore[arg-type]

    return apply


class Signatures:
    def __init__(self, texts: Sequence[str], rules: Mapping[str, Rule]) -> None:
        self._outputs = dict.fromkeys(map(_dotted, rules), 1)
        for name, results in _SIGNATURE.findall("\n".join(texts)):
            self._outputs[_dotted(name)] = results.count("[")

    def handler_of(self, function: Any, name: str = "") -> Native | None:
        """A function goes by its module's name and its own, or by its own alone."""
        if not self._outputs:
            return None
        full = name or name_of(function)
        found = next(
            (each for each in (full, full.rpartition(".")[2]) if each in self._outputs), None
        )
        if found is None:
            return None
        apply = functools.partial(self._apply, found, function)
        return Native(
            lambda *a, **k: operate(current.get(), invoke, found, apply, [a, list(k.items())], {})
        )

    def _apply(self, name: str, function: Any, arguments: Any, keywords: Any) -> Any:
        """Tensors are the operands, in order. Constants are attributes, by their names."""
        code, given = (
            current.get().code,
            [*zip([""] * len(arguments), arguments, strict=True), *keywords],
        )
        with contextlib.suppress(TypeError, ValueError):
            is_module = isinstance(function, type)
            bound = inspect.signature(function.forward if is_module else function).bind(
                *[None] * is_module, *arguments, **dict(keywords)
            )
            bound.apply_defaults()
            given = list(bound.arguments.items())[is_module:]
        operands = [node_of(each) for _, each in given if isinstance(each, Tensor | scalars.Scalar)]
        attributes = {
            key: int(each) if type(each) is bool else each
            for key, each in given
            if key and isinstance(each, int | float | str)
        }
        op = code.find_operator(operator_name(name), self._outputs[name], **attributes)
        if op is None:
            raise Unsupported(f"the signature of {name} cannot be applied")
        return _value_of(code.apply(op, operands))


def _value_of(node: Node) -> Any:
    code = current.get().code
    known = code.known(node.type)
    if known.kind == "tuple":
        return tuple(_value_of(code.item(node, at)) for at in range(known.shape[0]))
    return Tensor(node) if known.shape is not None and known.dtype in DTYPES else UNKNOWN
