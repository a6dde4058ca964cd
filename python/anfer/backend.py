"""Runs ONNX models on anfer's VM, by the protocol of ``onnx.backend``.

Each call takes ``backend=``: ``"native"``, ``"onnxruntime"``, or an `anfer.Backend`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from anfer import _compilers, _core
from anfer._engine import Engine
from anfer._errors import Error

__all__ = [
    "Backend",
    "PreparedModel",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


def _value(given: Any) -> Any:
    if isinstance(given, list):
        return list(map(_value, given))
    if isinstance(given, onnx.TensorProto):
        given = onnx.numpy_helper.to_array(given)
    return None if given is None else np.asarray(given)


class PreparedModel(base.BackendRep):
    def __init__(self, code: _core.Executable, graph: onnx.GraphProto) -> None:
        defaults = {each.name for each in graph.initializer}
        self._code = code
        self._all_inputs = [each.name for each in graph.input]
        self._required = [name for name in self._all_inputs if name not in defaults]
        self._outputs = base.namedtupledict("Outputs", [each.name for each in graph.output])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Take one array, a sequence of them, or a mapping by name. The outputs have both keys."""
        if not isinstance(inputs, Mapping):
            given = [inputs] if isinstance(inputs, np.ndarray) else list(inputs)
            names = self._required if len(given) == len(self._required) else self._all_inputs
            if len(given) != len(names):
                raise ValueError(f"the model takes {len(self._required)} inputs, not {len(given)}")
            inputs = dict(zip(names, given, strict=True))
        return self._outputs(*self._code.run({name: _value(each) for name, each in inputs.items()}))


class Backend(base.Backend):
    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether every operator of the model can be run."""
        try:
            cls.prepare(model, device, **kwargs)
        except (Error, ValueError):
            return False
        return True

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Compile the model, for inputs of any sizes that its types allow."""
        if not cls.supports_device(device):
            raise ValueError(f"anfer runs on the CPU, not on {device}")
        compiler, name = _compilers.compiler_for(kwargs.get("backend", "native"))
        return PreparedModel(
            compiler.compile(Engine()._infer(model, {"no_assume": True}), name), model.graph
        )

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **kwargs: dict[str, Any],
    ) -> tuple[Any, ...]:
        """Run one node on its inputs, at ``opset_version`` or else the newest."""
        names = [name for name in node.input if name]
        given = (
            dict(inputs) if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        )
        arrays = {name: np.asarray(each) for name, each in given.items()}
        declared = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(each.dtype), each.shape
            )
            for name, each in arrays.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
        version: Any = kwargs.get(
            "opset_version", 1 if node.domain else onnx.defs.onnx_opset_version()
        )
        opsets = [onnx.helper.make_opsetid(node.domain, version)]
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], "node", declared, outputs), opset_imports=opsets
        )
        return cls.prepare(model, device, **kwargs).run(arrays)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
