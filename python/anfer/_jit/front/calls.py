"""Calls: of functions known by name, of function values, and of methods."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from anfer._jit.front import constants
from anfer._jit.front.functions import Function, NotCompilable
from anfer._jit.front.program import Graph, Inherited, member_of
from anfer._jit.front.sharing import is_taken_for_builtin
from anfer._jit.library import containers, guards, objects, operators, prelude
from anfer._jit.library.opcodes import Op
from anfer._jit.library.table import entry_of
from anfer._jit.markers import Layout, is_record_class, layout_of
from anfer._jit.transforms import target_of

_REFLECTED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


class Arguments(NamedTuple):
    """Those of one call: one by one, or else `packed` into a tuple and a dictionary."""

    positional: Sequence[int] = ()
    named: Mapping[str, int] = MappingProxyType({})
    packed: Sequence[int] = ()

    def pack(self, graph: Graph) -> Sequence[int]:
        if self.packed:
            return self.packed
        named = (
            graph.record(Layout(dict, tuple(self.named)), list(self.named.values()))
            if self.named
            else graph.literal(None)
        )
        return graph.apply("tuple", *self.positional), named

    def after(self, graph: Graph, first: int) -> Arguments:
        if not self.packed:
            return Arguments([first, *self.positional], self.named)
        merged = graph.spell(objects.merge_arguments, *Arguments([first]).pack(graph), *self.packed)
        return Arguments(packed=graph.items(merged, 2))

    def spell(self, graph: Graph, spell: Callable[..., Any], label: str) -> int:
        if self.packed:
            return graph.spell(objects.call_packed, *self.packed, _label=label, spell=spell)
        return graph.spell(
            spell, *self.positional, *self.named.values(), _keywords=list(self.named), _label=label
        )


Form = Callable[[Graph, Arguments], int]
# The functions that are translated specially. `api` adds its own.
FORMS: dict[Any, Form] = {}


def builtin_value(graph: Graph, value: Any) -> int:
    """Make a function value of a class, or of a function that the library spells."""
    if not (entry_of(value) or is_record_class(value) or any(value is each for each in FORMS)):
        raise NotCompilable(f"{constants.name_of_object(value)} is not supported in compiled code")
    code, packed = constants.callable_graph(graph, value.__name__)
    code.finish(call_object(code, value, Arguments(packed=packed)))
    return code.function


def call_object(graph: Graph, callee: Any, arguments: Arguments) -> int:
    callee = target_of(callee)
    form = next((form for each, form in FORMS.items() if each is callee), None)
    return form(graph, arguments) if form else _call_plainly(graph, callee, arguments)


def _call_plainly(graph: Graph, callee: Any, arguments: Arguments) -> int:
    if (function := constants.python_function(graph, callee)) is not None:
        return call_function(graph, function, [], constants.defaults_of(graph, function), arguments)
    if is_record_class(callee):
        return _construct(graph, callee, arguments)
    if (spell := constants.spelling_of(graph, callee)) is not None:
        return arguments.spell(graph, spell, callee.__name__)
    return call_value(graph, constants.callee(graph, callee), arguments)


def _construct(graph: Graph, cls: type, arguments: Arguments) -> int:
    layout = layout_of(cls)
    graph.program.classes.note(layout)
    if member_of(cls, "__init__") or member_of(cls, "__new__"):
        raise NotCompilable(f"{cls.__name__} cannot be made here, since it has its own constructor")
    # A default that is a function can be made here, and not by a composite.
    defaults = {
        key: constants.constant(graph, each) for key, each in containers.field_defaults(cls).items()
    }
    fallback = graph.record(Layout(dict, tuple(defaults)), list(defaults.values()))
    made = graph.spell(
        containers.construct, *arguments.pack(graph), fallback, _label=cls.__name__, layout=layout
    )
    if member := member_of(cls, "__post_init__"):
        call_object(graph, member, Arguments([made]))
    return made


def call_function(
    graph: Graph,
    function: Function,
    captured: Sequence[int],
    defaults: Sequence[Callable[[], int]],
    arguments: Arguments,
) -> int:
    values = _bound_at_once(function, defaults, arguments)
    if values is None:
        values = function.bound(graph, arguments.pack(graph), [make() for make in defaults])
    return graph.call(function.graph.function, *captured, *values)


def _bound_at_once(
    function: Function, defaults: Sequence[Callable[[], int]], arguments: Arguments
) -> list[int] | None:
    """Arguments that do not fit are left to the engine, which knows whether the call is made."""
    signature, declared = function.scope.signature, function.scope.node.args
    if arguments.packed or declared.vararg or declared.kwarg:
        return None
    try:
        bound = signature.bind(*arguments.positional, **arguments.named).arguments
    except TypeError:
        return None
    return [
        bound[name] if name in bound else defaults[each.default]()
        for name, each in signature.parameters.items()
    ]


def call_value(graph: Graph, callee: int, arguments: Arguments) -> int:
    return _dispatch(graph, objects.CONSTRUCTOR, callee, arguments, _call_instance)


def _call_instance(graph: Graph, callee: int, arguments: Arguments) -> int:
    return _dispatch(graph, "__call__", callee, arguments, _call_function_value)


def _call_function_value(graph: Graph, callee: int, arguments: Arguments) -> int:
    return graph.call(graph.spell(objects.callable_value, callee), *arguments.pack(graph))


Translation = Callable[[Graph, int, Arguments], int]


def _dispatch(
    graph: Graph,
    wanted: str | Inherited,
    receiver: int,
    arguments: Arguments,
    otherwise: Translation,
    *,
    reads: bool = False,
) -> int:
    """Call or read the member that the receiver's class has. The engine finds which that is."""
    has_field, classes = graph.program.classes.having(wanted)
    name = wanted.name if isinstance(wanted, Inherited) else wanted
    if not classes and (reads or not has_field):
        return otherwise(graph, receiver, arguments)

    def call_field(side: Graph, own: int, given: Arguments) -> int:
        return call_value(side, side.spell(objects.attribute, own, name=name), given)

    members: list[Translation] = [
        functools.partial(_member, member_of(cls, wanted), cls, reads) for cls in classes
    ]
    if graph.program.assumes_copies and not reads and is_taken_for_builtin(name):
        members = [
            functools.partial(_made_anew, member_of(cls, wanted), translate)
            for cls, translate in zip(classes, members, strict=True)
        ]
    given = [*arguments.packed, *arguments.positional, *arguments.named.values()]
    sides = []
    field: Translation = call_field if has_field and not reads else otherwise
    if field is call_field and graph.program.assumes_copies and is_taken_for_builtin(name):
        field = functools.partial(_made_anew, None, call_field)
    for translate in [otherwise, field, *members]:
        side = Graph(graph.program, name, graph.place)
        own, *rest = side.parameters("self", *["argument"] * len(given))
        count = len(arguments.positional)
        named = dict(zip(arguments.named, rest[count:], strict=False))
        side.finish(
            translate(
                side,
                own,
                Arguments(packed=rest) if arguments.packed else Arguments(rest[:count], named),
            )
        )
        sides.append(side.function)
    place = graph.spell(objects.choose, receiver, classes=classes, name=wanted)
    return graph.call(
        graph.apply("switch_layer", place, graph.apply("tuple", *sides)), receiver, *given
    )


def _made_anew(
    member: Any, translate: Translation, graph: Graph, receiver: int, arguments: Arguments
) -> int:
    """Call a user's method whose result counts as new, as that of the builtin of its name is."""
    function = constants.python_function(graph, member)
    result = translate(graph, receiver, arguments)
    return (
        result if function and not function.may_pass_on else graph.spell(guards.passed_on, result)
    )


def _member(
    member: Any, cls: type, reads: bool, graph: Graph, receiver: int, arguments: Arguments
) -> int:
    if member is None:
        return call_object(graph, cls, arguments)
    if isinstance(member, property):
        found = call_object(graph, member.fget, Arguments([receiver]))
        return found if reads else call_value(graph, found, arguments)
    function = getattr(member, "__func__", member)
    if not isinstance(member, staticmethod):
        first = constants.constant(graph, cls) if isinstance(member, classmethod) else receiver
        arguments = arguments.after(graph, first)
    if reads:
        return constants.partial_of(
            graph, constants.function_value(graph, function), *arguments.pack(graph)
        )
    return call_object(graph, function, arguments)


@functools.cache
def method_named(name: str) -> Callable[..., Any]:
    return functools.partial(objects.method, _name=name)


@functools.cache
def _operator_named(name: str) -> Callable[..., Any]:
    return functools.partial(operators.apply, name=name)


