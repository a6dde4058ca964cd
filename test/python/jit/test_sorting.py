"""Sorting and searching, at lengths on both sides of where the method changes."""

import numpy as np
import pytest
from oracle import agrees

import anfer

LENGTHS = (0, 1, 2, 63, 64, 65, 300)
DTYPES = ("?", "i1", "i8", "u8", "f2", "f4", "f8")


def drawn(rng, dtype, shape):
    """Many ties, with every bit in use, and the special floats."""
    dtype = np.dtype(dtype)
    pool = rng.integers(0, 2, 40) > 0 if dtype.kind == "b" else np.frombuffer(rng.bytes(320), dtype)
    if dtype.kind == "f":
        pool = np.concatenate([pool[:40], np.array([0, -0.0, np.inf, -np.inf, np.nan], dtype)])
    return rng.choice(pool, shape)


def cases(dtype):
    rng = np.random.default_rng(0)
    return [(drawn(rng, dtype, (length, 3)), drawn(rng, dtype, 20)) for length in LENGTHS]


@pytest.mark.parametrize("dtype", DTYPES)
def test_sorting_is_stable(dtype):
    agrees(lambda a, _: np.argsort(a, axis=0, kind="stable"), *cases(dtype))


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_first_extreme_wins(dtype):
    agrees(lambda a, _: (a.argmax(0), a.argmin(0)), *cases(dtype)[1:])


@pytest.mark.parametrize("backend", ["native", "vm"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_searching(dtype, backend):
    def search(a, others):
        table, values = np.sort(a[:, 0]), np.concatenate([a[:, 1], others])
        places = np.searchsorted(table, values), table.searchsorted(values, side="right")
        return places, np.searchsorted(table, others[0]), np.isin(values, a[:, 0])

    agrees(search, *cases(dtype), backend=backend)


def test_the_places_are_a_new_array_that_a_gradient_may_change():
    def weighted(v):
        places = np.arange(4.0).searchsorted(v)
        places[0] = 7
        return np.sum(v * places)

    assert anfer.grad(weighted)(np.array([0.5, 2.5])).tolist() == [7, 3]


def test_a_search_does_not_compare_every_pair():
    table = np.arange(100_000.0)
    search = agrees(lambda a: np.searchsorted(a, a + 0.5), (table,), backend="vm")
    assert search.peak_bytes(table) < 10 * table.nbytes
