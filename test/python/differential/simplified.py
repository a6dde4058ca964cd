"""The same case through `simplify`, whose model must give the same outputs."""

import random

import numpy as np
import onnx

import anfer

PASSES = (
    "fold",
    "branches",
    "sizes",
    "idle",
    "layout",
    "arithmetic",
    "weights",
    "fusions",
    "ranges",
    "cse",
)


def random_budgets(chance):
    """Options under which a result may be less simple, or be refused at a limit, but not differ."""
    choices = {
        "max_growth": chance.choice([0, 8, 64]),
        "max_contexts": chance.choice([1, 2, 4]),
        "skip": chance.sample(PASSES, 2),
    }
    return {name: value for name, value in choices.items() if chance.random() < 0.15}


def checker_objection(model):
    """What onnx's full check says, if anything. It does not take outputs of unknown rank."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for output in model.graph.output:
        kind = output.type.WhichOneof("value")
        if kind is None or (
            kind == "tensor_type" and not output.type.tensor_type.HasField("shape")
        ):
            copy.graph.output.remove(output)
    try:
        onnx.checker.check_model(copy, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return f"the checker objects: {error}"
    return None


def simplify(g, model, seed, values):
    """The model, or None at a limit, and its outputs. Keeping only the last lets chains merge."""
    outputs = g.outputs[-1:] if seed % 2 else g.outputs
    options = {"no_assume": seed % 5 == 0, "values": values, **random_budgets(random.Random(seed))}
    try:
        return anfer.simplify(model, to_values=outputs, **options), outputs
    except anfer.Error as error:
        if "--max-" not in str(error):
            raise
        return None, outputs


def forget_shapes(graph):
    for info in (*graph.value_info, *graph.output):
        if info.type.HasField("tensor_type"):
            info.type.tensor_type.ClearField("shape")
    for node in graph.node:
        for attribute in node.attribute:
            forget_shapes(attribute.g)


def invalidity(model, rewritten):
    """The checker's objection to the rewritten model, unless it has one to the original too.

    The stated shapes are held against runs instead, with which onnx's own inference can disagree.
    """
    result = onnx.load_from_string(rewritten)
    forget_shapes(result.graph)
    objection = checker_objection(result)
    # ONNX Runtime makes an empty window, which the checker refuses once it sees the size.
    if (
        objection
        and "Window" not in objection
        and not checker_objection(onnx.load_from_string(model))
    ):
        yield objection


def same(want, got):
    if isinstance(want, list):
        return len(want) == len(got) and all(map(same, want, got))
    if not isinstance(want, np.ndarray):
        return want == got
    if want.dtype != got.dtype or want.shape != got.shape:
        return False
    if want.dtype.kind != "f":
        return np.array_equal(want, got)
    return np.allclose(got, want, rtol=1e-3, atol=1e-4, equal_nan=True)


def is_repeatable(text, feed):
    """On an empty operand, some of ONNX Runtime's operators read memory that nothing wrote."""
    has_empty = any(array.size == 0 for array in feed.values())
    unsteady = ["Random", "Bernoulli", "Multinomial"] + [
        "LSTM",
        "GRU",
        "RNN",
        "MatMulInteger",
    ] * has_empty
    return not any(word in text for word in unsteady)


def differences(open_session, outputs, feed, results, text):
    """How the simplified model's run differs from the original's."""
    try:
        session = open_session()
        given = {each.name: feed[each.name] for each in session.get_inputs()}
        values = session.run(outputs, given)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        yield f"the simplified model fails: {error}"
        return
    for name, value in zip(outputs, values, strict=True):
        # After no trip, what a Loop collects has the sizes that the runtime's own inference finds.
        if "Loop" in text and getattr(value, "size", 1) == 0 == results[name].size:
            continue
        if is_repeatable(text, feed) and not same(results[name], value):
            yield f"simplified, {name} is {value} and not {results[name]}"
