"""A Python function as a part of one program: its graph, its globals, and how it is called."""

from __future__ import annotations

import ast
import builtins
import functools
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

from anfer._jit.front import source as sources
from anfer._jit.front.flow import Flow
from anfer._jit.front.lowering import lowered
from anfer._jit.front.program import NOWHERE, SLICES, Graph, Program
from anfer._jit.front.scopes import Scope, name_of
from anfer._jit.front.sharing import KNOWN_CALLEES, Sharing, changes_anything
from anfer._jit.front.source import Source, Unsupported
from anfer._jit.front.syntax import Inline, super_call_of
from anfer._jit.library import objects, prelude
from anfer._jit.library.guards import VIEW
from anfer._jit.library.table import entry_of

# What a name stands for is not known before the program runs.
DYNAMIC = object()
_MISSING = object()
# Compiled code does not watch their attributes.
_UNCHANGING_PACKAGES = ("numpy", "math", "anfer")


class NotCompilable(Exception):
    """Raised where the place is not known: the expression being translated is at fault."""


class Home(NamedTuple):
    """Where a function and those nested in it come from.

    Attributes:
        place: Of the call, for a function of the prelude. All its nodes then stand there.
    """

    source: Source
    function: Any
    place: int | None


@functools.lru_cache(maxsize=1024)
def _scope_of(node: sources.Definition) -> Scope:
    return Scope(lowered(node))


_flow_of = functools.lru_cache(maxsize=4096)(Flow)
_changes_anything = functools.lru_cache(maxsize=4096)(changes_anything)


def is_prelude(function: FunctionType) -> bool:
    return function.__globals__ is vars(prelude)


