"""Holds what anfer states about random models against runs in ONNX Runtime.

cd test/python && python -m differential --cases 200000
"""
