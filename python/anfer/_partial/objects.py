"""Attributes, looked up as Python does it, with the classes' own code evaluated from source."""

from __future__ import annotations

import contextlib
import functools
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from anfer._partial.branches import operate, split
from anfer._partial.signals import Lost, Raised, Unsupported
from anfer._partial.state import ABSENT, Closure, Run
from anfer._partial.values import (
    ATOMS,
    UNKNOWN,
    Choice,
    Computed,
    StandIn,
    Symbolic,
    Text,
    Unknown,
    forget,
    settled,
)

_FUNCTIONS = (FunctionType, Closure)


class Super(NamedTuple):
    owner: type
    instance: Any


def member(run: Run, cls: type, name: str) -> Any:
    """Give what a class or one of its bases defines, without binding it."""
    key = cls, name
    if key not in run.members:
        run.members[key] = next((vars(c)[name] for c in cls.__mro__ if name in vars(c)), ABSENT)
    return run.members[key]


def written_method(run: Run, value: Any, name: str) -> Any:
    """Give the function for a special method that is written in Python, or None."""
    found = member(run, type(value), name)
    return (
        found if type(found) is FunctionType and not isinstance(value, Symbolic | StandIn) else None
    )


def class_of(run: Run, value: Any) -> type:
    if isinstance(value, Computed):
        return value.python_class
    if type(value) is Text:
        return str
    if isinstance(value, Symbolic):
        raise Unsupported("" if value is UNKNOWN else f"the class of {value!r} is not known")
    if isinstance(value, StandIn):
        return value.real_class
    return FunctionType if type(value) is Closure else type(value)


# These tell no more of an object than its class and its members do.
_SHALLOW = (getattr, isinstance, bool, len, iter)


