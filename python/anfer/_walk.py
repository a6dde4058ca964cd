"""Walking an analysed program, context by context and node by node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from anfer import _core
from anfer._axis_map import AxisMap, axis_map_of
from anfer._domains import Domain, Fact, position_of
from anfer._types import Type

_Kind: TypeAlias = Literal["parameter", "captured", "constant", "application"]
_KINDS: tuple[_Kind, ...] = get_args(_Kind)


class Place(NamedTuple):
    """Where a node stands. Without a text, the line is 0, and `node` is the ONNX node's name."""

    file: str
    line: int
    column: int
    node: str


@dataclass(frozen=True, eq=False)
class _Analysis:
    # The result keeps alive the bytes that the views read.
    result: _core.Result
    domains: Sequence[Domain[Any]]


@dataclass(frozen=True, repr=False)
class Node:
    """A value of the program in one context."""

    _analysis: _Analysis
    _key: tuple[int, int]
    _view: _core.NodeView = field(compare=False)

    @property
    def kind(self) -> _Kind:
        """What it is. A captured value belongs to an enclosing graph."""
        return _KINDS[self._view.kind()]

    @property
    def name(self) -> str:
        """The author's name for it, which may be empty or repeated."""
        return self._view.name()

    @property
    def place(self) -> Place:
        """Where it stands."""
        return Place(*self._view.place())

    @property
    def context(self) -> Context:
        """The context in which it is seen."""
        return _context(self._analysis, self._view.context())

    @property
    def op(self) -> str | None:
        """The operator or builtin that an application names directly, or that a constant is."""
        op = self._view.op(Type)
        return None if op is None else op[0]

    @property
    def attributes(self) -> Mapping[str, Any]:
        """Those of its operator."""
        op = self._view.op(Type)
        return {} if op is None else op[1]

    @property
    def callee(self) -> Node | None:
        """The function that an application applies."""
        view = self._view.callee()
        return None if view is None else _node(self._analysis, view)

    @property
    def operands(self) -> list[Node]:
        """An application's arguments."""
        return [_node(self._analysis, view) for view in self._view.operands()]

    @property
    def users(self) -> list[Node]:
        """The applications of this context that name it directly."""
        return [_node(self._analysis, view) for view in self._view.users()]

    @property
    def callees(self) -> list[Context]:
        """The contexts that an application may run, the body of a loop included."""
        return [_context(self._analysis, view) for view in self._view.callees()]

    @property
    def axis_map(self) -> AxisMap | None:
        """Which axes of an application's operands become which of its results, if that is known."""
        return axis_map_of(self._view.axis_map())

    @property
    def is_reached(self) -> bool:
        """False if no run gets a value here."""
        return self._view.is_reached()

    @property
    def type(self) -> Type | None:
        """Its type, in which a size that is no formula of the inputs' sizes is unknown."""
        return self._view.type(Type)

    @property
    def shape(self) -> list[_core.SymbolicSize] | None:
        """The same sizes as formulas to compute with, if it is a tensor of known rank."""
        return self._view.shape()

    @property
    def elements(self) -> list[_core.SymbolicSize]:
        """Likewise the elements of a small integer tensor, if they are tracked."""
        return self._view.elements()

    def fact(self, domain: Domain[Fact], item: int | None = None) -> Fact:
        """Give its fact. Of a tuple or a list, that of one `item`, or else the join over all."""
        at = position_of(domain, self._analysis.domains)
        fact: Fact = self._view.fact(at) if item is None else self._view.fact_of_item(at, item)
        return fact

    def __repr__(self) -> str:
        return f"<{self.name or self.op or self.kind}: {self._view.describe()}>"


@dataclass(frozen=True, repr=False)
class Context:
    """A graph together with what is known of its arguments. ``context[name]`` finds a node."""

    _analysis: _Analysis
    _key: int
    _view: _core.ContextView = field(compare=False)

    @property
    def name(self) -> str:
        """The graph's name."""
        return self._view.name()

    @property
    def parameters(self) -> list[Node]:
        """The graph's parameters."""
        return [_node(self._analysis, view) for view in self._view.parameters()]

    @property
    def nodes(self) -> list[Node]:
        """The applications, in the order in which they run."""
        return [_node(self._analysis, view) for view in self._view.nodes()]

    @property
    def result(self) -> Node:
        """What the graph returns."""
        return _node(self._analysis, self._view.result())

    def find(self, name: str) -> Node | None:
        """Give the parameter, application, operand or named result of this name."""
        view = self._view.find(name)
        return None if view is None else _node(self._analysis, view)

    def __getitem__(self, name: str) -> Node:
        if (node := self.find(name)) is None:
            raise KeyError(name)
        return node

    def __repr__(self) -> str:
        return f"<context {self._key}: {self.name}({', '.join(map(repr, self.parameters))})>"


def _node(analysis: _Analysis, view: _core.NodeView) -> Node:
    return Node(analysis, (view.context().id(), view.id()), view)


def _context(analysis: _Analysis, view: _core.ContextView) -> Context:
    return Context(analysis, view.id(), view)


def contexts_of(result: _core.Result, domains: Sequence[Domain[Any]]) -> list[Context]:
    analysis = _Analysis(result, domains)
    return [_context(analysis, view) for view in _core.contexts_of(result)]
