"""Write the API reference, with Doxygen for the installed headers and pdoc for the package."""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
import warnings
from pathlib import Path

import pdoc

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = """
PROJECT_NAME = anfer
INPUT = .
RECURSIVE = YES
STRIP_FROM_INC_PATH = .
EXTRACT_ALL = YES
EXCLUDE_SYMBOLS = anfer::detail anfer::ranges
MACRO_EXPANSION = YES
PREDEFINED = ANFER_API=
JAVADOC_AUTOBRIEF = YES
SORT_MEMBER_DOCS = NO
VERBATIM_HEADERS = NO
GENERATE_TREEVIEW = YES
GENERATE_LATEX = NO
HAVE_DOT = NO
QUIET = YES
WARN_AS_ERROR = FAIL_ON_WARNINGS
"""
FRONT_PAGE = """# The C and C++ headers {#mainpage}

The [namespace](namespaceanfer.html) lists all types and functions, and the [files](files.html) say
what each header is for. The [Python package](../python/anfer.html) has pages of its own.
"""


def for_doxygen(header: str) -> str:
    """Mark the header's plain comments as documentation of what follows or precedes them."""

    def comment(found: re.Match[str]) -> str:
        code, text = found.groups()
        if text.startswith((" namespace", " NOLINT")):
            return found.group()
        is_verbatim = text.startswith("   ")
        text = "  " + text if is_verbatim else re.sub(r"[\\@<>#%&*_]|::", r"\\\g<0>", text)
        return f"{code}///{'<' if code.strip() else ''}{text}"

    marked = re.sub(r"(?m)^(.*?(?<!\S))//(.*)$", comment, header)
    # A comment that stands alone at the top describes the file.
    top = re.search(r"\A(#pragma once\n\n)?((?:///.*\n)+)\n", marked)
    start = top.start(2) if top else 0
    return f"{marked[:start]}/// \\file\n{'' if top else chr(10)}{marked[start:]}"


def write_headers(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as work:
        (Path(work) / "anfer").mkdir()
        (Path(work) / "index.md").write_text(FRONT_PAGE)
        for header in (ROOT / "api" / "include" / "anfer").glob("*.h"):
            (Path(work) / "anfer" / header.name).write_text(for_doxygen(header.read_text()))
        settings = f'{SETTINGS}HTML_OUTPUT = "{folder}"\n'
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=work, check=True)


def write_package(folder: Path) -> None:
    pdoc.render.configure(docformat="google", show_source=False)
    # Some annotations name types that are imported only for the type checker.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pdoc.pdoc("anfer", "anfer.backend", "anfer.shape_inference", output_directory=folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    write_headers(folder / "cpp")
    write_package(folder / "python")
    print(folder / "cpp" / "index.html", folder / "python" / "anfer.html", sep="\n")


if __name__ == "__main__":
    main()
