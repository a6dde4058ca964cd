"""What Python's operators mean, for each kind of operand."""

from __future__ import annotations

import dataclasses
import enum
import functools
import operator
import types
from typing import Any

import numpy as np

from anfer._jit.library import complexes, containers, products, reductions
from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    as_operand,
    below,
    dims,
    dtype_of,
    filled,
    integer,
    iota,
    least,
    most,
    number,
    only_element,
    strong,
    times,
)
from anfer._jit.library.guards import is_array
from anfer._jit.library.opcodes import Intrinsic, Op, Opcode
from anfer._jit.library.values import (
    BOOL,
    FLOAT,
    INT,
    LISTS,
    MIXED,
    STRONG,
    NotStatic,
    Refusal,
    Value,
    complex_parts,
    describe,
    emit,
    example,
    is_constant,
    is_number,
    is_numeric,
    is_weak,
    kind_of,
    layout_in,
    opened,
    plain,
    settled,
    tagged,
    unfolded,
    usable,
)
from anfer._jit.markers import Layout, Record, is_named_tuple, is_users_class

# By the names of Python's `operator` module.
ON_NUMBERS: dict[str, Any] = {
    "add": ew.add,
    "sub": ew.subtract,
    "mul": ew.multiply,
    "truediv": ew.divide,
    "floordiv": ew.floor_divide,
    "mod": ew.remainder,
    "pow": ew.power,
    "matmul": products.matmul,
    "and": ew.bitwise_and,
    "or": ew.bitwise_or,
    "xor": ew.bitwise_xor,
    "lshift": ew.left_shift,
    "rshift": ew.right_shift,
    "eq": ew.equal,
    "ne": ew.not_equal,
    "lt": ew.less,
    "le": ew.less_equal,
    "gt": ew.greater,
    "ge": ew.greater_equal,
    "neg": ew.negative,
    "pos": ew.positive,
    "invert": ew.invert,
    "abs": ew.absolute,
}
# The VM looks at what kind of number it has for these, so an integer need not become a float.
_BY_KIND: dict[str, Opcode] = {
    "add": Op.Add,
    "sub": Op.Sub,
    "mul": Op.Mul,
    "floordiv": Intrinsic.FloorDiv,
    "mod": Op.Mod,
    "neg": Op.Neg,
    "abs": Op.Abs,
    "eq": Op.Equal,
    "ne": Op.Equal,
    "lt": Op.Less,
    "le": Op.LessOrEqual,
    "gt": Op.Greater,
    "ge": Op.GreaterOrEqual,
}
_NAMED = ("string", "some object")
_FORMATTERS = (format, str.__mod__)
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
# A greater exponent or shift gives no integer of 64 bits, and folding it may take long.
_MAX_EXPONENT = 64


def apply(*operands: Any, name: str) -> Any:
    if name in ("eq", "ne") and any(x is None or kind_of(x) in _NAMED for x in operands):
        is_equal = _equals_named(*operands)
        return is_equal if name == "eq" else opposite(is_equal)
    if name in _BY_KIND and any(map(_is_int_or_float, operands)) and all(map(is_weak, operands)):
        result = emit(_BY_KIND[name], *operands)
        is_float = any(dtype_of(x) == FLOAT and not _is_int_or_float(x) for x in operands)
        if name in _COMPARISONS:
            return negation(result) if name == "ne" else result
        return result if is_float else tagged(result, MIXED)
    operands = tuple(map(usable, operands))
    if any(map(complex_parts, operands)):
        given = list(map(unfolded, operands))
        if all(is_numeric(x) or complex_parts(x) for x in given) or any(map(is_array, given)):
            return settled(complexes.operate(name, *given))
    if any(type(x) is Value for x in operands):
        operands = tuple(x.value if _is_numbered(x) else x for x in operands)
    if all(type(x) is not Value for x in operands):
        if name in ("pow", "lshift") and type(operands[1]) is int and operands[1] > _MAX_EXPONENT:
            return ON_NUMBERS[name](*operands)
        return getattr(operator, f"__{name}__")(*operands)
    if name == "pow" and type(operands[1]) is int and operands[1] == 2 and is_array(operands[0]):
        # NumPy's operator calls `square`, which keeps booleans narrower than `power` does.
        return settled(ew.square(operands[0]))
    has_numpy = any(is_numeric(x) and not is_weak(x) for x in operands)
    is_repetition = name == "mul" and not any(kind_of(x) == "array" and x.shape for x in operands)
    if all(map(is_numeric, operands)) or (
        has_numpy and not is_repetition and str not in map(type, operands)
    ):
        return settled(ON_NUMBERS[name](*(as_operand(unfolded(x)) for x in operands)))
    if len(operands) == 1:
        raise TypeError(f"{describe(operands[0])} has no operator {name}")
    return _on_containers(name, *operands)


def _is_int_or_float(value: Any) -> bool:
    return is_weak(value) and dtype_of(value) == FLOAT and bool(getattr(value, "tag", 0) & MIXED)


def _is_numbered(value: Any) -> bool:
    return isinstance(value, enum.Enum) and isinstance(value, int | float)


