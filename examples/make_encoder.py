"""Write encoder.onnx, the README's example: a tiny image encoder with a skip connection."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

GRAPH = """
<ir_version: 9, opset_import: ["" : 19], producer_name: "anfer examples">
encoder (float[batch, 3, height, width] image) => (float[?, ?, ?] tokens, float[?, ?, ?] attention)
<float[4] twice = {1, 1, 2, 2}, int64[3] flat = {0, 16, -1}>
{
  [down] small = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(image, down_weights)
  [up] large = Resize(small, , twice)
  [skip] both = Concat<axis = 1>(image, large)
  [patch] patches = Conv<strides = [4, 4]>(both, patch_weights)
  [flatten] columns = Reshape(patches, flat)
  [rows] rows = Transpose<perm = [0, 2, 1]>(columns)
  [score] scores = MatMul(rows, columns)
  [softmax] attention = Softmax(scores)
  [mix] tokens = MatMul(attention, rows)
}
"""
WEIGHTS: dict[str, tuple[int, ...]] = {"down_weights": (5, 3, 3, 3), "patch_weights": (16, 8, 4, 4)}


def with_weights(model: onnx.ModelProto, shapes: dict[str, tuple[int, ...]]) -> onnx.ModelProto:
    """The weights are a fixed pattern, so the file is the same everywhere."""
    for name, shape in shapes.items():
        pattern = (np.arange(np.prod(shape)) % 17 - 8).astype(np.float32) / 64
        model.graph.initializer.append(onnx.numpy_helper.from_array(pattern.reshape(shape), name))
    return model


if __name__ == "__main__":
    onnx.save(
        with_weights(onnx.parser.parse_model(GRAPH), WEIGHTS),
        sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("encoder.onnx"),
    )
