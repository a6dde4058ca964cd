"""Two names for one object: a change is seen through both as in CPython, or is refused."""

import ast
import dataclasses

import numpy as np
import pytest
from oracle import agrees, agrees_or_refuses, of_lines
from test_numpy import ARGUMENTS, OTHERS, SMOOTH

import anfer

START = """a, m = np.arange(3.0), np.ones((3, 3))
l, d = [a, np.ones(3)], {"k": a}
"""
# Each may be `a`, `m` or a part of them. The argument n is 1.
SHARED = """
np.float64(a)
np.diff(a, 0)
np.diff(a, n - 1)
np.diff(a, n=0)
np.diff(*(a, 0))
np.linalg.matrix_power(m, 1)[0]
np.linalg.matrix_power(m, n)[0]
sum([], a)
sum(l[: n - 1], start=a)
math.prod([], start=a)
(lambda v: np.float64(v))(a)
(lambda v=a: v)()
np.array(a, copy=None)
np.array(a, copy=False)
a.astype(float, copy=False)
operator.add(l, l)[0]
operator.mul(l, 1)[0]
operator.or_(d, {})["k"]
sum([l], [])[0]
dict(**d)["k"]
dict([("k", a)])["k"]
l[slice(1)][0]
list(enumerate(iterable=l))[0][1]
list(itertools.chain(m))[0]
list(itertools.pairwise(l))[0][0]
np.broadcast_to(a, 3)
np.diagonal(m)
np.einsum("ii->i", m)
"""


@pytest.mark.parametrize("expression", SHARED.strip().splitlines())
@pytest.mark.parametrize("change", ["b[0] = 7", "b += 7", "a[0] = m[0, 0] = 7"])
def test_a_result_that_may_be_an_argument(expression, change):
    function = of_lines("n", f"{START}b = {expression}\n{change}\nreturn a, m, b")
    try:
        function(1)
    except ValueError:  # NumPy's result is read-only.
        with pytest.raises(anfer.Error):
            anfer.jit(function)(1)
    else:
        agrees_or_refuses(function, 1)


@pytest.mark.parametrize(
    "expression",
    """np.float32(a); np.diff(a); np.diff(a, 2); np.diff(a, n); np.linalg.matrix_power(m, n + 1)
    sum(l); sum(l, a); math.prod(l, start=a); np.array(a, copy=True); a.astype(float, copy=True)
    np.copy(a, "C"); np.clip(a, None, None); np.round(a)""".replace("\n", ";").split(";"),
)
def test_a_result_that_is_a_copy_may_be_changed(expression):
    agrees(of_lines("n", f"{START}b = {expression}\nb[0] = 7\nreturn a, m, b"), (1,))


HIDDEN_ALIASES = """
def g(v=a): return v[0]|a[0] = 7|return g()
g = lambda *, v=l: len(v)|l.append(a)|return g()
def keep(h): return a|@keep|def g(): pass|g[0] = 7|return a
e = []|e.extend(m)|m[0, 0] = 7|return e
e = []|e += m|m[0, 0] = 7|return e
e = [a * 1]|e[:] = m|m[0, 0] = 7|return e
e = {}|e.update(k=a)|a[0] = 7|return e
e = {}|e.update([("k", a)])|a[0] = 7|return e
e = [m, [m]]|e[0][0] = 7|return e
e = {"p": [m], "q": 0}|e["q"] = e["p"][0]|e["p"][0][0] = 7|return e
e = list(itertools.chain([m], [m]))|e[0][0] = 7|return e
e = list(itertools.product([m], [1, 2]))|e[0][0][0] = 7|return e
e = [1, 2, 3]|return e + [e.pop()]
e = [1, 2, 3]|return {"whole": e, "last": e.pop()}
e = [[1, 2, 3]]|return e[0] + [e[0].pop()]
e = [1, 2, 3]|return (lambda p, q: len(p))(e, e.pop())
e = [1, 2, 0]|return e[e.pop() - 1]
e = [1, 2, 2]|return e.count(e.pop())
e = [1, 2]|e[:][0] = 7|return e
e = [2, 1]|e[:].sort()|return e
e = np.split(np.zeros(3), [2, 1])|e[0][1] = 7|return e
e = [1]|e.append(e)|return len(e[1])
n += (n := 5)|return n
z = np.zeros(())|y = z|z += 1|return y
z = np.array(n, np.float32)|y = z|z[()] = 7|return y
z = a[0, ...]|z += 7|return a
z = np.where(True, 1, 2)|y = [z]|z *= 7|return y
z = a[:1].reshape(())|z += 7|return a
"""


@pytest.mark.parametrize("lines", HIDDEN_ALIASES.strip().splitlines())
def test_a_second_way_to_an_object(lines):
    agrees_or_refuses(of_lines("n", START + lines.replace("|", "\n")), 1)


