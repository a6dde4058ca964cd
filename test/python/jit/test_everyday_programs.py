"""Programs of many kinds, written as people write them for CPython."""

import functools
import math
import operator
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import numpy as np
import pytest
from oracle import BACKENDS, agrees

rng = np.random.default_rng(8)
normal = rng.standard_normal
PROGRAMS = []


def tried_with(*argument_lists):
    def enter(function):
        PROGRAMS.append(pytest.param(function, argument_lists, id=function.__name__))
        return function

    return enter


@tried_with((2,), (30,), (100,))
def sieve(limit):
    is_prime = np.ones(limit + 1, dtype=bool)
    is_prime[:2] = False
    for p in range(2, int(limit**0.5) + 1):
        if is_prime[p]:
            is_prime[p * p :: p] = False
    return np.flatnonzero(is_prime)


@tried_with((rng.integers(0, 4, 7), rng.integers(0, 4, 5)), (np.arange(0), np.arange(2)))
def edit_distance(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=int)
    table[:, 0] = np.arange(len(a) + 1)
    table[0] = np.arange(len(b) + 1)
    for i, x in enumerate(a, 1):
        for j, y in enumerate(b, start=1):
            table[i, j] = min(
                table[i - 1, j] + 1, table[i][j - 1] + 1, table[i - 1, j - 1] + (x != y)
            )
    return table[-1, -1]


@tried_with(([3, 4, 2], [30, 50, 15], 6), (list(range(1, 12)), list(range(20, 9, -1)), 17))
def knapsack(weights, values, room):
    best = [[0] * (room + 1) for _ in range(len(weights) + 1)]
    for i, (weight, value) in enumerate(zip(weights, values, strict=True)):
        for left in range(room + 1):
            best[i + 1][left] = best[i][left]
            if weight <= left:
                best[i + 1][left] = max(best[i][left], best[i][left - weight] + value)
    return best[-1][-1]


@tried_with((normal(9),), (normal(1),), (normal(0),))
def insertion_sort(x):
    x = x.copy()
    for i in range(1, len(x)):
        j = i
        while j > 0 and x[j - 1] > x[j]:
            x[j - 1], x[j] = x[j], x[j - 1]
            j -= 1
    return x


