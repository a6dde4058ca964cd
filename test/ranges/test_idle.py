"""`simplify` drops what bounds prove idle, and nothing else."""

import numpy as np
import pytest
from support import parse, run_in_onnxruntime

import anfer

CONSTANTS = "<float low = {-2}, float high = {2}, float half = {0.5}>"
FEED = {
    "x": np.float32([np.nan, -np.inf, np.inf, -3, -0.7, -0.0, 0.7, 3e38]),
    "b": np.uint8([0, 1, 2, 9, 10, 11, 200, 255]),
}
BRANCH = """f = Cast<to = 1>(b)  m = ReduceMax<keepdims = 0>(f)  c = {}
    y = If(c) <then_branch = t () => (float[8] r) {{ r = Neg(x) }},
               else_branch = e () => (float[8] r) {{ r = Exp(x) }}>"""


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("a = Tanh(x)  y = Clip(a, low, high)", "Tanh"),
        ("a = Tanh(x)  y = Clip(a, low, half)", "Tanh Clip"),
        ("a = Mul(x, x)  y = Relu(a)", "Mul"),
        ("a = Exp(x)  y = Abs(a)", "Exp"),
        # The root of -0.0 is -0.0.
        ("a = Sqrt(x)  b1 = Abs(a)  y = Reciprocal(b1)", "Sqrt Abs Reciprocal"),
        ("a = Sin(x)  y = Abs(a)", "Sin Abs"),
        # A limit that is left out still makes an infinity finite.
        ("a = Abs(x)  y = Clip(a, low)", "Abs Clip"),
        ("f = Cast<to = 1>(b)  c = Greater(f, low)  y = Where(c, f, x)", "Cast"),
        ("a = Abs(x)  c = Less(a, low)  y = Where(c, a, x)", "Identity"),
        # NaN is not greater.
        ("a = Abs(x)  c = Greater(a, low)  y = Where(c, a, high)", "Abs Greater Where"),
        ("f = Cast<to = 1>(b)  c = Less(f, low)  y = Cast<to = 1>(c)", "Constant"),
        (BRANCH.format("Less(low, m)"), "Neg"),
        (BRANCH.format("Less(high, m)"), "Cast ReduceMax Less If"),
    ],
)
def test_idle_nodes_go(body, left):
    model = parse(f"g (float[8] x, uint8[8] b) => (float[8] y) {CONSTANTS} {{ {body} }}")
    simplified = anfer.simplify(model)
    assert " ".join(node.op_type for node in simplified.graph.node) == left
    expected = run_in_onnxruntime(model, FEED)["y"]
    np.testing.assert_array_equal(run_in_onnxruntime(simplified, FEED)["y"], expected)
    assert len(anfer.simplify(model, skip=["ranges"]).graph.node) == len(model.graph.node)
