"""NumPy's products of matrices and tensors."""

from __future__ import annotations

import functools
import operator
import string
from typing import Any

import numpy as np

from anfer._jit.library import elementwise as ew
from anfer._jit.library.arrays import (
    as_array,
    as_operand,
    axes_in,
    cast,
    dim,
    dims,
    equals,
    flat,
    iota,
    plus,
    product,
    rank,
    reshaped,
    result_type,
    times,
    transposed,
    unsqueezed,
    widened,
)
from anfer._jit.library.opcodes import Op
from anfer._jit.library.reductions import total
from anfer._jit.library.table import implements
from anfer._jit.library.values import Refusal, check, emit, is_place


@implements(np.matmul)
def matmul(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if rank(a) == 0 or rank(b) == 0:
        raise ValueError("@ takes arrays, and no numbers")
    dtype = result_type(a, b)
    return cast(emit(Op.MatMul, widened(cast(a, dtype)), widened(cast(b, dtype))), dtype)


@implements(np.dot, method="dot")
def dot(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    if rank(a) == 0 or rank(b) == 0:
        return ew.multiply(a, b)
    return matmul(a, b) if rank(b) <= 2 else tensordot(a, b, (-1, -2))


implements(np.vdot)(lambda a, b: matmul(flat(as_array(a)), flat(as_array(b))))


@implements(np.outer)
def outer(a: Any, b: Any) -> Any:
    return ew.multiply(unsqueezed(flat(as_array(a)), [1]), flat(as_array(b)))


def _outer_of(operation: Any, a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    return operation(unsqueezed(a, range(rank(a), rank(a) + rank(b))), b)


for _name in ("add", "subtract", "multiply", "maximum", "minimum", "equal"):
    implements(getattr(np, _name).outer)(functools.partial(_outer_of, getattr(ew, _name)))


@implements(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = as_array(a), as_array(b)
    count = max(rank(a), rank(b))
    a, b = (unsqueezed(x, range(count - rank(x))) for x in (a, b))
    mixed = ew.multiply(
        unsqueezed(a, range(1, 2 * count, 2)), unsqueezed(b, range(0, 2 * count, 2))
    )
    return reshaped(mixed, map(times, dims(a), dims(b)))


@implements(np.cross)
def cross(a: Any, b: Any) -> Any:
    def turned(x: Any, steps: int) -> Any:
        x = as_array(x)
        x = reshaped(x, [*dims(x)[:-1], 3])
        return emit(Op.Gather, x, np.roll(np.arange(3), -steps), axis=-1)

    return ew.subtract(*(ew.multiply(turned(a, n), turned(b, 3 - n)) for n in (1, 2)))


def _contract(a: Any, left: str, b: Any, right: str, needed: str) -> tuple[Any, str]:
    """Multiply two labelled tensors, summing over the common labels that are not needed."""
    batch = "".join(label for label in left if label in right and label in needed)
    summed = "".join(label for label in left if label in right and label not in needed)
    rows = "".join(label for label in left if label not in right)
    columns = "".join(label for label in right if label not in left)

    for label in summed:
        sizes = dim(a, left.index(label)), dim(b, right.index(label))
        check(equals(*sizes), "ValueError", "the axes that are summed over differ in size")

    def matrices(x: Any, labels: str, first: str, second: str) -> Any:
        def sizes(some: str) -> list[Any]:
            return [dim(x, labels.index(label)) for label in some]

        moved = transposed(x, [labels.index(label) for label in batch + first + second])
        return reshaped(moved, [*sizes(batch), product(sizes(first)), product(sizes(second))])

    result = matmul(matrices(a, left, rows, summed), matrices(b, right, summed, columns))
    outer_sizes = [dim(a, left.index(label)) for label in rows]
    outer_sizes += [dim(b, right.index(label)) for label in columns]
    return reshaped(result, [*dims(result)[:-2], *outer_sizes]), batch + rows + columns


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_array(a), as_array(b)
    if type(axes) not in (tuple, list):
        count = operator.index(axes)
        axes = (list(range(rank(a) - count, rank(a))), list(range(count)))
    left, right = string.ascii_lowercase[: rank(a)], list(string.ascii_uppercase[: rank(b)])
    for own, other in zip(axes_in(axes[0], rank(a)), axes_in(axes[1], rank(b)), strict=True):
        right[other] = left[own]
    return _contract(a, left, b, "".join(right), "")[0]


implements(np.inner)(lambda a, b: tensordot(a, b, (-1, -1)))


def _without_repeats(x: Any, labels: str, needed: str) -> tuple[Any, str]:
    """Take the diagonal for each repeated label, and sum over those that nothing else has."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            pair = [labels.index(label), labels.rindex(label)]
            rest = [axis for axis in range(len(labels)) if axis not in pair]
            size = dim(x, pair[0])
            sizes = [*(dim(x, axis) for axis in rest), times(size, size)]
            places = ew.multiply(iota(size), plus(size, 1))
            x = emit(Op.Gather, reshaped(transposed(x, rest + pair), sizes), places, axis=-1)
            labels = "".join(labels[axis] for axis in rest) + label
    lone = tuple(axis for axis, label in enumerate(labels) if label not in needed)
    kept = "".join(label for label in labels if label in needed)
    return (total(x, lone, x.dtype) if lone else x), kept


@implements(np.einsum, shares=True)
def einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Any:
    arrays = [as_array(as_operand(each)) for each in operands]
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(arrays):
        raise ValueError("the subscripts do not match the number of operands")
    # The axes of an ellipsis are labelled by digits, counted from the last.
    counts = [rank(x) - len(term.replace("...", "")) for x, term in zip(arrays, terms, strict=True)]
    dots = string.digits[: max(counts)][::-1]
    terms = [
        term.replace("...", dots[len(dots) - count :])
        for term, count in zip(terms, counts, strict=True)
    ]
    if any(len(term) != rank(x) for term, x in zip(terms, arrays, strict=True)):
        raise ValueError("the subscripts do not match the operands' axes")
    once = sorted(label for label in inputs if label.isalpha() and inputs.count(label) == 1)
    output = output.replace("...", dots) if arrow else dots + "".join(once)

    (first, *others) = terms
    if not others and is_place(arrays[0]) and len(set(output)) == len(set(first)) < len(first):
        raise Refusal("einsum cannot give a diagonal that may change here; use np.diagonal")
    result, labels = _without_repeats(arrays[0], terms[0], output + "".join(terms[1:]))
    for at in range(1, len(arrays)):
        needed = output + "".join(terms[at + 1 :])
        other = _without_repeats(arrays[at], terms[at], needed + labels)
        result, labels = _contract(result, labels, *other, needed)
    return transposed(result, [labels.index(label) for label in output])
