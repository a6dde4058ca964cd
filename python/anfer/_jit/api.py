"""`jit`, `grad`, `value_and_grad`, `vmap` and `recompute`, and the analysis of functions."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import MethodType
from typing import Any, overload

import numpy as np

from anfer import _backends, _compilers, _core
from anfer._domains import Domain
from anfer._errors import Diagnostic, Error, InferenceWarning
from anfer._jit import arguments, compiler
from anfer._jit.arguments import signature_of
from anfer._jit.exceptions import as_python_would
from anfer._jit.front import calls, constants
from anfer._jit.front.functions import NotCompilable
from anfer._jit.front.program import Graph
from anfer._jit.transforms import Compiled, Gradient, Mapped, Recomputed, target_of
from anfer._options import listed

# Past this many signatures of one function, the oldest code is dropped.
_MAX_SIGNATURES = 256
# What is tried in turn where a function needs a flag or an integer argument to decide a type.
_FIXED_KINDS: tuple[tuple[type, ...], ...] = ((bool,), (bool, int))


class Jitted(Compiled):
    """A compiled function. It is compiled at its first call, and again for other types or ranks."""

    def __init__(self, function: Any, backend: str | _backends.Backend, like: Any) -> None:
        if not callable(like):
            raise TypeError(f"expected a function, not {type(like).__name__}")
        functools.update_wrapper(self, like, updated=())
        self.target, self.backend = target_of(function), backend
        _compilers.load(backend)
        # A signature has its code, or else the kinds of number that must be added to it.
        self._codes: dict[Hashable, _core.Code | tuple[type, ...]] = {}
        # The same codes, by a key that the extension module makes of plain arguments.
        self._plain: dict[bytes, _core.Code] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = self._plain if kwargs else _core.run_known(self._plain, args, np.ndarray)
            if result is not self._plain:
                return result
            code, leaves = self._prepare(args, kwargs)
            return code.run(leaves)
        except Error as error:
            raise as_python_would(error) from None

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        module = inspect.getmodule(self)
        name = getattr(self, "__name__", "")
        if getattr(module, name, None) is self:
            return name
        return Jitted, (self.target, self.backend, self.__wrapped__)  # type: ignore[attr-defined]

    @property
    def compilations(self) -> int:
        """For how many signatures it holds code."""
        return sum(isinstance(code, _core.Code) for code in self._codes.values())

    def to_text(self, /, *args: Any, **kwargs: Any) -> str:
        """Give the program that such arguments run, in the text format and with its types."""
        return self._prepare(args, kwargs)[0].text()

    def peak_bytes(self, /, *args: Any, **kwargs: Any) -> int:
        """Run it, and give the most bytes that the VM's arrays took at once, arguments aside."""
        code, leaves = self._prepare(args, kwargs)
        return code.peak_bytes(leaves)

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[_core.Code, list[Any]]:
        leaves: list[Any] = []
        key = (signature_of(args, leaves), signature_of(kwargs, leaves) if kwargs else None)
        code = self._codes.get(key)
        if type(code) is tuple:
            return self._with_fixed(key, leaves, code)
        try:
            code = self._current(key, code)
        except Error as error:
            return self._retry(key, leaves, error)
        if (
            not kwargs
            and len(self._plain) < _MAX_SIGNATURES
            and (plain := _core.plain_key(args, np.ndarray))
        ):
            self._plain[plain] = code
        return code, leaves

    def _retry(self, key: Any, leaves: list[Any], failure: Error) -> tuple[_core.Code, list[Any]]:
        for kinds in _FIXED_KINDS:
            if failure.code == "unsupported" or not any(type(leaf) is kinds[-1] for leaf in leaves):
                continue
            try:
                prepared = self._with_fixed(key, leaves, kinds)
            except Error as error:
                failure = error if failure.code in ("not-static", "cannot-join") else failure
            else:
                self._codes[key] = kinds
                return prepared
        raise failure

    def _with_fixed(self, key: Any, leaves: list[Any], kinds: Any) -> tuple[_core.Code, list[Any]]:
        rest: list[Any] = []
        given = iter(leaves)
        fixed = tuple(part and arguments.with_fixed(part, given, kinds, rest) for part in key)
        return self._current(fixed, self._codes.get(fixed)), rest

    def _current(self, key: Any, code: Any) -> _core.Code:
        if isinstance(code, _core.Code) and code.is_current():
            return code
        named = tuple(zip(key[1][0].keys, key[1][1:], strict=True)) if key[1] else ()
        made = compiler.compiled(self.target, compiler.Signature(key[0][1:], named), self.backend)
        for fields in made.warnings():
            warnings.warn(Diagnostic(*fields).text, InferenceWarning, stacklevel=4)
        for old in list(self._codes)[:-_MAX_SIGNATURES]:
            self._codes.pop(old, None)
        self._codes[key] = made
        return made


