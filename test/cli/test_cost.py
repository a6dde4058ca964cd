"""The cost command, against counts that are worked out here from the layers' definitions."""

import json

import numpy as np
import pytest
from onnx import numpy_helper
from support import anfer, parse, save


def cost(text, weights, folder, *flags, opset=19):
    model = parse(text, opset)
    for name, shape in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(np.ones(shape, np.float32), name))
    return json.loads(anfer("cost", save(model, folder), "--json", *flags).stdout)


def at(formula, **sizes):
    return eval(str(formula), sizes)


@pytest.mark.parametrize("n", [0, 1, 7])
def test_a_perceptron(tmp_path, n):
    text = """g (float[n, 8] x) => (float[?, ?] y) {
        h = Gemm<transB = 1>(x, w1, b1)  a = Relu(h)  y = MatMul(a, w2) }"""
    weights = {"w1": (32, 8), "b1": (32,), "w2": (32, 4)}
    found = cost(text, weights, tmp_path)
    assert found["total"]["parameters"] == 32 * 8 + 32 + 32 * 4
    assert found["operators"]["Gemm"]["parameters"] == 32 * 8 + 32
    assert at(found["operators"]["Gemm"]["multiply_adds"], n=n) == n * 8 * 32
    fixed = cost(text, weights, tmp_path, "--dim", f"n={n}")["total"]
    # During the Relu, the input and both hidden layers are live.
    for key, count in {
        "multiply_adds": n * (8 * 32 + 32 * 4),
        "peak_bytes": 4 * n * (8 + 64),
    }.items():
        assert at(found["total"][key], n=n) == fixed[key] == count


@pytest.mark.parametrize(("h", "w"), [(3, 3), (8, 13)])
def test_a_grouped_convolution_and_its_transpose(tmp_path, h, w):
    text = """g (float[n, 4, h, w] x) => (float[] y) {
        t = Conv<group = 2, strides = [2, 1]>(x, k)  y = ConvTranspose(t, up) }"""
    found = cost(text, {"k": (6, 2, 3, 3), "up": (6, 5, 2, 2)}, tmp_path)["operators"]
    windows = 2 * len(range(0, h - 2, 2)) * len(range(w - 2))
    assert at(found["Conv"]["multiply_adds"], n=2, h=h, w=w) == windows * 6 * 2 * 3 * 3
    assert at(found["ConvTranspose"]["multiply_adds"], n=2, h=h, w=w) == windows * 6 * 5 * 2 * 2


@pytest.mark.parametrize(
    "nodes",
    [
        "t = Transpose<perm = [0, 1, 3, 2]>(k)  s = MatMul(q, t)  p = Softmax(s)  y = MatMul(p, v)",
        's = Einsum<equation = "...qd,...kd->...qk">(q, k)  p = Softmax(s)  y = MatMul(p, v)',
        "y = Attention(q, k, v)",
    ],
)
def test_attention_however_it_is_written(tmp_path, nodes):
    inputs = "float[b, 4, s, 16] q, float[b, 4, m, 16] k, float[b, 4, m, 8] v"
    found = cost(f"g ({inputs}) => (float[] y) {{ {nodes} }}", {}, tmp_path, opset=23)
    assert at(found["total"]["multiply_adds"], b=2, s=5, m=7) == 2 * 4 * 5 * 7 * (16 + 8)
    assert not found["uncounted"]


def test_the_work_of_an_unknown_operator_is_listed_as_not_counted(tmp_path):
    found = cost("g (float[n, 4] x) => (float[] y) { y = my.Dense(x, w) }", {"w": (4, 4)}, tmp_path)
    assert "the multiply-adds of my::Dense" in [entry["what"] for entry in found["uncounted"]]


def test_the_peak_moves_with_the_sizes(tmp_path):
    text = """g (float[n, 4] x) => (float y) {
        t = Transpose(x)  s = MatMul(x, t)  r = ReduceSum<keepdims = 0>(s)
        wide = MatMul(x, w)  total = ReduceSum<keepdims = 0>(wide)  y = Add(r, total) }"""
    formula = cost(text, {"w": (4, 100)}, tmp_path)["total"]["peak_bytes"]
    for n in (2, 500):
        assert at(formula, n=n) == 4 * max(4 * n + 4 * n + n * n, 4 * n + 1 + 100 * n + 1)


def test_each_call_of_a_function_counts_at_its_own_sizes(tmp_path):
    text = """g (float[n, 4] x) => (float[] y) { a = my.Layer(x, w)  y = my.Layer(a, v) }
        <domain: "my", opset_import: ["" : 19]> Layer (p, k) => (q) {
            h = MatMul(p, k)  q = Relu(h) }"""
    found = cost(text, {"w": (4, 6), "v": (6, 9)}, tmp_path)
    assert not found["uncounted"]
    assert at(found["total"]["multiply_adds"], n=5) == 5 * (4 * 6 + 6 * 9)
    assert at(found["total"]["peak_bytes"], n=5) == 4 * 5 * (4 + 6 + 9 + 9)


