"""Random Python programs: compiled code agrees with CPython, or refuses what it cannot keep.

ANFER_PROGRAMS and ANFER_FIRST_SEED try others.
"""

import copy
import os
import random

import numpy as np
import pytest
from oracle import (
    LOW_BUDGETS,
    OWN_BACKENDS,
    assert_alike,
    assert_located,
    budgets,
    defined,
    differences,
    observed,
)

import anfer

FIRST = int(os.environ.get("ANFER_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ANFER_PROGRAMS", "120")))

# A capital letter stands for an expression: an Integer, a Float, an Array, one that may be Shared,
# a List of arrays, a Condition or a Procedure. Lower-case placeholders are such variables.
EXPRESSIONS = {
    "I": [
        "{i}",
        "n",
        "2",
        "({I} + {I}) % 7",
        "{I} // 2",
        "len({l})",
        "({I} if {C} else {I})",
        "max({I}, {I})",
        "({I} or {I})",
        "sum(range({I} % 4, -1, -2))",
    ],
    "F": [
        "{f}",
        "0.5",
        "float({a}[{I} % 3])",
        "float(np.sin({F} * {F}))",
        "({F} - {F})",
        "float({A}.mean())",
        "({F} if {C} else {F})",
    ],
    "A": [
        "{a}",
        "np.ones(3)",
        "np.tanh({A} * {A})",
        "({A} - {F})",
        "{a}[::-1]",
        "{a}.copy()",
        "{l}[-1]",
        "{p}({A})",
        "({A} if {C} else {A})",
        "(x * 0.5)",
        "same({A})",
        "({A}, {A})[{I} % 2]",
        "sum({l})",
        "{S}",
    ],
    "S": [
        "np.float64({a})",
        "np.diff({a}, 0)",
        "sum({l}[: {I} % 2], {a})",
        "np.array({a}, copy=True)",
        "{a}.astype(float, copy=False)",
        "np.reshape({a}, 3)",
        "{a}[[0, 1, 2]]",
        "operator.add({l}, {l})[0]",
    ],
    "L": [
        "{l}",
        "[{A}]",
        "[{A}, {A}]",
        "({L} + [{A}])",
        "[v * {F} for v in {l}]",
        "{l}[-2:]",
        "list({l})",
        "[{A}] * 2",
        "[v for v in {l}]",
    ],
    "C": [
        "{I} < {I}",
        "{F} > {F} + 0.01",
        "({C} and {C})",
        "({C} or {C})",
        "not {C}",
        "0 < {I} <= {I}",
    ],
    "P": [
        "{p}",
        "np.sin",
        "same",
        "(lambda v: v * {f})",
        "(lambda v, w={A}: v + w)",
        "(lambda v, w={a}: v * w)",
        "(lambda v: v - {a})",
        "(lambda: lambda v: v * {i})()",
        "({P} if {C} else {P})",
    ],
}
STATEMENTS = [
    *["{i} = {I}", "{f} = {F}", "{a} = {A}", "{l} = {L}", "{p} = {P}"] * 2,
    *["{a}, {a} = {A}, {A}", "{i} += {I}", "{f} *= {F}", "print({I})", "{a} = {A} * 1.0"],
    *["{a}[{I} % 3] = {F}", "{a} += {A}", "{a}[1:] = {F}", "{l}.append({A})", "{l}[0] = {A}"],
    *["{l}[-1][{I} % 3] = {F}", "{l}[0] *= {F}", "{l} += [{A}]", "{l}.reverse()"],
]
HEADS = [
    "if {C}:",
    "if {C}:",
    "for {i} in range({I} % 4):",
    "for {i} in range({I} % 4, 0, -1):",
    "for {a} in {l}[:3]:",
    "for {f} in {a}.tolist():",
]
START = """def same(v):
    return v
def f(x, n):
    i0, i1, f0, f1, p0, p1 = n, 1, 0.25, float(x[0]), np.cos, same
    a0, a1, l0, l1 = x * 2, np.arange(3.0), [x + 1], [np.ones(3), -x]
"""


# Straight-line programs. An eXtreme number is Python's, and a Narrow array has one of the DTYPES.
EXTREMES = [0, -1, 127, 300, 2**53 + 1, 2**62 + 1, 2.0**53, 2.675, -0.5, 1e308, np.inf, np.nan]
DTYPES = ["uint8", "int8", "int64", "uint64", "float32"]
EXPRESSIONS |= {
    "X": ["p", "q", "300", "-1", "(2**53 + 1)", "2.0**53", "round({X}, {D})", "int({X})"],
    "D": ["0", "1", "2", "-1"],
    "N": [
        "u",
        "u[::-1]",
        "({N} + {N})",
        "np.maximum({N}, {X})",
        "np.clip({N}, {X}, {X})",
        "np.round({N}, {D})",
        "np.where({N} < {X}, {N}, {X})",
        "np.searchsorted(np.sort({N}), {N})",
        "np.array([{X}, 1, {X}], u.dtype)",
    ],
}
NUMERIC_STATEMENTS = ["u[{D}] = {X}", "u = {N} * 1", "print({X} == {X}, {X} < {X})", "p = {X}"]


