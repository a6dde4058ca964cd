"""Samples for `simplify`'s check, and ONNX Runtime for the models that the kernels cannot run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from anfer._backends import array_of

if TYPE_CHECKING:
    from onnx import NodeProto

    from anfer._options import Sample

Packed: TypeAlias = "tuple[str, Sequence[int], bytes] | list[Packed]"
"""A tensor as its dtype, shape and bytes, or a list of values."""

_LENGTH_BYTES = 4
_RANDOM = "Random(Normal|Uniform)(Like)?|Bernoulli|Multinomial|Dropout"


def _pack(value: Any) -> Packed:
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [_pack(np.array(list(value))), _pack(np.array(list(value.values())))]
    if isinstance(value, list):
        return [_pack(item) for item in value]
    array = np.asarray(value)
    if array.dtype.kind not in "OSU":
        return array.dtype.name, array.shape, array.astype(array.dtype.newbyteorder("=")).tobytes()
    words = [item if isinstance(item, bytes) else str(item).encode() for item in array.flat]
    data = b"".join(len(word).to_bytes(_LENGTH_BYTES, "little") + word for word in words)
    return "string", array.shape, data


def _unpack(packed: Packed) -> Any:
    if isinstance(packed, list):
        return [_unpack(item) for item in packed]
    dtype, shape, data = packed
    if dtype != "string":
        return array_of(dtype, shape, bytearray(data))
    words, end = [], 0
    while end < len(data):
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(data[end:start], "little")
        words.append(data[start:end].decode())
    return np.array(words, object).reshape(shape)


def pack_samples(samples: Sample | Sequence[Sample]) -> list[dict[str, Packed]]:
    """Give the samples to the extension module."""
    packed = []
    for sample in [samples] if isinstance(samples, Mapping | str | os.PathLike) else samples:
        if isinstance(sample, Mapping):
            packed.append({name: _pack(value) for name, value in sample.items()})
            continue
        stored = np.load(sample)
        if isinstance(stored, np.ndarray):
            raise ValueError(f"{os.fspath(sample)!r} is no .npz file")
        with stored:
            packed.append({name: _pack(stored[name]) for name in stored.files})
    return packed


def _seed(nodes: Iterable[NodeProto], opset: int) -> None:
    from onnx import helper

    for node in nodes:
        for attribute in node.attribute:
            _seed(attribute.g.node, opset)
        is_random = node.domain in ("", "ai.onnx") and re.fullmatch(_RANDOM, node.op_type)
        if not is_random or any(attribute.name == "seed" for attribute in node.attribute):
            continue
        if node.op_type != "Dropout":
            node.attribute.append(helper.make_attribute("seed", 1.0))
        elif opset >= 12:
            node.attribute.append(helper.make_attribute("seed", 1))


def _seeded(model: bytes) -> bytes:
    import onnx

    parsed = onnx.ModelProto.FromString(model)
    opsets = [each.version for each in parsed.opset_import if each.domain in ("", "ai.onnx")]
    for nodes in (parsed.graph.node, *(function.node for function in parsed.functions)):
        _seed(nodes, max(opsets, default=0))
    encoded: bytes = parsed.SerializeToString()
    return encoded


class Session:
    """Runs a model as it is written. Its random operators draw the same numbers in every run."""

    def __init__(self, model: bytes, folder: bytes) -> None:
        self._is_random = re.search(_RANDOM.encode(), model) is not None
        self._model = _seeded(model) if self._is_random else model
        self._folder = folder
        self._session = self._open()

    def _open(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        if self._folder:
            key = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(key, os.fsdecode(self._folder))
        providers = ["CPUExecutionProvider"]
        return onnxruntime.InferenceSession(self._model, options, providers=providers)

    def __call__(self, inputs: Mapping[str, Packed]) -> Packed:
        # A generator starts again only in a new session.
        session = self._session or self._open()
        self._session = None if self._is_random else session
        known = {
            each.name for each in session.get_inputs() + session.get_overridable_initializers()
        }
        feed = {name: _unpack(value) for name, value in inputs.items() if name in known}
        return _pack(session.run(None, feed))
