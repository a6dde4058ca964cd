"""Generated programs, each with one knob: workloads.py NAME SIZE prints one."""

import sys
from collections.abc import Callable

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


def flat(size: int) -> str:
    """One graph of `size` blocks."""
    return layer(MAIN, size)


def wide(size: int) -> str:
    """Independent calls of one function, each at another shape."""
    calls = "".join(f"  @layer({lengthened(at)})\n" for at in range(size))
    return layer("graph @layer(%x0)", 4) + f"{MAIN} {{\n{calls}  return %x0\n}}\n"


def chain(size: int) -> str:
    """Functions that each call the next."""
    graphs = "".join(f"graph @f{at}(%x) {{ return @f{at + 1}(Relu(%x)) }}\n" for at in range(size))
    return f"{graphs}graph @f{size}(%x) {{ return %x }}\n{MAIN} {{ return @f0(%x0) }}\n"


def closures(size: int) -> str:
    """Closures over different values, passed to one higher-order function."""
    uses = "".join(
        f"  %y{at} = {lengthened(at)}\n  graph @c{at}(%z) {{ return Mul(%y{at}, %z) }}\n"
        f"  @apply(@c{at})\n"
        for at in range(size)
    )
    return f"graph @apply(%f) {{ return %f(2.0) }}\n{MAIN} {{\n{uses}  return %x0\n}}\n"


def loops(size: int) -> str:
    """Nests of two loops, in which a carried value grows."""
    bodies = """
graph @inner(%i, %go, %x) { return (%go, Pad(%x, i64[6]{0, 0, 0, 0, 1, 0})) }
graph @outer(%i, %go, %x) { return (%go, Loop(@inner, i64[]{3}, bool[]{true}, %x)) }
"""
    nests = "".join(f"  Loop(@outer, %n, bool[]{{true}}, {lengthened(at)})\n" for at in range(size))
    return f"{bodies}{MAIN} {{\n  %n = Size(%x0)\n{nests}  return %x0\n}}\n"


def recursive(size: int) -> str:
    """A ring of functions that call each other under a run-time condition."""
    graphs = "".join(
        f"graph @f{at}(%x, %go) {{\n  graph @stop{at}() {{ return %x }}\n"
        f"  graph @more{at}() {{ return @f{(at + 1) % size}(Relu(%x), %go) }}\n"
        f"  %next = switch(%go, @more{at}, @stop{at})\n  return %next()\n}}\n"
        for at in range(size)
    )
    return f"{graphs}graph @main(%x: f32[n], %go: bool) {{ return @f0(%x, %go) }}\n"


WORKLOADS: dict[str, Callable[[int], str]] = {
    make.__name__: make for make in (flat, wide, chain, closures, loops, recursive)
}

if __name__ == "__main__":
    print(WORKLOADS[sys.argv[1]](int(sys.argv[2])))
