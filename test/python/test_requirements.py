"""Requirements against brute force, refused sizes, and the explain command."""

import numpy as np
import pytest
from support import anfer, parse, report, run_in_onnxruntime, save

PYRAMID = """
pyramid (float[1, 1, height] x) => (float[] y)
<float[1, 1, 3] w = {1, 2, 3}, float[3] twice = {1, 1, 2}, int64[6] pads = {0, 0, 1, 0, 0, 1}> {
    half = DOWN(x INTO)
    quarter = DOWN(half INTO)
    eighth = DOWN(quarter INTO)
    up = Resize(eighth, "", twice)
    y = Concat<axis = 1>(up, quarter)
    longer = Pad(y, pads)
}"""
STRIDED = PYRAMID.replace("DOWN", "Conv<strides = [2], pads = [1, 1]>").replace(" INTO", ", w")
LOPSIDED = PYRAMID.replace("DOWN", "Conv<strides = [2], pads = [1, 0]>").replace(" INTO", ", w")
POOLED = PYRAMID.replace("DOWN", "MaxPool<kernel_shape = [2], strides = [2]>").replace(" INTO", "")


def runs(model, *shape):
    try:
        run_in_onnxruntime(model, {"x": np.zeros(shape, np.float32)})
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        return False
    return True


@pytest.mark.parametrize("text", [STRIDED, LOPSIDED, POOLED])
def test_requirements_say_exactly_which_sizes_run(text, tmp_path):
    model = parse(text)
    conditions = [each["condition"] for each in report(save(model, tmp_path))["requirements"]]
    for height in range(1, 50):
        assert all(eval(each, {"height": height}) for each in conditions) == runs(
            model, 1, 1, height
        )


@pytest.mark.parametrize("operation", ["Gather<axis = 1>(x, at)", "Gather<axis = 1>(x, none)"])
def test_a_gather_checks_its_indices_even_in_an_empty_batch(operation, tmp_path):
    model = parse(f"""g (float[batch, n] x) => (float[] y)
        <int64 at = {{2}}, int64[0] none = {{}}> {{ y = {operation} }}""")
    conditions = [each["condition"] for each in report(save(model, tmp_path))["requirements"]]
    for batch, n in np.ndindex(2, 5):
        is_accepted = all(eval(each, {"batch": batch, "n": n}) for each in conditions)
        assert is_accepted == runs(model, batch, n)


def test_a_heavy_requirement_that_plain_ones_imply_is_not_stated(tmp_path):
    """Dividing towards zero, an export rebuilds each side as max((side + 3) // 4, 1)."""
    model = parse("""g (float[b, 1, h, w] x) => (float[] y)
    <float[1, 1, 1, 1] k = {1}, int64[2] ones = {1, 1}, int64[2] fours = {4, 4}> {
        small = Conv<strides = [4, 4]>(x, k)
        sides = Shape<start = 2>(x)  less = Sub(sides, ones)  steps = Div(less, fours)
        rebuilt = Add(steps, ones)  batch = Shape<end = 1>(x)
        target = Concat<axis = 0>(batch, rebuilt)
        flat = Flatten(small)
        y = Reshape<allowzero = 1>(flat, target)
        pooled = MaxPool<kernel_shape = [8, 8]>(x)  used = Conv(pooled, k) }""")
    conditions = [each["condition"] for each in report(save(model, tmp_path))["requirements"]]
    assert conditions == ["h >= 8", "w >= 8"]
    assert [runs(model, 1, 1, h, 9) for h in (7, 8)] == [False, True]


def test_a_refused_size_names_the_requirement_and_its_neighbours(tmp_path):
    model = parse(POOLED)
    assert [height for height in range(19, 25) if runs(model, 1, 1, height)] == [19, 24]
    done = anfer("infer", save(model, tmp_path), "--dim", "height=21", status=1)
    assert "height=21 breaks the requirement height % 8 <= 3" in done.stderr
    assert "the nearest accepted values of height are 19 and 24" in done.stderr


def test_explain_lists_the_nodes_at_which_a_size_changed(tmp_path):
    lines = anfer("explain", save(parse(STRIDED), tmp_path), "longer").stdout.splitlines()
    steps = [line.split(" comes from ")[1] for line in lines[lines.index("axis 2:") + 1 :]]
    assert [step.split("(")[0].split()[-1] for step in steps[:-1]] == [
        "Pad",
        "Resize",
        *["Conv"] * 3,
    ]
    assert steps[-1].startswith("input x")


def test_explain_finds_where_a_value_became_unknown(tmp_path):
    model = parse("g (float[n] x) => (float[] z) { y = my.Custom(x) w = Relu(y) z = Neg(w) }")
    path = save(model, tmp_path)
    assert "first becomes unknown at y = my::Custom(f32[n])" in anfer("explain", path, "w").stdout
    assert "no value or node named 'q'" in anfer("explain", path, "q", status=1).stderr


@pytest.mark.parametrize("target", ["Concat<axis = 0>(n, minus)", "Concat<axis = 0>(one, less)"])
def test_a_model_that_runs_only_outside_an_assumption_is_not_refused(target, tmp_path):
    model = parse(f"""g (float[n] x) => (float[] y) <int64[1] one = {{1}}> {{
        n = Shape(x)  minus = Neg(n)  less = Sub(one, n)  t = {target}  y = Reshape(x, t) }}""")
    size = 1 if "minus" in target else 2
    assert run_in_onnxruntime(model, {"x": np.zeros(size, np.float32)})["y"].shape == (1, size)
    assert report(save(model, tmp_path))["diagnostics"] == []


def test_a_loop_whose_body_declares_a_false_shape_is_assumed_to_run(tmp_path):
    model = parse("""g (float[n] x) => (float[] y) <bool go = {1}> {
        trips = Size(x)
        y = Loop(trips, go) <body = b (int64 i, bool c) => (bool d, float[2] total) {
            d = Identity(c)  sum = ReduceSum<keepdims = 0>(x)
            sizes = Shape(x)  zero = Sub(sizes, sizes)  none = Slice(sizes, zero, zero)
            total = Reshape(sum, none) }> }""")
    found = report(save(model, tmp_path))
    assert found["values"]["y"]["shape"] == ["n"]
    for n in range(3):
        shape = run_in_onnxruntime(model, {"x": np.zeros(n, np.float32)})["y"].shape
        is_covered = all(eval(each["condition"], {"n": n}) for each in found["assumptions"])
        assert is_covered == (shape == (n,))