@tried_with((normal(12),), (rng.integers(0, 5, 20),))
def quicksort(x):
    if len(x) <= 1:
        return x
    pivot = x[len(x) // 2]
    return np.concatenate([quicksort(x[x < pivot]), x[x == pivot], quicksort(x[x > pivot])])


@tried_with((rng.random((7, 7)) < 0.25, 0), (np.eye(3, dtype=bool), 2))
def breadth_first(edges, start):
    distance = [-1] * len(edges)
    distance[start] = 0
    queue = [start]
    for node in queue:
        for other in range(len(edges)):
            if edges[node, other] and distance[other] < 0:
                distance[other] = distance[node] + 1
                queue.append(other)
    return distance, queue


@tried_with((rng.random((6, 6)), 1))
def dijkstra(cost, source):
    n = cost.shape[0]
    distance = np.full(n, np.inf)
    done = np.zeros(n, bool)
    distance[source] = 0
    while not done.all():
        nearest = np.argmin(np.where(done, np.inf, distance))
        done[nearest] = True
        distance = np.minimum(distance, distance[nearest] + cost[nearest])
    return distance


@tried_with((rng.integers(0, 2, (6, 5)), 4), (rng.integers(0, 2, (3, 3)), 0))
def life(board, steps):
    for _ in range(steps):
        around = sum(
            np.roll(board, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j
        )
        board = ((around == 3) | ((board == 1) & (around == 2))).astype(board.dtype)
    return board


@tried_with((8, 20), (3, 1))
def heat(n, steps):
    now, then = np.zeros((n, n)), np.zeros((n, n))
    now[0, :] = then[0, :] = 100
    for _ in range(steps):
        then[1:-1, 1:-1] = (now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:]) / 4
        now, then = then, now
    return now


@tried_with((5, 4, 30))
def mandelbrot(width, height, limit):
    counts = np.zeros((height, width), np.int32)
    for row, ci in enumerate(np.linspace(-1, 1, height)):
        for column, cr in enumerate(np.linspace(-2, 1, width)):
            x = y = 0
            for n in range(limit):  # noqa: B007
                x, y = x * x - y * y + cr, 2 * x * y + ci
                if x * x + y * y > 4:
                    break
            else:
                n = -1
            counts[row, column] = n
    return counts


class Body(NamedTuple):
    position: np.ndarray
    velocity: np.ndarray
    mass: float = 1.0

    @property
    def energy(self):
        return 0.5 * self.mass * self.velocity @ self.velocity

    def moved(self, force, dt):
        velocity = self.velocity + force / self.mass * dt
        return self._replace(position=self.position + velocity * dt, velocity=velocity)


@tried_with((Body(normal(3), normal(3)), 25), (Body(normal(2), normal(2), 3.0), 0))
def orbit(body, steps):
    energies = []
    for _ in range(steps):
        body = body.moved(-body.position / np.linalg.norm(body.position) ** 3, dt=0.01)
        energies.append(body.energy)
    return body, np.array(energies)


@dataclass(frozen=True)
class Dense:
    weights: np.ndarray
    bias: np.ndarray
    activation: object = np.tanh

    def __call__(self, x):
        return self.activation(x @ self.weights + self.bias)


@dataclass(frozen=True)
class Vector:
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return replace(self, x=factor * self.x, y=factor * self.y)

    def __abs__(self):
        return math.hypot(self.x, self.y)


@tried_with((normal((2, 3)), [(normal((3, 4)), normal(4)), (normal((4, 1)), normal(1))]))
def layers_as_objects(x, parameters):
    *hidden, last = [Dense(w, b) for w, b in parameters]
    for layer in [*hidden, replace(last, activation=lambda v: 1 / (1 + np.exp(-v)))]:
        x = layer(x)
    return x


@tried_with((Vector(3.0, 4.0), 5))
def projectile(velocity, steps):
    place = Vector(0.0, 0.0)
    for _ in range(steps):
        place += 0.1 * velocity
        velocity = velocity + Vector(0.0, -0.98)
    return place, abs(place), place == velocity


@tried_with((normal((20, 3)), normal(20), 15))
def adam(x, y, steps):
    parameters = {"w": np.zeros(x.shape[1]), "b": 0.0}
    first = {name: 0.0 * value for name, value in parameters.items()}
    second = dict(first)
    for t in range(1, steps + 1):
        error = x @ parameters["w"] + parameters["b"] - y
        slopes = dict(w=x.T @ error / len(y), b=error.mean())  # noqa: C408
        for name, slope in slopes.items():
            first[name] = 0.9 * first[name] + 0.1 * slope
            second[name] = 0.999 * second[name] + 0.001 * slope**2
            step = first[name] / (1 - 0.9**t) / (np.sqrt(second[name] / (1 - 0.999**t)) + 1e-8)
            parameters[name] = parameters[name] - 0.1 * step
    return parameters


@tried_with((normal((6, 1)), normal((2, 2)) * 0.5))
def kalman(measurements, motion):
    sensor = np.array([[1.0, 0.0]])
    state, spread = np.zeros(2), np.eye(2)
    track = []
    for z in measurements:
        state, spread = motion @ state, motion @ spread @ motion.T + 0.01 * np.eye(2)
        gain = spread @ sensor.T @ np.linalg.inv(sensor @ spread @ sensor.T + 0.1)
        state += gain @ (z - sensor @ state)
        spread = (np.identity(2) - gain @ sensor) @ spread
        track.append(state)
    return np.vstack(track), np.linalg.det(spread)


@tried_with((np.log(rng.random((3, 3))), np.log(rng.random((3, 4))), rng.integers(0, 4, 9)))
def viterbi(moves, emissions, seen):
    score = emissions[:, seen[0]]
    back = []
    for symbol in seen[1:]:
        options = score[:, None] + moves
        back.append(options.argmax(axis=0))
        score = options.max(axis=0) + emissions[:, symbol]
    path = [int(score.argmax())]
    for pointers in reversed(back):
        path.append(int(pointers[path[-1]]))
    return path[::-1]


def rk4(f, y, t, h, *extra, **named):
    k1 = f(t, y, *extra, **named)
    k2 = f(t + h / 2, y + h / 2 * k1, *extra, **named)
    k3 = f(t + h / 2, y + h / 2 * k2, *extra, **named)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + f(t + h, y + h * k3, *extra, **named))


