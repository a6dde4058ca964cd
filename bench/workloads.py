"""Generated programs, each with one knob: workloads.py NAME SIZE writes one to standard output."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from generated_models import deep_model

MAIN = "graph @main(%x0: f32[batch, sequence, 64])"


def block(at: int) -> str:
    """Take %x{at} to the next through ten nodes, with reshapes computed from its shape."""
    return f"""
  %target{at} = Concat(Shape(%x{at}) {{end = 2}}, i64[2]{{4, 16}}) {{axis = 0}}
  %split{at} = Reshape(%x{at}, %target{at})
  %scores{at} = Softmax(MatMul(%split{at}, Transpose(%split{at}) {{perm = [0, 1, 3, 2]}}))
  %x{at + 1} = Add(%x{at}, Reshape(MatMul(%scores{at}, %split{at}), Shape(%x{at})))"""


def layer(head: str, blocks: int) -> str:
    """Make a graph of so many blocks."""
    return f"{head} {{{''.join(map(block, range(blocks)))}\n  return %x{blocks}\n}}\n"


def lengthened(by: int) -> str:
    """Give %x0 a shape that no cache has seen."""
    return f"Pad(%x0, i64[6]{{0, 0, 0, 0, {by}, 0}})"


def kept(calls: list[str]) -> str:
    """Return every call's result, so that the specializer may drop none."""
    lines = "".join(f"  %r{at} = {call}\n" for at, call in enumerate(calls))
    return f"{lines}  return ({', '.join(f'%r{at}' for at in range(len(calls)))})\n"


def flat(size: int) -> bytes:
    """An ONNX model of `size` blocks, which repeat their shapes."""
    return deep_model(size)


def growing(size: int) -> bytes:
    """The same with new shapes in every block."""
    return deep_model(size, grows=True)


def towers(size: int) -> str:
    """One flat graph of eight independent towers, with new shapes in every block."""
    height = max(size // 8, 1)
    lines = []
    for tower in range(8):
        first = tower * (2 * height + 1) + 1
        lines.append(f"  %x{first} = {lengthened(tower * size)}")
        for at in range(first, first + 2 * height, 2):
            lines += [block(at), f"  %x{at + 2} = Pad(%x{at + 1}, i64[6]{{0, 0, 0, 0, 1, 0}})"]
    tops = ", ".join(f"%x{tower * (2 * height + 1)}" for tower in range(1, 9))
    return "\n".join([f"{MAIN} {{", *lines, f"  return Concat({tops}) {{axis = 1}}", "}\n"])


def wide(size: int) -> str:
    """Independent calls of one function, each at another shape."""
    calls = kept([f"@layer({lengthened(at)})" for at in range(size)])
    return layer("graph @layer(%x0)", 4) + f"{MAIN} {{\n{calls}}}\n"


def tree(size: int) -> str:
    """The same calls, made by as many functions as each of them makes calls."""
    width = math.isqrt(size)
    graphs = "".join(
        f"graph @f{at}(%x0) {{\n"
        f"{kept([f'@layer({lengthened(by)})' for by in range(at, size, width)])}}}\n"
        for at in range(width)
    )
    calls = kept([f"@f{at}(%x0)" for at in range(width)])
    return layer("graph @layer(%x0)", 4) + f"{graphs}{MAIN} {{\n{calls}}}\n"


def chain(size: int) -> str:
    """Functions that each call the next."""
    graphs = "".join(f"graph @f{at}(%x) {{ return @f{at + 1}(Relu(%x)) }}\n" for at in range(size))
    return f"{graphs}graph @f{size}(%x) {{ return %x }}\n{MAIN} {{ return @f0(%x0) }}\n"


def closures(size: int) -> str:
    """Closures over different values, passed to one higher-order function."""
    uses = "".join(
        f"  %y{at} = {lengthened(at)}\n  graph @c{at}(%z) {{ return Mul(%y{at}, %z) }}\n"
        for at in range(size)
    )
    calls = kept([f"@apply(@c{at})" for at in range(size)])
    return f"graph @apply(%f) {{ return %f(2.0) }}\n{MAIN} {{\n{uses}{calls}}}\n"


def loops(size: int) -> str:
    """Nests of two loops, in which a carried value grows."""
    bodies = """
graph @inner(%i, %go, %x) { return (%go, Pad(%x, i64[6]{0, 0, 0, 0, 1, 0})) }
graph @outer(%i, %go, %x) { return (%go, Loop(@inner, i64[]{3}, bool[]{true}, %x)) }
"""
    nests = kept([f"Loop(@outer, %n, bool[]{{true}}, {lengthened(at)})" for at in range(size)])
    return f"{bodies}{MAIN} {{\n  %n = Size(%x0)\n{nests}}}\n"


def recursive(size: int) -> str:
    """A ring of functions that call each other under a run-time condition."""
    graphs = "".join(
        f"graph @f{at}(%x, %go) {{\n  graph @stop{at}() {{ return %x }}\n"
        f"  graph @more{at}() {{ return @f{(at + 1) % size}(Relu(%x), %go) }}\n"
        f"  %next = switch(%go, @more{at}, @stop{at})\n  return %next()\n}}\n"
        for at in range(size)
    )
    return f"{graphs}graph @main(%x: f32[n], %go: bool) {{ return @f0(%x, %go) }}\n"


@dataclass(frozen=True)
class Workload:
    make: Callable[[int], str | bytes]
    nodes_per_step: int  # About how many nodes the analysis evaluates for each step of the knob.

    def write(self, nodes: int, folder: Path) -> Path:
        """Write the program of about so many nodes."""
        program = self.make(nodes // self.nodes_per_step)
        suffix = ".anf" if isinstance(program, str) else ".onnx"
        path = folder / f"{self.make.__name__}{nodes}{suffix}"
        path.write_bytes(program.encode() if isinstance(program, str) else program)
        return path


WORKLOADS = {
    workload.make.__name__: workload
    for workload in [
        Workload(flat, 10),
        Workload(growing, 10),
        Workload(towers, 11),
        Workload(wide, 40),
        Workload(tree, 40),
        Workload(chain, 2),
        Workload(closures, 4),
        Workload(loops, 10),
        Workload(recursive, 8),
    ]
}

if __name__ == "__main__":
    made = WORKLOADS[sys.argv[1]].make(int(sys.argv[2]))
    sys.stdout.buffer.write(made.encode() if isinstance(made, str) else made)
