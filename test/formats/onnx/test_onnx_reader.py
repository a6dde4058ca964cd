"""Models as people really have them are read like clean ones."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import anfer, annotate, field, parse, report, run_in_onnxruntime, save, shapes, varint

RESHAPE = "g (float[n, 6] x) => (float[?, ?, ?] y) { y = Reshape(x, target) }"
TARGET = np.array([-1, 2, 3])


def output_shape(model, folder, *flags):
    return report(save(model, folder), *flags)["outputs"]["y"]["shape"]


def with_target(tensor, **options):
    model = parse(RESHAPE, **options)
    model.graph.initializer.append(tensor)
    return model


def with_raw_target(tensor):
    """The model's bytes with an initializer that is given encoded."""
    model = parse(RESHAPE)
    graph = model.graph.SerializeToString() + field(5, tensor)
    model.ClearField("graph")
    return field(7, graph) + model.SerializeToString()


@pytest.mark.parametrize(
    "elements",
    [
        field(9, TARGET.tobytes()),
        field(7, varint(2**64 - 1) + varint(2) + varint(3)),
        field(7, -1) + field(7, 2) + field(7, 3),
        field(7, -1) + field(99, b"unknown") + field(7, varint(2) + varint(3)),
    ],
    ids=["raw", "packed", "unpacked", "mixed"],
)
@pytest.mark.parametrize("dims", [field(1, 3), field(1, varint(3))], ids=["dims", "packed dims"])
def test_fields_may_be_packed_or_not_and_in_any_order(tmp_path, elements, dims):
    model = with_raw_target(elements + field(8, b"target") + field(2, 7) + dims)
    assert output_shape(model, tmp_path) == ["n", 2, 3]


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.uint8, np.uint32, np.uint64])
def test_narrow_integers_are_decoded_from_their_typed_field(tmp_path, dtype):
    model = parse("g () => (float[?, ?] y) { wide = Cast<to=7>(sizes)  y = ConstantOfShape(wide) }")
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    model.graph.initializer.append(helper.make_tensor("sizes", code, [2], [100, 7]))
    assert output_shape(model, tmp_path) == [100, 7]


def test_every_form_of_constant(tmp_path):
    model = parse("""g () => (int64 a) {
        a = Constant<value_int = 3>()  b = Constant<value_ints = [1, 2]>()
        c = Constant<value_float = 1.5>()  d = Constant<value_floats = [1.0, 2.0, 3.0]>()
        e = Constant<value_string = "x">()  f = Constant<value_strings = ["x", "yz"]>()
    }""")
    values = report(save(model, tmp_path))["values"]
    assert [(value["dtype"], value["shape"]) for value in values.values()] == [
        ("int64", []),
        ("int64", [2]),
        ("float32", []),
        ("float32", [3]),
        ("string", []),
        ("string", [2]),
    ]


def test_a_sparse_initializer_is_its_dense_tensor(tmp_path):
    model = parse(RESHAPE)
    values = numpy_helper.from_array(np.array([2, 3]), "target")
    indices = numpy_helper.from_array(np.array([1, 2]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3]))
    assert output_shape(model, tmp_path) == ["n", 2, 3]


def test_the_default_domain_may_be_spelled_out(tmp_path):
    model = with_target(numpy_helper.from_array(TARGET, "target"))
    model.opset_import[0].domain = model.graph.node[0].domain = "ai.onnx"
    assert output_shape(model, tmp_path) == ["n", 2, 3]


@pytest.mark.parametrize(("ir_version", "is_constant"), [(3, True), (4, False)])
def test_an_initializer_among_the_inputs_is_a_default_from_version_4(
    tmp_path, ir_version, is_constant
):
    model = with_target(numpy_helper.from_array(TARGET, "target"), opset=9, ir_version=ir_version)
    model.graph.input.append(helper.make_tensor_value_info("target", TensorProto.INT64, [3]))
    assert (output_shape(model, tmp_path) == ["n", 2, 3]) == is_constant


def test_placeholder_sizes_are_all_different(tmp_path):
    model = parse("g (float[a] x) => (float[a] y) { y = Relu(x) }")
    model.graph.input[0].CopyFrom(
        helper.make_tensor_value_info("x", 1, ["?", "?", -1, -1, None, ""])
    )
    shape = output_shape(model, tmp_path)
    assert len(set(shape)) == 6
    assert all(size.isidentifier() for size in shape)


def test_nodes_are_sorted_by_what_their_subgraphs_capture_too(tmp_path):
    model = parse("""g (float[n] x, bool c) => (float[?] y) {
        twice = Concat<axis=0>(x, x)
        y = If(c) <then_branch = t () => (float[?] b) { a = Neg(twice)  b = Concat<axis=0>(a, x) },
                   else_branch = e () => (float[?] d) { d = Concat<axis=0>(x, twice) }>
    }""")
    model.graph.node[1].attribute[0].g.node.reverse()
    model.graph.node.reverse()
    assert output_shape(model, tmp_path) == ["3*n"]


@pytest.mark.slow
def test_a_long_reversed_chain_needs_no_deep_stack(tmp_path):
    count = 100_000
    model = parse("g (float[n] v0) => (float[?] y) { y = Relu(last) }")
    model.graph.node[0].input[0] = f"v{count}"
    model.graph.node.extend(
        onnx.NodeProto(op_type="Neg", input=[f"v{i}"], output=[f"v{i + 1}"])
        for i in reversed(range(count))
    )
    assert "y  float32[n]" in anfer("infer", save(model, tmp_path)).stdout


