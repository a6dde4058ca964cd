"""Python's objects as values of the program.

A function value takes two arguments: a tuple, and a dictionary of keywords or None.
"""

from __future__ import annotations

import enum
import functools
import operator
import sys
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from anfer._jit.front.functions import Function, NotCompilable
from anfer._jit.front.program import NOWHERE, Graph
from anfer._jit.library import gradients, mapping, objects, prelude
from anfer._jit.library.table import entry_of
from anfer._jit.library.values import given_array, is_supported, settled
from anfer._jit.markers import COMPLEX, Layout, is_record_class, layout_of, record_of
from anfer._jit.transforms import Gradient, Mapped, Recomputed, target_of

MAX_DEPTH = 60


def is_static(value: Any) -> bool:
    """Whether the object stands for itself, and has no parts that the program computes with."""
    is_named = value is Ellipsis or value is np.mgrid or value is np.ogrid
    return is_named or isinstance(value, type | np.dtype | enum.Enum | ModuleType)


def constant(graph: Graph, value: Any, depth: int = 0) -> int:
    program = graph.program
    if type(value) is int and not -(2**63) <= value < 2**63:
        raise NotCompilable("the integer does not fit in 64 bits")
    if value is None or type(value) in (bool, int, float, str):
        return graph.literal(value)
    record = record_of(value)
    if record is not None and record.layout == COMPLEX:
        return graph.record(COMPLEX, [constant(graph, part) for part in record.items])
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return _array(graph, value)
    if is_static(value):
        if is_record_class(value):
            program.classes.note(layout_of(value))
            program.classes.passed[value] = None
        return graph.marker(value)
    if record is None and type(value) not in (tuple, list):
        return function_value(graph, value)
    if depth > MAX_DEPTH:
        raise NotCompilable(f"objects nest at most {MAX_DEPTH} deep")
    items = tuple(value) if record is None else record.items
    if not isinstance(value, tuple | slice | range):
        program.read(id(value), _is_unchanged, value, record and record.layout, items)
    nodes = [constant(graph, item, depth + 1) for item in items]
    if record is not None:
        return graph.record(record.layout, nodes)
    return graph.apply("tuple" if type(value) is tuple else "List", *nodes)


def _is_unchanged(value: Any, layout: Layout | None, items: tuple[Any, ...]) -> bool:
    now = record_of(value) or (None, value)
    return now[0] == layout and len(now[1]) == len(items) and all(map(operator.is_, now[1], items))


def _array(graph: Graph, value: Any) -> int:
    """An array is read where it lies, so that changes to its elements are seen."""
    if not is_supported(value.dtype):
        raise NotCompilable(f"arrays of {value.dtype} are not supported")
    dense = np.asarray(value, order="C")
    node = graph.program.script.array(dense)
    if type(value) is np.ndarray:
        node = graph.apply("Opaque", node)
        if dense is not value:
            graph.program.read(id(value), lambda: value.tobytes() == dense.tobytes())
    return (
        node
        if value.ndim
        else graph.spell(given_array if type(value) is np.ndarray else settled, node)
    )


def name_of_object(value: Any) -> str:
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if name is None:
        return f"an object of type {type(value).__name__}"
    module = getattr(value, "__module__", None) or "builtins"
    return f"{name}()" if module == "builtins" else f"{module}.{name}()"


def python_function(graph: Graph, value: Any) -> Function | None:
    """Give the function that is compiled for a callable, unless the table has it."""
    value = prelude.replacement_of(value) or value
    if not isinstance(value, FunctionType) or entry_of(value):
        return None
    package = str(value.__globals__.get("__name__")).partition(".")[0]
    if package == "numpy" or package in sys.stdlib_module_names:
        return None
    return Function.of(graph.program, value, graph.place)


def defaults_of(graph: Graph, function: Function) -> list[Callable[[], int]]:
    given = function.home.function
    named = given.__kwdefaults__ or {}
    keywords = [named[name] for name in function.scope.signature.parameters if name in named]
    return [
        functools.partial(constant, graph, each)
        for each in (*(given.__defaults__ or ()), *keywords)
    ]


def spelling_of(graph: Graph, value: Any) -> Callable[..., Any] | None:
    """Give the composite that a call of the object is, if it is one."""
    graph.program.classes.has_slices |= value is slice
    entry = entry_of(value)
    return entry and graph.program.once(entry, lambda: functools.partial(objects.call_entry, entry))


