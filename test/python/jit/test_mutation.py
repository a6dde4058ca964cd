"""Arguments, views and second names are changed in place, as in NumPy."""

import os
import random

import numpy as np
import pytest
from oracle import (
    BACKENDS,
    OWN_BACKENDS,
    agrees,
    assert_alike,
    assert_located,
    defined,
    fails_alike,
    gradient_agrees,
    observed,
    of_lines,
)

import anfer

M, V = np.arange(20.0).reshape(4, 5) - 7, np.array([3.0, -1.0, 4.0, 1.0, -5.0])

# Each changes the matrix m or the vector v, which are arguments. The argument n is 1.
CHANGES = """
m += 1|v *= m[0]|return m
b = m|m[0] = 1|return b
for row in m: row[n] = 1|for row in m.T: row /= 2
h = []|for _ in range(3): v += 1; h.append(v)|return h
y = (lambda a: a.T)(m)|y[0] = 2|return y
def first(): return v[0]|peek = [first]|v[0] = 9|return peek[0]()
def clear(a, k): a[k] = 0|clear(m, 0)|clear(m.T, n)|clear(v, slice(2, None))
m[0], m[1] = m[1], m[0]
y = v.astype(float, copy=False)|y[0] = 2|np.asarray(m)[1] = 3
v[1:] = v[:-1]|m[::-1] += m|m[:, n] = m[:, 0] * m[:, 2]|m[:4, :4] = m[:4, :4].T
v[:-1] += 2 * v[1:]|v[:] = v[::-1] - v[0]|m -= m[n]|m /= m[:, :1] + 0.5
y = v * 2|z = y + v|v[0] = 100|return y, z
y = np.zeros(5)|z = y + 1|y[n] = 4|w = y.copy()|y[0] = 1|return y, z, w
x = v[0]|f = v.astype(np.float32)|g = f[0]|v[0] = f[0] = 8|return x, g
a, b = m[0], m[1]|for _ in range(3): a += b; a, b = b, a|return a
m.reshape(-1)[::3] = 0|m.ravel()[n] = 5|m.T.ravel()[0] = 6|m[:, ::2].reshape(-1)[0] = 7
m[::2].reshape(2, 5, 1)[1] = 4|m.T.reshape(5, 2, 2)[n, 0] = 3|np.ascontiguousarray(m.T)[0] = 2
m[m > 0] = 0|v[v < 2] = v[v < 2] ** 2|m[m[:, 0] < -5] += 1
m[[0, 2], [1, 3]] = 9, 8|m[:, [0, 0]] += 1|m[[1], 1:3] = v[:2]|v[np.array([[0], [1]])] = 2
k = np.array([1, 2, 0])|k[k] = k[::-1]|t = k > 0|t[t] = False|return k, t
np.multiply(v, v, v)|w = np.add(m, v, out=m)|w[0] = 0|np.sum(m, 0, out=v)
np.matmul(m[:, :4], m, out=m)|np.clip(v, 0, 2, out=v)|np.logical_not(v, v)
d = np.diagonal(m, n)|b = np.broadcast_to(v, (2, 5))|m[0, 1] = v[0] = 50|return d, b
z = m[0, 0, ...]|z += 5|y = np.array(2.0)|w = y|y *= 2|return z, w
v[0, ...] = 1|v[..., n] += 2|m[n, ..., 2] = v[:1]|m[0, 0, ...] *= abs(v[4])
t = 0|for row in m: t = row|t[0] = 9
y = m[np.array(1)]|y[0] = 9|y = np.take(m, 0, 0)|y[0] = 9|m[[0]][0] = 9
v.sort()|m[n].fill(3)|np.fill_diagonal(m, 2)|np.add.at(v, [0, 0], 1)
p = {"w": v, "b": [m]}|p["w"] -= 1|p["b"][0][n] *= 2|for a in np.split(m, 2): a[0] = 1
y = m * 2|y.shape = -1|y[n] = 0|return y
def up(): v[0] += 9; return 1|v[0] += up()|v[:2] += up()|v[[0, 1]] -= up()|v[v > 0] *= up()
def total(k): m[0][0] += total(k - 1) if k else 1; return m[0, 0]|return total(3 * n)
z = v * 1j|def bump(): z[0] += 9; return 1|z[0] += bump()|v[0] += np.add(v, 1, out=v)[1]|return z
for k in (k for k in range(len(v)) if m[0, k] < -4): v[k] = 0|for x in list(map(abs, v)): v[-1] += x
m[0] = m[None, 1:2]|v[...] = [1, 2, 3, 4, n]|m.T[0] = 7|m[:, None][n] = 0
"""


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("lines", CHANGES.strip().splitlines(), ids=lambda text: text[:32])
def test_a_change_is_seen_everywhere(lines, backend):
    agrees(of_lines("m, v, n", lines.replace("|", "\n")), (M, V, 1), backend=backend)


