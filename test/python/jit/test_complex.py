"""Complex numbers and arrays, against NumPy and CPython."""

import ast
from pathlib import Path

import numpy as np
import pytest
from oracle import BACKENDS, agrees, assert_located, fails_alike, gradient_agrees, of_lines

import anfer

rng = np.random.default_rng(5)


def random_complex(*shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


ARGUMENTS = {
    "z": random_complex(3, 3),
    "u": random_complex(3),
    "h": random_complex(3).astype(np.complex64),
    "v": rng.standard_normal(3),
    "f": rng.standard_normal(3).astype(np.float32),
    "i": np.array([2, 0, 1]),
    "c": 0.5 - 2j,
    "s": np.complex128(-1 + 0.25j),
    "n": 2,
}
# Each line is one function.
EXPRESSIONS = Path(__file__).with_name("complex.txt").read_text()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("line", EXPRESSIONS.strip().splitlines(), ids=lambda text: text[:24])
def test_functions_agree(line, backend):
    used = {node.id for node in ast.walk(ast.parse(line)) if isinstance(node, ast.Name)}
    names = [name for name in ARGUMENTS if name in used]
    function = of_lines(", ".join(names), f"return {line}")
    agrees(function, tuple(ARGUMENTS[name] for name in names), backend=backend)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "lines",
    [
        "z += u|z[0] *= 1j|z[:, 1] = v|z[0, 0] = 2|u /= u[::-1]",
        "z.real[0] = 1|w = z.imag|w *= 2|u[:] = u.imag + 1j * u.real",
        "k = abs(z) > 1|z[k] = z[k] ** 2 + 1j|z[[0, 1], [1, 2]] = u[:2]|u.fill(1j)",
        "np.multiply(z, z, z)|w = np.zeros(3, complex)|y = w|np.add(u, v, out=w)|return y",
        "w = 0j|for k in range(9):|  w = w * w + u[0] / 9|  if abs(w) > 2: break|return w + u[1]",
        "w = v.astype(complex)|w[0] = 1j|y = np.asarray(v, complex)|y[0] = 2|return w, y",
    ],
    ids=lambda text: text[:24],
)
def test_changes_are_seen(lines, backend):
    function = of_lines("z, u, v", lines.replace("|", "\n"))
    agrees(function, tuple(ARGUMENTS[name] for name in "zuv"), backend=backend)


def test_a_view_of_an_argument_comes_back_as_one():
    z = ARGUMENTS["z"].copy()
    view = anfer.jit(lambda z: z[1:].T)(z)
    assert np.shares_memory(view, z) and np.array_equal(view, z[1:].T)


@pytest.mark.parametrize(
    "lines", ["c < c", "c / (c - c)", "float(c)", "v[:] += u", "u // 2", "v.imag[0] = 1"]
)
def test_what_python_refuses(lines):
    fails_alike(of_lines("c, u, v", lines), *(ARGUMENTS[name] for name in "cuv"))


@pytest.mark.parametrize(
    "expression", ["np.sort(u)", "np.prod(u)", "np.tanh(u)", "u.max()", "np.arange(u[0], 3)"]
)
def test_what_is_not_supported_is_an_error_at_its_line(expression):
    function = of_lines("u", f"return {expression}")
    with pytest.raises(anfer.Error, match="complex") as caught:
        anfer.jit(function)(ARGUMENTS["u"])
    assert_located(caught.value, function)


def test_a_gradient_passes_through_complex_numbers():
    function = of_lines("v, z", "return np.sum(abs(np.exp(1j * v) @ z / (v + 2j)) ** 2)")
    gradient_agrees(function, ARGUMENTS["v"], ARGUMENTS["z"])
