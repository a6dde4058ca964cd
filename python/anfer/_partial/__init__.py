"""Partial evaluation of Python: what constants decide is done now, and the rest becomes a program.

Objects, containers and functions are Python's own. Only the values that depend on the inputs are
symbolic, and a dialect says what arrays are and what its library's functions do with them.
"""
