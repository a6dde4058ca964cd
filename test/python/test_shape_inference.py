"""anfer.shape_inference behaves as the module that it stands in for."""

import inspect
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import ROOT, parse, save, shapes

import anfer.shape_inference

STATIC = parse("""g (float[2, 6] x, int64[2] s = {3, 4}) => (float[?, ?] y) {
    t = Reshape(x, s)  y = Transpose(t) }""")
FAILING = parse("g (float[2, 3] x) => () { y = MatMul(x, x)  z = Neg(x) }")


@pytest.fixture(params=[onnx.shape_inference, anfer.shape_inference], ids=["onnx", "anfer"])
def module(request):
    return request.param


@pytest.mark.parametrize("name", anfer.shape_inference.__all__[1:])
def test_the_arguments_are_onnx_s(name):
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]
        for module in (anfer.shape_inference, onnx.shape_inference)
    )
    assert ours == theirs


def test_defaults_are_read_and_bytes_give_a_model(module):
    for model in (STATIC, STATIC.SerializeToString()):
        result = module.infer_shapes(model)
        assert shapes(result.graph) == {"x": [2, 6], "s": [2], "t": [3, 4], "y": [4, 3]}


def test_an_error_raises_only_in_strict_mode(module):
    assert shapes(module.infer_shapes(FAILING).graph) == {"x": [2, 3], "z": [2, 3]}
    with pytest.raises(onnx.shape_inference.InferenceError):
        module.infer_shapes(FAILING, strict_mode=True)
    with pytest.raises(TypeError):
        module.infer_shapes("model.onnx")


def test_an_annotation_fills_in_what_inference_cannot_find(module):
    model = parse("""g (float[n] x, int64[k] s) => (float[?, ?] y) <float[rows, 3] t> {
        t = Reshape(x, s)  y = Transpose(t) }""")
    assert shapes(module.infer_shapes(model).graph)["y"] == [3, "rows"]


def test_every_difference_in_onnx_s_own_tests_is_sorted():
    command = [sys.executable, "-B", ROOT / "tools" / "onnx_suite.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_wrapped_node_may_repeat_an_input_and_gets_marked_names(module):
    model = parse("g (float[?] x, float[?] x) => () { t = Mul(x, x)  y = NonZero(t) }")
    rank, count = shapes(module.infer_shapes(model).graph)["y"]
    assert (rank, count[:5]) == (1, "unk__")


def test_a_path_is_annotated_in_place(module, tmp_path):
    path = save(STATIC, tmp_path)
    module.infer_shapes_path(path)
    assert shapes(onnx.load(path).graph)["t"] == [3, 4]
    with pytest.raises(onnx.checker.ValidationError):
        module.infer_shapes_path(tmp_path / "absent.onnx")


def test_one_node(module):
    node = helper.make_node("Reshape", ["x", "s"], ["y"])
    types = {
        "x": helper.make_tensor_type_proto(TensorProto.FLOAT, [2, 6]),
        "s": helper.make_tensor_type_proto(TensorProto.INT64, [2]),
    }
    schema = onnx.defs.get_schema("Reshape", 19)
    data = {"s": numpy_helper.from_array(np.array([4, -1]))}
    expected = helper.make_tensor_type_proto(TensorProto.FLOAT, [4, 3])
    assert module.infer_node_outputs(schema, node, types, data) == {"y": expected}
    with pytest.raises(KeyError):
        module.infer_node_outputs(schema, node, {})


def test_one_node_that_breaks_its_schema_is_invalid(module):
    types = {"x": helper.make_tensor_type_proto(TensorProto.FLOAT, [2, 3])}
    schema = onnx.defs.get_schema("MatMul")
    with pytest.raises(onnx.checker.ValidationError):
        module.infer_node_outputs(schema, helper.make_node("MatMul", ["x"], ["y"]), types)
    with pytest.raises(onnx.shape_inference.InferenceError):
        module.infer_node_outputs(schema, helper.make_node("MatMul", ["x", "x"], ["y"]), types)


@pytest.mark.parametrize(
    "nodes",
    [
        "t = my.Same(x)",
        "[named] t = my.Same(x)",
        """t = If(c) <then_branch = a () => (r) { r = my.Same(x) },
                      else_branch = b () => (s) { s = Neg(x) }>""",
    ],
)
def test_a_schema_that_was_registered_with_onnx_is_used(module, nodes):
    formal = onnx.defs.OpSchema.FormalParameter("x", "tensor(float)")
    schema = onnx.defs.OpSchema("Same", "my", 1, inputs=[formal], outputs=[formal])
    schema.set_type_and_shape_inference_function(
        lambda context: context.set_output_type(0, context.get_input_type(0))
    )
    model = parse(f"g (float[2, 3] x, bool c) => () {{ {nodes}  y = Transpose(t) }}")
    onnx.defs.register_schema(schema)
    try:
        assert shapes(module.infer_shapes(model).graph)["y"] == [3, 2]
    finally:
        onnx.defs.deregister_schema("Same", 1, "my")


def test_one_node_makes_up_no_names(module):
    node = helper.make_node("Concat", ["x", "x"], ["y"], axis=0)
    given = helper.make_tensor_type_proto(TensorProto.FLOAT, [None, None, "n"])
    schema = onnx.defs.get_schema("Concat")
    assert module.infer_node_outputs(schema, node, {"x": given}) == {"y": given}


def test_one_node_keeps_a_name_that_an_unnamed_size_must_equal(module):
    node = helper.make_node("RNN", ["x", "w", "r", "", "", "first"], ["y"], hidden_size=3)
    given = {"x": [5, "batch", 2], "w": [1, 3, 2], "r": [1, 3, 3], "first": [None] * 3}
    types = {key: helper.make_tensor_type_proto(1, shape) for key, shape in given.items()}
    found = module.infer_node_outputs(onnx.defs.get_schema("RNN"), node, types)
    assert found == {"y": helper.make_tensor_type_proto(1, [5, 1, "batch", 3])}


def test_one_function(module):
    function = onnx.parser.parse_function(
        '<domain: "my", opset_import: ["" : 19]> F <to> (p) => (q) { q = Cast<to: int = @to>(p) }'
    )
    given = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n", 2])
    found = module.infer_function_output_types(function, [given], [helper.make_attribute("to", 6)])
    assert found == [helper.make_tensor_type_proto(TensorProto.INT32, ["n", 2])]
