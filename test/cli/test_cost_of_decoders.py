"""Weights, caches and fused operators in the cost command, against runs and against counting."""

import json

import numpy as np
import pytest
from onnx import numpy_helper
from support import anfer, parse, run_in_onnxruntime, save


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def model_of(text, **weights):
    model = parse(text)
    model.opset_import.add(domain="com.microsoft", version=1)
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in weights.items())
    return model


def cost(model, folder, *flags):
    return json.loads(anfer("cost", save(model, folder), "--json", *flags).stdout)


@pytest.mark.parametrize(("bits", "k"), [(4, 64), (8, 64), (4, 40)])
def test_packed_weights_count_as_elements_and_as_their_bytes(tmp_path, bits, k):
    weights = {"w": ones(16, 2, 4 * bits, dtype=np.uint8), "s": ones(32), "b": ones(16)}
    model = model_of(
        f"""g (float[n, {k}] x) => (float[n, 16] y) {{ y = com.microsoft.MatMulNBits
            <K = {k}, N = 16, bits = {bits}, block_size = 32>(x, w, s, , , b) }}""",
        **weights,
    )
    assert run_in_onnxruntime(model, {"x": ones(1, k)})["y"].shape == (1, 16)
    found = cost(model, tmp_path)
    assert found["total"]["parameters"] == k * 16 + 16
    assert found["weight_bytes"] == sum(each.nbytes for each in weights.values())


def test_a_tied_weight_counts_once_and_its_view_is_not_live(tmp_path):
    model = model_of(
        """g (int64[2] ids) => (float[2, 50] y) {
            table = Transpose(w)  rows = Gather(table, ids)  y = MatMul(rows, w) }""",
        w=ones(8, 50),
    )
    found = cost(model, tmp_path)
    assert found["total"]["parameters"] == found["operators"]["Gather"]["parameters"] == 400
    assert found["total"]["peak_bytes"] == 2 * 8 + 4 * (2 * 8 + 2 * 50)


def test_a_slice_that_depends_on_the_input_is_live(tmp_path):
    model = model_of(
        "g (float[3] x) => (float y) { n = Shape(x) v = Slice(w, zero, n) y = MatMul(x, v) }",
        w=ones(50),
        zero=np.array([0]),
    )
    assert cost(model, tmp_path)["total"]["peak_bytes"] == 12 + 8 + 12


# Two sequences of 5 queries, in 4 heads of 8, see 7 keys. Each pair meets twice in each column.
ATTENTION = 2 * 5 * 7 * 32 * 2
FUSED = [
    (
        "float[2, 5, 32] q, float[2, 7, 32] k, float[2, 7, 32] v",
        "y = com.microsoft.MultiHeadAttention<num_heads = 4>(q, k, v)",
        ATTENTION,
    ),
    (
        "float[2, 5, 32] q, float[2, 4, 7, 8] k, float[2, 4, 7, 8] v",
        "y = com.microsoft.MultiHeadAttention<num_heads = 4>(q, k, v)",
        ATTENTION,
    ),
    (
        "float[2, 5, 32] q, float[2, 4, 2, 8] p",
        "y, nk, nv = com.microsoft.MultiHeadAttention<num_heads = 4>(q, q, q, , , , p, p)",
        ATTENTION,
    ),
    (
        # ONNX Runtime takes several queries after a past only in a batch of one.
        "float[1, 5, 32] q, float[1, 5, 16] k, float[1, 2, 2, 8] p, int32[1] used, int32 total",
        "y, nk, nv = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>"
        "(q, k, k, p, p, used, total)",
        ATTENTION // 2,
    ),
    (
        "float[6, 8] x, float[6, 4] r, float[4, 16, 8] up, float[4, 8, 16] down",
        'y = com.microsoft.MoE<k = 2, activation_type = "relu">(x, r, up, , down)',
        6 * 2 * (16 * 8 + 8 * 16),
    ),
    ("float[4, 8] a, float[2, 8] b", "y = com.microsoft.CDist(a, b)", 4 * 2 * 8),
]


@pytest.mark.parametrize(("inputs", "node", "work"), FUSED)
def test_the_work_of_fused_operators(tmp_path, inputs, node, work):
    model = model_of(f"g ({inputs}) => (float[] y) {{ {node} }}")
    assert cost(model, tmp_path)["total"]["multiply_adds"] == work


def test_an_operator_whose_work_has_no_formula_is_listed(tmp_path):
    found = cost(model_of("g (float[4, 4] x) => (float y) { y = Det(x) }"), tmp_path)
    assert [each["what"] for each in found["uncounted"]] == ["the multiply-adds of Det"]


