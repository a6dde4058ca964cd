"""The models that the benchmarks take when they are given none."""

import importlib
import sys
from pathlib import Path

import generated_models

# Repositories of Hugging Face, and a file in each.
PUBLISHED = {
    "all-MiniLM-L6-v2": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "piper-ljspeech": (
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    ),
}


def generated(folder: Path) -> dict[str, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    models = {
        "encoder-48": generated_models.encoder(48),
        "encoder-2": generated_models.encoder(2),
        "unet-4": generated_models.unet(4),
    }
    for name, model in models.items():
        (folder / f"{name}.onnx").write_bytes(model)
    return {name: folder / f"{name}.onnx" for name in models}


def downloaded(folder: Path) -> dict[str, Path]:
    """Leave out those that cannot be had."""
    paths = {}
    for name, (repository, file) in PUBLISHED.items():
        try:
            hub = importlib.import_module("huggingface_hub")
            paths[name] = Path(hub.hf_hub_download(repository, file, cache_dir=folder))
        except Exception as error:  # The client's errors share no narrower base class.
            print(f"{name} is left out: {type(error).__name__}", file=sys.stderr)
    return paths
