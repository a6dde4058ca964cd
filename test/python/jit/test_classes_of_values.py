"""What code learns of a value's class is right on every path, or else it is refused."""

import itertools

import numpy as np
import pytest
from oracle import agrees, agrees_or_refuses, of_lines

VALUES = ["None", "1", "2.5", "x", "x[0]", "np.sin", "(lambda y: -y)", "int", "'text'", "(1, 2)"]
QUESTIONS = ["callable(v)", "np.isscalar(v)", "isinstance(v, np.ndarray)", "isinstance(v, int)"]
X = np.arange(3.0)


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_value_that_depends_on_the_path(question):
    answered = 0
    for a, b in itertools.combinations_with_replacement(VALUES, 2):
        function = of_lines("x", f"v = {a} if x[0] > 0 else {b}\nreturn {question}")
        answered += sum(agrees_or_refuses(function, x) for x in (X, X + 1))
    assert answered >= 2 * len(VALUES)


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_sum_that_may_still_be_a_number(question):
    function = of_lines("x", f"v = (0.0 if x[0] > 0 else x) * 2\nreturn {question}")
    answered = [agrees_or_refuses(function, x) for x in (X, X + 1)]
    assert answered == [question == "callable(v)"] * 2


def test_an_optional_function_is_called_where_it_is_there():
    lines = "act = None if x[0] > 0 else (lambda y: -y)\nreturn act(x) if callable(act) else x"
    agrees(of_lines("x", lines), (X,), (X + 1,))
