"""--dot with --around and --depth."""

import json
import re
import subprocess

import pytest
from support import EXAMPLE, anfer, parse, save

CHAIN = parse("""g (float[n] x) => (float[n] f, float[n] side) {
    [first] a = Relu(x)  [second] b = Neg(a)  [third] c = Abs(b)  [fourth] d = Exp(c)
    [fifth] f = Add(d, a)  [aside] side = Sin(b)
}""")


def drawn(*arguments):
    """The first line of each box, by Graphviz's own reading."""
    text = anfer(*arguments).stdout
    text = re.search(r"(?ms)^digraph.*?^}", text).group()
    done = subprocess.run(["dot", "-Tjson"], input=text, capture_output=True, text=True, check=True)
    boxes = [each for each in json.loads(done.stdout)["objects"] if "nodes" not in each]
    return {each["label"].split("\\n")[0] for each in boxes}


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ([], "x first second third fourth fifth aside return"),
        (["--around=c", "--depth=0"], "third"),
        (["--around=c", "--depth=1"], "second third fourth"),
        (["--around=third", "--depth=2"], "first second third fourth fifth"),
        (["--around=x", "--depth=2"], "x first second fifth"),
    ],
)
def test_a_drawing_holds_what_lies_before_and_after_a_value(tmp_path, flags, names):
    found = drawn("infer", save(CHAIN, tmp_path), "--dot=-", *flags)
    assert {name for name in found if not re.match(r"tuple\(", name)} == set(names.split())


@pytest.mark.parametrize("command", ["cost", "specialize", "opt", "simplify"])
def test_other_commands_draw_a_part_too(tmp_path, command):
    assert drawn(command, save(CHAIN, tmp_path), "--dot=-", "--around=d", "--depth=0") == {"fourth"}


def test_wrong_flags_are_refused(tmp_path):
    dot = tmp_path / "g.dot"
    assert "'tokens'?" in anfer("infer", EXAMPLE, "--dot", dot, "--around=tokns", status=1).stderr
    anfer("infer", EXAMPLE, "--around=tokens", status=2)
    anfer("infer", EXAMPLE, "--dot", dot, "--depth=1", status=2)
    anfer("infer", EXAMPLE, "--dot", dot, "--around=tokens", "--depth=-1", status=2)
    assert not dot.exists()
