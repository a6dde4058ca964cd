"""Random models made of the idioms that `simplify` rewrites, and of look-alikes that it may not.

Every value is a tensor [n, 2, 2] of positive numbers, so that no sum cancels and each element can
be held to a relative tolerance.
"""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

NEWEST = 29  # The last opset in which anfer lists operators.
ORDINARY = (0.5, 1.0, 1.0, 2.0, 3.0, 7.0, 41.0, 0.1, 1 / 3)
EXTREME = (3e38, 1e30, 1e20, 1e7, 1e-7, 1e-20, 1e-30, 1e-42, np.inf, np.nan)
# With the first opset that casts to each.
NARROW = {
    TensorProto.FLOAT16: 7,
    TensorProto.INT8: 7,
    TensorProto.UINT8: 7,
    TensorProto.INT16: 7,
    TensorProto.BOOL: 7,
    TensorProto.DOUBLE: 7,
    TensorProto.BFLOAT16: 13,
    TensorProto.FLOAT8E4M3FN: 19,
    TensorProto.FLOAT8E5M2: 19,
    TensorProto.INT4: 21,
    TensorProto.UINT4: 21,
    TensorProto.INT2: 25,
}
IDIOMS = []


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.opset = self.pick(*range(7, NEWEST + 1), 7, 8, 13, NEWEST + 1)
        self.wildness = self.pick(0, 0, 0.3)
        self.nodes, self.constants, self.functions, self.outputs = [], [], [], []
        self.untouchable = set()  # Operators of which every node must stay.
        self.is_repeatable = True
        self.count = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share=0.5):
        return self.random.random() < share

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(np.asarray(array), self.name()))
        return self.constants[-1].name

    def numbers(self, *shape):
        scale = self.pick(*(EXTREME if self.chance(self.wildness) else (1.0,)))
        values = [scale * self.pick(*ORDINARY) for _ in range(int(np.prod(shape)))]
        with np.errstate(over="ignore"):
            return self.constant(np.float32(values).reshape(shape))

    def node(self, operator, *operands, **attributes):
        domain, _, name = operator.rpartition(".")
        output = self.name()
        self.nodes.append(helper.make_node(name, operands, [output], domain=domain, **attributes))
        return output

    def reshape(self, x, *sizes):
        return self.node("Reshape", x, self.constant(np.int64(sizes)))

    def output(self, name, dtype=TensorProto.FLOAT, rank=3):
        self.outputs.append(helper.make_tensor_value_info(name, dtype, [None] * rank))

    def take_nodes(self, first):
        """Those from a position on, for a subgraph or a function."""
        taken, self.nodes = self.nodes[first:], self.nodes[:first]
        return taken

    def imports(self):
        domains = {"": self.opset, "com.microsoft": 1, "vendor": 1, "local": 1}
        return [helper.make_opsetid(*each) for each in domains.items()]


def idiom(function):
    IDIOMS.append(function)
    return function


@idiom
def factors(b, x):
    for _ in range(b.pick(1, 2, 3)):
        x = b.node(b.pick("Mul", "Mul", "Div", "Add"), x, b.numbers(*b.pick((), (), (2,))))
    return x


@idiom
def reciprocal(b, x):
    y = b.pick(x, b.node("Sqrt", x), b.node("Sqrt", b.node("Mul", x, x)))
    one = b.constant(np.float32(1))
    return b.node("Mul", x, b.node("Reciprocal", y) if b.chance() else b.node("Div", one, y))


@idiom
def convolution(b, x):
    bias = [b.numbers(2)] if b.chance() else []
    x = b.node(b.pick("Conv", "ConvTranspose"), x, b.numbers(2, 2, 1), *bias)
    if b.chance():
        return b.node(b.pick("Mul", "Mul", "Add"), x, b.numbers(*b.pick((), (2, 1))))
    mean = b.node("Neg", b.numbers(2))
    return b.node("BatchNormalization", x, b.numbers(2), b.numbers(2), mean, b.numbers(2))


@idiom
def product(b, x):
    x = b.reshape(x, -1, 2)
    if b.chance(0.3):
        x = b.node("Mul", x, b.numbers(*b.pick((), (2,))))
    x = b.node("MatMul", x, b.numbers(2, 2))
    return b.reshape(factors(b, x), -1, 2, 2)


@idiom
def balanced(b, x):
    """Extreme weights on activations that make up for them, and then a factor as extreme."""
    weight, factor = b.pick((1e30, 1e12), (1e33, 1e7), (1e-30, 1e-16), (1e-36, 1e-7))
    x = b.node("Relu", b.node("Div", x, b.constant(np.float32(weight))))
    name, shape = b.pick(("Conv", (2, 2, 1)), ("MatMul", (2, 2)))
    x = b.node(name, x, b.constant(np.full(shape, weight, np.float32)))
    return b.node("Relu", b.node("Mul", x, b.constant(np.float32(factor))))


