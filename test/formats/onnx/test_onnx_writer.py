"""`infer -o` adds annotations and changes nothing else."""

import numpy as np
import onnx
from support import (
    EXAMPLE,
    anfer,
    annotate,
    field,
    parse,
    run_in_onnxruntime,
    save,
    shapes,
)

NESTED = """g (float[n, 4] x, bool c, int64 trips) => (float[?, ?] y) {
    wide = my.Double(x)
    square = Transpose(wide)
    y = If(c) <
        then_branch = t () => (float[?, ?] grown) {
            grown = Loop(trips, c, wide) <
              body = b (int64 i, bool go, float[] v) => (bool on, float[] w) {
                on = Identity(go)  inner = Neg(v)  w = my.Same(inner) }> },
        else_branch = e () => (float[?, ?] back) {
            turned = my.Same(square)  back = Transpose(turned) }>
}
<domain: "my", opset_import: ["" : 19]>
Double (p) => (q) { half = Neg(p)  q = Concat<axis=1>(half, p) }
<domain: "my", opset_import: ["" : 19]> Same (p) => (q) { q = Relu(p) }
"""


def graphs(graph):
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        if attribute.HasField("g"):
            yield from graphs(attribute.g)


def without_types(model):
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    for graph in graphs(copy.graph):
        del graph.value_info[:]
        for info in (*graph.input, *graph.output):
            info.ClearField("type")
    for function in copy.functions:
        del function.value_info[:]
    return copy.SerializeToString()


def test_subgraphs_and_functions_are_annotated_as_far_as_calls_agree(tmp_path):
    model = parse(NESTED)
    result = annotate(model, tmp_path)
    stated = {
        name: shape for graph in graphs(result.graph) for name, shape in shapes(graph).items()
    }
    assert stated["inner"] == stated["v"] == stated["y"] == ["n", 8]
    assert stated["turned"] == [8, "n"]
    assert shapes(result.functions[0]) == {"half": ["n", 4], "q": ["n", 8]}
    assert shapes(result.functions[1]) == {"q": [None, None]}
    onnx.checker.check_model(result, full_check=True)
    for branch in (True, False):
        feed = {"x": np.ones((3, 4), np.float32), "c": np.array(branch), "trips": np.array(2)}
        np.testing.assert_equal(run_in_onnxruntime(result, feed), run_in_onnxruntime(model, feed))


def test_everything_else_survives_with_fields_of_future_versions(tmp_path):
    model = parse(NESTED)
    model.metadata_props.add(key="author", value="é")
    messages = [model, *model.functions]
    for graph in graphs(model.graph):
        messages += [graph, *graph.node, *graph.output]
    for number, message in enumerate(messages):
        message.doc_string = f"doc {number}"
        message.MergeFromString(field(900, b"future %d" % number))
    result = annotate(model, tmp_path)
    assert len(result.graph.value_info) == 2
    assert without_types(result) == without_types(model)


def test_a_model_with_nothing_to_add_is_copied_byte_for_byte(tmp_path):
    anfer("infer", save(parse(NESTED), tmp_path), "-o", tmp_path / "once.onnx")
    anfer("infer", tmp_path / "once.onnx", "-o", tmp_path / "twice.onnx")
    assert (tmp_path / "once.onnx").read_bytes() == (tmp_path / "twice.onnx").read_bytes()


def test_a_stale_annotation_is_replaced_and_keeps_its_notes(tmp_path):
    model = parse("g (float[n, 4] x) => (float[?, ?] y) <float[7, 5] t> { t = Neg(x)  y = Neg(t) }")
    info = model.graph.value_info[0]
    info.doc_string, info.type.denotation = "kept", "TENSOR"
    info.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    done = anfer("infer", save(model, tmp_path), "-o", tmp_path / "out.onnx")
    assert "stale-hint" in done.stderr
    info.type.tensor_type.shape.dim[0].dim_param = "n"
    info.type.tensor_type.shape.dim[1].dim_value = 4
    assert list(onnx.load(tmp_path / "out.onnx").graph.value_info) == [info]


def test_inputs_get_what_the_flags_fixed_and_names_for_unnamed_sizes(tmp_path):
    model = parse("g (float[n, ?] x, float[] z) => (float[?, ?] y) { y = Concat<axis=1>(x, x) }")
    stated = shapes(annotate(model, tmp_path, "--dim", "n=3", "--input", "z:float32[k,2]").graph)
    assert stated["x"][0] == 3
    assert stated["y"] == [3, f"2*{stated['x'][1]}"]
    assert stated["z"] == ["k", 2]


def test_assumed_facts_go_into_the_metadata_and_equate_no_sizes(tmp_path):
    model = parse(
        "g (float[a] x, float[b] z) => (float[?] p, float[?] q) { p = Neg(x)  q = Neg(z) }"
    )
    result = annotate(
        annotate(model, tmp_path, "--assume", "a >= 1"), tmp_path, "--assume", "a == b"
    )
    assert shapes(result.graph) == {"x": ["a"], "z": ["b"], "p": ["a"], "q": ["b"]}
    assert [(entry.key, entry.value) for entry in result.metadata_props] == [
        ("anfer.assume", "a == b")
    ]


def test_a_requirement_does_not_rename_the_inputs(tmp_path):
    model = parse("g (float[2, a] x, float[b, 2] z) => (float[?, ?] y) { y = MatMul(x, z) }")
    assert annotate(model, tmp_path).graph.input == model.graph.input


def test_broadcast_is_spelled_for_other_tools(tmp_path):
    model = parse("g (float[a] x, float[b] z) => (float[?] y) { y = Add(x, z) }")
    (formula,) = shapes(annotate(model, tmp_path).graph)["y"]
    for a, b in [(0, 1), (1, 0), (1, 5), (5, 5), (0, 0)]:
        assert (eval(formula, {"a": a, "b": b}),) == np.broadcast_shapes(a, b)


def test_the_input_may_be_its_own_output_through_a_link(tmp_path):
    path = save(EXAMPLE.read_bytes(), tmp_path)
    path.chmod(0o640)
    (link := tmp_path / "link.onnx").symlink_to(path.name)
    anfer("infer", link, "-o", link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640
    assert len(onnx.load(path).graph.value_info) == 7
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["link.onnx", "model.onnx"]
