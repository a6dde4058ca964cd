"""Rewrites a copy of a function into the few kinds of statement that are translated.

Names that start with a dot are made here, and no user's can clash with them.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from anfer._jit.front.reshaping import is_only_name
from anfer._jit.front.source import Definition, Unsupported
from anfer._jit.front.syntax import HELD, Inline, Spelled, changed_by, root_of
from anfer._jit.library import containers, loops, mutation, operators
from anfer._jit.library.arrays import below, plus
from anfer._jit.library.values import check

Node = TypeVar("Node", bound=ast.AST)

_WALKERS = ("enumerate", "zip")
# Python takes the items of these one at a time, and compiled code takes all at once.
_LAZY_CALLS = ("map", "filter", "accumulate", "chain", "pairwise")

_UNSUPPORTED: dict[type[ast.AST], str] = {
    ast.AsyncFor: "async",
    ast.AsyncFunctionDef: "async",
    ast.AsyncWith: "async",
    ast.Await: "await",
    ast.ClassDef: "a class definition",
    ast.Delete: "del",
    ast.Global: "global",
    ast.Import: "import",
    ast.ImportFrom: "import",
    ast.Match: "match",
    ast.Nonlocal: "nonlocal",
    ast.Set: "a set",
    ast.SetComp: "a set",
    ast.Try: "try",
    ast.With: "with",
    ast.Yield: "yield",
    ast.YieldFrom: "yield",
}


class _Maker:
    """Makes nodes that stand at the place of another."""

    def __init__(self, like: ast.AST) -> None:
        self._like = like

    def __call__(self, kind: type[Node], **fields: Any) -> Node:
        node = kind.__new__(kind)
        vars(node).update(fields)
        return ast.copy_location(node, self._like)

    def load(self, name: str) -> ast.Name:
        return self(ast.Name, id=name, ctx=ast.Load())

    def store(self, name: str) -> ast.Name:
        return self(ast.Name, id=name, ctx=ast.Store())

    def constant(self, value: Any) -> ast.Constant:
        return self(ast.Constant, value=value)

    def assign(self, target: ast.expr | str, value: ast.expr) -> ast.Assign:
        stored = self.store(target) if isinstance(target, str) else target
        return self(ast.Assign, targets=[stored], value=value)

    def spelled(self, spell: Callable[..., Any], *args: ast.expr | str, **settings: Any) -> Spelled:
        operands = [self.load(each) if isinstance(each, str) else each for each in args]
        return self(Spelled, args=operands, spell=spell, settings=settings)


def _is_walked_while_changed(loop: ast.For) -> bool:
    """Whether the body changes a variable that the loop walks through, as Python lets it."""
    sources = [loop.iter]
    if isinstance(loop.iter, ast.Call) and getattr(loop.iter.func, "id", "") in _WALKERS:
        sources = loop.iter.args
    names = {getattr(each, "id", None) for each in sources}
    if None in names:
        return False
    nodes = [node for statement in [loop.target, *loop.body] for node in ast.walk(statement)]
    if any(
        isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id in names for n in nodes
    ):
        return False
    return any(root.id in names for root in map(changed_by, nodes) if root is not None)


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _read_between_trips(source: ast.expr, is_lazy: bool = False) -> set[str]:
    """Give the names that a loop's generator, `map` or the like reads as the loop goes on."""
    if isinstance(source, ast.GeneratorExp):
        first, *others = source.generators
        names = set().union(*map(_names_in, [source.elt, *first.ifs, *others]))
        names -= set().union(*(_names_in(each.target) for each in source.generators))
        return names | _read_between_trips(first.iter, is_lazy=True)
    if isinstance(source, ast.Call):
        name = ast.unparse(source.func).removeprefix("itertools.")
        if name not in (*_WALKERS, *_LAZY_CALLS):
            return set()
        is_lazy |= name in _LAZY_CALLS
        return set().union(*(_read_between_trips(each, is_lazy) for each in source.args))
    if isinstance(source, ast.Lambda):
        return _names_in(source.body) - {each.arg for each in source.args.args}
    root = root_of(source)
    return {root.id} if is_lazy and root is not None else set()


def _refuse_stale_items(loop: ast.For) -> None:
    names = _read_between_trips(loop.iter)
    for node in (each for statement in loop.body if names for each in ast.walk(statement)):
        root = root_of(node.target) if isinstance(node, ast.AugAssign) else changed_by(node)
        if root is not None and root.id in names:
            message = (
                f"the loop's items are made at once, and would miss this change to {root.id!r}"
            )
            raise Unsupported(node, f"{message}; compute them in the loop, or put them in a list")


def _is_live_view(loop: ast.For) -> bool:
    """Whether it walks through the values of a dictionary that its body changes."""
    method: Any = getattr(loop.iter, "func", None)
    if getattr(method, "attr", "") not in ("values", "items"):
        return False
    return _is_walked_while_changed(_Maker(loop)(ast.For, **vars(loop) | {"iter": method.value}))


def _assigns_shape(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr == "shape"
    )


def _nameless_owner(target: Any) -> Any:
    """Give the innermost item or attribute of a target that starts from no variable."""
    if not isinstance(target, ast.Subscript) or root_of(target) is not None:
        return None
    while isinstance(target.value, ast.Subscript | ast.Attribute):
        target = target.value
    return target


def _changed_in(node: ast.AST) -> set[str]:
    """Give the names whose objects a method that the expression calls may change."""
    roots = (changed_by(each) for each in ast.walk(node) if isinstance(each, ast.Call))
    return {root.id for root in roots if root is not None}


def _operands_of(node: ast.AST) -> list[tuple[Any, Any]]:
    """Give the owner and key of each operand that waits for the next to be evaluated."""

    def all_of(items: list[Any]) -> list[tuple[Any, Any]]:
        return [(items, at) for at in range(len(items))]

    fields = vars(node)
    if isinstance(node, ast.Call):
        is_reader = isinstance(node.func, ast.Attribute) and not changed_by(node)
        receiver = [(vars(node.func), "value")] if is_reader else []
        return receiver + all_of(node.args) + [(vars(k), "value") for k in node.keywords if k.arg]
    if isinstance(node, ast.BinOp):
        return [(fields, "left"), (fields, "right")]
    if isinstance(node, ast.Compare):
        return [(fields, "left"), *all_of(node.comparators)]
    if isinstance(node, ast.Dict):
        return all_of(node.values)
    if not isinstance(getattr(node, "ctx", None), ast.Load):
        return []
    if isinstance(node, ast.Subscript):
        return [(fields, "value"), (fields, "slice")]
    return all_of(getattr(node, "elts", []))


def _text_of(message: ast.expr | None) -> str:
    """Give a message with the source of whatever is formatted into it."""
    if isinstance(message, ast.JoinedStr):
        return "".join(map(_text_of, message.values))
    if isinstance(message, ast.Constant):
        return str(message.value)
    return "" if message is None else ast.unparse(message)


