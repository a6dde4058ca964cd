"""Write attention.onnx: attention over patches, as an exporter writes it for one picture size."""

import sys
from pathlib import Path

import onnx
import onnx.parser
from make_encoder import with_weights

GRAPH = """
<ir_version: 9, opset_import: ["" : 19], producer_name: "anfer examples">
attention (float[1, 3, 32, 48] image) => (float[1, 8, 8, 12] features)
<int64[3] by_head = {2, 4, 96}, int64[4] by_place = {1, 8, 8, 12}>
{
  [patch] patches = Conv<strides = [4, 4]>(image, patch_weights)
  [heads] columns = Reshape(patches, by_head)
  [rows] rows = Transpose<perm = [0, 2, 1]>(columns)
  [score] scores = MatMul(rows, columns)
  [softmax] shares = Softmax<axis = 1>(scores)
  [mix] mixed = MatMul(columns, shares)
  [merge] features = Reshape(mixed, by_place)
}
"""

if __name__ == "__main__":
    onnx.save(
        with_weights(onnx.parser.parse_model(GRAPH), {"patch_weights": (8, 3, 4, 4)}),
        sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("attention.onnx"),
    )
