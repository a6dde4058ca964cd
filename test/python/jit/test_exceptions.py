"""A failed run raises what CPython raises, whatever the message says."""

import numpy as np
import pytest

import anfer


class MisleadingError(ValueError):
    pass


def divides(n):
    return 1 // n


def indexes(n):
    return np.arange(3.0)[n + 7]


def indexes_on_one_path(n):
    pair = (1.0, 2.0)
    return pair[2] if n == 0 else pair[0]


def raises(n):
    if n == 0:
        raise KeyError("division by zero")
    return n


def always_raises(n):
    raise NotImplementedError("index 3 is out of range")


def raises_its_own(n):
    if n == 0:
        raise MisleadingError("division by zero overflows")
    return n


@pytest.mark.parametrize(
    ("function", "code", "cause"),
    [
        (divides, "run-failed", "division-by-zero"),
        (indexes, "run-failed", "index-range"),
        (indexes_on_one_path, "run-failed", "index-error"),
        (raises, "run-failed", "key-error"),
        (always_raises, "failure", "not-implemented-error"),
        (raises_its_own, "run-failed", "failure"),
    ],
)
def test_the_cause_decides_the_exception(function, code, cause):
    with pytest.raises(Exception) as expected:
        function(0)
    builtin = next(kind for kind in expected.type.__mro__ if kind.__module__ == "builtins")
    with pytest.raises(anfer.Error) as found:
        anfer.jit(function)(0)
    assert found.type.__bases__ == (anfer.Error, builtin)
    assert (found.value.code, found.value.diagnostics[0].cause) == (code, cause)
