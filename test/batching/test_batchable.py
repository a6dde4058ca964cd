"""anfer batchable, against runs of a row at a time."""

import json
import pickle

import numpy as np
import pytest
from by_rows import are_joined, drawn, model, rows_of, run, weights
from support import EXAMPLE, save
from support import anfer as command

import anfer

ROWS, TOKENS = "float[batch, 6] x", "float[batch, time, 6] x"
COUNTED = "s = Shape(x)  n = Gather(s, zero)  r = Range(zero, n, one)"
CONSTANTS = {
    "six": 6,
    "by_head": [0, 0, 2, 3],
    "by_token": [0, 0, 6],
    "two": [2],
    "pairs": [-1, 2, 6],
    "wide": [3],
    "far": [-(2**62)],
    "w": weights(1, 16, 6),
    "u": weights(1, 16, 4),
    "square": weights(6, 6),
    "step": np.float32(0.05),
    "middle": np.uint8(128),
}
SHARE = (
    '<domain: "my", opset_import: ["" : 18]> Share <along> (v) => (shares)'
    "{ shares = Softmax<axis: int = @along>(v) }"
)

# The inputs, the nodes, what stands for $ where rows stay apart and where they mix, and then the
# node to blame with some words of its message.
PAIRS = {
    "softmax": (
        ROWS,
        "s = Softmax<axis = $>(x)  y = Mul(s, x)",
        "1",
        "0",
        "s: works across axis 0",
    ),
    "mean": (ROWS, "m = ReduceMean(x, $)  y = Sub(x, m)", "second", "first", "m: reduces axis 0"),
    "running sum": (ROWS, "y = CumSum(x, $)", "one", "zero", "y: works across"),
    "reversal": (ROWS, "y = Slice(x, last, far, $, last)", "second", "first", "y: works across"),
    "size as a factor": (
        TOKENS,
        "s = Shape(x)  n = Gather(s, $)  f = Cast<to = 1>(n)  y = Div(x, f)",
        *("one", "zero", "y: the batch's size"),
    ),
    "place as a term": (
        ROWS,
        f"{COUNTED}  k = Mul(r, $)  f = Cast<to = 1>(k)  c = Unsqueeze(f, second)  y = Add(x, c)",
        *(None, "one", "f: a row's place"),
    ),
    "column and vector": (
        ROWS,
        "a = ReduceMax(x, second)  b = ReduceMin<keepdims = $>(x, second)  d = Sub(a, b)"
        "  y = ReduceMean(d, second)",
        *("1", "0", "d: pairs each row"),
    ),
    "merged heads": (
        TOKENS,
        """parts = Reshape(x, by_head)  t = Transpose<perm = [0, 2, 1, 3]>(parts)
           n = Shape<start = 1, end = 2>(x)  to = Concat<axis = 0>(last, n, wide)
           merged = Reshape(t, to)  p = Softmax(merged)  $  y = Reshape(ordered, by_token)""",
        "s = Concat<axis = 0>(last, two, n, wide)  back = Reshape(p, s)"
        "  ordered = Transpose<perm = [0, 2, 1, 3]>(back)",
        "s = Concat<axis = 0>(two, last, n, wide)  back = Reshape(p, s)"
        "  ordered = Transpose<perm = [1, 2, 0, 3]>(back)",
        "back: in an order that mixes rows",
    ),
    "interleaved output": (
        ROWS,
        "t = Transpose<perm = $>(x)  y = Reshape(t, last)",
        *("[0, 1]", "[1, 0]", "y: interleaves"),
    ),
    "flat indices": (
        ROWS,
        f"flat = Reshape(x, last)  {COUNTED}  starts = Mul(r, $)"
        "  at = ArgMax<axis = 1, keepdims = 0>(x)  k = Add(at, starts)  y = Gather(flat, k)",
        *("six", "one", "y: do not lead each row"),
    ),
    "quantization": (
        ROWS,
        "$  y = DequantizeLinear(q, scale, point)",
        "scale = Identity(step)  point = Identity(middle)  q = QuantizeLinear(x, scale, point)",
        *("q, scale, point = DynamicQuantizeLinear(x)", "q: one scale for the whole batch"),
    ),
    "recurrence": (
        TOKENS,
        "t = Transpose<perm = $>(x)  all = LSTM<hidden_size = 4>(t, w, u)  s = Squeeze(all, second)"
        "  y = Transpose<perm = $>(s)",
        *("[1, 0, 2]", "[0, 1, 2]", "all: works across"),
    ),
    "branch": (
        TOKENS,
        "$  y = If(c) <then_branch = t () => (a) { a = Tanh(x) },"
        "  else_branch = e () => (b) { b = Neg(x) }>",
        "s = Shape(x)  n = Gather(s, one)  c = Greater(n, three)",
        *("m = ReduceMax<keepdims = 0>(x)  c = Greater(m, bar)", "m: reduces"),
    ),
    "loop": (
        ROWS,
        "y = Loop(three, yes, x) <body = b (int64 i, bool go, float[] v) => (again, next)"
        "  { again = Identity(go)  p = MatMul(v, square)  next = Softmax<axis = $>(p) }>",
        *("1", "0", "next: works across"),
    ),
    "collecting loop": (
        ROWS,
        "all = Loop(three, yes) <body = b (int64 i, bool go) => (again, o)"
        "  { again = Identity(go)  o = Softmax<axis = $>(x) }>"
        "  y = ReduceSum<keepdims = 0>(all, first)",
        *("1", "0", "o: works across"),
    ),
    "two batches in one": (
        ROWS,
        "n = Neg(x)  both = Concat<axis = 0>(x, n)  t = Exp(both)  $  y = Sub(a, b)",
        "a, b = Split<axis = 0, num_outputs = 2>(t)",
        "r = Reshape(t, pairs)  a = Gather<axis = 1>(r, zero)"
        "  b = ReduceMax<keepdims = 0>(r, second)",
        "r: in an order that mixes rows",
    ),
    "slice of two batches": (
        ROWS,
        "e = Exp(x)  both = Concat<axis = 0>(x, e)  n = Shape<end = 1>(x)  start = Identity($)"
        "  end = Add(start, n)  y = Slice(both, start, end)",
        *("n", "second", "y: "),
    ),
    "mean and variance": (
        TOKENS,
        "y = MeanVarianceNormalization<axes = [$, 2]>(x)",
        *("1", "0", "y: works across"),
    ),
    "function": (
        ROWS,
        "a = my.Share<along = 1>(x)  y = my.Share<along = $>(a)",
        *("1", "0", "shares: works across"),
    ),
    "noise": (ROWS, "y = $(x)", "Relu", "RandomNormalLike", "y: random"),
    "list of entries": (ROWS, "y = $(x)", "Sign", "NonZero", "y: a row's place"),
}


