"""The codes of failures, and the exceptions that Python would raise for them."""

from __future__ import annotations

import builtins
import functools
import re
from typing import Any

import numpy as np

from anfer._errors import Error

# These refuse a program even where only some runs would meet them.
REFUSALS = (
    "unsupported",
    "not-static",
    "type",
    "cannot-join",
    "shared-mutation",
    "rebound-capture",
)


def _in_kebab_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()


# What compiled code can raise by name, such as ``"value-error"``.
RAISED = {
    _in_kebab_case(name): kind
    for name, kind in {**vars(builtins), "LinAlgError": np.linalg.LinAlgError}.items()
    if isinstance(kind, type) and issubclass(kind, Exception)
}
_BY_CODE: dict[str, type[Exception]] = {
    **RAISED,
    "call-depth": RecursionError,
    "division-by-zero": ZeroDivisionError,
    "index-range": IndexError,
    "overflow": OverflowError,
    "type": TypeError,
}


def failure(exception: str, text: str) -> tuple[str, str]:
    """Give the code and the message of a run that raises the exception of this name."""
    code = _in_kebab_case(exception)
    return code if code in RAISED else "failure", f"{exception}: {text}"


@functools.cache
def _both(kind: Any) -> type[Error]:
    return type(
        kind.__name__,
        (Error, kind),
        {"__module__": "anfer", "__reduce__": lambda self: (Error, self.args)},
    )


def as_python_would(error: Error) -> Error:
    """Make a failure also an instance of the exception that Python would raise."""
    code = error.diagnostics[0].cause or error.code
    if code in REFUSALS and code not in _BY_CODE:
        return error
    kind: Any = _BY_CODE.get(code, ValueError)
    return _both(kind)(*error.diagnostics)
