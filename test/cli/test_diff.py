"""anfer diff, against runs in ONNX Runtime."""

import functools
import itertools
import json
import pickle

import numpy as np
import onnx
import pytest
from differential.check import open_session
from onnx import helper, numpy_helper
from support import EXAMPLE, ROOT, parse, save
from support import anfer as command

import anfer

CONSTANTS = {
    "zero": [0],
    "one": [1],
    "two": [2],
    "eight": [8],
    "far": [5000],
    "by2": [0, -1, 2],
    "by4": [0, -1, 4],
    "by6": [0, -1, 6],
    "flat": [1, -1],
    "five": 5,
    "table": np.ones((1, 16), np.float32),
    "short": np.ones((1, 8), np.float32),
    "long": np.ones((1, 5000), np.float32),
    "w3": np.ones((3, 2), np.float32),
    "w4": np.ones((4, 2), np.float32),
    "w6": np.ones((6, 2), np.float32),
    "k3": np.ones((1, 1, 3), np.float32),
    "k5": np.ones((1, 1, 5), np.float32),
}


def model(nodes="y = Relu(x)", inputs="float[n, t] x", outputs="float[] y", **defaults):
    made = parse(f"g ({inputs}) => ({outputs}) {{ {nodes} }}")
    words = set(nodes.replace("(", " ").replace(")", " ").replace(",", " ").split())
    for name, value in {**CONSTANTS, **defaults}.items():
        if name in words:
            made.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return made


def folded(by):
    return f"parts = Reshape(x, {by})  back = Shape(x)  y = Reshape(parts, back)"


def positions(table):
    return f"s = Shape<start = 1>(x)  p = Slice({table}, zero, s, one)  y = Add(x, p)"


def convolved(kernel, pad):
    conv = f"c = Conv<pads = [{pad}, {pad}]>(wide, {kernel})"
    return f"wide = Unsqueeze(x, one)  {conv}  y = Squeeze(c, one)"


def branch(choice, then, otherwise):
    return f"""{choice}  y = If(chosen) <
        then_branch = a () => (float[?, ?] p) {{ p = {then} }},
        else_branch = b () => (float[?, ?] q) {{ q = {otherwise} }}>"""


PAIR, SHARED = "float[n, t] x, float[m, u] b", "float[n, t] x, float[n, t] b"
BY_RATE = "chosen = Equal(rate, five)"
BY_SIZE = "count = Size(x)  chosen = Greater(count, five)"
RATED = "float[n, t] x, int64 rate"
BIAS = np.float32([1])

# The code that must be reported, the old model and the new one.
BREAKS = {
    "an input is renamed": ("input-removed", model(), model("y = Relu(z)", "float[n, t] z")),
    "an input is dropped": ("input-removed", model(inputs=PAIR), model()),
    "an input is added": ("input-added", model(), model("y = Add(x, b)", SHARED)),
    "a default is lost": (
        "input-required",
        model("y = Add(x, b)", "float[n, t] x, float[1] b", b=BIAS),
        model("y = Add(x, b)", "float[n, t] x, float[1] b"),
    ),
    "an input's dtype": (
        "input-dtype",
        model("y = Cast<to = 1>(x)", "int64[n, t] x"),
        model("y = Cast<to = 1>(x)", "int32[n, t] x"),
    ),
    "an input's rank": ("input-rank", model(), model("y = Flatten(x)", "float[n, t, 1] x")),
    "an input is a list": (
        "input-kind",
        model(),
        model("y = ConcatFromSequence<axis = 0>(x)", "seq(float[n, t]) x"),
    ),
    "the batch is frozen": ("input-size", model(), model(inputs="float[1, t] x")),
    "a fixed size": ("input-size", model(inputs="float[n, 3] x"), model(inputs="float[n, 4] x")),
    "two sizes are tied": (
        "input-size",
        model(inputs=PAIR),
        model("both = Concat<axis = 0>(x, b)  y = Relu(x)", SHARED),
    ),
    "an output is renamed": ("output-removed", model(), model("z = Relu(x)", outputs="float[] z")),
    "an output's dtype": (
        "output-dtype",
        model(),
        model("y = Cast<to = 10>(x)", outputs="float16[] y"),
    ),
    "an output's rank": ("output-rank", model(), model("y = Unsqueeze(x, zero)")),
    "an output is a list": (
        "output-kind",
        model(),
        model("y = SplitToSequence(x)", outputs="seq(float[]) y"),
    ),
    "an output is transposed": ("output-shape", model(), model("y = Transpose(x)")),
    "padding is lost": ("output-shape", model(convolved("k3", 1)), model(convolved("k3", 0))),
    "long inputs are cut": ("output-shape", model(), model("y = Slice(x, zero, far, one)")),
    "a pool rounds up": (
        "output-shape",
        *(
            model(
                f"y = MaxPool<kernel_shape = [2], strides = [2], ceil_mode = {mode}>(x)",
                "float[n, 1, t] x",
            )
            for mode in (0, 1)
        ),
    ),
    "a multiple is needed": ("requirement", model(), model(folded("by4"))),
    "another multiple": ("requirement", model(folded("by4")), model(folded("by6"))),
    "a shorter table": ("requirement", model(positions("table")), model(positions("short"))),
    "a limit far out": ("requirement", model(), model(positions("long"))),
    "a wider kernel": ("requirement", model(convolved("k3", 0)), model(convolved("k5", 0))),
    "a traced width": ("requirement", model(), model("z = MatMul(x, w3)  y = Relu(x)")),
    "inputs must broadcast": (
        "requirement",
        model(inputs=PAIR),
        model("z = Add(x, b)  y = Relu(x)", PAIR),
    ),
    "a case chosen by a value": (
        "requirement",
        model(branch(BY_RATE, "MatMul(x, w6)", "MatMul(x, w3)"), RATED),
        model(branch(BY_RATE, "MatMul(x, w4)", "MatMul(x, w3)"), RATED),
    ),
    "a case chosen by a size": (
        "output-shape",
        model(),
        model(branch(BY_SIZE, "Reshape(x, flat)", "Relu(x)")),
    ),
}


