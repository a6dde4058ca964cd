"""The results of `diff` and `profile`."""

from __future__ import annotations

import json
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeAlias, TypeVar

from anfer._types import Size

T = TypeVar("T")
Range: TypeAlias = int | Sequence[int]
"""One number, ``(low, high)`` or ``(low, optimum, high)``."""


class Example(NamedTuple):
    """A call that shows a break: the inputs' shapes, and the values of those that choose a case."""

    shapes: dict[str, tuple[int, ...]]
    values: dict[str, int]


@dataclass(frozen=True)
class Difference:
    """One way in which a new model differs. `example` is None where every call shows it."""

    kind: Literal["break", "undecided", "change"]
    code: str
    subject: str
    message: str
    example: Example | None


@dataclass(frozen=True, repr=False)
class Diff:
    """Whether a new model can replace an old one.

    Attributes:
        differences: The breaks, then what is undecided, then the other changes.
        cost: Each figure's old and new value, both in the old model's names.
    """

    differences: list[Difference]
    cost: dict[str, tuple[Size, Size]]
    _summary: str = field(compare=False)

    @property
    def breaks(self) -> list[Difference]:
        """The differences that make the command exit with 1."""
        return [each for each in self.differences if each.kind == "break"]

    @property
    def undecided(self) -> list[Difference]:
        """The differences that have neither a proof nor a witness."""
        return [each for each in self.differences if each.kind == "undecided"]

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")


@dataclass(frozen=True)
class Ends(Generic[T]):
    """Something at the minimum, the optimum and the maximum of a profile."""

    min: T
    opt: T
    max: T


@dataclass(frozen=True, repr=False)
class Profile:
    """The input shapes of a TensorRT optimization profile.

    Attributes:
        sizes: The values of each size.
        inputs: The shapes of each input that is not static.
        trtexec: Arguments for ``trtexec``; None if there are none, or it cannot spell them.
        onnxruntime: Likewise, options for ONNX Runtime's TensorRT provider.
        notes: Where the sizes are not as asked, and why.
    """

    sizes: dict[str, Ends[int]]
    inputs: dict[str, Ends[tuple[int, ...]]]
    trtexec: list[str] | None
    onnxruntime: dict[str, str] | None
    notes: list[str]
    _summary: str = field(compare=False)

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")


def diff_of(text: str, summary: str) -> Diff:
    """Read what the extension module has written."""
    data = json.loads(text)
    for entry in data["differences"]:
        if example := entry["example"]:
            shapes = {name: tuple(shape) for name, shape in example["shapes"].items()}
            entry["example"] = Example(shapes, example["values"])
    cost = {name: (both["old"], both["new"]) for name, both in data["cost"].items()}
    return Diff([Difference(**entry) for entry in data["differences"]], cost, summary)


def native_ranges(ranges: Mapping[str, Range]) -> list[tuple[str, int, int, int | None]]:
    """Give the ranges to the extension module."""
    native = []
    for name, given in ranges.items():
        try:
            numbers = [*map(operator.index, given if isinstance(given, Sequence) else [given])]
        except TypeError:
            numbers = []
        if not 1 <= len(numbers) <= 3 or any(number.bit_length() > 63 for number in numbers):
            wanted = "a number, (low, high) or (low, optimum, high)"
            raise ValueError(f"the range of {name!r} must be {wanted}, not {given!r}")
        native.append((name, numbers[0], numbers[-1], numbers[1] if len(numbers) == 3 else None))
    return native


def profile_of(text: str, summary: str) -> Profile:
    """Read what the extension module has written."""
    data = json.loads(text)
    sizes = {name: Ends(**ends) for name, ends in data["sizes"].items()}
    inputs = {
        name: Ends(tuple(ends["min"]), tuple(ends["opt"]), tuple(ends["max"]))
        for name, ends in data["inputs"].items()
    }
    return Profile(sizes, inputs, data["trtexec"], data["onnxruntime"], data["notes"], summary)
