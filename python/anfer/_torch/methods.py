"""Calls into the table: as functions, methods, operators, and in place."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch

from anfer._partial import scalars
from anfer._partial.branches import rebuilt
from anfer._partial.protocols import Cursor
from anfer._partial.scalars import require
from anfer._partial.signals import Abandoned, Lost, Raised, Unsupported
from anfer._partial.state import Keywords, Run, current
from anfer._partial.values import ATOMS, Unknown, chosen
from anfer._torch import (  # noqa: F401
    algebra,
    creation,
    elementwise,
    indexing,
    layout,
    products,
    reductions,
    statistics,
    windows,
)
from anfer._torch.table import FUNCTIONS, METHODS, implements
from anfer._torch.tensors import CODES, Tensor, converted, like, opaque, sizes_of

# PyTorch's names of parameters that the decompositions name otherwise.
_KEYWORDS = {
    **dict.fromkeys(["input", "self", "x1", "input1", "real", "abs"], "x"),
    **dict.fromkeys(["x2", "input2", "imag", "angle"], "other"),
    "axis": "dim",
    "axis0": "dim0",
    "axis1": "dim1",
    "keepdims": "keepdim",
}
# In place, these change the tensor's shape.
_RESHAPING = {
    "squeeze",
    "unsqueeze",
    "transpose",
    "swapaxes",
    "swapdims",
    "t",
    "as_strided",
    "resize",
    "resize_as",
    "set",
}
# What a decomposition raises where it is given arguments that it does not expect.
_MISFITS = (TypeError, AttributeError, ValueError, LookupError, ArithmeticError)


def prepared(run: Run, value: Any, *, is_data: bool = False) -> Any:
    """NumPy's numbers keep their dtypes only in the data that a tensor is made of."""
    if type(value) in ATOMS:
        return value
    value = chosen(run, value)
    if isinstance(value, Unknown):
        raise Unsupported
    if type(value) is slice:
        return slice(*(prepared(run, each) for each in (value.start, value.stop, value.step)))
    if isinstance(value, list | tuple):
        items = [prepared(run, each, is_data=is_data) for each in value]
        return items if isinstance(value, list) else rebuilt(value, items)
    if isinstance(value, torch.Tensor):
        return run.lift(value)
    if type(value) is Cursor:
        raise Unsupported("an iterator cannot stand for a list here")
    return value.item() if isinstance(value, np.generic) and not is_data else value


def invoke(
    name: str, function: Callable[..., Any], arguments: Sequence[Any], keywords: Keywords
) -> Any:
    """Apply a decomposition, inside an operation that may be tried again under each answer."""
    run: Any = current.get()
    if run.has_unknown_dtypes:
        raise Unsupported
    is_data = name in ("tensor", "as_tensor", "asarray")
    given = [prepared(run, each, is_data=is_data) for each in arguments]
    named = {
        _KEYWORDS.get(key, key): prepared(run, each, is_data=is_data)
        for key, each in keywords.items()
    }
    if type(named.get("dtype")) is type:
        named["dtype"] = creation.PYTHON_DTYPES.get(named["dtype"], named["dtype"])
    out = named.pop("out", None)
    outer, run.code.label = run.code.label, run.code.label or name.strip("_")
    try:
        result = function(*given, **named)
        return result if out is None else _written_to(out, result)
    except Raised as failure:
        failure.call = name.strip("_"), (*given, *named.values())
        raise
    except _MISFITS as error:
        if out is not None:
            raise Lost(f"this call of {name} with `out` is not supported") from None
        raise Unsupported(f"this call of {name} is not supported ({error})") from None
    finally:
        run.code.label = outer


def _written_to(out: Tensor, result: Tensor) -> Tensor:
    """PyTorch resizes `out` if its shape is another."""
    result = overwrite(out, converted(result, out.dtype))
    pairs = zip(out.shape, result.shape, strict=False)
    if out.ndim == result.ndim and all(scalars.proves(a == b) for a, b in pairs):
        return result
    return _reshape_in_place(lambda _: result, out)


def decomposition_of(name: str, is_method: bool) -> Callable[..., Any] | None:
    tables = (METHODS, FUNCTIONS) if is_method else (FUNCTIONS,)
    for table in tables:
        if name in table:
            return table[name]
    base = name.removesuffix("_")
    function = decomposition_of(base, is_method) if base != name else None
    return function and functools.partial(
        _reshape_in_place if base in _RESHAPING else _in_place, function
    )


