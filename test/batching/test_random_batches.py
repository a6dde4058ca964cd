"""Random models: a proof of independence holds in runs, and an unfrozen model gives the same rows.

ANFER_MODELS and ANFER_FIRST_SEED try others.
"""

import os
from collections import Counter

import numpy as np
import onnx.parser
from by_rows import are_close, are_joined, drawn, rows_of, run
from differential.__main__ import run as run_in_children
from differential.check import make_graph

import anfer

FIRST = int(os.environ.get("ANFER_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ANFER_MODELS", "2000")))


def case(seed):
    """A graph with its last value as the output, the batch's name, and its axis in each input."""
    g = make_graph(seed)
    g.outputs = g.outputs[-1:]
    names = [dim for _, dims in g.inputs.values() for dim in dims if isinstance(dim, str)]
    batch = names[0] if names and g.chance(0.7) else g.pick("a", "b", "c")
    if any(dims.count(batch) > 1 for _, dims in g.inputs.values()):
        return g, batch, {}
    return (
        g,
        batch,
        {name: dims.index(batch) for name, (_, dims) in g.inputs.items() if batch in dims},
    )


def frozen_at(g, sizes):
    model = onnx.parser.parse_model(g.text())
    for declared in model.graph.input:
        for dim in declared.type.tensor_type.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = sizes[dim.dim_param]
    return model


def tensors(made, feeds):
    """The output for each feed, or None unless all are tensors with elements."""
    try:
        results = [next(iter(run(made, feed).values())) for feed in feeds]
    except Exception:  # ONNX Runtime's errors share no narrower base class.
        return None
    return results if all(isinstance(x, np.ndarray) and x.size for x in results) else None


def other_sizes(g):
    same = g.pick(2, 3, 4, 6)
    return {name: g.pick(same, same, same, 1, 2) for name in "abc"}


def counted(check):
    counts = Counter()
    assert "\n\n".join(run_in_children(SEEDS, counts, check)) == ""
    print(counts)
    return counts


def check_proof(seed, counts, entering_runtime):
    g, batch, axes = case(seed)
    model = frozen_at(g, {})
    try:
        verdict = anfer.batchable(model, batch, no_assume=True)
    except anfer.Error:
        return None
    counts["proved" if verdict else "not proved"] += 1
    entering_runtime()
    for count in (2, 3) if verdict and axes else ():
        sizes = other_sizes(g) | {batch: count}
        feed = drawn(model, sizes, seed)
        if results := tensors(model, [feed, *rows_of(feed, axes, count)]):
            counts["compared"] += 1
            if not are_joined(results[1:], results[0], *verdict.outputs.values()):
                return f"seed {seed} mixes rows at {sizes}\n{g.text()}"
    return None


def test_proved_rows_are_independent():
    counts = counted(check_proof)
    assert min(counts["compared"], counts["not proved"]) > len(SEEDS) // 8


def cuts_of(whole, count):
    """Each way to see the array as some factor, then the parts, then a rest, or as shared."""
    yield [whole] * count
    for axis, size in enumerate(whole.shape):
        for outer in range(1, size + 1):
            if size % (outer * count) == 0:
                yield np.split(whole.reshape(*whole.shape[:axis], outer, -1), count, -1)


def check_unfreezing(seed, counts, entering_runtime):
    g, batch, axes = case(seed)
    if not axes:
        return None
    rows = g.pick(1, 1, 2, 3)
    sizes = other_sizes(g) | {batch: rows}
    # Now and then one size stays dynamic.
    kept = g.maybe(g.pick(*(name for name in "abc" if name != batch)), 0.3)
    model = frozen_at(g, {name: size for name, size in sizes.items() if name != kept})
    if not anfer.analyze(model).ok:
        return None
    free = [f"{name}:{axis}=batch" for name, axis in axes.items()]
    shared = [name for name in g.inputs if name not in axes]
    try:
        unfrozen = anfer.unfreeze(model, shared=shared, free=free, no_assume=bool(kept))
    except anfer.Error as error:
        unfrozen = error
    entering_runtime()
    feed = drawn(frozen_at(g, {}), sizes | {batch: 3 * rows}, seed)
    if not (wanted := tensors(model, rows_of(feed, axes, 3))):
        return None
    if isinstance(unfrozen, anfer.Error):
        counts[unfrozen.code] += 1
        is_expected = unfrozen.code in ("rows-mix", "ragged-rows", "old-opset")
        return None if is_expected else f"seed {seed} at {sizes}: {unfrozen}\n{g.text()}"
    counts["looped" if unfrozen.looped else "batched"] += 1
    got = tensors(unfrozen.model, [feed, rows_of(feed, axes, 3 * rows)[0]])
    for parts in cuts_of(got[0], 3) if got else ():
        pairs = zip(parts, wanted, strict=True)
        if all(a.size == b.size and are_close(a.reshape(b.shape), b) for a, b in pairs):
            return None
    return f"seed {seed} {'differs' if got else 'fails'} at {sizes} but {kept}\n{g.text()}"


def test_unfrozen_models_give_each_row_its_own_result():
    assert counted(check_unfreezing)["batched"] > len(SEEDS) // 8


def check_freeing(seed, counts, entering_runtime):
    g, freed, axes = case(seed)
    sizes = {name: g.pick(1, 2, 3, 4, 6, 6, 12) for name in "abc"}
    model = frozen_at(g, sizes)
    if not axes or not anfer.analyze(model).ok:
        return None
    free = [f"{name}:{axis}={freed}" for name, axis in axes.items()]
    try:
        unfrozen = anfer.unfreeze(model, shared=list(g.inputs), free=free)
    except anfer.Error as error:
        unfrozen = error
    entering_runtime()
    feed = drawn(model, seed=seed)
    if not (wanted := tensors(model, [feed])):
        return None
    if isinstance(unfrozen, anfer.Error):
        counts[unfrozen.code] += 1
        is_expected = unfrozen.code in ("size-baked-in", "old-opset", "unsupported")
        return None if is_expected else f"seed {seed} at {sizes}: {unfrozen}\n{g.text()}"
    counts["freed"] += 1
    got = tensors(unfrozen.model, [feed])
    if got and are_close(*got, *wanted):
        return None
    return f"seed {seed} {'differs' if got else 'fails'} at {sizes}, {freed} freed\n{g.text()}"


def test_a_freed_model_is_the_same_at_the_frozen_sizes():
    assert counted(check_freeing)["freed"] > len(SEEDS) // 8
