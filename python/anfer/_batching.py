"""The results of `batchable` and `unfreeze`."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from anfer._report import Condition
from anfer._types import Type

Model = TypeVar("Model")


class Note(NamedTuple):
    """Something that is said of one node."""

    node: str
    op: str
    message: str


@dataclass(frozen=True, repr=False)
class Batchability:
    """Whether each row of each output is what that row of the inputs gives alone.

    Attributes:
        independent: True only if that is proved. It is also the object's truth.
        batch: The name of the batch's size.
        inputs: The axis on which each has the batch, or None if it serves all rows.
        outputs: Likewise, of those whose rows are apart.
        causes: The first nodes at which rows mix, or at which the proof ends.
        assumptions: What the proof takes for granted of inputs and of indices.
    """

    independent: bool
    batch: str
    inputs: dict[str, int | None]
    outputs: dict[str, int | None]
    causes: list[Note]
    assumptions: list[Note]
    _summary: str = field(compare=False)

    def __bool__(self) -> bool:
        return self.independent

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")


@dataclass(frozen=True, repr=False)
class Unfrozen(Generic[Model]):
    """A model for any batch, and what was done to make it.

    Attributes:
        model: A ModelProto if one was given, and otherwise bytes.
        inputs: Their new types.
        outputs: Likewise.
        looped: The nodes that run once for each row.
        recovered: The constants that became formulas of the freed sizes. Each is a guess.
        requirements: What the new model requires of its sizes.
    """

    model: Model
    inputs: dict[str, Type]
    outputs: dict[str, Type]
    looped: list[Note]
    recovered: list[Note]
    requirements: list[Condition]
    _summary: str = field(compare=False)

    def __repr__(self) -> str:
        return self._summary.rstrip("\n")


def batchability_of(report: str, summary: str) -> Batchability:
    found = json.loads(report)
    causes, assumptions = (
        [Note(**each) for each in found[key]] for key in ("causes", "assumptions")
    )
    return Batchability(
        found["independent"],
        found["batch"],
        found["inputs"],
        found["outputs"],
        causes,
        assumptions,
        summary,
    )


def unfrozen_of(model: Model, report: str, summary: str) -> Unfrozen[Model]:
    found = json.loads(report)
    inputs, outputs = (
        {name: Type.parse(text) for name, text in found[key].items()}
        for key in ("inputs", "outputs")
    )
    looped, recovered = ([Note(**each) for each in found[key]] for key in ("looped", "recovered"))
    requirements = [Condition(each["condition"], each["node"]) for each in found["requirements"]]
    return Unfrozen(model, inputs, outputs, looped, recovered, requirements, summary)
