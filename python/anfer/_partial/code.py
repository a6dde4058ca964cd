"""The program that is left to run, typed by the engine's rules as it is written."""

from __future__ import annotations

import enum
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from anfer import _core
from anfer._partial.signals import Lost, Mismatch, Raised, Unsupported
from anfer._types import Type

OPSET = 22
# Gives a value of the type in its attribute, of which nothing else is known.
OPAQUE_VALUE = "python::Value"
# These refusals say that the operator was the wrong one to write, and not that a run fails.
_NOT_WRITABLE = {"arity", "attribute", "dtype", "limit", "operand-kind"}
_HAVE_WORK = {"Conv", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "MatMul", "RNN"}


class Special(enum.Enum):
    """The nodes that apply no operator, each with the `detail` that it has."""

    LITERAL = "the value"
    PARAMETER = "the name and the declared type"
    ITEM = "the position in a tuple"
    UNWRAP = "nothing; it stands for what an optional holds, where that is known to be there"
    SWITCH = "the two graphs"
    LOOP = "the body, and the number of outputs"
    CALL = "a `Call`"
    MARK = "whatever the dialect wants to know the operand's type for"


@dataclass(eq=False, slots=True)
class Operator:
    name: str
    attributes: dict[str, Any]
    outputs: int
    version: int
    number: int


class Known(NamedTuple):
    """A type, as far as it is known in numbers."""

    kind: str
    dtype: int
    shape: Any
    constant: Any
    has_contents: bool
    has_fresh_sizes: bool


class Site(NamedTuple):
    """An operation in the source: its frame and syntax, and its name and scope for the dialect."""

    frame: Any
    syntax: Any
    scope: Any
    label: str = ""


@dataclass(eq=False, slots=True)
class Node:
    """A value of the program.

    Attributes:
        serial: Tells when its contents were computed: the later, the higher.
        is_needed: Keeps it even if nothing uses its value.
    """

    op: Operator | Special
    operands: Sequence[Node]
    type: int
    graph: Graph
    serial: int
    site: Site
    is_needed: bool = False
    detail: Any = None


@dataclass(eq=False, slots=True)
class Graph:
    """A branch, a loop's body or a call, or a stretch that may still become one.

    Attributes:
        outer: The graph whose nodes it may use again; None at the start of a call.
        work: The multiply-adds of a run, as a type that holds their number.
        raises: The classes of the exceptions with which it may end.
        is_speculable: Whether it may be run where the program would not run it.
    """

    outer: Graph | None
    work: int
    nodes: list[Node] = field(default_factory=list)
    parameters: list[Node] = field(default_factory=list)
    results: list[Node] = field(default_factory=list)
    cache: dict[Hashable, Any] = field(default_factory=dict)
    raises: set[type] = field(default_factory=set)
    is_speculable: bool = True
    is_closed: bool = False

    def all_nodes(self) -> Iterator[Node]:
        """Give the nodes, with those of its branches and loops."""
        for node in self.nodes:
            yield node
            for inner in inner_graphs(node):
                yield from inner.all_nodes()


class Call(NamedTuple):
    """A call of a graph that many may share, with what the dialect says of this call."""

    graph: Graph
    name: str
    note: Any


def inner_graphs(node: Node) -> Sequence[Graph]:
    if node.op is Special.SWITCH:
        return node.detail  # type: ignore[no-any-return]
    return node.detail[:1] if node.op is Special.LOOP else ()


@dataclass(eq=False, slots=True)
class Path:
    """What holds on the way taken so far.

    Attributes:
        decided: The truths of flags, for those that are no formula.
        memo: What callers want to keep for as long as this holds.
    """

    typer: _core.Typer
    outer: Path | None = None
    decided: dict[Node, bool] = field(default_factory=dict)
    memo: dict[Hashable, Any] = field(default_factory=dict)

    def fork(self) -> Path:
        return Path(self.typer.copy(), self, dict(self.decided))


