"""Checks that annotating the recorded models of a folder harms no reader of them.

Whatever accepts a model must accept its annotated copy: onnx's checker and strict inference, and
ONNX Runtime's symbolic inference. The copy must also run at every recorded size in ONNX Runtime,
with its optimizer and its reuse of buffers on.
"""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import onnxruntime as ort
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

import anfer

Reader = Callable[[onnx.ModelProto], object]
READERS: dict[str, Reader] = {
    "onnx.checker": lambda model: onnx.checker.check_model(model, full_check=True),
    "onnx's inference": lambda model: onnx.shape_inference.infer_shapes(model, True, True, True),
    "symbolic_shape_infer": lambda model: SymbolicShapeInference.infer_shapes(
        model, auto_merge=True
    ),
}


def complaint(read: Reader, model: onnx.ModelProto) -> str:
    try:
        read(model)
    except Exception as error:  # The readers share no narrower base class.
        return f"{type(error).__name__}: {str(error)[:200]}"
    return ""


def run(feeds: list[dict[str, Any]], model: onnx.ModelProto) -> None:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = ort.InferenceSession(model.SerializeToString(), options)
    for feed in feeds:
        session.run(None, feed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorers", type=Path, help="the folder of record.py")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--quick", action="store_true", help="skip the slow symbolic_shape_infer")
    args = parser.parse_args()
    if args.quick:
        del READERS["symbolic_shape_infer"]
    sys.path.insert(0, str(args.scorers.resolve()))
    recorder = importlib.import_module("record")

    paths = sorted(args.corpus.resolve().glob("*.onnx"))
    os.chdir(tempfile.mkdtemp())  # symbolic_shape_infer leaves files behind when it fails.
    faults = 0
    for path in paths:
        original = onnx.load(path)
        annotated = onnx.load_from_string(anfer.infer_shapes(path))
        runs: Reader = functools.partial(run, recorder.load_feeds(path))
        for name, read in {**READERS, "ONNX Runtime": runs}.items():
            if (said := complaint(read, annotated)) and not complaint(read, original):
                faults += 1
                print(f"{path.stem}: {name}: {said}", flush=True)
        print(f"checked {path.stem}", file=sys.stderr)
    print(f"{len(paths)} models, {faults} complaints that the original does not get")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
