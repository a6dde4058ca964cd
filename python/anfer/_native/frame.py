"""Generated code at one point: its values, the memory that it owns, and its ways into the VM."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from anfer._native.dtypes import Operand
from anfer._native.function import Function
from anfer._native.interface import Code, Fault, Layout, Step, StepKind
from anfer._native.lanes import Lanes
from anfer._native.program import Program
from anfer._native.values import Value, holders_of, layout_of, types_of, value_of, words_of

RUNTIME = """declare void @anfer.step(ptr, i64, ptr) nounwind
declare void @anfer.loop(ptr, i64, ptr) nounwind
declare void @anfer.multiply(ptr, i64, ptr) nounwind
declare void @anfer.release(ptr, ptr) nounwind
declare void @anfer.fail(ptr, i64, i64, i64) cold noreturn nounwind
declare void @anfer.poll(ptr, i64) cold nounwind"""


class Unit(Function):
    """A function that takes `%run`, and talks to the VM through the words at `%words`.

    Attributes:
        constants: The program's tensors that it has asked the VM for, by node.
        size_parts: For a size that is a broadcast, the sizes that it was made of.
        is_hot: Whether it loops or calls.
        has_work: Whether it is worth compiling.
    """

    def __init__(self, program: Program, code: Code) -> None:
        super().__init__()
        self.program, self.code = program, code
        self.scalars = Lanes(self)
        self.constants: dict[int, Value] = {}
        self.size_parts: dict[Operand, frozenset[Operand]] = {}
        self.is_hot = self.has_work = False
        self.prologue: list[str] = []
        self._cold: list[str] = []
        self._word_count = 0

    def definition(self, head: str) -> str:
        count = self._word_count
        words = [f"%w{at} = getelementptr i64, ptr %words, i64 {at}" for at in range(count)]
        start = f"define {head} nounwind {{\nstart:\n%words = alloca [{count} x i64]"
        return "\n".join([start, *words, *self.prologue, self.text(), *self._cold, "}"])

    def word(self, at: int) -> str:
        self._word_count = max(self._word_count, at + 1)
        return f"%w{at}"

    def _place(self, at: int, words: str | None) -> str:
        return self.word(at) if words is None else self.offset(words, 8 * at)

    def store_words(
        self, types: Sequence[str], values: Sequence[Operand], words: str | None = None
    ) -> None:
        for at, (kind, value) in enumerate(zip(types, values, strict=True)):
            stored = f"i64 {self.select(value, 1, 0)}" if kind == "i1" else f"{kind} {value}"
            self.do(f"store {stored}, ptr {self._place(at, words)}")

    def load_words(self, types: Sequence[str], words: str | None = None) -> list[str]:
        loaded = []
        for at, kind in enumerate(types):
            value = self.emit(
                f"load {'i64' if kind == 'i1' else kind}, ptr {self._place(at, words)}"
            )
            loaded.append(self.test("ne", value, 0) if kind == "i1" else value)
        return loaded

    def fault(self, node: int, cause: str, message: str) -> int:
        self.code.faults.append(Fault(node, cause, message))
        return len(self.code.faults) - 1

    def require(self, node: int, holds: Operand, cause: str, message: str, *shown: Operand) -> None:
        """A check that has passed on the way here is not made again."""
        if holds == "true" or ("holds", holds) in self.known:
            return
        self.known["holds", holds] = True
        goes_on, fails = self.branch(holds)
        first, second = (*shown, 0, 0)[:2]
        index = self.fault(node, cause, message)
        call = f"call void @anfer.fail(ptr %run, i64 {index}, i64 {first}, i64 {second})"
        self._cold += [f"{fails}:", call, "unreachable"]
        self.start(goes_on)

    def step(
        self, kind: StepKind, node: int, operands: Sequence[Value], result: Layout, callee: int = 0
    ) -> Value:
        """Have the VM compute a value. It takes one reference of each operand, and gives one."""
        layouts = list(map(layout_of, operands))
        types = [each for layout in layouts for each in types_of(layout)]
        self.store_words(types, [word for operand in operands for word in words_of(operand)])
        self.do(f"call void @anfer.step(ptr %run, i64 {len(self.code.steps)}, ptr %words)")
        self.code.steps.append(Step(kind, node, callee, layouts, result))
        return value_of(result, iter(self.load_words(types_of(result))))


class Frame:
    """One run of a graph, or of a region.

    Attributes:
        values: By node, those that later nodes need.
        pinned: Those that the current node still needs, once one of its loops has run.
        owned: The holders of which it has one reference. It borrows any others from its callers.
        node: The current one, at which failures stand.
    """

    def __init__(
        self, unit: Unit, values: dict[int, Value], owned: Iterable[str], node: int
    ) -> None:
        self.unit, self.values, self.node = unit, values, node
        self.owned = dict.fromkeys(owned)
        self.pinned: list[Value] = []

    def live(self) -> list[Value]:
        return [*self.values.values(), *self.pinned]

    def require(self, holds: Operand, cause: str, message: str, *shown: Operand) -> None:
        self.unit.require(self.node, holds, cause, message, *shown)

    def own(self, value: Value) -> Value:
        self.owned |= dict.fromkeys(holders_of([value]))
        return value

    def hand_over(self, values: Sequence[Value], *, may_move: bool = True) -> None:
        """Make one reference for each holder. That of a value's last use is the frame's own."""
        holders = holders_of(values)
        needed = set(holders_of(self.live())) if holders and may_move else holders
        for holder in holders:
            if holder in self.owned and holder not in needed:
                del self.owned[holder]
            else:
                count = self.unit.emit(f"load i64, ptr {holder}")
                self.unit.do(f"store i64 {self.unit.add(count, 1)}, ptr {holder}")

    def sweep(self) -> None:
        """Release what no live value lies in."""
        needed = set(holders_of(self.live())) if self.owned else set()
        for holder in [each for each in self.owned if each not in needed]:
            del self.owned[holder]
            self.unit.do(f"call void @anfer.release(ptr %run, ptr {holder})")

    def converted_by_vm(self, value: Value, layout: Layout) -> Value:
        self.hand_over([value], may_move=False)
        return self.own(self.unit.step(StepKind.CONVERT, self.node, [value], layout))
