"""What the report of a module holds, and how it is asked for."""

import contextvars
import copy
import json
import os
import pickle
import random
import subprocess
import sys
import zlib

import pytest
import torch
from real_runs import Calls, analyze, check, shown_path
from support import ROOT
from support import anfer as command
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import anfer


class Block(nn.Module):
    def __init__(self, position, repeats=1):
        super().__init__()
        self.position, self.repeats = position, repeats
        self.up, self.down = nn.Linear(8, 32), nn.Linear(32, 8)

    def forward(self, x):
        return (x + self.down(self.up(x).relu()))[:, : x.shape[1] // self.repeats]


def stack(depth):
    return nn.Sequential(*(Block(at) for at in range(depth)))


def test_layers_of_one_configuration_share_a_context():
    shallow, deep = (anfer.walk(stack(depth), "float32[b, s, 8]") for depth in (2, 40))
    assert len(shallow) == len(deep) == 4
    assert len(analyze(stack(40), "float32[b, s, 8]").values) == 120


class Cache:
    def __init__(self, count):
        self.kept = [None] * count

    def update(self, x, position):
        if self.kept[position] is not None:
            x = torch.cat([self.kept[position], x], 1)
        self.kept[position] = x
        return x[:, :1] if position == 5 else x


SCALE = contextvars.ContextVar("scale", default=1)


class CachingBlock(Block):
    def forward(self, x, cache):
        token = SCALE.set(SCALE.get() + 1)
        keys = cache.update(self.up(x), self.position).repeat(1, SCALE.get(), 1)
        SCALE.reset(token)
        return x + self.down(keys).mean(1, keepdim=True)


def decode(x, *blocks):
    cache = Cache(len(blocks))
    for block in blocks:
        x = block(x, cache)
    return x, cache.kept


def test_layers_share_a_context_though_each_has_its_place_in_a_cache():
    def decoder(depth):
        return Calls(decode, *(CachingBlock(at) for at in range(depth)))

    assert len(anfer.walk(decoder(2), "float32[b, s, 8]")) == len(
        anfer.walk(decoder(5), "float32[b, s, 8]")
    )
    check(decoder(7), "float32[b, s, 8]", sizes=(1, 3))


def test_a_layer_is_not_shared_where_its_cache_or_a_context_variable_differs():
    def steps(x, first, second, third):
        cache = Cache(2)
        first(x, cache)
        second(x, cache)
        token = SCALE.set(3)
        third(x, cache)
        SCALE.reset(token)
        return cache.kept

    check(
        Calls(steps, CachingBlock(0), CachingBlock(0), CachingBlock(1)),
        "float32[b, s, 8]",
        sizes=(1, 3),
    )


class MaskedBlock(Block):
    def forward(self, x, mask):
        return self.down(self.up(x)) if mask is None else x * mask


def test_layers_share_a_context_though_the_inputs_decide_whether_there_is_a_mask():
    def encode(x, *blocks):
        mask = x[..., :1] if x.shape[1] > 2 else None
        for block in blocks[1:]:
            x = block(x, mask)
        return x, blocks[0](x[:, :1], mask)

    def encoder(depth):
        return Calls(encode, *(MaskedBlock(at) for at in range(depth)))

    shallow, deep = (anfer.walk(encoder(depth), "float32[b, s, 8]") for depth in (2, 9))
    assert len(shallow) == len(deep)
    check(encoder(3), "float32[b, s, 8]", sizes=(1, 3))


def test_layers_that_differ_in_a_number_that_they_read_do_not():
    def side_by_side(x, *blocks):
        return [each(x) for each in blocks]

    check(Calls(side_by_side, Block(0), Block(1, 2), Block(2), Block(3, 3)), "float32[b, s, 8]")


class Holder(nn.Module):
    def __init__(self, count_of, **attributes):
        super().__init__()
        vars(self).update(attributes, count_of=count_of)

    def forward(self, x):
        return x.repeat(1 + self.count_of(self))


def tagged(tag):
    tensor = torch.ones(1)
    tensor.tag = tag
    return tensor


ONES, ITEMS = torch.ones(1), [1]


@pytest.mark.parametrize(
    ("count_of", "first", "second"),
    [
        (lambda m: int("{.a}".format(m)), {"a": 1}, {"a": 2}),  # noqa: UP032
        (lambda m: copy.copy(m).a, {"a": 1}, {"a": 2}),
        (lambda m: len(repr(m.a)), {"a": nn.Dropout(0.5)}, {"a": nn.Dropout(0.25)}),
        (lambda m: len(str(m.a)), {"a": 0.0}, {"a": -0.0}),
        (lambda m: len(str(m.a)), {"a": {0: 1}}, {"a": {False: 1}}),
        (
            lambda m: m.a.float().tag + hasattr(m.a.float(), "tag"),
            {"a": tagged(1)},
            {"a": tagged(2)},
        ),
        (lambda m: m.a is m.b, {"a": ONES, "b": ONES}, {"a": ONES, "b": torch.ones(1)}),
        (lambda m: m.a is m.b, {"a": ITEMS, "b": ITEMS}, {"a": ITEMS, "b": [1]}),
    ],
)
def test_layers_that_the_code_can_tell_apart_do_not_share(count_of, first, second):
    layers = (Holder(count_of, **each) for each in (first, second))
    check(Calls(lambda x, a, b: (a(x), b(x)), *layers), "float32[n]", sizes=(2,))


def test_a_layer_that_is_a_key_does_not_share():
    def count_of(module):
        return counts[module]

    layers = [Holder(count_of), Holder(count_of)]
    counts = {layers[0]: 0, layers[1]: 1}
    report = analyze(Calls(lambda x, a, b: (a(x), b(x)), *layers), "float32[n]")
    assert [each.shape for each in report.outputs.values()] == [("n",), ("2*n",)]


def test_a_lazy_layer_is_unknown_until_it_has_run():
    model = nn.Sequential(nn.LazyLinear(4))
    (warning,) = analyze(model, "float32[n, 3]").diagnostics
    assert warning.severity == "warning" and "lazy" in warning.message
    model(torch.zeros(1, 3))
    check(model, "float32[n, 3]")


def test_a_module_under_two_names_gives_its_first_result():
    pool = nn.MaxPool1d(2)
    first, second = (nn.Sequential(nn.Conv1d(2, 2, 1), pool) for _ in range(2))
    check(
        nn.Sequential(first, second, nn.Sequential(nn.Conv1d(2, 2, 1), nn.MaxPool1d(2))),
        "float32[2, n]",
        sizes=(7, 8, 19),
    )


def test_a_module_on_both_sides_of_a_branch_gets_one_formula():
    def either(x, layer):
        return layer(x[:2]) if len(x) > 3 else layer(x.repeat(2, 1))

    check(Calls(either, nn.Linear(3, 2)), "float32[n, 3]")


def test_the_meta_device():
    with torch.device("meta"):
        huge = nn.Sequential(nn.Embedding(10**9, 10**4), nn.Linear(10**4, 3))
    report = analyze(huge, "int64[batch, n]")
    assert str(report.outputs["result"]) == "float32[batch, n, 3]"
    assert report.layers[0].parameters == 10**13 + 30003


def test_the_table_agrees_with_pytorchs_counts():
    model = nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.Flatten(2), Calls(lambda x: x.mT), stack(3))
    report = analyze(model, "float32[batch, 3, h, w]")
    with FlopCounterMode(display=False) as counter:
        model(torch.zeros(2, 3, 9, 14))
    whole = report.layers[0]
    assert (
        2 * report.evaluate(whole.multiply_adds, {"batch": 2, "h": 9, "w": 14})
        == counter.get_total_flops()
    )
    assert [each.parameters for each in report.layers] == [
        sum(p.numel() for p in m.parameters()) for m in model.modules()
    ]
    assert "0 to 2, each (Block)" in str(report)