def test_function_attributes_are_bound_for_each_call(tmp_path):
    model = parse("""g (float[n, m] x) => (float[?, ?] y) {
        rows = my.Outer(x)  y = my.Outer<along = 1>(rows)
    }
    <domain: "my", opset_import: ["" : 19, "my" : 1]>
    Outer <along: int = 0> (p) => (q) { q = my.Inner<axis: int = @along>(p) }
    <domain: "my", opset_import: ["" : 19]>
    Inner <axis> (p, unused) => (q) { q = Concat<axis: int = @axis>(p, p) }""")
    values = report(save(model, tmp_path))["values"]
    assert values["rows"]["shape"] == ["2*n", "m"]
    assert values["y"]["shape"] == ["2*n", "2*m"]


@pytest.mark.parametrize("declared", ["", "[1]"])
def test_a_loop_counter_has_the_rank_that_its_body_declares(tmp_path, declared):
    model = parse(f"""g () => (int64[] y) <int64 trips = {{3}}, bool go = {{1}}> {{
        y = Loop(trips, go) <body = b (int64{declared} i, bool c) => (bool more, int64[] each) {{
            more = Identity(c)  each = Identity(i) }}>
    }}""")
    assert output_shape(model, tmp_path) == list(run_in_onnxruntime(model, {})["y"].shape)


def external_model(folder, location="weights.bin"):
    tensor = onnx.TensorProto(name="target", data_type=TensorProto.INT64, dims=[3], data_location=1)
    for key, value in {"location": location, "offset": "8", "length": "24"}.items():
        tensor.external_data.add(key=key, value=value)
    folder.mkdir(parents=True, exist_ok=True)
    return save(with_target(tensor), folder)


def write_weights(path):
    path.write_bytes(bytes(8) + TARGET.tobytes())


def test_a_small_external_constant_is_read(tmp_path):
    write_weights(tmp_path / "weights.bin")
    assert report(external_model(tmp_path))["outputs"]["y"]["shape"] == ["n", 2, 3]


def test_a_download_cache_may_link_both_files_into_its_blobs(tmp_path):
    blob = external_model(tmp_path / "blobs")
    write_weights(tmp_path / "blobs" / "0a1b")
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "model.onnx").symlink_to(blob)
    (snapshot / "weights.bin").symlink_to("../blobs/0a1b")
    assert report(snapshot / "model.onnx")["outputs"]["y"]["shape"] == ["n", 2, 3]


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("missing.bin", "cannot be read"),
        ("short.bin", "too few"),
        ("../outside.bin", "leaves the model's folder"),
        ("link.bin", "leaves the model's folder"),
        ("{folder}/outside.bin", "absolute"),
    ],
)
def test_external_data_that_cannot_be_used_is_a_warning(tmp_path, location, cause):
    path = external_model(tmp_path / "model", location.format(folder=tmp_path))
    write_weights(tmp_path / "outside.bin")
    (path.parent / "link.bin").symlink_to(tmp_path / "outside.bin")
    (path.parent / "short.bin").write_bytes(bytes(31))
    found = report(path)
    assert cause in found["diagnostics"][0]["message"]
    assert found["outputs"]["y"]["shape"][1:] != [2, 3]


def test_external_weights_are_not_needed(tmp_path):
    model = parse("g (float[n, 64] x) => (float[?, ?] y) { y = MatMul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones((64, 32), np.float32), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")
    (tmp_path / "w.bin").unlink()
    found = report(tmp_path / "m.onnx")
    assert (found["outputs"]["y"]["shape"], found["diagnostics"]) == (["n", 32], [])


def test_giving_back_the_pages_of_a_large_model_loses_no_byte(tmp_path):
    body = " ".join(f"x{at + 1} = MatMul(x{at}, w{at})" for at in range(20))
    model = parse(f"g (float[n, 1024] x0) => (float[] x20) {{ {body} }}")
    for at in range(20):
        weights = np.full((1024, 1024), at + 1, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, f"w{at}"))
    anfer(
        "infer",
        "-",
        "-o",
        tmp_path / "piped.onnx",
        input=model.SerializeToString(),
        text=False,
        errors=None,
    )
    for annotated in annotate(model, tmp_path), onnx.load(tmp_path / "piped.onnx"):
        assert shapes(annotated.graph)["x20"] == ["n", 1024]
        pairs = zip(annotated.graph.initializer, model.graph.initializer, strict=True)
        assert all(kept.raw_data == given.raw_data for kept, given in pairs)


@pytest.mark.parametrize("dtype", [onnx.TensorProto.FLOAT6E2M3, onnx.TensorProto.FLOAT6E3M2])
@pytest.mark.parametrize("count", [1, 3, 4, 6])
def test_six_bit_floats_keep_their_elements_in_both_encodings(tmp_path, dtype, count):
    codes = [1, 63, 20, 42, 7, 33][:count]
    listed = onnx.TensorProto(name="w", data_type=dtype, dims=[count], int32_data=codes)
    packed = numpy_helper.from_array(numpy_helper.to_array(listed), "w")
    programs = set()
    for tensor in (listed, packed):
        model = parse("g () => (float[?] y) { y = Cast<to = 1>(w) }", opset=28, ir_version=14)
        model.graph.initializer.append(tensor)
        path = save(model, tmp_path)
        assert report(path)["outputs"]["y"] == {"dtype": "float32", "shape": [count]}
        programs.add(anfer("opt", path, "--passes", "dead-code").stdout)
    assert len(programs) == 1
    assert packed.raw_data.hex() in programs.pop()
