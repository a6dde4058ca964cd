"""Expressions, and the targets of assignments."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Sequence
from typing import Any

from anfer._jit.front import calls, constants
from anfer._jit.front.block import Block
from anfer._jit.front.functions import DYNAMIC, Function, NotCompilable
from anfer._jit.front.program import Inherited
from anfer._jit.front.scopes import defaults_of
from anfer._jit.front.source import Definition, Unsupported
from anfer._jit.front.syntax import OPERATOR_NAMES, Inline, Spelled, root_of, super_call_of
from anfer._jit.library import containers, mutation, operators, prelude
from anfer._jit.markers import Layout

Evaluation = Callable[[Block], int]


def value(block: Block, node: ast.AST) -> int:
    """Translate an expression. The block then stands where it stood."""
    outer = block.graph.place
    try:
        if isinstance(node, ast.Constant):
            return constants.constant(block.graph, node.value)
        if (
            isinstance(node, ast.Name)
            and (variable := block.scope.variable(node.id)) in block.values
            and variable not in block.unsure
            and not block.function.named(node)
        ):
            return block.values[variable]
        block.at(node)
        known = block.function.static(node)
        if known is not DYNAMIC:
            return constants.constant(block.graph, known)
        if type(node) not in _TRANSLATIONS:
            raise NotCompilable("this expression is not supported in compiled code")
        return _TRANSLATIONS[type(node)](block, node)
    except NotCompilable as fault:
        raise Unsupported(node, str(fault)) from None
    finally:
        block.graph.place = outer


def values(block: Block, nodes: Sequence[ast.AST]) -> list[int]:
    return [value(block, node) for node in nodes]


def condition(block: Block, node: ast.expr) -> int:
    """Translate an expression of which only the truth matters."""
    if isinstance(node, ast.BoolOp):
        return _short_circuit(block, node, node.values, is_condition=True)
    flag = value(block, node)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return flag
    outer = block.graph.place
    flag = calls.truth(block.at(node), flag)
    block.graph.place = outer
    return flag


def _choice(
    block: Block, flag: int, nodes: Sequence[ast.AST], *sides: Evaluation, kept: Sequence[int] = ()
) -> int:
    """Evaluate one of two sides, which are made of `nodes` and read `kept` as ".kept"."""
    assigned = sorted(block.function.flow.of_all(nodes).assigns)
    block.values.update(zip([".kept"], kept, strict=False))

    def finish(side: Evaluation, inner: Block) -> None:
        result = side(inner)
        inner.give([*inner.arguments(assigned), result])

    given = block.touched(nodes) | ({".kept"} if kept else set())
    result = block.branch(flag, given, *(functools.partial(finish, side) for side in sides))
    return block.take(result, assigned, (), extra=1)[0]


def _kept(block: Block) -> int:
    return block.values[".kept"]


def _short_circuit(
    block: Block, node: ast.BoolOp, parts: Sequence[ast.expr], *, is_condition: bool = False
) -> int:
    first = condition(block, parts[0]) if is_condition else value(block, parts[0])
    if len(parts) == 1:
        return first
    is_and = isinstance(node.op, ast.And)
    decided: Evaluation = (lambda inner: inner.graph.literal(not is_and)) if is_condition else _kept
    rest = functools.partial(_short_circuit, node=node, parts=parts[1:], is_condition=is_condition)
    flag = first if is_condition else calls.truth(block.graph, first)
    sides = (rest, decided) if is_and else (decided, rest)
    return _choice(block, flag, parts[1:], *sides, kept=[] if is_condition else [first])


def _conditional(block: Block, node: ast.IfExp) -> int:
    sides = [node.body, node.orelse]
    return _choice(
        block,
        condition(block, node.test),
        sides,
        *(functools.partial(value, node=each) for each in sides),
    )


def _comparison(block: Block, node: ast.Compare, at: int = 0) -> int:
    left = _kept(block) if at else value(block, node.left)
    right, op = value(block, node.comparators[at]), node.ops[at]
    if isinstance(op, ast.Is | ast.IsNot):
        result = block.graph.spell(
            operators.is_same, left, right, negated=isinstance(op, ast.IsNot)
        )
    elif isinstance(op, ast.In | ast.NotIn):
        result = calls.call_object(block.graph, prelude.contains, calls.Arguments([right, left]))
        result = result if isinstance(op, ast.In) else block.graph.spell(operators.negation, result)
    else:
        result = calls.operate(block.graph, OPERATOR_NAMES[type(op)], left, right)
    if at + 1 == len(node.ops):
        return result
    flag = block.graph.spell(operators.truth, result)
    rest = functools.partial(_comparison, node=node, at=at + 1)
    return _choice(
        block,
        flag,
        node.comparators[at + 1 :],
        rest,
        lambda inner: inner.graph.literal(False),
        kept=[right],
    )


def _unary(block: Block, node: ast.UnaryOp) -> int:
    if isinstance(node.op, ast.Not):
        return block.graph.spell(operators.negation, condition(block, node.operand))
    number: Any = getattr(node.operand, "value", None)
    if isinstance(node.op, ast.USub) and type(number) in (int, float):
        return constants.constant(block.graph, -number)
    return calls.operate(block.graph, OPERATOR_NAMES[type(node.op)], value(block, node.operand))


def _binary(block: Block, node: ast.BinOp) -> int:
    return calls.operate(
        block.graph, OPERATOR_NAMES[type(node.op)], *values(block, [node.left, node.right])
    )


def display(block: Block, items: Sequence[ast.expr], kind: type) -> int:
    parts = values(block, [each.value if isinstance(each, ast.Starred) else each for each in items])
    starred = tuple(isinstance(each, ast.Starred) for each in items)
    if any(starred):
        return block.graph.spell(containers.joined, *parts, starred=starred, kind=kind)
    return block.graph.apply("tuple" if kind is tuple else "List", *parts)


def _dictionary(block: Block, node: ast.Dict) -> int:
    nodes = [each for pair in zip(node.keys, node.values, strict=True) for each in pair if each]
    starred = tuple(key is None for key in node.keys)
    return block.graph.spell(containers.dictionary, *values(block, nodes), starred=starred)


def _slice(block: Block, node: ast.Slice) -> int:
    limits = (node.lower, node.upper, node.step)
    parts = [value(block, each or ast.Constant(None)) for each in limits]
    return block.graph.apply("tuple", block.graph.marker(Layout(slice)), *parts)


def _subscript(block: Block, node: ast.Subscript) -> int:
    whole, index = values(block, [node.value, node.slice])
    return calls.overridable(
        block.graph, "__getitem__", whole, calls.Arguments([index]), containers.subscript
    )


def _inherited(block: Block, node: ast.Attribute) -> Inherited | None:
    if (call := super_call_of(node)) is None:
        return None
    function, owner = (block.function.static(each) for each in (call.func, call.args[0]))
    if function is not super or not isinstance(owner, type):
        raise NotCompilable("super() needs a class that is known by its name here")
    return Inherited(owner, node.attr)


def _attribute(block: Block, node: ast.Attribute) -> int:
    if member := _inherited(block, node):
        return calls.inherited(block.graph, member, value(block, node.value), None)
    return calls.attribute(block.graph, value(block, node.value), node.attr)


def _name(block: Block, node: ast.Name) -> int:
    function = block.function.named(node)
    if function is None:
        return block.read(block.scope.variable(node.id) or "")
    defaults = [make() for make in named_defaults(block, function, node)]
    return constants.closure(
        block.graph, function.adapter, *block.arguments(function.scope.captures), *defaults
    )


def named_defaults(block: Block, function: Function, name: ast.Name) -> list[Callable[[], int]]:
    """A named function's variable holds its token and then its defaults."""
    variable = block.scope.variable(name.id) or ""
    if not function.default_count:
        return []
    whole = block.read(variable)
    return [
        functools.partial(block.graph.item, whole, 1 + at) for at in range(function.default_count)
    ]


