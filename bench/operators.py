"""Time one operator's inference beside onnx's, turn by turn in one process."""

import timeit
from collections.abc import Callable

import onnx
from onnx import helper

import anfer

ROUNDS = 9


def compare(name: str, repeats: int, *calls: Callable[[], object]) -> None:
    """Print the times of onnx's call and of anfer's, and their ratio."""
    rounds = [[timeit.timeit(call, number=repeats) for call in calls] for _ in range(ROUNDS)]
    theirs, ours = (1e6 * min(times) / repeats for times in zip(*rounds, strict=True))
    print(f"{name:44} {theirs:12.1f} {ours:12.1f} {theirs / ours:8.1f}x")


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
    compare_operator("Relu", ("batch", 64, "height", "width"))
    compare_operator("Add", ("batch", "sequence", 768), (768,))
    compare_operator("MatMul", ("batch", "sequence", 768), (768, 3072))


if __name__ == "__main__":
    main()
