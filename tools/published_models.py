"""Scores anfer on published models, which it downloads by name.

Each model is recorded in ONNX Runtime at three input sizes and scored like a corpus case. Its
annotated copy must then run at the same sizes.
"""

from __future__ import annotations

import argparse
import importlib
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Feed = dict[str, Any]
Random = np.random.Generator


def sentence_encoder(random: Random, batch: int, length: int) -> Feed:
    ids = random.integers(1000, 2000, (batch, length))
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": 0 * ids,
    }


def piper(random: Random, batch: int, length: int) -> Feed:
    return {
        "input": random.integers(1, 100, (batch, length)),
        "input_lengths": np.full(batch, length),
        "scales": np.array([0.667, 1, 0.8], np.float32),
    }


def kokoro(random: Random, _batch: int, length: int) -> Feed:
    return {
        "input_ids": random.integers(1, 100, (1, length)),
        "style": random.normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": random.uniform(2, 4, 1).astype(np.float32),
    }


MODELS: dict[str, tuple[str, str, Callable[[Random, int, int], Feed]]] = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", sentence_encoder),
    "piper": (
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        piper,
    ),
    "kokoro": ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", kokoro),
}
# The last size comes twice, with other data: that shows which sizes depend on the data.
SIZES = ((1, 3), (2, 5), (3, 8), (3, 8))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorers", type=Path, help="the folder of record.py and score_shapes.py")
    parser.add_argument("folder", type=Path, help="for the downloads and the recordings")
    parser.add_argument("--anfer", type=Path, default=Path("build/release/anfer"))
    args = parser.parse_args()
    sys.path.insert(0, str(args.scorers))
    recorder = importlib.import_module("record")
    hub = importlib.import_module("huggingface_hub")

    cases = []
    for name, (repository, file, make_feed) in MODELS.items():
        original = hub.hf_hub_download(repository, file, cache_dir=args.folder)
        random = np.random.default_rng(0)
        feeds = [make_feed(random, *sizes) for sizes in SIZES]
        cases.append(args.folder / f"{name}.onnx")
        if not cases[-1].with_suffix(".feeds.npz").exists():
            recorder.record(onnx.load(original), feeds, cases[-1])
        annotated = args.folder / f"{name}.annotated"
        subprocess.run([args.anfer, "infer", original, "-o", annotated], check=True)
        session = recorder.session(str(annotated))
        for feed in feeds:
            session.run(None, feed)
        annotated.unlink()
        print(f"{name}: the annotated model runs", flush=True)

    command = shlex.quote(str(args.anfer.resolve())) + " infer {in} -o {out}"
    scorer = [sys.executable, "-B", args.scorers / "score_shapes.py", "--show", "3"]
    return subprocess.run([*scorer, "--cmd", command, *cases], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
