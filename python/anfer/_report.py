"""The result of `analyze`."""

from __future__ import annotations

import dataclasses
import functools
import html
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from anfer import _core
from anfer._domains import Domain
from anfer._errors import Diagnostic
from anfer._types import Size, Type
from anfer._walk import Context, Node, contexts_of

_MAX_ROWS = 20


@dataclass(frozen=True)
class Condition:
    """A Python condition on sizes, and the node that it comes from."""

    condition: str
    node: str

    def __str__(self) -> str:
        return self.condition


@dataclass(frozen=True)
class Unknown:
    """A size that no formula of the inputs' sizes gives, with its lower and upper bound."""

    name: str
    node: str
    bounds: tuple[Size, Size]


@dataclass(frozen=True)
class Case:
    """One way through a model that lies inside an ``If``. `condition` may be given as `assume`."""

    condition: str
    outputs: dict[str, Type]
    requirements: list[Condition]
    assumptions: list[Condition]
    ok: bool


@dataclass(frozen=True)
class Layer:
    """A PyTorch module, or one of its submodules.

    Attributes:
        name: As in ``named_modules()``; empty for the module itself.
        kind: The name of its class.
        output: The first tensor that its first call gives, or None if it is never called.
        parameters: The elements of its weights, with those of its own submodules.
        multiply_adds: Those of its first call.
    """

    name: str
    kind: str
    output: Type | None
    parameters: int
    multiply_adds: Size


