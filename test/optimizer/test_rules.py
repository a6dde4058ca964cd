"""Rules by name: --stats, --skip, and the table in the manual."""

import re

import numpy as np
from support import ROOT, parse, save
from support import anfer as command

import anfer

MODEL = "g (float[N] x) => (float[?] y) { a = Neg(x)  b = Neg(a)  c = Identity(b)  y = Exp(c) }"


def uses(*arguments):
    header, *rows = command(*arguments, "--stats").stderr.splitlines()
    assert header.split() == ["rule", "uses"]
    return {name: int(count) for name, count in map(str.split, rows)}


def test_simplify_and_opt_count_and_skip_the_same_rules(tmp_path):
    path = save(parse(MODEL), tmp_path)
    for name in ("simplify", "opt"):
        assert uses(name, path) == {"double-negation": 1, "drop-identity": 1}
        assert uses(name, path, "--skip", "double-negation") == {"drop-identity": 1}
        assert uses(name, path, "--skip", "idle") == {}
        assert "'nothing'" in command(name, path, "--skip", "nothing", status=2).stderr


def test_jit_applies_the_rules_that_keep_results():
    function = anfer.jit(lambda x: np.exp(np.negative(-x)) + (x + np.zeros(())))
    x = np.array([1.0, -0.0])
    assert "Neg" not in function.to_text(x)
    assert function.to_text(x).count("Add") == 2
    np.testing.assert_allclose(function(x), np.exp(x) + x)


def test_the_manual_lists_every_rule(tmp_path):
    message = command("opt", save(parse(MODEL), tmp_path), "--skip", "?", status=2).stderr
    names = re.search(r"the names are (.*) \(see", message)[1].split(", ")
    manual = (ROOT / "docs" / "passes.md").read_text()
    assert len(names) > 50
    assert [name for name in names if f"`{name}`" not in manual] == []
