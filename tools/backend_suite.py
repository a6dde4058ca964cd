"""Counts the ONNX standard's backend tests that pass through `anfer.backend`.

    backend_suite.py [--backend onnxruntime] [--list]

The tests are read from the installed onnx package. Those that must be downloaded are left out.
"""

from __future__ import annotations

import argparse
import collections
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test import loader
from onnx.backend.test.runner import Runner

import anfer

KINDS = ("node", "simple", "pytorch-converted", "pytorch-operator")


def read_value(path: Path, declared: onnx.TypeProto) -> Any:
    if declared.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if declared.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.TensorProto.FromString(path.read_bytes()))


def flattened(values: Any) -> list[Any]:
    """onnx's comparison cannot take a sequence of scalars, so lengths and items go one by one."""
    if not isinstance(values, list | tuple):
        return [np.asarray([] if values is None else values)]
    return [np.array(len(values)), *(each for value in values for each in flattened(value))]


def data_sets(test: Any, model: onnx.ModelProto) -> Iterator[list[list[Any]]]:
    """Pairs of inputs and outputs. The node tests come as objects, and the others as files."""
    for pair in test.data_sets or ():
        yield [
            [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in values]
            for values in pair
        ]
    for data in sorted(Path(test.model_dir).glob("test_data_set*")) if test.model_dir else ():
        yield [
            [
                read_value(path, each.type)
                for at, each in enumerate(values)
                if (path := data / f"{role}_{at}.pb").exists()
            ]
            for role, values in (("input", model.graph.input), ("output", model.graph.output))
        ]


def outcome(test: Any, backend: str) -> tuple[str, str]:
    """Give "pass", "refused" for an error of anfer's, or "wrong", and the message."""
    model = test.model or onnx.load(Path(test.model_dir) / "model.onnx")
    try:
        prepared = anfer.backend.prepare(model, backend=backend)
        for inputs, wanted in data_sets(test, model):
            got = flattened(prepared.run(inputs))
            Runner.assert_similar_outputs(flattened(wanted), got, test.rtol, test.atol)
    except anfer.Error as error:
        return "refused", error.diagnostics[0].message
    except AssertionError as error:
        return "wrong", " ".join(str(error).split())[:160]
    return "pass", ""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--backend", default="native")
    parser.add_argument("--list", action="store_true", help="name each test that does not pass")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    counts = collections.Counter[str]()
    for kind in KINDS:
        for test in sorted(loader.load_model_tests(kind=kind), key=lambda each: each.name):
            verdict, message = outcome(test, options.backend)
            counts[verdict] += 1
            if verdict == "wrong" or (options.list and verdict != "pass"):
                print(f"{test.name}: {verdict}: {message}", flush=True)
    print(
        f"{options.backend}: {counts['pass']} of {counts.total()} pass, "
        f"{counts['refused']} refused, {counts['wrong']} wrong"
    )


if __name__ == "__main__":
    main()