def _definition(block: Block, node: Definition) -> int:
    function = block.function.nested(block.scope.children[node])
    decorators = getattr(node, "decorator_list", [])
    defaults = values(block, defaults_of(node))
    if function.scope in block.scope.named.values():
        return block.graph.apply("tuple", function.token.function, *defaults)
    result = constants.closure(
        block.graph, function.adapter, *block.arguments(function.scope.captures), *defaults
    )
    for decorator in reversed(decorators):
        result = _call_expression(block, decorator, functools.partial(calls.Arguments, [result]))
    return result


def _inline(block: Block, node: Inline) -> int:
    function = block.function.nested(block.scope.children[node.function])
    items = value(block, node.argument)
    return block.graph.call(
        function.graph.function, *block.arguments(function.scope.captures), items
    )


def _spelled(block: Block, node: Spelled) -> int:
    if node.spell is operators.truth:
        return condition(block, node.args[0])
    return block.graph.spell(node.spell, *values(block, node.args), **node.settings)


def _named_expression(block: Block, node: ast.NamedExpr) -> int:
    result = value(block, node.value)
    assign(block, node.target, result)
    block.check_closures(frozenset(block.values))
    return result


def _arguments(block: Block, node: ast.Call, calls_classes: bool) -> calls.Arguments:
    """With `calls_classes`, a class that is the first argument or the key stands as a function."""
    called = [*node.args[:1], *(each.value for each in node.keywords if each.arg == "key")]

    def argument(each: ast.expr) -> int:
        known = block.function.static(each) if calls_classes and each in called else None
        return (
            constants.callee(block.graph, known) if isinstance(known, type) else value(block, each)
        )

    if not any(isinstance(each, ast.Starred) for each in node.args) and all(
        each.arg for each in node.keywords
    ):
        return calls.Arguments(
            list(map(argument, node.args)),
            {str(each.arg): argument(each.value) for each in node.keywords},
        )
    graph, positional_tuple = block.graph, display(block, node.args, tuple)
    parts = []
    for each in node.keywords:
        parts += [
            *([graph.literal(each.arg)] if each.arg else []),
            value(block, each.value),
        ]
    starred = tuple(each.arg is None for each in node.keywords)
    return calls.Arguments(
        packed=[positional_tuple, graph.spell(containers.dictionary, *parts, starred=starred)]
    )


