"""Stands in for ``onnx.shape_inference``, with the same arguments, results and exceptions.

Like onnx's, these calls read the defaults of overridable initializers, believe the model's own
annotations where inference finds less, and raise for a faulty model only under ``strict_mode``.
Element types are always checked and values always propagated, so ``check_type`` and ``data_prop``
change nothing.
"""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence

import onnx
from google.protobuf.message import DecodeError
from onnx import helper
from onnx.shape_inference import InferenceError
from onnx.shape_inference import infer_shapes as _infer_with_onnx

from anfer import _core
from anfer._engine import Engine, Path
from anfer._errors import Diagnostic, Error
from anfer._options import encode_path

__all__ = [
    "InferenceError",
    "infer_function_output_types",
    "infer_node_outputs",
    "infer_shapes",
    "infer_shapes_path",
]

_UNREADABLE = frozenset({"not-onnx", "truncated", "damaged", "cannot-read", "cannot-write"})
_AGAINST_THE_SCHEMA = frozenset({"arity", "attribute", "dtype"})
_MOST_COMPARED = 64
_NAME = re.compile(r"[^\W\d]\w*")


def _analyze(model: bytes | Path, strict_mode: bool) -> _core.Result | None:
    """Give the result, or None for a model too faulty to analyse, which onnx would let pass."""
    try:
        result = Engine()._infer(model, {"trust_defaults": True, "trust_annotations": True})
    except Error as error:
        if error.code in _UNREADABLE and isinstance(model, bytes):
            raise ValueError(str(error)) from error
        if error.code in _UNREADABLE or error.code == "recursive-function":
            raise onnx.checker.ValidationError(str(error)) from error
        if strict_mode:
            raise InferenceError(str(error)) from error
        return None
    diagnostics = (Diagnostic(*fields) for fields in result.diagnostics())
    faults = [d for d in diagnostics if d.severity == "error" or d.code == "stale-hint"]
    if faults and strict_mode:
        cause = Error(*faults)
        raise InferenceError(str(cause)) from cause
    return result


def _nodes_within(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nodes_within(attribute.g.node)


def _needs_a_registered_schema(model: onnx.ModelProto, result: _core.Result) -> bool:
    diagnostics = (Diagnostic(*fields) for fields in result.diagnostics())
    unknown = {each.node for each in diagnostics if each.code == "unknown-operator"}
    return bool(unknown) and any(
        # A diagnostic calls a node without a name by its first named output.
        (node.name or next(filter(None, node.output), "")) in unknown
        and onnx.defs.has(node.op_type, node.domain)
        for body in (model.graph, *model.functions)
        for node in _nodes_within(body.node)
    )


def _dims(type_: onnx.TypeProto) -> Iterable[onnx.TensorShapeProto.Dimension]:
    kind = type_.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        return _dims(getattr(type_, kind).elem_type)
    return getattr(type_, kind).shape.dim if kind in ("tensor_type", "sparse_tensor_type") else ()


def _stated_dims(*lists: Iterable[onnx.ValueInfoProto]) -> list[onnx.TensorShapeProto.Dimension]:
    return [dim for infos in lists for info in infos for dim in _dims(info.type)]


def _mark_made_up_names(
    inferred: onnx.GraphProto, given: onnx.GraphProto, sizes: _core.Sizes
) -> None:
    """Tools that infer node by node know by onnx's prefix which names last for one call only."""
    known, _, integers = sizes.arguments()
    names = {*known, *integers}
    taken = {dim.dim_param for dim in _stated_dims(given.input)}
    if names <= taken:
        return
    taken |= {dim.dim_param for dim in _stated_dims(given.value_info, given.output)}
    prefix = "unk__"
    while any(prefix + name in taken for name in names):
        prefix += "_"
    made_up = names - taken
    # A requirement may have put a made-up name in the place of the author's.
    own = sorted(names & taken) if len(names) <= _MOST_COMPARED else []
    equals = {new: old for new in made_up for old in own if sizes.equal(new, old)}
    for dim in _stated_dims(inferred.value_info, inferred.output) if equals else ():
        if dim.dim_param in equals:
            dim.dim_param = equals[dim.dim_param]
    for dim in _stated_dims(inferred.input, inferred.value_info, inferred.output):
        if dim.dim_param and dim.dim_param not in taken:
            dim.dim_param = _NAME.sub(lambda m: prefix * (m[0] in made_up) + m[0], dim.dim_param)


def _without_repeats(model: onnx.ModelProto) -> onnx.ModelProto:
    """Tools that wrap one node list an operand as often as the node uses it, and onnx lets them."""
    for field in ("input", "initializer"):
        entries = getattr(model.graph, field)
        if len(last := {entry.name: at for at, entry in enumerate(entries)}) < len(entries):
            model = onnx.ModelProto.FromString(model.SerializeToString())
            for at in sorted(set(range(len(entries))) - set(last.values()), reverse=True):
                del getattr(model.graph, field)[at]
    return model


def _infer(model: onnx.ModelProto, check_type: bool, strict_mode: bool) -> onnx.ModelProto:
    encoded = _without_repeats(model).SerializeToString()
    result = _analyze(encoded, strict_mode) if model.HasField("graph") else None
    if result is not None and _needs_a_registered_schema(model, result):
        # Only onnx can run the inference functions that were registered with it.
        encoded = _infer_with_onnx(result.annotated(), check_type, strict_mode).SerializeToString()
        result = _analyze(encoded, strict_mode)
    inferred: onnx.ModelProto = onnx.ModelProto.FromString(
        encoded if result is None else result.annotated()
    )
    if result is None:
        return inferred
    _mark_made_up_names(inferred.graph, model.graph, result.sizes())
    # As in onnx, an output that came without a type is among the value_info too.
    for given, typed in zip(model.graph.output, inferred.graph.output, strict=True):
        if typed.type.WhichOneof("value") and not given.type.WhichOneof("value"):
            inferred.graph.value_info.append(typed)
    return inferred


def infer_shapes(
    model: onnx.ModelProto | bytes,
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
) -> onnx.ModelProto:
    """Return a copy of the model with the type and shape of every value written in."""
    if not isinstance(model, onnx.ModelProto | bytes):
        hint = "; for a path, use infer_shapes_path" if isinstance(model, str | os.PathLike) else ""
        raise TypeError(f"expected a ModelProto or bytes, not {type(model).__name__}{hint}")
    if isinstance(model, bytes):
        try:
            model = onnx.load_from_string(model)
        except DecodeError as error:
            raise ValueError(f"the bytes are not an ONNX model: {error}") from error
    for info in model.graph.input if strict_mode else ():
        if info.type.HasField("tensor_type") and not info.type.tensor_type.elem_type:
            raise InferenceError(f"the input {info.name!r} has no element type")
    return _infer(model, check_type, strict_mode)


def infer_shapes_path(
    model_path: Path,
    output_path: Path = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
) -> None:
    """Annotate a model's file, in place unless `output_path` is given. Weights are not loaded."""
    for path in (model_path, output_path):
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"expected a path, not {type(path).__name__}")
    target = os.fspath(output_path) or model_path
    if (result := _analyze(model_path, strict_mode)) is not None:
        try:
            result.save(encode_path(target))
        except Error as error:
            raise onnx.checker.ValidationError(str(error)) from error
    elif not (os.path.exists(target) and os.path.samefile(model_path, target)):
        shutil.copyfile(model_path, target)