@idiom
def narrow(b, x):
    dtype = b.pick(*(dtype for dtype, since in NARROW.items() if since <= b.opset))
    small = b.constant(np.float32([b.pick(0.6, 1.0, 1.4), b.pick(0.4, 0.7, 1.2)]))
    is_float = "FLOAT" in TensorProto.DataType.Name(dtype) or dtype == TensorProto.DOUBLE
    y = b.node("Cast", x if is_float and b.chance() else small, to=dtype)
    if b.chance() and b.opset >= 19 and is_float:
        y = b.reshape(b.reshape(b.node("Identity", y), -1), -1, 1, 2)
        y = b.node("Reshape", y, b.node("Shape", y))
        b.output(b.node("Cast", y, to=TensorProto.FLOAT))
        return x
    return b.node("Add", x, b.node("Cast", y, to=TensorProto.FLOAT))


@idiom
def to_index(b, x):
    """Whole numbers go through factors that cancel, so the last bit decides what is cut off."""
    factor = b.constant(np.float32(b.pick(3, 7, 41, 47, 0.1)))
    whole = b.node("Mul", "whole", factor)
    kind = b.pick(0, 1, 2)
    if kind == 0:
        y = b.node("Div", b.node("Div", b.node("Mul", whole, factor), factor), factor)
    elif kind == 1:
        root = b.node("Sqrt", b.node("Mul", "whole", "whole"))
        y = b.node("Mul", "whole", b.node("Reciprocal", root))
    else:
        y = b.node("Div", b.node("MatMul", whole, b.constant(np.eye(2, dtype=np.float32))), factor)
    y = b.node(b.pick("Identity", "Floor", "Ceil"), y)
    b.output(b.node("Cast", y, to=TensorProto.INT64), TensorProto.INT64)
    return x


@idiom
def sizes(b, x):
    b.output(b.node("Shape", b.pick(x, b.numbers(3, 2, 1))), TensorProto.INT64, 1)
    return b.node("Reshape", b.reshape(x, -1), b.node("Shape", x))


@idiom
def twice(b, x):
    """Two equal nodes, of an operator that draws numbers or that nobody listed."""
    operands, attributes = [b.pick(x, b.numbers(1, 2, 2))], {}
    operator = b.pick(
        "RandomUniformLike", "com.microsoft.BiasDropout", "com.microsoft.Gelu", "vendor.Op"
    )
    if operator.endswith("BiasDropout"):
        operands += [b.numbers(2), "", b.constant(np.float32(0.5)), b.constant(True)]
    elif operator.endswith("Gelu"):
        attributes["later"] = 1
    b.untouchable.add(operator.rpartition(".")[2])
    b.is_repeatable = False
    pair = [b.node(operator, *operands, **attributes) for _ in range(2)]
    return b.node("Add", x, b.node("Add", *pair))


@idiom
def fused(b, x):
    return b.node(
        "Add",
        *(
            b.node("com.microsoft.QuickGelu", b.pick(x, x, b.numbers(1, 2, 2)) if at else x)
            for at in range(2)
        ),
    )


@idiom
def sequences(b, x):
    for _ in range(2 * (b.opset >= 11)):
        items = b.node("SequenceConstruct", x, x)
        b.outputs.append(helper.make_tensor_sequence_value_info(items, TensorProto.FLOAT, None))
    return x


def inner(b, x):
    return b.node("Relu", b.pick(factors, reciprocal, convolution, product, twice)(b, x))


@idiom
def branch(b, x):
    def graph(make):
        first = len(b.nodes)
        result = helper.make_tensor_value_info(make(b, x), TensorProto.FLOAT, None)
        return helper.make_graph(b.take_nodes(first), "branch", [], [result])

    flag = b.pick("flag", b.constant(True))
    return b.node("If", flag, then_branch=graph(inner), else_branch=graph(factors))


@idiom
def function(b, x):
    first, first_constant = len(b.nodes), len(b.constants)
    result = inner(b, "given") if b.opset >= 12 else b.node("Relu", "given")
    constants, b.constants = b.constants[first_constant:], b.constants[:first_constant]
    nodes = [helper.make_node("Constant", [], [each.name], value=each) for each in constants]
    nodes += b.take_nodes(first)
    name = f"F{len(b.functions)}"
    b.functions.append(helper.make_function("local", name, ["given"], [result], nodes, b.imports()))
    return b.node("Add", b.node(f"local.{name}", x), b.node(f"local.{name}", x))


def make_model(b):
    x = b.pick("x", "x", "x", b.numbers(3, 2, 2))
    for _ in range(b.pick(1, 2, 2, 3)):
        x = b.pick(*IDIOMS)(b, x)
    b.output(b.node("Identity", x))
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 2, 2]),
        helper.make_tensor_value_info("whole", TensorProto.FLOAT, [32, 1, 2]),
        helper.make_tensor_value_info("flag", TensorProto.BOOL, []),
    ]
    graph = helper.make_graph(b.nodes, "g", inputs, b.outputs, b.constants)
    return helper.make_model(graph, ir_version=11, opset_imports=b.imports(), functions=b.functions)


def make_feed(b):
    scale = b.pick(1.0, 1.0, 1e-3, 1e-12, 1e12)
    x = scale * np.float32([b.pick(*ORDINARY) for _ in range(12)]).reshape(3, 2, 2)
    whole = np.arange(1, 65, dtype=np.float32).reshape(32, 1, 2)
    return {"x": x, "whole": whole, "flag": np.array(b.chance())}
