"""Attributes, methods, and the binding of a call's arguments."""

from __future__ import annotations

import inspect
import string
from typing import Any

import numpy as np

from anfer._jit.library import complexes, containers, creation, layout, operators, places
from anfer._jit.library.arrays import dims, dtype_of, rank, strong
from anfer._jit.library.guards import is_array, is_mutable
from anfer._jit.library.table import ARRAY_METHODS, Entry, implements
from anfer._jit.library.values import (
    Refusal,
    Value,
    boxed,
    complex_parts,
    describe,
    example,
    is_constant,
    is_numeric,
    is_weak,
    item,
    kind_of,
    layout_in,
    opened,
    settled,
    unfolded,
    unshared,
    unwrapped,
    usable,
)
from anfer._jit.markers import is_users_class

# The member that a call of a class itself is dispatched by.
CONSTRUCTOR = "<new>"
_WITHOUT_ARGUMENTS = ("copy", "keys", "values", "items", "_asdict")
_ARRAY_ATTRIBUTES: dict[str, Any] = {
    "shape": dims,
    "ndim": rank,
    "size": creation.size,
    "dtype": dtype_of,
    "itemsize": lambda x: dtype_of(x).itemsize,
    "T": layout.transpose,
    "mT": lambda x: layout.swapaxes(x, -1, -2),
    "real": lambda x: x,
    "imag": complexes.imaginary_part,
    "flat": lambda x: layout.read_only(layout.reshape(x, -1)),
}


def call_entry(entry: Entry, /, *arguments: Any, **keywords: Any) -> Any:
    if not entry.unfolds:
        return entry.spell(*arguments, **keywords)
    given = list(map(unfolded, arguments))
    named = {name: unfolded(value) for name, value in keywords.items()}
    out = given.pop() if len(given) == entry.arity + 1 else named.pop("out", None)
    if complexes.is_concerned(given, named):
        result = complexes.call(entry, given, named)
    else:
        result = entry.spell(*given, **named)
        result = result if entry.shares else unshared(result)
    if out is None:
        return boxed(result, entry.boxes)
    return places.filled_with(
        out[0] if type(out) is tuple else out, result, is_ufunc=entry.arity <= 2
    )


def call_packed(arguments: Any, keywords: Any, *, spell: Any) -> Any:
    return spell(*opened(arguments), **(opened(keywords) or {}))


def attribute(value: Any, *, name: str) -> Any:
    value = given = usable(value)
    record = layout_in(value)
    if (pair := complex_parts(value)) and name in _ARRAY_ATTRIBUTES:
        return complexes.attribute(pair, name, _ARRAY_ATTRIBUTES[name])
    if is_numeric(value) and name in _ARRAY_ATTRIBUTES:
        return _ARRAY_ATTRIBUTES[name](value)
    if is_numeric(value) and hasattr(np.ndarray, name):
        raise Refusal(f"an array's attribute {name!r} is not supported, other than in a call")
    if record is not None:
        keys = ("start", "stop", "step") if record.kind in (range, slice) else record.keys
        if record.kind is not dict and name in keys:
            return item(value, 1 + keys.index(name))
        value = record.kind if is_users_class(record.kind) else value
    if type(value) is Value or not hasattr(value, name):
        raise AttributeError(f"{describe(given)} has no attribute {name!r}")
    found = getattr(value, name)
    if inspect.isroutine(found):
        raise Refusal(f"the method {name!r} can only be called here")
    return settled(found)


def refuse_inherited(_receiver: Any, *, name: str) -> None:
    raise Refusal(f"super() gives only an instance's methods and properties here, not {name!r}")


@implements(hasattr, unfolds=False)
def _has_field(value: Any, name: Any, /) -> bool:
    record, name = layout_in(usable(value)), containers.key_of(name)
    if record is None or not is_users_class(record.kind) or type(name) is not str:
        raise Refusal("getattr() and hasattr() take an object of your own class and a name here")
    if name in record.keys:
        return True
    member = inspect.getattr_static(record.kind, name, inspect.Parameter.empty)
    is_looked_up = hasattr(record.kind, "__getattr__") or name.startswith("__")
    if is_looked_up or hasattr(type(member), "__get__"):
        raise Refusal(f"getattr() and hasattr() take only fields and constants here, not {name!r}")
    return member is not inspect.Parameter.empty


@implements(getattr, unfolds=False, shares=True)
def _getattr(value: Any, name: Any, default: Any = inspect.Parameter.empty, /) -> Any:
    if _has_field(value, name) or default is inspect.Parameter.empty:
        return attribute(value, name=containers.key_of(name))
    return default


