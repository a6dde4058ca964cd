"""Linear algebra, and Fourier transforms."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from anfer._partial import scalars
from anfer._partial.scalars import require
from anfer._torch.elementwise import floating, real_dtype, result_type
from anfer._torch.reductions import reduce
from anfer._torch.table import FUNCTIONS, implements
from anfer._torch.tensors import Tensor, axes_of, emit, like, opaque, require_rank


class Singular(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class Orthogonal(NamedTuple):
    Q: Tensor
    R: Tensor


class Eigen(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


def _require_square(x: Tensor) -> None:
    rows, columns = x.size_at(-2), x.size_at(-1)
    require(rows == columns, "a matrix of {} rows and {} columns is not square", rows, columns)


@implements(
    "inverse linalg_inv cholesky linalg_cholesky matrix_exp linalg_matrix_exp "
    "matrix_power linalg_matrix_power"
)
def _of_square(x: Tensor, *_: Any, **__: Any) -> Tensor:
    _require_square(x)
    return like(x)


@implements("det linalg_det logdet")
def _determinant(x: Tensor) -> Tensor:
    _require_square(x)
    return reduce("", x, (-2, -1))


def _matrices(x: Tensor, *sizes: Any, dtype: Any = None) -> Tensor:
    return opaque([*x.shape[:-2], *sizes], dtype or x.dtype, x)


@implements("linalg_svdvals")
def _singular_values(x: Tensor) -> Tensor:
    return _matrices(x, scalars.minimum(*x.shape[-2:]), dtype=real_dtype(x.dtype))


@implements("linalg_svd")
def _singular(x: Tensor, full_matrices: bool = True) -> Singular:
    rows, columns = x.shape[-2:]
    left, right = (rows, columns) if full_matrices else [scalars.minimum(rows, columns)] * 2
    return Singular(_matrices(x, rows, left), _singular_values(x), _matrices(x, right, columns))


@implements("linalg_qr")
def _orthogonal(x: Tensor, mode: str = "reduced") -> Orthogonal:
    rows, columns = x.shape[-2:]
    inner = rows if mode == "complete" else scalars.minimum(rows, columns)
    first = opaque([0], x.dtype) if mode == "r" else _matrices(x, rows, inner)
    return Orthogonal(first, _matrices(x, inner, columns))


@implements("linalg_eigh")
def _eigen(x: Tensor, UPLO: str = "L") -> Eigen:
    return Eigen(_singular_values(x), _of_square(x))


FUNCTIONS["linalg_eigvalsh"] = lambda x, UPLO="L": _eigen(x).eigenvalues


@implements("pinverse linalg_pinv")
def _pseudo_inverse(x: Tensor, *_: Any, **__: Any) -> Tensor:
    return _matrices(x, x.size_at(-1), x.size_at(-2))


@implements("linalg_solve")
def _solve(x: Tensor, other: Tensor) -> Tensor:
    _require_square(x)
    pairs = zip(other.shape, x.shape, strict=False)
    is_vector = other.ndim == 1 or (other.ndim == x.ndim - 1 and all(a == b for a, b in pairs))
    given = emit("Unsqueeze", other, [-1]) if is_vector else other
    rows = given.size_at(-2)
    require(rows == x.size_at(-1), "{} values do not fit {} equations", rows, x.size_at(-1))
    shape = emit("Expand", given, [*x.shape[:-2], 1, 1]).shape
    return opaque(shape[:-1] if is_vector else shape, x.dtype, x, other)


@implements("linalg_solve_triangular")
def _solve_triangular(x: Tensor, B: Tensor, *, left: bool = True, **_: Any) -> Tensor:
    _require_square(x)
    count = B.size_at(-2 if left else -1)
    require(count == x.size_at(-1), "{} values do not fit {} equations", count, x.size_at(-1))
    return opaque(emit("Expand", B, [*x.shape[:-2], 1, 1]).shape, x.dtype, x, B)


def _transform(
    kind: str,
    count: int | None,
    x: Tensor,
    n: Any = None,
    dim: Any = None,
    norm: Any = None,
    s: Any = None,
) -> Tensor:
    """Give a Fourier transform over `count` axes, or with None over any number."""
    sizes = s if n is None else [n] if count == 1 else n
    count = count or (x.ndim if sizes is None else len(sizes))
    axes, shape = axes_of(x, list(range(-count, 0)) if dim is None else dim), list(x.shape)
    if kind == "irfft":
        shape[axes[-1]] = 2 * (shape[axes[-1]] - 1)
    for axis, size in zip(axes, sizes or (), strict=False):
        shape[axis] = shape[axis] if size == -1 else size
    for axis in axes:
        require(shape[axis] >= 1, "a transform cannot have {} points", shape[axis])
    if kind == "rfft":
        shape[axes[-1]] = shape[axes[-1]] // 2 + 1
    dtype = floating(real_dtype(x.dtype))
    return opaque(shape, dtype if kind == "irfft" else dtype.to_complex(), x)


for _name in ("fft", "ifft", "rfft", "irfft"):
    for _suffix, _count in (("", 1), ("2", 2), ("n", None)):
        FUNCTIONS[f"fft_{_name}{_suffix}"] = functools.partial(_transform, _name, _count)
FUNCTIONS["fft_fftshift"] = FUNCTIONS["fft_ifftshift"] = lambda x, dim=None: like(x)


@implements("stft")
def _short_time_transform(
    x: Tensor,
    n_fft: Any,
    hop_length: Any = None,
    win_length: Any = None,
    window: Any = None,
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: None = None,
) -> Tensor:
    """The function that users call has padded the signal."""
    require_rank(x, "the signal", 1, 2)
    if align_to_window is not None or any(
        each is not None and each.dtype.is_complex for each in (x, window)
    ):
        raise TypeError("it takes only real signals here")
    require(
        n_fft <= x.size_at(-1), "a window of {} does not fit in a size of {}", n_fft, x.size_at(-1)
    )
    frames = (x.size_at(-1) - n_fft) // (hop_length or n_fft // 4) + 1
    shape = [*x.shape[:-1], n_fft if onesided is False else n_fft // 2 + 1, frames]
    dtype = x.dtype if window is None else result_type(x, window)
    return opaque(shape, dtype.to_complex(), x) if return_complex else opaque([*shape, 2], dtype, x)
