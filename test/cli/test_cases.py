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


def test_a_fixed_value_does_not_reach_written_types(tmp_path):
    path = save(two_ways(), tmp_path)
    anfer("infer", path, "--dim", "k=5", "-o", tmp_path / "typed.onnx")
    assert shapes(onnx.load(tmp_path / "typed.onnx").graph)["y"][1] != 4


@pytest.mark.parametrize("check", [[], ["--check"]])
def test_compiled_code_tests_a_fixed_value(tmp_path, check):
    np.save(tmp_path / "x.npy", np.ones((1, 6), np.float32))
    run = ["run", save(two_ways(), tmp_path), "--dim=k=5", "--arg", f"x={tmp_path}/x.npy", *check]
    assert "{6, 6, 6, 6}" in anfer(*run, "--arg", "k=5").stdout
    for other in (6, 5 + 2**32):
        anfer(*run, "--arg", f"k={other}", status=1)


@pytest.mark.parametrize("flag", ["--dim=k=1", "--value=k=True"])
def test_simplify_takes_the_branch_of_a_fixed_value_and_checks_it(tmp_path, flag):
    path = save(two_ways("bool[1] k", "chosen = Identity(k)"), tmp_path)
    printed = anfer("simplify", path, flag, "--check", "-o", tmp_path / "out.onnx").stdout
    assert "outputs agree" in printed
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["MatMul"]


def test_simplify_refuses_a_value_that_its_input_cannot_hold(tmp_path):
    path = save(parse("g (uint8 k) => (uint8 y) { y = Add(k, k) }"), tmp_path)
    assert "300 does not fit uint8" in anfer("simplify", path, "--value=k=300", status=1).stderr


def test_fit_takes_the_tightest_case(tmp_path):
    branches = """y = If(chosen) <
        then_branch = twice () => (float[?, ?] a) { a = Concat<axis = 1>(x, x) },
        else_branch = once () => (float[?, ?] b) { b = Relu(x) }>"""
    path = save(two_ways(branches=branches), tmp_path)
    found = json.loads(anfer("cost", path, "--dim=n=1", "--fit=1217", "--json").stdout)
    # `five`, k and the condition take 17 bytes.
    assert found["fit"]["value"] == 1200 // (4 + 8)


def test_diff_looks_into_a_branch_that_is_no_case(tmp_path):
    def path(name, rate):
        chain = " ".join(f"r{at + 1} = Relu(r{at})" for at in range(8))
        branches = BRANCHES.replace("y = If", "r0 = If") + f" {chain} y = Relu(r8)"
        choice = f"rate = Constant<value = int64 {{{rate}}}>()  chosen = Equal(k, rate)"
        return save(two_ways(choice=choice, branches=branches), tmp_path, name)

    old = save(two_ways(), tmp_path, "old.onnx")
    assert "for example k=5" in anfer("diff", old, path("other.onnx", 6), status=1).stdout
    assert "undecided" in anfer("diff", old, path("same.onnx", 5)).stdout


def test_diff_gives_a_fixed_value_to_both_models(tmp_path):
    path = save(two_ways(), tmp_path)
    assert anfer("diff", path, path, "--value=k=5").stdout.startswith("no break found;")


def test_diff_notes_a_default_that_chooses_another_case(tmp_path):
    paths = []
    for k in (5, 6):
        model = two_ways()
        model.graph.initializer.append(numpy_helper.from_array(np.array(k), "k"))
        paths.append(save(model, tmp_path, f"{k}.onnx"))
    assert "the default of input 'k'" in anfer("diff", *paths).stdout
    assert "not checked" not in anfer("simplify", paths[0], "--check").stdout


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
