"""Generated code: its kernels for every class of stride, its mathematics, and its limits."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from oracle import OWN_BACKENDS, agrees, assert_alike, fails_alike, of_lines

import anfer
from anfer._native import kernels, toolchain

rng = np.random.default_rng(7)


@pytest.fixture(params=[None, 32, 16], ids=["this machine", "32 bytes", "16 bytes"])
def vectors(request, monkeypatch):
    """Kernels are written as for a machine with narrower vectors and no masks."""
    if request.param is not None:
        monkeypatch.setattr(toolchain, "VECTOR_BYTES", request.param)
        monkeypatch.setattr(toolchain, "HAS_MASKS", False)
        monkeypatch.setattr(toolchain, "HAS_FMA", request.param == 32 and toolchain.HAS_FMA)
    kernels._compiled.cache_clear()
    yield
    kernels._compiled.cache_clear()


def laid_out(shape, dtype):
    """Arrays of one shape, with each class of inner stride."""
    rows, columns = shape
    wide = (rng.standard_normal((rows, 2 * columns)) * 9).astype(dtype)
    repeated = np.broadcast_to(wide[:, :1], shape)
    return [wide[:, :columns], wide[:, columns:][:, ::-1], wide[:, ::2], repeated]


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_kernels_agree_for_all_strides_and_lengths(dtype, vectors):
    lines = """t = np.where(a > b, a - b, a * b)
out[...] = np.maximum(t, b)
return t.sum(), t.max(0), (a + b).min(1), np.sin(a * 0.1) + t, a < b"""
    function = of_lines("a, b, out", lines)
    compiled = anfer.jit(function)
    for shape in ((3, 37), (2, 16), (1, 1), (5, 2), (2, 100)):
        for at, (a, b) in enumerate(
            itertools.product(laid_out(shape, dtype)[::3], laid_out(shape, dtype))
        ):
            got, want = (laid_out(shape, dtype)[at % 3] for _ in "gw")
            assert_alike(
                compiled(a, b, got), function(a, b, want), 1e-4 if dtype == np.float32 else 1e-9
            )
            assert_alike(got, want)


def test_sizes_broadcast_or_fail_in_one_code():
    function = of_lines("a, b", "t = np.exp(a)\nreturn (t + b).sum(0), t")
    shapes = [(3, 4), (1, 4), (3, 1), (1, 1)]
    pairs = [*itertools.product(shapes, repeat=2), ((1, 4), (0, 4)), ((0, 1), (1, 4))]
    compiled = agrees(function, *[tuple(map(rng.standard_normal, pair)) for pair in pairs])
    assert compiled.compilations == 1
    fails_alike(function, np.ones((3, 4)), np.ones((2, 4)))


def test_threads_share_large_loops():
    lines = "a[1:] = np.tanh(a[:-1] + b)\nreturn a.sum(0), (a * b).max(1), (2 * a) @ b, a.T * 2"
    agrees(of_lines("a, b", lines), (rng.standard_normal((1201, 1003)), rng.standard_normal(1003)))


def test_one_code_runs_on_several_threads():
    function = of_lines("a", "for _ in range(20): a[1:] = np.cos(a[:-1])\nreturn a")
    compiled = anfer.jit(function)
    arrays = [np.arange(300.0)[:: step or 1] for step in range(-4, 4)]
    wanted = [function(each.copy()) for each in arrays]
    with ThreadPoolExecutor(4) as pool:
        assert_alike(list(pool.map(compiled, arrays)), wanted)


def test_a_chain_needs_no_temporaries_and_trips_reuse_memory():
    x = np.ones(10_000)
    chain = anfer.jit(lambda x: np.sum(np.sqrt(x * x + 1) / (x[::-1] + 2)))
    assert chain.peak_bytes(x) < 1000
    loop = anfer.jit(of_lines("x", "for _ in range(50): x = 0.5 * x + np.sin(x)\nreturn x"))
    assert loop.peak_bytes(x) <= 2 * x.nbytes


RANGES = {"exp": 700, "log": 1e300, "sin": 1e12, "cos": 1e12, "tanh": 30, "arctan": 1e20}
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, -1e-310, 1e308, -745.0, 709.7, 710.0, 1.0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", RANGES)
def test_vector_functions_are_within_four_units_in_the_last_place(name, dtype):
    limit = (
        min(RANGES[name], 80 if name == "exp" else 1e30) if dtype == np.float32 else RANGES[name]
    )
    sizes = np.concatenate(
        [np.geomspace(1e-20, limit, 600), rng.uniform(0, 3, 900), np.pi / 2 * np.arange(1, 50)]
    )
    x = (sizes if name == "log" else sizes * rng.choice([-1, 1], len(sizes))).astype(dtype)
    compiled = anfer.jit(of_lines("x", f"return np.{name}(x)"))
    with mpmath.workprec(120):
        exact = [getattr(mpmath, name.replace("arc", "a"))(float(each)) for each in x]
        errors = [
            abs(float(got) - want) / float(np.spacing(abs(dtype(want))))
            for got, want in zip(compiled(x), exact, strict=True)
        ]
    assert max(errors) <= 4
    with np.errstate(all="ignore"):
        special = np.array(SPECIAL).astype(dtype)
        got, want = compiled(special), getattr(np, name)(special)
    np.testing.assert_allclose(got, want, rtol=4 * np.finfo(dtype).eps, atol=0)
    assert np.array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def test_arithmetic_is_not_reordered_or_contracted():
    a, b = rng.standard_normal((2, 1000))
    function = of_lines("a, b", "return (a * b - b * a) + (a + 1e16 - 1e16) + a / 3 * b - a")
    assert np.array_equal(anfer.jit(function)(a, b), function(a, b))


def test_an_unused_division_by_zero_fails_before_later_writes():
    x = np.arange(20)
    with pytest.raises(ZeroDivisionError):
        anfer.jit(of_lines("x", "7 % x\nx[0] = 1"))(x)
    assert x[0] == 0


def test_deep_recursion_goes_on_in_the_vm():
    def depth(n, x):
        if n == 0:
            return 0
        x[n % 2] += 1
        return 1 + depth(n - 1, x)

    x = np.zeros(2)
    assert anfer.jit(depth)(300_000, x) == 300_000 and x.tolist() == [150_000, 150_000]


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_products_of_any_strides(dtype, backend):
    function = of_lines(
        "a, b", "return a @ b, a @ b[:, 0], a[0] @ b, a @ a.T, b.T @ b, a[0] @ b[:, 0]"
    )
    compiled = anfer.jit(function, backend=backend)
    for m, k, n in ((9, 13, 7), (1, 70, 5), (70, 1, 3), (40, 3, 1), (2, 2, 2), (3, 0, 2)):
        for a, b in itertools.product(laid_out((m, k), dtype)[:3], laid_out((n, k), dtype)[::2]):
            for pair in ((a, b.T), (np.asfortranarray(a), b.T.copy())):
                assert_alike(
                    compiled(*pair), function(*pair), 1e-3 if dtype == np.float32 else 1e-9
                )


def test_without_llvm_and_blas_the_answers_are_the_same(tmp_path):
    (tmp_path / "bare.py").write_text(
        """import sys
