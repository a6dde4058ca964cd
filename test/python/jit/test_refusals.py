"""Nothing that a program says is ignored: it works as in CPython, or is an error at its line."""

import dataclasses
import enum
from typing import NamedTuple

import numpy as np
import pytest
from oracle import agrees, agrees_or_refuses, assert_located, fails_alike, of_lines

import anfer

V, M = np.array([3.0, 1.0, 2.0]), np.arange(6.0).reshape(2, 3)

# NumPy or CPython rejects each of these. The argument n is 1.
REJECTED = """
np.searchsorted(v, 1, side="middle"); np.searchsorted(m, 1); np.meshgrid(v, v, indexing="yx")
np.convolve(v, v, "widest"); np.convolve(v, v[:0]); np.sort(v, kind="fastest"); np.copy(v, "Z")
np.clip(v, 0, 1, min=2); np.pad(v, 1, "edge", constant_values=1); np.pad(v, -n)
np.pad(v, (1, 2, 3)); np.pad(m, [(1, 1)] * 3); np.diff(v, -1); np.linspace(0, 1, -n)
np.take(v, v); np.repeat(v, -n); np.repeat(v, [1, 2]); np.repeat(v, [1, -n, 1]); np.bincount(v)
np.unravel_index(6 * n, (2, 3)); np.quantile(v, 1.5 * n); np.quantile(v, -0.1 * n)
np.broadcast_to(m, (n, 3)); np.broadcast_to(m, 3); np.full(3, m); np.full_like(v, m)
np.array(v, np.float32, copy=False); np.array([n], copy=False); np.float64(v, copy=False)
np.linalg.norm(m[None], 2); np.linalg.matrix_power(m, n); np.linalg.cholesky(m); np.linalg.det(m)
np.average(v, weights=v * 0); np.average(v, weights=v[:1]); np.average(m, 1, v[:1])
np.interp(v, v, v[:2]); np.array_split(v, -1); np.roll(m, (1, 2, 3), (0, 1)); np.arange(0, 1, n - 1)
np.delete(v, [True, False]); np.tile(v, -n); np.zeros(-n); np.eye(-n); np.tri(2, 2, 0, "x9")
np.einsum("i,i->k", v, v); np.einsum("ii", m); np.einsum("i->ii", v); np.moveaxis(m, 0, 2)
np.tensordot(m, m.T, 2); np.cov(m[None]); np.diag(m[None]); np.take_along_axis(m, np.array([0]), 1)
np.squeeze(m, 0); np.stack([v, v[:n]]); np.dot(v, v[:n]); np.inner(v, v[:n]); np.vdot(v, v[:n])
math.comb(-n, 1); math.gcd(1.5 * n, 3); math.isqrt(4.0 * n); math.factorial(3.0 * n); round(v)
math.isclose(n, 1, rel_tol=-1.0); {"k": n}.get("j", default=1); [n].copy(1); {"k": n}.keys(1)
print(n, sep=1); np.bincount([n], minlength=-1)
any((x for x in v), 1); format(1.5 * n, "q"); range(1.0 * n); sorted(v, None); +(v > 0)
"""


@pytest.mark.parametrize("expression", REJECTED.strip().replace("\n", "; ").split("; "))
def test_what_python_rejects_is_an_error(expression):
    function = of_lines("v, m, n", f"return {expression}")
    with pytest.raises(Exception):  # noqa: B017
        function(V, M, 1)
    with pytest.raises((anfer.Error, ValueError)) as caught:
        anfer.jit(function)(V, M, 1)
    # Text is formatted once the run has ended.
    if not expression.startswith("format"):
        assert_located(caught.value, function)


@pytest.mark.parametrize(
    "lines", ["u = v[:1].copy(); u += v", "u = v.copy(); u[[0]] = v", "u = np.array(1); u += 0.5"]
)
def test_a_change_that_does_not_fit_its_place(lines):
    fails_alike(of_lines("v", f"{lines}; return u"), V)


