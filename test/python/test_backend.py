"""`anfer.backend` speaks the protocol of onnx.backend."""

import re
import unittest

import numpy as np
import onnx.backend.test
import pytest
from support import parse

import anfer

BRANCH = """
g (float[n] x, bool c, float[1] w = {2}) => (y, z) {
  y = If (c) <then_branch = a () => (r) { r = Mul (x, w) },
              else_branch = b () => (r) { r = Neg (x) }>
  z = SequenceConstruct (x, y)
}"""


@pytest.mark.parametrize("backend", ["native", "onnxruntime"])
def test_inputs_go_by_position_or_name_and_outputs_by_both(backend):
    prepared = anfer.backend.prepare(parse(BRANCH), backend=backend)
    x = np.array([1, 2], np.float32)
    outputs = prepared.run([x, np.array(True)])
    assert outputs[0].tolist() == outputs["y"].tolist() == outputs.z[1].tolist() == [2, 4]
    assert prepared.run({"x": x, "c": True, "w": x[:1] * 5}).y.tolist() == [5, 10]
    assert prepared.run([x[:1], np.array(False)]).y.tolist() == [-1]
    with pytest.raises(anfer.Error, match="'x' must be"):
        prepared.run([x.astype(int), np.array(True)])


def test_an_input_may_have_any_layout():
    prepared = anfer.backend.prepare(parse("g (float[a, b] x) => (y) { y = Neg (x) }"))
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    for given in (x, x.T, x[:, ::2], x[:0], x.astype(">f4"), x.astype(">f4").T):
        np.testing.assert_array_equal(prepared.run([given]).y, -given)


def test_onnxruntime_supplies_the_kernels_that_the_vm_lacks():
    model = parse("g (float[1, 2, 2, 2] x) => (y) { y = LRN <size = 1> (x) }")
    assert not anfer.backend.is_compatible(model)
    assert anfer.backend.is_compatible(model, backend="onnxruntime")


def test_one_node_runs():
    node = onnx.helper.make_node("Add", ["a", "b"], ["c"])
    assert anfer.backend.run_node(node, [np.ones(2), np.ones(1)]).c.tolist() == [2, 2]
    assert not anfer.backend.supports_device("CUDA:0")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_onnxs_own_runner_drives_it():
    case = onnx.backend.test.BackendTest(anfer.backend, __name__).test_cases[
        "OnnxBackendNodeModelTest"
    ]
    names = [
        name
        for name in dir(case)
        if re.match(r"test_(loop11|if|matmul_[234]d|scan9_sum)_cpu", name)
    ]
    result = unittest.TestResult()
    unittest.TestSuite(map(case, names)).run(result)
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (6, [], [], [])
