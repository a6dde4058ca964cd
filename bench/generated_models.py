"""ONNX models of any depth and weight."""

from typing import Any

import numpy as np
import onnx
import onnx.parser

HEAD = """<ir_version: 9, opset_import: ["" : 19]>
deep (float[batch, sequence, 64] x000000) => (float[?, ?, ?] x999999)
<int64[2] heads = {4, 16}, int64[6] pads = {0, 0, 0, 0, 1, 0}>"""
# An attention-like block from x000000 to x999999, whose reshapes are computed from its shape.
BLOCK = """{
  front000000 = Shape<end = 2>(x000000)
  target000000 = Concat<axis = 0>(front000000, heads)
  split000000 = Reshape(x000000, target000000)
  keys000000 = Transpose<perm = [0, 1, 3, 2]>(split000000)
  scores000000 = MatMul(split000000, keys000000)
  mixed000000 = MatMul(scores000000, split000000)
  shape000000 = Shape(x000000)
  merged000000 = Reshape(mixed000000, shape000000)
  sum000000 = Add(x000000, merged000000)
  x999999 = LAST
}"""


def deep_model(blocks: int, grows: bool = False) -> bytes:
    """Stack blocks of ten nodes. If it grows, each makes the sequence one longer."""
    last = "Pad(sum000000, pads)" if grows else "Softmax(sum000000)"
    model = onnx.parser.parse_model(HEAD + BLOCK.replace("LAST", last))
    # Encoded messages concatenate, and names of one length can be replaced in place.
    block = onnx.GraphProto(node=model.graph.node).SerializeToString()
    del model.graph.node[:]
    model.graph.MergeFromString(
        b"".join(
            block.replace(b"000000", b"%06d" % at).replace(b"999999", b"%06d" % (at + 1))
            for at in range(blocks)
        )
    )
    model.graph.output[0].name = f"x{blocks:06d}"
    serialized: bytes = model.SerializeToString()
    return serialized


def perceptron(layers: int, width: int) -> onnx.ModelProto:
    """Stack dense layers, whose weights take 4 * layers * width**2 bytes."""
    body = "".join(f"h{at} = MatMul(x{at}, w{at}) x{at + 1} = Relu(h{at}) " for at in range(layers))
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 19]> dense (float[batch, {width}] x0) '
        f"=> (float[?, ?] x{layers}) {{ {body} }}"
    )
    weights = np.eye(width, dtype=np.float32)
    for at in range(layers):
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{at}"))
    return model


class Writer:
    """Writes nodes as exporters do: long names, and a Constant node for each small operand."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.scope = ""
        self._random = np.random.default_rng(0)

    def op(self, name: str, *operands: Any, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        label = f"{self.scope}/{name}_{len(self.nodes)}"
        self.nodes.append(
            onnx.helper.make_node(name, inputs, [f"{label}_output_0"], label, **attributes)
        )
        return f"{label}_output_0"

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        return self.op("Constant", value=onnx.numpy_helper.from_array(array))

    def weight(self, *shape: int) -> str:
        array = self._random.uniform(0.01, 0.1, shape).astype(np.float32)
        name = f"{self.scope}.weight_{len(self.weights)}"
        self.weights.append(onnx.numpy_helper.from_array(array, name))
        return name

    def view(self, x: str, *last: int) -> str:
        """Reshape to the first two sizes of `x`, and then these."""
        sizes = [self.op("Gather", self.op("Shape", x), axis, axis=0) for axis in (0, 1)]
        pieces = [self.op("Unsqueeze", size, [0]) for size in sizes]
        return self.op("Reshape", x, self.op("Concat", *pieces, *([n] for n in last), axis=0))

    def linear(self, x: str, before: int, after: int) -> str:
        return self.op("Add", self.weight(after), self.op("MatMul", x, self.weight(before, after)))

    def layer_norm(self, x: str, width: int) -> str:
        centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, 2.0), axes=[-1])
        unit = self.op("Div", centred, self.op("Sqrt", self.op("Add", variance, 1e-5)))
        return self.op("Add", self.op("Mul", unit, self.weight(width)), self.weight(width))

    def convolution(self, x: str, before: int, after: int, stride: int = 1) -> str:
        kernel = self.weight(after, before, 3, 3)
        y = self.op("Conv", x, kernel, pads=[1] * 4, strides=[stride] * 2)
        statistics = (self.weight(after) for _ in range(4))
        return self.op("Relu", self.op("BatchNormalization", y, *statistics))

    def finish(self, given: onnx.ValueInfoProto, result: str, rank: int) -> bytes:
        output = onnx.helper.make_tensor_value_info(result, onnx.TensorProto.FLOAT, [None] * rank)
        graph = onnx.helper.make_graph(self.nodes, "main", [given], [output], self.weights)
        opsets = [onnx.helper.make_opsetid("", 17)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        serialized: bytes = model.SerializeToString()
        return serialized


def encoder(layers: int, width: int = 32, heads: int = 4) -> bytes:
    """A transformer encoder, with its normalizations and activations spelled out."""
    w = Writer()
    length = w.op("Unsqueeze", w.op("Gather", w.op("Shape", "tokens"), 1, axis=0), [0])
    places = w.op("Slice", w.weight(128, width), [0], length, [0])
    x = w.op("Add", w.op("Gather", w.weight(100, width), "tokens"), places)
    for layer in range(layers):
        w.scope = f"/encoder/layer.{layer}"
        q, k, v = (
            w.op("Transpose", w.view(w.linear(x, width, width), heads, width // heads), perm=order)
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = w.op("Softmax", w.op("Div", w.op("MatMul", q, k), (width / heads) ** 0.5))
        mixed = w.view(w.op("Transpose", w.op("MatMul", scores, v), perm=[0, 2, 1, 3]), width)
        x = w.layer_norm(w.op("Add", w.linear(mixed, width, width), x), width)
        h = w.linear(x, width, 2 * width)
        gate = w.op("Add", w.op("Erf", w.op("Div", h, 2**0.5)), 1.0)
        h = w.op("Mul", w.op("Mul", h, gate), 0.5)
        x = w.layer_norm(w.op("Add", w.linear(h, 2 * width, width), x), width)
    tokens = onnx.helper.make_tensor_value_info(
        "tokens", onnx.TensorProto.INT64, ["batch", "sequence"]
    )
    return w.finish(tokens, x, 3)


def unet(levels: int, width: int = 8) -> bytes:
    """Convolutions that halve an image and double it again, with a skip at each level."""
    w = Writer()
    x, skips = w.convolution("image", 3, width), []
    for level in range(levels):
        w.scope = f"/down.{level}"
        skips.append(x)
        x = w.convolution(w.convolution(x, width, width, stride=2), width, width)
    for level in range(levels):
        w.scope = f"/up.{level}"
        doubled = w.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0])
        x = w.convolution(w.op("Concat", skips.pop(), doubled, axis=1), 2 * width, width)
    image = onnx.helper.make_tensor_value_info(
        "image", onnx.TensorProto.FLOAT, ["batch", 3, "height", "width"]
    )
    return w.finish(image, x, 4)
