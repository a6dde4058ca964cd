"""anfer unfreeze --free, against the model as it would be exported at the other sizes."""

import numpy as np
import pytest
from by_rows import are_close, drawn, model, run, weights

import anfer

FREE = ["x:2=height", "x:3=width"]
HALVED = "c = Conv<strides = [2, 2]>(x, kernel)"
GRAM = "f = Reshape(x, flat)  t = Transpose<perm = [0, 2, 1]>(f)  gram = MatMul(f, t)"


def exports(n, h, w):
    """The nodes and constants that an exporter writes for these sizes."""
    return {
        "tokens and back": (
            f"""{HALVED}  f = Reshape(c, flat)  t = Transpose<perm = [0, 2, 1]>(f)  s = Softmax(t)
                u = Transpose<perm = [0, 2, 1]>(s)  y = Reshape(u, back)""",
            {"flat": [n, 5, (h // 2) * (w // 2)], "back": [n, 5, h // 2, w // 2]},
        ),
        "resize to the input": (
            f'{HALVED}  y = Resize<mode = "linear">(c, "", "", to)',
            {"to": [n, 5, h, w]},
        ),
        "resize to a skip": (
            f"""{HALVED}  g = GlobalAveragePool(x)  r = Resize(g, "", "", to)
                y = Concat<axis = 1>(c, r)""",
            {"to": [n, 3, h // 2, w // 2]},
        ),
        "expand": (
            "g = GlobalMaxPool(x)  e = Expand(g, to)  y = Concat<axis = 1>(x, e)",
            {"to": [n, 3, h, w]},
        ),
        "slice of a table": (
            "p = Slice(table, first, end, first)  y = Add(x, p)",
            {"table": weights(64), "end": [w]},
        ),
        "folded arange": (
            "p = Gather(table, places)  y = Add(x, p)",
            {"table": weights(64), "places": np.arange(w)[None] + 2},
        ),
        "folded zeros": ("y = Concat<axis = 1>(zeros, x)", {"zeros": np.zeros((n, 1, h, w), "f")}),
        "pixel shuffle": (
            """r = Reshape(x, parts)  t = Transpose<perm = [0, 1, 3, 4, 2]>(r)
               y = Reshape(t, back)""",
            {"parts": [n, 1, 3, h, w], "back": [n, 1, h, 3 * w]},
        ),
        "channel shuffle": (
            """d = Concat<axis = 1>(x, x)  r = Reshape(d, parts)
               t = Transpose<perm = [0, 2, 1, 3, 4]>(r)  y = Reshape(t, back)""",
            {"parts": [n, 2, 3, h, w], "back": [n, 6, h, w]},
        ),
    }


def exported(nodes, constants, n, h, w):
    return model(f"float[{n}, 3, {h}, {w}] x", nodes, kernel=weights(5, 3, 2, 2), **constants)


@pytest.mark.parametrize("sizes", [(1, 12, 20), (1, 16, 16), (2, 16, 18)], ids=str)
@pytest.mark.parametrize("name", exports(1, 1, 1))
def test_constants_follow_the_freed_sizes(name, sizes):
    unfrozen = anfer.unfreeze(exported(*exports(*sizes)[name], *sizes), free=FREE)
    assert any("width" in note.message for note in unfrozen.recovered)
    for others in (sizes, (3, 7, 10), (1, 22, 5)):
        wanted = exported(*exports(*others)[name], *others)
        feed = drawn(wanted)
        assert are_close(run(unfrozen.model, feed)["y"], run(wanted, feed)["y"])


def test_the_new_requirements_are_reported():
    nodes = f'{HALVED}  r = Resize(c, "", twice)  y = Concat<axis = 1>(x, r)'
    original = exported(nodes, {"twice": np.array([1, 1, 2, 2], np.float32)}, 1, 8, 8)
    unfrozen = anfer.unfreeze(original, free=FREE)
    assert any("height % 2 == 0" in each.condition for each in unfrozen.requirements)
    assert unfrozen.recovered == []


def test_one_name_may_free_an_axis_of_several_inputs():
    def at(length):
        inputs = f"float[1, {length}, 6] x, float[1, {length}] mask"
        nodes = "m = Reshape(mask, column)  p = Mul(x, m)  y = Reshape(p, heads)"
        return model(inputs, nodes, column=[1, length, 1], heads=[1, length, 2, 3])

    unfrozen = anfer.unfreeze(at(6), free=["x:1=length", "mask:-1=length"])
    feed = drawn(at(9))
    assert are_close(run(unfrozen.model, feed)["y"], run(at(9), feed)["y"])
    with pytest.raises(anfer.Error, match="baked in"):
        anfer.unfreeze(at(6), free="x:1=length")


def test_indices_into_a_flattened_batch_follow_both_sizes():
    def at(rows, length):
        nodes = "flat = Reshape(x, last)  taken = Gather(flat, places)  y = Mul(taken, x)"
        places = np.arange(rows * length).reshape(rows, length)
        return model(f"float[{rows}, {length}] x", nodes, places=places)

    unfrozen = anfer.unfreeze(at(2, 7), free="x:1=length")
    for wanted in (at(2, 7), at(3, 10), at(1, 4)):
        feed = drawn(wanted)
        assert are_close(run(unfrozen.model, feed)["y"], run(wanted, feed)["y"])


@pytest.mark.parametrize(
    ("nodes", "constants"),
    [
        ("y = Add(x, places)", {"places": weights(12, 20)}),
        ("f = Flatten(x)  y = MatMul(f, dense)", {"dense": weights(720, 2)}),
        ("y = Reshape(x, windows)", {"windows": [1, 3, 3, 4, 4, 5]}),
        ('y = Resize(x, "", "", to)', {"to": [1, 3, 24, 40]}),
        ("y = Slice(x, start, end, last)", {"start": [10], "end": [20]}),
        ("y = Gather<axis = 3>(x, end)", {"end": 19}),
        ("y = AveragePool<kernel_shape = [12, 20]>(x)", {}),
        ("y = Add(x, places)", {"places": np.arange(20, 0, -1, np.float32)}),
        (f"{HALVED}  y = Add(c, places)".replace("[2, 2]", "[9, 99]"), {"places": weights(2, 1)}),
        ("at = ArgMax(x)  y = Mod(at, columns)", {"columns": 20}),
        ("y = Pad(x, pads)", {"pads": [0, 0, 0, 0, 0, 0, 4, 4]}),
        ("s = ReduceSum(x, last)  y = Div(s, count)", {"count": np.float32(20)}),
        ("s = ReduceSum(x, last)  y = Div(s, count)", {"count": np.float32(19)}),
        ("s = ReduceMean(x, both)  y = Mul(s, by)", {"both": [2, 3], "by": np.float32(240 / 239)}),
        ("y = Div(x, span)", {"span": np.float32(19)}),
        (f"{GRAM}  y = Div(gram, count)", {"flat": [1, 3, 240], "count": np.float32(720)}),
        ("y = AveragePool<kernel_shape = [6, 10], strides = [6, 10]>(x)", {}),
    ],
)
def test_a_size_that_is_baked_in_or_has_two_readings_is_refused(nodes, constants):
    with pytest.raises(anfer.Error) as caught:
        anfer.unfreeze(exported(nodes, constants, 1, 12, 20), free=FREE)
    assert (caught.value.code, caught.value.diagnostics[0].node) == ("size-baked-in", "y")
