"""Functions that make tensors, convert them, or tell of them."""

from __future__ import annotations

import functools
import math
from typing import Any, cast

import numpy as np
import torch

from anfer._partial import scalars
from anfer._partial.scalars import Scalar, require
from anfer._partial.signals import Unsupported
from anfer._partial.state import current
from anfer._partial.values import Series, is_symbolic
from anfer._torch.elementwise import broadcast, dtype_of_number, result_type
from anfer._torch.table import FUNCTIONS, METHODS, implements
from anfer._torch.tensors import (
    CODES,
    Rows,
    Tensor,
    constant,
    converted,
    emit,
    item,
    of_dtype,
    opaque,
    perhaps_itself,
    sizes_of,
)

PYTHON_DTYPES = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.cdouble}
# Keywords that say where and how a tensor is stored.
_STORAGE = {"device", "generator", "memory_format", "non_blocking", "pin_memory", "requires_grad"}


def _dtype(given: Any, otherwise: Any, rest: dict[str, Any]) -> Any:
    if not _STORAGE.issuperset(rest.keys() - {"layout"}) or rest.get("layout") not in (
        None,
        torch.strided,
    ):
        raise TypeError(f"it does not take {', '.join(rest)} here")
    return PYTHON_DTYPES.get(given, given) or otherwise or torch.get_default_dtype()


def _filled(shape: Any, value: Any, dtype: Any) -> Tensor:
    """With None for the value, the elements are not known."""
    return opaque(shape, dtype) if value is None else emit("Expand", of_dtype(value, dtype), shape)


def _new(value: Any, *sizes: Any, size: Any = None, dtype: Any = None, **rest: Any) -> Tensor:
    return _filled(sizes_of(sizes or [size]), value, _dtype(dtype, None, rest))


def _new_like(value: Any, x: Tensor, dtype: Any = None, **rest: Any) -> Tensor:
    return _filled(x.shape, value, _dtype(dtype, x.dtype, rest))


def _new_beside(value: Any, x: Tensor, *sizes: Any, dtype: Any = None, **rest: Any) -> Tensor:
    return _new(value, *sizes, dtype=dtype or x.dtype, **rest)


for _name, _value in {"zeros": 0, "ones": 1, "empty": None, "rand": None, "randn": None}.items():
    FUNCTIONS[_name] = functools.partial(_new, _value)
    FUNCTIONS[f"{_name}_like"] = functools.partial(_new_like, _value)
    METHODS[f"new_{_name}"] = functools.partial(_new_beside, _value)


@implements("full")
def _full(size: Any, fill_value: Any, dtype: Any = None, **rest: Any) -> Tensor:
    value = item(fill_value) if isinstance(fill_value, Tensor) else fill_value
    return _filled(sizes_of([size]), value, _dtype(dtype, dtype_of_number(value), rest))


@implements("full_like")
def _full_like(x: Tensor, fill_value: Any, dtype: Any = None, **rest: Any) -> Tensor:
    return _full(x.shape, fill_value, dtype or x.dtype, **rest)


@implements("new_full", METHODS)
def _new_full(x: Tensor, size: Any, fill_value: Any, dtype: Any = None, **rest: Any) -> Tensor:
    return _full(size, fill_value, dtype or x.dtype, **rest)


@implements("scalar_tensor")
def _scalar_tensor(value: Any, dtype: Any = None, **rest: Any) -> Tensor:
    return _filled([], value, _dtype(dtype, None, rest))


@implements("randint")
def _random_integers(*limits: Any, size: Any = None, dtype: Any = None, **rest: Any) -> Tensor:
    rest = {name: each for name, each in rest.items() if name not in ("low", "high")}
    return opaque(limits[-1] if size is None else size, _dtype(dtype, torch.int64, rest))


@implements("randint_like")
def _random_integers_like(x: Tensor, *_: Any, dtype: Any = None, **__: Any) -> Tensor:
    return opaque(x.shape, dtype or x.dtype)


@implements("randperm")
def _permutation(n: Any, dtype: Any = None, **rest: Any) -> Tensor:
    return opaque([n], _dtype(dtype, torch.int64, rest))


@implements("normal")
def _normal(
    mean: Any = 0.0, std: Any = 1.0, size: Any = None, dtype: Any = None, **rest: Any
) -> Tensor:
    if size is not None:
        return opaque(size, _dtype(dtype, None, rest))
    return broadcast((mean if isinstance(mean, Tensor) else std).dtype, mean, std)