DECODER = """g (float[b, s, 8] x, float[b, past, 8] keys, float16[b, past, 8] values)
        => (float[?, ?, ?] y, float[?, ?, ?] more_keys, float16[?, ?, ?] more_values) {
    k = MatMul(x, w)  v = Cast<to = 10>(x)
    more_keys = Concat<axis = 1>(keys, k)  more_values = Concat<axis = 1>(values, v)
    columns = Transpose<perm = [0, 2, 1]>(more_keys)  y = MatMul(x, columns) }"""


def test_the_cache_of_a_decoder_is_that_of_a_run(tmp_path):
    model = model_of(DECODER, w=ones(8, 8))
    found = cost(model, tmp_path)["decoder"]
    feed = {"x": ones(3, 2, 8), "keys": ones(3, 5, 8), "values": ones(3, 5, 8, dtype=np.float16)}
    outputs = run_in_onnxruntime(model, feed)
    cache = outputs["more_keys"].nbytes + outputs["more_values"].nbytes
    assert eval(found["cache_bytes_per_token"], {"b": 3}) * (5 + 2) == cache
    assert eval(found["multiply_adds_per_token"], {"b": 1, "past": 5}) == 8 * 8 + 6 * 8


def test_a_model_that_enlarges_its_input_is_no_decoder(tmp_path):
    text = "g (float[b, t, 8] x) => (float[?, ?, ?] y) { y = Concat<axis = 1>(x, x) }"
    assert "decoder" not in cost(model_of(text), tmp_path)


FRAMES = """g (float[n] x) => (float[?, ?] y) { rows = Reshape(x, shape)  y = MatMul(rows, w) }"""


@pytest.mark.parametrize(("budget", "size"), [("3000", 3000), ("5kB", 5000), ("1.5 KiB", 1536)])
def test_fit_is_the_largest_accepted_size(tmp_path, budget, size):
    model = model_of(FRAMES, shape=np.array([-1, 10]), w=ones(10, 3))
    # The input, its rows and the result are live together.
    fitting = [n for n in range(10, 1000, 10) if 16 + 120 + 4 * (n + n + n // 10 * 3) <= size]
    assert cost(model, tmp_path, "--fit", budget)["fit"]["value"] == max(fitting)


def test_fit_says_why_it_has_no_answer(tmp_path):
    path = save(model_of(DECODER, w=ones(8, 8)), tmp_path)

    def complaint(budget, *flags, status=1):
        return anfer("cost", path, f"--fit={budget}", *flags, status=status).stderr

    assert "depends on b, past, s;" in complaint("1GiB")
    assert "depends on no size" in complaint("1GiB", "--dim", "b=1,s=1,past=0")
    assert "no accepted value of 'past'" in complaint("300", "--dim", "b=1,s=1")
    for wrong in ("8 apples", "GiB", "-1", "nan", "1e30"):
        assert "no number of bytes" in complaint(wrong, status=2)


def test_fit_takes_a_size_that_depends_on_the_data_at_its_bound(tmp_path):
    model = model_of("g (float[n] x) => (int64[1, ?] y) { y = NonZero(x) }")
    assert cost(model, tmp_path, "--fit", "1200")["fit"]["value"] == 1200 // (4 + 8)


def test_a_name_that_reads_as_a_sum_stays_a_name_in_the_peak(tmp_path):
    model = model_of("g (bool[m] x, float[a, b] z) => (bool[?] y) { y = Not(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "a + b"
    model.graph.input.add().CopyFrom(model.graph.input[0])
    model.graph.input[2].name = "other"
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "b + a"
    peak = cost(model, tmp_path)["total"]["peak_bytes"]
    formula = peak.replace("(a + b)", "100").replace("(b + a)", "1000")
    assert eval(formula, {"a": 2, "b": 3}) == 2 * 100 + 1000 + 4 * 6


def test_fit_stops_where_the_table_of_positions_ends(tmp_path):
    model = model_of(
        """g (float[past] x) => (float[?, ?] y) {
            first = Size(x)  end = Add(first, eight)  steps = Range(first, end, one)
            rows = Unsqueeze(steps, last)  y = GatherND(table, rows) }""",
        **{"eight": np.array(8), "one": np.array(1), "last": np.array([1]), "table": ones(30, 2)},
    )
    largest = cost(model, tmp_path, "--fit", "1MiB")["fit"]["value"]
    assert run_in_onnxruntime(model, {"x": ones(largest)})["y"].shape == (8, 2)
    with pytest.raises(Exception, match="invalid index"):
        run_in_onnxruntime(model, {"x": ones(largest + 1)})
