"""The commands run, opt and specialize."""

import subprocess
import zipfile

import numpy as np
import pytest
from support import ROOT, anfer, parse, save

EXAMPLES = ROOT / "examples"
X = np.array([[1, -2], [0.5, 3], [-1, -1]], np.float32)
W = np.array([[1, 2], [-3, 0.25]], np.float32)


def program(folder, text):
    (folder / "p.anf").write_text(text)
    return folder / "p.anf"


SLOPES = {
    "straight": ("return Mul(Sin(%v), 3.0)", 3 * np.cos(0.5)),
    "branch": (
        """graph @pick(%a, %b) { return switch(Less(%n, 1), %a, %b) }
        graph @square(%a, %b) { return Mul(%a, %a) }
        graph @second(%a, %b) { return %b }
        return @pick(@second, @square)(%v, Exp(%v))""",
        1.0,
    ),
    "recursion": (
        """graph @stop() { return %v }
        graph @go() { return Sin(@f(%v, Sub(%n, 1))) }
        return switch(Less(%n, 1), @stop, @go)()""",
        np.cos(np.sin(0.5)) * np.cos(0.5),
    ),
}


@pytest.mark.parametrize("passes", [[], ["--passes", "grad"], ["--passes", "specialize,grad,cse"]])
@pytest.mark.parametrize("name", SLOPES)
def test_a_printed_gradient_runs(tmp_path, name, passes):
    body, slope = SLOPES[name]
    text = f"""graph @main(%x: f64, %n: i64) -> (slope) {{
      %v = anfer::Variable(%x)
      return anfer::Gradient(@f(%v, %n), %v)
    }}
    graph @f(%v, %n) {{ {body} }}"""
    done = anfer("opt", program(tmp_path, text), *passes)
    assert ("anfer::Gradient" in done.stdout) == ("[gradient-kept]" in done.stderr)
    assert name != "straight" or "anfer::Gradient" not in done.stdout
    printed = anfer("run", program(tmp_path, done.stdout), "--arg=x=0.5", "--arg=n=2").stdout
    assert float(printed.removeprefix("slope = ")) == pytest.approx(slope)


def run_layers(path, folder, x, *flags):
    np.save(folder / "x.npy", x)
    arguments = ["--arg", f"x={folder / 'x.npy'}", "--arg", "w=f32[2,2]{1, 2, -3, 0.25}"]
    anfer("run", path, *arguments, "-o", folder / "out.npz", *flags)
    return np.load(folder / "out.npz")["y"]


def layers(x):
    h = np.tanh(np.tanh(x @ W) @ W)
    return 2 * (np.maximum(h, 0) if h.sum() > 0 else np.abs(h))


@pytest.mark.parametrize("flags", [[], ["--check"], ["--backend", "reference"]])
@pytest.mark.parametrize("x", [X, -X, np.asfortranarray(X), X.astype(">f4"), X[:0]])
def test_a_run_agrees_with_numpy(tmp_path, flags, x):
    np.testing.assert_allclose(
        run_layers(EXAMPLES / "layers.anf", tmp_path, x, *flags), layers(x), atol=1e-6
    )


@pytest.mark.parametrize(
    "command",
    [["specialize"], ["opt", "--verify-each"], ["opt", "--passes", "specialize,inline, cse"]],
)
def test_what_is_printed_is_the_same_program(tmp_path, command):
    anfer(*command, EXAMPLES / "layers.anf", "-o", tmp_path / "out.anf")
    assert "// f32[n, 2]" in (tmp_path / "out.anf").read_text()
    np.testing.assert_allclose(run_layers(tmp_path / "out.anf", tmp_path, X), layers(X), atol=1e-6)


def test_passes_can_be_timed_and_watched():
    done = anfer(
        "opt",
        EXAMPLES / "layers.anf",
        "--passes",
        "specialize,inline",
        "--time-passes",
        "--print-each",
    )
    assert " ms" in done.stderr
    assert done.stdout in done.stderr.partition("// After inline:")[2]
    assert (
        "dead-code" in anfer("opt", EXAMPLES / "layers.anf", "--passes", "magic", status=2).stderr
    )


def test_prints_come_first_and_untyped_parameters_take_their_argument_s_type(tmp_path):
    path = program(
        tmp_path,
        'graph @main(%a, %b = 2) -> (sum, same) {\n print("a is", %a)\n return (Add(%a, %b), %a) }',
    )
    assert anfer("run", path, "--arg", "a=1.5").stdout == "a is 1.5\nsum = 3.5\nsame = 1.5\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["a=f32[1]{1}"], "'b', of type float32[2*n], needs an argument"),
        (["a=f32[1]{1}", "b=f32[3]{1, 2, 3}"], "it has 3 where 2*n is 2"),
        (["a=f64[1]{1}", "b=f32[2]{1, 2}"], "it is float64[1]"),
        (["a=3", "b=f32[2]{1, 2}"], "it is 3"),
        (["c=3"], "no input 'c'"),
        (["a=absent.npy"], "absent.npy"),
    ],
)
def test_arguments_that_do_not_fit(tmp_path, arguments, expected):
    path = program(tmp_path, "graph @main(%a: f32[n], %b: f32[2*n]) { return Shape(%b) }")
    assert expected in anfer("run", path, *(f"--arg={text}" for text in arguments), status=1).stderr


