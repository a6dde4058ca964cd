"""What `simplify` may not touch: the unlisted, floats at their limits, and names used elsewhere."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import anfer as command
from support import parse, report, run_in_onnxruntime, save

import anfer

NEWER = 30


def build(text, opset=18, ir_version=10, **constants):
    model = parse(text, opset, ir_version)
    model.opset_import.add(domain="com.microsoft", version=1)
    for node in model.graph.node:
        if not node.domain:
            node.ClearField("domain")
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def operators(graph):
    return [node.op_type for node in graph.node if node.op_type != "Constant"]


def faithfully(model, feed=None, **options):
    result = anfer.simplify(model, **options)
    onnx.checker.check_model(result, full_check=True)
    feed = {name: np.float32(value) for name, value in (feed or {}).items()}
    expected, found = (run_in_onnxruntime(each, feed) for each in (model, result))
    for name, value in expected.items():
        np.testing.assert_allclose(np.array(found[name]), np.array(value), rtol=1e-5, strict=True)
    return result


UNLISTED = [
    ("my.Op(c)", 18),
    ("com.microsoft.Gelu<later = 1>(c)", 18),
    ('Gelu<approximate = "sigmoid">(c)', 20),
    ("Gelu(c)", 18),
    ('Pad<mode = "wrap">(c, pads)', 18),
    ("ReduceSum<keepdims = 2>(c)", 18),
    ("LpNormalization<p = 3>(c)", 18),
    ("Identity(c)", NEWER),
    ("Relu(c)", NEWER),
]


@pytest.mark.parametrize(("call", "opset"), UNLISTED)
def test_the_unlisted_is_neither_folded_nor_merged_nor_removed(call, opset):
    text = f"g () => (float[?] a, float[?] b) {{ a = {call} b = {call} dead = {call} }}"
    model = build(text, opset, c=[1.0, -2.0], pads=[0, 0])
    assert list(anfer.simplify(model).graph.node) == list(model.graph.node)


@pytest.mark.parametrize("call", ["my.Op(a)", "com.microsoft.BiasDropout(a, a)"])
def test_calls_of_what_may_be_random_are_not_merged(call):
    model = build(f"""g (float[2] x) => (float[2] y) {{ p = my.F(x) q = my.F(x) y = Sub(p, q) }}
        <domain: "my", opset_import: ["" : 18, "my" : 1, "com.microsoft" : 1]>
        F (a) => (b) {{ b = {call} }}""")
    assert operators(anfer.simplify(model).graph) == ["F", "F", "Sub"]


def test_a_branch_with_a_known_result_keeps_its_unknown_operator():
    model = build("""g (bool flag, float[2] x) => (int64[1] y) {
        y = If(flag) <then_branch = a () => (int64[1] t) { said = my.Log(x) t = Shape(x) },
                      else_branch = b () => (int64[1] e) { e = Shape(x) }> }""")
    (choice,) = (node for node in anfer.simplify(model).graph.node if node.op_type == "If")
    assert operators(helper.get_node_attr_value(choice, "then_branch")) == ["Log"]


def test_a_cut_leaves_out_unknown_operators_too():
    model = build("g (float[2] x) => (float[2] y) { r = Relu(x) y = my.Op(r) }")
    assert operators(anfer.simplify(model, to_values=["r"]).graph) == ["Relu"]


def test_a_pattern_does_not_look_into_the_unlisted():
    text = """g (float[2] x) => (float[?] y) {
        a = Reshape<allowzero = 2>(x, column) y = Reshape(a, row) }"""
    model = build(text, column=[2, 1], row=[2])
    assert operators(anfer.simplify(model).graph) == ["Reshape", "Reshape"]


def test_control_flow_of_a_newer_opset_passes_through():
    text = """g (float[2] x) => (float[2] y) {
        y = If(yes) <later = 1, then_branch = a () => (float[2] t) { t = Neg(x) },
                     else_branch = b () => (float[2] e) { e = Abs(x) }> }"""
    model = build(text, NEWER, yes=True)
    (node,) = anfer.simplify(model, no_assume=True).graph.node
    assert helper.get_node_attr_value(node, "later") == 1
    for name in ("then_branch", "else_branch"):
        old, new = (helper.get_node_attr_value(each, name) for each in (model.graph.node[0], node))
        assert (operators(new), new.output) == (operators(old), old.output)


def test_a_function_of_another_version_is_neither_inlined_nor_rewritten():
    model = build(f"""g (float[2] x) => (float[2] y) {{ y = my.F(x) }}
        <domain: "my", opset_import: ["" : {NEWER}]> F (a) => (b) {{ h = Neg(a) b = Neg(h) }}""")
    (function,) = anfer.simplify(model, inline_functions=True).functions
    assert (operators(function), function.opset_import[0].version) == (["Neg", "Neg"], NEWER)


def test_an_unknown_operator_keeps_its_rare_attributes_and_omitted_outputs():
    model = build("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    values, places = (
        numpy_helper.from_array(np.float32([1])),
        numpy_helper.from_array(np.int64([0])),
    )
    sparse = helper.make_sparse_tensor(values, places, [3])
    types = [helper.make_tensor_type_proto(TensorProto.FLOAT, [2])]
    model.graph.node.extend(
        [
            helper.make_node("A", ["x"], ["", "z"], domain="my", overload="two", s=sparse, t=types),
            helper.make_node("B", ["x"], [], domain="my"),
        ]
    )
    assert list(anfer.simplify(model).graph.node) == list(model.graph.node)


@pytest.mark.parametrize(
    ("call", "opset"),
    [
        ("Relu(x)", NEWER),
        ("Cast<to = 29>(x)", 29),
        ("Gemm<transB = 1>(x, x)", 29),
        ("com.microsoft.Gelu<later = 1>(x)", 18),
        ("ReduceMax<keepdims = 2>(x)", 18),
    ],
)
def test_no_shape_is_stated_of_the_unlisted(tmp_path, call, opset):
    model = build(f"g (float[n, 4] x) => (y) {{ y = {call} }}", opset)
    assert report(save(model, tmp_path))["outputs"]["y"]["shape"] is None


@pytest.mark.parametrize("opset", [28, 29])
def test_an_operator_that_a_newer_opset_leaves_as_it_was_keeps_its_shape(tmp_path, opset):
    model = build("g (float[n, 4] x) => (y) { h = Cast<to = 11>(x) y = Transpose(h) }", opset)
    assert report(save(model, tmp_path))["outputs"]["y"]["shape"] == [4, "n"]


@pytest.mark.parametrize(("opset", "kept"), [(28, ["Gemm"]), (29, ["MatMul", "Add"])])
def test_no_rewrite_makes_an_operator_that_a_newer_opset_revises(opset, kept):
    text = "g (float[n, 4] x) => (float[n, 4] y) { h = MatMul(x, w) y = Add(h, b) }"
    model = build(text, opset, w=np.ones((4, 4), np.float32), b=np.ones(4, np.float32))
    assert operators(anfer.simplify(model).graph) == kept


@pytest.mark.parametrize("has_length", [False, True])
def test_external_data_of_an_unknown_dtype_move_whole(tmp_path, has_length):
    model = build("g () => (y) { y = my.Op(w) }")
    (tmp_path / "w.bin").write_bytes(b"head" + bytes(range(30)) + b"tail" * has_length)
    tensor = model.graph.initializer.add(name="w", dims=[40], data_type=99, data_location=1)
    for key, value in [("location", "w.bin"), ("offset", "4"), ("length", "30")][: 2 + has_length]:
        tensor.external_data.add(key=key, value=value)
    (tmp_path / "to").mkdir()
    command("simplify", save(model, tmp_path), "-o", tmp_path / "to/out.onnx")
    (moved,) = onnx.load(tmp_path / "to/out.onnx").graph.initializer
    assert (moved.data_type, moved.dims, moved.raw_data) == (99, [40], bytes(range(30)))


@pytest.mark.parametrize(
    ("body", "opset", "constants"),
    [
        ("n = Cast<to = 22>(c) y = Cast<to = 1>(n)", 21, {"c": [0.5, 1.6, -2.7]}),
        ("n = Cast<to = 6>(c) y = Cast<to = 1>(n)", 18, {"c": [3e9, np.nan, 1.0]}),
        ("n = Pow(c, c) y = Cast<to = 1>(n)", 18, {"c": np.int32([2, 20, 30])}),
        ("n = ReduceSumSquare(h) y = Cast<to = 1>(n)", 18, {"h": np.float16([300, 1, 1])}),
        (
            'n = BitShift<direction = "LEFT">(c, c) y = Cast<to = 1>(n)',
            18,
            {"c": np.uint32([1, 33])},
        ),
        (
            "y = Slice(c, i, top, zero, i)",
            18,
            {"c": [1.0, 2.0], "i": [-1], "top": [2**63 - 1], "zero": [0]},
        ),
        ("r = Range(a, b, d) k = Mul(r, b) y = Floor(k)", 18, {"a": 0.0, "b": 10.0, "d": 0.1}),
    ],
)
def test_folding_gives_what_a_run_gives(body, opset, constants):
    faithfully(build(f"g () => (float[?] y) {{ {body} }}", opset, **constants))


@pytest.mark.parametrize("opset", [7, 8])
@pytest.mark.parametrize("count", [2, 100])
def test_folded_integers_fit_the_old_opsets(opset, count):
    text = """g (bool flag, float[2, 3] x) => (int64[?] y, int64[?] z) { y = Neg(c)
        z = If(flag) <then_branch = a () => (int64[2] t) { t = Shape(x) },
                      else_branch = b () => (int64[2] e) { e = Shape(x) }> }"""
    result = anfer.simplify(build(text, opset, c=np.arange(count)))
    onnx.checker.check_model(result, full_check=True)
    found = run_in_onnxruntime(result, {"flag": np.array(True), "x": np.ones((2, 3), np.float32)})
    assert (list(found["y"]), list(found["z"])) == (list(-np.arange(count)), [2, 3])


@pytest.mark.parametrize(
    ("kind", "call", "opset"),
    [
        ("seq(float[?])", "SplitToSequence(x)", 13),
        ("optional(float[?])", "Optional(x)", 15),
        ("seq(map(int64, float))", "ai.onnx.ml.ZipMap<classlabels_int64s = [1, 2]>(x)", 21),
    ],
)
def test_equal_outputs_that_identity_does_not_take_stay_two(kind, call, opset):
    model = build(f"g (float[2] x) => ({kind} a, {kind} b) {{ a = {call} b = {call} }}", opset)
    model.opset_import.add(domain="ai.onnx.ml", version=1)
    assert operators(anfer.simplify(model).graph) == operators(model.graph)


def test_sizes_are_not_read_from_a_tensor_that_shape_does_not_take():
    text = """g (int4[n] q, float[n] x) => (int64[1] y) { y = Shape(x) }"""
    faithful = anfer.simplify(build(text, 19))
    assert [list(node.input) for node in faithful.graph.node] == [["x"]]


@pytest.mark.parametrize(
    ("body", "w", "k", "x"),
    [
        ("c = Conv(x, w) y = Mul(c, k)", [[[1e20]]], 1e20, 1e-10),
        ("c = Conv(x, w) y = Mul(c, k)", [[[1e-30]]], 1e-20, 1e30),
        ("c = Conv(x, w) y = BatchNormalization(c, k, k, k, k)", [[[1e30]]], [1e20], 1e-30),
        ("c = MatMul(x, w) y = Mul(c, k)", [[1e35]], 1e7, 1e-10),
        ("c = MatMul(x, w) y = Div(c, k)", [[1e-37]], 1e7, 1e30),
        ("c = Mul(x, k) y = MatMul(c, w)", [[1e35]], 1e7, 1e-10),
        ("c = Mul(x, w) y = Mul(c, k)", 1e5, 1e-5, 1e35),
        ("r = Reciprocal(x) y = Mul(x, r)", 0.0, 0.0, 1e-40),
    ],
)
def test_overflow_and_underflow_stay_where_they_were(body, w, k, x):
    model = build(f"g (float[1, 1, 1] x) => (float[1, 1, 1] y) {{ {body} }}", w=w, k=k)
    faithfully(model, {"x": [[[x]]]})


THIRDS = "h = Div(x, k) q = Div(h, k)"


@pytest.mark.parametrize(
    "body",
    [
        f"{THIRDS} y = Floor(q)",
        f"{THIRDS} i = Cast<to = 7>(q) y = Cast<to = 1>(i)",
        f"{THIRDS} same = Less(q, whole) y = Cast<to = 1>(same)",
        f"{THIRDS} y = my.Cut(q)",
        "q = my.Scale(x, k) y = Floor(q)",
        f"""{THIRDS} y = Loop(two, "", q) <body = b (int64 i, bool go, float[?] v)
            => (bool again, float[?] w) {{ again = Identity(go) w = Floor(v) }}>""",
    ],
)
def test_floats_that_become_whole_numbers_keep_their_last_bit(body):
    header = '<domain: "my", opset_import: ["" : 18]>'
    text = f"""g (float[200] x) => (float[200] y) {{ {body} }}
        {header} Cut (a) => (b) {{ b = Floor(a) }}
        {header} Scale (x, unread) => (q) {{ k = Constant<value_float = 7.0>() {THIRDS} }}"""
    whole = np.arange(200.0)
    faithfully(build(text, k=7.0, whole=whole, two=2), {"x": 49 * whole})


def defined(graph):
    outputs = {name for node in graph.node for name in node.output}
    return outputs | {each.name for each in (*graph.input, *graph.initializer)}


def annotated():
    text = """g (float[1, 1, n] x) => (float[?, ?, ?] y) {
        c = Conv(x, w) twin = Conv(x, w) m = Mul(twin, scale) s = Add(c, m) y = Identity(s) }"""
    model = build(text, w=[[[2.0]]], scale=2.0, same=2.0)
    for tensor, parameter in [("twin", "scale"), ("s", "same"), ("w", "same")]:
        annotation = model.graph.quantization_annotation.add(tensor_name=tensor)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=parameter)
    return model


def test_annotated_values_keep_their_names_and_values():
    model = annotated()
    result = faithfully(model, {"x": [[[1, 2]]]}, drop_unread_inputs=True)
    assert result.graph.quantization_annotation == model.graph.quantization_annotation
    assert result.graph.input == model.graph.input
    for each in (model, result):
        each.graph.output.extend(onnx.ValueInfoProto(name=name) for name in ["twin", "s", "same"])
    feed = {"x": np.float32([[[1, 2]]])}
    np.testing.assert_equal(run_in_onnxruntime(result, feed), run_in_onnxruntime(model, feed))


def test_a_cut_keeps_the_annotations_of_its_own_values():
    graph = anfer.simplify(annotated(), to_values=["twin"]).graph
    assert [each.tensor_name for each in graph.quantization_annotation] == ["twin", "w"]
    assert {"twin", "w", "scale", "same"} <= defined(graph)


def test_a_placed_node_stays_and_names_its_own_operands():
    text = """g (float[1, 1, n] x) => (float[?, ?, ?] y) {
        i = Identity(x) c = Conv(i, w) m = Mul(c, k) y = Identity(m) }"""
    model = build(text, ir_version=11, w=[[[2.0]]], k=3.0)
    model.configuration.add(name="pair", num_devices=2)
    for node in model.graph.node[1:3]:
        configuration = node.device_configurations.add(configuration_id="pair")
        for name in (*node.input, *node.output):
            configuration.sharding_spec.add(tensor_name=name, device=[0, 1])
    nodes = anfer.simplify(model).graph.node
    assert [node.op_type for node in nodes] == ["Conv", "Mul"]
    for node in nodes:
        specs = node.device_configurations[0].sharding_spec
        assert [spec.tensor_name for spec in specs] == [*node.input, *node.output]


def trained():
    text = """g (float[2] x) => (float[2] y) {
        a = Neg(w) hidden = Identity(a) b = Neg(v) s = Add(hidden, b) k = Neg(c) m = Mul(s, k)
        y = Add(x, m) }
        <domain: "my", opset_import: ["" : 18]> Step (a) => (b) { b = Abs(a) }"""
    model = build(text, w=[1.0, 2.0], v=[1.0, 2.0], c=[3.0, 4.0])
    step = onnx.parser.parse_graph("step () => (float[2] const_1) { const_1 = my.Step(hidden) }")
    training = model.training_info.add(algorithm=step)
    training.update_binding.add(key="w", value="const_1")
    return model


@pytest.mark.parametrize("options", [{}, {"freeze_defaults": True, "inline_functions": True}])
def test_what_training_reads_and_updates_stays(options):
    model = trained()
    result = faithfully(model, {"x": [1, 1]}, **options)
    assert (result.training_info, result.functions) == (model.training_info, model.functions)
    assert "hidden" in defined(result.graph) and "const_1" not in defined(result.graph)
    for each in (model, result):
        (weight,) = (tensor for tensor in each.graph.initializer if tensor.name == "w")
        weight.CopyFrom(numpy_helper.from_array(np.float32([5, 6]), "w"))
    feed = {"x": np.float32([1, 1])}
    np.testing.assert_equal(run_in_onnxruntime(result, feed), run_in_onnxruntime(model, feed))


def test_a_cut_drops_the_training_information_and_says_so(tmp_path):
    done = command("simplify", save(trained(), tmp_path), "--to", "b", "-o", tmp_path / "out.onnx")
    assert "training-dropped" in done.stderr
    assert not onnx.load(tmp_path / "out.onnx").training_info


def test_a_graph_that_is_differentiated_stays_as_it_is():
    model = build("""g (float[2] x) => (float[2] d) { i = Identity(x) loss = Mul(i, x)
        d = ai.onnx.preview.training.Gradient<xs = ["i"], y = "loss">(x) }""")
    model.opset_import.add(domain="ai.onnx.preview.training", version=1)
    assert list(anfer.simplify(model).graph.node) == list(model.graph.node)
