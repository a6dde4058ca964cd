"""The requirements of real image models against brute force, and those of a deep one in time."""

import os
from pathlib import Path

import numpy as np
import pytest
from differential.check import open_session

import anfer

FOLDER = os.environ.get("ANFER_CORPUS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="ANFER_CORPUS names no folder")


@pytest.mark.parametrize(
    ("name", "period"),
    [("unet.script", 16), ("yolo.script", 32), ("yolo.dynamo", 32), ("swin.script", 56)],
)
def test_requirements_say_exactly_which_images_run(name, period):
    path = Path(FOLDER) / f"{name}.onnx"
    report = anfer.analyze(path)
    session = open_session(path.read_bytes())
    (image,) = report.inputs

    def runs(height, width):
        try:
            session.run(None, {image: np.zeros((1, 3, height, width), np.float32)})
        except Exception:  # ONNX Runtime's errors share no narrower base class.
            return False
        return True

    # Each side over two periods, and every pair of residues near one, where both may go wrong.
    sides, near = range(1, 2 * period + 8), range(period - 7, period + 6)
    pairs = {(a, b) for side in sides for a, b in [(side, period), (period, side), (side, side)]}
    pairs |= {(height, width) for height in near for width in near}
    ran = {pair for pair in pairs if runs(*pair)}
    accepted = {
        (h, w) for h, w in pairs if not report.violated({"batch": 1, "height": h, "width": w})
    }
    assert len(ran) > 3
    assert accepted == ran


def test_a_deep_model_is_analysed_without_assumptions():
    report = anfer.analyze(Path(FOLDER) / "deberta24.deep.onnx", no_assume=True, timeout=60)
    assert report.ok
    assert not report.assumptions
