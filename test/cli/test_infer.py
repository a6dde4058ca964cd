"""The infer command: flags, streams and exit statuses."""

import json
import os
import pty
import subprocess

import pytest
from support import EXAMPLE, anfer, parse, report, save

UNKNOWN = parse("""g (float[n, 4] x) => (float[] y, float[?, ?] z) {
    [custom] t = my.Op(x)  y = Neg(t)  z = Transpose(x) }""")
FAILING = parse(
    "g (float[2, 3] x) => (float[] y, float[] z) { [mul] y = MatMul(x, x)  z = Neg(x) }"
)


def test_the_report_has_the_documented_members():
    found = report(EXAMPLE)
    assert list(found) == [
        *("version", "inputs", "outputs", "values"),
        *("requirements", "assumptions", "unknowns", "diagnostics"),
    ]
    assert found["inputs"] == {
        "image": {"dtype": "float32", "shape": ["batch", 3, "height", "width"]}
    }
    assert {entry["node"] for entry in found["requirements"]} >= {"skip"}


def test_an_unknown_operator_silences_only_its_dependents(tmp_path):
    path = save(UNKNOWN, tmp_path)
    found = report(path)
    assert found["outputs"]["z"]["shape"] == [4, "n"]
    assert found["outputs"]["y"]["shape"] is None
    (diagnostic,) = found["diagnostics"]
    assert [diagnostic[key] for key in ("severity", "code", "node")] == [
        "warning",
        "unknown-operator",
        "custom",
    ]
    assert "my::Op at 'custom'" in anfer("infer", path).stdout
    assert report(path, "--strict", status=1)["diagnostics"][0]["severity"] == "error"


def test_a_failing_model_is_reported_and_the_old_output_stays(tmp_path):
    (old := tmp_path / "out.onnx").write_text("old")
    found = report(save(FAILING, tmp_path), "-o", old, status=1)
    assert found["diagnostics"][0]["node"] == "mul"
    assert found["outputs"]["z"]["shape"] == [2, 3]
    assert old.read_text() == "old"


def test_a_missing_file_gets_one_line_and_a_report(tmp_path):
    done = anfer("infer", tmp_path / "absent.onnx", "--json", status=1)
    (line,) = done.stderr.splitlines()
    assert "absent.onnx" in line
    assert "No such file" in line
    assert json.loads(done.stdout)["diagnostics"][0]["code"] == "cannot-read"


@pytest.mark.parametrize(
    "spelling",
    [
        "float32[1,3,8,16]",
        "f32[1, 3, 8, 16]",
        "float[1,3,8,16]",
        "[1,3,8,16]",
        "1,3,8,16",
        "1x3x8x16",
    ],
)
def test_input_takes_the_usual_spellings_and_names_with_colons(tmp_path, spelling):
    model = parse("g (float[] x) => (float[] y) { y = Neg(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = "input:0"
    found = report("--input", f"input:0:{spelling}", save(model, tmp_path))
    assert found["outputs"]["y"] == {"dtype": "float32", "shape": [1, 3, 8, 16]}


def test_a_quoted_size_is_a_name_though_it_reads_as_a_formula(tmp_path):
    path = save(parse("g (float[n] x) => (float[?] y) { y = Concat<axis = 0>(x, x) }"), tmp_path)
    assert report(path, "--input", 'x:["a + 1"]')["outputs"]["y"]["shape"] == ["2*(a + 1)"]
    assert report(path, "--input", "x:[a + 1]")["outputs"]["y"]["shape"] == ["2*a + 2"]


def test_a_name_that_reads_as_a_formula_gets_a_flag_that_works(tmp_path):
    model = parse("g (float[past] a, float[now] b, float[t] m) => (float[?] y) { y = Neg(m) }")
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "past + now"
    path = save(model, tmp_path)
    flag = anfer("infer", path).stdout.split("--dim '")[1].split("'")[0]
    found = report(path, "--dim", flag, "--dim", "past=2", "--dim", "now=3")
    assert found["outputs"]["y"]["shape"] == [5]


def test_no_assume_gives_up_the_sizes_that_need_an_assumption(tmp_path):
    text = "g (float[n] x) => (float[?] y) <float[1] by = {2.5}> { y = Resize(x, , by) }"
    path = save(parse(text), tmp_path)
    assumed, cautious = report(path), report(path, "--no-assume")
    assert (bool(assumed["assumptions"]), assumed["unknowns"]) == (True, [])
    assert (cautious["assumptions"], bool(cautious["unknowns"])) == ([], True)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["guess", EXAMPLE],
        ["infer"],
        ["infer", EXAMPLE, "--nonsense"],
        ["infer", EXAMPLE, "--dim", "batch"],
        ["infer", EXAMPLE, "--input", "image"],
        ["infer", EXAMPLE, "--input", "image:float99[1]"],
        ["infer", EXAMPLE, "--op", "my.Op: T[n]"],
        ["infer", EXAMPLE, "-j", "-3"],
        ["infer", EXAMPLE, "--json", "-o", "-"],
    ],
)
def test_wrong_usage(arguments):
    done = anfer(*arguments, status=2)
    assert done.stderr
    assert not done.stdout


def test_standard_streams(tmp_path):
    anfer("infer", EXAMPLE, "-o", tmp_path / "out.onnx")
    piped = anfer("infer", "-", "-o", "-", input=EXAMPLE.read_bytes(), text=False, errors=None)
    assert piped.stdout == (tmp_path / "out.onnx").read_bytes()


