"""The calls that CPython makes for the evaluated code. What is not listed here is not called."""

from __future__ import annotations

import collections
import contextvars
import functools
import itertools
import logging
import os
import random
import re
import sys
import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from anfer._partial import objects, prelude, protocols, scalars
from anfer._partial.branches import operate, split
from anfer._partial.heap import MUTABLE
from anfer._partial.objects import natively
from anfer._partial.protocols import Cursor, structurally
from anfer._partial.signals import Lost, Unsupported
from anfer._partial.state import ABSENT, Binding, Keywords, Run
from anfer._partial.values import (
    ATOMS,
    UNKNOWN,
    Choice,
    Symbolic,
    Text,
    Unknown,
    forget,
    is_symbolic,
    resolved,
    settled,
)

# Their functions hold and move values, and look into none.
_STRUCTURAL = {"collections", "_collections", "dataclasses", "itertools", "typing", "types"}
# Their functions change nothing, and give the same result each time.
_PURE = _STRUCTURAL | {
    *"_abc _operator abc bisect cmath decimal enum fractions functools importlib".split(),  # noqa: SIM905
    *"inspect math numbers numpy operator packaging posixpath re statistics string".split(),  # noqa: SIM905
    *"textwrap weakref _weakref".split(),  # noqa: SIM905
}
_PURE_BUILTINS = {
    "ascii",
    "bin",
    "bytes",
    "chr",
    "complex",
    "dir",
    "hash",
    "hex",
    "id",
    "issubclass",
}
_PURE_BUILTINS |= {"object", "oct", "ord"}
_STRUCTURAL_CLASSES = (dict, slice, functools.partial, staticmethod, types.MethodType)
_IMPURE_NUMPY = re.compile("load|save|file|memmap|^put|^copyto|^fill|^place|^seterr")
_OTHER_PURE = (os.getenv, os._Environ.get, os._Environ.__getitem__, os._Environ.__contains__)
_VALUES: tuple[type, ...] = (
    *ATOMS,
    tuple,
    frozenset,
    slice,
    re.Pattern,
    re.Match,
    np.generic,
    np.dtype,
    BaseException,
)
_VIEWS: tuple[type, ...] = (
    type({}.keys()),
    type({}.values()),
    type({}.items()),
    types.MappingProxyType,
)
_MUTATORS = {
    *"add append appendleft clear difference_update discard extend extendleft fill insert".split(),  # noqa: SIM905
    *"intersection_update move_to_end pop popitem popleft put remove reverse rotate".split(),  # noqa: SIM905
    *"partition setdefault sort subtract symmetric_difference_update update".split(),  # noqa: SIM905
    *"__delitem__ __iadd__ __iand__ __imul__ __init__ __ior__ __isub__ __ixor__".split(),  # noqa: SIM905
    "__setitem__",
}
# These change a NumPy array in ways that cannot be undone.
_RESHAPERS = {"byteswap", "resize", "setfield", "setflags", "__setstate__"}
_COMPARING = {"count", "index", "remove", "__contains__", "__eq__", "__ne__"}
_KEYED = {"get", "pop", "setdefault", "__contains__", "__getitem__", "__setitem__", "__delitem__"}
_WALKING = {"extend", "extendleft", "join", "update", "__init__"}
_RANDOM = {"random": float, "uniform": float, "gauss": float, "randint": int, "randrange": int}


def package_of(function: Any) -> str:
    return (getattr(function, "__module__", None) or type(function).__module__).partition(".")[0]


def is_outside_source(function: Any) -> bool:
    """Whether it belongs to a library whose source says less than a call of it does."""
    package = package_of(function)
    # These call methods that a subclass may replace.
    is_mixin = function.__module__ == "collections.abc" or function.__qualname__.startswith("User")
    if package == "contextlib" or (package == "collections" and is_mixin):
        return False
    return package in sys.stdlib_module_names or package in _PURE


def _checked(run: Run, result: Any, *sources: Any) -> Any:
    if type(result) in ATOMS:
        return result
    if isinstance(result, Iterator) and type(result) is not Cursor:
        return Cursor(run, result, *sources)
    return settled(run, result)


