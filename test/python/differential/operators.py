"""Operators whose operands must fit each other closely. Each is a case by itself."""

from .chains import window
from .sizes import computed, scalar, vector

OPERATORS = []


def since(opset):
    def register(function):
        OPERATORS.append((opset, function))
        return function

    return register


def near(g, *dims, kind="float"):
    """An input of these sizes, or now and then of others."""
    return g.input([g.dim() if g.chance(0.04) else dim for dim in dims], kind)


@since(12)
def einsum(g):
    terms = [
        "".join(g.pick(*"ijkL") for _ in range(g.between(1, 3))) for _ in range(g.between(1, 2))
    ]
    sizes, dots = {letter: g.dim() for letter in "ijkL"}, g.pick("", "", "...")
    operands = [near(g, *g.dims(bool(dots)), *(sizes[letter] for letter in term)) for term in terms]
    kept = "".join(letter for letter in "Lkij" if letter in "".join(terms) and g.chance())
    equation = ",".join(dots + term for term in terms) + g.pick("", f"->{dots}{kept}")
    g.node("Einsum", *operands, equation=equation)


@since(9)
def recurrent(g):
    name, gates = g.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    steps, batch, width = g.dims(3)
    ways, direction = g.pick((1, "forward"), (1, "reverse"), (2, "bidirectional"))
    operands = [
        near(g, steps, batch, width),
        near(g, ways, 2 * gates, width),
        near(g, ways, 2 * gates, 2),
    ]
    state = near(g, ways, batch, 2) if g.chance() else None
    g.node(name, *operands, None, None, state, hidden_size=2, direction=direction, outputs=2)


@since(9)
def normalize(g):
    dims = g.dims(g.between(2, 4))
    x, kind = g.input(dims), g.between(0, 3)
    if kind == 0:
        g.node("BatchNormalization", x, *(near(g, dims[1]) for _ in range(4)))
    elif kind == 1:
        g.node("InstanceNormalization", x, near(g, dims[1]), near(g, dims[1]))
    elif kind == 2:
        axis = g.between(-len(dims), len(dims) - 1)
        g.node("LayerNormalization", x, near(g, *dims[axis:]), axis=axis, outputs=g.pick(1, 3))
    else:
        name = "com.microsoft." + g.pick("SkipLayerNormalization", "BiasGelu", "FastGelu")
        g.node(name, x, *([near(g, *dims)] if "Skip" in name else []), near(g, dims[-1]))


@since(11)
def rearrange(g):
    x, kind = g.input(g.dims(4)), g.between(0, 5)
    if kind < 2:
        g.node(("DepthToSpace", "SpaceToDepth")[kind], x, blocksize=g.between(1, 2))
    elif kind == 2:
        g.node("Det", x)
    elif kind == 3:
        g.node("EyeLike", g.input(g.dims(2)), dtype=g.maybe(7))
    elif kind == 4:
        g.node("ReverseSequence", x, near(g, x.dims[1], kind="int64"))
    else:
        values = g.constant([0.0, 1.0], "float")
        g.node("OneHot", g.input(g.dims(2), "int64"), computed(g, x, 1), values, axis=g.axis(3))


@since(18)
def crop(g):
    x = g.input(g.dims(3))
    axes = g.maybe(g.axes(3))
    g.node("CenterCropPad", x, vector(g, x, len(axes or "all"), 1, 2, 5), axes=axes)


@since(18)
def columns(g):
    attributes = {**window(g, 2), "auto_pad": None}
    image, block = g.constant([g.between(2, 3), 3]), g.constant([g.between(1, 2), 1])
    g.node("Col2Im", g.input(["a", "b", "c"]), image, block, **attributes)


@since(11)
def unpool(g):
    dims = g.dims(3)
    x, indices = g.input(dims), near(g, *dims, kind="int64")
    g.node(
        "MaxUnpool",
        x,
        indices,
        kernel_shape=[g.between(1, 3)],
        strides=[g.between(1, 2)],
        pads=g.maybe([1, 0]),
    )


@since(20)
def sample(g):
    n, c, h, w = g.dims(4)
    x, kind = g.input([n, c, h, w]), g.between(0, 3)
    if kind == 0:
        g.node("GridSample", x, near(g, n, *g.dims(2), 2))
    elif kind == 1:
        g.node("AffineGrid", near(g, n, 2, 3), g.node("Shape", x))
    elif kind == 2:
        g.node("RoiAlign", x, near(g, "a", 4), near(g, "a", kind="int64"), output_height=2)
    else:
        g.node(
            "NonMaxSuppression", near(g, n, h, 4), near(g, n, c, h), g.constant([g.between(0, 3)])
        )


@since(17)
def signal(g):
    x = g.input([*g.dims(2), g.pick(1, 1, 2)])
    length, kind = scalar(g, computed(g, x, 1)), g.between(0, 2)
    if kind == 0:
        g.node("DFT", x, g.maybe(length), onesided=g.maybe(1), inverse=g.maybe(1, 0.3))
    elif kind == 1:
        g.node("STFT", x, g.constant(g.between(1, 3)), None, length, onesided=g.maybe(0))
    else:
        g.node(g.pick("HannWindow", "BlackmanWindow"), length, output_datatype=g.maybe(11))


