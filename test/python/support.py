"""What the Python tests share. The variable ANFER names another build of the command."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort

ROOT = Path(__file__).resolve().parents[2]
ANFER = Path(os.environ.get("ANFER", ROOT / "build" / "release" / "anfer")).resolve()
EXAMPLE = ROOT / "examples" / "encoder.onnx"


def anfer(*arguments, status=0, **options):
    """Run the command and check its exit status."""
    command = [ANFER, *map(str, arguments)]
    options = {"capture_output": True, "text": True, "errors": "replace", **options}
    done = subprocess.run(command, timeout=120, check=False, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def report(*arguments, status=0):
    return json.loads(anfer("infer", *arguments, "--json", status=status).stdout)


def parse(text, opset=19, ir_version=10):
    """A model from ONNX's text form, which may use the domain `my`."""
    header = f'<ir_version: {ir_version}, opset_import: ["" : {opset}, "my" : 1]>'
    return onnx.parser.parse_model(header + text)


def save(model, folder, name="model.onnx"):
    path = folder / name
    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    return path


def annotate(model, folder, *flags):
    anfer("infer", save(model, folder), "-o", folder / "out.onnx", *flags)
    return onnx.load(folder / "out.onnx", load_external_data=False)


def shape_of(type_):
    if not type_.tensor_type.HasField("shape"):
        return None
    dims = type_.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in dims]


def shapes(graph):
    """The stated shapes of a graph or function, by name."""
    infos = list(graph.value_info)
    if isinstance(graph, onnx.GraphProto):
        infos += [*graph.input, *graph.output]
    return {info.name: shape_of(info.type) for info in infos}


def session_of(model):
    """A session of ONNX Runtime that runs the graph as it is written."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return ort.InferenceSession(model.SerializeToString(), options)


def run_in_onnxruntime(model, feed):
    """The model's outputs by name."""
    session = session_of(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, feed), strict=True))


def run_in_anfer(model, feed, folder, status=0, check=True):
    """The model's outputs by name, or the diagnostics if the run fails."""
    arguments = ["-o", folder / "out.npz", *(["--check"] if check else [])]
    for i, (name, array) in enumerate(feed.items()):
        np.save(folder / f"{i}.npy", array)
        arguments += ["--arg", f"{name}={folder / f'{i}.npy'}"]
    done = anfer("run", save(model, folder), *arguments, status=status)
    if done.returncode != 0:
        return done.stderr
    with np.load(folder / "out.npz") as stored:
        return dict(stored)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, payload):
    """One protobuf field, of an integer or of bytes."""
    if isinstance(payload, int):
        return varint(number << 3) + varint(payload % 2**64)
    return varint(number << 3 | 2) + varint(len(payload)) + payload