def natively(run: Run, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Let CPython make a call on constants. What it raises, the program raises."""
    if not any(function is each for each in _SHALLOW):
        run.note_inspection((*arguments, *keywords.values()))
    try:
        return function(*arguments, **keywords)
    except RecursionError:
        raise
    except Exception as error:
        raise run.raised(error) from None


def attribute(run: Run, owner: Any, name: str) -> Any:
    found = find_attribute(run, owner, name)
    if found is not ABSENT and type(found) is not Choice:
        return found

    def present(value: Any) -> Any:
        if value is ABSENT:
            kind = "this value" if type(owner) is Choice else repr(class_of(run, owner).__name__)
            raise run.raised(AttributeError(f"{kind} has no attribute {name!r}"))
        return value

    return split(run, found, present) if may_be_absent(found) else found


def may_be_absent(value: Any) -> bool:
    if type(value) is Choice:
        return may_be_absent(value.then) or may_be_absent(value.otherwise)
    return value is ABSENT


def find_attribute(run: Run, owner: Any, name: str) -> Any:
    """Give ABSENT if there is none."""
    cls = type(owner)
    if isinstance(owner, Symbolic):
        if cls is Choice:
            return split(run, owner, lambda each: find_attribute(run, each, name))
        if isinstance(owner, Computed):
            return operate(run, owner.attribute, name)
        if not isinstance(owner, Unknown):
            raise Lost(f"{name!r} of {owner!r} is not supported")
        return UNKNOWN
    if isinstance(owner, ModuleType | type):
        return settled(run, natively(run, getattr, owner, name, ABSENT))
    if cls is Super:
        return _inherited(run, owner, name)
    if isinstance(owner, run.arrays) and name not in vars(owner):
        return operate(run, lambda: run.lift(owner).attribute(name))
    hook = member(run, cls, "__getattribute__")
    if type(hook) is FunctionType:
        found = _looked_up(run, hook, owner, name)
    else:
        found = plain_attribute(run, owner, name)
    if may_be_absent(found) and (fallback := member(run, cls, "__getattr__")) is not ABSENT:
        found = split(
            run, found, lambda v: _unless_missing(run, fallback, owner, name) if v is ABSENT else v
        )
    return settled(run, found)


def _looked_up(run: Run, hook: Any, owner: Any, name: str) -> Any:
    """A configuration is asked the same in every layer, and its class may have much code for it."""
    heap = run.heap
    key = id(owner), name, heap.foreign_writes
    if key not in run.lookups:
        serial = run.code.serial
        found = _unless_missing(run, hook, owner, name)
        is_data = type(found) in ATOMS or found is ABSENT or isinstance(found, MethodType)
        is_foreign = not heap.is_made_since(owner, 0) and not callable(owner)
        if not is_data or not is_foreign or run.code.serial != serial:
            return found
        run.lookups[key] = found, owner
    return run.lookups[key][0]


def _unless_missing(run: Run, function: Any, *arguments: Any) -> Any:
    run.open_lookups += 1
    try:
        return run.call(function, arguments, {})
    except Raised as failure:
        if not isinstance(failure.exception, AttributeError):
            raise
    finally:
        run.open_lookups -= 1
    return ABSENT


def plain_attribute(run: Run, owner: Any, name: str) -> Any:
    """Do what `object.__getattribute__` does."""
    cls = type(owner)
    found = member(run, cls, name)
    if type(found) is not FunctionType and run.heap.is_made_since(owner, 0):
        run.note_read(owner, "__dict__")
    if found is not ABSENT and member(run, type(found), "__set__") is not ABSENT:
        if name == "__dict__":
            run.note_read(owner, name)
        return _bound(run, found, owner, cls, name)
    value = read_entry(run, _dictionary_of(owner), name)
    if value is ABSENT:
        if type(owner) is MethodType and found is ABSENT:
            return getattr(owner, name, ABSENT)
        return found if found is ABSENT else _bound(run, found, owner, cls, name)
    if type(value) is int or type(value) is float:
        run.note_read(owner, name)
    elif type(value) is Choice and found is not ABSENT and may_be_absent(value):
        return split(
            run, value, lambda v: _bound(run, found, owner, cls, name) if v is ABSENT else v
        )
    return value


def _copies(run: Run, table: Any) -> list[Any]:
    """Give each dictionary that stands for this one on some path, or UNKNOWN for it."""
    found, pending, seen = [], [table], set()
    while pending:
        each = pending.pop()
        if type(each) is Choice:
            pending += each.then, each.otherwise
        elif id(each) in run.heap.redirects and id(each) not in seen:
            seen.add(id(each))
            pending.append(run.heap.redirects[id(each)])
        else:
            found.append(each)
    return found


def read_entry(run: Run, table: Any, name: str) -> Any:
    """Look into a dictionary of attributes, whose keys a branch may have changed."""
    if id(table) not in run.heap.redirects:
        return table.get(name, ABSENT)

    def entry(each: Any) -> Any:
        return UNKNOWN if each is UNKNOWN else each.get(name, ABSENT)

    first, *others = map(entry, _copies(run, table))
    return first if all(each is first for each in others) else split(run, table, entry)


def write_entry(run: Run, table: Any, name: str, value: Any) -> None:
    """Assign in such a dictionary, or with ABSENT delete."""
    for each in (table, *_copies(run, table)) if id(table) in run.heap.redirects else (table,):
        if each is not UNKNOWN:
            run.heap.touch(each, value)
            if value is ABSENT:
                each.pop(name, None)
            else:
                each[name] = value


def _dictionary_of(owner: Any) -> Any:
    return object.__getattribute__(owner, "__dict__") if type(owner).__dictoffset__ else {}


def _bound(run: Run, found: Any, instance: Any, cls: type, name: str) -> Any:
    if type(found) in _FUNCTIONS:
        return found if instance is None else MethodType(found, instance)
    getter = member(run, type(found), "__get__")
    if getter is ABSENT:
        return found
    if isinstance(found, property) and type(getter) is not FunctionType:
        return _unless_missing(run, found.fget, instance)
    if isinstance(found, functools.cached_property):
        value = run.call(found.func, (instance,), {})
        store_plainly(run, instance, name, value)
        return value
    if type(getter) is FunctionType and getter.__module__ not in ("enum", "types", "functools"):
        return _unless_missing(run, getter, found, instance, cls)
    with contextlib.suppress(AttributeError):
        return getter(found, instance, cls)
    return ABSENT


def _inherited(run: Run, proxy: Super, name: str) -> Any:
    is_class = isinstance(proxy.instance, type) and proxy.owner in proxy.instance.__mro__
    cls = proxy.instance if is_class else type(proxy.instance)
    for base in cls.__mro__[cls.__mro__.index(proxy.owner) + 1 :]:
        if name in vars(base):
            return _bound(run, vars(base)[name], None if is_class else proxy.instance, cls, name)
    return ABSENT


def store(run: Run, owner: Any, name: str, value: Any) -> None:
    """Assign an attribute, or with ABSENT delete it."""
    if type(owner) is Choice:
        split(run, owner, lambda each: store(run, each, name, value))
    elif isinstance(owner, Unknown):
        forget(run, value)
    elif isinstance(owner, (Computed, *run.arrays)):
        run.store_on_array(owner, name, value)
    elif hook := written_method(run, owner, "__delattr__" if value is ABSENT else "__setattr__"):
        if hook.__code__.co_filename == "<string>":
            raise run.raised(AttributeError(f"cannot assign the field {name!r}"))
        run.call(hook, (owner, name) if value is ABSENT else (owner, name, value), {})
    else:
        store_plainly(run, owner, name, value)


def store_plainly(run: Run, owner: Any, name: str, value: Any) -> None:
    """Do what `object.__setattr__` does."""
    found = member(run, type(owner), name)
    setter = ABSENT if found is ABSENT else member(run, type(found), "__set__")
    if isinstance(found, property) and found.fset is not None and value is not ABSENT:
        run.call(found.fset, (owner, value), {})
    elif type(setter) is FunctionType and value is not ABSENT:
        run.call(setter, (found, owner, value), {})
    elif setter is ABSENT and type(own := _dictionary_of(owner)) is dict and _has_own(owner):
        write_entry(run, own, name, value)
    elif run.heap.is_new(owner) and value is not ABSENT:
        natively(run, object.__setattr__, owner, name, value)
    else:
        raise Lost(f"assigning the attribute {name!r} here is not supported")


def _has_own(owner: Any) -> bool:
    return bool(type(owner).__dictoffset__) and not isinstance(owner, type)