LAYOUTS = {
    "the same array": lambda a: (a[0], a[0]),
    "shifted": lambda a: (a[0, 1:], a[0, :-1]),
    "reversed": lambda a: (a[0], a[0, ::-1]),
    "columns": lambda a: (a[:, 1], a[:, 2]),
    "a row and a column": lambda a: (a[1, :4], a[:, 1]),
    "transposed": lambda a: (a[:, :4], a[:, :4].T),
    "steps": lambda a: (a[::2, ::-2], a[1::2, ::2]),
    "other types": lambda a: (a[0].view(np.int64)[:2].view(np.float64), a[0].view(np.int32)[1:4:2]),
}


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("views", LAYOUTS.values(), ids=LAYOUTS)
def test_arguments_that_overlap_and_have_strides(views, backend):
    function = of_lines("x, y", "x += 2 * y\nx[0] = 1\nreturn y * 1")
    got, want = M.copy(), M.copy()
    assert_alike(anfer.jit(function, backend=backend)(*views(got)), function(*views(want)))
    assert_alike(got, want)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_results_share_what_numpys_do(backend):
    function = of_lines("x", "y = x * 2\nreturn x, x[1:, ::-2].T, y, y[0]")
    x = M.copy().T
    same, view, made, row = anfer.jit(function, backend=backend)(x)
    assert same is x and np.shares_memory(view, x) and np.shares_memory(made, row)
    assert_alike((view, made, row), function(x)[1:])


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_column_costs_a_column(backend):
    function = of_lines("x, k", "x[:, k] = x[:, 0] * 2\nx[[1, 2], [k, 0]] = 3")
    x = np.ones((500, 1000))[:, ::2]
    assert anfer.jit(function, backend=backend).peak_bytes(x, 3) < 4 * x[:, 0].nbytes
    assert x[0, 3] == 2 and x[1, 3] == 3


@pytest.mark.parametrize(
    "lines",
    [
        "np.broadcast_to(v, (2, 5))[0] = 1",
        "np.diagonal(m)[0] = 1",
        "v[n + 4] = 1",
        "v[0, ..., ...] = 1",
        "m[:, n] = v",
        "v[:n] += v",
        "v[v > 0] = m[0]",
        "v[[0, 5 * n]] = 1",
        "np.arange(3)[:] += 0.5",
        "(v,)[0] += 1",
        "np.sum(m, 0, out=m)",
    ],
)
def test_a_change_that_numpy_refuses(lines):
    fails_alike(of_lines("m, v, n", lines), M.copy(), V.copy(), 1)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_an_array_that_cannot_be_written(backend):
    function, frozen = of_lines("x", "x[0] = 1"), V.copy()
    frozen.flags.writeable = False
    for array in (frozen, V.astype(">f8")):
        with pytest.raises(ValueError, match="read-only") as caught:
            anfer.jit(function, backend=backend)(array)
        assert_located(caught.value, function)
        assert array[0] == V[0]


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_failed_run_leaves_its_earlier_writes(backend):
    x = np.zeros(3)
    with pytest.raises(IndexError):
        anfer.jit(of_lines("x", "for k in range(9): x[k] = k"), backend=backend)(x)
    assert x.tolist() == [0, 1, 2]


def test_a_shape_is_not_assigned_where_a_second_name_may_see_it():
    for lines in ("m.shape = 20", "y = m * 2\nz = y\ny.shape = 20\nreturn z"):
        function = of_lines("m", lines)
        with pytest.raises(anfer.Error, match="reshape") as caught:
            anfer.jit(function)(M)
        assert_located(caught.value, function)


@pytest.mark.parametrize(
    "lines",
    [
        "for k in (k for k in range(4) if v[k] > 0): v[k + 1] = 1",
        "for k, x in enumerate(x * 2 for x in v[1:]): v += x",
        "for k in filter(lambda k: v[k] > 0, range(4)): v.fill(0)",
        "for x in map(abs, v): v[-1] += x",
        "for x, y in itertools.pairwise(v): v[2] += x",
    ],
)
def test_a_loop_cannot_change_what_its_generator_reads(lines):
    function = of_lines("v", lines)
    with pytest.raises(anfer.Error, match="would miss this change to 'v'") as caught:
        anfer.jit(function)(V.copy())
    assert_located(caught.value, function)


def loss(w, x):
    scaled = w.copy()
    scaled[0] *= 2
    return np.sum(np.sin(scaled[::-1] * x))


def test_a_gradient_inside_a_program_that_changes_its_arguments():
    def train(w, x):
        for _ in range(3):
            slope = anfer.grad(loss)(w, x)
            slope[0] = 0
            w -= 0.1 * slope

    got, want = V.copy(), V.copy()
    gradient_agrees(loss, V, M[0])
    anfer.jit(train)(got, M[0])
    train(want, M[0])
    assert_alike(got, want)