@overload
def jit(function: Callable[..., Any], /, backend: str | _backends.Backend = "native") -> Jitted: ...
@overload
def jit(*, backend: str | _backends.Backend) -> Callable[[Callable[..., Any]], Jitted]: ...
def jit(function: Any = None, /, backend: Any = "native") -> Any:
    """Compile a function over NumPy from its source. Also a decorator, with or without arguments.

    None of the function runs in CPython: what cannot be compiled raises `Error` at the first call.

    Args:
        function: It may branch, loop, recurse, and make and pass closures.
        backend: ``"native"`` for machine code, ``"vm"``, ``"onnxruntime"``, or a `Backend`.
    """
    if function is None:
        return functools.partial(jit, backend=backend)
    return Jitted(function, backend, function)


def _transformed(target: Any, function: Any) -> Jitted:
    return Jitted(target, function.backend if isinstance(function, Jitted) else "native", function)


def _gradient(
    function: Any, argnums: int | Sequence[int], has_aux: bool, with_value: bool
) -> Jitted:
    places = argnums if isinstance(argnums, int) else tuple(argnums)
    return _transformed(Gradient(function, places, has_aux, with_value), function)


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Jitted:
    """Make the compiled gradient of a function that gives one float.

    The gradient has the structure of its argument, which may be a tuple, list, dictionary or record
    of arrays and numbers. It may be used inside compiled code, and be differentiated again.

    Args:
        function: Anything that `jit` takes.
        argnums: The argument to differentiate by, or several for a tuple of gradients.
        has_aux: The function gives a pair, whose second item is returned after the gradient.
    """
    return _gradient(function, argnums, has_aux, with_value=False)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Jitted:
    """Do what `grad` does, but give the function's whole result and then the gradient."""
    return _gradient(function, argnums, has_aux, with_value=True)


def vmap(function: Callable[..., Any], in_axes: Any = 0, out_axes: Any = 0) -> Jitted:
    """Make a compiled function that applies this one to each row of its arguments.

    It may be used inside compiled code, and be mapped or differentiated again.

    Args:
        function: Anything that `jit` takes. All rows must give results of the same shapes.
        in_axes: The axis of the rows, or None for an argument that serves all rows. It is one for
            all arguments by position, or a tuple with one for each, which may follow an argument's
            own structure. Keyword arguments serve all rows.
        out_axes: Likewise, the axis that the rows get in each result.
    """
    return _transformed(Mapped(function, in_axes, out_axes), function)


def recompute(function: Callable[..., Any]) -> Jitted:
    """Make a function whose intermediate values a gradient computes again instead of storing."""
    return _transformed(Recomputed(function), function)


def _bound(function: Any, graph: Graph, given: calls.Arguments) -> list[int]:
    signature = inspect.signature(function)
    try:
        bound = signature.bind(*given.positional, **given.named).arguments
    except TypeError as error:
        raise NotCompilable(f"{function.__name__}(): {error}") from None
    return [
        bound[name] if name in bound else constants.constant(graph, each.default)
        for name, each in signature.parameters.items()
    ]


calls.FORMS[jit] = lambda graph, given: _bound(jit, graph, given)[0]
calls.FORMS[recompute] = lambda graph, given: constants.scope_of(
    graph, *_bound(recompute, graph, given)
)
calls.FORMS[vmap] = lambda graph, given: constants.mapping_of(graph, *_bound(vmap, graph, given))
calls.FORMS[grad] = lambda graph, given: constants.gradient_of(
    graph, *_bound(grad, graph, given), with_value=False
)
calls.FORMS[value_and_grad] = lambda graph, given: constants.gradient_of(
    graph, *_bound(grad, graph, given), with_value=True
)


def analysis_of(
    function: Any,
    types: Sequence[Any],
    *,
    assume: str | Sequence[str] = (),
    dims: Mapping[str, int | str] | None = None,
    keywords: Mapping[str, Any] | None = None,
    domains: Sequence[Domain[Any]] = (),
) -> tuple[_core.Result, list[Diagnostic]]:
    named = tuple(
        (name, arguments.declared_signature(each)) for name, each in (keywords or {}).items()
    )
    sizes = compiler.Sizes(
        listed(assume), {name: str(each) for name, each in (dims or {}).items()}, domains
    )
    signature = compiler.Signature(tuple(map(arguments.declared_signature, types)), named)
    analysis = compiler.shapes_analysed(target_of(function), signature, sizes)
    return analysis, compiler.diagnostics_of(analysis)
