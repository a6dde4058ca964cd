"""Guards the speed by counting instructions, which no load on the machine changes.

It fails if a workload passes its budget, or if ten times the program costs more than twelve times
the instructions. Needs Valgrind and the release build.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workloads import WORKLOADS

MEASURE = Path(__file__).resolve().parents[1] / "build" / "release" / "bench" / "measure"
NODES = 10_000
MAX_GROWTH = 12
# Instructions for each of NODES nodes: to read and analyse, and to specialize and run the passes
# too. They are about 30% above what g++ 12 gives, since the C library's share varies with the CPU.
BUDGETS = {
    "flat": (1_650, 4_000),
    "growing": (7_600, 10_400),
    "wide": (3_000, 8_700),
    "chain": (16_300, 26_000),
    "closures": (20_700, 41_000),
    "loops": (24_300, 37_700),
    "recursive": (14_900, 29_600),
}


def count(path: Path, *flags: str) -> int:
    command = [
        "valgrind",
        "--tool=callgrind",
        f"--callgrind-out-file={path}.profile",
        "--toggle-collect=*RunPhase*",
        str(MEASURE),
        *flags,
        str(path),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(re.findall(r"Collected : (\d+)", done.stderr)[0])


def check(name: str) -> tuple[str, bool]:
    """Give the workload's lines of the table, and whether they are within their limits."""
    lines, holds = [], True
    with tempfile.TemporaryDirectory() as folder:
        paths = [WORKLOADS[name].write(nodes, Path(folder)) for nodes in (NODES // 10, NODES)]
        for flags, budget in zip([(), ("--compile",)], BUDGETS[name], strict=True):
            small, large = (count(path, *flags) for path in paths)
            fits = 0 < large <= min(MAX_GROWTH * small, budget * NODES)
            label = " ".join([name, *flags])
            lines.append(f"{label:24} {large // NODES:8} {budget:8} {large / small:8.1f}")
            lines[-1] += "" if fits else "  FAILED"
            holds &= fits
    return "\n".join(lines), holds


def main() -> int:
    print(f"{'instructions':24} {'a node':>8} {'budget':>8} {'growth':>8}")
    with ThreadPoolExecutor(2) as pool:
        tables, verdicts = zip(*pool.map(check, BUDGETS), strict=True)
    print(*tables, sep="\n")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
