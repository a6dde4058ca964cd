"""Damage models in many ways, and check that `anfer infer -o` exits with 0 or 1, and quickly."""

from __future__ import annotations

import argparse
import collections
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

CUTS = 50
CHANGES = 200
SECONDS = 1.0


def damaged(whole: bytes, chance: random.Random) -> Iterator[tuple[str, bytes]]:
    for cut in range(CUTS):
        length = (cut * len(whole) + chance.randrange(len(whole))) // CUTS
        yield f"cut at {length}", whole[:length]
    for _ in range(CHANGES):
        at = chance.randrange(len(whole))
        byte = whole[at] ^ chance.randrange(1, 256)
        yield f"byte {at} set to {byte}", whole[:at] + bytes([byte]) + whole[at + 1 :]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("anfer", type=Path, help="the command")
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    statuses: collections.Counter[int] = collections.Counter()
    slowest, faults = 0.0, 0
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.onnx")
        command = [arguments.anfer, "infer", source, "--json", "-o", Path(folder, "out.onnx")]
        for model in arguments.models:
            for what, content in damaged(model.read_bytes(), random.Random(model.name)):
                source.write_bytes(content)
                Path(folder, "out.onnx").unlink(missing_ok=True)
                start = time.perf_counter()
                done = subprocess.run(command, capture_output=True, timeout=60, check=False)
                seconds = time.perf_counter() - start
                statuses[done.returncode] += 1
                slowest = max(slowest, seconds)
                if done.returncode not in (0, 1) or seconds > SECONDS:
                    faults += 1
                    print(f"{model.name}, {what}: status {done.returncode} in {seconds:.2f} s")
    print(f"exit statuses {dict(statuses)}; slowest {slowest:.2f} s; {faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
