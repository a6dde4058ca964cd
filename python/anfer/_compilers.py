"""Compilers for the back ends that have a name, and for users' own."""

from __future__ import annotations

from anfer import _core
from anfer._backends import Backend

_NAMES = ("native", "onnxruntime", "reference")


def check(backend: str | Backend) -> None:
    if isinstance(backend, str) and backend not in _NAMES:
        near = _core.did_you_mean(backend, list(_NAMES))
        raise ValueError(f"there is no back end {backend!r}{near}; there are {', '.join(_NAMES)}")


def compiler_for(backend: str | Backend) -> tuple[_core.Compiler, str]:
    """Give a compiler that knows the back end, and the name that it knows it by."""
    check(backend)
    compiler = _core.Compiler()
    if backend == "onnxruntime":
        from anfer._onnxruntime import OnnxRuntime

        backend = OnnxRuntime()
    if isinstance(backend, str):
        return compiler, backend
    compiler.add_backend("python", backend)
    return compiler, "python"
