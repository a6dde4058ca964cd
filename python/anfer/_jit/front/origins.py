"""Which objects each level of a value may be."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from anfer._jit.library.guards import DEEPEST, LEVELS, VIEW

# One level of a variable's value, or of one that a statement is just making.
Atom = tuple[Any, int]
Atoms = frozenset[Atom]
# All that the function did not make, or that it put into a container twice.
OUTSIDE: Atoms = frozenset({("", 0)})
EMPTY: Atoms = frozenset()


class Origin(NamedTuple):
    """The atoms that each level of a value may be, and each item's origin if it is a tuple."""

    levels: dict[int, Atoms]
    parts: list[Origin] | None = None

    @property
    def all(self) -> Atoms:
        return EMPTY.union(*self.levels.values())


def either(origins: Iterable[Origin]) -> Origin:
    given = list(origins)
    return Origin({level: EMPTY.union(*(each.levels[level] for each in given)) for level in LEVELS})


def anywhere(atoms: Atoms) -> Origin:
    return Origin(dict.fromkeys(LEVELS, atoms))


def item_of(whole: Origin) -> Origin:
    levels = {level: whole.levels[min(level + 1, DEEPEST)] for level in LEVELS}
    return Origin(levels | {VIEW: whole.levels[VIEW] | whole.levels[1]})


def holder_of(item: Origin) -> Origin:
    levels = {VIEW: EMPTY, 0: EMPTY} | {
        level: item.levels[level - 1] for level in range(1, DEEPEST + 1)
    }
    levels[1] |= item.levels[VIEW]
    levels[DEEPEST] |= item.levels[DEEPEST]
    return Origin(levels)


def stored_by(method: str, arguments: list[Origin]) -> list[Origin]:
    """Give the items that a container gets from a method's arguments."""
    if method == "update":
        return [either([item_of(each), item_of(item_of(each))]) for each in arguments]
    return list(map(item_of, arguments)) if method == "extend" else arguments