UNUSUAL = """
np.pad(m, 1, constant_values=((1, 2), (3, 4))); np.pad(m, (1,), constant_values=(5,))
np.pad(m, np.array([1, 2])); np.repeat(v, [2]); np.ascontiguousarray(v[0]); np.isscalar(None)
np.arange(0.5, 4, 1.5, dtype=int); np.linspace(np.float32(0), 1, 3); np.quantile(np.arange(3), 1)
2.0**53 * n in range(2**53 + 1, 2**53 + 3); 2.0 * n in range(3); math.inf * n in range(3)
np.isclose(np.int8(100), np.int8(101), 0, 0.99999)
np.float64(); np.median(v[:0]); np.linalg.norm(v[:0], np.inf); np.interp(-1, [0, 0, 1], v)
(v.dtype, n); (np.float32,); ("\\0", n); "\\1"; v == None; range(n, 0) == range(0); format(n, "03")
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("expression", UNUSUAL.strip().replace("\n", "; ").split("; "))
def test_an_unusual_argument_has_its_meaning(expression):
    agrees(of_lines("v, m, n", f"return {expression}"), (V, M, 1))


class Plain:
    def __init__(self):
        self.size = 1


class Empty(Plain):
    def __len__(self):
        return 0


class Never(NamedTuple):
    size: int

    def __bool__(self):
        return False


@dataclasses.dataclass
class Noted:
    size: int
    note: int = dataclasses.field(compare=False)


@dataclasses.dataclass
class Doubling:
    hidden: int = dataclasses.field(default=1, kw_only=True)
    size: int = 2

    def __iadd__(self, other):
        return Doubling(self.size + 2 * other)


class Alike(NamedTuple):
    size: int

    def __eq__(self, other):
        return True

    __hash__ = None


class Level(enum.IntEnum):
    OFF = 0
    ON = 1


OBJECTS = {"p": Plain(), "q": Plain(), "e": Empty(), "z": Never(1), "Noted": Noted, "Level": Level}
OBJECTS |= {"Alike": Alike}
# The arguments yes and no are NumPy's flags, for which no code is made anew.
DOUBTFUL = """
[Alike(n)] == [Alike(2)]; "{:{}}".format(n, 3)
p == q; bool(e); not z; Noted(1, 2) == Noted(1, n); n == Level.ON; same == same
str(n) == "1"; f"{n}" != "1"; ("1" if yes else "2") == str(n); not f"{'' if yes else 'x'}"
len({"a": n} if yes else {"b": n}); ({"a": n} if yes else {"b": n}) == {"a": 1}
isinstance({"a": n} if yes else {"b": n}, dict); (True if yes else None) is True
(True if yes else n) is True; v.dtype == (np.float64 if yes else np.int8)
(Level.ON if yes else Level.OFF) == n; bool(Level.ON if no else Level.OFF)
np.searchsorted(v, 3.0, "left" if yes else "right"); format(n, "02" if yes else "03")
np.meshgrid(v, v[:2], indexing="xy" if yes else "ij"); [{"a": n}, {"b": n}][int(no)]
"""


@pytest.mark.parametrize("expression", DOUBTFUL.strip().replace("\n", "; ").split("; "))
def test_a_value_that_only_a_run_knows(expression):
    function = of_lines("v, n, yes, no", f"same = lambda: 1\nreturn {expression}")
    function.__globals__.update(OBJECTS)
    agrees_or_refuses(function, np.sort(V), 1, np.True_, np.False_)


def test_a_class_keeps_its_keywords_and_its_operator_in_place():
    lines = "z, a = Doubling(5), np.zeros(3, np.float32)\nz += 1\na += v\nreturn z, a"
    function = of_lines("v", lines)
    function.__globals__["Doubling"] = Doubling
    agrees(function, (V,))


def test_a_condition_asks_the_class():
    function = of_lines("n", "return not z, (n if e else 7), (1 if p and not e else 2)")
    function.__globals__.update(OBJECTS)
    agrees(function, (1,))


def test_a_local_function_hides_a_builtin():
    agrees(of_lines("v", "any = lambda items: sum(items)\nreturn any(x for x in v)"), (V,))


@pytest.mark.parametrize(
    "expression", ["p * n", "n * p", "p + n", "-p", "p[n]", "np.sum(p)", "np.pad(v, p)", "v[p]"]
)
def test_an_object_is_named_in_the_users_terms(expression):
    fails = of_lines("v, n, p", f"return {expression}, p()")
    with pytest.raises(anfer.Error) as caught:
        anfer.jit(fails)(V, 1, Plain())
    assert_located(caught.value, fails)


@pytest.mark.parametrize(
    ("argument", "kind"),
    [
        *((each, TypeError) for each in (np.ones(1, np.longdouble), np.array(["a"]), {1}, [b"a"])),
        *((each, TypeError) for each in (np.clongdouble(1), np.ma.ones(1), np.datetime64("2020"))),
        (2**64, OverflowError),
        ([2**64] * 9, OverflowError),
    ],
    ids=repr,
)
def test_an_argument_that_no_code_takes(argument, kind):
    function = of_lines("x", "return x")
    with pytest.raises(kind) as caught:
        anfer.jit(function)(argument)
    assert_located(caught.value, function)
