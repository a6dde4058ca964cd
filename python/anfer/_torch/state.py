"""What one analysis of a module keeps track of, beside the evaluator's own state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from anfer import _core
from anfer._partial.calls import Evaluator
from anfer._partial.code import Graph
from anfer._partial.values import UNKNOWN
from anfer._torch.signatures import Signatures
from anfer._torch.tensors import CODES, DTYPES
from anfer._torch.tree import Tree

# The number of a module, and the name of one of its attributes.
Setting = tuple[int, str]


class Visit(NamedTuple):
    """A call of a store's method.

    Attributes:
        given: The arguments, by their positions and names.
        settings: For those that are numbers straight from a module, where they come from.
        outcome: All that the caller can tell of it.
    """

    method: Any
    given: Any
    settings: dict[int | str, Setting]
    outcome: Hashable


@dataclass
class Effects:
    """What a call of a module depends on and does.

    Attributes:
        stores: The ids of those among its arguments.
        reads: How often it has used each setting that is a number.
        bindings: For each context variable that it reads, when that was set, or None if never.
        overwritten: The dtypes of the tensors that it changes in place.
        visited: The ids of the containers that its visits have changed.
        is_unique: Whether it depends on anything else.
    """

    graph: Graph
    stores: set[int] = field(default_factory=set)
    reads: Counter[Setting] = field(default_factory=Counter)
    bindings: dict[Any, int | None] = field(default_factory=dict)
    overwritten: set[int] = field(default_factory=set)
    visits: list[Visit] = field(default_factory=list)
    visited: set[int] = field(default_factory=set)
    is_unique: bool = False

    def include(self, inner: Effects, start: int, graph: Graph) -> None:
        """Add those of a call that began at `start`, and whose nodes are now in `graph`."""
        self.reads.update(inner.reads)
        self.overwritten |= inner.overwritten
        for variable, time in inner.bindings.items():
            if time is None or time < start:
                self.note_binding(variable, time)
        self.visits += inner.visits
        self.visited |= inner.visited
        is_misplaced = graph is not self.graph or not inner.stores <= self.stores
        self.is_unique |= inner.is_unique or (bool(inner.visits) and is_misplaced)

    def note_binding(self, variable: Any, time: int | None) -> None:
        """The first read counts, since any later binding is the call's own."""
        self.bindings.setdefault(variable, time)


class TorchRun(Evaluator):
    """One analysis of a module.

    Attributes:
        device: That of every tensor.
        overwritten: By ONNX's number of a dtype, the time of the last change in place.
        has_unknown_dtypes: Whether the code has changed a global setting that decides dtypes.
        effects: Those of the module that is running.
    """

    arrays = (torch.Tensor,)
    subclasses = (torch.nn.Parameter,)
    libraries = ("torch", "einops")

    def __init__(self, typer: _core.Typer, root: Any, signatures: Signatures) -> None:
        super().__init__(typer)
        self.tree, self.signatures = Tree(root, self.heap.redirects), signatures
        device = next((each.device for each in root.parameters()), None)
        self.device = torch.device("cpu") if device is None or device.type == "meta" else device
        self.state = self.heap.made({"gradients": torch.is_grad_enabled()})
        self.overwritten: dict[int, float] = {}
        self.has_unknown_dtypes = False
        self._lent: dict[int, list[Any]] = {}
        self.effects = Effects(self.code.graph)

    def modes(self) -> tuple[Hashable, ...]:
        """Give what else a call of a module depends on."""
        gradients = self.state["gradients"]
        # The contents of real tensors count only for those that hold no floats.
        changed = sum(not DTYPES[each].is_floating_point for each in self.overwritten)
        flags = self.has_unknown_dtypes, self.has_numpy_floats
        return gradients if type(gradients) is bool else object(), changed, flags

    def overwrite(self, dtype: int) -> None:
        self.overwritten[dtype] = max(self.code.serial, self.overwritten.get(dtype, 0))
        self.effects.overwritten.add(dtype)
        # A complex tensor may be a view of a real one.
        if DTYPES[dtype].is_complex:
            self.overwrite(CODES[DTYPES[dtype].to_real()])
        for array in self._lent.get(dtype, ()):
            if id(array) not in self.heap.redirects:
                self.heap.redirect(array, UNKNOWN)

    def lend(self, array: Any, dtype: int) -> None:
        """A tensor may share this NumPy array's memory, and change it."""
        self._lent.setdefault(dtype, []).append(array)
