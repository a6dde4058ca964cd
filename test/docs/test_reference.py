"""The generated reference holds every header and every public name, with their comments."""

import html
import re
import subprocess
import sys

from support import ROOT

import anfer


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page.read_text())).split())


def test_the_reference_is_complete(tmp_path):
    subprocess.run([sys.executable, "-B", ROOT / "tools" / "reference.py", tmp_path], check=True)
    files = text_of(tmp_path / "cpp" / "files.html")
    assert all(header.name in files for header in (ROOT / "api/include/anfer").glob("*.h"))
    assert "A page that shows a program in a browser" in files
    result = text_of(tmp_path / "cpp" / "classanfer_1_1Result.html")
    assert "ToSummary () const One screen for people." in result
    assert "Otherwise a warning." in text_of(tmp_path / "cpp" / "structanfer_1_1Diagnostic.html")

    page = tmp_path / "python" / "anfer.html"
    assert not set(anfer.__all__) - set(re.findall(r'<section id="(\w+)"', page.read_text()))
    assert "Analyses models, and keeps its caches between them." in text_of(page)
