"""Expressions, and the targets of assignments."""

from __future__ import annotations

import ast
import builtins
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from anfer._jit.front.syntax import OPERATOR_NAMES
from anfer._partial import loops, objects, protocols, scalars
from anfer._partial.branches import branch, operate, split
from anfer._partial.definitions import Definition
from anfer._partial.objects import natively
from anfer._partial.signals import Lost
from anfer._partial.state import ABSENT, Closure, Frame, Variables
from anfer._partial.values import (
    ATOMS,
    UNKNOWN,
    Choice,
    Series,
    Symbolic,
    Text,
    Unknown,
    is_symbolic,
    settled,
)

_BUILTINS = vars(builtins)
_CONVERSIONS: dict[int, Callable[[Any], str]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}


def value(frame: Frame, node: Any) -> Any:
    evaluate: Callable[[Frame, Any], Any] = _EVALUATORS.get(type(node), _unsupported)
    return evaluate(frame, node)


def _unsupported(frame: Frame, node: ast.AST) -> Any:
    frame.run.code.place = frame, node
    raise Lost("this kind of expression is not supported")


def condition(frame: Frame, node: ast.expr) -> Any:
    """Evaluate an expression of which only the truth matters."""
    if type(node) is ast.BoolOp:
        return _short_circuit(frame, node, 0, condition)
    found = value(frame, node)
    if type(found) is bool:
        return found
    frame.run.code.place = frame, node
    return protocols.truth(frame.run, found)


def _name(frame: Frame, node: ast.Name) -> Any:
    found = _find(frame, node.id)
    if type(found) in ATOMS:
        return found
    run = frame.run
    if run.heap.redirects or type(found) is Choice:
        found = settled(run, found)
    if found is not ABSENT and not (type(found) is Choice and objects.may_be_absent(found)):
        return found

    def bound(each: Any) -> Any:
        if each is ABSENT:
            raise run.raised(NameError(f"the name {node.id!r} has no value"))
        return each

    run.code.place = frame, node
    return split(run, found, bound)


def _find(frame: Frame, name: str) -> Any:
    scope: Frame | None = frame
    while scope is not None:
        if name in scope.variables:
            return scope.variables[name]
        scope = scope.outer
    function = frame.function
    if function.__closure__ and name in function.__code__.co_freevars:
        try:
            return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
        except ValueError:
            return ABSENT
    if name in function.__globals__:
        return function.__globals__[name]
    return _BUILTINS.get(name, ABSENT)


def set_name(frame: Frame, name: str, new: Any) -> None:
    """Assign a variable, or with ABSENT delete it."""
    home = frame.homes.get(name, frame.variables) if frame.homes else frame.variables
    frame.run.heap.touch(home, new)
    if new is ABSENT:
        home.pop(name, None)
    else:
        home[name] = new


def mangled(frame: Frame, name: str) -> str:
    if not name.startswith("__") or name.endswith("__"):
        return name
    parts = frame.function.__qualname__.split(".")
    classes = [a for a, b in itertools.pairwise(parts) if "<locals>" not in (a, b)]
    return f"_{classes[-1].lstrip('_')}{name}" if classes else name


def _attribute(frame: Frame, node: ast.Attribute) -> Any:
    owner = value(frame, node.value)
    frame.run.code.place = frame, node
    name = mangled(frame, node.attr) if node.attr.startswith("__") else node.attr
    return objects.attribute(frame.run, owner, name)


def _by_now(frame: Frame, earlier: Any) -> Any:
    """A later operand may have changed an earlier one."""
    return settled(frame.run, earlier) if frame.run.heap.redirects else earlier


def _subscript(frame: Frame, node: ast.Subscript) -> Any:
    whole, key = value(frame, node.value), value(frame, node.slice)
    frame.run.code.place = frame, node
    return protocols.subscript(frame.run, _by_now(frame, whole), key)


def _slice(frame: Frame, node: ast.Slice) -> slice:
    return slice(*(each and value(frame, each) for each in (node.lower, node.upper, node.step)))


def _unary(frame: Frame, node: ast.UnaryOp) -> Any:
    if type(node.op) is ast.Not:
        return scalars.negation(condition(frame, node.operand))
    operand = value(frame, node.operand)
    frame.run.code.place = frame, node
    return protocols.unary(frame.run, OPERATOR_NAMES[type(node.op)], operand)


def _binary(frame: Frame, node: ast.BinOp) -> Any:
    left, right = value(frame, node.left), value(frame, node.right)
    frame.run.code.place = frame, node
    return protocols.binary(frame.run, OPERATOR_NAMES[type(node.op)], _by_now(frame, left), right)


