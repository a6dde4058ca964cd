"""The table of NumPy's functions, and Python's operators, against NumPy itself."""

import ast
import itertools
import math
import random
import warnings
from pathlib import Path

import numpy as np
import pytest
from oracle import BACKENDS, agrees, assert_alike, defined, gradient_agrees

import anfer
from anfer._jit.library import prelude, table

rng = np.random.default_rng(3)
ARGUMENTS = {
    "m": rng.standard_normal((3, 4)),
    "t": rng.standard_normal((2, 3, 4)),
    "v": rng.standard_normal(4),
    "p": rng.uniform(0.1, 0.9, 4),
    "s": rng.standard_normal((3, 3)),
    "i": np.array([2, 0, 1, 2]),
    "k": rng.integers(-5, 6, (3, 4)).astype(np.int16),
    "b": rng.random((3, 4)) < 0.5,
    "f": rng.standard_normal(4).astype(np.float32),
    "odd": np.array([0.0, -0.0, np.inf, -np.inf, np.nan, 1e-300, 1000.0, -1.0]),
    "n": 2,
    "x": 0.75,
}

# Each line is one function. Those that are smooth in their float64 arrays are differentiated too.
SMOOTH = Path(__file__).with_name("smooth.txt").read_text()
OTHERS = Path(__file__).with_name("others.txt").read_text()


def function_of(expression):
    """A function of the arguments that the expression names, whose source can be found."""
    used = {node.id for node in ast.walk(ast.parse(expression)) if isinstance(node, ast.Name)}
    names = [name for name in ARGUMENTS if name in used]
    return defined(f"def f({', '.join(names)}):\n    return {expression}\n"), names


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("expression", (SMOOTH + OTHERS).splitlines(), ids=lambda text: text[:24])
def test_functions_agree(expression, backend):
    function, names = function_of(f"({expression},)")
    agrees(function, tuple(ARGUMENTS[name] for name in names), backend=backend)


@pytest.mark.parametrize("expression", SMOOTH.splitlines(), ids=lambda text: text[:24])
def test_derivatives_agree(expression):
    _, names = function_of(f"({expression},)")
    lines, start = [], 0
    varied = [name for name in names if getattr(ARGUMENTS[name], "dtype", None) == np.float64]
    for name in varied:
        size, shape = ARGUMENTS[name].size, ARGUMENTS[name].shape
        lines.append(f"    {name} = point[{start} : {start + size}].reshape({shape})\n")
        start += size
    fixed = [name for name in names if name not in varied]
    term = "np.sum(np.sin(np.ravel(y) + np.arange(np.size(y))))"
    loss = f"    return sum({term} for y in ({expression},))\n"
    function = defined(f"def f({', '.join(['point', *fixed])}):\n{''.join(lines)}{loss}")
    point = np.concatenate([ARGUMENTS[name].ravel() for name in varied])
    gradient_agrees(function, point, *(ARGUMENTS[name] for name in fixed))


def test_every_function_of_numpy_and_math_is_tried():
    known = [*table.FUNCTIONS, *prelude.PRELUDE]
    tried = SMOOTH + OTHERS
    for prefix, module in (("np.", np), ("np.linalg.", np.linalg), ("math.", math)):
        for function in known:
            names = [name for name, each in vars(module).items() if each is function]
            assert not names or any(f"{name}(" in tried for name in names), prefix + names[0]
    assert [name for name in table.ARRAY_METHODS if f".{name}(" not in tried] == []


OPERANDS = [True, 3, -2.5, np.float64(1.5), np.int64(-7), np.float32(2), np.uint8(200)] + [
    np.array([1, 2, 3], dtype)
    for dtype in (bool, np.int8, np.uint8, np.int64, np.float32, np.float64)
]


@pytest.mark.parametrize("symbol", "+ - * / // % ** & | ^ << >> < == >=".split())  # noqa: SIM905
def test_operators_promote_as_numpy_does(symbol):
    function = defined(f"def f(a, b):\n    return a {symbol} b\n")
    compiled = anfer.jit(function)
    for pair in itertools.product(OPERANDS, repeat=2):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                want = function(*pair)
        except (TypeError, ValueError, OverflowError):
            with pytest.raises(anfer.Error):
                compiled(*pair)
            continue
        exact = (
            None
            if isinstance(want, np.ndarray)
            else [each.item() if isinstance(each, np.generic) else each for each in pair]
        )
        is_beyond = (
            exact
            and symbol in ("**", "<<", ">>")
            and not (0 <= exact[1] < 20 and exact[1] == int(exact[1]))
        )
        if not is_beyond:
            assert_alike(compiled(*pair), want)


def random_index(choose):
    def limit():
        return choose.choice(["", "", "0", "1", "-1", "-2", "9", "-9", "n", "-n"])

    parts = {
        "integer": lambda: choose.choice(["0", "1", "-1", "-n", "i[1]"]),
        "slice": lambda: (
            f"{limit()}:{limit()}:{choose.choice(['', '', '2', '-1', '-2', 'n', '-n'])}"
        ),
        "new": lambda: "None",
        "array": lambda: choose.choice(["i % 2", "[1, 0, -1, 1]", "i[:, None] % 2"]),
        "rest": lambda: "...",
    }
    kinds = choose.choices(list(parts), [3, 5, 1, 2, 1], k=choose.randint(1, 3))
    return ", ".join(
        parts[kind]() for at, kind in enumerate(kinds) if kind != "rest" or kind not in kinds[:at]
    )


@pytest.mark.parametrize("seed", range(10))
def test_random_indices_read_and_write_as_in_numpy(seed):
    choose = random.Random(seed)
    for _ in range(20):
        index = random_index(choose)
        changes = f"    u[{index}] = t[{index}] + 1\n    u[{index}] *= n\n"
        text = f"def f(t, i, n):\n    u = t * 2\n{changes}    return t[{index}], u\n"
        print(index)
        agrees(defined(text), tuple(ARGUMENTS[name] for name in "tin"))
