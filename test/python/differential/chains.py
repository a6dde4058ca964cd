"""Steps that take a float tensor of rank 1 or more to another, so that they can be chained."""

from .sizes import computed, scalar, size_of, vector, with_axes

STEPS = []
HUGE = (2**63 - 1, -(2**63), -(2**63) + 1, 2**31 - 1, 10**9)


def step(function):
    STEPS.append(function)
    return function


def partner(g, x):
    """A tensor that probably broadcasts with x."""
    rank = g.between(0, x.rank + 1)
    own = ([1] * rank + list(x.dims or [1] * x.rank))[-rank:] if rank else []
    return g.input([g.pick(dim, dim, 1, g.dim()) for dim in own])


@step
def elementwise(g, x):
    if g.chance(0.2):
        return g.node(
            g.pick("Relu", "Softmax", "Dropout", "Identity", "LogSoftmax"), x, rank=x.rank
        )
    y = partner(g, x)
    rank = max(x.rank, y.rank)
    if g.chance(0.2):
        return g.node("Where", g.node("Less", x, y), x, y, rank=rank)
    operator = g.pick("Add", "Mul", "Pow", "Max", "Sum", "Mean", "PRelu")
    return g.node(operator, *g.pick((x, y), (y, x)), rank=rank)


@step
def slice_(g, x):
    axes = g.axes(x.rank)
    bounds = (*range(-5, 7), *HUGE)
    if g.opset < 10:
        starts, ends = ([g.pick(*bounds) for _ in axes] for _ in range(2))
        return g.node("Slice", x, starts=starts, ends=ends, axes=axes, rank=x.rank)
    steps = g.maybe(g.constant([g.pick(1, 1, 2, 3, -1, -1, -2, 2**63 - 1) for _ in axes]))
    starts, ends = (vector(g, x, len(axes), *bounds) for _ in range(2))
    return g.node("Slice", x, starts, ends, g.constant(axes), steps, rank=x.rank)


@step
def reshape(g, x):
    sizes = [size_of(g, x, axis) for axis in range(x.rank)]
    if g.chance():
        g.random.shuffle(sizes)
    if len(sizes) > 1 and g.chance():
        sizes[:2] = [g.node("Mul", *sizes[:2])]
    for _ in range(g.between(0, 2)):
        at = g.between(0, len(sizes) - 1)
        other = computed(g, x, 1) if g.chance(0.2) else g.constant([g.pick(-1, -1, -1, 0, 1, 2)])
        sizes[at : at + g.between(0, 1)] = [other]
    target = g.node("Concat", *sizes, axis=0)
    return g.node("Reshape", x, target, allowzero=g.since(14, g.maybe(1, 0.3)), rank=len(sizes))


@step
def change_rank(g, x):
    kind = g.between(0, 3)
    if kind == 0:
        return g.node("Flatten", x, axis=g.pick(g.axis(x.rank), x.rank), rank=2)
    if kind == 1:
        return with_axes(g, "Unsqueeze", x, g.axes(x.rank + 2, 2), rank=x.rank + 2)
    if kind == 2:
        return with_axes(g, "Squeeze", x, g.axes(x.rank, 1), rank=x.rank - 1)
    squeezed = with_axes(g, "Squeeze", x, g.pick(None, None, []) if g.opset >= 13 else None)
    return g.node("Reshape", squeezed, g.constant([-1]), rank=1)


@step
def transpose(g, x):
    return g.node("Transpose", x, perm=g.maybe(g.random.sample(range(x.rank), x.rank)), rank=x.rank)


@step
def concat(g, x):
    others = [
        g.pick(x, g.input([g.pick(dim, dim, g.dim()) for dim in x.dims or g.dims(x.rank)]))
        for _ in range(g.between(0, 2))
    ]
    return g.node("Concat", x, *others, axis=g.axis(x.rank), rank=x.rank)


