"""Calls of modules. Those of one class and configuration share a graph for equal arguments."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch.nn.modules import module as torch_module

from anfer._partial import objects, scalars
from anfer._partial.branches import rebuilt, split
from anfer._partial.code import Call, Graph, Node, Special, inner_graphs
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost
from anfer._partial.state import ABSENT, Keywords
from anfer._partial.values import ATOMS, UNKNOWN, Computed, settled
from anfer._torch import prelude
from anfer._torch.results import first_tensor
from anfer._torch.tensors import Tensor
from anfer._torch.tree import has_hooks

if TYPE_CHECKING:
    from anfer._torch.dialect import Dialect


class Scope(NamedTuple):
    """A module that is running, with its number if it has one, and the scope that called it."""

    module: Any
    number: int | None
    outer: Scope | None
    place: tuple[Any, Any]


class Mark(NamedTuple):
    """A module has given its result, after this work."""

    number: int
    work: int | None


class Shift(NamedTuple):
    """A graph was written for the modules numbered from `start` to `end`, and serves others."""

    start: int
    end: int
    distance: int

    def __call__(self, number: int) -> int:
        return number + self.distance if self.start <= number < self.end else number


@dataclass
class Effects:
    """What a call reads and changes, apart from containers.

    Attributes:
        reads: The number of a module and the name of an attribute, for each number that it reads.
        overwritten: The dtypes of the tensors that it changes in place.
        is_unique: Whether it depends on more than a fingerprint and `reads` tell.
    """

    reads: dict[tuple[int, str], Any] = field(default_factory=dict)
    overwritten: set[int] = field(default_factory=set)
    is_unique: bool = False


class _Slot(NamedTuple):
    """A symbolic value in a result. Its node is that of an argument, or else an item of the call."""

    like: Computed
    argument: int | None
    item: int
    is_overwritten: bool
    same_as: int | None


class _Shared(NamedTuple):
    graph: Graph
    number: int
    effects: Effects
    result: Any


class _NotShareable(Exception):
    pass


def call_module(run: Dialect, module: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
    number, leaves = run.tree.numbers.get(id(module)), []  # type: ignore[var-annotated]
    key = None if not number else _key_of_call(run, module, (arguments, keywords), leaves)
    shared = None if key is None or number is None else _find(run, key, number)
    if shared is not None and number is not None:
        result, work = _reuse(run, shared, number, leaves), shared.graph.work
    else:
        result, work = _evaluate(
            run,
            Scope(module, number, run.code.scope, run.code.place),
            arguments,
            keywords,
            key,
            leaves,
        )
    if number is not None:
        split(run, first_tensor(run, result), lambda found: mark(run, number, found, work))
    return result


def mark(run: Dialect, number: int, result: Any, work: int | None = None) -> None:
    operands = (result.node,) if isinstance(result, Tensor) else ()
    run.code.keep(run.code.add(Special.MARK, operands, -1, Mark(number, work)))


def _key_of_call(run: Dialect, module: Any, given: Any, leaves: list[Computed]) -> Hashable | None:
    def key_of(value: Any) -> Hashable:
        if type(value) in ATOMS or isinstance(value, torch.dtype | torch.device):
            return type(value), value
        value = settled(run, value)
        if type(value) is Tensor or (type(value) is Scalar and value.python_class is not bool):
            same_node = next(
                (at for at, each in enumerate(leaves) if each.node is value.node), None
            )
            same_object = _position_of(value, leaves)
            leaves.append(value)
            is_stale = type(value) is Tensor and value.is_overwritten
            return value.node.type, same_node, same_object, value.identity is None, is_stale
        if isinstance(value, tuple) or type(value) is list:
            return type(value), *map(key_of, value)
        if type(value) is dict:
            return dict, *((name, key_of(each)) for name, each in value.items())
        raise _NotShareable

    try:
        arguments = key_of((tuple(given[0]), dict(given[1])))
    except _NotShareable:
        return None
    version = run.heap.foreign_writes
    return run.tree.fingerprint(module, version), version, *run.modes(), arguments


def _position_of(value: Computed, leaves: Sequence[Computed]) -> int | None:
    if value.identity is None:
        return None
    return next((at for at, each in enumerate(leaves) if each.identity is value.identity), None)


def _find(run: Dialect, key: Hashable, number: int) -> _Shared | None:
    path: Any = run.code.path
    while path is not None:
        for shared in path.memo.get(key, ()):
            shift, modules = _shift(run, shared, number), run.tree.modules
            reads = shared.effects.reads.items()
            if all(vars(modules[shift(at)]).get(name) == value for (at, name), value in reads):
                return shared  # type: ignore[no-any-return]
        path = path.outer
    return None


def _shift(run: Dialect, shared: _Shared, number: int) -> Shift:
    return Shift(shared.number, run.tree.ends[shared.number], number - shared.number)


def _evaluate(
    run: Dialect,
    scope: Scope,
    arguments: Sequence[Any],
    keywords: Keywords,
    key: Hashable | None,
    leaves: list[Computed],
) -> tuple[Any, int | None]:
    code, heap = run.code, run.heap
    outer, outer_effects = code.graph, run.effects
    graph, effects = code.new_graph(None), Effects()
    code.graph, code.scope, run.effects = graph, scope, effects
    start, version, shared = heap.now, heap.foreign_writes, None
    heap.begin()
    try:
        result = _forward(run, scope.module, arguments, keywords)
        is_pure = (
            heap.foreign_writes == version and not heap.has_changes() and not effects.is_unique
        )
        if key is not None and scope.number is not None and is_pure:
            shared = _share(run, _Shared(graph, scope.number, effects, result), leaves, start)
    finally:
        heap.keep()
        code.graph, code.scope, run.effects = outer, scope.outer, outer_effects
        if shared is None:
            code.splice(graph)
            outer_effects.reads.update(effects.reads)
            outer_effects.overwritten |= effects.overwritten
            outer_effects.is_unique |= effects.is_unique
    code.place = scope.place
    if shared is not None:
        graph.is_closed = True
        code.path.memo.setdefault(key, []).append(shared)
        result = _reuse(run, shared, shared.number, leaves)
    return result, graph.work


def _forward(run: Dialect, module: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
    try:
        forward = run.signatures.handler_of(type(module))
        forward = objects.attribute(run, module, "forward") if forward is None else forward
        if (
            has_hooks(module)
            or torch_module._global_forward_hooks
            or torch_module._global_forward_pre_hooks
        ):
            return run.call(
                prelude.call_with_hooks, (module, forward, tuple(arguments), dict(keywords)), {}
            )
        return run.call(forward, arguments, keywords)
    except (Lost, RecursionError) as gap:
        if str(gap):
            run.warn("unsupported", f"{gap}; the result of {type(module).__name__} is unknown")
    return run.call_unknown(UNKNOWN, (module, *arguments), keywords)


def _share(run: Dialect, call: _Shared, leaves: list[Computed], start: int) -> _Shared | None:
    """Make a function of the graph, if it uses nothing of its caller's but its arguments."""
    graph, given = call.graph, [each.node for each in leaves]
    results: list[Node] = []
    seen: list[Computed] = []

    def template_of(value: Any) -> Any:
        value = settled(run, value)
        if type(value) in ATOMS or isinstance(value, torch.dtype | torch.device):
            return value
        if type(value) in (Tensor, Scalar) and not run.code.known(value.node.type).has_fresh_sizes:
            argument = next((at for at, each in enumerate(given) if each is value.node), None)
            if argument is None and value.node not in results:
                results.append(value.node)
            item = results.index(value.node) if argument is None else -1
            is_stale = type(value) is Tensor and value.is_overwritten
            slot = _Slot(value, argument, item, is_stale, _position_of(value, [*leaves, *seen]))
            seen.append(value)
            return slot
        if isinstance(value, tuple):
            return _Items(value, list(map(template_of, value)))
        if type(value) is list and run.heap.is_made_since(value, start):
            return _Items(value, list(map(template_of, value)))
        raise _NotShareable

    try:
        template = template_of(call.result)
    except _NotShareable:
        return None
    nodes = list(graph.all_nodes())
    visible = {*given, *nodes, *(each for node in nodes for each in _parameters_of(node))}
    used = (*results, *(each for node in nodes for each in (*node.operands, *_results_of(node))))
    if not all(each in visible or each.op is Special.LITERAL for each in used):
        return None
    graph.parameters, graph.results = list(dict.fromkeys(given)), results
    return call._replace(result=template)


