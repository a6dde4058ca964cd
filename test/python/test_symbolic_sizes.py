"""Sizes as handles, against Python's own integers."""

import functools
import itertools
import math
import operator
import random

import pytest

import anfer

OPERATIONS = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, min, max]
FOLDS = {"sum": operator.add, "product": operator.mul, "min": min}
FOLDS |= {"floordiv": operator.floordiv, "mod": operator.mod}
POINTS = [{"m": m, "n": n} for m, n in itertools.product(range(5), repeat=2)]


def names(**options):
    builder = anfer.Builder()
    main = builder.graph("main")
    main.returns(main.parameter("x", "f32[m, n]"))
    return anfer.walk(builder.build(main), **options)[0].result.shape


def formula(rng, leaves, depth):
    """A size, and its value at each point."""
    if depth == 0:
        return rng.choice(leaves)
    (a, xs), (b, ys) = formula(rng, leaves, depth - 1), formula(rng, leaves, rng.randrange(depth))
    operation = rng.choice(OPERATIONS)
    if operation in (operator.floordiv, operator.mod):
        b, ys = b * b + 1, [y * y + 1 for y in ys]
    size = getattr(a, operation.__name__)(b) if operation in (min, max) else operation(a, b)
    return size, list(map(operation, xs, ys))


def value_by_structure(size, point):
    if size.kind in ("number", "name"):
        return point.get(str(size), size.number)
    parts = [value_by_structure(each, point) for each in size.operands]
    return functools.reduce(FOLDS[size.kind], parts)


def test_arithmetic_structure_bounds_and_comparisons_are_right():
    leaves = [(size, [point[str(size)] for point in POINTS]) for size in names()]
    leaves += [(anfer.SymbolicSize(k), [k] * len(POINTS)) for k in (-2, 3)]
    rng = random.Random(1)
    answers = set()
    for _ in range(300):
        (a, xs), (b, ys) = formula(rng, leaves, 3), formula(rng, leaves, 1)
        if a.kind == "unknown":
            continue
        assert [a.evaluate(point) for point in POINTS] == xs
        assert [value_by_structure(a, point) for point in POINTS] == xs
        assert [eval(str(a), dict(point)) for point in POINTS] == xs
        low, high = a.bounds
        assert (-math.inf if low is None else low) <= min(xs)
        assert max(xs) <= (math.inf if high is None else high)
        for answer, compare in [(a.is_equal(b), operator.eq), (a.is_at_most(b), operator.le)]:
            assert answer is None or set(map(compare, xs, ys)) == {answer}
            answers.add(answer)
    assert answers == {True, False, None}


def test_facts_numbers_and_strangers():
    m, n = names(assume="m <= n")
    assert m.is_at_most(n) and (7 - m + m, 7 // (m - m + 2)) == (7, 3)
    assert {m + n: 1, 7: 2}[n + m] == 1 and hash(m - m - 1) == hash(-1)
    assert (m // 0).kind == "unknown" and (m // 0).is_equal(m // 0) is None
    with pytest.raises(anfer.Error, match="different analyses"):
        m + names()[0]
