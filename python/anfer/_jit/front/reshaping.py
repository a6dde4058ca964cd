"""Whether ``x.shape = ...`` may become ``x = x.reshape(...)``.

It may if no other name can stand for the same array object, which would see the new shape. A view
is another object, so this asks less than `sharing` does.
"""

from __future__ import annotations

import ast

from anfer._jit.front.source import Definition

# Functions and methods of NumPy's whose result is a new object without gaps.
_MAKERS = """arange array astype concatenate copy empty empty_like eye flatten full full_like
linspace meshgrid mgrid ones ones_like stack zeros zeros_like""".split()  # noqa: SIM905
_MEASURES = ("dtype", "ndim", "shape", "size")


def _is_new(value: ast.expr) -> bool:
    if isinstance(value, ast.Call) and any(each.arg in ("copy", None) for each in value.keywords):
        return False
    maker = value.func if isinstance(value, ast.Call) else getattr(value, "value", None)
    is_made = isinstance(value, ast.Call | ast.Subscript) and getattr(maker, "attr", "") in _MAKERS
    return is_made or isinstance(value, ast.BinOp | ast.UnaryOp | ast.Compare)


def _makes_no_second_name(name: ast.Name, parent: ast.AST, grandparent: ast.AST | None) -> bool:
    if isinstance(name.ctx, ast.Load):
        is_measured = isinstance(parent, ast.Attribute) and parent.attr in _MEASURES
        return is_measured or isinstance(
            parent, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Subscript
        )
    statement = grandparent if isinstance(parent, ast.Tuple) else parent
    if isinstance(statement, ast.Assign):
        return len(statement.targets) == 1 and _is_new(statement.value)
    return isinstance(statement, ast.AugAssign)


def is_only_name(function: Definition, target: ast.Attribute) -> bool:
    """The assignment must stand directly in the function, so that only earlier code runs before."""
    name = getattr(target.value, "id", None)
    body = function.body if isinstance(function.body, list) else []
    at = next((at for at, each in enumerate(body) if target in getattr(each, "targets", ())), None)
    if name is None or at is None:
        return False
    parents = {
        child: node
        for statement in body[: at + 1]
        for node in ast.walk(statement)
        for child in ast.iter_child_nodes(node)
    }
    uses = [each for each in parents if isinstance(each, ast.Name) and each.id == name]
    return (
        any(isinstance(each.ctx, ast.Store) for each in uses)
        and not any(isinstance(n, ast.arg) and n.arg == name for n in ast.walk(function))
        and all(_makes_no_second_name(n, parents[n], parents.get(parents[n])) for n in uses)
    )