@implements("multinomial")
def _multinomial(x: Tensor, num_samples: Any, replacement: bool = False, **_: Any) -> Tensor:
    return opaque((*x.shape[:-1], num_samples), torch.int64, x)


@implements("eye")
def _eye(n: Any, m: Any = None, dtype: Any = None, **rest: Any) -> Tensor:
    return opaque((n, n if m is None else m), _dtype(dtype, None, rest))


@implements("linspace logspace")
def _linspace(
    start: Any, end: Any, steps: Any, base: Any = 10, dtype: Any = None, **rest: Any
) -> Tensor:
    is_complex = result_type(start, end).is_complex
    return opaque([steps], _dtype(dtype, dtype_of_number(1j) if is_complex else None, rest))


@implements("hann_window hamming_window blackman_window bartlett_window")
def _window(window_length: Any, *_: Any, dtype: Any = None, **__: Any) -> Tensor:
    return opaque([window_length], dtype or torch.get_default_dtype())


@implements("arange")
def _arange(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, **rest: Any
) -> Tensor:
    given = (0, start, step) if end is None else (start, end, step)
    start, end, step = (item(each) if isinstance(each, Tensor) else each for each in given)
    if float not in map(scalars.kind_of, (start, end, step)):
        limits = (of_dtype(each, torch.int64) for each in (start, end, step))
        return converted(emit("Range", *limits), _dtype(dtype, torch.int64, rest))
    dtype = _dtype(dtype, None, rest)
    if not dtype.is_floating_point:
        raise Unsupported("a range of integers with limits that are floats is not supported")
    return opaque([math.ceil((end - start) / step)], dtype)


def _numbers_in(data: Any) -> list[Any]:
    if isinstance(data, list | tuple | range):
        return [number for each in data for number in _numbers_in(each)]
    return [data]


def _assembled(data: Any, dtype: Any) -> Tensor:
    if not isinstance(data, list | tuple | range):
        return of_dtype(item(data) if isinstance(data, Tensor) else data, dtype)
    return (
        FUNCTIONS["stack"]([_assembled(each, dtype) for each in data])
        if data
        else opaque([0], dtype)
    )


def _dtype_of_datum(value: Any) -> Any:
    if isinstance(value, np.generic):
        return torch.as_tensor(value, device="cpu").dtype
    if type(value) is Scalar and value.python_class is float and current.get().has_numpy_floats:
        raise Unsupported("this float may be NumPy's, which gives a tensor another dtype")
    return value.dtype if isinstance(value, Tensor) else dtype_of_number(value)


@implements("tensor")
def tensor(data: Any, dtype: Any = None, **rest: Any) -> Tensor:
    if isinstance(data, Tensor):
        return Tensor(converted(data, _dtype(dtype, data.dtype, rest)).node)
    # The numbers of such a sequence are all of one kind.
    if type(data) is Series and scalars.proves(data.length >= 1):
        first = data.item(0)
        if scalars.kind_of(first) is not None:
            return opaque([data.length], _dtype(dtype, _dtype_of_datum(first), rest))
    if isinstance(data, Rows | Series):
        raise Unsupported("a tensor of a list whose length is a formula is not supported")
    numbers = _numbers_in(data)
    if not is_symbolic(numbers):
        real = torch.as_tensor(np.array(data) if type(data) is np.ndarray else data, device="cpu")
        return constant(real.to(_dtype(dtype, real.dtype, rest)))
    dtype = dtype or functools.reduce(torch.promote_types, map(_dtype_of_datum, numbers))
    return _assembled(data, _dtype(dtype, None, rest))


@implements("as_tensor asarray from_numpy")
def _as_tensor(data: Any, dtype: Any = None, **rest: Any) -> Tensor:
    result = tensor(data, dtype, **rest)
    if isinstance(data, Tensor) and result.dtype == data.dtype and not rest.get("copy"):
        return data
    if type(data) is not np.ndarray:
        return result
    cast(Any, current.get()).lend(data, CODES[result.dtype])
    return opaque(result.shape, result.dtype)


METHODS["new_tensor"] = lambda x, data, dtype=None, **rest: tensor(data, dtype or x.dtype, **rest)


