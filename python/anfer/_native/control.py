"""Calls. A tail call is a jump, so loops and branches become those of the machine.

Any other call is written in its caller's place, unless it recurses or would repeat much code.
"""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from anfer._native import fusion, operators
from anfer._native.conversions import conformed, constant, opened
from anfer._native.dtypes import BOOL, Operand
from anfer._native.frame import Frame, Unit
from anfer._native.function import Join
from anfer._native.interface import Code, Kind, Layout, StepKind
from anfer._native.origins import Origin, Origins
from anfer._native.program import Node, Program
from anfer._native.values import Tuple, Value, holders_of, types_of, value_of, words_of

# Trips of a loop, or calls of functions, between two polls.
_POLL_PERIOD = 4096
# A callee of up to this many nodes is written at each call, and so many times inside itself.
_SMALL, _SELF_DEPTH = 24, 3
# Of all that one function has written in the place of calls with other callers, and of its nesting.
_MAX_REPEATED, _MAX_DEPTH = 400, 40
_CONDITION = Layout(Kind.SCALAR, BOOL.code)


class Module:
    """The functions that all regions of a program share."""

    def __init__(self, program: Program, code: Code) -> None:
        self.program, self.code, self.origins = program, code, Origins(program)
        self.sites = collections.Counter(
            node.targets for graph in program.graphs for node in graph.steps if node.targets
        )
        self.wanted: dict[tuple[tuple[int, ...], Layout], tuple[str, int]] = {}
        self.written: set[tuple[int, ...]] = set()

    def layouts_for(self, targets: tuple[int, ...]) -> list[Layout]:
        """Of the operands of a call."""
        parameters = self.program.graphs[targets[0]].parameters
        return [_CONDITION] * (len(targets) - 1) + list(map(self.program.layout, parameters))

    def functions(self) -> Iterator[tuple[Unit, str]]:
        """Write those that were called, and that these call."""
        done = 0
        while done < len(self.wanted):
            pending = list(self.wanted.items())[done:]
            done = len(self.wanted)
            for (targets, result), (name, node) in pending:
                yield Writer(self).function(name, targets, result, node)


def _struct(types: Sequence[str]) -> str:
    return f"{{{', '.join(types)}}}"


