"""How much sooner two threads than one analyse a wide program of examples/tiny."""

import re
import subprocess
import tempfile
from pathlib import Path

TINY = Path(__file__).resolve().parents[1] / "build" / "release" / "examples" / "bin" / "tiny"
FUNCTIONS = 400
ROUNDS = 7


def wide_program() -> str:
    """Many functions that each sum over an array, through one shared higher-order function."""
    lines = ["def fold(i, n, s, f) = if i < n then fold(i + 1, n, f(s, i), f) else s;"]
    for number in range(FUNCTIONS):
        terms = " + ".join(f"a[i] * (i + {number + term})" for term in range(8))
        lines.append(f"def f{number}(a) = fold(0, len(a), 0, fn(s, i) s + {terms});")
    calls = " + ".join(f"f{number}(array({number + 10}, input))" for number in range(FUNCTIONS))
    return "\n".join([*lines, calls])


def seconds(path: Path, threads: int) -> float:
    done = subprocess.run(
        [TINY, path, "1", str(threads)], capture_output=True, text=True, check=True
    )
    return float(re.findall(r"analysed in (\S+) s", done.stderr)[0])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "wide.tiny"
        path.write_text(wide_program())
        rounds = [(seconds(path, 1), seconds(path, 2)) for _ in range(ROUNDS)]
    one, two = (min(times) for times in zip(*rounds, strict=True))
    print(f"tiny: {one * 1e3:.0f} ms on one thread, {two * 1e3:.0f} on two: {one / two:.2f}x")


if __name__ == "__main__":
    main()
