"""The functions of Python's own that look at their arguments, for symbolic values too."""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
import math
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from anfer._jit.front.syntax import OPERATOR_NAMES
from anfer._partial import objects, prelude, protocols, scalars
from anfer._partial.branches import operate, split
from anfer._partial.heap import contents_of, refill
from anfer._partial.objects import class_of, natively
from anfer._partial.protocols import Cursor, items_of, once, operand, structurally
from anfer._partial.scalars import Scalar
from anfer._partial.signals import Lost, Unsupported
from anfer._partial.state import ABSENT, Native, Run
from anfer._partial.values import (
    UNKNOWN,
    Choice,
    Computed,
    Series,
    Symbolic,
    Text,
    Unknown,
    chosen,
    is_symbolic,
    resolved,
    settled,
)

# Each takes the run, and then the function's own arguments.
FORMS: dict[Any, Callable[..., Any]] = {}


def form(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def enter(handler: Callable[..., Any]) -> Callable[..., Any]:
        FORMS.update(dict.fromkeys(functions, handler))
        return handler

    return enter


def _on_each(action: Callable[..., Any]) -> Callable[..., Any]:
    """Apply a form to each value that its first argument is a choice of."""

    def handler(run: Run, first: Any, /, *rest: Any, **keywords: Any) -> Any:
        if type(first) is not Choice:
            return operate(run, action, run, first, *rest, **keywords)
        return split(run, first, lambda each: handler(run, each, *rest, **keywords))

    return handler


for _function, _replacement in prelude.REPLACEMENTS.items():
    FORMS[_function] = lambda run, *a, _f=_replacement, **k: run.call(_f, a, k)
for _name in OPERATOR_NAMES.values():
    _apply = protocols.unary if _name in ("neg", "pos", "invert") else protocols.binary
    FORMS[getattr(operator, f"__{_name}__")] = lambda run, *a, _f=_apply, _n=_name: _f(run, _n, *a)
    if _in_place := getattr(operator, f"__i{_name}__", None):
        FORMS[_in_place] = lambda run, a, b, _n=_name: protocols.in_place(run, _n, a, b)

FORMS[len] = protocols.length
FORMS[operator.getitem] = protocols.subscript
FORMS[operator.setitem] = protocols.store_item
FORMS[operator.delitem] = lambda run, whole, key: protocols.store_item(run, whole, key, ABSENT)
FORMS[operator.iconcat] = FORMS[operator.iadd]
FORMS[operator.contains] = protocols.contains
FORMS[setattr] = objects.store
FORMS[delattr] = lambda run, owner, name: objects.store(run, owner, name, ABSENT)
FORMS[abs] = lambda run, value: protocols.unary(run, "abs", value)
FORMS[super] = lambda run, owner, instance: objects.Super(owner, instance)
FORMS[bool] = FORMS[operator.truth] = lambda run, value=False: protocols.truth(run, value)
FORMS[print] = FORMS[warnings.warn] = lambda run, *_, **__: None
FORMS[type] = _on_each(class_of)


@form(isinstance)
@_on_each
def _isinstance(run: Run, value: Any, classes: Any) -> Any:
    cls = class_of(run, value)
    if isinstance(classes, Symbolic):
        raise Unsupported
    if cls is type(value):
        return natively(run, isinstance, value, classes)
    if natively(run, issubclass, cls, classes):
        return True
    # An array whose identity is not known may be of a subclass.
    is_open = isinstance(value, Computed) and value.identity is None and cls in run.arrays
    if is_open and any(issubclass(each, classes) for each in run.subclasses):
        return scalars.unknown(bool)
    return False


@form(callable)
@_on_each
def _callable(run: Run, value: Any) -> Any:
    return any("__call__" in vars(each) for each in class_of(run, value).__mro__)


@form(getattr)
def _getattr(run: Run, owner: Any, name: Any, default: Any = ABSENT) -> Any:
    if type(name) is not str:
        return split(
            run, name, lambda n: UNKNOWN if type(n) is not str else _getattr(run, owner, n, default)
        )
    if default is ABSENT:
        return objects.attribute(run, owner, name)
    found = objects.find_attribute(run, owner, name)
    if not objects.may_be_absent(found):
        return found
    return split(run, found, lambda each: default if each is ABSENT else each)


@form(hasattr)
def _hasattr(run: Run, owner: Any, name: Any) -> Any:
    if isinstance(owner, Unknown) or type(name) is not str:
        return UNKNOWN
    if isinstance(owner, Computed):
        return hasattr(owner.python_class, name) or name in getattr(owner.identity, "__dict__", ())
    if type(owner) is Choice:
        return split(run, owner, lambda each: _hasattr(run, each, name))
    return split(run, objects.find_attribute(run, owner, name), lambda each: each is not ABSENT)


@form(vars)
def _vars(run: Run, owner: Any) -> Any:
    return objects.attribute(run, owner, "__dict__")


def _conversion(kind: type) -> Callable[..., Any]:
    def convert(run: Run, value: Any = 0, *rest: Any) -> Any:
        value = operand(run, value)
        if isinstance(value, Computed):
            return value.converted(kind)
        return structurally(run, kind, value, *rest)

    return lambda run, *arguments: operate(run, convert, run, *arguments)


FORMS[int] = FORMS[operator.index] = _conversion(int)
FORMS[float] = _conversion(float)


def _textual(function: Any) -> Callable[..., Any]:
    def convert(run: Run, *arguments: Any, **keywords: Any) -> Any:
        if is_symbolic(arguments) or any(isinstance(each, run.arrays) for each in arguments):
            return Text(arguments[:1])
        run.note_inspection(protocols.all_parts(arguments))
        return natively(run, function, *arguments, **keywords)

    return convert


for _function in (str, repr, format):
    FORMS[_function] = _textual(_function)


def _numeric(function: Any, symbolic: Callable[..., Any]) -> Callable[..., Any]:
    """`symbolic` is for arguments that are numbers, of which one is a `Scalar`."""

    def apply(run: Run, *arguments: Any, **keywords: Any) -> Any:
        given = [operand(run, each) for each in arguments]
        if not is_symbolic(given):
            return natively(run, function, *given, **keywords)
        numbers = [
            each.item() if isinstance(each, Computed) and type(each) is not Scalar else each  # type: ignore[attr-defined]
            for each in given
        ]
        if keywords or None in map(scalars.kind_of, numbers):
            raise Unsupported(f"{function.__name__} is not supported for these values")
        run.code.graph.raises.add(ValueError)
        run.has_numpy_floats |= isinstance(function, np.ufunc)
        return structurally(run, symbolic if is_symbolic(numbers) else function, *numbers)

    return lambda run, *arguments, **keywords: operate(run, apply, run, *arguments, **keywords)


def _root(number: Any) -> Any:
    return scalars.compute("Sqrt", scalars.cast(number, float))


def _rounding(function: Any, plain: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """NumPy's version decides whether an integer stays one."""
    kinds: Any = {kind: scalars.kind_of(function(kind(1))) for kind in (bool, int, float)}
    return lambda number: scalars.cast(plain(number), kinds[scalars.kind_of(number)])


def _any_float(*_: Any) -> Any:
    return scalars.unknown(float)


_NUMERIC: dict[Any, Callable[..., Any]] = {
    round: round,
    divmod: divmod,
    pow: operator.pow,
    math.floor: math.floor,
    math.ceil: math.ceil,
    math.trunc: math.trunc,
    math.sqrt: _root,
    math.isqrt: lambda number: scalars.cast(_root(number), int),
    math.pow: lambda a, b: scalars.cast(a, float) ** b,
    math.fabs: lambda number: abs(scalars.cast(number, float)),
    math.gcd: lambda *_: scalars.unknown(int),
    math.lcm: lambda *_: scalars.unknown(int),
    np.sqrt: _root,
    np.floor: _rounding(np.floor, math.floor),
    np.ceil: _rounding(np.ceil, math.ceil),
}
for _name in "log log2 log10 log1p exp sin cos tan tanh atan atan2 erf".split():  # noqa: SIM905
    _NUMERIC[getattr(math, _name)] = _any_float
for _function in (np.log, np.log2, np.log10, np.exp, np.sin, np.cos):
    _NUMERIC[_function] = _any_float
for _function, _symbolic in _NUMERIC.items():
    FORMS[_function] = _numeric(_function, _symbolic)


def _product(function: Any) -> Callable[..., Any]:
    def multiply(run: Run, items: Any, **keywords: Any) -> Any:
        if type(items) is Cursor:
            items = items_of(run, items)
        if not is_symbolic(items):
            return natively(run, function, items, **keywords)
        if keywords.keys() - {"start"}:
            run.warn("unsupported", "this product is not supported; the result is unknown")
            return UNKNOWN
        run.has_numpy_floats |= function is np.prod
        return run.call(functools.reduce, (operator.mul, items, keywords.get("start", 1)), {})

    return multiply


FORMS[math.prod], FORMS[np.prod] = _product(math.prod), _product(np.prod)


def _extreme(is_least: bool) -> Callable[..., Any]:
    def choose(run: Run, *arguments: Any, **keywords: Any) -> Any:
        items = arguments[0] if len(arguments) == 1 else arguments
        if not isinstance(items, Symbolic):
            items = items_of(run, items)
            kinds = set(map(scalars.kind_of, items))
            if items and not keywords and kinds in ({int}, {float}):
                return functools.reduce(scalars.minimum if is_least else scalars.maximum, items)
        return run.call(prelude.extreme, (is_least, items), keywords)

    return choose


FORMS[min], FORMS[max] = _extreme(True), _extreme(False)


@form(range)
def _range(run: Run, *arguments: Any) -> Any:
    def make() -> Any:
        limits = [operand(run, each) for each in arguments]
        limits = [each.converted(int) if isinstance(each, Computed) else each for each in limits]
        if not is_symbolic(limits):
            return natively(run, range, *limits)
        start, stop, step = [0, *limits, 1] if len(limits) == 1 else [*limits, 1][:3]
        count = scalars.maximum(-((start - stop) // step), 0)
        return Series(count, lambda at: start + at * step)

    return operate(run, make)


def _walks(function: Callable[..., Any], count: int | None = 1) -> Callable[..., Any]:
    """Make a form whose first `count` arguments are iterables, or with None all of them."""

    def handler(run: Run, *arguments: Any, **keywords: Any) -> Any:
        sources = [settled(run, each) for each in arguments[:count]]
        for each in sources:
            if type(each) is Choice:
                return split(run, each, lambda _: handler(run, *arguments, **keywords))
            if isinstance(each, Unknown):
                return UNKNOWN
        sources = [protocols.iterator(run, each) for each in sources]
        return function(run, *sources, *arguments[len(sources) :], **keywords)

    return handler


def _zip(run: Run, *sources: Any, strict: bool = False) -> Any:
    if not any(type(each) is Series for each in sources):
        return Cursor(run, zip(*sources, strict=strict), *sources)
    if not all(type(each) is Series for each in sources):
        raise Lost("zip() of a constant sequence and one whose length is a size is not supported")
    count = functools.reduce(scalars.minimum, [each.length for each in sources])
    partition = sources[0].partition if scalars.proves(count == sources[0].length) else None
    return once(run, Series(count, lambda at: tuple(s.item(at) for s in sources), partition))


def _enumerate(run: Run, items: Any, start: Any = 0) -> Any:
    if type(items) is Series:
        pairs = Series(items.length, lambda at: (at + start, items.item(at)), items.partition)
        return once(run, pairs)
    return Cursor(run, ((at + start, each) for at, each in enumerate(items)), items)


def _reversed(run: Run, items: Any) -> Any:
    if type(items) is Series:
        return once(run, Series(items.length, lambda at: items.item(items.length - 1 - at)))
    return Cursor(run, reversed(items if type(items) is list else list(items)), items)


def _iter(run: Run, items: Any) -> Any:
    if type(items) is Series:
        return once(run, items)
    return items if type(items) is Cursor else Cursor(run, iter(items), items)


def _sorted(run: Run, items: Any, key: Any = None, reverse: Any = False) -> Any:
    items = items_of(run, items)
    keys = items if key is None else [run.call(key, (each,), {}) for each in items]

    def order() -> Any:
        by = resolved(run, keys).__getitem__
        positions = structurally(run, sorted, range(len(keys)), key=by, reverse=reverse)
        return run.heap.made([items[at] for at in positions])

    return operate(run, order)


def _collection(kind: type) -> Callable[..., Any]:
    def collect(run: Run, items: Any = ()) -> Any:
        if type(items) is Series:
            if kind not in (list, tuple):
                return UNKNOWN
            if items.whole is None:
                return items.copy()
            return items.whole.moved(items.whole.node, [] if kind is list else object())
        made = operate(run, structurally, run, kind, items_of(run, items))
        return run.heap.made(made) if type(made) in (list, set) else made

    return _walks(collect)


FORMS[zip] = _walks(_zip, None)
FORMS[enumerate], FORMS[reversed], FORMS[sorted] = map(_walks, (_enumerate, _reversed, _sorted))
FORMS[iter] = _walks(_iter)
for _function in (list, tuple, set, frozenset):
    FORMS[_function] = _collection(_function)


@form(next)
def _next(run: Run, items: Any, default: Any = ABSENT) -> Any:
    if isinstance(items, Unknown):
        return UNKNOWN
    if type(items) is Choice:
        return split(run, items, lambda each: _next(run, each, default))
    if method := objects.written_method(run, items, "__next__"):
        if type(items) is not Cursor:
            return run.call(method, (items,), {})
    elif type(items) is not Cursor:
        raise Lost("next() of an iterator that was made elsewhere is not supported")
    found = next(items, default)
    if found is ABSENT:
        raise run.raised(StopIteration())
    return settled(run, found)


@form(copy.copy)
@_on_each
def _copy(run: Run, value: Any) -> Any:
    if isinstance(value, (Computed, *run.arrays)):
        value = operand(run, value)
        return value.moved(value.node, object())
    if isinstance(value, Symbolic):
        raise Unsupported
    return _made(run, natively(run, copy.copy, value))


def _made(run: Run, value: Any) -> Any:
    if hasattr(value, "__dict__") and not isinstance(value, type) and not callable(value):
        run.heap.made(vars(value))
    return run.heap.made(value) if type(value).__hash__ is None else value


@form(copy.deepcopy)
@_on_each
def _deepcopy(run: Run, value: Any, memo: Any = None) -> Any:
    return _deep_copy_of(run, value, {})


def _deep_copy_of(run: Run, value: Any, memo: dict[int, Any]) -> Any:
    """What the value holds twice, its copy holds twice."""
    if isinstance(value, (Symbolic, *run.arrays)):
        return _copy(run, value)

    def part(each: Any) -> Any:
        each = chosen(run, each)
        if id(each) not in memo:
            memo[id(each)] = _deep_copy_of(run, each, memo)
        return memo[id(each)]

    if type(value) is tuple:
        return tuple(map(part, value))
    if type(value) in (list, dict):
        made, old = run.heap.made(type(value)()), contents_of(value)
        pairs = old.items() if type(old) is dict else enumerate(old)
        copies = {key: part(each) for key, each in pairs}
        refill(made, copies if type(old) is dict else list(copies.values()))
        return made
    if is_symbolic(value):
        raise Unsupported(
            "deepcopy() of an object with values that depend on the inputs is not supported"
        )
    run.note_read(value, "__dict__")
    return _made(run, natively(run, copy.deepcopy, value))


@form(dataclasses.replace)
def _replace(run: Run, instance: Any, /, **changes: Any) -> Any:
    names = [each.name for each in natively(run, dataclasses.fields, instance) if each.init]
    kept = {name: objects.attribute(run, instance, name) for name in names if name not in changes}
    return run.call(type(instance), (), kept | changes)


@form(functools.wraps)
def _wraps(run: Run, wrapped: Any, *_: Any, **__: Any) -> Any:
    return Native(lambda wrapper: wrapper)


@form(operator.itemgetter)
def _itemgetter(run: Run, *keys: Any) -> Any:
    return _getter(keys, lambda whole, key: protocols.subscript(run, whole, key))


@form(operator.attrgetter)
def _attrgetter(run: Run, *names: str) -> Any:
    step = functools.partial(objects.attribute, run)
    return _getter(names, lambda owner, name: functools.reduce(step, name.split("."), owner))


@form(operator.methodcaller)
def _methodcaller(run: Run, name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return Native(lambda owner: run.call(objects.attribute(run, owner, name), arguments, keywords))


def _getter(keys: Sequence[Any], get: Callable[[Any, Any], Any]) -> Native:
    if len(keys) == 1:
        return Native(lambda whole: get(whole, keys[0]))
    return Native(lambda whole: tuple(get(whole, key) for key in keys))


def initialize_dataclass(
    run: Run, function: Any, instance: Any, /, *arguments: Any, **named: Any
) -> None:
    cls = type(instance)
    bound = natively(run, inspect.signature(function).bind, instance, *arguments, **named)
    given = dict(list(bound.arguments.items())[1:])
    fields = dataclasses.fields(cls)
    factories = [
        (each.name, None if each.default_factory is dataclasses.MISSING else each.default_factory)
        for each in fields
    ]
    values = {each.name: each.default for each in fields if each.default is not dataclasses.MISSING}
    is_frozen = cls.__dataclass_params__.frozen
    run.call(prelude.initialize, (instance, factories, values | given, is_frozen), {})
    if hasattr(cls, "__post_init__"):
        bound.apply_defaults()
        names = {each.name for each in fields}
        others = [each for name, each in list(bound.arguments.items())[1:] if name not in names]
        run.call(objects.attribute(run, instance, "__post_init__"), others, {})
