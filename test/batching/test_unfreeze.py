"""anfer unfreeze, against runs of the original."""

import json
import pickle

import numpy as np
import onnx
import pytest
from by_rows import are_close, assert_batches, drawn, model, operators, run, weights
from support import EXAMPLE, save
from support import anfer as command

import anfer

CONSTANTS = {
    "square": weights(6, 6),
    "kernel": weights(4, 3, 3, 3),
    "table": weights(5, 6),
    "w": weights(1, 16, 6),
    "u": weights(1, 16, 4),
    "token": weights(1, 1, 6),
    "twice": np.array([1, 1, 2, 2], np.float32),
}
LOOP = """y = Loop(three, yes, x) <body = b (int64 i, bool go, float[] v) => (again, next) {
            again = Identity(go)  p = MatMul(v, square)  next = Tanh(p) }>"""
SCAN = """y, all = Scan(state, t) <num_scan_inputs = 1, body = b (float[] h, float[] v) => (g, o) {
            p = MatMul(h, square)  s = Add(p, v)  g = Tanh(s)  o = Neg(g) }>"""
BRANCH = """y = If(c) <then_branch = t () => (a) { a = MatMul(x, square) },
                       else_branch = e () => (b) { b = Neg(x) }>"""


def frozen(rows):
    """Models as an exporter writes them for so many rows: the inputs, nodes and constants."""
    tokens, image = f"float[{rows}, 4, 6] x", f"float[{rows}, 3, 8, 8] x"
    return {
        "merged heads": (
            tokens,
            """parts = Reshape(x, split)  t = Transpose<perm = [0, 2, 1, 3]>(parts)
               q = Reshape(t, merge)  k = Transpose<perm = [0, 2, 1]>(q)  s = MatMul(q, k)
               p = Softmax(s)  o = MatMul(p, q)  y = Reshape(o, back)""",
            {"split": [rows, 4, 2, 3], "merge": [2 * rows, 4, 3], "back": [rows, 2, 12]},
        ),
        "time first": (
            tokens,
            """t = Transpose<perm = [1, 0, 2]>(x)  flat = Reshape(t, merge)  g = Gemm(flat, square)
               r = Reshape(g, back)  y = Transpose<perm = [1, 0, 2]>(r)""",
            {"merge": [4 * rows, 6], "back": [4, rows, 6]},
        ),
        "expanded constant": (
            tokens,
            "y = Concat<axis = 1>(tokens, x)",
            {"tokens": np.repeat(CONSTANTS["token"], rows, 0)},
        ),
        "expansion": (
            tokens,
            "e = Expand(token, to)  y = Concat<axis = 1>(e, x)",
            {"to": [rows, 1, 6]},
        ),
        "first state": (
            tokens,
            """t = Transpose<perm = [1, 0, 2]>(x)
               all, y = LSTM<hidden_size = 4>(t, w, u, "", "", state, state)""",
            {"state": np.zeros((1, rows, 4), np.float32)},
        ),
        "given state": (
            f"{tokens}, float[1, {rows}, 4] h",
            """t = Transpose<perm = [1, 0, 2]>(x)
               all, y = LSTM<hidden_size = 4>(t, w, u, "", "", h, h)""",
            {},
        ),
        "resize": (
            image,
            'c = Conv(x, kernel)  r = Resize<mode = "linear">(c, "", "", to)  y = Flatten(r)',
            {"to": [rows, 4, 9, 9]},
        ),
        "last token": (
            f"{tokens}, int64[{rows}, 4] ids",
            """flat = Reshape(x, merge)  at = ArgMax<axis = 1, keepdims = 0>(ids)
               k = Add(at, starts)  y = Gather(flat, k)""",
            {"merge": [4 * rows, 6], "starts": 4 * np.arange(rows)},
        ),
        "shape arithmetic": (
            tokens,
            "s = Shape<end = 1>(x)  to = Concat<axis = 0>(s, last)  y = Reshape(x, to)",
            {},
        ),
        "embedding": (f"int64[{rows}, 4] ids", "y = Gather(table, ids)", {}),
        "dynamic length": (
            f"float[{rows}, n, 6] x",
            "p = MatMul(x, square)  y = Reshape(p, to)",
            {"to": [rows, -1, 2, 3]},
        ),
        "dynamic time first": (
            f"float[{rows}, n, 6] x",
            """t = Transpose<perm = [1, 0, 2]>(x)  flat = Reshape(t, merge)  g = Gemm(flat, square)
               r = Reshape(g, back)  y = Transpose<perm = [1, 0, 2]>(r)""",
            {"merge": [-1, 6], "back": [-1, rows, 6]},
        ),
        "masked fill": (
            f"{tokens}, bool[{rows}, 4] mask",
            """entries = NonZero(mask)  at = Transpose(entries)  n = Shape<end = 1>(at)
               to = Concat<axis = 0>(n, width)  fill = Expand(half, to)
               y = ScatterND(x, at, fill)""",
            {"width": [6]},
        ),
        "loop": (tokens, LOOP.replace("float[]", f"float[{rows}, 4, 6]"), {}),
        "scan": (
            tokens,
            f"t = Transpose<perm = [1, 0, 2]>(x)  {SCAN}",
            {"state": np.zeros((rows, 6), np.float32)},
        ),
        "branch": (
            f"float[{rows}, n, 6] x",
            f"s = Shape(x)  n = Gather(s, one)  c = Greater(n, three)  {BRANCH}",
            {},
        ),
    }


