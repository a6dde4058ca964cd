"""Holds stated bounds against the values that ONNX Runtime computes."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from support import run_in_onnxruntime, session_of


class Net:
    """Builds a model node by node. An array or a number as an operand becomes a weight."""

    def __init__(self, opset=18, dtype=np.float32):
        self.opset, self.dtype = opset, np.dtype(dtype)
        self.nodes, self.inputs, self.weights = [], [], []

    def input(self, name, shape, dtype=None):
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype))
        self.inputs.append(helper.make_tensor_value_info(name, code, shape))
        return name

    def name_of(self, operand):
        if isinstance(operand, str):
            return operand
        if isinstance(operand, list):
            operand = np.array(operand, np.int64)
        elif not isinstance(operand, np.ndarray | np.generic):
            operand = np.array(operand, self.dtype)
        self.weights.append(numpy_helper.from_array(np.asarray(operand), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __getattr__(self, op):
        def apply(*operands, outputs=1, **attributes):
            name = f"{op}{len(self.nodes)}"
            results = [f"{name}_{at}" for at in range(outputs)]
            inputs = list(map(self.name_of, operands))
            self.nodes.append(helper.make_node(op, inputs, results, name, **attributes))
            return results[0] if outputs == 1 else results

        return apply

    def model(self, *outputs):
        """Without names, every value is an output."""
        names = outputs or [name for node in self.nodes for name in node.output]
        infos = [onnx.ValueInfoProto(name=name) for name in names]
        graph = helper.make_graph(self.nodes, "g", self.inputs, infos, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(each, 1) for each in {n.domain for n in self.nodes} - {""}]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def contradictions(model, stated, *feeds):
    """The outputs that leave their bounds, or hold a NaN that was ruled out."""
    faults = []
    session = session_of(model)
    names = [output.name for output in model.graph.output]
    for name, value in (
        pair for feed in feeds for pair in zip(names, session.run(names, feed), strict=True)
    ):
        numbers = value[~np.isnan(value)]
        if numbers.size < value.size and name not in stated.may_be_nan:
            faults.append(f"{name} holds NaN")
        low, high = stated[name]
        if numbers.size and not low <= numbers.min().item() <= numbers.max().item() <= high:
            faults.append(f"{name}: stated {low, high}, ran {numbers.min(), numbers.max()}")
    return faults


def run_rounding(model, feed):
    """Runs a converted model in float32, and rounds each float16 value as a GPU would.

    ONNX Runtime's own float16 operators mostly keep more bits, which would hide an overflow.
    """
    model = onnx.shape_inference.infer_shapes(model)
    _widen(model.graph)
    return run_in_onnxruntime(model, feed)


def _widen(graph):
    half, single = TensorProto.FLOAT16, TensorProto.FLOAT
    infos = [*graph.value_info, *graph.output]
    halves = {info.name for info in infos if info.type.tensor_type.elem_type == half}
    del graph.value_info[:]
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == half:
            wide = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(wide, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == half:
            attribute.i = single
        if attribute.HasField("g"):
            _widen(attribute.g)
    nodes = []
    for node in graph.node:
        nodes.append(node)
        for at, name in enumerate(node.output):
            if name in halves:
                node.output[at] = f"{name}:exact"
                nodes.append(helper.make_node("Cast", [f"{name}:exact"], [f"{name}:half"], to=half))
                nodes.append(helper.make_node("Cast", [f"{name}:half"], [name], to=single))
    rounded = onnx.GraphProto(node=nodes)
    del graph.node[:]
    graph.node.extend(rounded.node)


def layer_norm(net, x, gain, spelled=True):
    if not spelled:
        return net.LayerNormalization(x, gain, gain / 8)
    centered = net.Sub(x, net.ReduceMean(x, [-1]))
    deviation = net.Sqrt(net.Add(net.ReduceMean(net.Pow(centered, 2), [-1]), 1e-5))
    return net.Add(net.Mul(net.Div(centered, deviation), gain), gain / 8)


def transformer(layers, spelled=True, width=32, heads=4, seed=0):
    """Gives the net and its output. Its inputs are `ids` below 50, and `mask`."""
    net, rng = Net(), np.random.default_rng(seed)

    def weight(*shape):
        return rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32)

    x = net.Gather(weight(50, width), net.input("ids", ["b", "s"], np.int64))
    hidden = net.Unsqueeze(net.Not(net.input("mask", ["b", "s"], bool)), [1, 2])
    mask = net.Where(hidden, np.finfo(np.float32).min, 0.0)
    for _ in range(layers):
        z = layer_norm(net, x, 1 + weight(width), spelled)
        parts = net.Split(net.MatMul(z, weight(width, 3 * width)), [width] * 3, axis=-1, outputs=3)
        q, k, v = (
            net.Transpose(net.Reshape(part, [0, 0, heads, width // heads]), perm=order)
            for part, order in zip(parts, ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]), strict=True)
        )
        mixed = net.MatMul(net.Softmax(net.Add(net.MatMul(q, k), mask)), v)
        merged = net.Reshape(net.Transpose(mixed, perm=[0, 2, 1, 3]), [0, 0, width])
        x = net.Add(x, net.MatMul(merged, weight(width, width)))
        inner = net.MatMul(layer_norm(net, x, 1 + weight(width), spelled), weight(width, 2 * width))
        x = net.Add(x, net.MatMul(net.Relu(inner), weight(2 * width, width)))
    return net, x


def tokens(seed=0):
    rng = np.random.default_rng(seed)
    return {"ids": rng.integers(0, 50, (2, 9)), "mask": np.arange(9) < np.array([[9], [4]])}
