"""vmap, against a Python loop over the rows."""

import ast
import copy

import numpy as np
import pytest
from oracle import BACKENDS, assert_alike, assert_located, defined, observed
from test_numpy import ARGUMENTS, OTHERS, SMOOTH, function_of
from test_random_programs import SEEDS, program

import anfer

NUMERIC = np.ndarray | np.number | np.bool_ | int | float
rng = np.random.default_rng(18)
XS, W = rng.standard_normal((5, 3)), rng.standard_normal((3, 3))


def stacked(results, axis=0):
    first = results[0]
    if isinstance(first, dict):
        return {key: stacked([each[key] for each in results], axis) for key in first}
    if isinstance(first, tuple | list):
        return type(first)(stacked(parts, axis) for parts in zip(*results, strict=True))
    return np.stack(results, axis)


def looped(function, arguments, in_axes, out_axis=0):
    pairs = list(zip(arguments, in_axes, strict=True))
    count = next(x.shape[axis] for x, axis in pairs if axis is not None)
    rows = ([x if axis is None else x.take(at, axis) for x, axis in pairs] for at in range(count))
    return stacked([function(*copy.deepcopy(row)) for row in rows], out_axis)


def maps(function, *arguments, in_axes=None, out_axes=0):
    in_axes = in_axes or (0,) * len(arguments)
    mapped = anfer.vmap(function, in_axes, out_axes)
    with np.errstate(all="ignore"):
        assert_alike(mapped(*arguments), looped(function, arguments, in_axes, out_axes))
    return mapped


def has_loop(mapped, *arguments):
    """Whether the compiled program collects its rows one by one."""
    return "ConcatFromSequence" in mapped.to_text(*arguments)


def layer(w, x):
    return np.tanh(w @ x + 1.0) * x.sum()


def test_straight_code_is_batched_and_compiled_once():
    mapped = maps(layer, W, XS, in_axes=(None, 0))
    assert not has_loop(mapped, W, XS)
    assert_alike(mapped(W, XS[:1]), layer(W, XS[0])[None])
    assert mapped.compilations == 1


@pytest.mark.parametrize("out_axes", [0, 1, -1])
@pytest.mark.parametrize("in_axes", [(0, 0), (2, None), (-1, 1), (None, 1)])
def test_rows_may_lie_on_any_axis(in_axes, out_axes):
    w = W if in_axes[0] is None else rng.standard_normal((3, 3, 3))
    x = XS[0] if in_axes[1] is None else XS[:3]
    maps(layer, w, x, in_axes=in_axes, out_axes=out_axes)


def test_axes_follow_the_structure_of_arguments_and_results():
    def f(given, scale=1.0):
        return {"y": given["w"] @ given["x"] * scale, "both": (given["x"], 2.5)}

    mapped = anfer.vmap(f, ({"x": 0, "w": None},), {"y": 1, "both": 0})
    got = mapped({"w": W, "x": XS}, scale=2.0)
    assert_alike(got, {"y": 2 * W @ XS.T, "both": (XS, np.full(5, 2.5))})
    assert not np.shares_memory(got["both"][0], XS)


def rectified(x):
    return x * 2 if x.sum() > 0 else np.sin(x)


def halvings(x):
    count = 0
    while np.abs(x).max() > 0.1:
        x, count = x / 2, count + 1
    return x, count


def power(x, n):
    return 1.0 if n == 0 else x * power(x, n - 1)


def guarded(x, at):
    return x[at] if at < len(x) else -1.0


def chooses_a_closure(x):
    step = (lambda v: v * x[0]) if x[1] > 0 else (lambda v: v + x)
    return step(step(x))


def test_rows_may_go_different_ways():
    for function in (rectified, halvings, chooses_a_closure, lambda x: x[x > 0].sum()):
        maps(function, XS)
    maps(power, XS[:, 0], np.arange(5))
    maps(guarded, XS, np.arange(5))


def recurrent(w, x, steps):
    h = np.zeros(3)
    for step in range(steps):
        h = np.tanh(w @ h + x) if step % 2 else h + x
    return h


def test_control_flow_that_all_rows_share_is_batched():
    mapped = maps(recurrent, W, XS, 5, in_axes=(None, 0, None))
    assert not has_loop(mapped, W, XS, 5)


def overwritten(m, x):
    y = m.copy()
    y[0], y[1, -1], y[2, 1:] = x, x[0], 0.5
    y[1] *= y[2, 2]
    return y


def test_assignments_to_items_are_batched():
    for in_axes in ((0, 0), (None, 0), (0, None)):
        arguments = (
            W if in_axes[0] is None else XS[:, None] * W,
            XS[0] if in_axes[1] is None else XS,
        )
        assert not has_loop(maps(overwritten, *arguments, in_axes=in_axes), *arguments)
        maps(anfer.grad(lambda m, x: np.sin(overwritten(m, x)).sum()), *arguments, in_axes=in_axes)


def loss(weights, x, y):
    return ((np.tanh(weights["w"] @ x) + weights["b"] - y) ** 2).sum()


@pytest.mark.parametrize("backend", BACKENDS)
def test_gradients_for_each_example(backend):
    arguments, in_axes = ({"w": W, "b": XS[0]}, XS, XS[::-1]), (None, 0, 0)
    slope = anfer.grad(loss)
    mapped = anfer.jit(anfer.vmap(slope, in_axes), backend=backend)
    assert_alike(mapped(*arguments), looped(slope, arguments, in_axes))
    assert not has_loop(mapped, *arguments)


