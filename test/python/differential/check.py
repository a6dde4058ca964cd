"""One case: make a model, ask anfer about it, and run it at several sizes."""

import functools
from collections import Counter

import numpy as np
import onnx.parser
import onnxruntime as ort

import anfer

from . import simplified
from .chains import STEPS
from .graph import NAMES, Graph
from .operators import OPERATORS

RUNS = 4
DTYPES = {"float": np.float32, "bool": np.bool_}
FUNCTIONS = {
    "__builtins__": {},
    "min": min,
    "max": max,
    "broadcast": lambda *sizes: next((size for size in sizes if size != 1), 1),
}


def make_graph(seed):
    g = Graph(seed)
    if g.chance(0.2):
        first, make = g.pick(*OPERATORS)
        g.opset = max(g.opset, first)
        make(g)
        return g
    x = g.input(g.dims(g.between(1, 4)))
    for _ in range(g.pick(1, 1, 2, 2, 3)):
        x = g.pick(*STEPS)(g, x)
        if not x.rank:
            break
    if not g.outputs:
        g.node("Relu", x)
    return g


def make_sizes(g, run):
    """Equal sizes meet most requirements; 0 and 1 break most guesses."""
    if run == 0:
        return dict.fromkeys(NAMES, g.pick(2, 3, 4, 6))
    return {name: g.pick(0, 1, 1, 2, 3) if run < 3 else g.between(1, 9) for name in NAMES}


@functools.lru_cache(maxsize=16384)
def filled(pattern, kind, shape):
    return np.resize(np.array(pattern).astype(DTYPES.get(kind, kind)), shape)


def make_feed(g, sizes):
    feed = {}
    for name, (kind, dims) in g.inputs.items():
        shape = [sizes.get(dim, dim) for dim in dims]
        pattern = [g.between(-1, 3)] if dims == (1,) else [g.between(0, 1), 0, 1]
        feed[name] = filled(tuple(pattern), kind, tuple(shape))
    return feed


@functools.cache
def session_options():
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = options.enable_mem_reuse = options.enable_cpu_mem_arena = False
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    ort.set_default_logger_severity(4)
    return options


@functools.lru_cache(maxsize=4096)
def compiled(formula):
    return compile(formula, "formula", "eval")


def evaluate(formula, sizes):
    """None if it mentions a name that has no value in this run."""
    if not isinstance(formula, str):
        return formula
    try:
        return eval(compiled(formula), FUNCTIONS, sizes)
    except NameError:
        return None
    except ZeroDivisionError:
        return False if any(sign in formula for sign in "=<>") else -1


def breaks_the_specification(g, values):
    """ONNX Runtime skips the empty operands of a concatenation, whatever their other sizes."""
    for operands, axis in g.concatenations:
        given = [values[name] for name in operands if name in values]
        shapes = [
            list(x.shape) for each in given for x in (each if isinstance(each, list) else [each])
        ]
        for shape in shapes if axis is not None else ():
            shape[axis] = 0
        if any(shape != shapes[0] for shape in shapes):
            return True
    return False


def contradictions(report, sizes, results, counts):
    """What a successful run shows to be false."""
    known = dict(sizes)
    for name, array in results.items():
        for dim, size in zip(report[name].shape or (), array.shape, strict=False):
            if isinstance(dim, str) and dim.isidentifier():
                known.setdefault(dim, size)
    if not all(evaluate(each.condition, known) for each in report.assumptions):
        counts["runs outside the assumptions"] += 1
        return
    counts["runs checked"] += 1
    for each in report.diagnostics:
        if each.severity == "error" or each.code == "no-accepted-size":
            yield f"refused: {each.message}"
            return
    for each in report.requirements:
        if evaluate(each.condition, sizes) is False:
            yield f"requires {each.condition}"
    for each in report.unknowns:
        low, size, high = (evaluate(x, known) for x in (each.bounds[0], each.name, each.bounds[1]))
        if size is not None and (size < (low or 0) or (high is not None and size > high)):
            yield f"{each.name} is {size}, outside {each.bounds}"
    for name, array in results.items():
        dtype, shape = report[name].dtype, report[name].shape
        if dtype not in (None, "string" if array.dtype == object else array.dtype.name):
            yield f"{name} is {array.dtype}, not {dtype}"
        if shape is None:
            continue
        counts["sizes checked"] += len(shape)
        if shape == array.shape:
            continue
        claimed = [evaluate(dim, known) for dim in shape]
        if len(shape) != array.ndim or any(
            a not in (None, b) for a, b in zip(claimed, array.shape, strict=True)
        ):
            yield f"{name} has shape {list(array.shape)}, not {shape}"


@functools.lru_cache(maxsize=2)
def open_session(model):
    providers = ["CPUExecutionProvider"]
    return ort.InferenceSession(model, session_options(), providers, enable_fallback=False)


def check(seed, counts: Counter, entering_runtime=lambda: None, simplifies=False):
    """The first fault that this seed's case shows, or None."""
    g = make_graph(seed)
    model = onnx.parser.parse_model(g.text()).SerializeToString()
    report = anfer.analyze(model, no_assume=seed % 5 == 0)
    entering_runtime()
    try:
        session = open_session(model)
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        counts["models that the runtime refused"] += 1
        return None
    simpler = {}
    for run in range(RUNS):
        sizes = make_sizes(g, run)
        feed = make_feed(g, sizes)
        try:
            results = dict(zip(g.outputs, session.run(g.outputs, feed), strict=True))
        except Exception:
            counts["runs that failed"] += 1
            continue
        if breaks_the_specification(g, feed | results):
            counts["runs that the specification forbids"] += 1
            continue
        tensors = {name: x for name, x in results.items() if isinstance(x, np.ndarray)}
        checked = counts["runs checked"]
        faults = list(contradictions(report, sizes, tensors, counts))
        if simplifies and not faults and counts["runs checked"] > checked:
            # With its inputs fixed, a whole case is folded.
            fixes = run == seed % RUNS and seed % 3 == 0
            if fixes not in simpler:
                simpler[fixes] = simplified.simplify(g, model, seed, feed if fixes else {})
                faults += simplified.invalidity(model, simpler[fixes][0] or model)
            rewritten, outputs = simpler[fixes]
            if rewritten:
                opener = functools.partial(open_session, rewritten)
                faults += simplified.differences(opener, outputs, feed, results, g.text())
                counts["folded runs compared" if fixes else "simplified runs compared"] += 1
        if faults:
            return f"seed {seed}, at {sizes}: {faults[0]}\n{g.text()}"
    return None
