"""Finds a function's syntax tree, and points at places in it."""

from __future__ import annotations

import ast
import functools
import itertools
import linecache
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from anfer._errors import Diagnostic, Error

Definition = ast.FunctionDef | ast.Lambda


class Unsupported(Exception):
    """Raised where the file is not known; `Source.error` turns it into an `Error`."""

    def __init__(self, node: ast.AST, message: str) -> None:
        super().__init__(message)
        self.node = node


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.tree = ast.parse(text)
        self._lines = text.encode().split(b"\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]

    @functools.cached_property
    def lines(self) -> list[str]:
        return [f"{line}\n" for line in self.text.split("\n")]

    def span(self, node: Any) -> tuple[int, int, int]:
        """Give the line, and the offset and length in bytes of the node's part of it."""
        line = node.lineno
        end = node.end_col_offset if node.end_lineno == line else len(self._lines[line - 1])
        return line, self._starts[line - 1] + node.col_offset, max(end - node.col_offset, 1)

    def error(self, node: Any, message: str) -> Error:
        line, _, length = self.span(node)
        text = self._lines[line - 1].decode()
        margin = "".join(each if each == "\t" else " " for each in text[: node.col_offset])
        head = f"{self.path}:{line}:{node.col_offset + 1}: error: {message} [unsupported]"
        shown = f"{head}\n{text}\n{margin}^{'~' * (length - 1)}"
        return Error(Diagnostic("error", "unsupported", "", message, shown))

    def definition_of(self, code: CodeType) -> Definition | None:
        found = [each for each in _definitions(self.tree, code.co_firstlineno) if fits(each, code)]
        if len(found) > 1 and hasattr(code, "co_positions"):
            # The innermost lambda whose body holds all the code.
            spots = [
                (line, column) for line, _, column, end in code.co_positions() if column or end
            ]
            found = [each for each in found if all(_holds(each.body, *spot) for spot in spots)][-1:]
        return found[0] if len(found) == 1 else None


def _holds(node: Any, line: Any, column: Any) -> bool:
    return bool(
        (node.lineno, node.col_offset) <= (line, column) < (node.end_lineno, node.end_col_offset)
    )


def _first_line(node: Any) -> int:
    return int(min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]))


def _definitions(node: Any, line: int) -> Iterator[Definition]:
    if isinstance(node, Definition) and _first_line(node) == line:
        yield node
    for child in ast.iter_child_nodes(node):
        if not hasattr(child, "lineno") or _first_line(child) <= line <= (child.end_lineno or line):  # type: ignore[attr-defined]
            yield from _definitions(child, line)


def fits(node: Definition, code: CodeType) -> bool:
    names = tuple(
        each.arg for each in node.args.posonlyargs + node.args.args + node.args.kwonlyargs
    )
    count = code.co_argcount + code.co_kwonlyargcount
    return getattr(node, "name", "<lambda>") == code.co_name and names == code.co_varnames[:count]


_parsed = functools.lru_cache(maxsize=64)(Source)


def find(function: FunctionType) -> tuple[Source, Definition] | None:
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if code.co_filename == "<string>" and sys.argv[0] == "-c":
        text = sys.orig_argv[-len(sys.argv)]
    try:
        source = _parsed(code.co_filename, text)
    except SyntaxError:
        return None
    node = source.definition_of(code)
    return None if node is None else (source, node)
