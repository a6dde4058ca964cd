"""Random Python programs: compiled code agrees with CPython, or refuses what it cannot keep.

ANFER_PROGRAMS and ANFER_FIRST_SEED try others.
"""

import copy
import os
import random

import numpy as np
from oracle import assert_alike, defined, differences, observed

import anfer

FIRST = int(os.environ.get("ANFER_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ANFER_PROGRAMS", "120")))

# A capital letter stands for an expression: an Integer, a Float, an Array, a List of arrays, a
# Condition or a Procedure. Lower-case placeholders are variables of those kinds.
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
    "for {a} in {l}[:3]:",
    "for {f} in {a}.tolist():",
]
START = """def same(v):
    return v
def f(x, n):
    i0, i1, f0, f1, p0, p1 = n, 1, 0.25, float(x[0]), np.cos, same
    a0, a1, l0, l1 = x * 2, np.arange(3.0), [x + 1], [np.ones(3), -x]
"""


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
    return START + "\n".join(Writer(seed).block(0, False, result)) + "\n"


def unless_refused(compiled, arguments):
    try:
        return observed(compiled, arguments)
    except anfer.Error as error:
        if error.code not in ("shared-mutation", "rebound-capture"):
            raise
        return None


def test_results_and_prints():
    compared = 0
    for seed in SEEDS:
        text = program(seed, "return {I}, {F}, {A}, {L}")
        print(f"seed {seed}\n{text}")
        function = defined(text)
        compiled = anfer.jit(function)
        for n in (0, 3, 5):
            arguments = (np.random.default_rng(n).standard_normal(3), n)
            if (got := unless_refused(compiled, arguments)) is None:
                break
            assert_alike(got, observed(function, copy.deepcopy(arguments)))
            compared += 1
    assert compared > len(SEEDS)


def test_gradients():
    compared = 0
    for seed in SEEDS[::2]:
        text = program(seed, "return float(np.sum({A} * {A})) + {F}")
        print(f"seed {seed}\n{text}")
        function, x = defined(text), np.random.default_rng(seed).standard_normal(3)
        if (got := unless_refused(anfer.grad(function), (x, 3))) is not None:
            want = differences(
                lambda point, function=function: observed(function, (point, 3))[0], x
            )
            np.testing.assert_allclose(got[0], want, rtol=1e-4, atol=1e-5)
            compared += 1
    assert compared > len(SEEDS) / 6
