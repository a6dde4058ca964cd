"""NumPy programs of the kinds that compilers are judged by."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


def diffuse(grid: Any, steps: int) -> None:
    for _ in range(steps):
        around = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        grid[1:-1, 1:-1] += 0.1 * (around - 4 * grid[1:-1, 1:-1])


def eliminate(rows: Any) -> None:
    for k in range(len(rows)):
        rows[k, k:] /= rows[k, k]
        for below in range(k + 1, len(rows)):
            rows[below, k:] -= rows[below, k] * rows[k, k:]


def edit_distance(a: Any, b: Any) -> Any:
    costs = np.arange(len(b) + 1)
    for i in range(len(a)):
        corner, costs[0] = costs[0], i + 1
        for j in range(len(b)):
            best = min(corner + int(a[i] != b[j]), min(costs[j], costs[j + 1]) + 1)
            corner, costs[j + 1] = costs[j + 1], best
    return costs[-1]


def log_likelihood(x: Any, mean: Any, spread: Any) -> Any:
    return np.sum(-0.5 * ((x - mean) / spread) ** 2 - np.log(spread) + np.tanh(x))


def julia(z: Any, steps: int) -> Any:
    for _ in range(steps):
        z = np.where(np.abs(z) < 2, z * z + (0.3 - 0.5j), z)
    return z


def least_squares(a: Any, b: Any) -> Any:
    return np.linalg.solve(a.T @ a, a.T @ b)


_rng = np.random.default_rng(0)
_normal = _rng.standard_normal
CASES: list[tuple[Callable[..., Any], tuple[Any, ...]]] = [
    (diffuse, (_normal((200, 200)), 100)),
    (eliminate, (_normal((120, 120)) + 120 * np.eye(120),)),
    (edit_distance, (_rng.integers(0, 4, 300), _rng.integers(0, 4, 300))),
    (log_likelihood, (_normal((1000, 500)), _normal(500), _rng.uniform(1, 2, 500))),
    (julia, (_normal((200, 200)) + 1j * _normal((200, 200)), 20)),
    (least_squares, (_normal((2000, 500)), _normal(2000))),
]
