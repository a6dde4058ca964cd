"""The package's modules import each other in one direction only."""

import ast
import graphlib

from support import ROOT

SOURCES = ROOT / "python"
MODULES = {
    ".".join(path.relative_to(SOURCES).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCES.glob("anfer/**/*.py")
}


def imported_by(path):
    """Imports inside functions and for type checking count too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            members = {f"{node.module}.{alias.name}" for alias in node.names} - {"anfer._core"}
            yield from (member if member in MODULES else node.module for member in members)


def test_no_module_imports_itself_through_others():
    graph = {name: MODULES.keys() & imported_by(path) for name, path in MODULES.items()}
    assert "anfer._jit.api" in graph["anfer._engine"]
    graphlib.TopologicalSorter(graph).prepare()
