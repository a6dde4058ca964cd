"""`anfer.analyze` beside `torch.export` with dynamic sizes, each in a fresh process."""

import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers as hf

import anfer

TOKENS, IMAGE = ("int64", "batch", "tokens"), ("float32", "batch", 3, "height", "width")
EXAMPLE_SIZES = {"batch": 2, "tokens": 16, "height": 224, "width": 224}
MODELS: dict[str, tuple[Callable[[], Any], tuple[Any, ...]]] = {
    "ResNet-50": (lambda: hf.ResNetModel(hf.ResNetConfig()), IMAGE),
    "ConvNeXt": (lambda: hf.ConvNextModel(hf.ConvNextConfig()), IMAGE),
    "BERT": (lambda: hf.BertModel(hf.BertConfig()), TOKENS),
    "GPT-2": (lambda: hf.GPT2Model(hf.GPT2Config(use_cache=False)), TOKENS),
    "Llama, 32 layers": (
        lambda: hf.LlamaModel(
            hf.LlamaConfig(hidden_size=256, intermediate_size=512, use_cache=False)
        ),
        TOKENS,
    ),
}


def seconds_here(tool: str, name: str) -> float:
    make, (dtype, *axes) = MODELS[name]
    module = make().eval()
    example = torch.zeros([EXAMPLE_SIZES.get(a, a) for a in axes], dtype=getattr(torch, dtype))
    free = {at: torch.export.Dim.AUTO for at, axis in enumerate(axes) if axis in EXAMPLE_SIZES}
    # Both tools import most of their code at the first call, which is left out of the time.
    for lazy in ("anfer._torch.report", "torch._dynamo", "torch.export._trace"):
        importlib.import_module(lazy)
    start = time.process_time()
    if tool == "anfer":
        report = anfer.analyze(module, f"{dtype}[{', '.join(map(str, axes))}]")
        assert not report.diagnostics, report.diagnostics
    else:
        torch.export.export(module, (example,), dynamic_shapes=(free,))
    return time.process_time() - start


def seconds_when_cold(tool: str, name: str) -> float:
    command = [sys.executable, "-B", __file__, tool, name]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    print("| Module | anfer | torch.export | Ratio |\n|---|---|---|---|")
    ratios = []
    for name in MODELS:
        ours, peer = (seconds_when_cold(tool, name) for tool in ("anfer", "export"))
        ratios.append(peer / ours)
        print(f"| {name} | {ours * 1e3:.0f} ms | {peer:.1f} s | {ratios[-1]:.0f} |", flush=True)
    print(f"| Geometric mean | | | {statistics.geometric_mean(ratios):.0f} |")


if __name__ == "__main__":
    print(seconds_here(*sys.argv[1:])) if sys.argv[1:] else main()
