"""The results of `ranges` and `half`."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from anfer import _core

M = TypeVar("M")
InputRanges: TypeAlias = Mapping[str, Sequence[float | None]]
"""``(low, high)`` by the inputs' names. None is no bound."""


class Interval(NamedTuple):
    """Holds every element that is not NaN. An infinite end is no bound."""

    low: float
    high: float


@dataclass(frozen=True)
class Hazard:
    """Something that may go wrong at a node. Only a function or a text program has lines."""

    code: str
    certain: bool
    message: str
    node: str
    line: int = 0
    column: int = 0


@dataclass(frozen=True, repr=False)
class Ranges(Mapping[str, Interval]):
    """The bounds of the inputs, the outputs and the top-level values, by their names.

    Attributes:
        may_be_nan: The values that are not proved free of NaN.
        hazards: The certain ones first.
        assumptions: What the bounds rest on.
    """

    _bounds: dict[str, Interval]
    may_be_nan: frozenset[str]
    hazards: list[Hazard]
    assumptions: list[str]
    _summary: str = field(compare=False)

    def __getitem__(self, name: str) -> Interval:
        return self._bounds[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")


class HalfCount(NamedTuple):
    """How many nodes are in half precision by a proof, or by the samples, or stay in float32."""

    proved: int
    sampled: int
    kept: int


class Kept(NamedTuple):
    """A node that stays in float32, and why."""

    node: str
    op: str
    code: str
    message: str


@dataclass(frozen=True, repr=False)
class Half(Generic[M]):
    """A model in half precision, and how it was converted.

    Attributes:
        model: A ModelProto for one, and otherwise bytes. None if it was written to a file.
        nodes: Of those that give float32 in the original.
        products: The matrix products and convolutions among them.
        casts: How many values are cast where they were not.
        kept: The nodes that stay in float32.
        sampled: The nodes that are converted without a proof.
        assumptions: What the proofs rest on.
    """

    model: M
    nodes: HalfCount
    products: HalfCount
    casts: int
    kept: list[Kept]
    sampled: list[str]
    assumptions: list[str]
    _summary: str = field(compare=False)

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")


def _interval(low: float | None, high: float | None) -> Interval:
    return Interval(
        -math.inf if low is None else low + 0.0, math.inf if high is None else high + 0.0
    )


def native_domain(
    ranges: InputRanges | None, may_assume: bool = True, threads: int = 1
) -> _core.RangeDomain:
    """Give the inputs' ranges to the extension module."""
    if not isinstance(ranges, Mapping | None):
        raise TypeError(f"`ranges` must map the inputs' names to (low, high), not {ranges!r}")
    ends = {}
    for name, given in (ranges or {}).items():
        try:
            low, high = _interval(*given)
            ends[str(name)] = float(low), float(high)
        except (TypeError, OverflowError):
            raise ValueError(f"the range of {name!r} must be (low, high), not {given!r}") from None
    return _core.RangeDomain(ends, may_assume, threads)


def ranges_of(text: str, summary: str) -> Ranges:
    """Read what the extension module has written."""
    data = json.loads(text)
    hazards = [
        Hazard(**{key: value for key, value in entry.items() if key != "severity"})
        for entry in data["diagnostics"]
        if "certain" in entry
    ]
    bounds = {name: _interval(*ends) for name, ends in data["ranges"].items()}
    return Ranges(bounds, frozenset(data["may_be_nan"]), hazards, data["assumptions"], summary)


def half_of(model: M, text: str, summary: str) -> Half[M]:
    """Read what the extension module has written."""
    data = json.loads(text)
    counts = HalfCount(**data["nodes"]), HalfCount(**data["products"])
    kept = [Kept(**entry) for entry in data["kept"]]
    return Half(model, *counts, data["casts"], kept, data["sampled"], data["assumptions"], summary)
