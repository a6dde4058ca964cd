"""Holds a report against PyTorch's own runs."""

import copy
import itertools
import sys
from pathlib import Path

import torch
from torch import nn

import anfer


class Calls(nn.Module):
    """A module of one function, which is given the submodules after the inputs."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*inputs, *self.layers)


def shown_path(file):
    path = Path(file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def tensors_in(value):
    if isinstance(value, torch.Tensor):
        return [value]
    parts = value.values() if isinstance(value, dict) else value
    if not isinstance(value, dict | tuple | list):
        parts = [getattr(value, name) for name in getattr(value, "__dataclass_fields__", ())]
    return [each for part in parts for each in tensors_in(part)]


def sample(text, sizes):
    type_ = anfer.Type.parse(text)
    shape = [eval(str(size), {}, sizes) for size in type_.shape]
    dtype = getattr(torch, type_.dtype)
    return (
        torch.randn(shape).to(dtype)
        if dtype.is_floating_point
        else torch.randint(2, shape).to(dtype)
    )


def analyze(module, *types, **options):
    """Fail if any `forward` runs in CPython."""

    def watch(frame, event, _):
        assert event != "call" or frame.f_code.co_name != "forward", frame

    sys.setprofile(watch)
    try:
        return anfer.analyze(module, *types, **options)
    finally:
        sys.setprofile(None)


def run(module, types, sizes):
    """Give the outputs and each submodule's first tensor, or None if the run fails."""
    module, seen = copy.deepcopy(module), {}
    for name, each in list(module.named_modules())[1:]:
        each.register_forward_hook(
            lambda _, __, result, name=name: (
                seen.setdefault(name, [t.clone() for t in tensors_in(result)]) and None
            )
        )
    try:
        outputs = tensors_in(module(*(sample(each, sizes) for each in types)))
    except (
        RuntimeError,
        ValueError,
        IndexError,
        AssertionError,
        TypeError,
        ZeroDivisionError,
        NameError,
        AttributeError,
    ):
        return None
    return outputs, {name: found[0] for name, found in seen.items() if found}


def is_exact(report, stated, real, sizes):
    """Fail if the stated type is wrong."""
    assert stated.dtype in (None, str(real.dtype).removeprefix("torch.")), (stated, real.dtype)
    if stated.shape is None:
        return False
    numbers = [report.evaluate(size, sizes) for size in stated.shape]
    assert len(numbers) == real.ndim, (stated, real.shape, sizes)
    assert all(a in (None, b) for a, b in zip(numbers, real.shape, strict=True)), (
        stated,
        real.shape,
        sizes,
    )
    return None not in numbers


def check(module, *types, sizes=(1, 2, 3, 4, 7), exact=True, foresees=True, warns=False, **options):
    """Try every combination of the sizes, and give the report. An option that is None is open."""
    report = analyze(module, *types, **options)
    assert report.ok, report
    assert warns in (None, bool(report.diagnostics)), report
    assert not any("anfer fails" in each.message for each in report.diagnostics), report
    names = sorted(
        {size for each in types for size in anfer.Type.parse(each).shape if isinstance(size, str)}
    )
    torch.manual_seed(0)
    verdicts = []
    for values in itertools.product(sizes, repeat=len(names)):
        given = dict(zip(names, values, strict=True))
        result = run(module, types, given)
        if result is None:
            assert report.violated(given) or not foresees, (given, report)
            continue
        assert not report.violated(given), (given, report)
        outputs, seen = result
        pairs = [(report.values[name], real) for name, real in seen.items()]
        if all(each.dtype for each in report.outputs.values()):
            pairs += zip(report.outputs.values(), outputs, strict=True)
        else:
            verdicts.append(False)
        verdicts += [is_exact(report, stated, real, given) for stated, real in pairs]
    assert verdicts, "no size runs"
    assert exact in (None, all(verdicts)), report
    return report
