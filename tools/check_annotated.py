"""Checks that annotating the recorded models of a folder harms no reader of them.

Whatever accepts a model must accept its annotated copy: onnx's checker and strict inference, and
the two symbolic peers (`pip install sympy onnx-shape-inference`). The copy must also run at every
recorded size in ONNX Runtime, with its optimizer and its reuse of buffers on.
"""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
import onnxruntime as ort

import anfer

Reader = Callable[[onnx.ModelProto], object]
TOO_SLOW = "too slow"


def symbolic_shape_infer(model: onnx.ModelProto) -> object:
    tool = importlib.import_module("onnxruntime.tools.symbolic_shape_infer")
    return tool.SymbolicShapeInference.infer_shapes(model, auto_merge=True)


def onnx_shape_inference(model: onnx.ModelProto) -> object:
    ir, tool = map(importlib.import_module, ("onnx_ir", "onnx_shape_inference"))
    return tool.infer_symbolic_shapes(ir.from_proto(model))


QUICK_READERS: dict[str, Reader] = {
    "onnx.checker": lambda model: onnx.checker.check_model(model, full_check=True),
    "onnx's inference": lambda model: onnx.shape_inference.infer_shapes(model, True, True, True),
}
SLOW_READERS: dict[str, Reader] = {
    "symbolic_shape_infer": symbolic_shape_infer,
    "onnx-shape-inference": onnx_shape_inference,
}


class TooSlow(BaseException):
    """Not an Exception, which the readers catch."""


def stop(*_: object) -> None:
    raise TooSlow


def complaint(read: Reader, model: bytes, seconds: float) -> str:
    signal.setitimer(signal.ITIMER_PROF, seconds, 1)
    try:
        read(onnx.load_from_string(model))
    except TooSlow:
        return TOO_SLOW
    except Exception as error:  # The readers share no narrower base class.
        return f"{type(error).__name__}: {str(error)[:200]}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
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
    parser.add_argument("--quick", action="store_true", help="skip the symbolic peers")
    parser.add_argument("--patience", type=float, default=20, help="their CPU seconds for a model")
    args = parser.parse_args()
    sys.path.insert(0, str(args.scorers.resolve()))
    recorder = importlib.import_module("record")
    slow = {} if args.quick else SLOW_READERS
    for name in ("sympy", "onnx_shape_inference") if slow else ():
        importlib.import_module(name)  # A missing peer must not count as one that refuses.
    signal.signal(signal.SIGPROF, stop)

    paths = sorted(args.corpus.resolve().glob("*.onnx"))
    outcomes: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # symbolic_shape_infer leaves files behind when it fails.
        for path in paths:
            annotated = anfer.infer_shapes(path)
            runs: Reader = functools.partial(run, recorder.load_feeds(path))
            for name, read in {**QUICK_READERS, **slow, "ONNX Runtime": runs}.items():
                seconds = args.patience if name in slow else 0
                if not (said := complaint(read, annotated, seconds)):
                    outcomes[name, "read"] += 1
                elif complaint(read, path.read_bytes(), seconds):
                    outcomes[name, "not read, as the original"] += 1
                    print(f"{path.stem}: {name}, on the original too: {said}", flush=True)
                else:
                    outcomes[name, "harmed"] += 1
                    print(f"{path.stem}: {name}: {said}", flush=True)
    for (name, outcome), count in sorted(outcomes.items()):
        print(f"{name}: {count} {outcome}")
    return int(any(outcome == "harmed" for _, outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
