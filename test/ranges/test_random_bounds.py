"""No run of a random model on extreme inputs contradicts a bound. ANFER_SEEDS asks for more."""

import os
import random

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnxruntime.capi import onnxruntime_pybind11_state as failures
from range_oracle import Net, contradictions, layer_norm
from support import run_in_onnxruntime

import anfer

SEEDS = int(os.environ.get("ANFER_SEEDS", "400"))
SHAPE = (2, 6, 6)
UNARY = [
    *("Abs", "Neg", "Floor", "Ceil", "Round", "Sign", "Sqrt", "Reciprocal", "Exp", "Log", "Asin"),
    *("Acos", "Atan", "Atanh", "Sinh", "Cosh", "Asinh", "Acosh", "Sin", "Cos", "Sigmoid", "Tanh"),
    *("Erf", "Softsign", "HardSigmoid", "Softplus", "HardSwish", "Mish", "LeakyRelu", "Elu"),
    *("Selu", "ThresholdedRelu", "Relu", "Gelu", "Softmax", "LogSoftmax", "Hardmax", "Identity"),
    *("Trilu", "Dropout"),
]
BINARY = ["Add", "Sub", "Mul", "Div", "Max", "Min", "Pow", "Sum", "Mean", "MatMul", "PRelu"]
REDUCE = ["Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare"]
COMPARE = ["Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]
SCALES = [0, 1e-42, 1e-30, 1e-19, 1e-6, 0.1, 1, 1, 1, 3, 10, 88, 1e4, 1e10, 1e19, 3e38]


class Generator:
    """Every value has one shape, so that any may feed any step."""

    def __init__(self, seed, dtype):
        self.chance, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.net = Net(20, dtype)
        self.values = [self.net.input(name, ["n", *SHAPE[1:]]) for name in "xy"]
        self.code = helper.np_dtype_to_tensor_dtype(self.net.dtype)
        self.ranges = {name: self.interval() for name in "xy" if self.chance.random() < 0.85}

    def scale(self):
        if self.net.dtype.kind == "f":
            return min(self.chance.choice(SCALES), float(np.finfo(self.net.dtype).max))
        most = int(np.iinfo(self.net.dtype).max)
        return self.chance.choice(
            [0, 1, 3, 100, int(most**0.5), most // 2, min(most, 2**63 - 1024)]
        )

    def interval(self):
        ends = [self.scale() * self.chance.choice([-1, 1]) for _ in range(2)]
        if self.chance.random() < 0.2:
            ends[1] = ends[0] - ends[0] / 1e6
        return tuple(sorted(float(self.net.dtype.type(end)) for end in ends))

    def weight(self, *shape):
        scale = self.scale() if self.chance.random() < 0.25 else 2
        return (self.rng.uniform(-1, 1, shape) * scale).astype(self.net.dtype)

    def operand(self):
        if self.chance.random() < 0.6:
            return self.chance.choice(self.values)
        return self.weight(*self.chance.choice([(), (6,), (6, 1), (6, 6)]))

    def draw(self, name):
        dtype = self.net.dtype
        if name in self.ranges:
            low, high = self.ranges[name]
            pool = [low, high, *(low * (1 - t) + high * t for t in self.rng.random(3))]
            pool = np.clip([*pool, 0, 1, -1, 1e-20], low, high)
        elif dtype.kind == "f":
            pool = [np.nan, np.inf, -np.inf, -0.0, *(self.scale() * sign for sign in (-1, 1, 1))]
        else:
            pool = [np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 2, -7]
        pool = self.rng.permutation(np.array(pool, dtype))[: self.chance.choice([1, 2, 9])]
        # One element that stands out takes a normalization to its limit.
        odds = np.array([self.chance.choice([1, 8]), *[1] * (len(pool) - 1)])
        return self.rng.choice(pool, SHAPE, p=odds / odds.sum())

    def steps(self, x):
        net, pick, weight = self.net, self.chance.choice, self.weight
        axis = pick([-1, -1, 1])

        def spread(part):
            return net.Expand(part, net.Shape(x))

        def apply(names, *operands):
            return getattr(net, pick(names))(*operands)

        def rotate():
            cut = pick([1, 3, -2])
            return net.Concat(
                net.Slice(x, [cut], [9], [axis]), net.Slice(x, [0], [cut], [axis]), axis=axis
            )

        def regroup():
            split = net.Reshape(x, pick([[0, 6, 2, 3], [0, 3, 2, 6], [0, 4, 3, 3]]))
            return net.Reshape(
                net.Transpose(split, perm=pick([[0, 2, 1, 3], [0, 3, 1, 2]])), [0, 6, 6]
            )

        def norm():
            square = pick([lambda: net.Mul(x, x), lambda: net.Pow(x, 2)])()
            mean = apply(["ReduceMean", "ReduceSum"], square, [axis])
            shifted = net.Add(mean, pick([0, 1e-38, 1e-12, 1e-5]))
            return pick([
                lambda: net.Div(x, net.Sqrt(shifted)),
                lambda: net.Mul(x, net.Reciprocal(net.Sqrt(shifted))),
                lambda: net.Mul(net.Pow(shifted, -0.5), x),
                lambda: net.Mul(x, net.Div(3, net.Sqrt(shifted))),
                lambda: net.Div(x, spread(net.Clip(net.ReduceL2(x, [axis]), 1e-12))),
                lambda: net.Div(self.operand(), spread(net.Sqrt(shifted))),
            ])()  # fmt: skip

        def softmax():
            powers = net.Exp(net.Sub(x, net.ReduceMax(x, [axis])))
            return net.Div(powers, net.ReduceSum(powers, [pick([axis, -1])]))

        def shuffled(rows):
            indices = net.Expand(self.rng.integers(0, 6, (6, 6)), net.Shape(x))
            if pick([True, False]):
                return net.GatherElements(rows, indices, axis=1)
            return net.TopK(rows, [6], axis=1, outputs=2)[0]

        def gemm():
            rows = net.Reshape(x, [-1, 6])
            product = net.Gemm(
                rows, weight(6, 6), weight(6), transB=pick([0, 1]), alpha=pick([1.0, -3.0])
            )
            return net.Reshape(product, [-1, 6, 6])

        def conv():
            group = pick([1, 2, 6])
            return net.Conv(x, weight(6, 6 // group, 3), weight(6), group=group, pads=[1, 1])

        exact = [
            lambda: apply(["Add", "Sub", "Mul", "Max", "Min"], x, self.operand()),
            lambda: apply(["Abs", "Neg", "Sign"], x),
            lambda: net.Clip(x, weight(), pick(["", weight()])),
            lambda: net.Where(apply(COMPARE, x, self.operand()), x, self.operand()),
            lambda: net.Cast(net.Cast(x, to=pick([1, 3, 2, 6, 7, 9, 10, 11])), to=self.code),
            lambda: net.Gather(x, self.rng.integers(pick([-6, 0, 3]), 6, 6), axis=axis),
            lambda: net.Transpose(x, perm=[0, 2, 1]),
            lambda: net.Pad(x, [0, 0, 2, 0, 0, -2], weight()),
            lambda: net.CumSum(x, np.array(axis), exclusive=pick([0, 1])),
            lambda: spread(apply(["ReduceSum", "ReduceMax", "ReduceMin"], x, [pick([0, axis])])),
            lambda: net.MatMul(x, weight(6, 6)),
            rotate,
            regroup,
        ]
        if net.dtype.kind != "f":
            divisor = self.rng.choice(np.array([-7, -2, 1, 3, 100], net.dtype), pick([(), (6,)]))
            return [
                *exact,
                lambda: net.Div(x, divisor),
                lambda: net.Mod(x, divisor, fmod=pick([0, 1])),
            ]
        return [
            *exact,
            *[lambda: apply(UNARY, x)] * 8,
            *[lambda: apply(BINARY, x, pick(self.values))] * 2,
            lambda: apply(["Div", "Pow"], x, pick([self.operand(), 2, 3, -1, -2, 0.5])),
            lambda: net.Mod(x, self.operand(), fmod=1),
            lambda: spread(apply([f"Reduce{name}" for name in REDUCE], x, [pick([0, axis])])),
            lambda: net.MatMul(net.Softmax(x, axis=axis), pick(self.values)),
            lambda: net.MatMul(net.Where(net.IsNaN(p := net.Softmax(x)), 0, p), pick(self.values)),
            lambda: net.MatMul(softmax(), pick(self.values)),
            lambda: net.MatMul(norm(), weight(6, 6)),
            lambda: net.MatMul(shuffled(norm()), weight(6, 6)),
            lambda: net.MatMul(shuffled(net.Softmax(x)), pick(self.values)),
            lambda: net.MatMul(layer_norm(net, x, weight(6), pick([True, False])), weight(6, 6)),
            lambda: net.MatMul(x, net.Transpose(weight(6, 6))),
            lambda: net.Einsum(
                x, pick(self.values), equation=pick(["bij,bkj->bik", "bii,bjk->bjk"])
            ),
            lambda: net.InstanceNormalization(x, weight(6), weight(6)),
            lambda: net.BatchNormalization(x, weight(6), weight(6), weight(6), abs(weight(6))),
            lambda: net.MaxPool(x, kernel_shape=[3], pads=[1, 1]),
            lambda: net.AveragePool(
                x, kernel_shape=[3], pads=[1, 1], count_include_pad=pick([0, 1])
            ),
            lambda: net.ConvTranspose(x, weight(6, 6, 3), weight(6), pads=[1, 1]),
            lambda: net.Slice(
                net.Resize(x, "", np.float32([1, 1, 2]), mode="linear"), [3], [9], [2]
            ),
            norm,
            gemm,
            conv,
        ]

    def grow(self):
        """Adds a step, unless ONNX Runtime has no kernel for it."""
        net = self.net
        before = len(net.nodes), len(net.weights)
        value = self.chance.choice(self.steps(self.chance.choice(self.values[-3:])))()
        if net.dtype != np.float32:
            try:
                run_in_onnxruntime(net.model(), {name: self.draw(name) for name in "xy"})
            except (failures.NotImplemented, failures.InvalidGraph, failures.Fail):
                del net.nodes[before[0] :], net.weights[before[1] :]
                return
        self.values.append(value)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("dtype", "share"), [("float32", 1), ("float64", 8), ("float16", 8), ("int32", 8), ("int64", 8)]
)
def test_no_bound_is_contradicted(dtype, share):
    faults, bounded = [], []
    for seed in range(SEEDS // share):
        generator = Generator(seed, dtype)
        while len(generator.values) < 7:
            generator.grow()
        model = generator.net.model()
        stated = anfer.ranges(model, ranges=generator.ranges, assume="n <= 2" if seed % 2 else ())
        bounded += [np.isfinite(stated[name]).all() for name in generator.values[2:]]
        feeds = [{name: generator.draw(name) for name in "xy"} for _ in range(5)]
        faults += [f"seed {seed}: {fault}" for fault in contradictions(model, stated, *feeds)[:1]]
    assert faults == []
    assert np.mean(bounded) > 0.3


def test_empty_axes_are_covered():
    net = Net()
    x = net.input("x", [2, "n"])
    for name in REDUCE:
        getattr(net, f"Reduce{name}")(x, [1])
    net.MatMul(net.Softmax(x), net.Transpose(x))
    net.Pad(x, [0, 1, 0, 1], 7)
    first = net.Cast(net.Slice(net.Shape(x), [0], [1]), to=TensorProto.FLOAT)
    squares = net.ReduceSum(net.Expand(net.Mul(first, first), net.Shape(x)), [1])
    net.Div(first, net.Sqrt(net.Add(squares, 1e-6)))
    net.Cast(net.Size(x), to=TensorProto.FLOAT)
    stated = anfer.ranges(net.model(), ranges={"x": (1, 2)}, assume="n <= 3")
    assert contradictions(net.model(), stated, {"x": np.ones((2, 0), np.float32)}) == []


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_the_rules_of_simplify_change_no_bit(dtype):
    others = ["fold", "branches", "sizes", "idle", "layout", "arithmetic", "weights", "fusions"]
    dropped = 0
    for seed in range(SEEDS // 16):
        generator = Generator(seed, dtype)
        generator.ranges = {}
        net = generator.net
        for _ in range(3):
            generator.grow()
        x = generator.values[-1]
        x = generator.chance.choice([x, net.Abs(x), net.Clip(x, 0, 3), net.Mul(x, x)])
        limits = [net.Abs(x), net.Clip(x, 0, 100), net.Where(net.Less(x, 0), "y", x)]
        model = net.model(*limits, *([net.Relu(x)] if dtype != "int64" else []))
        before = anfer.simplify(model, skip=[*others, "ranges"])
        after = anfer.simplify(model, skip=others)
        dropped += len(after.graph.node) < len(before.graph.node)
        for feed in ({name: generator.draw(name) for name in "xy"} for _ in range(5)):
            expected = run_in_onnxruntime(before, feed)
            for name, got in run_in_onnxruntime(after, feed).items():
                np.testing.assert_array_equal(got, expected[name], f"seed {seed}")
                np.testing.assert_array_equal(1 / got, 1 / expected[name], f"seed {seed}")
    assert dropped > 0
