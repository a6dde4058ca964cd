"""Past a budget, a program may be refused. It never gives something else."""

import pytest
from oracle import LOW_BUDGETS, agrees, agrees_or_refuses, budgets, of_lines

from anfer._jit import compiler


def nested(depth, lines):
    loops = "".join(
        f"{'    ' * at}for i{at} in range(n if {at} == 0 else 1 % n):\n" for at in range(depth)
    )
    inner = "".join(f"{'    ' * depth}{line}\n" for line in lines.split("|"))
    return of_lines("n", f"total, m = 0, np.eye(2)\n{loops}{inner}return total")


# A constant decides what each of these does.
BODIES = [
    "for k in range(n, 0, -1): total += k",
    "for k in range(1, 9, 3): total += k",
    "total += sum(k for k in range(5, n, -2))",
    "for k, v in enumerate((1, 2.0)): total += k * int(v)",
    "total += int(m.sum(0)[1]) + int(2**-1 * 4)",
    "total += int(np.round(np.array([2**53 + 1]), 0)[0] % 2)",
    "total += int(round(2.675, 2) * 1000) + (2**53 + 1 > 2.0**53)",
    "k = 3|for _ in range(n): total += str(k) == '3'",
    "k = 300|for _ in range(n): total += int(np.where(m > 0, np.uint8(1), k)[0, 1])",
]


@pytest.mark.parametrize("body", BODIES)
def test_constants_are_followed_into_twelve_loops(body):
    agrees(nested(12, body), (2,))


@pytest.mark.parametrize("low", LOW_BUDGETS, ids=str)
@pytest.mark.parametrize("body", BODIES)
def test_forgotten_constants_change_no_result(body, low):
    with budgets(low):
        has_agreed = agrees_or_refuses(nested(2, body), 2)
    assert has_agreed or body not in BODIES[:3]


def test_calls_with_too_many_constants_forget_them():
    steps = "".join(
        f"def g{at}(k, n): return g{at + 1}(2 * k, n) if n > {at} else g{at + 1}(2 * k + 1, n)\n"
        for at in range(16)
    )
    last = "def g16(k, n): return k + sum(range(n, 0, -2))\n"
    with budgets(max_contexts=20_000):
        agrees(of_lines("n", f"{steps}{last}return g0(1, n)"), (5,))


def test_a_new_type_late_in_a_long_recursion_stays_itself():
    lines = """def g(k, v, again):
    if k > 0: return g(k - 1, v, again)
    if again: return g(0, 2**53 + n, False)
    return v + 1
return g(100, 0.5, True)"""
    agrees(of_lines("n", lines), (0,))


@pytest.mark.parametrize("count", [3, 17, 201])
def test_integers_among_many_floats_stay_exact(count):
    lines = f"""items = [0.5 if k else 2**53 + n for k in range({count})]
results = [(v + 1, -v * 3, v // 2, v % 10, abs(v) - 0.5, int(v)) for v in items]
return results, [v > 2.0**53 for v in items], max(items) != 2.0**53"""
    agrees(of_lines("n", lines), (1,))


def test_threads_change_no_result(monkeypatch):
    lines = "".join(f"    x = x * {k} % 7 + {{'k': k, 'j{k}': 1}}['k']\n" for k in range(1, 20))
    calls = " + ".join(f"mix(n, {k})" for k in range(60))
    function = of_lines("n", f"def mix(x, k):\n{lines}    return x\nreturn {calls}")
    for threads in (1, 2):
        monkeypatch.setattr(compiler, "THREADS", threads)
        agrees(function, (3,))
