"""What each submodule gave first, as the engine has found it, and the table of them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch

from anfer import _core
from anfer._partial.code import Graph, Node, Special
from anfer._partial.writer import SIDES
from anfer._report import Layer
from anfer._torch.messages import printable
from anfer._types import Size, Type

if TYPE_CHECKING:
    from anfer._torch.dialect import Dialect

_UNKNOWN = Type(None, None, "unknown")
_MAX_DEPTH = 3
_MAX_FORMULA = 60


class _Sighting(NamedTuple):
    number: int
    type: Type
    work: int | None
    is_certain: bool


class _Finder:
    """Walks the written graphs and the engine's contexts side by side."""

    def __init__(self, positions: dict[Node, int]) -> None:
        self._positions = positions
        self._found: dict[int, list[_Sighting]] = {}

    def sightings(self, graph: Graph, context: _core.ContextView) -> list[_Sighting]:
        if context.id() not in self._found:
            self._found[context.id()] = list(self._walk(graph, context.nodes()))
        return self._found[context.id()]

    def _walk(self, graph: Graph, views: list[_core.NodeView]) -> Iterator[_Sighting]:
        for node in graph.nodes:
            if node.op is Special.MARK:
                view = views[self._positions[node]] if node.operands else None
                if view is None or view.is_reached():
                    type_ = view and view.type(Type)
                    yield _Sighting(node.detail.number, type_._replace(elements=()) if type_ else _UNKNOWN, node.detail.work, True)
            elif node.op is Special.CALL:
                shift = node.detail.note
                for callee in views[self._positions[node]].callees():
                    for number, *rest in self.sightings(node.detail.graph, callee):
                        yield _Sighting(shift(number), *rest)  # type: ignore[arg-type]
            elif node.op is Special.SWITCH or node.op is Special.LOOP:
                for callee in views[self._positions[node]].callees():
                    inner = node.detail[SIDES.index(callee.name()) if node.op is Special.SWITCH else 0]
                    for each in self.sightings(inner, callee):
                        yield each._replace(is_certain=False)


def _common(a: Type, b: Type) -> Type:
    if a.dtype != b.dtype:
        return _UNKNOWN
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return a._replace(shape=None)
    return a._replace(shape=tuple(x if x == y else None for x, y in zip(a.shape, b.shape, strict=True)))


def layers_of(run: Dialect, entry: Graph, context: _core.ContextView, positions: dict[Node, int]) -> list[Layer]:
    """List the modules as `named_modules` does, the model itself first."""
    firsts: dict[int, _Sighting] = {}
    for each in _Finder(positions).sightings(entry, context):
        earlier = firsts.setdefault(each.number, each)
        if not earlier.is_certain:
            # Which call is the first depends on the path.
            work = earlier.work if earlier.work == each.work else None
            firsts[each.number] = _Sighting(each.number, _common(earlier.type, each.type), work, each.is_certain)
    works: dict[int | None, Size] = {None: None}
    layers = []
    counts = _parameter_counts(run)
    for name, module in run.tree.modules[0].named_modules():
        first = firsts.get(run.tree.numbers[id(module)])
        if first is not None and first.work not in works:
            elements = run.code.show(first.work).elements  # type: ignore[arg-type]
            works[first.work] = elements[0] if elements else None  # type: ignore[assignment]
        layers.append(Layer(name, type(module).__name__, first and first.type, counts[id(module)], first and works[first.work]))
    return layers


def _parameter_counts(run: Dialect) -> dict[int, int]:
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


def _figure(size: Size, most: int | None = _MAX_FORMULA) -> str:
    if isinstance(size, int):
        return f"{size:,}"
    return "?" if size is None else size if most is None or len(size) <= most else size[: most - 1] + "…"


def _rows(layers: Sequence[Layer], depth: int) -> Iterator[tuple[str, ...]]:
    """Give the rows of siblings, each of which is followed by its parts in `layers`."""
    starts = [at for at, each in enumerate(layers) if each.name.count(".") == depth]
    families = [layers[a:b] for a, b in itertools.pairwise([*starts, len(layers)])]

    def alike(family: Sequence[Layer]) -> object:
        is_numbered = family[0].name.rpartition(".")[2][-1:].isdigit()
        return [(e.kind, e.output, e.parameters, e.multiply_adds) for e in family], is_numbered or family[0].name

    for _, group in itertools.groupby(families, alike):
        (first, *parts), *others = group
        label = first.name.rpartition(".")[2]
        if others:
            label += f" … {others[-1][0].name.rpartition('.')[2]}, each"
        is_called = first.output is not None
        yield (
            "  " * depth + f"{label} ({first.kind})",
            str(first.output) if is_called else "-",
            _figure(first.parameters) if first.parameters else "-",
            _figure(first.multiply_adds) if is_called and first.multiply_adds != 0 else "-",
        )
        # A container that is never called itself is no level of its own.
        if depth + 1 < _MAX_DEPTH or not is_called:
            yield from _rows(parts, depth + 1)


def table_of(layers: Sequence[Layer]) -> list[str]:
    model = layers[0]
    rows = [("Layer", "Output", "Parameters", "Multiply-adds"), *_rows(layers[1:], 0)]
    rows = [tuple(map(printable, row)) for row in rows]
    widths = [max(len(row[at]) for row in rows) for at in range(3)]
    lines = [f"{a:{widths[0]}}  {b:{widths[1]}}  {c:>{widths[2]}}  {d}" for a, b, c, d in rows]
    totals = [f"Parameters: {model.parameters:,}", f"Multiply-adds: {_figure(model.multiply_adds, None)}"]
    return [*lines, "", *totals] if len(lines) > 1 else totals
