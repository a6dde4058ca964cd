"""What each submodule gave first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import torch

from anfer import _core
from anfer._partial.code import Code, Graph, Node, Special
from anfer._partial.writer import SIDES
from anfer._report import Layer
from anfer._torch.state import TorchRun
from anfer._types import Size, Type

_UNKNOWN = Type(None, None, "unknown")


class _Sighting(NamedTuple):
    """A call of a module. `typed` is its result as the typer has it, if it is a tensor."""

    number: int
    typed: int | None
    type: Type
    work: int | None
    is_certain: bool


def completed(typed: Type, inferred: Type | None) -> Type:
    """The typer knows each path's facts, and the engine solves loops. Both are right."""
    if inferred is None or typed.shape is None or inferred.shape is None:
        return typed._replace(elements=())
    pairs = zip(typed.shape, inferred.shape, strict=True)
    return Type(typed.dtype, tuple(b if a is None else a for a, b in pairs))


def _common(a: Type, b: Type) -> Type:
    if a.dtype != b.dtype:
        return _UNKNOWN
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return a._replace(shape=None)
    return a._replace(
        shape=tuple(x if x == y else None for x, y in zip(a.shape, b.shape, strict=True))
    )


class _Finder:
    """Walks the written graphs and the engine's contexts side by side."""

    def __init__(self, code: Code, positions: dict[Node, int]) -> None:
        self._code, self._positions = code, positions
        self._found: dict[int, dict[int, _Sighting]] = {}
        self._shown: dict[int, Type] = {}

    def firsts(self, graph: Graph, context: _core.ContextView) -> dict[int, _Sighting]:
        """Give what holds of the first call of each module, whichever call that is."""
        if context.id() not in self._found:
            found = self._found[context.id()] = {}
            for each in self._walk(graph, context.nodes()):
                earlier = found.setdefault(each.number, each)
                if not earlier.is_certain:
                    found[each.number] = self._either(earlier, each)._replace(
                        is_certain=each.is_certain
                    )
        return self._found[context.id()]

    def _show(self, typed: int) -> Type:
        if typed not in self._shown:
            self._shown[typed] = self._code.show(typed)._replace(elements=())
        return self._shown[typed]

    def _either(self, a: _Sighting, b: _Sighting, flag: Node | None = None) -> _Sighting:
        typed, type_ = a.typed if a.typed == b.typed else None, _common(a.type, b.type)
        if flag and a.typed is not None and b.typed is not None and type_.shape is not None:
            typed = self._code.path.typer.join(flag.type, a.typed, b.typed)
            type_ = completed(self._show(typed), type_)
        work = (
            None
            if a.work is None or b.work is None
            else self._code.combine_work("Max", a.work, b.work)
        )
        return _Sighting(a.number, typed, type_, work, a.is_certain and b.is_certain)

    def _walk(self, graph: Graph, views: list[_core.NodeView]) -> Iterator[_Sighting]:
        for node in graph.nodes:
            if node.op is Special.MARK:
                typed = node.operands[0].type if node.operands else None
                type_ = _UNKNOWN if typed is None else self._show(typed)
                if type_.shape and None in type_.shape:
                    type_ = completed(type_, views[self._positions[node]].type(Type))
                yield _Sighting(node.detail.number, typed, type_, node.detail.work, True)
            elif node.op is Special.CALL:
                for callee in views[self._positions[node]].callees():
                    for number, *rest in self.firsts(node.detail.graph, callee).values():
                        yield _Sighting(node.detail.note(number), *rest)  # type: ignore[arg-type]
            elif node.op is Special.SWITCH:
                yield from self._in_branches(node, views[self._positions[node]].callees())
            elif node.op is Special.LOOP:
                for callee in views[self._positions[node]].callees():
                    for each in self.firsts(node.detail[0], callee).values():
                        yield each._replace(is_certain=False)

    def _in_branches(self, node: Node, callees: list[_core.ContextView]) -> Iterator[_Sighting]:
        contexts = {each.name(): each for each in callees}
        then, otherwise = (
            self.firsts(graph, contexts[name]) if name in contexts else {}
            for graph, name in zip(node.detail, SIDES, strict=True)
        )
        for number, each in (then | otherwise).items():
            if number in then and number in otherwise:
                yield self._either(then[number], each, node.operands[0])
            else:
                yield each._replace(is_certain=each.is_certain and len(contexts) == 1)


def layers_of(
    run: TorchRun, entry: Graph, context: _core.ContextView, positions: dict[Node, int]
) -> list[Layer]:
    """List the modules as `named_modules` does, the model itself first."""
    firsts = _Finder(run.code, positions).firsts(entry, context)
    works: dict[int | None, Size] = {None: None}
    layers = []
    counts = _parameter_counts(run)
    for name, module in run.tree.modules[0].named_modules():
        first = firsts.get(run.tree.numbers[id(module)])
        if first is not None and first.work not in works:
            elements = run.code.show(first.work).elements  # type: ignore[arg-type]
            works[first.work] = elements[0] if elements else None  # type: ignore[assignment]
        layers.append(
            Layer(
                name,
                type(module).__name__,
                first and first.type,
                counts[id(module)],
                first and works[first.work],
            )
        )
    return layers


def _parameter_counts(run: TorchRun) -> dict[int, int]:
    """A weight that two parts of a module share counts once."""
    weights: dict[int, dict[int, int]] = {}

    def weights_of(module: object) -> dict[int, int]:
        if id(module) not in weights:
            own = vars(module)
            found = weights[id(module)] = {
                id(each): 0 if torch.nn.parameter.is_lazy(each) else each.numel()
                for each in own["_parameters"].values()
                if each is not None
            }
            for child in filter(lambda each: each is not None, own["_modules"].values()):
                found.update(weights_of(child))
        return weights[id(module)]

    weights_of(run.tree.modules[0])
    return {key: sum(each.values()) for key, each in weights.items()}
