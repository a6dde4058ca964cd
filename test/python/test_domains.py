"""Domains written in Python, walking, and the builder. Runs are the oracle for every fact."""

import gc
import pickle

import numpy as np
import pytest
from support import EXAMPLE, parse, run_in_onnxruntime

import anfer


class Dependence(anfer.Domain):
    """The names of the inputs on which a value may depend."""

    def __init__(self, inputs):
        self.inputs = frozenset(inputs)

    def top(self):
        return self.inputs

    def join(self, a, b):
        return a | b

    select = join

    def of_constant(self, constant):
        return frozenset()

    def of_input(self, name, type_):
        return frozenset([name])

    def transfer(self, op):
        return frozenset().union(*op.facts)


def observed(run, first, second):
    """For each output, the inputs whose change alone changes it."""
    found = [set() for _ in run(first)]
    for one, other in [(first, second), (second, first)]:
        for name in one:
            pairs = zip(run(one), run({**one, name: other[name]}), strict=True)
            for inputs, pair in zip(found, pairs, strict=True):
                inputs.update([] if np.array_equal(*pair) else [name])
    return found


def floats(*values):
    return np.array(values, np.float32)


MODELS = {
    "a value that moves through the carried values of a loop": (
        """g (int64 n, float[2] a, float[2] b, float[2] c)
           => (float[2] p, float[2] q, float[2] r, float[?, 2] all, int64[?] steps, float[2] y) {
            y = Neg(c)
            p, q, r, all, steps = Loop(n, , a, a, b) <body = b (int64 i, bool go, float[2] u,
                    float[2] v, float[2] w) => (bool on, float[2] u2, float[2] v2, float[2] w2,
                    float[2] each, int64 step) {
                on = Identity(go)
                u2 = Add(u, u)
                v2 = Add(v, w)
                w2 = Add(w, c)
                each = Neg(u)
                step = Identity(i)
            }>
        }""",
        {"n": np.array(3), "a": floats(1, 2), "b": floats(3, 4), "c": floats(5, 6)},
        {"n": np.array(4), "a": floats(2, 2), "b": floats(4, 4), "c": floats(6, 6)},
    ),
    "a condition that ends a loop": (
        """g (float a, float b, float c) => (float p, float q) {
            go = Constant<value = bool {1}>()
            p, q = Loop(, go, a, c) <body = b (int64 i, bool run, float u, float v)
                    => (bool on, float u2, float v2) {
                u2 = Add(u, u)
                v2 = Add(v, v)
                on = Less(u2, b)
            }>
        }""",
        {"a": np.array(1, "f"), "b": np.array(9, "f"), "c": np.array(1, "f")},
        {"a": np.array(3, "f"), "b": np.array(99, "f"), "c": np.array(3, "f")},
    ),
    "a scan, a branch and a list": (
        """g (bool flag, float[2] a, float[2] b, float c)
           => (float total, float[2] each, float[2] either, float[2] second) {
            total, each = Scan(c, a) <num_scan_inputs = 1, body = b (float s, float x)
                    => (float t, float y) { t = Add(s, x) y = Neg(x) }>
            either = If(flag) <then_branch = t () => (float[2] r) { r = Neg(b) },
                               else_branch = e () => (float[2] r) { r = Abs(b) }>
            list = SequenceConstruct(a, b)
            one = Constant<value = int64 {1}>()
            second = SequenceAt(list, one)
        }""",
        {"flag": np.array(True), "a": floats(1, 2), "b": floats(3, 4), "c": np.array(1, "f")},
        {"flag": np.array(False), "a": floats(2, 2), "b": floats(4, 4), "c": np.array(2, "f")},
    ),
}


@pytest.mark.parametrize(("text", "first", "second"), MODELS.values(), ids=MODELS)
def test_dependence_in_a_model(text, first, second):
    model = parse(text)
    report = anfer.analyze(model, domains=[Dependence(first)])
    assert [report.facts[0][name] for name in report.outputs] == observed(
        lambda feed: list(run_in_onnxruntime(model, feed).values()), first, second
    )
    assert report.facts[0].keys() == {*report.inputs, *report.values, *report.outputs}
    assert report.to_json() == anfer.analyze(model).to_json()
    assert pickle.loads(pickle.dumps(report)).facts == report.facts


def iterate(step, state, count):
    return state if count <= 0 else iterate(step, step(state), count - 1)


def with_closures(a, b, c, n):
    def shifted(by):
        return lambda x: np.tanh(x) + by

    pair = iterate(lambda pair: (pair[0] * 2, pair[1] + c), (a, b), n)
    return iterate(shifted(b), a, n), shifted(c)(c), pair[0], pair[1], iterate(shifted(a), b, 2)


def with_branches_and_records(a, b, c, n):
    table = {"first": a, "rest": [b, c]}
    total = a * 0 + 1
    while total.sum() < b.sum():
        total = total * 2
    chosen = np.sin if n > 3 else np.cos
    return table["rest"][1], table["rest"][n % 2], chosen(table["first"]), total + a


@pytest.mark.parametrize("function", [with_closures, with_branches_and_records])
def test_dependence_in_a_function(function):
    first = {"a": floats(1, 2), "b": floats(3, 4), "c": floats(5, 6), "n": 3}
    second = {"a": floats(2, 2), "b": floats(40, 4), "c": floats(6, 6), "n": 4}
    report = anfer.analyze(function, *["f32[2]"] * 3, "i64", domains=[Dependence(first)])
    assert report.facts[0]["result"] == observed(lambda feed: function(**feed), first, second)


