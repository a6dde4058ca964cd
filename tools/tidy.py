"""Run clang-tidy on the project's sources, skipping those that passed and have not changed.

Most of its time goes to the libraries' headers, so sources are checked many to a translation unit.
Those that clash with their neighbours there are tried again in smaller groups, and at last alone.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^#include [<"]([^">]+)[">]', re.MULTILINE)
FINDING = re.compile(r"^(\S+?):\d+:\d+: error: .*\[([\w.-]+)[^\[]*\]$", re.MULTILINE)
CONSTANT = re.compile(r"^constexpr [^=({]*?\b(k[A-Z]\w+)\b[^=({]*[={]", re.MULTILINE)
KEPT_APART = (ROOT / "test", ROOT / "analysis" / "rules")
GROUP_SIZES = (24, 6, 1)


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


def flags_of(commands: list[str]) -> list[str]:
    """Unite the include folders and definitions of some compile commands."""
    words = shlex.split(" ".join(commands).replace("-isystem ", "-isystem"))
    wanted = (word for word in words if word.startswith(("-I", "-D", "-isystem")))
    return ["-std=c++20", "-w", "-ferror-limit=0", *dict.fromkeys(wanted)]


def unit_text(group: list[Path]) -> str:
    """Include the sources, renaming the constants that an earlier one has defined too."""
    lines = []
    seen: set[str] = set()
    for number, source in enumerate(group):
        names = set(CONSTANT.findall(source.read_text()))
        lines += [f"#define {name} {name}{number}" for name in names & seen]
        lines.append(f'#include "{source}"')
        lines += [f"#undef {name}" for name in names & seen]
        seen |= names
    return "\n".join(lines) + "\n"


class Checker:
    """Checks groups of sources, and remembers the outcome for each."""

    def __init__(self, build: Path, commands: dict[Path, str]) -> None:
        self.commands = commands
        self.folder = build / "tidy"
        self.folder.mkdir(exist_ok=True)
        self.stamps = {path: self.folder / fingerprint(path, commands[path]) for path in commands}

    def tidy(self, group: list[Path]) -> subprocess.CompletedProcess[str]:
        """Run clang-tidy on one translation unit that includes the group."""
        with tempfile.NamedTemporaryFile("w", suffix=".cc", dir=self.folder) as unit:
            unit.write(unit_text(group))
            unit.flush()
            config = f"--config-file={ROOT / '.clang-tidy'}"
            flags = flags_of([self.commands[source] for source in group])
            arguments = ["clang-tidy", "--quiet", config, unit.name, "--", *flags]
            return subprocess.run(arguments, capture_output=True, text=True, check=False)

    def check(self, group: list[Path]) -> list[Path]:
        """Print the findings and stamp the clean sources. Return those to be tried again."""
        done = self.tidy(group)
        found = [(Path(file).resolve(), check) for file, check in FINDING.findall(done.stdout)]
        clashing = {path for path, check in found if check == "clang-diagnostic-error"}
        blamed = {path for path, _ in found}
        is_placed = blamed <= set(group) and (bool(blamed) or done.returncode == 0)
        if len(group) > 1 and (clashing or not blamed) and not is_placed:
            return group
        if is_placed:
            for source in set(group) - blamed:
                self.stamps[source].touch()
        if len(group) > 1 and clashing:
            return sorted(blamed)
        if done.returncode != 0:
            print(done.stdout or done.stderr, end="", flush=True)
        return []


def groups_of(sources: list[Path], size: int) -> list[list[Path]]:
    """Deal sources out so that neighbours are apart, and few groups see the heavier headers."""
    kinds: dict[Path, list[Path]] = {}
    for source in sorted(sources):
        folder = next((apart for apart in KEPT_APART if source.is_relative_to(apart)), ROOT)
        kinds.setdefault(folder, []).append(source)
    groups = []
    for kind in kinds.values():
        count = -(-len(kind) // size)
        groups += [kind[first::count] for first in range(count)]
    return groups


def main() -> int:
    """Check every source of the build."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    build: Path = args.build.resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {
        source: entry["command"]
        for entry in entries
        if (source := Path(entry["file"]).resolve()).is_relative_to(ROOT)
        and not source.is_relative_to(ROOT / "build")
    }
    checker = Checker(build, commands)
    pending = [source for source, stamp in checker.stamps.items() if not stamp.exists()]
    with ThreadPoolExecutor(args.jobs) as pool:
        for size in GROUP_SIZES:
            print(f"clang-tidy: {len(pending)} sources in groups of {size}", flush=True)
            retries = pool.map(checker.check, groups_of(pending, size))
            pending = [source for group in retries for source in group]
    clean = sum(stamp.exists() for stamp in checker.stamps.values())
    print(f"clang-tidy: {clean} of {len(commands)} sources are clean")
    return int(not commands or clean < len(commands))


if __name__ == "__main__":
    sys.exit(main())
