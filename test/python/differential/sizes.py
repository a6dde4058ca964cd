"""Random arithmetic on sizes, as exporters write it: int64 vectors of one element."""

from .graph import Graph, Value


def size_of(g: Graph, x: Value, axis=None):
    axis = g.between(0, x.rank - 1) if axis is None else axis
    return g.node("Gather", g.node("Shape", x), g.constant([axis]))


def through_floats(g, size):
    kind, code = g.pick(("float", 1), ("float", 1), ("double", 11))
    real = g.node("Cast", size, to=code)
    for _ in range(g.between(1, 3)):
        if g.chance(0.3):
            real = g.node(g.pick("Floor", "Ceil", "Neg", "Abs"), real)
        elif g.chance(0.1):
            real = g.node("Sqrt", g.node("Mul", real, real))
        else:
            other = g.constant([g.pick(0.5, 2.0, 3.0, 1.5, 0.7, -1.0, 7.0, 0.25, 1.0)], kind)
            if g.chance(0.2):
                other = g.node("Cast", size_of(g, g.input(g.dims(1))), to=code)
            real = g.node(g.pick("Add", "Sub", "Mul", "Div", "Div"), real, other)
    return g.node("Cast", real, to=7)


def computed(g: Graph, x: Value, depth=2):
    """Any small integer, negative ones too."""
    if depth == 0 or g.chance(0.3):
        if g.chance(0.05):
            return g.input([1], "int64")
        return size_of(g, x) if x.rank and g.chance(0.75) else g.constant([g.between(-3, 5)])
    a = computed(g, x, depth - 1)
    kind = g.pick("binary", "binary", "binary", "divide", "unary", "float", "where", "narrow")
    if kind == "float":
        return through_floats(g, a)
    if kind == "unary":
        return g.node(g.pick("Neg", "Abs", "Sign"), a)
    if kind == "narrow":
        return g.node("Cast", g.node("Cast", a, to=g.pick(2, 3, 6, 9, 12)), to=7)
    b = computed(g, x, depth - 1)
    if kind == "where":
        return g.node(
            "Where", g.node(g.pick("Less", "Equal", "Greater"), a, b), b, computed(g, x, 0)
        )
    if kind == "divide":
        divisor = b if g.chance(0.2) else g.constant([g.pick(2, 3, 4, -2, -3)])
        if g.opset >= 10 and g.chance():
            return g.node("Mod", a, divisor, fmod=g.maybe(1))
        return g.node("Div", a, divisor)
    return g.node(g.pick("Add", "Sub", "Mul", *(("Min", "Max") if g.opset >= 12 else ())), a, b)


def vector(g: Graph, x: Value, count, *numbers):
    """Of the given numbers, mixed with computed ones."""
    if g.chance(0.4):
        return g.constant([g.pick(*numbers) for _ in range(count)])
    parts = [
        computed(g, x, g.pick(0, 0, 1, 2)) if g.chance(0.6) else g.constant([g.pick(*numbers)])
        for _ in range(count)
    ]
    return g.node("Concat", *parts, axis=0)


def scalar(g: Graph, size: Value):
    return g.node("ReduceMax", size, keepdims=0, rank=0)


def with_axes(g: Graph, operator, x, axes, since=13, **more):
    if g.opset < since:
        return g.node(operator, x, axes=axes, **more)
    return g.node(operator, x, None if axes is None else g.constant(axes), **more)