@step
def split(g, x):
    count, axis = g.between(1, 4), g.axis(x.rank)
    if g.opset >= 13 and g.chance(0.4):
        first = computed(g, x, 1)
        rest = g.node("Sub", size_of(g, x, axis % x.rank), first)
        lengths = g.node("Concat", first, rest, axis=0)
        return g.node("Split", x, lengths, axis=axis, outputs=2, rank=x.rank)
    return g.node("Split", x, axis=axis, num_outputs=g.since(18, count), outputs=count, rank=x.rank)


@step
def repeat(g, x):
    if g.chance():
        return g.node("Tile", x, vector(g, x, x.rank, 0, 1, 1, 2, 3), rank=x.rank)
    count = g.between(1, x.rank + 1)
    return g.node("Expand", x, vector(g, x, count, 1, 1, 1, 2, 0), rank=max(count, x.rank))


@step
def pad(g, x):
    mode = g.pick(None, None, "reflect", "edge", g.since(19, "wrap"))
    amounts = (0, 0, 1, 2, 3, -1, -2)
    if g.opset < 11:
        pads = [g.pick(*amounts) for _ in range(2 * x.rank)]
        return g.node("Pad", x, pads=pads, mode=mode, rank=x.rank)
    axes = g.since(18, g.maybe(g.axes(x.rank)))
    pads = vector(g, x, 2 * len(axes or range(x.rank)), *amounts)
    return g.node("Pad", x, pads, None, axes and g.constant(axes), mode=mode, rank=x.rank)


@step
def gather(g, x):
    axis = g.axis(x.rank)
    if g.opset < 11 or g.chance(0.3):
        index = g.constant(g.pick(g.between(-3, 3), [g.between(-3, 3), 0]))
        return g.node("Gather", x, index, axis=axis, rank=x.rank - 1 + index.rank)
    limits = (scalar(g, computed(g, x, depth)) for depth in (0, 1))
    indices = g.node("Range", *limits, g.constant(g.pick(1, 1, 2, -1)))
    if g.chance():
        indices = g.node(g.pick("Add", "Sub", "Mul"), indices, computed(g, x, 0))
    if g.chance(0.3):
        row = with_axes(g, "Unsqueeze", indices, [0])
        indices = g.node("Expand", row, g.node("Concat", size_of(g, x), g.constant([1]), axis=0))
        return g.node("Gather", x, indices, axis=axis, rank=x.rank + 1)
    return g.node("Gather", x, indices, axis=axis, rank=x.rank)


@step
def by_indices(g, x):
    if g.opset < 12:
        return g.node(
            "Scatter" if g.opset < 11 else "ScatterElements",
            x,
            g.node("Cast", x, to=7),
            x,
            rank=x.rank,
        )
    if g.chance():
        dims = g.dims(x.rank)
        indices, axis = g.input(dims, "int64"), g.axis(x.rank)
        if g.chance():
            return g.node("GatherElements", x, indices, axis=axis, rank=x.rank)
        return g.node("ScatterElements", x, indices, g.input(dims), axis=axis, rank=x.rank)
    batch = g.between(0, min(x.rank - 1, 1))
    depth, outer = g.between(1, x.rank - batch), g.dims(g.between(batch, 2))
    indices = g.input([*outer, depth], "int64")
    picked = g.node(
        "GatherND", x, indices, batch_dims=batch, rank=len(outer) + x.rank - batch - depth
    )
    return picked if batch or g.chance() else g.node("ScatterND", x, indices, picked, rank=x.rank)


@step
def reduce(g, x):
    keeps = g.between(0, 1)
    if g.chance(0.2):
        found = g.node(g.pick("ArgMax", "ArgMin"), x, axis=g.axis(x.rank), keepdims=keeps)
        return g.node("Cast", found, to=1, rank=x.rank - 1 + keeps)
    name = "Reduce" + g.pick("Sum", "Max", "Min", "Mean", "Prod", "L1", "L2", "LogSumExp")
    since = 13 if name == "ReduceSum" else 18
    axes, idles = g.maybe(g.axes(x.rank), 0.8), g.since(since, g.maybe(1))
    rank = x.rank if keeps or (idles and not axes) else x.rank - len(axes or range(x.rank))
    return with_axes(g, name, x, axes, since, keepdims=keeps, noop_with_empty_axes=idles, rank=rank)


