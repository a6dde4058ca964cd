"""Operators that are defined by decomposition: the shape, kernel, gradient and cost of each."""

import json
from typing import NamedTuple

import numpy as np
import pytest
from support import anfer, parse, report, run_in_anfer, run_in_onnxruntime, save

SIZES = {"n": 2, "s": 3}


class Case(NamedTuple):
    operator: str
    shapes: list[str]
    result: list[str | int]
    attributes: str = ""
    multiply_adds: int = 0  # At SIZES.
    # What ONNX Runtime runs in its place, where it has no float32 kernel for the CPU.
    equivalent: str = ""


CASES = [
    Case("FastGelu", ["n, 4", "4"], ["n", 4]),
    Case("GatedAdd", ["n, 4", "n, 4", "n, 1"], ["n", 4]),
    Case(
        "GatedAdd",
        ["n, 4", "n, 4", "n, 5", "5, 1"],
        ["n", 4],
        multiply_adds=2 * 5,
        equivalent="p = MatMul(x2, x3)  g = Sigmoid(p)  y = com.microsoft.GatedAdd(x0, x1, g)",
    ),
    Case("QuickGelu", ["n, 4"], ["n", 4], "alpha = 0.75"),
    Case(
        "GemmFastGelu",
        ["n, s, 4", "4, 5", "5"],
        ["n", "s", 5],
        multiply_adds=2 * 3 * 4 * 5,
        equivalent="p = MatMul(x0, x1)  y = com.microsoft.FastGelu(p, x2)",
    ),
]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.operator)


def model_of(case, nodes=""):
    inputs = ", ".join(f"float[{shape}] x{at}" for at, shape in enumerate(case.shapes))
    operands = ", ".join(f"x{at}" for at in range(len(case.shapes)))
    attributes = f"<{case.attributes}>" if case.attributes else ""
    nodes = nodes or f"y = com.microsoft.{case.operator}{attributes}({operands})"
    model = parse(f"g ({inputs}) => (float[] y) {{ {nodes} }}")
    model.opset_import.add(domain="com.microsoft", version=1)
    return model


def feed_of(case):
    random = np.random.default_rng(0)
    return {
        f"x{at}": random.standard_normal(eval(f"[{shape}]", dict(SIZES))).astype(np.float32)
        for at, shape in enumerate(case.shapes)
    }


def expected(case, feed):
    return run_in_onnxruntime(model_of(case, case.equivalent), feed)["y"]


@every_case
def test_shape_and_kernel(tmp_path, case):
    model, feed = model_of(case), feed_of(case)
    assert report(save(model, tmp_path))["outputs"]["y"]["shape"] == case.result
    found = run_in_anfer(model, feed, tmp_path)["y"]
    np.testing.assert_allclose(found, expected(case, feed), atol=1e-5)


@every_case
def test_gradient_against_finite_differences(tmp_path, case):
    feed = feed_of(case)
    parameters = ", ".join(f"%x{at}: f32[{shape}]" for at, shape in enumerate(case.shapes))
    for name, array in feed.items():
        np.save(tmp_path / f"{name}.npy", array)
    arguments = [f"--arg={name}={tmp_path / name}.npy" for name in feed]
    for name, array in feed.items():
        operands = ", ".join("%v" if each == name else f"%{each}" for each in feed)
        attributes = f"{{{case.attributes}}}" if case.attributes else ""
        (tmp_path / "slope.anf").write_text(f"""graph @main({parameters}) -> (slope) {{
          %v = anfer::Variable(%{name})
          %y = com.microsoft::{case.operator}({operands}) {attributes}
          return anfer::Gradient(ReduceSum(%y) {{keepdims = 0}}, %v)
        }}""")
        anfer("run", tmp_path / "slope.anf", *arguments, "-o", tmp_path / "slope.npz")
        direction = np.random.default_rng(1).standard_normal(array.shape).astype(np.float32)
        above, below = (
            expected(case, {**feed, name: array + step * direction}).sum(dtype=np.float64)
            for step in (0.005, -0.005)
        )
        found = np.vdot(np.load(tmp_path / "slope.npz")["slope"], direction)
        assert found == pytest.approx((above - below) / 0.01, rel=1e-2, abs=1e-3)


@every_case
def test_cost(tmp_path, case):
    found = json.loads(anfer("cost", save(model_of(case), tmp_path), "--json").stdout)
    assert eval(str(found["total"]["multiply_adds"]), dict(SIZES)) == case.multiply_adds
    assert not found["uncounted"]


def test_a_decomposition_requires_what_its_operators_do(tmp_path):
    case = Case("GemmFastGelu", ["n, k", "4, 5"], ["n", 5])
    found = report(save(model_of(case), tmp_path))["requirements"]
    assert [each["condition"] for each in found] == ["k == 4"]


def test_a_missing_operand_is_an_error(tmp_path):
    case = Case("GemmFastGelu", ["n, 4"], [])
    found = report(save(model_of(case), tmp_path), status=1)["diagnostics"]
    assert [each["message"].endswith("operand 2 is missing") for each in found] == [True]