class Writer:
    """Writes one function."""

    def __init__(self, module: Module) -> None:
        self.module, self.unit = module, Unit(module.program, module.code)
        self._open: list[tuple[int, ...]] = []
        self._repeated = 0
        self.unit.prologue += ["%trips = alloca i64", f"store i64 {_POLL_PERIOD}, ptr %trips"]

    def operands(self, frame: Frame, nodes: Iterable[int]) -> list[Value]:
        return [
            frame.values[node] if node in frame.values else constant(self.unit, node)
            for node in nodes
        ]

    def run(self, frame: Frame, nodes: Sequence[Node], needed: Iterable[int]) -> None:
        """Write these nodes. Only the `needed` values are left."""
        last = {operand: at for at, node in enumerate(nodes) for operand in node.operands}
        last |= dict.fromkeys(needed, len(nodes))
        frame.values = {node: value for node, value in frame.values.items() if node in last}
        frame.sweep()
        for at, node in enumerate(nodes):
            frame.node, operands, count = (
                node.id,
                self.operands(frame, node.operands),
                len(self.unit.lines),
            )
            for operand in node.operands:
                if last[operand] == at:
                    frame.values.pop(operand, None)
            result = (
                operators.lower(frame, node, operands)
                if node.op
                else self._call(frame, node, operands)
            )
            if node.id in last:
                frame.values[node.id] = result
            if len(self.unit.lines) > count:
                frame.sweep()

    def poll(self, node: int, counter: str = "%trips") -> None:
        unit = self.unit
        unit.is_hot = unit.has_work = True
        left = unit.emit(f"sub i64 {unit.emit(f'load i64, ptr {counter}')}, 1")
        unit.do(f"store i64 {left}, ptr {counter}")
        is_due, goes_on = unit.branch(unit.test("slt", left, 0))
        unit.start(is_due)
        unit.do(f"call void @anfer.poll(ptr %run, i64 {node})")
        unit.do(f"store i64 {_POLL_PERIOD}, ptr {counter}")
        unit.do(f"br label %{goes_on}")
        unit.start(goes_on)

    def _is_written_here(self, targets: tuple[int, ...]) -> bool:
        size, depth = self.module.origins.plan(targets).size, self._open.count(targets)
        if len(self._open) >= _MAX_DEPTH:
            return False
        if self.module.sites[targets] <= 1 and targets not in self.module.written:
            self.module.written.add(targets)
            return True
        self._repeated += size
        return size <= _SMALL and depth <= _SELF_DEPTH and self._repeated <= _MAX_REPEATED

    def _call(self, frame: Frame, node: Node, operands: Sequence[Value]) -> Value:
        fusion.realize(frame, Tuple(tuple(operands)))
        if self.module.program.writes:
            fusion.before_write(frame, operands)
        result = self.module.program.layout(node.id)
        if self._is_written_here(node.targets):
            return self._inline(frame, node.targets, operands, result)
        unit, wanted, layouts = self.unit, self.module.wanted, self.module.layouts_for(node.targets)
        name, _ = wanted.setdefault((node.targets, result), (f"function{len(wanted)}", node.id))
        given = [conformed(frame, *pair) for pair in zip(operands, layouts, strict=True)]
        frame.hand_over(given)
        words = zip(
            types_of(Layout(Kind.TUPLE, items=tuple(layouts))),
            words_of(Tuple(tuple(given))),
            strict=True,
        )
        struct = _struct(types := types_of(result))
        arguments = "".join(f", {kind} {word}" for kind, word in words)
        both = unit.emit(f"call fastcc {struct} @{name}(ptr %run{arguments})")
        unit.is_hot = unit.has_work = True
        return frame.own(
            value_of(
                result,
                (unit.emit(f"extractvalue {struct} {both}, {at}") for at in range(len(types))),
            )
        )

    def _inline(
        self, frame: Frame, targets: tuple[int, ...], operands: Sequence[Value], result: Layout
    ) -> Value:
        self._open.append(targets)
        value = _Procedure(self, frame, targets, operands, result).write()
        self._open.pop()
        return value

    def function(
        self, name: str, targets: tuple[int, ...], result: Layout, node: int
    ) -> tuple[Unit, str]:
        """It owns its arguments. Where the stack runs short, it leaves the call to the VM."""
        unit, layouts = self.unit, self.module.layouts_for(targets)
        whole = Layout(Kind.TUPLE, items=tuple(layouts))
        names = [f"%a{at}" for at in range(len(types_of(whole)))]
        given = value_of(whole, iter(names))
        assert isinstance(given, Tuple)
        arguments = given.items[len(targets) - 1 :]

        def by_vm(target: int) -> list[Operand]:
            callee = self.module.program.names[target]
            return words_of(unit.step(StepKind.CALL, node, arguments, result, callee))

        def deep() -> Sequence[Operand]:
            if len(targets) == 1:
                return by_vm(targets[0])
            return unit.choose(
                names[0], types, lambda: by_vm(targets[0]), lambda: by_vm(targets[1])
            )

        def shallow() -> Sequence[Operand]:
            self.poll(node, unit.offset("%run", 8))
            frame = Frame(unit, {}, holders_of([given]), node)
            value = conformed(frame, self._inline(frame, targets, given.items, result), result)
            frame.hand_over([value])
            frame.sweep()
            return words_of(value)

        types = types_of(result)
        is_deep = unit.emit(f"icmp ult ptr %words, {unit.emit('load ptr, ptr %run')}")
        words = unit.choose(
            unit.pure(unit.intrinsic("llvm.expect.i1", "i1", ("i1", is_deep), ("i1", "false"))),
            types,
            deep,
            shallow,
        )
        Frame(unit, {}, holders_of(unit.constants.values()), node).sweep()
        both = "zeroinitializer"
        for at, (kind, word) in enumerate(zip(types, words, strict=True)):
            both = unit.emit(f"insertvalue {_struct(types)} {both}, {kind} {word}, {at}")
        unit.do(f"ret {_struct(types)} {both}")
        parameters = "".join(
            f", {kind} {each}" for kind, each in zip(types_of(whole), names, strict=True)
        )
        return unit, unit.definition(
            f"internal fastcc {_struct(types)} @{name}(ptr %run{parameters})"
        )


class _Meeting:
    """A block where several ways meet. It has phis for the parts of its values that differ."""

    def __init__(self, unit: Unit, origins: Sequence[Origin], layouts: Sequence[Layout]) -> None:
        self._origins, self._layouts = origins, layouts
        varied = [layout for layout, _ in self._varied(origins, layouts, layouts)]
        self.join = Join(unit, types_of(Layout(Kind.TUPLE, items=tuple(varied))))
        self.is_written = False

    @staticmethod
    def _is_split(origin: Origin, layout: Layout) -> bool:
        return (
            type(origin) is list and layout.kind == Kind.TUPLE and len(origin) == len(layout.items)
        )

    def _varied(
        self, origins: Sequence[Origin], layouts: Sequence[Layout], values: Sequence[Any]
    ) -> Iterator[tuple[Layout, Value]]:
        for origin, layout, value in zip(origins, layouts, values, strict=True):
            if self._is_split(origin, layout):
                yield from self._varied(origin, layout.items, value.items)
            elif type(origin) is not tuple:
                yield layout, value

    def values(self, given: Sequence[Value]) -> tuple[list[Value], list[Value], list[Value]]:
        """Give all its values, the parts that are those of the call's arguments, and the others."""
        words, kept, varied = iter(self.join.values), [], []

        def build(origin: Origin, layout: Layout) -> Value:
            if self._is_split(origin, layout):
                return Tuple(tuple(map(build, origin, layout.items)))
            if type(origin) is not tuple:
                varied.append(value_of(layout, words))
                return varied[-1]
            value = given[origin[0]]
            for index in origin[1:]:
                assert isinstance(value, Tuple)
                value = value.items[index]
            kept.append(value)
            return value

        return list(map(build, self._origins, self._layouts)), kept, varied

    def leave(self, frame: Frame, values: Sequence[Value]) -> list[Operand]:
        """Hand the frame's references over or release them, and give the words for the phis."""
        frame.values = {}
        fusion.realize(frame, Tuple(tuple(values)))
        values = [opened(frame, *pair) for pair in zip(values, self._layouts, strict=True)]
        varied = [
            conformed(frame, value, layout)
            for layout, value in self._varied(self._origins, self._layouts, values)
        ]
        frame.hand_over(varied)
        frame.sweep()
        return words_of(Tuple(tuple(varied)))