def feed_for(source, example):
    defaults = {tensor.name for tensor in source.graph.initializer}
    feed = {}
    for each in source.graph.input:
        tensor = each.type.tensor_type
        shape = [dim.dim_value or 2 for dim in tensor.shape.dim]
        shape = example["shapes"][each.name] if example and each.name not in defaults else shape
        value = example["values"].get(each.name, 1) if example else 1
        if each.name not in defaults:
            feed[each.name] = np.full(
                shape, value, helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            )
    return feed


def outcome(session, feed):
    """What a caller sees of the output y, or None if the run fails."""
    try:
        (y,) = session.run(["y"], feed)
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        return None
    return "list" if isinstance(y, list) else (y.dtype, y.shape)


def diff(folder, old, new, *flags, status):
    paths = save(old, folder, "old.onnx"), save(new, folder, "new.onnx")
    return json.loads(command("diff", *paths, "--json", *flags, status=status).stdout)


def found(report, kind):
    return [each for each in report["differences"] if each["kind"] == kind]


@pytest.mark.parametrize(("code", "old", "new"), BREAKS.values(), ids=BREAKS)
def test_a_planted_break_is_found_and_its_example_is_real(tmp_path, code, old, new):
    breaks = found(diff(tmp_path, old, new, status=1), "break")
    assert code in [each["code"] for each in breaks]
    sessions = [open_session(each.SerializeToString()) for each in (old, new)]
    for each in breaks:
        before, after = (outcome(session, feed_for(old, each["example"])) for session in sessions)
        assert before is not None and after != before, each
        if not each["code"].startswith("output"):
            assert after is None, each
        if each["code"] in ("input-size", "requirement", "output-shape"):
            assert each["example"]


@pytest.mark.parametrize("name", BREAKS)
def test_a_model_replaces_itself(name):
    for each in BREAKS[name][1:]:
        assert anfer.diff(each, each).breaks == []


FAMILY = [
    "y = Relu(x)",
    "y = Transpose(x)",
    "y = Slice(x, zero, eight, one)",
    *map(folded, ("by2", "by4", "by6")),
    *map(positions, ("table", "short")),
    *(convolved(kernel, pad) for kernel, pad in [("k3", 0), ("k3", 1), ("k5", 1), ("k5", 2)]),
]


@functools.cache
def outcomes(nodes):
    session = open_session(model(nodes).SerializeToString())
    shapes = itertools.product(range(1, 4), range(1, 26))
    return {shape: outcome(session, {"x": np.ones(shape, np.float32)}) for shape in shapes}


