"""ONNX Runtime's own operators with one size changed: what anfer refuses, the runtime refuses."""

import faulthandler
import itertools
import os
import pickle
from collections import Counter

import numpy as np
import onnx.parser
import pytest
from differential.check import contradictions, evaluate, open_session
from test_runtime_operators import (
    BLOCKED,
    BLOCKED_CASES,
    DATA_DEPENDENT_CASES,
    HAS_BLOCKS,
    MICROSOFT,
    RUNTIME_CASES,
    Case,
    name_of,
)

import anfer

SIZES = {"b": 2, "n": 1, "p": 4}
CASES = [(text, MICROSOFT) for text in RUNTIME_CASES + DATA_DEPENDENT_CASES]
CASES += [(text, BLOCKED) for text in BLOCKED_CASES if HAS_BLOCKS]


def changed(shapes):
    """The shapes with one size, or one rank, changed."""
    for at, shape in enumerate(shapes):
        others = [[1, *shape], [*shape, 1], shape[1:]]
        for axis, size in enumerate(shape):
            for new in sorted({1, size + 1, 2 * size} - {size}):
                others.append([*shape[:axis], new, *shape[axis + 1 :]])
        for other in others:
            yield [*shapes[:at], other, *shapes[at + 1 :]]


def run_apart(session, names, feeds):
    """The results of each run, or None if it fails. Some kernels crash, so a child runs them."""
    outcomes = []
    while len(outcomes) < len(feeds):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                faulthandler.disable()
                with open(writing, "wb", buffering=0) as pipe:
                    for feed in feeds[len(outcomes) :]:
                        pipe.write(pickle.dumps(results_of(session, names, feed)))
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            while pipe.peek():
                outcomes.append(pickle.load(pipe))
        os.waitpid(child, 0)
        outcomes += [None] * (len(outcomes) < len(feeds))
    return outcomes


def results_of(session, names, feed):
    try:
        return dict(zip(names, session.run(names, feed), strict=True))
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        return None


def compare(case, sizes):
    """Yields each changed set of shapes, anfer's report, and the runtime's results."""
    kinds = [(kind, name) for kind, _, name in case.declared]
    # The schema of MatMulNBits insists on the shape of a bias.
    unranked = case.model(
        ", ".join(f"{kind}[] {name}" for kind, name in kinds).replace("[] c6", "[6] c6")
    )
    session = open_session(unranked.SerializeToString())
    variants = list(changed(case.shapes(sizes)))
    outcomes = run_apart(session, case.outputs, [case.feed(each, sizes) for each in variants])
    for shapes, results in zip(variants, outcomes, strict=True):
        pairs = zip(kinds, shapes, strict=True)
        inputs = ", ".join(f"{kind}{shape or ''} {name}" for (kind, name), shape in pairs)
        yield inputs, anfer.analyze(case.model(inputs)), results


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("text", "domain"), CASES, ids=[name_of(text) for text, _ in CASES])
def test_no_run_contradicts_a_requirement(text, domain):
    faults = [
        f"{inputs}: {fault}"
        for inputs, report, results in compare(Case(text, domain), SIZES)
        if results is not None
        for fault in contradictions(report, {}, results, Counter())
    ]
    assert not faults, "\n".join(faults)


def test_grouped_attention_accepts_just_the_lengths_that_run():
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
        g (float[b, n, 32] q, float[b, m, 16] k, float[b, 1, p, 16] old, int32[b] last,
           float[total] mask, float[5, 8] table) => (y) {
            size = Size(mask)
            length = Cast<to = 6>(size)
            y, nk, nv = com.microsoft.GroupQueryAttention
                <num_heads = 2, kv_num_heads = 1, do_rotary = 1>
                (q, k, k, old, old, last, length, table, table)
        }"""
    )
    report = anfer.analyze(model)
    grid = list(itertools.product((1, 2), (1, 2), (0, 1, 2), (0, 1, 4, 6), range(2, 8)))
    feeds = [
        {
            "q": np.ones((b, n, 32), np.float32),
            "k": np.ones((b, m, 16), np.float32),
            "old": np.ones((b, 1, p, 16), np.float32),
            "last": np.full(b, total - 1, np.int32),
            "mask": np.ones(total, np.float32),
            "table": np.ones((5, 8), np.float32),
        }
        for b, n, m, p, total in grid
    ]
    outcomes = run_apart(open_session(model.SerializeToString()), ["y"], feeds)
    assert any(outcomes)
    for numbers, results in zip(grid, outcomes, strict=True):
        sizes = dict(zip(("b", "n", "m", "p", "total"), numbers, strict=True))
        is_accepted = all(evaluate(each.condition, sizes) for each in report.requirements)
        assert is_accepted == (results is not None), sizes
