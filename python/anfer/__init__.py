"""Type and shape inference for ONNX models, with an exact formula for every size.

``infer_shapes`` annotates a model, and ``analyze`` reports on one. ``anfer.shape_inference`` stands
in for ``onnx.shape_inference``. ``jit``, ``grad`` and ``vmap`` compile functions over NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

from anfer._axis_map import AxisMap, Factor
from anfer._backends import Backend, Operator, Segment, Step
from anfer._batching import Batchability, Note, Unfrozen
from anfer._builder import Builder, Graph, Ref
from anfer._core import Program, RuleCall, SymbolicSize
from anfer._core import version as __version__
from anfer._cost import Cost, OperatorCost
from anfer._deploying import Diff, Difference, Profile
from anfer._domains import Application, Constant, Domain
from anfer._engine import Engine
from anfer._errors import Diagnostic, Error, InferenceWarning
from anfer._options import Options, Rule, SimplifyOptions
from anfer._page import Page
from anfer._ranges import Half, Hazard, Interval, Ranges
from anfer._report import Case, Condition, Layer, Report, Unknown
from anfer._shortcuts import (
    analyze,
    batchable,
    cost,
    diff,
    explain,
    half,
    infer,
    infer_shapes,
    opt,
    profile,
    ranges,
    run,
    simplify,
    specialize,
    unfreeze,
    view,
    walk,
)
from anfer._types import Size, Type
from anfer._walk import Context, Node

if TYPE_CHECKING:
    from anfer._jit.api import Jitted, grad, jit, recompute, value_and_grad, vmap

__all__ = [
    "Application",
    "AxisMap",
    "Backend",
    "Batchability",
    "Builder",
    "Case",
    "Condition",
    "Constant",
    "Context",
    "Cost",
    "Diagnostic",
    "Diff",
    "Difference",
    "Domain",
    "Engine",
    "Error",
    "Factor",
    "Graph",
    "Half",
    "Hazard",
    "InferenceWarning",
    "Interval",
    "Jitted",
    "Layer",
    "Node",
    "Note",
    "Operator",
    "OperatorCost",
    "Options",
    "Page",
    "Profile",
    "Program",
    "Ranges",
    "Ref",
    "Report",
    "Rule",
    "RuleCall",
    "Segment",
    "SimplifyOptions",
    "Size",
    "Step",
    "SymbolicSize",
    "Type",
    "Unfrozen",
    "Unknown",
    "__version__",
    "analyze",
    "batchable",
    "cost",
    "diff",
    "explain",
    "grad",
    "half",
    "infer",
    "infer_shapes",
    "jit",
    "opt",
    "profile",
    "ranges",
    "recompute",
    "run",
    "simplify",
    "specialize",
    "unfreeze",
    "value_and_grad",
    "view",
    "vmap",
    "walk",
]


def __getattr__(name: str) -> Any:
    # These need onnx or NumPy, which are slow to import and may be missing.
    if name in ("backend", "shape_inference"):
        return importlib.import_module(f"anfer.{name}")
    if name in ("Jitted", "grad", "jit", "recompute", "value_and_grad", "vmap"):
        found = globals()[name] = getattr(importlib.import_module("anfer._jit.api"), name)
        return found
    raise AttributeError(f"module 'anfer' has no attribute {name!r}")
