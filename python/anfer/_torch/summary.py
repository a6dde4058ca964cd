"""A module's report for people: a table of its layers."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from anfer._report import Condition, Layer, Report
from anfer._torch.messages import printable
from anfer._types import Size

_MAX_DEPTH = 3
_MAX_FORMULA = 60


def _figure(size: Size, *, is_whole: bool = True) -> str:
    if not isinstance(size, str):
        return "?" if size is None else f"{size:,}"
    return size if is_whole or len(size) <= _MAX_FORMULA else size[: _MAX_FORMULA - 1] + "…"


def _own_name(layer: Layer) -> str:
    return layer.name.rpartition(".")[2]


def _rows(
    layers: Sequence[Layer], depth: int, levels: int, *, is_whole: bool
) -> Iterator[tuple[str, ...]]:
    """Give the rows of siblings, each of which is followed by its parts in `layers`."""
    starts = [at for at, each in enumerate(layers) if each.name.count(".") == depth]
    families = [layers[a:b] for a, b in itertools.pairwise([*starts, len(layers)])]

    def likeness(family: Sequence[Layer]) -> object:
        name = _own_name(family[0])
        figures = [(each.kind, each.output, each.parameters, each.multiply_adds) for each in family]
        return figures, name if is_whole else name.rstrip("0123456789")

    for _, group in itertools.groupby(families, likeness):
        (first, *parts), *others = group
        label = _own_name(first) + (f" to {_own_name(others[-1][0])}, each" if others else "")
        is_called = first.output is not None
        has_work = is_called and first.multiply_adds != 0
        yield (
            "  " * depth + f"{label} ({first.kind})",
            str(first.output) if is_called else "-",
            _figure(first.parameters) if first.parameters else "-",
            _figure(first.multiply_adds, is_whole=is_whole) if has_work else "-",
        )
        # A container that is never called itself is no level of its own.
        if is_whole or levels > is_called:
            yield from _rows(parts, depth + 1, levels - is_called, is_whole=is_whole)


def _table(layers: Sequence[Layer], *, is_whole: bool) -> list[str]:
    body = [
        tuple(map(printable, row)) for row in _rows(layers[1:], 0, _MAX_DEPTH, is_whole=is_whole)
    ]
    rows = [("layer", "output", "parameters", "multiply-adds"), *body] if body else []
    a, b, c = (max((len(row[at]) for row in rows), default=0) for at in range(3))
    lines = [
        f"{name:{a}}  {output:{b}}  {count:>{c}}  {work}" for name, output, count, work in rows
    ]
    model = layers[0]
    work = [f"multiply-adds: {_figure(model.multiply_adds)}"] if model.output else []
    return [*lines, f"parameters: {model.parameters:,}", *work]


def _section(title: str, rows: Sequence[tuple[str, object]]) -> list[str]:
    width = min(max((len(name) for name, _ in rows), default=0), _MAX_FORMULA)
    return (
        [title, *(printable(f"  {name:{width}}  {rest}".rstrip()) for name, rest in rows)]
        if rows
        else []
    )


def _claims(conditions: Sequence[Condition]) -> list[tuple[str, object]]:
    return [(each.condition, each.node) for each in conditions]


def summary_of(report: Report, *, is_whole: bool = False) -> str:
    """Unless it is whole, it folds repeated layers, and leaves out deep ones and long formulas."""
    lines = [
        *_section("inputs", list(report.inputs.items())),
        *_table(report.layers, is_whole=is_whole),
        *_section("outputs", list(report.outputs.items())),
        *_section("requirements", _claims(report.requirements)),
        *_section("assumptions", _claims(report.assumptions)),
    ]
    return "".join(f"{line}\n" for line in lines)
