"""Functions' syntax trees, and the binding of their arguments."""

from __future__ import annotations

import ast
import inspect
import linecache
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from anfer._jit.front import source as sources


class File(NamedTuple):
    """The text of a function. Its tree counts lines from the one after `offset`."""

    path: str
    lines: Sequence[str]
    offset: int


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, sources.Definition):
            yield from _own_nodes(child)


def _yields(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in _own_nodes(node))


class Definition:
    """A function as it is written."""

    def __init__(self, node: sources.Definition, file: File, is_generator: bool | None = None):
        self.node, self.file = node, file
        self.name: str = getattr(node, "name", "<lambda>")
        self.body: list[ast.stmt] = (
            node.body
            if isinstance(node.body, list)
            else [ast.copy_location(ast.Return(node.body), node.body)]
        )
        if is_generator is None:
            is_generator = _yields(node)
        self.is_generator = is_generator
        # The statements that a generator may stop in.
        self.yielding = {
            each
            for each in (_own_nodes(node) if is_generator else ())
            if isinstance(each, ast.stmt)
            and not isinstance(each, sources.Definition)
            and _yields(each)
        }
        given = node.args
        self.positional = [each.arg for each in (*given.posonlyargs, *given.args)]
        self.keyword_only = [each.arg for each in given.kwonlyargs]
        self._keywords = {*self.positional[len(given.posonlyargs) :], *self.keyword_only}
        self.rest = given.vararg.arg if given.vararg else None
        self.named_rest = given.kwarg.arg if given.kwarg else None

    def bind(
        self,
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
        defaults: Sequence[Any] | None,
        named_defaults: Mapping[str, Any] | None,
    ) -> dict[str, Any]:
        """Give each parameter its value, or raise the TypeError that the call would."""
        names = self.positional
        values = dict(zip(names, arguments, strict=False))
        if len(arguments) > len(names) and not self.rest:
            raise TypeError(
                f"{self.name}() takes {len(names)} positional arguments, not {len(arguments)}"
            )
        others = {}
        for name, value in keywords.items():
            if name in self._keywords:
                if name in values:
                    raise TypeError(f"{self.name}() is given {name!r} twice")
                values[name] = value
            elif self.named_rest:
                others[name] = value
            else:
                raise TypeError(f"{self.name}() has no parameter {name!r}")
        if len(values) < len(names) + len(self.keyword_only):
            trailing = dict(zip(reversed(names), reversed(defaults or ()), strict=False))
            values = {**trailing, **(named_defaults or {}), **values}
            for name in (*names, *self.keyword_only):
                if name not in values:
                    raise TypeError(f"{self.name}() is not given its argument {name!r}")
        if self.rest:
            values[self.rest] = tuple(arguments[len(names) :])
        if self.named_rest:
            values[self.named_rest] = others
        return values


def _last_line(code: CodeType) -> int:
    inner = [_last_line(each) for each in code.co_consts if isinstance(each, CodeType)]
    return max(code.co_firstlineno, *inner, *(line or 0 for _, _, line in code.co_lines()))


def _cut_out(code: CodeType, lines: Sequence[str]) -> ast.AST | None:
    """Parse the function's own lines, since a library's file may take a hundred times longer."""
    first, end = code.co_firstlineno - 1, _last_line(code)
    if end > len(lines):
        return None
    margin = len(lines[first]) - len(lines[first].lstrip())
    while end < len(lines) and lines[end][: margin + 1].strip() in ("", ")", "]", "}"):
        end += 1
    try:
        tree: Any = ast.parse(("if 1:\n" if margin else "\n") + "".join(lines[first:end]))
    except SyntaxError:
        return None
    found: list[ast.AST] = tree.body[0].body if margin else tree.body
    return found[0] if found else None


def _definition_in(code: CodeType, path: str) -> Definition | None:
    lines = linecache.getlines(path)
    node = _cut_out(code, lines)
    if not isinstance(node, ast.FunctionDef) or not sources.fits(node, code):
        return None
    file = File(path, lines, code.co_firstlineno - 2)
    return Definition(node, file, bool(code.co_flags & inspect.CO_GENERATOR))


def definition_of(function: FunctionType) -> Definition | None:
    code = function.__code__
    is_frozen = code.co_filename.startswith("<frozen ")
    path = function.__globals__.get("__file__", "") if is_frozen else code.co_filename
    if (found := _definition_in(code, path)) is not None:
        return found
    if (whole := sources.find(function)) is None:
        return None
    return Definition(whole[1], File(whole[0].path, whole[0].lines, 0))
