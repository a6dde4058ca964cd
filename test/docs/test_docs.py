"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import subprocess
from importlib.util import find_spec

import pytest
from support import ANFER, ROOT, anfer

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    lacks_torch = pytest.mark.skipif(not find_spec("torch"), reason="`./dev torch` runs this page")
    return [
        pytest.param(page, id=page.name, marks=[lacks_torch] if page.stem == "pytorch" else [])
        for page in PAGES
        if blocks(page, language)
    ]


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
        if program == "anfer":
            done = anfer(*arguments, status=None, cwd=ROOT)
            printed = done.stderr + done.stdout
        else:
            path = ANFER.parent / "examples" / ("bin" if "tiny" in program else "") / program
            printed = subprocess.run(
                [path, *arguments], capture_output=True, text=True, cwd=ROOT, check=False
            ).stdout
        parts = re.split(r"^\.\.\.\n", shown, flags=re.MULTILINE)
        if not re.fullmatch(r"(?:.*\n)+".join(map(re.escape, parts)), printed):
            assert printed == shown, command


@pytest.mark.parametrize("name", ["embedding.md", "front-ends.md", "tutorial.md"])
def test_examples_are_excerpts_of_code_that_is_built(name):
    sources = [*ROOT.glob("test/api/*.cc"), *ROOT.glob("examples/**/*.*")]
    built = " ".join(" ".join(path.read_text(errors="replace").split()) for path in sources)
    page = ROOT / "docs" / name
    for example in blocks(page, "cpp") + blocks(page, "tiny"):
        assert " ".join(example.split()) in built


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
    index = ROOT / "docs" / "README.md"
    assert linked[index] >= set(PAGES[1:]) - {index}


def test_links_lead_to_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text()):
            assert anchor in anchors(page.parent / target if target else page), (page.name, anchor)
