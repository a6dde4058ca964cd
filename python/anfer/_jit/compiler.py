"""Translates a function for one signature, has it analysed, and compiles it."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Hashable, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from anfer import _backends, _compilers, _core
from anfer._collector import collector_paused
from anfer._domains import Domain, adapters
from anfer._errors import Diagnostic, Error
from anfer._jit import arguments
from anfer._jit.exceptions import RAISED, REFUSALS
from anfer._jit.front import calls, statements
from anfer._jit.front.functions import Function, NotCompilable
from anfer._jit.front.program import NOWHERE, Classes, Graph, Program, Translator
from anfer._jit.library.expander import Expander
from anfer._jit.transforms import innermost

_TRANSLATOR = Translator(statements.translate, calls.builtin_value)
_ON_SOME_PATHS = "; a run that comes this way fails"


class Signature(NamedTuple):
    positional: tuple[Hashable, ...]
    named: tuple[tuple[str, Hashable], ...]


class Sizes(NamedTuple):
    facts: list[str]
    dims: dict[str, str]
    domains: Sequence[Domain[Any]]


class Budgets(NamedTuple):
    """As in the engine's options."""

    exact_paths: int
    unroll_budget: int = 64
    max_contexts: int = 100_000


# Constants decide types, so they are followed down every path unless that takes too many contexts.
BUDGETS = (Budgets(exact_paths=2**64 - 1), Budgets(exact_paths=1024))
# As many as the machine has. The engine starts them only for a program with much to share.
THREADS = 0


class Translation(NamedTuple):
    program: _core.Program
    parts: Program
    has_memory: bool = False

    def analyse(self, *, unrolls: bool, sizes: Sizes | None = None) -> _core.Result:
        """Without `sizes` it follows no formulas, which code does not need."""
        parts = self.parts
        expander = Expander(
            parts.composites,
            parts.markers,
            unrolls,
            parts.assumes_copies,
            parts.is_transformed,
            self.has_memory,
        )
        facts, dims, domains = sizes or Sizes([], {}, ())
        # A report shows the markers' numbers, which follow the order of the expansions.
        threads = THREADS if sizes is None else 1

        def within(budgets: Budgets) -> _core.Result:
            known = sizes is not None, facts, dims
            return _core.infer_script(
                self.program, expander, *known, budgets, adapters(domains), threads
            )

        try:
            return within(BUDGETS[0])
        except Error as error:
            if error.code != "limit" or unrolls:
                raise
        return within(BUDGETS[1])

    def may_be_too_doubtful(self, found: Sequence[Diagnostic]) -> bool:
        return self.parts.has_doubted and _has_shared_change(found)


def _has_shared_change(found: Sequence[Diagnostic]) -> bool:
    return any(each.code == "shared-mutation" for each in found)


def _parameter_names(target: Any) -> Iterator[str]:
    function = innermost(target)
    if isinstance(function, FunctionType):
        yield from function.__code__.co_varnames[: function.__code__.co_argcount]
    yield from (f"argument{at}" for at in range(2**31))


def translate(
    target: Any, signature: Signature, *, assumes_copies: bool = False, marks_rows: bool = False
) -> Translation:
    """Methods are looked for in the classes met so far, so a late class means starting again."""
    classes = Classes()
    while True:
        program = Program(
            _TRANSLATOR, classes, assumes_copies=assumes_copies, marks_rows=marks_rows
        )
        try:
            translation = Translation(
                program.finish(_entry(program, target, signature).id), program
            )
        except NotCompilable as fault:
            raise Error(
                Diagnostic("error", "unsupported", "", str(fault), f"error: {fault}")
            ) from None
        if classes.were_complete():
            return translation


def _entry(program: Program, target: Any, signature: Signature) -> Graph:
    function = innermost(target)
    is_written = inspect.isfunction(function) and not str(function.__module__).startswith("numpy")
    place = Function.of(program, function, NOWHERE).place if is_written else NOWHERE
    graph = Graph(program, "main", place)
    pairs = zip(signature.positional, _parameter_names(target), strict=False)
    positional = [arguments.parameter(graph, *pair) for pair in pairs]
    named = {name: arguments.parameter(graph, each, name) for name, each in signature.named}
    graph.finish(calls.call_object(graph, target, calls.Arguments(positional, named)))
    if is_written:
        program.may_share |= Function.of(program, function, NOWHERE).may_give_view
    return graph