class Function:
    def __init__(self, program: Program, home: Home, scope: Scope) -> None:
        self.program, self.home, self.scope = program, home, scope
        self.flow = _flow_of(scope)
        self.place = self.place_of(scope.node)
        self._graph: Graph | None = None
        self._sharing: Sharing | None = None
        self._is_being_followed = False

    @staticmethod
    def of(program: Program, function: FunctionType, place: int) -> Function:
        def make() -> Function:
            found = sources.find(function)
            if found is None:
                raise NotCompilable(f"the source of {function.__qualname__}() cannot be found")
            try:
                return Function(program, Home(found[0], function, site), _scope_of(found[1]))
            except Unsupported as fault:
                raise found[0].error(fault.node, str(fault)) from None

        site = place if is_prelude(function) else None
        made: Function = program.once((function, site), make)
        return made

    def nested(self, scope: Scope) -> Function:
        made: Function = self.program.once(
            (self.home, scope), lambda: Function(self.program, self.home, scope)
        )
        return made

    def place_of(self, node: ast.AST) -> int:
        return (
            self.program.location(self.home.source, node)
            if self.home.place is None
            else self.home.place
        )

    @property
    def graph(self) -> Graph:
        """It takes the captured values, and then one for each parameter."""
        if self._graph is None:
            is_block = self.scope.is_inline or self.home.place is not None
            self._graph = Graph(self.program, self.scope.name, self.place, is_block=is_block)
            self.program.later(functools.partial(self.program.translator.body, self))
        return self._graph

    @functools.cached_property
    def adapter(self) -> Graph:
        """It takes the captured values, the defaults, and a call's packed arguments."""
        graph = Graph(self.program, f"{self.scope.name}.value", self.place)
        captured = graph.parameters(*map(name_of, self.scope.captures))
        defaults = graph.parameters(*["default"] * self.default_count)
        bound = self.bound(graph, graph.parameters("arguments", "keywords"), defaults)
        graph.place = NOWHERE
        graph.finish(graph.call(self.graph.function, *captured, *bound))
        return graph

    @functools.cached_property
    def token(self) -> Graph:
        """It is never called. A named function's variable holds it, to show what that is."""
        graph = Graph(self.program, f"{self.scope.name}.token", self.place)
        graph.finish(graph.literal(None))
        return graph

    @property
    def default_count(self) -> int:
        return sum(
            each.default is not each.empty for each in self.scope.signature.parameters.values()
        )

    def bound(self, graph: Graph, packed: Sequence[int], defaults: Sequence[int]) -> list[int]:
        signature = self.scope.signature
        values = graph.spell(
            objects.bind, *packed, *defaults, signature=signature, name=self.scope.name
        )
        return graph.items(values, len(signature.parameters))

    def static(self, node: ast.AST) -> Any:
        """Give a global name's object, or an attribute of a module, class or ufunc."""
        if isinstance(node, ast.Name):
            return DYNAMIC if self.scope.variable(node.id) else self._global(node)
        is_plain = isinstance(node, ast.Attribute) and not super_call_of(node)
        owner = self.static(cast(ast.Attribute, node).value) if is_plain else DYNAMIC
        if not isinstance(node, ast.Attribute) or not isinstance(
            owner, ModuleType | type | np.ufunc
        ):
            return DYNAMIC
        if not hasattr(owner, node.attr):
            raise Unsupported(node, f"{owner.__name__} has no attribute {node.attr!r}")
        is_ours = (
            self.home.place is not None
            or isinstance(owner, np.ufunc)
            or owner.__name__.partition(".")[0] in _UNCHANGING_PACKAGES
        )
        if not is_ours:
            self.program.read((owner, node.attr), vars(owner).get, node.attr)
        return getattr(owner, node.attr)

    def _global(self, node: ast.Name) -> Any:
        function = self.home.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if node.id in cells:
            value = self.program.read(id(cells[node.id]), _content_of, cells[node.id])
        elif node.id in function.__globals__ and self.home.place is None:
            key = (id(function.__globals__), node.id)
            value = self.program.read(key, function.__globals__.get, node.id)
        else:
            value = function.__globals__.get(node.id, vars(builtins).get(node.id, _MISSING))
        if value is _MISSING:
            raise Unsupported(node, f"the name {node.id!r} is not defined")
        return value

    def named(self, node: ast.AST) -> Function | None:
        """Give the local function that a name always stands for."""
        variable = self.scope.variable(node.id) if isinstance(node, ast.Name) else None
        scope = variable and self.scope.function_named(variable)
        return self.nested(scope) if scope else None

    @property
    def sharing(self) -> Sharing | None:
        return self._followed() if _changes_anything(self.scope) else None

    def _followed(self) -> Sharing:
        if self._sharing is None:
            self._is_being_followed = True
            try:
                self._sharing = Sharing(self.scope, self.flow, self._callee_of, self._doubts)
            except Unsupported as fault:
                raise self.home.source.error(fault.node, str(fault)) from None
            self._is_being_followed = False
        return self._sharing

    @property
    def may_pass_on(self) -> bool:
        """Whether its result may be an object that was there before the call."""
        return self._is_being_followed or not self._followed().summary.borrowed.isdisjoint(
            (VIEW, 0)
        )

    @property
    def may_give_view(self) -> bool:
        """Whether its result, or an item of that, may lie in an array that was there before."""
        summary = self._followed().summary
        return any(VIEW in each.borrowed for each in (summary, *(summary.parts or ())))

    def _doubts(self, *methods: str) -> bool:
        classes = self.program.classes
        is_possible = not methods or any(classes.having(name) != (False, ()) for name in methods)
        return is_possible and (SLICES in methods or self.program.doubts_copies())

    def _callee_of(self, node: Any) -> Any:
        function = (
            self.nested(self.scope.children[node.function])
            if isinstance(node, Inline)
            else self.named(node.func)
        )
        callee = DYNAMIC if function else self.static(node.func)
        if any(callee is each for each in KNOWN_CALLEES):
            return callee
        if entry := entry_of(callee) or prelude.summary_of(callee):
            return entry
        if isinstance(callee, FunctionType) and sources.find(callee):
            function = Function.of(self.program, callee, self.place)
        if function is None or function._is_being_followed:
            return None
        return function._followed().summary


def _content_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING
