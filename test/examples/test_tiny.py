"""The small language of examples/tiny, against the same programs run in Python."""

import random
import re
import subprocess

import pytest
from support import ANFER, ROOT

TINY = ANFER.parent / "examples" / "bin" / "tiny"


def tiny(path, argument, threads=1):
    command = [TINY, path, str(argument), str(threads)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stdout


def test_the_example_warns_drops_checks_and_runs():
    path = ROOT / "examples" / "tiny" / "squares.tiny"
    output = tiny(path, 7)
    assert "squares.tiny:3:16: warning: the index 100 is outside an array of length 100" in output
    assert re.findall(r":(\d+):\d+: note: in (\w+)\(", output) == [("4", "at"), ("8", "last")]
    # The check that always fails stays, and so does that of the input.
    assert re.search(r"bounds checks: \d\d, of which 2 stay", output)
    assert output.endswith(f"\n{sum(i * i for i in range(100)) + 49}\n")
    assert "squares.tiny:3:16: error: the index 100 is out of range" in tiny(path, 100)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1:1: error: expected a 64-bit integer"),
        ("let a = 1;\n a + b", "2:6: error: expected a 64-bit integer or a known name"),
        ("1 + array(2, 0)", "1:1: error: wrong operands for Plus"),
        ("def f(x) = x; f(1, 2)", "takes 1 argument"),
        ("(" * 10_000, "nested too deeply"),
        ("9223372036854775807 + input", "overflows"),
    ],
    ids=range(6),
)
def test_faults_have_their_place(tmp_path, text, message):
    (tmp_path / "bad.tiny").write_text(text)
    assert message in tiny(tmp_path / "bad.tiny", 1)


def expression(rng, names, depth):
    """One integer expression, in the language and in Python."""
    if depth == 0:
        return (rng.choice([*names, *names, str(rng.randrange(6))]),) * 2
    kind = rng.choice(["+", "-", "*", "index", "index", "if", "if", "fold"])
    inner = [*names, "i", "s"] if kind == "fold" else names
    (a, x), (b, y) = (expression(rng, names, rng.randrange(depth)) for _ in range(2))
    (c, z), (d, w) = (expression(rng, inner, depth - 1) for _ in range(2))
    return {
        "index": (f"at(data, {a})", f"at(data, {x})"),
        "if": (f"(if {a} < {b} then {c} else {d})", f"({z} if {x} < {y} else {w})"),
        "fold": (f"fold({a}, 8, {b}, fn(s, i) {c})", f"fold({x}, 8, {y}, lambda s, i: {z})"),
    }.get(kind, (f"({a} {kind} {c})", f"({x} {kind} {z})"))


PRELUDE = """def fold(i, n, s, f) = if i < n then fold(i + 1, n, f(s, i), f) else s;
def at(a, i) = a[i];
let data = fold(0, 8, array(8, 0), fn(a, i) set(a, i, 7 - i));
"""


def fold(start, end, state, step):
    for index in range(start, end):
        state = step(state, index)
        if not -(2**63) <= state < 2**63:
            raise OverflowError
    return state


def at(data, index):
    if index < 0:
        raise IndexError
    return data[index]


def test_no_check_that_a_run_needs_is_dropped(tmp_path):
    outcomes = set()
    for seed in range(120):
        rng = random.Random(seed)
        text, python = expression(rng, ["input"], 3)
        (tmp_path / "random.tiny").write_text(PRELUDE + text)
        for argument in (-1, rng.randrange(8), 8):
            scope = {"input": argument, "data": range(7, -1, -1), "at": at, "fold": fold}
            try:
                expected = f"\n{eval(python, scope)}\n"
            except IndexError:
                expected = "is out of range"
            except OverflowError:
                expected = "overflows"
            outcomes.add(expected)
            assert expected in tiny(tmp_path / "random.tiny", argument), (text, argument)
    assert "is out of range" in outcomes and len(outcomes) > 20


def test_the_output_is_the_same_on_one_thread_and_eight(tmp_path):
    sums = "".join(
        f"let x{n} = fold({n % 11}, {n}, 0, fn(s, i) s + at(data, i));\n" for n in range(200)
    )
    (tmp_path / "wide.tiny").write_text(PRELUDE + sums + "x0")
    output = tiny(tmp_path / "wide.tiny", 0, threads=1)
    assert "bounds checks" in output
    assert output == tiny(tmp_path / "wide.tiny", 0, threads=8)
