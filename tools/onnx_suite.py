"""Run onnx's own shape-inference tests with anfer.shape_inference in its place.

The tests are those of the last wheel that has them, unchanged; pip downloads it once. For each one
that then fails, both libraries infer the test's models again, and ONNX Runtime settles the
difference. Exits with 1 if a difference is left unsorted.
"""

from __future__ import annotations

import argparse
import collections
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.shape_inference import infer_shapes as infer_with_onnx
from type_facts import Facts, facts_of_graph

import anfer.shape_inference

LAST_WITH_TESTS = "1.22.0"
SUITES = (
    "shape_inference_test.py",
    "symbolic_shape_test.py",
    "data_propagation_test.py",
    "model_inference_test.py",
    "function_inference_test.py",
    "node_shape_inference_test.py",
    "inference_function_test.py",
)
MORE_PRECISE, ONNX_WRONG, SAME, UNSORTED = (
    "anfer is more precise",
    "onnx is wrong",
    "the same but for wording",
    "UNSORTED",
)
# What no run can settle, by a pattern of the test's name.
ARGUED = {
    "^test_add_inference$": (MORE_PRECISE, "gives a formula where onnx gives no size"),
    "with_conflow": (MORE_PRECISE, "accepts a fault in a branch that is provably not taken"),
    "slice_with_input_shape_steps": (ONNX_WRONG, "it takes unknown axes for the default ones"),
    "aspect_ratio_precision_not_": (ONNX_WRONG, "ONNX Runtime rounds these sizes to float32"),
    "output_count_mismatch": (ONNX_WRONG, "it refuses a call that its own inliner makes runnable"),
    "issue_gemm_6185": (SAME, "the installed onnx fails this test too"),
    "pathlike_error": (SAME, "both refuse"),
}

Call = tuple[onnx.ModelProto, bool]


def facts_of(infer: Any, call: Call) -> Facts | None:
    """Give the dtypes, ranks and numbers that a library states, or None if it refuses."""
    try:
        graph = infer(call[0], strict_mode=call[1], data_prop=True).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
        return None
    return facts_of_graph(graph)


def runnable(original: onnx.ModelProto) -> onnx.ModelProto:
    """Make inputs of the values that a test seeds, and outputs of all others."""
    model: onnx.ModelProto = onnx.ModelProto.FromString(original.SerializeToString())
    graph = model.graph
    seeds = {node.output[0] for node in graph.node if "SEED_" in "".join(node.input[:1])}
    nodes = [node for node in graph.node if not seeds.intersection(node.output)]
    inputs = [info for info in graph.input if not re.match("SEED_|UNKNOWN_SHAPE_", info.name)]
    inputs += [info for info in graph.value_info if info.name in seeds]
    outputs = [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output if name]
    graph.CopyFrom(onnx.helper.make_graph(nodes, "g", inputs, outputs, graph.initializer))
    return model


