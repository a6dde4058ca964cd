"""The ONNX standard's node tests, which onnx ships as code, written as files.

usage: standard_tests.py

Prints a folder under build/ that has `NAME/model.onnx` and `NAME/test_data_set_0/` for each test.
"""

from __future__ import annotations

import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parent.parent


def write_case(case: Any, folder: Path) -> None:
    """Writes the tensors among the inputs and outputs, and no sequences or optionals."""
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    for kind, values in zip(("input", "output"), case.data_sets[0], strict=True):
        for at, value in enumerate(values):
            is_array = isinstance(value, np.ndarray | np.generic)
            tensor = numpy_helper.from_array(np.asarray(value)) if is_array else value
            if isinstance(tensor, onnx.TensorProto):
                onnx.save_tensor(tensor, data / f"{kind}_{at}.pb")


def node_tests() -> Path:
    """The folder, which is written once for each version of onnx."""
    folder = ROOT / "build" / f"node-tests-{onnx.__version__}"
    if folder.exists():
        return folder
    from onnx.backend.test.loader import load_model_tests

    draft = folder.with_name(folder.name + "-draft")
    shutil.rmtree(draft, ignore_errors=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for case in load_model_tests(kind="node"):
            write_case(case, draft / case.name)
    return draft.rename(folder)


if __name__ == "__main__":
    print(node_tests())
