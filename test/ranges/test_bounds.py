"""How tight the bounds are, what `ranges` warns of, and how it takes bad input."""

import json
import math

import numpy as np
import onnx
import pytest
from range_oracle import Net, contradictions, layer_norm, tokens, transformer
from support import anfer as command
from support import parse, save, session_of

import anfer


def hazards(model, **ranges):
    return [(each.code, each.node) for each in anfer.ranges(model, ranges=ranges).hazards]


@pytest.mark.parametrize("spelled", [True, False])
def test_a_deep_transformer_stays_within_float16(spelled):
    net, output = transformer(12, spelled)
    stated = anfer.ranges(net.model(), assume="s <= 512")
    assert contradictions(net.model(), stated, tokens()) == []
    assert max(map(abs, stated[output])) < 2000
    assert output not in stated.may_be_nan or spelled
    assert {each.code for each in stated.hazards} == {"infinite-in-half", "possible-index-outside"}


@pytest.mark.parametrize("spelled", [True, False])
def test_a_product_after_a_norm_is_bounded_by_the_norm_of_its_column(spelled):
    rng = np.random.default_rng(0)
    column, gain = rng.normal(size=(256, 1)).astype("f"), rng.uniform(0.5, 2, 256).astype("f")
    net = Net()
    y = net.MatMul(layer_norm(net, net.input("x", [2, 256]), gain, spelled), column)
    worst = 1e3 * np.stack([-gain * column[:, 0], gain * column[:, 0]])
    (reached,) = session_of(net.model(y)).run(None, {"x": worst})
    low, high = anfer.ranges(net.model(y))[y]
    assert low <= reached[0, 0] <= 0.98 * low
    assert 0.98 * high <= reached[1, 0] <= high


def test_a_row_that_is_constant_but_for_one_bit_is_covered():
    net = Net()
    layer_norm(net, net.input("x", [6]), np.ones(6, "f"), spelled=False)
    feed = {"x": np.float32([9999989760, *[9999990784] * 5])}
    for options in ({"ranges": {"x": (9.9999e9, 1e10)}}, {"no_assume": True}):
        assert contradictions(net.model(), anfer.ranges(net.model(), **options), feed) == []
    assert "variance" in anfer.ranges(net.model()).assumptions[0]


def test_attention_and_rotary_embedding():
    net, rng = Net(23), np.random.default_rng(0)
    x, angles = net.input("x", [1, 2, 3, 4]), rng.uniform(0, 6, (1, 3, 2)).astype("f")
    turned = net.RotaryEmbedding(x, np.cos(angles), np.sin(angles))
    y = net.Attention(turned, turned, x)
    stated = anfer.ranges(net.model(), ranges={"x": (-50, 70)})
    assert stated[y] == pytest.approx((-50, 70), rel=1e-3)
    feeds = [{"x": rng.choice(np.float32([-50, 70]), (1, 2, 3, 4))} for _ in range(20)]
    assert contradictions(net.model(), stated, *feeds) == []


def test_a_norm_of_another_value_with_the_same_bounds_proves_nothing():
    net = Net()
    x, y = net.input("x", [8]), net.input("y", [8])
    norm = net.Sqrt(net.Add(net.ReduceMean(net.Mul(x, x)), 1e-6))
    own, other = net.Div(x, norm), net.Div(y, norm)
    stated = anfer.ranges(net.model(), ranges={"x": (-9, 9), "y": (-9, 9)})
    assert stated[own].high == pytest.approx(math.sqrt(8), rel=1e-3)
    assert stated[other].high == pytest.approx(9000, rel=1e-3)


def test_the_counters_of_nested_loops_are_not_one_value():
    model = parse("""g (bool go) => (int64[?, ?] y) <int64 n = {3}, int64 one = {1}> {
        y = Loop(n, go) <body = outer (int64 i, bool c) => (bool c, int64[?] row) {
            row = Loop(n, c) <body = inner (int64 j, bool d) => (bool d, int64 p) {
                a = Sub(i, one)  b = Sub(j, one)  p = Mul(a, b) }> }> }""")
    assert anfer.ranges(model)["y"] == (-1, 1)


