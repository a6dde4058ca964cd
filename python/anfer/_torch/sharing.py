"""Calls of modules of one class and configuration share a graph, if their arguments are alike.

An argument may be a *store*: an object such as a cache, on which each layer calls a method with its
own number. Such a *visit* is made again for each call, and must come out as it did the first time.
"""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Hashable, Sequence
from types import MethodType
from typing import Any, NamedTuple

from anfer._partial.branches import adopt, attempt
from anfer._partial.code import Call, Node, Operator, Special, inner_graphs
from anfer._partial.signals import Lost, Signal
from anfer._partial.state import ABSENT, Keywords
from anfer._partial.values import Computed
from anfer._torch.state import Effects, Setting, TorchRun, Visit
from anfer._torch.templates import Exports, NotShareable, importer, key_of


class Shift(NamedTuple):
    """A graph was written for the modules numbered from `start` to `end`, and serves others."""

    start: int
    end: int
    distance: int

    def __call__(self, number: int) -> int:
        return number + self.distance if self.start <= number < self.end else number


class Shared(NamedTuple):
    """A call's graph, with templates for the arguments of its visits and for its result."""

    number: int
    effects: Effects
    settings: dict[Setting, Any]
    result: Any


def key_of_call(
    run: TorchRun, module: Any, given: Any, leaves: list[Computed], stores: set[int]
) -> Hashable | None:
    try:
        arguments = key_of(run, given, leaves, stores)
    except NotShareable:
        return None
    version = run.heap.foreign_writes
    return run.tree.fingerprint(module, version), version, *run.modes(), arguments


def _value_of(run: TorchRun, setting: Setting) -> Any:
    return vars(run.tree.modules[setting[0]]).get(setting[1])


def _shift(run: TorchRun, shared: Shared, number: int) -> Shift:
    return Shift(shared.number, run.tree.ends[shared.number], number - shared.number)


def find(run: TorchRun, key: Hashable, number: int) -> Shared | None:
    path: Any = run.code.path
    while path is not None:
        for shared in path.memo.get(key, ()):
            shift, settings = _shift(run, shared, number), shared.settings.items()
            if all(
                repr(_value_of(run, (shift(at), name))) == repr(value)
                for (at, name), value in settings
            ) and not any(each in run.context for each in shared.effects.bindings):
                return shared  # type: ignore[no-any-return]
        path = path.outer
    return None


def share(
    run: TorchRun, number: int, result: Any, leaves: list[Computed], start: int
) -> Shared | None:
    """Make a function of the running call, if it uses nothing of its caller's but its arguments."""
    effects, graph = run.effects, run.effects.graph
    effects.bindings = {
        each: time for each, time in effects.bindings.items() if time is None or time < start
    }
    is_bound = any(time is not None for time in effects.bindings.values())
    if effects.is_unique or is_bound or not effects.visited.issuperset(run.heap.changed()):
        return None
    exports = Exports(run, leaves, start)
    try:
        visits = [each._replace(given=exports.template_of(each.given)) for each in effects.visits]
        template = exports.template_of(result)
    except NotShareable:
        return None
    nodes = list(graph.all_nodes())
    inner = [each for node in nodes for each in inner_graphs(node)]
    given = list(dict.fromkeys(each.node for each in leaves))
    visible = {*given, *nodes, *(node for each in inner for node in each.parameters)}
    used = [*exports.results, *(node for each in inner for node in each.results)]
    used += [each for node in nodes for each in node.operands]
    if not all(each in visible or each.op is Special.LITERAL for each in used):
        return None
    graph.parameters, graph.results, effects.visits = given, exports.results, visits
    return Shared(
        number, effects, {each: _value_of(run, each) for each in +effects.reads}, template
    )


