"""Python's operators and builtins and NumPy's functions, spelled out for known types."""

from anfer._jit.library import builtins, creation, elementwise, layout, products, reductions

__all__ = ["builtins", "creation", "elementwise", "layout", "products", "reductions"]