class _Procedure:
    """One call, with all the graphs that it reaches by tail calls."""

    def __init__(
        self,
        writer: Writer,
        caller: Frame,
        targets: tuple[int, ...],
        operands: Sequence[Value],
        result: Layout,
    ) -> None:
        self._writer, self._caller, self._targets, self._unit = writer, caller, targets, writer.unit
        module = writer.module
        plan = module.origins.plan(targets)
        self._operands = [
            opened(caller, *pair)
            for pair in zip(operands, module.layouts_for(targets), strict=True)
        ]
        self._joins = {
            graph: _Meeting(self._unit, origins, module.layouts_for((graph,)))
            for graph, origins in plan.joins.items()
        }
        self._exit = _Meeting(self._unit, [plan.result], [result])
        # The branches that are still to be written: a label, what is known there, and a call.
        self._branches: list[tuple[str, dict[Any, Any], Frame, int, Sequence[Value]]] = []
        self._reached: dict[int, None] = {}

    def write(self) -> Value:
        unit, caller = self._unit, self._caller
        given = self._operands[len(self._targets) - 1 :]
        kept = [
            part for each in (*self._joins.values(), self._exit) for part in each.values(given)[1]
        ]
        needed = set(holders_of([*caller.live(), *kept]))
        moved = [holder for holder in caller.owned if holder not in needed]
        for holder in moved:
            del caller.owned[holder]
        known = dict(unit.known)
        self._go(Frame(unit, {}, moved, caller.node), self._targets, self._operands)
        while self._branches or self._reached:
            if self._branches:
                label, unit.known, frame, graph, arguments = self._branches.pop()
                unit.start(label)
                self._go(frame, (graph,), arguments)
                continue
            del self._reached[graph := next(iter(self._reached))]
            meeting = self._joins[graph]
            meeting.is_written, unit.known = True, dict(known)
            unit.enter(meeting.join)
            values, _, varied = meeting.values(given)
            frame = Frame(unit, {}, holders_of(varied), caller.node)
            self._go(frame, *self._body(frame, graph, values))
        unit.known = known
        unit.enter(self._exit.join)
        (result,), _, varied = self._exit.values(given)
        caller.own(Tuple(tuple(varied)))
        return result

    def _body(
        self, frame: Frame, number: int, arguments: Sequence[Value]
    ) -> tuple[tuple[int, ...], list[Value]]:
        """Write a graph. Give its tail call's targets and operands, or none and its result."""
        graph = self._unit.program.graphs[number]
        last = graph.tail.operands if graph.tail else [graph.result]
        frame.values = dict(zip(graph.parameters, arguments, strict=True))
        self._writer.run(frame, graph.steps, last)
        frame.node = graph.tail.id if graph.tail else frame.node
        return graph.tail.targets if graph.tail else (), self._writer.operands(frame, last)

    def _go(self, frame: Frame, targets: tuple[int, ...], operands: Sequence[Value]) -> None:
        unit = self._unit
        while len(targets) == 1 and targets[0] not in self._joins:
            targets, operands = self._body(frame, targets[0], operands)
        if len(targets) == 2:
            frame.values = {}
            fusion.realize(frame, Tuple(tuple(operands)))
            (condition,) = words_of(conformed(frame, operands[0], _CONDITION))
            for label, target in reversed(list(zip(unit.branch(condition), targets, strict=True))):
                side = Frame(unit, {}, frame.owned, frame.node)
                self._branches.append((label, dict(unit.known), side, target, operands[1:]))
            return
        meeting = self._joins[targets[0]] if targets else self._exit
        words = meeting.leave(frame, operands)
        if meeting.is_written:
            self._writer.poll(frame.node)
        elif targets:
            self._reached[targets[0]] = None
        unit.jump(meeting.join, words)
