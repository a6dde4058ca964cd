"""A faulty file gets one line that names it and the cause, and exit status 1."""

import json
import random

import onnx
import pytest
from google.protobuf import json_format, text_format
from onnx import helper
from support import EXAMPLE, anfer, field, parse, save

SIMPLE = parse("g (float[n] x) => (float[n] y) { [first] t = Neg(x)  [second] y = Relu(t) }")
BRANCH = "b () => (float[n] r) { r = Neg(x) }"
FUNCTION = '<domain: "my", opset_import: ["" : 19, "my" : 1]>'


def refusal(model, folder):
    path = save(model, folder)
    done = anfer("infer", path, "-o", folder / "out.onnx", status=1)
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"{path}: ")
    assert not (folder / "out.onnx").exists()
    return line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (EXAMPLE.read_bytes()[:3000], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS"),
        (b"<!DOCTYPE html>\n<html><body>404</body></html>", "web page"),
        (b"PK\x03\x04\x00\x00\x08\x08", "PyTorch"),
        (b'\x02\x00\x00\x00\x00\x00\x00\x00{"a":1}', "safetensors"),
        (b"\x14\x00\x00\x00ORTM\x00\x00", ".ort"),
        (json_format.MessageToJson(SIMPLE).encode(), "JSON form"),
        (text_format.MessageToString(SIMPLE).encode(), "text form"),
        (random.Random(1).randbytes(500), "not an ONNX model"),
        (SIMPLE.SerializeToString() * 2, "two graphs"),
        (field(1, 9) + field(7, SIMPLE.graph.SerializeToString()), "no ai.onnx operator set"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model(tmp_path, content, cause):
    assert cause in refusal(content, tmp_path).partition("error: ")[2]


@pytest.mark.parametrize(
    ("nodes", "functions", "expected"),
    [
        ("[a] t = Neg(y)  [b] y = Neg(t)", "", "node 'b': error: the node's input 't' depends"),
        ("[a] y = Neg(ghost)", "", "node 'a': error: the input 'ghost' is not defined"),
        ("t = Neg(x)", "", "output 'y' is not defined"),
        ("[a] y = Neg(x)  [b] y = Abs(x)", "", "node 'b': error: the value 'y' is defined twice"),
        ("[a] x = Neg(x)  y = Neg(x)", "", "node 'a': error: the value 'x' is defined twice"),
        ("[a] y = Constant()", "", "node 'a': error: a Constant needs"),
        ("[a] y = Elu<alpha = 1.0, alpha = 2.0>(x)", "", "'alpha' is given twice"),
        (f"[a] y = If(c) <then_branch = {BRANCH}>", "", "'else_branch'"),
        (f"[a] y, z = If(c) <then_branch = {BRANCH}, else_branch = {BRANCH}>", "", "2 outputs"),
        ("[a] y = my.F(x, x)", f"{FUNCTION} F (p) => (q) {{ q = Neg(p) }}", "takes 1 inputs"),
        (
            "y = my.F(x)",
            f"{FUNCTION} F (p) => (q) {{ q = my.G(p) }} {FUNCTION} G (p) => (q) {{ q = my.F(p) }}",
            "calls itself",
        ),
    ],
)
def test_a_malformed_graph(tmp_path, nodes, functions, expected):
    model = parse(f"g (float[n] x, bool c) => (float[n] y) {{ {nodes} }} {functions}")
    assert expected in refusal(model, tmp_path)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"dims": [3], "raw_data": bytes(8)}, "holds 8 bytes instead of 12"),
        ({"dims": [3], "float_data": [1.0]}, "holds 4 bytes instead of 12"),
        ({"dims": [-1]}, "negative size"),
        ({"dims": [2**40, 2**40]}, "more elements than can be counted"),
    ],
)
def test_a_tensor_that_does_not_match_its_dims(tmp_path, fields, expected):
    model = onnx.ModelProto.FromString(SIMPLE.SerializeToString())
    model.graph.initializer.add(name="w", data_type=1, **fields)
    line = refusal(model, tmp_path)
    assert "'w'" in line
    assert expected in line


def test_graphs_nested_too_deeply(tmp_path):
    graph = b""
    for _ in range(2000):
        attribute = field(1, b"body") + field(6, graph) + field(20, 5)
        graph = field(1, field(4, b"Loop") + field(5, attribute))
    model = field(1, 9) + field(7, graph) + field(8, field(2, 19))
    assert "nested more than 64 deep" in refusal(model, tmp_path)


def test_a_long_chain_of_functions_needs_no_deep_stack(tmp_path):
    count = 5000
    model = parse("g (float[n] x) => (float[?] y) { y = my.F0(x) }")
    for i in range(count):
        node = helper.make_node(f"F{i + 1}", ["p"], ["q"], domain="my")
        body = [node if i + 1 < count else helper.make_node("Neg", ["p"], ["q"])]
        model.functions.append(helper.make_function("my", f"F{i}", ["p"], ["q"], body, []))
    assert "y  float32[n]" in anfer("infer", save(model, tmp_path)).stdout


def test_no_damage_crashes_the_command(tmp_path):
    nested = parse(f"""g (float[n] x, bool c) => (float[?] y) <int64[1] axes = {{0}}> {{
        k = Constant<value = float[2] {{1, 2}}>()  u = Unsqueeze(k, axes)  v = my.F<axis = 0>(x)
        y = If(c) <then_branch = {BRANCH}, else_branch = {BRANCH}>
    }} {FUNCTION} F <axis> (p) => (q) {{ q = Concat<axis: int = @axis>(p, p) }}""")
    whole = nested.SerializeToString()
    chance = random.Random(7)
    (folder := tmp_path / "damaged").mkdir()
    for at in range(len(whole)):
        save(whole[:at], folder, f"cut{at}.onnx")
        for i, byte in enumerate((whole[at] ^ 1, chance.randrange(256))):
            save(whole[:at] + bytes([byte]) + whole[at + 1 :], folder, f"changed{at}.{i}.onnx")
    done = anfer("infer", folder, "-o", tmp_path / "annotated", status=1)
    reports = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert len(reports) == 3 * len(whole)
    assert any(entry["values"] for entry in reports)