def test_functions_count_at_each_call_and_a_branch_as_its_dearer_side(tmp_path):
    text = """g (float[n, 4] x, bool c) => (float[] y) {
        a = my.Layer(x, w)  b = my.Layer(a, w)
        y = If(c) <then_branch = t () => (float[] p) { p = MatMul(b, w) },
                   else_branch = e () => (float[] q) {
                       t = Transpose(b)  s = MatMul(b, t)  q = MatMul(s, b) }>
    } <domain: "my", opset_import: ["" : 19]> Layer (p, k) => (q) { q = MatMul(p, k) }"""
    found = cost(text, {"w": (4, 4)}, tmp_path)
    assert found["total"]["parameters"] == 16
    assert not found["uncounted"]
    for n in (1, 9):
        branches = max(n * 4 * 4, n * n * 4 + n * 4 * n)
        assert at(found["total"]["multiply_adds"], n=n) == 2 * n * 4 * 4 + branches
        # x, c and b are live around the branch, and in it s with t or q.
        assert at(found["total"]["peak_bytes"], n=n) == 4 * (4 * n + 4 * n + 4 * n + n * n) + 1


def test_a_branch_that_is_never_taken_costs_nothing(tmp_path):
    text = """g (float[n, 4] x) => (float[] y) <bool c = {0}> {
        y = If(c) <then_branch = t () => (float[] p) { p = MatMul(x, w) },
                   else_branch = e () => (float[] q) { q = Neg(x) }> }"""
    assert cost(text, {"w": (4, 4)}, tmp_path)["total"]["multiply_adds"] == 0


BODY = "b (int64 i, bool go, float[] s) => (bool on, float[] t) { on = Not(go)  t = MatMul(s, w) }"
STEP = "b (float[] s, float[] row) => (float[] t) { u = MatMul(s, w)  t = Add(u, row) }"


@pytest.mark.parametrize(
    ("nodes", "trips"),
    [
        (f'y = Loop(five, "", x) <body = {BODY}>', 5),
        (f'd = Shape(rows)  m = Gather(d, one)  y = Loop(m, "", x) <body = {BODY}>', 7),
        (f"y = Scan(x, rows) <num_scan_inputs = 1, scan_input_axes = [1], body = {STEP}>", 7),
        (f'y = Loop("", c, x) <body = {BODY}>', None),
    ],
)
def test_a_loop_counts_each_trip(tmp_path, nodes, trips):
    text = f"""g (float[n, 4] x, float[4, k] rows, bool c) => (float[] y)
        <int64 five = {{5}}, int64 one = {{1}}> {{ {nodes} }}"""
    found = cost(text, {"w": (4, 4)}, tmp_path)
    assert at(found["total"]["multiply_adds"], n=3, k=7) == (trips or 1) * 3 * 4 * 4
    missing = [entry["what"] for entry in found["uncounted"]]
    assert missing == ([] if trips else ["all but one trip of Loop"])


@pytest.mark.parametrize("seed", range(4))
def test_the_peak_of_many_sizes_is_that_of_a_simulation(tmp_path, seed):
    random = np.random.default_rng(seed)
    count = 150
    sizes = {f"n{i}": int(random.integers(0, 1000)) for i in range(count)}
    bytes_of = {f"v{i}": 4 * sizes[f"n{i}"] for i in range(count)}
    nodes = []
    for i in range(count, 3 * count):
        operator, arity = [("Relu", 1), ("Neg", 1), ("Concat<axis = 0>", 2)][random.integers(3)]
        operands = [f"v{k}" for k in random.integers(i, size=arity)]
        bytes_of[f"v{i}"] = sum(bytes_of[name] for name in operands)
        nodes.append((f"v{i}", operator, operands))
    inputs = ", ".join(f"float[n{i}] v{i}" for i in range(count))
    body = "\n".join(f"{y} = {operator}({', '.join(xs)})" for y, operator, xs in nodes)
    found = cost(f"g ({inputs}) => (float[?] {nodes[-1][0]}) {{ {body} }}", {}, tmp_path)

    peaks = {}
    for step, (made, operator, _) in enumerate(nodes):
        needed = {made, *(name for _, _, operands in nodes[step:] for name in operands)}
        live = [f"v{i}" for i in range(count + step + 1) if i < count or f"v{i}" in needed]
        name = operator.partition("<")[0]
        peaks[name] = max(peaks.get(name, 0), sum(bytes_of[value] for value in live))
    stated = {name: at(row["peak_bytes"], **sizes) for name, row in found["operators"].items()}
    assert stated == peaks
    assert at(found["total"]["peak_bytes"], **sizes) == max(peaks.values())


def test_each_of_many_nested_functions_has_its_runs_and_its_peak(tmp_path):
    depth = 30
    graphs = "".join(
        f"graph @f{k}(%x) {{ %y = Relu(%x) return Add(@f{k + 1}(%y), @f{k + 1}(%y)) }}\n"
        for k in range(depth)
    )
    last = f"graph @f{depth}(%x) {{ return Neg(%x) }}\n"
    program = graphs + last + "graph @main(%x: f32[n]) { return @f0(%x) }"
    found = json.loads(anfer("cost", save(program.encode(), tmp_path, "in.anf"), "--json").stdout)
    for k in range(1, depth + 1):
        row = found["operators"][f"f{k}"]
        assert row["nodes"] == 2**k
        # The input, and at each level %y and the first call's result, and this call's result.
        assert at(row["peak_bytes"], n=5) == 4 * 5 * (1 + 2 * k + 1)
