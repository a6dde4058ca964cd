"""Times generated code beside NumPy and Numba, beside C, and beside jax.

    native.py [numerical] [scalars] [training]

Times are the least of several turns by the wall clock. A ratio is the peer's time over anfer's.
"""

from __future__ import annotations

import copy
import ctypes
import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numerical
import numpy as np
import programs

import anfer

TURNS = 9
# Numba has a BLAS of its own, whose threads spin after a call and would slow the next contestant.
SETTLING_SECONDS = 0.2
EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "train_recurrent.py"
IN_C = """
long fib(long n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
long collatz_total(long limit) {
  long total = 0;
  for (long start = 1; start < limit; ++start)
    for (long n = start; n != 1; ++total) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return total;
}
double leibniz(long terms) {
  double total = 0;
  for (long k = 0; k < terms; ++k) total += (k % 2 == 0 ? 1.0 : -1.0) / (2 * k + 1);
  return 4 * total;
}
"""


def timed(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[float, Any]:
    """Give the seconds, and the result with the arguments as the call left them."""
    given = copy.deepcopy(arguments)
    start = time.perf_counter()
    result = function(*given)
    return time.perf_counter() - start, (0 if result is None else result, *given)


def race(
    functions: list[Callable[..., Any]], arguments: tuple[Any, ...]
) -> list[tuple[float, float]]:
    """Give each function's first and least time, having checked that all agree."""
    firsts = [timed(function, arguments) for function in functions]
    for _, outcome in firsts[1:]:
        for got, want in zip(firsts[0][1], outcome, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-9)

    def turn(function: Callable[..., Any]) -> float:
        time.sleep(SETTLING_SECONDS)
        return min(timed(function, arguments)[0] for _ in range(3))

    turns = [list(map(turn, functions)) for _ in range(TURNS)]
    return [(first, min(times)) for (first, _), *times in zip(firsts, *turns, strict=True)]


def beside_numba() -> None:
    numba = importlib.import_module("numba")
    # Both compilers have started before the first program is timed.
    for compiler in (anfer.jit, numba.njit):
        compiler(lambda x: np.tanh(x) @ x)(np.ones(2))
    print(f"{'program':16}{'ms':>8}{'NumPy':>8}{'Numba':>8}{'first call ms':>15}{'Numba':>8}")
    for function, arguments in numerical.CASES:
        (first, ours), (_, plain), (their_first, theirs) = race(
            [anfer.jit(function), function, numba.njit(function)], arguments
        )
        print(
            f"{function.__name__:16}{ours * 1e3:8.2f}{plain / ours:8.2f}{theirs / ours:8.2f}"
            f"{first * 1e3:15.0f}{their_first / first:8.1f}"
        )


def beside_c() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/scalars.so"
        command = ["cc", "-O2", "-shared", "-fPIC", "-fno-semantic-interposition", "-xc", "-", "-o"]
        subprocess.run([*command, path], input=IN_C, text=True, check=True)
        library = ctypes.CDLL(path)
    print(f"{'program':26}{'ms':>8}{'C at -O2':>10}")
    cases: list[tuple[Any, int, Any]] = [
        (programs.fib, 35, ctypes.c_long),
        (programs.collatz_total, 100_000, ctypes.c_long),
        (programs.leibniz, 20_000_000, ctypes.c_double),
    ]
    for function, size, result in cases:
        in_c = ctypes.CFUNCTYPE(result, ctypes.c_long)((function.__name__, library))
        (_, ours), (_, theirs) = race([anfer.jit(function), in_c], (size,))
        print(f"{f'{function.__name__}({size})':26}{ours * 1e3:8.2f}{theirs / ours:10.2f}")


def adam_step(slopes_of: Any, np: Any) -> Callable[..., Any]:
    """Make one trip of the example's loop, over this module of arrays."""

    def step(weights: Any, means: Any, squares: Any, bits: Any, rate: float) -> Any:
        value, slopes = slopes_of(weights, bits)
        means = [0.9 * old + 0.1 * new for old, new in zip(means, slopes, strict=True)]
        squares = [0.99 * old + 0.01 * new**2 for old, new in zip(squares, slopes, strict=True)]
        moves = zip(weights, means, squares, strict=True)
        moved = [each - rate * mean / (np.sqrt(square) + 1e-8) for each, mean, square in moves]
        return value, moved, means, squares

    return step


def beside_jax() -> None:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    example, twin = programs.load(EXAMPLE), programs.load(EXAMPLE)
    twin.np = jax.numpy
    anfer.jit(lambda x: np.tanh(x) @ x)(np.ones(2))
    jax.jit(lambda x: jax.numpy.tanh(x) @ x)(np.ones(2)).block_until_ready()
    rng, size = np.random.default_rng(0), example.HIDDEN
    weights = example.Weights(
        *(0.5 * rng.standard_normal(s) for s in (size, (size, size), size, size))
    )
    zeros = [np.zeros_like(each) for each in weights]
    given = weights, zeros, zeros, rng.integers(0, 2, (16, 64)), example.RATE
    on_device = jax.device_put(given)
    ours = anfer.jit(adam_step(anfer.value_and_grad(example.loss), np))
    theirs = jax.jit(adam_step(jax.value_and_grad(twin.loss), jax.numpy))
    calls = [lambda: ours(*given), lambda: jax.block_until_ready(theirs(*on_device))]
    (first, (got,)), (their_first, (want,)) = (timed(call, ()) for call in calls)
    for pair in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-6, atol=1e-12)

    def batch(call: Callable[[], Any]) -> float:
        return timed(lambda: [call() for _ in range(100)], ())[0] / 100

    step, their_step = map(
        min, zip(*([batch(call) for call in calls] for _ in range(TURNS)), strict=True)
    )
    print(f"{'program':16}{'us':>8}{'jax':>8}{'first call ms':>15}{'jax':>8}")
    print(
        f"{'training step':16}{step * 1e6:8.0f}{their_step / step:8.2f}"
        f"{first * 1e3:15.0f}{their_first / first:8.1f}"
    )


TABLES = {"numerical": beside_numba, "scalars": beside_c, "training": beside_jax}

if __name__ == "__main__":
    if not TABLES.keys() >= set(sys.argv[1:]):
        raise SystemExit(__doc__)
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
