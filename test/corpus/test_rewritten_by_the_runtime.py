"""Real models, as ONNX Runtime's optimizer and quantizer rewrite them into its own operators."""

import os
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime as ort
import pytest
from differential.check import contradictions, open_session
from onnxruntime import quantization
from test_corpus import feeds_of

import anfer

FOLDER = os.environ.get("ANFER_CORPUS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="ANFER_CORPUS names no folder")


def optimized(path, output):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(output)
    options.log_severity_level = 4
    ort.InferenceSession(path, options)


def quantized_dynamically(path, output):
    quantization.quantize_dynamic(path, output, weight_type=quantization.QuantType.QUInt8)
    optimized(output, output)


def quantized_statically(path, output):
    class Reader(quantization.CalibrationDataReader):
        feeds = iter(feeds_of(path)[:1])

        def get_next(self):
            return next(self.feeds, None)

    kind = quantization.QuantType.QUInt8
    quantization.quantize_static(
        path,
        output,
        Reader(),
        quantization.QuantFormat.QOperator,
        activation_type=kind,
        weight_type=kind,
    )


CASES = {
    optimized: "bert.script bert.dynamo gpt2.script llama.dynamo clip.script vit.script "
    "whisper_encoder.script wav2vec2.script resnet.script mobilenet_v3_qdq.quantizer",
    quantized_dynamically: "bert.script t5_encoder.script crnn.script",
    quantized_statically: "resnet.script mobilenet_v3.script unet.script yolo.script vit.script",
}


@pytest.mark.parametrize(
    ("rewrite", "name"), [(key, name) for key, names in CASES.items() for name in names.split()]
)
def test_every_value_has_the_stated_shape(rewrite, name, tmp_path):
    path = Path(FOLDER) / f"{name}.onnx"
    rewrite(path, tmp_path / "rewritten.onnx")
    model = onnx.load(tmp_path / "rewritten.onnx")
    assert any(node.domain == "com.microsoft" for node in model.graph.node)
    del model.graph.value_info[:]
    report = anfer.analyze(model)
    assert report.ok
    assert "unknown-operator" not in {each.code for each in report.diagnostics}
    assert not report.unknowns
    assert all(each.shape is not None for each in report.values.values())

    names = list(report.values)
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(model.SerializeToString())
    counts = Counter()
    for feed in feeds_of(path):
        pairs = [zip(report[key].shape, x.shape, strict=True) for key, x in feed.items()]
        sizes = {dim: size for pair in pairs for dim, size in pair if isinstance(dim, str)}
        results = dict(zip(names, session.run(names, feed), strict=True))
        assert not list(contradictions(report, sizes, results, counts))
    assert counts["runs checked"] > 0
