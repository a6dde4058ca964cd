"""Compiles Python functions over NumPy.

`front` translates their source to the IR and knows no types. What depends on types, from ``a + b``
to ``np.stack``, becomes a *composite*, which `library` spells out in ONNX's operators once the
engine has found its operands' types.
"""
