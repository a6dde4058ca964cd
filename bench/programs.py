"""Times `anfer.jit` beside CPython with NumPy and, for the first call, beside `jax.jit`.

    programs.py [MODULE]

MODULE is a file whose CASES pair functions with lists of argument tuples; by default the
programs below. jax is used if it is installed, on the same source with `jax.numpy` as `np`. Times
are CPU times.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import importlib.util
import io
import signal
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import anfer

TURNS = 15
# jax unrolls a long loop over constants for minutes. Such a program counts as not accepted.
JAX_SECONDS = 5


def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def collatz_total(limit: int) -> int:
    total = 0
    for start in range(1, limit):
        n = start
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            total += 1
    return total


def leibniz(terms: int) -> float:
    total = 0.0
    for k in range(terms):
        total += (1.0 if k % 2 == 0 else -1.0) / (2 * k + 1)
    return 4 * total


def running_maximum(x: Any) -> Any:
    out = x.copy()
    for i in range(1, len(x)):
        out[i] = max(out[i - 1], x[i])
    return out


def recurrent(inputs: Any, w: Any) -> Any:
    state = np.zeros(len(w))
    for row in inputs:
        state = np.tanh(row + w @ state)
    return state


def attention(q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.T / np.sqrt(q.shape[1])
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True) @ v


_normal = np.random.default_rng(0).standard_normal
CASES: list[tuple[Callable[..., Any], list[tuple[Any, ...]]]] = [
    (fib, [(22,)]),
    (collatz_total, [(500,)]),
    (leibniz, [(50_000,)]),
    (running_maximum, [(_normal(10_000),)]),
    (recurrent, [(_normal((20, 8)), _normal((8, 8)))]),
    (attention, [(_normal((8, 4)), _normal((8, 4)), _normal((8, 4)))]),
]


def load(path: Path) -> Any:
    spec: Any = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def once(function: Callable[..., Any], arguments: tuple[Any, ...]) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def best_of_both(
    first: Callable[..., Any], second: Callable[..., Any], calls: list[tuple[Any, ...]]
) -> tuple[float, float]:
    """They take turns, in batches of about a millisecond, so that both meet the same machine."""
    count = max(1, int(1e-3 / sum(once(first, arguments) for arguments in calls)))

    def batch(function: Callable[..., Any]) -> float:
        start = time.process_time()
        for arguments in calls * count:
            function(*arguments)
        return (time.process_time() - start) / (count * len(calls))

    pairs = [(batch(first), batch(second)) for _ in range(TURNS)]
    return min(a for a, _ in pairs), min(b for _, b in pairs)


def give_up(*_: object) -> None:
    raise TimeoutError


def jax_timer(path: Path) -> Callable[[str, tuple[Any, ...]], float | None] | None:
    if importlib.util.find_spec("jax") is None:
        return None
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    twin = load(path)
    twin.np = jax.numpy
    jax.jit(lambda x: jax.numpy.tanh(x) @ x)(np.ones(2)).block_until_ready()

    def first_call(name: str, arguments: tuple[Any, ...]) -> float | None:
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, JAX_SECONDS)
        try:
            return once(
                lambda *given: jax.block_until_ready(jax.jit(getattr(twin, name))(*given)),
                arguments,
            )
        except (TypeError, IndexError, ValueError, RecursionError, TimeoutError):
            return None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    return first_call


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("module", nargs="?", type=Path, default=Path(__file__))
    path = parser.parse_args().module
    # Both compilers have started before the first program is timed.
    anfer.jit(lambda x: np.tanh(x) @ x)(np.ones(2))
    jax_first_call = jax_timer(path)
    # A collection of all that jax has imported would fall into somebody's first call.
    gc.freeze()
    speedups, leads = [], []
    print(
        f"{'program':26}{'first call ms':>14}{'jax / anfer':>12}"
        f"{'call us':>11}{'CPython / anfer':>16}"
    )
    for function, argument_lists in load(path).CASES:
        arguments, compiled = argument_lists[0], anfer.jit(function)
        with contextlib.redirect_stdout(io.StringIO()):
            first = once(compiled, arguments)
            theirs = jax_first_call and jax_first_call(function.__name__, arguments)
            plain, ours = best_of_both(function, compiled, argument_lists)
        speedups.append(plain / ours)
        leads += [theirs / first] if theirs else []
        lead = f"{theirs / first:.1f}" if theirs else "-"
        print(
            f"{function.__name__:26}{first * 1e3:14.1f}{lead:>12}"
            f"{ours * 1e6:11.1f}{plain / ours:16.2f}"
        )
    for label, ratios in (("first call, jax / anfer", leads), ("call, CPython / anfer", speedups)):
        if ratios:
            print(
                f"{label}: {statistics.geometric_mean(ratios):.1f} over {len(ratios)}, "
                f"least {min(ratios):.2f}"
            )


if __name__ == "__main__":
    main()
