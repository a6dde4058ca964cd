"""CPython with NumPy tells what compiled code must give."""

import contextlib
import copy
import dataclasses
import io
import itertools
import linecache
import math
import operator
import re
import unittest.mock

import numpy as np
import pytest

import anfer
from anfer._jit import compiler

OWN_BACKENDS = ["native", "vm"]
BACKENDS = [*OWN_BACKENDS, "onnxruntime"]
LOW_BUDGETS = [
    {"exact_paths": 0},
    {"unroll_budget": 1},
    {"exact_paths": 0, "unroll_budget": 0},
]
_NUMBERS = itertools.count()


def assert_alike(got, want, tolerance=1e-9):
    """The same classes all the way down, and the same numbers."""
    if isinstance(want, np.ndarray) and want.ndim == 0:
        want = want[()]
    assert type(got) is type(want), f"{got!r} is not like {want!r}"
    if dataclasses.is_dataclass(want):
        got, want = vars(got), vars(want)
    if isinstance(want, dict):
        assert list(got) == list(want)
        got, want = list(got.values()), list(want.values())
    if isinstance(want, tuple | list):
        assert len(got) == len(want), f"{got!r} is not like {want!r}"
        for pair in zip(got, want, strict=True):
            assert_alike(*pair, tolerance)
    elif isinstance(want, np.ndarray | np.generic | float | complex):
        got, want = np.asarray(got), np.asarray(want)
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        limit = max(tolerance, 50 * np.finfo(want.dtype).eps) if want.dtype.kind in "fc" else 0
        np.testing.assert_allclose(got, want, rtol=limit, atol=limit)
        assert want.dtype.kind in "fc" or np.array_equal(got, want)
    else:
        assert got == want


def budgets(changes=(), **more):
    """A context in which functions are compiled with other budgets."""
    lowered = tuple(each._replace(**dict(changes, **more)) for each in compiler.BUDGETS)
    return unittest.mock.patch.object(compiler, "BUDGETS", lowered)


def defined(text):
    """The function `f` of this text, with a source that can be found."""
    path = f"<generated {next(_NUMBERS)}>"
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    namespace = {"np": np, "math": math, "operator": operator, "itertools": itertools}
    exec(compile(text, path, "exec"), namespace)
    return namespace["f"]


def observed(function, arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed, np.errstate(all="ignore"):
        return function(*arguments), printed.getvalue()


def agrees(function, *argument_lists, backend="native"):
    """Compiled code gives and prints the same, and leaves its arguments as CPython does."""
    compiled = anfer.jit(function, backend=backend)
    for arguments in argument_lists:
        given, changed = copy.deepcopy(arguments), copy.deepcopy(arguments)
        assert_alike(observed(compiled, given), observed(function, changed))
        assert_alike(given, changed)
    return compiled


def agrees_or_refuses(function, *arguments):
    """Gives whether it agreed. Only an error at a line of the function stands for a refusal."""
    try:
        agrees(function, arguments)
    except anfer.Error as error:
        assert_located(error, function)
        return False
    return True


def assert_located(error, function):
    assert re.match(rf"{re.escape(function.__code__.co_filename)}:\d+:", str(error)), str(error)
    assert not re.search(r"\\x0[01]|python::|\b(Value|Record|Layout)\b", str(error)), str(error)


def fails_alike(function, *arguments):
    """CPython raises, and compiled code raises the same kind of error at a line."""
    with pytest.raises(Exception) as wanted:
        observed(function, copy.deepcopy(arguments))
    kind = next(each for each in wanted.type.__mro__ if each.__module__ == "builtins")
    with pytest.raises(anfer.Error) as caught:
        anfer.jit(function)(*arguments)
    assert isinstance(caught.value, kind), f"{caught.value} is no {kind.__name__}"
    assert_located(caught.value, function)


def of_lines(parameters, lines):
    """A function with these lines as its body."""
    body = "".join(f"    {line}\n" for line in lines.splitlines())
    return defined(f"def f({parameters}):\n{body}")


def differences(function, x, step=1e-6):
    """The gradient by central differences, of a function of a float64 array or of a number."""
    point = np.asarray(x, np.float64)
    slopes = np.zeros_like(point)
    for index in np.ndindex(point.shape):
        offset = np.zeros_like(point)
        offset[index] = step
        slopes[index] = (function(point + offset) - function(point - offset)) / (2 * step)
    return slopes


def gradient_agrees(function, x, *rest, backend="native"):
    got = anfer.jit(anfer.grad(function), backend=backend)(x, *rest)
    want = differences(lambda point: function(point, *rest), x)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, strict=True)
