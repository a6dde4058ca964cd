"""Type and shape inference for ONNX models, with an exact formula for every size.

``infer_shapes`` annotates a model, and ``analyze`` reports on one. ``anfer.shape_inference`` stands
in for ``onnx.shape_inference``.
"""

import importlib
from types import ModuleType

from anfer._core import RuleCall
from anfer._core import version as __version__
from anfer._engine import Engine, Options, Rule, SimplifyOptions, analyze, infer_shapes, simplify
from anfer._errors import Diagnostic, Error, InferenceWarning
from anfer._report import Condition, Report, Unknown
from anfer._types import Size, Type

__all__ = [
    "Condition",
    "Diagnostic",
    "Engine",
    "Error",
    "InferenceWarning",
    "Options",
    "Report",
    "Rule",
    "RuleCall",
    "SimplifyOptions",
    "Size",
    "Type",
    "Unknown",
    "__version__",
    "analyze",
    "infer_shapes",
    "simplify",
]


def __getattr__(name: str) -> ModuleType:
    # Only this module needs onnx, which is slow to import and may be missing.
    if name == "shape_inference":
        return importlib.import_module("anfer.shape_inference")
    raise AttributeError(f"module 'anfer' has no attribute {name!r}")
