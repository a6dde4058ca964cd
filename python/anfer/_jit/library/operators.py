"""What Python's operators mean, for each kind of operand."""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from anfer._jit.library import containers, products, reductions
from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    as_operand,
    below,
    dtype_of,
    integer,
    iota,
    most,
    number,
    only_element,
    times,
)
from anfer._jit.library.values import (
    BOOL,
    INT,
    LISTS,
    MIXED,
    STRONG,
    Refusal,
    Value,
    describe,
    emit,
    is_constant,
    is_numeric,
    is_weak,
    kind_of,
    layout_in,
    opened,
    plain,
    settled,
    unfolded,
    usable,
)
from anfer._jit.markers import Layout, Record, is_named_tuple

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
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
# A greater exponent or shift gives no integer of 64 bits, and folding it may take long.
_MAX_EXPONENT = 64


def apply(*operands: Any, name: str) -> Any:
    if name in ("eq", "ne") and any(x is None or kind_of(x) == "string" for x in operands):
        return is_same(*operands, negated=name == "ne")
    operands = tuple(map(usable, operands))
    if all(type(x) is not Value for x in operands):
        if name in ("pow", "lshift") and type(operands[1]) is int and operands[1] > _MAX_EXPONENT:
            return ON_NUMBERS[name](*operands)
        return getattr(operator, f"__{name}__")(*operands)
    has_numpy = any(is_numeric(x) and not is_weak(x) for x in operands)
    is_repetition = name == "mul" and not any(kind_of(x) == "array" and x.shape for x in operands)
    if all(map(is_numeric, operands)) or (
        has_numpy and not is_repetition and str not in map(type, operands)
    ):
        return settled(ON_NUMBERS[name](*(as_operand(unfolded(x)) for x in operands)))
    if len(operands) == 1:
        raise TypeError(f"{describe(operands[0])} has no operator {name}")
    return _on_containers(name, *operands)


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
    if name == "mul" and (is_numeric(a) or is_numeric(b)):
        return _repeated(b, integer(a)) if is_numeric(a) else _repeated(a, integer(b))
    raise TypeError(f"the operator {name} does not take {describe(left)} and {describe(right)}")


def _is_text(value: Any) -> bool:
    is_made = type(value) is Record and value.layout.kind in (format, str.__mod__)
    return is_made or kind_of(value) in ("str", "string")


def _repeated(items: Any, count: Any) -> Any:
    is_short = type(count) is int and count <= containers.MAX_UNROLLED_ITEMS
    if kind_of(items) not in LISTS or (type(items) is list and (is_short or not items)):
        return items * operator.index(count)
    size = containers.length(items)
    return emit("anfer::Pick", items, ew.remainder(iota(times(size, count)), most(size, 1)))


def _both(a: Any, b: Any) -> Any:
    return (b if a else False) if type(a) is bool else ew.bitwise_and(a, b)


def _either(a: Any, b: Any) -> Any:
    return (True if a else b) if type(a) is bool else ew.bitwise_or(a, b)


def _compare(name: str, left: Any, right: Any) -> Any:
    a, b = plain(left), plain(right)
    if "open list" in (kind_of(a), kind_of(b)):
        if name not in ("eq", "ne") or [] not in (a, b):
            raise Refusal("lists whose lengths vary cannot be compared; make arrays of them")
        return apply(containers.length(a), containers.length(b), name=name)
    if name == "ne":
        return negation(_compare("eq", left, right))
    if type(a) is Record and type(b) is Record and a.layout == b.layout and name == "eq":
        a, b = a.items, b.items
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
    if is_numeric(x):
        return number(only_element(x, "a condition"), BOOL)
    if x.kind == "string":
        return negation(is_same(x, "", negated=False))
    layout = layout_in(x)
    has_length = layout is None or layout.kind in (dict, range) or is_named_tuple(layout.kind)
    return x.kind == "function" or not has_length or below(0, containers.length(x))


def negation(x: Any) -> Any:
    flag = truth(x)
    return not flag if type(flag) is bool else emit("Not", flag)


def opposite(flags: Any) -> Any:
    return ew.logical_not(flags)


def is_same(a: Any, b: Any, *, negated: bool) -> Any:
    """Spell out `is`, which compiled code knows for None, flags and named constants."""
    if type(a) is not Value and type(b) is not Value:
        same = type(a) is type(b) and a == b
    elif {kind_of(a), kind_of(b)} & {"optional", "string"}:
        same = emit("anfer::Same", a, b)
    elif type(a) is bool or type(b) is bool:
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
        trips, rest = (
            apply(apply(wanted, start, name="sub"), step, name=name) for name in ("floordiv", "mod")
        )
        is_inside = _both(
            apply(trips, 0, name="ge"), apply(trips, containers.length(items), name="lt")
        )
        return truth(_both(is_inside, apply(rest, 0, name="eq")))
    matches = (truth(apply(each, wanted, name="eq")) for each in containers.all_items(collection))
    return functools.reduce(_either, matches, False)


def extreme(chosen: Any, a: Any, b: Any, *, name: str) -> Any:
    """Give the result of min() or max(), as a formula where both numbers are Python's integers."""
    are_sizes = all(is_weak(x) and dtype_of(x) == INT and not getattr(x, "tag", 0) for x in (a, b))
    return emit(name, a, b) if are_sizes else chosen


def printable(value: Any) -> Any:
    """Make NumPy's scalars arrays again, since the VM prints without knowing types."""
    if kind_of(value) == "function":
        raise Refusal("a function cannot be printed")
    if type(value) is not Value or value.kind == "optional" or value.tag & MIXED:
        return value
    if value.kind == "scalar" and value.tag & STRONG:
        return emit("Reshape", value, np.zeros(0, np.int64))
    return opened(value, printable)


def print_call(
    *values: Any, sep: Any = None, end: Any = None, flush: Any = False
) -> tuple[Any, ...]:
    return tuple(map(printable, values)), sep, end


def formatted(*parts: Any, template: str) -> Any:
    items = tuple(map(printable, parts))
    return (
        template.format(*items)
        if is_constant(items)
        else Record(Layout(format, (template,)), items)
    )
