"""Compilers for the back ends that have a name, and for users' own."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from anfer import _core
from anfer._backends import Backend

_OLDEST_LLVM = (22,)
_NAMES = ("native", "onnxruntime", "reference", "vm")


@functools.cache
def code_generator() -> Callable[[Any], Any] | None:
    """Give what makes machine code, if LLVM is there to do it."""
    # A failed run leaves generated code by longjmp, which on Windows needs tables that it lacks.
    if sys.platform == "win32" or sys.byteorder != "little" or sys.maxsize < 2**63 - 1:
        return None
    try:
        import llvmlite.binding
    except (ImportError, OSError):
        return None
    if llvmlite.binding.llvm_version_info < _OLDEST_LLVM:
        return None
    from anfer._native.generator import generate

    return generate


@functools.cache
def use_numpys_blas() -> None:
    """It is loaded already, and a second one would start threads of its own."""
    with contextlib.suppress(ImportError):
        _core.use_blas(str(importlib.import_module("numpy._core._multiarray_umath").__file__))


def check(backend: str | Backend) -> None:
    if isinstance(backend, str) and backend not in _NAMES:
        near = _core.did_you_mean(backend, list(_NAMES))
        raise ValueError(f"there is no back end {backend!r}{near}; there are {', '.join(_NAMES)}")


def load(backend: str | Backend) -> None:
    """Check the name, and import what the back end needs, so that no call has to."""
    check(backend)
    if backend == "native":
        code_generator()


def compiler_for(backend: str | Backend) -> tuple[_core.Compiler, str]:
    """Give a compiler that knows the back end, and the name that it knows it by."""
    check(backend)
    use_numpys_blas()
    compiler = _core.Compiler()
    if backend == "vm":
        return compiler, "native"
    if backend == "native" and (generate := code_generator()):
        _core.add_code_generator(compiler, "native", generate)
    if backend == "onnxruntime":
        from anfer._onnxruntime import OnnxRuntime

        backend = OnnxRuntime()
    if isinstance(backend, str):
        return compiler, backend
    compiler.add_backend("python", backend)
    return compiler, "python"