def test_a_damaged_array_is_refused(tmp_path):
    np.save(tmp_path / "x.npy", X)
    whole = (tmp_path / "x.npy").read_bytes()
    for length in (0, 7, 11, 60, len(whole) - 1):
        (tmp_path / "x.npy").write_bytes(whole[:length])
        done = anfer("run", EXAMPLES / "layers.anf", "--arg", f"x={tmp_path / 'x.npy'}", status=1)
        assert "bad-array" in done.stderr


def test_a_missing_kernel_is_named_before_anything_runs(tmp_path):
    path = program(tmp_path, 'graph @main(%x: f32[2, 2]) {\n print("started")\n return Det(%x) }')
    done = anfer("run", path, "--arg", "x=f32[2,2]{1, 2, 3, 4}", status=1)
    assert ("Det" in done.stderr, done.stdout) == (True, "")


def test_the_depth_limit_names_its_flag():
    done = anfer("run", EXAMPLES / "fib.anf", "--arg", "n=20", "--max-depth", "5", status=1)
    assert "--max-depth" in done.stderr
    done = anfer("run", EXAMPLES / "count.anf", "--arg", "n=1000", "--max-depth", "5")
    assert done.stdout == f"total = {sum(range(1000))}\n"


def test_segments_are_drawn_as_boxes(tmp_path):
    run_layers(EXAMPLES / "layers.anf", tmp_path, X, "--dot", tmp_path / "g.dot")
    drawn = subprocess.run(["dot", "-Tsvg", tmp_path / "g.dot"], capture_output=True, check=True)
    assert b"segment 0, native" in drawn.stdout
    assert b"f32[n, 2]" in drawn.stdout


@pytest.mark.parametrize("flags", [("run", "--backend"), ("opt", "--passes")])
def test_a_name_that_the_library_lacks_is_wrong_usage(tmp_path, flags):
    path = program(tmp_path, "graph @main() { return 1 }")
    assert "'nothing'" in anfer(flags[0], path, flags[1], "nothing", status=2).stderr


def test_a_cotangent_of_another_shape_fails_the_run(tmp_path):
    text = "graph @main(%x: f64[2]) { return anfer::OrZeros(%x, i64[1]{5}) }"
    said = anfer("run", program(tmp_path, text), "--arg", "x=f64[2]{1, 2}", status=1).stderr
    assert "another shape" in said


def test_an_operator_of_a_newer_operator_set_is_not_run(tmp_path):
    path = program(tmp_path, "opset 999\ngraph @main() { return Floor(i64[1]{-3}) }")
    assert "no-kernel" in anfer("run", path, "--check", status=1).stderr


@pytest.mark.parametrize(
    "operation",
    ["Split(%x) -> 0", "anfer::Fill(f32[0]{}, 1.0)", "anfer::Accumulate(1.0, f32[0]{})"],
)
def test_an_operation_on_nothing_fails_the_run(tmp_path, operation):
    path = program(tmp_path, f"graph @main(%x: f32[n]) {{ return {operation} }}")
    assert "[run-failed]" in anfer("run", path, "--arg", "x=f32[2]{1, 2}", status=1).stderr


@pytest.mark.parametrize("perm", ["[1, 0]", "[-1, 0]"])
def test_a_gradient_passes_through_a_transpose(tmp_path, perm):
    text = """graph @main(%x: f64[2, 2]) {
      %v = anfer::Variable(%x)
      %weighted = Mul(Transpose(%v) {perm = PERM}, f64[2, 2]{1, 2, 3, 4})
      return anfer::Gradient(ReduceSum(%weighted) {keepdims = 0}, %v)
    }"""
    path = program(tmp_path, text.replace("PERM", perm))
    assert "{1, 3, 2, 4}" in anfer("run", path, "--arg", "x=f64[2,2]{0, 0, 0, 0}").stdout


def test_the_npz_file_is_a_sound_archive_and_the_same_each_time(tmp_path):
    model = parse("g (float[N] x) => (float[N] a, float[N] b) { a = Neg(x)  b = Abs(x) }")
    model.graph.output[0].name = model.graph.node[0].output[0] = "größe/0"
    x = np.arange(100_000, dtype=np.float32)
    np.save(tmp_path / "x.npy", x)
    for name in ("one.npz", "two.npz"):
        anfer("run", save(model, tmp_path), "--arg", f"x={tmp_path}/x.npy", "-o", tmp_path / name)
    assert (tmp_path / "one.npz").read_bytes() == (tmp_path / "two.npz").read_bytes()
    with zipfile.ZipFile(tmp_path / "one.npz") as archive:
        assert archive.testzip() is None
        assert archive.namelist() == ["größe/0.npy", "b.npy"]
    with np.load(tmp_path / "one.npz") as stored:
        np.testing.assert_array_equal(stored["größe/0"], -x)
