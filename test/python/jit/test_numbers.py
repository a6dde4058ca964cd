"""Extreme numbers and narrow types, against CPython and NumPy."""

import itertools
import math

import numpy as np
import pytest
from oracle import agrees, assert_located, fails_alike, of_lines

import anfer

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")

FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 2.675, 0.285, 1e-300, 2.0**53, 2.0**63, 1e308]
FLOATS += [math.inf, -math.inf, math.nan]
INTEGERS = [1, -1, 2, -7, 25, 64, 300, 2**53 + 1, 5 * 10**18 + 1, 2**63 - 1, -(2**63)]
NUMBERS = [*FLOATS, *INTEGERS, 0, True]
DTYPES = ["i1", "u1", "i8", "u8", "f2", "f4", "f8"]


def extremes(dtype):
    """No integer is 0, since dividing by it raises here."""
    if np.dtype(dtype).kind == "f":
        return np.array(FLOATS).astype(dtype)
    limits = np.iinfo(dtype)
    given = [*INTEGERS, limits.min or 3, limits.max]
    return np.array([each for each in given if limits.min <= each <= limits.max], dtype)


def assert_close(got, want):
    """Only the last bits of a float may differ, however small it is."""
    assert type(got) is type(want[()] if isinstance(want, np.ndarray) else want) or np.ndim(want)
    got, want = np.asarray(got), np.asarray(want)
    if want.dtype.kind != "f":
        return np.testing.assert_array_equal(got, want, strict=True)
    limits = np.finfo(want.dtype)
    tiny = 4 * float(limits.smallest_subnormal)
    return np.testing.assert_allclose(got, want, 8 * float(limits.eps), tiny, strict=True)


def assert_alike_on(expression, cases, compare=assert_close):
    """Each case gives the same number, or the same kind of error."""
    function = of_lines(", ".join("ab"[: len(cases[0])]), f"return {expression}")
    compiled = anfer.jit(function)
    for case in cases:
        print(expression, case)
        try:
            want = function(*case)
            if type(want) is int and not -(2**63) <= want < 2**63:
                raise OverflowError
        except (ArithmeticError, ValueError, TypeError) as error:
            kind = next(each for each in type(error).__mro__ if each.__module__ == "builtins")
            with pytest.raises(kind) as caught:
                compiled(*case)
            assert_located(caught.value, function)
        else:
            compare(compiled(*case), want)


def assert_identical(got, want):
    assert repr(got) == repr(want)


@pytest.mark.parametrize(
    "expression", ["a == b", "a < b", "a >= b", "a // b", "a % b", "math.fmod(a, b)", "min(a, b)"]
)
def test_pythons_exact_operations(expression):
    assert_alike_on(expression, list(itertools.product(NUMBERS, repeat=2)), assert_identical)


def test_constants_compare_as_arguments_do():
    lines = "big = 2**53 + n\nreturn big == 2.0**53, len([n] * 3) + 2**53 - 2 > 2.0**53"
    agrees(of_lines("n", lines), (0,), (1,))


@pytest.mark.parametrize("name", ["atan2", "hypot", "log", "pow", "isclose"])
def test_the_math_module_on_pairs(name):
    assert_alike_on(f"math.{name}(a, b)", list(itertools.product([*FLOATS, 3], repeat=2)))


SCALARS = [np.float32("nan"), np.float32(1e30), np.uint64(2**63 + 5), np.int64(2**60 + 1)]


@pytest.mark.parametrize(
    "expression",
    """int(a); round(a); math.floor(a); math.sin(a); math.sinh(a); math.expm1(a); np.uint8(a)
    np.int64(a); np.array([a], np.int8); np.array([a] * 300, np.int8); np.full(2, a, np.uint8)
    np.pad(np.ones(1, np.int8), 1, constant_values=a)""".replace("\n    ", "; ").split("; "),
)
def test_conversions(expression):
    assert_alike_on(expression, [(each,) for each in NUMBERS + SCALARS])