@dataclass(frozen=True, repr=False)
class Report:
    """What inference found. It is plain data, and can be pickled.

    Every stated fact holds in every successful run that meets the assumptions. No successful run
    violates a requirement. ``report[name]`` is the type of an input, an output or a value.
    `facts` has a dictionary for each of the `domains` that were given, under the same names.
    A tuple has a list there, with a fact for each item. A report with an error has no facts.
    Only the report of a PyTorch module has `layers`.
    """

    inputs: dict[str, Type]
    outputs: dict[str, Type]
    values: dict[str, Type]
    requirements: list[Condition]
    assumptions: list[Condition]
    unknowns: list[Unknown]
    diagnostics: list[Diagnostic]
    _json: str = field(compare=False)
    _summary: str = field(compare=False)
    _knowledge: tuple[list[str], list[str], list[str]] = field(compare=False)
    facts: tuple[dict[str, Any], ...] = ()
    cases: tuple[Case, ...] = ()
    layers: tuple[Layer, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether no diagnostic is an error."""
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)

    def __getitem__(self, name: str) -> Type:
        found = self.inputs.get(name) or self.values.get(name) or self.outputs.get(name)
        if found is None:
            near = _core.did_you_mean(str(name), [*self.inputs, *self.values, *self.outputs])
            raise KeyError(f"{name}{near}" if near else name)
        return found

    def to_json(self) -> str:
        """Give the report as ``anfer infer --json`` prints it."""
        return self._json

    def provably_equal(self, a: Size, b: Size) -> bool:
        """Whether two sizes are equal in every successful run. False means there is no proof."""
        return a is not None and b is not None and self._sizes.equal(a, b)

    def provably_divides(self, divisor: Size, size: Size) -> bool:
        """Whether `size` is a multiple of `divisor` in every successful run."""
        return divisor is not None and size is not None and self._sizes.divides(divisor, size)

    def provably(self, condition: str) -> bool:
        """Whether a condition such as ``"n <= 2*m"`` holds in every successful run."""
        return self._sizes.provably(condition)

    def evaluate(self, size: Size, sizes: Mapping[str, int]) -> int | None:
        """Give the value of a formula at these sizes, or None if they do not decide it."""
        return None if size is None else self._sizes.evaluate(size, dict(sizes))

    def violated(self, sizes: Mapping[str, int]) -> list[Condition]:
        """List the requirements that fail at these sizes.

        A name that the model lacks raises ValueError, if a requirement is left without a value.
        """
        given = dict(sizes)
        known = [*self._knowledge[0], *self._knowledge[2]]
        if (unknown := given.keys() - known) and any(
            self._sizes.holds(each.condition, given) is None for each in self.requirements
        ):
            wrong = min(unknown)
            near = _core.did_you_mean(wrong, known)
            raise ValueError(f"there is no size {wrong!r}{near}; the sizes are {', '.join(known)}")
        return [r for r in self.requirements if self._sizes.holds(r.condition, given) is False]

    @functools.cached_property
    def _sizes(self) -> _core.Sizes:
        return _core.Sizes(*self._knowledge)

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_sizes"}

    def __repr__(self) -> str:
        return "\n".join([self._summary.rstrip("\n"), *map(str, self.diagnostics[:_MAX_ROWS])])

    def _repr_html_(self) -> str:
        return "".join(
            [
                _table("Inputs", self.inputs.items()),
                _table("Outputs", self.outputs.items()),
                _table("Requirements", ((r.condition, r.node) for r in self.requirements)),
                _table("Assumptions", ((a.condition, a.node) for a in self.assumptions)),
                _table("Diagnostics", ((d.severity, d.text) for d in self.diagnostics)),
                _table("Values", self.values.items()),
            ]
        )


def _table(title: str, pairs: Iterable[tuple[object, object]]) -> str:
    rows = list(pairs)
    if len(rows) > _MAX_ROWS:
        rows[_MAX_ROWS:] = [("…", f"{len(rows) - _MAX_ROWS} more")]
    cell = '<td style="text-align:left"><code>{}</code></td>'
    body = "".join(
        "<tr>" + "".join(cell.format(html.escape(str(item))) for item in row) + "</tr>"
        for row in rows
    )
    return f"<table><caption>{title}</caption>{body}</table>" if rows else ""


def type_of_json(entry: dict[str, Any]) -> Type:
    shape = None if entry["shape"] is None else tuple(entry["shape"])
    items = tuple(map(type_of_json, entry.get("items", ())))
    return Type(entry["dtype"], shape, entry.get("kind", "tensor"), items)


def json_of_type(type_: Type) -> dict[str, Any]:
    """Spell a tensor's type, or an unknown one, as the JSON report does."""
    entry = {"dtype": type_.dtype, "shape": type_.shape}
    return entry if type_.kind == "tensor" else {"kind": type_.kind, **entry}


def _case(entry: dict[str, Any]) -> Case:
    return Case(
        entry["condition"],
        {name: type_of_json(each) for name, each in entry["outputs"].items()},
        [Condition(**each) for each in entry["requirements"]],
        [Condition(**each) for each in entry["assumptions"]],
        all(each["severity"] != "error" for each in entry["diagnostics"]),
    )


def _fact(node: Node, domain: Domain[Any]) -> Any:
    type_ = node.type
    if type_ is None or type_.kind != "tuple":
        return node.fact(domain)
    return [node.fact(domain, at) for at in range(len(type_.items))]


def _facts(
    entry: Context, domain: Domain[Any], names: Iterable[str], outputs: list[str]
) -> dict[str, Any]:
    facts = {name: _fact(node, domain) for name in names if (node := entry.find(name))}
    for at, name in enumerate(outputs):
        is_item = len(outputs) > 1
        facts[name] = entry.result.fact(domain, at) if is_item else _fact(entry.result, domain)
    return facts


def report_of(
    result: _core.Result, diagnostics: list[Diagnostic], domains: Sequence[Domain[Any]]
) -> Report:
    """Copy a result of the extension module into plain data."""
    text = result.json()
    report = report_from(json.loads(text), text, diagnostics, result.summary(), result)
    facts: tuple[dict[str, Any], ...] = tuple({} for _ in domains)
    # A path with an error is not analysed, so facts would ignore what happens there.
    if domains and report.ok:
        entry, names = contexts_of(result, domains)[0], report.inputs | report.values
        facts = tuple(_facts(entry, each, names, list(report.outputs)) for each in domains)
    return dataclasses.replace(report, facts=facts) if facts else report


def report_from(
    data: dict[str, Any],
    text: str,
    diagnostics: list[Diagnostic],
    summary: str,
    result: _core.Result,
) -> Report:
    """Make a report of a JSON report, which `text` spells."""
    inputs, outputs, values = (
        {name: type_of_json(entry) for name, entry in data[group].items()}
        for group in ("inputs", "outputs", "values")
    )
    return Report(
        inputs,
        outputs,
        values,
        [Condition(**entry) for entry in data["requirements"]],
        [Condition(**entry) for entry in data["assumptions"]],
        [
            Unknown(entry["name"], entry["node"], tuple(entry["bounds"]))
            for entry in data["unknowns"]
        ],
        diagnostics,
        text,
        summary,
        result.sizes().arguments(),
        cases=tuple(map(_case, data.get("cases", ()))),
    )
