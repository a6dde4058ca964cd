"""Back ends: what runs the straight-line parts of a program while the VM runs the rest."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from anfer._types import Type as Type

if TYPE_CHECKING:
    import numpy.typing as npt

Array: TypeAlias = "npt.NDArray[Any]"
_NUMPYS_OWN = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|complex\d+")


class Operator(NamedTuple):
    """One of ONNX's operators, named as ``"Conv"`` or ``"domain::Name"``, at an opset version."""

    name: str
    attributes: dict[str, Any]
    version: int


class Step(NamedTuple):
    """An operator, the numbers of its operands (-1 for one that is left out), and its result."""

    operator: Operator
    operands: list[int]
    type: Type


class Segment(NamedTuple):
    """Straight-line code. Values are numbered: inputs, constants, then the steps' results."""

    inputs: list[Type]
    constants: list[Array]
    steps: list[Step]
    outputs: list[int]


class Backend(Protocol):
    """It is offered the operators that take arrays and give one. An exception fails the run."""

    def supports(self, operator: Operator, operands: Sequence[Type]) -> bool:
        """Whether the operator may stand in a segment. The VM runs the others."""

    def convert(self, segment: Segment) -> Callable[[list[Array]], Sequence[Array]]:
        """Make the function from a segment's inputs to its outputs."""


def array_of(dtype: str, shape: Sequence[int], data: bytearray) -> Array | None:
    """Make a NumPy array over the extension module's bytes; None for a tensor of strings."""
    import numpy as np

    if dtype == "string":
        return None
    if is_numpys_own(dtype):
        return np.frombuffer(data, dtype).reshape(shape)
    import onnx

    code = onnx.TensorProto.DataType.Value(dtype.replace("_", "").upper())
    tensor = onnx.TensorProto(data_type=code, dims=shape, raw_data=bytes(data))
    return onnx.numpy_helper.to_array(tensor)


def is_numpys_own(dtype: str | None) -> bool:
    return _NUMPYS_OWN.fullmatch(dtype or "") is not None