def _equals_named(a: Any, b: Any) -> Any:
    """Compare with None, or with a string or a constant that depends on the path."""
    for own, other in ((a, b), (b, a)):
        if kind_of(other) == "array" and other.shape:
            return filled(dims(other), np.False_)
        is_plain = other is None or kind_of(other) == "some object" or isinstance(other, enum.Enum)
        is_text = isinstance(other, enum.Enum) and isinstance(other, str)
        if (kind_of(own) == "some object" and not is_plain) or (
            kind_of(own) == "string" and is_text
        ):
            raise NotStatic("this constant must be known when the function is compiled")
        if own is not None:
            _require_known_text(other)
    return is_same(a, b, negated=False)


def _has_own_method(value: Any, *names: str) -> bool:
    layout = layout_in(value)
    classes = layout.kind.__mro__ if layout is not None and is_users_class(layout.kind) else ()
    return any(vars(each).keys() & names for each in classes if each not in (tuple, object))


def _require_known_text(value: Any) -> None:
    layout = layout_in(value)
    if layout is not None and layout.kind in _FORMATTERS:
        raise NotStatic("text that is made of run-time values can only be printed or returned")


def _on_containers(name: str, left: Any, right: Any) -> Any:
    if name in _COMPARISONS:
        return _compare(name, left, right)
    a, b = plain(left), plain(right)
    kinds = (kind_of(a), kind_of(b))
    if name == "mod" and type(a) is str:
        return Record(Layout(str.__mod__), (a, printable(right)))
    if name == "add" and _is_text(a) and _is_text(b):
        return formatted(left, right, template="{}{}")
    if name == "add" and kinds == ("tuple", "tuple"):
        return a + b
    if name == "add" and kinds[0] in LISTS and kinds[1] in LISTS:
        return containers.concatenated(a, b)
    if name == "or" and kinds == ("dict", "dict"):
        return a | b
    if name == "mul" and (is_numeric(a) or is_numeric(b)) and {*kinds} & {"str", "tuple", *LISTS}:
        return _repeated(b, integer(a)) if is_numeric(a) else _repeated(a, integer(b))
    raise TypeError(f"the operator {name} does not take {describe(left)} and {describe(right)}")


def _is_text(value: Any) -> bool:
    is_made = type(value) is Record and value.layout.kind in _FORMATTERS
    return is_made or kind_of(value) in ("str", "string")


def _repeated(items: Any, count: Any) -> Any:
    is_short = type(count) is int and count <= containers.MAX_UNROLLED_ITEMS
    if kind_of(items) not in LISTS or (type(items) is list and (is_short or not items)):
        return items * operator.index(count)
    size = containers.length(items)
    return emit(Intrinsic.Pick, items, ew.remainder(iota(times(size, count)), most(size, 1)))


def _both(a: Any, b: Any) -> Any:
    return (b if a else False) if type(a) is bool else ew.bitwise_and(a, b)


def _either(a: Any, b: Any) -> Any:
    return (True if a else b) if type(a) is bool else ew.bitwise_or(a, b)


def _compared_items(record: Record) -> tuple[Any, ...]:
    kind = record.layout.kind
    if kind is range:
        start, _, step = record.items
        count = containers.length(record)
        return count, times(start, least(count, 1)), times(step, integer(below(1, count)))
    if kind in (slice, types.SimpleNamespace):
        return record.items
    code = getattr(kind.__eq__, "__code__", None)
    if (
        not dataclasses.is_dataclass(kind)
        or code is None
        or not code.co_filename.startswith("<string>")
    ):
        raise Refusal(f"instances of {kind.__name__} cannot be compared here")
    pairs = zip(dataclasses.fields(kind), record.items, strict=True)
    return tuple(each for field, each in pairs if field.compare)


def _compare(name: str, left: Any, right: Any) -> Any:
    for each in (left, right):
        _require_known_text(each)
        if type(plain(each)) is tuple and _has_own_method(each, f"__{name}__"):
            raise Refusal(f"{describe(each)} cannot be compared here")
    a, b = plain(left), plain(right)
    if kind_of(a) == kind_of(b) == "function":
        raise Refusal("functions cannot be compared")
    if "open list" in (kind_of(a), kind_of(b)):
        if name not in ("eq", "ne") or [] not in (a, b):
            raise Refusal("lists whose lengths vary cannot be compared; make arrays of them")
        return apply(containers.length(a), containers.length(b), name=name)
    if name == "ne":
        return negation(_compare("eq", left, right))
    if type(a) is Record and type(b) is Record and a.layout == b.layout and name == "eq":
        a, b = _compared_items(a), _compared_items(b)
    if type(a) is dict and type(b) is dict and a.keys() == b.keys() and name == "eq":
        a, b = tuple(a.values()), tuple(b[key] for key in a)
    if type(a) is not type(b) or type(a) not in (tuple, list):
        if name == "eq":
            return False
        raise TypeError(f"{describe(left)} and {describe(right)} have no order")
    result = getattr(operator, name)(len(a), len(b))
    for x, y in reversed(list(zip(a, b, strict=False))):
        is_equal = truth(apply(x, y, name="eq"))
        result = _both(is_equal, result)
        if name != "eq":
            result = _either(truth(apply(x, y, name=name[0] + "t")), result)
    return result