def made(inputs, nodes, constants=(), **options):
    return model(inputs, nodes, **options, **CONSTANTS | dict(constants))


@pytest.mark.parametrize("rows", [1, 2, 3])
@pytest.mark.parametrize("name", frozen(1))
def test_each_row_gets_what_the_original_gives(name, rows):
    original = made(*frozen(rows)[name])
    unfrozen = anfer.unfreeze(original)
    for length in (2, 5):
        assert_batches(original, unfrozen, sizes={"n": length})
    assert unfrozen.looped == []
    assert len(operators(unfrozen.model)) <= len(operators(original)) + 7
    assert anfer.batchable(unfrozen.model)


@pytest.mark.parametrize(
    "nodes",
    [
        "s = Squeeze(x, first)  p = MatMul(s, square)  y = Softmax<axis = 0>(p)",
        "s = Squeeze(x)  t = Transpose(s)  y = MatMul(t, s)",
        "m = ReduceMean(x)  y = Sub(x, m)",
        "y = ReduceSum<keepdims = 0>(x)",
        "f = Reshape(x, last)  y, at = TopK(f, third)",
        "s = Gather(x, zero)  y = Concat<axis = 0>(s, table)",
    ],
)
def test_a_batch_that_was_squeezed_or_reduced_away_comes_back(nodes):
    original = made("float[1, 4, 6] x", nodes)
    unfrozen = anfer.unfreeze(original)
    assert_batches(original, unfrozen)
    assert unfrozen.looped == []


@pytest.mark.parametrize(
    ("nodes", "looped"),
    [
        ("q, s, p = DynamicQuantizeLinear(x)  y = DequantizeLinear(q, s, p)", "q"),
        ("r = Relu(x)  at = NonZero(r)  y = ReduceSum(at, second)", "at"),
        (f"m = ReduceMean<keepdims = 0>(x)  c = Less(m, nothing)  {BRANCH}", "y"),
    ],
)
def test_what_cannot_be_batched_runs_for_each_row_and_is_listed(nodes, looped):
    original = made("float[1, 4, 6] x", nodes, {"nothing": np.float32(0)})
    unfrozen = anfer.unfreeze(original)
    assert_batches(original, unfrozen, (1, 6))
    assert unfrozen.looped[0].node == looped
    assert "run once for each row" in repr(unfrozen)


@pytest.mark.parametrize("opset", [13, 14])
def test_a_dynamic_size_may_be_zero(opset):
    nodes = """a = Squeeze(past, first)  b = Squeeze(x, first)  g = Gemm<alpha = 2.0>(a, square)
               y = Concat<axis = 0>(g, a, b)"""
    original = made("float[1, n, 6] past, float[1, 1, 6] x", nodes, opset=opset)
    unfrozen = anfer.unfreeze(original)
    for length in (0, 2):
        assert_batches(original, unfrozen, sizes={"n": length})