@step
def select(g, x):
    kind, axis = g.between(0, 3), g.axis(x.rank)
    if kind == 0:
        return g.node("Cast", g.node("NonZero", x), to=1, rank=2)
    if kind == 1 or g.opset < 11:
        axis = g.maybe(axis)
        flags = g.input(g.dims(1), "bool")
        return g.node("Compress", x, flags, axis=axis, rank=1 if axis is None else x.rank)
    if kind == 2:
        return g.node("TopK", x, computed(g, x, 1), axis=axis, outputs=2, rank=x.rank)
    axis = g.maybe(axis)
    return g.node("Unique", x, axis=axis, outputs=4, rank=1 if axis is None else x.rank)


@step
def generate(g, x):
    kind = g.between(0, 3) if g.opset >= 11 else 0
    if kind == 0:
        count = g.between(1, 3)
        return g.node("ConstantOfShape", vector(g, x, count, 0, 1, 2, 3), rank=count)
    if kind == 1:
        ones = g.node("ConstantOfShape", computed(g, x), value="int64[1] {1}")
        return g.node("Cast", g.node("NonZero", ones), to=1, rank=2)
    limits = [scalar(g, computed(g, x)) for _ in range(2)]
    if kind == 2:
        counted = g.node("Range", *limits, g.constant(g.pick(1, 2, 3, -1, -2)))
        return g.node("Cast", counted, to=1, rank=1)
    stride = g.constant(g.pick(0.5, 1.0, 0.3, 3.0, -1.5), "float")
    return g.node("Range", *(g.node("Cast", each, to=1) for each in limits), stride, rank=1)


@step
def resize(g, x):
    scales = [g.pick(1.0, 1.0, 2.0, 0.5, 1.5, 0.75, 0.7, 3.0) for _ in range(x.rank)]
    if g.opset < 11:
        operator = "Upsample" if g.opset < 10 else "Resize"
        return g.node(operator, x, g.constant(scales, "float"), rank=x.rank)
    axes = g.since(18, g.maybe(g.axes(x.rank)))
    count, empty = len(axes or scales), g.constant([], "float")
    modes = {
        "mode": g.pick(None, None, "linear", "cubic"),
        "nearest_mode": g.pick(None, "floor", "ceil", "round_prefer_ceil"),
        "coordinate_transformation_mode": g.pick(
            None, "asymmetric", "align_corners", "pytorch_half_pixel"
        ),
    }
    if g.chance():
        return g.node(
            "Resize", x, empty, g.constant(scales[:count], "float"), axes=axes, rank=x.rank, **modes
        )
    policy = g.since(18, g.pick(None, None, "not_larger", "not_smaller"))
    sizes = vector(g, x, count, 1, 2, 5, 7)
    return g.node(
        "Resize",
        x,
        empty,
        empty,
        sizes,
        axes=axes,
        keep_aspect_ratio_policy=policy,
        rank=x.rank,
        **modes,
    )


@step
def multiply(g, x):
    inner = x.dims[-1] if x.dims and g.chance(0.7) else g.dim()
    y = g.input(g.pick([inner], [inner, g.dim()], [g.pick(1, g.dim()), inner, g.dim()]))
    if x.rank == y.rank == 2 and g.chance():
        flags = {"transA": g.maybe(1, 0.3), "transB": g.maybe(1, 0.3)}
        return g.node("Gemm", x, y, g.input(g.dims(g.between(0, 2))), rank=2, **flags)
    rank = max(x.rank, y.rank, 2) - (x.rank == 1) - (y.rank == 1)
    return g.node(g.pick("MatMul", "MatMul", "com.microsoft.FusedMatMul"), x, y, rank=rank)