@since(13)
def quantize(g):
    x = g.input(g.dims(3))
    axis = g.axis(3)
    scale = g.pick(g.constant(0.5, "float"), near(g, x.dims[axis]))
    quantized = g.node("QuantizeLinear", x, scale, axis=axis)
    g.node("DequantizeLinear", quantized, scale, axis=axis)
    g.node("DynamicQuantizeLinear", x, outputs=3)
    g.node("MatMulInteger", quantized, near(g, x.dims[2], g.dim(), kind="uint8"))
    half, zero = g.constant(0.5, "float"), g.constant(0, "uint8")
    other = g.input(g.dims(g.between(0, 1)), "uint8")
    g.node("com.microsoft.QLinearAdd", quantized, half, zero, other, half, zero, half, zero)


@since(13)
def loss(g):
    n, c, d = g.dims(3)
    name = g.pick("SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss")
    g.node(name, g.input([n, c, d]), near(g, n, d, kind="int64"), reduction=g.pick("none", "sum"))


@since(23)
def attention(g):
    # Later, ONNX Runtime runs the operator's expansion, which broadcasts what may not differ.
    g.opset = min(g.opset, 24)
    batch, queries, keys, past = g.dims(4)
    cache = [near(g, batch, 2, past, size) for size in (4, 2)] if g.chance() else []
    mask = near(g, g.pick(1, queries), g.dim()) if g.chance(0.3) else None
    if g.chance():
        operands = (
            near(g, batch, 4, queries, 4),
            near(g, batch, 2, keys, 4),
            near(g, batch, 2, keys, 2),
        )
        heads = {}
    else:
        operands = (near(g, batch, queries, 16), near(g, batch, keys, 8), near(g, batch, keys, 4))
        heads = {"q_num_heads": 4, "kv_num_heads": 2}
    g.node("Attention", *operands, mask, *cache, outputs=g.pick(3, 4) if cache else 1, **heads)


@since(11)
def fused_attention(g):
    batch, queries, keys, past = g.dims(4)
    x, has_past, kind = near(g, batch, queries, 16), g.chance(), g.between(0, 2)
    if kind == 0:
        cache = near(g, 2, batch, 2, past, 4) if has_past else None
        mask = near(g, batch, g.dim(), kind="int32") if g.chance(0.3) else None
        g.node(
            "com.microsoft.Attention",
            x,
            near(g, 16, 24),
            near(g, 24),
            mask,
            cache,
            num_heads=2,
            outputs=1 + has_past,
        )
    elif kind == 1:
        cache = [near(g, batch, 2, past, 8) for _ in range(2 * has_past)]
        pair = [near(g, batch, keys, 16) for _ in range(2)]
        g.node(
            "com.microsoft.MultiHeadAttention",
            x,
            *pair,
            None,
            None,
            None,
            *cache,
            num_heads=2,
            outputs=3,
        )
    else:
        pair = [near(g, batch, queries, 8) for _ in range(2)]
        cache = [near(g, batch, 1, past, 8) for _ in range(2)]
        joined = g.node("Concat", g.input([queries]), g.input([g.pick(past, 0)]), axis=0)
        total = g.node("Cast", g.node("Size", joined), to=6)
        lengths = g.node(
            "Expand",
            g.node("Sub", total, g.constant(1, "int32")),
            g.node("Shape", g.input([batch])),
        )
        g.node(
            "com.microsoft.GroupQueryAttention",
            x,
            *pair,
            *cache,
            lengths,
            total,
            num_heads=2,
            kv_num_heads=1,
            outputs=3,
        )


@since(11)
def classical(g):
    x, kind = g.input([*g.dims(g.between(0, 1)), 2]), g.between(0, 5)
    classes = g.between(2, 4)
    labels, planes = list(range(classes)), g.pick(1, classes) if classes == 2 else classes
    if kind == 0:
        weights = {"coefficients": [0.5] * 2 * planes, "intercepts": [0.5] * planes}
        g.node("ai.onnx.ml.LinearClassifier", x, classlabels_ints=labels, outputs=2, **weights)
    elif kind == 1:
        g.node("ai.onnx.ml.LinearRegressor", x, coefficients=[0.5] * 2 * planes, targets=planes)
    elif kind == 2:
        g.node("ai.onnx.ml.ArrayFeatureExtractor", x, g.input(g.dims(g.between(1, 2)), "int64"))
    elif kind == 3:
        g.node("ai.onnx.ml.OneHotEncoder", x, cats_int64s=labels)
    elif kind == 4:
        g.node("ai.onnx.ml.FeatureVectorizer", x, x, inputdimensions=[2, classes])
    else:
        pairs = classes * (classes - 1) // 2
        chances = {"prob_a": [0.5] * pairs, "prob_b": [0.5] * pairs} if g.chance() else {}
        g.node(
            "ai.onnx.ml.SVMClassifier",
            x,
            classlabels_ints=labels,
            vectors_per_class=[1] * classes,
            support_vectors=[0.5] * 2 * classes,
            coefficients=[0.5] * 2 * pairs,
            rho=[0.5] * pairs,
            kernel_params=[0.5, 0.0, 3.0],
            outputs=2,
            **chances,
        )
