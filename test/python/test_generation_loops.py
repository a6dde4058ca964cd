"""ONNX Runtime's loops that generate tokens, around the smallest graphs that it accepts."""

import numpy as np
import onnx.parser
import pytest
from differential.check import evaluate, open_session

import anfer

VOCABULARY = 7
TABLE = f"<float[7, 7] table = {{{', '.join(str(at * 3 % 11) for at in range(49))}}}>"
LOGITS = "float[b, s, 7] logits"


def caches(*names):
    return ", ".join(f"float[b, 2, t, 4] {name}_0" for name in names)


DECODER_ONLY = f"""decoder = d (int32[b, s] input_ids, int32[b, s] position_ids,
    int32[b, t] attention_mask, float[2, b, 2, p, 4] past_0)
    => ({LOGITS}, float[2, b, 2, p, 4] present_0) {TABLE}
    {{ logits = Gather(table, input_ids) present_0 = Identity(past_0) }}"""


def encoder_and_decoder(inputs, mask):
    present = [f"present_{part}_{kind}" for kind in ("self", "cross") for part in ("key", "value")]
    past = [name.replace("present", "past") for name in present]
    return f"""
    encoder = e ({inputs}, int32[b, s] decoder_input_ids)
        => ({LOGITS}, float[b, s, 7] encoder_hidden_states, {caches(*present)}) {TABLE} {{
        logits = Gather(table, decoder_input_ids)
        encoder_hidden_states = Identity(logits)
        batch = Shape<end = 1>(logits)
        rest = Constant<value_ints = [2, 1, 4]>()
        shape = Concat<axis = 0>(batch, rest)
        {" ".join(f"{name}_0 = ConstantOfShape(shape)" for name in present)}
    }},
    decoder = d (int32[b, 1] input_ids, {mask} {caches(*past)})
        => ({LOGITS}, {caches(*present[:2])}) {TABLE} {{
        logits = Gather(table, input_ids)
        present_key_self_0 = Identity(past_key_self_0)
        present_value_self_0 = Identity(past_value_self_0)
    }}"""


MASK = "int32[b, n] encoder_attention_mask"
TEXT = encoder_and_decoder(f"int32[b, n] encoder_input_ids, {MASK}", MASK + ",")
SPEECH = encoder_and_decoder("float[b, 3, n] encoder_input_ids", "")
BEAMS = "(x, length, least, beams, returned, penalty"
STARTED = "decoder_start_token_id = 2"
# Inputs, outputs, the node, and the length of the prompt.
LOOPS = {
    "greedy": ("int32[batch, n] x", "y", f"GreedySearch<{DECODER_ONLY}, @>(x, length)", "n"),
    "sampling": ("int32[batch, n] x", "y", f"Sampling<{DECODER_ONLY}, @>(x, length)", "n"),
    "beams": ("int32[batch, n] x", "y, best, all", f"BeamSearch<{DECODER_ONLY}, @>{BEAMS})", "n"),
    "translation": (
        "int32[batch, n] x",
        "y, best, all",
        f"BeamSearch<{TEXT}, model_type = 1, {STARTED}, @>{BEAMS})",
        "1",
    ),
    "speech": (
        "float[batch, 3, n] x",
        "y, best, all",
        f"WhisperBeamSearch<{SPEECH}, {STARTED}, @>{BEAMS})",
        "1",
    ),
    "prompted speech": (
        "float[batch, 3, 5] x, int32[batch, n] prompt",
        'y, best, all, "", silence',
        f'WhisperBeamSearch<{SPEECH}, no_speech_token_id = 3, @>{BEAMS}, "", "", "", "", prompt)',
        "n",
    ),
}


def model_of(name, returned=2):
    inputs, outputs, node, _ = LOOPS[name]
    node = node.replace("@", f"eos_token_id = 6, pad_token_id = 0, vocab_size = {VOCABULARY}")
    names = [each for each in outputs.split(", ") if each != '""']
    typed = ", ".join(f"{'int32' if each == 'y' else 'float'}[] {each}" for each in names)
    return names, onnx.parser.parse_model(
        f"""<ir_version: 8, opset_import: ["" : 17, "com.microsoft" : 1]>
        g ({inputs}) => ({typed}) <int32[1] length = {{6}}, int32[1] least = {{1}},
            int32[1] beams = {{3}},
            int32[1] returned = {{{returned}}}, float[1] penalty = {{1}}>
        {{ {outputs} = com.microsoft.{node} }}"""
    )


def run(model, names, sizes):
    feed = {}
    for info in model.graph.input:
        kind = info.type.tensor_type
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in kind.shape.dim]
        feed[info.name] = np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return open_session(model.SerializeToString()).run(names, feed)


@pytest.mark.parametrize("name", LOOPS)
def test_shapes_and_requirements_are_those_of_runs(name):
    names, model = model_of(name)
    report = anfer.analyze(model)
    assert not report.diagnostics
    for batch, n in [(1, 1), (2, 3), (3, 4), (1, 6), (2, 7)]:
        sizes = {"batch": batch, "n": n}
        fits = evaluate(LOOPS[name][3], sizes) < 6
        assert all(evaluate(each.condition, sizes) for each in report.requirements) == fits
        if not fits:
            with pytest.raises(Exception, match="max_length"):
                run(model, names, sizes)
            continue
        for output, array in zip(names, run(model, names, sizes), strict=True):
            assert report[output].dtype == array.dtype.name
            assert tuple(evaluate(dim, sizes) for dim in report[output].shape) == array.shape


def test_no_more_sequences_are_returned_than_there_are_beams():
    names, model = model_of("beams", returned=4)
    with pytest.raises(Exception, match="num_return_sequences"):
        run(model, names, {"batch": 1, "n": 2})
    assert [each.code for each in anfer.analyze(model).diagnostics] == ["generation"]
