"""Fuses elementwise operators, and a reduction or a write after them, into one loop.

An elementwise result stays lazy until something needs its elements in memory.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence

from anfer._native import kernels
from anfer._native.dtypes import DType, Operand, is_constant
from anfer._native.frame import Frame
from anfer._native.interface import MAX_ARRAYS, Loop
from anfer._native.kernels import Kernel, Term
from anfer._native.lanes import cost_of
from anfer._native.values import Array, Memory, Number, Value, leaves_of, parts_of

Sizes = tuple[Operand, ...]
# Of one loop. A kernel with more would run out of registers.
_MAX_INPUTS, _MAX_TERMS = 20, 120
# What costs no more than this is computed again, instead of stored.
_CHEAP = 2
_NO_BROADCAST = "the sizes {0} and {1} do not broadcast"


def broadcast(frame: Frame, a: Operand, b: Operand) -> Operand:
    unit = frame.unit
    if a == b or b == 1:
        return a
    if a == 1:
        return b
    left, right = (unit.size_parts.get(each, frozenset([each])) for each in (a, b))
    if left >= right or right >= left:
        return a if left >= right else b
    if left | right not in unit.known:
        a_is_one = unit.test("eq", a, 1)
        fits = unit.either(unit.test("eq", a, b), unit.either(a_is_one, unit.test("eq", b, 1)))
        frame.require(fits, "", _NO_BROADCAST, a, b)
        if is_constant(a) or is_constant(b):
            return a if is_constant(a) else b
        # A name of its own, since what it is made of holds only after this check.
        unit.known[left | right] = unit.emit(f"select i1 {a_is_one}, i64 {b}, i64 {a}")
        unit.size_parts[unit.known[left | right]] = left | right
    return str(unit.known[left | right])


def broadcast_sizes(frame: Frame, a: Sizes, b: Sizes) -> Sizes:
    a, b = ((1,) * (max(len(a), len(b)) - len(each)) + each for each in (a, b))
    return tuple(broadcast(frame, x, y) for x, y in zip(a, b, strict=True))


def require_stretch(frame: Frame, sizes: Sizes, target: Sizes) -> None:
    """Fail unless an array of these sizes broadcasts to the others, of which there are no fewer."""
    unit = frame.unit
    for size, wanted in zip(reversed(sizes), reversed(target), strict=False):
        if size not in unit.size_parts.get(wanted, ()):
            frame.require(
                unit.either(unit.test("eq", size, wanted), unit.test("eq", size, 1))
                if size != wanted
                else "true",
                "",
                _NO_BROADCAST,
                size,
                wanted,
            )


def dense_strides(frame: Frame, sizes: Sizes, width: int) -> Sizes:
    unit, strides = frame.unit, []
    stride: Operand = width
    for axis in reversed(range(len(sizes))):
        strides.append(unit.select(unit.test("eq", sizes[axis], 1), 0, stride))
        stride = unit.multiply(stride, sizes[axis]) if axis else 0
    return tuple(reversed(strides))


def _cost(array: Array) -> int:
    """Of one element, with the loads."""
    parts = parts_of([array])
    return sum(1 if each.memory else cost_of(each.op) for each in parts if each.op != "Same")


def _inputs(parts: Iterable[Array]) -> int:
    return len({(each.memory.first, each.memory.strides) for each in parts if each.memory})


def lazy(
    frame: Frame, op: str, dtype: DType, operands: Sequence[Array | Number], sizes: Sizes = ()
) -> Array:
    """Apply an operator of `Lanes`, "Cast", or "Same", which only broadcasts."""
    arrays = [each for each in operands if isinstance(each, Array)]
    for each in arrays:
        sizes = broadcast_sizes(frame, sizes, each.sizes)
    for each in arrays:
        padded = (1,) * (len(sizes) - len(each.sizes)) + each.sizes
        is_repeated = any(own == 1 != size for own, size in zip(padded, sizes, strict=True))
        if is_repeated and not each.memory and _cost(each) > _CHEAP:
            realize(frame, each, operands)
    result = Array(dtype, sizes, None, op, operands, 1 + sum(each.weight for each in arrays))
    if result.weight > _MAX_INPUTS:
        while len(parts := parts_of([result])) > _MAX_TERMS or _inputs(parts) > _MAX_INPUTS:
            realize(frame, max((each for each in arrays if not each.memory), key=_cost), operands)
        result.weight = len(parts)
    return result


class _Loop:
    """Collects the terms of one kernel, and the words that the VM runs it with."""

    def __init__(self, frame: Frame, sizes: Sizes) -> None:
        self._frame, self._sizes = frame, sizes
        self._terms: dict[Term, int] = {}
        self._numbers: dict[Array, int] = {}
        self._inputs: dict[tuple[str, Sizes, DType], int] = {}
        self._uniforms: dict[Number, int] = {}

    def _aligned(self, strides: Sizes) -> Sizes:
        return (0,) * (len(self._sizes) - len(strides)) + strides

    def _number(self, value: Array | Number, output_count: int) -> int:
        if isinstance(value, Number) and is_constant(value.value):
            term = Term("constant", value.dtype, (value.value,))
        elif isinstance(value, Number):
            term = Term(
                "uniform", value.dtype, (self._uniforms.setdefault(value, len(self._uniforms)),)
            )
        elif value in self._numbers:
            return self._numbers[value]
        elif value.memory:
            key = value.memory.first, self._aligned(value.memory.strides), value.dtype
            term = Term(
                "array",
                value.dtype,
                (output_count + self._inputs.setdefault(key, len(self._inputs)),),
            )
        elif value.op == "Same":
            return self._number(value.operands[0], output_count)
        else:
            term = Term(
                value.op,
                value.dtype,
                tuple(self._number(each, output_count) for each in value.operands),
            )
        number = self._terms.setdefault(term, len(self._terms))
        if isinstance(value, Array):
            self._numbers[value] = number
        return number

    def run(
        self,
        roots: Sequence[Array | Number],
        strides: Sequence[Sizes],
        target: str | None = None,
        reduction: str = "",
        fault: int = -1,
    ) -> list[Memory]:
        """Give the memory of each new output. The first is not new if it lies at `target`."""
        unit, rank = self._frame.unit, len(self._sizes)
        outputs = tuple(self._number(root, len(roots)) for root in roots)
        kernel = Kernel(tuple(self._terms), outputs, reduction)
        inputs, uniforms = list(self._inputs), list(self._uniforms)
        is_copy = len(self._terms) == len(roots) == 1 and not reduction
        if is_copy and not inputs:
            # The VM copies a number from the words after the two arrays.
            uniforms = uniforms or [Number(roots[0].dtype, kernel.terms[0].operands[0])]
            inputs = [(unit.word(3 * rank + 2), (0,) * rank, roots[0].dtype)]
        arrays = [
            (target if target and not at else "null", each, root.dtype)
            for at, (root, each) in enumerate(zip(roots, strides, strict=True))
        ] + inputs
        unit.store_words(
            ["i64"] * rank
            + ["ptr", *["i64"] * rank] * len(arrays)
            + [each.dtype.llvm for each in uniforms],
            [
                *self._sizes,
                *(word for first, own, _ in arrays for word in (first, *own)),
                *(each.value for each in uniforms),
            ],
        )
        unit.do(f"call void @anfer.loop(ptr %run, i64 {len(unit.code.loops)}, ptr %words)")
        dtype = roots[0].dtype
        unit.code.loops.append(
            Loop(
                node=self._frame.node,
                rank=rank,
                widths=[each.width for _, _, each in arrays],
                outputs=len(roots),
                is_first_new=target is None,
                reduces=bool(reduction),
                initial=dtype.word_of(kernels.identity_of(reduction, dtype)) if reduction else 0,
                cost=len(roots)
                + sum(
                    cost_of(term.op)
                    for term in kernel.terms
                    if term.op not in ("constant", "uniform")
                ),
                fault=fault,
                kernel_for=None
                if is_copy
                else functools.partial(kernels.address_of, kernel, unit.code.owner),
            )
        )
        unit.has_work = True
        made = []
        for at in range(target is not None, len(roots)):
            first, holder = (
                unit.emit(f"load ptr, ptr {unit.word(rank + at * (1 + rank) + word)}")
                for word in (0, 1)
            )
            self._frame.owned[holder] = None
            made.append(Memory(holder, first, "false", strides[at]))
        return made


def _shared_parts(frame: Frame, root: Array) -> list[Array]:
    """Give the lazy parts of an array that later code needs too, and that its loop should store.

    Those of another shape are stored first, by loops of their own.
    """
    if _inputs(parts_of([root])) > MAX_ARRAYS - 2:
        for operand in root.operands:
            realize(frame, operand, root.operands)
    while True:
        own = [each for each in parts_of([root]) if not each.memory]
        later = set(parts_of(frame.live(), stop=own))
        shared = [
            each for each in own if each in later and each is not root and _cost(each) > _CHEAP
        ]
        other = next((each for each in reversed(shared) if each.sizes != root.sizes), None)
        if other is None:
            return shared[::-1][: max(MAX_ARRAYS - 1 - _inputs(parts_of([root])), 0)]
        realize(frame, other, [root])


def _settle(array: Array, memory: Memory) -> None:
    is_place = array.op == "Same" and array.is_new
    array.memory = memory._replace(is_writable="true" if is_place else "false")
    array.op, array.operands, array.weight, array.is_new = "", (), 1, not is_place


def _run_with_shared(
    frame: Frame, root: Array, strides: Sizes, reduction: str = "", fault: int = -1
) -> Memory:
    shared = _shared_parts(frame, root)
    own = [dense_strides(frame, each.sizes, each.dtype.width) for each in shared]
    first, *others = _Loop(frame, root.sizes).run(
        [root, *shared], [strides, *own], None, reduction, fault
    )
    for array, memory in zip(shared, others, strict=True):
        _settle(array, memory)
    return first


def realize(frame: Frame, value: Value, needed: Sequence[Value] = (), fault: int = -1) -> None:
    """Put all lazy arrays of a value into memory. `needed` are the values that come next."""
    pinned = frame.pinned
    frame.pinned = [*pinned, value, *needed]
    for array in leaves_of([value]):
        if isinstance(array, Array) and not array.memory:
            strides = dense_strides(frame, array.sizes, array.dtype.width)
            _settle(array, _run_with_shared(frame, array, strides, fault=fault))
    frame.pinned = pinned


def memory_of(frame: Frame, array: Array, needed: Sequence[Value] = ()) -> Memory:
    realize(frame, array, needed)
    assert array.memory is not None
    return array.memory


def before_write(frame: Frame, needed: Sequence[Value] = ()) -> None:
    """Compute the lazy arrays that read memory, which is about to change."""
    while stale := [
        each
        for each in leaves_of(frame.live())
        if isinstance(each, Array) and not each.memory and _inputs(parts_of([each]))
    ]:
        for array in stale:
            realize(frame, array, needed)


def write(frame: Frame, target: Array, value: Array | Number) -> None:
    memory = memory_of(frame, target, [value])
    frame.require(memory.is_writable, "", "the array is read-only")
    require_stretch(frame, value.sizes if isinstance(value, Array) else (), target.sizes)
    before_write(frame, [value])
    _Loop(frame, target.sizes).run([value], [memory.strides], memory.first)


def reduced(frame: Frame, reduction: str, source: Array, sizes: Sizes) -> Array:
    """Reduce to sizes that broadcast to the source's."""
    # A source that later code needs is then one of the loop's other outputs.
    root = Array(source.dtype, source.sizes, None, "Same", [source])
    strides = dense_strides(frame, sizes, source.dtype.width)
    aligned = (0,) * (len(source.sizes) - len(sizes)) + strides
    memory = _run_with_shared(frame, root, aligned, reduction)
    return Array(source.dtype, sizes, memory._replace(strides=strides), is_new=True)
