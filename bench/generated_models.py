"""ONNX models of any depth and weight."""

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