class Code:
    """New nodes go into `graph`, and stand where `place`, `scope` and `label` say."""

    def __init__(self, typer: _core.Typer) -> None:
        self.path = Path(typer)
        self.place: tuple[Any, Any] = (None, None)
        self.scope: Any = None
        self.label = ""
        self.serial = 0
        self.assumptions: dict[str, Site] = {}
        self._no_work = typer.literal(0)
        self._operators: dict[Hashable, Operator | None] = {}
        self._literals: dict[Hashable, Node] = {}
        self._known: dict[int, Known] = {}
        self._constants = self.new_graph(None)
        self.graph = self.new_graph(None)

    def new_graph(self, outer: Graph | None) -> Graph:
        return Graph(outer, self._no_work)

    @property
    def site(self) -> Site:
        return Site(*self.place, self.scope, self.label)

    def known(self, type_: int) -> Known:
        if (found := self._known.get(type_)) is None:
            (kind, dtype, shape, _, constant), *rest = self.path.typer.describe(type_)
            found = self._known[type_] = Known(kind, dtype, shape, constant, rest[0], rest[1])
        return found

    def show(self, type_: int) -> Type:
        return self.path.typer.show(self.path.typer.simplified(type_), Type)

    def find_operator(self, name: str, outputs: int = 1, **attributes: Any) -> Operator | None:
        key = (name, outputs, *attributes.items())
        if key not in self._operators:
            version = 1 if "::" in name else OPSET
            number = self.path.typer.declare(name, attributes, outputs, version)
            self._operators[key] = (
                None if number is None else Operator(name, attributes, outputs, version, number)
            )
        return self._operators[key]

    def operator(self, name: str, outputs: int = 1, **attributes: Any) -> Operator:
        found = self.find_operator(name, outputs, **attributes)
        assert found is not None, name
        return found

    def literal(self, value: Any) -> Node:
        """Of None, a number or a NumPy array."""
        is_array = type(value) is np.ndarray
        key: Any = (value.dtype, value.shape, value.tobytes()) if is_array else (type(value), value)
        if key not in self._literals:
            if type(value) is int and not -(2**63) <= value < 2**63:
                raise Unsupported("an integer does not fit in 64 bits")
            type_ = self.path.typer.literal(value)
            self._literals[key] = Node(
                Special.LITERAL, (), type_, self._constants, -1, self.site, detail=value
            )
        return self._literals[key]

    def make(
        self, op: Operator | Special, operands: Sequence[Node], type_: int, detail: Any = None
    ) -> Node:
        """Make a node of the current graph, which the caller puts in its place."""
        self.serial += 1
        return Node(op, operands, type_, self.graph, self.serial, self.site, False, detail)

    def add(
        self, op: Operator | Special, operands: Sequence[Node], type_: int, detail: Any = None
    ) -> Node:
        for operand in operands:
            if operand.graph.is_closed:
                raise Lost("a value that was made in a branch or a loop cannot be followed here")
            if operand.op is Special.UNWRAP:
                self.graph.is_speculable = False
        node = self.make(op, operands, type_, detail)
        self.graph.nodes.append(node)
        return node

    def keep(self, node: Node) -> Node:
        node.is_needed, self.graph.is_speculable = True, False
        return node

    def _typed(self, op: Operator, operands: Sequence[Node], raises: type[Exception]) -> Node:
        typer, types = self.path.typer, [each.type for each in operands]
        type_, more = typer.apply(op.number, types)
        if type_ is None:
            code, message, sizes = more
            if code in _NOT_WRITABLE:
                raise Unsupported(f"{self.label or op.name} is not supported for these types")
            raise Raised(raises(message), self.site, Mismatch(code, tuple(sizes)))
        node = self.add(op, operands, type_)
        if more is not None:
            self.keep(node)
            self.assumptions.update(dict.fromkeys(more, node.site))
            self.graph.raises.add(raises)
        if op.name in _HAVE_WORK:
            self.add_work(typer.multiply_adds(op.number, types, type_))
        return node

    def apply(self, op: Operator, operands: Sequence[Node]) -> Node:
        """Apply an operator to arrays. Their contents may change, so no result is used twice."""
        self.graph.raises.add(RuntimeError)
        return self.keep(self._typed(op, operands, RuntimeError))

    def compute(self, op: Operator, *operands: Node) -> Node:
        """Apply an operator to numbers or sizes. Equal applications give one node."""
        key = (op, *operands)
        node: Node | None = self.cached(key)
        if node is None:
            node = self.graph.cache[key] = self._typed(op, operands, ZeroDivisionError)
        return node

    def cached(self, key: Hashable) -> Any:
        graph: Graph | None = self.graph
        while graph is not None and key not in graph.cache:
            graph = graph.outer
        return None if graph is None else graph.cache[key]

    def item(self, whole: Node, at: int) -> Node:
        return self.add(Special.ITEM, (whole,), self.path.typer.item(whole.type, at), at)

    def opaque(self, type_: Type, *sources: Node) -> Node:
        """Give a value of a type whose sizes are numbers. It is made somehow from the sources."""
        self.graph.is_speculable = False
        op = self.operator(OPAQUE_VALUE, type=type_)
        return self.add(op, sources, self.path.typer.input(type_))

    def combine_work(self, name: str, a: int, b: int) -> int:
        type_, _ = self.path.typer.apply(self.operator(name).number, [a, b])
        return self.path.typer.input("int64") if type_ is None else type_

    def add_work(self, work: int) -> None:
        if work != self._no_work:
            self.graph.work = self.combine_work("Add", self.graph.work, work)

    def splice(self, inner: Graph) -> None:
        """Make its nodes the next of the current graph."""
        for node in inner.nodes:
            node.graph = self.graph
        self.graph.nodes += inner.nodes
        self.graph.raises |= inner.raises
        self.graph.is_speculable &= inner.is_speculable
        self.add_work(inner.work)

    def decide(self, flag: Node) -> bool | None:
        if flag in self.path.decided:
            return self.path.decided[flag]
        if _name_of(flag) == "Not" and flag.operands[0] in self.path.decided:
            return not self.path.decided[flag.operands[0]]
        return self.path.typer.decide(flag.type)

    def suppose(self, flag: Node, truth: bool) -> bool:
        """Go on along the path on which a flag has this truth. False if there is none."""
        for part, wanted in _conjuncts(flag, truth):
            if self.decide(part) is (not wanted) or not self.path.typer.suppose(part.type, wanted):
                return False
            self.path.decided[part] = wanted
        self.path.decided[flag] = truth
        return True

    def require(self, flag: Node, truth: bool, failure: Raised) -> None:
        """Let the runs fail in which the flag does not have this truth."""
        for part, wanted in _conjuncts(flag, truth):
            known = self.decide(part)
            if known is wanted:
                continue
            holds = part if wanted else self.compute(self.operator("Not"), part)
            if known is not None or not self.suppose(part, wanted):
                raise failure
            check = self.operator("anfer::Check", message="a check of the program fails")
            node = self.keep(self.add(check, (holds,), self.literal(None).type))
            node.site = failure.site
            self.graph.raises.add(type(failure.exception))
        self.path.decided[flag] = truth


def _name_of(node: Node) -> str:
    return node.op.name if isinstance(node.op, Operator) else ""


def _conjuncts(flag: Node, truth: bool) -> Iterator[tuple[Node, bool]]:
    """Take a condition apart, since its parts make plainer facts than its formula does."""
    name = _name_of(flag)
    if name == "Not":
        yield from _conjuncts(flag.operands[0], not truth)
    elif name == ("And" if truth else "Or"):
        for part in flag.operands:
            yield from _conjuncts(part, truth)
    else:
        yield flag, truth
