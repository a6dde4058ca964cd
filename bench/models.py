"""Times anfer, the peers and the floor on models, turn by turn in one process.

Each turns a serialized model into a serialized annotated one, from empty caches.
"""

import contextlib
import ctypes
import functools
import importlib
import math
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import onnx
from onnx.onnx_cpp2py_export import shape_inference as onnx_core

import anfer

BUILD = Path(__file__).resolve().parents[1] / "build" / "release"
ROUNDS = 15
Contestant = Callable[[bytes], bytes]


@functools.cache
def floor_function() -> Callable[..., object]:
    function = ctypes.CDLL(str(BUILD / "bench" / "libfloor.so")).annotate_without_inference
    function.restype = None
    return function


ALLOCATE = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)
new_bytes = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t)(
    ("PyBytes_FromStringAndSize", ctypes.pythonapi)
)


def with_floor(model: bytes) -> bytes:
    made: list[bytes] = []

    def allocate(size: int) -> int | None:
        made.append(new_bytes(None, size))
        return ctypes.cast(ctypes.c_char_p(made[0]), ctypes.c_void_p).value

    floor_function()(model, ctypes.c_size_t(len(model)), ALLOCATE(allocate))
    return made.pop()


def with_onnx(model: bytes) -> bytes:
    annotated: bytes = onnx_core.infer_shapes(model, False, False, True)
    return annotated


def with_runtime(model: bytes) -> bytes:
    tool = importlib.import_module("onnxruntime.tools.symbolic_shape_infer").SymbolicShapeInference
    inferred = tool.infer_shapes(onnx.load_from_string(model), auto_merge=True)
    return bytes(inferred.SerializeToString())


def with_onnx_shape_inference(model: bytes) -> bytes:
    ir, tool = map(importlib.import_module, ("onnx_ir", "onnx_shape_inference"))
    inferred = tool.infer_symbolic_shapes(ir.from_proto(onnx.load_from_string(model)))
    return bytes(ir.to_proto(inferred).SerializeToString())


FAST: dict[str, Contestant] = {"floor": with_floor, "anfer": anfer.infer_shapes, "onnx": with_onnx}
SLOW: dict[str, Contestant] = {
    "symbolic_shape_infer": with_runtime,
    "onnx-shape-inference": with_onnx_shape_inference,
}


class TooSlow(BaseException):
    """Not an Exception, which the peers catch."""


@contextlib.contextmanager
def confined(seconds: float) -> Iterator[None]:
    """Limit the CPU time, in a folder of its own: symbolic_shape_infer leaves files behind."""

    def stop(*_: object) -> None:
        raise TooSlow

    signal.signal(signal.SIGPROF, stop)
    home = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        signal.setitimer(signal.ITIMER_PROF, seconds, 1)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            os.chdir(home)


def milliseconds(
    contestant: Contestant, model: bytes, clock: Callable[[], float] = time.perf_counter
) -> float | None:
    """None if the contestant gives up."""
    start = clock()
    try:
        contestant(model)
    except Exception:  # The peers' errors share no narrower base class.
        return None
    return 1e3 * (clock() - start)


def race(model: bytes, patience: float) -> dict[str, float | None]:
    """Give each one's least time. A slow peer runs once, in CPU time, and up to `patience`."""
    onnx.load_from_string(with_floor(model))
    rounds = [{key: milliseconds(run, model) for key, run in FAST.items()} for _ in range(ROUNDS)]
    times = {key: min(filter(None, (each[key] for each in rounds)), default=None) for key in FAST}
    for name, run in SLOW.items() if patience > 0 else ():
        try:
            with confined(patience):
                times[name] = milliseconds(run, model, time.process_time)
        except TooSlow:
            times[name] = math.inf
    return times


def warm_up() -> None:
    """Import the slow peers, so that no time includes that."""
    for name in ("onnxruntime.tools.symbolic_shape_infer", "onnx_shape_inference"):
        importlib.import_module(name)
