"""Which variables may share an array, a list or a dictionary where one of them is changed."""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from anfer._jit.front.flow import BREAK, CONTINUE, NEXT, Flow
from anfer._jit.front.scopes import Scope, name_of, own_nodes
from anfer._jit.front.source import Definition
from anfer._jit.front.syntax import Inline, Spelled, changed_by, root_of
from anfer._jit.library import containers, loops
from anfer._jit.library.guards import DEEPEST, LEVELS, VIEW, Guard, Witness
from anfer._jit.library.table import ARRAY_METHODS, Entry

# One level of a variable's value, or of one that a statement is just making.
Atom = tuple[Any, int]
Atoms = frozenset[Atom]
# For each atom, the others that may be the same object.
State = dict[Atom, Atoms]

# All that the function did not make, or that it put into a container twice.
_OUTSIDE: Atoms = frozenset({("", 0)})
_EMPTY: Atoms = frozenset()
_COPIES = (list, tuple, sorted, reversed, dict, "copy", "keys", "values", "tolist")
_HOLDERS = (enumerate, zip, "items")


class Origin(NamedTuple):
    """The atoms that each level of a value may be, and each item's origin if it is a tuple."""

    levels: dict[int, Atoms]
    parts: list[Origin] | None = None

    @property
    def all(self) -> Atoms:
        return _EMPTY.union(*self.levels.values())


class Summary(NamedTuple):
    """The levels of a function's result that it may not have made, and those of each item."""

    borrowed: frozenset[int]
    parts: list[Summary] | None = None


def _either(origins: Iterable[Origin]) -> Origin:
    given = list(origins)
    return Origin(
        {level: _EMPTY.union(*(each.levels[level] for each in given)) for level in LEVELS}
    )


def _anywhere(atoms: Atoms) -> Origin:
    return Origin(dict.fromkeys(LEVELS, atoms))


def _item_of(whole: Origin) -> Origin:
    levels = {level: whole.levels[min(level + 1, DEEPEST)] for level in LEVELS}
    return Origin(levels | {VIEW: whole.levels[VIEW] | whole.levels[1]})


def _holder_of(item: Origin) -> Origin:
    levels = {VIEW: _EMPTY, 0: _EMPTY} | {
        level: item.levels[level - 1] for level in range(1, DEEPEST + 1)
    }
    levels[1] |= item.levels[VIEW]
    levels[DEEPEST] |= item.levels[DEEPEST]
    return Origin(levels)


def _merged(states: Iterable[State | None]) -> State | None:
    given = [state for state in states if state is not None]
    atoms = set().union(*given)
    return (
        {atom: _EMPTY.union(*(state.get(atom, _EMPTY) for state in given)) for atom in atoms}
        if given
        else None
    )


def changes_anything(scope: Scope) -> bool:
    nodes = (node for statement in scope.body for node in own_nodes(statement))
    return any(isinstance(node, ast.AugAssign) or changed_by(node) for node in nodes)