def test_the_items_of_a_list_are_not_one_value():
    model = parse("""g (float[2] x) => (float[1] y) <int64 first = {0}, int64 second = {1}> {
        s = SplitToSequence(x)  a = SequenceAt(s, first)  b = SequenceAt(s, second)
        y = Mul(a, b) }""")
    assert anfer.ranges(model, ranges={"x": (-1, 1)})["y"] == (-1, 1)


def test_splits_into_different_counts_are_not_one_value():
    net = Net(13)
    x = net.input("x", [4])
    y = net.Mul(net.Split(x, outputs=4)[0], net.Split(x, outputs=2)[0])
    assert anfer.ranges(net.model(), ranges={"x": (-1, 1)})[y] == (-1, 1)


def test_rows_whose_columns_move_apart_lose_their_sum():
    net = Net()
    rows = net.ReverseSequence(net.Softmax(net.input("x", [2, 2])), [1, 2])
    net.MatMul(rows, net.Abs(np.ones((2, 2), "f")))
    stated = anfer.ranges(net.model(), ranges={"x": (0, 9)})
    assert contradictions(net.model(), stated, {"x": 9 * np.eye(2, dtype="f")}) == []


def test_nan_that_a_power_or_a_cast_makes_is_covered():
    net = Net(21)
    x = net.input("x", [2])
    root = net.Pow(net.Cast(x, to=onnx.TensorProto.INT64), 0.5)
    lost = net.IsNaN(net.Cast(x, to=onnx.TensorProto.FLOAT8E4M3FN, saturate=0))
    model = net.model(root, lost)
    stated = anfer.ranges(model, ranges={"x": (-4, 1000)})
    assert contradictions(model, stated, {"x": np.float32([-4, 1000])}) == []