def method(receiver: Any, /, *arguments: Any, _name: str, **keywords: Any) -> Any:
    """Call a method of a builtin type that leaves its receiver as it is."""
    receiver = usable(receiver)
    if is_weak(receiver) and _name == "conjugate" and not arguments and not keywords:
        return operators.apply(receiver, name="pos")
    if (is_numeric(receiver) or complex_parts(receiver)) and _name in ARRAY_METHODS:
        result = call_entry(ARRAY_METHODS[_name], strong(receiver), *arguments, **keywords)
        return result if is_array(receiver) else boxed(result, is_array=False)
    if _name in _WITHOUT_ARGUMENTS and (arguments or keywords):
        raise TypeError(f"{_name}() takes no arguments")
    if (_name == "_replace" and arguments) or (_name == "get" and keywords):
        raise TypeError(f"{_name}() does not take these arguments")
    if _name == "copy" and is_mutable(receiver):
        return receiver
    if _name == "_replace":
        return containers.replaced(receiver, **keywords)
    items = opened(receiver)
    if _name == "_asdict":
        return dict(zip(items.layout.keys, items.items, strict=True))
    if type(items) is dict and _name == "get":
        return items.get(containers.key_of(arguments[0]), *arguments[1:])
    if type(items) is dict and _name in ("keys", "values", "items"):
        return tuple(getattr(items, _name)())
    if type(items) is str and _name == "format":
        return _format(items, arguments, keywords)
    known = (unfolded(receiver), *map(unfolded, arguments))
    named = {name: unfolded(each) for name, each in keywords.items()}
    if (
        is_constant((known, named))
        and hasattr(known[0], _name)
        and type(known[0]) not in (list, dict)
    ):
        return settled(getattr(known[0], _name)(*known[1:], **named))
    raise Refusal(f"the method {_name!r} of {describe(receiver)} is not supported")


def _format(template: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    pieces: list[str] = []
    parts: list[Any] = []
    for text, field, spec, conversion in string.Formatter().parse(template):
        pieces.append(text.replace("{", "{{").replace("}", "}}"))
        if "{" in (spec or ""):
            raise Refusal("format() takes no field inside another here; use an f-string")
        if field is not None:
            is_named = field and not field.isdigit()
            parts.append(keywords[field] if is_named else arguments[int(field or len(parts))])
            pieces.append(f"{{{'!' + conversion if conversion else ''}:{spec}}}")
    return operators.formatted(*parts, template="".join(pieces))


def choose(receiver: Any, *, classes: tuple[type, ...], name: object) -> int:
    """Give 1 if the name is a field's, from 2 on the place of the receiver's class, or else 0."""
    if name == CONSTRUCTOR:
        return (
            2 + classes.index(receiver) if isinstance(receiver, type) and receiver in classes else 0
        )
    if kind_of(receiver) == "optional":
        receiver = example(receiver)
    record = layout_in(receiver)
    if record is None or record.kind is dict:
        return 0
    if name in record.keys:
        return 1
    return 2 + classes.index(record.kind) if record.kind in classes else 0


def callable_value(value: Any) -> Any:
    value = usable(value)
    if isinstance(value, type):
        raise Refusal(f"the class {value.__name__} can be called only by its name here")
    if kind_of(value) != "function":
        raise TypeError(f"{describe(value)} cannot be called")
    return value


def bind(
    arguments: Any, keywords: Any, *defaults: Any, signature: inspect.Signature, name: str
) -> tuple[Any, ...]:
    """Give one value for each parameter. A default in the signature is its place in `defaults`."""
    try:
        bound = signature.bind(*opened(arguments), **(opened(keywords) or {})).arguments
    except TypeError as error:
        raise TypeError(f"{name}(): {error}") from None
    empty: dict[Any, Any] = {
        inspect.Parameter.VAR_POSITIONAL: (),
        inspect.Parameter.VAR_KEYWORD: {},
    }
    return tuple(
        bound[key]
        if key in bound
        else empty[each.kind]
        if each.kind in empty
        else defaults[each.default]
        for key, each in signature.parameters.items()
    )


def first_and_rest(arguments: Any, keywords: Any) -> tuple[Any, Any, Any]:
    first, *rest = opened(arguments)
    return first, tuple(rest), keywords


def merge_arguments(first: Any, first_named: Any, then: Any, then_named: Any) -> tuple[Any, Any]:
    named = (opened(first_named) or {}) | (opened(then_named) or {})
    return opened(first) + opened(then), named or None


def bound_value(value: Any, *, name: str) -> Any:
    """Read a variable that some path leaves without a value, which is None in its place."""
    if value is not None and kind_of(value) != "optional":
        return value
    return unwrapped(value, "UnboundLocalError", f"{name!r} has no value yet")