def reuse(run: TorchRun, shared: Shared, number: int, leaves: list[Computed]) -> Any:
    """Give ABSENT, and leave all as it was, if a visit comes out differently."""
    if not shared.effects.visits:
        return _call(run, shared, number, leaves)
    outer = run.effects
    inner = run.effects = Effects(outer.graph, shared.effects.stores)
    start = run.heap.now

    def in_attempt() -> Any:
        inner.graph = run.code.graph
        return _call(run, shared, number, leaves)

    try:
        side = attempt(run, in_attempt)
    except Lost:
        return ABSENT
    finally:
        run.effects = outer
    if side.failure is not None or side.value is ABSENT:
        return ABSENT
    outer.include(inner, start, run.code.graph)
    return adopt(run, side)


def _call(run: TorchRun, shared: Shared, number: int, leaves: list[Computed]) -> Any:
    code, effects, shift = run.code, shared.effects, _shift(run, shared, number)
    graph = effects.graph
    run.effects.reads.update((shift(at), name) for at, name in shared.settings)
    for variable in effects.bindings:
        run.effects.note_binding(variable, None)
    for dtype in effects.overwritten:
        run.overwrite(dtype)
    items: list[Node] = []
    if graph.nodes or graph.results:
        detail = Call(graph, type(run.tree.modules[number]).__name__, shift)
        operands = list(dict.fromkeys(each.node for each in leaves))
        call = code.keep(code.add(Special.CALL, operands, -1, detail))
        code.graph.raises |= graph.raises
        code.add_work(graph.work)
        types = (code.path.typer.simplified(each.type) for each in graph.results)
        items = [code.add(Special.ITEM, (call,), each, at) for at, each in enumerate(types)]
    instance = importer(run, leaves, items)
    for first in effects.visits:
        settings = {key: (shift(at), name) for key, (at, name) in first.settings.items()}
        given = instance(first.given) | {
            key: _value_of(run, each) for key, each in settings.items()
        }
        _visit(run, first.method, run.heap.made(given), settings)
        if run.effects.is_unique or run.effects.visits[-1].outcome != first.outcome:
            return ABSENT
    return instance(shared.result)


def call_store(
    run: TorchRun, method: MethodType, arguments: Sequence[Any], keywords: Keywords
) -> Any:
    """Call a method of one of the running module's stores."""
    frame, call = run.code.place
    settings: dict[Any, Setting] = {}
    given: dict[Any, Any] = dict([*enumerate(arguments), *keywords.items()])
    if isinstance(call, ast.Call) and ast.Starred not in map(type, call.args):
        for key, node in (
            *enumerate(call.args),
            *((each.arg, each.value) for each in call.keywords),
        ):
            owner = frame.variables.get(getattr(getattr(node, "value", None), "id", None))
            setting: Any = run.tree.numbers.get(id(owner)), getattr(node, "attr", None)
            is_direct = (
                getattr(call.func, "attr", None) == method.__name__
                and run.effects.reads[setting] > 0
            )
            if is_direct and key in given and given[key] is _value_of(run, setting):
                run.effects.reads[setting] -= 1
                settings[key] = setting
    return _visit(run, method, run.heap.made(given), settings)


def _visit(
    run: TorchRun, method: MethodType, given: dict[Any, Any], settings: dict[int | str, Setting]
) -> Any:
    effects, graph, heap = run.effects, run.code.graph, run.heap
    arguments = [each for key, each in given.items() if type(key) is int]
    keywords = {key: each for key, each in given.items() if type(key) is str}
    count, work, stores = len(graph.nodes), graph.work, effects.stores
    effects.stores = set()
    heap.begin()
    try:
        result = run.call(method, arguments, keywords)
    except Signal:
        effects.is_unique = True
        raise
    finally:
        effects.stores = stores
        changed = [container for container, _ in heap.keep()]
    steps = [(each.op, each.type) for each in graph.nodes[count:] if each.is_needed]
    is_plain = all(type(op) is Operator for op, _ in steps) and graph.work == work
    keeps_arguments = not any(a is b for a in changed for b in given.values())
    if graph is effects.graph and is_plain and keeps_arguments:
        with contextlib.suppress(NotShareable):
            others = [each for key, each in given.items() if key not in settings]
            outcome = key_of(run, (others, result), []), *steps
            effects.visits.append(Visit(method, given, settings, outcome))
            effects.visited.update(map(id, changed))
            return result
    effects.is_unique = True
    return result
