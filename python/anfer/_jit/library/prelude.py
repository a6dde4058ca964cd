"""Functions that loop or call their arguments. They are compiled like the user's own."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from anfer._jit.library import containers, creation, factors, guards, mapping, operators, reductions
from anfer._jit.library.arrays import as_floats, below, dtype_of
from anfer._jit.library.table import ARRAY_METHODS, Entry, Function, implements
from anfer._jit.library.values import (
    check,
    complex_parts,
    current,
    example,
    is_constant,
    is_number,
    is_numeric,
    kind_of,
    plain,
    unfolded,
    usable,
)

PRELUDE: dict[Any, Any] = {}
_SHARING = (min, max, filter, np.asarray)
_PASSING_ON_ARGUMENTS = (sum, math.prod, np.linalg.matrix_power)
_PASSING_ON_RESULTS = (map, functools.reduce, itertools.accumulate)
# No derivative of a higher order can be compiled, as each order doubles the code at least.
_MAX_ORDER = 32
_KINDS = (type, type(len), type(np.convolve))


def stands_for(*functions: Any) -> Callable[[Function], Function]:
    def enter(replacement: Function) -> Function:
        PRELUDE.update(dict.fromkeys(functions, replacement))
        return replacement

    return enter


def replacement_of(function: Any) -> Any:
    return PRELUDE.get(function) if isinstance(function, _KINDS) else None


def summary_of(function: Any) -> Entry | None:
    """Tell whether the result of one of these may share anything with its arguments."""
    if replacement_of(function) is None or function in _PASSING_ON_RESULTS:
        return None
    passes_on = 2 if function in _PASSING_ON_ARGUMENTS else None
    return Entry(function, unfolds=False, shares=function in _SHARING, passes_on=passes_on)


def summary_of_method(name: str) -> Entry | None:
    """A method of arrays that is written here shares what NumPy's function of its name does."""
    return summary_of(getattr(np, name, None)) if name in METHODS else ARRAY_METHODS.get(name)


def composite(spell: Function) -> Function:
    """Let the functions below call one that is given types, not values."""
    return implements(spell, unfolds=False, shares=True)(spell)


@composite
def _is_open(items: Any) -> bool:
    return kind_of(usable(items)) == "open list"


@composite
def _is_listed(items: Any) -> bool:
    return containers.listed(items) is not None


@composite
def _is_known(items: Any) -> bool:
    return is_constant(unfolded(items))


@composite
def _has_open_rows(x: Any) -> bool:
    if _is_open(x):
        return not is_numeric(example(x))
    return type(plain(x)) in (tuple, list) and any(map(_has_open_rows, plain(x)))


_all_items = composite(containers.all_items)
_contains = composite(operators.contains)
_passed_on = composite(guards.passed_on)
_as_floats = composite(as_floats)
_sorts_before = composite(reductions.sorts_before)
_solved = composite(factors.solved)
_lower_factor = composite(factors.lower_factor)
_row_at = composite(mapping.row_at)
_new_columns = composite(mapping.new_columns)
_longer_columns = composite(mapping.longer_columns)
_stacked_columns = composite(mapping.stacked_columns)


@composite
def _inexact(x: Any) -> Any:
    return x if complex_parts(x) else as_floats(x)


@composite
def _is_transformed() -> bool:
    """The operators that call LAPACK have neither derivatives nor a batched form."""
    return current.get().is_transformed


@composite
def _check_start(start: Any, items: Any) -> None:
    """A sum or a product of no items is its start."""
    if guards.is_mutable(start):
        guards.passed_on(start, below(0, containers.length(items)))


@composite
def _check_ordered(key: Any) -> None:
    """Where NaN is sorted, CPython's result depends on its algorithm."""
    key = usable(key)
    if is_number(key) and dtype_of(key).kind == "f":
        check(operators.apply(key, key, name="eq"), "ValueError", "NaN has no order")


@composite
def _sorted_constants(items: Any, reverse: Any) -> Any:
    return sorted(unfolded(items), reverse=bool(reverse))


@stands_for(list)
def to_list(items: Any = ()) -> Any:
    if _is_open(items):
        return items
    return _all_items(items) if _is_listed(items) else [each for each in items]  # noqa: C416


def to_nested_list(x: Any) -> Any:
    return x.item() if x.ndim == 0 else [to_nested_list(row) for row in x]


def map_rows(function: Any, arguments: Any, in_axes: Any, out_axes: Any, rows: int) -> Any:
    first = function(*_row_at(arguments, in_axes, 0))
    columns = _new_columns(first)
    for at in range(1, rows):
        columns = _longer_columns(columns, function(*_row_at(arguments, in_axes, at)))
    return _stacked_columns(columns, first, out_axes, rows)


