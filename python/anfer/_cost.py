"""The result of `cost`."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from anfer._types import Size


@dataclass(frozen=True)
class OperatorCost:
    """The figures of all nodes of one operator."""

    nodes: int
    parameters: int
    multiply_adds: Size
    peak_bytes: Size


@dataclass(frozen=True, repr=False)
class Cost(OperatorCost):
    """What a model costs, as numbers or as formulas of its inputs' sizes.

    Attributes:
        weight_bytes: The bytes of all constant tensors, as they are stored.
        operators: The figures by operator.
        uncounted: Each node whose work or memory is missing from the figures, and what is missing.
        cache_bytes_per_token: None unless the model takes caches and gives them back longer.
        multiply_adds_per_token: Likewise, for a run that adds one token.
        cases: For a model inside an ``If``, the cost under each condition.
        fit: If `fit` was given, the free size with its largest value.
    """

    weight_bytes: int
    operators: dict[str, OperatorCost]
    uncounted: list[tuple[str, str]]
    cache_bytes_per_token: Size
    multiply_adds_per_token: Size
    cases: dict[str, Cost]
    fit: dict[str, int] | None
    _summary: str = field(compare=False)

    def __repr__(self) -> str:
        return self._summary.rstrip("\n") or super().__repr__()


def _cost(data: dict[str, Any], summary: str) -> Cost:
    decoder, fit = data.get("decoder", {}), data.get("fit")
    return Cost(
        **data["total"],
        weight_bytes=data["weight_bytes"],
        operators={name: OperatorCost(**row) for name, row in data["operators"].items()},
        uncounted=[(entry["node"], entry["what"]) for entry in data["uncounted"]],
        cache_bytes_per_token=decoder.get("cache_bytes_per_token"),
        multiply_adds_per_token=decoder.get("multiply_adds_per_token"),
        cases={case["condition"]: _cost(case, "") for case in data.get("cases", ())},
        fit=fit and {fit["name"]: fit["value"]},
        _summary=summary,
    )


def cost_of(text: str, summary: str) -> Cost:
    """Read what the extension module has written."""
    return _cost(json.loads(text), summary)
