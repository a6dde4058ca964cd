"""Models that lie inside an If, against ONNX Runtime."""

import itertools
import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import anfer, parse, report, run_in_onnxruntime, save, shapes

BRANCHES = """y = If(chosen) <
    then_branch = fine () => (float[?, ?] a) { a = MatMul(x, wide) },
    else_branch = coarse () => (float[?, ?] b) { b = MatMul(x, narrow) }>"""

# An input, the nodes that choose by it, and values to try.
SELECTORS = [
    ("int64 k", "chosen = Equal(k, five)", [np.array(k) for k in (-5, 5, 6)]),
    ("int32[1] k", "w = Cast<to = 7>(k)  chosen = Less(five, w)", [np.int32([k]) for k in (5, 6)]),
    ("bool[1] k", "chosen = Identity(k)", [np.array([k]) for k in (False, True)]),
    ("bool k", "chosen = Not(k)", [np.array(k) for k in (False, True)]),
    ("int64 k", "chosen = Cast<to = 9>(k)", [np.array(k) for k in (-1, 0, 2)]),
    (
        "float[m] k",
        "count = Size(k)  chosen = Greater(count, five)",
        [np.ones(m, np.float32) for m in (5, 6)],
    ),
]


def two_ways(selector="int64 k", choice="chosen = Equal(k, five)", branches=BRANCHES):
    model = parse(f"g (float[n, t] x, {selector}) => (float[?, ?] y) {{ {choice} {branches} }}")
    weights = {"wide": np.ones((6, 4), np.float32), "narrow": np.ones((3, 2), np.float32)}
    for name, value in {**weights, "five": np.array(5)}.items():
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    return model


def run_or_none(model, t, k):
    try:
        return run_in_onnxruntime(model, {"x": np.ones((2, t), np.float32), "k": k})["y"]
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        return None


@pytest.mark.parametrize(("selector", "choice", "values"), SELECTORS)
def test_exactly_one_case_holds_and_predicts_the_run(tmp_path, selector, choice, values):
    model = two_ways(selector, choice)
    cases = report(save(model, tmp_path))["cases"]
    taken = set()
    for k, t in itertools.product(values, (3, 4, 6)):
        sizes = {"n": 2, "t": t, "m": k.size, "k": int(k.flat[0])}
        (case,) = [each for each in cases if eval(each["condition"], sizes)]
        taken.add(case["condition"])
        output = run_or_none(model, t, k)
        is_accepted = all(eval(each["condition"], sizes) for each in case["requirements"])
        assert is_accepted == (output is not None)
        if is_accepted:
            stated = tuple(eval(str(size), sizes) for size in case["outputs"]["y"]["shape"])
            assert stated == output.shape
    assert len(taken) == len(cases) == 2


@pytest.mark.parametrize(
    ("flags", "width"),
    [(["--dim", "k=5"], 4), (["--value", "k=7"], 2), (["--assume", "k > 5"], 2)],
)
def test_a_fixed_value_picks_a_case(tmp_path, flags, width):
    found = report(save(two_ways(), tmp_path), *flags)
    assert found["outputs"]["y"]["shape"] == ["n", width] and "cases" not in found


def test_a_boolean_may_be_spelled_as_a_word(tmp_path):
    path = save(two_ways("bool[1] k", "chosen = Identity(k)"), tmp_path)
    assert report(path, "--dim", "k=False")["outputs"]["y"]["shape"] == ["n", 2]
    assert "cannot hold" in anfer("infer", path, "--dim", "k=2", status=1).stderr


def test_a_size_goes_before_an_input_of_its_name(tmp_path):
    path = save(parse("g (float[k] x, int64 k) => (float[?] y) { y = Relu(x) }"), tmp_path)
    assert report(path, "--dim", "k=3")["outputs"]["y"]["shape"] == [3]


def test_a_fixed_value_does_not_reach_written_types_or_compiled_code(tmp_path):
    path = save(two_ways(), tmp_path)
    anfer("infer", path, "--dim", "k=5", "-o", tmp_path / "typed.onnx")
    assert shapes(onnx.load(tmp_path / "typed.onnx").graph)["y"][1] != 4
    assert "cannot be tested" in anfer("specialize", path, "--dim", "k=5", status=1).stderr


def test_a_case_that_must_fail_says_so(tmp_path):
    summary = anfer("infer", save(two_ways(), tmp_path), "--dim", "t=6").stdout
    assert "if k != 5\n  fails\n" in summary and "if k == 5\n  fails" not in summary


def test_branches_within_branches(tmp_path):
    nested = """y = If(chosen) <
        then_branch = fine () => (float[?, ?] a) { a = MatMul(x, wide) },
        else_branch = rest () => (float[?, ?] r) { low = Less(k, five)  r = If(low) <
            then_branch = coarse () => (float[?, ?] b) { b = MatMul(x, narrow) },
            else_branch = same () => (float[?, ?] c) { c = Relu(x) }> }>"""
    cases = report(save(two_ways(branches=nested), tmp_path))["cases"]
    for k, width in [(5, 4), (4, 2), (6, "t")]:
        chosen = [each for each in cases if eval(each["condition"], {"k": k})]
        assert [each["outputs"]["y"]["shape"] for each in chosen] == [["n", width]]


def test_a_branch_on_other_data_has_no_cases(tmp_path):
    choice = "whole = Cast<to = 7>(k)  chosen = Equal(whole, five)"
    assert "cases" not in report(save(two_ways("float k", choice), tmp_path))


def test_each_case_has_its_cost(tmp_path):
    found = json.loads(anfer("cost", save(two_ways(), tmp_path), "--json", "--dim", "n=1").stdout)
    work = {case["condition"]: case["total"]["multiply_adds"] for case in found["cases"]}
    assert work == {"k == 5": 6 * 4, "k != 5": 3 * 2}
