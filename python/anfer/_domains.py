"""Analyses of your own: a lattice of facts, and a transfer function."""

from __future__ import annotations

import abc
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from anfer import _core
from anfer._axis_map import AxisMap, axis_map_of
from anfer._types import Type

Fact = TypeVar("Fact", bound=Hashable)
Other = TypeVar("Other", bound=Hashable)


@dataclass(frozen=True)
class Constant:
    """A constant of the program.

    Attributes:
        type: With the elements of a small one. None if it is no number or tensor.
    """

    type: Type | None
    _read: Callable[[], bytes] = field(repr=False)

    def tobytes(self) -> bytes:
        """Read its elements in row-major order. This works only until `of_constant` returns."""
        return self._read()


@dataclass(frozen=True)
class Application(Generic[Fact]):
    """One application of an operator, as a transfer function sees it.

    Attributes:
        name: ``"Conv"``, or ``"domain::Name"`` outside ONNX's own domain.
        version: Of the operator set.
        attributes: As in `RuleCall`.
        inputs: The operands' types; None for one that is left out.
        outputs: The outputs' types.
        facts: The operands' facts. Of a tuple or a list, the join over all that it holds.
    """

    name: str
    version: int
    attributes: Mapping[str, Any]
    inputs: Sequence[Type | None]
    outputs: Sequence[Type | None]
    facts: Sequence[Fact]
    _domains: Sequence[Domain[Any]] = field(repr=False)
    _by_domain: Sequence[Sequence[Any]] = field(repr=False)
    _reports: list[tuple[bool, str, str]] = field(repr=False, default_factory=list)
    _axis_map: Any = field(repr=False, default=None)

    @property
    def axis_map(self) -> AxisMap | None:
        """None if the operator has none, or if a rank or an axis that it needs is not known."""
        return axis_map_of(self._axis_map)

    def facts_in(self, domain: Domain[Other]) -> Sequence[Other]:
        """Give the operands' facts in another domain of this analysis."""
        return self._by_domain[position_of(domain, self._domains)]

    def warn(self, code: str, message: str) -> None:
        """Add a warning to the report, with this place and the chain of calls."""
        self._reports.append((False, str(code), str(message)))

    def refuse(self, code: str, message: str) -> None:
        """Likewise add an error."""
        self._reports.append((True, str(code), str(message)))


class Domain(abc.ABC, Generic[Fact]):
    """Facts about numbers and tensors, which may be any hashable values but None.

    The engine takes them through containers, closures, branches, loops, calls and recursion. Every
    method must be monotone and depend on its arguments alone. What one raises ends the analysis.
    """

    @abc.abstractmethod
    def top(self) -> Fact:
        """Give the fact that holds of every value."""

    @abc.abstractmethod
    def join(self, a: Fact, b: Fact, /) -> Fact:
        """Give a fact that holds wherever one of the two does."""

    @abc.abstractmethod
    def of_constant(self, constant: Constant, /) -> Fact:
        """Give a constant's fact."""

    @abc.abstractmethod
    def transfer(self, op: Application[Fact], /) -> Fact | list[Fact]:
        """Give the fact of all of an operator's outputs, or a list with one for each."""

    def of_input(self, _name: str, _type: Type, /) -> Fact:
        """Give the fact of one of the program's inputs."""
        return self.top()

    def widen(self, _older: Fact, joined: Fact, /) -> Fact:
        """Cover `joined` in a way that ends every chain. Override it if chains can be infinite."""
        return joined

    def select(self, _selector: Fact, chosen: Fact, /) -> Fact:
        """Give the fact of a value that a run-time condition, index or trip count chose."""
        return chosen

    def at_call(self, argument: Fact, /) -> Fact:
        """Give what a callee is told. Coarser facts let more calls share a context."""
        return argument

    def decide(self, _fact: Fact, /) -> bool | None:
        """Give the value of a boolean, if the fact proves it."""
        return None

    def describe(self, _fact: Fact, /) -> str:
        """Spell a fact for messages."""
        return ""


def position_of(domain: Domain[Any], domains: Sequence[Domain[Any]]) -> int:
    for at, each in enumerate(domains):
        if each is domain:
            return at
    raise ValueError("the analysis has no such domain; pass it in `domains`")


class Adapter:
    """One domain as the extension module calls it."""

    type_class = Type

    def __init__(self, domains: Sequence[Domain[Any]], position: int) -> None:
        self._domains, self._position = domains, position
        self._domain = domains[position]
        if not isinstance(self._domain, Domain):
            raise TypeError(f"expected an instance of anfer.Domain, not {self._domain!r}")
        self.domain_count = len(domains)
        self.widens = type(self._domain).widen is not Domain.widen

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._domain, name)
        return lambda *arguments: self._checked(name, method(*arguments))

    def _checked(self, method: str, given: Any) -> Any:
        if method == "decide":
            wanted, fits = "a bool or None", given is None or isinstance(given, bool)
        elif method == "describe":
            wanted, fits = "a string", isinstance(given, str)
        else:
            # None is far more often a forgotten `return` than a fact.
            wanted, fits = "a hashable fact", given is not None and isinstance(given, Hashable)
        if not fits:
            culprit = f"{type(self._domain).__name__}.{method}"
            raise TypeError(f"{culprit} must return {wanted}, not {given!r}")
        return given

    def of_constant(self, type_: Type | None, read: Callable[[], bytes]) -> Any:
        return self._checked("of_constant", self._domain.of_constant(Constant(type_, read)))

    def transfer(self, *parts: Any) -> tuple[list[Any], list[tuple[bool, str, str]]]:
        name, version, attributes, inputs, outputs, by_domain, axes = parts
        facts = by_domain[self._position]
        op = Application(
            name, version, attributes, inputs, outputs, facts, self._domains, by_domain, [], axes
        )
        given = self._domain.transfer(op)
        if not isinstance(given, list):
            given = [given] * len(outputs)
        if len(given) != len(outputs):
            raise ValueError(
                f"transfer gives {len(given)} facts for {len(outputs)} outputs of {name}"
            )
        return [self._checked("transfer", each) for each in given], op._reports


def adapters(domains: Sequence[Domain[Any]] | _core.RangeDomain) -> list[object]:
    if isinstance(domains, _core.RangeDomain):
        return [domains]
    if not isinstance(domains, Sequence):
        raise TypeError(f"`domains` must be a list of domains, not {domains!r}")
    return [Adapter(domains, at) for at in range(len(domains))]