def of_pair(name, part):
    inputs, nodes, *_ = PAIRS[name]
    functions = SHARE * ("my." in nodes)
    bar = drawn(model(inputs, "y = Neg(x)"), {"batch": 3, "time": 4})["x"].max() - np.float32(1e-3)
    return model(inputs, nodes.replace("$", part), functions=functions, bar=bar, **CONSTANTS)


def runs_keep_rows_apart(made):
    feed = drawn(made, {"batch": 3, "time": 4})
    whole = run(made, feed)["y"]
    parts = [run(made, row)["y"] for row in rows_of(feed, {"x": 0}, 3)]
    return any(are_joined(parts, whole, axis) for axis in range(whole.ndim))


@pytest.mark.parametrize("name", [name for name, pair in PAIRS.items() if pair[2]])
def test_rows_that_stay_apart_are_proved_so(name):
    made = of_pair(name, PAIRS[name][2])
    assert runs_keep_rows_apart(made)
    verdict = anfer.batchable(made)
    assert verdict and (verdict.outputs, verdict.assumptions) == ({"y": 0}, [])


@pytest.mark.parametrize("name", PAIRS)
def test_the_first_node_that_mixes_rows_is_named(name):
    made = of_pair(name, PAIRS[name][3])
    assert not runs_keep_rows_apart(made)
    verdict = anfer.batchable(made)
    node, words = PAIRS[name][4].split(": ")
    assert not verdict
    assert verdict.causes[0].node.split("/")[-1] == node
    assert words in verdict.causes[0].message


def test_an_index_that_could_leave_its_row_is_an_assumption():
    nodes = (
        f"flat = Reshape(x, last)  {COUNTED}  p = Mul(r, six)  k = Add(at, p)  y = Gather(flat, k)"
    )
    made = model(f"{ROWS}, int64[batch] at", nodes, **CONSTANTS)
    verdict = anfer.batchable(made)
    assert verdict and [note.node for note in verdict.assumptions] == ["y"]
    assert "[0, 6)" in verdict.assumptions[0].message
    assert [note.node for note in anfer.batchable(made, no_assume=True).causes] == ["y"]