def _in_place(function: Callable[..., Any], x: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
    result = function(x, *arguments, **keywords)
    if result.node.type != x.node.type:
        require(result.ndim == x.ndim, "a result {} does not fit into {}", result, x)
        for size, own in zip(result.shape, x.shape, strict=True):
            require(size == own, "a result of size {} does not fit into a size of {}", size, own)
        require(
            torch.can_cast(result.dtype, x.dtype), "a result {} does not fit into {}", result, x
        )
        result = like(x)
    return overwrite(x, result)


@implements("_overwrite")
def overwrite(x: Tensor, result: Tensor) -> Tensor:
    """Give the tensor with its new contents."""
    cast(Any, current.get()).overwrite(CODES[x.dtype])
    return Tensor(result.node, x.identity)


def _reshape_in_place(
    function: Callable[..., Any], x: Tensor, *arguments: Any, **keywords: Any
) -> Tensor:
    heap = current.get().heap
    if heap.is_blurred(x.identity):
        raise Abandoned("it is not known which tensors have their shape changed here")
    result = Tensor(function(x, *arguments, **keywords).node, x.identity)
    heap.redirect(x.identity, result, x)
    return result


METHODS["resize"] = lambda x, *sizes, **_: opaque(sizes_of(sizes), x.dtype, x)
METHODS["resize_as"] = lambda x, other, **_: opaque(other.shape, x.dtype, x)


@implements("set", METHODS)
def _set(x: Tensor, source: Any = None, *rest: Any, **named: Any) -> Tensor:
    if not isinstance(source, Tensor) or rest or named:
        raise Abandoned("this call of set_ is not supported")
    return source


def assign_data(x: Tensor, source: Tensor) -> None:
    """Do what an assignment to `x.data` does."""
    if x.node.type != like(source).node.type:
        _reshape_in_place(lambda _: source, x)
    overwrite(x, x)


def _operator(name: str, *, is_reflected: bool = False) -> Callable[..., Any]:
    function = decomposition_of(name, is_method=True)
    assert function is not None, name

    def apply(*operands: Any) -> Any:
        is_number = isinstance(operands[-1], Tensor | complex) or scalars.kind_of(operands[-1])
        if isinstance(operands[-1], np.ndarray | np.bool_) and not name.startswith("__"):
            raise Unsupported("an operator on a tensor and a NumPy array is not supported")
        if not is_number and not name.startswith("__"):
            return NotImplemented
        return invoke(name, function, operands[::-1] if is_reflected else operands, {})

    return apply


_ARITHMETIC = {
    **{name: name for name in ("add", "sub", "mul", "pow", "matmul")},
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
    "truediv": "div",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_OTHERS = {
    **{name: name for name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs")},
    **{name: f"__{name}__" for name in ("getitem", "setitem")},
    "pos": "positive",
    "invert": "bitwise_not",
}
for _special, _name in (_ARITHMETIC | _OTHERS).items():
    setattr(Tensor, f"__{_special}__", _operator(_name))
for _special, _name in _ARITHMETIC.items():
    setattr(Tensor, f"__r{_special}__", _operator(_name, is_reflected=True))
    if _special != "matmul":
        setattr(Tensor, f"__i{_special}__", _operator(f"{_name}_"))

ATTRIBUTES: dict[str, Callable[[Tensor], Any]] = {
    "shape": lambda x: x.shape,
    "dtype": lambda x: x.dtype,
    "ndim": lambda x: x.ndim,
    "itemsize": lambda x: x.dtype.itemsize,
    "data": lambda x: Tensor(x.node),
    "T": lambda x: layout.permute(x, list(reversed(range(x.ndim)))),
    "mT": lambda x: layout.transpose(x, -1, -2),
    "H": lambda x: layout.transpose(x, 0, -1),
    "mH": lambda x: layout.transpose(x, -1, -2),
    "real": lambda x: converted(x, elementwise.real_dtype(x.dtype)),
    "imag": FUNCTIONS["imag"],
    "layout": lambda _: torch.strided,
    "__class__": lambda x: x.python_class,
    "requires_grad": lambda _: scalars.unknown(bool),
    "is_leaf": lambda _: scalars.unknown(bool),
    **dict.fromkeys(("is_nested", "is_sparse", "is_quantized", "is_mkldnn"), lambda _: False),
}