def test_round_is_exact():
    digits = [0, 1, 2, 17, 300, 400, -1, -2, -18, -19, -20, -308, -400]
    numbers = [*NUMBERS, 15, -35, 250.0, 50.0, 50.5, 1.7e308]
    assert_alike_on("round(a, b)", list(itertools.product(numbers, digits)), assert_identical)


def test_comb_overflows_only_if_its_result_does():
    assert_alike_on("math.comb(a, b)", list(itertools.product([0, 62, 66, 70], [0, 31, 33, 80])))


def test_zero_has_no_negative_power():
    fails_alike(of_lines("x, y", "return x**y"), 0.0, -1.0)


@pytest.mark.parametrize(
    "place", ["a[0] = v", "a[:] = v", "a[[0]] = v", "a[a == 0] = v", "a.fill(v)", "a[:] = [v, 1]"]
)
@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64"])
def test_stores(place, dtype):
    store = of_lines("v", f"a = np.zeros(2, np.{dtype})\n{place}\nreturn a")
    for value in (100, 300, -200, 300.5, -0.5, math.nan, math.inf, np.int64(300)):
        try:
            store(value)
        except (OverflowError, ValueError):
            fails_alike(store, value)
        else:
            agrees(store, (value,))


@pytest.mark.parametrize(
    "expression",
    """np.floor_divide(a, b); a % b; a == b; a < b; a << b; np.hypot(a, b); np.arctan2(a, b)
    np.clip(a, b, None); np.clip(a, 1, b); np.clip(a, b * 2.0, 300); np.where(a > b, a, b)
    np.searchsorted(np.sort(a[:, 0]), b); np.searchsorted(np.sort(a[:, 0]), b, "right")""".replace(
        "\n    ", "; "
    ).split("; "),
)
def test_numpys_functions_of_pairs(expression):
    pairs = [*((each, each) for each in DTYPES), ("i1", "u1"), ("i8", "u8"), ("u8", "i1")]
    cases = [(extremes(a)[:, None], extremes(b)) for a, b in pairs]
    cases += [(extremes(a)[:, None], b) for a in ("u1", "u8", "f4") for b in (300, -1, 2.5)]
    assert_alike_on(expression, cases)


@pytest.mark.parametrize(
    "expression",
    """np.round(a, 1); np.round(a // 4, -1); np.round(a, len(a) - len(a[1:])); np.square(a > 0)
    np.median(a[-6:-1]); np.quantile(a[:-1], 1); np.quantile(a[:5] // 4, 0.9)
    np.convolve(a, a[2:4] + 1)
    np.interp([-1, 0, 0.5, 1, 1.5, 2], [0, 1, 2], a[-4:-1]); np.average(a[:5], weights=a[:5] // 1)
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
)
def test_numpys_functions_of_vectors(expression):
    assert_alike_on(expression, [(extremes(each),) for each in DTYPES])


def test_the_median_of_the_largest_floats_is_finite():
    agrees(of_lines("x", "return np.median(x)"), (np.full(3, 1e308),))


@pytest.mark.parametrize(
    "lines", ["return sorted([3.0, x, 1.0])", "e = [3.0, x, 1.0]\ne.sort()\nreturn e"]
)
def test_a_list_with_nan_is_not_sorted_otherwise_than_by_python(lines):
    agrees(of_lines("x", lines), (2.0,))
    with pytest.raises(ValueError, match="NaN has no order"):
        anfer.jit(of_lines("x", lines))(math.nan)


@pytest.mark.parametrize("dtype", ["?", *DTYPES])
@pytest.mark.parametrize("expression", ["a ** 2", "a ** 0.5", "np.power(a, 2)"])
def test_the_powers_for_which_numpy_has_a_shortcut(expression, dtype):
    array = np.array([True, False]) if dtype == "?" else extremes(dtype)
    assert_alike_on(expression, [(array,)])
