"""Building a program graph by graph. docs/text-format.md gives the meaning of its parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from anfer import _core
from anfer._types import Attribute, Type

NOWHERE = 2**32 - 1


@dataclass(frozen=True)
class Ref:
    """A value of a program that is being built."""

    _script: _core.Script
    _id: int


class Builder:
    """Builds a program for `analyze` and `walk`. Its graphs may be filled in any order.

    Wherever a value is expected, a `Ref`, a `Graph`, a number, a string, None or a NumPy array
    serves.
    """

    def __init__(self) -> None:
        self._script = _core.Script()
        self._sources: dict[tuple[str, str], int] = {}
        self._place = NOWHERE

    def at(self, path: str, text: str, start: int, end: int) -> None:
        """Place what is added from now on at ``text[start:end]``, which messages then quote."""
        if (path, text) not in self._sources:
            self._sources[path, text] = self._script.source(path, text)
        offset, length = len(text[:start].encode()), len(text[start:end].encode())
        self._place = self._script.location(self._sources[path, text], 0, offset, length)

    def graph(
        self, name: str, parent: Graph | None = None, *, block: bool = False, fused: bool = False
    ) -> Graph:
        """Add a graph.

        Args:
            name: For messages.
            parent: The graph that it is nested in, and whose values it may use.
            block: It is a branch or a loop's body, which chains of calls leave out.
            fused: A back end runs a call to it as one operation.
        """
        outer = None if parent is None else self._own(parent._script, parent._id)
        return Graph(self, self._script.graph(name, self._place, outer, block, fused, False))

    def operator(
        self,
        name: str,
        attributes: Mapping[str, Attribute] | None = None,
        outputs: int = 1,
        version: int = 0,
    ) -> Ref:
        """Give an operator or a builtin as a value. Several outputs are a tuple."""
        return Ref(
            self._script, self._script.primitive(name, dict(attributes or {}), outputs, version)
        )

    def build(self, entry: Graph, name: str = "program") -> _core.Program:
        """Check the program and give it. The builder is then empty."""
        program = self._script.finish(self._own(entry._script, entry._id), name)
        self._script, self._sources, self._place = _core.Script(), {}, NOWHERE
        return program

    def _own(self, script: _core.Script, number: int) -> int:
        if script is not self._script:
            raise ValueError("this belongs to another program")
        return number

    def _node(self, value: Any) -> int:
        if isinstance(value, Ref):
            return self._own(value._script, value._id)
        if isinstance(value, Graph):
            return self._script.function(self._own(value._script, value._id))
        if hasattr(value, "dtype"):
            return self._script.array_copy(value)
        if value is None or isinstance(value, int | float | str):
            return self._script.constant(value)
        raise TypeError(f"a program cannot hold a {type(value).__name__}")


class Graph:
    """One graph of a program that is being built. Its applications all run, in order."""

    def __init__(self, builder: Builder, number: int) -> None:
        self._builder, self._script, self._id = builder, builder._script, number

    def parameter(self, name: str, type_: Type | str | None = None, default: Any = ...) -> Ref:
        """Add a parameter. The entry is analysed with its parameters' types."""
        builder = self._builder
        fallback = None if default is ... else builder._node(default)
        graph = builder._own(self._script, self._id)
        return Ref(
            self._script, self._script.parameter(graph, name, builder._place, type_, fallback)
        )

    def call(self, callee: Ref | Graph | str, *arguments: Any, name: str = "") -> Ref:
        """Apply a function, or the operator or builtin of a name. `name` names the result."""
        builder = self._builder
        graph = builder._own(self._script, self._id)
        function = builder._node(builder.operator(callee) if isinstance(callee, str) else callee)
        operands = [builder._node(each) for each in arguments]
        node = self._script.apply(graph, function, operands, builder._place)
        self._script.name(node, name)
        return Ref(self._script, node)

    def returns(self, result: Any, names: Sequence[str] = ()) -> None:
        """Set the result. The entry may name it, or each item of a tuple."""
        graph = self._builder._own(self._script, self._id)
        self._script.set_result(graph, self._builder._node(result), list(names))