def _short_circuit(
    frame: Frame, node: ast.BoolOp, at: int = 0, evaluate: Callable[[Frame, Any], Any] = value
) -> Any:
    first = evaluate(frame, node.values[at])
    if at + 1 == len(node.values):
        return first
    run, is_and = frame.run, type(node.op) is ast.And
    flag = protocols.truth(run, first)
    kept = (not is_and) if scalars.kind_of(first) is bool else first
    sides = (lambda: _short_circuit(frame, node, at + 1, evaluate), lambda: settled(run, kept))
    return branch(run, flag, *(sides if is_and else sides[::-1]))


def _conditional(frame: Frame, node: ast.IfExp) -> Any:
    flag = condition(frame, node.test)
    return branch(
        frame.run, flag, lambda: value(frame, node.body), lambda: value(frame, node.orelse)
    )


def _comparison(frame: Frame, node: ast.Compare, at: int = 0, left: Any = ABSENT) -> Any:
    run, kind = frame.run, type(node.ops[at])
    left = value(frame, node.left) if left is ABSENT else left
    right = value(frame, node.comparators[at])
    left = _by_now(frame, left)
    run.code.place = frame, node
    if kind is ast.Is or kind is ast.IsNot:
        result = protocols.is_same(run, left, right)
    elif kind is ast.In or kind is ast.NotIn:
        result = protocols.contains(run, right, left)
    else:
        result = protocols.binary(run, OPERATOR_NAMES[kind], left, right)
    if kind is ast.IsNot or kind is ast.NotIn:
        result = scalars.negation(result)
    if at + 1 == len(node.ops):
        return result
    flag = protocols.truth(run, result)
    return branch(run, flag, lambda: _comparison(frame, node, at + 1, right), lambda: False)


def _spread(frame: Frame, nodes: Sequence[ast.expr], use: Callable[[list[Any]], Any]) -> Any:
    """Evaluate items, of which starred ones may give different numbers on different paths."""
    run = frame.run
    parts = [value(frame, each.value if type(each) is ast.Starred else each) for each in nodes]

    def from_part(at: int, items: list[Any]) -> Any:
        for position in range(at, len(parts)):
            part = settled(run, parts[position])
            if type(nodes[position]) is not ast.Starred:
                items.append(part)
            elif type(part) is Choice:
                return split(run, part, lambda _: from_part(position, items.copy()))  # noqa: B023
            elif isinstance(part, Unknown):
                return use([*parts, _OPEN])
            else:
                run.code.place = frame, nodes[position]
                items += protocols.items_of(run, part)
        return use(items)

    return from_part(0, []) if ast.Starred in map(type, nodes) else use(parts)


# Ends items whose number is not known.
_OPEN = Unknown()


def _is_open(items: list[Any]) -> bool:
    return bool(items) and items[-1] is _OPEN


def _tuple(frame: Frame, node: ast.Tuple) -> Any:
    return _spread(frame, node.elts, lambda items: UNKNOWN if _is_open(items) else tuple(items))


def _list(frame: Frame, node: ast.List) -> Any:
    made = frame.run.heap.made
    return _spread(frame, node.elts, lambda items: UNKNOWN if _is_open(items) else made(items))


def _set(frame: Frame, node: ast.Set) -> Any:
    return _spread(frame, node.elts, lambda items: frame.run.call(set, (items,), {}))


def _mapping(frame: Frame, mapping: Any) -> dict[Any, Any]:
    run = frame.run
    if isinstance(mapping, Symbolic):
        raise Lost("" if mapping is UNKNOWN else "the inputs decide which keys this has")
    if type(mapping) is dict:
        return mapping
    keys = protocols.items_of(run, run.call(objects.attribute(run, mapping, "keys"), (), {}))
    return {key: protocols.subscript(run, mapping, key) for key in keys}


def _dictionary(frame: Frame, node: ast.Dict) -> Any:
    run = frame.run
    made: dict[Any, Any] = run.heap.made({})
    for key, item in zip(node.keys, node.values, strict=True):
        if key is None:
            made.update(_mapping(frame, value(frame, item)))
        else:
            protocols.store_item(run, made, value(frame, key), value(frame, item))
    return settled(run, made)