class Writer(random.Random):
    def filled(self, template, depth=0):
        writer = self

        class Parts(dict):
            def __missing__(self, kind):
                if kind.islower():
                    return f"{kind}{writer.randrange(2)}"
                choices = EXPRESSIONS[kind]
                return writer.filled(
                    writer.choice(choices[:2] if depth > 1 else choices), depth + 1
                )

        return template.format_map(Parts())

    def block(self, depth, in_loop, result):
        lines = []
        for _ in range(self.randint(1, 3) + 2 * (depth == 0)):
            if depth > 2 or self.random() < 0.65:
                lines.append(self.filled(self.choice(STATEMENTS)))
                continue
            head = self.choice(HEADS)
            lines += [self.filled(head), *self.block(depth + 1, in_loop or "for" in head, result)]
            if self.random() < 0.3:
                lines += ["else:", *self.block(depth + 1, in_loop, result)]
        if depth == 0 or self.random() < 0.25:
            lines.append(self.choice([self.filled(result), *["break", "continue"] * in_loop]))
        return ["    " + line for line in lines]


def program(seed, result):
    """One in eight stands inside many loops of one trip."""
    lines = Writer(seed).block(0, False, result)
    if seed % 8 == 3:
        for _ in range(7):
            lines = ["    for _ in range(min(n, 1)):", *("    " + line for line in lines)]
        lines.append("    " + Writer(seed).filled(result))
    return START + "\n".join(lines) + "\n"


def unless_refused(compiled, arguments, seed):
    """Every other program meets budgets so low that they bite."""
    low = LOW_BUDGETS[seed // 2 % len(LOW_BUDGETS)] if seed % 2 == 0 else {}
    excuses = ["shared-mutation", "rebound-capture", "no-derivative"]
    excuses += ["not-static", "cannot-join"] * bool(low)
    try:
        # A refused program is tried again unrolled, which this keeps short.
        with budgets(low, max_contexts=1500):
            return observed(compiled, arguments)
    except anfer.Error as error:
        codes = {each.code for each in error.diagnostics}
        if codes.isdisjoint(excuses) and "gives no new object" not in str(error):
            raise
        return None


def assert_all_agree(texts, backend="native"):
    """Gives how many runs were compared."""
    compared = 0
    for seed, text in texts.items():
        print(f"seed {seed}\n{text}")
        function = defined(text)
        compiled = anfer.jit(function, backend=backend)
        for n in (0, 3, 5):
            arguments = (np.random.default_rng(n).standard_normal(3), n)
            changed = copy.deepcopy(arguments)
            if (got := unless_refused(compiled, arguments, seed)) is None:
                break
            assert_alike(got, observed(function, changed))
            assert_alike(arguments, changed)
            compared += 1
    return compared


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_results_and_prints(backend):
    texts = {seed: program(seed, "return {I}, {F}, {A}, {L}") for seed in SEEDS}
    assert assert_all_agree(texts, backend) > len(SEEDS)


def test_a_change_after_a_second_name():
    """In a long program, some other refusal would hide a missed one."""
    steps = ["a1 = {S}", "a1 = {A}", "l0 = {L}", "p0 = {P}"]
    changes = [each for each in STATEMENTS if "{l}" in each or "{a}[" in each]
    texts = {}
    for seed in SEEDS:
        writer = Writer(seed)
        lines = [writer.choice(steps), writer.choice(changes), "return a0, a1, l0, l1, p0(x)"]
        if seed % 3 == 2:
            shared = writer.choice(EXPRESSIONS["S"]).replace("{a}", "a0")
            lines[:2] = f"a1 = {shared}", "{a}[{I} % 3] = 7.0"
        texts[seed] = START + "".join(f"    {writer.filled(line)}\n" for line in lines)
    assert assert_all_agree(texts) > len(SEEDS)


def test_extreme_numbers_and_narrow_types():
    compared = 0
    for seed in SEEDS:
        writer = Writer(seed)
        lines = ["u = u.copy()", *writer.choices(NUMERIC_STATEMENTS, k=2), "return u, {N}, {X}"]
        text = "def f(u, p, q):\n" + "".join(f"    {writer.filled(line)}\n" for line in lines)
        dtype = np.dtype(writer.choice(DTYPES))
        items = [np.nan, 2.5, -np.inf] if dtype.kind == "f" else [np.iinfo(dtype).max // 4, 15, 0]
        function = defined(text)
        compiled = anfer.jit(function)
        for _ in range(4):
            arguments = (np.array(items, dtype), *writer.choices(EXTREMES, k=2))
            print(f"seed {seed}, {arguments}\n{text}")
            compared += is_compared(function, compiled, arguments, seed)
    assert compared > len(SEEDS)


def is_compared(function, compiled, arguments, seed):
    """Where CPython raises, compiled code must too. Its integers may overflow besides."""
    try:
        want = observed(function, arguments)
    except (OverflowError, ValueError, TypeError):
        with pytest.raises(anfer.Error) as caught:
            compiled(*arguments)
        assert_located(caught.value, function)
        return False
    try:
        got = unless_refused(compiled, arguments, seed)
    except OverflowError:
        assert 1e308 in arguments[1:]
        return False
    if got is not None:
        assert_alike(got, want)
    return got is not None


def test_gradients():
    compared = 0
    for seed in SEEDS[::2]:
        text = program(seed, "return float(np.sum({A} * {A})) + {F}")
        print(f"seed {seed}\n{text}")
        function, x = defined(text), np.random.default_rng(seed).standard_normal(3)
        if (got := unless_refused(anfer.grad(function), (x, 3), seed // 2)) is not None:
            want = differences(
                lambda point, function=function: observed(function, (point, 3))[0], x
            )
            np.testing.assert_allclose(got[0], want, rtol=1e-4, atol=1e-5)
            compared += 1
    assert compared > len(SEEDS) / 6
