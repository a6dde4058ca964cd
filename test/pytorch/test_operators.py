"""The table of operators against PyTorch, with sizes that run and sizes that fail."""

import itertools

import pytest
import torch
import torch.nn.functional as F
from real_runs import Calls, check
from torch import nn

import anfer

MATRIX, IMAGE = "float32[a, b]", "float32[2, 4, a, b]"

ON_MATRICES = [
    lambda x: x.view(-1, 2),
    lambda x: x.reshape(x.shape[1], -1).t(),
    lambda x: x.unflatten(1, (2, -1)).flatten(0, 1),
    lambda x: x[None, ..., 1:-1:2, None],
    lambda x: x[2, :3],
    lambda x: x[-3:, -1],
    lambda x: x[[0, 2]],
    lambda x: x[torch.arange(x.size(1))],
    lambda x: x[:, None].expand(-1, 3, 4),
    lambda x: x.repeat(2, 1, 3),
    lambda x: x.repeat_interleave(2, 1),
    lambda x: x.narrow(1, 1, 2),
    lambda x: x.unfold(1, 3, 2),
    lambda x: x + x.T,
    lambda x: x.clone().add_(x[:1, :3]),
    lambda x: x.clone().mul_(x.T),
    lambda x: x @ x,
    lambda x: [out := x.new_empty(0), torch.add(x, 1, out=out)],
    lambda x: torch.einsum("ij,kj->ik", x, x[:2]),
    lambda x: torch.cat([x, x.T]),
    lambda x: torch.cat([torch.tensor([]), x], -1),
    lambda x: torch.stack(x.unbind(1), 1),
    lambda x: torch.cat(x.split(1), 1),
    lambda x: x.split([1, 2], 1),
    lambda x: x.chunk(2, 1)[1],
    lambda x: x.tensor_split(3),
    lambda x: torch.tensor_split(x, indices=(1,), dim=1)[1].swapaxes(axis0=0, axis1=1),
    lambda x: x.topk(3).values,
    lambda x: x.max(1, keepdim=True),
    lambda x: x[2:].argmax(0),
    lambda x: F.pad(x, (1, -2, 0, x.shape[0] % 2)).sum(1) if x.shape[1] > 1 else x[:, 0],
    lambda x: F.pad(x[None], (2, 1), mode="reflect"),
    lambda x: F.glu(x),
    lambda x: torch.meshgrid(x[0], x[:, 0], indexing="xy"),
    lambda x: torch.fft.irfft(torch.fft.rfft(x)),
    lambda x: torch.view_as_complex(x.view(-1, 2)) * 2j,
    lambda x: torch.zeros(int(torch.tensor(x.shape).prod())),
    lambda x: torch.arange(1, 2 * x.shape[0], 3, dtype=torch.float32),
    lambda x: torch.triu_indices(*x.shape, 1),
    lambda x: x.new_ones(x.shape[1:] + (2,)).unsqueeze_(0),  # noqa: RUF005
    lambda x: F.embedding(torch.arange(x.shape[0]), x.T),
    lambda x: F.cross_entropy(x, torch.zeros(3, dtype=torch.long), reduction="none"),
    lambda x: F.scaled_dot_product_attention(x[None], x[None, :2], x[None, :2, :1]),
]

ON_IMAGES = [
    nn.Conv2d(4, 6, (3, 2), stride=2, padding=(1, 0), dilation=(2, 1), groups=2),
    nn.Conv2d(4, 6, 3, padding="same", padding_mode="circular"),
    nn.ConvTranspose2d(4, 2, 3, stride=2, padding=1, output_padding=1),
    *(
        nn.MaxPool2d(k, s, p, ceil_mode=c)
        for k, s, p in [(3, 2, 0), (2, 3, 1), (1, 2, 0), (3, 2, 1)]
        for c in (False, True)
    ),
    nn.AvgPool2d(3, 2, 1, ceil_mode=True),
    nn.AdaptiveAvgPool2d((None, 2)),
    nn.Upsample(scale_factor=1.5),
    nn.Upsample(scale_factor=(0.5, 2), mode="bilinear"),
    nn.PixelShuffle(2),
    nn.PixelUnshuffle(2),
    nn.Unfold(2, padding=1, stride=2),
    nn.Sequential(nn.Unfold(2, stride=2), nn.Fold((4, 4), 2, stride=2)),
    nn.Sequential(nn.Flatten(), nn.Linear(48, 2)),
    nn.LayerNorm([3, 4]),
    nn.GroupNorm(2, 4),
    nn.BatchNorm2d(4),
    nn.InstanceNorm2d(4),
    nn.LocalResponseNorm(2),
    nn.PReLU(4),
    nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 2, 2)),
    nn.utils.parametrizations.spectral_norm(nn.Conv2d(4, 2, 2)),
    Calls(lambda x: F.avg_pool2d(x, x.shape[2:])),
    Calls(lambda x: F.conv2d(x.flatten(0, 1)[None], x.new_ones(8, 1, 2, 2), groups=x.shape[0] * 4)),
    Calls(lambda x: nn.Upsample(size=x.shape[:1:-1])(nn.Softmax(1)(x))),
]

