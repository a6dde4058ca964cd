"""What `jit` promises besides the right numbers, and what it refuses."""

import gc
import inspect
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import agrees

import anfer


@anfer.jit
def affine(x, scale=2.0, *, shift=0):
    return x * scale + shift


def test_only_new_types_and_ranks_are_compiled():
    function = anfer.jit(affine)
    for size, scale in ((1, 1.0), (5, -3.5), (0, 2.0)):
        np.testing.assert_array_equal(function(np.ones(size), scale), np.full(size, scale))
    assert function.compilations == 1
    function(np.ones((2, 2)), 1.0)
    function(np.ones(2, np.float32), 1.0)
    assert function(2, shift=1) == 5.0
    assert function.compilations == 4


def test_arrays_cross_without_copies():
    x = np.arange(1 << 16, dtype=np.float64).reshape(-1, 4)
    same, row, copy = anfer.jit(lambda x: (x, x[3], x.copy()))(x)
    assert np.shares_memory(same, x) and np.shares_memory(row, x) and not np.shares_memory(copy, x)
    assert anfer.jit(lambda x: x.sum()).peak_bytes(x) < 100
    doubled = anfer.jit(lambda x: x + x)
    assert doubled.peak_bytes(x) == x.nbytes and not doubled(x).flags.owndata


def test_results_are_the_callers_to_change():
    function = anfer.jit(lambda: (np.zeros(3), np.zeros(3), np.array([1.0, 2.0])))
    for result in function():
        result += 5
    assert [each.tolist() for each in function()] == [[0, 0, 0], [0, 0, 0], [1, 2]]


def test_any_layout_of_an_array_is_taken():
    x = np.arange(12.0).reshape(3, 4)
    frozen = x.copy()
    frozen.flags.writeable = False
    for given in (
        x.T,
        x[::-1, ::2],
        x.astype(">f8"),
        frozen,
        np.broadcast_to(x, (2, 3, 4)),
        np.array(2.0),
    ):
        np.testing.assert_array_equal(affine(given), given * 2)


def test_filling_an_array_makes_no_copies():
    def squares(n):
        out = np.zeros(n)
        for i in range(n):
            if i % 2:
                out[i] = i * i
        return out

    assert anfer.jit(squares).peak_bytes(10_000) < 1.1 * 80_000


RATE, WEIGHTS, SETTINGS = 2, np.ones(2), {"shift": 1}


def test_changes_to_globals_are_seen(monkeypatch):
    function = anfer.jit(lambda x: x * RATE + WEIGHTS.sum() + SETTINGS["shift"])
    assert function(1.0) == 5
    monkeypatch.setitem(globals(), "RATE", 10)
    assert function(1.0) == 13
    monkeypatch.setitem(SETTINGS, "shift", 0)
    assert function(1.0) == 12
    monkeypatch.setitem(globals(), "WEIGHTS", np.ones(2))
    function(1.0)
    WEIGHTS[0] = 4
    assert function(1.0) == 15


def test_an_argument_that_decides_a_type_is_fixed():
    def total(x, axis, both):
        return (x.sum(axis), x.max()) if both else x.sum(axis)

    x = np.arange(6.0).reshape(2, 3)
    agrees(total, (x, 0, True), (x, 1, False), (x, 1, True))


def test_loops_over_constants_are_unrolled_where_types_need_it():
    def shrink(x):
        kept = ()
        for axis in range(x.ndim - 1, 0, -1):
            x = x.sum(axis)
            kept += (x,)
        return kept

    agrees(shrink, (np.ones((2, 3, 4, 2)),))


def test_a_sum_from_zero_is_an_array_once_anything_is_added():
    def centre(m, reads):
        total = 0
        for row in m:
            total = total + row
        half = total / 2 + 1
        return (half @ half + half[0]) * half if reads else half

    compiled = anfer.jit(centre)
    agrees(centre, (np.eye(3), True), (np.eye(3), False))
    assert compiled(np.ones((0, 3)), False) == 1
    with pytest.raises(anfer.Error):
        compiled(np.ones((0, 3)), True)


def test_local_functions_may_call_each_other_and_use_later_variables():
    def parity(n):
        def even(k):
            return True if k == 0 else odd(k - step)

        odd = lambda k: False if k == 0 else even(k - step)  # noqa: E731
        step = 1
        return even(n), list(map(odd, (1, 2)))

    agrees(parity, (10,), (7,))