def window(g, count, dilates=True):
    """The attributes that convolutions and pools share."""
    padding = g.pick(None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
    return {
        "strides": g.maybe([g.between(1, 3) for _ in range(count)], 0.8),
        "dilations": g.maybe([g.between(1, 2) for _ in range(count)], 0.3 * dilates),
        "pads": None if padding else g.maybe([g.pick(0, 1, 1, 2) for _ in range(2 * count)]),
        "auto_pad": padding,
    }


def as_image(g, x):
    return x if 3 <= x.rank <= 5 else g.input(g.dims(g.between(3, 4)))


@step
def pool(g, x):
    x = as_image(g, x)
    name, ceil_since, dilates_since = g.pick(
        ("MaxPool", 10, 10), ("AveragePool", 10, 19), ("LpPool", 18, 18)
    )
    if g.chance(0.1):
        return g.node("Global" + name, x, rank=x.rank)
    kernel = [g.between(1, 4) for _ in range(x.rank - 2)]
    attributes = window(g, len(kernel), g.opset >= dilates_since)
    rounds_up = g.since(ceil_since, g.maybe(1))
    return g.node(name, x, kernel_shape=kernel, ceil_mode=rounds_up, rank=x.rank, **attributes)


@step
def convolve(g, x):
    x = as_image(g, x)
    kernel = [g.pick(1, 2, 3, 3, 4, "c") for _ in range(x.rank - 2)]
    channels, attributes = x.dims[1] if x.dims else g.dim(), window(g, len(kernel))
    if g.chance():
        groups = g.pick(1, 1, 2)
        weights = g.input([g.pick(2, 4, "b"), channels if groups == 1 else g.dim(), *kernel])
        return g.node("Conv", x, weights, group=groups, rank=x.rank, **attributes)
    extra = g.maybe([g.between(0, 1) for _ in kernel], 0.3)
    asked = g.maybe([g.between(2, 9) for _ in kernel], 0.1)
    weights = g.input([channels, g.between(1, 2), *kernel])
    return g.node(
        "ConvTranspose",
        x,
        weights,
        output_padding=extra,
        output_shape=asked,
        rank=x.rank,
        **attributes,
    )


@step
def sequence(g, x):
    if g.opset < 11:
        return x
    axis, lengths = g.axis(x.rank), g.pick(None, g.constant(g.between(1, 3)), g.constant([1, 2]))
    keeps = g.pick(1, 1, 0)
    if g.chance(0.3):
        items = g.node("SequenceConstruct", x, g.input(g.dims(x.rank)))
    else:
        items = g.node("SplitToSequence", x, lengths, axis=axis, keepdims=keeps)
    for _ in range(g.between(0, 2)):
        position = g.maybe(g.constant(g.between(-2, 2)))
        operands = g.pick(("SequenceErase", items), ("SequenceInsert", items, x))
        items = g.node(*operands, position)
    g.node("Range", g.constant(0), g.node("SequenceLength", items), g.constant(1))
    if g.chance():
        return g.node("SequenceAt", items, scalar(g, computed(g, x, 0)))
    return g.node("ConcatFromSequence", items, axis=g.pick(0, axis), new_axis=g.maybe(1))


@step
def branch(g, x):
    def body(name):
        made = g.pick(
            f"Relu({x.name})", f"Concat<axis = 0>({x.name}, {x.name})", f"Transpose({x.name})"
        )
        return f"{name} () => ({name}{len(g.nodes)}) {{ {name}{len(g.nodes)} = {made} }}"

    flag = g.node(g.pick("Less", "Equal"), computed(g, x, 1), computed(g, x, 0))
    return g.node("If", flag, then_branch=body("yes"), else_branch=body("no"), rank=x.rank)


@step
def loop(g, x):
    trips, n = scalar(g, computed(g, x, 1)), len(g.nodes)
    made = g.pick(
        f"Neg(s{n})", f"Concat<axis = 0>(s{n}, {x.name})", f"Concat<axis = 0>(s{n}, s{n})"
    )
    body = (
        f"trip (int64 i{n}, bool go{n}, float[] s{n}) => (bool more{n}, float[] t{n}, float[] e{n})"
        f" {{ more{n} = Identity(go{n}) t{n} = {made} e{n} = Relu({x.name}) }}"
    )
    short = g.node("Mod", trips, g.constant(5)) if g.opset >= 10 else g.constant(g.between(0, 3))
    return g.node("Loop", short, g.constant(1, "bool"), x, body=body, outputs=2, rank=x.rank)
