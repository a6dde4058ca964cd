"""Real models, from the folder that ANFER_CORPUS names, run as they do in ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import run_in_anfer, run_in_onnxruntime

FOLDER = os.environ.get("ANFER_CORPUS")
MODELS = sorted(Path(FOLDER).glob("*.onnx")) if FOLDER else []
WITHOUT_KERNELS = {"LSTM", "GRU", "NonMaxSuppression", "RoiAlign", "ZipMap"}


def feeds_of(path):
    feeds = {}
    with np.load(path.with_suffix(".feeds.npz")) as stored:
        for key in stored.files:
            run, name = key.split("/", 1)
            feeds.setdefault(run, {})[name] = stored[key]
    return list(feeds.values())


@pytest.mark.parametrize("path", MODELS, ids=[path.stem for path in MODELS])
def test_outputs_and_every_stated_shape_hold(path, tmp_path):
    model = onnx.load(path)
    operators = {node.op_type for node in model.graph.node}
    feeds = feeds_of(path)
    if operators & WITHOUT_KERNELS:
        assert "no-kernel" in run_in_anfer(model, feeds[0], tmp_path, status=1)
        return
    # A value that lies between two steps of a quantizer may round either way.
    tolerance = 5e-2 if any("Quantize" in name for name in operators) else 1e-3
    for feed, check in [*((feed, True) for feed in feeds), (feeds[0], False)]:
        found = run_in_anfer(model, feed, tmp_path, check=check)
        for name, array in run_in_onnxruntime(model, feed).items():
            assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape)
            scale = np.abs(array.astype(float)).max(initial=0)
            np.testing.assert_allclose(found[name], array, rtol=0, atol=tolerance * scale)
