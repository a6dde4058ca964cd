"""Time a frozen export, once unfrozen, beside the dynamic export of the same model."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

import anfer


def drawn_inputs(frozen: onnx.ModelProto, rows: int) -> dict[str, Any]:
    """The batch is on axis 0. Integers are 1, which is a token, a position and a mask."""
    rng, feed = np.random.default_rng(0), {}
    for declared in frozen.graph.input:
        tensor = declared.type.tensor_type
        shape = [rows, *(dim.dim_value for dim in tensor.shape.dim[1:])]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        values = rng.random(shape) if dtype.kind == "f" else np.ones(shape)
        feed[declared.name] = values.astype(dtype)
    return feed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frozen", type=Path)
    parser.add_argument("dynamic", type=Path)
    parser.add_argument("--rows", type=int, default=8)
    parser.add_argument("--runs", type=int, default=10, help="of each model, in turn")
    args = parser.parse_args()

    frozen = onnx.load(args.frozen)
    models: list[Any] = [anfer.unfreeze(frozen).model, onnx.load(args.dynamic)]
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = [ort.InferenceSession(each.SerializeToString(), options) for each in models]
    feed = drawn_inputs(frozen, args.rows)
    for got, wanted in zip(*(session.run(None, feed) for session in sessions), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-3 * np.abs(wanted).max())
    best = [float("inf")] * 2
    for _ in range(args.runs):
        for at, session in enumerate(sessions):
            start = time.process_time()
            session.run(None, feed)
            best[at] = min(best[at], time.process_time() - start)
    print(
        f"{args.frozen.name}: {len(frozen.graph.node)} nodes frozen, "
        f"{len(models[0].graph.node)} unfrozen; {1000 * best[0]:.2f} ms unfrozen, "
        f"{1000 * best[1]:.2f} ms dynamic, ratio {best[0] / best[1]:.2f}"
    )


if __name__ == "__main__":
    main()
