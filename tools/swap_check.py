"""Check that tools built on onnx.shape_inference lose no shape with anfer in its place.

Each tool rewrites each model of a folder twice, once with each library. For every value that both
results have, whatever the first states must stand in the second: its dtype, its rank, and each size
that is a number or an input's name. Needs onnxscript and onnxslim.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import functools
import io
import logging
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import onnx
import onnx.utils
import onnxscript.optimizer
import onnxslim
from onnxruntime.quantization import quantize_dynamic
from type_facts import Facts, facts_of_graph

import anfer.shape_inference


def optimize(source: Path, target: Path) -> None:
    onnx.save(onnxscript.optimizer.optimize(onnx.load(source)), target)


def extract(source: Path, target: Path) -> None:
    """Cut out what the first output needs."""
    graph = onnx.load(source).graph
    onnx.utils.extract_model(
        source, target, [info.name for info in graph.input], [graph.output[0].name], False
    )


def slim(source: Path, target: Path) -> None:
    onnxslim.slim(str(source), str(target))


TOOLS: dict[str, Callable[[Path, Path], object]] = {
    "onnxscript": optimize,
    "quantizer": quantize_dynamic,
    "extract_model": extract,
    "onnxslim": slim,
}


@contextlib.contextmanager
def anfer_in_place(counts: collections.Counter[str]) -> Iterator[None]:
    def counted(name: str, *arguments: Any, **options: Any) -> Any:
        counts["calls of anfer"] += 1
        return getattr(anfer.shape_inference, name)(*arguments, **options)

    names = [name for name in anfer.shape_inference.__all__ if name.startswith("infer")]
    calls: dict[str, Any] = {name: functools.partial(counted, name) for name in names}
    with mock.patch.multiple(onnx.shape_inference, **calls):
        yield


def rewritten(tool: str, model: Path) -> onnx.GraphProto | Exception:
    with tempfile.TemporaryDirectory() as folder:
        # The quantizer writes beside its input.
        source, target = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        source.write_bytes(model.read_bytes())
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                TOOLS[tool](source, target)
        except Exception as error:  # The tools share no narrower base class.
            return error
        return onnx.load(target).graph


def shared_facts(graph: onnx.GraphProto, other: onnx.GraphProto) -> Facts:
    """Give the facts of the values that nodes of both graphs compute, in the same way."""
    ours, theirs = (
        {(name, node.op_type) for node in each.node for name in node.output}
        for each in (graph, other)
    )
    shared = {name for name, _ in ours & theirs}
    return {key: fact for key, fact in facts_of_graph(graph).items() if key[0] in shared}


def compare(tool: str, model: Path, counts: collections.Counter[str]) -> None:
    before = rewritten(tool, model)
    with anfer_in_place(counts):
        after = rewritten(tool, model)
    if isinstance(before, Exception):
        counts["models on which it fails with onnx"] += 1
        return
    if isinstance(after, Exception):
        counts["lost"] += 1
        print(f"{tool}, {model.stem}: fails with anfer alone: {after!r:.300}", flush=True)
        return
    old, new = shared_facts(before, after), shared_facts(after, before)
    # A number says more than the name that it replaces.
    lost = [
        (key, fact, new.get(key))
        for key, fact in old.items()
        if new.get(key) != fact and not (isinstance(fact, str) and isinstance(new.get(key), int))
    ]
    counts.update(models=1, facts=len(old), lost=len(lost), gained=len(new.keys() - old.keys()))
    if lost:
        print(f"{tool}, {model.stem}: {len(lost)} lost, such as {lost[:2]}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    arguments = parser.parse_args()
    logging.disable(logging.CRITICAL)
    lost = 0
    for tool in arguments.tools:
        counts: collections.Counter[str] = collections.Counter(lost=0)
        for model in arguments.models:
            compare(tool, model, counts)
        print(f"{tool}:", ", ".join(f"{n} {what}" for what, n in counts.items()), flush=True)
        lost += counts["lost"]
    return int(lost > 0)


if __name__ == "__main__":
    sys.exit(main())
