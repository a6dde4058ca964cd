"""diff, profile and the simplifier's check on real models."""

import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from differential.check import open_session

import anfer

FOLDER = os.environ.get("ANFER_CORPUS")
MODELS = sorted(Path(FOLDER).glob("*.onnx")) if FOLDER else []
each_model = pytest.mark.parametrize("path", MODELS, ids=[path.stem for path in MODELS])


@each_model
def test_the_simplified_model_is_checked_in_full_and_replaces_the_original(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", anfer.InferenceWarning)
        simplified = anfer.simplify(path, check=True)
    diff = anfer.diff(path, simplified)
    assert diff.breaks == []
    assert not diff.undecided or anfer.analyze(path).unknowns


@each_model
def test_the_three_shapes_of_a_profile_run(path):
    report = anfer.analyze(path)
    names = {
        size for each in report.inputs.values() for size in each.shape if isinstance(size, str)
    }
    masks = {name for name in names if name.startswith("total") or "+" in name}
    highest = {"batch": 3, "height": 130, "width": 130, "samples": 400}
    ranges = {name: (1, highest.get(name.partition("_")[0], 20)) for name in sorted(names - masks)}
    profile = anfer.profile(path, ranges)
    session = open_session(path.read_bytes())
    with np.load(path.with_suffix(".feeds.npz")) as stored:
        recorded = {key.split("/", 1)[1]: stored[key] for key in stored.files}
    for end in ("min", "opt", "max"):
        feed = dict(recorded)
        for name, shapes in profile.inputs.items():
            # A detector fails on an image in which it finds nothing.
            shape, dtype = getattr(shapes, end), recorded[name].dtype
            noise = np.random.default_rng(0).normal(0, 5, shape)
            feed[name] = noise.astype(dtype) if dtype.kind == "f" else np.ones(shape, dtype)
        session.run(None, feed)
