"""Which function each name belongs to, and what each function captures.

A variable is its name, with the depth of its function after an "@" if that is nested.
"""

from __future__ import annotations

import ast
import collections
import functools
import inspect
from collections.abc import Iterator

from anfer._jit.front.source import Definition
from anfer._jit.front.syntax import Inline

_Parameter = inspect.Parameter


def name_of(variable: str) -> str:
    return variable.partition("@")[0]


def defaults_of(node: Definition) -> list[ast.expr]:
    return [*node.args.defaults, *filter(None, node.args.kw_defaults)]


def signature_of(node: Definition) -> inspect.Signature:
    """Give the parameters, with each default as its place among all the defaults."""
    given = node.args
    positional = [(each, _Parameter.POSITIONAL_ONLY) for each in given.posonlyargs]
    places = iter(range(len(defaults_of(node))))
    parameters = []
    ordinary = [*positional, *((each, _Parameter.POSITIONAL_OR_KEYWORD) for each in given.args)]
    for at, (each, kind) in enumerate(ordinary):
        has_default = at >= len(ordinary) - len(given.defaults)
        name = each.arg.lstrip(".")
        parameters.append(
            _Parameter(name, kind, default=next(places) if has_default else _Parameter.empty)
        )
    if given.vararg:
        parameters.append(_Parameter(given.vararg.arg, _Parameter.VAR_POSITIONAL))
    for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        place = _Parameter.empty if default is None else next(places)
        parameters.append(_Parameter(each.arg, _Parameter.KEYWORD_ONLY, default=place))
    if given.kwarg:
        parameters.append(_Parameter(given.kwarg.arg, _Parameter.VAR_KEYWORD))
    return inspect.Signature(parameters)


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Give the node and those beneath it that its own function evaluates."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Definition):
            pending += defaults_of(node) + getattr(node, "decorator_list", [])
        elif not isinstance(node, ast.Name | ast.Constant):
            pending += ast.iter_child_nodes(node)


class Scope:
    """One function.

    Attributes:
        named: The local functions that are their variable's only value. They are called directly
            and capture where they are used, so they may call themselves and each other.
    """

    def __init__(
        self, node: Definition, parent: Scope | None = None, *, is_inline: bool = False
    ) -> None:
        self.node, self.parent, self.is_inline = node, parent, is_inline
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.name = getattr(node, "name", "<lambda>")
        self.body: list[ast.stmt] = (
            node.body
            if isinstance(node.body, list)
            else [ast.copy_location(ast.Return(node.body), node.body)]
        )
        given = node.args
        declared = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
        names = [each.arg for each in declared if each]
        nodes = [each for statement in self.body for each in own_nodes(statement)]
        self._bindings = collections.Counter(names)
        self._bindings.update(
            n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        )
        self._bindings.update(n.name for n in nodes if isinstance(n, ast.FunctionDef))
        self.parameters = [self._own(name) for name in names]
        self._mentioned = {n.id for n in nodes if isinstance(n, ast.Name)}

        inline = {n.function for n in nodes if isinstance(n, Inline)}
        self.children = {
            n: Scope(n, self, is_inline=n in inline) for n in nodes if isinstance(n, Definition)
        }
        self.named: dict[str, Scope] = {}
        for each in nodes:
            name, definition = _naming(each)
            if definition is not None and definition not in inline and self._bindings[name] == 1:
                self.named[self._own(name)] = self.children[definition]

    def _own(self, name: str) -> str:
        return f"{name}@{self.depth}" if self.depth else name

    def variable(self, name: str) -> str | None:
        """Give the variable that a name stands for, or None for a global."""
        if name in self._bindings:
            return self._own(name)
        return None if self.parent is None else self.parent.variable(name)

    def owns(self, variable: str) -> bool:
        return int(variable.partition("@")[2] or 0) >= self.depth

    def function_named(self, variable: str) -> Scope | None:
        return self.named.get(variable) or (self.parent and self.parent.function_named(variable))

    def closures_over(self, variable: str) -> list[Scope]:
        """Give the functions at any depth inside that capture the variable and can be kept."""
        inner = [child for child in self.children.values() if variable in child.captures]
        deeper = [each for child in inner for each in child.closures_over(variable)]
        return [child for child in inner if not child.is_inline] + deeper

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return signature_of(self.node)

    @functools.cached_property
    def _free(self) -> set[str]:
        found = set(filter(None, map(self.variable, self._mentioned)))
        found = found.union(*(child._free for child in self.children.values()))
        return {variable for variable in found if not self.owns(variable)}

    @functools.cached_property
    def captures(self) -> list[str]:
        """The variables of enclosing functions that it needs, itself or for those it names."""
        found, pending = set(self._free), list(self._free)
        while pending:
            function = self.function_named(pending.pop())
            if function is not None:
                pending += function._free - found
                found |= function._free
        return sorted(found)


def _naming(node: ast.AST) -> tuple[str, Definition | None]:
    if isinstance(node, ast.FunctionDef) and not node.decorator_list:
        return node.name, node
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
        target, *others = node.targets
        if isinstance(target, ast.Name) and not others:
            return target.id, node.value
    return "", None