sys.modules["llvmlite"] = None
import numpy as np, anfer, anfer._compilers
anfer._compilers.use_numpys_blas = lambda: None
def f(a):
    a[1:] += a[:-1]
    s = a @ a.T + np.eye(9)
    return np.linalg.cholesky(s) + np.linalg.solve(a, s) + abs(np.linalg.inv(a + 1j * s))
a = np.random.default_rng(0).standard_normal((9, 9))
np.testing.assert_allclose(anfer.jit(f)(a.copy()), f(a), rtol=1e-9)
assert "anfer._native.generator" not in sys.modules
"""
    )
    done = subprocess.run([sys.executable, tmp_path / "bare.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["cholesky", "inv"])
def test_a_matrix_without_factors(name):
    with pytest.raises(np.linalg.LinAlgError):
        anfer.jit(of_lines("a", f"return np.linalg.{name}(a)"))(np.ones((3, 3)))


@pytest.mark.parametrize(
    "body",
    [
        "while n > 0: n = n % 7 + 1",
        "while n > 0: x[:] = np.sin(x)",
        "def two(k): return 1 if k == 0 else max(two(k - 1), two(k - 1 + n // 9))|two(90 * n)",
    ],
)
def test_ctrl_c_stops_generated_code(body, tmp_path):
    (tmp_path / "endless.py").write_text(
        f"""import signal, threading, numpy as np, anfer
@anfer.jit
def f(n, x):
    {body.replace("|", chr(10) + "    ")}
f(0, np.ones(1000000))
signal.signal(signal.SIGINT, signal.default_int_handler)
threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
try:
    f(1, np.ones(1000000))
except KeyboardInterrupt:
    print("stopped")
"""
    )
    done = subprocess.run(
        [sys.executable, tmp_path / "endless.py"], capture_output=True, text=True, timeout=60
    )
    assert done.stdout == "stopped\n", done.stderr