@pytest.mark.parametrize(
    ("op", "activations", "most"),
    [("RNN", "Tanh", 3), ("GRU", "Sigmoid Tanh", 3), ("LSTM", "Sigmoid Tanh Tanh", 53)],
)
def test_recurrent_states(op, activations, most):
    rng, gates = np.random.default_rng(0), {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    weights = [rng.uniform(0, 9, (1, 4 * gates, 4)).astype("f") for _ in "WR"]
    for given in (activations.split(), ["Relu"] * len(activations.split())):
        net = Net()
        x, first = net.input("x", ["t", 2, 4]), [net.input("h", [1, 2, 4])] * (1 + (op == "LSTM"))
        settings = {"hidden_size": 4, "activations": given, "outputs": 1 + len(first)}
        states = getattr(net, op)(x, *weights, "", "", *first, **settings)
        stated = anfer.ranges(net.model(), ranges={"h": (-3, 3)}, assume="t <= 50")
        feeds = [
            {"x": np.full((50, 2, 4), value, "f"), "h": np.full((1, 2, 4), 3, "f")}
            for value in (-1e4, -1, 0, 1, 1e4)
        ]
        assert contradictions(net.model(), stated, *feeds) == []
        expected = math.inf if "Relu" in given else pytest.approx(most, rel=0.01)
        assert stated[states[-1]].high == expected


@pytest.mark.parametrize("ends", [(-30, -2), (-1, -0.5), (-3, 3), (2, 1e4)])
def test_fused_operators_of_onnx_runtime(ends):
    net, rng, fused = Net(), np.random.default_rng(0), {"domain": "com.microsoft"}

    def weight(*shape):
        return rng.normal(size=shape).astype("f")

    x, ids = net.input("x", [2, 5, 8]), rng.integers(0, 9, (2, 5), np.int32)
    tables = weight(9, 8), weight(5, 8), "", weight(8), weight(8)
    results = [
        net.BiasGelu(x, weight(8), **fused),
        net.FastGelu(x, weight(8), **fused),
        net.FastGelu(x, **fused),
        net.QuickGelu(x, **fused),
        net.QuickGelu(x, alpha=0.5, **fused),
        net.MultiHeadAttention(x, x, x, weight(24), num_heads=2, **fused),
        net.Attention(x, weight(8, 24), weight(24), num_heads=2, **fused),
        net.EmbedLayerNormalization(ids, "", *tables, outputs=2, **fused)[0],
    ]
    model = net.model(*results)
    stated = anfer.ranges(model, ranges={"x": ends})
    assert np.isfinite([stated[name] for name in results]).all()
    feeds = [{"x": rng.choice(np.linspace(*ends, n, dtype="f"), (2, 5, 8))} for n in (1, 2, 2, 99)]
    assert contradictions(model, stated, *feeds) == []


def test_channels_stay_apart_through_reshapes():
    net = Net()
    scales = np.float32([1, 1, 1, 1000, 1000, 1000])
    heads = net.Reshape(net.Mul(net.input("x", ["n", 6]), scales), [-1, 2, 3])
    first = net.Gather(net.Transpose(heads, perm=[1, 0, 2]), np.array(0))
    stated = anfer.ranges(net.model(), ranges={"x": (0, 1)})
    assert (stated[heads], stated[first]) == ((0, 1000), (0, 1))


def test_bounds_follow_sizes_and_say_what_they_assume():
    net = Net()
    x = net.input("x", ["n"])
    total, mean, count = net.ReduceSum(x), net.ReduceMean(x), net.Shape(x)
    ranges = {"x": (0, 2)}
    known = anfer.ranges(net.model(), ranges=ranges, assume="n <= 100")
    assert (known[total].high, known[count]) == (pytest.approx(200, rel=1e-4), (0, 100))
    assert known.assumptions == []
    assumed = anfer.ranges(net.model(), ranges=ranges)
    assert assumed[total].high == math.inf
    assert assumed[mean].high < 3
    assert "4194304 terms" in assumed.assumptions[0]
    assert anfer.ranges(net.model(), ranges=ranges, no_assume=True)[mean] == (0, math.inf)


def test_a_sum_is_bounded_as_floats_add_it():
    net = Net()
    y = net.CumSum(net.input("x", [100_000]), np.array(0))
    tenth = float(np.float32(0.1))
    stated = anfer.ranges(net.model(), ranges={"x": (tenth, tenth)})
    feed = {"x": np.full(100_000, tenth, "f")}
    assert contradictions(net.model(), stated, feed) == []
    assert stated[y].high < 10_100


def test_integers_wrap():
    net = Net(dtype=np.int32)
    y = net.Mul(net.input("x", [1]), 1000)
    assert anfer.ranges(net.model(), ranges={"x": (-3, 5)})[y] == (-3000, 5000)
    assert anfer.ranges(net.model(), ranges={"x": (0, 3e6)})[y] == (-(2**31), 2**31 - 1)


def test_loops_widen():
    model = parse("""g (float x, int64 n) => (float a, float b) <float one = {1}> {
        a, b = Loop(n, "", x, x) <body = step (int64 i, bool c, float p, float q)
            => (bool c, float r, float s) { r = Add(p, one)  s = Mul(q, q) }> }""")
    stated = anfer.ranges(model, ranges={"x": (0.25, 0.5)})
    assert (stated["a"], stated["b"]) == ((0.25, math.inf), (0, 0.5))


def recur(x, steps):
    for _ in range(steps):
        x = 3 * np.tanh(x)
    return x


def test_a_loop_that_saturates_stays_bounded():
    assert anfer.ranges(recur, "f32[4]", "i64", ranges={"x": (-1, 1)})["result"] == (-16, 16)


@pytest.mark.parametrize(
    ("op", "code", "safe", "possible", "certain"),
    [
        ("Reciprocal", "division-by-zero", (1, 2), (-1, 1), (0, 0)),
        ("Log", "log-of-negative", (1, 2), (0, 1), (-2, -1)),
        ("Sqrt", "root-of-negative", (0, 2), (-1, 1), (-2, -1)),
        ("Exp", "exp-overflow", (-200, 88), (0, 89), (89, 90)),
    ],
)
def test_hazards_are_certain_or_possible(op, code, safe, possible, certain):
    net = Net()
    getattr(net, op)(net.input("x", [3]))
    assert hazards(net.model(), x=safe) == []
    assert hazards(net.model(), x=possible) == [(f"possible-{code}", f"{op}0")]
    assert hazards(net.model(), x=certain) == [(code, f"{op}0")]
    assert "since the input 'x' has no range" in anfer.ranges(net.model()).hazards[0].message


def test_indices_and_masks():
    net = Net()
    rows = net.Gather(np.ones((10, 2), "f"), net.input("i", ["n"], np.int64))
    assert hazards(net.model(), i=(-10, 9)) == []
    assert hazards(net.model(), i=(0, 10)) == [("possible-index-outside", "Gather0")]
    assert hazards(net.model(), i=(10, 11)) == [("index-outside", "Gather0")]
    net.Add(net.Add(rows, -6e4), -1e9)
    assert hazards(net.model(), i=(0, 9)) == [("infinite-in-half", "Add2")]


def softmax(x):
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def attend(x, values):
    centered = x - x.mean(axis=-1, keepdims=True)
    z = centered / np.sqrt((centered**2).mean(axis=-1, keepdims=True) + 1e-5)
    return z, softmax(z) @ values


def careless(x):
    return np.log(np.exp(x).sum())


def test_numpy_functions():
    ranges = {"x": (-1e3, 1e3), "values": (-2, 3)}
    stated = anfer.ranges(attend, "f32[n, 16]", "f32[16, 4]", ranges=ranges)
    assert stated.hazards == []
    assert stated["result.0"] == pytest.approx((-4, 4), rel=1e-3)
    assert stated["result.1"] == pytest.approx((-2, 3), rel=1e-3)
    assert anfer.ranges(softmax, "f32[n]", ranges={"x": (-1e3, 1e3)}).hazards == []
    (overflow,) = anfer.ranges(careless, "f32[8]", ranges={"x": (0, 100)}).hazards
    assert overflow.code == "possible-exp-overflow"
    assert overflow.line == careless.__code__.co_firstlineno + 1


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_large_weights_give_exact_boxes_on_any_threads(dtype):
    rng, net = np.random.default_rng(0), Net(dtype=dtype)
    w = rng.normal(size=(603, 451)).astype(dtype)
    scales = rng.uniform(0, 1, 603).astype(dtype)
    x = net.Mul(net.input("x", [1, 603]), scales)
    grouped = net.Conv(net.Unsqueeze(x, [2]), w.T[:450, :201, None].copy(), group=3)
    by_rows, by_columns = net.MatMul(x, w), net.Gemm(x, w.T.copy(), transB=1)
    rows = net.Gather(w, net.input("i", [1], np.int64))
    one, many = (anfer.Engine(n).ranges(net.model(), ranges={"x": (0, 1)}) for n in (1, 3))
    assert one == many
    assert one[rows] == (w.min(), w.max())
    reach = scales.astype(float) @ np.maximum(w, 0)
    in_groups = np.repeat(scales.reshape(3, 201), 150, 0) * np.maximum(w.T[:450, :201], 0.0)
    for name, high in ((by_rows, reach), (by_columns, reach), (grouped, in_groups.sum(1))):
        assert high.max() <= one[name].high <= 1.01 * high.max()


def test_external_weights_give_the_same_bounds(tmp_path):
    net, _ = transformer(1)
    inline = anfer.ranges(net.model())
    onnx.save(net.model(), tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    assert dict(anfer.ranges(tmp_path / "m.onnx")) == dict(inline)
    (tmp_path / "m.data").unlink()
    assert "m.data" in command("ranges", tmp_path / "m.onnx", status=1).stderr


def test_the_screen_is_short_and_names_stay_text(tmp_path):
    net = Net()
    x = net.input('x\x1b[2J"', [3])
    for _ in range(50):
        net.Log(x)
    path = save(net.model(), tmp_path)
    screen = command("ranges", path).stdout
    assert len(screen.splitlines()) < 20
    assert "\x1b" not in screen
    report = json.loads(command("ranges", path, "--json", "--range", f"{x}=0:").stdout)
    assert report["ranges"][x] == [0, None]
    assert [each["certain"] for each in report["diagnostics"]] == [False] * 50


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("idz=0:1", "did you mean 'ids'"),
        ("ids=1:0", "LOW <= HIGH"),
        ("ids=0", "INPUT=LOW:HIGH"),
        ("ids=nan:1", "INPUT=LOW:HIGH"),
        ("ids=0.2:0.7", "holds no number"),
        ("0:1", "INPUT=LOW:HIGH"),
    ],
)
def test_bad_ranges_are_refused(flag, message, tmp_path):
    path = save(transformer(1)[0].model(), tmp_path)
    for name in ("ranges", "half"):
        assert (
            message
            in command(name, path, "--range", flag, status=2 if "LOW" in message else 1).stderr
        )