def contains(collection: Any, wanted: Any) -> Any:
    if _is_open(collection):
        return any(each == wanted for each in collection)
    return _contains(collection, wanted)


def count(items: Any, wanted: Any) -> int:
    found = 0
    for each in items:
        if each == wanted:
            found += 1
    return found


def index(items: Any, wanted: Any) -> int:
    for at, each in enumerate(items):
        if each == wanted:
            return at
    raise ValueError("the item is not there")


@stands_for(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    """All values halve their ranges in step, so each trip is one operation on arrays."""
    table, values = np.asarray(a), np.asarray(v)
    if table.ndim != 1:
        raise ValueError("np.searchsorted searches a vector")
    first, size = np.zeros(values.shape, np.int64)[()], len(table)
    while size > 0:
        half = (size + 1) // 2
        first = first + half * _sorts_before(table[first + half - 1], values, side)
        size //= 2
    return first


@stands_for(np.isin)
def isin(element: Any, test_elements: Any) -> Any:
    table, values = np.sort(np.ravel(test_elements)), np.asarray(element)
    if len(table) == 0:
        return np.zeros(values.shape, np.bool_)[()]
    return table[np.minimum(np.searchsorted(table, values), len(table) - 1)] == values


METHODS = {"tolist": to_nested_list, "count": count, "index": index, "searchsorted": searchsorted}


@stands_for(np.array)
def array(x: Any, dtype: Any = None, *, copy: Any = True) -> Any:
    rows = [array(row, dtype) for row in x] if _has_open_rows(x) else x
    return creation.array(rows, dtype, copy=copy)


@stands_for(np.asarray)
def asarray(x: Any, dtype: Any = None) -> Any:
    return array(x, dtype) if _has_open_rows(x) else creation.asarray(x, dtype)


@stands_for(sum)
def total(items: Any, start: Any = 0) -> Any:
    _check_start(start, items)
    for each in items:
        start = start + each
    return start


@stands_for(math.prod)
def prod(items: Any, start: Any = 1) -> Any:
    _check_start(start, items)
    for each in items:
        start = start * each
    return start


@stands_for(any)
def any_of(items: Any) -> bool:
    return any(each for each in items)


@stands_for(all)
def all_of(items: Any) -> bool:
    return all(each for each in items)


@stands_for(map)
def mapped(function: Any, *sources: Any) -> Any:
    return [function(*each) for each in zip(*sources)]  # noqa: B905


@stands_for(filter)
def filtered(function: Any, items: Any) -> Any:
    return [each for each in items if (each if function is None else function(each))]


@stands_for(functools.reduce)
def reduce(function: Any, items: Any, *initial: Any) -> Any:
    rest = list(items)
    if initial:
        result = initial[0]
    else:
        result, rest = rest[0], rest[1:]
    for each in rest:
        result = function(result, each)
    return result


def _best(given: Any, key: Any, is_better: Any) -> Any:
    items = list(given[0] if len(given) == 1 else given)
    if not items:
        raise ValueError("an empty sequence has no extreme")
    best = items[0]
    score = best if key is None else key(best)
    for each in items[1:]:
        other = each if key is None else key(each)
        if is_better(other, score):
            best, score = each, other
    return best


@stands_for(min)
def smallest(*given: Any, key: Any = None) -> Any:
    return _best(given, key, lambda a, b: a < b)


@stands_for(max)
def greatest(*given: Any, key: Any = None) -> Any:
    return _best(given, key, lambda a, b: a > b)


@stands_for(sorted)
def in_order(iterable: Any, *, key: Any = None, reverse: Any = False) -> Any:
    """A merge sort of the positions, which is stable."""
    items = list(iterable)
    if key is None and _is_known(items):
        return _sorted_constants(items, reverse)
    keys = items if key is None else [key(each) for each in items]
    size = len(items)
    order, merged = np.arange(size), np.arange(size)
    width = 1
    while width < size:
        for start in range(0, size, 2 * width):
            middle, end = min(start + width, size), min(start + 2 * width, size)
            left, right = start, middle
            for at in range(start, end):
                takes_left = left < middle
                if takes_left and right < end:
                    a, b = keys[order[left]], keys[order[right]]
                    _check_ordered(a)
                    _check_ordered(b)
                    takes_left = not (a < b if reverse else b < a)
                merged[at] = order[left if takes_left else right]
                left, right = (left + 1, right) if takes_left else (left, right + 1)
        order, merged = merged, order
        width *= 2
    return [items[at] for at in order]


@stands_for(itertools.product)
def product(*sources: Any) -> Any:
    if not sources:
        return [()]
    return [(first, *rest) for first in sources[0] for rest in product(*sources[1:])]


@stands_for(itertools.chain)
def chain(*sources: Any) -> Any:
    return [each for source in sources for each in source]


@stands_for(itertools.pairwise)
def pairwise(items: Any) -> Any:
    return list(zip(list(items), list(items)[1:]))  # noqa: B905


@stands_for(itertools.accumulate)
def accumulate(items: Any, func: Any = operator.add) -> Any:
    rest = list(items)
    totals = rest[:1]
    for each in rest[1:]:
        totals.append(func(totals[-1], each))
    return totals


@stands_for(np.maximum.accumulate)
def running_maximum(x: Any) -> Any:
    return np.array(accumulate(x, np.maximum), x.dtype)


@stands_for(np.minimum.accumulate)
def running_minimum(x: Any) -> Any:
    return np.array(accumulate(x, np.minimum), x.dtype)


@stands_for(math.gcd)
def gcd(a: int, b: int) -> int:
    a, b = operator.index(a), operator.index(b)
    while b != 0:
        a, b = b, a % b
    return int(abs(a))


@stands_for(math.factorial)
def factorial(n: int) -> int:
    if n < 0:
        raise ValueError("factorial() is not defined for negative values")
    return math.prod(range(2, n + 1))


@stands_for(math.comb)
def comb(n: int, k: int) -> int:
    if n < 0 or k < 0:
        raise ValueError("comb() is not defined for negative values")
    result = int(k <= n)
    for at in range(min(k, n - k)):
        # Dividing first, nothing overflows that the result does not.
        common = gcd(result, at + 1)
        result = result // common * ((n - at) // ((at + 1) // common))
    return result


@stands_for(math.isqrt)
def isqrt(n: int) -> int:
    root = int(math.sqrt(operator.index(n)))
    return root - 1 if root > 0 and root > n // root else root


@stands_for(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    y = np.zeros_like(x)
    for coefficient in np.asarray(p):
        y = y * x + coefficient
    return y


@stands_for(np.convolve)
def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    if mode not in ("full", "same", "valid"):
        raise ValueError("the mode must be 'full', 'same' or 'valid'")
    long, short = max(len(a), len(v)), min(len(a), len(v))
    if short == 0:
        raise ValueError("an empty array cannot be convolved")
    places = np.arange(len(a) + len(v) - 1)[:, None] - np.arange(len(v))
    terms = np.asarray(a)[places % len(a)] * np.asarray(v)
    # Padding with zeros would make NaN of an infinity.
    is_inside = (places >= 0) & (places < len(a))
    full = np.where(is_inside, terms, np.zeros(1, terms.dtype)).sum(1, terms.dtype)
    if mode == "same":
        return full[(short - 1) // 2 :][:long]
    return full[short - 1 : long] if mode == "valid" else full


@stands_for(np.interp)
def interp(x: Any, xp: Any, fp: Any) -> Any:
    places, values = np.asarray(xp, np.float64), np.asarray(fp, np.float64)
    if len(places) != len(values) or len(places) == 0:
        raise ValueError("xp and fp must have one length, which is not 0")
    inside = np.clip(np.asarray(x, np.float64), places[0], places[-1])
    right = np.minimum(np.searchsorted(places, inside, side="right"), len(places) - 1)
    left = np.maximum(right - 1, 0)
    width = places[right] - places[left]
    share = (inside - places[left]) / np.where(width > 0, width, 1.0)
    low, high = values[left], values[right]
    between = low + (high - low) * share
    # An infinite value spoils one way of computing it, or both.
    other = np.where(low == high, low + 0 * share, high - (high - low) * (1 - share))
    between = np.where(np.isnan(between), np.where(share == 0, low, other), between)
    return np.where(
        np.less(x, places[0]), values[0], np.where(inside == places[right], high, between)
    )[()]


@stands_for(np.histogram)
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    x = np.ravel(a)
    if weights is not None and np.shape(weights) != np.shape(a):
        raise ValueError("the weights must have the array's shape")
    if np.ndim(bins) == 0:
        edges = _even_edges(x, bins, range)
    else:
        edges = np.array(bins)
        if np.any(edges[1:] < edges[:-1]):
            raise ValueError("the edges of the bins must not fall")
    if weights is None:
        counts = _binned(x, edges, None, np.ndim(bins) == 0).astype(np.int64)
    else:
        counts = _binned(x, edges, np.ravel(weights), np.ndim(bins) == 0)
        counts = counts.astype(np.asarray(weights).dtype)
    if density:
        return counts / np.diff(edges).astype(np.float64) / counts.sum(), edges
    return counts, edges


def _even_edges(x: Any, bins: Any, limits: Any) -> Any:
    if bins < 1:
        raise ValueError("the number of bins must be positive")
    low, high = 0.0, 1.0
    if limits is not None:
        low, high = float(limits[0]), float(limits[1])
    elif len(x) > 0:
        low, high = float(x.min()), float(x.max())
    if not (low <= high and math.isfinite(low) and math.isfinite(high)):
        raise ValueError("the range must be finite, and must not fall")
    if low == high:
        low, high = low - 0.5, high + 0.5
    dtype = _as_floats(x[:0]).dtype
    if limits is None:
        return np.linspace(
            np.full(1, low, dtype)[0], np.full(1, high, dtype)[0], bins + 1, dtype=dtype
        )
    return np.linspace(low, high, bins + 1, dtype=dtype)


def _binned(x: Any, edges: Any, weights: Any, are_even: bool) -> Any:
    """The last bin has its upper edge too. Among even edges, a guess is at most one off."""
    last = len(edges) - 2
    low, high = edges[0], edges[-1]
    scale = np.float64(last + 1) / (np.float64(high) - np.float64(low))
    counts = np.zeros(last + 1, np.int64 if weights is None else (weights[:0] * np.int64(1)).dtype)
    for at in range(len(x)):
        value = x[at]
        if value >= low and value <= high:
            left, right = 0, last
            if are_even:
                left = int((np.float64(value) - np.float64(low)) * scale)
                left = last if left > last else left
                left -= int(value < edges[left])
                left += int(value >= edges[left + 1]) & int(left < last)
            else:
                while left < right:
                    middle = (left + right + 1) // 2
                    left, right = (middle, right) if value >= edges[middle] else (left, middle - 1)
            counts[left] += 1 if weights is None else weights[at]
    return counts


def _square_size(a: Any) -> int:
    size = len(a)
    if a.shape != (size, size):
        raise np.linalg.LinAlgError("the array must be one square matrix")
    return size


@stands_for(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    """Gauss-Jordan with row pivots."""
    size = _square_size(a)
    if not _is_transformed():
        return _solved(a, b)
    rows = np.concatenate((_inexact(a), _inexact(b[:, None] if b.ndim == 1 else b)), axis=1)
    for k in range(size):
        pivot = k + np.argmax(np.abs(rows[k:, k]))
        head = rows[pivot].copy()
        if head[k] == 0:
            raise np.linalg.LinAlgError("Singular matrix")
        rows[pivot] = rows[k]
        rows = rows - np.outer(rows[:, k], head / head[k])
        rows[k] = head / head[k]
    return rows[:, size] if b.ndim == 1 else rows[:, size:]


@stands_for(np.linalg.inv)
def inv(a: Any) -> Any:
    return solve(a, np.eye(len(a), dtype=a.dtype))


@stands_for(np.linalg.det)
def det(a: Any) -> Any:
    """Elimination with row pivots. A column without one is left for last."""
    rest = _inexact(a)
    product = np.ones(1, rest.dtype)[0]
    for _ in range(_square_size(a)):
        columns = np.flatnonzero(np.any(rest != 0, 0))
        if len(columns) == 0:
            return product * _det_of_zeros(rest)
        column = columns[0]
        row = np.argmax(np.abs(rest[:, column]))
        pivot = rest[row, column]
        product = product * (pivot if (row + column) % 2 == 0 else -pivot)
        others, head = np.delete(rest, row, 0), np.delete(rest[row], column)
        rest = np.delete(others, column, 1) - np.outer(others[:, column] / pivot, head)
    return product


def _det_of_zeros(zeros: Any) -> Any:
    """It is 0, but its derivatives are not. Bird's recurrence has them, as it never divides."""
    size = len(zeros)
    power = zeros
    # Those of an order below the size are 0 too.
    for _ in range(size - 1 if size <= _MAX_ORDER else 1):
        diagonal = np.diag(power)
        later = np.cumsum(diagonal[::-1])[::-1] - diagonal
        power = (np.diag(later) - np.triu(power, 1)) @ zeros
    return power[0, 0]


@stands_for(np.linalg.cholesky)
def cholesky(a: Any) -> Any:
    size = _square_size(a)
    if not _is_transformed():
        return _lower_factor(a)
    lower = np.zeros_like(_as_floats(a))
    for k in range(size):
        column = a[k:, k] - lower[k:, :k] @ lower[k, :k]
        if column[0] <= 0:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        lower[k, k] = np.sqrt(column[0])
        lower[k + 1 :, k] = column[1:] / lower[k, k]
    return lower


@stands_for(np.linalg.matrix_power)
def matrix_power(a: Any, n: int) -> Any:
    size, n = _square_size(a), operator.index(n)
    if n < 0:
        raise ValueError("a negative power is not supported; invert the matrix first")
    _passed_on(a, n != 1)
    if n == 0:
        return np.eye(size, dtype=a.dtype)
    # No product is taken that the result does not need, since 0 times infinity would spoil it.
    while n % 2 == 0:
        a, n = a @ a, n // 2
    result = a
    while n > 1:
        a, n = a @ a, n // 2
        result = result @ a if n % 2 == 1 else result
    return result
