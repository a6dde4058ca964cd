"""Cuts the graphs that the VM runs into regions, and compiles those that are worth it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from anfer._native import fusion, toolchain
from anfer._native.control import Module, Writer
from anfer._native.frame import RUNTIME, Frame, Unit
from anfer._native.interface import OPAQUE, Code, Kind, Layout, Region
from anfer._native.program import Graph, Node, Program
from anfer._native.values import Tuple, holders_of, layout_of, types_of, value_of, words_of

# Beyond so many nodes, or so many that work on lists and closures, compiling would take seconds.
_MAX_NODES, _MAX_STRUCTURES = 30_000, 1000
_STRUCTURES = ("anfer::At", "anfer::List", "anfer::Pick", "anfer::Splice", "partial")
# LLVM's optimizing passes take more than linear time, so a longer text is translated as it stands.
_MAX_OPTIMIZED_LINES = 30_000


class _Generator:
    def __init__(self, program: Program) -> None:
        self._program, self._code = program, Code()
        self._module = Module(program, self._code)
        self._definitions: list[tuple[Unit, str]] = []
        # The values that turn out to be mixed numbers, although their types do not say so.
        self._mixed: dict[int, Layout] = {}

    def _layout(self, node: int) -> Layout:
        layout = self._mixed.get(node) or self._program.layout(node)
        # The caller's array without axes may be changed.
        return OPAQUE if layout.kind == Kind.ELEMENT and self._program.writes else layout

    def _add_region(self, nodes: Sequence[Node], later: set[int], skipped: set[int]) -> bool:
        """Gives whether it is to be compiled."""
        steps, own = [node for node in nodes if node.id not in skipped], {node.id for node in nodes}
        used = dict.fromkeys(operand for node in steps for operand in node.operands)
        inputs = [node for node in used if node not in own and node not in self._program.constants]
        outputs = [node.id for node in steps if node.id in later]
        takes, writer = list(map(self._layout, inputs)), Writer(self._module)
        unit, whole, steps_before = (
            writer.unit,
            Layout(Kind.TUPLE, items=tuple(takes)),
            len(self._code.steps),
        )
        given = value_of(whole, iter(unit.load_words(types_of(whole), "%given")))
        assert isinstance(given, Tuple)
        frame = Frame(
            unit, dict(zip(inputs, given.items, strict=True)), holders_of([given]), nodes[0].id
        )
        writer.run(frame, steps, outputs)
        results = Tuple(tuple(writer.operands(frame, outputs)))
        frame.values = {}
        fusion.realize(frame, results)
        frame.hand_over([results])
        gives = layout_of(results)
        self._mixed |= {
            node: each
            for node, each in zip(outputs, gives.items, strict=True)
            if each.kind == Kind.MIXED
        }
        if not unit.has_work:
            del self._code.steps[steps_before:]
            return False
        unit.store_words(types_of(gives), words_of(results), "%given")
        unit.do("ret void")
        head = f"void @region{len(self._code.regions)}(ptr %run, ptr %given)"
        self._definitions.append((unit, unit.definition(head)))
        self._code.regions.append(
            Region([node.id for node in nodes], inputs, outputs, takes, list(gives.items))
        )
        return True

    def _add_graph(self, graph: Graph) -> list[int]:
        """Gives the graphs that the VM may call from it."""
        program = self._program
        choices = {
            node.id: node
            for node in graph.nodes
            if node.op == "switch" and len(program.graphs_named(node.operands[1:])) == 2
        }
        used = {graph.returned}.union(*(node.operands for node in graph.nodes))

        def is_native(node: Node) -> bool:
            """A choice between two graphs goes where its calls go."""
            targets = (
                program.graphs_named(node.operands[1:]) if node.id in choices else node.targets
            )
            return bool(node.op or targets) and program.whole.issuperset(targets)

        runs = [list(run) for _, run in itertools.groupby(graph.nodes, is_native)]
        called = []
        for at, run in enumerate(runs):
            after = [node for each in runs[at + 1 :] for node in each]
            later = {graph.returned}.union(
                *(node.operands for node in after), (node.callee for node in after)
            )
            skipped = choices.keys() - used - later
            if not is_native(run[0]) or not self._add_region(run, later, skipped):
                called += [target for node in run for target in node.targets]
        return called

    def generate(self) -> Code:
        pending = sorted({0, *self._program.passed})
        reached = set(pending)
        while pending:
            new = [
                each
                for each in dict.fromkeys(self._add_graph(self._program.graphs[pending.pop()]))
                if each not in reached
            ]
            reached.update(new)
            pending += new
        code, shared = self._code, list(self._module.functions())
        for is_hot in (False, True):
            numbers = [
                at for at, (unit, _) in enumerate(self._definitions) if unit.is_hot == is_hot
            ]
            if not numbers:
                continue
            parts = [self._definitions[at] for at in numbers] + shared * is_hot
            needs = dict.fromkeys(need for unit, _ in parts for need in unit.needs)
            text = "\n".join([RUNTIME, *needs, *(definition for _, definition in parts)])
            # Where closures are made, the time goes into the VM, and not into this code.
            is_optimized = (
                is_hot and not self._program.passed and text.count("\n") <= _MAX_OPTIMIZED_LINES
            )
            effort = toolchain.Effort.LOOPS if is_optimized else toolchain.Effort.STRAIGHT
            engine, addresses = toolchain.compiled(text, effort, [f"region{at}" for at in numbers])
            code.owner.append(engine)
            for at, address in zip(numbers, addresses, strict=True):
                code.regions[at] = code.regions[at]._replace(entry=address)
        return code


def generate(tuples: Any) -> Code:
    """The `CodeGenerator`, for a program as the extension module describes it."""
    program = Program(tuples)
    ops = [node.op for graph in program.graphs for node in graph.nodes]
    if len(ops) > _MAX_NODES or sum(op in _STRUCTURES for op in ops) > _MAX_STRUCTURES:
        return Code()
    return _Generator(program).generate()