ON_SEQUENCES = [
    nn.LSTM(4, 6, 2, proj_size=3, bidirectional=True),
    nn.GRU(4, 6, batch_first=True),
    nn.RNN(4, 6),
    nn.TransformerEncoderLayer(4, 2, 8),
    Calls(lambda x, attention: attention(x, x[:2], x[:2]), nn.MultiheadAttention(4, 2)),
    Calls(
        lambda x, attention: attention(x, x, x, attn_mask=x[:, :, 0]), nn.MultiheadAttention(4, 2)
    ),
    Calls(lambda x, cell: cell(x[0]), nn.LSTMCell(4, 3)),
]


@pytest.mark.parametrize("function", ON_MATRICES, ids=lambda each: each.__code__.co_firstlineno)
def test_functions(function):
    check(Calls(function), MATRIX)


@pytest.mark.parametrize("layer", ON_IMAGES, ids=lambda each: type(each).__name__)
def test_layers_for_images(layer):
    check(layer, IMAGE, sizes=(1, 2, 3, 4, 5, 8))


@pytest.mark.parametrize("layer", ON_SEQUENCES, ids=lambda each: type(each).__name__)
def test_layers_for_sequences(layer):
    check(layer, "float32[a, b, c]", sizes=(1, 3, 4))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[x > 0],
        lambda x: x[x[:, 0] > 0].sum(1),
        lambda x: torch.where(x > 0),
        lambda x: x.round().unique(),
        lambda x: x[: int(x.abs().max())],
    ],
)
def test_sizes_that_the_data_decide_are_unknown(function):
    check(Calls(function), MATRIX, exact=False)


def test_two_uses_of_one_mask_have_unrelated_sizes_after_a_change():
    def twice(x):
        before = x.nonzero()
        x.zero_()
        return before, x.nonzero()

    report = check(Calls(twice), MATRIX, exact=False)
    first, second = (each.shape[0] for each in report.outputs.values())
    assert not report.provably_equal(first, second)


def test_contents_are_forgotten_where_a_view_changes_them():
    def changed(x):
        count = torch.tensor([2, 3])
        count[:1].add_(x.shape[0])
        return torch.zeros(count.tolist())

    check(Calls(changed), MATRIX, exact=False)


DTYPES = "bool uint8 int32 int64 float16 bfloat16 float32 float64".split()  # noqa: SIM905


def mixed(x, y):
    products = [x * other for other in (y, y[0], True, 2, 2.5, x.shape[0], x.shape[0] / 2)]
    return (
        products,
        x / y,
        x[0] + y[0],
        torch.where(x > y, x, y),
        torch.cat([x, y]),
        x.sum(),
        x.sin(),
    )


@pytest.mark.parametrize(("a", "b"), list(itertools.product(DTYPES, repeat=2)))
def test_promotion(a, b):
    check(Calls(mixed), f"{a}[n]", f"{b}[n]", sizes=[2])


def test_empty_inputs_without_the_assumption():
    layers = nn.Sequential(nn.Linear(3, 2), nn.ReLU(), nn.Flatten())
    report = check(layers, "float32[a, b, 3]", sizes=(0, 1, 2), no_assume=True)
    assert not report.assumptions
    assert [str(each) for each in anfer.analyze(layers, "float32[a, 2, 3]").assumptions] == [
        "a >= 1"
    ]


def test_einops():
    einops = pytest.importorskip("einops")
    from einops.layers.torch import Rearrange, Reduce

    def mixer(x, patches, pool):
        tokens = einops.repeat(patches(x), "b n d -> b (two n) d", two=2)
        packed, shapes = einops.pack([tokens, tokens[:, 0]], "b * d")
        scores = einops.einsum(packed, packed, "b i d, b j d -> b i j")
        return (
            pool(x),
            scores,
            einops.unpack(packed, shapes, "b * d"),
            einops.rearrange([x, x], "k b ... -> b k ..."),
        )

    layers = (
        Rearrange("b c (h p) (w q) -> b (h w) (p q c)", p=2, q=2),
        Reduce("b c h w -> b c", "mean"),
    )
    check(Calls(mixer, *layers), IMAGE)