def overridable(graph: Graph, name: str, receiver: int, arguments: Arguments, builtin: Any) -> int:
    """Call a method. `builtin`, of the library or the prelude, serves Python's own types."""

    def otherwise(side: Graph, own: int, given: Arguments) -> int:
        if builtin in prelude.METHODS.values():
            return call_object(side, builtin, given.after(side, own))
        return given.after(side, own).spell(side, builtin, name.strip("_"))

    return _dispatch(graph, name, receiver, arguments, otherwise)


def attribute(graph: Graph, receiver: int, name: str) -> int:
    return _dispatch(
        graph,
        name,
        receiver,
        Arguments(),
        lambda side, own, _: side.spell(objects.attribute, own, name=name),
        reads=True,
    )


def inherited(graph: Graph, member: Inherited, receiver: int, arguments: Arguments | None) -> int:
    """Call what `super()` finds, or without arguments read it."""
    return _dispatch(
        graph,
        member,
        receiver,
        arguments or Arguments(),
        lambda side, own, _: side.spell(objects.refuse_inherited, own, name=member.name),
        reads=arguments is None,
    )


def operate(graph: Graph, name: str, left: int, *right: int) -> int:
    def builtin(side: Graph, second: int, first: Arguments) -> int:
        return side.spell(_operator_named(name), first.positional[0], second, _label=name)

    def reflected(side: Graph, first: int, second: Arguments) -> int:
        if not second.positional:
            return side.spell(_operator_named(name), first, _label=name)
        other = f"__{_REFLECTED.get(name, 'r' + name)}__"
        return _dispatch(side, other, second.positional[0], Arguments([first]), builtin)

    if name == "ne" and graph.program.classes.having("__eq__")[1]:
        return graph.spell(operators.opposite, operate(graph, "eq", left, *right))
    return _dispatch(graph, f"__{name}__", left, Arguments(right), reflected)


def truth(graph: Graph, value: int) -> int:
    def itself(_side: Graph, own: int, _given: Arguments) -> int:
        return own

    def by_length(side: Graph, own: int, given: Arguments) -> int:
        return _dispatch(side, "__len__", own, given, itself)

    return graph.spell(operators.truth, _dispatch(graph, "__bool__", value, Arguments(), by_length))


def operate_in_place(graph: Graph, name: str, left: int, right: int) -> int:
    def otherwise(side: Graph, first: int, second: Arguments) -> int:
        return operate(side, name, first, *second.positional)

    return _dispatch(graph, f"__i{name}__", left, Arguments([right]), otherwise)


def _print(graph: Graph, arguments: Arguments) -> int:
    return graph.apply("print", arguments.spell(graph, operators.print_call, "print"))


def _partial(graph: Graph, arguments: Arguments) -> int:
    parts = graph.items(graph.spell(objects.first_and_rest, *arguments.pack(graph)), 3)
    return constants.partial_of(graph, *parts)


def _extreme(function: Any, op: Op, graph: Graph, arguments: Arguments) -> int:
    if len(arguments.positional) < 2 or arguments.named:
        return _call_plainly(graph, function, arguments)
    best = arguments.positional[0]
    for other in arguments.positional[1:]:
        is_better = graph.spell(
            operators.truth, operate(graph, "lt" if function is min else "gt", other, best)
        )
        chosen = graph.apply("switch", is_better, other, best)
        best = graph.spell(operators.extreme, chosen, best, other, op=op)
    return best


def _with_method(name: str, spell: Callable[..., Any], graph: Graph, arguments: Arguments) -> int:
    if len(arguments.positional) != 1:
        return arguments.spell(graph, spell, name)
    return overridable(graph, name, arguments.positional[0], Arguments(), spell)


FORMS[print] = _print
FORMS[functools.partial] = _partial
FORMS[min] = functools.partial(_extreme, min, Op.Min)
FORMS[max] = functools.partial(_extreme, max, Op.Max)
FORMS[len] = functools.partial(_with_method, "__len__", containers.length)
FORMS[abs] = functools.partial(_with_method, "__abs__", _operator_named("abs"))