@pytest.mark.parametrize("operands", ['"", by', '"", "", to'])
def test_interpolation_along_one_axis_keeps_a_nan_in_its_row(operands):
    constants = {"by": np.float32([1, 1, 2]), "to": [1, 4, 9]}
    original = made("float[1, 4, 6] x", f'y = Resize<mode = "linear">(x, {operands})', constants)
    unfrozen = anfer.unfreeze(original)
    assert_batches(original, unfrozen)
    x = weights(3, 4, 6)
    x[1] = np.nan
    assert np.isfinite(run(unfrozen.model, {"x": x})["y"][::2]).all() and not unfrozen.looped


def test_a_flat_index_that_may_reach_the_next_row_is_refused():
    nodes = """flat = Reshape(x, last)  at = ArgMax<axis = 1, keepdims = 0>(x)
               k = Add(at, starts)  y = Gather(flat, k)"""
    original = made("float[2, 4] x", nodes, {"starts": [1, 5]})
    assert run(original, {"x": np.float32([[0, 0, 0, 1], [7, 0, 0, 0]])})["y"][0] == 7
    with pytest.raises(anfer.Error, match="rows-mix"):
        anfer.unfreeze(original)


def test_a_text_program_is_refused():
    done = command("unfreeze", EXAMPLE.with_name("layers.anf"), status=1)
    assert "only an ONNX model can be unfrozen" in done.stderr


def test_experts_take_the_tokens_of_all_rows_together():
    nodes = """flat = Reshape(x, merge)  best = ArgMax<axis = 1, keepdims = 0>(flat)
               chosen = Less(best, three)  entries = NonZero(chosen)  at = Transpose(entries)
               tokens = GatherND(flat, at)  answers = MatMul(tokens, square)  $
               all = ScatterND(zeros, at, given)  y = Reshape(all, back)"""
    constants = {"merge": [4, 6], "back": [1, 4, 6], "zeros": np.zeros((4, 6), np.float32)}
    # A softmax over an expert's tokens would mix the rows, so that one needs the loop.
    for axis in (1, 0):
        given = f"given = Softmax<axis = {axis}>(answers)"
        original = made("float[1, 4, 6] x", nodes.replace("$", given), constants)
        unfrozen = anfer.unfreeze(original)
        assert_batches(original, unfrozen)
        assert bool(unfrozen.looped) == (axis == 0)


@pytest.mark.parametrize("rows", [1, 2])
def test_a_classifier_lists_a_map_for_each_row(rows):
    nodes = "p = Softmax(x)  y = ai.onnx.ml.ZipMap<classlabels_int64s = [3, 4]>(p)"
    original = made(f"float[{rows}, 2] x", nodes)
    original.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    unfrozen, x = anfer.unfreeze(original).model, weights(2 * rows, 2)
    first, second = (run(original, {"x": part})["y"] for part in np.split(x, 2))
    assert run(unfrozen, {"x": x})["y"] == [pytest.approx(each) for each in first + second]
    assert anfer.batchable(unfrozen)


def test_an_unknown_operator_with_a_signature_runs_for_each_row():
    original = made("float[1, 6] x", "a = my.Act(x)  y = MatMul(a, square)")
    signature = "my.Act: (T[b,d]) -> T[b,d]"
    assert anfer.unfreeze(original, signatures=signature).looped[0].node == "a"
    mapped = anfer.unfreeze(original, signatures=signature, axis_maps={"my::Act": "bd->bd ~d"})
    assert operators(mapped.model) == ["Act", "MatMul"]
    with pytest.raises(anfer.Error, match=r"node 'a': error: .* signature"):
        anfer.unfreeze(original)


