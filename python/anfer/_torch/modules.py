"""Calls of modules, and their members."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.modules import module as torch_module
from torch.nn.modules.lazy import LazyModuleMixin

from anfer._partial import objects
from anfer._partial.branches import split
from anfer._partial.code import Special
from anfer._partial.signals import Abandoned, Lost
from anfer._partial.state import ABSENT, Keywords
from anfer._partial.values import UNKNOWN, Choice, Computed, Unknown
from anfer._torch import prelude, sharing
from anfer._torch.results import first_tensor
from anfer._torch.state import Effects, TorchRun
from anfer._torch.tensors import Tensor
from anfer._torch.tree import TABLES, has_hooks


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


def call_module(run: TorchRun, module: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
    call = _Call(run, module, arguments, keywords)
    result, work = call.reused() or call.evaluated() or call.evaluated(may_share=False)
    if (number := call.number) is not None:
        split(run, first_tensor(run, result), lambda found: mark(run, number, found, work))
    return result


def mark(run: TorchRun, number: int, result: Any, work: int | None = None) -> None:
    operands = (result.node,) if isinstance(result, Tensor) else ()
    run.code.keep(run.code.add(Special.MARK, operands, -1, Mark(number, work)))


class _Call:
    """Each way to make it gives the result and the work, or None where that way fails."""

    def __init__(
        self, run: TorchRun, module: Any, arguments: Sequence[Any], keywords: Keywords
    ) -> None:
        self._run, self._module, self._given = run, module, (tuple(arguments), dict(keywords))
        self.number = run.tree.numbers.get(id(module))
        self._leaves: list[Computed] = []
        self._stores: set[int] = set()
        self._key: Hashable | None = None
        # The model itself, which has the number 0, is called once.
        if self.number:
            self._key = sharing.key_of_call(run, module, self._given, self._leaves, self._stores)

    def reused(self, shared: sharing.Shared | None = None) -> Any:
        if self._key is None or self.number is None:
            return None
        shared = shared or sharing.find(self._run, self._key, self.number)
        result = (
            ABSENT
            if shared is None
            else sharing.reuse(self._run, shared, self.number, self._leaves)
        )
        return None if result is ABSENT or shared is None else (result, shared.effects.graph.work)

    def evaluated(self, *, may_share: bool = True) -> Any:
        run, code, heap = self._run, self._run.code, self._run.heap
        outer, outer_effects = code.graph, run.effects
        scope = Scope(self._module, self.number, code.scope, code.place)
        effects = Effects(code.new_graph(None), self._stores | outer_effects.stores)
        code.graph, code.scope, run.effects = effects.graph, scope, effects
        start, version, shared = heap.now, heap.foreign_writes, None
        heap.begin()
        try:
            result = _forward(run, self._module, *self._given)
            if (
                may_share
                and self._key is not None
                and self.number
                and heap.foreign_writes == version
            ):
                shared = sharing.share(run, self.number, result, self._leaves, start)
        finally:
            code.graph, code.scope, run.effects = outer, scope.outer, outer_effects
            if shared is None:
                heap.keep()
                code.splice(effects.graph)
                outer_effects.include(effects, start, outer)
        code.place = scope.place
        if shared is None:
            return result, effects.graph.work
        # Its visits have left values of the graph in the stores, and are now made from outside.
        heap.undo()
        effects.graph.is_closed = True
        code.path.memo.setdefault(self._key, []).append(shared)
        return self.reused(shared)


def _forward(run: TorchRun, module: Any, arguments: Sequence[Any], keywords: Keywords) -> Any:
    try:
        forward = run.signatures.handler_of(type(module))
        forward = objects.attribute(run, module, "forward") if forward is None else forward
        if isinstance(module, LazyModuleMixin) and module.has_uninitialized_params():
            raise Lost("this lazy layer has no sizes until the module has run once")
        if (
            has_hooks(module)
            or torch_module._global_forward_hooks
            or torch_module._global_forward_pre_hooks
        ):
            return run.call(prelude.call_with_hooks, (module, forward, arguments, keywords), {})
        return run.call(forward, arguments, keywords)
    except (Lost, Exception) as gap:
        if isinstance(gap, Abandoned) and run.code.scope.outer is not None:
            raise
        is_fault = not isinstance(gap, Lost | RecursionError)
        reason = f"anfer fails on this code ({gap!r})" if is_fault else str(gap)
        if reason:
            run.warn("unsupported", f"{reason}; the result of {type(module).__name__} is unknown")
        if isinstance(gap, Abandoned):
            module = run.tree.modules[0]
    return run.call_unknown(UNKNOWN, (module, *arguments), keywords)


def modules_within(module: Any) -> Iterator[Any]:
    """Give the module and all that may be among its parts, whatever the inputs decide."""
    pending, seen = [module], set()
    while pending:
        value = pending.pop()
        if type(value) is Choice:
            pending += value.then, value.otherwise
        elif isinstance(value, torch.nn.Module) and id(value) not in seen:
            seen.add(id(value))
            pending += vars(value).get("_modules", {}).values()
            yield value


def has_open_members(run: TorchRun, module: Any) -> bool:
    """Whether the inputs or unknown code decide what it holds, so that CPython cannot list that."""
    tables = [vars(module).get(name, {}) for name in TABLES]
    members = (each for table in tables for each in table.values())
    return any(id(each) in run.heap.redirects for each in (module, *tables)) or any(
        isinstance(each, Choice | Unknown) for each in members
    )


def set_member(run: TorchRun, module: Any, name: str, value: Any = ABSENT) -> None:
    """Do what `Module.__setattr__` and `Module.__delattr__` do."""
    own = vars(module)
    tables = [own[each] for each in TABLES if name in own.get(each, ())]
    if not tables and isinstance(value, torch.nn.Module | torch.nn.Parameter):
        tables = [own["_modules" if isinstance(value, torch.nn.Module) else "_parameters"]]
        objects.store_plainly(run, module, name, ABSENT)
    if not tables:
        return objects.store_plainly(run, module, name, value)
    return objects.write_entry(run, tables[0], name, value)


def get_member(run: TorchRun, module: Any, name: str, start: int = 0) -> Any:
    """Do what `Module.__getattr__` does."""
    own = vars(module)
    for after, table in enumerate(TABLES[start:], start + 1):
        found = objects.read_entry(run, own[table], name) if table in own else ABSENT
        if type(found) is Choice and objects.may_be_absent(found):
            rest = functools.partial(get_member, run, module, name, after)
            return split(run, found, lambda each: rest() if each is ABSENT else each)  # noqa: B023
        if found is not ABSENT:
            return found
    raise run.raised(AttributeError(f"{type(module).__name__!r} has no attribute {name!r}"))
