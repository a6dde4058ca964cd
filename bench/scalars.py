"""Time scalar programs on the VM beside CPython, turn by turn.

The VM's time is that of the whole `anfer run`, with its start and its compilation.
"""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 5


def fib(n: int) -> int:
    """Do what examples/fib.anf does."""
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def count(n: int) -> int:
    """Do what examples/count.anf does."""
    i = total = 0
    while i < n:
        total += i
        i += 1
    return total


def compare(function: Callable[[int], int], n: int) -> None:
    """Print the least time of each, having checked that their results agree."""
    program = ROOT / "examples" / f"{function.__name__}.anf"
    command = [str(ROOT / "build" / "release" / "anfer"), "run", str(program), "--arg", f"n={n}"]
    python, vm = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        expected = function(n)
        middle = time.perf_counter()
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        python.append(middle - start)
        vm.append(time.perf_counter() - middle)
        if int(printed.split()[-1]) != expected:
            raise SystemExit(f"{program.name} gave {printed}")
    name = f"{function.__name__}({n})"
    print(
        f"{name:20} {1e3 * min(python):10.1f} {1e3 * min(vm):10.1f} {min(python) / min(vm):8.2f}x"
    )


if __name__ == "__main__":
    print(f"{'(milliseconds)':20} {'CPython':>10} {'VM':>10} {'ratio':>9}")
    compare(fib, 30)
    compare(count, 10_000_000)