def _output_types(
    model: onnx.ModelProto, node: onnx.NodeProto, inputs: Mapping[str, onnx.TypeProto]
) -> dict[str, onnx.TypeProto]:
    """Add the node and its inputs to the model, and infer it."""
    model.graph.node.append(node)
    for name, type_ in inputs.items():
        if name not in node.output:
            model.graph.input.add(name=name, type=type_)
    inferred = infer_shapes(model, strict_mode=True)
    types = {info.name: info.type for info in inferred.graph.value_info}
    # A name that one call makes up would mean another size in the next call.
    given = {dim.dim_param for type_ in inputs.values() for dim in _dims(type_)}
    for dim in (dim for type_ in types.values() for dim in _dims(type_)):
        used = set(_NAME.findall(dim.dim_param)) - {"min", "max"}
        if dim.dim_param not in given and not used <= given:
            dim.ClearField("dim_param")
    return types


def infer_node_outputs(
    schema: onnx.defs.OpSchema,
    node: onnx.NodeProto,
    input_types: dict[str, onnx.TypeProto],
    input_data: dict[str, onnx.TensorProto] | None = None,
    input_sparse_data: dict[str, onnx.SparseTensorProto] | None = None,
    opset_imports: Iterable[onnx.OperatorSetIdProto] | None = None,
    ir_version: int = onnx.IR_VERSION,
) -> dict[str, onnx.TypeProto]:
    """Infer the types of one node's outputs, by name.

    A node that does not fit its schema raises ``ValidationError``, and any other fault
    `InferenceError`.
    """
    if missing := [name for name in node.input if name and name not in input_types]:
        raise KeyError(missing[0])
    versions = {opset.domain: opset.version for opset in opset_imports or ()}
    versions.setdefault(schema.domain, schema.since_version)
    model = onnx.ModelProto(
        ir_version=ir_version,
        opset_import=[helper.make_opsetid(*opset) for opset in versions.items()],
    )
    for name in dict.fromkeys(node.input):
        if input_data and name in input_data:
            model.graph.initializer.append(input_data[name])
            model.graph.initializer[-1].name = name
        elif input_sparse_data and name in input_sparse_data:
            model.graph.sparse_initializer.append(input_sparse_data[name])
            model.graph.sparse_initializer[-1].values.name = name
    try:
        return _output_types(model, node, input_types)
    except InferenceError as error:
        faults = error.__cause__.diagnostics if isinstance(error.__cause__, Error) else ()
        if any(fault.code in _AGAINST_THE_SCHEMA for fault in faults):
            raise onnx.checker.ValidationError(str(error)) from error
        raise


def infer_function_output_types(
    function: onnx.FunctionProto,
    input_types: Sequence[onnx.TypeProto],
    attributes: Sequence[onnx.AttributeProto],
) -> list[onnx.TypeProto]:
    """Infer the types of a function's outputs. An empty TypeProto leaves an input out."""
    names = [f"in{i}" if type_.ByteSize() else "" for i, type_ in enumerate(input_types)]
    call = onnx.NodeProto(
        op_type=function.name,
        domain=function.domain,
        overload=function.overload,
        input=names,
        output=[f"out{i}" for i in range(len(function.output))],
        attribute=attributes,
    )
    model = onnx.ModelProto(
        ir_version=onnx.IR_VERSION, opset_import=function.opset_import, functions=[function]
    )
    inputs = {name: type_ for name, type_ in zip(names, input_types, strict=True) if name}
    types = _output_types(model, call, inputs)
    return [types.get(name, onnx.TypeProto()) for name in call.output]
