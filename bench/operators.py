"""Time one operator's inference beside onnx's, turn by turn in one process."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import onnx
from onnx import helper
from onnx.shape_inference import infer_node_outputs

import anfer

ROUNDS = 9
CALLS = 2000

Shape = tuple[int | str, ...]


def seconds(call: Callable[[Any], object], queries: Sequence[Any]) -> float:
    """Give the mean time of a call."""
    start = time.perf_counter()
    for query in queries:
        call(query)
    return (time.perf_counter() - start) / len(queries)


def compare(name: str, label: str, operands: Sequence[Sequence[Shape]]) -> None:
    """Print both times and their ratio. Both tools are given their operands' types ready made."""
    names = [f"x{i}" for i in range(len(operands[0]))]
    schema = onnx.defs.get_schema(name)
    node = helper.make_node(name, names, ["y"])
    protos = [
        {
            key: helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, shape)
            for key, shape in zip(names, shapes, strict=True)
        }
        for shapes in operands
    ]
    types = [[anfer.Type("float32", shape) for shape in shapes] for shapes in operands]

    def one_round() -> tuple[float, float]:
        engine = anfer.Engine()
        return (
            seconds(lambda given: infer_node_outputs(schema, node, given), protos),
            seconds(lambda given: engine.infer_operator(name, given), types),
        )

    rounds = [one_round() for _ in range(ROUNDS)]
    theirs, ours = (1e6 * min(times) for times in zip(*rounds, strict=True))
    print(f"{f'{name}, {label}':44} {theirs:12.1f} {ours:12.1f} {theirs / ours:8.1f}x")


def compare_operator(name: str, shapes_at: Callable[[int], Sequence[Shape]]) -> None:
    """An engine remembers its answers, so questions that repeat are timed apart from new ones."""
    compare(name, "the same shapes", [shapes_at(768)] * CALLS)
    compare(name, "new shapes each time", [shapes_at(width) for width in range(2, CALLS + 2)])


def main() -> None:
    """Print the table."""
    print(f"{'(microseconds)':44} {'onnx':>12} {'anfer':>12} {'ratio':>9}")
    compare_operator("Relu", lambda width: [("batch", width, "height", "width")])
    compare_operator("Add", lambda width: [("batch", "sequence", width), (width,)])
    compare_operator("MatMul", lambda width: [("batch", "sequence", width), (width, 3072)])


if __name__ == "__main__":
    main()