class _Items(NamedTuple):
    like: Any
    items: list[Any]


def _parameters_of(node: Node) -> list[Node]:
    return [each for inner in inner_graphs(node) for each in inner.parameters]


def _results_of(node: Node) -> list[Node]:
    return [each for inner in inner_graphs(node) for each in inner.results]


def _reuse(run: Dialect, shared: _Shared, number: int, leaves: list[Computed]) -> Any:
    code, graph, shift = run.code, shared.graph, _shift(run, shared, number)
    run.effects.reads.update(
        {(shift(at), name): value for (at, name), value in shared.effects.reads.items()}
    )
    for dtype in shared.effects.overwritten:
        run.overwrite(dtype)
    items: list[Node] = []
    if graph.nodes or graph.results:
        detail = Call(graph, type(run.tree.modules[number]).__name__, shift)
        operands = list(dict.fromkeys(each.node for each in leaves))
        call = code.keep(code.add(Special.CALL, operands, -1, detail))
        code.graph.raises |= graph.raises
        code.add_work(graph.work)
        typer = code.path.typer
        items = [
            code.add(Special.ITEM, (call,), typer.simplified(each.type), at)
            for at, each in enumerate(graph.results)
        ]
    made = list(leaves)

    def instance(template: Any) -> Any:
        if type(template) is _Items:
            parts = list(map(instance, template.items))
            return (
                run.heap.made(parts)
                if type(template.like) is list
                else rebuilt(template.like, parts)
            )
        if type(template) is not _Slot:
            return template
        node = items[template.item] if template.argument is None else leaves[template.argument].node
        if template.is_overwritten and template.argument is None:
            node.serial = -1
        # The module's own tensors are other ones in each module.
        is_known = template.like.identity is not None and not isinstance(
            template.like.identity, torch.Tensor
        )
        identity = (
            made[template.same_as].identity
            if template.same_as is not None
            else object()
            if is_known
            else None
        )
        made.append(template.like.moved(node, identity))
        return scalars.number_of(node) if type(template.like) is Scalar else made[-1]

    return instance(shared.result)


def set_member(run: Dialect, module: Any, name: str, value: Any = ABSENT) -> None:
    """Do what `Module.__setattr__` and `Module.__delattr__` do."""
    own = vars(module)
    tables = [
        own[each] for each in ("_parameters", "_buffers", "_modules") if name in own.get(each, ())
    ]
    if not tables and isinstance(value, torch.nn.Module | torch.nn.Parameter):
        tables = [own["_modules" if isinstance(value, torch.nn.Module) else "_parameters"]]
        objects.store_plainly(run, module, name, ABSENT)
    if not tables:
        return objects.store_plainly(run, module, name, value)
    run.heap.touch(tables[0], value)
    if value is ABSENT:
        del tables[0][name]
    else:
        tables[0][name] = value
    return None


def get_member(run: Dialect, module: Any, name: str) -> Any:
    """Do what `Module.__getattr__` does."""
    own = vars(module)
    for table in ("_parameters", "_buffers", "_modules"):
        if name in own.get(table, ()):
            return own[table][name]
    raise run.raised(AttributeError(f"{type(module).__name__!r} has no attribute {name!r}"))
