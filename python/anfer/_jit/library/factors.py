"""The factorizations that the VM has LAPACK do. As in NumPy, they compute in double precision."""

from __future__ import annotations

from typing import Any

import numpy as np

from anfer._jit.exceptions import failure
from anfer._jit.library import complexes
from anfer._jit.library.arrays import as_floats, cast, rank, result_type, unsqueezed, vector
from anfer._jit.library.opcodes import Intrinsic, Op
from anfer._jit.library.values import FLOAT, Refusal, complex_parts, emit, unfolded


def _failing(text: str) -> dict[str, Any]:
    return dict(zip(("code", "message"), failure("LinAlgError", text), strict=True))


def lower_factor(a: Any) -> Any:
    a = as_floats(a)
    failing = _failing("Matrix is not positive definite")
    return cast(emit(Intrinsic.Cholesky, cast(a, FLOAT), **failing), a.dtype)


def solved(a: Any, b: Any) -> Any:
    is_complex = any(map(complex_parts, (a, b)))
    left, right = (
        [as_floats(part) for part in (complexes.split(unfolded(x)) if is_complex else [x])]
        for x in (a, b)
    )
    dtype, is_vector = result_type(*left, *right), rank(right[0]) == 1
    if rank(right[0]) > 2:
        raise Refusal("solve() takes one vector or one matrix as its right side here")

    def matrix(parts: list[Any]) -> Any:
        """The two parts of a complex number lie side by side."""
        parts = [unsqueezed(cast(x, FLOAT), range(rank(x), 1 + len(parts))) for x in parts]
        return emit(Op.Concat, *parts, axis=2) if is_complex else parts[0]

    x = cast(
        emit(Intrinsic.Solve, matrix(left), matrix(right), **_failing("Singular matrix")), dtype
    )
    x = emit(Op.Squeeze, x, vector([1])) if is_vector else x
    if not is_complex:
        return x
    return complexes.joined(*(emit(Op.Gather, x, np.array(at), axis=-1) for at in (0, 1)))
