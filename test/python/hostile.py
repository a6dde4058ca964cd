"""Inputs that try each limit, and inputs that grow in one direction.

`python -m hostile` prints the figures of docs/limits.md; with `--refusals`, only those of the
limits, as JSON. Every run has a stack of 256 KB, and caps on its memory and time.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import ANFER, field

STACK = 256 << 10
MEMORY = 4 << 30
SECONDS = 60


class Outcome(NamedTuple):
    status: int
    message: str
    seconds: float
    megabytes: float


def run(content, *arguments, stack=STACK):
    """Give a model's bytes or a program's text to a command, on one thread."""

    def confine():
        resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.onnx" if isinstance(content, bytes) else "in.anf")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        # A child's own peak would start from this process's.
        measure = ["/usr/bin/time", "-o", Path(folder, "usage"), "-f", "%U %S %M"]
        command = [ANFER, arguments[0], path, "-j", "1", *arguments[1:]]
        done = subprocess.run(
            measure + command,
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            preexec_fn=confine,
            check=False,
        )
        user, system, kilobytes = map(float, Path(folder, "usage").read_text().split()[-3:])
    message = os.fsdecode(done.stderr)
    return Outcome(done.returncode, message, user + system, kilobytes / 1024)


def each(pattern, count, separator=""):
    return separator.join(pattern.format(i=i, next=i + 1) for i in range(count))


def node(operator, inputs, outputs, *attributes, domain=""):
    names = [field(1, x.encode()) for x in inputs] + [field(2, y.encode()) for y in outputs]
    rest = [field(5, attribute) for attribute in attributes]
    return field(
        1, b"".join([*names, field(4, operator.encode()), *rest, field(7, domain.encode())])
    )


def value(key, name, *dims, dtype=1):
    sizes = [field(1, d) if isinstance(d, int) else field(2, d.encode()) for d in dims]
    shape = field(2, b"".join(field(1, size) for size in sizes))
    return field(key, field(1, name.encode()) + field(2, field(1, field(1, dtype) + shape)))


def model(*parts, extra=b""):
    opsets = field(8, field(2, 19)) + field(8, field(1, b"my") + field(2, 1))
    return field(1, 10) + field(7, value(11, "x", "n") + b"".join(parts)) + opsets + extra


def integer(name, number):
    return field(1, name.encode()) + field(3, number) + field(20, 2)


def function(name, *nodes, attributes=()):
    body = b"".join(b"\x3a" + one[1:] for one in nodes)  # A function's nodes are field 7.
    listed = b"".join(field(6, attribute.encode()) for attribute in attributes)
    ports = field(4, b"p") + field(5, b"q")
    return field(25, field(1, name.encode()) + ports + listed + body + field(10, b"my"))


def nested_branches(depth):
    def branch(name, graph):
        return field(1, name) + field(6, graph) + field(20, 5)

    graph = leaf = node("Neg", ["x"], ["y"]) + field(12, field(1, b"y"))
    for _ in range(depth):
        sides = branch(b"then_branch", graph), branch(b"else_branch", leaf)
        graph = node("If", ["c"], ["y"], *sides) + field(12, field(1, b"y"))
    return model(value(11, "c", dtype=9), graph)


def chain(count, order=1):
    names = ["x", *(f"v{i}" for i in range(count))]
    return model(*[node("Neg", [names[i]], [names[i + 1]]) for i in range(count)][::order])


def doubling_functions(levels):
    """Each level passes its attributes on with one more, so the instances double."""
    functions = b""
    for level in range(levels):
        names = [f"a{i}" for i in range(level)]
        passed = [field(1, a.encode()) + field(21, a.encode()) + field(20, 2) for a in names]
        calls = [
            node(f"F{level + 1}", [x], [y], *passed, integer(f"a{level}", bit), domain="my")
            for bit, (x, y) in enumerate(["pt", "tq"])
        ]
        functions += function(f"F{level}", *calls, attributes=names)
    functions += function(f"F{levels}", node("Neg", ["p"], ["q"]))
    return model(node("F0", ["x"], ["y"], domain="my"), extra=functions)


def main_of(body, result="%x", parameters="%x: f32[n]"):
    return f"graph @main({parameters}) {{\n{body}\nreturn {result}\n}}\n"


def nested_calls(depth):
    return main_of("", "Neg(" * depth + "%x" + ")" * depth)


def high_rank(rank):
    return main_of("", "Transpose(%x)", f"%x: f32[{each('d{i}', rank, ', ')}]")


def long_formula(names):
    return main_of("", "Neg(%x)", f"%x: f32[{each('d{i}', names, ' + ')}]")


def many_contexts(side):
    """Two levels of calls, with other constants in each."""
    leaf = "graph @leaf(%a, %b) { return Add(%a, %b) }\n"
    row = f"graph @row(%a) {{\n{each('@leaf(%a, {i})', side, chr(10))}\nreturn %a }}\n"
    return leaf + row + main_of(each("@row({i})", side, "\n"))


def distinct_contexts(rows):
    leaves = each("graph @leaf{i}(%a) {{ return %a }}\n", 2000)
    row = f"graph @row(%a) {{\n{each('@leaf{i}(%a)', 2000, chr(10))}\nreturn %a }}\n"
    return leaves + row + main_of(each("@row({i})", rows, "\n"))


def deep_recursion(depth):
    return """graph @sum(%n) {
      graph @more() { return Add(%n, @sum(Sub(%n, 1))) }
      graph @done() { return 0 }
      return switch(Greater(%n, 0), @more, @done)()
    }\n""" + main_of("", "@sum(%n)", f"%n: i64 = {depth}")


def huge_constant(elements):
    shape = field(5, field(1, 1) + field(2, 7) + field(7, elements) + field(8, b"s"))
    return model(shape, node("ConstantOfShape", ["s"], ["y"]), value(12, "y", elements))


class Limit(NamedTuple):
    what: str
    make: object
    size: int
    flag: str = ""  # Empty if the limit is fixed.
    command: tuple = ("infer",)
    small: int = 0  # A size at which a flag of half or twice as much decides.


LIMITS = [
    Limit("5,000 nested `If` nodes", nested_branches, 5000, "--max-nesting", small=100),
    Limit("1,000,000 nested calls in text", nested_calls, 10**6, "--max-nesting", small=100),
    Limit("20,000,000 nodes", lambda n: model(b"\x0a\x00" * n), 2 * 10**7, "--max-nodes"),
    Limit("A chain of nodes", chain, 0, "--max-nodes", small=1000),
    Limit("2^40 instances of functions", doubling_functions, 40, "--max-nodes"),
    Limit("11,000,000 calls in text", lambda n: main_of("f()\n" * n), 11 * 10**6, "--max-nodes"),
    Limit("16,000,000 calls from 8,000 lines", many_contexts, 4000, "--max-nodes"),
    Limit("6,000,000 distinct calls from 7,000 lines", distinct_contexts, 3000, "--max-contexts"),
    Limit("100,000 axes", high_rank, 10**5, "--max-rank", small=1500),
    Limit("A sum of 100,000 names", long_formula, 10**5, "--max-formula", small=600),
    Limit("Calls nested 10^9 deep", deep_recursion, 10**9, "--max-depth", ("run",), small=1000),
    Limit("1,000,000 nested types", lambda n: main_of("", "%x", "%x: " + "list<" * n), 10**6),
    Limit(
        "1,000,000 parentheses in a formula",
        lambda n: main_of("", "%x", f"%x: f32[{'(' * n}n{')' * n}]"),
        10**6,
    ),
    Limit(
        "100,000 nested tuples",
        lambda n: main_of(each("%v{next} = (%v{i})\n", n), f"%v{n}", "%v0: i64"),
        10**5,
    ),
    Limit(
        "A tuple that doubles 100 times",
        lambda n: main_of(each("%v{next} = (%v{i}, %v{i})\n", n), f"%v{n}", "%v0: i64"),
        100,
    ),
]


def wide(operator, count, attributes=""):
    operands = each("%x{i}", count, ", ")
    return main_of(
        "", f"{operator}({operands}) {attributes}", each("%x{i}: f32[d{i}]", count, ", ")
    )


def accumulated(operator, count, attributes=""):
    steps = each(f"%v{{next}} = {operator}(%v{{i}}, %x{{i}}) {attributes}\n", count)
    return main_of(steps, f"%v{count}", "%v0: f32[n], " + each("%x{i}: f32[d{i}]", count, ", "))


def own_sizes(count):
    steps = each("%y{i} = Neg(Relu(%x{i}))\n", count)
    return main_of(steps, f"({each('%y{i}', count, ', ')})", each("%x{i}: f32[d{i}]", count, ", "))


def shifting_loop(count):
    """Each trip moves the carried values on by one place, and the last one grows."""
    shifted = each("%c{next}, ", count - 1)
    body = f"""graph @body(%i, %go, {each("%c{i}", count, ", ")}) {{
      return (%go, {shifted}Concat(%c{count - 1}, %x) {{axis = 0}})
    }}"""
    return main_of(
        body, f"Loop(@body, %trips, none, {each('%x', count, ', ')})", "%x: f32[1], %trips: i64[]"
    )


def recursion(count, step, base):
    return f"""graph @shift(%k, {each("%c{i}", count, ", ")}) {{
      graph @more() {{ {step} }}
      graph @done() {{ return {base} }}
      return switch(Greater(%k, 0), @more, @done)()
    }}\n""" + main_of("", f"@shift(%k, {each('%x', count, ', ')})", "%k: i64, %x: f32[1]")


def shifting_arguments(count):
    arguments = each("%c{next}, ", count - 1) + "Concat(%c0, %c0) {axis = 0}"
    return recursion(count, f"return @shift(Sub(%k, 1), {arguments})", "%c0")


def shifting_results(count):
    results = each("getitem(%r, {next}), ", count - 1) + "Concat(%c0, %c0) {axis = 0}"
    step = f"%r = @shift(Sub(%k, 1), %c0) return ({results})"
    return recursion(1, step, f"({each('%c0', count, ', ')})")


def names(count):
    return [f"v{i}" for i in range(count)]


GROWTH = {
    "nodes": chain,
    "nodes in reverse order": lambda n: chain(n, -1),
    "inputs": lambda n: model(*(value(11, name, name, "") for name in names(n))),
    "inputs of one name's stem": lambda n: model(
        *(value(11, "v" + f"{i:020b}".replace("0", ".").replace("1", "/"), "") for i in range(n))
    ),
    "outputs": lambda n: model(
        *(node("Neg", ["x"], [name]) + value(12, name, 1) for name in names(n))
    ),
    "results of one node": lambda n: model(
        node("Split", ["x"], names(n), integer("num_outputs", n))
    ),
    "operands of one `Concat`": lambda n: wide("Concat", n, "{axis = 0}"),
    "operands of one `Sum`": lambda n: wide("Sum", n),
    "broadcasts in a row": lambda n: accumulated("Add", n),
    "concatenations in a row": lambda n: accumulated("Concat", n, "{{axis = 0}}"),
    "equalities in a row": lambda n: main_of(
        each("MatMul(%x{i}, %x{next})\n", n), "%x0", each("%x{i}: f32[d{i}]", n + 1, ", ")
    ),
    "bounds on one size": lambda n: main_of(each("Gather(%x, {i})\n", n)),
    "sizes that depend on data": lambda n: model(*(node("NonZero", ["x"], [y]) for y in names(n))),
    "attributes of one node": lambda n: model(
        node("Op", ["x"], ["y"], *(integer(name, 1) for name in names(n)), domain="my")
    ),
    "unknown operators": lambda n: model(*(node(y, ["x"], [y], domain=y) for y in names(n))),
    "operator sets": lambda n: model(
        *(node(y, ["x"], [y], domain="my") for y in names(n)),
        extra=b"".join(field(8, field(1, name.encode())) for name in names(n)),
    ),
    "errors": lambda n: main_of(each("Gather(%x, 0) {{axis = {next}}}\n", n)),
    "errors on one line": lambda n: main_of(each("Gather(%x, 0) {{axis = {next}}} ", n)),
    "functions in a chain": lambda n: model(
        node("F0", ["x"], ["y"], domain="my"),
        extra=b"".join(
            function(f"F{i}", node(f"F{i + 1}", ["p"], ["q"], domain="my")) for i in range(n)
        ),
    ),
    "graphs nested in text": lambda n: main_of(
        each("graph @g{i}() {{\n", n)
        + "return %x }\n"
        + "".join(f"return @g{i}() }}\n" for i in range(n - 1, 0, -1)),
        "@g0()",
    ),
    "items of a list": lambda n: main_of(
        "%v0 = SequenceEmpty()\n" + each("%v{next} = SequenceInsert(%v{i}, %x)\n", n)
    ),
    "contexts": lambda n: many_contexts(int(n**0.5)),
    "own sizes": own_sizes,
    "carried values": shifting_loop,
    "arguments of a recursion": shifting_arguments,
    "results of a recursion": shifting_results,
}

FLAGS = [
    "--assume=d{i} <= d{next}",
    "--assume=d{i} == 3",
    "--assume=d{i} % 2 == 0",
    "--dim=d{i}=3",
    "--dim=d{i}=d{next}",
    "--input=x{i}:f32[e{i}]",
]


def run_with_flags(flag, count):
    flags = each(flag, count - 1, "\n").splitlines()
    # The stack's size limits that of the arguments.
    return run(own_sizes(count), "infer", *flags, stack=8 << 20)


NO_REFUSAL = Limit("A constant of 4 TB", huge_constant, 10**12, command=("simplify", "-o", "out"))


def print_growth(what, few, many):
    figures = (f"{done.seconds:.2f} s, {done.megabytes:.0f} MB" for done in (few, many))
    print(f"2,500 and 10,000 {what}:", "; ".join(figures), flush=True)


def refusals():
    for limit in (*LIMITS, NO_REFUSAL):
        if limit.size:
            yield limit, run(limit.make(limit.size), *limit.command)


def main():
    if sys.argv[1:] == ["--refusals"]:
        for limit, done in refusals():
            row = {"input": limit.what, "limit": limit.flag or None, "status": done.status}
            print(json.dumps(row | {"seconds": done.seconds, "MB": done.megabytes}), flush=True)
        return
    for limit, done in refusals():
        figures = f"status {done.status}, {done.seconds:.2f} s, {done.megabytes:.0f} MB"
        print(f"{limit.what}: {figures}: {done.message.partition(chr(10))[0][-100:]}", flush=True)
    for what, make in GROWTH.items():
        few, many = (run(make(n), "infer", "--json", "-o", "out") for n in (2500, 10_000))
        assert few.status == many.status <= 1, (what, few.status, many.status)
        print_growth(what, few, many)
    for what in ("own sizes", "functions in a chain"):
        print_growth(f"{what}, in `cost`", *(run(GROWTH[what](n), "cost") for n in (2500, 10_000)))
    for flag in FLAGS:
        print_growth(flag, *(run_with_flags(flag, n) for n in (2500, 10_000)))


if __name__ == "__main__":
    main()
