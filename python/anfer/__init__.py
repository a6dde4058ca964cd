"""Type and shape inference for ONNX models, with an exact formula for every size.

``infer_shapes`` annotates a model, and ``analyze`` reports on one. ``anfer.shape_inference`` stands
in for ``onnx.shape_inference``. ``jit`` and ``grad`` compile functions over NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

from anfer._backends import Backend, Operator, Segment, Step
from anfer._core import RuleCall
from anfer._core import version as __version__
from anfer._engine import Engine, analyze, infer_shapes, simplify
from anfer._errors import Diagnostic, Error, InferenceWarning
from anfer._options import Options, Rule, SimplifyOptions
from anfer._report import Condition, Report, Unknown
from anfer._types import Size, Type

if TYPE_CHECKING:
    from anfer._jit.api import Jitted, grad, jit, recompute, value_and_grad

__all__ = [
    "Backend",
    "Condition",
    "Diagnostic",
    "Engine",
    "Error",
    "InferenceWarning",
    "Jitted",
    "Operator",
    "Options",
    "Report",
    "Rule",
    "RuleCall",
    "Segment",
    "SimplifyOptions",
    "Size",
    "Step",
    "Type",
    "Unknown",
    "__version__",
    "analyze",
    "grad",
    "infer_shapes",
    "jit",
    "recompute",
    "simplify",
    "value_and_grad",
]


def __getattr__(name: str) -> Any:
    # These need onnx or NumPy, which are slow to import and may be missing.
    if name in ("backend", "shape_inference"):
        return importlib.import_module(f"anfer.{name}")
    if name in ("Jitted", "grad", "jit", "recompute", "value_and_grad"):
        found = globals()[name] = getattr(importlib.import_module("anfer._jit.api"), name)
        return found
    raise AttributeError(f"module 'anfer' has no attribute {name!r}")
