"""Past a limit comes an error that names it; below, a small stack and a cap on memory suffice."""

import pytest
from hostile import (
    GROWTH,
    LIMITS,
    distinct_contexts,
    huge_constant,
    nested_branches,
    nested_calls,
    run,
)

# The sanitizers need more address space and stack than these runs get.
pytestmark = pytest.mark.slow


def limits(keep):
    kept = list(filter(keep, LIMITS))
    return pytest.mark.parametrize("limit", kept, ids=lambda limit: limit.what)


@limits(lambda limit: limit.size)
def test_the_refusal_names_the_limit(limit):
    done = run(limit.make(limit.size), *limit.command)
    assert done.status == 1
    assert (f"{limit.flag} raises the limit" if limit.flag else "at most") in done.message
    assert len(done.message) < 10_000


@limits(lambda limit: limit.small)
def test_the_flag_moves_the_limit(limit):
    content = limit.make(limit.small)
    for most, status in ((limit.small // 2, 1), (limit.small * 2, 0)):
        assert run(content, *limit.command, limit.flag, str(most), stack=8 << 20).status == status


def test_contexts():
    six_thousand = distinct_contexts(3)
    done = run(six_thousand, "infer", "--max-contexts", "5000")
    assert (done.status, "--max-contexts raises the limit" in done.message) == (1, True)
    assert run(six_thousand, "infer", "--max-contexts", "7000").status == 0


def test_a_huge_constant_is_not_folded():
    assert run(huge_constant(10**12), "simplify", "-o", "out.onnx").status == 0


@pytest.mark.parametrize("make", [nested_branches, nested_calls])
@pytest.mark.parametrize("command", [("infer", "-o", "out"), ("cost",), ("opt",)])
def test_the_deepest_nesting_fits_the_stack(make, command):
    assert run(make(64), *command).status == 0
    assert run(make(2000), *command, "--max-nesting", "2000", stack=8 << 20).status == 0


@pytest.mark.parametrize("what", GROWTH)
def test_a_large_input_fits_the_caps(what):
    done = run(GROWTH[what](3000), "infer", "--json", "-o", "out", "--dot", "drawing")
    assert done.status == ("errors" in what), done.message[:500]
