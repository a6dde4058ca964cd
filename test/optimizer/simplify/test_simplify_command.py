"""`anfer simplify`: its flags, and what it does to files."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import EXAMPLE, anfer, parse, run_in_onnxruntime, save, shapes

BRANCHES = """g (bool flag, float[N, 2] x, float[2] bias, float[3] unread) => (float[?, ?] y)
    <float[2] bias = {1, 2}> {
        size = Abs(bias)  shifted = Add(x, size)  positive = Relu(shifted)
        y = If(flag) <then_branch = a () => (float[?, ?] t) { t = Exp(positive) },
                      else_branch = b () => (float[?, ?] e) { e = Sqrt(positive) }> }"""


def simplify(folder, *flags, text=BRANCHES, status=0):
    done = anfer(
        "simplify", save(parse(text), folder), "-o", folder / "out.onnx", *flags, status=status
    )
    return onnx.load(folder / "out.onnx") if status == 0 else done.stderr


def summary(model):
    return [each.name for each in model.graph.input], [node.op_type for node in model.graph.node]


@pytest.mark.parametrize(
    ("flags", "inputs", "operators"),
    [
        ([], "flag x bias unread", "Abs Add Relu If"),
        (["--value", "flag=true"], "x bias unread", "Abs Add Relu Exp"),
        (["--freeze-defaults"], "flag x unread", "Add Relu If"),
        (["--drop-unread-inputs"], "flag x bias", "Abs Add Relu If"),
        (["--from", "shifted", "--to", "positive"], "shifted", "Relu"),
    ],
)
def test_flags_change_the_interface(tmp_path, flags, inputs, operators):
    assert summary(simplify(tmp_path, *flags)) == (inputs.split(), operators.split())


def test_static_insists_on_numbers(tmp_path):
    assert "'x' is f32[N, 2], which is not static" in simplify(tmp_path, "--static", status=1)
    assert not (tmp_path / "out.onnx").exists()
    assert shapes(simplify(tmp_path, "--static", "--dim", "N=4").graph)["y"] == [4, 2]


def test_facts_decide_and_are_recorded(tmp_path):
    text = """g (float[N] x) => (float[?] y) <int64[1] zero = {0}, int64[1] eight = {8}> {
        front = Slice(x, zero, eight)  y = Neg(front) }"""
    model = simplify(tmp_path, "--assume", "N <= 8", text=text)
    assert summary(model)[1] == ["Neg"]
    assert {entry.key: entry.value for entry in model.metadata_props} == {
        "anfer.assume": "(N <= 8)"
    }


def test_bad_names_and_values_are_refused(tmp_path):
    assert "no input 'nothing'" in simplify(tmp_path, "--value", "nothing=1", status=1)
    assert "dtype and shape" in simplify(tmp_path, "--value", "bias=f32[1]{1}", status=1)
    assert "no value 'nothing'" in simplify(tmp_path, "--to", "nothing", status=1)


def test_the_table_counts_and_the_check_runs():
    lines = anfer("simplify", EXAMPLE, "--check").stdout.splitlines()
    total = next(line for line in lines if line.startswith("total")).split()
    assert int(total[1]) == sum(
        node.op_type != "Constant" for node in onnx.load(EXAMPLE).graph.node
    )
    assert lines[-1] == "outputs agree on 2 samples"


def test_metadata_and_unknown_operators_survive(tmp_path):
    model = parse("""g (float[N] x) => (float[?] y) <float[N] custom> {
        same = Identity(x)  custom = my.Op<mode = "a">(same)  y = Neg(custom) }""")
    model.doc_string, model.graph.doc_string, model.producer_name = "model", "graph", "maker"
    model.metadata_props.add(key="licence", value="text")
    model.graph.node[1].name, model.graph.node[1].doc_string = "mine", "node"
    model.graph.input[0].doc_string = "input"
    anfer("simplify", save(model, tmp_path), "-o", tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    model.graph.node[1].input[0] = "x"
    assert list(result.graph.node)[:-1] == [model.graph.node[1]]
    assert (result.doc_string, result.graph.doc_string, result.producer_name) == (
        "model",
        "graph",
        "maker",
    )
    assert result.metadata_props == model.metadata_props
    assert result.graph.input == model.graph.input
    assert shapes(result.graph)["custom"] == ["N"]


@pytest.mark.parametrize("output", ["model.onnx", "beside.onnx", "elsewhere/model.onnx"])
def test_external_data_load_from_any_folder_and_do_not_grow(tmp_path, output):
    model = parse("""g (float[N, 64] x) => (float[?, ?] y) {
        t = Transpose(first)  a = MatMul(x, t)  y = MatMul(a, second) }""")
    random = np.random.default_rng(0)
    for name in ["first", "second"]:
        weights = random.normal(size=(64, 64)).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    feed = {"x": np.ones((2, 64), np.float32)}
    expected = run_in_onnxruntime(model, feed)["y"]
    onnx.save(
        model, tmp_path / "model.onnx", save_as_external_data=True, location="model.onnx.data"
    )
    data = (tmp_path / "model.onnx.data").read_bytes()
    (tmp_path / "elsewhere").mkdir()

    def total_size():
        return sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())

    anfer("simplify", tmp_path / "model.onnx", "-o", tmp_path / output)
    size = total_size()
    anfer("simplify", tmp_path / "model.onnx", "-o", tmp_path / output)
    assert total_size() == size
    assert (tmp_path / "model.onnx.data").read_bytes() == data
    session = ort.InferenceSession(tmp_path / output)
    np.testing.assert_allclose(session.run(None, feed)[0], expected, rtol=1e-4, atol=1e-4)
    assert summary(onnx.load(tmp_path / output))[1] == ["MatMul", "MatMul"]


@pytest.mark.parametrize("command", ["infer", "simplify"])
def test_annotations_do_not_make_onnxruntime_normalize_in_place(tmp_path, command):
    model = parse("""g (float[N, 2] x) => (float[?, ?] y) {
        a = Neg(x)  b = ai.onnx.ml.Normalizer<norm = "L2">(a)  y = Exp(b) }""")
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    anfer(command, save(model, tmp_path), "-o", tmp_path / "out.onnx")
    got = run_in_onnxruntime(
        onnx.load(tmp_path / "out.onnx"), {"x": np.array([[3, -4]], np.float32)}
    )
    np.testing.assert_allclose(got["y"], np.exp([[-0.6, 0.8]]), rtol=1e-6)