@tried_with((np.ones(3), 30))
def lorenz(point, steps):
    def slope(t, state, sigma, *, rho=28, beta=8 / 3):
        x, y, z = state
        return np.array([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])

    for k in range(steps):
        point = rk4(slope, point, k * 0.01, 0.01, 10, rho=20.0)
    return point


@tried_with((0.0, 3.0, 1e-6))
def adaptive_simpson(a, b, tolerance):
    def rule(f, a, b):
        return (b - a) / 6 * (f(a) + 4 * f((a + b) / 2) + f(b))

    def integrate(f, a, b, tolerance):
        middle = (a + b) / 2
        halves = rule(f, a, middle) + rule(f, middle, b)
        if abs(halves - rule(f, a, b)) < 15 * tolerance:
            return halves
        return integrate(f, a, middle, tolerance / 2) + integrate(f, middle, b, tolerance / 2)

    return integrate(math.sin, a, b, tolerance), integrate(
        lambda x: math.exp(-x * x), a, b, tolerance
    )


@tried_with((4,), (6,))
def queens(n):
    def place(row, columns, rising, falling):
        if row == n:
            return 1
        count, free = 0, ~(columns | rising | falling) & ((1 << n) - 1)
        while free:
            bit = free & -free
            free ^= bit
            count += place(row + 1, columns | bit, (rising | bit) << 1, (falling | bit) >> 1)
        return count

    return place(0, 0, 0, 0)


@tried_with((np.array([3, 4, -1, 2, -2, 7, -1]),))
def stack_machine(code):
    stack = []
    for op in code.tolist():
        if op >= 0:
            stack.append(op)
        else:
            stack.append((operator.mul, operator.add)[op](stack.pop(), stack.pop()))
    assert len(stack) == 1, "the program is not balanced"
    return stack.pop()


@tried_with((rng.integers(0, 3, 15),), (np.arange(0),))
def run_lengths(x):
    runs, previous, length = [], None, 0
    for value in x:
        if previous is not None and value != previous:
            runs.append((int(previous), length))
            length = 0
        previous, length = value, length + 1
    return sorted(runs, key=lambda run: (-run[1], run[0])), previous


@tried_with((normal(6), 1.0), (normal(3), 9.0))
def first_outlier(x, limit):
    best = None
    for at, value in enumerate(x):
        if abs(value) > limit and (best is None or abs(value) > abs(x[best])):
            best = at
    return best, next((float(v) for v in x if v > limit), -1.0), any(v < -limit for v in x)


@tried_with((360,), (97,), (1,))
def number_theory(n):
    factors, rest, p = [], n, 2
    while rest > 1:
        quotient, remainder = divmod(rest, p)
        if remainder:
            p += 1
        else:
            factors += [p]
            rest = quotient
    coprime = sum(1 for k in range(1, n + 1) if math.gcd(n, k) == 1)
    return (
        factors,
        functools.reduce(operator.mul, factors, 1),
        coprime,
        3 in factors,
        factors.count(2),
    )


class Mode(Enum):
    MEAN = 1
    MAX = 2


