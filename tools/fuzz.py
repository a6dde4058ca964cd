"""Run a fuzz target of the `asan` build, and report its coverage or what it found.

Its corpus grows in WORK/NAME, from seeds that are made of the tests' programs, the differential
tester's models and the installed onnx package's test models. Findings go to WORK/findings.
"""

from __future__ import annotations

import argparse
import collections
import importlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import onnx
import onnx.parser
from standard_tests import node_tests

ROOT = Path(__file__).resolve().parent.parent
LONGEST = 4096
QUICK = {"ASAN_OPTIONS": "malloc_context_size=0:quarantine_size_mb=32"}
GENERATED_MODELS = 600
FORMULAS = (
    "a + 2*b - 1\na % 4 == 0 and b <= 8",
    "max(a - 2, 0)*min(b, c, 3)\nnot (a != b or 1 < c <= 9)",
    "(a + 1)*broadcast(a, b) // (c + 1)\na*b >= 2*c",
    "-((a + 3) // 4)*-4 % (b + 2) + 9223372036854775807 // 7\nTrue and a // 2 > b % 3 or False",
)
SIGNATURES = (
    "my.A: (T[b,s,h], T[b,t,heads*64]) -> T[b, heads, s, h // heads]  # Note\n"
    "my::B: (float32[..., n]) -> float32[..., max(n + k, 1)]",
    "my.C: (int64[3, n], T[?]?, int64[m]) -> (T[kept, n], T[kept % 2, n])\n"
    "my.D: (T[...x], U[]) -> U[...x, 2]\nmy.E: () -> bool[]",
)
# The first byte chooses an operator or a command.
AXIS_MAPS = ("0...d,d->...d ~d", "1n(hd)->nhd", "2nsd->(ns)d,n", "0a?d,d->a?d", "0abd,d->abd ~b")
FLAGS = (
    "\x07batch\nheight=2*width\nimage:f32[batch,3,8,w]",
    "\x01image:2=height\nrows",
    "\x02image=-1.5:1e3\nwidth % 4 == 0",
    "\x03image=0:\nbfloat16",
    "\x04batch=1,height=32\nwidth <= 64\nimage:1x3x-1x8",
    "\x05batch=1:8\nheight=4:32:64,width=16",
    "\x06tokens\n2\nimage=:255\nbatch",
)


def models() -> Iterator[bytes]:
    tests = Path(onnx.__file__).parent / "backend" / "test" / "data"
    yield from (path.read_bytes() for path in sorted(tests.glob("*/*/model.onnx")))
    yield from (path.read_bytes() for path in sorted(node_tests().glob("*/model.onnx")))
    sys.path.insert(0, str(ROOT / "test" / "python"))
    differential = importlib.import_module("differential.check")
    for seed in range(GENERATED_MODELS):
        yield onnx.parser.parse_model(differential.make_graph(seed).text()).SerializeToString()
    for path in sorted(ROOT.glob("test/fuzz/seeds/*.onnxtxt")):
        yield onnx.load(path).SerializeToString()


def programs() -> Iterator[bytes]:
    for path in sorted([*ROOT.glob("test/**/*.anf"), *ROOT.glob("examples/*.anf")]):
        for case in path.read_bytes().split(b"// -----"):
            yield re.sub(rb"(?m)^//.*\n", b"", case)
    command = [str(ROOT / "build/release/anfer"), "opt", "-", "--passes", "dead-code"]
    for model in models():
        if len(model) <= LONGEST:
            printed = subprocess.run(command, input=model, capture_output=True, check=False).stdout
            yield re.sub(rb" *// .*", b"", printed)


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "onnx": models,
    "text": programs,
    "formula": lambda: map(str.encode, FORMULAS),
    "signature": lambda: map(str.encode, SIGNATURES),
    "axes": lambda: map(str.encode, AXIS_MAPS),
    "flags": lambda: map(str.encode, FLAGS),
    "tools": models,
}


def coverage(log: str) -> Iterator[str]:
    """Sum libFuzzer's lines for each function by folder, without the code of libraries."""
    reached: collections.Counter[str] = collections.Counter()
    edges: collections.Counter[str] = collections.Counter()
    line = re.compile(
        r"(?m)^(?:UN)?COVERED_FUNC: hits: \d+ edges: (\d+)/(\d+) .* (\S+)/\w+\.cc:\d+$"
    )
    for hit, total, folder in line.findall(log):
        name = re.sub(r".*/(?=(ir|analysis|formats|api|batching|ranges|view)\b)", "", folder)
        reached[name] += int(hit)
        edges[name] += int(total)
    for name in sorted(edges):
        yield f"{name:20} {reached[name]:6} of {edges[name]:6}  {reached[name] / edges[name]:4.0%}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SEEDS)
    parser.add_argument("seconds", type=int)
    parser.add_argument("--targets", type=Path, default=ROOT / "build/asan/fuzz")
    parser.add_argument("--work", type=Path, default=ROOT / "build/fuzzing")
    arguments = parser.parse_args()
    name, work = arguments.name, arguments.work
    (work / "findings").mkdir(parents=True, exist_ok=True)
    if not (work / name).exists():
        seeds = [seed for seed in SEEDS[name]() if 0 < len(seed) <= LONGEST]
        (work / name).mkdir()
        for number, seed in enumerate(seeds):
            (work / name / f"seed{number}").write_bytes(seed)
    command = [
        arguments.targets / f"{name}_fuzzer",
        work / name,
        f"-max_total_time={arguments.seconds}",
        f"-max_len={LONGEST}",
        f"-dict={ROOT}/test/fuzz/words.dict",
        f"-artifact_prefix={work}/findings/{name}-",
        "-timeout=60",
        "-entropic=0",  # With so many features, its bookkeeping takes most of the time.
        "-print_coverage=1",
        f"-close_fd_mask={3 if name == 'flags' else 0}",  # The commands print their reports.
    ]
    log_path = work / f"{name}.log"
    with log_path.open("wb") as stream:
        status = subprocess.run(
            command, stderr=stream, env=QUICK | os.environ, check=False
        ).returncode
    log = log_path.read_text(errors="replace")
    if status != 0:
        report = [line for line in log.splitlines() if not re.match(r"#\d+\t|\s*\S*COVERED", line)]
        print("\n".join(report[-80:]))
        return 1
    print(*re.findall(r"(?m)^(?:#\d+\tDONE|Done \d+ runs).*", log), *coverage(log), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
