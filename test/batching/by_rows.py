"""ONNX Runtime, run on a row at a time, tells what a batch must give."""

import re

import numpy as np
import onnx
from differential.check import open_session
from onnx import numpy_helper
from support import parse

NUMBERS = {"zero": 0, "one": 1, "three": 3, "first": [0], "second": [1], "third": [2], "last": [-1]}
NUMBERS |= {"unit": np.float32(1), "half": np.float32(0.5), "yes": True}


def weights(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def model(inputs, nodes, outputs="y", opset=18, functions="", **constants):
    """A node has the name of its first output, and only the constants that are used are kept."""
    made = parse(f"g ({inputs}) => ({outputs}) {{ {nodes} }} {functions}", opset)
    pending = [made.graph, *made.functions]
    for graph in pending:
        for node in graph.node:
            node.name = next(name for name in node.output if name)
            pending += [each.g for each in node.attribute if each.HasField("g")]
    words = set(re.findall(r"\w+", nodes))
    for name, value in (NUMBERS | constants).items():
        if name in words:
            made.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return made


def run(made, feed):
    session = open_session(made.SerializeToString())
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


def drawn(made, sizes=(), seed=0):
    """Inputs whose integers are 0 or 1, so that they index most axes."""
    rng, feed = np.random.default_rng(seed), {}
    for declared in made.graph.input:
        tensor = declared.type.tensor_type
        shape = [dict(sizes).get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        numbers = rng.normal(size=shape) if dtype.kind == "f" else rng.integers(0, 2, shape)
        feed[declared.name] = np.asarray(numbers, dtype)
    return feed


def are_close(got, want):
    if got.shape != want.shape or got.dtype != want.dtype:
        return False
    if want.dtype.kind != "f":
        return np.array_equal(got, want)
    return np.allclose(got, want, rtol=1e-3, atol=1e-4, equal_nan=True)


def are_joined(parts, whole, axis):
    """With no axis, each part is the whole."""
    if axis is None:
        return all(are_close(part, whole) for part in parts)
    if any(part.shape != parts[0].shape for part in parts):
        return False
    join = np.stack if parts[0].ndim < whole.ndim else np.concatenate
    return are_close(whole, join(parts, axis))


def rows_of(feed, axes, count):
    """The feed cut into so many parts. An input whose axis is None serves them all."""
    parts = {
        name: [x] * count if axes.get(name) is None else np.split(x, count, axes[name])
        for name, x in feed.items()
    }
    return [{name: parts[name][at] for name in feed} for at in range(count)]


def batch_axes(types, batch="batch"):
    """For each value, the axis whose size has the batch's name in it."""
    return {
        name: next((at for at, size in enumerate(type_.shape) if batch in str(size)), None)
        for name, type_ in types.items()
    }


def operators(made):
    pending, found = [made.graph], []
    for graph in pending:
        for node in graph.node:
            found.append(node.op_type)
            pending += [each.g for each in node.attribute if each.HasField("g")]
    return found


def assert_batches(original, unfrozen, counts=(1, 2, 3), sizes=()):
    """So many of the original's inputs at once give what it gives for each."""
    inputs, outputs = batch_axes(unfrozen.inputs), batch_axes(unfrozen.outputs)
    first = drawn(original, sizes)
    for count in counts:
        feeds = [
            {name: first[name] if inputs[name] is None else x for name, x in feed.items()}
            for feed in (drawn(original, sizes, seed) for seed in range(count))
        ]
        stacked = {
            name: x
            if inputs[name] is None
            else np.concatenate([f[name] for f in feeds], inputs[name])
            for name, x in first.items()
        }
        singles = [run(original, feed) for feed in feeds]
        for name, whole in run(unfrozen.model, stacked).items():
            parts = [single[name] for single in singles]
            assert are_joined(parts, whole, outputs[name]), f"{name} differs at {count}"
