"""The same case through `simplify`, whose model must give the same outputs."""

import numpy as np

import anfer


def simplify(g, model, seed):
    """The model and its outputs. Keeping only the last lets chains of nodes merge."""
    outputs = g.outputs[-1:] if seed % 2 else g.outputs
    return anfer.simplify(model, to_values=outputs, no_assume=seed % 5 == 0), outputs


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
    """On an empty operand, ONNX Runtime's recurrent operators read memory that nothing wrote."""
    has_empty = any(array.size == 0 for array in feed.values())
    unsteady = ["Random", "Bernoulli", "Multinomial"] + ["LSTM", "GRU", "RNN"] * has_empty
    return not any(word in text for word in unsteady)


def differences(session, outputs, feed, results, text):
    """How the simplified model's run differs from the original's."""
    try:
        given = {each.name: feed[each.name] for each in session.get_inputs()}
        values = session.run(outputs, given)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        yield f"the simplified model fails: {error}"
        return
    for name, value in zip(outputs, values, strict=True):
        if is_repeatable(text, feed) and not same(results[name], value):
            yield f"simplified, {name} is {value} and not {results[name]}"