def legacy_tensor(dtype: Any, *arguments: Any, device: Any = None) -> Tensor:
    """Do what `torch.FloatTensor` and its kin do, which take either sizes or data."""
    if len(arguments) == 1 and isinstance(arguments[0], Tensor):
        return Tensor(arguments[0].node)
    if len(arguments) == 1 and scalars.kind_of(arguments[0]) is None:
        is_shape = getattr(arguments[0], "real_class", type(arguments[0])) is torch.Size
        return opaque(arguments[0], dtype) if is_shape else tensor(arguments[0], dtype)
    return opaque(arguments or [0], dtype)


METHODS["new"] = lambda x, *arguments, **rest: legacy_tensor(x.dtype, *arguments, **rest)


@implements("to", METHODS)
def _to(x: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
    given, result = (*arguments, *keywords.values()), x
    for each in given:
        if isinstance(each, Tensor | torch.dtype | type):
            result = converted(
                x, each.dtype if isinstance(each, Tensor) else _dtype(each, None, {})
            )
    may_copy = "copy" in keywords or any(
        each is True or isinstance(each, torch.memory_format) for each in given
    )
    return perhaps_itself(x, x) if may_copy and result is x else result


@implements("type", METHODS)
def _type(x: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    if dtype is None:
        return torch.empty(0, dtype=x.dtype, device="cpu").type()
    kind = getattr(torch, dtype.rpartition(".")[2]) if isinstance(dtype, str) else dtype
    return converted(x, kind if isinstance(kind, torch.dtype) else kind.dtype)


METHODS["type_as"] = lambda x, other: converted(x, other.dtype)
_CASTS = "float double half bfloat16 long int short bool cfloat cdouble"
for _name, _to_dtype in {**{n: n for n in _CASTS.split()}, "byte": "uint8", "char": "int8"}.items():
    METHODS[_name] = lambda x, memory_format=None, _to=_to_dtype: converted(x, getattr(torch, _to))


METHODS["contiguous"] = lambda x, memory_format=None: perhaps_itself(x, x)


@implements("cpu cuda pin_memory requires_grad_ detach_ share_memory_", METHODS)
def _itself(x: Tensor, *_: Any, **__: Any) -> Tensor:
    return x


@implements("clone detach alias")
def _clone(x: Tensor, memory_format: Any = None) -> Tensor:
    return Tensor(x.node)


@implements("size", METHODS)
def _size(x: Tensor, dim: Any = None) -> Any:
    require(dim is None or x.ndim > 0, "a tensor without axes has no size", raises=IndexError)
    return x.shape if dim is None else x.size_at(dim)


@implements("tolist", METHODS)
def _to_list(x: Tensor) -> Any:
    if not x.ndim:
        return item(x)
    rows = Series(x.size_at(0), lambda at: _to_list(emit("Gather", x, at, axis=0)))
    is_short = type(rows.length) is int and rows.length <= 64
    return current.get().heap.made(list(rows)) if is_short else rows


@implements("equal allclose")
def _are_equal(x: Tensor, other: Tensor, *_: Any, **__: Any) -> Any:
    return scalars.unknown(bool)


@implements("is_contiguous is_pinned is_inference is_set_to", METHODS)
def _storage_flag(x: Tensor, *_: Any, **__: Any) -> Any:
    return scalars.unknown(bool)


@implements("stride", METHODS)
def _stride(x: Tensor, dim: Any = None) -> Any:
    return (
        tuple(scalars.unknown(int) for _ in range(x.ndim)) if dim is None else scalars.unknown(int)
    )


METHODS["item"] = item
METHODS["dim"] = METHODS["ndimension"] = lambda x: x.ndim
METHODS["element_size"] = lambda x: x.dtype.itemsize
METHODS["data_ptr"] = METHODS["storage_offset"] = lambda x: scalars.unknown(int)
METHODS["retain_grad"] = METHODS["register_hook"] = lambda *_: None
METHODS["get_device"] = lambda x: cast(Any, current.get()).device.index or -1
FUNCTIONS["numel"] = METHODS["nelement"] = lambda x: x.shape.numel()
FUNCTIONS["is_floating_point"] = lambda x: x.dtype.is_floating_point
FUNCTIONS["is_complex"] = lambda x: x.dtype.is_complex
FUNCTIONS["is_nonzero"] = lambda x: x.truth()
FUNCTIONS["_shape_as_tensor"] = lambda x: emit("Shape", x)
