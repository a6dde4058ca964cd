"""Every program in examples/ runs, and says what it should."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from support import ANFER, EXAMPLE, ROOT, run_in_onnxruntime, save


def run(program, *arguments):
    start = (
        [sys.executable, "-B", ROOT / "examples" / program]
        if program.endswith(".py")
        else [ANFER.parent / "examples" / program]
    )
    return subprocess.run(
        [*start, *arguments], capture_output=True, text=True, timeout=120, check=False
    )


@pytest.mark.parametrize("name", ["encoder", "attention"])
def test_the_example_models_are_what_their_scripts_write(name, tmp_path):
    kept = EXAMPLE.with_stem(name)
    run(f"make_{name}.py", tmp_path / "made.onnx").check_returncode()
    assert (tmp_path / "made.onnx").read_bytes() == kept.read_bytes()
    onnx.checker.check_model(kept, full_check=True)


def test_the_toy_compiler():
    lines = run("toy_compiler").stdout.splitlines()
    assert [line.split()[2] for line in lines] == ["dot.x1", "interleave.x2", "align.x8"]
    padded = lines[2].split("[rows, ")[1].rstrip("]")
    assert [eval(padded, {"columns": n}) for n in (0, 1, 4, 5)] == [0, 8, 8, 16]


def test_the_c_client():
    done = run("client", EXAMPLE, "height", "8", "width", "12")
    assert done.stdout.splitlines()[:2] == [
        "tokens: type 1 [batch, 6, 16]",
        "attention: type 1 [batch, 6, 6]",
    ]
    done = run("client", ROOT / "absent.onnx")
    assert (done.returncode, "cannot-read" in done.stderr) == (1, True)


def test_the_buffer_planner_shares_only_buffers_that_fit():
    model = onnx.load(EXAMPLE)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in model.graph.node)
    arrays = run_in_onnxruntime(model, {"image": np.zeros((2, 3, 10, 12), np.float32)})
    lines = run("buffer_planner", EXAMPLE, "batch=2", "height=10", "width=12").stdout.splitlines()
    planned = {name: int(line.split()[0]) for line in lines for name in line.split()[2:]}
    assert planned == {name: array.nbytes for name, array in arrays.items()}
    assert len(lines) < len(arrays)


def test_the_dask_job(tmp_path):
    save(EXAMPLE.read_bytes(), tmp_path, "a.onnx")
    save(b"", tmp_path, "b.onnx")
    first, second = run("survey_with_dask.py", tmp_path).stdout.splitlines()
    assert first.startswith("a.onnx: 9 values")
    assert second == "b.onnx: empty-file"


def test_the_compiled_program():
    assert run("run_program").stdout == "result = 120\n"


def test_the_recurrent_network_learns_parity():
    done = run("train_recurrent.py")
    assert done.returncode == 0, done.stderr
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines()]
    assert losses[0] > 0.5 and losses[-1] < 0.01
