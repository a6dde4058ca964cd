"""Converted models give the original's outputs when every half value is rounded."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from range_oracle import Net, run_rounding, tokens, transformer
from support import anfer as command
from support import parse, run_in_onnxruntime, save

import anfer

EYE = np.eye(8, dtype="f")
ROWS = {"x": np.random.default_rng(0).uniform(-1, 1, (3, 8)).astype("f")}
UNIT = {"x": (-1, 1)}


def converted(model, feed, tolerance=5e-3, **options):
    half = anfer.half(model, **options)
    onnx.checker.check_model(half.model, full_check=True)
    expected = run_in_onnxruntime(model, feed)
    for run in (run_in_onnxruntime, run_rounding):
        for name, got in run(half.model, feed).items():
            assert got.dtype == expected[name].dtype
            error = np.linalg.norm(got.astype(float) - expected[name])
            assert error <= tolerance * np.linalg.norm(expected[name].astype(float))
    return half


def reasons(half):
    return {kept.node: kept.code for kept in half.kept}


def count(model, op):
    return sum(node.op_type == op for node in model.graph.node)


@pytest.mark.parametrize("spelled", [True, False])
def test_a_transformer_is_converted_by_proof(spelled):
    net, output = transformer(3, spelled)
    half = converted(net.model(output), tokens())
    assert half.products == (18, 0, 0)
    assert half.casts == count(half.model, "Cast") <= 3 * (7 if spelled else 2) + 1
    assert half.model.ByteSize() < 0.7 * net.model(output).ByteSize()
    assert all(kept.message for kept in half.kept)


def test_what_may_overflow_stays():
    net = Net()
    small = net.MatMul(net.input("x", ["n", 8]), 300 * EYE)
    y = net.MatMul(net.MatMul(small, 300 * EYE), EYE / 300)
    half = converted(net.model(y), ROWS, ranges=UNIT)
    assert reasons(half) == {"MatMul1": "may-overflow", "MatMul2": "may-overflow"}
    assert "the input 'x' has no range" in anfer.half(net.model(y)).kept[0].message


def test_the_proof_counts_the_rounding_of_the_converted_model():
    net = Net()
    # Both factors round up, and their product then overflows.
    y = net.MatMul(net.input("x", [1, 1]), np.float32([[255.94]]))
    feed = {"x": np.float32([[255.938]])}
    assert 255.938 * 255.94 < 65519
    assert converted(net.model(y), feed, ranges={"x": (0, 255.938)}).products.kept == 1


def test_samples_stand_in_with_a_margin():
    net = Net()
    y = net.MatMul(net.MatMul(net.input("x", ["n", 8]), 100 * EYE), 100 * EYE)
    half = converted(net.model(y), ROWS, samples=ROWS)
    assert (half.products, half.sampled) == ((0, 1, 1), ["MatMul0"])
    assert reasons(half) == {"MatMul1": "near-overflow"}
    assert anfer.half(net.model(y), samples=[ROWS], margin=2).products == (0, 2, 0)
    with pytest.raises(anfer.Error, match="needs an argument"):
        anfer.half(net.model(y), samples=[{}])


def test_a_sample_outside_the_range_is_pointed_out():
    net = Net()
    model = net.model(net.MatMul(net.input("x", ["n", 8]), EYE))
    with pytest.warns(match="in sample 2, 'x' holds numbers in"):
        anfer.half(model, ranges=UNIT, samples=[ROWS, {"x": 255 * EYE}])
    with pytest.raises(anfer.Error, match="in sample 2"):
        anfer.half(model, samples=[ROWS, {"x": EYE[0]}])


def test_samples_run_in_onnx_runtime_where_a_kernel_is_missing(tmp_path):
    net = Net()
    x = net.input("x", [8, 8])
    parts = net.Split(net.MatMul(net.Mul(x, net.Det(x)), EYE), num_outputs=2, outputs=2)
    y = net.MatMul(net.MatMul(parts[0], 100 * EYE), np.tile(100 * EYE, 64))
    half = converted(net.model(y), {"x": EYE}, samples={"x": EYE})
    assert (half.products, half.casts) == ((0, 2, 1), 2)
    path = tmp_path / "m.onnx"
    onnx.save(net.model(y), path, save_as_external_data=True, location="m.data")
    assert anfer.half(path, samples={"x": EYE}).products == half.products
    for sample, message in (({"x": EYE, "z": EYE}, "no input 'z'"), ({}, "runtime failed")):
        with pytest.raises(anfer.Error, match=message):
            anfer.half(path, samples=[sample])
    np.savez(tmp_path / "s.npz", x=EYE)
    done = command("half", path, "--sample", tmp_path / "s.npz", "--json", status=1)
    assert "python -m anfer half" in done.stderr
    assert json.loads(done.stdout)["diagnostics"][0]["code"] == "no-kernel"


def test_a_sample_says_nothing_of_a_mask_that_it_does_not_use():
    net = Net()
    scores = net.MatMul(net.input("x", ["n", 8]), EYE)
    mask = net.Mul(net.Sub(1, net.input("keep", ["n", 8])), -1e9)
    y = net.MatMul(net.Softmax(net.Add(net.Identity(mask), scores)), EYE)
    sample = {**ROWS, "keep": np.ones((3, 8), "f")}
    half = converted(net.model(y), {**ROWS, "keep": np.zeros((3, 8), "f")}, samples=sample)
    assert (half.products.kept, reasons(half)["Add4"]) == (0, "may-overflow")


def test_a_spike_in_a_residual_stream_may_come_from_any_layer():
    net = Net()
    x = net.input("x", [1, 8])
    quiet, loud = (net.MatMul(net.Relu(net.Mul(x, sign)), 3e4 * EYE) for sign in (-1, 1))
    y = net.Add(net.Add(x, quiet), loud)
    ones = np.ones((1, 8), "f")
    assert converted(net.model(y), {"x": -3 * ones}, samples={"x": ones}).products.kept == 2


def test_small_epsilons_and_small_weights_stay():
    net = Net()
    x = net.MatMul(net.input("x", ["n", 8]), EYE / 4096)
    norm = net.Sqrt(net.Add(net.ReduceMean(net.Mul(x, x), [-1]), 1e-12))
    y = net.MatMul(net.MatMul(net.Div(x, norm), EYE), 1e-7 * EYE)
    found = reasons(converted(net.model(y), ROWS, ranges=UNIT))
    assert {found[name] for name in ("Mul1", "ReduceMean2", "Add3", "Sqrt4")} == {"small-operand"}
    assert (found["MatMul7"], "MatMul6" in found) == ("too-small", False)


def test_long_sums_stay():
    net = Net()
    y = net.ReduceSum(net.MatMul(net.input("x", ["n", 8]), EYE), [0])
    for most, codes in ((100, []), (5000, ["long-sum"])):
        half = converted(net.model(y), ROWS, ranges=UNIT, assume=f"n <= {most}")
        assert list(reasons(half).values()) == codes


def test_floats_that_become_indices_or_angles_stay():
    net = Net()
    x = net.input("x", ["n", 8])
    index = net.Cast(net.MatMul(x, 3001 * EYE), to=TensorProto.INT64)
    positions = net.Reshape(net.Mul(x, 4000), [-1, 1])
    wave = net.Sin(net.MatMul(positions, np.float32([[1, 0.1]])))
    half = converted(net.model(index, wave), ROWS, tolerance=0, ranges=UNIT)
    assert (reasons(half)["MatMul0"], reasons(half)["MatMul4"]) == ("becomes-size", "large-angle")


def test_quantized_products_stay():
    net = Net()
    weight = net.DequantizeLinear(EYE.astype(np.int8), 0.5)
    y = net.MatMul(net.input("x", ["n", 8]), weight)
    assert reasons(converted(net.model(y), ROWS, ranges=UNIT))["MatMul1"] == "quantized"


def test_no_cast_is_spent_without_a_product():
    net = Net()
    y = net.Tanh(net.Relu(net.input("x", ["n", 8])))
    half = converted(net.model(y), ROWS, tolerance=0, ranges=UNIT)
    assert (half.casts, set(reasons(half).values())) == (0, {"saves-casts"})


def test_branches_loops_and_functions_are_converted_inside():
    model = parse("""
        g (float[n, 8] x, bool c) => (float[n, 8] y, float[n, 8] a)
            <int64 k = {3}, bool yes = {1}> {
            a = MatMul(x, w)
            b = If(c) <then_branch = t () => (float[n, 8] r) { r = MatMul(a, w) },
                       else_branch = e () => (float[n, 8] r) { r = my.twice(a, w) }>
            d = If(yes) <then_branch = t () => (float[n, 8] r) { r = my.twice(b, w) },
                         else_branch = e () => (float[n, 8] r) { r = Neg(b) }>
            y = Loop(k, "", d) <body = step (int64 i, bool go, float[n, 8] s)
                => (bool go, float[n, 8] t) { u = Tanh(s)  t = MatMul(u, w) }> }
        <domain: "my", opset_import: ["" : 19]>
        twice (p, q) => (r) { h = MatMul(p, q)  r = MatMul(h, q) }""")
    model.graph.initializer.append(numpy_helper.from_array(EYE * 0.9, "w"))
    for choice in (True, False):
        feed = {**ROWS, "c": np.array(choice)}
        half = anfer.half(model, ranges=UNIT)
        onnx.checker.check_model(half.model, full_check=True)
        assert half.products == (5, 0, 0)
        for name, got in run_in_onnxruntime(half.model, feed).items():
            np.testing.assert_allclose(got, run_in_onnxruntime(model, feed)[name], atol=3e-3)


@pytest.mark.parametrize("to", ["float16", "bfloat16"])
def test_weights_round_to_the_nearest(to):
    rng = np.random.default_rng(0)
    ties = (np.arange(2**14, dtype=np.uint32) << 12 | 0x30000000).view("f")
    drawn = (rng.normal(size=2**14) * 10.0 ** rng.uniform(-9, 3, 2**14)).astype("f")
    table = np.concatenate([ties, -ties, drawn, ties * 2**-12])
    net = Net()
    y = net.Gather(table, net.input("i", ["n"], np.int64))
    (weight,) = anfer.half(net.model(y), to=to).model.graph.initializer
    got = numpy_helper.to_array(weight)
    assert (got.dtype.name, weight.name) == (to, "w0")
    assert got.tobytes() == table.astype(got.dtype).tobytes()


def test_bfloat16_has_more_range_and_fewer_operators():
    net = Net()
    y = net.Conv(net.MatMul(net.input("x", [1, 8, 8]), 1e9 * EYE), EYE[:, :, None])
    half = anfer.half(net.model(y), ranges=UNIT, to="bfloat16")
    onnx.checker.check_model(half.model, full_check=True)
    assert reasons(half) == {"Conv1": "no-half-form"}


def test_external_weights_go_to_a_file_of_their_own(tmp_path):
    net = Net()
    table = np.random.default_rng(0).normal(size=(8, 2**17)).astype("f")
    model = net.model(net.MatMul(net.input("x", ["n", 8]), table))
    onnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, location="in.data")
    flags = "-o", tmp_path / "out.onnx", "--range", "x=-1:1", "--json"
    report = json.loads(command("half", tmp_path / "in.onnx", *flags).stdout)
    assert report["products"] == {"proved": 1, "sampled": 0, "kept": 0}
    (tmp_path / "in.data").unlink()
    assert {path.name for path in tmp_path.iterdir()} == {"in.onnx", "out.onnx", "out.onnx.data"}
    (weight,) = onnx.load(tmp_path / "out.onnx").graph.initializer
    np.testing.assert_array_equal(numpy_helper.to_array(weight), table.astype(np.float16))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--to", "float8"], 2, "float16 or bfloat16"),
        (["--margin", "2"], 2, "needs --sample"),
        (["--sample", "missing.npz"], 1, "missing.npz"),
        (["--sample", "wrong.npz"], 1, "no input 'z'"),
    ],
)
def test_a_refusal_writes_nothing(flags, status, message, tmp_path):
    np.savez(tmp_path / "wrong.npz", z=EYE)
    path = save(transformer(1)[0].model(), tmp_path)
    done = command("half", path, "-o", "out.onnx", *flags, status=status, cwd=tmp_path)
    assert message in done.stderr
    assert not (tmp_path / "out.onnx").exists()
