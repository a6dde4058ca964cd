"""No output lands on a file that is still needed, and a model changes together with its data."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import anfer, field, parse, save

import anfer as package

X = np.ones(512, np.float32)


def scaling(path, factor):
    """A model that multiplies by `factor`, which it keeps in PATH.data."""
    model = parse("g (float[512] x) => (float[512] y) { y = Mul(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(factor * X, "w"))
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=True, location=path.name + ".data")
    return path


def factor_of(path):
    return ort.InferenceSession(path).run(None, {"x": X})[0].mean()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(folder, *arguments, status=1):
    before = contents(folder)
    done = anfer(*arguments, status=status, cwd=folder)
    assert contents(folder) == before
    return done.stderr


@pytest.fixture
def folder(tmp_path):
    scaling(tmp_path / "in.onnx", 2)
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "ops.txt").write_text("my.Op: (T[n]) -> T[n]\n")
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/soft").symlink_to("../in.onnx.data")
    (tmp_path / "sub/hard").hardlink_to(tmp_path / "in.onnx.data")
    return tmp_path


RUN = ("run", "--arg=x=x.npy")
COMMANDS = [("infer",), ("simplify",), ("opt",), ("specialize",), RUN]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("flag", ["-o", "--dot"])
@pytest.mark.parametrize("name", ["in.onnx.data", "sub/../in.onnx.data", "sub/soft", "sub/hard"])
def test_nothing_replaces_the_weights(folder, command, flag, name):
    assert "weights" in assert_refused(folder, *command, "in.onnx", flag, name)


@pytest.mark.parametrize(
    "arguments",
    [
        *[(*command, "in.onnx", "--dot", "./in.onnx") for command in [*COMMANDS, ("cost",)]],
        ("explain", "in.onnx", "y", "--dot", "in.onnx"),
        ("opt", "in.onnx", "-o", "in.onnx"),
        (*RUN, "in.onnx", "-o", "in.onnx"),
        (*RUN, "in.onnx", "-o", "x.npy"),
        ("simplify", "in.onnx", "--value=x=x.npy", "-o", "x.npy"),
        ("infer", "in.onnx", "--ops=ops.txt", "-o", "ops.txt"),
        ("infer", "in.onnx", "-o", "out.onnx", "--dot", "sub/../out.onnx"),
        ("simplify", "in.onnx", "-o", "sub/out.onnx", "--dot", "sub/out.onnx.data"),
    ],
)
def test_nothing_of_another_kind_replaces_an_input_or_output(folder, arguments):
    assert "choose another output" in assert_refused(folder, *arguments)


def test_a_text_program_may_be_optimized_in_place(tmp_path):
    (path := tmp_path / "in.anf").write_text("graph @main() -> (y) { return Add(2, 3) }")
    anfer("opt", path, "-o", path)
    assert anfer("run", path).stdout == "y = 5\n"


@pytest.mark.parametrize(("flag", "name"), [("-o", "in.onnx.data"), ("--dot", "in.onnx")])
def test_a_model_on_standard_input_stays_whole(folder, flag, name):
    with (folder / "in.onnx").open("rb") as piped:
        anfer("infer", "-", flag, folder / name, stdin=piped, status=1)
    assert factor_of(folder / "in.onnx") == 2


@pytest.mark.parametrize("place", ["sparse", "function", "training"])
def test_data_are_found_wherever_a_tensor_lies(tmp_path, place):
    model = parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    tensor = onnx.numpy_helper.from_array(np.ones(1, np.float32), "w")
    (tmp_path / "w.bin").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, "w.bin")
    tensor.ClearField("raw_data")
    if place == "sparse":
        indices = onnx.numpy_helper.from_array(np.array([0]))
        model.graph.sparse_initializer.add(values=tensor, indices=indices, dims=[2])
    elif place == "function":
        constant = onnx.helper.make_node("Constant", [], ["c"], value=tensor)
        model.functions.add(name="Unused", domain="my", output=["c"], node=[constant])
    else:
        model.training_info.add().algorithm.initializer.append(tensor)
    (tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    assert "weights" in assert_refused(tmp_path, "infer", "in.onnx", "-o", "w.bin")
    (output := tmp_path / "sub/out.onnx").parent.mkdir()
    done = anfer("simplify", tmp_path / "in.onnx", "-o", output, status=int(place == "training"))
    assert b"w.bin" not in output.read_bytes() if output.exists() else "moved" in done.stderr


@pytest.mark.slow
def test_the_library_refuses_too(folder):
    with pytest.raises(onnx.checker.ValidationError, match="weights"):
        package.shape_inference.infer_shapes_path(folder / "in.onnx", folder / "in.onnx.data")
    assert factor_of(folder / "in.onnx") == 2


def test_one_file_of_a_batch_does_not_replace_another(tmp_path):
    scaling(tmp_path / "all/m.onnx", 2)
    scaling(tmp_path / "all/new/m.onnx", 3)
    assert "another input" in assert_refused(tmp_path, "infer", "all", "-o", "all/new", status=2)


@pytest.mark.parametrize("command", ["infer", "simplify"])
def test_a_link_to_the_input_rewrites_it_in_place(folder, command):
    (link := folder / "sub/latest.onnx").symlink_to("../in.onnx")
    anfer(command, folder / "in.onnx", "-o", link)
    assert factor_of(folder / "in.onnx") == 2


def test_a_link_does_not_part_a_model_from_its_data(folder):
    (folder / "sub/latest.onnx").symlink_to(scaling(folder / "old/m.onnx", 3))
    assert "old/m.onnx" in assert_refused(folder, "simplify", "in.onnx", "-o", "sub/latest.onnx")


def test_a_missing_folder_is_not_taken_for_a_link(folder):
    message = assert_refused(folder, "simplify", "in.onnx", "-o", "missing/out.onnx")
    assert "No such file or directory" in message


def test_data_are_not_written_through_a_link(folder):
    other = scaling(folder / "old/m.onnx", 3)
    (folder / "sub/out.onnx.data").symlink_to("../old/m.onnx.data")
    anfer("simplify", folder / "in.onnx", "-o", folder / "sub/out.onnx")
    assert (factor_of(folder / "sub/out.onnx"), factor_of(other)) == (2, 3)


@pytest.mark.parametrize(
    ("blocked", "kept"), [("m.onnx", "m.onnx.data"), ("m.onnx.data", "m.onnx")]
)
def test_neither_file_changes_if_one_cannot(folder, blocked, kept):
    (folder / "sub" / blocked).mkdir()
    (folder / "sub" / kept).write_text("old")
    assert "Is a directory" in assert_refused(folder, "simplify", "in.onnx", "-o", "sub/m.onnx")


@pytest.mark.parametrize("fault", ["FAIL_AT", "DIE_AT"])
def test_the_model_matches_its_data_wherever_the_write_stops(folder, fault):
    library = folder / "failing_rename.so"
    source = Path(__file__).with_name("failing_rename.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    for call in itertools.count(1):
        output = scaling(folder / str(call) / "out.onnx", 3)
        environment = {**os.environ, "LD_PRELOAD": str(library), fault: str(call)}
        done = anfer("simplify", folder / "in.onnx", "-o", output, env=environment, status=None)
        # The first rename is the one that decides.
        assert factor_of(output) == (3 if call == 1 else 2)
        if done.returncode == 0:
            break
    assert call > 2
    assert sorted(os.listdir(output.parent)) == ["out.onnx", "out.onnx.data"]


@pytest.mark.parametrize(
    "command", ["infer", "cost", "diff", "profile", "batchable", "unfreeze", "ranges", "half"]
)
def test_an_error_is_json_under_json(tmp_path, command):
    text = "g (float[2, 3] a, float[4, 5] b) => (float[?, ?] y) { y = MatMul(a, b) }"
    for path in [save(parse(text), tmp_path), tmp_path / "missing.onnx"]:
        done = anfer(command, *[path] * (2 if command == "diff" else 1), "--json", status=1)
        (diagnostic,) = json.loads(done.stdout)["diagnostics"]
        assert diagnostic["severity"] == "error" and diagnostic["message"] in done.stderr


def test_a_damaged_quantization_annotation_is_refused_by_the_writer(tmp_path):
    model = parse("g (float[n] x) => (float[n] y) { y = Relu(x) }")
    # The tensor's name claims more bytes than the annotation has.
    graph = model.graph.SerializeToString() + field(14, b"\x0a\x7fx")
    model.ClearField("graph")
    path = save(model.SerializeToString() + field(7, graph), tmp_path)
    assert "[damaged]" in anfer("half", path, "-o", tmp_path / "out.onnx", status=1).stderr
    assert not (tmp_path / "out.onnx").exists()
