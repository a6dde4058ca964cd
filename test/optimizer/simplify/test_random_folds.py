"""Single operators of onnx's schemas on seeded constants, folded and run in ONNX Runtime.

The variable ANFER_CASES gives a longer run.
"""

import os
import random

import numpy as np
import onnx
from differential.simplified import checker_objection
from onnx import helper, numpy_helper
from support import run_in_onnxruntime

import anfer

CASES = int(os.environ.get("ANFER_CASES", "3000"))
CODES = (1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13)  # Of the dtypes that NumPy has.
DTYPES = {
    f"tensor({onnx.TensorProto.DataType.Name(code).lower()})": helper.tensor_dtype_to_np_dtype(code)
    for code in CODES
}
REALS = (0, -0.0, 1, -1, 0.5, -1.5, 2.5, 3, 0.1, -7.3, 20)
EXTREME_REALS = (300, -6e4, 1e-7, 3e9, -1e19, 3e38, 1e-40, np.inf, -np.inf, np.nan)
# The operands of the others must fit each other in ways that differential/ knows.
MAX_OPERANDS = 3
UNSTEADY = ("Bernoulli", "Dropout", "Multinomial", "Random")
SIZED_BY_VALUES = ("ConstantOfShape", "Expand", "Range", "Tile", "Window", "Pad", "OneHot")


def is_plain(schema):
    is_sized = any(word in schema.name for word in SIZED_BY_VALUES)
    return (
        not schema.domain
        and not schema.deprecated
        and not is_sized
        and not schema.name.startswith((*UNSTEADY, "Resize", "Upsample"))
        and 1 <= schema.min_input <= MAX_OPERANDS
        and all(name in ("to", "direction") for name, a in schema.attributes.items() if a.required)
    )


NAMES = sorted({schema.name for schema in onnx.defs.get_all_schemas() if is_plain(schema)})


def numbers(chance, dtype, is_wild):
    if dtype.kind == "f":
        pool = REALS + EXTREME_REALS * is_wild
    elif dtype.kind == "b":
        pool = (0, 1)
    else:
        limits = np.iinfo(dtype)
        pool = (1, 1, 2, 3, 7) + (-2,) * (dtype.kind == "i")
        pool += (0, 40, limits.max, limits.min + 1, limits.max // 3) * is_wild
    with np.errstate(over="ignore"):
        return np.array([chance.choice(pool) for _ in range(4)], dtype).reshape(2, 2)


def attribute(chance, name, kind):
    if name == "to":
        return chance.choice(CODES)
    choices = {
        "direction": ["LEFT", "RIGHT"],
        "approximate": ["tanh"],
        "axis": [0, 1],
        "axes": [[1]],
    }
    by_kind = {"INT": [0, 1, 1, 2], "FLOAT": [0.0, 0.5, 2.0, -1.5]}
    return chance.choice(choices.get(name) or by_kind.get(kind, [None]))


def make_model(seed):
    """None if the operator is not in the opset that was drawn, or takes no plain tensors."""
    chance = random.Random(seed)
    name, opset = chance.choice(NAMES), chance.randint(7, onnx.defs.onnx_opset_version())
    if not onnx.defs.has(name, opset):
        return None
    schema, is_wild = onnx.defs.get_schema(name, opset), chance.random() < 0.5
    formals = [schema.inputs[0]] * 2 if schema.max_input > 99 else schema.inputs[: schema.min_input]
    dtypes, constants = {}, []
    for at, formal in enumerate(formals):
        if not (allowed := sorted(formal.types & DTYPES.keys())):
            return None
        dtype = DTYPES[dtypes.setdefault(formal.type_str, chance.choice(allowed))]
        constants.append(numpy_helper.from_array(numbers(chance, dtype, is_wild), f"c{at}"))
    attributes = {
        key: attribute(chance, key, each.type.name)
        for key, each in sorted(schema.attributes.items())
        if each.required or chance.random() < 0.4
    }
    node = helper.make_node(name, [each.name for each in constants], ["y"], **attributes)
    graph = helper.make_graph([node], "g", [], [onnx.ValueInfoProto(name="y")], constants)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


def agree(want, got):
    if want.dtype != got.dtype or want.shape != got.shape or want.dtype.kind != "f":
        return want.dtype == got.dtype and np.array_equal(want, got)
    tolerance = 4e-3 if want.dtype == np.float16 else 1e-4
    return np.allclose(got, want, rtol=tolerance, atol=tolerance / 10, equal_nan=True)


def test_what_is_folded_is_what_a_run_gives():
    faults, folded = [], 0
    for seed in range(CASES):
        if (model := make_model(seed)) is None:
            continue
        try:
            result = anfer.simplify(model)
        except anfer.Error:
            continue  # The operands do not fit, which differential/ holds against runs.
        if result.graph.node and result.graph.node[0].op_type == model.graph.node[0].op_type:
            continue
        try:
            want = run_in_onnxruntime(model, {})["y"]
        except Exception:  # ONNX Runtime's errors share no narrower base class.
            continue
        folded += 1
        got = run_in_onnxruntime(result, {})["y"]
        if not agree(want, got) or checker_objection(result):
            operands = [numpy_helper.to_array(each) for each in model.graph.initializer]
            call = f"{onnx.printer.to_text(model.graph.node[0])} at {model.opset_import[0].version}"
            faults.append(" ".join(f"seed {seed}: {call}, {operands}: {got}, not {want}".split()))
    assert not faults, f"{len(faults)} faults\n" + "\n".join(faults[:100])
    assert folded > CASES / 5