def _own_attributes(node: ast.AST) -> Iterator[ast.Attribute]:
    """Leave out those in inner functions and comprehensions, where `super()` has no receiver."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Attribute):
            yield child
        if not isinstance(child, ast.FunctionDef | ast.Lambda) and not hasattr(child, "generators"):
            yield from _own_attributes(child)


class _Lowering(ast.NodeTransformer):
    def __init__(self, function: Definition) -> None:
        nodes = list(ast.walk(function))
        self._locals = {
            getattr(each, "id", None) or getattr(each, "arg", None) or getattr(each, "name", None)
            for each in nodes
            if isinstance(each, ast.arg | ast.FunctionDef)
            or isinstance(getattr(each, "ctx", None), ast.Store)
        } - {getattr(function, "name", None)}
        self._changed = _changed_in(function) & self._locals
        self._reshaped = {
            each
            for each in nodes
            if isinstance(each, ast.Attribute)
            and _assigns_shape(each)
            and is_only_name(function, each)
        }
        self._numbers = itertools.count()
        self._own_attributes = set(_own_attributes(function))
        self._receiver = [each.arg for each in (*function.args.posonlyargs, *function.args.args)][
            :1
        ]
        self._in_comprehension = False

    def _hidden(self, stem: str) -> str:
        return f".{stem}{next(self._numbers)}"

    def generic_visit(self, node: ast.AST) -> ast.AST:
        what = _UNSUPPORTED.get(type(node), "try" if type(node).__name__ == "TryStar" else None)
        if what is not None:
            raise Unsupported(node, f"{what} is not supported in compiled code")
        super().generic_visit(node)
        if self._changed:
            self._hold_operands(node)
        return node

    def _hold_operands(self, node: ast.AST) -> None:
        """An operand gets a name if a later one changes something, which it might see."""
        later: set[str] = set()
        for owner, key in reversed(_operands_of(node)):
            operand = owner[key]
            may_see = later and any(
                isinstance(each, ast.Call) or getattr(each, "id", None) in later
                for each in ast.walk(operand)
            )
            if may_see and not isinstance(operand, ast.Starred):
                make = _Maker(operand)
                target = make.store(f"{HELD}{next(self._numbers)}")
                owner[key] = make(ast.NamedExpr, target=target, value=operand)
            later |= _changed_in(operand) & self._changed

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if _assigns_shape(node):
            message = "another name may see this change of shape; assign the result of reshape()"
            raise Unsupported(node, message)
        if isinstance(node.ctx, ast.Store):
            raise Unsupported(node, "an attribute cannot be assigned; use dataclasses.replace()")
        if self._is_call_of(node.value, "super"):
            self._lower_super(node, cast(ast.Call, node.value))
        return self.generic_visit(node)

    def _is_call_of(self, node: ast.AST, builtin: str) -> bool:
        is_plain = isinstance(node, ast.Call) and not node.keywords
        name = getattr(getattr(node, "func", None), "id", None)
        return is_plain and name == builtin and name not in self._locals

    def _lower_super(self, node: ast.Attribute, call: ast.Call) -> None:
        given = call.args
        if not given and node in self._own_attributes:
            given = [_Maker(call).load(each) for each in ("__class__", *self._receiver)]
        if len(given) == 2 and not any(isinstance(each, ast.Starred) for each in given):
            call.args, node.value = given[:1], given[1]
            vars(node)["super_call"] = call

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        if self._in_comprehension:
            raise Unsupported(node, ":= is not supported in a comprehension")
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        make = _Maker(node)
        return (
            make(ast.Pass)
            if node.value is None
            else self.visit(make.assign(node.target, node.value))
        )

    def _named(self, owner: Any) -> ast.Assign:
        """Put a variable in the place of what an item belongs to, and give its assignment."""
        make, name = _Maker(owner), self._hidden("owner")
        assignment = make.assign(name, owner.value)
        owner.value = make.load(name)
        return assignment

    def _assigned_in_steps(self, node: ast.Assign) -> list[ast.stmt]:
        make, value = _Maker(node), self._hidden("value")
        steps = [make.assign(value, node.value)]
        target: Any
        for target in node.targets:
            if target in self._reshaped:
                name = target.value.id
                steps.append(make.assign(name, make.spelled(mutation.with_shape, name, value)))
                continue
            steps += [self._named(owner)] if (owner := _nameless_owner(target)) else []
            steps.append(make.assign(target, make.load(value)))
        return _flattened(map(self.visit, steps))

    def visit_Assign(self, node: ast.Assign) -> Any:
        """Where items are among several targets, the values wait in variables."""
        if any(each in self._reshaped or _nameless_owner(each) for each in node.targets):
            return self._assigned_in_steps(node)
        self.generic_visit(node)
        make, (target, *others) = _Maker(node), node.targets
        is_single = not others and not isinstance(target, ast.Tuple | ast.List)
        if is_single or not any(changed_by(n) for each in node.targets for n in ast.walk(each)):
            return node
        if others or not isinstance(target, ast.Tuple | ast.List):
            value = self._hidden("value")
            stores = [self.visit(make.assign(each, make.load(value))) for each in node.targets]
            return [make.assign(value, node.value), *_flattened(stores)]
        stores = []
        for at, each in enumerate(target.elts):
            if isinstance(each, ast.Starred):
                raise Unsupported(each, "a starred target cannot stand beside an item")
            value = self._hidden("value")
            stores.append(self.visit(make.assign(each, make.load(value))))
            target.elts[at] = make.store(value)
        return [node, *_flattened(stores)]

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        """The target is read before the value is evaluated, which may change it."""
        if owner := _nameless_owner(node.target):
            return _flattened(map(self.visit, [self._named(owner), node]))
        root, make = root_of(node.target), _Maker(node)
        assigned = (n.target.id for n in ast.walk(node.value) if isinstance(n, ast.NamedExpr))
        if root is not None and root.id in assigned:
            raise Unsupported(node, f"{root.id!r} is assigned twice in this statement")
        if root is None or root is node.target or root.id not in _changed_in(node.value):
            return self.generic_visit(node)
        target: Any = node.target
        if (
            not isinstance(getattr(target, "slice", None), ast.expr)
            or target.value is not root
            or isinstance(target.slice, ast.Slice)
        ):
            raise Unsupported(node, f"{root.id!r} is changed twice in this statement")
        key, old = self._hidden("key"), self._hidden("value")
        read, written = (
            make(ast.Subscript, value=root, slice=make.load(key), ctx=context)
            for context in (ast.Load(), ast.Store())
        )
        steps = [
            make.assign(key, target.slice),
            make.assign(old, read),
            make(ast.AugAssign, target=make.store(old), op=node.op, value=node.value),
            make.assign(written, make.load(old)),
        ]
        return _flattened(map(self.visit, steps))

    def visit_With(self, node: ast.With) -> Any:
        """Compiled code gives no warnings that np.errstate could hide."""
        for each in node.items:
            call: Any = each.context_expr
            is_errstate = isinstance(call, ast.Call) and ast.unparse(call.func).endswith(
                ".errstate"
            )
            if not is_errstate or each.optional_vars or "raise" in ast.unparse(call):
                return self.generic_visit(node)
        return _flattened(map(self.visit, node.body))

    def visit_Expr(self, node: ast.Expr) -> Any:
        """Each of these becomes a method of what it changes."""
        call, make = node.value, _Maker(node)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.args:
            owner, name = call.func.value, call.func.attr
            if name == "remove" and isinstance(owner, ast.Name):
                index = make(ast.Attribute, value=owner, attr="index", ctx=ast.Load())
                call.args = [make(ast.Call, func=index, args=call.args, keywords=[])]
                call.func.attr = "pop"
            elif name == "fill_diagonal" or (name == "at" and getattr(owner, "attr", "") == "add"):
                call.func.value, call.func.attr = call.args.pop(0), f"np.{name}"
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> Any:
        make = _Maker(node)
        text = _text_of(node.msg) or "the assertion fails"
        holds = make.spelled(operators.truth, self.visit(node.test))
        return make(
            ast.Expr, value=make.spelled(check, holds, exception="AssertionError", text=text)
        )

    def visit_Raise(self, node: ast.Raise) -> Any:
        make = _Maker(node)
        if node.exc is None:
            raise Unsupported(node, "raise needs an exception in compiled code")
        kind, given = (
            (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
        )
        name, text = ast.unparse(kind).rpartition(".")[2], _text_of(given[0] if given else None)
        failing = make.spelled(check, make.constant(False), exception=name, text=text)
        return make(ast.Return, value=failing)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        parts: list[ast.expr] = []
        template = self._template(node, parts)
        return _Maker(node).spelled(operators.formatted, *parts, template=template)

    def _template(self, node: Any, parts: list[ast.expr]) -> str:
        text = ""
        for piece in node.values:
            if isinstance(piece, ast.Constant):
                text += str(piece.value).replace("{", "{{").replace("}", "}}")
                continue
            parts.append(self.visit(piece.value))
            conversion = "" if piece.conversion < 0 else f"!{chr(piece.conversion)}"
            spec = self._template(piece.format_spec, parts) if piece.format_spec else ""
            text += f"{{{conversion}:{spec}}}"
        return text

    def visit_For(self, node: ast.For) -> Any:
        _refuse_stale_items(node)
        make = _Maker(node.iter)
        source, position, limit = map(self._hidden, ("source", "position", "limit"))
        if _is_walked_while_changed(node):
            items = self.visit(node.iter)
            start = make.assign(position, make.spelled(loops.varied, make.constant(0)))
            test = make.spelled(below, position, make.spelled(containers.length, items))
            item = make.spelled(containers.element, items, position)
            advanced = make.spelled(plus, position, make.constant(1))
        else:
            state = make(
                ast.Tuple, elts=list(map(make.store, (source, position, limit))), ctx=ast.Store()
            )
            is_eager = getattr(node, "is_eager", False)
            start = make.assign(
                state, make.spelled(loops.loop_start, self.visit(node.iter), is_eager=is_eager)
            )
            test = make.spelled(loops.loop_has_more, source, position, limit)
            current = self.visit(_copied(node.iter)) if _is_live_view(node) else source
            item = make.spelled(loops.loop_item, current, position)
            advanced = make.spelled(loops.loop_advance, source, position)
        head = [
            self.visit(_Maker(node.target).assign(node.target, item)),
            make.assign(position, advanced),
        ]
        body, orelse = (_flattened(map(self.visit, each)) for each in (node.body, node.orelse))
        loop = _Maker(node)(
            ast.While, test=test, body=_flattened(head) + body, orelse=orelse, position=position
        )
        return [start, loop]

    def _comprehension(
        self, node: Any, first: list[ast.stmt], step: ast.stmt, last: ast.stmt
    ) -> Inline:
        make = _Maker(node)
        for generator in reversed(node.generators):
            for test in reversed(generator.ifs):
                step = make(ast.If, test=test, body=[step], orelse=[])
            items = (
                _Maker(generator.iter).load(".items")
                if generator is node.generators[0]
                else generator.iter
            )
            step = make(
                ast.For, target=generator.target, iter=items, body=[step], orelse=[], is_eager=True
            )
        parameters = ast.arguments(
            [], [make(ast.arg, arg=".items", annotation=None)], None, [], [], None, []
        )
        function = make(
            ast.FunctionDef,
            name="<comprehension>",
            args=parameters,
            body=[*first, step, last],
            decorator_list=[],
        )
        argument = self.visit(node.generators[0].iter)
        outer, self._in_comprehension = self._in_comprehension, True
        self.visit(function)
        self._in_comprehension = outer
        return make(Inline, function=function, argument=argument)

    def _listed(self, node: Any, item: ast.expr) -> Inline:
        make = _Maker(node)
        first = make.assign(".list", make(ast.List, elts=[], ctx=ast.Load()))
        step = make.assign(".list", make.spelled(containers.appended, ".list", item))
        return self._comprehension(node, [first], step, make(ast.Return, value=make.load(".list")))

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> ast.AST:
        return self._listed(node, node.elt)

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        return self._listed(node, node.elt)

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        make = _Maker(node)
        pair = make(ast.Tuple, elts=[node.key, node.value], ctx=ast.Load())
        return make.spelled(containers.mapping_of, self._listed(node, pair))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """any(), all() and next() stop a generator at the item that decides."""
        name = getattr(node.func, "id", "")
        if (
            name not in ("any", "all", "next")
            or name in self._locals
            or node.keywords
            or not 1 <= len(node.args) <= 1 + (name == "next")
            or not isinstance(node.args[0], ast.GeneratorExp)
        ):
            return self.generic_visit(node)
        make, generator = _Maker(node), node.args[0]
        if name == "next":
            missing = make.spelled(
                check, make.constant(False), exception="StopIteration", text="there is no item"
            )
            default = node.args[1] if len(node.args) > 1 else missing
            return self._comprehension(
                generator,
                [],
                make(ast.Return, value=generator.elt),
                make(ast.Return, value=default),
            )
        test = (
            generator.elt
            if name == "any"
            else make(ast.UnaryOp, op=ast.Not(), operand=generator.elt)
        )
        found, last = (
            make(ast.Return, value=make.constant(name == each)) for each in ("any", "all")
        )
        return self._comprehension(
            generator, [], make(ast.If, test=test, body=[found], orelse=[]), last
        )


def _flattened(statements: Any) -> list[ast.stmt]:
    return [each for part in statements for each in (part if isinstance(part, list) else [part])]


def _copied(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_copied, node))
    if (
        not isinstance(node, ast.AST)
        or isinstance(node, ast.Name | ast.Constant)
        or not node._fields
    ):
        return node
    copy = type(node).__new__(type(node))
    vars(copy).update(vars(node), **{name: _copied(each) for name, each in ast.iter_fields(node)})
    return copy


def lowered(node: Definition) -> Definition:
    """Leaves alone the decorators and defaults, which Python has evaluated already."""
    copy: Any = _copied(node)
    lowering = _Lowering(copy)
    is_lambda = isinstance(copy, ast.Lambda)
    copy.body = (
        lowering.visit(copy.body) if is_lambda else _flattened(map(lowering.visit, copy.body))
    )
    return cast(Definition, copy)
