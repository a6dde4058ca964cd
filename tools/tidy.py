"""Run clang-tidy on the project's sources, skipping those that passed and have not changed."""

import argparse
import functools
import hashlib
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^#include [<"]([^">]+)[">]', re.MULTILINE)


@functools.cache
def included_by(path: Path) -> list[Path]:
    """List the project's headers that a file includes directly."""
    names = [name.decode() for name in INCLUDE.findall(path.read_bytes())]
    folders = (ROOT, ROOT / "api" / "include", path.parent)
    return [folder / name for name in names for folder in folders if (folder / name).is_file()]


def fingerprint(source: Path, command: str) -> str:
    """Hash all that the findings for a source depend on, but for the system's headers."""
    files = {source, ROOT / ".clang-tidy"}
    pending = [source]
    while pending:
        new = set(included_by(pending.pop())) - files
        files |= new
        pending += new
    digest = hashlib.sha256(command.encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def check(build: Path, source: Path, command: str) -> bool:
    """Check one source, and print what is found."""
    stamp = build / "tidy" / fingerprint(source, command)
    if stamp.exists():
        return True
    arguments = ["clang-tidy", "--quiet", "-p", str(build), "--extra-arg=-w", str(source)]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    """Check every source of the build."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    build: Path = args.build.resolve()
    (build / "tidy").mkdir(exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    ours = [
        source
        for source in commands
        if source.is_relative_to(ROOT) and not source.is_relative_to(ROOT / "build")
    ]
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lambda source: check(build, source, commands[source]), ours))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} sources are clean")
    return int(not passed or not all(passed))


if __name__ == "__main__":
    sys.exit(main())
