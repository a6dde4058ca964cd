"""Seeded random idioms, simplified under random budgets, against the checker and ONNX Runtime.

The variable ANFER_CASES gives a longer run.
"""

import os
from collections import Counter

import numpy as np
from differential.simplified import checker_objection, random_budgets
from idioms import NEWEST, Builder, make_feed, make_model
from support import anfer as command
from support import run_in_onnxruntime, save

import anfer

CASES = int(os.environ.get("ANFER_CASES", "1200"))


def operator_counts(model):
    """A function's nodes count once for each call."""
    functions = {function.name: function for function in model.functions}

    def count(nodes):
        counts = Counter()
        for node in nodes:
            is_call = node.domain == "local"
            counts += count(functions[node.op_type].node) if is_call else Counter([node.op_type])
            for attribute in node.attribute:
                counts += count(attribute.g.node)
        return counts

    return count(model.graph.node)


def agree(want, got):
    if isinstance(want, list):
        return len(want) == len(got) and all(map(agree, want, got))
    if want.dtype != got.dtype or want.shape != got.shape or want.dtype.kind != "f":
        return want.dtype == got.dtype and np.array_equal(want, got)
    # A rewrite may avoid an overflow, but not cause one.
    got = np.where(np.isinf(want) & (got > 1e30), want, got)
    return np.allclose(got, want, rtol=1e-4, atol=1e-36, equal_nan=True)


def faults_of(seed, seen):
    b = Builder(seed)
    model = make_model(b)
    try:
        result = anfer.simplify(model, inline_functions=b.chance(), **random_budgets(b.random))
    except anfer.Error as error:
        seen["refused at a limit"] += 1
        if "--max-" not in str(error):
            yield f"refused: {error}"
        return
    before, after = operator_counts(model), operator_counts(result)
    for name in before.keys() - {"Constant", "QuickGelu"} if b.opset > NEWEST else b.untouchable:
        if before[name] != after[name]:
            yield f"{before[name]} nodes of {name} became {after[name]}"
    if checker_objection(model) is None:
        seen["checked"] += 1
        if objection := checker_objection(result):
            yield objection
    feed = make_feed(b)
    try:
        expected = run_in_onnxruntime(model, feed)
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        return
    seen["run"] += 1
    try:
        found = run_in_onnxruntime(result, feed)
    except Exception as error:
        yield f"the simplified model fails: {error}"
        return
    for name, value in expected.items():
        if b.is_repeatable and not agree(value, found[name]):
            yield f"{name} is {np.ravel(found[name])} and not {np.ravel(value)}"


def test_no_random_model_changes():
    seen = Counter()
    faults = [f"seed {seed}: {fault}" for seed in range(CASES) for fault in faults_of(seed, seen)]
    assert not faults, f"{len(faults)} faults\n" + "\n".join(fault[:400] for fault in faults[:12])
    assert min(seen["checked"], seen["run"]) > CASES / 2 and seen["refused at a limit"], seen


def outputs_on_the_vm(path, arguments, *flags):
    """Their bytes, with one spelling for NaN, or None if the run fails."""
    done = command("run", path, *arguments, "-o", path.parent / "out.npz", *flags, status=None)
    assert done.returncode in (0, 1), done.stderr
    if done.returncode == 1:
        return None
    with np.load(path.parent / "out.npz") as stored:
        return {
            name: (x.dtype, x.shape, np.where(np.isnan(x), np.nan, x).tobytes())
            for name, x in stored.items()
        }


def test_the_rules_change_no_bit_on_the_vm(tmp_path):
    """A run with --check applies no rule."""
    compared = 0
    for seed in range(CASES // 6):
        b = Builder(seed)
        path, arguments = save(make_model(b), tmp_path), []
        for name, array in make_feed(b).items():
            np.save(tmp_path / f"{name}.npy", array)
            arguments += ["--arg", f"{name}={tmp_path / name}.npy"]
        if b.is_repeatable and (expected := outputs_on_the_vm(path, arguments, "--check")):
            assert outputs_on_the_vm(path, arguments) == expected, f"seed {seed}"
            compared += 1
    assert compared > CASES // 24