def test_outputs_inputs_and_options():
    class Takes(nn.Module):
        def forward(self, pair, count, *, mask=None):
            return {"sum": pair[0] + pair[1], "rest": [None, mask.repeat(count)]}

    given = ["float32[n, 2*m]", torch.zeros(1, 6)], 3
    report = analyze(
        Takes(), *given, keywords={"mask": "bool[k]"}, dims={"k": "n + 1"}, assume="n <= 9"
    )
    assert list(report.inputs) == ["pair[0]", "pair[1]", "mask"]
    assert {name: str(each) for name, each in report.outputs.items()} == {
        "sum": "float32[n, 6]",
        "rest[1]": "bool[3*n + 3]",
    }
    assert pickle.loads(pickle.dumps(report)) == report
    assert json.loads(report.to_json())["outputs"]["sum"]["shape"] == ["n", 6]
    with pytest.raises(anfer.Error, match="needs a rank"):
        analyze(Takes(), "float32[*]")
    with pytest.raises(TypeError, match="only the shapes"):
        anfer.ranges(nn.ReLU(), "float32[2]")


def uses_unknown_code(x, before, after):
    y = before(x)
    z = zlib.crc32(y, 3)
    return y, after(z)


UNKNOWN = Calls(uses_unknown_code, nn.Linear(2, 4), nn.ReLU())