@pytest.mark.parametrize("old", FAMILY)
def test_the_verdict_is_that_of_trying_every_size(old):
    for new in FAMILY:
        renamed = model(new, "float[t, rows] x")
        result = anfer.diff(model(old), renamed, assume=["n >= 1", "t >= 1"])
        breaks = any(seen and outcomes(new)[shape] != seen for shape, seen in outcomes(old).items())
        assert (bool(result.breaks), breaks or not result.undecided) == (breaks, True), new


def test_harmless_changes_are_listed_and_do_not_fail(tmp_path):
    old = model("y = MatMul(x, w3)  z = Neg(x)", "float[1, 3] x", "float[] y, float[] z")
    new = model(
        "v = Add(x, b)  y = MatMul(v, w3)  z = Neg(x)  e = MatMul(z, w3)",
        "float[rows, 3] x, float[1] b",
        "float[] z, float[] y, float[] e",
        b=BIAS,
    )
    new.opset_import[0].version = 21
    report = diff(tmp_path, old, new, status=0)
    codes = {each["code"] for each in found(report, "change")}
    assert codes == {"input-added", "output-added", "output-order", "opset", "cost"}
    assert report["undecided"] == 0
    assert report["cost"]["multiply_adds"] == {"old": 6, "new": 12}


def test_flags_narrow_the_calls_in_the_old_names(tmp_path):
    new = model(folded("by4"), "float[1, width] x")
    diff(tmp_path, model(), new, "--dim", "n=1", status=1)
    flags = "--dim", "n=1", "--assume", "t % 8 == 0", "--assume", "t > 0"
    assert diff(tmp_path, model(), new, *flags, status=0)["undecided"] == 0


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        ("output-shape", *[model("i = NonZero(x)  y = Cast<to = 1>(i)")] * 2),
        ("unknown-operator", model(), model("z = my.Op(x)  y = Relu(x)")),
        ("requirement", model("z = my.Op(x)  y = Relu(x)"), model(folded("by4"))),
        ("input-size", model(inputs=PAIR), model(inputs=SHARED)),
        ("input-type", model(inputs="float[] x"), model()),
    ],
)
def test_what_has_neither_proof_nor_witness_is_undecided(tmp_path, code, old, new):
    report = diff(tmp_path, old, new, status=0)
    assert code in [each["code"] for each in found(report, "undecided")]


def test_a_break_for_empty_inputs_alone_is_found():
    old = model()
    new = model("wide = Unsqueeze(x, one)  c = Conv<pads = [1, 1]>(wide, k3)  y = Relu(x)")
    (only,) = anfer.diff(old, new).breaks
    feed = {"x": np.ones(only.example.shapes["x"], np.float32)}
    before, after = (outcome(open_session(each.SerializeToString()), feed) for each in (old, new))
    assert feed["x"].size == 0 and before and not after


def test_a_name_cannot_steer_the_terminal(tmp_path):
    old, name = model(), 'a"\x1b[2J\x07'
    old.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    new = model(inputs="float[1, t] x")
    assert name in found(diff(tmp_path, old, new, status=1), "break")[0]["message"]
    shown = command("diff", tmp_path / "old.onnx", tmp_path / "new.onnx", status=1).stdout
    assert not set("\x1b\x07") & set(shown)


def test_bad_input_is_refused(tmp_path):
    failing = save(model("y = MatMul(x, w3)", "float[n, 4] x"), tmp_path)
    assert "model.onnx" in command("diff", EXAMPLE, failing, status=1).stderr
    assert "absent" in command("diff", EXAMPLE, tmp_path / "absent.onnx", status=1).stderr
    assert "'height'" in command("diff", EXAMPLE, EXAMPLE, "--dim", "heigth=8", status=1).stderr
    command("diff", EXAMPLE, status=2)
    command("diff", "-", "-", status=2)


def test_python_says_what_the_command_does(tmp_path):
    frozen = anfer.simplify(onnx.load(EXAMPLE), dims={"batch": 1})
    result = anfer.Engine().diff(EXAMPLE, frozen)
    assert f"{result}\n" == command("diff", EXAMPLE, save(frozen, tmp_path), status=1).stdout
    assert pickle.loads(pickle.dumps(result)) == result
    program = ROOT / "examples" / "skip_connection.anf"
    assert anfer.diff(program, program).differences == []
