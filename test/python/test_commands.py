"""Each command as a Python function."""

import pickle
import re

import numpy as np
import onnx
import pytest
from support import ROOT, parse, run_in_onnxruntime
from support import anfer as command

import anfer

ENCODER = ROOT / "examples" / "encoder.onnx"
FIB = ROOT / "examples" / "fib.anf"


def test_every_command_has_a_function():
    listing = command("--help").stdout.lower().split("subcommands:")[1]
    names = re.findall(r"^  (\w+) ", listing, re.MULTILINE)
    assert "cost" in names and all(callable(getattr(anfer, name)) for name in names)


def test_the_functions_say_what_the_commands_do():
    assert anfer.explain(ENCODER, "tokens") == command("explain", ENCODER, "tokens").stdout
    assert anfer.specialize(FIB) == command("specialize", FIB).stdout
    assert anfer.opt(FIB, skip="inline") == command("opt", FIB, "--skip", "inline").stdout
    assert f"{anfer.cost(ENCODER)}\n" == command("cost", ENCODER).stdout


def test_cost_is_plain_data():
    cost = anfer.cost(ENCODER, fit="1MiB", dims={"height": 32, "width": 32})
    weights = onnx.load(ENCODER).graph.initializer
    assert cost.parameters == sum(np.prod(each.dims) for each in weights if len(each.dims) == 4)
    assert cost.fit == {"batch": (2**20 - cost.weight_bytes) // 65536}
    assert pickle.loads(pickle.dumps(cost)) == cost


def test_run_takes_arrays_and_numbers():
    feed = {"image": np.random.default_rng(0).random((1, 3, 8, 8), np.float32)}
    expected = run_in_onnxruntime(onnx.load(ENCODER), feed)
    found = anfer.run(ENCODER, feed)
    assert found.keys() == expected.keys()
    np.testing.assert_allclose(found["tokens"], expected["tokens"], atol=1e-5)
    assert anfer.run(FIB, {"n": 10}) == {"fib": 55}


def test_run_gives_an_untyped_parameter_the_type_of_its_argument(tmp_path):
    path = tmp_path / "scale.anf"
    path.write_text("graph @main(%x, %k) { %y = Mul(%x, %k) return %y }")
    assert anfer.run(path, {"x": np.float32([1, 2]), "k": 0.5})["y"].tolist() == [0.5, 1]


def test_simplify_takes_a_plain_number_for_a_value():
    model = anfer.simplify(parse("g (int32 k) => (int32 y) { y = Add(k, k) }"), values={"k": 4})
    assert run_in_onnxruntime(model, {})["y"] == 8


def test_a_misspelt_name_is_refused_with_the_nearest():
    report = anfer.analyze(ENCODER)
    with pytest.raises(ValueError, match="did you mean 'height'"):
        report.violated({"batch": 1, "heigth": 9, "width": 8})
    assert report.violated({"batch": 1, "height": 8, "width": 8, "other": 3}) == []
    with pytest.raises(KeyError, match="did you mean 'tokens'"):
        report["token"]
    with pytest.raises(TypeError, match="did you mean 'static'"):
        anfer.simplify(ENCODER, statik=True)