def _call(block: Block, node: ast.Call) -> int:
    known = block.function.static(node.func)
    calls_classes = any(
        known is each for each in (map, filter, sorted, min, max, functools.partial)
    )
    arguments = functools.partial(_arguments, block, node, calls_classes)
    if known is not DYNAMIC or not isinstance(node.func, ast.Attribute):
        return _call_expression(block, node.func, arguments)
    name, target = node.func.attr, node.func.value
    if member := _inherited(block, node.func):
        return calls.inherited(block.graph, member, value(block, target), arguments())
    if name in mutation.METHODS and not any(block.graph.program.classes.having(name)):
        if root_of(target) is None:
            raise NotCompilable(f"{name}() can change only a variable or its items")
        return change(
            block,
            node,
            target,
            mutation.call,
            lambda: list(arguments().pack(block.graph)),
            name=name,
        )
    receiver = value(block, target)
    if name in prelude.METHODS:
        return calls.overridable(block.graph, name, receiver, arguments(), prelude.METHODS[name])
    return calls.overridable(block.graph, name, receiver, arguments(), calls.method_named(name))


def _call_expression(
    block: Block, callee: ast.expr, arguments: Callable[[], calls.Arguments]
) -> int:
    graph, known = block.graph, block.function.static(callee)
    if known is not DYNAMIC:
        return calls.call_object(graph, known, arguments())
    function = block.function.named(callee)
    if function is None or not isinstance(callee, ast.Name):
        return calls.call_value(graph, value(block, callee), arguments())
    given = arguments()
    defaults = named_defaults(block, function, callee)
    return calls.call_function(
        graph, function, block.arguments(function.scope.captures), defaults, given
    )