def test_a_text_program_is_annotated_with_comments(tmp_path):
    source = tmp_path / "p.anf"
    source.write_text(
        "anf 1\ngraph @main(%x: f32[n]) {\n %y = Concat(%x, %x) {axis = 0}\n return %y\n}"
    )
    anfer("infer", source, "-o", tmp_path / "out.anf")
    assert "// f32[2*n]" in (tmp_path / "out.anf").read_text()
    assert report(tmp_path / "out.anf") == report(source)


def test_odd_names_stay_text(tmp_path):
    model = parse("g (float[n] x) => (float[?] y) { y = Neg(x) }")
    name = 'a"\\\x1b[2J\n<b>é'
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    path = save(
        model.SerializeToString()
        .replace(b"\n\x01y", b"\n\x01\xff")
        .replace(b"\x12\x01y", b"\x12\x01\xff"),
        tmp_path,
        "модель 1.onnx",
    )
    assert list(report(path)["inputs"]) == [name]
    assert "\x1b" not in anfer("infer", path, "--dot", tmp_path / "g.dot").stdout
    drawn = subprocess.run(["dot", "-Tsvg", tmp_path / "g.dot"], capture_output=True, check=True)
    assert b"&lt;b&gt;" in drawn.stdout


@pytest.mark.parametrize(
    "command", [["infer"], ["explain", "tokens"], ["cost"], ["specialize"], ["opt"], ["simplify"]]
)
def test_every_command_draws(tmp_path, command):
    anfer(command[0], EXAMPLE, *command[1:], "--dot", tmp_path / "g.dot")
    assert "Conv" in (tmp_path / "g.dot").read_text()


def make_folder(root):
    (root / "models" / "deeper").mkdir(parents=True)
    save(b"junk", root / "models", "a.onnx")
    save(EXAMPLE.read_bytes(), root / "models", "b.onnx")
    save(UNKNOWN, root / "models" / "deeper", "c.onnx")
    return root / "models"


def test_many_files_give_one_line_each_and_a_bad_one_stops_nothing(tmp_path):
    folder = make_folder(tmp_path)
    done = anfer("infer", folder, "-o", tmp_path / "out", status=1)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [os.path.relpath(line.pop("file"), folder) for line in lines] == [
        "a.onnx",
        "b.onnx",
        "deeper/c.onnx",
    ]
    assert lines[1] == report(EXAMPLE)
    assert sorted(path.name for path in (tmp_path / "out").rglob("*.onnx")) == ["b.onnx", "c.onnx"]
    assert "3/3" not in done.stderr


def test_files_may_be_listed_among_the_flags(tmp_path):
    paths = [str(save(EXAMPLE.read_bytes(), tmp_path, f"{name}.onnx")) for name in "abc"]
    done = anfer("infer", "--dim", "batch=1", *paths[:2], "-j", "1", paths[2])
    assert [json.loads(line)["file"] for line in done.stdout.splitlines()] == paths


def test_a_terminal_gets_a_progress_bar(tmp_path):
    screen, terminal = pty.openpty()
    anfer(
        "infer",
        make_folder(tmp_path),
        status=1,
        capture_output=False,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
    )
    os.close(terminal)
    assert b"] 3/3" in os.read(screen, 1 << 16)
    os.close(screen)


@pytest.mark.slow
def test_output_is_the_same_for_every_thread_count(tmp_path):
    calls = "".join(
        f"p{i} = Constant<value_ints = [0, {i}]>()  x{i} = Pad(x, p{i})  r{i} = my.Find(x{i})  "
        f"u{i} = my.Op(r{i})  "
        for i in range(150)
    )
    model = parse(f"""g (float[n] x) => (int64[?, ?] r0) {{ {calls} }}
        <domain: "my", opset_import: ["" : 19, "my" : 1]>
        Find (p) => (q) {{ a = NonZero(p)  b = my.Pair(a)  q = Add(b, b) }}
        <domain: "my", opset_import: ["" : 19]> Pair (p) => (q) {{ q = Concat<axis=1>(p, p) }}""")
    path = save(model, tmp_path)
    outcomes = set()
    for threads in (1, 2, 8) * 20:
        done = anfer("infer", path, "-j", threads, "--json", "-o", tmp_path / "out.onnx")
        outcomes.add((done.stdout, done.stderr, (tmp_path / "out.onnx").read_bytes()))
    assert len(outcomes) == 1


def test_stats_go_to_standard_error():
    done = anfer("infer", EXAMPLE, "--stats", "--json")
    assert json.loads(done.stdout)
    assert "in 1 contexts" in done.stderr


@pytest.mark.parametrize(
    "node",
    [
        "Tile(x, large)",
        "Pad(x, pads)",
        "Concat<axis = 0>(long, long, long)",
        "Flatten<axis = 0>(square)",
    ],
)
def test_a_size_beyond_64_bits_is_an_error(tmp_path, node):
    model = parse(f"""g (float[4] x, float[{2**62}] long, float[{2**32}, {2**32}] square)
        => (float[] y)
        <int64[1] large = {{{2**62}}}, int64[2] pads = {{{2**62}, {2**62}}}> {{ y = {node} }}""")
    error = anfer("infer", save(model, tmp_path), status=1).stderr
    assert "does not fit in 64 bits" in error
    assert node[:3] in error