def closure(graph: Graph, code: Graph, *bound: int) -> int:
    return graph.apply("partial", code.function, *bound) if bound else code.function


def callable_graph(
    graph: Graph, name: str, *bound: str, recomputes: bool = False
) -> tuple[Graph, list[int]]:
    """Start the graph of a function value, which is made anew wherever it is needed."""
    code = Graph(graph.program, name, graph.place, recomputes=recomputes)
    return code, code.parameters(*bound, "arguments", "keywords")


def function_value(graph: Graph, value: Any) -> int:
    value = target_of(value)
    if isinstance(value, Gradient):
        parts = (constant(graph, each) for each in (value.function, value.argnums, value.has_aux))
        return gradient_of(graph, *parts, with_value=value.with_value)
    if isinstance(value, Mapped):
        axes = (constant(graph, each) for each in (value.in_axes, value.out_axes))
        return mapping_of(graph, callee(graph, value.function), *axes)
    if isinstance(value, Recomputed):
        return scope_of(graph, constant(graph, value.function))
    if isinstance(value, functools.partial):
        parts = (constant(graph, each) for each in (value.args, dict(value.keywords) or None))
        return partial_of(graph, callee(graph, value.func), *parts)
    if isinstance(value, MethodType):
        bound = constant(graph, (value.__self__,))
        return partial_of(graph, function_value(graph, value.__func__), bound, graph.literal(None))
    if (function := python_function(graph, value)) is not None:
        return closure(graph, function.adapter, *(make() for make in defaults_of(graph, function)))
    return graph.program.translator.builtin_value(graph, value)


def callee(graph: Graph, value: Any) -> int:
    """Give an object that is going to be called, which makes a function of a class."""
    return function_value(graph, value) if isinstance(value, type) else constant(graph, value)


def partial_of(graph: Graph, function: int, arguments: int, keywords: int) -> int:
    code, (inner, *parts) = callable_graph(graph, "partial", "function", "first", "named")
    merged = code.items(code.spell(objects.merge_arguments, *parts), 2)
    code.place = NOWHERE
    code.finish(code.call(inner, *merged))
    return closure(graph, code, graph.spell(objects.callable_value, function), arguments, keywords)


def scope_of(graph: Graph, function: int) -> int:
    code, (inner, *packed) = callable_graph(graph, "recompute", "function", recomputes=True)
    code.finish(code.call(inner, *packed))
    return closure(graph, code, function)


def mapping_of(graph: Graph, function: int, in_axes: int, out_axes: int) -> int:
    """A loop over the rows says what it means. The marked form is batched after specializing."""
    graph.program.is_transformed = True
    code, (inner, inward, outward, arguments, keywords) = callable_graph(
        graph, "vmap", "function", "in_axes", "out_axes"
    )
    moved = code.spell(mapping.rows_in_front, arguments, inward, _label="vmap")
    count = code.spell(mapping.row_count, moved, inward, _label="vmap")
    if graph.program.marks_rows:
        graph.program.has_marks = True
        scope = code.spell(mapping.marked_scope, count)
        result = code.call(inner, code.spell(mapping.marked_rows, moved, inward, scope), keywords)
        code.finish(code.spell(mapping.marked_stacks, result, outward, scope))
    else:
        each = partial_of(code, inner, code.apply("tuple"), keywords)
        given = code.apply("tuple", each, moved, inward, outward, count)
        code.finish(code.call(function_value(code, prelude.map_rows), given, code.literal(None)))
    return closure(graph, code, graph.spell(objects.callable_value, function), in_axes, out_axes)


def gradient_of(
    graph: Graph, function: int, argnums: int, has_aux: int, *, with_value: bool
) -> int:
    graph.program.is_transformed = True
    code, (inner, places, aux, arguments, keywords) = callable_graph(
        graph, "grad", "function", "argnums", "has_aux"
    )
    variable = code.apply("Variable", code.spell(gradients.differentiated, arguments, places))
    result = code.call(
        inner, code.spell(gradients.with_variables, arguments, places, variable), keywords
    )
    gradient = code.apply("Gradient", code.spell(gradients.loss_of, result, aux), variable)
    code.finish(code.spell(gradients.gradient_result, result, gradient, aux, with_value=with_value))
    return closure(graph, code, function, argnums, has_aux)
