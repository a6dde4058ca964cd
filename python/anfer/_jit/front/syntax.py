"""The nodes that `lowering` adds to Python's, and what an assignment or a call may change."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from anfer._jit.library import mutation

# As Python's `operator` module names them.
OPERATOR_NAMES: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}
# Starts the names of operands that wait while the rest of their expression changes something.
HELD = ".held"


class Spelled(ast.expr):
    """A call of one of the library's functions, with settings that are no values."""

    _fields = ("args",)
    args: list[ast.expr]
    spell: Callable[..., Any]
    settings: dict[str, Any]


class Inline(ast.expr):
    """A call of a function that is written where it is called: a comprehension."""

    _fields = ("function", "argument")
    function: ast.FunctionDef
    argument: ast.expr


def super_call_of(node: ast.Attribute) -> ast.Call | None:
    """`super().f` is lowered to `self.f`, which keeps the call with the class as its argument."""
    return getattr(node, "super_call", None)


def root_of(target: ast.expr) -> ast.Name | None:
    """Give the name that a chain of items and attributes starts from."""
    while isinstance(target, ast.Subscript | ast.Attribute):
        target = target.value
    return target if isinstance(target, ast.Name) else None


def changed_by(node: ast.AST) -> ast.Name | None:
    """Give the variable whose object an assignment's target or a method call may change."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        return root_of(node)
    is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    return root_of(node.func) if is_method and node.func.attr in mutation.METHODS else None  # type: ignore[attr-defined]
