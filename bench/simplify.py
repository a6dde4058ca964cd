"""Measure `simplify` on models with recorded inputs: simplify.py MODEL...

For each it compares outputs and run times in ONNX Runtime, and simplifies once more; its inputs
are in MODEL.feeds.npz, as `0/name`, `1/name` and so on. Times are CPU times.
"""

import argparse
import importlib
import math
import multiprocessing
import resource
import signal
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

import anfer

ROUNDS = 5
RANDOM_OPERATORS = ("RandomNormal", "RandomUniform", "RandomNormalLike", "RandomUniformLike")
# Each turns a ModelProto into a ModelProto.
SIMPLIFIERS = {
    "anfer": ("anfer", "simplify"),
    "onnxsim": ("onnxsim", "simplify"),
    "onnxslim": ("onnxslim", "slim"),
    "onnxscript": ("onnxscript.optimizer", "optimize"),
}


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def count_nodes(model: onnx.ModelProto) -> int:
    return sum(node.op_type != "Constant" for node in model.graph.node)


def time_simplifier(name: str, path: Path, patience: float, answer: Connection) -> None:
    """Send the time and the nodes left of each round, until the rounds or a second are spent."""
    module, function = SIMPLIFIERS[name]
    simplify = getattr(importlib.import_module(module), function)
    # Only the system can stop a peer that is inside its C++.
    limit = math.ceil(time.process_time() + patience)
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    spent = 0.0
    for _ in range(3 * ROUNDS):
        model = onnx.load(path)
        # Under a CPU limit, Linux advances the process's own clock only at its ticks.
        start = time.perf_counter()
        result = simplify(model)
        took = time.perf_counter() - start
        answer.send((took, count_nodes(result[0] if isinstance(result, tuple) else result)))
        if (spent := spent + took) > 1:
            return


def least_time(name: str, path: Path, patience: float) -> tuple[float, int] | None:
    """Give the seconds, infinite past `patience`, and the nodes left. None if it fails."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=time_simplifier, args=(name, path, patience, theirs))
    process.start()
    process.join()
    rounds = []
    while ours.poll():
        rounds.append(ours.recv())
    was_stopped = process.exitcode in (-signal.SIGKILL, -signal.SIGXCPU)
    return min(rounds, default=(math.inf, 0) if was_stopped else None)


def race(path: Path, patience: float) -> dict[str, Any]:
    """Give each one's milliseconds and nodes left, and the fastest peer's time over anfer's."""
    results = {name: least_time(name, path, patience) for name in SIMPLIFIERS}
    row: dict[str, Any] = {"nodes": count_nodes(onnx.load(path))}
    for name, result in results.items():
        is_done = result is not None and result[0] < math.inf
        row[f"{name} ms"] = result and (1e3 * result[0] if is_done else f">{1e3 * patience:.0f}")
        row[f"{name} left"] = result[1] if result and is_done else None
    own = results.pop("anfer")
    fastest = min((result[0] for result in results.values() if result), default=math.inf)
    return row | {"peer/anfer": fastest / own[0] if own and fastest < math.inf else None}


def seeded(model: onnx.ModelProto) -> bytes:
    """Give each random operator a seed, so that two models draw the same numbers."""
    for node in model.graph.node:
        if node.op_type in RANDOM_OPERATORS and all(a.name != "seed" for a in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 1.0))
    serialized: bytes = model.SerializeToString()
    return serialized


def compare(path: Path) -> None:
    """Print nodes, the largest difference relative to the largest output, and run times."""
    before = seeded(onnx.load(path))
    after = anfer.simplify(before)
    recorded = np.load(path.with_suffix(".feeds.npz"))
    feed = {key[2:]: recorded[key] for key in recorded if key.startswith("1/")}
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = [ort.InferenceSession(model, options) for model in (before, after)]
    # What the original itself makes of the least change that its float inputs can have.
    nudged = {key: np.nextafter(x, np.inf) if x.dtype.kind == "f" else x for key, x in feed.items()}
    want = sessions[0].run(None, feed)
    error, noise = (
        max(np.abs(a - b).max() / np.abs(a).max() for a, b in zip(want, got, strict=True))
        for got in (sessions[1].run(None, feed), sessions[0].run(None, nudged))
    )
    rounds = [
        [seconds(partial(session.run, None, feed)) for session in sessions] for _ in range(ROUNDS)
    ]
    old, new = (min(times) for times in zip(*rounds, strict=True))
    nodes = [count_nodes(onnx.load_from_string(model)) for model in (before, after)]
    print(
        f"{path.stem}: {nodes[0]} -> {nodes[1]} nodes, difference {error:.1e} ({noise:.1e} from "
        f"the inputs' last bits), run time {new / old:.2f}x, "
        f"the same when simplified again: {anfer.simplify(after) == after}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    for path in parser.parse_args().models:
        compare(path)


if __name__ == "__main__":
    main()
