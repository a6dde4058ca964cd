"""Arguments and results with their symbolic values taken out, so that a call can serve another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from anfer._partial import scalars
from anfer._partial.branches import rebuilt
from anfer._partial.code import Node
from anfer._partial.scalars import Scalar
from anfer._partial.state import Run
from anfer._partial.values import ATOMS, Choice, Computed, settled
from anfer._torch.tensors import Tensor


class NotShareable(Exception):
    pass


def _is_constant(value: Any) -> bool:
    return type(value) in ATOMS or isinstance(value, torch.dtype | torch.device)


def _position_of(value: Computed, leaves: Sequence[Computed]) -> int | None:
    """Find the same object among the leaves."""
    if value.identity is None:
        return None
    return next((at for at, each in enumerate(leaves) if each.identity is value.identity), None)


def _position_of_node(value: Computed, leaves: Sequence[Computed]) -> int | None:
    return next((at for at, each in enumerate(leaves) if each.node is value.node), None)


def _is_stale(value: Computed) -> bool:
    return type(value) is Tensor and value.is_overwritten


def key_of(run: Run, value: Any, leaves: list[Computed], stores: set[int] | None = None) -> object:
    """Give all that code can tell of a value, and add its symbolic parts to `leaves`.

    With `stores`, an object that the program has made stands for itself, and its id is added there.
    """
    if _is_constant(value):
        return type(value), repr(value) if type(value) is float else value
    given, value = value, settled(run, value)
    # What stands for an object that a branch has changed may hold that object again.
    if type(value) is Choice and type(given) is not Choice:
        raise NotShareable
    # A flag may be decided on this path, which its type does not tell.
    if type(value) is Tensor or (type(value) is Scalar and value.python_class is not bool):
        repeats = _position_of_node(value, leaves), _position_of(value, leaves)
        leaves.append(value)
        return (
            value.node.type,
            value.python_class,
            repeats,
            value.identity is None,
            _is_stale(value),
        )
    if type(value) is Choice:
        leaves.append(value.flag)
        sides = [key_of(run, each, leaves) for each in (value.then, value.otherwise)]
        return Choice, value.flag.node, *sides
    if isinstance(value, tuple) or type(value) is list:
        return type(value), *[key_of(run, each, leaves, stores) for each in value]
    if type(value) is dict:
        return dict, *[(name, key_of(run, each, leaves, stores)) for name, each in value.items()]
    is_store = not isinstance(value, dict | list | set | torch.nn.Module)
    if stores is None or not is_store or callable(value) or not run.heap.is_made_since(value, 0):
        raise NotShareable
    stores.add(id(value))
    return object, id(value)


class _Slot(NamedTuple):
    """A symbolic value. Its node is that of an argument, or else an item of the call."""

    like: Computed
    argument: int | None
    item: int
    is_stale: bool
    same_as: int | None


class _Container(NamedTuple):
    like: Any
    items: list[Any]


class Exports:
    """Makes templates of the values that leave a call, which has these arguments and began then.

    Attributes:
        results: The nodes that its graph must give for them.
    """

    def __init__(self, run: Run, leaves: Sequence[Computed], start: int) -> None:
        self.results: list[Node] = []
        self._run, self._leaves, self._start = run, leaves, start
        self._seen = list(leaves)
        self._containers: set[int] = set()

    def template_of(self, value: Any) -> Any:
        run = self._run
        value = settled(run, value)
        if _is_constant(value):
            return value
        if type(value) in (Tensor, Scalar) and not run.code.known(value.node.type).has_fresh_sizes:
            argument = _position_of_node(value, self._leaves)
            if argument is None and value.node not in self.results:
                self.results.append(value.node)
            item = self.results.index(value.node) if argument is None else -1
            same_as = _position_of(value, self._seen)
            self._seen.append(value)
            return _Slot(value, argument, item, _is_stale(value), same_as)
        is_own = type(value) in (list, dict) and run.heap.is_made_since(value, self._start)
        # A template would make two of a container that is met twice.
        if id(value) in self._containers or not (is_own or isinstance(value, tuple)):
            raise NotShareable
        self._containers.update((id(value),) if is_own else ())
        return _Container(
            value, list(map(self.template_of, value.values() if type(value) is dict else value))
        )


def importer(run: Run, leaves: Sequence[Computed], items: Sequence[Node]) -> Callable[[Any], Any]:
    """Give what fills templates for one call. It must take them in the order of their making."""
    seen = list(leaves)

    def instance(template: Any) -> Any:
        if type(template) is _Container:
            like, parts = template.like, list(map(instance, template.items))
            if isinstance(like, tuple):
                return rebuilt(like, parts)
            return run.heap.made(
                dict(zip(like, parts, strict=True)) if type(like) is dict else parts
            )
        if type(template) is not _Slot:
            return template
        like, argument, item, is_stale, same_as = template
        node = items[item] if argument is None else leaves[argument].node
        if is_stale and argument is None:
            node.serial = -1
        # The module's own tensors are other ones in each module.
        is_new = like.identity is not None and not isinstance(like.identity, torch.Tensor)
        seen.append(
            like.moved(
                node, (object() if is_new else None) if same_as is None else seen[same_as].identity
            )
        )
        if type(like) is Scalar:
            return scalars.number_of(node)
        if like.identity is None:
            run.heap.blur(*(each.identity for each in leaves))
        elif same_as is None and run.heap.is_blurred(like.identity):
            run.heap.blur(seen[-1].identity)
        return seen[-1]

    return instance
