"""Wide and deep models are simplified within the limits and in bounded memory."""

import resource

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import anfer, parse, run_in_onnxruntime, save

HEADER = '<domain: "my", opset_import: ["" : 19, "my" : 1]>'


def simplify(model, folder, *flags):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    anfer("simplify", save(model, folder), "-o", folder / "out.onnx", *flags, preexec_fn=cap)
    return onnx.load(folder / "out.onnx")


def chain(count, link):
    return "\n".join(link.format(old=f"v{at}", new=f"v{at + 1}") for at in range(count))


@pytest.mark.slow
@pytest.mark.parametrize("start", ["Relu(x)", "Relu(c)"])
def test_a_chain_of_concatenations_is_not_copied_at_each_link(tmp_path, start):
    count = 25_000
    links = chain(count, "{new} = Concat<axis = 0>({old}, v0)")
    model = parse(
        f"g (float[2] x) => (float[?] v{count}) <float[2] c = {{1, 2}}> {{ v0 = {start} {links} }}"
    )
    found = run_in_onnxruntime(simplify(model, tmp_path), {"x": np.float32([1, 2])})
    np.testing.assert_array_equal(found[f"v{count}"], np.tile([1, 2], count + 1))


@pytest.mark.slow
def test_a_chain_of_constant_splits_is_folded_whole(tmp_path):
    links = chain(
        200,
        "{new}a, {new}b = Split<num_outputs = 2>({old}) {new} = Concat<axis = 0>({new}b, {new}a)",
    )
    model = parse(f"g () => (float[?] v200) {{ {links} }}")
    model.graph.initializer.append(numpy_helper.from_array(np.arange(40, dtype=np.float32), "v0"))
    result = simplify(model, tmp_path)
    assert [node.op_type for node in result.graph.node] == ["Constant"]
    np.testing.assert_array_equal(run_in_onnxruntime(result, {})["v200"], np.arange(40))


@pytest.mark.slow
def test_many_outputs_of_one_value_keep_their_names(tmp_path):
    names = [f"y{at}" for at in range(100_000)]
    outputs = ", ".join(f"float[n] {name}" for name in names)
    model = parse(
        f"g (float[n] x) => ({outputs}) {{ {' '.join(f'{name} = Abs(x)' for name in names)} }}"
    )
    assert [node.output[0] for node in simplify(model, tmp_path).graph.node] == names


@pytest.mark.parametrize(
    ("body", "flag"),
    [
        ("h = my.F{below}(a, c) b = my.F{below}(h, c)", "--max-nodes"),
        (
            """b = If(c) <then_branch = t () => (float[n] p) {{ p = my.F{below}(a, c) }},
                          else_branch = e () => (float[n] q) {{ q = Neg(a) }}>""",
            "--max-nesting",
        ),
    ],
)
def test_inlining_keeps_to_the_limits(tmp_path, body, flag):
    functions = [
        f"{HEADER} F{at + 1} (a, c) => (b) {{ {body.format(below=at)} }}" for at in range(70)
    ]
    model = parse(f"""g (float[n] x, bool c) => (float[n] y) {{ y = my.F70(x, c) }}
        {HEADER} F0 (a, c) => (b) {{ b = Cos(a) }} {" ".join(functions)}""")
    assert flag in anfer("simplify", save(model, tmp_path), "--inline-functions", status=1).stderr