_TRANSLATIONS: dict[type[ast.AST], Callable[[Block, Any], int]] = {
    ast.Attribute: _attribute,
    ast.BinOp: _binary,
    ast.BoolOp: lambda block, node: _short_circuit(block, node, node.values),
    ast.Call: _call,
    ast.Compare: _comparison,
    ast.Dict: _dictionary,
    ast.FunctionDef: _definition,
    ast.IfExp: _conditional,
    ast.Lambda: _definition,
    ast.List: lambda block, node: display(block, node.elts, list),
    ast.Name: _name,
    ast.NamedExpr: _named_expression,
    ast.Slice: _slice,
    ast.Subscript: _subscript,
    ast.Tuple: lambda block, node: display(block, node.elts, tuple),
    ast.UnaryOp: _unary,
    Inline: _inline,
    Spelled: _spelled,
}


def assign_all(block: Block, targets: Sequence[ast.expr], node: ast.expr) -> None:
    parts, items = getattr(targets[0], "elts", None), getattr(node, "elts", ())
    if (
        len(targets) == 1
        and parts
        and len(parts) == len(items)
        and not any(isinstance(each, ast.Starred) for each in (*parts, *items))
    ):
        pairs = list(zip(parts, values(block, items), strict=True))
    else:
        result = value(block, node)
        pairs = [(target, result) for target in targets]
    for target, result in pairs:
        assign(block, target, result)


def assign(block: Block, target: ast.expr, result: int) -> None:
    if isinstance(target, ast.Name):
        block.rebind(block.scope.variable(target.id) or "", result, target)
    elif isinstance(target, ast.Tuple | ast.List):
        count = len(target.elts)
        star = next(
            (at for at, each in enumerate(target.elts) if isinstance(each, ast.Starred)), None
        )
        before, after = (count, None) if star is None else (star, count - star - 1)
        parts = block.graph.spell(containers.unpack, result, before=before, after=after)
        for each, part in zip(target.elts, block.graph.items(parts, count), strict=True):
            assign(block, each.value if isinstance(each, ast.Starred) else each, part)
    else:
        change(block, target, target, mutation.assign, lambda: [result])


def augment(block: Block, node: ast.AugAssign) -> None:
    name = OPERATOR_NAMES[type(node.op)]
    having = block.graph.program.classes.having
    if isinstance(node.target, ast.Name) and any((*having(f"__{name}__"), *having(f"__i{name}__"))):
        # Where a user's class may define the operator, this is an assignment, if x may be changed.
        operands = [
            block.read(block.scope.variable(node.target.id) or ""),
            value(block, node.value),
        ]
        change(block, node, node.target, mutation.unchanged, list)
        result = calls.operate_in_place(block.graph, name, *operands)
        return assign(block, node.target, block.graph.spell(mutation.stored_in, *operands, result))
    change(
        block, node, node.target, mutation.augment, lambda: [value(block, node.value)], name=name
    )
    return None


def _has_call(node: ast.expr) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def change(
    block: Block,
    node: ast.AST,
    target: ast.expr,
    spell: Callable[..., Any],
    rest: Callable[[], list[int]],
    **settings: Any,
) -> int:
    """Apply one of `mutation`'s composites to a target, and give its variable the new value."""
    root, sharing = root_of(target), block.function.sharing
    variable = root and block.scope.variable(root.id)
    if not variable or sharing is None:
        raise Unsupported(
            target, "only the function's own variables and their items can be changed"
        )
    chain: list[Any] = []
    while not isinstance(target, ast.Name):
        chain.insert(0, target)
        target = target.value  # type: ignore[attr-defined]
    block.graph.program.may_share |= bool(chain)
    keys = values(block, [each.slice for each in chain if isinstance(each, ast.Subscript)])
    path = tuple(getattr(each, "attr", None) for each in chain)
    if chain and isinstance(node, ast.AugAssign) and _has_call(node.value):
        whole = block.read(variable)
        keys = [*keys, block.graph.spell(mutation.elements_before, whole, *keys, path=path)]
    others = rest()
    operands = [*block.arguments(sharing.witnesses[node]), block.read(variable), *keys, *others]
    changed = result = block.graph.spell(
        spell, *operands, guard=sharing.guards[node], path=path, **settings
    )
    if spell is mutation.call:
        result, changed = block.graph.items(changed, 2)
    if spell is mutation.augment and not chain:
        block.rebind(variable, changed, node)
    else:
        block.store(variable, changed)
    return result
