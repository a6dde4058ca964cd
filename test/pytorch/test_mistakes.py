"""The mistakes of a new user. Each is reported at the line that ends in a comment."""

import inspect

import pytest
import torch
import torch.nn.functional as F
from real_runs import Calls, analyze, run, shown_path
from torch import nn


def linear_after_convolution(x, convolution, linear):
    x = convolution(x).flatten(1)
    return linear(x)  # the input has 5408 features, but the layer takes 6272


def skip_at_odd_sizes(x, down, up):
    y = up(down(x))
    return torch.cat([x, y], 1)  # sizes 27 and 28 differ


def forgotten_flatten(x, pool, linear):
    return linear(pool(x))  # the input has 1 features, but the layer takes 3


def channels_of_the_next_layer(x, first, second):
    x = first(x)
    return second(x)  # the input has 8 channels, but the layer takes 16


def channels_last(x, convolution):
    return convolution(x.permute(0, 2, 3, 1))  # the input has 28 channels, but the layer takes 3


def width_of_a_norm(x, layers):
    return layers(x)  # the input has 8 channels, but the layer takes 4


def residual_with_a_stride(x, convolution):
    y = convolution(x)
    y += x  # sizes 14 and 28 do not broadcast
    return y


def view_with_a_wrong_count(x):
    x = F.max_pool2d(x, 2)
    return x.view(x.size(0), 3 * 12 * 12)  # cannot reshape


def pooled_away(x, pool):
    for _ in range(5):
        x = pool(x)  # a window of 2 does not fit in a padded size of 1
    return x


def tuple_of_a_recurrent_layer(x, lstm):
    output = lstm(x.flatten(2))
    return output[:, -1]  # tuple indices must be integers


def tuple_in_a_sum(x, attention):
    x = x.flatten(2)
    return x + attention(x, x, x)  # unsupported operand type


def doubles_from_numpy(x, linear):
    return linear(x.double())  # must have one dtype


def floats_for_an_embedding(x, embedding):
    return embedding(x)  # indices must be of int64 or int32


def untransposed_keys(x):
    query = key = x.flatten(2)
    return query @ key  # left has 784 columns, right has 3 rows


def axis_that_is_not_there(x):
    return x.mean((2, 3)).softmax(2)  # there is no axis 2


def unpacked_shape(x):
    _batch, _length, width = x.shape  # 4 values cannot be unpacked into 3
    return x.view(-1, width)


def misspelled_layer(x, layers):
    return layers.conv(x)  # has no attribute 'conv'


MISTAKES = [
    Calls(linear_after_convolution, nn.Conv2d(3, 8, 3), nn.Linear(8 * 28 * 28, 10)),
    Calls(skip_at_odd_sizes, nn.Conv2d(3, 8, 3, 2, 1), nn.ConvTranspose2d(8, 3, 2, 2)),
    Calls(forgotten_flatten, nn.AdaptiveAvgPool2d(1), nn.Linear(3, 10)),
    Calls(channels_of_the_next_layer, nn.Conv2d(3, 8, 3), nn.Conv2d(16, 8, 3)),
    Calls(channels_last, nn.Conv2d(3, 8, 3)),
    Calls(width_of_a_norm, nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(4))),
    Calls(residual_with_a_stride, nn.Conv2d(3, 3, 3, 2, 1)),
    Calls(view_with_a_wrong_count),
    Calls(pooled_away, nn.MaxPool2d(2)),
    Calls(tuple_of_a_recurrent_layer, nn.LSTM(784, 8)),
    Calls(tuple_in_a_sum, nn.MultiheadAttention(784, 2)),
    Calls(doubles_from_numpy, nn.Linear(28, 2)),
    Calls(floats_for_an_embedding, nn.Embedding(10, 2)),
    Calls(untransposed_keys),
    Calls(axis_that_is_not_there),
    Calls(unpacked_shape),
    Calls(misspelled_layer, nn.Sequential()),
]


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    at = next(at for at, line in enumerate(lines) if "  # " in line)
    return first + at, lines[at].partition("  # ")[2].strip()


@pytest.mark.parametrize("module", MISTAKES, ids=lambda each: each.function.__name__)
def test_a_mistake_is_reported_at_its_line(module):
    side = 27 if module.function is skip_at_odd_sizes else 28
    given = f"float32[batch, 3, {side}, {side}]"
    assert run(module, [given], {"batch": 2}) is None
    (error,) = analyze(module, given).diagnostics
    line, message = marked_line(module.function)
    assert error.severity == "error" and error.text.startswith(f"{shown_path(__file__)}:{line}:"), (
        error
    )
    assert message in error.message, error


def test_an_error_has_the_path_and_the_origin_of_each_size():
    report = analyze(nn.Sequential(MISTAKES[0]), "float32[batch, 3, 28, 28]")
    (error,) = report.diagnostics
    line, _ = marked_line(linear_after_convolution)
    assert error.node == "0.layers.1" and "in '0.layers.1' (Linear)" in error.text
    assert f"{shown_path(__file__)}:{line - 1}:9: note: 5408 comes from flatten" in error.text
    assert "6272 comes from a weight of '0.layers.1' (Linear): float32[10, 6272]" in error.text
    assert str(report["0.layers.0"]) == "float32[batch, 8, 26, 26]"


def test_an_origin_in_a_shared_layer_is_named_for_the_layer_that_ran():
    def both(x, first, second):
        first(x)
        return second(x) @ x

    layers = [nn.Sequential(nn.Linear(4, 5), nn.ReLU()) for _ in range(2)]
    (error,) = analyze(Calls(both, *layers), "float32[4, 4]").diagnostics
    assert "5 comes from a weight of 'layers.1.0' (Linear)" in error.text


def test_free_sizes_make_a_requirement_at_the_line():
    report = analyze(MISTAKES[1], "float32[batch, 3, h, w]")
    place = f"test_mistakes.py:{marked_line(skip_at_odd_sizes)[0]}"
    assert [(each.condition, each.node) for each in report.requirements] == [
        ("h % 2 == 0", place),
        ("w % 2 == 0", place),
    ]


def test_a_mistake_on_one_side_of_a_branch_is_a_warning():
    report = analyze(Calls(lambda x: x @ x.new_ones(5, 2) if len(x) > 4 else x), "float32[n, 3]")
    assert report.ok and "a run that comes this way fails" in report.diagnostics[0].message
    assert [str(each) for each in report.requirements] == ["n <= 4"]


def test_requirements_that_exclude_each_other_are_an_error():
    def contradictory(x):
        x.view(-1, 2)
        return x.view(5, 1)  # which cannot hold here

    (error,) = analyze(Calls(contradictory), "float32[n]").diagnostics
    assert error.severity == "error" and f":{marked_line(contradictory)[0]}:" in error.text