class Sharing:
    """Follows one function.

    `callee_of` tells what a call runs: an entry of the table, a Python function's `Summary`, one of
    the builtins above, or None if that is unknown.
    """

    def __init__(self, scope: Scope, flow: Flow, callee_of: Callable[[ast.AST], Any]) -> None:
        self._scope, self._flow, self._callee_of = scope, flow, callee_of
        self.guards: dict[ast.AST, Guard] = {}
        self.witnesses: dict[ast.AST, list[str]] = {}
        self._results: list[Summary] = []
        self._state: State = {}
        self._needed: frozenset[str] = frozenset()
        self._displayed: set[str | None] = set()
        self._bind(dict.fromkeys([*scope.captures, *scope.parameters], _anywhere(_OUTSIDE)))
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
        return atoms.union(*(self._state.get(atom, _EMPTY) for atom in atoms))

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
            state[atom] = frozenset(old | twins | (reached & _OUTSIDE))
            for other in old:
                state[other] |= {atom}
        self._state = state

    def _new(self, node: ast.AST, *holders: Origin) -> Origin:
        """A new object with the items of these. One that is in it twice cannot be changed alone."""
        levels = {VIEW: frozenset({(node, VIEW)}), 0: frozenset({(node, 0)})}
        for level in range(1, DEEPEST + 1):
            found = _EMPTY
            for holder in holders:
                found |= holder.levels[level] | (
                    _OUTSIDE if self._reach(found) & holder.levels[level] else _EMPTY
                )
            levels[level] = found or frozenset({(node, level)})
        return Origin(levels)

    def _variable(self, variable: str | None) -> Origin:
        if variable is None:
            return _anywhere(_OUTSIDE)
        return Origin({level: frozenset({(variable, level)}) for level in LEVELS})

    def _captured(self, function: Scope) -> Atoms:
        return _EMPTY.union(*(self._variable(each).all for each in function.captures))

    def _origin(self, node: Any) -> Origin:
        if isinstance(node, ast.Name):
            variable = self._scope.variable(node.id)
            function = self._scope.function_named(variable) if variable else None
            captured = [_anywhere(self._captured(function))] if function else []
            return _either([self._variable(variable), *captured])
        if isinstance(node, ast.Call | Inline):
            return self._call(node)
        if isinstance(node, Definition):
            return self._new(node, _anywhere(self._captured(self._scope.children[node]) | _OUTSIDE))
        inner = [
            self._origin(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)
        ]
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            return Origin(inner[0].levels | {0: _EMPTY})
        if isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
            is_size = getattr(node, "attr", "") in ("shape", "size", "ndim")
            return self._new(node) if is_size else _item_of(inner[0])
        if isinstance(node, ast.Tuple | ast.List | ast.Dict):
            is_plain = isinstance(node, ast.Tuple) and not any(
                isinstance(each, ast.Starred) for each in node.elts
            )
            spread = inner if isinstance(node, ast.Dict) and None in node.keys else []
            return Origin(
                self._new(node, *map(_holder_of, inner), *spread).levels,
                inner if is_plain else None,
            )
        if isinstance(node, ast.BinOp):
            return self._new(node, *inner, *(inner if isinstance(node.op, ast.Mult) else ()))
        if isinstance(node, ast.NamedExpr):
            self._assign(node.target, inner[1])
            return inner[0]
        if isinstance(node, Spelled):
            return self._spelled(node, inner)
        return _either(inner) if isinstance(node, ast.IfExp | ast.BoolOp) else self._new(node)

    def _spelled(self, node: Spelled, inner: list[Origin]) -> Origin:
        if node.spell is loops.loop_start:
            return Origin(inner[0].levels, [inner[0], self._new(node), self._new(node)])
        if node.spell is containers.appended:
            return self._new(node, inner[0], _holder_of(inner[1]))
        if node.spell is containers.mapping_of:
            return self._new(node, _item_of(inner[0]))
        return (
            _item_of(inner[0])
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
        given = [self._origin(each) for each in [*node.args, *(k.value for k in node.keywords)]]
        if callee is None and isinstance(node.func, ast.Attribute):
            name = node.func.attr
            receiver = self._origin(node.func.value)
            if changed_by(node) and self._change(
                node, node.func.value, given, name in ("extend", "update")
            ):
                return _item_of(receiver)
            given.insert(0, receiver)
            callee = name if name in (*_COPIES, *_HOLDERS) else ARRAY_METHODS.get(name)
        atoms = _EMPTY.union(*(each.all for each in given))
        if isinstance(callee, Summary):
            return self._summarised(node, callee, atoms | self._origin(node.func).all)
        if callee in _COPIES or callee in _HOLDERS:
            return self._walked(node, callee, given)
        if isinstance(callee, Entry):
            shares = callee.shares or any(each.arg in ("copy", None) for each in node.keywords)
            return _anywhere(atoms) if shares else self._new(node)
        return _anywhere(atoms | _OUTSIDE | self._origin(node.func).all)

    def _walked(self, node: ast.Call, callee: Any, given: list[Origin]) -> Origin:
        """A new container with the items of these, or with tuples of them."""
        if callee == "copy":
            return self._new(node, *given)
        count = len(given) - len(node.keywords)
        items = [_item_of(each) for each in given[:count]]
        if callee is dict:
            items = [_either([each, _item_of(each)]) for each in items] + given[count:]
        if callee in _HOLDERS:
            parts = [self._new(node.func), *items] if callee is not zip else items
            items = [self._new(node.func, *map(_holder_of, parts))]
        made = self._new(node, *map(_holder_of, items))
        # These read their arguments only while they are walked through.
        is_lazy = callee in (enumerate, zip, reversed)
        return Origin(
            made.levels
            | {DEEPEST: made.levels[DEEPEST].union(*(each.all for each in given if is_lazy))}
        )

    def _summarised(self, node: Any, summary: Summary, atoms: Atoms) -> Origin:
        levels = {
            level: atoms | _OUTSIDE if level in summary.borrowed else frozenset({(node, level)})
            for level in LEVELS
        }
        parts = [
            self._summarised((node, at), each, atoms) for at, each in enumerate(summary.parts or ())
        ]
        return Origin(levels, parts or None)

    def _change(self, node: ast.AST, target: ast.expr, stored: list[Origin], spreads: bool) -> bool:
        """Note who may see a change to `target`, which then holds `stored`, or their items."""
        root = root_of(target)
        variable = self._scope.variable(root.id) if root else None
        if variable is None:
            return False
        overlaps: dict[str, set[tuple[int, int]]] = {}
        for level in LEVELS:
            for other, own in self._state.get((variable, level), _EMPTY):
                if other in self._needed and other != variable:
                    overlaps.setdefault(other, set()).add((level, own))
        is_own = self._scope.owns(variable) and variable not in self._displayed
        borrowed = frozenset(
            level
            for level in LEVELS
            if not is_own or self._state.get((variable, level), _EMPTY) & _OUTSIDE
        )
        self.witnesses[node] = sorted(overlaps)
        witnesses = tuple(
            Witness(name_of(each), frozenset(overlaps[each])) for each in sorted(overlaps)
        )
        self.guards[node] = Guard(name_of(variable), borrowed, witnesses)

        holders = stored if spreads else list(map(_holder_of, stored))
        while not isinstance(target, ast.Name):
            holders, target = list(map(_holder_of, holders)), target.value  # type: ignore[attr-defined]
        self._bind({variable: self._new(node, self._variable(variable), *holders)})
        return True

    def _targets(self, target: Any, origin: Origin) -> dict[str, Origin]:
        if isinstance(target, ast.Name):
            return {self._scope.variable(target.id) or "": origin}
        if isinstance(target, ast.Starred):
            return self._targets(target.value, self._new(target, _holder_of(origin)))
        if isinstance(target, ast.Subscript):
            self._origin(target.slice)
            self._change(target, target.value, [origin], isinstance(target.slice, ast.Slice))
            return {}
        parts = origin.parts if len(origin.parts or ()) == len(target.elts) else None
        pairs = zip(target.elts, parts or itertools.repeat(_item_of(origin)), strict=False)
        return functools.reduce(dict.__or__, itertools.starmap(self._targets, pairs), {})

    def _assign(self, target: ast.expr, origin: Origin) -> None:
        self._bind(self._targets(target, origin))

    def _summary_of(self, origin: Origin, others: Atoms = _EMPTY) -> Summary:
        borrowed = frozenset(
            level for level in LEVELS if self._reach(origin.levels[level]) & (_OUTSIDE | others)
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
            self._change(node, node.target, [self._origin(node.value)], True)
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
        self._needed = (
            self._flow.before[node] & (self._flow.after if is_last else self._flow.before)[node]
        )
        displays = (
            [n for n in own_nodes(part) if isinstance(n, ast.Tuple | ast.List)] if calls else []
        )
        names = (each for n in displays if calls & set(own_nodes(n)) for each in n.elts)
        self._displayed = {
            self._scope.variable(each.id) for each in names if isinstance(each, ast.Name)
        }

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
            state = wider
        second = self._block(node.orelse, tested)
        return {
            way: _merged([first.get(way), second.get(way)]) for way in first.keys() | second.keys()
        }
