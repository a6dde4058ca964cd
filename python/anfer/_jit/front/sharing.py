"""Which variables may share an array, a list or a dictionary where one of them is changed."""

from __future__ import annotations

import ast
import collections
import functools
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from anfer._jit.front.flow import BREAK, CONTINUE, NEXT, Flow
from anfer._jit.front.origins import (
    EMPTY,
    OUTSIDE,
    Atom,
    Atoms,
    Origin,
    anywhere,
    either,
    holder_of,
    item_of,
    stored_by,
)
from anfer._jit.front.program import SLICES
from anfer._jit.front.scopes import Scope, defaults_of, name_of, own_nodes
from anfer._jit.front.source import Definition
from anfer._jit.front.syntax import HELD, OPERATOR_NAMES, Inline, Spelled, changed_by, root_of
from anfer._jit.library import containers, loops, prelude
from anfer._jit.library.guards import DEEPEST, LEVELS, VIEW, Guard, Witness
from anfer._jit.library.table import Entry

# For each atom, the others that may be the same object.
State = dict[Atom, Atoms]

_COPIES = (list, tuple, sorted, reversed, dict, "copy", "keys", "values", "tolist")
_HOLDERS = (enumerate, zip, "items")
# Each item may be in several of the tuples that these give.
_PAIRINGS = (itertools.product, itertools.pairwise)
_OPERATORS = {operator.add: "add", operator.or_: "or", operator.mul: "mul"}
KNOWN_CALLEES = (*_COPIES, *_HOLDERS, *_PAIRINGS, *_OPERATORS, itertools.chain, abs)


class Summary(NamedTuple):
    """The levels of a function's result that it may not have made, and those of each item."""

    borrowed: frozenset[int]
    parts: list[Summary] | None = None


def _merged(states: Iterable[State | None]) -> State | None:
    given = [state for state in states if state is not None]
    atoms = set().union(*given)
    return (
        {atom: EMPTY.union(*(state.get(atom, EMPTY) for state in given)) for atom in atoms}
        if given
        else None
    )


def is_taken_for_builtin(method: str) -> bool:
    """Whether a call of a method of this name may be followed as if no user's class had it."""
    is_operator = method.startswith("__") and method not in ("__bool__", "__call__", "__len__")
    return is_operator or method in (*_COPIES, *_HOLDERS) or bool(prelude.summary_of_method(method))


def changes_anything(scope: Scope) -> bool:
    nodes = (node for statement in scope.body for node in own_nodes(statement))
    return any(isinstance(node, ast.AugAssign) or changed_by(node) for node in nodes)