class Largest(anfer.Domain):
    """A bound on the magnitude of a float32's elements."""

    def __init__(self, dependence=None):
        self.dependence = dependence

    def top(self):
        return float("inf")

    def join(self, a, b):
        return max(a, b)

    def widen(self, older, joined):
        return older if joined == older else self.top()

    def describe(self, fact):
        return f"at most {fact}"

    def of_constant(self, constant):
        self.kept = constant
        if constant.type is None or constant.type.dtype != "float32":
            return self.top()
        return float(np.abs(np.frombuffer(constant.tobytes(), np.float32)).max(initial=0))

    def transfer(self, op):
        if op.name == "Split":
            return [op.facts[0]] * len(op.outputs)
        if (
            op.name == "Add"
            and sum(op.facts) < self.top()
            and not any(op.facts_in(self.dependence))
        ):
            op.warn("constant-sum", f"this is a constant of at most {sum(op.facts)}")
        return {"Tanh": 1.0, "Add": sum(op.facts)}.get(op.name, self.top())


def test_a_domain_reads_weights_and_other_domains_and_warns():
    model = parse(f"""g (float[20] x) => (float[20] y, float[10] half) <float[20] w = {{{
        ", ".join(map(str, range(-12, 8)))
    }}}> {{
        double = Add(w, w)
        t = Tanh(x)
        y = Add(t, double)
        half, rest = Split<num_outputs = 2>(y)
    }}""")
    dependence = Dependence("x")
    largest = Largest(dependence)
    report = anfer.analyze(model, domains=[dependence, largest])
    assert report.facts[1]["half"] == 25
    assert [(each.code, each.message) for each in report.diagnostics] == [
        ("constant-sum", "this is a constant of at most 24.0")
    ]
    with pytest.raises(RuntimeError, match="already returned"):
        largest.kept.tobytes()
    with pytest.raises(ValueError, match="no such domain"):
        anfer.analyze(model, domains=[largest])


@pytest.mark.parametrize("model", [(EXAMPLE,), (with_closures, *["f32[2]"] * 3, "i64")])
def test_what_a_domain_raises_comes_out(model):
    class Faulty(Dependence):
        def transfer(self, op):
            raise ZeroDivisionError("mine")

    class Unhashable(Dependence):
        def transfer(self, op):
            return set()

    class Forgetful(Dependence):
        def of_input(self, name, type_):
            pass

    with pytest.raises(TypeError, match=r"Forgetful\.of_input must return a hashable fact"):
        anfer.analyze(*model, domains=[Forgetful("x")])
    with pytest.raises(TypeError, match="a list of domains"):
        anfer.analyze(*model, domains=Dependence("x"))
    with pytest.raises(ZeroDivisionError, match="mine"):
        anfer.analyze(*model, domains=[Faulty("x")])
    with pytest.raises(TypeError, match=r"Unhashable\.transfer must return"):
        anfer.analyze(*model, domains=[Unhashable("x")])
    with pytest.raises(TypeError, match="an instance of"):
        anfer.analyze(*model, domains=[Dependence])


def test_a_refused_function_has_no_facts():
    def looked_up(k):
        return {0: 1, 1: 5}[k]

    domain = Dependence("k")
    assert anfer.analyze(looked_up, "i64", domains=[domain]).facts == ({},)
    result = anfer.walk(looked_up, "i64", domains=[domain])[0].result
    assert (result.is_reached, result.fact(domain)) == (False, domain.top())


def wide_program(width):
    builder = anfer.Builder()
    main = builder.graph("main")
    x, y = main.parameter("x", "f32[n]"), main.parameter("y", "f32[n]")
    results = []
    for at in range(width):
        inner = builder.graph(f"inner{at}", main)
        value = inner.parameter("value")
        for _ in range(40):
            value = inner.call("Add", value, y if at % 2 else np.float32(1))
        inner.returns(value)
        results.append(main.call(inner, x, name=f"sum{at}"))
    main.returns(main.call("tuple", *results))
    return builder.build(main)


def test_a_python_domain_on_many_threads():
    facts = anfer.Engine(threads=4).analyze(wide_program(100), domains=[Dependence("xy")]).facts[0]
    assert [facts[f"sum{at}"] for at in range(100)] == [{"x"}, {"x", "y"}] * 50


def test_walking():
    domain = Dependence("xy")
    main, _, inner = anfer.walk(wide_program(2), domains=[domain])
    gc.collect()
    call = main["sum1"]
    assert (call.kind, call.op, call.callee.name, call.callees) == (
        "application",
        None,
        "inner1",
        [inner],
    )
    assert call.operands == main.parameters[:1]
    assert call.users == [main.result]
    assert inner.result.type == anfer.Type("float32", ("n",))
    assert [each.kind for each in inner.nodes[0].operands] == ["parameter", "captured"]
    assert (main.result.fact(domain, 0), main.result.fact(domain)) == ({"x"}, {"x", "y"})
    with pytest.raises(anfer.Error, match="no item 2"):
        main.result.fact(domain, 2)
    with pytest.raises(KeyError):
        main["missing"]


def test_the_builder_quotes_its_source_and_refuses_strangers():
    builder = anfer.Builder()
    main = builder.graph("main")
    x = main.parameter("x", "f32[2, 3]")
    builder.at("a.mine", "é\nx @ x", 4, 5)
    main.returns(main.call("MatMul", x, x))
    (fault,) = anfer.analyze(builder.build(main)).diagnostics
    assert fault.text.startswith("a.mine:2:3: error")
    with pytest.raises(ValueError, match="another program"):
        builder.graph("next").call("Neg", x)
    with pytest.raises(anfer.Error, match="has no result"):
        builder.build(builder.graph("empty"))
