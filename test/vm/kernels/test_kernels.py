"""The kernels, through `anfer run`, against the ONNX standard's node tests and ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from standard_tests import node_tests
from support import run_in_anfer, run_in_onnxruntime

NUMPY_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13}
# The first two are random. For the others, the kernel follows ONNX Runtime, which differs.
LEFT_OUT = (
    "training_dropout",
    "bernoulli",
    "downsample_scales_linear_align_corners",
    "downsample_scales_cubic_align_corners",
)


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape)
        if array.dtype.kind != "f":
            np.testing.assert_array_equal(found[name], array)
            continue
        tolerance = 4e-3 if array.dtype == np.float16 else 2e-5
        np.testing.assert_allclose(found[name], array, rtol=max(tolerance, 1e-3), atol=tolerance)


def node_case(folder):
    """The model, its inputs and its outputs; or None if NumPy's files cannot hold them."""
    model = onnx.load(folder / "model.onnx")
    infos = {"input": model.graph.input, "output": model.graph.output}
    if any(
        info.type.tensor_type.elem_type not in NUMPY_TYPES
        for info in (*infos["input"], *infos["output"])
    ):
        return None
    return model, *(
        {
            info.name: numpy_helper.to_array(
                onnx.load_tensor(folder / "test_data_set_0" / f"{kind}_{i}.pb")
            )
            for i, info in enumerate(infos[kind])
        }
        for kind in infos
    )


@pytest.mark.slow
def test_the_standard_s_node_tests(tmp_path):
    passed, faults = 0, []
    for folder in sorted(node_tests().iterdir()):
        if any(word in folder.name for word in LEFT_OUT) or not (case := node_case(folder)):
            continue
        model, feed, expected = case
        found = run_in_anfer(model, feed, tmp_path, status=None)
        if isinstance(found, str) and "no-kernel" in found:
            continue
        try:
            assert not isinstance(found, str), found
            assert_same(found, expected)
            passed += 1
        except AssertionError as error:
            faults.append(f"{folder.name}: {' '.join(str(error).split())[:200]}")
    assert not faults, "\n".join(faults)
    assert passed >= 1000


def reals(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


def ints(*values, dtype=np.int64):
    return np.array(values, dtype)


def one_node(name, inputs, attributes):
    domain, _, op_type = name.rpartition("::")
    attributes = dict(attributes)
    outputs = [f"y{i}" for i in range(attributes.pop("outputs", 1))]
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    feed = {name: array for name, array in zip(names, inputs, strict=True) if name}
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, domain=domain, **attributes)],
        "g",
        # Without shapes, analysis refuses nothing, and the kernel has to check its operands.
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
            for name, array in feed.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in outputs],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets), feed


