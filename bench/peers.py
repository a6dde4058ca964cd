"""Time anfer beside onnx's inference, turn by turn in one process: peers.py [MODEL...].

Without models it generates a deep one. Each time is the least of several rounds.
"""

import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import onnx
import onnx.parser
from onnx import helper
from onnx.onnx_cpp2py_export import shape_inference as onnx_core

import anfer

ROUNDS = 9
BLOCK = """
  front{i} = Shape<end = 2>(x{i})
  heads{i} = Constant<value = int64[2] {{4, 16}}>()
  target{i} = Concat<axis = 0>(front{i}, heads{i})
  split{i} = Reshape(x{i}, target{i})
  keys{i} = Transpose<perm = [0, 1, 3, 2]>(split{i})
  scores{i} = MatMul(split{i}, keys{i})
  mixed{i} = MatMul(scores{i}, split{i})
  shape{i} = Shape(x{i})
  merged{i} = Reshape(mixed{i}, shape{i})
  x{next} = Add(x{i}, merged{i})
"""


def generated_model(blocks: int) -> bytes:
    """Stack attention-like blocks whose reshapes are computed from their input's shape."""
    body = "".join(BLOCK.format(i=i, next=i + 1) for i in range(blocks))
    header = '<ir_version: 9, opset_import: ["" : 19]>'
    text = f"{header} deep (float[batch, sequence, 64] x0) => (float[?, ?, ?] x{blocks}) {{{body}}}"
    model: bytes = onnx.parser.parse_model(text).SerializeToString()
    return model


def compare(name: str, repeats: int, *calls: Callable[[], object]) -> None:
    """Print the times of onnx's call and of anfer's, and their ratio."""
    rounds = [[timeit.timeit(call, number=repeats) for call in calls] for _ in range(ROUNDS)]
    theirs, ours = (1e6 * min(times) / repeats for times in zip(*rounds, strict=True))
    print(f"{name:44} {theirs:12.1f} {ours:12.1f} {theirs / ours:8.1f}x")


def compare_model(name: str, model: bytes) -> None:
    """Both turn a serialized model into a serialized annotated one."""
    compare(
        name,
        1,
        lambda: onnx_core.infer_shapes(model, False, False, True),
        lambda: anfer.infer_shapes(model),
    )


def compare_operator(name: str, *shapes: tuple[int | str, ...]) -> None:
    """Both are given their operands' types ready made."""
    inputs = [f"x{i}" for i in range(len(shapes))]
    schema = onnx.defs.get_schema(name)
    node = helper.make_node(name, inputs, ["y"])
    protos = {
        key: helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape)
        for key, shape in zip(inputs, shapes, strict=True)
    }
    engine = anfer.Engine()
    types = [anfer.Type("float32", shape) for shape in shapes]
    compare(
        f"one {name}",
        2000,
        lambda: onnx.shape_inference.infer_node_outputs(schema, node, protos),
        lambda: engine.infer_operator(name, types),
    )


def main() -> None:
    """Print the table."""
    print(f"{'(microseconds)':44} {'onnx':>12} {'anfer':>12} {'ratio':>9}")
    for path in map(Path, sys.argv[1:]):
        compare_model(path.name, path.read_bytes())
    if not sys.argv[1:]:
        compare_model("generated model of 5,000 nodes", generated_model(500))
    compare_operator("Relu", ("batch", 64, "height", "width"))
    compare_operator("Add", ("batch", "sequence", 768), (768,))
    compare_operator("MatMul", ("batch", "sequence", 768), (768, 3072))


if __name__ == "__main__":
    main()
