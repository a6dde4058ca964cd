"""The Python package."""

import itertools
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from support import EXAMPLE, parse, run_in_onnxruntime, shapes

import anfer

CUSTOM = parse("g (float[n, 4] x) => (float[] y) { [op] y = my.Op<copies = 3>(x) }")
FAILING = parse("g (float[2, 3] x) => (float[] y) { [mul] y = MatMul(x, x) }")


def test_a_model_comes_back_in_the_form_it_came():
    model = onnx.load(EXAMPLE)
    annotated = anfer.infer_shapes(model)
    assert not model.graph.value_info
    for form in (EXAMPLE, str(EXAMPLE), EXAMPLE.read_bytes(), bytearray(EXAMPLE.read_bytes())):
        assert onnx.load_from_string(anfer.infer_shapes(form)) == annotated
    with pytest.raises(TypeError):
        anfer.infer_shapes(model.graph)
    with pytest.raises(TypeError, match="dimz"):
        anfer.infer_shapes(model, dimz={})


@pytest.mark.parametrize(("height", "width"), [(4, 4), (10, 22), (7, 8), (8, 9)])
def test_formulas_and_requirements_agree_with_real_runs(height, width):
    report = pickle.loads(pickle.dumps(anfer.analyze(EXAMPLE)))
    sizes = {"batch": 2, "height": height, "width": width}
    feed = {"image": np.zeros((2, 3, height, width), np.float32)}
    if report.violated(sizes):
        with pytest.raises(Exception, match="Concat"):
            run_in_onnxruntime(onnx.load(EXAMPLE), feed)
        return
    for name, array in run_in_onnxruntime(onnx.load(EXAMPLE), feed).items():
        assert tuple(report.evaluate(size, sizes) for size in report[name].shape) == array.shape


def test_questions_about_sizes():
    report = anfer.analyze(EXAMPLE, assume="batch >= 2")
    assert report.provably_equal(report["large"].shape[2], "height")
    assert report.provably_divides(2, "height")
    assert report.provably("batch > 1")
    assert not report.provably_divides(4, "height")
    assert not report.provably_equal("height", "width")
    assert not report.provably_equal(None, None)
    assert report.evaluate("height + width", {"height": 2}) is None
    assert pickle.loads(pickle.dumps(report)) == report
    with pytest.raises(anfer.Error, match="depth"):
        report.provably("depth > 0")


def test_dims_and_inputs():
    fixed = anfer.analyze(EXAMPLE, dims={"batch": 1, "height": 8, "width": "2*height"})
    assert fixed["tokens"] == anfer.Type("float32", (1, 8, 16))
    for type_ in ("float32[1, 3, 8, 16]", anfer.Type(None, (1, 3, 8, 16))):
        assert anfer.analyze(EXAMPLE, inputs={"image": type_}).values == fixed.values


def test_faults_raise_or_warn():
    with pytest.raises(anfer.Error, match="node 'mul'") as raised:
        anfer.infer_shapes(FAILING)
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == raised.value.diagnostics
    assert not anfer.analyze(FAILING).ok
    with pytest.warns(anfer.InferenceWarning, match="my::Op"):
        anfer.infer_shapes(CUSTOM)
    with pytest.raises(anfer.Error) as raised:
        anfer.analyze(EXAMPLE.read_bytes()[:100])
    assert raised.value.code == "truncated"


def test_a_notebook_shows_names_as_text():
    model = parse("g (float[n] x) => () {}")
    model.graph.input[0].name = "<script>"
    shown = anfer.analyze(model)._repr_html_()
    assert "&lt;script&gt;" in shown
    assert "float32[n]" in shown


def test_a_function_is_a_rule():
    kept = []

    def rule(call):
        kept.append(call)
        rows, columns = call.inputs[0].shape
        call.require(f"({rows}) % 2 == 0")
        copies = call.attributes["copies"]
        return anfer.Type("int64", (f"{copies}*({rows})", columns, call.fresh("hits", rows)))

    report = anfer.analyze(CUSTOM, rules={"my::Op": rule})
    assert report["y"] == anfer.Type("int64", ("3*n", 4, report.unknowns[0].name))
    assert report.unknowns[0].bounds == (0, "n")
    assert [bool(report.violated({"n": n})) for n in (3, 4)] == [True, False]
    with pytest.raises(RuntimeError):
        kept[0].require("1 == 1")