LOWEST, HIGHEST = -(2**63), 2**63 - 1
MASK = ints([1, 1, 0], [1, 1, 1], dtype=np.int32)
BEYOND_THE_NODE_TESTS = [
    ("Add", [ints(HIGHEST, LOWEST), ints(1, -1)], {}),
    ("Mul", [ints(100, -100, dtype=np.int8), ints(3, dtype=np.int8)], {}),
    ("Div", [ints(-7, 7, 2**62 + 1), ints(2, -2, 1)], {}),
    ("Add", [reals(2, 0, 3), reals(1, 3)], {}),
    ("Sub", [np.asfortranarray(reals(2, 1, 3, 4)), reals(5, 3, 1)], {}),
    ("Cast", [np.array([65519, 65520, 2.98e-8, 3e-8, 6.1e-5, 2049, -0.0], np.float32)], {"to": 10}),
    ("Slice", [reals(5, 4), ints(HIGHEST, -9), ints(LOWEST, 9), ints(0, 1), ints(-2, HIGHEST)], {}),
    ("ReduceMax", [reals(2, 3, 4, 5), ints(3, 1)], {"keepdims": 0}),
    ("TopK", [ints([3, 1], [3, 5], [0, 5]), ints(2)], {"axis": 0, "outputs": 2}),
    *(("TopK", [np.arange(200) * 37 % 50 - 25, ints(k)], {"outputs": 2}) for k in (5, 150)),
    ("Pad", [reals(4, 5), ints(-1, 2, 2, -1)], {"mode": "reflect"}),
    (
        "Resize",
        [reals(2, 4), None, np.float32([1, 0.6])],
        {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
    ),
    ("NonZero", [np.array(3)], {}),
    ("MatMul", [reals(2, 1, 3, 0), reals(4, 0, 5)], {}),
    ("MatMul", [reals(3), reals(2, 3, 4)], {}),
    ("MatMul", [ints([1, -2], [3, 4]), ints(5, -6)], {}),
    ("Einsum", [reals(2, 3, 4), reals(4, 5), reals(3, 5)], {"equation": "bij,jk,ik->kb"}),
    (
        "Conv",
        [reals(2, 4, 7, 6), reals(6, 2, 3, 2), reals(6)],
        {"group": 2, "dilations": [2, 1], "pads": [1, 0, 2, 1]},
    ),
    (
        "ConvTranspose",
        [reals(2, 4, 5), reals(4, 3, 4), reals(6)],
        {"group": 2, "strides": [3], "pads": [1, 2]},
    ),
    ("MaxPool", [reals(2, 3, 5, 5)], {"kernel_shape": [2, 3], "pads": [1, 1, 0, 1], "outputs": 2}),
    (
        "com.microsoft::FusedMatMul",
        [reals(2, 4, 3), reals(5, 4)],
        {"transA": 1, "transB": 1, "alpha": 0.5},
    ),
    ("com.microsoft::FastGelu", [reals(2, 3), reals(3)], {}),
    ("com.microsoft::BiasGelu", [reals(2, 3), reals(3)], {}),
    (
        "com.microsoft::SkipLayerNormalization",
        [reals(2, 3, 4), reals(1, 3, 4), reals(4), reals(4), reals(4)],
        {},
    ),
    (
        "com.microsoft::EmbedLayerNormalization",
        [MASK, MASK, reals(5, 4), reals(6, 4), reals(2, 4), reals(4), reals(4), MASK],
        {"outputs": 2},
    ),
    ("com.microsoft::Attention", [reals(2, 3, 4), reals(4, 12), reals(12), MASK], {"num_heads": 2}),
    (
        "com.microsoft::Attention",
        [reals(2, 3, 4), reals(4, 12), reals(12), None, reals(2, 2, 2, 5, 2)],
        {"num_heads": 2, "unidirectional": 1, "outputs": 2},
    ),
]


@pytest.mark.parametrize(("name", "inputs", "attributes"), BEYOND_THE_NODE_TESTS)
def test_agreement_with_onnx_runtime(tmp_path, name, inputs, attributes):
    model, feed = one_node(name, inputs, attributes)
    assert_same(run_in_anfer(model, feed, tmp_path), run_in_onnxruntime(model, feed))


def test_causal_attention_ends_at_the_last_key_that_is_no_padding(tmp_path):
    inputs = [reals(2, 1, 2, 4), reals(2, 1, 5, 4), reals(2, 1, 5, 3), None, None, None, ints(4, 2)]
    model, feed = one_node("Attention", inputs, {"is_causal": 1})
    model.opset_import[0].version = 24
    assert_same(run_in_anfer(model, feed, tmp_path), run_in_onnxruntime(model, feed))


@pytest.mark.parametrize(
    ("name", "inputs", "attributes"),
    [
        ("Gelu", [reals(2)], {"approximate": "sigmoid"}),
        ("LpNormalization", [reals(2)], {"p": 3}),
        ("com.microsoft::FastGelu", [reals(2)], {"later": 1}),
    ],
)
def test_an_attribute_that_nobody_listed_has_no_kernel(tmp_path, name, inputs, attributes):
    assert "no-kernel" in run_in_anfer(*one_node(name, inputs, attributes), tmp_path, status=1)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes"),
    [
        ("Div", [ints(*range(100)), np.zeros(100, np.int64)], {}),
        ("Add", [reals(2), reals(3)], {}),
        ("Gather", [reals(3), ints(*range(100))], {}),
        ("GatherElements", [reals(2, 2), np.zeros((2, 3), np.int64)], {}),
        ("GatherND", [reals(2, 2), ints([0, 0, 0])], {}),
        ("ScatterND", [reals(2, 2), ints([2]), reals(1, 2)], {}),
        ("Reshape", [reals(2, 3), ints(4, -1)], {}),
        ("Concat", [reals(2, 3), reals(3, 3)], {"axis": 1}),
        ("Expand", [reals(1), ints(2**40, 2**40)], {}),
        ("Split", [reals(4), ints(3, 3)], {"outputs": 2}),
        ("Conv", [reals(1, 2, 3), reals(1, 3, 1)], {}),
        ("TopK", [reals(2), ints(3)], {"outputs": 2}),
    ],
)
def test_operands_that_do_not_fit_are_an_error(tmp_path, name, inputs, attributes):
    assert "error: " in run_in_anfer(*one_node(name, inputs, attributes), tmp_path, status=1)