def _in_pythons_terms(text: str) -> str:
    text = re.sub(r'\("\\x00([^"]*)#\d+"(?:, )?', r"\1(", text)
    text = re.sub(r'"\\x0[01]([^"]*)#\d+"', r"\1", text)
    return re.sub(r"python::|(?<=\w|>)\.value\b(?=[<,) ])", "", text)


def diagnostics_of(analysis: _core.Result) -> list[Diagnostic]:
    found = []
    for severity, code, node, message, text, cause in analysis.diagnostics():
        # To users, a failure that analysis finds has one code, and its exception as the cause.
        if code in RAISED:
            code, cause, text = "failure", code, text.replace(f"[{code}]", "[failure]", 1)
        if code in REFUSALS:
            severity, text = "error", text.replace(": warning:", ": error:", 1)
            message, text = (each.replace(_ON_SOME_PATHS, "") for each in (message, text))
        if code in REFUSALS and code != "type":
            text = re.sub(r"\n.*: note: in python::.*", "", text)
        message, text = map(_in_pythons_terms, (message, text))
        found.append(Diagnostic(severity, code, node, message, text, cause))
    return found


def _analysed(translation: Translation) -> _core.Result:
    """Loops over constants are unrolled only if the program's types need that."""
    failure: Error | None = None
    for unrolls in (False, True):
        try:
            analysis = translation.analyse(unrolls=unrolls)
            errors = [each for each in diagnostics_of(analysis) if each.severity == "error"]
            if not errors:
                return analysis
            failure = Error(*errors) if failure is None or unrolls else failure
            if _has_shared_change(errors) and (
                translation.parts.has_doubted or not translation.has_memory
            ):
                break
        except Error as error:
            failure = failure or error
    assert failure is not None
    raise failure


def _code(translation: Translation, backend: str | _backends.Backend) -> _core.Code:
    analysis = _analysed(translation)
    readings = list(translation.parts.readings.values())
    compiler, name = _compilers.compiler_for(backend)
    compile_ = _core.compile_vmapped if translation.parts.has_marks else _core.compile_script
    return compile_(compiler, analysis, name, translation.parts.markers, readings)


def _with_fewest_doubts(
    translation: Translation, target: Any, signature: Signature, backend: str | _backends.Backend
) -> _core.Code:
    try:
        return _code(translation, backend)
    except Error as error:
        if not translation.may_be_too_doubtful(error.diagnostics):
            raise
    marks_rows = translation.parts.marks_rows
    trusting = translate(target, signature, assumes_copies=True, marks_rows=marks_rows)
    return _code(trusting._replace(has_memory=translation.has_memory), backend)


@collector_paused()
def compiled(target: Any, signature: Signature, backend: str | _backends.Backend) -> _core.Code:
    """Arrays are places in memory where the program may share them, and otherwise plain values.

    Values serve better under transforms and on other back ends, and keep small arrays constant.
    """
    translation = translate(target, signature, marks_rows=True)
    if translation.parts.has_marks:
        # Where `vmap` cannot be batched, its loop runs, and is what reports a fault.
        with contextlib.suppress(Error):
            return _with_fewest_doubts(translation, target, signature, backend)
        translation = translate(target, signature)
    parts = translation.parts
    if not parts.may_share or parts.is_transformed or backend not in ("native", "vm"):
        try:
            return _code(translation, backend)
        except Error as error:
            if not _has_shared_change(error.diagnostics):
                raise
    try:
        return _with_fewest_doubts(
            translation._replace(has_memory=True), target, signature, backend
        )
    except Error:
        with contextlib.suppress(Error):
            return _with_fewest_doubts(translation, target, signature, backend)
        raise


def shapes_analysed(target: Any, signature: Signature, sizes: Sizes) -> _core.Result:
    """Loops over constants are unrolled first here, since that keeps sizes exact."""
    for has_memory, assumes_copies in ((False, False), (True, False), (True, True)):
        translation = translate(target, signature, assumes_copies=assumes_copies)
        translation = translation._replace(has_memory=has_memory)
        try:
            analysis = translation.analyse(unrolls=True, sizes=sizes)
        except Error as error:
            if error.code != "limit":
                raise
            analysis = translation.analyse(unrolls=False, sizes=sizes)
        if not _has_shared_change(diagnostics_of(analysis)):
            break
    return analysis