def _call(frame: Frame, node: ast.Call) -> Any:
    run, callee = frame.run, value(frame, node.func)
    if callee is super and not node.args:
        return objects.Super(_find(frame, "__class__"), _find(frame, _first_parameter(frame)))

    def with_arguments(arguments: list[Any]) -> Any:
        given = [value(frame, each.value) for each in node.keywords]
        return with_keywords(arguments, given)

    def with_keywords(arguments: list[Any], given: list[Any]) -> Any:
        run.code.place = frame, node
        keywords = {}
        for each, argument in zip(node.keywords, given, strict=True):
            if each.arg is not None:
                keywords[each.arg] = argument
            elif type(mapping := settled(run, argument)) is Choice:
                return split(run, mapping, lambda _: with_keywords(arguments, given))
            elif isinstance(mapping, Unknown):
                return run.call(UNKNOWN, (callee, *arguments, *given), {})
            else:
                keywords.update(_mapping(frame, mapping))
        if _is_open(arguments):
            return run.call(UNKNOWN, (callee, *arguments), keywords)
        if run.heap.redirects:
            arguments = [settled(run, each) for each in arguments]
        result = run.call(callee, arguments, keywords)
        run.code.place = frame, node
        return result

    return _spread(frame, node.args, with_arguments)


def _first_parameter(frame: Frame) -> str:
    while frame.outer is not None:
        frame = frame.outer
    return frame.definition.positional[0]


def _formatted(frame: Frame, node: ast.JoinedStr) -> Any:
    parts = [value(frame, each) for each in node.values]
    return "".join(parts) if all(type(each) is str for each in parts) else Text(parts)


def _field(frame: Frame, node: ast.FormattedValue) -> Any:
    run, shown = frame.run, value(frame, node.value)
    spec = "" if node.format_spec is None else value(frame, node.format_spec)
    if type(spec) is not str or is_symbolic(shown) or isinstance(shown, run.arrays):
        return Text([shown])
    run.note_inspection(protocols.all_parts(shown))
    if node.conversion in _CONVERSIONS:
        shown = natively(run, _CONVERSIONS[node.conversion], shown)
    return natively(run, format, shown, spec)


def _named(frame: Frame, node: ast.NamedExpr) -> Any:
    result, home = value(frame, node.value), frame
    while home.outer is not None and home.outer.definition is home.definition:
        home = home.outer
    set_name(home, node.target.id, result)
    return result


def define(frame: Frame, node: ast.Lambda | ast.FunctionDef) -> Closure:
    given = node.args
    defaults = tuple(value(frame, each) for each in given.defaults)
    pairs = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    named = {each.arg: value(frame, default) for each, default in pairs if default is not None}
    closure = Closure(Definition(node, frame.definition.file), frame, defaults, named)
    frame.run.heap.made(vars(closure))
    return frame.run.heap.made(closure)


def _inner_frame(frame: Frame) -> Frame:
    variables = frame.run.heap.made(Variables())
    return Frame(
        frame.run,
        frame.definition,
        frame.function,
        variables,
        frame,
        frame.caller,
        frame.is_library,
    )


def _comprehend(frame: Frame, clauses: Sequence[ast.comprehension], items: Any, add: Any) -> None:
    clause, *rest = clauses

    def admitted(at: int = 0) -> None:
        if at < len(clause.ifs):
            branch(
                frame.run, condition(frame, clause.ifs[at]), lambda: admitted(at + 1), lambda: None
            )
        elif rest:
            _comprehend(frame, rest, value(frame, rest[0].iter), add)
        else:
            add()

    def trip(item: Any) -> None:
        frame.run.step()
        assign(frame, clause.target, item)
        admitted()

    frame.run.code.place = frame, clause.iter
    loops.for_each(frame.run, items, trip)


def _listed(frame: Frame, node: Any, items: Any = ABSENT) -> Any:
    run, inner = frame.run, _inner_frame(frame)
    made: list[Any] = run.heap.made([])

    def add() -> None:
        item = value(inner, node.elt)
        run.call(objects.attribute(run, settled(run, made), "append"), (item,), {})

    items = value(frame, node.generators[0].iter) if items is ABSENT else items
    _comprehend(inner, node.generators, items, add)
    return settled(run, made)


def _mapped(frame: Frame, node: ast.DictComp) -> Any:
    run, inner = frame.run, _inner_frame(frame)
    made: dict[Any, Any] = run.heap.made({})

    def add() -> None:
        key, item = value(inner, node.key), value(inner, node.value)
        protocols.store_item(run, settled(run, made), key, item)

    _comprehend(inner, node.generators, value(frame, node.generators[0].iter), add)
    return settled(run, made)


