"""The corpus's scorer, on the standard's tests and on what ONNX Runtime's optimizers save."""

import contextlib
import importlib
import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import onnxruntime as ort
import pytest
from standard_tests import node_tests
from support import ANFER

FOLDER = os.environ.get("ANFER_CORPUS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="ANFER_CORPUS names no folder")
TOOLS = Path(FOLDER or ".").resolve().parent / "tools"
# The deep models repeat the layers of others.
MODELS = [path for path in sorted(Path(FOLDER or ".").glob("*.onnx")) if ".deep" not in path.name]
# The transformer optimizer's kinds of model, by the start of a file's name. Its kind "unet" writes
# operators that no CPU kernel runs.
KINDS = {"gpt2": ("gpt2.script", "llama", "mistral", "mixtral"), "bart": ("whisper",)}
KINDS |= {kind: (f"{kind}.", f"{kind}_") for kind in ("clip", "qwen3", "swin", "t5", "vit")}
# The optimizer's own inference takes up to a minute on each of these.
SLOW = ("detr", "mask_rcnn", "mixtral.dynamo", "swin", "vits", "yolo")


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(TOOLS)
    return importlib.import_module


def score(folder):
    """Fails if a value is wrong or under 99% are exact. Gives a row for each model."""
    rows = folder / "rows.json"
    command = [sys.executable, "-B", TOOLS / "score_shapes.py", folder, "--json", rows]
    command += ["--cmd", f"{ANFER} infer {{in}} -o {{out}}", "--min-exact", "99", "--show", "3"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    return json.loads(rows.read_text())


def test_the_standard_s_tests(tool, tmp_path):
    stored = Path(onnx.__file__).parent / "backend" / "test" / "data"
    conformance = tool("make_conformance")
    for suite in [node_tests(), *(stored / name for name in conformance.SUITES)]:
        for model in suite.glob("*/model.onnx"):
            conformance.convert(model.parent, tmp_path / f"{model.parent.name}.onnx")
    assert len(score(tmp_path)) > 1800


def at_the_highest_level(path, output):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.optimized_model_filepath = str(output)
    options.log_severity_level = 4
    ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    return onnx.load(output)


def by_the_transformer_optimizer(path, _output):
    from onnxruntime.transformers import optimizer

    kind = next((kind for kind, starts in KINDS.items() if path.name.startswith(starts)), "bert")
    options = optimizer.FusionOptions(kind)
    options.enable_shape_inference = not path.name.startswith(SLOW)
    return optimizer.optimize_model(
        str(path), kind, optimization_options=options, opt_level=0
    ).model


def feeds_that_run(record, model, feeds):
    """The transformer optimizer may narrow an input, or break the model for some sizes."""
    to_numpy = onnx.helper.tensor_dtype_to_np_dtype
    kinds = {each.name: to_numpy(each.type.tensor_type.elem_type) for each in model.graph.input}
    session = record.session(model.SerializeToString())
    for given in feeds:
        feed = {name: array.astype(kinds[name]) for name, array in given.items() if name in kinds}
        with contextlib.suppress(Exception):  # ONNX Runtime's errors share no narrower base class.
            session.run(None, feed)
            yield feed


def withheld(model):
    """How many shapes are known and not written, since ONNX Runtime would then compute wrongly."""
    norms = [node.attribute[0].s for node in model.graph.node if node.op_type == "Normalizer"]
    return norms.count(b"L2")


@pytest.mark.parametrize(
    ("rewrite", "most_broken"), [(at_the_highest_level, 0), (by_the_transformer_optimizer, 2)]
)
def test_every_model_as_the_runtime_saves_it(rewrite, most_broken, tool, tmp_path):
    record = tool("record")
    broken, excused = {}, {}
    for path in MODELS:
        try:
            model = rewrite(path, tmp_path / path.name)
            feeds = list(feeds_that_run(record, model, record.load_feeds(path)))
        except Exception as error:  # The optimizer failed, or wrote a model that does not load.
            broken[path.stem] = str(error)
            continue
        record.record(model, feeds, tmp_path / path.name)
        excused[path.stem] = withheld(model)
    assert len(broken) <= most_broken, broken
    for row in score(tmp_path):
        assert row["exact"] + excused[row["name"]] >= 0.99 * row["values"], row