def truth(x: Any) -> Any:
    if kind_of(x) == "optional":
        raise Refusal("this value is None on some paths only; test it with `is None` first")
    x = usable(x)
    if type(x) is not Value:
        return bool(x)
    if complex_parts(x):
        return truth(apply(x, 0, name="ne"))
    if is_numeric(x):
        return number(only_element(x, "a condition"), BOOL)
    if x.kind == "string":
        return negation(is_same(x, "", negated=False))
    if x.kind == "some object":
        raise NotStatic("this constant must be known when the function is compiled")
    _require_known_text(x)
    layout = layout_in(x)
    if _has_own_method(x, "__bool__", "__len__"):
        raise Refusal(f"the truth of {describe(x)} cannot be found here; call its method")
    has_length = layout is None or layout.kind in (dict, range) or is_named_tuple(layout.kind)
    return x.kind == "function" or not has_length or below(0, containers.length(x))


def negation(x: Any) -> Any:
    flag = truth(x)
    return not flag if type(flag) is bool else emit(Op.Not, flag)


def opposite(flags: Any) -> Any:
    return not flags if type(flags) is bool else ew.logical_not(flags)


def is_same(a: Any, b: Any, *, negated: bool) -> Any:
    """Spell out `is`, which compiled code knows for None, flags and named constants."""
    if type(a) is not Value and type(b) is not Value:
        same = type(a) is type(b) and a == b
    elif {kind_of(a), kind_of(b)} & {"optional", *_NAMED}:
        held = [example(x) if kind_of(x) == "optional" else x for x in (a, b)]
        if all(type(x) in (Value, bool, int, float) and kind_of(x) not in _NAMED for x in held):
            raise Refusal("this value is None on some paths only; test it with `is None` first")
        same = emit(Intrinsic.Same, a, b)
    elif type(a) is bool or type(b) is bool:
        if any(kind_of(x) == "scalar" and getattr(x, "tag", 0) & MIXED for x in (a, b)):
            raise NotStatic("this value's type differs from one path to another")
        are_flags = all(is_weak(x) and dtype_of(x) == BOOL for x in (a, b))
        same = are_flags and ew.equal(a, b)
    elif (type(a) is Value and type(b) is Value) or (is_numeric(a) and is_numeric(b)):
        raise Refusal("`is` compares with None, True, False and named constants only")
    else:
        same = False
    return negation(same) if negated else same


def contains(collection: Any, wanted: Any) -> Any:
    """Spell out `in`, for anything but a list whose length varies."""
    items = plain(collection)
    if type(items) is str:
        return containers.key_of(wanted) in items
    if kind_of(items) == "array":
        return truth(reductions.any_of(apply(items, wanted, name="eq")))
    if type(items) is Record and items.layout.kind is range:
        start, _, step = items.items
        wanted, is_whole = usable(wanted), True
        if is_number(wanted) and dtype_of(wanted).kind == "f":
            real = strong(number(wanted, FLOAT))
            is_whole = _both(ew.equal(ew.floor(real), real), ew.less(ew.absolute(real), 2.0**63))
            wanted = number(ew.select(is_whole, real, 0), INT)
        trips, rest = (
            apply(apply(wanted, start, name="sub"), step, name=name) for name in ("floordiv", "mod")
        )
        is_inside = _both(
            apply(trips, 0, name="ge"), apply(trips, containers.length(items), name="lt")
        )
        return truth(_both(is_whole, _both(is_inside, apply(rest, 0, name="eq"))))
    matches = (truth(apply(each, wanted, name="eq")) for each in containers.all_items(collection))
    return functools.reduce(_either, matches, False)


def extreme(chosen: Any, a: Any, b: Any, *, op: Op) -> Any:
    """Give the result of min() or max(), as a formula where both numbers are Python's integers."""
    are_sizes = all(is_weak(x) and dtype_of(x) == INT and not getattr(x, "tag", 0) for x in (a, b))
    return emit(op, a, b) if are_sizes else chosen


def printable(value: Any) -> Any:
    """Make NumPy's scalars arrays again, since the VM prints without knowing types."""
    if kind_of(value) == "function":
        raise Refusal("a function cannot be printed")
    if type(value) is not Value or value.kind in ("optional", "some record") or value.tag & MIXED:
        return value
    if value.kind == "scalar" and value.tag & STRONG:
        return emit(Op.Reshape, value, np.zeros(0, np.int64))
    return opened(value, printable)


def print_call(
    *values: Any, sep: Any = None, end: Any = None, flush: Any = False
) -> tuple[Any, ...]:
    if not all(each is None or _is_text(opened(each)) for each in (sep, end)):
        raise TypeError("print()'s sep and end must be strings or None")
    return tuple(map(printable, values)), sep, end


def formatted(*parts: Any, template: str) -> Any:
    items = tuple(map(printable, parts))
    return (
        template.format(*items)
        if is_constant(items)
        else Record(Layout(format, (template,)), items)
    )