def test_an_unknown_function_gives_a_warning_at_its_line():
    report = analyze(UNKNOWN, "float32[n, 2]")
    (warning,) = report.diagnostics
    assert (warning.severity, warning.code) == ("warning", "unknown-function")
    line = uses_unknown_code.__code__.co_firstlineno + 2
    assert warning.text.startswith(f"{shown_path(__file__)}:{line}:9:")
    assert [str(each) for each in report.outputs.values()] == ["float32[n, 4]", "any"]
    assert not analyze(UNKNOWN, "float32[n, 2]", strict=True).ok


def test_unknown_code_may_change_what_it_is_given():
    def shuffles(x):
        parts = [x, x.T]
        random.shuffle(parts)
        return parts[0]

    check(Calls(shuffles), "float32[a, b]", exact=False, warns=True)


def test_a_signature_or_a_rule_types_an_unknown_function():
    signed = analyze(UNKNOWN, "float32[n, 2]", signatures="zlib.crc32: (T[n, d]) -> T[d, value*n]")
    assert not signed.diagnostics and str(signed["layers.1"]) == "float32[4, 3*n]"

    def rule(call):
        return [call.inputs[0], "int64[2]"]

    ruled = analyze(
        Calls(lambda x: torch.lu_unpack(x)), "float32[n]", rules={"torch.lu_unpack": rule}
    )
    assert [str(each) for each in ruled.outputs.values()] == ["float32[n]", "int64[2]"]


def test_a_signature_replaces_the_forward_of_a_class():
    report = analyze(stack(1), "float32[b, 5]", signatures="Block: (T[b, d]) -> (T[d], T[b])")
    assert [str(each) for each in report.outputs.values()] == ["float32[5]", "float32[b]"]


def test_names_stay_text():
    model = nn.Sequential()
    model.add_module("\x1b[31m<b>", nn.Linear(2, 3))
    assert "\x1b" not in str(analyze(model, "float32[n, 2]")) + str(analyze(model, "float32[n, 5]"))
    assert "<b>" not in analyze(model, "float32[n, 2]")._repr_html_()
    assert "<b>" not in anfer.view(model, "float32[n, 2]").html


def test_importing_anfer_does_not_import_torch():
    code = "import sys, anfer; anfer.analyze('examples/encoder.onnx'); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)


FACTORY = """
from torch import nn
print("noise")
class Masked(nn.Module):
    def forward(self, x, scale=None, mask=None):
        return x[:, :2] * mask
def broken():
    raise OSError("no weights")
"""


def test_the_command_imports_a_factory(tmp_path):
    (tmp_path / "models.py").write_text(FACTORY)
    flags = ["--input", "mask:bool[k]", "--input", "n,5", "--dim", "k=2", "--json"]
    done = command("infer", "models:Masked", *flags, cwd=tmp_path)
    assert json.loads(done.stdout)["outputs"] == {"result": {"dtype": "float32", "shape": ["n", 2]}}
    done = command("infer", tmp_path / "models.py:broken", status=1)
    assert "models.py:8: OSError('no weights')" in done.stderr


def test_the_command_refuses_what_does_not_apply(tmp_path):
    assert "takes no PyTorch module" in command("cost", "a.b:c", status=2).stderr
    assert "--stats does not apply" in command("infer", "a.b:c", "--stats", status=2).stderr
    assert "gives a str" in command("infer", "os:getcwd", status=1).stderr
    elsewhere = {**os.environ, "ANFER_PYTHON": str(tmp_path / "absent")}
    assert "needs Python" in command("infer", "a.b:c", status=1, env=elsewhere).stderr