def test_a_gradient_through_a_shared_change_is_refused_at_its_line():
    function = of_lines("x, y", "z = x * y\ny[0] = 0\nreturn z.sum()")
    with pytest.raises(anfer.Error, match=r":3:.*no-derivative"):
        anfer.grad(function)(V, V.copy())


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_row_takes_a_crossing_column_as_it_was(backend):
    got, want = M[:, :4].copy(), M[:, :4].copy()
    anfer.jit(of_lines("m", "m[1] = m[:, -1]"), backend=backend)(got)
    # Without the copy, NumPy reads an element that it has already changed.
    want[1] = want[:, -1].copy()
    assert_alike(got, want)


def test_shapes_are_analysed_through_changes():
    function = of_lines("x, y", "x[1:] = y\nreturn x.T")
    report = anfer.analyze(function, "f32[n, 3]", "f32[m, 3]")
    assert report.outputs["result"].shape == (3, "n")
    assert report.violated({"n": 4, "m": 2}) and not report.violated({"n": 4, "m": 3})


# A Square, a Line and a Number are of the size n. The lower-case ones are variables.
PARTS = {
    "S": ["{s}", "{s}.T", "{s}[::-1]", "{s}[:, ::-1]", "({S} + {S})", "({S} * {L})", "np.sin({S})"],
    "L": ["{l}", "{s}[k]", "{s}[:, -k]", "{l}[::-1]", "({L} - {N})", "{S}.mean(0)", "{S}.max(1)"],
    "N": ["{l}[k]", "{s}[k, 0]", "0.5", "np.cos({L} @ {L})", "{S}.mean()", "k"],
    "T": ["{s}", "{s}.T", "{s}[::-1]"],
    "U": ["{l}", "{s}[k]", "{s}[:, k]", "{l}[::-1]"],
}
PARTS["S"] += [
    "{s}.copy()",
    "np.where({S} > {L}, {S}, {N})",
    "np.tanh({S} @ {S})",
    "np.zeros((n, n))",
]
PARTS["S"] += ["np.outer({L}, {L})", "({S} if {N} > 0.123 else {S})", "half({S})"]
PARTS["L"] += ["np.tanh({S} @ {L})", "np.tanh({L} @ {S})", "np.ones(n)", "{l}[np.arange(n) // 2]"]
STATEMENTS = [
    *["{s} = {S}", "{l} = {L}", "{s} = {T}", "{l} = {U}", "{s}, {s} = {S}, {S}"],
    *["{T}[:] = {S}", "{T}[1:] = {S}[:-1]", "{T}[:, :k] += {S}[:, :k]", "{s} *= 0.5", "{s} -= {L}"],
    *["{U}[:] = {L}", "{U}[k] = {N}", "{l} += {N}", "{U}[::2] = {N}", "{s}[{s} > 0.123] = {N}"],
    *["half({T})", "np.add({S}, {L}, out={s})", "x = {N} * 1.0"],
]
START = """def half(a):
    a *= 0.5
    return a.T
def f(s0, s1, l0, l1):
    n, k, x = len(l0), 0, 0.0
"""


def random_program(seed):
    choose = random.Random(seed)

    def filled(template, depth=0):
        class Parts(dict):
            def __missing__(self, kind):
                if kind.islower():
                    return f"{kind}{choose.randrange(2)}"
                return filled(choose.choice(PARTS[kind][: 3 if depth > 1 else None]), depth + 1)

        return template.format_map(Parts())

    def block(depth):
        lines = []
        for _ in range(choose.randint(2, 5 - depth)):
            if depth < 2 and choose.random() < 0.2:
                head = choose.choice(["for k in range(min(n, 2)):", "if {N} > 0.123:"])
                lines += [filled(head), *block(depth + 1)]
            else:
                lines.append(filled(choose.choice(STATEMENTS)))
        return ["    " + line for line in lines]

    return START + "\n".join(block(0)) + "\n    return s0, s1, l0, l1, x + 0.0 * s0[0, 0]\n"


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_random_programs_of_views_and_writes(backend):
    first = int(os.environ.get("ANFER_FIRST_SEED", "0"))
    for seed in range(first, first + int(os.environ.get("ANFER_PROGRAMS", "120")) // 2):
        print(f"seed {seed}\n{random_program(seed)}")
        function = defined(random_program(seed))
        compiled = anfer.jit(function, backend=backend)
        for size in (11, 1, 3):
            got, want = (np.random.default_rng(seed).standard_normal((3, size, size)) for _ in "gw")
            given, own = ((a[0], a[1].T, a[2, 0], a[seed % 3, :, -1]) for a in (got, want))
            assert_alike(observed(compiled, given), observed(function, own), 1e-7)
            assert_alike(got, want, 1e-7)
