"""A graph's annotations as single facts, so that two annotated models can be compared."""

from __future__ import annotations

from collections.abc import Iterator

import onnx

Facts = dict[tuple[str, str], int | str]
"""By the value's name and "dtype", "rank" or an axis."""


def _facts_of_type(type_: onnx.TypeProto, names: set[str]) -> Iterator[tuple[str, int | str]]:
    kind = type_.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        yield from _facts_of_type(getattr(type_, kind).elem_type, names)
    elif kind == "map_type":
        yield from _facts_of_type(type_.map_type.value_type, names)
    elif kind in ("tensor_type", "sparse_tensor_type"):
        tensor = getattr(type_, kind)
        if tensor.elem_type:
            yield "dtype", tensor.elem_type
        if tensor.HasField("shape"):
            yield "rank", len(tensor.shape.dim)
        for axis, dim in enumerate(tensor.shape.dim):
            if dim.HasField("dim_value"):
                yield str(axis), dim.dim_value
            elif dim.dim_param in names:
                yield str(axis), dim.dim_param


def facts_of_graph(graph: onnx.GraphProto) -> Facts:
    """Give the stated dtypes and ranks, and the sizes that are numbers or the inputs' names."""
    names = {dim.dim_param for info in graph.input for dim in info.type.tensor_type.shape.dim}
    names.discard("")
    # Readers take an output's own type, whatever a value_info of its name says.
    types = {info.name: info.type for info in (*graph.value_info, *graph.output)}
    return {
        (name, part): fact
        for name, type_ in types.items()
        for part, fact in _facts_of_type(type_, names)
    }