def test_a_shared_input_keeps_its_shape():
    original = made("float[1, 6] x, float[6, 6] m, float k", "p = MatMul(x, m)  y = Mul(p, k)")
    with pytest.raises(anfer.Error, match=r"node 'm': error: .* --shared"):
        anfer.unfreeze(original)
    unfrozen = anfer.unfreeze(original, "rows", shared=["m", "k"])
    assert [each.shape for each in unfrozen.inputs.values()] == [("rows", 6), (6, 6), ()]
    assert_batches(original, anfer.unfreeze(original, shared=["m", "k"]))


@pytest.mark.parametrize(
    ("inputs", "nodes", "code", "node"),
    [
        ("float[2, 6] x", "s = Softmax<axis = 0>(x)  y = Neg(s)", "rows-mix", "s"),
        ("float[5, 6] x", "y = Add(x, table)", "rows-mix", "y"),
        ("float[2, 6] x", LOOP.replace("Tanh", "Softmax<axis = 0>"), "rows-mix", "next"),
        ("float[1, 6] x", "y = NonZero(x)", "ragged-rows", "y"),
        ("float[n, 6] x", "y = Neg(x)", "no-batch", ""),
    ],
)
def test_a_refusal_names_its_node(inputs, nodes, code, node):
    with pytest.raises(anfer.Error) as caught:
        anfer.unfreeze(made(inputs, nodes))
    assert (caught.value.code, caught.value.diagnostics[0].node or "") == (code, node)


def test_a_model_frozen_above_one_row_takes_a_single_row():
    original = made(*frozen(3)["merged heads"])
    feed = drawn(original)
    got = run(anfer.unfreeze(original).model, {"x": feed["x"][1:2]})["y"]
    assert are_close(got, run(original, feed)["y"][1:2])


def test_weights_metadata_and_external_data_are_kept(tmp_path):
    original = made(
        "float[1, 64] x", "p = MatMul(x, big)  y = MatMul(p, big)", {"big": weights(64, 64)}
    )
    original.doc_string = "kept"
    feed = {"x": weights(3, 64)}
    wanted = feed["x"] @ weights(64, 64) @ weights(64, 64)
    onnx.save(original, tmp_path / "in.onnx", save_as_external_data=True, location="in.data")
    (tmp_path / "far").mkdir()
    for out in (tmp_path / "out.onnx", tmp_path / "far" / "out.onnx"):
        command("unfreeze", tmp_path / "in.onnx", "-o", out)
        assert out.stat().st_size < 1000
        written = onnx.load(out)
        assert (written.doc_string, len(written.graph.initializer)) == ("kept", 1)
        np.testing.assert_allclose(run(written, feed)["y"], wanted, rtol=1e-3, atol=1e-3)
    assert not (tmp_path / "out.onnx.data").exists()


def test_the_command_reports_and_infer_points_to_it(tmp_path):
    path = save(made(*frozen(1)["merged heads"]), tmp_path)
    assert "anfer unfreeze" in command("infer", path).stdout
    found = json.loads(command("unfreeze", path, "-o", tmp_path / "out.onnx", "--json").stdout)
    assert found["outputs"] == {"y": "float32[batch, 2, 12]"}
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    unfrozen = anfer.unfreeze(path)
    assert unfrozen.model == (tmp_path / "out.onnx").read_bytes()
    assert pickle.loads(pickle.dumps(unfrozen)) == unfrozen


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--shared", "imag"], 1, "did you mean 'image'"),
        (["--shared", "image"], 1, "no batch is frozen"),
        (["--batch", "2 rows"], 1, "cannot name a size"),
        (["--batch", "width"], 1, "already has a size 'width'"),
        (["--free", "image=h"], 2, "INPUT:AXIS=NAME"),
        (["--free", "image:4=h"], 1, "has no axis 4"),
        (["--free", "image:3=h"], 1, "not frozen"),
        (["--free", "image:1=c"], 1, "baked in"),
    ],
)
def test_flags_that_do_not_fit_are_refused(flags, status, words, tmp_path):
    out = tmp_path / "out.onnx"
    done = command("unfreeze", EXAMPLE, "--dim", "batch=1", "-o", out, *flags, status=status)
    assert words in done.stderr
    assert not out.exists()