def test_a_custom_operator_needs_an_axis_map():
    made, signature = model(ROWS, "y = my.Act(x)"), "my.Act: (T[b,d]) -> T[b,d]"
    assert not anfer.batchable(made)
    assert not anfer.batchable(made, signatures=signature)
    assert anfer.batchable(made, signatures=signature, axis_maps={"my::Act": "bd->bd ~d"})
    assert not anfer.batchable(made, signatures=signature, axis_maps={"my::Act": "bd->bd ~b"})


def test_another_size_can_be_the_batch():
    made = model(f"{TOKENS}, float[6] bias", "s = Softmax<axis = 0>(x)  y = Add(s, bias)")
    assert not anfer.batchable(made)
    verdict = anfer.batchable(made, "time")
    assert verdict and (verdict.inputs, verdict.outputs) == ({"x": 1, "bias": None}, {"y": 1})
    assert pickle.loads(pickle.dumps(verdict)) == verdict


def test_a_model_that_takes_only_one_row_is_not_batchable():
    verdict = anfer.batchable(model(ROWS, "y = Reshape(x, row)", row=[1, 6]))
    assert [note.node for note in verdict.causes] == ["y"]


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("shape", ["6", "2, 6", "2, 6, 3"])
def test_interpolation_that_lets_a_nan_into_another_row_is_a_cause(shape, mode):
    scales = np.float32([1] * (shape.count(",") + 1) + [2])
    made = model(f"float[batch, {shape}] x", f'y = Resize<mode = "{mode}">(x, "", by)', by=scales)
    feed = drawn(made, {"batch": 3})
    feed["x"][1] = np.nan
    assert anfer.batchable(made).independent == np.isfinite(run(made, feed)["y"][::2]).all()


def test_a_list_whose_items_may_lose_an_axis_is_not_followed():
    nodes = """t = Transpose(x)  items = SplitToSequence<keepdims = 0>(t, one)
               y = SequenceAt(items, zero)"""
    made = model(ROWS, nodes)
    rank = run(made, drawn(made, {"batch": 3}))["y"].ndim
    assert anfer.batchable(made).outputs in ({}, {"y": rank - 1})


def test_a_size_that_must_equal_the_batch_is_a_cause():
    nodes = """s = Shape(m)  r = Reshape(x, s)  n = Shape<end = 1>(r)  f = Cast<to = 1>(n)
               y = Div(x, f)"""
    made = model(f"{ROWS}, float[other, 6] m", nodes)
    feed = drawn(made, {"batch": 3, "other": 3})
    parts = [run(made, row)["y"] for row in rows_of(feed, {"x": 0, "m": 0}, 3)]
    assert not are_joined(parts, run(made, feed)["y"], 0)
    (cause,) = anfer.batchable(made).causes
    assert cause.node == "r" and "'other' to equal the batch" in cause.message


@pytest.mark.parametrize("size", ["?", "other"])
def test_that_an_input_with_another_first_size_serves_all_rows_is_an_assumption(size):
    made = model(f"{ROWS}, float[{size}, 6] m", "a = ReduceMean(m, first)  y = Add(x, a)")
    assert [note.node for note in anfer.batchable(made).assumptions] == ["m"]
    assert [note.node for note in anfer.batchable(made, no_assume=True).causes] == ["m"]
    assert anfer.batchable(made, "batch", no_assume=True)
    assert anfer.batchable(made, inputs={"m": "float32[batch, 6]"}).causes[0].node == "a"


def test_the_command_exits_0_for_either_answer(tmp_path):
    assert command("batchable", EXAMPLE).stdout.endswith("the rows of 'batch' are independent\n")
    made = of_pair("softmax", "0")
    made.graph.node[0].name = 'a"\x1b[31m'
    path = save(made, tmp_path)
    found = json.loads(command("batchable", path, "--json").stdout)
    assert (found["version"], found["independent"]) == (1, False)
    assert found["causes"][0]["node"] == 'a"\x1b[31m'
    assert "\x1b" not in command("batchable", path).stdout


@pytest.mark.parametrize(
    ("inputs", "flags", "words"),
    [
        ("float[1, 6] x", [], "anfer unfreeze"),
        ("float x", [], "--batch"),
        (ROWS, ["--batch", "bacth"], "did you mean 'batch'"),
    ],
)
def test_a_missing_batch_is_an_error(inputs, flags, words, tmp_path):
    path = save(model(inputs, "y = Relu(x)"), tmp_path)
    assert words in command("batchable", path, *flags, status=1).stderr
