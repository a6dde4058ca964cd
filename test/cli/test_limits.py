"""Past a limit comes an error that names it; below, a small stack and a cap on memory suffice."""

import re

import pytest
from hostile import (
    FLAGS,
    GROWTH,
    LIMITS,
    chain,
    distinct_contexts,
    each,
    huge_constant,
    main_of,
    many_contexts,
    nested_branches,
    nested_calls,
    run,
    run_with_flags,
)
from support import anfer, parse, report, save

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
    assert done.megabytes < 600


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


ROW = """
graph @leaf(%a, %b = 1) { return Neg(%a) }
graph @body(%i, %go, %y) { return (%go, @leaf(Concat(%y, %y) {axis = 0})) }
graph @row(%x, %k) {
  graph @inner(%z) { return @leaf(%x, %z) }
  graph @again() { return @row(%x, Sub(%k, 1)) }
  graph @stop() { return %x }
  @leaf(%x) @leaf(%x, 1) @leaf(%x, b = 1) @leaf(NonZero(%x)) @leaf(NonZero(%x)) @inner(%k)
  partial(@leaf, %x)(%k) @leaf(@leaf(%x), %k) Loop(@body, i64[]{3}, none, %x)
  return switch(Greater(%k, 2), @again, @stop)()
}
"""


@pytest.mark.parametrize(
    "program",
    [
        many_contexts(20),
        many_contexts(200),
        distinct_contexts(3),
        ROW + main_of(each("@row(%x, {i}) @row(%x, {i})\n", 6)),
    ],
    ids=["exact", "general", "distinct", "mixed"],
)
def test_a_program_may_reach_the_limits_on_work(tmp_path, program):
    path = save(program.encode(), tmp_path, "in.anf")
    counts = re.search(r"(\d+) nodes in (\d+) contexts", anfer("infer", path, "--stats").stderr)
    for flag, count in zip(("--max-nodes", "--max-contexts"), counts.groups(), strict=True):
        anfer("infer", path, flag, count)
        assert flag in anfer("infer", path, flag, int(count) - 1, status=1).stderr


def test_only_calls_count_towards_the_limit_of_a_long_text():
    line = """graph @g{i}(%a: f32[max(n, 1) // 2, min(n, 3)]) {{ // f(x)
        return print("f(x) \\" g(y)") }}\n"""
    program = each(line, 15_000) + main_of("")
    assert len(program) > 1 << 20
    assert run(program, "infer", "--max-nodes", "15000").status == 0
    assert "--max-nodes" in run(program, "infer", "--max-nodes", "14999").message


def test_a_chain_of_sizes_is_bound_in_any_order(tmp_path):
    path = save(main_of("", "%x", "%x: f32[a, b, c, d]").encode(), tmp_path, "in.anf")
    flags = ["--dim=a=b + 1", "--dim=b=2*c", "--dim=c=d + 3", "--dim=d=5"]
    for order in (flags, flags[::-1], flags[1::2] + flags[::2]):
        assert report(path, *order)["inputs"]["x"]["shape"] == [17, 16, 8, 5]
    assert "by itself" in anfer("infer", path, *flags[:3], "--dim=d=a", status=1).stderr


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


@pytest.mark.parametrize(
    "what", ["own sizes", "operands of one `Concat`", "carried values", "functions in a chain"]
)
def test_the_cost_of_a_wide_input_fits_the_caps(what):
    assert run(GROWTH[what](3000), "cost").status == 0


@pytest.mark.parametrize("flag", FLAGS)
def test_many_flags_fit_the_caps(flag):
    done = run_with_flags(flag, 6000)
    assert done.status == 0, done.message[:500]


def test_the_first_fact_that_cannot_hold_is_named():
    facts = [f"--assume=n >= {least}" for least in range(100)]
    facts.insert(60, "--assume=n <= 70")
    assert "'n >= 71' cannot hold" in run(chain(1), "infer", *facts).message


@pytest.mark.parametrize("count", [3, 40, 400])
@pytest.mark.parametrize(
    ("step", "rank"), [("Concat<axis = 0>(last, x)", 1), ("Unsqueeze(last, zero)", None)]
)
def test_a_change_that_moves_through_all_carried_values_is_seen(tmp_path, count, step, rank):
    def listed(pattern):
        return each(pattern, count, ", ")

    model = parse(f"""g (int64 trips, float[1] x) => (float[] y0) <int64[1] zero = {{0}}> {{
        {listed("y{i}")} = Loop(trips, "", {listed("x")}) <body = b
            (int64 i, bool go, {listed("float[] c{i}")})
            => (bool again, {listed("float[] o{i}")}) {{
                again = Identity(go)
                {each("o{i} = Identity(c{next}) ", count - 1)}
                last = Identity(c{count - 1})
                o{count - 1} = {step}
        }}> }}""")
    stated = report(save(model, tmp_path))["outputs"]["y0"]["shape"]
    # The first value is x for `count` - 1 trips, and then changes in each.
    assert (stated and len(stated)) == rank
    assert not any(isinstance(size, int) for size in stated or [])


@pytest.mark.parametrize("count", [3, 400])
@pytest.mark.parametrize("what", ["arguments of a recursion", "results of a recursion"])
def test_a_change_that_moves_through_a_recursion_is_seen(tmp_path, what, count):
    path = save(GROWTH[what](count).encode(), tmp_path, "shift.anf")
    first = next(iter(report(path)["outputs"].values()))
    (size,) = first["items"][0]["shape"] if "items" in first else first["shape"]
    assert not isinstance(size, int)