def _generator(frame: Frame, node: ast.GeneratorExp) -> Any:
    """It is as lazy as Python's, unless the inputs decide how many items it goes through."""
    first = value(frame, node.generators[0].iter)
    return split(frame.run, first, lambda each: _generator_over(frame, node, each))


def _generator_over(frame: Frame, node: ast.GeneratorExp, first: Any) -> Any:
    run, inner = frame.run, _inner_frame(frame)
    if not isinstance(first, Unknown):
        first = protocols.iterator(run, first)
    if isinstance(first, Symbolic):
        return split(run, _listed(frame, node, first), lambda items: _made_early(frame, items))

    def produce(at: int, items: Any) -> Iterator[Any]:
        clause = node.generators[at]
        for item in protocols.iterator(run, items):
            run.step()
            assign(inner, clause.target, settled(run, item))
            if not all(condition(inner, test) for test in clause.ifs):
                continue
            if at + 1 < len(node.generators):
                yield from produce(at + 1, value(inner, node.generators[at + 1].iter))
            else:
                yield value(inner, node.elt)

    return protocols.Cursor(run, produce(0, first), first)


def _made_early(frame: Frame, items: Any) -> Any:
    """Give an iterator over items that hold only while the frame's variables stay as they are."""
    if isinstance(items, Unknown):
        return UNKNOWN
    walked = operate(frame.run, protocols.iterator, frame.run, items)
    if type(walked) is Series:
        return protocols.once(frame.run, walked, frame.variables)
    return UNKNOWN if walked is UNKNOWN else protocols.Cursor(frame.run, iter(walked))


def _yield(frame: Frame, node: ast.Yield) -> None:
    """A generator's own statements are resumed elsewhere. This serves context managers."""
    if frame.on_yield is None:
        raise Lost("`yield` is not supported here")
    frame.on_yield(node.value and value(frame, node.value))


_EVALUATORS: dict[type, Callable[[Frame, Any], Any]] = {
    ast.Attribute: _attribute,
    ast.BinOp: _binary,
    ast.BoolOp: _short_circuit,
    ast.Call: _call,
    ast.Compare: _comparison,
    ast.Constant: lambda _, node: node.value,
    ast.Dict: _dictionary,
    ast.DictComp: _mapped,
    ast.FormattedValue: _field,
    ast.GeneratorExp: _generator,
    ast.IfExp: _conditional,
    ast.JoinedStr: _formatted,
    ast.Lambda: define,
    ast.List: _list,
    ast.ListComp: _listed,
    ast.Name: _name,
    ast.NamedExpr: _named,
    ast.Set: _set,
    ast.SetComp: lambda frame, node: frame.run.call(set, (_listed(frame, node),), {}),
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: _tuple,
    ast.UnaryOp: _unary,
    ast.Yield: _yield,
}


def assign(frame: Frame, target: Any, new: Any) -> None:
    """Assign to a target, or with ABSENT delete it."""
    run, kind = frame.run, type(target)
    if kind is ast.Name:
        set_name(frame, target.id, new)
    elif kind is ast.Attribute:
        owner = value(frame, target.value)
        run.code.place = frame, target
        objects.store(run, owner, mangled(frame, target.attr), new)
    elif kind is ast.Subscript:
        whole, key = value(frame, target.value), value(frame, target.slice)
        run.code.place = frame, target
        protocols.store_item(run, _by_now(frame, whole), key, new)
    else:
        run.code.place = frame, target
        count = len(target.elts)
        items = (
            [new] * count
            if new is ABSENT
            else split(run, new, lambda v: _unpacked(frame, target, v))
        )
        for at, each in enumerate(target.elts):
            item = UNKNOWN if items is UNKNOWN else settled(run, items[at])
            assign(frame, each.value if type(each) is ast.Starred else each, item)


def _unpacked(frame: Frame, target: Any, whole: Any) -> Any:
    run, count = frame.run, len(target.elts)
    if isinstance(whole, Unknown):
        return UNKNOWN
    star = next((at for at, each in enumerate(target.elts) if type(each) is ast.Starred), None)
    items = protocols.iterator(run, whole)
    if type(items) is Series and star is None:
        template = f"{{}} values cannot be unpacked into {count}"
        scalars.require(items.length == count, template, items.length, raises=ValueError)
        return operate(run, lambda: tuple(map(items.item, range(count))))
    items = list(items)
    if len(items) != count if star is None else len(items) < count - 1:
        raise run.raised(ValueError(f"{len(items)} values cannot be unpacked into {count}"))
    if star is not None:
        end = len(items) - (count - star - 1)
        items[star:end] = [run.heap.made(items[star:end])]
    return tuple(items)
