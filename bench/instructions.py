"""Count the instructions that analysis takes on each workload: instructions.py [ANFER].

Unlike times, counts do not depend on the machine's load. It fails if ten times the program costs
more than twelve times the instructions, or a workload passes its budget. Needs valgrind.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import WORKLOADS

SMALL = 100
MAX_GROWTH = 12
# Millions of instructions at ten times SMALL: about a third above what g++ 12 gives.
BUDGETS = {"flat": 14, "wide": 210, "chain": 20, "closures": 57, "loops": 480, "recursive": 75}


def count(anfer: str, program: str, folder: Path) -> float:
    """Give the millions of instructions spent in the analysis, without reading or reporting."""
    path = folder / "program.anf"
    path.write_text(program)
    counter = [
        "valgrind",
        "--tool=callgrind",
        f"--callgrind-out-file={folder / 'profile'}",
        "--toggle-collect=anfer::Engine::Infer*",
    ]
    command = [*counter, anfer, "infer", str(path), "-j", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(re.findall(r"Collected : (\d+)", done.stderr)[0]) / 1e6


def main() -> int:
    """Print the table."""
    anfer = sys.argv[1] if sys.argv[1:] else "build/release/anfer"
    faults = 0
    print(f"{'millions of instructions':26} {SMALL:8} {10 * SMALL:8} {'growth':>8} {'budget':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in WORKLOADS.items():
            small, large = (count(anfer, make(n), Path(folder)) for n in (SMALL, 10 * SMALL))
            print(f"{name:26} {small:8.1f} {large:8.1f} {large / small:8.1f} {BUDGETS[name]:8}")
            faults += large > MAX_GROWTH * small or large > BUDGETS[name]
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