def call_function(run: Run, function: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
    """Give ABSENT if the function is not listed."""
    package, name = package_of(function), getattr(function, "__name__", "")
    if package == "logging":
        return natively(run, function, *arguments, **keywords) if name == "getLogger" else None
    is_class = isinstance(function, type)
    if package in _STRUCTURAL or (
        is_class and issubclass(function, (*_STRUCTURAL_CLASSES, BaseException))
    ):
        return _call_structural(run, function, arguments, keywords)
    module = str(getattr(function, "__module__", ""))
    is_impure = package == "numpy" and ("random" in module or _IMPURE_NUMPY.search(name))
    is_impure = is_impure or (isinstance(function, np.ufunc) and len(arguments) > function.nin)
    is_pure = package in _PURE or (package == "builtins" and name in _PURE_BUILTINS)
    if (not is_pure or is_impure or "out" in keywords) and function not in _OTHER_PURE:
        return ABSENT
    given = [protocols.items_of(run, each) if type(each) is Cursor else each for each in arguments]
    if is_symbolic((given, keywords)) or any(isinstance(each, run.arrays) for each in given):
        return ABSENT
    return _checked(run, natively(run, function, *given, **keywords))


def _call_structural(run: Run, function: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
    holds_only = isinstance(function, type) and not issubclass(function, (dict, collections.deque))
    holds_only &= package_of(function) != "itertools"
    if not holds_only and package_of(function) != "typing":
        for each in arguments:
            if type(settled(run, each)) is Choice:
                return split(
                    run, each, lambda _: _call_structural(run, function, arguments, keywords)
                )
        arguments = [settled(run, each) for each in arguments]
        if any(isinstance(each, Unknown) for each in arguments):
            return UNKNOWN
    if package_of(function) == "itertools":
        arguments = [_evaluating(run, each) for each in arguments]
    name = getattr(function, "__name__", "")
    if name in ("asdict", "astuple") and is_symbolic(arguments):
        return ABSENT
    # A container's class may have such a method in Python.
    if name in _MUTATORS and arguments and isinstance(arguments[0], MUTABLE):
        run.heap.touch(*arguments, *keywords.values())

    def call() -> Any:
        # These walk through the items of their arguments.
        is_deep = name == "starmap" or (isinstance(function, type) and issubclass(function, dict))
        given = [_with_rows(run, each) for each in arguments] if is_deep else arguments
        return structurally(run, function, *given, **keywords)

    result = operate(run, call)
    if isinstance(function, type) and isinstance(result, MUTABLE):
        run.heap.made(result)
    return _checked(run, result, *arguments)


def _with_rows(run: Run, items: Any) -> Any:
    return resolved(run, items, 1) if isinstance(items, list | tuple) else items


def _evaluating(run: Run, value: Any) -> Any:
    """CPython must not call one of the program's functions itself."""
    if not callable(value) or hasattr(value, "__iter__"):
        return value
    return lambda *arguments: run.call(value, arguments, {})


def call_method(
    run: Run, method: Any, receiver: Any, arguments: Sequence[Any], keywords: Keywords
) -> Any:
    """Call a bound method that is written in C. Give ABSENT if it is not listed."""
    name = method.__name__
    if name == "__setattr__" or name == "__delattr__":
        return objects.store_plainly(run, receiver, *arguments, *[ABSENT] * (2 - len(arguments)))
    if name == "__getattribute__":
        found = objects.plain_attribute(run, receiver, *arguments)
        if found is ABSENT:
            raise run.raised(AttributeError(*arguments))
        return found
    if name == "from_iterable" and receiver is itertools.chain:
        return run.call(prelude.chained, arguments, keywords)
    if type(receiver) is np.ndarray and (name in _RESHAPERS or "out" in keywords):
        return ABSENT
    if isinstance(receiver, MUTABLE):
        return _call_on_container(run, method, receiver, arguments, keywords)
    if name == "__init__" and not isinstance(receiver, BaseException):
        return None
    if name == "__new__":
        return run.made_instance(structurally(run, method, *arguments, **keywords))
    if isinstance(receiver, contextvars.ContextVar):
        return _call_on_variable(run, name, receiver, *arguments)
    if isinstance(receiver, random.Random | np.random.RandomState) and name in _RANDOM:
        is_number = (
            "size" not in keywords and len(arguments) <= 2 and (name != "random" or not arguments)
        )
        return scalars.unknown(_RANDOM[name]) if is_number else ABSENT
    if not isinstance(receiver, (*_VALUES, *_VIEWS)):
        return ABSENT
    if name in _WALKING and arguments and not isinstance(arguments[0], Symbolic):
        arguments = [protocols.items_of(run, arguments[0]), *arguments[1:]]
    if name in _COMPARING and _holds_stale(run, (receiver, *arguments)):
        return ABSENT
    if isinstance(receiver, str) and is_symbolic((arguments, keywords)):
        return Text([receiver, *arguments]) if name in ("format", "join") else UNKNOWN
    result = operate(run, structurally, run, method, *arguments, **keywords)
    is_made = isinstance(receiver, str | type) and isinstance(result, list | dict)
    return _checked(run, run.heap.made(result) if is_made else result)


def _holds_stale(run: Run, value: Any) -> bool:
    """Whether CPython would find a container in it whose own contents no longer tell."""
    parts = protocols.all_parts(value) if run.heap.redirects else ()
    return any(settled(run, each) is not each for each in parts)


def _call_on_variable(run: Run, name: str, variable: Any, given: Any = ABSENT) -> Any:
    binding = settled(run, run.context.get(variable, ABSENT))
    if isinstance(binding, Symbolic) or (name == "reset" and type(given) is not Binding):
        raise Lost(f"the inputs decide whether the context variable {variable.name} is set")
    if name == "get":
        run.note_binding(variable, None if binding is ABSENT else binding.time)
        fallback = () if given is ABSENT else (given,)
        return (
            natively(run, variable.get, *fallback)
            if binding is ABSENT
            else settled(run, binding.value)
        )
    new = given.before if name == "reset" else run.heap.made(Binding(given, run.heap.now, binding))
    run.heap.touch(run.context)
    if new is ABSENT:
        run.context.pop(variable, None)
    else:
        run.context[variable] = new
    return None if name == "reset" else new


def _call_on_container(
    run: Run, method: Any, receiver: Any, arguments: Sequence[Any], keywords: Keywords
) -> Any:
    name, heap = method.__name__, run.heap
    first = arguments[0] if arguments else None
    if name in _WALKING and type(first) is Choice:
        return split(
            run, first, lambda each: _call_on_container(run, method, receiver, [each], keywords)
        )
    has_open_key = isinstance(receiver, dict) and name in _KEYED and is_symbolic(first)
    if has_open_key and name == "get":
        return protocols.lookup(run, receiver, first, arguments[1] if len(arguments) > 1 else None)
    if name in _COMPARING and _holds_stale(run, (receiver, *arguments)):
        return ABSENT
    if name not in _MUTATORS:
        result = operate(run, structurally, run, method, *arguments, **keywords)
        if name in ("keys", "values", "items"):
            heap.views[id(result)] = receiver, result
        return _checked(
            run,
            heap.made(result)
            if name in ("copy", "tolist") and isinstance(result, MUTABLE)
            else result,
            receiver,
        )
    if name == "sort" and isinstance(receiver, list):
        return protocols.store_item(
            run, receiver, slice(None), run.call(sorted, (receiver,), keywords)
        )
    heap.touch(receiver, *arguments, *keywords.values())
    try:
        if name in _WALKING and arguments and not hasattr(first, "keys"):
            arguments = [protocols.items_of(run, first), *arguments[1:]]
            heap.touch(receiver, tuple(arguments[0]))
        return _checked(run, structurally(run, method, *arguments, **keywords))
    except Unsupported as gap:
        if str(gap) and not has_open_key:
            run.warn("unsupported", f"{gap}; the container's contents are unknown")
        forget(run, receiver)
        return UNKNOWN


def is_logger(value: Any) -> bool:
    return isinstance(value, logging.Logger | logging.LoggerAdapter)
