"""Measure `simplify` on models with recorded inputs: simplify.py [--peers] MODEL...

For each it compares outputs and run times in ONNX Runtime, and simplifies once more; its inputs
are in MODEL.feeds.npz, as `0/name`, `1/name` and so on. With --peers it times onnxsim, onnxslim and
onnxscript instead, which must be installed. Times are CPU times.
"""

import argparse
import importlib
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from models import TooSlow, confined

import anfer

ROUNDS = 5
PATIENCE = 20  # CPU seconds for a peer.
RANDOM_OPERATORS = ("RandomNormal", "RandomUniform", "RandomNormalLike", "RandomUniformLike")
PEERS = {"onnxsim": "simplify", "onnxslim": "slim", "onnxscript.optimizer": "optimize"}


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def count_nodes(model: onnx.ModelProto) -> int:
    return sum(node.op_type != "Constant" for node in model.graph.node)


def race(path: Path) -> None:
    """Everyone turns a ModelProto into a ModelProto."""
    model = onnx.load(path)
    ours = min(seconds(lambda: anfer.simplify(model)) for _ in range(ROUNDS))
    left = count_nodes(onnx.load_from_string(anfer.simplify(path)))
    print(f"{path.stem}: anfer {ours:.3f} s, {left} of {count_nodes(model)} nodes", end="")
    for peer, name in PEERS.items():
        function, copy = getattr(importlib.import_module(peer), name), onnx.load(path)
        start = time.process_time()
        try:
            with confined(PATIENCE):
                result = function(copy)
        except TooSlow:
            print(f"; {peer} over {PATIENCE} s ({PATIENCE / ours:.0f}x)", end="", flush=True)
            continue
        theirs = time.process_time() - start
        left = count_nodes(result[0] if isinstance(result, tuple) else result)
        print(f"; {peer} {theirs:.1f} s ({theirs / ours:.0f}x), {left} nodes", end="", flush=True)
    print()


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
    parser.add_argument("--peers", action="store_true")
    args = parser.parse_args()
    for path in args.models:
        (race if args.peers else compare)(path)


if __name__ == "__main__":
    main()
