"""Run clang-tidy on the build's translation units, but not on those that passed unchanged."""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^#include [<"]([^">]+)[">]', re.MULTILINE)


@functools.cache
def included_by(path: Path) -> list[Path]:
    """List the project's files that a file includes directly."""
    names = [name.decode() for name in INCLUDE.findall(path.read_bytes())]
    folders = (ROOT, ROOT / "api" / "include", path.parent)
    return [folder / name for name in names for folder in folders if (folder / name).is_file()]


def is_ours(unit: Path) -> bool:
    """Tell the project's sources, and CMake's unity files of them, from the libraries'."""
    source = included_by(unit)[0] if unit.parent.name == "Unity" else unit
    return source.is_relative_to(ROOT) and not source.is_relative_to(ROOT / "build")


def fingerprint(unit: Path, command: str) -> str:
    """Hash all that the findings for a unit depend on, but for the system's headers."""
    files = {unit, ROOT / ".clang-tidy"}
    pending = [unit]
    while pending:
        new = set(included_by(pending.pop())) - files
        files |= new
        pending += new
    digest = hashlib.sha256(command.encode())
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def flags_of(command: str) -> list[str]:
    """Keep the folders, definitions and language, as clang may not know the other flags."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return ["-w", *(word for word in words if word.startswith(("-I", "-D", "-isystem", "-std=")))]


def check(stamps: Path, unit: Path, command: str) -> bool:
    """Print the unit's findings, and return whether there are none."""
    stamp = stamps / fingerprint(unit, command)
    if stamp.exists():
        return True
    config = f"--config-file={ROOT / '.clang-tidy'}"
    arguments = ["clang-tidy", "--quiet", config, str(unit), "--", *flags_of(command)]
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main() -> int:
    """Check every source of the build."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    entries = json.loads((args.build / "compile_commands.json").read_text())
    commands = {
        unit: entry["command"]
        for entry in entries
        if is_ours(unit := Path(entry["file"]).resolve())
    }
    (stamps := args.build / "tidy").mkdir(exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        clean = sum(pool.map(functools.partial(check, stamps), commands, commands.values()))
    print(f"clang-tidy: {clean} of {len(commands)} translation units are clean")
    return int(not commands or clean < len(commands))


if __name__ == "__main__":
    sys.exit(main())
