"""Writing into real and complex arrays in place."""

from __future__ import annotations

from typing import Any

import numpy as np

from anfer._jit.library import complexes, indexing
from anfer._jit.library.arrays import as_array, copied, dims, equals, rank
from anfer._jit.library.guards import Shared, is_array
from anfer._jit.library.values import (
    check,
    complex_parts,
    current,
    describe,
    is_number,
    unfolded,
)


def write(x: Any, parts: list[Any], value: Any) -> None:
    """Spell out ``x[parts] = value``."""
    if current.get().memory is None:
        raise Shared("this array can be changed only in place")
    value = unfolded(value)
    target = complex_parts(x)
    if target is None:
        if complexes.is_concerned([value], {}):
            raise TypeError("a complex value cannot be stored in a real array; take its .real")
        return indexing.write(x, parts, value)
    real, imaginary = complexes.split(value)
    # The first write may change what the second is to store.
    imaginary = imaginary if is_number(imaginary) else copied(as_array(imaginary))
    indexing.write(target[0], parts, real)
    return indexing.write(target[1], parts, imaginary)


def _first_part(x: Any) -> Any:
    return (complex_parts(x) or [x])[0]


def as_result_for(x: Any, result: Any) -> Any:
    """Refuse the result of an operation that NumPy would not store in this array."""
    given, wanted = complexes.dtype_in(result), complexes.dtype_in(x)
    if not np.can_cast(given, wanted, "same_kind"):
        raise TypeError(f"a result of {given} cannot be stored in an array of {wanted}")
    shapes = [getattr(_first_part(each), "shape", ()) for each in (result, x)]
    if None not in shapes and len(shapes[0]) > len(shapes[1]):
        raise ValueError("the result has more axes than the array that it is stored in")
    return result


def filled_with(x: Any, result: Any, *, is_ufunc: bool = True) -> Any:
    """Store an operation's result in an array, and give that. Only a ufunc's result broadcasts."""
    if not is_array(x):
        raise TypeError(f"a result cannot be stored in {describe(x)}")
    if not is_ufunc:
        own, other = _first_part(x), _first_part(result)
        if rank(own) != rank(other):
            raise ValueError("`out` must have as many axes as the result")
        for sizes in zip(dims(own), dims(other), strict=True):
            check(equals(*sizes), "ValueError", "`out` must have the result's shape")
    write(x, [], as_result_for(x, result))
    return x
