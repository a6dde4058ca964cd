"""Custom operators that are given by a signature."""

import pytest
from support import anfer, parse, report, save

ATTENTION = "my.Op: (T[b,s,h], T[b,t,h]) -> T[b,s,h]"


def apply(signature, inputs, folder, outputs="y", attributes="", status=0):
    names = ", ".join(f"x{i}" for i in range(len(inputs)))
    declared = ", ".join(f"{type_} x{i}" for i, type_ in enumerate(inputs))
    model = parse(f"g ({declared}) => () {{ [op] {outputs} = my.Op{attributes}({names}) }}")
    return report(save(model, folder), "--op", signature, "--strict", status=status)


@pytest.mark.parametrize(
    ("signature", "inputs", "dtype", "shape"),
    [
        (ATTENTION, ["float16[n, 5, 8]", "float16[n, m, 8]"], "float16", ["n", 5, 8]),
        (
            "my::Op: (T[..., c]) -> int64[..., 2*c + 1]",
            ["float[a, b, c]"],
            "int64",
            ["a", "b", "2*c + 1"],
        ),
        (
            "my.Op: (T[...p, k], T[k, ...q]) -> T[...p, ...q]",
            ["float[a, 3]", "float[3, b, 2]"],
            "float32",
            ["a", "b", 2],
        ),
        ("my.Op: (T[n], T[m]) -> T[min(n, m) // 2]", ["float[9]", "float[20]"], "float32", [4]),
        ("my.Op: (T[n], T[n]?) -> T[]", ["float[k]"], "float32", []),
        ("my.Op: (T[...]) -> T[...]", ["float[]"], "float32", None),
    ],
)
def test_a_signature_types_the_output(tmp_path, signature, inputs, dtype, shape):
    assert apply(signature, inputs, tmp_path)["values"]["y"] == {"dtype": dtype, "shape": shape}


def test_a_repeated_name_is_a_requirement(tmp_path):
    (found,) = apply(ATTENTION, ["float[a, 5, 8]", "float[b, 6, 8]"], tmp_path)["requirements"]
    assert [eval(found["condition"], {"a": 2, "b": b}) for b in (2, 3)] == [True, False]


def test_other_names_are_attributes_or_else_depend_on_the_data(tmp_path):
    signature = "my.Op: (T[n, heads*4]) -> (T[kept, heads], int64[kept])"
    found = apply(signature, ["float[n, 12]"], tmp_path, "y, z", "<heads = 3>")
    (kept,) = found["values"]["z"]["shape"]
    assert found["values"]["y"]["shape"] == [kept, 3]
    assert [(size["name"], size["node"]) for size in found["unknowns"]] == [(kept, "op")]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (["float[1, 5, 8]", "float[1, 5, 9]"], "float32[1, 5, 9]"),
        (["float[1, 5, 8]", "int32[1, 5, 8]"], "must be of float32"),
        (["float[1, 5, 8]", "float[5, 8]"], "must have 3 axes"),
        (["float[1, 5, 8]"], "needs input 1"),
    ],
)
def test_operands_that_do_not_fit_are_an_error_at_the_node(tmp_path, inputs, expected):
    (diagnostic,) = apply(ATTENTION, inputs, tmp_path, status=1)["diagnostics"]
    assert diagnostic["node"] == "op"
    assert expected in diagnostic["message"]


def test_a_file_of_signatures(tmp_path):
    path = save(parse("g (float[n] x) => () { t = my.A(x)  y = my.B(t) }"), tmp_path)
    text = "\ufeff# ours\r\nmy.A: (T[n]) -> T[n + 1]\r\n\r\n\tmy.B: (T[n]) -> T[2*n]  # doubles"
    for line_end in ("\r\n", "\r"):
        (file := tmp_path / "ops.txt").write_bytes(text.replace("\r\n", line_end).encode())
        assert report(path, "--ops", file)["values"]["y"]["shape"] == ["2*n + 2"]
    file.write_text("my.A: (T[n]) -> T[n]\nmy.B: (T[n +]) -> T[n]")
    assert "ops.txt:2:" in anfer("infer", path, "--ops", file, status=1).stderr