KEPT_MEANINGS = """
a[[0, 1]][0] = 7|a[a > 0][0] += 7|m[[0]].fill(7)|return a, m
e = np.split(np.zeros(3), [1, 2])|e[0][0] = 7|return e
m[1:][0] = 7|m[0][1:] += 7|return m
e = [1, 2, 3]|e[-2] += e.pop()|return e
e = [1, 2, 3]|return e[-1] + e.pop(), max(e) * e.pop(), np.add(len(e), e.pop())
e = {"p": 1, "q": 2}|t = 0|for v in e.values(): e["q"] = 7; t += v|return t
e = {"p": 1, "q": 2}|for k, v in e.items(): e[k] = v * 2|return e
z = np.zeros((), np.float32)|z += np.float64(0.1)|return z, isinstance(z, np.ndarray)
z = a[0]|y = z|z += 1|return y, z, a
z = np.zeros(())[()]|y = z|z += 1|return y, z
"""


@pytest.mark.parametrize("lines", KEPT_MEANINGS.strip().splitlines())
def test_a_change_that_compiled_code_can_keep(lines):
    agrees(of_lines("n", START + lines.replace("|", "\n")), (1,))


def test_an_argument_without_axes_is_the_callers():
    function = of_lines("x", "x += 1\nreturn x")
    agrees(function, (np.float64(1),))
    x = np.array(1.0)
    assert anfer.jit(function)(x) == x == 2


@dataclasses.dataclass
class Keeper:
    data: np.ndarray

    def mean(self):
        return self.data

    def copy(self):
        return self.data

    def __add__(self, other):
        return other

    def __neg__(self):
        return self.data

    def __getitem__(self, other):
        return other

    def __mul__(self, other):
        return self.data * other


@pytest.mark.parametrize("expression", ["k.mean()", "k.copy()", "k + a", "-k", "k[a]"])
def test_a_users_method_with_a_builtins_name(expression):
    lines = f"a = np.zeros(3)\nb = {expression}\nb[0] = 7\nreturn a, k.data"
    agrees_or_refuses(of_lines("k", lines), Keeper(np.ones(3)))


def test_a_users_operator_does_not_forbid_other_changes():
    lines = "a = k.data * 2\nb = k * 3\na[0] = b[0] = 7\nreturn a, b"
    agrees(of_lines("k", lines), (Keeper(np.ones(3)),))


# A kernel that has nothing to do may hand its operand back.
IDLE = """
np.concatenate([v]), np.stack([v]), np.vstack([m]), np.hstack([v]), np.column_stack([m])
np.tile(v, 1), np.repeat(v, 1), np.roll(v, 0), np.pad(v, 0), np.pad(v, 0, "edge"), np.append(v, [])
np.sum(v, ()), np.mean(v, ()), np.max(v, ()), np.prod(v, ()), v[None].sum(0), v[None].cumsum(0)
np.full(4, v), np.full_like(v, v), np.clip(v, None, None), np.where(True, v, v), np.positive(v)
np.take(v, range(4)), v[[0, 1, 2, 3]], v[v == v], np.delete(v, []), m[[0]], np.sort(v[:1])
np.floor(i), np.round(i), np.nan_to_num(i), np.trunc(i), np.triu(m, -9), v.flatten(), v**1, v + 0
np.stack([v for _ in range(n - 1)]), np.concatenate([v for _ in range(n - 1)]), np.array([v])
np.array(v), v.astype(float), np.meshgrid(v)[0], np.diag(v[:1]), np.kron(v, 1), np.dot(v, 1)
np.take(m, 0, 0), np.median(v[None], 0), np.quantile(v[None], 0, 0), np.add.reduce(v[None])
-(-v), -(-(-(-v))), (-(-v))[1:], ~~i, np.where(v > 0, v, v), v * np.ones(()), np.ones(4) * v
i.astype(np.int64).astype(i.dtype), m.T.copy().T, v / np.array(1.0), -(-m.T).T
"""


def expressions_of(text):
    items = (item for line in text.splitlines() if line for item in ast.parse(line + ",").body)
    return [ast.unparse(each) for item in items for each in item.value.elts]


def arrays_in(value):
    if isinstance(value, tuple | list):
        return [array for each in value for array in arrays_in(each)]
    return [value] if isinstance(value, np.ndarray) else []


def are_shared(result, arguments):
    return any(np.shares_memory(a, b) for a in arrays_in(result) for b in arrays_in(arguments))


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
def test_every_function_shares_memory_only_where_numpys_does():
    """Where NumPy's does, the result sees a change to the argument, or that is refused."""
    faults = []
    for expression in expressions_of(SMOOTH + OTHERS + IDLE):
        used = {each.id for each in ast.walk(ast.parse(expression)) if isinstance(each, ast.Name)}
        names = [name for name in ARGUMENTS if name in used]
        given = [ARGUMENTS[name] for name in names]
        function = of_lines(", ".join(names), f"return ({expression},)")
        if not arrays_in(result := function(*given)):
            continue
        if not are_shared(result, given):
            # With an item assignment, arrays are places in memory and no longer values.
            writing = of_lines(", ".join(names), f"np.ones(1)[0] = 0\nreturn ({expression},)")
            for each in (function, writing):
                faults += [expression] * are_shared(anfer.jit(each)(*given), given)
            continue
        name = next(name for name in names if are_shared(result, ARGUMENTS[name]))
        lines = f"{name} = {name}.copy()\nr = ({expression},)\n{name}[...] = 0\nreturn r"
        agrees_or_refuses(of_lines(", ".join(names), lines), *given)
    assert faults == []