@tried_with((normal((2, 4, 6)), Mode.MAX, "same", 0), (normal((1, 2, 2)), Mode.MEAN, "valid", 1))
def configured_pooling(x, mode, padding, axis):
    if padding == "same":
        x = np.pad(x, ((0, 0), (1, 1), (1, 1)), mode="edge")
    *lead, h, w = x.shape
    blocks = x.reshape(*lead, h // 2, 2, w // 2, 2)
    reduce = np.max if mode is Mode.MAX else np.mean
    return reduce(blocks, axis=(-3, -1)).sum(axis)


@tried_with((normal((5, 5)), normal(5)))
def conjugate_gradients(m, b):
    a = m @ m.T + 5 * np.eye(len(m))
    x = np.zeros_like(b)
    r = b - a @ x
    p = r.copy()
    for step in range(100):
        alpha = (size := r @ r) / (p @ a @ p)
        x += alpha * p
        r -= alpha * a @ p
        print(f"step {step:2d}: residual {np.sqrt(r @ r):.3f}", "%d%%" % step, sep=" | ")  # noqa: UP031
        if np.allclose(r, 0, atol=1e-3):
            break
        p = r + (r @ r) / size * p
    return x, np.linalg.solve(a, b), np.linalg.cholesky(a)


@tried_with((rng.random((8, 4)), rng.random(8), 0.3))
def suppress_boxes(corners, scores, overlap):
    low, high = corners[:, :2], corners[:, :2] + corners[:, 2:]
    area = np.prod(high - low, axis=1)
    order = scores.argsort()[::-1]
    keep = []
    while order.size > 0:
        i, rest = order[0], order[1:]
        keep.append(i)
        common = np.clip(
            np.minimum(high[i], high[rest]) - np.maximum(low[i], low[rest]), 0, None
        ).prod(1)
        order = rest[common / (area[i] + area[rest] - common) <= overlap]
    return keep


def lcg(state):
    state = (state * 1103515245 + 12345) & 0x7FFFFFFF
    return state, state / 2**31


@tried_with((1, 200))
def random_walk_statistics(seed, count):
    total = squares = 0
    histogram = np.zeros(4, dtype=np.int64)
    for _ in range(count):
        seed, u = lcg(seed)
        total += u
        squares += u**2
        histogram[int(u * 4)] += 1
    return {
        "mean": total / count,
        "deviation": round((squares / count) ** 0.5, 3),
        "bins": histogram,
    }


class Scaler:
    def __init__(self, data):
        self.mean, self.scale = data.mean(0), data.std(0)

    def transform(self, x):
        return (x - self.mean) / self.scale


SCALER = Scaler(normal((9, 3)))


@tried_with((normal((7, 3)), rng.integers(0, 3, 7), normal((2, 3)), 3))
def nearest_neighbours(points, labels, queries, k):
    gaps = SCALER.transform(queries)[:, None, :] - SCALER.transform(points)[None]
    nearest = np.argsort(np.einsum("qpd,qpd->qp", gaps, gaps), axis=1)[:, :k]
    return np.array([np.bincount(labels[row], minlength=3).argmax() for row in nearest])


@dataclass(frozen=True)
class Graph:
    degrees: np.ndarray

    def __post_init__(self):
        assert self.degrees.ndim == 1

    @classmethod
    def of_edges(cls, edges, count):
        degrees = np.zeros(count)
        np.add.at(degrees, edges.ravel(), 1)
        return cls(degrees)


@tried_with((np.array([[0, 1], [1, 2], [0, 1]]), 4))
def laplacian(edges, count):
    matrix = np.zeros((count, count))
    matrix[edges[:, 0], edges[:, 1]] = -1
    with np.errstate(divide="ignore"):
        np.fill_diagonal(matrix, 1 / Graph.of_edges(edges, count).degrees)
    others = [1, 2, 3]
    others.remove(2)
    return matrix[others]


@tried_with((normal(7).tolist(),))
def merge_sort(items):
    if len(items) <= 1:
        return items
    left, right = merge_sort(items[: len(items) // 2]), merge_sort(items[len(items) // 2 :])
    merged, i, j = [], 0, 0
    while i < len(left) and j < len(right):
        if left[i] <= right[j]:
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


@tried_with((3,), (0,))
def permutations(n):
    def orders(items):
        if not items:
            return [[]]
        return [
            [x, *rest]
            for at, x in enumerate(items)
            for rest in orders(items[:at] + items[at + 1 :])
        ]

    return orders(list(range(n)))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("function", "argument_lists"), PROGRAMS)
def test_it_agrees_with_cpython(function, argument_lists, backend):
    agrees(function, *argument_lists, backend=backend)