def test_an_engine_does_not_remember_another_call_s_rules():
    engine = anfer.Engine()
    for dtype in ("int8", "bool"):
        assert (
            engine.analyze(CUSTOM, signatures=f"my.Op: (T[...]) -> {dtype}[]")["y"].dtype == dtype
        )


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda call: 1 // 0, "ZeroDivisionError"),
        (lambda call: 5, "Type"),
        (lambda call: "f32[ghost]", "ghost"),
    ],
)
def test_a_faulty_rule_becomes_a_diagnostic(rule, expected):
    (diagnostic,) = anfer.analyze(CUSTOM, rules={"my::Op": rule}).diagnostics
    assert (diagnostic.severity, diagnostic.node) == ("error", "op")
    assert expected in diagnostic.message


def slow_model(calls):
    """Every call has a context of its own, in which the custom operator is applied."""
    nodes = "".join(
        f"p{i} = Constant<value_ints = [0, {i}]>()  x{i} = Pad(x, p{i})  y{i} = my.F(x{i})  "
        for i in range(calls)
    )
    return parse(f"""g (float[n] x) => () {{ {nodes} }}
        <domain: "my", opset_import: ["my" : 1]> F (p) => (q) {{ q = my.Op(p) }}""")


def test_an_interrupt_stops_the_analysis_and_leaves_the_engine_usable():
    engine = anfer.Engine(threads=1)
    calls = itertools.count()

    def rule(call):
        if next(calls) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return call.inputs[0]

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            engine.analyze(slow_model(1000), rules={"my::Op": rule})
    finally:
        signal.signal(signal.SIGINT, previous)
    assert next(calls) < 500
    assert engine.analyze(EXAMPLE).ok


def test_a_timeout():
    def rule(call):
        time.sleep(0.01)
        return call.inputs[0]

    with pytest.raises(anfer.Error) as raised:
        anfer.analyze(slow_model(1000), rules={"my::Op": rule}, timeout=0.05)
    assert raised.value.code == "deadline"


def test_threads_share_an_engine_and_its_workers_call_python():
    engine = anfer.Engine(threads=2)
    model = slow_model(200)
    rules = {"my::Op": lambda call: call.inputs[0]}
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: engine.infer_shapes(model, rules=rules), range(16)))
    assert all(result == results[0] for result in results)
    assert shapes(results[0].graph)["y199"] == ["n + 199"]


def test_one_operator():
    infer = anfer.Engine().infer_operator
    (product,) = infer("MatMul", ["float32[b, s, 8]", anfer.Type("float32", (8, None))])
    assert str(product) == "float32[b, s, ?]"
    (shape,) = infer("Shape", ["float16[n, 2*m]"])
    assert infer("Expand", ["int8[]", shape]) == [anfer.Type("int8", ("n", "2*m"))]
    assert infer("Reshape", ["bool[n, 6]", [-1, 3]])[0].shape == ("2*n", 3)
    halves = infer("Split", ["float32[4, 2*n]"], {"axis": 1, "num_outputs": 2}, outputs=2)
    assert [half.shape for half in halves] == [(4, "n")] * 2
    assert infer("ConstantOfShape", [["n"]], {"value": np.zeros(1, np.int32)})[0].dtype == "int32"
    scales = anfer.Type("float32", (1,), elements=(2.0,))
    assert infer("Resize", ["float32[5]", None, scales])[0].shape == (10,)
    assert infer("my::Op", ["float32[n]"], signatures="my.Op: (T[k]) -> T[k, k]")[0].shape == (
        "n",
        "n",
    )
    with pytest.raises(anfer.Error, match="MatMul"):
        infer("MatMul", ["float32[2, 3]"] * 2)


def test_the_module_is_the_command_and_needs_neither_onnx_nor_numpy():
    blocked = """if True:
        import runpy, sys
        sys.modules.update(onnx=None, numpy=None)
        runpy.run_module("anfer", run_name="__main__")"""
    command = [sys.executable, "-B", "-c", blocked, "infer", EXAMPLE]
    assert b"tokens" in subprocess.run(command, capture_output=True, check=True).stdout


def test_an_operators_remembered_answer_is_that_of_the_same_question():
    engine = anfer.Engine()
    for zero in (0.0, -0.0, 0.0):
        (same,) = engine.infer_operator("Identity", [anfer.Type("float32", (1,), elements=(zero,))])
        assert str(same.elements[0]) == str(zero)
    square = anfer.Type("float32", (2, 3))
    engine.infer_operator("Flatten", [square], {"axis": 2}).clear()
    assert engine.infer_operator("Flatten", [square], {"axis": 2})[0].shape == (6, 1)
    assert engine.infer_operator("Flatten", [square], {"axis": 0})[0].shape == (1, 6)
    with pytest.raises(anfer.Error):
        engine.infer_operator("Flatten", [square], {"axis": 2.0})
    long_names = [anfer.Type("float32", ("n" * 2000 + last,)) for last in "ab"]
    assert [engine.infer_operator("Relu", [each])[0] for each in long_names] == long_names
