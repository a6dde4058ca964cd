"""grad and recompute, against central differences and against each other."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
from oracle import BACKENDS, assert_alike, differences, gradient_agrees, of_lines

import anfer

rng = np.random.default_rng(5)
normal = rng.standard_normal


def loop_until_small(x):
    while x @ x > 0.3:
        x = 0.7 * np.sin(x[::-1]) if x[0] > 0 else 0.5 * x
    return x @ np.cumsum(x)


def tree_recursion(x):
    if len(x) == 1:
        return x[0] ** 3
    return np.tanh(tree_recursion(x[: len(x) // 2]) * 2 + tree_recursion(x[len(x) // 2 :]))


def closures_from_a_table(x):
    def scaled(factor, v):
        return v * factor

    shift = np.cos(x)
    table = (
        np.tanh,
        lambda v: v + shift,
        functools.partial(scaled, x),
        functools.partial(scaled, shift),
    )
    y = x
    for k in range(len(x) + 2):
        y = table[k % 4](y)
    return y.sum()


def closure_carried_by_a_loop(x):
    def bend(weight):
        return lambda v: np.sin(v * weight)

    step, y = np.exp, x
    for k in range(len(x)):
        y = step(y)
        step = bend(x[k])
    return step(y).sum()


def lists_that_grow(x):
    history = [(x, 1.0)]
    for k in range(len(x)):
        last, weight = history[k // 2]
        history.append((np.sin(last) * weight, x[k] * 0.5))
    history.pop(1)
    history[0] = history[-1]
    return np.stack([v * w for v, w in history[::-1]]).std()


def elements_assigned(x):
    y = np.ones((2, len(x)))
    for k in range(1, len(x)):
        y[0, k] = y[0, k - 1] * x[k]
        y[1] += np.sin(y[0])
    y[1, [0, 0, 2]] = x[:3] ** 2
    y[y > 2.5] = 0.0
    return (y * y).sum()


def sum_from_zero(x):
    total, best = 0, None
    for value in x:
        total += value**3
        if best is None or value > best:
            best = value
    return max(total, -50) * best


PROGRAMS = [
    loop_until_small,
    tree_recursion,
    closures_from_a_table,
    closure_carried_by_a_loop,
    lists_that_grow,
    elements_assigned,
    sum_from_zero,
]
POINT, DIRECTION = normal(5), normal(5)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("function", PROGRAMS)
def test_first_derivatives(function, backend):
    gradient_agrees(function, POINT, backend=backend)


@pytest.mark.parametrize("function", PROGRAMS)
def test_second_derivatives(function):
    def along(x):
        return anfer.grad(function)(x) @ DIRECTION

    slope = anfer.grad(function)
    want = differences(lambda x: slope(x) @ DIRECTION, POINT)
    np.testing.assert_allclose(anfer.grad(along)(POINT), want, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("function", PROGRAMS)
def test_recompute_changes_no_gradient(function):
    scope = anfer.recompute(function)
    np.testing.assert_allclose(anfer.grad(scope)(POINT), anfer.grad(function)(POINT), rtol=1e-12)


def power(x, n):
    return 1.0 if n == 0 else x * power(x, n - 1)


def test_a_gradient_of_itself_to_the_fourth_order():
    function = power
    for factor in (5, 20, 60, 120):
        function = anfer.grad(function)
        assert function(1.0, 5) == factor


def test_an_inner_variable_is_not_the_outer_one():
    def outer(x):
        return x * anfer.grad(lambda y: x + y)(x)

    assert anfer.grad(outer)(3.0) == 1.0
    assert anfer.jit(lambda x: anfer.grad(lambda y: x * y)(x))(3.0) == 3.0


class Layer(NamedTuple):
    w: np.ndarray
    b: float


def test_a_gradient_has_the_structure_and_types_of_its_argument():
    def loss(parameters, x):
        first, second = parameters["layers"]
        return (x @ first.w + first.b).sum() * parameters["scale"] + second.b**2

    w = np.ones((2, 3), np.float32)
    parameters = {"layers": [Layer(w, 1.0), Layer(w, 4.0)], "scale": np.float32(2), "steps": 7}
    x = np.array([1, 2], np.float32)
    slopes = {
        "layers": [Layer(2 * x[:, None] * w, 6.0), Layer(0 * w, 8.0)],
        "scale": np.float32(12),
        "steps": 0,
    }
    assert_alike(anfer.value_and_grad(loss)(parameters, x), (np.float32(40), slopes))
    assert_alike(anfer.grad(loss, (1, 0))(parameters, x), (6 * w[:, 0], slopes))


def test_an_auxiliary_result_is_passed_on():
    def function(x):
        return x * x, ("note", x + 1)

    assert anfer.grad(function, has_aux=True)(3.0) == (6.0, ("note", 4.0))
    assert anfer.value_and_grad(function, has_aux=True)(3.0) == ((9.0, ("note", 4.0)), 6.0)


def test_a_branch_that_is_not_taken_adds_no_nan():
    assert anfer.grad(lambda x: np.sqrt(x) if x > 0 else x * 2.0)(0.0) == 2.0
    assert anfer.grad(lambda x: x**0 + x**1.0)(0.0) == 1.0


SINGULAR = [
    ("np.linalg.det(x.reshape(3, 3))", [1, 2, 3, 2, 4, 6, 1, 0, 1]),
    ("np.linalg.det(x.reshape(3, 3))", [0, 2, 3, 0, 4, 5, 0, 1, 1]),
    ("np.linalg.det(x.reshape(3, 3))", [1, 2, 3, 2, 4, 6, 3, 6, 9]),
    ("np.linalg.det(x.reshape(3, 3))", [1, 2, 3, 4, 5, 6, 7, 8, 9]),
    ("np.linalg.det(x.reshape(2, 2))", [0, 0, 0, 0]),
    ("np.linalg.det(x.reshape(1, 1))", [0]),
    ("np.prod(x)", [0, 0, 3]),
    ("x.reshape(2, 2, 1).prod((0, 1))[0]", [0, 2, 0, 3]),
    ("np.cumprod(x).sum()", [2, 0, 3]),
    ("np.arctan2(x[0], x[1])", [2, 0]),
    ("np.arctan2(x[0], x[1])", [0, 2]),
    ("np.logaddexp(x[0], x[1])", [1, 1]),
    ("np.hypot(x[0], x[1])", [0, 2]),
    ("np.sum(x**3 + x**1 + x**0 + np.expm1(x) + np.log1p(x))", [0]),
]


@pytest.mark.parametrize(("expression", "point"), SINGULAR)
def test_derivatives_where_a_formula_for_them_is_singular(expression, point):
    function, x = of_lines("x", f"return {expression}"), np.array(point, float)
    gradient_agrees(function, x)
    direction = np.cos(np.arange(len(x)))
    slope = anfer.grad(function)
    want = differences(
        lambda y: (function(y + 1e-3 * direction) - function(y - 1e-3 * direction)) / 2e-3, x, 1e-3
    )
    np.testing.assert_allclose(anfer.grad(lambda y: slope(y) @ direction)(x), want, atol=1e-4)


def test_derivatives_beside_products_that_leave_the_floats():
    np.testing.assert_allclose(anfer.grad(np.prod)(np.array([1e-200, 1e-200])), [1e-200] * 2)
    np.testing.assert_array_equal(anfer.grad(np.prod)(np.array([np.inf, 2])), [2, np.inf])
    cube = of_lines("x", "return np.linalg.matrix_power(x, 3)[0, 0]")
    np.testing.assert_allclose(anfer.grad(cube)(np.array([[1e100]])), [[3e200]])
    many = np.ones(2**16, np.float16)
    np.testing.assert_array_equal(anfer.grad(np.mean)(many), np.float16(2**-16))


def test_effects_happen_once(capsys):
    @anfer.recompute
    def noisy(x):
        print("at", x)
        return np.sin(np.sin(x))

    anfer.grad(lambda x: noisy(x) * noisy(x + 1))(1.0)
    assert capsys.readouterr().out == "at 1.0\nat 2.0\n"


def test_a_long_loop_has_a_gradient_and_a_failed_one_frees_its_frames():
    def drift(x, n, divisor):
        for _ in range(n):
            x = x + 1e-6 * x
        return x

    slope = anfer.grad(lambda x, n, divisor: drift(x, n, divisor) / divisor)
    assert slope(1.0, 700_000, 1) == pytest.approx((1 + 1e-6) ** 700_000)
    with pytest.raises(ZeroDivisionError):
        slope(1.0, 700_000, 0)


@pytest.mark.parametrize(
    ("function", "argument", "message"),
    [
        (lambda x: x * 2, np.ones(2), "not of an array"),
        (lambda x: x * 2.0, 3, "has none"),
        (lambda x: 1, 1.0, "not of an integer"),
    ],
)
def test_what_has_no_gradient_is_refused(function, argument, message):
    with pytest.raises(TypeError, match=message):
        anfer.grad(function)(argument)


def block(x, w_in, w_out):
    h = (x - x.mean(-1, keepdims=True)) @ w_in
    return x + (0.5 * h * (1 + np.tanh(0.8 * (h + 0.04 * h * h * h)))) @ w_out


def network(layer, layers, x):
    for w_in, w_out in layers:
        x = layer(x, w_in, w_out)
    return np.mean(x * x)


def network_in_a_loop(layer, layers, x):
    w_in, w_out = layers
    for k in range(len(w_in)):
        x = layer(x, w_in[k], w_out[k])
    return np.mean(x * x)


@pytest.mark.parametrize("is_stacked", [False, True])
def test_recompute_lowers_the_peak_of_32_layers_threefold(is_stacked):
    layers = [(0.1 * normal((8, 32)), 0.1 * normal((32, 8))) for _ in range(32)]
    layers = tuple(map(np.stack, zip(*layers, strict=True))) if is_stacked else layers
    x = normal((256, 8))
    model = network_in_a_loop if is_stacked else network
    stored, recomputed = (
        anfer.grad(functools.partial(model, each)) for each in (block, anfer.recompute(block))
    )
    assert_alike(recomputed(layers, x), stored(layers, x), 0)
    assert 3 * recomputed.peak_bytes(layers, x) <= stored.peak_bytes(layers, x)


def test_a_scope_with_nothing_to_recompute_warns():
    with pytest.warns(anfer.InferenceWarning, match="nothing but its outputs"):
        assert anfer.grad(anfer.recompute(lambda x: np.exp(x)))(np.float64(0)) == 1
