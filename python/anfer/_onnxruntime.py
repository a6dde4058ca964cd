"""The back end that runs segments in ONNX Runtime."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from anfer._backends import Array, Operator, Segment, Step, is_numpys_own
from anfer._types import Type

_IR_VERSION = 10
# ONNX Runtime takes these through doubles, or lets the processor trap on an overflow.
_DIFFERENT_FOR_INTEGERS = ("Div", "Mod", "Pow", "ReduceMean", "ReduceProd", "ReduceSum")
# It skips NaN, gives 0 for the mean of nothing, and has no floored remainder.
_DIFFERENT_FOR_FLOATS = ("ArgMax", "ArgMin", "Mod", "ReduceMax", "ReduceMean", "ReduceMin")


def _declared(value: int, type_: Type) -> onnx.ValueInfoProto:
    code = helper.np_dtype_to_tensor_dtype(np.dtype(type_.dtype))
    return helper.make_tensor_value_info(f"v{value}", code, None)


def _serialized(graph: onnx.GraphProto, steps: Sequence[Step]) -> bytes:
    versions = {_domain(step.operator): step.operator.version for step in steps}
    opsets = [helper.make_opsetid(*each) for each in versions.items()]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    encoded: bytes = model.SerializeToString()
    return encoded


def _node(step: Step, result: int) -> onnx.NodeProto:
    domain, _, name = step.operator.name.rpartition("::")
    inputs = ["" if each < 0 else f"v{each}" for each in step.operands]
    node = helper.make_node(name, inputs, [f"v{result}"], domain=domain)
    for key, value in step.operator.attributes.items():
        if key.startswith("_"):
            continue
        given = onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        kind = onnx.AttributeProto.INTS if isinstance(given, tuple) and not given else None
        node.attribute.append(helper.make_attribute(key, given, attr_type=kind))
    return node


def _model(segment: Segment, steps: range, outputs: Sequence[int]) -> tuple[bytes, list[int]]:
    """Give a model of some steps, and the values that it must be fed."""
    first = len(segment.inputs) + len(segment.constants)
    # The constants have none.
    types = dict(enumerate(segment.inputs))
    types.update(enumerate((step.type for step in segment.steps), first))
    chosen = segment.steps[steps.start : steps.stop]
    operands = {each for step in chosen for each in step.operands}
    used = sorted(each for each in operands if 0 <= each < first + steps.start)
    fed = [each for each in used if each in types]
    constants = [
        onnx.numpy_helper.from_array(segment.constants[each - len(segment.inputs)], f"v{each}")
        for each in used
        if each not in types
    ]
    graph = helper.make_graph(
        [_node(segment.steps[at], first + at) for at in steps],
        "segment",
        [_declared(each, types[each]) for each in fed],
        [_declared(each, types[each]) for each in outputs],
        constants,
    )
    return _serialized(graph, chosen), fed


def _domain(operator: Operator) -> str:
    return operator.name.rpartition("::")[0]


def _session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    # Its rewrites change roundings, and a pool of threads for each segment would be too many.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@functools.lru_cache(maxsize=4096)
def _gives_an_array(model: bytes) -> bool:
    try:
        (output,) = _session(model).get_outputs()
    except Exception:  # ONNX Runtime's exceptions have no narrower base.
        return False
    dtype = output.type.removeprefix("tensor(").removesuffix(")")
    return dtype in ("float", "double") or is_numpys_own(dtype)


class _Runner:
    """A model has one version of each domain, so a segment that mixes them becomes several."""

    def __init__(self, segment: Segment) -> None:
        self._segment = segment

    @functools.cached_property
    def _parts(self) -> list[tuple[Any, list[int], list[int]]]:
        segment, parts = self._segment, []
        first = len(segment.inputs) + len(segment.constants)
        starts, versions = [0], dict[str, int]()
        for at, (operator, _, _) in enumerate(segment.steps):
            if versions.setdefault(_domain(operator), operator.version) != operator.version:
                starts.append(at)
                versions = {_domain(operator): operator.version}
        for start, stop in zip(starts, [*starts[1:], len(segment.steps)], strict=True):
            later = {
                *segment.outputs,
                *(each for step in segment.steps[stop:] for each in step.operands),
            }
            outputs = [each for each in range(first + start, first + stop) if each in later] or [
                first + stop - 1
            ]
            model, fed = _model(segment, range(start, stop), outputs)
            parts.append((_session(model), fed, outputs))
        return parts

    def __call__(self, inputs: list[Array]) -> list[Array]:
        values = dict(enumerate(inputs))
        for session, fed, outputs in self._parts:
            values.update(
                zip(
                    outputs,
                    session.run(None, {f"v{each}": values[each] for each in fed}),
                    strict=True,
                )
            )
        return [values[each] for each in self._segment.outputs]


class OnnxRuntime:
    def supports(self, operator: Operator, operands: Sequence[Type]) -> bool:
        """Only trying tells which types ONNX Runtime has a kernel for."""
        given = [each for each in operands if each.kind == "tensor"]
        has_strings = any(value is None for value in operator.attributes.values())
        if has_strings or not all(is_numpys_own(each.dtype) for each in given):
            return False
        is_float = bool(given) and np.dtype(given[0].dtype).kind == "f"
        if operator.name in (_DIFFERENT_FOR_FLOATS if is_float else _DIFFERENT_FOR_INTEGERS):
            return False
        places = iter(range(len(given)))
        step = Step(
            operator,
            [next(places) if each.kind == "tensor" else -1 for each in operands],
            Type(None, None),
        )
        inputs = [_declared(at, each) for at, each in enumerate(given)]
        graph = helper.make_graph(
            [_node(step, len(given))], "probe", inputs, [onnx.ValueInfoProto(name=f"v{len(given)}")]
        )
        return _gives_an_array(_serialized(graph, [step]))

    def convert(self, segment: Segment) -> Callable[[list[Array]], Sequence[Array]]:
        return _Runner(segment)
