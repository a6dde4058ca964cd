"""Calls of every kind of callable."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

from anfer._partial import builtins, generators, handlers, natives, objects, protocols
from anfer._partial.branches import split
from anfer._partial.heap import parts_of
from anfer._partial.objects import member, natively
from anfer._partial.signals import Lost
from anfer._partial.state import ABSENT, Closure, Frame, Handler, Keywords, Native, Run, Variables
from anfer._partial.statements import run_block
from anfer._partial.values import ATOMS, UNKNOWN, Choice, Unknown, forget, is_symbolic, settled

MAX_CALL_DEPTH = 250
_MEMOIZED = type(functools.lru_cache(print))
# The code of every function that `contextlib.contextmanager` gives.
_MAKES_MANAGER = contextlib.contextmanager(print).__code__  # type: ignore[arg-type]
_BOUND_IN_C = (types.BuiltinMethodType, types.MethodWrapperType)
_UNBOUND_IN_C = (types.MethodDescriptorType, types.WrapperDescriptorType)


def name_of(function: Any) -> str:
    """Give the name under which a user can give it a signature."""
    named = function if hasattr(function, "__name__") else type(function)
    module = getattr(named, "__module__", None) or "builtins"
    return f"{module}.{getattr(named, '__qualname__', named.__name__)}"


def _is_plain(value: Any) -> bool:
    """Whether it is data that no code can run through, or change."""
    if isinstance(value, tuple | frozenset):
        return all(map(_is_plain, value))
    return type(value) in ATOMS or isinstance(value, type | enum.Enum)


def _makes_tuple(function: Any) -> bool:
    """Whether it is the `__new__` of a named tuple, which only holds its arguments."""
    return str(function.__module__).startswith("namedtuple_")


class Evaluator(Run):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._handlers: dict[int, tuple[Handler, Any]] = {}

    def call(self, callee: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
        kind = type(callee)
        if kind is types.MethodType:
            return self.call_method(callee, arguments, keywords)
        if kind is Native:
            return callee.function(*arguments, **keywords)
        if kind is Closure:
            return self.interpret(callee, arguments, keywords)
        if kind in _BOUND_IN_C and not isinstance(callee.__self__, types.ModuleType | None):
            if (
                self.heap.redirects
                and (now := settled(self, callee.__self__)) is not callee.__self__
            ):
                return self.call(objects.attribute(self, now, callee.__name__), arguments, keywords)
            if handler := self.handler_of(callee):
                return handler(arguments, keywords)
            result = natives.call_method(self, callee, callee.__self__, arguments, keywords)
            return self.call_unknown(callee, arguments, keywords) if result is ABSENT else result
        if kind is Choice:
            return split(self, callee, lambda each: self.call(each, arguments, keywords))
        if id(callee) not in self._handlers:
            self._handlers[id(callee)] = self._handler(callee), callee
        return self._handlers[id(callee)][0](arguments, keywords)

    def call_method(self, method: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
        if natives.is_logger(method.__self__):
            return None
        return self.call(method.__func__, (method.__self__, *arguments), keywords)

    def _handler(self, callee: Any) -> Handler:
        if isinstance(callee, Unknown):
            return functools.partial(self.call_unknown, callee)
        return self.handler_of(callee) or self.handler_in_general(callee)

    def handler_in_general(self, callee: Any) -> Handler:
        """Give what calls a callable of which the dialect knows nothing."""
        if type(callee).__hash__ is not None and (form := builtins.FORMS.get(callee)) is not None:
            return lambda arguments, keywords: form(self, *arguments, **keywords)
        method: Callable[..., Any] = self._call_outside
        if isinstance(callee, type):
            is_plain = issubclass(callee, enum.Enum) or natives.is_outside_source(callee)
            method = self._call_outside if is_plain else self._construct
        elif type(callee) is types.FunctionType:
            if callee.__code__ is _MAKES_MANAGER:
                return lambda *given: handlers.Generated(callee.__wrapped__, *given)  # type: ignore[attr-defined]
            method = self._call_outside if natives.is_outside_source(callee) else self.interpret
        elif type(callee) is _MEMOIZED:
            method = self._call_memoized
        elif isinstance(callee, functools.partial):
            return lambda a, k: self.call(callee.func, (*callee.args, *a), {**callee.keywords, **k})
        elif isinstance(callee, staticmethod):
            return functools.partial(self.call, callee.__func__)
        elif isinstance(callee, _UNBOUND_IN_C):
            return lambda a, k: self.call(natively(self, callee.__get__, a[0]), a[1:], k)
        elif special := objects.written_method(self, callee, "__call__"):
            return lambda a, k: self.call(special, (callee, *a), k)
        elif not callable(callee):
            return lambda *_: natively(self, callee)
        return functools.partial(method, callee)

    def _call_outside(self, function: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
        if isinstance(function, enum.EnumMeta) and not is_symbolic(arguments):
            return natively(self, function, *arguments, **keywords)
        result = natives.call_function(self, function, arguments, keywords)
        return self.call_unknown(function, arguments, keywords) if result is ABSENT else result

    def _call_memoized(self, function: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
        """Its author says that its result follows from its arguments."""
        if _is_plain((*arguments, *keywords.values())):
            return natively(self, function, *arguments, **keywords)
        return self.call(function.__wrapped__, arguments, keywords)

    def call_unknown(
        self, function: Any, arguments: Sequence[Any], keywords: Keywords, name: str = ""
    ) -> Any:
        given = (*arguments, *keywords.values())
        parts = (part for each in given for part in parts_of(each))
        if not any(isinstance(each, Unknown) for each in (function, *given, *parts)):
            name = name or name_of(function)
            self.warn("unknown-function", f"nothing is known of {name}, so its result is unknown")
        self.code.graph.raises.add(Exception)
        self.code.graph.is_speculable = False
        # None stands for an operator of the dialect, and those change no container.
        if function is not None:
            for each in (function, *given):
                forget(self, each)
        return UNKNOWN

    def _construct(self, cls: type, arguments: Sequence[Any], keywords: Keywords) -> Any:
        new = member(self, cls, "__new__")
        is_written = isinstance(new, staticmethod) and type(new.__func__) is types.FunctionType
        if issubclass(cls, tuple | BaseException) and (
            not is_written or _makes_tuple(new.__func__)
        ):
            return protocols.structurally(self, cls, *arguments, **keywords)
        if is_written:
            instance = self.call(new.__func__, (cls, *arguments), keywords)
        elif new in (object.__new__, dict.__new__, list.__new__):
            instance = self.made_instance(natively(self, new, cls))
        else:
            return self.call_unknown(cls, arguments, keywords)
        if isinstance(instance, cls):
            self.call(objects.plain_attribute(self, instance, "__init__"), arguments, keywords)
        return settled(self, instance)

    def interpret(self, function: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
        if self.definition_of(function) is None:
            return self._call_without_source(function, arguments, keywords)
        frame = self.enter(function, arguments, keywords)
        return generators.start(frame) if frame.definition.is_generator else self.execute(frame)

    def _call_without_source(
        self, function: Any, arguments: Sequence[Any], keywords: Keywords
    ) -> Any:
        is_generated = function.__code__.co_filename == "<string>" and len(arguments) > 0
        if (
            is_generated
            and function.__name__ == "__init__"
            and dataclasses.is_dataclass(arguments[0])
        ):
            return builtins.initialize_dataclass(self, function, *arguments, **keywords)
        if _is_plain((*arguments, *keywords.values())) or _makes_tuple(function):
            return natively(self, function, *arguments, **keywords)
        self.warn(
            "no-source",
            f"the source of {name_of(function)} cannot be found, so its result is unknown",
        )
        return self.call_unknown(UNKNOWN, arguments, keywords)

    def enter(self, function: Any, arguments: Sequence[Any], keywords: Keywords) -> Frame:
        outer = function.frame if type(function) is Closure else None
        definition = self.definition_of(function)
        if definition is None:
            raise Lost(f"the source of {name_of(function)} cannot be found")
        try:
            bound = definition.bind(
                arguments, keywords, function.__defaults__, function.__kwdefaults__
            )
        except TypeError as error:
            raise self.raised(error) from None
        if definition.named_rest:
            self.heap.made(bound[definition.named_rest])
        real = outer.function if outer else function
        package = str(real.__globals__.get("__name__")).partition(".")[0]
        is_library = package in self.libraries or package in ("anfer", "collections", "contextlib")
        variables = self.heap.made(Variables(bound))
        return Frame(self, definition, real, variables, outer, self.code.place, is_library)

    def execute(self, frame: Frame) -> Any:
        if self.depth >= MAX_CALL_DEPTH:
            raise Lost(f"calls nest more than {MAX_CALL_DEPTH} deep here")
        self.depth += 1
        try:
            outcome = run_block(frame, frame.definition.body)
        finally:
            self.depth -= 1
        if type(outcome) is Choice:
            return split(self, outcome, lambda each: each and each.value)
        return outcome and settled(self, outcome.value)
