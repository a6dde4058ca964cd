"""`anfer opt` on recompute scopes: what depends on flags or on a program's size."""

import pytest
from support import anfer

SCOPE = """
graph @main(%x: f32[n], %f: any) recompute {
  %a = Exp(%x) {_slice_activation = 1}
  %b = Tanh(%a) {_slice_activation = 1}
  %c = Sin(%a) {_slice_activation = 0}
  return (%b, %c, %f(%a))
}
"""


def prepared(tmp_path, text, *flags):
    (tmp_path / "scope.anf").write_text(text)
    return anfer("opt", tmp_path / "scope.anf", "--passes", "prepare-recompute", *flags)


@pytest.mark.parametrize("mode", ["standalone", "data", "semi-auto", "auto"])
def test_only_the_automatic_modes_slice_and_an_unknown_callee_adds_nothing(tmp_path, mode):
    lines = prepared(tmp_path, SCOPE, "--parallel-mode", mode).stdout.splitlines()
    marks = {line.split()[0]: line.partition(", kept")[1:] for line in lines if "kept" in line}
    assert marks == {"%b": (", kept", " in slices" * mode.endswith("auto")), "%c": (", kept", "")}


def test_the_warning_names_the_graph(tmp_path):
    done = prepared(tmp_path, "graph @lone(%x: f32[n]) recompute { return Exp(%x) }")
    assert done.stderr.count("warning: 'lone' computes nothing") == 1
    assert "recompute" not in done.stdout


def test_shared_diamonds_are_followed_once(tmp_path):
    levels = [f"%v{k + 1} = switch(%c, @same, @same)(%v{k}, %v{k})" for k in range(200)]
    same = "graph @same(%a, %b) { return getitem((%a, %b), Cast(Less(1, 2)) {to = i64}) }"
    text = "graph @main(%x: f32[n], %c: bool) recompute { %v0 = Exp(Neg(%x))\n"
    done = prepared(tmp_path, text + "\n".join(levels) + "\nreturn %v200 }\n" + same)
    assert ["kept" in line for line in done.stdout.splitlines() if "%v0 =" in line] == [True]