def test_lambdas_of_one_line_are_told_apart():
    first, second = (lambda x: x + 1), (lambda x: lambda x=x: x * 3)
    assert (anfer.jit(first)(2), anfer.jit(second(2))()) == (3, 6)


def test_methods_are_compiled():
    class Model:
        def __init__(self):
            self.w = np.ones(2)

        @anfer.jit
        def forward(self, x):
            return self.w @ x

    model = Model()
    model.w = model.w * 3
    assert model.forward(np.ones(2)) == 6


def test_print_writes_what_python_does():
    def report(x, n):
        print("a", n, x, x[0], (x[0], n / 2, [True, None]), {"k": x > 0}, end="!\n")
        print(
            f"{n:03d} {x[0]!r} {x.sum():>{n}.1f} {{}}",
            f"{n} {x.shape}",
            "n=" + str(n),
        )

    agrees(report, (np.array([1.5, -2.0]), 7))


def test_it_pickles_and_runs_on_many_threads():
    assert pickle.loads(pickle.dumps(affine)) is affine
    function = pickle.loads(pickle.dumps(anfer.grad(affine)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(function, [1.0] * 40, map(float, range(40)))) == list(range(40))


def test_an_endless_loop_can_be_interrupted():
    def spin(n):
        while n != 0:
            n = n % 7 + 1
        return n

    function = anfer.jit(spin)
    function(0)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            function(1)
    finally:
        signal.signal(signal.SIGALRM, previous)


def refused(*arguments, code):
    """The error must stand at the line that ends in `# here`."""

    def check(function):
        lines, first = inspect.getsourcelines(function)
        line = first + next(at for at, text in enumerate(lines) if text.rstrip().endswith("# here"))

        def test():
            with pytest.raises(anfer.Error) as caught:
                anfer.jit(function)(*arguments)
            assert str(caught.value).startswith(f"{__file__}:{line}:"), str(caught.value)
            assert (
                isinstance(caught.value, code)
                if isinstance(code, type)
                else caught.value.code == code
            )

        return test

    return check


ONES = np.ones((2, 2))


@refused(1, code="unsupported")
def test_try(x):
    try:  # here
        return 1 // x
    finally:
        pass


@refused(ONES, code="unsupported")
def test_a_function_that_is_not_in_the_table(x):
    return np.fft.fft(x)  # here


@refused(ONES, code="unsupported")
def test_an_undefined_name(x):
    return x + globals  # here


@refused(ONES, code=TypeError)
def test_a_keyword_that_is_not_supported(x):
    return np.sum(x, where=x > 0)  # here


@refused(1, code=TypeError)
def test_a_call_with_too_many_arguments(x):
    return affine(x, 1, 2)  # here


@refused(1.0, code="rebound-capture")
def test_a_named_closure_after_a_rebinding(x):
    def get():
        return x

    x = x + 1
    return get()  # here


@refused(3, code="rebound-capture")
def test_closures_over_a_loop_variable(n):
    made = []
    for k in range(n):
        made.append(lambda: k)  # noqa: B023  # here
    return made[0]()


@refused(1.0, code="rebound-capture")
def test_a_passed_closure_after_a_rebinding_in_a_branch(x):
    holder = (lambda: x, 1)
    if x > 0:
        x += 1
    return holder[0]()  # here


@refused(1.0, code="rebound-capture")
def test_a_closure_that_another_made(x):
    def make():
        return lambda: x

    made = make()
    x = 2.0
    return made()  # here


@refused(1.0, code="rebound-capture")
def test_a_named_closure_that_was_put_away(x):
    def get():
        return x

    kept = [get]
    x = 2.0
    return kept[0]()  # here


@refused(1.0, code="rebound-capture")
def test_a_closure_made_while_its_variable_is_assigned(x):
    x, get = 2.0, [lambda: x for _ in range(1)]
    return get[0]()  # here


@refused(2, code="shared-mutation")
def test_changing_a_row_that_is_repeated(n):
    grid = [[0] * n] * n
    grid[0][0] = 1  # here
    return grid


@refused(code="unsupported")
def test_a_change_to_a_constant_that_would_be_lost():
    settings = {"a": 1}
    settings.setdefault("b", 2)  # here
    return settings


@refused(ONES, code="cannot-join")
def test_two_types_for_one_value(x):
    return x if x.sum() > 0 else (x, x)  # here


@refused(2**40, code=OverflowError)
def test_overflow(n):
    return n * n  # here


@refused(0, code=ZeroDivisionError)
def test_division_by_zero(n):
    return 1 / n  # here


@refused(ONES, 2, code=IndexError)
def test_an_index_out_of_range(x, n):
    return x[0, n]  # here


@refused(ONES, np.ones(3), code=ValueError)
def test_shapes_that_do_not_broadcast(x, y):
    x + y  # here


@refused(ONES[:0], code=ValueError)
def test_the_maximum_of_nothing(x):
    return x.max()  # here


@refused(-1, code=AssertionError)
def test_an_assertion(n):
    assert n > 0, "n must be positive"  # here
    return n


@refused(-1, code=KeyError)
def test_raise(n):
    if n < 0:
        raise KeyError(f"{n} is negative")  # here
    return n


@refused(0, code=UnboundLocalError)
def test_a_variable_that_no_trip_assigned(n):
    for k in range(n):
        last = k
    return last  # here


def test_a_function_without_source_is_refused():
    with pytest.raises(anfer.Error, match="source"):
        anfer.jit(eval("lambda x: x"))(1)


def test_a_command_lines_own_source_is_found():
    program = "import anfer; print(anfer.jit(lambda x: x + 1)(2))"
    assert (
        subprocess.check_output([sys.executable, "-B", "-c", program, "more"], text=True) == "3\n"
    )


def dense(x, w):
    return np.maximum(x @ w, 0)


def head(x, layers):
    for w in layers:
        if len(x) > 0:
            x = dense(x, w)
    return x


def test_analyze_gives_shapes_and_requirements_without_running():
    def patches(image, size):
        h, w = image.shape
        for _ in range(2):
            image = np.concatenate([image, image[:1]])
        assert w >= size
        return image[:h].reshape(h // size, size, w // size, size).mean((1, 3)), image

    report = anfer.analyze(patches, "f32[h, w]", 4)
    first, second = report.outputs["result"].items
    assert first == anfer.Type("float32", ("h // 4", "w // 4"))
    assert report.evaluate(second.shape[0], {"h": 8, "w": 4}) == 10
    assert not report.violated({"h": 8, "w": 4})
    assert report.violated({"h": 9, "w": 4}) and report.violated({"h": 8, "w": 0})


def test_analyze_shows_a_mismatch_with_the_call_chain():
    report = anfer.analyze(
        lambda x, ws: head(x, ws), "f32[4, 768]", ["f32[768, 64]", "f32[512, 10]"]
    )
    (error,) = report.diagnostics
    lines = [line for line in error.text.splitlines() if line.startswith(__file__)]
    assert not report.ok and f":{dense.__code__.co_firstlineno + 1}:23: error: " in lines[0]
    assert "64" in error.message and "512" in error.message
    calls = [line.partition("note: ")[2] for line in lines if line.endswith("called here")]
    assert calls[0] == "in dense(x: f32[4, 64], w: f32[512, 10]), called here"
    assert [each.partition("(")[0] for each in calls] == ["in dense", "in head", "in <lambda>"]


def test_a_back_end_of_ones_own_gets_segments():
    class Adder:
        def supports(self, operator, operands):
            return operator.name == "Add" and operands[0].dtype == "float64"

        def convert(self, segment):
            def run(inputs):
                values = [*inputs, *segment.constants]
                for step in segment.steps:
                    values.append(sum(values[at] for at in step.operands) + 100)
                return [values[at] for at in segment.outputs]

            return run

    function = anfer.jit(lambda x: (x + 1 + x) * 2, backend=Adder())
    assert function(np.ones(2)).tolist() == [406, 406]
    assert function(np.ones(2, np.float32)).tolist() == [6, 6]
    with pytest.raises(ValueError, match="native"):
        anfer.jit(affine, backend="other")


@pytest.mark.parametrize("collects", [True, False])
def test_compiling_leaves_the_collector_as_it_was(collects):
    (gc.enable if collects else gc.disable)()
    try:
        anfer.jit(lambda x: x + 1)(1)
        with pytest.raises(anfer.Error):
            anfer.jit(lambda x: {x})(1)
        assert gc.isenabled() == collects
    finally:
        gc.enable()


def test_onnxruntime_runs_the_segments(monkeypatch):
    import onnxruntime

    runs, run = [], onnxruntime.InferenceSession.run
    monkeypatch.setattr(
        onnxruntime.InferenceSession, "run", lambda *given: runs.append(1) or run(*given)
    )
    agrees(head, (ONES, [ONES] * 3), backend="onnxruntime")
    assert len(runs) == 3