def test_gradients_for_each_example_through_control_flow():
    maps(anfer.grad(lambda x: halvings(rectified(x))[0].sum()), XS)
    slopes = maps(anfer.grad(lambda w, x: recurrent(w, x, 4).sum()), W, XS, in_axes=(None, 0))
    assert not has_loop(slopes, W, XS)
    maps(anfer.grad(anfer.grad(power)), XS[:, 0], np.arange(5))


@pytest.mark.parametrize("function", [layer, lambda w, x: rectified(w @ x)])
def test_the_gradient_of_a_mapped_function(function):
    def total(w, xs):
        return np.sin(anfer.vmap(function, (None, 0))(w, xs)).sum()

    def one(w, x):
        return np.sin(function(w, x)).sum()

    by_w, by_x = looped(anfer.grad(one, (0, 1)), (W, XS), (None, 0))
    assert_alike(anfer.grad(total, (0, 1))(W, XS), (by_w.sum(0), by_x))


def test_vmap_composes_with_itself():
    def distances(xs, ys):
        return anfer.vmap(lambda x: anfer.vmap(lambda y: np.abs(x - y).sum())(ys))(xs)

    compiled = anfer.jit(distances)
    assert_alike(compiled(XS, W), np.abs(XS[:, None] - W).sum(2))
    assert not has_loop(compiled, XS, W)
    maps(anfer.vmap(rectified), rng.standard_normal((2, 5, 3)))
    maps(anfer.vmap(anfer.grad(power), (0, None)), XS, np.arange(5))


def test_prints_come_row_after_row():
    def f(x):
        print(x)
        print(-x)
        return x

    assert observed(anfer.vmap(f), [np.arange(1, 3)])[1] == "1\n-1\n2\n-2\n"


def checked(x):
    assert x[0] < 0
    return x


@pytest.mark.parametrize(
    ("function", "arguments", "kind"),
    [
        (checked, (XS,), AssertionError),
        (lambda x, at: x[at], (XS, np.arange(5)), IndexError),
        (lambda n: 7 // n, (np.arange(5),), ZeroDivisionError),
    ],
)
def test_a_row_that_fails_fails_the_call(function, arguments, kind):
    with pytest.raises(kind) as caught:
        anfer.vmap(function)(*arguments)
    assert_located(caught.value, function)


@pytest.mark.parametrize(
    ("function", "options", "arguments", "words"),
    [
        (layer, {}, (W, XS), "differ in size"),
        (rectified, {}, (XS[:0],), "at least one row"),
        (rectified, {}, (1.5,), "cannot map over a number"),
        (rectified, {"in_axes": None}, (XS,), "needs an array"),
        (rectified, {"in_axes": (0, 0)}, (XS,), "structure"),
        (rectified, {"in_axes": 2}, (XS,), "axis"),
        (rectified, {"out_axes": None}, (XS,), "each result an axis"),
        (lambda x: x[x > 0], {}, (XS,), "differ|shape|size"),
    ],
)
def test_misuse_is_refused(function, options, arguments, words):
    with pytest.raises(anfer.Error, match=words):
        anfer.vmap(function, **options)(*arguments)


def rows_like(x):
    """Three rows that keep the argument's range."""
    return np.stack([x, x[::-1], np.roll(x, 1, -1)])


def is_numeric(value):
    return all(map(is_numeric, value)) if type(value) is tuple else isinstance(value, NUMERIC)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("line", (SMOOTH + OTHERS).splitlines(), ids=lambda text: text[:24])
def test_numpys_functions_are_mapped(line):
    expressions = map(ast.unparse, ast.parse(f"({line},)").body[0].value.elts)
    for at, expression in enumerate(expressions):
        function, names = function_of(f"({expression},)")
        arguments = [ARGUMENTS[name] for name in names]
        arrays = [place for place, x in enumerate(arguments) if isinstance(x, np.ndarray)]
        if not arrays or not is_numeric(observed(function, arguments)[0]) or "f'" in expression:
            continue
        # In turn all arrays have rows, or all but the first, or all but the last.
        chosen = [arrays, arrays[1:], arrays[:-1]][at % 3] or arrays
        for place in chosen:
            arguments[place] = rows_like(arguments[place])
        print(expression, chosen)
        in_axes = tuple(0 if place in chosen else None for place in range(len(names)))
        maps(function, *arguments, in_axes=in_axes)


def is_compared(seed):
    text = program(seed, "return {A} * 1.0, {F} * 1.0, {I} + 0")
    # A program with effects is never batched, so most lose theirs.
    function = defined(text.replace("print(", "abs(") if seed % 5 else text)
    in_axes = [(0, None), (0, None), (0, 0), (None, 0)][seed % 4]
    arguments = XS[0] if in_axes[0] is None else XS, 3 if in_axes[1] is None else np.arange(5)
    try:
        observed(looped, (anfer.jit(function), copy.deepcopy(arguments), in_axes))
    except anfer.Error:
        return False
    print(f"seed {seed}\n{text}")
    wanted = observed(looped, (function, arguments, in_axes))
    assert_alike(observed(anfer.vmap(function, in_axes), arguments), wanted)
    if seed % 5:

        def total(x, n):
            return function(x, n)[0].sum()

        try:
            maps(anfer.grad(total), *arguments, in_axes=in_axes)
        except anfer.Error as error:
            assert "through a change to an array" in str(error)
    return True


def test_random_programs_and_their_gradients_are_mapped():
    seeds = SEEDS[: len(SEEDS) // 5]
    assert sum(map(is_compared, seeds)) > len(seeds) / 2


def test_the_analysis_knows_the_number_of_rows():
    def doubled(x):
        return 2 * x

    report = anfer.analyze(anfer.vmap(doubled, out_axes=1), "float32[n, 3]")
    assert report.outputs["result"].shape == (3, "n")