class Sharing:
    """Follows one function.

    `callee_of` tells what a call runs: an entry of the table, a Python function's `Summary`, one of
    the builtins above, or None if that is unknown. `doubts` tells whether a result that is
    usually new must count as shared; given the names of methods, only if a user's class has one.
    """

    def __init__(
        self,
        scope: Scope,
        flow: Flow,
        callee_of: Callable[[ast.AST], Any],
        doubts: Callable[..., bool],
    ) -> None:
        self._scope, self._flow, self._callee_of, self._doubts = scope, flow, callee_of, doubts
        self.guards: dict[ast.AST, Guard] = {}
        self.witnesses: dict[ast.AST, list[str]] = {}
        self._results: list[Summary] = []
        self._state: State = {}
        self._heads: dict[ast.stmt, State] = {}
        self._needed: frozenset[str] = frozenset()
        self._bind(dict.fromkeys([*scope.captures, *scope.parameters], anywhere(OUTSIDE)))
        self._block(scope.body, self._state)

    @property
    def summary(self) -> Summary:
        def joined(summaries: list[Summary]) -> Summary:
            lengths = {None if each.parts is None else len(each.parts) for each in summaries}
            are_alike = len(lengths) == 1 and None not in lengths
            parts = (
                [
                    joined(list(each))
                    for each in zip(*(s.parts or () for s in summaries), strict=True)
                ]
                if are_alike
                else None
            )
            return Summary(frozenset().union(*(each.borrowed for each in summaries)), parts)

        return joined(self._results)

    def _reach(self, atoms: Atoms) -> Atoms:
        return atoms.union(*(self._state.get(atom, EMPTY) for atom in atoms))

    def _bind(self, origins: dict[str, Origin]) -> None:
        sources = {
            (variable, level): each.levels[level]
            for variable, each in origins.items()
            for level in LEVELS
        }
        reach = {atom: self._reach(atoms) for atom, atoms in sources.items()}
        state = {
            atom: others.difference(sources)
            for atom, others in self._state.items()
            if atom not in sources
        }
        kept = set(state)
        for atom, reached in reach.items():
            old = reached & kept
            twins = {
                other for other, atoms in sources.items() if other[0] != atom[0] and reached & atoms
            }
            state[atom] = frozenset(old | twins | (reached & OUTSIDE))
            for other in old:
                state[other] |= {atom}
        self._state = state

    def _new(self, node: ast.AST, *holders: Origin) -> Origin:
        """A new object with the items of these. One that is in it twice cannot be changed alone."""
        levels = {VIEW: frozenset({(node, VIEW)}), 0: frozenset({(node, 0)})}
        inner = range(1, DEEPEST + 1)
        held = [EMPTY.union(*(holder.levels[level] for level in inner)) for holder in holders]
        holdings = collections.Counter(atom for atoms in held for atom in atoms)
        for level in inner:
            found = EMPTY.union(*(holder.levels[level] for holder in holders))
            is_twice = any(
                holdings[atom] > (atom in own)
                for holder, own in zip(holders, held, strict=True)
                for atom in self._reach(holder.levels[level]) - OUTSIDE
            )
            levels[level] = (found or frozenset({(node, level)})) | (OUTSIDE if is_twice else EMPTY)
        return Origin(levels)

    def _variable(self, variable: str | None) -> Origin:
        if variable is None:
            return anywhere(OUTSIDE)
        return Origin({level: frozenset({(variable, level)}) for level in LEVELS})

    def _captured(self, function: Scope) -> Atoms:
        return EMPTY.union(*(self._variable(each).all for each in function.captures))

    def _origin(self, node: Any) -> Origin:
        if isinstance(node, ast.Name):
            variable = self._scope.variable(node.id)
            function = self._scope.function_named(variable) if variable else None
            captured = [anywhere(self._captured(function))] if function else []
            return either([self._variable(variable), *captured])
        if isinstance(node, ast.Call | Inline):
            return self._call(node)
        if isinstance(node, Definition):
            given = map(self._origin, [*defaults_of(node), *getattr(node, "decorator_list", ())])
            kept = self._captured(self._scope.children[node]).union(*(each.all for each in given))
            is_replaced = getattr(node, "decorator_list", None)
            return (
                anywhere(kept | OUTSIDE)
                if is_replaced
                else self._new(node, anywhere(kept | OUTSIDE))
            )
        inner = [
            self._origin(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)
        ]
        if isinstance(node, ast.Subscript):
            return self._part(node, inner)
        if isinstance(node, ast.Attribute | ast.Starred):
            is_size = getattr(node, "attr", "") in ("shape", "size", "ndim")
            return self._new(node) if is_size else item_of(inner[0])
        if isinstance(node, ast.Tuple | ast.List | ast.Dict):
            is_plain = isinstance(node, ast.Tuple) and not any(
                isinstance(each, ast.Starred) for each in node.elts
            )
            spread = inner if isinstance(node, ast.Dict) and None in node.keys else []
            return Origin(
                self._new(node, *map(holder_of, inner), *spread).levels,
                inner if is_plain else None,
            )
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare):
            kinds = map(type, node.ops if isinstance(node, ast.Compare) else [node.op])
            return self._operated(node, OPERATOR_NAMES.get(next(kinds), ""), inner)
        if isinstance(node, ast.NamedExpr):
            self._assign(node.target, inner[1])
            return inner[0]
        if isinstance(node, Spelled):
            return self._spelled(node, inner)
        return either(inner) if isinstance(node, ast.IfExp | ast.BoolOp) else self._new(node)

    def _part(self, node: ast.Subscript, inner: list[Origin]) -> Origin:
        if self._doubts("__getitem__"):
            return anywhere(either(inner).all | OUTSIDE)
        item, items = item_of(inner[0]), Origin(inner[0].levels | {0: EMPTY})
        if isinstance(node.slice, ast.Slice):
            return items
        return either([item, items]) if self._doubts(SLICES) else item

    def _operated(self, node: ast.AST, name: str, operands: list[Origin]) -> Origin:
        mirrored = name.translate(str.maketrans("lg", "gl")) if len(name) == 2 else name
        if self._doubts(f"__{name}__", f"__r{name}__", f"__{mirrored}__"):
            return anywhere(either(operands).all | OUTSIDE)
        if name not in _OPERATORS.values():
            return self._new(node)
        return self._new(node, *operands, *(operands if name == "mul" else ()))

    def _spelled(self, node: Spelled, inner: list[Origin]) -> Origin:
        if node.spell is loops.loop_start:
            return Origin(inner[0].levels, [inner[0], self._new(node), self._new(node)])
        if node.spell is containers.appended:
            return self._new(node, inner[0], holder_of(inner[1]))
        if node.spell is containers.mapping_of:
            return self._new(node, item_of(inner[0]))
        return (
            item_of(inner[0])
            if node.spell in (loops.loop_item, containers.element)
            else self._new(node)
        )

    def _call(self, node: Any) -> Origin:
        callee = self._callee_of(node)
        if isinstance(node, Inline):
            atoms = self._origin(node.argument).all | self._captured(
                self._scope.children[node.function]
            )
            return self._summarised(node, callee, atoms)
        is_method = callee is None and isinstance(node.func, ast.Attribute)
        owner = self._origin(node.func.value if is_method else node.func)
        given = [self._origin(each) for each in node.args]
        named = [
            self._origin(each.value) if each.arg else item_of(self._origin(each.value))
            for each in node.keywords
        ]
        if is_method:
            name = node.func.attr
            if changed_by(node) and self._change(
                node, node.func.value, stored_by(name, given) + named
            ):
                return item_of(owner)
            given.insert(0, owner)
            callee = name if name in (*_COPIES, *_HOLDERS) else prelude.summary_of_method(name)
            callee = None if self._doubts(name) else callee
        atoms = EMPTY.union(*(each.all for each in given + named))
        if isinstance(callee, Summary):
            return self._summarised(node, callee, atoms | owner.all)
        if isinstance(callee, Entry):
            return self._entered(node, callee, given + named)
        if callee is abs or callee in _OPERATORS:
            return self._operated(node, _OPERATORS.get(callee, "abs"), given)
        if callee is None:
            return anywhere(atoms | OUTSIDE | owner.all)
        walked = self._walked(node, callee, given, named)
        is_iterator = callee is itertools.chain or callee in _PAIRINGS
        return either([walked, anywhere(atoms)]) if is_iterator else walked

    def _entered(self, node: ast.Call, entry: Entry, given: list[Origin]) -> Origin:
        atoms = EMPTY.union(*(each.all for each in given))
        may_not_copy = any(
            each.arg in ("copy", None) and getattr(each.value, "value", None) is not True
            for each in node.keywords
        )
        has_out = len(node.args) > entry.arity or any(each.arg == "out" for each in node.keywords)
        if entry.shares or may_not_copy or has_out:
            is_fixed = entry.is_read_only or (entry.may_overlap and self._doubts())
            return anywhere(atoms | OUTSIDE if is_fixed else atoms)
        is_spread = any(isinstance(each, ast.Starred) for each in node.args)
        if entry.passes_on is None or (len(given) < entry.passes_on and not is_spread):
            return self._new(node)
        # A sum of lists holds their items.
        made = self._new(node, either([*given, *map(item_of, given)]))
        return either([made, anywhere(atoms)]) if self._doubts() else made

    def _walked(
        self, node: ast.Call, callee: Any, given: list[Origin], named: list[Origin]
    ) -> Origin:
        """A new container with the items of these, or with tuples of them."""
        if callee == "copy":
            return self._new(node, *given)
        items = [item_of(each) for each in given]
        if callee is dict:
            items = stored_by("update", given) + named
        if callee is enumerate:
            items += map(item_of, named)
        if callee in _PAIRINGS:
            items = [self._new(node.func, *map(holder_of, items * 2))]
        if callee in _HOLDERS:
            parts = [self._new(node.func), *items] if callee is not zip else items
            items = [self._new(node.func, *map(holder_of, parts))]
        made = self._new(node, *map(holder_of, items))
        # These read their arguments only while they are walked through.
        is_lazy = callee in (enumerate, zip, reversed)
        return Origin(
            made.levels
            | {
                DEEPEST: made.levels[DEEPEST].union(
                    *(each.all for each in given + named if is_lazy)
                )
            }
        )

    def _summarised(self, node: Any, summary: Summary, atoms: Atoms) -> Origin:
        levels = {
            level: atoms | OUTSIDE if level in summary.borrowed else frozenset({(node, level)})
            for level in LEVELS
        }
        parts = [
            self._summarised((node, at), each, atoms) for at, each in enumerate(summary.parts or ())
        ]
        return Origin(levels, parts or None)

    def _change(self, node: ast.AST, target: ast.expr, stored: list[Origin]) -> bool:
        """Note who may see a change to `target`, which then holds `stored` as items."""
        root = root_of(target)
        variable = self._scope.variable(root.id) if root else None
        if variable is None:
            return False
        overlaps: dict[str, set[tuple[int, int]]] = {}
        for level in LEVELS:
            for other, own in self._state.get((variable, level), EMPTY):
                if other in self._needed and other != variable:
                    overlaps.setdefault(other, set()).add((level, own))
        is_own = self._scope.owns(variable)
        borrowed = frozenset(
            level
            for level in LEVELS
            if not is_own or self._state.get((variable, level), EMPTY) & OUTSIDE
        )
        itself = (variable, 0)
        if any(itself in self._reach(x.levels[0]) - self._reach(x.levels[1]) for x in stored):
            borrowed |= {0}
        self.witnesses[node] = sorted(overlaps)
        witnesses = tuple(
            Witness(name_of(each), frozenset(overlaps[each])) for each in sorted(overlaps)
        )
        self.guards[node] = Guard(name_of(variable), borrowed, witnesses)

        holders = list(map(holder_of, stored))
        while not isinstance(target, ast.Name):
            holders, target = list(map(holder_of, holders)), target.value  # type: ignore[attr-defined]
        whole = self._new(node, either([self._variable(variable), *holders])).levels
        twice = self._held_twice(variable, holders, stored)
        self._bind({variable: Origin(whole | {level: whole[level] | OUTSIDE for level in twice})})
        return True

    def _held_twice(self, variable: str, holders: list[Origin], stored: list[Origin]) -> set[int]:
        """Give the levels at which a change stores what the variable holds already."""
        twice = set()
        for level in range(1, DEEPEST + 1):
            own = (variable, level)
            found = frozenset({own})
            for holder in holders:
                if self._reach(found) & holder.levels[level]:
                    twice.add(level)
                found |= holder.levels[level]
            # An item of this level may be stored at another.
            if any(own in self._reach(x.levels[0]) - self._reach(x.levels[1]) for x in stored):
                twice.add(level)
        return twice

    def _targets(self, target: Any, origin: Origin) -> dict[str, Origin]:
        if isinstance(target, ast.Name):
            return {self._scope.variable(target.id) or "": origin}
        if isinstance(target, ast.Starred):
            return self._targets(target.value, self._new(target, holder_of(origin)))
        if isinstance(target, ast.Subscript):
            self._origin(target.slice)
            if isinstance(target.slice, ast.Slice):
                origin = item_of(origin)
            elif self._doubts(SLICES):
                origin = either([origin, item_of(origin)])
            self._change(target, target.value, [origin])
            return {}
        parts = origin.parts if len(origin.parts or ()) == len(target.elts) else None
        pairs = zip(target.elts, parts or itertools.repeat(item_of(origin)), strict=False)
        return functools.reduce(dict.__or__, itertools.starmap(self._targets, pairs), {})

    def _assign(self, target: ast.expr, origin: Origin) -> None:
        self._bind(self._targets(target, origin))

    def _summary_of(self, origin: Origin, others: Atoms = EMPTY) -> Summary:
        borrowed = frozenset(
            level for level in LEVELS if self._reach(origin.levels[level]) & (OUTSIDE | others)
        )
        items = origin.parts or []
        parts = [
            self._summary_of(part, others.union(*(each.all for each in items if each is not part)))
            for part in items
        ]
        return Summary(borrowed, parts or None)

    def _simple(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Assign):
            origin = self._origin(node.value)
            self._bind(
                functools.reduce(
                    dict.__or__, (self._targets(each, origin) for each in node.targets)
                )
            )
        elif isinstance(node, ast.AugAssign):
            self._origin(node.target)
            self._change(node, node.target, [item_of(self._origin(node.value))])
        elif isinstance(node, ast.FunctionDef):
            self._bind({self._scope.variable(node.name) or "": self._origin(node)})
        elif isinstance(node, ast.Return | ast.Expr) and node.value is not None:
            origin = self._origin(node.value)
            if isinstance(node, ast.Return):
                self._results.append(self._summary_of(origin))

    def _enter(self, node: ast.stmt, part: ast.AST, state: State) -> None:
        """A method may change its object in the middle of a statement, whose rest sees that."""
        calls = {n for n in own_nodes(part) if isinstance(n, ast.Call) and changed_by(n)}
        is_last = part is node and calls <= {getattr(node, "value", None)}
        self._state = state
        names = (n.id for n in own_nodes(part) if isinstance(n, ast.Name))
        held = {self._scope.variable(name) or "" for name in names if name.startswith(HELD)}
        later = (self._flow.after if is_last else self._flow.before)[node]
        self._needed = self._flow.before[node] & later | held

    def _block(self, statements: list[ast.stmt], state: State | None) -> dict[str, State | None]:
        """Give the state at each way of ending."""
        exits: dict[str, State | None] = {}
        for node in statements:
            if state is None:
                break
            ends = self._statement(node, state)
            state = ends.pop(NEXT, None)
            exits |= {way: _merged([each, exits.get(way)]) for way, each in ends.items()}
        return exits | {NEXT: state}

    def _statement(self, node: ast.stmt, state: State) -> dict[str, State | None]:
        if not isinstance(node, ast.If | ast.While):
            self._enter(node, node, state)
            self._simple(node)
            return dict.fromkeys(self._flow.of(node).exits, self._state)
        # Starting where the last visit ended keeps nested loops from taking exponential time.
        state = _merged([state, self._heads.get(node)]) or state
        while True:
            self._enter(node, node.test, state)
            self._origin(node.test)
            tested = self._state
            first = self._block(node.body, tested)
            if isinstance(node, ast.If):
                break
            wider = _merged([state, first.pop(NEXT), first.pop(CONTINUE, None)])
            if wider is None or wider == state:
                first[NEXT] = first.pop(BREAK, None)
                break
            state = self._heads[node] = wider
        second = self._block(node.orelse, tested)
        return {
            way: _merged([first.get(way), second.get(way)]) for way in first.keys() | second.keys()
        }
