"""What the command says to people, and the flags as they type them."""

import pytest
from support import ROOT, anfer, parse, report, save

ENCODER = ROOT / "examples" / "encoder.onnx"


def summary(text, folder, *flags):
    return anfer("infer", save(parse(text), folder), *flags).stdout


def test_inputs_that_differ_in_one_number_are_folded(tmp_path):
    names = ["b2_0", "b2_1", "b2_2", "b2_7", "b2_03", "c1", "c2"]
    inputs = ", ".join(f"float[n] {name}" for name in names)
    text = f"g ({inputs}, int64[n] b2_3) => (float[?] y) {{ y = Relu(c1) }}"
    listed = [line.split()[0] for line in summary(text, tmp_path).splitlines()[1:6]]
    assert listed == ["b2_{0..2,7}", "b2_03", "c1", "c2", "b2_3"]
    assert all(f"  {name} " in summary(text, tmp_path, "--verbose") for name in names)


def test_an_overflow_guard_is_left_to_verbose(tmp_path):
    text = """g (float[n] x) => (float[?] y) {
        count = Size(x)  narrow = Cast<to = 6>(count)
        zero = Constant<value = int32 {0}>()  one = Constant<value = int32 {1}>()
        steps = Range(zero, narrow, one)  y = Cast<to = 1>(steps) }"""
    assert "2147483647" in summary(text, tmp_path, "-v")
    assert "2147483647" not in (short := summary(text, tmp_path)) and "--verbose shows 1" in short


def test_a_large_size_that_is_required_is_no_overflow_guard(tmp_path):
    text = "g (float[n] x, float[20000000, 1] w) => (float[?] y) { y = MatMul(x, w) }"
    assert "n == 20000000" in summary(text, tmp_path)


def test_only_a_declared_batch_is_called_frozen(tmp_path):
    text = "g (float[{}, 8] x) => (float[?, ?] y) {{ y = Relu(x) }}"
    assert "anfer unfreeze" in summary(text.format(1), tmp_path)
    assert "anfer unfreeze" not in summary(text.format(1), tmp_path, "--input", "x:[n, 8]")
    assert "anfer unfreeze" not in summary(text.format("n"), tmp_path, "--dim", "n=1")


@pytest.mark.parametrize("name", ["a + b", "b + a"])
def test_a_size_named_as_a_sum(tmp_path, name):
    def path(last_node):
        model = parse(f"""g (float[a] p, float[b] q, float[all] m) => (float[] y) {{
            both = Concat<axis = 0>(p, q)  {last_node} }}""")
        model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = name
        return save(model, tmp_path)

    assert "--dim" not in anfer("infer", path("y = MatMul(both, m)")).stdout
    unproved = path("y = Concat<axis = 0>(both, m)")
    flag = anfer("infer", unproved).stdout.split("--dim '")[1].split("'")[0]
    assert report(unproved, "--dim", flag)["outputs"]["y"]["shape"] == ["2*a + 2*b"]


@pytest.mark.parametrize(
    ("arguments", "status", "meant"),
    [
        (["infer", ENCODER, "--dim", "batch=1,heigth=8"], 1, "height"),
        (["infer", ENCODER, "--assume", "Width > 2"], 1, "width"),
        (["infer", ENCODER, "--input", "imgae:1,3,8,8"], 1, "image"),
        (["infer", ENCODER, "--stirct"], 2, "--strict"),
        (["simplfy", ENCODER], 2, "simplify"),
        (["explain", ENCODER, "token"], 1, "tokens"),
        (["simplify", ENCODER, "--to", "scroes"], 1, "scores"),
        (["simplify", ENCODER, "--value", "imag=1"], 1, "image"),
        (["simplify", ENCODER, "--skip", "fusion"], 2, "fusions"),
        (["opt", ENCODER, "--passes", "inlien"], 2, "inline"),
        (["run", ENCODER, "--backend", "natve"], 2, "native"),
        (["run", ENCODER, "--arg", "images=1"], 1, "image"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_nearest(arguments, status, meant):
    assert f"did you mean '{meant}'?" in anfer(*arguments, status=status).stderr


def test_a_name_that_is_near_none_gets_no_guess():
    assert "did you mean" not in anfer("infer", ENCODER, "--dim", "tokens=1", status=1).stderr


@pytest.mark.parametrize(
    ("given", "shape"),
    [
        ("-1,3", ["x_dim0", 3]),
        ("2x-1", [2, "x_dim1"]),
        ("-1", ["x_dim0"]),
        ("float32[ -1, n-1, max(n,-1) ]", ["x_dim0", "n - 1", "n"]),
    ],
)
def test_minus_one_is_an_unknown_size(tmp_path, given, shape):
    path = save(parse("g (float[] x) => (float[] y) { y = Relu(x) }"), tmp_path)
    assert report(path, "--input", f"x:{given}")["outputs"]["y"]["shape"] == shape