def run(model: onnx.ModelProto) -> Facts | None:
    """Give the facts of one run on ones, or None if ONNX Runtime refuses the model."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    model = runnable(model)
    defaults = {tensor.name for tensor in model.graph.initializer}
    try:
        feed = {
            info.name: np.ones(
                [dim.dim_value or 2 for dim in info.type.tensor_type.shape.dim],
                onnx.helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type),
            )
            for info in model.graph.input
            if info.name not in defaults
        }
        results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
    except Exception:  # Its exceptions have no common base.
        return None
    facts: Facts = {}
    for info, array in zip(model.graph.output, results, strict=True):
        if isinstance(array, np.ndarray):
            facts[info.name, "rank"] = array.ndim
            facts.update({(info.name, str(axis)): size for axis, size in enumerate(array.shape)})
    return facts


def breaks_the_specification(model: onnx.ModelProto) -> bool:
    try:
        infer_with_onnx(model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return True
    return False


def judge(call: Call) -> tuple[str, str]:
    """Sort the difference that the libraries show on one model."""
    ours, theirs = (
        facts_of(f, call) for f in (anfer.shape_inference.infer_shapes, infer_with_onnx)
    )
    if ours == theirs:
        return SAME, "both refuse" if ours is None else "equal types and numbers"
    if ours is None and breaks_the_specification(call[0]):
        return MORE_PRECISE, "refuses element types that onnx refuses only under check_type"
    actual = run(call[0])
    if ours is None:
        if actual is None:
            return MORE_PRECISE, "refuses a model that fails in ONNX Runtime"
        return UNSORTED, "refuses a model that runs"
    numbers = {key: fact for key, fact in ours.items() if isinstance(fact, int)}
    if actual and any(actual.get(key, fact) != fact for key, fact in numbers.items()):
        return UNSORTED, "a run contradicts anfer"
    if theirs is None:
        if actual is None:
            return UNSORTED, "accepts a model that fails"
        return ONNX_WRONG, "it refuses a model that runs"
    lost = {key: fact for key, fact in theirs.items() if ours.get(key) != fact}
    if not lost:
        return MORE_PRECISE, "finds a type, rank or number that onnx does not"
    if actual and all(isinstance(n, int) and actual.get(key, n) != n for key, n in lost.items()):
        return ONNX_WRONG, "ONNX Runtime gives another size"
    return UNSORTED, f"lacks {lost}"


class Swap:
    """A pytest plugin that puts anfer in onnx's place, and keeps the models of each test."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.outcomes: collections.Counter[str] = collections.Counter()
        self.differences: dict[tuple[str, str], list[str]] = collections.defaultdict(list)

    def infer_shapes(
        self,
        model: Any,
        check_type: bool = False,
        strict_mode: bool = False,
        data_prop: bool = False,
    ) -> onnx.ModelProto:
        parsed = onnx.load_from_string(model) if isinstance(model, bytes) else model
        if isinstance(parsed, onnx.ModelProto):
            self.calls.append((parsed, strict_mode))
        return anfer.shape_inference.infer_shapes(model, check_type, strict_mode, data_prop)

    def pytest_configure(self) -> None:
        for name in anfer.shape_inference.__all__:
            setattr(onnx.shape_inference, name, getattr(anfer.shape_inference, name))
        onnx.shape_inference.infer_shapes = self.infer_shapes

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            self.calls.clear()
        if report.when == "call" or not report.passed:
            self.outcomes[report.outcome] += 1
        if not report.failed:
            return
        name = report.nodeid.rpartition("::")[2]
        # A test ends at the first model on which it fails.
        verdict = judge(self.calls[-1]) if self.calls else (UNSORTED, "no model")
        for pattern, argued in ARGUED.items():
            if verdict[0] == UNSORTED and re.search(pattern, name):
                verdict = argued
        failure = next(line for line in report.longreprtext.splitlines() if line.startswith("E "))
        self.differences[verdict].append(f"{name}: {failure[1:].strip():.100}")


def fetch_tests() -> Path:
    folder = Path(__file__).resolve().parents[1] / "build" / f"onnx-tests-{LAST_WITH_TESTS}"
    if all((folder / suite).exists() for suite in SUITES):
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as download:
        command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", download]
        subprocess.run([*command, "--only-binary=onnx", f"onnx=={LAST_WITH_TESTS}"], check=True)
        with zipfile.ZipFile(next(Path(download).glob("*.whl"))) as wheel:
            for suite in SUITES:
                (folder / suite).write_bytes(wheel.read(f"onnx/test/{suite}"))
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", action="store_true", help="list the tests of each kind")
    arguments = parser.parse_args()
    folder = fetch_tests()
    swap = Swap()
    paths = [str(folder / suite) for suite in SUITES]
    quiet = ["-p", "no:cacheprovider", "-qq", "--no-summary", "--assert=plain"]
    pytest.main([*quiet, "-c", "/dev/null", f"--rootdir={folder}", *paths], plugins=[swap])
    print(", ".join(f"{count} {outcome}" for outcome, count in swap.outcomes.most_common()))
    for (verdict, reason), names in sorted(swap.differences.items()):
        print(f"{len(names):4}  {verdict}: {reason}")
        if arguments.names or verdict == UNSORTED:
            print(*(f"      {name}" for name in names), sep="\n")
    unsorted = any(verdict == UNSORTED for verdict, _ in swap.differences)
    return int(unsorted or not swap.outcomes["passed"])


if __name__ == "__main__":
    sys.exit(main())
