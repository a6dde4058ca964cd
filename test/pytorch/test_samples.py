"""Every operator of PyTorch's own test database, on a few samples. None may be wrong."""

import itertools

import pytest
import torch
from real_runs import Calls, is_exact, tensors_in

import anfer

pytest.importorskip("expecttest")
from torch.testing._internal.common_methods_invocations import op_db

DTYPES = {torch.float32: 6, torch.int32: 2, torch.bool: 1, torch.complex64: 1}


def function_of(name):
    found = torch
    for part in name.split("."):
        found = getattr(found, part, None)
    return found or getattr(torch.Tensor, name, None)


def declared(value, sizes):
    """Name each size above 1 after its value. Integer tensors stay, since they may be indices."""
    if isinstance(value, torch.Tensor) and value.dtype.is_floating_point:
        sizes.update({f"n{size}": size for size in value.shape if size > 1})
        shape = tuple(f"n{size}" if size > 1 else size for size in value.shape)
        return anfer.Type(str(value.dtype).removeprefix("torch."), shape)
    if type(value) is dict:
        return {key: declared(each, sizes) for key, each in value.items()}
    return (
        type(value)(declared(each, sizes) for each in value)
        if type(value) in (tuple, list)
        else value
    )


def samples_of(op):
    for dtype, count in DTYPES.items():
        if op.supports_dtype(dtype, "cpu"):
            samples = list(itertools.islice(op.sample_inputs("cpu", dtype), 40))
            yield from samples[:: max(len(samples) // count, 1)][:count]


def exact_samples(op, function):
    """Fail if any sample is wrong. Stop at a function that is not in the table."""
    count = 0
    for sample in samples_of(op):
        given = [(sample.input, *sample.args), sample.kwargs]
        if any(each.layout is not torch.strided for each in tensors_in(given)):
            continue
        sizes = {}
        module = Calls(lambda arguments, keywords: function(*arguments, **keywords))
        report = anfer.analyze(module, *declared(given, sizes))
        if any(each.code == "unknown-function" for each in report.diagnostics):
            break
        try:
            real = tensors_in(function(*given[0], **given[1]))
        except Exception:  # Some samples are meant for a wrapper of the function.
            continue
        assert "anfer fails" not in str(report.diagnostics), (op.name, sample, report)
        assert report.ok, (op.name, sample, report)
        assert not report.violated(sizes), (op.name, sample, report)
        if all(each.dtype for each in report.outputs.values()):
            pairs = zip(report.outputs.values(), real, strict=True)
            count += all([is_exact(report, *pair, sizes) for pair in pairs])  # noqa: C419
    return count


@pytest.mark.filterwarnings("ignore")
def test_no_sample_is_wrong():
    torch.manual_seed(0)
    named = [(op, function_of(op.name)) for op in op_db if not op.name.startswith("masked.")]
    counts = [exact_samples(op, function) for op, function in named if callable(function)]
    assert sum(map(bool, counts)) >= 380
