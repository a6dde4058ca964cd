"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex

import pytest
from support import ROOT, anfer

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    # jit reads its functions from their file.
    (tmp_path / "examples.py").write_text("\n".join(blocks(page, "python")))
    runpy.run_path(str(tmp_path / "examples.py"))


@pytest.mark.parametrize("page", pages_with("console"))
def test_commands_print_what_is_shown(page):
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = example.partition("\n")
        program, *arguments = shlex.split(command)
        assert program == "anfer"
        done = anfer(*arguments, status=None, cwd=ROOT)
        assert done.stderr + done.stdout == shown, command


def test_the_front_end_examples_are_in_the_tests():
    tested = " ".join(path.read_text() for path in (ROOT / "test" / "api").glob("*.cc"))
    for example in blocks(ROOT / "docs" / "front-ends.md", "cpp"):
        assert " ".join(example.split()) in " ".join(tested.split())


def test_the_signatures_are_well_formed(tmp_path):
    (signatures,) = blocks(ROOT / "docs" / "custom-operators.md", "text")
    (tmp_path / "ops").write_text(signatures)
    anfer("infer", "examples/encoder.onnx", "--ops", tmp_path / "ops", cwd=ROOT)


def test_links_lead_to_files_and_the_readme_lists_every_page():
    linked = {
        page: {
            (page.parent / target).resolve()
            for target in re.findall(r"\]\(([\w./-]+\.\w+|LICENSE)[#)]", page.read_text())
        }
        for page in PAGES
    }
    assert not [target for targets in linked.values() for target in targets if not target.exists()]
    assert linked[PAGES[0]] >= set(PAGES[1:])
